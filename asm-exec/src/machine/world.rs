//! The memory, the log and the race histories, which outlast a batch.

use std::sync::atomic::AtomicU32;
use std::time::Instant;

use super::{Log, Marks};
use crate::detect::history::{History, Room};

/// All that the batches of one thread share.
pub struct World<'w> {
    pub buffers: &'w [&'w [AtomicU32]],
    /// Present while other threads run too.
    pub marks: Option<Marks<'w>>,
    /// Whether something has happened whose order among the batches matters.
    pub is_order_dependent: bool,
    /// Whether nothing will ever change, unless some invocations go on without those of their subgroup that spin.
    pub is_stalled: bool,
    pub log: Log,
    pub deadline: Option<Instant>,
    /// A position in `buffers`, and a byte of that buffer.
    pub watched_byte: Option<(usize, u32)>,
    /// For each buffer.
    pub histories: Vec<History>,
    pub room: Room,
    /// What joining clocks may still cost. It counts from the first release through a buffer.
    pub clock_budget: Option<u64>,
}

impl<'w> World<'w> {
    /// One that logs no values and no prints. `history_bytes` is what the race detector may take.
    pub fn new(buffers: &'w [&'w [AtomicU32]], deadline: Option<Instant>, history_bytes: u64) -> Self {
        Self {
            buffers,
            marks: None,
            is_order_dependent: false,
            is_stalled: false,
            log: Log::default(),
            deadline,
            watched_byte: None,
            histories: buffers.iter().map(|_| History::default()).collect(),
            room: Room::new(history_bytes),
            clock_budget: None,
        }
    }
}
