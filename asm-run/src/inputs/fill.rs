//! Gives each variable the value that is set for it, or zeros.

use std::collections::{BTreeMap, BTreeSet};

use super::{Directory, Inputs, MAX_BYTES, count_of};
use crate::Error;
use crate::error::{Failure, failure};
use crate::program::{Api, ArgumentPassing, Count, Delivery, Program, Shape, Variable};
use crate::steps::{Options, Setting};
use crate::value::{Encoder, Input, OTHER_TYPE, View, too_few_bytes, type_name, typed_misfit};

impl Inputs {
    /// Specializes the program first, since the layout of the rest may depend on that.
    pub fn resolve(
        program: &mut Program,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let constants = program.spec_constants();
        let with_constants = |rest: Vec<Variable>| Directory::new([constants.clone(), rest].concat());
        let unspecialized = with_constants(program.variables()?);
        refuse_repeated_settings(&unspecialized, &options.sets)?;
        let mut values = Vec::new();
        for setting @ Setting { name, value, .. } in &options.sets {
            if let Some(constant) = constants.get(unspecialized.find_for(setting)?)
                && let Some(shape) = &constant.shape
            {
                let mut encoder = Encoder::new(name, MAX_BYTES, program.api() == Api::OpenCl);
                values.push((constant, View::of(shape, &encoder.exactly(shape, value)?.bytes).bits()));
            }
        }
        program.specialize(&values)?;

        let directory = if values.is_empty() { unspecialized } else { with_constants(program.variables()?) };
        let mut first_of_binding = BTreeMap::new();
        let owner = |(position, variable): (usize, &Variable)| match variable.delivery {
            Delivery::Descriptor { set, binding, .. } => {
                *first_of_binding.entry((set, binding)).or_insert(position)
            }
            _ => position,
        };
        let owners = Vec::from_iter(directory.variables.iter().enumerate().map(owner));
        let asked_as = vec![None; owners.len()];
        let mut inputs = Self { directory, asked_as, owners, memory: BTreeMap::new(), sent: Vec::new() };
        inputs.fill(options, warnings)?;
        inputs.refuse_mixed_bindings()?;
        Ok(inputs)
    }

    fn fill(&mut self, options: &Options, warnings: &mut Vec<String>) -> Result<(), Failure> {
        let mut given = BTreeMap::new();
        for setting @ Setting { name, value, .. } in &options.sets {
            let position = self.directory.find_for(setting)?;
            let name =
                if let Input::Typed { .. } = value { self.directory.name(position) } else { name.clone() };
            self.asked_as[position] = Some(name.clone());
            given.insert(self.owners[position], (position, name, value));
        }
        for name in options.expectations.iter().map(|expectation| &expectation.name).chain(&options.saved) {
            let position = self.ask_for(name)?;
            if self.delivery(position) == Delivery::SpecConstant || self.is_local(position) {
                return Err(failure!("`{name}` is no buffer, so a run leaves nothing in it"));
            }
        }

        let mut room = MAX_BYTES;
        let mut given_as_bytes = BTreeSet::new();
        for (owner, (position, name, value)) in given {
            let (variable, shape) = self.shaped(position)?;
            if let Input::Typed { buffers, digest } = value {
                if let Some(bytes) = buffers.iter().find(|bytes| !variable.fits_typed(bytes.len())) {
                    return Err(typed_misfit(&name, shape, bytes.len()));
                }
                if !variable.has_layout(*digest) {
                    let text =
                        format!("`{name}` is {}, and the Rust value has another layout", type_name(shape));
                    return Err(Failure::new(text).note(OTHER_TYPE));
                }
            }
            let mut encoder = self.encoder(&name, room, position);
            let buffers = match variable.delivery {
                Delivery::SpecConstant => continue,
                Delivery::Argument { passing: ArgumentPassing::Value, .. } => {
                    vec![encoder.exactly(shape, value)?]
                }
                delivery => encoder.buffers(shape, count_of(delivery), value)?,
            };
            if buffers.iter().any(|buffer| !buffer.has_length) {
                return Err(self.lacks_size(position, shape));
            }
            if self.is_local(position)
                && buffers.iter().flat_map(|buffer| &buffer.bytes).any(|&byte| byte != 0)
            {
                let text =
                    format!("`{name}` points to a workgroup's own memory, which has a size and no value");
                return Err(Failure::new(text).note(format!("give `--set {name}=zeros:N`")));
            }
            room = encoder.finish(warnings);
            if matches!(value, Input::Bytes(_) | Input::Typed { .. }) {
                given_as_bytes.insert(owner);
            }
            self.memory.insert(owner, buffers.into_iter().map(|buffer| buffer.bytes).collect());
        }

        let mut wanted = Vec::from_iter(0..self.owners.len());
        wanted.retain(|&position| {
            self.delivery(position) != Delivery::SpecConstant && self.is_wanted(position)
        });
        // Of variables that share a binding, one of a fixed size may decide the size of another, so it comes first.
        let is_fixed =
            |&position: &usize| self.shaped(position).is_ok_and(|(_, shape)| shape.tail().is_none());
        let (fixed, open): (Vec<_>, Vec<_>) = wanted.into_iter().partition(is_fixed);
        for position in fixed.into_iter().chain(open) {
            if given_as_bytes.contains(&self.owners[position]) {
                self.refuse_too_few_bytes(position)?;
            }
            room = self.pad_with_zeros(position, room)?;
        }
        Ok(())
    }

