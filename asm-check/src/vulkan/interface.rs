//! An entry point has each built-in at most once, and at most one variable in some storage classes.

use foldhash::HashMap;

use super::{SoundVariable, global_variables};
use crate::{CheckResult, Context, EntryPoints, OrContinue};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{BuiltIn, Decoration, Enumerant, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Place};

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    for entry_point in entry_points.sound(cx) {
        let mut variables = collect_vec(SoundVariable::listed_by(cx, entry_point));
        // Before SPIR-V 1.4 an interface lists no push constants. Their uses are recorded for each stage, so
        // they can be attributed to an entry point only if it is the only one.
        for variable in global_variables(cx).take_while(|_| entry_points.all.len() == 1) {
            if variable.class == StorageClass::PushConstant
                && let Some(&(_, place)) = entry_points.uses_of(variable.id).first()
            {
                variables.push((variable, place));
            }
        }
        check_repeats(cx, entry_point.function.id, &variables).or_continue();
    }
}

fn check_repeats(cx: &Context<'_>, function: Id, variables: &[(SoundVariable<'_>, Place)]) -> CheckResult {
    use StorageClass::*;
    let mut seen = HashMap::default();
    for &(SoundVariable { id, class, .. }, place) in variables {
        let built_in =
            cx.sound_decoration(id, Decoration::BuiltIn).and_then(AppliedDecoration::enumerant::<BuiltIn>);
        let check = match class {
            PushConstant | IncomingRayPayloadKHR | HitAttributeKHR | IncomingCallableDataKHR => {
                Check::Resource
            }
            Input | Output if built_in.is_some() => Check::BuiltIn,
            _ => continue,
        };
        let earlier = seen.insert((class, built_in), (id, place));
        if let Some((_, first)) = earlier.filter(|&(other, _)| other != id) {
            return cx.fail(check, place, &|| {
                let what = built_in.map_or(class.name(), BuiltIn::name);
                let text = format!("{} can have only one `{what}` variable", cx.name(function));
                cx.show(Message::new(text), first, "the other one")
            });
        }
    }
    Ok(())
}
