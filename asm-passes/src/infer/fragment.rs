//! Inference in a fragment: a splice, or a block of shader code.
//!
//! [`infer_from_text`] takes the steps that need only the text, once. What depends on the inputs or on the surrounding
//! module is left for [`declare_supplied_unsigned`], [`declare_built_ins`] and [`infer_types`].

use super::built_in_names::NamedBuiltIn;
use super::constants::NoType;
use super::result_types::site_of;
use super::{
    Outside, Text, append, built_ins, constants, infer_types, labels, literals, members, messages, names,
};
use crate::place::Plan;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span, quoted};
use spirv_asm_core::grammar::{AddressingModel, MemoryModel, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::parse_integer_text;
use spirv_asm_core::parse::{Awaits, WrittenId};
use spirv_asm_ir::{Builder, Classes, Expected, Handle, Instruction, Module, Target, Types, terms};

/// Declares spelled names, and adds labels and branches. Returns the names that are built-ins, which stay undefined.
/// `starts_in_block` says that the fragment is known to start inside a block.
pub fn infer_from_text(
    module: &mut Module,
    text: Text<'_>,
    starts_in_block: bool,
    log: &mut Log,
) -> Vec<(Id, NamedBuiltIn)> {
    let built_ins = append(module, |builder| {
        let only_annotated = names::only_annotated(builder.module, text);
        names::declare_spelled(builder, text, &only_annotated, log)
    });
    append(module, |builder| labels::add_labels(builder, starts_in_block));
    append(module, |builder| members::resolve_in_annotations(builder, text, log));
    append(module, |builder| constants::declare_plain_unsigned(builder, text, log));
    let has_own_type = |constant: Instruction<'_>| {
        let definition = constant.result_type().and_then(|operand| module.first_definition(operand.id));
        definition.is_some_and(|definition| definition.is_readable() && !definition.has_hole())
    };
    let unread = module.instructions().filter(|&constant| {
        constant.is_constant()
            && constant.holes().any(|(_, hole)| hole.awaits == Awaits::Context)
            && has_own_type(constant)
    });
    for handle in collect_vec(unread.map(|constant| constant.handle)) {
        literals::rewrite(module, text, handle, log);
    }
    built_ins
}

/// Declares the constant for each `const(#name)` that is a scope, semantics, or an operand of a type.
#[inline] // Only splicing calls it.
pub fn declare_supplied_unsigned(builder: &mut Builder<'_>, text: Text<'_>, log: &mut Log) {
    constants::declare_plain_unsigned(builder, text, log);
}

/// The module must have the entry points that may reach the fragment, and any variables for these built-ins.
#[inline] // Only splicing calls it.
pub fn declare_built_ins(
    builder: &mut Builder<'_>,
    text: Text<'_>,
    named: &[(Id, NamedBuiltIn)],
    log: &mut Log,
) {
    built_ins::declare(builder, text, named, Target::default(), log);
}

/// Reports the mistakes with `_`, numbers and members that would fail every splice. The module is changed, and of no further use.
pub fn try_without_inputs(module: &mut Module, text: Text<'_>, log: &mut Log) {
    let skipped = depending_on_outside(module, text);
    let types = Types::of(module);
    for instruction in module.instructions().filter(|instruction| skipped[instruction.handle]) {
        refuse_impossible_numbers(&types, text, instruction, log);
    }
    let mut builder = Builder::appending(module);
    // A kernel takes every number that a shader takes.
    let model = terms![AddressingModel::Physical64, MemoryModel::OpenCL];
    builder.module.assumed.memory_model = Some(builder.create(op::MemoryModel, Span::default(), model));
    let mut found = Log::strict();
    let outside = Outside { skipped: Some(&skipped), ..Outside::default() };
    infer_types(&mut builder, text, outside, Target::default(), &mut found);
    builder.finish();
    log.absorb_errors(found);
}

/// Marks each instruction whose types may depend on an input or on the surrounding module.
fn depending_on_outside(module: &Module, text: Text<'_>) -> DenseMap<Handle, bool> {
    let mut depends = DenseMap::filled(module.handle_count(), true);
    // Each instruction is judged once, by those that come before it in the logical layout.
    for placed in Plan::new(text.source(module), &mut Log::muted()).order {
        let instruction = module.get(placed.handle);
        let is_own = |id: Id| match text.ids.written(id) {
            WrittenId::Name => module.definition(id).is_some_and(|definition| !depends[definition.handle]),
            _ => !text.at(text.mention(id)).starts_with(b"#"),
        };
        let is_result_own =
            |id| text.source(module).written_name(id).is_none_or(|name| name.starts_with(b"%"));
        let returns_outside = instruction.opcode() == op::ReturnValue;
        depends[instruction.handle] = !(instruction.is_readable()
            && !returns_outside
            && instruction.opcode() != op::FunctionParameter
            && instruction.holes().all(|(_, hole)| hole.awaits == Awaits::Member)
            && instruction.result().is_none_or(|id| is_result_own(id) && module.definition(id).is_some())
            && instruction.used_ids().all(|used| is_own(used.id)));
    }
    depends
}

/// Reports a number in an operand that takes none, or a fraction in one that takes only integers.
fn refuse_impossible_numbers(types: &Types<'_>, text: Text<'_>, instruction: Instruction<'_>, log: &mut Log) {
    let written = instruction.result_type().map(|operand| operand.id).filter(|&id| !text.is_blank(id));
    let Some(site) = site_of(types, instruction, written) else { return };
    for (slot, number) in site.operands().filter(|(_, operand)| text.is_number(operand.id)) {
        let span = text.mention(number.id);
        let token = text.at(span);
        match site.expected(slot) {
            Ok(Expected::Numbers(set)) if set.has_numbers() => {
                let is_fraction = !token.starts_with(b"#") && parse_integer_text(token).is_err();
                if is_fraction && !set.has_any(Classes::FLOAT) {
                    let problem =
                        format!("`{}` takes an integer here, not {}", instruction.own_name(), quoted(token));
                    log.error(Code::BAD_NUMBER, span, || Message::new(problem));
                }
            }
            Ok(expected @ (Expected::Numbers(_) | Expected::Pointer(..) | Expected::Declared(_))) => {
                messages::report_number(
                    types,
                    text,
                    (Some(slot), number),
                    NoType::NoNumber(expected),
                    true,
                    log,
                );
            }
            _ => {}
        }
    }
}
