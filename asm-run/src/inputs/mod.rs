//! The memory of a run: what the flags put into it, and what the driver leaves there.

mod names;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use spirv_asm_core::internal::run::{Api, Count, Extent, Home, Passing, Program, Shape, Variable};

use crate::Error;
use crate::driver::{Buffer, Slot};
use crate::error::Failure;
use crate::steps::{Expectation, Options};
use crate::value::{Encoded, Encoder, Tolerance, View, differences, type_name};
use names::Directory;

/// The limit on the bytes of all buffers together.
pub const MAX_BYTES: u64 = 1 << 30;

pub(crate) struct Inputs {
    directory: Directory,
    /// By a variable's position, the name under which the user has asked for it.
    asked_as: Vec<Option<String>>,
    /// By a variable's position, that of the first with the same binding. They share their memory.
    owners: Vec<usize>,
    /// By owner: one buffer, or those of an array of buffers.
    memory: BTreeMap<usize, Vec<Vec<u8>>>,
    /// The owner and the position of each buffer that the driver has, and its size.
    lent: Vec<(usize, usize, usize)>,
}

/// An [`Expectation`] that fits its variable.
pub(crate) struct Expected {
    variable: usize,
    name: String,
    buffers: Vec<Encoded>,
    pub is_default: bool,
}

