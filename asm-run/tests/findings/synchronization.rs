//! What orders two accesses, and the advice when one part of it is missing.

use spirv_asm_run::Check::DataRace;
use spirv_asm_run::Runner;

use crate::twins::{Found, finds};
use crate::{kernel, shader, with_data};

const TILE: &str = "%tile = OpVariable %_ptr_Workgroup__arr_uint_uint_8 Workgroup";
const VULKAN: &str = "OpMemoryModel Logical Vulkan";
const IN_TILE: &str = "OpAccessChain _ %tile";
const IN_BUFFER: &str = "OpAccessChain _ %data 0";

/// Each of eight invocations writes its own cell, and then reads that of `%x ^ partner`.
fn exchange(chain: &str, partner: &str, between: &str) -> String {
    format!(
        "%own = {chain} %x  OpStore %own %x ; there
        {between}
        %partner = OpBitwiseXor _ %x {partner}  %theirs = {chain} %partner  %n = OpLoad _ %theirs ; there"
    )
}

/// Between two subgroups.
#[track_caller]
fn across(chain: &str, between: &str) -> Found {
    finds(DataRace, &with_data().subgroup_size(4), &shader(8, TILE, &exchange(chain, "4", between)))
}

#[test]
fn a_barrier_orders_only_the_classes_that_it_names() {
    let barrier = |classes| format!("OpControlBarrier Workgroup Workgroup AcquireRelease|{classes} ; there");
    across(IN_TILE, &barrier("[[UniformMemory => WorkgroupMemory]]")).count(8).advises("WorkgroupMemory");
    across(IN_BUFFER, &barrier("[[WorkgroupMemory => UniformMemory]]")).count(8).advises("UniformMemory");
    across(IN_BUFFER, &barrier("[[ImageMemory => ImageMemory|UniformMemory]]")).advises("UniformMemory");
    across(
        IN_TILE,
        "OpControlBarrier Workgroup Workgroup [[None => AcquireRelease|WorkgroupMemory]] ; there",
    )
    .advises("WorkgroupMemory");

    let chain = "OpInBoundsPtrAccessChain _ %data";
    let body = exchange(chain, "4", &barrier("[[WorkgroupMemory => CrossWorkgroupMemory]]"));
    finds(DataRace, &with_data().local([8, 1, 1]), &kernel("", &body)).advises("CrossWorkgroupMemory");
}

#[test]
fn a_barrier_orders_only_within_its_scopes() {
    for scopes in ["[[Subgroup => Workgroup]] Workgroup", "Workgroup [[Subgroup => Workgroup]]"] {
        let barrier = format!("OpControlBarrier {scopes} AcquireRelease|WorkgroupMemory ; there");
        across(IN_TILE, &barrier).count(8).advises("widen").advises("`Workgroup`");
    }
    let in_subgroup =
        exchange(IN_TILE, "[[4 => 3]]", "OpControlBarrier Subgroup Subgroup AcquireRelease|WorkgroupMemory");
    finds(DataRace, &with_data().subgroup_size(4), &shader(8, TILE, &in_subgroup)).count(8);
    let in_workgroup =
        exchange(IN_BUFFER, "[[8 => 7]]", "OpControlBarrier Workgroup Device AcquireRelease|UniformMemory");
    finds(DataRace, &with_data().groups([2, 1, 1]), &shader(8, "", &in_workgroup))
        .says("different workgroups");
}

#[test]
fn a_memory_barrier_orders_only_with_a_control_barrier_after_it() {
    let fence = "OpMemoryBarrier Workgroup AcquireRelease|UniformMemory";
    let wait = "OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory";
    across(IN_BUFFER, &format!("{fence} [[=> {wait}]]")).advises("OpControlBarrier");
    across(IN_BUFFER, &format!("[[{wait} {fence} => {fence} {wait}]]"));
}

#[test]
fn a_subgroup_operation_orders_no_memory() {
    let between = "%sum = OpGroupNonUniformIAdd %uint Subgroup Reduce %x
        [[=> OpControlBarrier Subgroup Subgroup AcquireRelease|WorkgroupMemory]]";
    finds(DataRace, &with_data(), &shader(8, TILE, &exchange(IN_TILE, "1", between))).says("one subgroup");
}

/// `%flag` is `%data[8]`. The producer is invocation 1 and the consumer invocation 0, which spins on `poll`.
fn message(model: &str, produce: &str, poll: &str, consume: &str) -> String {
    let body = format!(
        "%flag = OpAccessChain _ %data 0 8  %cell = OpAccessChain _ %data 0 9
        %consumes = OpIEqual _ %x 0  OpBranchConditional %consumes %consumer %producer
        %producer = OpLabel  {produce}
        OpBranch %end
        %consumer = OpLabel  %spin = OpLabel  %seen = {poll}
        %is_set = OpIEqual _ %seen 1  OpBranchConditional %is_set %go %spin
        %go = OpLabel  {consume}
        %end = OpLabel"
    );
    shader(1, model, &body)
}

fn two_workgroups() -> Runner {
    with_data().groups([2, 1, 1])
}

