//! Fits the interfaces of entry points to the module's version.
//!
//! An interface lists the `Input` and `Output` variables before 1.4, and every global variable from then on.

use std::ops::RangeInclusive;

use foldhash::HashSet;

use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{
    GlobalUses, Handle, Instruction, Module, Section, interface_must_list, listed_since, lists_every_global,
};

/// Keeps entry points valid where files were written for versions on both sides of 1.4.
/// `written_for` spans the module's version and those that its files were written for.
pub fn fit_interfaces(module: &mut Module, written_for: RangeInclusive<Version>, log: &mut Log) {
    if lists_every_global(*written_for.start()) != lists_every_global(*written_for.end()) {
        // The caller finds a failure in the log.
        _ = rewrite_interfaces(module, &is_listed_only_from_1_4, log);
    }
}

/// Makes each interface list what the module's version asks for. Fails if that exceeds a limit.
pub fn complete_interfaces(module: &mut Module, log: &mut Log) -> Result<(), Reported> {
    rewrite_interfaces(module, &|_, _| true, log)
}

/// `may_add` picks among the variables that an interface omits.
fn rewrite_interfaces(
    module: &mut Module,
    may_add: &dyn Fn(&Module, Id) -> bool,
    log: &mut Log,
) -> Result<(), Reported> {
    let mut global_uses = None;
    let mut fitted = Vec::new();
    let mut unfinished = None;
    let entry_points = module.section(Section::EntryPoints);
    for entry_point in entry_points.filter(|entry| entry.opcode() == op::EntryPoint && entry.is_readable()) {
        let written = collect_vec(entry_point.interface().map(|listed| listed.id));
        let global_uses = global_uses.get_or_insert_with(|| GlobalUses::of(module));
        let Some(omitted) = global_uses.omitted_by(entry_point) else {
            unfinished = Some(entry_point.handle);
            break;
        };
        let may_stay =
            |&id: &Id| lists_every_global(module.version.version) || !is_listed_only_from_1_4(module, id);
        let kept = written.iter().copied().filter(may_stay);
        let mut interface =
            collect_vec(kept.chain(omitted.iter().map(|used| used.id).filter(|&id| may_add(module, id))));
        add_initializers(module, &mut interface);
        if interface != written {
            fitted.push((entry_point.handle, interface));
        }
    }
    fitted.retain(|(entry_point, interface)| !replace_interface(module, *entry_point, interface));
    let too_long = fitted.first().map(|&(entry_point, _)| entry_point);
    let Some(entry_point) = too_long.or(unfinished) else { return Ok(()) };
    log.error(Code::LIMIT, module.get(entry_point).span(), || {
        Message::new("the interface of this entry point cannot be completed")
            .note("it would be too long, or there are too many entry points for so large a call tree")
    });
    Err(Reported)
}

/// Lists each variable once, as an interface must from 1.4 on.
pub fn drop_repeats_from_interfaces(module: &mut Module) {
    let mut shortened = Vec::new();
    for entry_point in module.section(Section::EntryPoints) {
        let mut listed = HashSet::default();
        let variables = entry_point.interface().map(|variable| variable.id);
        let interface = collect_vec(variables.filter(|&id| listed.insert(id)));
        if interface.len() < entry_point.interface().count() {
            shortened.push((entry_point.handle, interface));
        }
    }
    for (entry_point, interface) in shortened {
        replace_interface(module, entry_point, &interface);
    }
}

fn is_listed_only_from_1_4(module: &Module, id: Id) -> bool {
    listed_since(module, id).is_some_and(lists_every_global)
}

/// A variable whose address initializes a listed one counts as used too.
fn add_initializers(module: &Module, interface: &mut Vec<Id>) {
    let mut listed = HashSet::from_iter(interface.iter().copied());
    let mut next = 0;
    while let Some(&variable) = interface.get(next) {
        let initializer =
            module.definition(variable).and_then(Instruction::initializer).map(|value| value.id);
        interface.extend(initializer.filter(|&id| interface_must_list(module, id) && listed.insert(id)));
        next += 1;
    }
}

/// Returns false, and changes nothing, if no instruction could hold the interface.
fn replace_interface(module: &mut Module, handle: Handle, interface: &[Id]) -> bool {
    let entry_point = module.get(handle);
    let operand_count = entry_point.operands().count() - entry_point.interface().count();
    let head =
        entry_point.operands().take(operand_count).map(|operand| (operand.kind, operand.words.to_vec()));
    let head = collect_vec(head);
    let head_length = entry_point.words().len() - entry_point.interface().count();
    let fits = head_length + interface.len() <= MAX_INSTRUCTION_WORDS;
    if fits {
        let mut draft = module.draft(op::EntryPoint);
        for (kind, words) in head {
            draft.push(kind, &words);
        }
        for &variable in interface {
            draft.push_id(WordKind::Id, variable);
        }
        draft.replace(handle);
    }
    fits
}
