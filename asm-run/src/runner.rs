//! The options of a run, behind a builder.

use std::borrow::Cow;
use std::path::PathBuf;
use std::slice;
use std::time::Duration;

use crate::driver::Isolation;
use crate::options::{DispatchOptions, Options, Setting, Sizes};
use crate::plan::Finished;
use crate::program::slot_name;
use crate::run::run;
use crate::value::{Input, Leeway};
use crate::{Check, Error, Finding, Outcome, TargetEnv};
use spirv_asm_core::diagnostic::Report;
use spirv_asm_typed::SlotFor;

/// Runs a module: once, or with [`Self::then`] several times on the same buffers. Most methods stand for the flag of
/// `spvasm run` that has their name.
///
/// A text is read under its own `; spvasm:` line. Its `; spvasm run:` comments are for the command alone.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Runner {
    options: Options,
    earlier: Vec<DispatchOptions>,
    /// The dispatch that the methods describe.
    current: DispatchOptions,
}

impl Runner {
    /// A runner of one workgroup, whose inputs are all zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a further dispatch on the same buffers. It has the entry point, the sizes and the specialization constants
    /// of the one before, until other calls change them. A value that is set after this call is written between the two.
    pub fn then(mut self) -> Self {
        self.earlier.push(std::mem::take(&mut self.current));
        self
    }

    /// Gives the type of the elements of a buffer that only an address leads to: a scalar such as `f32`, or the name
    /// of a type in the module, which `:STRIDE` may follow. It is needed where the address is held in an integer.
    pub fn buffer(mut self, name: &str, element: &str) -> Self {
        self.current.buffers.push((name.into(), element.into()));
        self
    }

    /// Gives a value to a buffer, the push constants, an argument or a specialization constant.
    ///
    /// The name is that of its id without the `%`, its `OpName`, `SET.BINDING`, `push`, `argN` or `specN`. A path
    /// such as `[1].colour` may follow. The value displays as JSON in the shape of its type, as a range such as `0..64`,
    /// as `zeros:N`, `fill:N:VALUE` or `random:N:SEED`, or as the address `&NAME`.
    /// A later call for the same variable replaces the earlier one.
    pub fn set(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.set_input(name, Input::Text(value.to_string()))
    }

    /// As [`Self::set`], with raw little-endian bytes. The run fails if they are too few for the type, or end
    /// inside an element of its runtime array. Too many get one of the [`Outcome::warnings`].
    pub fn set_bytes(self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.set_input(name, Input::Bytes(bytes.into()))
    }

    /// Gives a value of a [typed module](https://docs.rs/spirv-asm/latest/spirv_asm/typed) to one of its bindings, its push
    /// constants, an argument or a specialization constant. The run fails if the module that runs has another layout there.
    pub fn input<V>(self, slot: impl SlotFor<V>, value: &V) -> Self {
        self.input_array(slot, slice::from_ref(value))
    }

    /// As [`Self::input`], with a value for each buffer of an array of buffers.
    pub fn input_array<V, S: SlotFor<V>>(self, slot: S, values: &[V]) -> Self {
        let encode = |value| {
            let mut bytes = vec![0; slot.byte_len(value)];
            slot.write_bytes(value, &mut bytes).expect("the buffer has the value's size");
            bytes
        };
        let input = Input::Typed { buffers: values.iter().map(encode).collect(), digest: S::DIGEST };
        self.set_input(&slot_name(slot.destination()), input)
    }

    fn set_input(mut self, name: &str, value: Input) -> Self {
        let precedence =
            self.current.sets.len() + self.earlier.iter().map(|earlier| earlier.sets.len()).sum::<usize>();
        self.current.sets.push(Setting { name: name.into(), value, precedence });
        self
    }