/// Outside Vulkan's memory model.
#[track_caller]
fn passed(signal: &str, poll: &str, then: &str) -> Found {
    let produce = format!("OpStore %cell 7 ; there\n{signal}");
    let consume = format!("{then}\n%n = OpLoad _ %cell ; here");
    finds(DataRace, &two_workgroups(), &message("", &produce, poll, &consume))
}

const RELEASE: &str = "OpAtomicStore %flag Device Release|UniformMemory 1";
const ACQUIRE: &str = "OpAtomicLoad %uint %flag Device Acquire|UniformMemory";
const RELAXED_STORE: &str = "OpAtomicStore %flag Device None 1";
const RELAXED_LOAD: &str = "OpAtomicLoad %uint %flag Device None";

#[test]
fn a_flag_needs_a_release_and_an_acquire() {
    passed(&format!("[[{RELAXED_STORE} => {RELEASE}]] ; there"), ACQUIRE, "")
        .count(1)
        .invocations(&[0, 1])
        .element("%data[9]")
        .advises("Release");
    passed(RELEASE, &format!("[[{RELAXED_LOAD} => {ACQUIRE}]] ; there"), "").advises("Acquire");
}

#[test]
fn fences_can_stand_for_the_release_and_the_acquire() {
    let release = "OpMemoryBarrier Device Release|UniformMemory";
    let acquire = "OpMemoryBarrier Device Acquire|UniformMemory";
    passed(&format!("[[{RELAXED_STORE} {release} => {release} {RELAXED_STORE}]]"), RELAXED_LOAD, acquire);
    passed(&format!("{release} {RELAXED_STORE}"), RELAXED_LOAD, &format!("[[{release} => {acquire}]]"));
    passed(
        &format!("OpMemoryBarrier Device Release|[[WorkgroupMemory => UniformMemory]] {RELAXED_STORE}"),
        ACQUIRE,
        "",
    );
    passed(
        &format!("OpMemoryBarrier [[Workgroup => Device]] Release|UniformMemory {RELAXED_STORE}"),
        ACQUIRE,
        "",
    );
    passed(RELEASE, RELAXED_LOAD, "OpMemoryBarrier [[Workgroup => Device]] Acquire|UniformMemory");
}

#[test]
fn a_release_covers_only_what_comes_before_it() {
    let produce = format!("[[{RELEASE} OpStore %cell 7 => OpStore %cell 7 {RELEASE}]] ; there");
    finds(DataRace, &two_workgroups(), &message("", &produce, ACQUIRE, "%n = OpLoad _ %cell ; there"));
}

#[test]
fn a_release_sequence_goes_on_through_updates_but_not_through_stores() {
    let signal = "OpAtomicStore %flag Device Release|UniformMemory 5
        [[OpAtomicStore %flag Device None 1 => %old = OpAtomicExchange %uint %flag Device None 1]]";
    passed(signal, ACQUIRE, "");
}

#[test]
fn atomics_race_if_their_scope_does_not_hold_both() {
    let body = "%cell = OpAccessChain _ %data 0 9\n %old = OpAtomicIAdd %uint %cell [[Workgroup => Device]] None 1 ; here";
    finds(DataRace, &two_workgroups(), &shader(1, "", body)).count(1).advises("`Device`");
    let body = body.replace("Workgroup => Device", "Subgroup => Workgroup");
    finds(DataRace, &with_data().subgroup_size(1), &shader(2, "", &body)).advises("`Workgroup`");
    // OpenCL C 1.2 has no scopes, and its updates are compiled to `Workgroup`. It has no atomic store.
    let body = "[[OpAtomicStore %data => %old = OpAtomicExchange %uint %data]] Workgroup None %x ; here";
    finds(DataRace, &two_workgroups(), &kernel("", body));
}

#[test]
fn a_lock_guards_its_data_only_with_acquire_and_release() {
    for (taking, leaving) in [
        ("[[None => Acquire|UniformMemory]]", "Release|UniformMemory"),
        ("Acquire|UniformMemory", "[[None => Release|UniformMemory]]"),
    ] {
        let body = format!(
            "%lock = OpAccessChain _ %data 0 0  %count = OpAccessChain _ %data 0 1
            %try = OpLabel  %old = OpAtomicCompareExchange %uint %lock Device {taking} None 1 0
            %is_free = OpIEqual _ %old 0  OpBranchConditional %is_free %got %try
            %got = OpLabel  %n = OpLoad _ %count  %n = OpIAdd _ %n 1  OpStore %count %n ; here
            OpAtomicStore %lock Device {leaving} 0"
        );
        finds(DataRace, &with_data().groups([3, 1, 1]).schedules(3), &shader(40, "", &body))
            .element("%data[1]");
    }
}

