//! What the rules of `typing` cannot express about building, taking apart, choosing and copying values.

use super::declarations::refuse_function_type;
use super::pointers::check_chosen;
use crate::{CheckResult, Contents, Context, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Instruction, Type, Value};

/// `OpCopyLogical` is checked for this many pairs of parts.
const PARTS_COMPARED: usize = 1024;

/// Marks a component of a shuffle as undefined.
const NO_COMPONENT: u32 = u32::MAX;

fn component_count(cx: &Context<'_>, value: Id) -> CheckResult<u32> {
    Ok(cx.numbers_of(value)?.count.into())
}

pub(super) fn check_constituent_count(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let composite = instruction.result_type().or_unknown()?;
    let mut given = instruction.id_arguments().count() as i128;
    let mut is_enforced = true;
    let (wanted, parts): (Value<'_>, _) = match cx.shape(composite.id)? {
        Type::Vector { count, .. } if instruction.opcode() == op::CompositeConstruct => {
            let is_several = given > 1;
            given = 0;
            for part in instruction.id_arguments() {
                given += i128::from(component_count(cx, part.id)?);
            }
            if !is_several && given == count.into() {
                bail!(cx, Composite, instruction.place(), "a vector is made of at least two constituents");
            }
            (count.into(), "components")
        }
        Type::Vector { count, .. } => (count.into(), "components"),
        Type::Matrix { count, .. } => (count.into(), "columns"),
        Type::Array { length, .. } => {
            // `spirv-val` counts a constant's elements only against a 32-bit length.
            is_enforced = !instruction.is_constant() || cx.numbers_of(length)?.width() == 32;
            (cx.constant(length)?, "elements")
        }
        Type::Struct => (cx.module.part_count(composite.id).into(), "members"),
        _ => return Err(Stop::Unknown),
    };
    if wanted != given {
        let place = instruction.id_arguments().last().filter(|_| wanted < given).unwrap_or(composite).place;
        let message = || {
            let text =
                format!("the number of {parts} is {given}, but {} has {wanted}", cx.describe(composite.id));
            cx.show_definition(Message::new(text), composite.id)
        };
        cx.error_if(is_enforced, &|| cx.fail(Check::Composite, place, &message)).or_continue();
        cx.suspect_aggregate(composite.id);
        return Err(Stop::Reported);
    }
    Ok(())
}

pub(super) fn check_has_index(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let has_index = instruction.numbers().next().is_some();
    require!(cx, has_index, Composite, instruction.place(), "`{}` needs an index", instruction.name());
    Ok(())
}

pub(super) fn check_shuffle(cx: &Context<'_>, shuffle: Instruction<'_>) -> CheckResult {
    let picked = shuffle.numbers().count();
    let wanted = cx.numbers(shuffle.result_type().or_unknown()?.id)?.count;
    if picked != wanted.into() {
        bail!(cx, Composite, shuffle.place(), "the result has {wanted} components, and this picks {picked}");
    }
    let [first, second] = shuffle.first_ids().or_unknown()?;
    let count = component_count(cx, first.id)? + component_count(cx, second.id)?;
    for component in shuffle.numbers() {
        let index = shuffle.number(component).or_unknown()?;
        cx.for_all_inputs(|| {
            require!(
                cx,
                index < count || index == NO_COMPONENT,
                Composite,
                component.place,
                "the index {index} is out of range: the two vectors have {count} components"
            );
            Ok(())
        })?;
    }
    Ok(())
}

/// `OpPhi`, `OpSelect`, `OpUndef` and `OpCopyObject`, which give a value of nearly any type.
pub(super) fn check_choice(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let result_type = instruction.result_type().or_unknown()?;
    let name = instruction.name();
    let known = cx.types.get(result_type.id).or_unknown()?;
    require!(cx, known.shape != Type::Void, TypeMismatch, result_type.place, "`{name}` cannot give `void`");
    refuse_function_type(cx, result_type)?;
    if matches!(instruction.opcode(), op::Undef | op::CopyObject) {
        return Ok(());
    }
    if let Type::Pointer { storage_class, .. } = known.shape {
        check_chosen(cx, instruction, storage_class)?;
    }
    let is_refused = known.shape.is_image_or_sampler()
        && (cx.is_shader
            || matches!(known.shape, Type::SampledImage { .. })
            || instruction.opcode() == op::Select)
        && !cx.may_use(Capability::BindlessTextureNV);
    if is_refused {
        bail!(cx, TypeMismatch, result_type.place, "`{name}` cannot choose among images or samplers");
    }
    match instruction.opcode() {
        op::Select => check_condition(cx, instruction, known.id),
        _ => Ok(()),
    }
}

