//! An entry point's function, name and interface.

use foldhash::{HashMap, HashSet};

use super::{EntryPoint, EntryPoints};
use crate::{CheckResult, Context, OrUnknown, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Decoration, StorageClass, WordKind};
use spirv_asm_ir::{Function, IdOperand, Meaning, Section, Stages, Type, lists_every_global};

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    check_presence(cx);
    let mut names = HashMap::default();
    for &entry_point in &entry_points.all {
        if check_function(cx, entry_point).is_ok()
            && check_interface(cx, entry_point).is_ok()
            && let Some(name) = entry_point.instruction.operand_of_kind(WordKind::String)
            && let Some(first) = names.insert((entry_point.stage, name.words), name.place)
        {
            cx.reject(Check::EntryPoint, name.place, &|| {
                let text = format!("two {} entry points have this name", entry_point.stage);
                cx.show(Message::new(text), first, "the other one")
            });
        }
    }
    check_calls(cx, entry_points);
}

/// A module without functions is taken for a list of declarations, which is not meant to run.
fn check_presence(cx: &Context<'_>) {
    let Some(first) = cx.outline.functions.values().iter().find_map(Function::definition) else { return };
    let has_one = cx.module.section(Section::EntryPoints).next().is_some();
    let needs_one = !cx.may_use(Capability::Linkage) && !cx.may_use(Capability::GraphARM);
    if needs_one && !has_one && cx.is_complete(Section::EntryPoints) {
        let place = cx.module.memory_model().unwrap_or(cx.module.get(first)).place();
        cx.report(Check::EntryPoint, place, &|| {
            Message::new("the module has no entry point")
                .help("add an `OpEntryPoint` after the memory model, or `OpCapability Linkage` for a library")
        });
    }
}

fn check_function(cx: &Context<'_>, entry_point: EntryPoint<'_>) -> CheckResult {
    let IdOperand { id, place } = entry_point.function;
    let function = cx.sound_definition(id).or_unknown()?;
    let name = || cx.name(id);
    require!(cx, cx.types.is_function(id), EntryPoint, place, "{} is no function", name());
    let signature = cx.types.get(function.function_type().or_unknown()?.id).or_unknown()?.id;
    let refuse_signature =
        |rule: &str| bail!(cx, EntryPoint, place, "{rule}, but {} is {}", name(), cx.describe(signature));
    if cx.shape(function.result_type().or_unknown()?.id)? != Type::Void {
        return refuse_signature("an entry point returns `void`");
    }
    if cx.module.part_count(signature) != 1 && entry_point.stage != Stages::KERNEL {
        return refuse_signature("a shader's entry point has no parameters");
    }
    if let Some(linkage) = cx.decorations.find(id, Decoration::LinkageAttributes) {
        let place = linkage.place();
        bail!(cx, EntryPoint, place, "the entry point {} can be neither imported nor exported", name());
    }
    Ok(())
}

fn check_interface(cx: &Context<'_>, entry_point: EntryPoint<'_>) -> CheckResult {
    let mut listed = HashSet::default();
    let lists_all = lists_every_global(cx.version);
    for IdOperand { id, place } in entry_point.instruction.interface() {
        if cx.types.meaning(id) == Meaning::Unknown {
            continue;
        }
        let variable = cx.module.definition(id).or_unknown()?;
        let name = || cx.name(id);
        if !variable.opcode().is_variable() || variable.is_function_variable() {
            bail!(cx, EntryPoint, place, "an interface lists global variables, which {} is not", name());
        }
        let class = variable.storage_class().or_unknown()?;
        if !lists_all && !matches!(class, StorageClass::Input | StorageClass::Output) {
            return cx.fail(Check::EntryPoint, place, &|| {
                let rule = "before SPIR-V 1.4 an interface lists only `Input` and `Output`";
                let message = Message::new(format!("{rule}, and {} is in `{class}`", name()));
                cx.module.version.explain(cx.show_definition(message, id)).help("remove it from the list")
            });
        }
        require!(cx, listed.insert(id) || !lists_all, EntryPoint, place, "{} is listed twice", name());
    }
    Ok(())
}

fn check_calls(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut by_function = HashMap::default();
    for sound in entry_points.sound(cx) {
        by_function.insert(sound.function.id, sound.function.place);
    }
    for call in cx.module.instructions().take_while(|_| !by_function.is_empty()) {
        if let Some(callee) = call.callee().filter(|_| cx.is_sound(call))
            && let Some(&declared) = by_function.get(&callee.id)
        {
            cx.reject(Check::EntryPoint, callee.place, &|| {
                let text = format!("the entry point {} cannot be called", cx.name(callee.id));
                cx.show(Message::new(text), declared, "made an entry point here")
            });
        }
    }
}
