//! Global variables that an entry point uses and its interface omits.

use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{GlobalUses, IdOperand, Section, Source, lists_every_global};

pub(super) fn check(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let mut global_uses = None;
    for entry_point in module.section(Section::EntryPoints) {
        // An undefined id in the list is probably the one that seems to be missing.
        let lists_undefined_id = entry_point.interface().any(|listed| module.definition(listed.id).is_none());
        if entry_point.opcode() != op::EntryPoint || !entry_point.is_readable() || lists_undefined_id {
            continue;
        }
        let global_uses = global_uses.get_or_insert_with(|| GlobalUses::of(module).without_callbacks());
        let Some(omitted) = global_uses.omitted_by(entry_point) else { return };
        for used in omitted {
            source.report(Check::MissingInterface, entry_point.place(), log, || omission(source, used));
        }
    }
}

fn omission(source: Source<'_>, used: IdOperand) -> Message {
    let name = source.name(used.id);
    let rule = match lists_every_global(source.module.version.version) {
        true => "from SPIR-V 1.4 on, the interface lists every global variable that is used",
        false => "before SPIR-V 1.4, the interface lists the `Input` and `Output` variables that are used",
    };
    Message::new(format!("this entry point uses {name}, which its interface omits"))
        .related(source.span(used.place), "used here")
        .note(rule)
        .help(format!("add {name} at the end of the `OpEntryPoint`"))
}
