//! The options of a run, behind a builder.

use std::path::PathBuf;
use std::time::Duration;

use crate::driver::Isolation;
use crate::program::slot_name;
use crate::steps::{Options, Setting, run};
use crate::value::Input;
use crate::{Error, Outcome, TargetEnv};
use spirv_asm_typed::SlotFor;

/// Runs a module once. Most methods stand for the flag of `spvasm run` that has their name.
///
/// A text is read under its own `; spvasm:` line. Its `; spvasm run:` comments are for the command alone.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Runner(Options);

impl Runner {
    /// A runner of one workgroup, whose inputs are all zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a value to a buffer, the push constants, an argument or a specialization constant.
    ///
    /// The name is that of its id without the `%`, its `OpName`, `SET.BINDING`, `push`, `argN` or `specN`.
    /// The value displays as JSON in the shape of its type, as a range such as `0..64`, or as `zeros:N`.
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
        self.input_array(slot, std::slice::from_ref(value))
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
        let precedence = self.0.sets.len();
        self.0.sets.push(Setting { name: name.into(), value, precedence });
        self
    }

    /// The environment whose rules the module is checked for. For a text it also chooses the SPIR-V version,
    /// and wins over the `; spvasm:` line.
    pub fn target_env(self, target_env: TargetEnv) -> Self {
        Self(Options { assembler: self.0.assembler.target_env(target_env), ..self.0 })
    }

    /// The number of workgroups in each dimension.
    pub fn groups(self, groups: [u32; 3]) -> Self {
        Self(Options { groups: Some(groups), ..self.0 })
    }

    /// The size of a workgroup, for a kernel that does not state it. It is otherwise one work-item.
    pub fn local(self, local: [u32; 3]) -> Self {
        Self(Options { local: Some(local), ..self.0 })
    }

    /// Runs a kernel with at least this many dimensions, from 1 to 3, as its `WorkDim` tells it. Otherwise the
    /// last dimension is the last with several work-items.
    pub fn dimensions(self, dimensions: u32) -> Self {
        Self(Options { dimensions: Some(dimensions), ..self.0 })
    }

    /// Chooses among several entry points.
    pub fn entry(self, name: &str) -> Self {
        Self(Options { entry: Some(name.into()), ..self.0 })
    }

    /// Chooses the device by its number in `spvasm run --list-devices`, or by a part of its name.
    pub fn device(self, device: &str) -> Self {
        Self(Options { device: Some(device.into()), ..self.0 })
    }

    /// Logs each value that an id takes. Each call adds to the earlier ones.
    pub fn watch(mut self, id: &str) -> Self {
        self.0.watch.push(id.into());
        self
    }

    /// Logs every value.
    pub fn trace(self, trace: bool) -> Self {
        Self(Options { trace, ..self.0 })
    }

    /// Logs and prints only for this global invocation id.
    pub fn invocation(self, invocation: [u32; 3]) -> Self {
        Self(Options { invocation: Some(invocation), ..self.0 })
    }

    /// Leaves out the check that each index lies inside its array.
    pub fn unchecked(self, unchecked: bool) -> Self {
        Self(Options { unchecked, ..self.0 })
    }

    /// Loads the driver in a child process, so that a crash or a run past the timeout is an [`Error`].
    /// `spvasm` is that command, of the same version as this crate.
    ///
    /// Without this the driver runs in the calling process, where two drivers may crash each other, as
    /// lavapipe and PoCL do.
    pub fn isolate(self, spvasm: impl Into<PathBuf>, timeout: Duration) -> Self {
        Self(Options { isolation: Some(Isolation { program: spvasm.into(), timeout }), ..self.0 })
    }

    /// Checks and runs words of either byte order, which diagnostics call `<input>`.
    pub fn run(&self, words: &[u32]) -> Result<Outcome, Error> {
        self.run_file("<input>", Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    /// Checks and runs a text or a binary, which diagnostics call `name`.
    pub fn run_file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Outcome, Error> {
        let finished = run(&[(name, contents.as_ref())], &self.0)?;
        finished.out_of_bounds.map_or(Ok(finished.outcome), Err)
    }
}
