//! The result type that an instruction's operands decide.

use super::Text;
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    Expected, Handle, Instruction, NewType, NumberSet, Pointee, Rule, Site, Slot, Storage, Target, Type,
    Types,
};

/// The site of an instruction, where `result_type` is its result type if that is known.
pub(super) fn site_of<'a>(
    types: &'a Types<'a>,
    instruction: Instruction<'a>,
    result_type: Option<Id>,
) -> Option<Site<'a>> {
    let rule = Rule::of(instruction).filter(|_| instruction.is_readable())?;
    Some(Site { types, instruction, rule, result_type })
}

/// The site of an instruction with the result type that it has so far.
pub fn known_site<'a>(types: &'a Types<'a>, text: Text<'_>, handle: Handle) -> Option<Site<'a>> {
    let instruction = types.module.get(handle);
    let written = instruction.result_type().map(|operand| operand.id);
    site_of(types, instruction, written.filter(|&id| !text.is_blank(id)))
}

/// A name that is assigned again keeps its type, unless the operands ask for another, which the checks then report.
pub(super) fn result_type(types: &Types<'_>, handle: Handle, target: Target) -> Option<NewType> {
    let instruction = types.module.get(handle);
    let known = types.of_value(instruction.result()?);
    let fits = known.is_some() && site_of(types, instruction, known).is_none_or(|site| site.fits());
    let known = known.map(NewType::Declared);
    if fits { known } else { by_operands(types, instruction, target).or(known) }
}

fn by_operands(types: &Types<'_>, instruction: Instruction<'_>, target: Target) -> Option<NewType> {
    if instruction.only_describes() {
        return Some(NewType::Void);
    }
    let site = site_of(types, instruction, None)?;
    use NewType::Declared;
    let first = || site.type_in(Slot::Operand(0));
    let opcode = instruction.operation().unwrap_or(instruction.opcode());
    let pointer = |class, pointee: NewType| NewType::Pointer(class, pointee.into());
    Some(match (opcode, site.implied(Slot::Result).ok()?) {
        (op::Phi, _) => Declared(site.operands().find_map(|(_, operand)| types.of_value(operand.id))?),
        // A function that a fragment does not define counts as a value of its return type.
        (op::FunctionCall, Expected::Any) => {
            let callee = instruction.callee()?.id;
            Declared(types.module.type_of(callee).filter(|_| types.is_function(callee)).or_else(first)?)
        }
        (op::Variable, _) => pointer(instruction.storage_class()?, Declared(first()?)),
        (op::SampledImage, _) => {
            NewType::SampledImage(first().filter(|&id| matches!(types.shape(id), Some(Type::Image(_))))?)
        }
        (_, Expected::Type(id)) => Declared(id),
        (_, Expected::Numbers(set)) => NewType::Numbers(narrowed(opcode, set, target).only()?),
        (_, Expected::Pair([first, second])) => NewType::Pair([first.only()?, second.only()?]),
        // The base's type has the stride by which the next such chain steps.
        (op::PtrAccessChain | op::InBoundsPtrAccessChain, Expected::Pointer(_, Pointee::Type(id)))
            if types.pointer(first()?)?.1 == id =>
        {
            Declared(first()?)
        }
        (_, Expected::Pointer(Storage::Only(class), Pointee::Type(id))) => pointer(class, Declared(id)),
        (op::ImageTexelPointer, Expected::Pointer(Storage::Only(class), Pointee::Numbers(set))) => {
            pointer(class, NewType::Numbers(set.with_count(1).only()?))
        }
        (_, Expected::Declared(op::TypeVoid)) => NewType::Void,
        _ => return None,
    })
}

/// The type rules allow as much as `spirv-val` does. For these opcodes, a client API or every compiler uses just one type.
fn narrowed(opcode: Opcode, set: NumberSet, target: Target) -> NumberSet {
    match opcode {
        op::ArrayLength
        | op::GroupNonUniformBallot
        | op::GroupNonUniformBallotBitCount
        | op::GroupNonUniformBallotFindLSB
        | op::GroupNonUniformBallotFindMSB => set.with_width(32),
        op::ImageRead if target.is_vulkan() => set.with_count(4),
        _ => set,
    }
}
