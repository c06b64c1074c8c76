//! Several findings in one run, turning them off, and runs with several schedules or subgroup sizes.

use serde_json::json;
use spirv_asm_run::Check::{self, *};
use spirv_asm_run::Runner;

use crate::twins::{Found, assert_clean, finds, twins};
use crate::{checks, findings, outcome_of, shader, when, with_data};

/// A line for each code with which a run ends by itself. Each is independent of the others.
const FAULTS: [(Check, &str); 7] = [
    (OutOfBounds, "%far = OpAccessChain _ %data 0 64  %nothing = OpLoad _ %far"),
    (DataRace, "%shared = OpAccessChain _ %data 0 10  OpStore %shared %x"),
    (SameValueRace, "%agreed = OpAccessChain _ %data 0 11  OpStore %agreed 7"),
    (UndefinedValue, "%bad = OpUndef %uint  OpStore %slot %bad"),
    (UndefinedBehavior, "%quotient = OpUDiv _ 1 %x"),
    (
        DivergentBarrier,
        "%some = OpIEqual _ %x 0  OpBranchConditional %some %then %after  %then = OpLabel  \
        OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory  %after = OpLabel",
    ),
    (NonUniform, "%taken = OpGroupNonUniformBroadcast %uint Subgroup %x %x"),
];

/// Runs a shader with all the faults, and asserts that it comes to its end.
#[track_caller]
fn checks_of_all_faults(runner: Runner) -> Vec<Check> {
    let lines = FAULTS.map(|(_, line)| line).join("\n");
    let text = shader(4, "", &format!("{lines}\n%result = OpIAdd _ %x 100  OpStore %slot %result"));
    let result = runner.run_file("test", &text);
    let outcome = outcome_of(&result, &text);
    assert_eq!(outcome.value("data").unwrap().as_array().unwrap()[..4], [100, 101, 102, 103]);
    checks(outcome.findings())
}

#[test]
fn the_run_goes_on_and_reports_each_cause_once() {
    assert_eq!(checks_of_all_faults(with_data()), FAULTS.map(|(check, _)| check));
    assert_eq!(checks_of_all_faults(with_data().schedules(4)), FAULTS.map(|(check, _)| check));
}

#[test]
fn allow_turns_off_one_code() {
    for (allowed, _) in FAULTS {
        let is_left = |&check: &Check| check != allowed;
        let expected = Vec::from_iter(FAULTS.map(|(check, _)| check).into_iter().filter(is_left));
        assert_eq!(checks_of_all_faults(with_data().allow(allowed)), expected, "{allowed:?}");
    }
}

#[test]
fn unchecked_turns_off_all() {
    assert_eq!(checks_of_all_faults(with_data().unchecked(true)), []);
}

#[test]
fn a_text_may_allow_a_code() {
    let text =
        shader(4, "; spvasm: --allow [[non_uniform => undefined_behavior]]", "%n = OpUDiv _ 1 %x ; here");
    finds(UndefinedBehavior, &with_data(), &text);
}

#[test]
fn an_allowed_deadlock_runs_into_the_timeout() {
    let body =
        "%spin = OpLabel  %seen = OpAtomicLoad %uint %slot Device None  %is_set = OpINotEqual _ %seen 0
        OpBranchConditional %is_set %go %spin  %go = OpLabel";
    let text = shader(4, "", body);
    Found::only(Deadlock, &with_data(), &text);
    for runner in [with_data().allow(Deadlock), with_data().unchecked(true)] {
        let error =
            runner.timeout(std::time::Duration::from_millis(200)).run_file("test", &text).unwrap_err();
        assert_eq!(Vec::from_iter(error.diagnostics().iter().map(|found| found.code())), ["timeout"]);
    }
}

#[test]
fn one_cause_is_counted_over_trips_invocations_and_workgroups() {
    let body = "%trip = OpCopyObject %uint 0
        %again = OpLabel  %by = OpUMod _ %trip 2  %by = OpIAdd _ %by [[0 => 1]]
        %n = OpUDiv _ %x %by ; here
        %trip = OpIAdd _ %trip 1  %more = OpULessThan _ %trip 6  OpBranchConditional %more %again %done  %done = OpLabel";
    finds(UndefinedBehavior, &with_data().groups([500, 1, 1]), &shader(10, "", body))
        .count(15000)
        .says("15000 times");
}

#[test]
fn one_undefined_value_that_matters_twice_is_one_finding() {
    let body = "%v = OpVariable %_ptr_Function_uint Function [[=> %uint_1]] ; there
        %n = OpLoad _ %v  OpStore %slot %n ; here
        %twice = OpIAdd _ %n %n  OpStore %slot %twice";
    finds(UndefinedValue, &with_data(), &shader(4, "", body)).count(8);
}

