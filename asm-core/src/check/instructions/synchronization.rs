//! Scopes, memory semantics and the memory of atomics.

use super::constants::is_specialized;
use super::operands::{require_admitted, require_constant};
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{WordKind, kind, op};
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction};
use crate::symbolic::Value;
use crate::target::Version;
use crate::typing::{Expected, Rule};

const ORDERS: [&str; 4] = ["Acquire", "Release", "AcquireRelease", "SequentiallyConsistent"];
const VULKAN_MEMORIES: [&str; 4] = ["UniformMemory", "WorkgroupMemory", "ImageMemory", "OutputMemory"];

#[inline]
pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let is_barrier = matches!(instruction.opcode(), op::ControlBarrier | op::MemoryBarrier);
    if !instruction.kinds().contains(&WordKind::Scope) || !is_barrier && Rule::of(instruction).is_none() {
        return Some(());
    }
    if instruction.entry()?.class == "Group" && !is_non_uniform(instruction) {
        cx.only_warn(&|| check_scope_operands(cx, instruction));
        return Some(());
    }
    check_scope_operands(cx, instruction)?;
    let semantics =
        instruction.ids().filter(|it| instruction.kinds()[it.place.word as usize] == WordKind::Semantics);
    for (position, operand) in semantics.enumerate() {
        cx.for_all_inputs(|| check_semantics(cx, instruction, operand, position == 1))?;
    }
    match instruction.entry()?.class {
        "Atomic" => check_atomic_memory(cx, instruction),
        "Non-Uniform" => check_group_operands(cx, instruction),
        _ => Some(()),
    }
}

fn is_non_uniform(instruction: Instruction<'_>) -> bool {
    instruction.name().starts_with("OpGroupNonUniform")
}

/// The value of a scope or of memory semantics. The outer `None` ends the check.
fn constant_value<'a>(cx: &Context<'a>, operand: IdOperand) -> Option<Option<Value<'a>>> {
    require_admitted(cx, operand, Expected::INT32)?;
    if cx.is_shader {
        require_fixed(cx, operand)?;
    }
    Some(cx.types.constant(operand.id).map(|value| value & u32::MAX))
}

fn require_fixed(cx: &Context<'_>, operand: IdOperand) -> Progress {
    require_constant(cx, operand)?;
    let may_vary = ["CooperativeMatrixNV", "CooperativeMatrixKHR"].iter().any(|it| cx.may_use(it));
    require!(
        cx,
        may_vary || !is_specialized(cx, operand.id),
        OperandKind,
        operand.place,
        "a shader cannot specialize a scope or memory semantics"
    );
    Some(())
}

pub(super) fn check_scope_operands(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    instruction.scopes().try_for_each(|(operand, is_execution)| {
        let Some(value) = constant_value(cx, operand)? else { return Some(()) };
        cx.for_all_inputs(|| {
            let scope = kind::Scope.entries.iter().find(|scope| value == scope.value).map(|scope| scope.name);
            require!(cx, scope.is_some(), Synchronization, operand.place, "{value} is no scope");
            match is_execution {
                true => check_execution_scope(cx, instruction, operand, scope?),
                false => check_memory_scope(cx, operand, scope?),
            }
        })
    })
}

fn check_execution_scope(
    cx: &Context<'_>,
    instruction: Instruction<'_>,
    operand: IdOperand,
    scope: &str,
) -> Progress {
    let (is_non_uniform, name) = (is_non_uniform(instruction), instruction.name());
    let (is_allowed, allowed) = match is_non_uniform {
        true if cx.is_vulkan => (scope == "Subgroup", "`Subgroup` (3)"),
        _ if is_non_uniform || cx.is_vulkan && instruction.opcode() == op::ControlBarrier => {
            (matches!(scope, "Workgroup" | "Subgroup"), "`Workgroup` (2) or `Subgroup` (3)")
        }
        _ => return Some(()),
    };
    require!(
        cx,
        is_allowed,
        Synchronization,
        operand.place,
        "the execution scope of `{name}` must be {allowed}, not `{scope}`"
    );
    Some(())
}

fn check_memory_scope(cx: &Context<'_>, operand: IdOperand, scope: &str) -> Progress {
    let capability = match scope {
        "QueueFamily" => Some("VulkanMemoryModel"),
        "Device" if cx.features.has_capability("VulkanMemoryModel") => Some("VulkanMemoryModelDeviceScope"),
        _ => None,
    };
    let is_enabled = capability
        .is_none_or(|capability| cx.may_use(capability) || scope == "Device" && cx.needs(capability));
    require!(
        cx,
        is_enabled,
        Synchronization,
        operand.place,
        "the scope `{scope}` needs the capability `{}` here",
        capability?
    );
    let has_subgroups = || {
        cx.target.env.is_some_and(|env| env.version() > Version::v1(0))
            || ["SubgroupBallotKHR", "SubgroupVoteKHR", "GroupNonUniformPartitionedNV"]
                .iter()
                .any(|it| cx.may_use(it))
    };
    let is_refused = cx.is_vulkan && (scope == "CrossDevice" || scope == "Subgroup" && !has_subgroups());
    require!(
        cx,
        !is_refused,
        Synchronization,
        operand.place,
        "`{}` has no memory scope `{scope}`",
        cx.target.env?
    );
    Some(())
}

fn semantics_bit(name: &str) -> u32 {
    kind::MemorySemantics.by_name(name.as_bytes()).map_or(0, |bit| bit.value)
}

