//! A lowered entry point: flat operations on numbered registers.
//!
//! A function's blocks are laid out so that whatever can still lead to a place of reconvergence stands before that place.
//! So always running the invocations that are furthest behind gives maximal reconvergence.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::checks::{Check, CheckTables};
use crate::detect::undefined::UndefinedNumber;
use crate::finding::Detectors;
use crate::lanes::{Pair, Register};
use crate::math::Function;
use crate::objects::{Objects, Property, Space};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Handle, Place};

pub struct Code {
    pub operations: Vec<Operation>,
    /// For each operation, the instruction that it comes from.
    pub origins: Vec<Handle>,
    /// For each operation and for the end, the sum of [`Operation::work`] before it.
    pub work_before: Vec<u64>,
    /// The position of each label.
    pub labels: Vec<u32>,
    pub start: Label,
    pub register_count: u32,
    pub constants: Vec<(Register, u32)>,
    pub objects: Objects,
    pub indexes: Vec<IndexSite>,
    pub program_variables: Arc<[ProgramVariable]>,
    /// The positions in [`Memory::all`](crate::Memory::all) that the module says it may write to.
    pub writable: Vec<usize>,
    /// The memory of one workgroup. It is a multiple of 4.
    pub workgroup_bytes: u32,
    pub grid: Grid,
    /// Whether an operation can tell which invocations of a subgroup are together.
    pub observes_convergence: bool,
    /// Whether it has an operation for which the order of workgroups matters.
    pub needs_one_thread: bool,
    pub logged_invocation: Option<[u32; 3]>,
    pub detectors: Detectors,
    pub tables: CheckTables,
    /// See [`Launch::seed`](crate::Launch::seed).
    pub seed: u64,
}

/// The sizes of a dispatch. A batch has its workgroups one after the other, without lanes between them.
#[derive(Clone, Copy)]
pub struct Grid {
    pub groups: [u32; 3],
    pub local: [u32; 3],
    pub subgroup_size: u32,
    pub groups_per_batch: u32,
}

impl Grid {
    pub fn workgroup_size(self) -> usize {
        self.local.iter().map(|&size| size as usize).product()
    }

    pub fn group_count(self) -> u32 {
        self.groups.iter().product()
    }

    pub fn batch_count(self) -> u32 {
        self.group_count().div_ceil(self.groups_per_batch)
    }

    pub fn lanes(self) -> usize {
        self.workgroup_size() * self.groups_per_batch as usize
    }

    /// The invocations of a whole group of this scope.
    pub fn size_of(self, scope: GroupScope) -> usize {
        match scope {
            GroupScope::Subgroup => self.subgroup_size as usize,
            GroupScope::Workgroup => self.workgroup_size(),
        }
    }

    /// The lanes of each group in a batch. A workgroup's last subgroup may be smaller.
    pub fn groups_of(self, scope: GroupScope) -> impl Iterator<Item = Range<usize>> {
        self.groups_of_size(self.size_of(scope))
    }

