//! What may be done with a pointer, which under logical addressing is little.

use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction, Place};

/// `what` is the instruction that makes a pointer depend on a value.
pub(super) fn require_variable_pointers(cx: &Context<'_>, place: Place, what: &str) -> Progress {
    if cx.is_logical && !cx.has_variable_pointers() {
        return cx.fail(Check::MemoryAccess, place, &|| {
            Message::new(format!("`{what}` of a pointer needs variable pointers under `Logical` addressing"))
                .help("work on the loaded values, or add `OpCapability VariablePointers`")
        });
    }
    Some(())
}

/// A pointer that is read or written through comes from a variable, by steps that a compiler can follow.
pub(super) fn require_traceable(cx: &Context<'_>, pointer: IdOperand) -> Progress {
    let Some(source) = cx.sound_definition(pointer.id).filter(|_| cx.is_logical) else { return Some(()) };
    let is_traceable = match source.opcode() {
        op::Undef | op::CompositeExtract | op::Bitcast => false,
        op::Load | op::FunctionCall | op::ConstantNull => cx.has_variable_pointers(),
        _ => true,
    };
    require!(
        cx,
        is_traceable,
        MemoryAccess,
        pointer.place,
        "under `Logical` addressing, no pointer may come from `{}`",
        source.name()
    );
    Some(())
}

/// Whether the module's capabilities let a logical pointer in this class depend on a value.
fn is_variable_class(cx: &Context<'_>, class: &str) -> bool {
    match class {
        "StorageBuffer" => cx.has_variable_pointers(),
        "Workgroup" => cx.may_use("VariablePointers"),
        _ => false,
    }
}

/// An `OpPhi` or an `OpSelect` of pointers in `class`.
pub(super) fn check_chosen(cx: &Context<'_>, choice: Instruction<'_>, class: &str) -> Progress {
    if !cx.is_logical_class(class) || is_variable_class(cx, class) || class == "PhysicalStorageBuffer" {
        return Some(());
    }
    cx.fail(Check::MemoryAccess, choice.result_type()?.place, &|| {
        let or_capability = match class {
            "StorageBuffer" | "Workgroup" => ", or add `OpCapability VariablePointers`",
            _ => "",
        };
        Message::new(format!("`{}` cannot choose among logical pointers in `{class}`", choice.name()))
            .help(format!("choose among the loaded values{or_capability}"))
    })
}

pub(super) fn check_argument(cx: &Context<'_>, argument: IdOperand) -> Progress {
    let pointer = cx.types.of_value(argument.id).and_then(|it| cx.types.pointer(it));
    let Some((class, _)) = pointer.filter(|&(class, _)| cx.is_logical_class(class)) else { return Some(()) };
    let is_variable_class = is_variable_class(cx, class);
    let is_refused = matches!(
        class,
        "Input" | "Output" | "Uniform" | "PushConstant" | "StorageBuffer" | "Image" | "CrossWorkgroup"
    );
    require!(
        cx,
        is_variable_class || !is_refused,
        MemoryAccess,
        argument.place,
        "a pointer in `{class}` cannot be an argument under `Logical` addressing"
    );
    let source = cx.sound_definition(argument.id)?.opcode();
    if !source.is_variable()
        && source != op::FunctionParameter
        && !is_variable_class
        && class != "UniformConstant"
    {
        return cx.fail(Check::MemoryAccess, argument.place, &|| {
            Message::new(
                "a pointer argument must be a whole variable or a parameter under `Logical` addressing",
            )
            .help("copy the part into a `Function` variable, and pass that")
        });
    }
    Some(())
}

