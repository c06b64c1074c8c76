//! What the detectors find.

use crate::checks::{AccessKind, Level, MemoryClass};
use crate::code::GroupScope;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Handle, Place};

/// Which detectors are on.
#[derive(Clone, Copy, Default)]
pub struct Detectors {
    /// A bad access reads zero and writes nothing in either case.
    pub bounds: bool,
    pub races: bool,
    pub undefined_values: bool,
    pub undefined_behavior: bool,
    pub divergent_barriers: bool,
    pub uniformity: bool,
    pub deadlocks: bool,
}

impl Detectors {
    pub const ALL: Self = Self {
        bounds: true,
        races: true,
        undefined_values: true,
        undefined_behavior: true,
        divergent_barriers: true,
        uniformity: true,
        deadlocks: true,
    };
}

/// All that has gone wrong for one cause. It describes the first time.
pub struct Finding {
    pub place: Place,
    /// The global invocation id.
    pub invocation: [u32; 3],
    /// How often it has happened: once for each invocation, or for each group that has not acted as one.
    pub count: u64,
    pub problem: Problem,
}

pub enum Problem {
    Race(Box<Race>),
    UndefinedValue(UndefinedValue),
    UndefinedBehavior(Behavior),
    Divergence(Divergence),
    NonUniform {
        demand: Demand,
        /// An invocation that has another value.
        other: [u32; 3],
    },
}

pub struct UndefinedValue {
    pub source: Source,
    /// The instruction that first took the value, such as the load of an uninitialized variable.
    pub first_use: Option<Handle>,
    pub effect: Effect,
}

/// Something that is undefined to do.
pub enum Behavior {
    Forbidden(Forbidden),
    ReadOnly {
        element: Element,
        /// The decoration or the declaration that says so.
        reason: Handle,
    },
    Misaligned {
        element: Element,
        alignment: u32,
    },
    /// The element's function has returned.
    Dangling(Element),
    Overlap {
        element: Element,
        /// The pointer of the earlier access.
        earlier: Place,
        /// What the two pointers come from. The first is `Restrict`.
        declarations: [Id; 2],
    },
}

/// What an instruction must not do with its operands, or at all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forbidden {
    DivisionByZero,
    /// Of the lowest signed integer by -1.
    DivisionOverflow,
    SignedWrap,
    UnsignedWrap,
    FalseAssumption,
    Unreachable,
    /// A cluster that is larger than the subgroup.
    LargeCluster,
}

/// Only a part of a group has come to a barrier or a group operation.
pub struct Divergence {
    pub scope: GroupScope,
    pub arrived: usize,
    pub size: usize,
    /// The first invocation of the group that has not arrived.
    pub missing: [u32; 3],
    /// The branch at which they have parted.
    pub branch: Option<Handle>,
}

/// Some bytes of a variable or a buffer.
#[derive(Clone, Copy)]
pub struct Element {
    /// `None` for a buffer that only an address leads to.
    pub root: Option<Id>,
    /// Its position in an array of buffers, or in [`Launch::addressed`](crate::Launch::addressed).
    pub buffer: usize,
    pub offset: u64,
    pub bytes: u32,
}

/// Where an undefined value is made.
#[derive(Clone, Copy)]
pub struct Source {
    pub instruction: Handle,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The instruction is a variable or a parameter whose memory nothing has written.
    Uninitialized,
    /// The instruction is an `OpUndef`.
    Undef,
    /// Its operands are such that its result is undefined, as this text says.
    Operands(&'static str),
    /// It has done what it must not, in a kernel. LLVM moves arithmetic that promises no overflow out of the branch that
    /// ensures this, so it counts only once the result matters.
    Speculated(Forbidden),
}

/// How an undefined value has come to matter.
#[derive(Clone, Copy)]
pub enum Effect {
    Branch,
    Address,
    Stored(Element),
}

/// Why an operand must be uniform.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// It is a pointer into an array of buffers, and is not `NonUniform`.
    Descriptor,
    PushConstantIndex,
    /// A decoration promises it.
    Decoration(GroupScope),
    /// The instruction takes one value for the whole group, which is such as "subgroup".
    Operand(&'static str),
}

pub struct Race {
    pub element: Element,
    pub class: MemoryClass,
    /// In the order in which they ran.
    pub accesses: [RacingAccess; 2],
    /// The smallest group that holds both invocations.
    pub distance: Level,
    /// Whether both only write, and the same value.
    pub is_same_value: bool,
    pub remedy: Remedy,
    /// The pointers of further accesses that race for the same cause.
    pub others: Vec<Place>,
}

#[derive(Clone, Copy)]
pub struct RacingAccess {
    pub pointer: Place,
    pub kind: AccessKind,
    pub invocation: [u32; 3],
}

/// What would order two accesses. An instruction in it is the barrier, the atomic or the access to change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    Barrier,
    /// Both invocations write at one instruction, so no barrier can stand between them.
    Atomic,
    /// They are in different workgroups, which no barrier orders.
    Dispatch,
    /// Its semantics lack the class of the memory.
    Class(Handle),
    MemoryScope(Handle),
    ExecutionScope(Handle),
    /// That of a memory barrier before this atomic.
    FenceScope(Handle),
    /// The earlier access comes only after this atomic.
    BeforeRelease(Handle),
    Release(Handle),
    Acquire(Handle),
    NonPrivate(Handle),
    Available(Handle),
    Visible(Handle),
}

impl Remedy {
    pub fn instruction(self) -> Option<Handle> {
        use Remedy::*;
        match self {
            Barrier | Atomic | Dispatch => None,
            Class(at) | MemoryScope(at) | ExecutionScope(at) | FenceScope(at) | BeforeRelease(at)
            | Release(at) | Acquire(at) | NonPrivate(at) | Available(at) | Visible(at) => Some(at),
        }
    }
}