    /// The environment whose rules the module is checked for. For a text it also chooses the SPIR-V version,
    /// and wins over the `; spvasm:` line.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.options.assembler = self.options.assembler.target_env(target_env);
        self
    }

    /// The number of workgroups in each dimension.
    pub fn groups(mut self, groups: [u32; 3]) -> Self {
        self.current.groups = Some(Sizes { xyz: groups, dimensions: 1 });
        self
    }

    /// The size of a workgroup, for a kernel that does not state it. It is otherwise one work-item.
    pub fn local(mut self, local: [u32; 3]) -> Self {
        self.current.local = Some(Sizes { xyz: local, dimensions: 1 });
        self
    }

    /// Runs a kernel with at least this many dimensions, from 1 to 3, as its `WorkDim` tells it. Otherwise the
    /// last dimension is the last with several work-items.
    pub fn dimensions(mut self, dimensions: u32) -> Self {
        self.current.dimensions = Some(dimensions);
        self
    }

    /// Chooses among several entry points.
    pub fn entry(mut self, name: &str) -> Self {
        self.current.entry = Some(name.into());
        self
    }

    /// Chooses `builtin` for the built-in executor, `driver` for the first device of a driver that can run the module, or
    /// such a device by its number in `spvasm run --list-devices` or by a part of its name.
    ///
    /// The environment variable `SPVASM_DEVICE` sets the default. Without it, the executor runs all that it can, and a driver the rest.
    pub fn device(mut self, device: &str) -> Self {
        self.options.device = Some(device.into());
        self
    }

    /// Asks for subgroups of this many invocations. If no device has them, the run fails with an error that [`Error::is_unsupported`].
    pub fn subgroup_size(mut self, size: u32) -> Self {
        self.options.subgroup_size = Some(size);
        self.options.all_subgroup_sizes = None;
        self
    }

    /// Runs once with each subgroup size that the device has, and fails if the buffers differ. The outcome is that of the first,
    /// with the findings of all.
    pub fn all_subgroup_sizes(mut self) -> Self {
        self.options.all_subgroup_sizes = Some(Leeway::Exact);
        self
    }

    /// Runs this many schedules on the built-in executor, with the seeds from [`Self::seed`] on. The outcome is that of the first,
    /// with the findings of all.
    pub fn schedules(mut self, count: u32) -> Self {
        self.options.schedules = count;
        self
    }

    /// Chooses the order in which the built-in executor runs the invocations, as in a [finding](crate::Finding::seed). It is 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.executor.seed = seed;
        self
    }

    /// Turns off a check of the module, or a kind of finding. Each call adds to the earlier ones.
    pub fn allow(mut self, check: Check) -> Self {
        self.options.assembler = self.options.assembler.allow(check);
        self
    }

    /// Logs each value that an id takes. Each call adds to the earlier ones.
    pub fn watch(mut self, id: &str) -> Self {
        self.options.watch.push(id.into());
        self
    }

    /// Logs every value.
    pub fn trace(mut self, trace: bool) -> Self {
        self.options.trace = trace;
        self
    }

    /// Logs and prints only for this global invocation id.
    pub fn invocation(mut self, invocation: [u32; 3]) -> Self {
        self.options.invocation = Some(invocation);
        self
    }

    /// Turns off every kind of [finding](crate::Finding). On the executor, a bad read then gives zero, and a bad write does nothing.
    pub fn unchecked(mut self, unchecked: bool) -> Self {
        self.options.unchecked = unchecked;
        self
    }

    /// Stops the built-in executor after this long, with an [`Error`] that shows where the invocations are and that has an
    /// [outcome](Error::outcome). Only [`Self::isolate`] can stop a driver.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.executor.timeout = Some(timeout);
        self
    }

    /// Loads any driver in a child process, so that a crash or a run past the timeout is an [`Error`].
    /// `spvasm` is that command, of the same version as this crate. The timeout holds for the executor too.
    ///
    /// Without this the driver runs in the calling process, where two drivers may crash each other, as
    /// lavapipe and PoCL do.
    pub fn isolate(mut self, spvasm: impl Into<PathBuf>, timeout: Duration) -> Self {
        self.options.isolation = Some(Isolation::new(spvasm.into(), timeout));
        self
    }

    /// Checks and runs words of either byte order, which diagnostics call `<input>`.
    pub fn run(&self, words: &[u32]) -> Result<Outcome, Error> {
        self.run_file("<input>", Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    /// Checks and runs a text or a binary, which diagnostics call `name`.
    pub fn run_file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Outcome, Error> {
        let dispatches = match self.earlier.is_empty() {
            true => Cow::Borrowed(slice::from_ref(&self.current)),
            false => Cow::Owned([&self.earlier, slice::from_ref(&self.current)].concat()),
        };
        verdict(run(&[(name, contents.as_ref())], &dispatches, &self.options)?)
    }
}

fn verdict(Finished { mut outcome, stopped, unmet, .. }: Finished) -> Result<Outcome, Error> {
    let findings = &outcome.findings;
    let warnings = findings.iter().filter(|finding| !finding.is_error());
    outcome.diagnostics.extend(warnings.map(|warning| warning.diagnostic.clone()));
    let error = if findings.iter().any(Finding::is_error) {
        let timeout = stopped.iter().flat_map(Error::diagnostics);
        let diagnostics = findings.iter().map(Finding::diagnostic).chain(timeout).cloned().collect();
        Some(
            spirv_asm_core::Error::from_report(Report { diagnostics, omitted: outcome.omitted_findings })
                .into(),
        )
    } else {
        stopped.or(unmet.into_iter().next())
    };
    match error {
        Some(error) => Err(error.with_outcome(outcome)),
        None => Ok(outcome),
    }
}