    /// Likewise for groups of any size within a workgroup.
    pub fn groups_of_size(self, size: usize) -> impl Iterator<Item = Range<usize>> {
        let workgroup_size = self.workgroup_size();
        (0..self.lanes()).step_by(workgroup_size).flat_map(move |first| {
            let end = first + workgroup_size;
            (first..end).step_by(size).map(move |start| start..end.min(start + size))
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupScope {
    Subgroup,
    Workgroup,
}

impl GroupScope {
    /// What a message calls such a group.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Subgroup => "subgroup",
            Self::Workgroup => "workgroup",
        }
    }
}

/// A kernel's variable in `CrossWorkgroup` or `UniformConstant` memory.
#[derive(PartialEq, Eq)]
pub struct ProgramVariable {
    pub size: usize,
    /// Zeros follow these bytes.
    pub initial: Vec<u8>,
}

/// An index into [`Code::labels`].
#[derive(Clone, Copy)]
pub struct Label(pub u32);

pub enum Operation {
    Compute {
        function: Function,
        operands: SmallVec<[Pair; 4]>,
        result: Pair,
    },
    /// One after the other.
    Copy(Vec<Move>),
    /// Sets registers to zero.
    Clear {
        first: Register,
        count: u32,
    },
    Index(Box<Index>),
    /// Reports the bad index that `blame` names, if it names one.
    CheckIndex {
        blame: Register,
    },
    Describe {
        object: Register,
        property: Property,
        result: Register,
    },
    ToAddress {
        object: Register,
        offset: Pair,
        address: Pair,
    },
    FromAddress {
        address: Pair,
        object: Register,
        offset: Pair,
    },
    Load(Box<Access>),
    Store(Box<Access>),
    CopyBytes(Box<ByteCopy>),
    Atomic(Box<Atomic>),
    /// Says that the invocations look at memory which they may be waiting for another to change.
    Poll {
        is_of_buffer: bool,
    },
    /// Waits for the invocations of the subgroup that were left behind in a spin.
    AwaitSleepers,
    Collective(Box<Collective>),
    Clock {
        result: Pair,
    },
    Log {
        probe: usize,
        overhead: usize,
        words: Vec<Register>,
    },
    Print {
        format: Pointer,
        arguments: Vec<Printable>,
    },
    Check(Box<Check>),
    Flow(Flow),
}

/// The operations after which other invocations may get their turn.
pub enum Flow {
    Jump(Edge),
    /// The first edge is for true.
    Branch {
        condition: Register,
        edges: Box<[Edge; 2]>,
    },
    /// `cases` are sorted, and hold positions in `edges`. The first edge is the default.
    Switch {
        selector: Pair,
        cases: Vec<(u64, usize)>,
        edges: Vec<Edge>,
    },
    /// Goes on to the next operation, together with any invocations that stand there.
    Meet,
    Call(Label),
    Return,
    /// Ends the invocations.
    Exit,
    /// Waits for the whole workgroup.
    Barrier,
    /// Lets a seeded schedule hold some invocations back.
    Preempt,
}

pub struct Edge {
    pub target: Label,
    /// The values of the target's phis, to be copied one after the other.
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: Register,
    pub to: Register,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: Register,
    /// Signed, in bytes.
    pub offset: Pair,
    /// 0, or [`Self::SKIPPED`], or one more than the position in [`Code::indexes`] of a bad index that went into the pointer.
    /// A bad index is no mistake until memory is reached through it.
    pub blame: Register,
    /// The operand that the pointer is.
    pub place: Place,
    /// The index to point at if it lies outside its object, where an access chain has made it.
    pub step: Option<Place>,
    /// Where its object lies, if that is known.
    pub space: Option<Space>,
    /// Whether an instruction of the module goes through it. The detectors pass over the executor's own accesses.
    pub is_checked: bool,
    /// Whether that instruction is `OpCopyMemorySized`.
    pub copies_bytes: bool,
}

impl Pointer {
    /// The blame of a pointer that reaches nothing, and is no mistake.
    pub const SKIPPED: u32 = u32::MAX;

    pub fn registers(&self) -> [Register; 4] {
        [self.object, self.offset.low, self.offset.high, self.blame]
    }
}

/// Adds a multiple of an index to an offset, and compares the index with a length.
pub struct Index {
    pub offset: Pair,
    /// A constant that is added too.
    pub displacement: u64,
    pub blame: Register,
    pub index: Pair,
    pub length: Register,
    pub stride: u32,
    /// Its position in [`Code::indexes`].
    pub site: u32,
    pub new_offset: Pair,
    pub new_blame: Register,
}

pub struct IndexSite {
    pub place: Place,
    /// What it is an index into, such as "an array".
    pub noun: &'static str,
    /// Whether the index has a high word. If not, its low word has the sign.
    pub is_wide: bool,
    /// Whether a message shows it as signed.
    pub is_signed: bool,
}

/// A load or a store of one value.
pub struct Access {
    pub pointer: Pointer,
    pub parts: Vec<Part>,
    /// The bytes from the pointer to the end of the last part.
    pub extent: u32,
    /// The alignment of the pointer at which every part lies within one word. `None` if there is none.
    pub alignment: Option<u32>,
    /// Its position in [`CheckTables::sites`], if it may race.
    pub site: Option<u32>,
}

/// The 1, 2 or 4 bytes of memory that belong to a register.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: u32,
    pub bytes: u32,
    pub register: Register,
}

/// Copies `count` elements of `size` bytes. The strides are in bytes.
pub struct ByteCopy {
    pub target: Pointer,
    pub source: Pointer,
    pub size: Pair,
    pub count: Pair,
    pub target_stride: Pair,
    pub source_stride: Pair,
    /// As [`Access::site`].
    pub target_site: Option<u32>,
    pub source_site: Option<u32>,
}

pub struct Atomic {
    /// It has no parts.
    pub access: Access,
    /// The new value, from the old one and the operands. A load has none.
    pub update: Option<Function>,
    pub operands: [Pair; 2],
    /// It takes the old value.
    pub result: Pair,
    /// Whether the code looks at that value. A compare-and-exchange always counts as doing so.
    pub is_result_used: bool,
    /// For a compare-and-exchange that may race: its site when the values differ, and it only reads.
    pub unequal_site: Option<u32>,
}

impl Atomic {
    /// From the old value and the operands. `None` if memory stays as it is.
    #[inline]
    pub fn new_value(&self, values: [u64; 3]) -> Option<u64> {
        Some(self.update.as_ref()?.apply(&values)).filter(|&new| new != values[0])
    }
}

/// An operation on the values of all active invocations of a group.
pub struct Collective {
    pub scope: GroupScope,
    pub operands: Vec<Pair>,
    pub results: Vec<Pair>,
    pub function: GroupFunction,
    /// The value of a result for which the function gives none, if that is looked for.
    pub undefined: Option<UndefinedNumber>,
}

pub type GroupFunction = Arc<dyn Fn(&mut Group) + Send + Sync>;

/// The values of one group in a [`Collective`]. An invocation goes by its position in the group.
#[derive(Clone, Default)]
pub struct Group {
    /// The invocations that a whole group has.
    pub size: usize,
    /// In order. There is at least one.
    pub active: Vec<usize>,
    /// Operand after operand, with `size` values each. Those of inactive invocations are zero.
    pub operands: Vec<u64>,
    /// Likewise. They start as zero.
    pub results: Vec<u64>,
    /// The invocations whose results are undefined.
    pub without_result: Vec<usize>,
    /// If the results are just the last operands of other invocations: for each active invocation, which that is.
    pub sources: Vec<usize>,
}

impl Group {
    /// Zero for an invocation that is inactive or outside the group.
    pub fn operand(&self, operand: usize, invocation: usize) -> u64 {
        if invocation < self.size { self.operands[operand * self.size + invocation] } else { 0 }
    }

