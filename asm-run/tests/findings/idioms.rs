//! What compilers emit for correct programs, and what correct programs commonly do, each beside its nearest mistake.

use serde_json::json;
use spirv_asm_run::Check::{DataRace, UndefinedBehavior, UndefinedValue};
use spirv_asm_run::Runner;

use crate::twins::{assert_clean, finds};
use crate::{checks, executor, findings, kernel, shader, when, with_data};

/// A kernel whose argument is an array of this type.
fn kernel_of(element: &str, declarations: &str, body: &str) -> String {
    kernel(declarations, body)
        .replace("%_ptr_CrossWorkgroup_uint", &format!("%_ptr_CrossWorkgroup_{element}"))
}

#[test]
fn a_vector_of_three_may_be_stored_as_one_of_four() {
    let body = "%wide = OpBitcast %_ptr_CrossWorkgroup_v4uint %slot  %none = OpUndef %uint ; there
        %value = OpCompositeConstruct %v4uint %x %x [[%none %x => %x %none]]
        OpStore %wide %value ; here";
    finds(UndefinedValue, &with_data(), &kernel_of("v3uint", "", body));
}

#[test]
fn bytes_may_be_copied_from_a_struct_that_is_filled_in_part() {
    let body = "%tag = OpInBoundsAccessChain _ %own 0  [[ => OpStore %tag %x]]
        OpCopyMemorySized %slot %own %uint_8 ; here";
    let text = kernel_of("Tagged", "%Tagged = OpTypeStruct %uint %uint", body).replace(
        "%entry = OpLabel",
        "%entry = OpLabel  %own = OpVariable %_ptr_Function_Tagged Function ; there",
    );
    finds(UndefinedValue, &with_data(), &text);
}

#[test]
fn a_kernel_may_discard_an_overflow_that_it_has_promised_not_to_have() {
    let body = "%large = OpIAdd _ %x 2147483647
        %next = OpIAdd _ %large 1 ; here
        %fits = OpULessThan _ %large 2147483647  %result = OpSelect _ %fits [[%large %next => %next %large]]
        OpStore %slot %result ; there";
    finds(UndefinedBehavior, &with_data(), &kernel("OpDecorate %next NoSignedWrap", body));
}

#[test]
fn dividing_by_a_power_of_two_discards_undefined_bits() {
    let body = "%none = OpUndef %uint ; there
        %low = OpBitwiseAnd _ %none 255 ; there
        %high = OpUDiv _ %low [[128 => 256]]
        OpStore %slot %high ; here";
    finds(UndefinedValue, &with_data(), &shader(1, "", body));
}

#[test]
fn an_event_is_aligned_as_a_pointer() {
    let declarations =
        "%Event = OpTypeEvent  %Events = OpTypeArray %Event %uint_2  %no_event = OpConstantNull %Event";
    let text = kernel(
        declarations,
        "%second = OpInBoundsAccessChain _ %events 1  OpStore %second %no_event Aligned 8",
    )
    .replace("Physical32", "Physical64")
    .replace("%entry = OpLabel", "%entry = OpLabel  %events = OpVariable %_ptr_Function_Events Function");
    assert_clean(&with_data(), &text);
}

#[test]
fn the_last_workgroup_may_reset_the_counter_once_it_has_acquired() {
    let last = "[[ => OpMemoryBarrier Device AcquireRelease|UniformMemory]]
        OpStore %counter 0 ; here";
    let body = format!(
        "%counter = OpAccessChain _ %data 0 63  OpStore %slot 1  OpMemoryBarrier Device AcquireRelease|UniformMemory
        %ticket = OpAtomicIAdd _ %counter Device None 1 ; there
        {}",
        when("last", "OpIEqual _ %ticket 3", last)
    );
    finds(DataRace, &with_data().groups([4, 1, 1]), &shader(1, "", &body));
}