#[test]
fn one_missing_barrier_is_one_finding_for_all_the_reads_after_it() {
    let tile = "%tile = OpVariable %_ptr_Workgroup__arr_uint_uint_64 Workgroup";
    let read = |n| {
        format!(
            "%index = OpBitwiseXor _ %x {n}  %from{n} = OpAccessChain _ %tile %index  %n = OpLoad _ %from{n}  OpStore %slot %n ; there\n"
        )
    };
    let body = format!(
        "%own = OpAccessChain _ %tile %x  OpStore %own %x ; there
        [[=> OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory]]\n{}",
        [1, 2, 32].map(read).concat()
    );
    finds(DataRace, &with_data(), &shader(64, tile, &body));
}

#[test]
fn two_causes_of_one_code_are_two_findings() {
    let body = "%first = OpAccessChain _ %data 0 10  OpStore %first %x\n %second = OpAccessChain _ %data 0 11  OpStore %second %x";
    let found = findings(&with_data(), &shader(4, "", body));
    assert_eq!(Vec::from_iter(found.iter().map(|race| race.element().unwrap())), ["%data[10]", "%data[11]"]);
}

/// Each invocation draws a ticket, and writes to a shared cell only if the tickets are not in the order of the ids.
#[test]
fn schedules_find_a_race_that_depends_on_the_order_and_its_seed_repeats_it() {
    let overtaken = when(
        "overtaken",
        "OpINotEqual _ %ticket %x",
        "[[OpStore %cell => OpAtomicStore %cell Device None]] %x",
    );
    let body = format!(
        "%counter = OpAccessChain _ %data 0 0  %cell = OpAccessChain _ %data 0 1
        %ticket = OpAtomicIAdd %uint %counter Device None 1  {overtaken}"
    );
    for (width, groups) in [(4, 1), (1, 4), (64, 3)] {
        let [faulty, correct] = twins(&shader(width, "", &body));
        let runner = || with_data().groups([groups, 1, 1]);
        assert_clean(&runner(), &faulty);
        assert_clean(&runner().schedules(16), &correct);
        let found = Found::only(DataRace, &runner().schedules(16), &faulty);
        let seed = found.finding.seed();
        found.says(&format!("--seed {seed}"));
        assert_clean(&runner().schedules(seed as u32), &faulty);
        let repeated = Found::only(DataRace, &runner().seed(seed), &faulty).finding;
        assert_eq!(repeated.seed(), seed);
        assert_eq!(repeated.invocations(), found.finding.invocations());
        assert_eq!(repeated.count(), found.finding.count());
    }
}

#[test]
fn all_subgroup_sizes_find_a_race_that_only_small_subgroups_have() {
    let tile = "%tile = OpVariable %_ptr_Workgroup__arr_uint_uint_8 Workgroup";
    let body = "%own = OpAccessChain _ %tile %x  OpStore %own %x ; there
        OpControlBarrier [[Subgroup Subgroup => Workgroup Workgroup]] AcquireRelease|WorkgroupMemory
        %partner = OpBitwiseXor _ %x 2  %theirs = OpAccessChain _ %tile %partner  %n = OpLoad _ %theirs ; there";
    let text = shader(8, tile, body);
    assert_clean(&with_data(), &twins(&text)[0]);
    let found = finds(DataRace, &with_data().all_subgroup_sizes(), &text);
    let size = found.finding.subgroup_size().unwrap();
    assert!(size <= 2, "{size}");
    found.says(&format!("--subgroup-size {size}"));
}

#[test]
fn all_subgroup_sizes_fail_if_the_buffers_differ() {
    let body = "%sum = OpGroupNonUniformIAdd %uint Subgroup Reduce %uint_1  %is_first = OpGroupNonUniformElect %bool Subgroup
        %part = OpSelect _ %is_first %sum 0  %total = OpAccessChain _ %data 0 0
        %old = [[OpAtomicUMax => OpAtomicIAdd]] %uint %total Device None %part";
    let [faulty, correct] = twins(&shader(16, "", body));
    let runner = with_data().set("data", "zeros:1").all_subgroup_sizes();
    assert_eq!(runner.run_file("test", correct).unwrap().value("data").unwrap(), json!([16]));
    let error = runner.run_file("test", faulty).unwrap_err();
    assert!(error.to_string().contains("differ between subgroup sizes"), "{error}");
    assert!(error.outcome().unwrap().findings().is_empty());
}