    pub fn is_active(&self, invocation: usize) -> bool {
        self.active.get(invocation) == Some(&invocation) || self.active.binary_search(&invocation).is_ok()
    }

    /// Notes the active invocations for which `is_undefined` is true.
    pub fn leave_undefined(&mut self, is_undefined: impl Fn(&Self, usize) -> bool) {
        for position in 0..self.active.len() {
            let invocation = self.active[position];
            if is_undefined(self, invocation) {
                self.without_result.push(invocation);
            }
        }
    }

    /// Gives each active invocation its value of one result.
    pub fn give(&mut self, result: usize, mut value: impl FnMut(&Self, usize) -> u64) {
        for position in 0..self.active.len() {
            let invocation = self.active[position];
            self.results[result * self.size + invocation] = value(self, invocation);
        }
    }
}

/// An argument of a kernel's `printf`.
pub enum Printable {
    Numbers(Scalar, Vec<Pair>),
    Pointer(Pointer),
}

impl Operation {
    /// Roughly how many simple operations it costs. The clock is read after a certain amount of work.
    pub fn work(&self) -> u64 {
        let parts = match self {
            Self::Compute { operands, .. } => operands.len() / 4,
            Self::Copy(moves) | Self::Flow(Flow::Jump(Edge { moves, .. })) => moves.len(),
            Self::Flow(Flow::Branch { edges, .. }) => edges.iter().map(|edge| edge.moves.len()).sum(),
            Self::Flow(Flow::Switch { edges, .. }) => edges.iter().map(|edge| 1 + edge.moves.len()).sum(),
            Self::Clear { count, .. } => *count as usize,
            Self::Load(access) | Self::Store(access) => access.parts.len(),
            Self::Collective(collective) => 16 * collective.operands.len() * collective.results.len(),
            Self::Log { words, .. } => words.len(),
            Self::Check(check) => match &**check {
                Check::Uninitialize { variable, .. } => variable.size as usize / 4,
                Check::Undefine { registers, .. } => registers.len(),
                Check::Alias(_) | Check::Fence(_) | Check::Barrier { .. } => 16,
                _ => 0,
            },
            Self::Print { .. } | Self::CopyBytes(_) => 256,
            _ => 0,
        };
        1 + parts as u64
    }
}
