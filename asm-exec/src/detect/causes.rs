//! Joins the findings that have one cause.

use foldhash::{HashMap, HashSet};

use crate::finding::{Finding, Problem, Race, Reason, Remedy, UndefinedValue};
use spirv_asm_ir::Handle;

/// Races are one finding if they share an access, or a barrier or an atomic that fails to order them. A read of uninitialized
/// memory is left out if it races, since the write that it misses is then the other access.
pub fn join(findings: Vec<Finding>) -> Vec<Finding> {
    let racing = HashSet::from_iter(findings.iter().filter_map(race_of).flat_map(accesses_of));
    let leaders = leaders(&findings);
    let mut findings = Vec::from_iter(findings.into_iter().map(Some));
    for (position, leader) in leaders.into_iter().enumerate().filter(|&(position, leader)| position != leader)
    {
        if let (Some(follower), Some(leader)) = (findings[position].take(), &mut findings[leader]) {
            absorb(leader, follower);
        }
    }
    let follows_from_race = |finding: &Finding| match finding.problem {
        Problem::UndefinedValue(UndefinedValue { source, first_use: Some(read), .. }) => {
            source.reason == Reason::Uninitialized && racing.contains(&read)
        }
        _ => false,
    };
    findings.into_iter().flatten().filter(|finding| !follows_from_race(finding)).collect()
}

fn race_of(finding: &Finding) -> Option<&Race> {
    if let Problem::Race(race) = &finding.problem { Some(race) } else { None }
}

fn accesses_of(race: &Race) -> [Handle; 2] {
    race.accesses.map(|access| access.pointer.instruction)
}

/// For each finding, the position of the one that stands for its cause: the first, unless that is only of the same value.
fn leaders(findings: &[Finding]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut position: usize) -> usize {
        while parents[position] != position {
            parents[position] = parents[parents[position]];
            position = parents[position];
        }
        position
    }
    let rank =
        |position: usize| (race_of(&findings[position]).is_some_and(|race| race.is_same_value), position);
    let mut parents = Vec::from_iter(0..findings.len());
    let mut first_with = HashMap::default();
    for (position, finding) in findings.iter().enumerate() {
        let Some(race) = race_of(finding) else { continue };
        for instruction in accesses_of(race).into_iter().chain(race.remedy.instruction()) {
            let earlier = *first_with.entry(instruction).or_insert(position);
            let mut roots = [earlier, position].map(|member| root(&mut parents, member));
            roots.sort_by_key(|&root| rank(root));
            parents[roots[1]] = roots[0];
        }
    }
    (0..findings.len()).map(|position| root(&mut parents, position)).collect()
}

fn absorb(leader: &mut Finding, follower: Finding) {
    leader.count += follower.count;
    let (Problem::Race(leader), Problem::Race(follower)) = (&mut leader.problem, follower.problem) else {
        return;
    };
    // In `x += 1` the read races first, but the write also races with itself, which no barrier can prevent.
    if follower.remedy == Remedy::Atomic && leader.remedy.instruction().is_none() {
        leader.remedy = Remedy::Atomic;
    }
    let shown = accesses_of(leader);
    let pointers = follower.accesses.map(|access| access.pointer);
    leader.others.extend(pointers.into_iter().filter(|pointer| !shown.contains(&pointer.instruction)));
}
