//! The types of built-in variables, and the stages that read and write them.

use foldhash::{HashMap, HashSet};

use super::{SoundVariable, global_variables};
use crate::check::context::{Context, Progress, require};
use crate::check::stages::EntryPoints;
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::{Decoration, Stages, Type};
use crate::module::{Place, Section};
use crate::target::Version;
use crate::typing::{BuiltIn, Holds};

/// One `BuiltIn` decoration of the right type.
struct BuiltInDecoration {
    name: &'static str,
    place: Place,
    rules: BuiltIn,
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let owners = |variable: SoundVariable<'_>| [variable.id, cx.types.without_array(variable.pointee)];
    let used: HashSet<Id> =
        global_variables(cx).filter(|it| !entry_points.uses_of(it.id).is_empty()).flat_map(owners).collect();
    let mut declared = HashMap::<Id, Vec<BuiltInDecoration>>::default();
    for annotation in cx.sound_section(Section::Annotations) {
        let decoration = Decoration::given_by(annotation).filter(|it| it.name == "BuiltIn");
        let Some((decoration, target)) = decoration.zip(annotation.target()) else { continue };
        let mut fitting = None;
        cx.for_all_inputs(|| {
            fitting = Some(check_type(cx, decoration, target.id, used.contains(&target.id))?);
            Some(())
        });
        if let Some(built_in) = fitting {
            let of_target = declared.entry(target.id).or_default();
            if of_target.iter().all(|other| other.name != built_in.name) {
                of_target.push(built_in);
            }
        }
    }
    let has_all_modes = cx.is_complete(Section::ExecutionModes);
    for variable in global_variables(cx) {
        let mut built_ins = owners(variable).into_iter().filter_map(|owner| declared.get(&owner)).flatten();
        built_ins.try_for_each(|built_in| check_uses(cx, entry_points, variable, built_in, has_all_modes));
    }
}

fn check_type(
    cx: &Context<'_>,
    decoration: Decoration<'_>,
    target: Id,
    is_used: bool,
) -> Option<BuiltInDecoration> {
    let (name, place) = (decoration.enumerant()?, decoration.value_place());
    if name == "VertexId" {
        cx.fail(Check::BuiltIn, place, &|| Message::new("Vulkan has no `VertexId`").suggest("VertexIndex"))?;
    }
    let (rules, definition) = (BuiltIn::of_shaders(name)?, cx.sound_definition(target)?);
    let written = match decoration.member {
        Some(member) => cx.module.type_part_operand(target, member as usize)?,
        None => definition.result_type()?,
    };
    let is_variable = definition.opcode() == op::Variable;
    let held = if is_variable { cx.types.pointer(written.id)?.1 } else { written.id };
    let fits = |id: Id| match (rules.holds, cx.types.shape(id)) {
        (_, None) => true,
        (Holds::One(expected), _) => expected.admits(id, &cx.types),
        (Holds::Array(expected, count), Some(Type::Array { element, length })) => {
            expected.admits(element, &cx.types)
                && count.zip(cx.types.constant(length)).is_none_or(|(count, length)| length == count)
        }
        (Holds::Array(..), _) => false,
    };
    // A stage that sees several vertices or primitives has one for each.
    let may_repeat = rules.output.includes(Stages::GEOMETRY);
    if !(fits(held) || may_repeat && is_variable && fits(cx.types.without_array(held))) {
        let message = || {
            let expected = match rules.holds {
                Holds::One(expected) => cx.source.describe_expected(expected),
                Holds::Array(element, count) => {
                    let count = count.map(|count| format!(" of length {count}")).unwrap_or_default();
                    format!("an array{count} whose element is {}", cx.source.describe_expected(element))
                }
            };
            let message = Message::new(format!("`{name}` is {expected}, not {}", cx.describe(held)));
            cx.show(message, written.place, "its type is given here")
        };
        // `spirv-val` takes the type of such a variable from the stage that uses it.
        if may_repeat && !is_used {
            cx.warn(Check::BuiltIn, place, &message);
        } else {
            cx.fail(Check::BuiltIn, place, &message);
            cx.blame(definition);
        }
        return None;
    }
    Some(BuiltInDecoration { name, place, rules })
}

fn check_uses(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    variable: SoundVariable<'_>,
    built_in: &BuiltInDecoration,
    has_all_modes: bool,
) -> Progress {
    let (BuiltInDecoration { name, place, rules }, class) = (built_in, variable.class);
    // Several variables may hold the struct that has the decoration.
    let annotation = Some(cx.module.get(place.instruction)).filter(|&it| cx.is_sound(it))?;
    let stages = match class {
        "Input" => rules.input,
        "Output" => rules.output,
        _ => Stages::NONE,
    };
    if stages == Stages::NONE {
        cx.blame(annotation);
        return cx.fail(Check::BuiltIn, variable.instruction.storage_class_operand()?.place, &|| {
            cx.show(Message::new(format!("`{name}` cannot be in `{class}`")), *place, "made a built-in here")
        });
    }
    let missing = match *name {
        _ if cx.types.shape(variable.pointee) == Some(Type::Struct) => Some((variable.pointee, "Block")),
        "TessLevelOuter" | "TessLevelInner" => Some((variable.id, "Patch")),
        _ => None,
    };
    let is_used = !entry_points.uses_of(variable.id).is_empty();
    if let Some((id, decoration)) = missing.filter(|&(id, decoration)| is_used && cx.lacks(id, decoration)) {
        return cx.fail(Check::BuiltIn, cx.sound_definition(id)?.result_place(), &|| {
            let message = Message::new(format!(
                "{} has the built-in `{name}`, so it needs `{decoration}`",
                cx.name(id)
            ));
            cx.suggest_decoration(message, id, decoration)
        });
    }
    for &(entry_point, used) in
        entry_points.uses_of(variable.id).iter().filter(|(it, _)| cx.is_sound(it.instruction))
    {
        if !stages.includes(entry_point.stage) {
            let message = || {
                let message =
                    Message::new(format!("the {} stage has no `{name}` in `{class}`", entry_point.stage));
                entry_point.show(cx, cx.show(message, used, "used here")).note(format!("it is for {stages}"))
            };
            let is_accepted_by_spirv_val = *name == "PointSize" && Stages::MESH.includes(entry_point.stage);
            return cx.error_if(!is_accepted_by_spirv_val, &|| cx.fail(Check::BuiltIn, *place, &message));
        }
        if matches!(*name, "Layer" | "ViewportIndex")
            && Stages::VERTEX.or(Stages::EVALUATION).includes(entry_point.stage)
        {
            let capability = format!("Shader{name}");
            let fitting =
                if cx.version >= Version::v1(5) { &capability } else { "ShaderViewportIndexLayerEXT" };
            let is_enabled =
                cx.may_use(&capability) || cx.may_use("ShaderViewportIndexLayerEXT") || cx.needs(fitting);
            require!(
                cx,
                is_enabled,
                BuiltIn,
                *place,
                "the {} stage needs the capability `{capability}` for `{name}`",
                entry_point.stage
            );
        }
        let is_refused = *name == "FragDepth"
            && entry_points.mode(entry_point, "DepthReplacing").is_none()
            && has_all_modes;
        require!(
            cx,
            !is_refused,
            ExecutionMode,
            *place,
            "`FragDepth` needs the execution mode `DepthReplacing`"
        );
    }
    Some(())
}