    /// Raw bytes that suit the variable they were given to may be too few for another one with the same binding.
    fn refuse_too_few_bytes(&self, position: usize) -> Result<(), Failure> {
        let (_, shape) = self.shaped(position)?;
        let buffers = self.memory.get(&self.owners[position]).into_iter().flatten();
        match buffers.map(|bytes| bytes.len() as u64).find(|&size| size < shape.size) {
            Some(size) => Err(too_few_bytes(&self.name(position), shape, size)),
            None => Ok(()),
        }
    }

    fn refuse_mixed_bindings(&self) -> Result<(), Failure> {
        let mut kinds = BTreeMap::new();
        for (owner, variable, _) in self.used() {
            if let Delivery::Descriptor { set, binding, is_uniform, .. } = variable.delivery
                && *kinds.entry(owner).or_insert(is_uniform) != is_uniform
            {
                return Err(failure!(
                    "the entry point uses the binding {set}.{binding} both as a uniform buffer and as a storage buffer"
                ));
            }
        }
        Ok(())
    }

    /// Makes a variable's memory as large as its type. Returns what is left of `room`.
    fn pad_with_zeros(&mut self, position: usize, room: u64) -> Result<u64, Failure> {
        let name = self.name(position);
        let (variable, shape) = self.shaped(position)?;
        let owner = self.owners[position];
        let count = count_of(variable.delivery);
        let size = shape.size;
        let has_memory = self.memory.get(&owner).is_some_and(|buffers| !buffers.is_empty());
        if !has_memory && (shape.tail().is_some() || count == Count::Runtime) {
            return Err(self.lacks_size(position, shape));
        }
        let mut encoder = self.encoder(&name, room, position);
        let wanted = encoder.buffer_count(count, self.memory.get(&owner).map_or(0, Vec::len))?;
        let leaves = shape.leaves;
        let buffers = self.memory.entry(owner).or_default();
        buffers.resize(wanted.max(buffers.len()), Vec::new());
        let missing = buffers.iter().map(|buffer| size.saturating_sub(buffer.len() as u64));
        encoder.reserve(missing.fold(0, u64::saturating_add))?;
        encoder.limit_leaves(leaves)?;
        for buffer in buffers.iter_mut() {
            buffer.resize(buffer.len().max(size as usize), 0);
        }
        if buffers.iter().any(Vec::is_empty) {
            return Err(failure!("`{name}` would have no bytes, and a driver takes no empty buffer"));
        }
        Ok(encoder.finish(&mut Vec::new()))
    }

    fn lacks_size(&self, position: usize, shape: &Shape) -> Failure {
        let name = self.name(position);
        let elements = "zeros:64` for 64 elements, or give them as JSON, as a range or from a file";
        let (subject, example) = match count_of(self.delivery(position)) {
            Count::Runtime => ("is a runtime array of buffers", "'[...]'`, with a value for each buffer"),
            _ => ("has a runtime array", elements),
        };
        failure!("`{name}` {subject}, and nothing gives its size")
            .note(format!("the buffer's type is {}", type_name(shape)))
            .note(format!("add `--set {name}={example}"))
    }

    fn ask_for(&mut self, name: &str) -> Result<usize, Failure> {
        let position = self.directory.find(name)?;
        self.asked_as[position] = Some(name.into());
        Ok(position)
    }

    fn is_local(&self, position: usize) -> bool {
        self.delivery(position).passing() == Some(ArgumentPassing::Local)
    }
}

/// With two values for one variable, only one would count, and the other would be dropped silently.
fn refuse_repeated_settings(directory: &Directory, settings: &[Setting]) -> Result<(), Failure> {
    let mut earlier_names = BTreeMap::new();
    for setting @ Setting { name, precedence, .. } in settings {
        let position = directory.find_for(setting)?;
        // Variables with one binding share a buffer, and constants with one `SpecId` share a value.
        let storage = directory.slot(position).ok_or(position);
        if let Some(earlier) = earlier_names.insert((storage, precedence), name) {
            let alias = if earlier == name { String::new() } else { format!(", also as `{earlier}`") };
            return Err(failure!("`{name}` is set twice{alias}")
                .note("a run has one value for each input, and all comments of a file describe one run"));
        }
    }
    Ok(())
}
