//! Scopes, memory semantics and the memory of atomics.

use super::constants::is_specialized;
use super::operands::{require_admitted, require_constant};
use crate::{CheckResult, Context, OrUnknown, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{
    Capability, Enumerant, GroupOperation, Mask, MemorySemantics as Semantics, Scope, StorageClass, WordKind,
    op,
};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Expected, IdOperand, Instruction, Place, Rule, Type, Value};

const ORDERS: [Semantics; 4] =
    [Semantics::Acquire, Semantics::Release, Semantics::AcquireRelease, Semantics::SequentiallyConsistent];
const VULKAN_MEMORIES: [Semantics; 4] =
    [Semantics::UniformMemory, Semantics::WorkgroupMemory, Semantics::ImageMemory, Semantics::OutputMemory];
const NEED_MEMORY_MODEL: [Semantics; 4] =
    [Semantics::OutputMemory, Semantics::MakeAvailable, Semantics::MakeVisible, Semantics::Volatile];

#[inline]
pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let is_barrier = matches!(instruction.opcode(), op::ControlBarrier | op::MemoryBarrier);
    if !instruction.kinds().contains(&WordKind::Scope) || !is_barrier && Rule::of(instruction).is_none() {
        return Ok(());
    }
    if instruction.entry().or_unknown()?.class == "Group" && !is_non_uniform(instruction) {
        cx.only_warn(&|| check_scope_operands(cx, instruction));
        return Ok(());
    }
    check_scope_operands(cx, instruction)?;
    let semantics =
        instruction.ids().filter(|id| instruction.kinds()[id.place.word as usize] == WordKind::Semantics);
    for (position, operand) in semantics.enumerate() {
        cx.for_all_inputs(|| check_semantics(cx, instruction, operand, position == 1))?;
    }
    match instruction.entry().or_unknown()?.class {
        "Atomic" => check_atomic_memory(cx, instruction),
        "Non-Uniform" => check_group_operands(cx, instruction),
        _ => Ok(()),
    }
}

fn is_non_uniform(instruction: Instruction<'_>) -> bool {
    instruction.name().starts_with("OpGroupNonUniform")
}

/// The value of a scope or of memory semantics, if it is a constant.
fn constant_value<'a>(cx: &Context<'a>, operand: IdOperand) -> CheckResult<Option<Value<'a>>> {
    require_admitted(cx, operand, Expected::INT32)?;
    if cx.is_shader {
        require_fixed(cx, operand)?;
    }
    Ok(cx.types.constant(operand.id).map(|value| value & u32::MAX))
}

fn require_fixed(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    require_constant(cx, operand)?;
    let may_vary =
        cx.may_use(Capability::CooperativeMatrixNV) || cx.may_use(Capability::CooperativeMatrixKHR);
    if !may_vary && is_specialized(cx, operand.id) {
        bail!(cx, OperandKind, operand.place, "a shader cannot specialize a scope or memory semantics");
    }
    Ok(())
}

pub(super) fn check_scope_operands(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    for (operand, is_execution) in instruction.scopes() {
        let Some(value) = constant_value(cx, operand)? else { continue };
        cx.for_all_inputs(|| {
            let Some(&scope) = Scope::ALL.iter().find(|scope| value == scope.word()) else {
                bail!(cx, Synchronization, operand.place, "{value} is no scope");
            };
            match is_execution {
                true => check_execution_scope(cx, instruction, operand.place, scope),
                false => check_memory_scope(cx, operand.place, scope),
            }
        })?;
    }
    Ok(())
}

fn check_execution_scope(cx: &Context<'_>, user: Instruction<'_>, place: Place, scope: Scope) -> CheckResult {
    let is_non_uniform = is_non_uniform(user);
    let name = user.name();
    let (is_allowed, allowed) = match is_non_uniform {
        true if cx.is_vulkan => (scope == Scope::Subgroup, "`Subgroup` (3)"),
        _ if is_non_uniform || cx.is_vulkan && user.opcode() == op::ControlBarrier => {
            (matches!(scope, Scope::Workgroup | Scope::Subgroup), "`Workgroup` (2) or `Subgroup` (3)")
        }
        _ => return Ok(()),
    };
    if !is_allowed {
        bail!(cx, Synchronization, place, "the execution scope of `{name}` must be {allowed}, not `{scope}`");
    }
    Ok(())
}

fn check_memory_scope(cx: &Context<'_>, place: Place, scope: Scope) -> CheckResult {
    let missing = match scope {
        Scope::QueueFamily => Some(Capability::VulkanMemoryModel).filter(|&model| !cx.may_use(model)),
        Scope::Device if cx.features.has_capability(Capability::VulkanMemoryModel) => {
            Some(Capability::VulkanMemoryModelDeviceScope).filter(|&capability| !cx.needs(capability))
        }
        _ => None,
    };
    if let Some(missing) = missing {
        bail!(cx, Synchronization, place, "the scope `{scope}` needs the capability `{missing}` here");
    }
    let has_subgroups = || {
        cx.target.env.is_some_and(|env| env.version() > Version::v1(0))
            || cx.may_use(Capability::SubgroupBallotKHR)
            || cx.may_use(Capability::SubgroupVoteKHR)
            || cx.may_use(Capability::GroupNonUniformPartitionedEXT)
    };
    if cx.is_vulkan && (scope == Scope::CrossDevice || scope == Scope::Subgroup && !has_subgroups()) {
        bail!(cx, Synchronization, place, "`{}` has no memory scope `{scope}`", cx.target.env.or_unknown()?);
    }
    Ok(())
}

