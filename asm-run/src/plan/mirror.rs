//! The host's copy of a device's buffers. Contents cross over only when the other side needs them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::backend::{Backend, Numbering};
use super::{BufferId, Memory, Pointer};
use crate::driver::DriverOutput;
use crate::error::Failure;
use crate::program::{Logged, Probe};

/// Moving fewer bytes than this costs less than asking the device again for the next expectation.
const WORTH_LEAVING_BYTES: usize = 1 << 20;

pub(super) struct Mirror<'d> {
    device: Box<dyn Backend + 'd>,
    numbering: Numbering,
    /// A buffer is right here only if it is among `current`.
    pub memory: Memory,
    current: HashSet<BufferId>,
    /// The bytes that the host has changed and the device does not have yet.
    unsent: BTreeMap<BufferId, Range<usize>>,
    addresses: HashMap<BufferId, u64>,
}

impl<'d> Mirror<'d> {
    /// The device has the contents, and `memory` only the groups.
    pub fn new(
        mut device: Box<dyn Backend + 'd>,
        numbering: Numbering,
        memory: Memory,
        addressed: impl IntoIterator<Item = BufferId>,
    ) -> Result<Self, Failure> {
        let mut addresses = HashMap::new();
        for buffer in addressed {
            addresses.insert(buffer, device.address(numbering.position(buffer))?);
        }
        Ok(Self { device, numbering, memory, current: HashSet::new(), unsent: BTreeMap::new(), addresses })
    }

    pub fn address_of(&self, pointer: Pointer) -> u64 {
        self.addresses[&pointer.buffer].wrapping_add(pointer.offset)
    }

    /// Brings the host's copy of a buffer up to date.
    pub fn fetch(&mut self, buffer: BufferId) -> Result<&mut [u8], Failure> {
        if self.current.insert(buffer) {
            let position = self.numbering.position(buffer);
            let (_, size) = self.numbering.buffers[position];
            self.memory[buffer] = Vec::new();
            self.memory[buffer] = self.device.read(position, 0..size)?;
            self.memory[buffer].resize(size, 0);
        }
        Ok(&mut self.memory[buffer])
    }

    /// As [`Self::fetch`], for a step that reads only these bytes. Of a large buffer, the others may stay out of date.
    pub fn fetch_range(&mut self, buffer: BufferId, range: Range<u64>) -> Result<(), Failure> {
        let position = self.numbering.position(buffer);
        let (_, size) = self.numbering.buffers[position];
        let [start, end] = [range.start, range.end].map(|offset| offset.min(size as u64) as usize);
        if self.current.contains(&buffer) || size - (end - start) < WORTH_LEAVING_BYTES {
            return self.fetch(buffer).map(drop);
        }
        if self.memory[buffer].len() != size {
            self.memory[buffer] = vec![0; size];
        }
        if start < end {
            let mut bytes = self.device.read(position, start..end)?;
            bytes.resize(end - start, 0);
            self.memory[buffer][start..end].copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// At most `length` bytes of a buffer, which the device gets before the next dispatch.
    pub fn edit(&mut self, at: Pointer, length: usize) -> Result<&mut [u8], Failure> {
        let size = self.fetch(at.buffer)?.len();
        let start = size.min(at.offset as usize);
        let range = start..size.min(start + length);
        let unsent = self.unsent.entry(at.buffer).or_insert(range.clone());
        *unsent = unsent.start.min(range.start)..unsent.end.max(range.end);
        Ok(&mut self.memory[at.buffer][range])
    }

    /// The dispatch at `position` may change the buffers in `changeable`, and any that has an address.
    pub fn dispatch(&mut self, position: usize, changeable: &[BufferId]) -> Result<Logged, Failure> {
        for (buffer, range) in mem::take(&mut self.unsent).into_iter().filter(|(_, range)| !range.is_empty())
        {
            self.device.write(
                self.numbering.position(buffer),
                range.start as u64,
                &self.memory[buffer][range],
            )?;
        }
        for buffer in changeable.iter().chain(self.addresses.keys()) {
            self.current.remove(buffer);
        }
        self.device.dispatch(position)
    }

    /// Fetches every buffer, and closes the device.
    pub fn finish(mut self) -> Result<(Memory, DriverOutput, Vec<Vec<Probe>>), Failure> {
        for position in 0..self.numbering.buffers.len() {
            self.fetch(self.numbering.buffers[position].0)?;
        }
        let (output, probes) = self.device.close()?;
        Ok((self.memory, output, probes))
    }
}
