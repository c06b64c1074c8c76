//! The memory of a run: what the flags put into it, and what the driver leaves there.

mod expected;
mod fill;
mod names;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::driver::Buffer;
use crate::error::{Failure, failure};
use crate::program::{ArgumentPassing, Count, Delivery, Shape, Variable, VariableExtent};
use crate::value::{Encoder, View};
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
    sent: Vec<(usize, usize, usize)>,
}

impl Inputs {
    fn encoder<'n>(&self, name: &'n str, room: u64, position: usize) -> Encoder<'n> {
        Encoder::new(name, room, matches!(self.delivery(position), Delivery::Argument { .. }))
    }

    fn delivery(&self, position: usize) -> Delivery {
        self.directory.variables[position].delivery
    }

    fn shaped(&self, position: usize) -> Result<(&Variable, &Shape), Failure> {
        let variable = &self.directory.variables[position];
        let unfit = || failure!("`{}` has a type that cannot be laid out", self.name(position));
        Ok((variable, variable.shape.as_deref().ok_or_else(unfit)?))
    }

    fn is_wanted(&self, position: usize) -> bool {
        self.directory.variables[position].is_used || self.asked_as[position].is_some()
    }

    fn name(&self, position: usize) -> String {
        self.asked_as[position].clone().unwrap_or_else(|| self.directory.name(position))
    }

    fn used(&self) -> impl Iterator<Item = (usize, &Variable, &Vec<Vec<u8>>)> {
        let used = self.directory.variables.iter().zip(&self.owners).filter(|(variable, _)| variable.is_used);
        used.filter_map(|(variable, &owner)| Some((owner, variable, self.memory.get(&owner)?)))
    }

    pub fn extents(&self) -> Vec<(&Variable, VariableExtent)> {
        let extent = |buffers: &[Vec<u8>]| VariableExtent {
            buffers: buffers.len() as u64,
            size: buffers.iter().map(Vec::len).max().unwrap_or(0) as u64,
        };
        self.used().map(|(_, variable, buffers)| (variable, extent(buffers))).collect()
    }

    /// Moves out the buffers that the entry point uses. [`Self::take_back`] restores them.
    pub fn take_for_driver(&mut self) -> Vec<Buffer> {
        let mut deliveries =
            BTreeMap::from_iter(self.used().map(|(owner, variable, _)| (owner, variable.delivery)));
        deliveries.retain(|_, &mut delivery| delivery != Delivery::SpecConstant);
        let mut buffers = Vec::new();
        for (owner, delivery) in deliveries {
            // A `NonWritable` buffer may still be written, through another variable or in breach of the decoration.
            let is_read_back = matches!(delivery, Delivery::Descriptor { is_uniform: false, .. })
                || delivery.passing() == Some(ArgumentPassing::Buffer);
            for (position, bytes) in self.memory.entry(owner).or_default().iter_mut().enumerate() {
                self.sent.push((owner, position, bytes.len()));
                let bytes = std::mem::take(bytes);
                buffers.push(Buffer { delivery, size: bytes.len() as u64, bytes, is_read_back });
            }
        }
        buffers
    }

    pub fn take_back(&mut self, buffers: Vec<Buffer>) {
        for ((owner, position, size), Buffer { mut bytes, .. }) in self.sent.drain(..).zip(buffers) {
            bytes.resize(size, 0);
            self.memory.entry(owner).or_default()[position] = bytes;
        }
    }

    /// The writable buffers that the entry point uses or the user has named.
    pub fn outputs(&self) -> impl Iterator<Item = (String, View<'_>)> {
        let shown = (0..self.owners.len())
            .filter(|&position| self.directory.variables[position].is_writable && self.is_wanted(position));
        shown.filter_map(|position| Some((self.name(position), self.view(position)?)))
    }

    pub fn named(&self, name: &str) -> Option<View<'_>> {
        self.view(self.directory.find(name).ok()?)
    }

    /// The name and the buffers of the variable in a slot.
    pub fn in_slot(&self, slot: &str) -> Result<(String, &[Vec<u8>]), Failure> {
        let position = self.directory.find_slot(slot, None)?;
        let name = self.name(position);
        match self.memory.get(&self.owners[position]) {
            Some(buffers) => Ok((name, buffers)),
            None => Err(failure!(
                "`{name}` is neither set nor used by the entry point, so the run has left nothing in it"
            )),
        }
    }

    /// Whether one of the variables in a slot is laid out as the Rust type with this digest is.
    pub fn has_layout(&self, slot: &str, digest: u64) -> bool {
        let mut in_slot =
            (0..self.owners.len()).filter(|&position| self.directory.slot(position) == Some(slot));
        in_slot.any(|position| self.directory.variables[position].has_layout(digest))
    }

    fn view(&self, position: usize) -> Option<View<'_>> {
        let (variable, shape) = self.shaped(position).ok()?;
        let buffers = self.memory.get(&self.owners[position])?;
        Some(match count_of(variable.delivery) {
            Count::One => View::of(shape, buffers.first()?),
            Count::Fixed(_) | Count::Runtime => View::Buffers(shape, buffers),
        })
    }
}

fn count_of(delivery: Delivery) -> Count {
    if let Delivery::Descriptor { count, .. } = delivery { count } else { Count::One }
}
