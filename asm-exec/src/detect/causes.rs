//! Joins the findings that have one cause.

use foldhash::{HashMap, HashSet};

use crate::finding::{Behavior, Finding, Problem, Race, Reason, Remedy, UndefinedValue};
use spirv_asm_ir::Handle;

/// Races are one finding if they share an access, or a barrier or an atomic that fails to order them. So are all reads of one
/// uninitialized variable. Such a read is left out if it races, since the write that it misses is then the other access, and if
/// its pointer dangles.
pub fn join(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut explained = HashSet::from_iter(findings.iter().filter_map(race_of).flat_map(accesses_of));
    let dangling = findings
        .iter()
        .filter(|finding| matches!(finding.problem, Problem::UndefinedBehavior(Behavior::Dangling(_))));
    explained.extend(dangling.map(|finding| finding.place.instruction));
    findings.retain(|finding| match finding.problem {
        Problem::UndefinedValue(UndefinedValue { source, first_use: Some(read), .. }) => {
            source.reason != Reason::Uninitialized || !explained.contains(&read)
        }
        _ => true,
    });
    let leaders = leaders(&findings);
    let mut findings = Vec::from_iter(findings.into_iter().map(Some));
    for (position, leader) in leaders.into_iter().enumerate().filter(|&(position, leader)| position != leader)
    {
        if let (Some(follower), Some(leader)) = (findings[position].take(), &mut findings[leader]) {
            absorb(leader, follower);
        }
    }
    findings.into_iter().flatten().collect()
}

/// The instructions that a finding has in common with others of its cause. The flag keeps races and values apart.
fn causes_of(finding: &Finding) -> Vec<(Handle, bool)> {
    match &finding.problem {
        Problem::Race(race) => {
            accesses_of(race).into_iter().chain(race.remedy.instruction()).map(|at| (at, true)).collect()
        }
        // One `OpUndef` may stand in many places that have nothing to do with each other.
        Problem::UndefinedValue(value) if value.source.reason != Reason::Undef => {
            vec![(value.source.instruction, false)]
        }
        _ => Vec::new(),
    }
}

fn race_of(finding: &Finding) -> Option<&Race> {
    if let Problem::Race(race) = &finding.problem { Some(race) } else { None }
}

fn accesses_of(race: &Race) -> [Handle; 2] {
    race.accesses.map(|access| access.pointer.instruction)
}

/// For each finding, the position of the one that stands for its cause: the first, unless that only writes the same
/// value, or unless a barrier would fix that one and not the others.
fn leaders(findings: &[Finding]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut position: usize) -> usize {
        while parents[position] != position {
            parents[position] = parents[parents[position]];
            position = parents[position];
        }
        position
    }
    let rank = |position: usize| {
        let race = race_of(&findings[position]);
        (
            race.is_some_and(|race| race.is_same_value),
            race.is_some_and(|race| race.remedy == Remedy::Barrier),
            position,
        )
    };
    let mut parents = Vec::from_iter(0..findings.len());
    let mut first_with = HashMap::default();
    for (position, finding) in findings.iter().enumerate() {
        for cause in causes_of(finding) {
            let earlier = *first_with.entry(cause).or_insert(position);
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
