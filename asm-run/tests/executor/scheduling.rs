//! Reconvergence, fairness and threads.

use std::num::NonZeroUsize;

use serde_json::json;
use spirv_asm_run::command::{DispatchOptions, Input, Options, Setting, Sizes, run};

use crate::{data_after, executor, kernel, shader};

/// Invocation `x` leaves in trip `x % 5`. It counts those that leave with it, and then all.
#[test]
fn a_subgroup_of_any_size_reconverges_maximally() {
    const WIDTH: u32 = 150;
    let body = "%own = OpUMod _ %x 5  %trip = OpCopyObject %uint 0
        %header = OpLabel  OpLoopMerge %done %next None  OpBranch %test
        %test = OpLabel  %leaves = OpIEqual _ %trip %own  OpSelectionMerge %stay None  OpBranchConditional %leaves %leave %stay
        %leave = OpLabel  %together = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1  OpBranch %done
        %stay = OpLabel  OpBranch %next
        %next = OpLabel  %trip = OpIAdd _ %trip 1  OpBranch %header
        %done = OpLabel  %all = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1000
        %both = OpIAdd _ %all %together  OpStore %slot %both";
    for size in (0..8).map(|power| 1 << power) {
        let expected = Vec::from_iter((0..2 * WIDTH).map(|x| {
            let subgroup = |x: u32| (x / WIDTH, x % WIDTH / size);
            let members = || (0..2 * WIDTH).filter(move |&other| subgroup(other) == subgroup(x));
            1000 * members().count() + members().filter(|other| other % 5 == x % 5).count()
        }));
        let runner = executor().set("data", "zeros:300").groups([2, 1, 1]).subgroup_size(size);
        assert_eq!(data_after(runner, &shader(WIDTH, "", body)), json!(expected), "size {size}");
    }
}

/// Odd and even invocations come back to the loop's start by different edges, and the blocks stand in a misleading order.
#[test]
fn a_kernel_reconverges_at_each_trip_and_after_its_loop() {
    let body = "%id = OpLoad _ %gl_LocalInvocationID  %x = OpCompositeExtract _ %id 0  %bit = OpBitwiseAnd _ %x 1
        %is_odd = OpIEqual _ %bit 1  %sum = OpCopyObject %uint 0  %trip = OpCopyObject %uint 0
        %header = OpLabel  %count = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1  %sum = OpIAdd _ %sum %count
        %trip = OpIAdd _ %trip 1  %more = OpULessThanEqual _ %trip %x  OpBranchConditional %more %body %done
        %done = OpLabel  %all = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_100  %sum = OpIAdd _ %sum %all
        %slot = OpInBoundsPtrAccessChain _ %data %x  OpStore %slot %sum  OpReturn
        %body = OpLabel  OpBranchConditional %is_odd %header %even
        %even = OpLabel  OpBranch %header
        %never = OpLabel";
    let runner = executor().set("data", "zeros:4").local([4, 1, 1]);
    assert_eq!(data_after(runner, &kernel(32, "", body)), json!([404, 407, 409, 410]));
}

/// `%data[0]` is the lock, and `%data[1]` the count that it guards.
const LOCKED_COUNT: &str = "%lock = OpAccessChain _ %data 0 0  %count = OpAccessChain _ %data 0 1  %tries = OpCopyObject %uint 0
    %try = OpLabel  TRIES
    %old = OpAtomicExchange %uint %lock Device Acquire|UniformMemory 1  %is_free = OpIEqual _ %old 0  OpBranchConditional %is_free %got %try
    %got = OpLabel  %n = OpLoad _ %count  %n = OpIAdd _ %n 1  OpStore %count %n  OpAtomicStore %lock Device Release|UniformMemory 0";

const ALONE: &str = "%alone = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1";

#[test]
fn a_lock_ends_within_a_subgroup_and_across_workgroups() {
    let runner = || executor().set("data", "zeros:4").groups([7, 1, 1]);
    let body = |tries, rest| LOCKED_COUNT.replace("TRIES", tries) + rest;
    let counting = body("%tries = OpIAdd _ %tries 1", "");
    assert_eq!(data_after(runner(), &shader(64, "", &counting)), json!([0, 448, 0, 0]));

    // The subgroup is whole again for its next operation.
    let rest = " %all = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1  %sum = OpAccessChain _ %data 0 2
        %earlier = OpAtomicIAdd %uint %sum Device None %all";
    assert_eq!(data_after(runner(), &shader(64, "", &body("", rest))), json!([0, 448, 448 * 32, 0]));

    // Each try is preceded by a pause that counts.
    let pause = "%i = OpCopyObject %uint 0  %pause = OpLabel  %i = OpIAdd _ %i 1  %more = OpULessThan _ %i 20
        OpBranchConditional %more %pause %paused  %paused = OpLabel";
    assert_eq!(data_after(runner(), &shader(64, "", &body(pause, rest))), json!([0, 448, 448 * 32, 0]));

    // Inside the lock, the others of the subgroup can never come.
    let inside = body("", "")
        .replace("OpIAdd _ %n 1", "OpIAdd _ %n %alone")
        .replace("%got = OpLabel", &format!("%got = OpLabel {ALONE}"));
    assert_eq!(data_after(runner(), &shader(64, "", &inside)), json!([0, 448, 0, 0]));
}

