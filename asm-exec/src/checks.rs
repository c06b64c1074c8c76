//! The operations that only the detectors need, and what those know about an access or a barrier.

use std::sync::Arc;

use foldhash::HashMap;

use crate::code::{GroupScope, Pointer};
use crate::finding::{Demand, Forbidden, Source};
use crate::lanes::Register;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Handle, Place};

/// The tables that the checks refer to.
#[derive(Default)]
pub struct CheckTables {
    pub sites: Vec<Site>,
    /// Whether a write must be made available and visible, as in Vulkan's memory model.
    pub needs_availability: bool,
    /// The narrowest scope of any atomic or barrier.
    pub narrowest_scope: Level,
    /// Whether the code looks at the result of some atomic.
    pub uses_atomic_results: bool,
    /// For each position in [`Memory::all`](crate::Memory::all), whether its accesses matter for races. They do not if nothing
    /// writes to it, or if all shared memory that is written is reached only by atomics that cannot race.
    pub is_tracked: Vec<bool>,
    /// Whether some [`Check::Together`] may want to know which branch has parted a group.
    pub wants_branches: bool,
    pub sources: Vec<Source>,
    /// The registers of undefined constants, each with its undefined bits and its position in `sources`.
    pub undefined_constants: Vec<(Register, u32, u32)>,
    /// The `Workgroup` variables that have no initializer, each with its first word.
    pub uninitialized: Vec<(u32, Uninitialized)>,
    /// By the number of a kernel's buffer: as [`Uninitialized::data_bits`].
    pub buffer_data_bits: HashMap<u32, Arc<[u32]>>,
    /// For each [`AliasUse::group`], whether two of its pointers can overlap at all.
    pub may_overlap: Vec<bool>,
}

pub enum Check {
    /// Makes these bits of some registers undefined, in the lanes where `when` is true.
    Undefine {
        when: Register,
        registers: Vec<(Register, u32)>,
        source: u32,
    },
    /// For a variable whose registers start at `first`.
    Uninitialize {
        first: Register,
        variable: Uninitialized,
    },
    /// It is undefined behaviour if `when` is true.
    Forbid {
        when: Register,
        what: Forbidden,
    },
    Pointer(PointerCheck),
    Alias(AliasUse),
    /// A function with `Restrict` parameters is entered.
    ForgetAliases {
        group: usize,
    },
    Uniform(Uniformity),
    /// All invocations of a group must be here. If `needs_lockstep`, it comes before they have waited for each other.
    Together {
        scope: GroupScope,
        needs_lockstep: bool,
    },
    Fence(Semantics),
    /// The memory ordering of a control barrier, once its invocations have waited for each other.
    Barrier {
        scope: GroupScope,
        semantics: Semantics,
    },
}

/// A variable that nothing has written yet.
#[derive(Clone)]
pub struct Uninitialized {
    pub size: u32,
    /// For each word, the bits that hold data and no padding. The list repeats.
    pub data_bits: Arc<[u32]>,
    /// Its position in [`CheckTables::sources`].
    pub source: u32,
}

impl Uninitialized {
    /// The undefined bits of each word.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        let bytes_left = (1..=self.size).rev().step_by(4);
        self.data_bits
            .iter()
            .cycle()
            .zip(bytes_left)
            .map(|(bits, left)| bits & u32::MAX >> (32 - 8 * left.min(4)))
    }
}

/// What a pointer must be for an access through it.
pub struct PointerCheck {
    pub pointer: Pointer,
    /// A power of two.
    pub alignment: u32,
    pub writes: bool,
    /// For a write: the decoration that forbids it, if one went into the pointer.
    pub read_only: Option<Handle>,
    /// Whether its object may be read-only, or may be a variable of a function that has returned.
    pub looks_at_object: bool,
}

/// An access through a variable or a parameter that is `Restrict`, or that must not overlap one that is.
#[derive(Clone, Copy)]
pub struct AliasUse {
    /// It is compared with the uses of the same group: those in one call of a function, or those of global memory.
    pub group: usize,
    pub pointer: Pointer,
    pub extent: u32,
    pub writes: bool,
    pub declaration: Id,
    pub is_restrict: bool,
}

/// Some registers must be the same in all active invocations of a group.
pub struct Uniformity {
    pub registers: Vec<Register>,
    /// The invocations of that group: a workgroup, or a power of two within one.
    pub size: usize,
    pub operand: Place,
    pub demand: Demand,
    /// Whether the invocations have not waited for each other, and so may be in different trips of a loop unless they run in lockstep.
    pub needs_lockstep: bool,
}

/// A memory scope, or the smallest group that holds two invocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Invocation,
    Subgroup,
    Workgroup,
    /// `QueueFamily`, `Device` and `CrossDevice`.
    #[default]
    Dispatch,
}

impl From<GroupScope> for Level {
    fn from(scope: GroupScope) -> Self {
        match scope {
            GroupScope::Subgroup => Self::Subgroup,
            GroupScope::Workgroup => Self::Workgroup,
        }
    }
}

/// The kinds of shared memory that semantics can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryClass {
    Buffer,
    Workgroup,
}

/// The memory scope and the memory semantics of a barrier or an atomic.
#[derive(Clone, Copy, Default)]
pub struct Semantics {
    pub scope: Level,
    /// For each [`MemoryClass`], whether it is named.
    pub classes: [bool; 2],
    pub acquires: bool,
    pub releases: bool,
    pub makes_available: bool,
    pub makes_visible: bool,
}

/// An instruction's access through one of its pointers.
#[derive(Clone, Copy)]
pub struct Site {
    pub pointer: Place,
    pub kind: AccessKind,
    /// Whether it lacks `NonPrivatePointer` under Vulkan's memory model. Nothing orders it then.
    pub is_private: bool,
    /// The scope in which it is atomic, or in which it makes its own write available or its own read visible.
    pub reach: Level,
    /// Those of an atomic.
    pub semantics: Semantics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// An atomic that reads and writes.
    AtomicUpdate,
}

impl AccessKind {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::AtomicRead | Self::AtomicUpdate)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite | Self::AtomicUpdate)
    }

    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }
}
