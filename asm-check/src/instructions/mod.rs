//! Each instruction by itself: the kinds and types of its operands, then the rules of its own family.
//!
//! The types come from the rules in `typing`. A fix for a wrong type is offered only if the rule accepts it.

mod composites;
mod constants;
mod declarations;
mod fixes;
mod functions;
mod image_operands;
mod images;
mod memory;
mod mismatches;
mod narrow;
mod number_capabilities;
mod operands;
mod pointers;
mod printf;
mod synchronization;
mod variables;

use crate::{CheckResult, Context, OrContinue, OrUnknown, Stop};
use mismatches::Mismatches;
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_ir::{Instruction, Item};

pub(super) use synchronization::is_scope;

/// `between` runs after the instructions outside functions, so that a wrong declaration is not found again in the code.
pub(super) fn check(cx: &Context<'_>, between: &dyn Fn()) {
    let mut mismatches = Mismatches { cx, all: Vec::new() };
    // Where a type is declared twice, a mismatch between the two is no further mistake.
    for declared in cx.repeated_types.iter().flatten() {
        cx.types.forget(declared.id);
    }
    let narrow = narrow::limited_contents(cx);
    let mut printf = printf::Formats::default();
    let mut check_instruction = |handle| {
        let instruction = cx.module.get(handle);
        if !cx.is_sound(instruction) {
            return Err(Stop::Unknown);
        }
        if instruction.opcode() == op::ExtInst {
            printf.check(cx, instruction).or_continue();
        }
        cx.for_all_inputs(|| operands::check(cx, instruction, &mut mismatches))?;
        cx.for_all_inputs(|| check_family(cx, instruction))?;
        narrow.map_or(Ok(()), |limited| narrow::check(cx, instruction, limited))
    };
    for item in &cx.outline.items {
        if let Item::Global(handle, _) = *item {
            check_instruction(handle).or_continue();
        }
    }
    between();
    for function in cx.outline.functions.values() {
        for handle in function.handles() {
            check_instruction(handle).or_continue();
        }
    }
    mismatches.report();
}

#[inline]
fn check_family(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let entry = instruction.entry().or_unknown()?;
    // An input may stand for any value, or for any number of operands.
    if cx.module.is_fragment() && instruction.has_hole() {
        return Err(Stop::Unknown);
    }
    if instruction.opcode() == op::SpecConstantOp {
        constants::check_operation(cx, instruction)?;
    }
    match instruction.operation().unwrap_or(instruction.opcode()) {
        op::Variable => variables::check(cx, instruction),
        op::Load | op::Store | op::CopyMemory | op::CopyMemorySized => memory::check(cx, instruction),
        op::PtrAccessChain | op::InBoundsPtrAccessChain => pointers::check_element_chain(cx, instruction),
        op::ArrayLength => pointers::check_array_length(cx, instruction),
        op::PtrEqual | op::PtrNotEqual | op::PtrDiff => pointers::check_comparison(cx, instruction),
        op::ConvertPtrToU | op::ConvertUToPtr => pointers::check_conversion(cx, instruction),
        op::Phi | op::Select | op::Undef | op::CopyObject => composites::check_choice(cx, instruction),
        op::Bitcast => composites::check_bitcast(cx, instruction),
        op::CompositeConstruct => composites::check_constituent_count(cx, instruction),
        op::CompositeExtract | op::CompositeInsert => composites::check_has_index(cx, instruction),
        op::VectorShuffle => composites::check_shuffle(cx, instruction),
        op::CopyLogical => composites::check_copy_logical(cx, instruction),
        op::SDot | op::UDot | op::SUDot | op::SDotAccSat | op::UDotAccSat | op::SUDotAccSat => {
            number_capabilities::check_dot_product(cx, instruction)
        }
        op::AtomicFAddEXT | op::AtomicFMinEXT | op::AtomicFMaxEXT => {
            synchronization::check(cx, instruction)?;
            number_capabilities::check_float_atomic(cx, instruction)
        }
        op::Function => functions::check_definition(cx, instruction),
        op::FunctionCall => functions::check_call(cx, instruction),
        op::Return | op::ReturnValue => functions::check_return(cx, instruction),
        op::BranchConditional => functions::check_conditional_branch(cx, instruction),
        op::LoopMerge => functions::check_loop_control(cx, instruction),
        op::Line | op::Source | op::MemberName => operands::check_debug_operand(cx, instruction),
        op::ExtInst => operands::check_remark(cx, instruction),
        op::TypeForwardPointer => declarations::check_forward_pointer(cx, instruction),
        op::AccessChain | op::InBoundsAccessChain | op::Label | op::Branch => Ok(()),
        _ if entry.role == Role::Type => declarations::check(cx, instruction),
        _ if instruction.is_constant() => constants::check(cx, instruction),
        _ if entry.class == "Image" => images::check(cx, instruction),
        _ => synchronization::check(cx, instruction),
    }
}