/// The holder polls an atomic for a while, so the whole dispatch looks idle.
#[test]
fn a_subgroup_waits_for_its_leader_to_take_a_lock() {
    let take = "%try = OpLabel  %was = OpAtomicExchange _ %lock Device Acquire|UniformMemory 1
        %is_taken = OpIEqual _ %was 1  OpBranchConditional %is_taken %try %got  %got = OpLabel";
    let give = "%trip = OpCopyObject %uint 0  %pause = OpLabel  %looked = OpAtomicLoad _ %lock Device None
        %trip = OpIAdd _ %trip %looked  %more = OpULessThan _ %trip 100  OpBranchConditional %more %pause %paused
        %paused = OpLabel  OpAtomicStore %lock Device Release|UniformMemory 0";
    let barrier = "OpControlBarrier Subgroup Subgroup AcquireRelease|UniformMemory";
    let body = format!(
        "%lock = OpAccessChain _ %data 0 4  %lane = OpUMod _ %x 4  %count = OpAccessChain _ %data 0 %lane
        {} {barrier}  %n = OpLoad _ %count  %n = OpIAdd _ %n 1  OpStore %count %n  {barrier}\n{}",
        when("taker", "OpIEqual _ %lane 0", take),
        when("giver", "OpIEqual _ %lane 0", give),
    );
    for seed in 0..4 {
        let runner = executor().set("data", "zeros:5").groups([5, 1, 1]).subgroup_size(4).seed(seed);
        let outcome = runner.run_file("test", shader(8, "", &body)).unwrap();
        assert_eq!(outcome.value("data").unwrap(), json!([10, 10, 10, 10, 0]), "seed {seed}");
    }
}

#[test]
fn a_race_does_not_hide_another_read_of_its_uninitialized_variable() {
    let body =
        "%other = OpBitwiseXor _ %x 1  %theirs = OpAccessChain _ %tile %other  %early = OpLoad _ %theirs
        %mine = OpAccessChain _ %tile %x  OpStore %mine %x  OpStore %slot %early
        OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory
        %never = OpAccessChain _ %tile 2  %late = OpLoad _ %never  OpStore %slot %late";
    let text = shader(2, "%tile = OpVariable %_ptr_Workgroup__arr_uint_uint_4 Workgroup", body);
    assert_eq!(checks(&findings(&with_data(), &text)), [DataRace, UndefinedValue]);
}

/// Each invocation releases and acquires through several of many counters, so that every clock differs from every other.
fn adding_to_many_counters(amount: u32) -> String {
    let step = format!(
        "%hash = OpIMul _ %hash 2654435761  %bin = OpShiftRightLogical _ %hash 24  %bin_at = OpAccessChain _ %data 0 %bin
        %old = OpAtomicIAdd _ %bin_at Device AcquireRelease|UniformMemory {amount}\n"
    );
    format!("%hash = OpIAdd _ %x 1  {}", step.repeat(4))
}

const PLAIN_READ: &str = "%spare = OpAccessChain _ %data 0 256  %read = OpLoad _ %spare";

fn warnings(runner: Runner, body: &str) -> Vec<String> {
    let runner = runner.set("data", "zeros:257").groups([1000, 1, 1]);
    runner.run_file("test", shader(64, "", body)).unwrap().warnings().to_vec()
}

#[test]
fn the_race_detector_says_when_synchronization_is_too_much_for_it() {
    let atomics = adding_to_many_counters(1);
    assert!(
        warnings(executor(), &format!("{atomics} {PLAIN_READ}"))[0]
            .contains("the race detector has not looked")
    );
    // Atomics alone cannot race.
    assert_eq!(warnings(executor(), &atomics), [""; 0]);
}

#[test]
fn the_race_detector_says_so_even_if_only_a_later_run_is_too_much_for_it() {
    let atomics = when("small", "OpIEqual _ %size 2", &adding_to_many_counters(0));
    let body = format!("%size = OpLoad _ %gl_SubgroupSize  {atomics} {PLAIN_READ}");
    assert_eq!(warnings(executor(), &body), [""; 0]);
    let of_all_sizes = warnings(executor().all_subgroup_sizes(), &body);
    assert!(
        matches!(&of_all_sizes[..], [only] if only.contains("the race detector has not looked")),
        "{of_all_sizes:?}"
    );
}