#[test]
fn a_workgroup_may_wait_for_a_later_one() {
    let body = "%after = OpIAdd _ %x 1  %theirs = OpAccessChain _ %data 0 %after
        %wait = OpLabel  %seen = OpAtomicLoad %uint %theirs Device None  %is_set = OpINotEqual _ %seen 0
        OpBranchConditional %is_set %go %wait
        %go = OpLabel  %own = OpIAdd _ %seen 1  OpAtomicStore %slot Device None %own";
    let runner = executor().set("data", "zeros:601").set("data[600]", 1).groups([600, 1, 1]);
    assert_eq!(data_after(runner, &shader(1, "", body)), json!(Vec::from_iter((1..=601).rev())));
}

/// The invocations that have left the loop must not go on alone, however long the others poll.
#[test]
fn a_long_loop_that_polls_does_not_part_its_subgroup() {
    let body = "%trips = OpIMul _ %x 3000  %i = OpCopyObject %uint 0
        %again = OpLabel  %seen = OpAtomicLoad %uint %slot Device None  %i = OpIAdd _ %i 1  %more = OpULessThan _ %i %trips
        OpBranchConditional %more %again %done
        %done = OpLabel  %all = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1  OpStore %slot %all";
    assert_eq!(data_after(executor().set("data", "zeros:4"), &shader(4, "", body)), json!([4, 4, 4, 4]));
}

#[test]
fn threads_change_no_result_even_of_a_race() {
    const COUNT: u32 = 8192;
    let mixing = "%n = OpLoad _ %slot  %i = OpCopyObject %uint 0
        %again = OpLabel  %n = OpIMul _ %n 3  %i = OpIAdd _ %i 1  %more = OpULessThan _ %i 201  OpBranchConditional %more %again %done
        %done = OpLabel";
    let totals =
        "%Totals = OpTypeStruct %float  %totals = OpVariable %_ptr_StorageBuffer_Totals StorageBuffer
        OpDecorate %totals DescriptorSet 0  OpDecorate %totals Binding 1";
    let data_with = |threads, target: &str| {
        let text = shader(
            64,
            totals,
            &format!("{mixing} {target} %to = OpAccessChain _ %data 0 %other  OpStore %to %n"),
        );
        let dispatch = DispatchOptions {
            sets: vec![Setting {
                name: "data".into(),
                value: Input::Text(format!("0..{COUNT}")),
                precedence: 0,
            }],
            groups: Some(Sizes { xyz: [COUNT / 64, 1, 1], dimensions: 1 }),
            ..DispatchOptions::default()
        };
        let mut options = Options { device: Some("builtin".into()), ..Options::default() };
        options.executor.threads = NonZeroUsize::new(threads);
        let outcome = run(&[("test", text.as_bytes())], &[dispatch], &options).unwrap().outcome;
        (outcome.value("data").unwrap(), outcome.value("totals").unwrap_or_default())
    };
    let expected = json!(Vec::from_iter((0..COUNT).map(|n| n.wrapping_mul(3u32.wrapping_pow(201)))));
    // Each invocation overwrites the input of one that runs 256 later, so the result shows the order of the workgroups.
    let racing = format!("%later = OpIAdd _ %x 256  %other = OpUMod _ %later {COUNT}");
    let in_order = data_with(1, &racing);
    // The sum of these floats depends on their order. The second shader also reads it halfway.
    let summing = "%value = OpConvertUToF %float %n  %total = OpAccessChain _ %totals 0
        %old = OpAtomicFAddEXT %float %total Device None %value  %other = OpCopyObject _ %x";
    let peeking = format!("{summing}  %sum = OpLoad _ %total  %n = OpBitcast %uint %sum");
    let [summed, peeked] = [summing, &peeking].map(|target| data_with(1, target));
    assert_ne!(summed.1, json!(0.0));
    for threads in [2, 3, 8] {
        assert_eq!(data_with(threads, summing), summed);
        assert_eq!(data_with(threads, &peeking), peeked);
        assert_eq!(data_with(threads, "%other = OpCopyObject _ %x").0, expected);
        assert_eq!(data_with(threads, &racing), in_order);
    }
}

/// Invocation `x` leaves all loops at once, from the depth `x`.
#[test]
fn a_kernel_reconverges_after_leaving_many_loops_at_once() {
    const DEPTH: u32 = 20;
    let heads = (0..DEPTH).map(|depth| {
        format!("%head{depth} = OpLabel  %leaves = OpIEqual _ %x {depth}  OpBranchConditional %leaves %done %in{depth}  %in{depth} = OpLabel\n")
    });
    let tails = (0..DEPTH)
        .rev()
        .map(|depth| format!("OpBranchConditional %never %head{depth} %out{depth}  %out{depth} = OpLabel\n"));
    let body = format!(
        "%id = OpLoad _ %gl_LocalInvocationID  %x = OpCompositeExtract _ %id 0  %never = OpIEqual _ %x 99  {}
        %done = OpLabel  %all = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1
        %slot = OpInBoundsPtrAccessChain _ %data %x  OpStore %slot %all",
        String::from_iter(heads.chain(tails))
    );
    assert_eq!(
        data_after(executor().set("data", "zeros:24").local([24, 1, 1]), &kernel(32, "", &body)),
        json!(vec![24; 24])
    );
}
