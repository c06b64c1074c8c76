//! Reads the log after a run.

use std::collections::BTreeMap;

use super::Instrumented;
use super::bounds::{Bound, BoundedValue, Length};
use super::log::*;
use crate::finding::{Facts, Finding};
use crate::program::Program;
use crate::program::findings::Draft;
use spirv_asm_core::Check;
use spirv_asm_core::diagnostic::{Error, Message, Span};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::sign_extended;
use spirv_asm_exec::RaceLimit;

/// What the added code has written.
#[derive(Default)]
pub struct Logged {
    /// By invocation, and for each in the order in which it ran.
    pub seen: Vec<Seen>,
    /// Whether some values or prints found no room.
    pub has_overflowed: bool,
    /// They do not know their dispatch yet. A driver finds only indexes out of bounds.
    pub findings: Vec<Finding>,
    /// How many more there were.
    pub omitted_findings: usize,
    /// The rest comes only from the executor. This is what a kernel's `printf` has printed.
    pub printed: String,
    /// Set if the time ran out.
    pub stopped: Option<Error>,
    /// Set if the race detector has stopped early.
    pub race_limit: Option<RaceLimit>,
    /// The invocation that last wrote to the byte that is watched.
    pub last_writer: Option<[u32; 3]>,
}

/// One execution of a probe.
pub struct Seen {
    /// Its position in [`Instrumented::probes`].
    pub probe: usize,
    /// The global invocation id.
    pub invocation: [u32; 3],
    pub bytes: Vec<u8>,
    /// On the executor, how many were logged before it in the dispatch.
    pub turn: usize,
}

/// An access out of bounds, as a driver's log or the executor has found it.
pub(super) struct BadAccess {
    pub check: Check,
    /// Such as "index 4 is outside an array of length 4".
    pub what: String,
    /// The variable or the argument, where that is known.
    pub root: Option<Id>,
    pub span: Span,
    /// The access, if `span` is in another instruction.
    pub access: Option<Span>,
    /// The first that does it, and how many do.
    pub invocation: [u32; 3],
    pub invocations: u64,
    pub is_count_complete: bool,
}

impl BadAccess {
    pub fn draft(self, program: &Program) -> Draft {
        let [x, y, z] = self.invocation;
        let within = self.root.map(|root| format!(" in {}", program.source().name(root))).unwrap_or_default();
        let mut message = Message::new(format!("{}{within}, in invocation {x},{y},{z}", self.what));
        if let Some(access) = self.access {
            message = message.related(access, "memory is reached through it here");
        }
        let at_least = if self.is_count_complete { "" } else { "at least " };
        let message = match self.invocations - 1 {
            0 => message,
            1 => message.note(format!("{at_least}1 more invocation does the same")),
            others => message.note(format!("{at_least}{others} more invocations do the same")),
        };
        let facts = Facts {
            count: self.invocations,
            invocations: vec![self.invocation],
            element: None,
            causes: vec![self.span],
        };
        Draft { check: self.check, span: self.span, message, facts }
    }
}

pub(super) fn bad_index(index: i128, noun: &str, length: Option<u64>) -> String {
    let length = length.map(|length| format!(" of length {length}")).unwrap_or_default();
    format!("index {index} is outside {noun}{length}")
}

#[derive(Clone, Copy)]
struct Fault {
    bound: usize,
    invocation: u32,
    index: u64,
}

