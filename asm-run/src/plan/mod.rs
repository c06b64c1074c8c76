//! A run as a list of steps on numbered buffers.
//!
//! `inputs` makes a [`Plan`] from flags, and `script` makes one from an Amber script. `execute` takes the steps on a
//! `backend`, which is the executor (`on_executor`) or a driver (`on_driver`). None of these knows where the plan came from.

mod backend;
mod execute;
mod mirror;
mod on_driver;
mod on_executor;
mod requirements;

pub use execute::Finished;
pub(crate) use execute::{execute, execute_without_device};
pub use on_executor::built_in_device;

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut, Range};

use crate::Error;
use crate::driver::{Requirement, Subgroups};
use crate::inputs::Scope;
use crate::program::{Api, Program, Variable};

/// The limit on the bytes of all buffers together.
pub const MAX_BYTES: u64 = 1 << 30;
/// The most different dispatches in a plan. Each has a module of its own, which a driver compiles.
pub(crate) const MAX_DISPATCHES: usize = 1024;

#[derive(Default)]
pub(crate) struct Plan {
    /// The contents before the first step.
    pub memory: Memory,
    /// The names by which the outcome knows the buffers.
    pub scopes: Vec<Scope>,
    /// The buffers whose addresses are used.
    pub addressed: BTreeSet<BufferId>,
    /// They are all for one API.
    pub dispatches: Vec<Dispatch>,
    pub expectations: Vec<Box<dyn Expectation>>,
    pub steps: Vec<Step>,
    pub requirements: Vec<Requirement>,
    /// Whether a device will do that does not promise all that the modules ask for, such as how invocations reconverge.
    pub accepts_caveats: bool,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Fails for an id that no dispatch has a value of.
    pub fn check_watches(&self, ids: &[String]) -> Result<(), Error> {
        backend::share_out_watches(&self.dispatches, ids).map(drop)
    }

    fn api(&self) -> Api {
        self.dispatches.first().map_or(Api::Vulkan, |dispatch| dispatch.program.api())
    }
}

/// The contents of all buffers, in groups. A group is one buffer, or an array of buffers.
#[derive(Clone, Default)]
pub(crate) struct Memory {
    pub groups: Vec<Vec<Vec<u8>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BufferId {
    pub group: usize,
    pub index: usize,
}

impl Memory {
    /// Returns the number of the new group.
    pub fn add_group(&mut self, buffers: Vec<Vec<u8>>) -> usize {
        self.groups.push(buffers);
        self.groups.len() - 1
    }

    pub fn buffers_of(&self, group: usize) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.groups[group].len()).map(move |index| BufferId { group, index })
    }
}

impl Index<BufferId> for Memory {
    type Output = Vec<u8>;

    fn index(&self, buffer: BufferId) -> &Vec<u8> {
        &self.groups[buffer.group][buffer.index]
    }
}

impl IndexMut<BufferId> for Memory {
    fn index_mut(&mut self, buffer: BufferId) -> &mut Vec<u8> {
        &mut self.groups[buffer.group][buffer.index]
    }
}

/// A place in a buffer. Only a device knows its address.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub buffer: BufferId,
    pub offset: u64,
}

#[derive(Clone)]
pub(crate) enum Step {
    /// The bytes must lie within the buffer. With `mask`, only those are written for which it is true.
    Write {
        at: Pointer,
        bytes: Vec<u8>,
        mask: Option<Vec<bool>>,
    },
    WriteAddress {
        at: Pointer,
        target: Pointer,
    },
    /// The two have the same size.
    Copy {
        from: BufferId,
        to: BufferId,
    },
    /// By its position in [`Plan::dispatches`].
    Dispatch(usize),
    /// By its position in [`Plan::expectations`].
    Expect(usize),
    Repeat {
        count: u64,
        steps: Vec<Step>,
    },
}

/// An entry point, specialized, with its sizes and its inputs.
pub(crate) struct Dispatch {
    pub program: Program,
    pub groups: [u32; 3],
    pub local: [u32; 3],
    /// The least number of dimensions that a kernel is run with.
    pub dimensions: Option<u32>,
    pub subgroups: Subgroups,
    /// Each variable that the entry point uses, with its memory. Variables that share a binding have the same.
    pub inputs: Vec<(Variable, Vec<BufferRange>)>,
}

impl Dispatch {
    /// The buffers that it may change through its bindings. `NonWritable` ones count, since a module may break that promise.
    fn changeable(&self) -> Vec<BufferId> {
        let storage = self.inputs.iter().filter(|(variable, _)| variable.delivery.is_storage());
        storage.flat_map(|(_, ranges)| ranges).map(|range| range.buffer).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BufferRange {
    pub buffer: BufferId,
    pub offset: u64,
    /// The further offset of a dynamic descriptor.
    pub dynamic_offset: Option<u32>,
    /// `None` for the rest of the buffer.
    pub size: Option<u64>,
}

impl BufferRange {
    pub fn whole(buffer: BufferId) -> Self {
        Self { buffer, offset: 0, dynamic_offset: None, size: None }
    }

    fn start(self) -> u64 {
        self.offset.saturating_add(self.dynamic_offset.unwrap_or(0).into())
    }

    /// Its size, which is 0 if it starts past the end of its buffer.
    pub fn size_in(self, memory: &Memory) -> u64 {
        self.size.unwrap_or((memory[self.buffer].len() as u64).saturating_sub(self.start()))
    }
}

/// What some buffers must hold at one step.
pub(crate) trait Expectation {
    /// The bytes that [`Self::check`] reads. A range may reach past the end of its buffer.
    fn reads(&self, memory: &Memory) -> Vec<(BufferId, Range<u64>)>;

    /// `address_of` takes a place in one of [`Plan::addressed`].
    fn check(&self, memory: &Memory, address_of: &dyn Fn(Pointer) -> u64) -> Result<(), Error>;

    /// Whether it comes from a file and not from the user's own flags, which may have changed the inputs.
    fn is_default(&self) -> bool {
        false
    }
}