/// The invocations of a subgroup leave the loop one by one, and the barrier is in uniform control flow.
#[test]
fn a_subgroup_barrier_after_a_lock_orders_the_whole_subgroup() {
    let between = "%lock = OpAccessChain _ %data 0 0
        %try = OpLabel  %old = OpAtomicExchange %uint %lock Device None 1  %is_free = OpIEqual _ %old 0
        OpBranchConditional %is_free %got %try
        %got = OpLabel  OpAtomicStore %lock Device None 0
        [[=> OpControlBarrier Subgroup Subgroup AcquireRelease|WorkgroupMemory]]";
    finds(DataRace, &with_data(), &shader(8, TILE, &exchange(IN_TILE, "7", between))).count(8);
}

/// The barrier follows the merge block, so its tangle is the whole subgroup, however long one invocation has waited.
#[test]
fn a_subgroup_barrier_after_a_wait_orders_the_whole_subgroup_in_every_schedule() {
    let text = message("", RELAXED_STORE, RELAXED_LOAD, "OpStore %cell 7 ; there");
    let rest = "%end = OpLabel  [[=> OpControlBarrier Subgroup Subgroup AcquireRelease|UniformMemory]]
        %n = OpLoad _ %cell ; there";
    let text = text.replace("LocalSize 1", "LocalSize 2").replace("%end = OpLabel", rest);
    finds(DataRace, &with_data().schedules(16), &text);
}

/// In Vulkan's memory model: the operands of the write, more semantics for the release and the acquire, and the operands of the read.
#[track_caller]
fn flushed([write, release, acquire, read]: [&str; 4]) -> Found {
    let produce =
        format!("OpStore %cell 7 {write} ; there\n OpAtomicStore %flag QueueFamily Release|{release} 1");
    let poll = format!("OpAtomicLoad %uint %flag QueueFamily Acquire|{acquire}");
    let consume = format!("%n = OpLoad _ %cell {read} ; here");
    finds(DataRace, &two_workgroups(), &message(VULKAN, &produce, &poll, &consume))
}

const SHARED: &str = "NonPrivatePointer";
const AVAILABLE: &str = "UniformMemory|MakeAvailable";
const VISIBLE: &str = "UniformMemory|MakeVisible";

#[test]
fn vulkan_orders_only_accesses_that_are_not_private() {
    flushed(["[[=> NonPrivatePointer]]", AVAILABLE, VISIBLE, SHARED]).advises("NonPrivatePointer");
    flushed([SHARED, AVAILABLE, VISIBLE, "[[=> NonPrivatePointer]]"]).advises("NonPrivatePointer");
}

/// The read in the middle is ordered with both the first read and the write, but those two are not with each other.
#[test]
fn a_later_read_does_not_hide_a_race_with_a_private_access() {
    let private = "[[=> NonPrivatePointer]]";
    let poll = "OpAtomicLoad %uint %flag QueueFamily Acquire|UniformMemory";
    for (read, write) in [(private, SHARED), (SHARED, private)] {
        let produce = format!(
            "%first = OpLoad _ %cell {read} ; there\n OpAtomicStore %flag QueueFamily Release|UniformMemory 1"
        );
        let consume = format!("%second = OpLoad _ %cell {SHARED}\n OpStore %cell 7 {write} ; here");
        finds(DataRace, &two_workgroups(), &message(VULKAN, &produce, poll, &consume));
    }
}

#[test]
fn vulkan_needs_a_write_to_be_made_available_and_visible() {
    flushed([SHARED, "UniformMemory[[=> |MakeAvailable]]", VISIBLE, SHARED]).advises("MakeAvailable");
    flushed([SHARED, AVAILABLE, "UniformMemory[[=> |MakeVisible]]", SHARED]).advises("MakeVisible");
    for write in
        ["[[=> |MakePointerAvailable QueueFamily]]", "|MakePointerAvailable [[Workgroup => QueueFamily]]"]
    {
        flushed([&format!("{SHARED}{write}"), "UniformMemory", VISIBLE, SHARED]).advises("QueueFamily");
    }
    for read in ["[[=> |MakePointerVisible QueueFamily]]", "|MakePointerVisible [[Workgroup => QueueFamily]]"]
    {
        flushed([SHARED, AVAILABLE, "UniformMemory", &format!("{SHARED}{read}")]).advises("QueueFamily");
    }
}

#[test]
fn in_vulkan_an_atomic_orders_only_the_classes_that_it_names() {
    flushed([SHARED, "MakeAvailable|[[WorkgroupMemory => UniformMemory]]", VISIBLE, SHARED])
        .advises("UniformMemory");
    flushed([SHARED, AVAILABLE, "MakeVisible|[[WorkgroupMemory => UniformMemory]]", SHARED])
        .advises("UniformMemory");
}

#[test]
fn the_barrier_that_a_finding_advises_removes_it() {
    for (model, operands) in [("", ""), (VULKAN, SHARED)] {
        for chain in [IN_TILE, IN_BUFFER] {
            let text = |between: &str| {
                let body = exchange(chain, "4", between).replace("; there", &format!("{operands} ; there"));
                shader(8, &format!("{model} {TILE}"), &body)
            };
            let found = Found::only(DataRace, &with_data(), &text(""));
            let advised = found.finding.diagnostic().help().unwrap().split('`').nth(1).unwrap();
            finds(DataRace, &with_data(), &text(&format!("[[=> {advised}]]")));
        }
    }
}
