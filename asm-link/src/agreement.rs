//! Checks that the inputs agree on what a module has only once: the version, the memory model and each entry point.

use foldhash::HashMap;

use super::inputs::LinkInputs;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Reported, quoted};
use spirv_asm_core::grammar::{AddressingModel, Decoration, Enumerant, ExecutionModel, Role, WordKind, op};
use spirv_asm_core::target::{ChosenVersion, VersionOrigin};
use spirv_asm_ir::{Decorations, Instruction, OperandValue, Section, Source};

/// The highest version among the inputs. Fails if none of them could be read.
pub(super) fn version(inputs: &LinkInputs<'_>, log: &mut Log) -> Result<ChosenVersion, Reported> {
    let versions = collect_vec(inputs.all.iter().filter_map(|input| input.version));
    let &(first, first_span) = versions.first().ok_or(Reported)?;
    let highest = versions.iter().fold(first.version, |highest, (chosen, _)| highest.max(chosen.version));
    for (later, span) in versions {
        if later.version == first.version || inputs.options.use_highest_version {
            continue;
        }
        log.error(Code::LINK_CLASH, span, || {
            let label = |chosen: ChosenVersion| match chosen.origin {
                VersionOrigin::Default => format!("{}, since this text states no version", chosen.version),
                VersionOrigin::Target(env) => format!("{}, for `{env}`", chosen.version),
                _ => format!("this input is {}", chosen.version),
            };
            let mut help = format!("link with `--use-highest-version` to get a module of {highest}");
            if matches!(first.origin, VersionOrigin::Default)
                || matches!(later.origin, VersionOrigin::Default)
            {
                let lower = first.version.min(later.version);
                help = format!("start the text with `; Version: {lower}`, or {help}");
            }
            let text =
                format!("the inputs have two SPIR-V versions, {} and {}", first.version, later.version);
            Message::new(text).label(label(later)).related(first_span, label(first)).help(help)
        });
    }
    Ok(ChosenVersion { version: highest, origin: VersionOrigin::Inputs })
}

pub(super) fn check(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    check_functions_are_whole(source, inputs, log);
    check_has_memory_model(source, inputs, log);
    check_all_equal(source, Section::MemoryModel, log);
    check_all_equal(source, Section::ImageAddressing, log);
    check_entry_points(source, log);
}

/// A function without `OpFunctionEnd` would extend into the next input.
fn check_functions_are_whole(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    let module = source.module;
    for function in module.outline().functions.values() {
        let (check, text) = match (function.definition(), function.end) {
            (Some(_), Some(_)) => continue,
            (Some(_), None) => {
                (Check::UnclosedFunction, "a function without `OpFunctionEnd` cannot be linked")
            }
            (None, _) => (Check::CodeOutsideBlock, "code that stands in no function cannot be linked"),
        };
        let first = function.handles().next().map(|handle| module.get(handle));
        if let Some(first) = first.filter(|&first| !inputs.all[source.file_of(first)].is_broken) {
            source.report(check, first.place(), log, || Message::new(text));
        }
    }
}

fn check_has_memory_model(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    let mut has_one = vec![false; inputs.all.len()];
    for model in source.module.section(Section::MemoryModel) {
        has_one[source.file_of(model)] = true;
    }
    for (input, _) in inputs.all.iter().zip(has_one).filter(|(input, has_one)| !has_one && !input.is_broken) {
        log.finding(Check::MemoryModel, input.start, || {
            Message::new("an input without `OpMemoryModel` cannot be linked")
        });
    }
}

fn check_all_equal(source: Source<'_>, section: Section, log: &mut Log) {
    let mut all = source.module.section(section).filter(|setting| setting.is_readable());
    let Some(first) = all.next() else { return };
    for later in all {
        let mut operands = first.operands().zip(later.operands());
        let Some((ours, theirs)) = operands.find(|(a, b)| a.words != b.words) else { continue };
        log.error(Code::LINK_CLASH, source.span(theirs.place), || {
            let what = match ours.kind == WordKind::Enum(AddressingModel::table().enumeration) {
                true => "addressing model",
                false => section.title(),
            };
            let spell = |operand: OperandValue<'_>| {
                operand.entry().map_or(operand.word().to_string(), |entry| entry.name.into())
            };
            Message::new(format!("the inputs have two {what}s, `{}` and `{}`", spell(ours), spell(theirs)))
                .related(source.span(ours.place), "the other one")
                .note("a module has only one")
        });
    }
}

fn check_entry_points(source: Source<'_>, log: &mut Log) {
    let is_graph = |global: &Instruction<'_>| global.opcode() == op::GraphEntryPointARM;
    let graphs = source.module.section(Section::Trailer).filter(is_graph);
    let mut seen = HashMap::default();
    for entry_point in source.module.section(Section::EntryPoints).chain(graphs) {
        let Some(name) = entry_point.operand_of_kind(WordKind::String) else { continue };
        let stage = entry_point.enumerant().map_or("graph", ExecutionModel::name);
        let first = *seen.entry((stage, name.words)).or_insert(name.place);
        if first != name.place {
            log.error(Code::LINK_CLASH, source.span(name.place), || {
                let name = quoted(&entry_point.string().unwrap_or_default());
                Message::new(format!("two {stage} entry points have the name {name}"))
                    .related(source.span(first), "the other one")
                    .help("rename one of them")
            });
        }
    }
}

/// Specializing one of two constants with the same `SpecId` changes both. If they differ, that is probably a mistake.
pub(super) fn warn_of_shared_spec_ids(source: Source<'_>, decorations: &Decorations<'_>, log: &mut Log) {
    let module = source.module;
    let mut seen = HashMap::default();
    for constant in module.section(Section::Declarations) {
        let Some(id) = constant.result().filter(|_| constant.has_role(Role::SpecConstant)) else { continue };
        let Some(spec_id) = decorations.find(id, Decoration::SpecId) else { continue };
        let Some(number) = spec_id.value() else { continue };
        let shape = module.type_of(id).and_then(|type_id| module.as_type(type_id));
        let default = (constant.opcode(), shape, module.constant_bits(id));
        let (first, first_default) = *seen.entry(number).or_insert((spec_id, default));
        if default != first_default && source.file_of(first.annotation) != source.file_of(constant) {
            log.warning(Code::LINK_CLASH, source.span(spec_id.value_place()), || {
                Message::new(format!("two inputs give `SpecId {number}` to constants that differ"))
                    .related(source.span(first.value_place()), "the other one")
                    .note("specializing one of them changes both")
            });
        }
    }
}
