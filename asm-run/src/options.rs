//! What the flags of `spvasm run`, or the methods of a `Runner`, ask for.

use crate::driver::{Isolation, SubgroupSize};
use crate::program::ReadOptions;
use crate::value::{Input, Tolerance};
use spirv_asm_compile::Assembler;

/// The flags that hold for a whole run, be it of a module or of a script.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Options {
    pub assembler: Assembler,
    /// The names of the buffers that the caller is going to ask for.
    pub saved: Vec<String>,
    pub device: Option<String>,
    pub subgroup_size: Option<u32>,
    pub watch: Vec<String>,
    pub trace: bool,
    pub invocation: Option<[u32; 3]>,
    pub unchecked: bool,
    pub isolation: Option<Isolation>,
}

impl Options {
    pub(crate) fn for_reading<'o>(&'o self, entry: Option<&'o str>) -> ReadOptions<'o> {
        ReadOptions { assembler: &self.assembler, entry, to_be_watched: self.trace || !self.watch.is_empty() }
    }

    pub(crate) fn chosen_subgroup_size(&self) -> Option<SubgroupSize> {
        self.subgroup_size.map(SubgroupSize::Exactly)
    }
}

/// The flags of one dispatch of a module. What it does not give stays as the dispatch before it had it.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct DispatchOptions {
    pub entry: Option<String>,
    /// The name of each buffer that only an address leads to, and the type of its elements.
    pub buffers: Vec<(String, String)>,
    /// In the order of their precedence.
    pub sets: Vec<Setting>,
    pub expectations: Vec<ExpectedValue>,
    pub tolerance: Option<Tolerance>,
    pub groups: Option<Sizes>,
    pub local: Option<Sizes>,
    /// The least number of dimensions that a kernel is run with.
    pub dimensions: Option<u32>,
}

/// One to three sizes.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Those that were left out are 1.
    pub xyz: [u32; 3],
    /// How many were written. A kernel is run with at least so many dimensions.
    pub dimensions: u32,
}

/// The value of a variable, or of a part of one, before a dispatch.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Setting {
    pub name: String,
    pub value: Input,
    /// A higher one overrides a lower one. Two settings of one thing with the same precedence are an error.
    pub precedence: usize,
}

/// What a buffer, or a part of one, must hold after a dispatch.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct ExpectedValue {
    pub name: String,
    pub value: Input,
    pub origin: Origin,
}

/// Where a flag was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In a comment for all of a file's cases.
    File,
    /// In a comment of a case. Its expectation replaces one of the file about the very same buffer or part.
    Case,
    /// Its expectation replaces all those of the comments about that buffer.
    CommandLine,
}
