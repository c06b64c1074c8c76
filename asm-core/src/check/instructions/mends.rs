//! Ways to mend a wrong type. Each is tried against the rule before it is offered.

use super::mismatches::TypeMismatch;
use crate::check::context::Context;
use crate::diagnostic::Message;
use crate::grammar::{CORE, Entry, WordKind, kind, op};
use crate::id::Id;
use crate::module::Place;
use crate::module::analysis::{Decoration, Type};
use crate::target::Version;
use crate::typing::{Class, Expected, Pointee, Rule, Site, Slot, Storage, Want};

/// Instructions that do the same work on other types. Each group is one line.
const SIBLINGS: &str = "\
    OpIAdd OpFAdd\n OpISub OpFSub\n OpSDiv OpUDiv OpFDiv\n OpSMod OpUMod OpFMod\n OpSRem OpUMod OpFRem
    OpIMul OpFMul OpVectorTimesScalar OpMatrixTimesScalar OpMatrixTimesVector OpVectorTimesMatrix OpMatrixTimesMatrix
    OpSNegate OpFNegate\n OpNot OpLogicalNot\n OpBitwiseAnd OpLogicalAnd\n OpBitwiseOr OpLogicalOr
    OpIEqual OpFOrdEqual OpLogicalEqual\n OpINotEqual OpFUnordNotEqual OpFOrdNotEqual OpLogicalNotEqual
    OpSLessThan OpULessThan OpFOrdLessThan\n OpSLessThanEqual OpULessThanEqual OpFOrdLessThanEqual
    OpSGreaterThan OpUGreaterThan OpFOrdGreaterThan\n OpSGreaterThanEqual OpUGreaterThanEqual OpFOrdGreaterThanEqual
    OpConvertSToF OpConvertUToF OpConvertFToS OpConvertFToU OpFConvert OpSConvert OpUConvert\n OpCopyObject OpLoad
    OpAtomicIAdd OpAtomicFAddEXT\n OpGroupNonUniformIAdd OpGroupNonUniformFAdd
    SAbs FAbs\n SSign FSign\n SMin UMin FMin\n SMax UMax FMax\n SClamp UClamp FClamp
    s_abs u_abs fabs\n s_min u_min fmin\n s_max u_max fmax\n s_clamp u_clamp fclamp";

/// Two types are compared for what differs down to this many parts.
const PARTS_COMPARED: usize = 256;