/// Whether an operand is the scope with this name. `None` if it is no constant.
pub(in crate::check) fn is_scope(cx: &Context<'_>, operand: IdOperand, name: &str) -> Option<bool> {
    Some(cx.types.constant(operand.id)? == kind::Scope.by_name(name.as_bytes())?.value)
}

/// `is_unequal` marks the semantics for a comparison that fails.
fn check_semantics(
    cx: &Context<'_>,
    instruction: Instruction<'_>,
    operand: IdOperand,
    is_unequal: bool,
) -> Progress {
    let Some(value) = constant_value(cx, operand)? else { return Some(()) };
    let (opcode, name, place) = (instruction.opcode(), instruction.name(), operand.place);
    let has = |bit: &&str| value & semantics_bit(bit) != 0;
    let mut orders = ORDERS.into_iter().filter(has);
    let order = orders.next();
    require!(
        cx,
        orders.next().is_none(),
        Synchronization,
        place,
        "the memory semantics {value} have more than one memory order"
    );
    for bit in ["OutputMemory", "MakeAvailable", "MakeVisible", "Volatile"].into_iter().filter(has) {
        require!(
            cx,
            cx.may_use("VulkanMemoryModel"),
            Synchronization,
            place,
            "`{bit}` in the memory semantics {value} needs the capability `VulkanMemoryModel`"
        );
    }
    require!(
        cx,
        !has(&"UniformMemory") || cx.may_use("Shader"),
        Synchronization,
        place,
        "`UniformMemory` in the memory semantics {value} is for shaders"
    );
    let (acquires, releases) = (
        matches!(order, Some("Acquire" | "AcquireRelease")),
        matches!(order, Some("Release" | "AcquireRelease")),
    );
    let only_reads = opcode == op::AtomicLoad || is_unequal;
    let is_refused =
        only_reads && releases || matches!(opcode, op::AtomicStore | op::AtomicFlagClear) && acquires;
    require!(cx, !is_refused, Synchronization, place, "`{name}` cannot have the order `{}` here", order?);
    require!(
        cx,
        !has(&"MakeAvailable") || releases,
        Synchronization,
        place,
        "`MakeAvailable` needs `Release` or `AcquireRelease`"
    );
    require!(
        cx,
        !has(&"MakeVisible") || acquires,
        Synchronization,
        place,
        "`MakeVisible` needs `Acquire` or `AcquireRelease`"
    );
    if !cx.is_vulkan {
        return Some(());
    }
    require!(
        cx,
        order != Some("SequentiallyConsistent"),
        Synchronization,
        place,
        "Vulkan has no `SequentiallyConsistent` order"
    );
    let memory = VULKAN_MEMORIES.into_iter().find(has);
    require!(
        cx,
        order.is_some() || memory.is_none(),
        Synchronization,
        place,
        "the memory semantics {value} name `{}`, but no order",
        memory?
    );
    require!(
        cx,
        order.is_some() || opcode != op::MemoryBarrier,
        Synchronization,
        place,
        "under Vulkan a memory barrier must have an order"
    );
    if let Some(order) = order.filter(|_| memory.is_none()) {
        return cx.fail(Check::Synchronization, place, &|| {
            let with = |memory: &str| value + semantics_bit(memory);
            let none = if opcode == op::MemoryBarrier { "" } else { ", or 0 to order nothing" };
            Message::new(format!(
                "the memory semantics {value} have the order `{order}`, but no memory to order"
            ))
            .help(format!(
                "use {} for workgroup memory, {} for buffers{none}",
                with("WorkgroupMemory"),
                with("UniformMemory")
            ))
        });
    }
    let (scope, _) = instruction.scopes().find(|&(_, is_execution)| !is_execution)?;
    let is_refused = order.is_some() && is_scope(cx, scope, "Invocation")?;
    require!(
        cx,
        !is_refused,
        Synchronization,
        place,
        "the memory scope `Invocation` takes no order under Vulkan"
    );
    Some(())
}

fn check_atomic_memory(cx: &Context<'_>, atomic: Instruction<'_>) -> Progress {
    let [pointer] = atomic.first_ids()?;
    let (class, pointee) = cx.types.pointer(cx.types.of_value(pointer.id)?)?;
    let is_allowed = match class {
        "Uniform"
        | "StorageBuffer"
        | "Workgroup"
        | "Image"
        | "PhysicalStorageBuffer"
        | "TaskPayloadWorkgroupEXT" => true,
        "CrossWorkgroup" | "Generic" | "AtomicCounter" => !cx.is_vulkan,
        "Function" => !cx.is_shader,
        _ => false,
    };
    require!(cx, is_allowed, StorageClass, pointer.place, "atomics do not work on memory in `{class}`");
    let is_wide = matches!(cx.types.shape(pointee)?, Type::Int { width: 64, .. });
    require!(
        cx,
        !is_wide || cx.needs("Int64Atomics"),
        Synchronization,
        pointer.place,
        "64-bit atomics need the capability `Int64Atomics`"
    );
    Some(())
}

fn check_group_operands(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let second = instruction.id_arguments().nth(1);
    match (instruction.opcode(), instruction.enumerant(&kind::GroupOperation)) {
        (op::GroupNonUniformBroadcast | op::GroupNonUniformQuadBroadcast, _)
            if cx.version < Version::v1(5) =>
        {
            require_constant(cx, second?)
        }
        (op::GroupNonUniformQuadSwap, _) => require_constant(cx, second?),
        (op::GroupNonUniformBallotBitCount, _) => Some(()),
        (_, Some(("ClusteredReduce", place))) => {
            require!(cx, second.is_some(), Synchronization, place, "`ClusteredReduce` needs a cluster size");
            require_constant(cx, second?)
        }
        _ => Some(()),
    }
}
