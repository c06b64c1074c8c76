//! Waits that can never end, and long ones that do.

use spirv_asm_run::Check::Deadlock;

use crate::twins::{assert_clean, finds};
use crate::{shader, when, with_data};

/// Spins until `%flag` is not zero.
const WAIT: &str =
    "%spin = OpLabel  %seen = OpAtomicLoad %uint %flag Device None  %is_set = OpINotEqual _ %seen 0  \
    OpBranchConditional %is_set %go %spin ; here
    %go = OpLabel";

#[test]
fn a_wait_for_a_flag_that_nothing_sets() {
    let signal = when("setter", "OpIEqual _ %x [[99 => 3]]", "OpAtomicStore %flag Device None 1");
    let body = format!("%flag = OpAccessChain _ %data 0 9  {signal}{WAIT}");
    finds(Deadlock, &with_data(), &shader(4, "", &body)).count(1).invocations(&[0]).advises("waits");
    finds(Deadlock, &with_data().groups([4, 1, 1]), &shader(1, "", &body)).says("0 of 4 workgroups");
}

/// Each invocation waits for the next, and then sets its own flag. In the twin the last does not wait.
#[test]
fn a_cycle_of_waits_within_a_workgroup_and_across_workgroups() {
    for (width, groups) in [(2, 1), (64, 1), (1, 2), (1, 600), (8, 5)] {
        let count = width * groups;
        let waiting = when("waiter", &format!("OpULessThan _ %x [[{count} => {}]]", count - 1), WAIT);
        let body = format!(
            "%next = OpIAdd _ %x 1  %next = OpUMod _ %next {count}  %flag = OpAccessChain _ %data 0 %next
            {waiting}  OpAtomicStore %slot Device None 1"
        );
        let runner = with_data().set("data", format!("zeros:{count}")).groups([groups, 1, 1]);
        finds(Deadlock, &runner, &shader(width, "", &body)).count(1);
    }
}

#[test]
fn a_wait_for_a_flag_that_is_set_after_a_barrier() {
    let declarations =
        "%zero = OpConstantNull %uint  %flag = OpVariable %_ptr_Workgroup_uint Workgroup %zero";
    let waiting = when("waiter", "OpIEqual _ %x 0", &WAIT.replace("; here", "; there"));
    let signal = "OpAtomicStore %flag Workgroup None 1";
    let body = format!(
        "[[=> {signal}]]  {waiting}
        OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory ; there
        [[{signal} =>]]"
    );
    finds(Deadlock, &with_data(), &shader(40, declarations, &body)).invocations(&[0, 1]);
}

/// Each try writes the lock, but does not change it.
#[test]
fn a_lock_that_is_never_given_back() {
    let body = "%lock = OpAccessChain _ %data 0 0
        %try = OpLabel  %old = OpAtomicExchange %uint %lock Device None 1  %is_free = OpIEqual _ %old 0  OpBranchConditional %is_free %got %try ; here
        %got = OpLabel  [[=> OpAtomicStore %lock Device None 0]]";
    finds(Deadlock, &with_data(), &shader(4, "", body));
    finds(Deadlock, &with_data().groups([3, 1, 1]), &shader(1, "", body));
}

#[test]
fn a_deadlock_counts_the_workgroups_that_have_finished() {
    let body =
        format!("%flag = OpAccessChain _ %data 0 9  {}", when("waiter", "OpIEqual _ %x [[2 => 3]]", WAIT));
    finds(Deadlock, &with_data().groups([3, 1, 1]), &shader(1, "", &body))
        .invocations(&[2])
        .says("2 of 3 workgroups");
}

#[test]
fn a_long_wait_that_gives_up_is_no_deadlock() {
    let body = "%flag = OpAccessChain _ %data 0 9  %tries = OpCopyObject %uint 0
        %spin = OpLabel  %seen = OpAtomicLoad %uint %flag Device None  %tries = OpIAdd _ %tries [[0 => 1]]  \
        %is_set = OpINotEqual _ %seen 0  %is_late = OpIEqual _ %tries 100000  %ends = OpLogicalOr _ %is_set %is_late  \
        OpBranchConditional %ends %go %spin ; here
        %go = OpLabel";
    finds(Deadlock, &with_data(), &shader(4, "", body));
    finds(Deadlock, &with_data().groups([3, 1, 1]), &shader(1, "", body));
}

#[test]
fn a_wait_for_an_invocation_that_computes_for_long_is_no_deadlock() {
    let body = format!(
        "%flag = OpAccessChain _ %data 0 9  %works = OpIEqual _ %x 1  OpBranchConditional %works %work %wait
        %wait = OpLabel  {WAIT}  OpBranch %end
        %work = OpLabel  %trip = OpCopyObject %uint 0
        %again = OpLabel  %trip = OpIAdd _ %trip 1  %more = OpULessThan _ %trip 300000  OpBranchConditional %more %again %done
        %done = OpLabel  OpAtomicStore %flag Device None %trip
        %end = OpLabel"
    );
    assert_clean(&with_data(), &shader(2, "", &body));
    assert_clean(&with_data().groups([2, 1, 1]), &shader(1, "", &body));
}