/// Whether an operand is this scope. That is unknown unless it is a constant.
pub(crate) fn is_scope(cx: &Context<'_>, operand: IdOperand, scope: Scope) -> CheckResult<bool> {
    Ok(cx.constant(operand.id)? == scope.word())
}

/// `is_unequal` marks the semantics for a comparison that fails.
fn check_semantics(
    cx: &Context<'_>,
    instruction: Instruction<'_>,
    operand: IdOperand,
    is_unequal: bool,
) -> CheckResult {
    let Some(value) = constant_value(cx, operand)? else { return Ok(()) };
    let opcode = instruction.opcode();
    let name = instruction.name();
    let place = operand.place;
    let has = |bit: &Semantics| value & bit.word() != 0;
    let mut orders = ORDERS.into_iter().filter(has);
    let order = orders.next();
    if orders.next().is_some() {
        bail!(cx, Synchronization, place, "the memory semantics {value} have more than one memory order");
    }
    for bit in NEED_MEMORY_MODEL.into_iter().filter(has).map(Mask::name) {
        if !cx.may_use(Capability::VulkanMemoryModel) {
            let needed = "the capability `VulkanMemoryModel`";
            bail!(cx, Synchronization, place, "`{bit}` in the memory semantics {value} needs {needed}");
        }
    }
    if has(&Semantics::UniformMemory) && !cx.may_use(Capability::Shader) {
        bail!(cx, Synchronization, place, "`UniformMemory` in the memory semantics {value} is for shaders");
    }
    let acquires = matches!(order, Some(Semantics::Acquire | Semantics::AcquireRelease));
    let releases = matches!(order, Some(Semantics::Release | Semantics::AcquireRelease));
    let only_reads = opcode == op::AtomicLoad || is_unequal;
    if only_reads && releases || matches!(opcode, op::AtomicStore | op::AtomicFlagClear) && acquires {
        let order = order.or_unknown()?.name();
        bail!(cx, Synchronization, place, "`{name}` cannot have the order `{order}` here");
    }
    if has(&Semantics::MakeAvailable) && !releases {
        bail!(cx, Synchronization, place, "`MakeAvailable` needs `Release` or `AcquireRelease`");
    }
    if has(&Semantics::MakeVisible) && !acquires {
        bail!(cx, Synchronization, place, "`MakeVisible` needs `Acquire` or `AcquireRelease`");
    }
    if !cx.is_vulkan {
        return Ok(());
    }
    if order == Some(Semantics::SequentiallyConsistent) {
        bail!(cx, Synchronization, place, "Vulkan has no `SequentiallyConsistent` order");
    }
    let memory = VULKAN_MEMORIES.into_iter().find(has);
    if let Some(memory) = memory.filter(|_| order.is_none()).map(Mask::name) {
        bail!(cx, Synchronization, place, "the memory semantics {value} name `{memory}`, but no order");
    }
    if order.is_none() && opcode == op::MemoryBarrier {
        bail!(cx, Synchronization, place, "under Vulkan a memory barrier must have an order");
    }
    if let Some(order) = order.filter(|_| memory.is_none()) {
        return cx.fail(Check::Synchronization, place, &|| {
            let order = order.name();
            let workgroup = value + Semantics::WorkgroupMemory.word();
            let buffers = value + Semantics::UniformMemory.word();
            let none = if opcode == op::MemoryBarrier { "" } else { ", or 0 to order nothing" };
            let text =
                format!("the memory semantics {value} have the order `{order}`, but no memory to order");
            Message::new(text)
                .help(format!("use {workgroup} for workgroup memory, {buffers} for buffers{none}"))
        });
    }
    let (scope, _) = instruction.scopes().find(|&(_, is_execution)| !is_execution).or_unknown()?;
    if order.is_some() && is_scope(cx, scope, Scope::Invocation)? {
        bail!(cx, Synchronization, place, "the memory scope `Invocation` takes no order under Vulkan");
    }
    Ok(())
}

fn check_atomic_memory(cx: &Context<'_>, atomic: Instruction<'_>) -> CheckResult {
    use StorageClass::*;
    let [pointer] = atomic.first_ids().or_unknown()?;
    let (class, pointee) = cx.pointer_of(pointer.id)?;
    let is_allowed = match class {
        Uniform | StorageBuffer | Workgroup | Image | PhysicalStorageBuffer | TaskPayloadWorkgroupEXT => true,
        CrossWorkgroup | Generic | AtomicCounter => !cx.is_vulkan,
        Function => !cx.is_shader,
        _ => false,
    };
    require!(cx, is_allowed, StorageClass, pointer.place, "atomics do not work on memory in `{class}`");
    let is_wide = matches!(cx.shape(pointee)?, Type::Scalar(Scalar::Int { width: 64, .. }));
    if is_wide && !cx.needs(Capability::Int64Atomics) {
        bail!(cx, Synchronization, pointer.place, "64-bit atomics need the capability `Int64Atomics`");
    }
    Ok(())
}

fn check_group_operands(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let second = instruction.id_arguments().nth(1);
    match (instruction.opcode(), instruction.enumerant_and_place::<GroupOperation>()) {
        (op::GroupNonUniformBroadcast | op::GroupNonUniformQuadBroadcast, _)
            if cx.version < Version::v1(5) =>
        {
            require_constant(cx, second.or_unknown()?)
        }
        (op::GroupNonUniformQuadSwap, _) => require_constant(cx, second.or_unknown()?),
        (op::GroupNonUniformBallotBitCount, _) => Ok(()),
        (_, Some((GroupOperation::ClusteredReduce, place))) => {
            require!(cx, second.is_some(), Synchronization, place, "`ClusteredReduce` needs a cluster size");
            require_constant(cx, second.or_unknown()?)
        }
        _ => Ok(()),
    }
}