impl Instrumented {
    /// `bytes` may lack the zeros in which the log ends. Without checks a module can damage it, so nothing in
    /// it is trusted.
    pub fn read_log(&self, bytes: &[u8]) -> Logged {
        let word = |position: u32| {
            u32::from_le_bytes(std::array::from_fn(|at| {
                bytes.get(4 * position as usize + at).copied().unwrap_or(0)
            }))
        };
        let mut chunks = Vec::new();
        let mut start = FIRST_CHUNK;
        while let length @ CHUNK_HEADER_WORDS..=ROOM_FOR_CHUNKS = word(start + 1) {
            chunks.push((word(start), start + CHUNK_HEADER_WORDS..start + length));
            start += length;
        }
        chunks.sort_by_key(|&(invocation, _)| invocation);
        let mut seen = Vec::new();
        for (invocation, chunk) in chunks {
            let mut words = chunk.map(word);
            let mut next = words.next();
            while let Some(number) = next
                && let Some(probe) = self.probes.get(number as usize)
            {
                let count = probe.shapes.iter().map(|shape| shape.size as usize / 4).sum();
                let bytes = words.by_ref().take(count).flat_map(u32::to_le_bytes).collect();
                seen.push(Seen {
                    probe: number as usize,
                    invocation: self.global_id(invocation),
                    bytes,
                    turn: 0,
                });
                let has_follower = self.probes.get(number as usize + 1).is_some_and(|next| next.follows);
                next = if has_follower && words.len() > 0 { Some(number + 1) } else { words.next() };
            }
        }
        let has_overflowed = word(CHUNK_COUNTER) > ROOM_FOR_CHUNKS;
        let (findings, omitted_findings) = self.program.locate_findings(self.faults(&word));
        Logged { seen, has_overflowed, findings, omitted_findings, ..Logged::default() }
    }

    fn faults(&self, word: &dyn Fn(u32) -> u32) -> Vec<Draft> {
        let fault = |position: u32| {
            let [number, invocation, low, high] =
                std::array::from_fn(|at| word(FIRST_FAULT + position * FAULT_WORDS + at as u32));
            let bound = (number as usize).checked_sub(1).filter(|&bound| bound < self.bounds.len())?;
            Some(Fault { bound, invocation, index: u64::from(low) | u64::from(high) << 32 })
        };
        let count = word(FAULT_COUNTER);
        let mut faults = Vec::from_iter((0..count.min(MOST_FAULTS)).filter_map(fault));
        faults.sort_by_key(|fault| fault.invocation);
        let mut by_bound = BTreeMap::new();
        for fault in faults {
            by_bound.entry(fault.bound).or_insert((fault, 0)).1 += 1;
        }
        let mut drafts = Vec::new();
        for (first, invocations) in by_bound.into_values() {
            let bound = &self.bounds[first.bound];
            let access = BadAccess {
                check: Check::OutOfBounds,
                what: self.describe(bound, first),
                root: bound.root,
                span: bound.span,
                access: bound.access,
                invocation: self.global_id(first.invocation),
                invocations,
                is_count_complete: count <= MOST_FAULTS,
            };
            drafts.push(access.draft(&self.program));
        }
        drafts
    }

    fn describe(&self, bound: &Bound, fault: Fault) -> String {
        let (length, index_bits) = match (bound.length, bound.subject) {
            (Length::Known(length), _) => (Some(length), fault.index),
            (Length::Measured(..), BoundedValue::Index { width: ..=32, .. }) => {
                (Some(fault.index >> 32), fault.index & u64::from(u32::MAX))
            }
            (Length::Measured(..), _) => (None, fault.index),
        };
        let (noun, index) = match bound.subject {
            BoundedValue::Index { noun, width, is_signed, .. } if is_signed || width < 32 => {
                (noun, i128::from(sign_extended(index_bits, width.max(32))))
            }
            BoundedValue::Index { noun, .. } => (noun, index_bits.into()),
            BoundedValue::Address { stride, access_size, .. } => {
                let width = self.needs.address_bits.unwrap_or(32);
                let offset = i128::from(sign_extended(fault.index, width));
                let furthest = if offset < 0 { offset } else { offset + i128::from(access_size) - 1 };
                let first = offset.div_euclid(stride.into());
                let starts_outside = Some(first) >= length.map(i128::from);
                ("an array", if starts_outside { first } else { furthest.div_euclid(stride.into()) })
            }
        };
        bad_index(index, noun, length)
    }

    fn global_id(&self, position: u32) -> [u32; 3] {
        let [width, height, _] = self.invocations;
        [position % width, position / width % height, position / width / height]
    }
}
