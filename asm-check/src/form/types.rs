//! Result types that are no types, and types that are declared twice.

use foldhash::HashMap;

use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::Role;
use spirv_asm_ir::{Features, IdOperand, Instruction, Module, Section, Source};

/// The results of a type's first declaration, and of a later one.
pub(crate) type Repeat = [IdOperand; 2];

/// Returns the types that are declared again, also where an extension allows that.
pub(super) fn check(source: Source<'_>, features: &Features, log: &mut Log) -> Vec<Repeat> {
    for instruction in source.module.instructions().filter(|instruction| instruction.is_readable()) {
        check_result_type(source, instruction, log);
    }
    let repeats = repeats(source.module);
    if !features.has_extension(Features::TYPES_MAY_REPEAT) {
        for &repeat in &repeats {
            report_repeat(source, repeat, log);
        }
    }
    repeats
}

#[inline]
fn check_result_type(source: Source<'_>, instruction: Instruction<'_>, log: &mut Log) {
    let Some(result_type) = instruction.result_type() else { return };
    let Some(definition) = source.module.definition(result_type.id) else { return };
    if !definition.has_role(Role::Type)
        && let Some(entry) = instruction.entry()
    {
        source.report(Check::ResultType, result_type.place, log, || {
            Message::new(format!("the result type {} is not a type", source.name(result_type.id)))
                .related(source.span(definition.place()), "defined here")
                .note(format!("the form is `{}`", entry.signature()))
        });
    }
}

fn repeats(module: &Module) -> Vec<Repeat> {
    let mut declared = HashMap::default();
    let mut repeats = Vec::new();
    for declaration in module.section(Section::Declarations) {
        let is_unique =
            declaration.is_readable() && declaration.entry().is_some_and(|entry| entry.is_unique_type());
        let Some(result) = declaration.result_operand().filter(|_| is_unique) else { continue };
        let operands = &declaration.words()[result.place.word as usize + 1..];
        let first = *declared.entry((declaration.opcode(), operands)).or_insert(result);
        if first != result {
            repeats.push([first, result]);
        }
    }
    repeats
}

fn report_repeat(source: Source<'_>, [first, again]: Repeat, log: &mut Log) {
    source.report(Check::DuplicateType, again.place, log, || {
        let name = source.name(again.id);
        let first_name = source.name(first.id);
        Message::new(format!("{name} is the same type as {first_name}"))
            .related(source.span(first.place), "first declared here")
            .help(source.or_arrange(&format!("use {first_name} instead"), "merge them"))
    });
}
