//! The plan of the index checks: which index is compared with which length, and which accesses each comparison guards.

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{FunctionIndex, Handle, IdOperand};

/// One comparison of an index or an address with a length.
pub(super) struct Bound {
    pub subject: BoundedValue,
    /// The index, or the pointer of an access.
    pub operand: IdOperand,
    /// If the operand is the step of an `OpPtrAccessChain`: the index and the earlier steps to add to it, all 32-bit.
    pub steps_from: Vec<Id>,
    pub span: Span,
    /// The span of the first access that depends on it, if that is another instruction.
    pub access: Option<Span>,
    pub length: Length,
    /// The variable or the argument that is indexed, where that is known.
    pub root: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Known(u64),
    /// From `OpArrayLength`, for a runtime array whose buffer is known only while the shader runs.
    /// It is the member of the block that has this position.
    Measured(BlockPointer, u32),
}

/// Locates a block.
#[derive(Clone, Copy)]
pub(super) struct BlockPointer {
    /// A pointer to the block, or to an array of blocks.
    pub base: Id,
    /// The index into that array, and how many buffers it has.
    pub choice: Option<(Id, u32)>,
}

/// What takes the place of a bad index, so that the driver survives it.
#[derive(Clone, Copy)]
pub(super) enum Substitute {
    Zero,
    /// In a runtime array, the index just past the end. It reaches no element, and its byte offset does not wrap.
    Length,
}

#[derive(Clone, Copy)]
pub(super) enum BoundedValue {
    /// `substitute` is `None` if the shader could notice that the pointer has changed.
    Index {
        noun: &'static str,
        width: u32,
        is_signed: bool,
        substitute: Option<Substitute>,
        is_non_uniform: bool,
    },
    /// A pointer into one of [`Bounds::buffers`]. The sizes are in bytes.
    Address { buffer: usize, buffer_size: u64, stride: u64, access_size: u64 },
}

/// An instruction that must not run unless some bounds hold.
pub(super) struct GuardedAccess {
    pub instruction: Handle,
    pub function: FunctionIndex,
    pub bounds: Vec<usize>,
    /// Whether a branch leads around the instruction when a bound does not hold.
    pub is_skipped: bool,
}

#[derive(Default)]
pub(super) struct Bounds {
    pub all: Vec<Bound>,
    /// In the order of the code.
    pub accesses: Vec<GuardedAccess>,
    /// The bounds that get their substitute even without an access, since their pointers go on through phis, selections,
    /// variables or calls. Each has the function that it is in.
    pub passed_on: Vec<(usize, FunctionIndex)>,
    /// The arguments of a kernel that addresses are compared with.
    pub buffers: Vec<Id>,
}

impl Bounds {
    /// The size of the largest access that may be redirected to the spare room after a buffer.
    pub fn spare_bytes(&self) -> u64 {
        let size = |bound: &Bound| match bound.subject {
            BoundedValue::Address { access_size, .. } => access_size,
            BoundedValue::Index { .. } => 0,
        };
        self.all.iter().map(size).max().unwrap_or(0)
    }
}