pub(super) fn check_element_chain(cx: &Context<'_>, chain: Instruction<'_>) -> Progress {
    let [base, _] = chain.first_ids()?;
    let base_type = cx.types.of_value(base.id)?;
    let (class, _) = cx.types.pointer(base_type)?;
    let has_layout = matches!(class, "Uniform" | "PhysicalStorageBuffer" | "PushConstant" | "StorageBuffer")
        || class == "Workgroup" && cx.may_use("WorkgroupMemoryExplicitLayoutKHR");
    require_variable_pointers(cx, chain.place(), chain.name())?;
    if cx.is_shader && has_layout && cx.lacks(base_type, "ArrayStride") {
        return cx.fail(Check::ExplicitLayout, base.place, &|| {
            let text =
                format!("`{}` steps by the stride of {}, which has none", chain.name(), cx.name(base_type));
            cx.suggest_decoration(Message::new(text), base_type, "ArrayStride <bytes>")
        });
    }
    let is_allowed = match class {
        "Workgroup" | "StorageBuffer" => is_variable_class(cx, class),
        _ => class == "PhysicalStorageBuffer" || cx.may_use("UntypedPointersKHR"),
    };
    require!(
        cx,
        is_allowed || !cx.is_vulkan,
        StorageClass,
        base.place,
        "under Vulkan `{}` cannot step a pointer in `{class}`",
        chain.name()
    );
    Some(())
}

pub(super) fn check_array_length(cx: &Context<'_>, length: Instruction<'_>) -> Progress {
    let ([pointer], member) = (length.first_ids()?, length.numbers().next()?);
    let (_, structure) = cx.types.pointer(cx.types.of_value(pointer.id)?)?;
    let last = cx.module.part_count(cx.types.get(structure)?.id).checked_sub(1)?;
    let ends_open =
        matches!(cx.types.shape(cx.module.type_part(structure, last)?)?, Type::RuntimeArray { .. });
    require!(
        cx,
        ends_open,
        TypeMismatch,
        pointer.place,
        "{} does not end in a runtime array",
        cx.describe(structure)
    );
    require!(
        cx,
        length.number(member)? == last,
        Composite,
        member.place,
        "the runtime array is member {last}"
    );
    Some(())
}

pub(super) fn check_comparison(cx: &Context<'_>, comparison: Instruction<'_>) -> Progress {
    require_variable_pointers(cx, comparison.place(), comparison.name())?;
    let [first, second] = comparison.first_ids()?;
    let (first_type, second_type) = (cx.types.of_value(first.id)?, cx.types.of_value(second.id)?);
    let (class, other_class) = (cx.types.pointer(first_type)?.0, cx.types.pointer(second_type)?.0);
    require!(
        cx,
        class == other_class,
        TypeMismatch,
        second.place,
        "a pointer in `{other_class}` cannot be compared with one in `{class}`"
    );
    let is_allowed = match class {
        "PhysicalStorageBuffer" => cx.is_logical,
        "Workgroup" => !cx.is_logical || cx.may_use("VariablePointers"),
        _ => !cx.is_logical || class == "StorageBuffer",
    };
    require!(cx, is_allowed, StorageClass, first.place, "pointers in `{class}` cannot be compared");
    Some(())
}

pub(super) fn check_conversion(cx: &Context<'_>, conversion: Instruction<'_>) -> Progress {
    let (result_type, [operand], name) =
        (conversion.result_type()?, conversion.first_ids()?, conversion.name());
    require!(cx, !cx.is_logical, MemoryAccess, conversion.place(), "`{name}` needs physical addressing");
    let mut sides = [(result_type.id, result_type.place), (cx.types.of_value(operand.id)?, operand.place)];
    if conversion.opcode() == op::ConvertPtrToU {
        sides.reverse();
    }
    let [(pointer, pointer_place), (integer, integer_place)] = sides;
    if cx.has_physical_buffers {
        let is_physical = cx.types.pointer(pointer)?.0 == "PhysicalStorageBuffer";
        require!(
            cx,
            is_physical,
            StorageClass,
            pointer_place,
            "only a pointer in `PhysicalStorageBuffer` has an address"
        );
        require!(
            cx,
            !cx.is_vulkan || cx.types.numbers(integer)?.width == 64,
            TypeMismatch,
            integer_place,
            "an address has 64 bits"
        );
    }
    Some(())
}
