//! What an entry point may have only one of.

use foldhash::HashMap;

use super::{SoundVariable, global_variables};
use crate::check::context::{Context, Progress};
use crate::check::stages::{EntryPoint, EntryPoints};
use crate::diagnostic::{Check, Message};
use crate::module::Place;
use crate::module::analysis::Decoration;

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    for &entry_point in entry_points.all.iter().filter(|it| cx.is_sound(it.instruction)) {
        let listed = entry_point.instruction.interface();
        let listed =
            listed.filter_map(|it| Some((SoundVariable::of(cx, cx.module.definition(it.id)?)?, it.place)));
        // An old interface lists no push constants, and their uses are known only for each stage.
        let used = (entry_points.all.len() == 1).then(|| global_variables(cx)).into_iter().flatten();
        let used = used.filter_map(|it| Some((it, entry_points.uses_of(it.id).first()?.1)));
        check_entry_point(cx, entry_point, listed.chain(used.filter(|(it, _)| it.class == "PushConstant")));
    }
}

fn check_entry_point<'a>(
    cx: &Context<'_>,
    entry_point: EntryPoint<'_>,
    variables: impl Iterator<Item = (SoundVariable<'a>, Place)>,
) -> Progress {
    let mut seen = HashMap::default();
    for (SoundVariable { id, class, .. }, place) in variables {
        let built_in = cx.decorations.find(id, "BuiltIn").filter(|it| cx.is_sound(it.annotation));
        let built_in = built_in.and_then(Decoration::enumerant);
        let check = match class {
            "PushConstant" | "IncomingRayPayloadKHR" | "HitAttributeKHR" | "IncomingCallableDataKHR" => {
                Check::Resource
            }
            "Input" | "Output" if built_in.is_some() => Check::BuiltIn,
            _ => continue,
        };
        if let Some((_, first)) =
            seen.insert((class, built_in), (id, place)).filter(|&(other, _)| other != id)
        {
            return cx.fail(check, place, &|| {
                let (function, what) = (cx.name(entry_point.function.id), built_in.unwrap_or(class));
                cx.show(
                    Message::new(format!("{function} can have only one `{what}` variable")),
                    first,
                    "the other one",
                )
            });
        }
    }
    Some(())
}
