//! Random programs that pass data through flags, fences and barriers, judged by a naive copy of Vulkan's memory model.

mod model;
mod program;

use std::sync::LazyLock;

use spirv_asm_run::Check;

use crate::support::seeds;
use crate::{checks, findings, shown, with_data};
use model::{Rules, races};
use program::{GROUPS, Program, SUBGROUP_SIZE};

/// What the model says of a program. The kinds of race are told apart so that a failing test names its cause.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Ordered,
    /// It has a race that the detector may miss, so either result is right.
    Excused,
    Race,
    /// Only [`Rules::ByProxy`] orders it.
    RaceDespiteProxy,
}

fn judge(program: &Program) -> Verdict {
    let races = |rules| races(&program.operations, rules);
    if races(Rules::Specified).is_empty() {
        return Verdict::Ordered;
    }
    match races(Rules::Lenient) {
        found if found.is_empty() => Verdict::Excused,
        _ if races(Rules::ByProxy).iter().any(|race| !race.is_across_access) => Verdict::Race,
        // The manual lists these misses: an access that a later one replaces, and a narrow scope in a chain.
        found if found.iter().all(|race| race.is_across_access) || program.has_narrow_scope() => {
            Verdict::Excused
        }
        _ => Verdict::RaceDespiteProxy,
    }
}

static PROGRAMS: LazyLock<Vec<(u64, Program, Verdict)>> = LazyLock::new(|| {
    let judged = seeds(2000).map(|(seed, mut random)| {
        let program = Program::random(&mut random);
        let verdict = judge(&program);
        (seed, program, verdict)
    });
    judged.collect()
});

/// Runs the programs with this verdict, which must be at least one in `rarity`. Shows the shortest that the executor gets wrong.
fn assert_agreement(verdict: Verdict, rarity: usize) {
    let chosen = Vec::from_iter(PROGRAMS.iter().filter(|(.., own)| *own == verdict));
    assert!(chosen.len() * rarity >= PROGRAMS.len(), "only {} programs are of this kind", chosen.len());
    let mut wrong = Vec::new();
    for (seed, program, _) in &chosen {
        let runner = with_data().groups([GROUPS, 1, 1]).subgroup_size(SUBGROUP_SIZE).seed(seed % 4);
        let text = program.text();
        let found = findings(&runner, &text);
        assert!(checks(&found).iter().all(|&check| check == Check::DataRace), "{}", shown(&found, &text));
        if found.is_empty() != (verdict == Verdict::Ordered) {
            wrong.push((program.operations.len(), seed, shown(&found, &text)));
        }
    }
    if let Some((_, seed, shortest)) = wrong.iter().min() {
        panic!(
            "{} of {} programs are misjudged; the shortest has seed {seed}:{shortest}",
            wrong.len(),
            chosen.len()
        );
    }
}

#[test]
fn a_program_that_the_memory_model_orders_has_no_race() {
    assert_agreement(Verdict::Ordered, 4);
}

#[test]
fn a_race_of_the_memory_model_is_found() {
    assert_agreement(Verdict::Race, 4);
}

/// "Availability and Visibility Semantics": the source scope of `MakeAvailable`, and the destination scope of `MakeVisible`,
/// hold only the agent that executes it.
#[test]
fn no_invocation_makes_a_write_available_or_visible_for_another() {
    assert_agreement(Verdict::RaceDespiteProxy, 1000);
}