impl Inputs {
    /// Specializes the program first, since the layout of the rest may depend on that.
    pub fn resolve(
        program: &mut Program<'_>,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let constants = program.spec_constants();
        let with_constants = |rest: Vec<Variable>| Directory::new([constants.clone(), rest].concat());
        let unspecialized = with_constants(program.variables()?);
        let mut values = Vec::new();
        for (name, value) in &options.sets {
            if let Some((constant, shape)) =
                constants.get(unspecialized.find(name)?).and_then(|it| Some((it, it.shape.as_ref()?)))
            {
                let bytes =
                    Encoder::new(name, MAX_BYTES, program.api() == Api::OpenCl).exactly(shape, value)?.bytes;
                values
                    .push((constant, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))));
            }
        }
        program.specialize(&values)?;

        let directory = with_constants(program.variables()?);
        let mut first_of_binding = BTreeMap::new();
        let owner = |(position, variable): (usize, &Variable)| match variable.home {
            Home::Descriptor { set, binding, .. } => {
                *first_of_binding.entry((set, binding)).or_insert(position)
            }
            _ => position,
        };
        let owners = Vec::from_iter(directory.variables.iter().enumerate().map(owner));
        let mut inputs = Self {
            asked_as: vec![None; owners.len()],
            directory,
            owners,
            memory: BTreeMap::new(),
            lent: Vec::new(),
        };
        inputs.fill(options, warnings)?;
        inputs.refuse_mixed_bindings()?;
        Ok(inputs)
    }

    fn fill(&mut self, options: &Options, warnings: &mut Vec<String>) -> Result<(), Failure> {
        let mut given = BTreeMap::new();
        for (name, value) in &options.sets {
            let position = self.ask_for(name)?;
            given.insert(self.owners[position], (position, name, value));
        }
        for name in options.expectations.iter().map(|it| &it.name).chain(&options.saved) {
            let position = self.ask_for(name)?;
            if self.directory.variables[position].home == Home::SpecConstant || self.is_local(position) {
                return Err(Failure::new(format!("`{name}` is no buffer, so a run leaves nothing in it")));
            }
        }

        let mut room = MAX_BYTES;
        for (owner, (position, name, value)) in given {
            let (variable, shape) = self.shaped(position)?;
            let mut encoder = self.encoder(name, room, position);
            let buffers = match variable.home {
                Home::SpecConstant => continue,
                Home::Argument { passing: Passing::Value, .. } => vec![encoder.exactly(shape, value)?],
                home => encoder.buffers(shape, count_of(home), value)?,
            };
            if buffers.iter().any(|it| !it.has_length) {
                return Err(self.lacks_size(position, shape));
            }
            if self.is_local(position) && buffers.iter().any(|it| it.bytes.iter().any(|&byte| byte != 0)) {
                return Err(Failure::new(format!(
                    "`{name}` points to a workgroup's own memory, which has a size and no value"
                ))
                .note(format!("give `--set {name}=zeros:N`")));
            }
            room = encoder.finish(warnings);
            self.memory.insert(owner, buffers.into_iter().map(|it| it.bytes).collect());
        }

        let has_memory =
            |&it: &usize| self.directory.variables[it].home != Home::SpecConstant && self.is_wanted(it);
        let wanted = Vec::from_iter((0..self.owners.len()).filter(has_memory));
        // Of variables that share a binding, one of a fixed size may settle the size of another.
        let (fixed, open): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|&it| self.shaped(it).is_ok_and(|it| it.1.tail().is_none()));
        for position in fixed.into_iter().chain(open) {
            room = self.pad_with_zeros(position, room)?;
        }
        Ok(())
    }

    fn refuse_mixed_bindings(&self) -> Result<(), Failure> {
        let mut kinds = BTreeMap::new();
        for (owner, variable, _) in self.used() {
            if let Home::Descriptor { set, binding, is_uniform, .. } = variable.home
                && *kinds.entry(owner).or_insert(is_uniform) != is_uniform
            {
                return Err(Failure::new(format!(
                    "the entry point uses the binding {set}.{binding} both as a uniform buffer and as a storage buffer"
                )));
            }
        }
        Ok(())
    }

    /// Makes a variable's memory as large as its type. Returns what is left of `room`.
    fn pad_with_zeros(&mut self, position: usize, room: u64) -> Result<u64, Failure> {
        let (name, (variable, shape)) = (self.name(position), self.shaped(position)?);
        let (owner, count, size) = (self.owners[position], count_of(variable.home), shape.size);
        let has_memory = self.memory.get(&owner).is_some_and(|it| !it.is_empty());
        if !has_memory && (shape.tail().is_some() || count == Count::Runtime) {
            return Err(self.lacks_size(position, shape));
        }
        let mut encoder = self.encoder(&name, room, position);
        let wanted = encoder.buffer_count(count, self.memory.get(&owner).map_or(0, Vec::len))?;
        let leaves = shape.leaves;
        let buffers = self.memory.entry(owner).or_default();
        buffers.resize(wanted.max(buffers.len()), Vec::new());
        encoder.reserve(
            buffers.iter().fold(0, |sum, it| size.saturating_sub(it.len() as u64).saturating_add(sum)),
        )?;
        encoder.limit_leaves(leaves)?;
        buffers.iter_mut().for_each(|buffer| buffer.resize(buffer.len().max(size as usize), 0));
        if buffers.iter().any(Vec::is_empty) {
            return Err(Failure::new(format!(
                "`{name}` would have no bytes, and a driver takes no empty buffer"
            )));
        }
        Ok(encoder.finish(&mut Vec::new()))
    }

    fn lacks_size(&self, position: usize, shape: &Shape) -> Failure {
        let name = self.name(position);
        let (message, example) = match count_of(self.directory.variables[position].home) {
            Count::Runtime => {
                (format!("`{name}` is a runtime array of buffers"), "'[...]'`, with a value for each buffer")
            }
            _ => (
                format!("`{name}` has a runtime array"),
                "zeros:64` for 64 elements, or give them as JSON, as a range or from a file",
            ),
        };
        Failure::new(format!("{message}, and nothing gives its size"))
            .note(format!("the buffer's type is {}", type_name(shape)))
            .note(format!("add `--set {name}={example}"))
    }

    fn encoder<'n>(&self, name: &'n str, room: u64, position: usize) -> Encoder<'n> {
        Encoder::new(name, room, matches!(self.directory.variables[position].home, Home::Argument { .. }))
    }

    fn ask_for(&mut self, name: &str) -> Result<usize, Failure> {
        let position = self.directory.find(name)?;
        self.asked_as[position] = Some(name.into());
        Ok(position)
    }

    fn shaped(&self, position: usize) -> Result<(&Variable, &Shape), Failure> {
        let variable = &self.directory.variables[position];
        let unfit = || Failure::new(format!("`{}` has a type that cannot be laid out", self.name(position)));
        Ok((variable, variable.shape.as_deref().ok_or_else(unfit)?))
    }

    fn is_wanted(&self, position: usize) -> bool {
        self.directory.variables[position].is_used || self.asked_as[position].is_some()
    }

    fn is_local(&self, position: usize) -> bool {
        matches!(self.directory.variables[position].home, Home::Argument { passing: Passing::Local, .. })
    }

    fn name(&self, position: usize) -> String {
        self.asked_as[position].clone().unwrap_or_else(|| self.directory.name(position))
    }

    pub fn expected(&self, expectations: &[Expectation]) -> Result<Vec<Expected>, Failure> {
        let found = expectations.iter().map(|it| Ok((self.directory.find(&it.name)?, it)));
        let found = found.collect::<Result<Vec<_>, Failure>>()?;
        let given = BTreeSet::from_iter(
            found.iter().filter(|(_, it)| !it.is_default).map(|&(own, _)| self.owners[own]),
        );
        let is_overruled = |own: usize| given.contains(&self.owners[own]);
        let (mut room, mut all) = (MAX_BYTES, Vec::new());
        for &(position, Expectation { name, value, is_default }) in
            found.iter().filter(|&&(own, it)| !(it.is_default && is_overruled(own)))
        {
            let ((variable, shape), mut encoder) =
                (self.shaped(position)?, self.encoder(name, room, position));
            let buffers = encoder.buffers(shape, count_of(variable.home), value)?;
            if !buffers.is_empty() && buffers.iter().all(|it| !it.gives_anything) {
                return Err(Failure::new(format!(
                    "the expected value of `{name}` leaves out every member, so it compares nothing"
                )));
            }
            room = encoder.finish(&mut Vec::new());
            all.push(Expected { variable: position, name: name.clone(), buffers, is_default: *is_default });
        }
        Ok(all)
    }

    /// `None` if the expectation is met.
    pub fn compare(&self, expected: &Expected, tolerance: Tolerance) -> Option<Failure> {
        differences(&expected.name, self.view(expected.variable)?, &expected.buffers, tolerance)
    }

    fn used(&self) -> impl Iterator<Item = (usize, &Variable, &Vec<Vec<u8>>)> {
        let used = self.directory.variables.iter().zip(&self.owners).filter(|(variable, _)| variable.is_used);
        used.filter_map(|(variable, &owner)| Some((owner, variable, self.memory.get(&owner)?)))
    }

    pub fn extents(&self) -> Vec<(&Variable, Extent)> {
        let largest = |buffers: &[Vec<u8>]| buffers.iter().map(Vec::len).max().unwrap_or(0) as u64;
        self.used()
            .map(|(_, variable, it)| (variable, Extent { buffers: it.len() as u64, size: largest(it) }))
            .collect()
    }

    /// Gives away the buffers that the entry point uses, until [`Self::take_back`].
    pub fn lend(&mut self) -> Vec<Buffer> {
        let slots = BTreeMap::from_iter(
            self.used().filter_map(|(owner, variable, _)| Some((owner, Slot::of(variable.home)?))),
        );
        let mut buffers = Vec::new();
        for (owner, slot) in slots {
            // What claims not to be written may still be, through another variable or against its word.
            let is_read_back = matches!(slot, Slot::Descriptor { is_uniform: false, .. } | Slot::Global(_));
            for (position, bytes) in self.memory.entry(owner).or_default().iter_mut().enumerate() {
                self.lent.push((owner, position, bytes.len()));
                buffers.push(Buffer {
                    slot,
                    size: bytes.len() as u64,
                    bytes: std::mem::take(bytes),
                    is_read_back,
                });
            }
        }
        buffers
    }

    pub fn take_back(&mut self, buffers: Vec<Buffer>) {
        for ((owner, position, size), Buffer { mut bytes, .. }) in self.lent.drain(..).zip(buffers) {
            bytes.resize(size, 0);
            self.memory.entry(owner).or_default()[position] = bytes;
        }
    }

    /// The writable buffers that the entry point uses or the user has named.
    pub fn outputs(&self) -> impl Iterator<Item = (String, View<'_>)> {
        let shown = (0..self.owners.len())
            .filter(|&it| self.directory.variables[it].is_writable && self.is_wanted(it));
        shown.filter_map(|position| Some((self.name(position), self.view(position)?)))
    }

    pub fn named(&self, name: &str) -> Option<View<'_>> {
        self.view(self.directory.find(name).ok()?)
    }

    fn view(&self, position: usize) -> Option<View<'_>> {
        let ((variable, shape), buffers) =
            (self.shaped(position).ok()?, self.memory.get(&self.owners[position])?);
        Some(match count_of(variable.home) {
            Count::One => View::of(shape, buffers.first()?),
            Count::Fixed(_) | Count::Runtime => View::Buffers(shape, buffers),
        })
    }
}

fn count_of(home: Home) -> Count {
    if let Home::Descriptor { count, .. } = home { count } else { Count::One }
}