pub(super) enum Mend {
    Instruction(&'static Entry),
    ResultType(Id),
    /// The operand points to what is expected.
    Load(Id),
    /// The first two operands are in the wrong order.
    Swap,
    /// The expected pointer type is not declared.
    DeclarePointer(&'static str, Id),
    /// The types are two declarations of the same parts. With what tells them apart, if anything.
    LookAlike {
        expected: Id,
        found: Id,
        difference: Option<(Id, Difference)>,
    },
}

pub(super) struct Difference {
    text: String,
    place: Place,
}

pub(super) fn find(cx: &Context<'_>, mismatch: TypeMismatch<'_>) -> Option<Mend> {
    let TypeMismatch { site, slot, found, expected } = mismatch;
    let loaded = cx.types.pointer(found).map(|(_, pointee)| pointee);
    let is_load_missing = |&pointee: &Id| slot != Slot::Result && expected.admits(pointee, &cx.types);
    let look_alike = || look_alike(cx, expected, found);
    if let (Slot::Result, Some(class)) = (slot, site.instruction.storage_class().filter(|_| loaded.is_none()))
    {
        let declared = types_before(site).find(|&id| cx.types.pointer(id) == Some((class, found)));
        return Some(declared.map_or(Mend::DeclarePointer(class, found), Mend::ResultType));
    }
    sibling(site)
        .map(Mend::Instruction)
        .or_else(|| is_swapped(site)?.then_some(Mend::Swap))
        .or_else(|| loaded.filter(is_load_missing).map(Mend::Load))
        .or_else(|| (slot != Slot::Result).then(look_alike)?)
        .or_else(|| result_type(site).map(Mend::ResultType))
        .or_else(look_alike)
        .or(match expected {
            Expected::Pointer(Storage::Only(class), Pointee::Type(pointee)) => {
                Some(Mend::DeclarePointer(class, pointee))
            }
            _ => None,
        })
}

fn is_swapped(site: Site<'_>) -> Option<bool> {
    let (first, second) = (site.type_in(Slot::Operand(0))?, site.type_in(Slot::Operand(1))?);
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
    let is_before = move |&id: &Id| {
        site.types.module.definition(id).is_some_and(|it| it.position() < site.instruction.position())
    };
    site.types.all().filter(|known| known.shape != Type::Void).map(|known| known.id).filter(is_before)
}

pub(super) fn sibling(site: Site<'_>) -> Option<&'static Entry> {
    // No sibling of `OpLoad` takes its memory operands.
    let instruction = Some(site.instruction).filter(|it| it.mask(&kind::MemoryAccess).is_none())?;
    let name = instruction.own_name();
    let group = SIBLINGS.lines().find(|group| group.split_whitespace().any(|sibling| sibling == name))?;
    // One that differs only in its sign would compute something else without a word.
    let others = group.split_whitespace().filter(|other| other.replace('U', "S") != name.replace('U', "S"));
    let fitting = Vec::from_iter(others.filter_map(|name| {
        let (entry, rule) = match instruction.extended_set() {
            Some(set) => (set.by_name(name.as_bytes())?, Rule::of_extended(instruction, name)?),
            None => CORE.by_name(name.as_bytes()).and_then(|it| Some((it, Rule::of_opcode(it.opcode())?)))?,
        };
        let is_known =
            site.operands().all(|(slot, _)| site.type_in(slot).and_then(|it| site.types.get(it)).is_some());
        (is_known && with_result_type(Site { rule, ..site }).fits()).then_some(entry)
    }));
    // The signed instruction is listed before the unsigned one, and both fit any integers.
    let classes =
        [Slot::Operand(0), Slot::Result].map(|slot| Some(site.types.numbers(site.type_in(slot)?)?.class));
    let is_unsigned =
        classes.into_iter().flatten().find(|&class| class != Class::Float) == Some(Class::Unsigned);
    let is_for_unsigned =
        |entry: &&&Entry| entry.name.trim_start_matches("Op").contains(['U']) || entry.name.starts_with("u_");
    fitting.iter().find(|entry| is_unsigned && is_for_unsigned(entry)).or(fitting.first()).copied()
}

/// A result type that is not known, such as an open `_`, admits anything. The operands must still agree on one.
fn with_result_type(site: Site<'_>) -> Site<'_> {
    if site.result_type.is_none_or(|id| site.types.get(id).is_some()) {
        return site;
    }
    let mut slots = site.operands().map(|(slot, _)| slot);
    let like_result = slots.find(|&slot| matches!(site.rule.want(slot), Want::Same(Slot::Result)));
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

fn look_alike(cx: &Context<'_>, expected: Expected, found: Id) -> Option<Mend> {
    let (expected, found) = match expected {
        Expected::Type(expected) => (expected, found),
        Expected::Pointer(_, Pointee::Type(expected)) => (expected, cx.types.pointer(found)?.1),
        _ => return None,
    };
    let (mut pending, mut difference) = (vec![(expected, found)], None);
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
        is_alike.then_some(())?;
        difference = difference.or_else(|| only_on(cx, a, b)).or_else(|| only_on(cx, b, a));
        let parts = cx.module.type_parts(a).zip(cx.module.type_parts(b)).take(PARTS_COMPARED);
        pending.extend(parts.filter(|&(a, b)| a != b && cx.types.get(a).is_some()));
    }
    (expected != found).then_some(Mend::LookAlike { expected, found, difference })
}

/// The first decoration that `id` has and `other` lacks.
fn only_on(cx: &Context<'_>, id: Id, other: Id) -> Option<(Id, Difference)> {
    let is_same = |a: &Decoration<'_>, b: Decoration<'_>| {
        (a.name, a.member, a.parameters) == (b.name, b.member, b.parameters)
    };
    let decorations = |id| cx.decorations.on(id).take(PARTS_COMPARED);
    let decoration = decorations(id).find(|a| !decorations(other).any(|b| is_same(a, b)))?;
    let value = decoration.value().map(|value| format!(" {value}")).unwrap_or_default();
    let member = decoration.member.map(|member| format!(" on member {member}")).unwrap_or_default();
    Some((
        id,
        Difference { text: format!("`{}{value}`{member}", decoration.name), place: decoration.place() },
    ))
}

impl Mend {
    pub fn offer(&self, cx: &Context<'_>, mismatch: TypeMismatch<'_>, message: Message) -> Message {
        let instruction = mismatch.site.instruction;
        let guilty =
            mismatch.site.operand(mismatch.slot).map_or(instruction.place(), |operand| operand.place);
        // A replacement is for the underlined token, so the mended one takes the first place.
        let move_to = |message: Message, place| match place == guilty {
            true => message,
            false => message.demote(cx.source.span(guilty)).at(cx.source.span(place)),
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
            Self::DeclarePointer(class, pointee) => message.help(format!(
                "declare and use `OpTypePointer {class} {}",
                &cx.name(pointee).replacen('`', "", 1)
            )),
            Self::LookAlike { expected, found, ref difference } => {
                let (expected_name, found_name) = (cx.name(expected), cx.name(found));
                let mut message = message
                    .note(format!("{expected_name} and {found_name} have the same parts, but are two types"));
                message = cx.show_definition(message, expected);
                if mismatch.slot != Slot::Result || found != mismatch.found {
                    message = cx.show_definition(message, found);
                }
                if let Some((owner, Difference { text, place })) = difference {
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
