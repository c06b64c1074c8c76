//! What a dispatch is given.

use foldhash::HashMap;

use crate::finding::Detectors;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Constants, Decorations, Handle, Module};

pub const DEFAULT_SUBGROUP_SIZE: u32 = 32;
/// A ballot has this many bits.
pub const MAX_SUBGROUP_SIZE: u32 = 128;
/// The most invocations in a workgroup.
pub const MAX_WORKGROUP_SIZE: u32 = 1 << 16;
/// The limit on the values and variables of one workgroup, and that on a kernel's program-scope variables.
pub const MAX_STATE_BYTES: u64 = 1 << 30;

/// An entry point with its sizes and inputs. Its specialization constants have their defaults.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub module: &'a Module,
    pub decorations: &'a Decorations<'a>,
    pub constants: &'a Constants,
    /// The `OpEntryPoint`.
    pub entry_point: Handle,
    /// No size is 0, and there are fewer than 2^31 invocations in all.
    pub groups: [u32; 3],
    pub local: [u32; 3],
    /// A kernel's `WorkDim`.
    pub dimensions: u32,
    /// `None` for the size that a kernel states, or else [`DEFAULT_SUBGROUP_SIZE`]. For cooperative matrices that is lowered
    /// until the workgroup fills its subgroups.
    pub subgroup_size: Option<u32>,
    /// The memory of each variable and parameter that the host supplies. An array of buffers has a view for each.
    pub inputs: &'a HashMap<Id, Vec<BufferView>>,
    /// The buffers that have an address. Launches with the same list agree on the addresses.
    pub addressed: &'a [BufferView],
    pub probes: &'a [Probe],
    /// The one global invocation id that logs values and prints.
    pub invocation: Option<[u32; 3]>,
    pub detectors: Detectors,
    /// Whether Vulkan's `maintenance8` is on, which defines a shader's remainders of negative numbers.
    pub has_maintenance8: bool,
    /// Chooses the order in which invocations and workgroups run. With 0, they keep in step and go by their ids.
    pub seed: u64,
}

/// Some bytes of a buffer in a [`Memory`](crate::Memory). They must lie within it.
#[derive(Clone, Copy, Debug)]
pub struct BufferView {
    pub buffer: usize,
    pub offset: u32,
    pub size: u32,
    /// Whether the module says that it may write there. It only guides the use of threads.
    pub is_writable: bool,
}

/// A place in the code that logs values.
#[derive(Clone)]
pub struct Probe {
    /// An instruction or a label in a function.
    pub after: Handle,
    pub samples: Vec<Sample>,
    /// The bytes of the log that each execution takes, beyond those of its values.
    pub overhead: usize,
}

/// A value to log. Its scalars are logged in order, each widened to at least 32 bits.
#[derive(Clone, Copy)]
pub enum Sample {
    Value(Id),
    /// What this pointer leads to.
    Pointee(Id),
}

/// The largest size, up to the default, at which a workgroup has only full subgroups.
pub fn full_subgroup_size([width, ..]: [u32; 3]) -> u32 {
    1 << (width | DEFAULT_SUBGROUP_SIZE).trailing_zeros()
}
