//! What may be done with a pointer, which under logical addressing is little.

use crate::{CheckResult, Context, OrUnknown, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::StorageClass::*;
use spirv_asm_core::grammar::{Capability, Decoration, StorageClass, op};
use spirv_asm_ir::{IdOperand, Instruction, Type};

/// `user` makes a pointer depend on a value.
pub(super) fn require_variable_pointers(cx: &Context<'_>, user: Instruction<'_>) -> CheckResult {
    if cx.is_logical && !cx.has_variable_pointers() {
        return cx.fail(Check::MemoryAccess, user.place(), &|| {
            let name = user.name();
            Message::new(format!("`{name}` of a pointer needs variable pointers under `Logical` addressing"))
                .help("work on the loaded values, or add `OpCapability VariablePointers`")
        });
    }
    Ok(())
}

/// A pointer that is read or written through comes from a variable, by steps that a compiler can follow.
pub(super) fn require_traceable(cx: &Context<'_>, pointer: IdOperand) -> CheckResult {
    let Some(source) = cx.sound_definition(pointer.id).filter(|_| cx.is_logical) else { return Ok(()) };
    let is_traceable = match source.opcode() {
        op::Undef | op::CompositeExtract | op::Bitcast => false,
        op::Load | op::FunctionCall | op::ConstantNull => cx.has_variable_pointers(),
        _ => true,
    };
    if !is_traceable {
        let name = source.name();
        let place = pointer.place;
        bail!(cx, MemoryAccess, place, "under `Logical` addressing, no pointer may come from `{name}`");
    }
    Ok(())
}

/// Whether the module's capabilities let a logical pointer in this class depend on a value.
fn is_variable_class(cx: &Context<'_>, class: StorageClass) -> bool {
    match class {
        StorageBuffer => cx.has_variable_pointers(),
        Workgroup => cx.may_use(Capability::VariablePointers),
        _ => false,
    }
}

/// An `OpPhi` or an `OpSelect` of pointers in `class`.
pub(super) fn check_chosen(cx: &Context<'_>, choice: Instruction<'_>, class: StorageClass) -> CheckResult {
    if !cx.is_logical_class(class) || is_variable_class(cx, class) || class == PhysicalStorageBuffer {
        return Ok(());
    }
    cx.fail(Check::MemoryAccess, choice.result_type().or_unknown()?.place, &|| {
        let or_capability = match class {
            StorageBuffer | Workgroup => ", or add `OpCapability VariablePointers`",
            _ => "",
        };
        Message::new(format!("`{}` cannot choose among logical pointers in `{class}`", choice.name()))
            .help(format!("choose among the loaded values{or_capability}"))
    })
}

pub(super) fn check_argument(cx: &Context<'_>, argument: IdOperand) -> CheckResult {
    let pointer = cx.types.of_value(argument.id).and_then(|type_id| cx.types.pointer(type_id));
    let Some((class, _)) = pointer.filter(|&(class, _)| cx.is_logical_class(class)) else { return Ok(()) };
    let is_variable_class = is_variable_class(cx, class);
    let is_restricted =
        matches!(class, Input | Output | Uniform | PushConstant | StorageBuffer | Image | CrossWorkgroup);
    if !is_variable_class && is_restricted {
        let problem = "cannot be an argument under `Logical` addressing";
        bail!(cx, MemoryAccess, argument.place, "a pointer in `{class}` {problem}");
    }
    let source = cx.sound_definition(argument.id).or_unknown()?.opcode();
    let is_whole = source.is_variable() || source == op::FunctionParameter;
    if !is_whole && !is_variable_class && class != UniformConstant {
        return cx.fail(Check::MemoryAccess, argument.place, &|| {
            let text =
                "a pointer argument must be a whole variable or a parameter under `Logical` addressing";
            Message::new(text).help("copy the part into a `Function` variable, and pass that")
        });
    }
    Ok(())
}

pub(super) fn check_element_chain(cx: &Context<'_>, chain: Instruction<'_>) -> CheckResult {
    let [base, _] = chain.first_ids().or_unknown()?;
    let base_type = cx.type_of(base.id)?;
    let (class, _) = cx.pointer(base_type)?;
    let has_layout = matches!(class, Uniform | PhysicalStorageBuffer | PushConstant | StorageBuffer)
        || class == Workgroup && cx.may_use(Capability::WorkgroupMemoryExplicitLayoutKHR);
    require_variable_pointers(cx, chain)?;
    if cx.is_shader && has_layout && cx.lacks(base_type, Decoration::ArrayStride) {
        return cx.fail(Check::ExplicitLayout, base.place, &|| {
            let text =
                format!("`{}` steps by the stride of {}, which has none", chain.name(), cx.name(base_type));
            cx.suggest_decoration(Message::new(text), base_type, "ArrayStride <bytes>")
        });
    }
    let is_allowed = match class {
        Workgroup | StorageBuffer => is_variable_class(cx, class),
        _ => class == PhysicalStorageBuffer || cx.may_use(Capability::UntypedPointersKHR),
    };
    if !is_allowed && cx.is_vulkan {
        let name = chain.name();
        bail!(cx, StorageClass, base.place, "under Vulkan `{name}` cannot step a pointer in `{class}`");
    }
    Ok(())
}

pub(super) fn check_array_length(cx: &Context<'_>, length: Instruction<'_>) -> CheckResult {
    let [pointer] = length.first_ids().or_unknown()?;
    let member = length.numbers().next().or_unknown()?;
    let (_, structure) = cx.pointer_of(pointer.id)?;
    let last = cx.module.part_count(cx.types.get(structure).or_unknown()?.id).checked_sub(1).or_unknown()?;
    let ends_open =
        matches!(cx.shape(cx.module.type_part(structure, last).or_unknown()?)?, Type::RuntimeArray { .. });
    if !ends_open {
        bail!(cx, TypeMismatch, pointer.place, "{} does not end in a runtime array", cx.describe(structure));
    }
    let is_last = length.number(member).or_unknown()? == last;
    require!(cx, is_last, Composite, member.place, "the runtime array is member {last}");
    Ok(())
}

pub(super) fn check_comparison(cx: &Context<'_>, comparison: Instruction<'_>) -> CheckResult {
    require_variable_pointers(cx, comparison)?;
    let [first, second] = comparison.first_ids().or_unknown()?;
    let (class, _) = cx.pointer_of(first.id)?;
    let (other_class, _) = cx.pointer_of(second.id)?;
    if class != other_class {
        let problem = format!("cannot be compared with one in `{class}`");
        bail!(cx, TypeMismatch, second.place, "a pointer in `{other_class}` {problem}");
    }
    let is_allowed = match class {
        PhysicalStorageBuffer => cx.is_logical,
        Workgroup => !cx.is_logical || cx.may_use(Capability::VariablePointers),
        _ => !cx.is_logical || class == StorageBuffer,
    };
    require!(cx, is_allowed, StorageClass, first.place, "pointers in `{class}` cannot be compared");
    Ok(())
}

pub(super) fn check_conversion(cx: &Context<'_>, conversion: Instruction<'_>) -> CheckResult {
    let result_type = conversion.result_type().or_unknown()?;
    let [operand] = conversion.first_ids().or_unknown()?;
    let name = conversion.name();
    require!(cx, !cx.is_logical, MemoryAccess, conversion.place(), "`{name}` needs physical addressing");
    let mut sides = [(result_type.id, result_type.place), (cx.type_of(operand.id)?, operand.place)];
    if conversion.opcode() == op::ConvertPtrToU {
        sides.reverse();
    }
    let [(pointer, pointer_place), (integer, integer_place)] = sides;
    if cx.has_physical_buffers {
        if cx.pointer(pointer)?.0 != PhysicalStorageBuffer {
            let place = pointer_place;
            bail!(cx, StorageClass, place, "only a pointer in `PhysicalStorageBuffer` has an address");
        }
        if cx.is_vulkan && cx.numbers(integer)?.width() != 64 {
            bail!(cx, TypeMismatch, integer_place, "an address has 64 bits");
        }
    }
    Ok(())
}
