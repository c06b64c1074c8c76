//! The types of built-in variables, and the stages that read and write them.

use foldhash::{HashMap, HashSet};

use super::{SoundVariable, global_variables};
use crate::{CheckResult, Context, EntryPoints, OrContinue, OrUnknown, Stop, bail};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{BuiltIn, Capability, Decoration, ExecutionMode, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{AppliedDecoration, BuiltInRule, BuiltInType, Place, Section, Stages, Type};

/// A `BuiltIn` decoration whose target has the right type.
struct BuiltInDecoration {
    name: BuiltIn,
    place: Place,
    rules: BuiltInRule,
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let owners = |variable: SoundVariable<'_>| [variable.id, cx.types.without_array(variable.pointee)];
    let is_used = |variable: &SoundVariable<'_>| !entry_points.uses_of(variable.id).is_empty();
    let used = HashSet::from_iter(global_variables(cx).filter(is_used).flat_map(owners));
    let mut declared = HashMap::<Id, Vec<BuiltInDecoration>>::default();
    for annotation in cx.sound_section(Section::Annotations) {
        let Some(decoration) = AppliedDecoration::given_by(annotation) else { continue };
        let Some(target) = annotation.target().filter(|_| decoration.kind == Decoration::BuiltIn) else {
            continue;
        };
        let mut checked = None;
        cx.for_all_inputs(|| {
            checked = Some(check_type(cx, decoration, target.id, used.contains(&target.id))?);
            Ok(())
        })
        .or_continue();
        if let Some(built_in) = checked {
            let of_target = declared.entry(target.id).or_default();
            if of_target.iter().all(|other| other.name != built_in.name) {
                of_target.push(built_in);
            }
        }
    }
    let has_all_modes = cx.is_complete(Section::ExecutionModes);
    for variable in global_variables(cx) {
        let mut built_ins = owners(variable).into_iter().filter_map(|owner| declared.get(&owner)).flatten();
        built_ins
            .try_for_each(|built_in| check_uses(cx, entry_points, variable, built_in, has_all_modes))
            .or_continue();
    }
}

fn check_type(
    cx: &Context<'_>,
    decoration: AppliedDecoration<'_>,
    target: Id,
    is_used: bool,
) -> CheckResult<BuiltInDecoration> {
    let name = decoration.enumerant::<BuiltIn>().or_unknown()?;
    let place = decoration.value_place();
    if name == BuiltIn::VertexId {
        cx.fail(Check::BuiltIn, place, &|| Message::new("Vulkan has no `VertexId`").suggest("VertexIndex"))?;
    }
    let rules = BuiltInRule::of_shaders(name).or_unknown()?;
    let definition = cx.sound_definition(target).or_unknown()?;
    let written = match decoration.member {
        Some(member) => cx.module.type_part_operand(target, member as usize).or_unknown()?,
        None => definition.result_type().or_unknown()?,
    };
    let is_variable = definition.opcode() == op::Variable;
    let stored = if is_variable { cx.pointer(written.id)?.1 } else { written.id };
    let fits = |id: Id| match (rules.holds, cx.types.shape(id)) {
        (_, None) => true,
        (BuiltInType::One(expected), _) => expected.admits(id, &cx.types),
        (BuiltInType::Array(expected, count), Some(Type::Array { element, length })) => {
            expected.admits(element, &cx.types)
                && count.zip(cx.types.constant(length)).is_none_or(|(count, length)| length == count)
        }
        (BuiltInType::Array(..), _) => false,
    };
    // A stage that sees several vertices or primitives has an array of the built-in, with an element for each.
    let may_be_arrayed = rules.output.includes(Stages::GEOMETRY);
    if !(fits(stored) || may_be_arrayed && is_variable && fits(cx.types.without_array(stored))) {
        let message = || {
            let expected = match rules.holds {
                BuiltInType::One(expected) => cx.source.describe_expected(expected),
                BuiltInType::Array(element, count) => {
                    let count = count.map(|count| format!(" of length {count}")).unwrap_or_default();
                    format!("an array{count} whose element is {}", cx.source.describe_expected(element))
                }
            };
            let message = Message::new(format!("`{name}` is {expected}, not {}", cx.describe(stored)));
            cx.show(message, written.place, "its type is given here")
        };
        // `spirv-val` takes the type of such a variable from the stage that uses it.
        if may_be_arrayed && !is_used {
            cx.warn(Check::BuiltIn, place, &message);
        } else {
            cx.reject(Check::BuiltIn, place, &message);
            cx.mark_unsound(definition);
        }
        return Err(Stop::Reported);
    }
    Ok(BuiltInDecoration { name, place, rules })
}

fn check_uses(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    variable: SoundVariable<'_>,
    built_in: &BuiltInDecoration,
    has_all_modes: bool,
) -> CheckResult {
    let &BuiltInDecoration { name, place, ref rules } = built_in;
    let SoundVariable { class, pointee, .. } = variable;
    // Several variables may hold the decorated struct, and its decoration gets only one finding.
    let annotation = cx.module.get(place.instruction);
    if !cx.is_sound(annotation) {
        return Err(Stop::Reported);
    }
    let stages = match class {
        StorageClass::Input => rules.input,
        StorageClass::Output => rules.output,
        _ => Stages::NONE,
    };
    if stages == Stages::NONE {
        cx.mark_unsound(annotation);
        let written = variable.instruction.storage_class_operand().or_unknown()?;
        return cx.fail(Check::BuiltIn, written.place, &|| {
            cx.show(Message::new(format!("`{name}` cannot be in `{class}`")), place, "made a built-in here")
        });
    }
    let missing = match name {
        _ if cx.types.shape(pointee) == Some(Type::Struct) => Some((pointee, Decoration::Block)),
        BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => Some((variable.id, Decoration::Patch)),
        _ => None,
    };
    let uses = entry_points.uses_of(variable.id);
    if let Some((id, decoration)) = missing
        && !uses.is_empty()
        && cx.lacks(id, decoration)
    {
        return cx.fail(Check::BuiltIn, cx.sound_definition(id).or_unknown()?.result_place(), &|| {
            let text = format!("{} has the built-in `{name}`, so it needs `{decoration}`", cx.name(id));
            cx.suggest_decoration(Message::new(text), id, decoration)
        });
    }
    for &(entry_point, used) in uses.iter().filter(|(user, _)| cx.is_sound(user.instruction)) {
        let stage = entry_point.stage;
        if !stages.includes(stage) {
            let message = || {
                let message = Message::new(format!("the {stage} stage has no `{name}` in `{class}`"));
                entry_point.show(cx, cx.show(message, used, "used here")).note(format!("it is for {stages}"))
            };
            let is_accepted_by_spirv_val = name == BuiltIn::PointSize && Stages::MESH.includes(stage);
            return cx.error_if(!is_accepted_by_spirv_val, &|| cx.fail(Check::BuiltIn, place, &message));
        }
        if matches!(name, BuiltIn::Layer | BuiltIn::ViewportIndex)
            && Stages::VERTEX.or(Stages::EVALUATION).includes(stage)
        {
            use Capability::{ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT};
            let capability = if name == BuiltIn::Layer { ShaderLayer } else { ShaderViewportIndex };
            let preferred =
                if cx.version >= Version::v1(5) { capability } else { ShaderViewportIndexLayerEXT };
            if !cx.may_use(capability) && !cx.may_use(ShaderViewportIndexLayerEXT) && !cx.needs(preferred) {
                let needed = format!("the capability `{capability}` for `{name}`");
                bail!(cx, BuiltIn, place, "the {stage} stage needs {needed}");
            }
        }
        let lacks_mode =
            || has_all_modes && !entry_points.has_mode(entry_point, &[ExecutionMode::DepthReplacing]);
        if name == BuiltIn::FragDepth && lacks_mode() {
            bail!(cx, ExecutionMode, place, "`FragDepth` needs the execution mode `DepthReplacing`");
        }
    }
    Ok(())
}
