//! Works out what would order two accesses that race. It looks first for a barrier or an atomic that almost does.

use super::history::{Current, Record, Signal};
use super::knowledge::{Need, Needs};
use super::ordering::PassedBarrier;
use crate::checks::{Level, MemoryClass, Site};
use crate::code::GroupScope;
use crate::finding::Remedy;

/// An atomic read that has found the value of another invocation's atomic write.
#[derive(Clone, Copy)]
pub struct Received {
    pub signal: Signal,
    /// The position of the read's site.
    pub site: u32,
}

/// What the later of the two invocations has done before its access.
pub struct Past {
    /// The last barrier of its workgroup, and that of its subgroup.
    pub barriers: [Option<PassedBarrier>; 2],
    pub received: Option<Received>,
    /// Whether the earlier access has been released to it, and it has not acquired that.
    pub is_pending: bool,
}

pub fn remedy(earlier: Record, current: &Current<'_>, class: MemoryClass, past: &Past) -> Remedy {
    let sites = [&current.tables.sites[earlier.site as usize], current.site];
    let distance = current.agents.distance(earlier.agent, current.record.agent);
    let at = |site: &Site| site.pointer.instruction;
    if sites.iter().all(|site| site.kind.is_atomic()) {
        return Remedy::MemoryScope(at(sites[usize::from(sites[0].reach >= distance)]));
    }
    if current.happens_after(earlier) {
        let needs = current.needs(earlier, sites.map(|site| site.reach));
        let only_available = Needs { visibility: Need::Nothing, ..needs };
        return match sites.iter().find(|site| site.is_private) {
            Some(private) => Remedy::NonPrivate(at(private)),
            None if current.known.covers(current.agents, earlier.agent, earlier.time, only_available) => {
                Remedy::Visible(at(sites[1]))
            }
            None => Remedy::Available(at(sites[0])),
        };
    }
    if let Some(Received { signal, site }) = past.received {
        let [write, read] = [signal.site, site].map(|site| &current.tables.sites[site as usize]);
        if past.is_pending && !read.semantics.acquires {
            return Remedy::Acquire(at(read));
        } else if signal.agent == earlier.agent
            && signal.time < earlier.time
            && signal.reach[class as usize] >= distance
        {
            return Remedy::BeforeRelease(at(write));
        }
    }
    let of_atomics = |received: Received| of_atomics(received, current, class, distance);
    let mut between = past
        .barriers
        .iter()
        .flatten()
        .filter(|barrier| distance < Level::Dispatch && barrier.time >= earlier.time);
    let of_barriers = between.find_map(|barrier| of_barrier(barrier, class, distance));
    let fallback = match distance {
        _ if at(sites[0]) == at(sites[1]) && sites[0].kind == sites[1].kind => Remedy::Atomic,
        Level::Dispatch => Remedy::Dispatch,
        _ => Remedy::Barrier,
    };
    past.received
        .filter(|received| current.agents.distance(received.signal.agent, earlier.agent) < distance)
        .and_then(of_atomics)
        .or(of_barriers)
        .or_else(|| past.received.filter(|received| has_semantics(*received, current)).and_then(of_atomics))
        .unwrap_or(fallback)
}

/// Whether the two atomics seem meant to order something, and not only to count.
fn has_semantics(Received { signal, site }: Received, current: &Current<'_>) -> bool {
    let sites = &current.tables.sites;
    sites[signal.site as usize].semantics.releases || sites[site as usize].semantics.acquires
}

fn of_barrier(barrier: &PassedBarrier, class: MemoryClass, distance: Level) -> Option<Remedy> {
    let &PassedBarrier { instruction, scope, semantics, .. } = barrier;
    Some(match scope {
        GroupScope::Subgroup if distance > Level::Subgroup => Remedy::ExecutionScope(instruction),
        _ if !semantics.classes[class as usize] => Remedy::Class(instruction),
        _ if semantics.scope < distance => Remedy::MemoryScope(instruction),
        _ if !semantics.releases => Remedy::Release(instruction),
        _ if !semantics.acquires => Remedy::Acquire(instruction),
        _ => return None,
    })
}

fn of_atomics(
    received: Received,
    current: &Current<'_>,
    class: MemoryClass,
    distance: Level,
) -> Option<Remedy> {
    let [write, read] =
        [received.signal.site, received.site].map(|site| &current.tables.sites[site as usize]);
    let [writer, reader] = [write, read].map(|site| site.pointer.instruction);
    let is_released = received.signal.reach[class as usize] >= distance;
    Some(match is_released {
        _ if write.semantics.scope < distance => Remedy::MemoryScope(writer),
        _ if read.semantics.scope < distance => Remedy::MemoryScope(reader),
        false if write.semantics.releases => Remedy::Class(writer),
        false if received.signal.reach[class as usize] > Level::Invocation => Remedy::FenceScope(writer),
        false => Remedy::Release(writer),
        true if !read.semantics.acquires => Remedy::Acquire(reader),
        true if !read.semantics.classes[class as usize] => Remedy::Class(reader),
        true => return None,
    })
}
