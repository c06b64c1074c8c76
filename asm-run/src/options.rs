//! What the flags of `spvasm run`, or the methods of a `Runner`, ask for.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::driver::{Isolation, SubgroupSize};
use crate::program::ReadOptions;
use crate::value::{Input, Leeway, Tolerance};
use spirv_asm_compile::Assembler;

/// The flags that hold for a whole run, be it of a module or of a script.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Options {
    pub assembler: Assembler,
    /// The names of the buffers that the caller is going to ask for.
    pub saved: Vec<String>,
    /// `builtin`, `driver`, or a driver's device. `None` leaves it to `SPVASM_DEVICE`.
    pub device: Option<String>,
    /// Whether to run on both the executor and a driver, and how far their floats may then differ.
    pub compare: Option<Leeway>,
    pub subgroup_size: Option<u32>,
    /// Whether to run with each subgroup size in place of that one, and how far the floats may then differ.
    pub all_subgroup_sizes: Option<Leeway>,
    /// How many seeds to run, from [`ExecutorOptions::seed`] on. 0 counts as 1.
    pub schedules: u32,
    pub watch: Vec<String>,
    pub trace: bool,
    pub invocation: Option<[u32; 3]>,
    pub unchecked: bool,
    pub isolation: Option<Isolation>,
    pub executor: ExecutorOptions,
}

/// What concerns only the built-in executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExecutorOptions {
    /// `None` for that of [`Options::isolation`], if there is one.
    pub timeout: Option<Duration>,
    /// `None` for one on each core.
    pub threads: Option<NonZeroUsize>,
    /// It is called often, with the workgroups of the dispatch that have finished and with all.
    pub progress: Option<fn(u64, u64)>,
    /// Chooses the schedule.
    pub seed: u64,
    /// A buffer's position among all of a plan, and the byte of it whose last writer is wanted.
    pub watched_byte: Option<(usize, u32)>,
}

/// Where a run is to take place.
pub(crate) enum DeviceChoice {
    /// On the executor, or on a driver if the executor lacks something.
    Any,
    BuiltIn,
    /// With the number of its device, or a part of the name.
    Driver(Option<String>),
}

/// The values of `--device` that name no device of a driver.
pub(crate) const BUILT_IN: &str = "builtin";
pub(crate) const DRIVER: &str = "driver";

impl Options {
    pub(crate) fn device_choice(&self) -> DeviceChoice {
        let default = || std::env::var_os("SPVASM_DEVICE").map(|name| name.to_string_lossy().into_owned());
        match self.device.clone().or_else(default).as_deref() {
            None | Some("") => DeviceChoice::Any,
            Some(BUILT_IN) => DeviceChoice::BuiltIn,
            Some(DRIVER) => DeviceChoice::Driver(None),
            Some(device) => DeviceChoice::Driver(Some(device.into())),
        }
    }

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