fn check_condition(cx: &Context<'_>, select: Instruction<'_>, result_type: Id) -> CheckResult {
    let [condition] = select.first_ids().or_unknown()?;
    let given = component_count(cx, condition.id)?;
    let shape = cx.shape(result_type)?;
    let name = || cx.describe(result_type);
    let wanted = if let Type::Vector { count, .. } = shape { count } else { 1 };
    let is_aggregate = matches!(shape, Type::Matrix { .. } | Type::Array { .. } | Type::Struct);
    if given == 1 && (wanted > 1 || is_aggregate) && cx.version < Version::v1(4) {
        return cx.fail(Check::TypeMismatch, condition.place, &|| {
            let name = name();
            let text =
                format!("selecting {name} on one `bool` needs SPIR-V 1.4, and this module is {}", cx.version);
            let otherwise =
                if is_aggregate { "select each part".into() } else { format!("use a `vec{wanted}<bool>`") };
            cx.module.version.explain(Message::new(text)).help(format!("raise the version, or {otherwise}"))
        });
    }
    if given != 1 && given != wanted {
        let result = name();
        bail!(cx, TypeMismatch, condition.place, "a condition of {given} components cannot select {result}");
    }
    Ok(())
}

pub(super) fn check_bitcast(cx: &Context<'_>, cast: Instruction<'_>) -> CheckResult {
    let result_type = cast.result_type().or_unknown()?;
    let [operand] = cast.first_ids().or_unknown()?;
    let sides = [(result_type.id, result_type.place), (cx.type_of(operand.id)?, operand.place)];
    for (type_id, place) in sides {
        let known = cx.types.get(type_id).or_unknown()?;
        let is_logical = cx.is_logical
            && cx.holds(type_id, Contents::LOGICAL_POINTER)
            && !cx.may_use(Capability::UntypedPointersKHR);
        if is_logical {
            bail!(cx, MemoryAccess, place, "under `Logical` addressing a pointer has no bits to cast");
        }
        let is_numeric =
            known.numbers.is_some_and(|numbers| numbers.scalar != Scalar::Bool && numbers.columns == 0);
        let has_bits = is_numeric || matches!(known.shape, Type::Pointer { .. });
        if !has_bits {
            let found = cx.describe(type_id);
            bail!(cx, TypeMismatch, place, "`OpBitcast` converts numbers and pointers, not {found}");
        }
    }
    Ok(())
}

pub(super) fn check_copy_logical(cx: &Context<'_>, copy: Instruction<'_>) -> CheckResult {
    let to = copy.result_type().or_unknown()?;
    let [operand] = copy.first_ids().or_unknown()?;
    let from = cx.type_of(operand.id)?;
    if to.id == from && !cx.module.is_fragment() {
        return cx.fail(Check::TypeMismatch, copy.place(), &|| {
            Message::new("`OpCopyLogical` converts between two types, and these are one")
                .suggest("OpCopyObject")
        });
    }
    let mut pending = vec![(to.id, from)];
    for _ in 0..PARTS_COMPARED {
        let Some((a, b)) = pending.pop() else { break };
        let count = match (cx.shape(a)?, cx.shape(b)?) {
            (Type::Struct, Type::Struct) => {
                Some(cx.module.part_count(a)).filter(|&count| count == cx.module.part_count(b))
            }
            (Type::Array { length: m, .. }, Type::Array { length: n, .. }) => {
                (m == n || cx.constant(m)? == cx.constant(n)?).then_some(1)
            }
            _ => (!cx.types.differ(a, b)).then_some(0),
        };
        let Some(count) = count else {
            let to = cx.describe(a);
            bail!(cx, TypeMismatch, operand.place, "`OpCopyLogical` cannot make {to} of {}", cx.describe(b));
        };
        let parts = cx.module.type_parts(a).zip(cx.module.type_parts(b)).take(count.min(PARTS_COMPARED));
        pending.extend(collect_vec(parts.filter(|(a, b)| a != b)));
    }
    Ok(())
}
