//! An entry point's function, name and interface.

use foldhash::HashMap;

use super::{EntryPoint, EntryPoints};
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::WordKind;
use crate::module::Section;
use crate::module::analysis::{Stages, Type, lists_every_global};
use crate::typing::Meaning;

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    check_presence(cx);
    let mut names = HashMap::default();
    for &entry_point in &entry_points.all {
        check_function(cx, entry_point).and_then(|()| check_interface(cx, entry_point)).and_then(|()| {
            let name = entry_point.instruction.operand_of_kind(WordKind::String)?;
            let first = names.insert((entry_point.stage, name.words), name.place)?;
            cx.fail(Check::EntryPoint, name.place, &|| {
                let text = format!("two {} entry points have this name", entry_point.stage);
                cx.show(Message::new(text), first, "the other one")
            })
        });
    }
    check_calls(cx, entry_points);
}

/// A module without functions is taken for a list of declarations, which is not meant to run.
fn check_presence(cx: &Context<'_>) -> Progress {
    let first = cx.outline.functions.values().iter().find_map(|function| function.definition())?;
    let has_one = cx.outline.section(cx.module, Section::EntryPoints).next().is_some();
    if !has_one && !cx.may_use("Linkage") && !cx.may_use("GraphARM") && cx.is_complete(Section::EntryPoints) {
        let place = cx.module.memory_model().unwrap_or(cx.module.get(first)).place();
        cx.report(Check::EntryPoint, place, &|| {
            Message::new("the module has no entry point")
                .help("add an `OpEntryPoint` after the memory model, or `OpCapability Linkage` for a library")
        });
    }
    Some(())
}

fn check_function(cx: &Context<'_>, entry_point: EntryPoint<'_>) -> Progress {
    let (id, place) = (entry_point.function.id, entry_point.function.place);
    let (function, name) = (cx.sound_definition(id)?, || cx.name(id));
    require!(cx, cx.types.is_function(id), EntryPoint, place, "{} is no function", name());
    let signature = cx.types.get(function.function_type()?.id)?.id;
    let returns_nothing = cx.types.shape(function.result_type()?.id)? == Type::Void;
    require!(
        cx,
        returns_nothing,
        EntryPoint,
        place,
        "an entry point returns `void`, but {} is {}",
        name(),
        cx.describe(signature)
    );
    let takes_nothing = cx.module.part_count(signature) == 1 || entry_point.stage == Stages::KERNEL;
    require!(
        cx,
        takes_nothing,
        EntryPoint,
        place,
        "a shader's entry point has no parameters, but {} is {}",
        name(),
        cx.describe(signature)
    );
    let linkage = cx.decorations.find(id, "LinkageAttributes");
    require!(
        cx,
        linkage.is_none(),
        EntryPoint,
        linkage?.place(),
        "the entry point {} can be neither imported nor exported",
        name()
    );
    Some(())
}

fn check_interface(cx: &Context<'_>, entry_point: EntryPoint<'_>) -> Progress {
    let (mut listed, lists_all) = (HashMap::default(), lists_every_global(cx.version));
    for operand in
        entry_point.instruction.interface().filter(|it| cx.types.meaning(it.id) != Meaning::Unknown)
    {
        let (variable, place, name) =
            (cx.module.definition(operand.id)?, operand.place, || cx.name(operand.id));
        let is_global = variable.opcode().is_variable() && !variable.is_function_variable();
        require!(
            cx,
            is_global,
            EntryPoint,
            place,
            "an interface lists global variables, which {} is not",
            name()
        );
        let class = variable.storage_class()?;
        if !lists_all && !matches!(class, "Input" | "Output") {
            return cx.fail(Check::EntryPoint, place, &|| {
                let text = format!(
                    "before SPIR-V 1.4 an interface lists only `Input` and `Output`, and {} is in `{class}`",
                    name()
                );
                cx.module
                    .version
                    .explain(cx.show_definition(Message::new(text), operand.id))
                    .help("remove it from the list")
            });
        }
        require!(
            cx,
            listed.insert(operand.id, place).is_none() || !lists_all,
            EntryPoint,
            place,
            "{} is listed twice",
            name()
        );
    }
    Some(())
}

fn check_calls(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let sound = entry_points.all.iter().filter(|entry_point| cx.is_sound(entry_point.instruction));
    let by_function = HashMap::from_iter(sound.map(|&entry_point| (entry_point.function.id, entry_point)));
    for call in cx.module.instructions().take_while(|_| !by_function.is_empty()).filter(|&it| cx.is_sound(it))
    {
        if let Some((callee, entry_point)) = call.callee().and_then(|it| Some((it, by_function.get(&it.id)?)))
        {
            cx.fail(Check::EntryPoint, callee.place, &|| {
                let message =
                    Message::new(format!("the entry point {} cannot be called", cx.name(callee.id)));
                cx.show(message, entry_point.function.place, "made an entry point here")
            });
        }
    }
}
