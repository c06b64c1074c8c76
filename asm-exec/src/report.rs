//! What a dispatch shows, beside its buffers.

use crate::finding::Finding;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Handle, Place};

#[derive(Default)]
pub struct Report {
    /// In the order in which the probes ran.
    pub seen: Vec<Seen>,
    /// In the order in which the calls ran.
    pub printed: Vec<Printed>,
    /// Whether some values or prints found no room.
    pub has_overflowed: bool,
    /// One for each place.
    pub faults: Vec<Fault>,
    /// Those of the other detectors, in the order in which they first happened.
    pub findings: Vec<Finding>,
    /// Set if some accesses were not looked at for races.
    pub race_limit: Option<RaceLimit>,
    /// The invocation that last wrote to [`Control::watched_byte`](crate::Control::watched_byte).
    pub last_writer: Option<[u32; 3]>,
    /// Set if the deadline or a deadlock came before the end.
    pub stopped: Option<Stopped>,
}

/// Why the race detector has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RaceLimit {
    /// It has taken [`MAX_HISTORY_BYTES`](crate::MAX_HISTORY_BYTES).
    Memory,
    /// So many invocations synchronize with so many others that its cost would no longer grow linearly.
    Synchronization,
}

/// One execution of a probe.
pub struct Seen {
    /// Its position among the probes.
    pub probe: usize,
    /// The global invocation id.
    pub invocation: [u32; 3],
    pub bytes: Vec<u8>,
}

/// One call of a kernel's `printf`.
pub struct Printed {
    pub invocation: [u32; 3],
    pub format: Vec<u8>,
    pub arguments: Vec<PrintArgument>,
}

pub enum PrintArgument {
    /// The bits of each component.
    Numbers(Scalar, Vec<u64>),
    /// `text` is the string that it points to, if that is in a program-scope variable.
    Pointer { address: u64, text: Option<Vec<u8>> },
}

/// An access out of bounds. An invocation counts only for its first, since later ones may follow from it.
#[derive(Clone, Copy)]
pub struct Fault {
    pub outside: Outside,
    /// The variable or the argument that is accessed.
    pub root: Option<Id>,
    /// The index at fault, or else the pointer.
    pub place: Place,
    /// The pointer operand of the access, if `place` is in another instruction.
    pub access: Option<Place>,
    /// The first invocation that does it, with x changing fastest.
    pub invocation: [u32; 3],
    /// How many do.
    pub invocations: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    /// `noun` is such as "an array".
    Index { noun: &'static str, index: i128, length: u64 },
    /// `count` bytes from `offset` on do not all lie among the `size` bytes of a variable or a buffer.
    Bytes { offset: i64, count: u64, size: u64 },
    /// It lies in no memory.
    Address(u64),
}

/// Where a dispatch was at its deadline, or in a deadlock.
pub struct Stopped {
    pub is_deadlock: bool,
    /// Those that do not wait come first, and then those with the most invocations.
    pub positions: Vec<Position>,
    pub finished_groups: u64,
    pub groups: u64,
}

/// The invocations that stand at one instruction.
#[derive(Clone, Copy)]
pub struct Position {
    pub instruction: Handle,
    /// Whether they wait there for others: at a barrier, or to reconverge.
    pub is_waiting: bool,
    /// The first of them.
    pub invocation: [u32; 3],
    pub invocations: u64,
}

/// Orders global invocation ids with x changing fastest.
pub fn rank([x, y, z]: [u32; 3]) -> [u32; 3] {
    [z, y, x]
}
