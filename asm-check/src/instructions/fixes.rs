//! Ways to fix a wrong type. Each is tried against the rule before it is offered.

use super::mismatches::TypeMismatch;
use crate::Context;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::{
    Entry, Enumerant, GlslStd450, MemoryAccess, Opcode, OpenClStd, StorageClass, WordKind, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{
    AppliedDecoration, Constraint, Expected, Instruction, Place, Pointee, Rule, Site, Slot, Storage, Type,
};

/// Groups of instructions that do the same work on other types. A signed one precedes its unsigned one.
const CORE_SIBLINGS: &[&[Opcode]] = {
    use op::*;
    &[
        &[IAdd, FAdd],
        &[ISub, FSub],
        &[SDiv, UDiv, FDiv],
        &[SMod, UMod, FMod],
        &[SRem, UMod, FRem],
        &[
            IMul,
            FMul,
            VectorTimesScalar,
            MatrixTimesScalar,
            MatrixTimesVector,
            VectorTimesMatrix,
            MatrixTimesMatrix,
        ],
        &[SNegate, FNegate],
        &[Not, LogicalNot],
        &[BitwiseAnd, LogicalAnd],
        &[BitwiseOr, LogicalOr],
        &[IEqual, FOrdEqual, LogicalEqual],
        &[INotEqual, FUnordNotEqual, FOrdNotEqual, LogicalNotEqual],
        &[SLessThan, ULessThan, FOrdLessThan],
        &[SLessThanEqual, ULessThanEqual, FOrdLessThanEqual],
        &[SGreaterThan, UGreaterThan, FOrdGreaterThan],
        &[SGreaterThanEqual, UGreaterThanEqual, FOrdGreaterThanEqual],
        &[ConvertSToF, ConvertUToF, ConvertFToS, ConvertFToU, FConvert, SConvert, UConvert],
        &[CopyObject, Load],
        &[AtomicIAdd, AtomicFAddEXT],
        &[GroupNonUniformIAdd, GroupNonUniformFAdd],
    ]
};
const GLSL_SIBLINGS: &[&[GlslStd450]] = {
    use GlslStd450::*;
    &[&[SAbs, FAbs], &[SSign, FSign], &[SMin, UMin, FMin], &[SMax, UMax, FMax], &[SClamp, UClamp, FClamp]]
};
const OPENCL_SIBLINGS: &[&[OpenClStd]] = {
    use OpenClStd::*;
    &[&[s_abs, u_abs, fabs], &[s_min, u_min, fmin], &[s_max, u_max, fmax], &[s_clamp, u_clamp, fclamp]]
};

/// Bounds the parts, decorations and candidate types that are examined for one fix.
const PARTS_COMPARED: usize = 256;

pub(super) enum Fix {
    Instruction(&'static Entry),
    ResultType(Id),
    /// The operand points to what is expected.
    Load(Id),
    /// The first two operands are in the wrong order.
    Swap,
    /// The expected pointer type is not declared.
    DeclarePointer(StorageClass, Id),
    /// The types are two declarations of the same parts.
    LookAlike {
        expected: Id,
        found: Id,
        difference: Option<Difference>,
    },
}

/// A decoration that only `owner` has of two types with the same parts.
pub(super) struct Difference {
    owner: Id,
    text: String,
    place: Place,
}

pub(super) fn find(cx: &Context<'_>, mismatch: TypeMismatch<'_>) -> Option<Fix> {
    let TypeMismatch { site, slot, found, expected } = mismatch;
    let loaded = cx.types.pointer(found).map(|(_, pointee)| pointee);
    let is_load_missing = |&pointee: &Id| slot != Slot::Result && expected.admits(pointee, &cx.types);
    let look_alike = || look_alike(cx, expected, found);
    if slot == Slot::Result
        && loaded.is_none()
        && let Some(class) = site.instruction.storage_class()
    {
        let declared = types_before(site).find(|&id| cx.types.pointer(id) == Some((class, found)));
        return Some(declared.map_or(Fix::DeclarePointer(class, found), Fix::ResultType));
    }
    sibling(site)
        .map(Fix::Instruction)
        .or_else(|| is_swapped(site)?.then_some(Fix::Swap))
        .or_else(|| loaded.filter(is_load_missing).map(Fix::Load))
        .or_else(|| (slot != Slot::Result).then(look_alike)?)
        .or_else(|| result_type(site).map(Fix::ResultType))
        .or_else(look_alike)
        .or(match expected {
            Expected::Pointer(Storage::Only(class), Pointee::Type(pointee)) => {
                Some(Fix::DeclarePointer(class, pointee))
            }
            _ => None,
        })
}

fn is_swapped(site: Site<'_>) -> Option<bool> {
    let first = site.type_in(Slot::Operand(0))?;
    let second = site.type_in(Slot::Operand(1))?;
    Some(match site.instruction.opcode() {
        op::Store => site.types.pointer(second)?.1 == first,
        op::VectorTimesScalar | op::MatrixTimesScalar => {
            site.result_type == Some(second) && site.types.numbers(first)?.count == 1
        }
        _ => false,
    })
}

/// The types that an instruction may name.
fn types_before(site: Site<'_>) -> impl Iterator<Item = Id> {
    let position_of = move |id| Some(site.types.module.definition(id)?.position());
    let is_before = move |&id: &Id| position_of(id).is_some_and(|at| at < site.instruction.position());
    let types = site.types.all().filter(|known| known.shape != Type::Void);
    opaque!(types.map(|known| known.id).filter(is_before))
}

/// The first group of siblings that has the instruction.
fn siblings(instruction: Instruction<'_>) -> Option<Vec<&'static Entry>> {
    fn entries<E: Enumerant>(groups: &[&[E]], member: Option<E>) -> Option<Vec<&'static Entry>> {
        let member = member?;
        Some(collect_vec(
            groups.iter().find(|group| group.contains(&member))?.iter().map(|other| other.entry()),
        ))
    }
    match CORE_SIBLINGS.iter().find(|group| group.contains(&instruction.opcode())) {
        Some(group) => Some(collect_vec(group.iter().filter_map(|opcode| opcode.entry()))),
        None => entries(GLSL_SIBLINGS, instruction.extended())
            .or_else(|| entries(OPENCL_SIBLINGS, instruction.extended())),
    }
}

/// An instruction that does the same work and takes the types at the site.
pub(super) fn sibling(site: Site<'_>) -> Option<&'static Entry> {
    let instruction = site.instruction;
    // No sibling of `OpLoad` takes its memory operands.
    if instruction.mask_operand::<MemoryAccess>().is_some() {
        return None;
    }
    let mut fitting = siblings(instruction)?;
    let is_known = |(slot, _)| site.type_in(slot).is_some_and(|type_id| site.types.get(type_id).is_some());
    if !site.operands().all(is_known) {
        return None;
    }

    fitting.retain(|other| {
        let rule = match instruction.extended_set() {
            Some(_) => Rule::of_extended(instruction, other.value),
            None => Rule::of_opcode(other.opcode()),
        };
        // One that differs only in its sign would silently compute something else.
        other.name.replace('U', "S") != instruction.own_name().replace('U', "S")
            && rule.is_some_and(|rule| with_result_type(Site { rule, ..site }).fits())
    });
    // The signed and the unsigned instruction both fit any integers, so the types' signedness decides.
    let non_float = |slot| Some(site.numbers_in(slot)?.scalar).filter(|scalar| !scalar.is_float());
    let deciding = non_float(Slot::Operand(0)).or(non_float(Slot::Result));
    let is_unsigned = matches!(deciding, Some(Scalar::Int { signed: false, .. }));
    let is_for_unsigned = |entry: &&&Entry| entry.name.contains('U') || entry.name.starts_with("u_");
    fitting.iter().find(|entry| is_unsigned && is_for_unsigned(entry)).or(fitting.first()).copied()
}

/// A result type that is not known, such as an open `_`, admits anything. The operands must still agree on one.
fn with_result_type(site: Site<'_>) -> Site<'_> {
    if site.result_type.is_none_or(|id| site.types.get(id).is_some()) {
        return site;
    }
    let mut slots = site.operands().map(|(slot, _)| slot);
    let like_result = slots.find(|&slot| matches!(site.rule.want(slot), Constraint::Same(Slot::Result)));
    Site { result_type: like_result.and_then(|slot| site.type_in(slot)), ..site }
}

/// The type of an operand comes first, since a signed and an unsigned type may both fit.
fn result_type(site: Site<'_>) -> Option<Id> {
    let written = site.instruction.result_type()?;
    let fits = |&id: &Id| site.types.get(id).is_some() && Site { result_type: Some(id), ..site }.fits();
    let is_decided = !matches!(site.expected(Slot::Result), Ok(Expected::Any | Expected::Composite));
    let of_operands = site.operands().take(2).filter_map(|(slot, _)| site.type_in(slot)).find(fits);
    of_operands.or_else(|| {
        let wanted = site.expected(Slot::Result).ok().filter(|_| is_decided)?;
        let candidates = types_before(site).filter(|&id| wanted.admits(id, site.types));
        let mut fitting = candidates.take(PARTS_COMPARED).filter(fits);
        let first = fitting.next().filter(|&id| id != written.id)?;
        (fitting.next().is_none() || matches!(wanted, Expected::Pointer(_, Pointee::Type(_))))
            .then_some(first)
    })
}

fn look_alike(cx: &Context<'_>, expected: Expected, found: Id) -> Option<Fix> {
    let (expected, found) = match expected {
        Expected::Type(expected) => (expected, found),
        Expected::Pointer(_, Pointee::Type(expected)) => (expected, cx.types.pointer(found)?.1),
        _ => return None,
    };
    let mut pending = vec![(expected, found)];
    let mut difference = None;
    for _ in 0..PARTS_COMPARED {
        let Some((a, b)) = pending.pop() else { break };
        let is_alike = match (cx.types.shape(a)?, cx.types.shape(b)?) {
            (Type::Struct, Type::Struct) => cx.module.part_count(a) == cx.module.part_count(b),
            (Type::Array { length: a, .. }, Type::Array { length: b, .. }) => {
                cx.types.integer(a) == cx.types.integer(b)
            }
            (Type::RuntimeArray { .. }, Type::RuntimeArray { .. }) => true,
            (Type::Pointer { storage_class: a, .. }, Type::Pointer { storage_class: b, .. }) => a == b,
            _ => false,
        };
        if !is_alike {
            return None;
        }
        difference = difference.or_else(|| only_on(cx, a, b)).or_else(|| only_on(cx, b, a));
        let parts = cx.module.type_parts(a).zip(cx.module.type_parts(b)).take(PARTS_COMPARED);
        pending.extend(collect_vec(parts.filter(|&(a, b)| a != b && cx.types.get(a).is_some())));
    }
    (expected != found).then_some(Fix::LookAlike { expected, found, difference })
}

/// The first decoration that `id` has and `other` lacks.
fn only_on(cx: &Context<'_>, id: Id, other: Id) -> Option<Difference> {
    let is_same = |a: &AppliedDecoration<'_>, b: AppliedDecoration<'_>| {
        (a.kind, a.member, a.parameters) == (b.kind, b.member, b.parameters)
    };
    let decorations = |id| cx.decorations.on(id).take(PARTS_COMPARED);
    let decoration = decorations(id).find(|a| !decorations(other).any(|b| is_same(a, b)))?;
    let value = decoration.value().map(|value| format!(" {value}")).unwrap_or_default();
    let member = decoration.member.map(|member| format!(" on member {member}")).unwrap_or_default();
    let text = format!("`{}{value}`{member}", decoration.kind);
    Some(Difference { owner: id, text, place: decoration.place() })
}

impl Fix {
    pub fn offer(&self, cx: &Context<'_>, mismatch: TypeMismatch<'_>, message: Message) -> Message {
        let instruction = mismatch.site.instruction;
        let mismatched =
            mismatch.site.operand(mismatch.slot).map_or(instruction.place(), |operand| operand.place);
        // A replacement is for the underlined token, so the token to replace becomes the primary place.
        let move_to = |message: Message, place| match place == mismatched {
            true => message,
            false => message.demote(cx.source.span(mismatched)).at(cx.source.span(place)),
        };
        match *self {
            Self::Instruction(entry) => {
                let number = instruction.operand_of_kind(WordKind::Extended);
                move_to(message, number.map_or(instruction.place(), |number| number.place))
                    .help(format!("for these types, write `{}`", entry.name))
                    .replacement(Some(entry.name.into()))
            }
            Self::ResultType(id) if mismatch.slot == Slot::Result => cx.offer(message, id),
            Self::ResultType(id) => message.help(format!("or make the result type {}", cx.name(id))),
            Self::Load(pointee) => {
                message.help(format!("it points to {}: `OpLoad` it first", cx.describe(pointee)))
            }
            Self::Swap => message.help("exchange the first two operands"),
            Self::DeclarePointer(class, pointee) => {
                let pointee = cx.name(pointee).replacen('`', "", 1);
                message.help(format!("declare and use `OpTypePointer {class} {pointee}"))
            }
            Self::LookAlike { expected, found, ref difference } => {
                let expected_name = cx.name(expected);
                let found_name = cx.name(found);
                let mut message = message
                    .note(format!("{expected_name} and {found_name} have the same parts, but are two types"));
                message = cx.show_definition(message, expected);
                if mismatch.slot != Slot::Result || found != mismatch.found {
                    message = cx.show_definition(message, found);
                }
                if let Some(Difference { owner, text, place }) = difference {
                    message = cx.show(message, *place, &format!("only {} has {text}", cx.name(*owner)));
                }
                let is_pointer = |id| cx.types.get(id).is_some_and(|known| known.opcode == op::TypePointer);
                message.help(match cx.version >= Version::v1(4) {
                    _ if is_pointer(mismatch.found) => "use one of them in both places",
                    true => "convert the value with `OpCopyLogical`, or use one of them in both places",
                    false => "copy the value part by part, or from SPIR-V 1.4 on with `OpCopyLogical`",
                })
            }
        }
    }
}
