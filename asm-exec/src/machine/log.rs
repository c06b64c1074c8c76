//! Keeps the watched values, the prints and the findings.

use foldhash::HashMap;

use super::lane_access::Location;
use super::{Batch, World};
use crate::code::{Pointer, Printable};
use crate::finding::{Element, Finding, Problem};
use crate::lanes::{Mask, Register};
use crate::objects::{NULL, Space};
use crate::report::{Fault, Outside, PrintArgument, Printed, Report, Seen, rank};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Handle, Place};

/// What a print and each of its arguments count for, beyond their texts.
const PRINT_OVERHEAD: usize = 16;

#[derive(Default)]
pub struct Log {
    pub report: Report,
    /// What is left of the bytes for values, and of those for prints.
    room_for_values: usize,
    room_for_prints: usize,
    /// The position of each place's fault in the report.
    faults: HashMap<(Handle, u32), usize>,
    /// Likewise for the other findings.
    findings: HashMap<Cause, usize>,
}

/// Equal for all that is one finding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Two instructions in rising order, whether they write the same value, and whether they do so in different workgroups.
    Race([Handle; 2], bool, bool),
    /// The position of its source, and its first use.
    UndefinedValue(u32, Option<Handle>),
    UndefinedBehavior(Handle),
    Overlap([Id; 2]),
    Divergence(Handle),
    NonUniform(Handle),
}

impl World<'_> {
    /// Counts something that has gone wrong. `first` describes it, if its cause is new.
    #[cold]
    pub(super) fn find(&mut self, cause: Cause, count: usize, first: impl FnOnce() -> Finding) {
        self.is_order_dependent = true;
        let findings = &mut self.log.report.findings;
        let position = *self.log.findings.entry(cause).or_insert_with(|| {
            findings.push(first());
            findings.len() - 1
        });
        findings[position].count += count as u64;
    }
}

impl Log {
    pub fn new(room_for_values: usize, room_for_prints: usize) -> Self {
        Self { room_for_values, room_for_prints, ..Self::default() }
    }

    fn add_fault(&mut self, fault: Fault) {
        let faults = &mut self.report.faults;
        let position =
            *self.faults.entry((fault.place.instruction, fault.place.word)).or_insert(faults.len());
        let Some(earlier) = faults.get_mut(position) else { return faults.push(fault) };
        let invocations = earlier.invocations + 1;
        let first = if rank(fault.invocation) < rank(earlier.invocation) { fault } else { *earlier };
        *earlier = Fault { invocations, ..first };
    }
}

/// Once something has found no room, nothing later does.
fn take_room(room: &mut usize, bytes: usize, has_overflowed: &mut bool) -> bool {
    let fits = bytes <= *room;
    *room = room.saturating_sub(bytes);
    *has_overflowed |= !fits;
    fits
}

impl Batch<'_> {
    /// One that is yet to be counted.
    pub(super) fn finding(&self, lane: usize, place: Place, problem: Problem) -> Finding {
        Finding { place, invocation: self.global_id(lane), count: 0, problem }
    }

    /// The bytes from `distance` past a lane's pointer on.
    pub(super) fn element(&self, pointer: &Pointer, lane: usize, distance: u64, bytes: u32) -> Element {
        let object = self.code.objects.get(self.registers.get(pointer.object, lane));
        let offset = self.registers.get_wide(pointer.offset, lane).wrapping_add(distance);
        Element { root: object.root, buffer: object.position as usize, offset, bytes }
    }

    /// The bytes at a location that a pointer has led to.
    pub(super) fn element_at(&self, pointer: &Pointer, location: Location, bytes: u32) -> Element {
        let start = self.find(pointer, location.lane, 0, 0).map_or(location.address, |start| start.address);
        self.element(pointer, location.lane, location.address.wrapping_sub(start) as i32 as u64, bytes)
    }

    /// The global id of a lane, if it is to log.
    fn logging(&self, lane: usize, world: &mut World<'_>) -> Option<[u32; 3]> {
        let invocation = self.global_id(lane);
        let logs = self.code.logged_invocation.is_none_or(|logged| logged == invocation);
        world.is_order_dependent |= logs;
        logs.then_some(invocation)
    }

    pub(super) fn log_values(
        &self,
        probe: usize,
        overhead: usize,
        words: &[Register],
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        for lane in mask.lanes() {
            let Some(invocation) = self.logging(lane, world) else { continue };
            let Log { report, room_for_values, .. } = &mut world.log;
            if !take_room(room_for_values, (overhead + 4 * words.len()).max(4), &mut report.has_overflowed) {
                return;
            }
            let bytes =
                Vec::from_iter(words.iter().map(|&word| self.registers.get(word, lane).to_le_bytes()));
            report.seen.push(Seen { probe, invocation, bytes: bytes.into_flattened() });
        }
    }

    pub(super) fn print(
        &mut self,
        format: &Pointer,
        arguments: &[Printable],
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        for lane in mask.lanes() {
            let Some(invocation) = self.logging(lane, world) else { continue };
            if world.log.room_for_prints == 0 {
                world.log.report.has_overflowed = true;
                return;
            }
            if self.locate(format, lane, 0, 1, world).is_none() {
                continue;
            }
            let format = self.text(format, lane, world);
            let mut bytes = PRINT_OVERHEAD * (1 + arguments.len()) + format.len();
            let mut values = Vec::new();
            for argument in arguments {
                values.push(match argument {
                    Printable::Numbers(scalar, components) => {
                        let bits =
                            components.iter().map(|&component| self.registers.get_wide(component, lane));
                        PrintArgument::Numbers(*scalar, bits.collect())
                    }
                    Printable::Pointer(pointer) => {
                        let object = self.registers.get(pointer.object, lane);
                        let is_program_variable = matches!(
                            self.code.objects.get(object).space,
                            Space::Buffer(position) if position < self.code.program_variables.len()
                        );
                        let text = is_program_variable.then(|| self.text(pointer, lane, world));
                        bytes += text.as_ref().map_or(0, Vec::len);
                        let address =
                            self.code.objects.address(object, self.registers.get_wide(pointer.offset, lane));
                        PrintArgument::Pointer { address, text }
                    }
                });
            }
            let Log { report, room_for_prints, .. } = &mut world.log;
            if take_room(room_for_prints, bytes, &mut report.has_overflowed) {
                report.printed.push(Printed { invocation, format, arguments: values });
            }
        }
    }

    /// The bytes up to a zero, or to the end of the object.
    fn text(&self, pointer: &Pointer, lane: usize, world: &mut World<'_>) -> Vec<u8> {
        let byte = |distance| Some(self.read(self.find(pointer, lane, distance, 1)?, 1, world) as u8);
        (0..).map_while(byte).take_while(|&byte| byte != 0).collect()
    }

    pub(super) fn check_index(&mut self, blame: Register, mask: &Mask, world: &mut World<'_>) {
        for lane in mask.lanes() {
            if let Some((outside, place)) = self.bad_index(self.registers.get(blame, lane), lane)
                && !self.undefined.get(blame, lane).is_some()
            {
                self.report(lane, outside, None, [place; 2], world);
            }
        }
    }

    fn bad_index(&self, blame: u32, lane: usize) -> Option<(Outside, Place)> {
        let number = blame.checked_sub(1)?;
        let &(bits, length) = self.bad_indexes.get(&(number, lane))?;
        let site = &self.code.indexes[number as usize];
        let index = match (site.is_signed, site.is_wide) {
            (true, _) => (bits as i64).into(),
            (false, true) => bits.into(),
            (false, false) => (bits as u32).into(),
        };
        Some((Outside::Index { noun: site.noun, index, length: length.into() }, site.place))
    }

    /// Reports that `count` bytes, from `distance` past a pointer on, cannot be reached.
    #[cold]
    pub(super) fn report_access(
        &mut self,
        pointer: &Pointer,
        lane: usize,
        distance: u64,
        count: u64,
        world: &mut World<'_>,
    ) {
        let blame = self.registers.get(pointer.blame, lane);
        // An undefined address has a finding of its own.
        if blame == Pointer::SKIPPED || self.undefined.first_among(&pointer.registers(), lane).is_some() {
            return;
        }
        let number = self.registers.get(pointer.object, lane);
        let object = self.code.objects.get(number);
        let offset = self.registers.get_wide(pointer.offset, lane).wrapping_add(distance) as i64;
        // An address that lies in no object is taken for a far offset in the nearest.
        let is_stray = i32::try_from(offset).is_err()
            && (object.root.is_none()
                || self.code.objects.is_beyond_all(number, offset) && pointer.step.is_none());
        let outside = match object.stride {
            _ if number == NULL || is_stray => {
                Outside::Address(self.code.objects.address(number, offset as u64))
            }
            Some(stride @ 1..) => {
                let length = object.size / stride;
                let first = i128::from(offset).div_euclid(stride.into());
                let last = (i128::from(offset) + i128::from(count) - 1).div_euclid(stride.into());
                let index = if (0..length.into()).contains(&first) { last } else { first };
                Outside::Index { noun: "an array", index, length: length.into() }
            }
            _ => Outside::Bytes { offset, count, size: object.size.into() },
        };
        let (outside, place) =
            self.bad_index(blame, lane).unwrap_or((outside, pointer.step.unwrap_or(pointer.place)));
        self.report(lane, outside, object.root, [place, pointer.place], world);
    }

    fn report(
        &mut self,
        lane: usize,
        outside: Outside,
        root: Option<Id>,
        [place, access]: [Place; 2],
        world: &mut World<'_>,
    ) {
        let detectors = self.code.detectors;
        let is_wanted =
            if let Outside::Address(_) = outside { detectors.undefined_behavior } else { detectors.bounds };
        if !is_wanted || self.has_faulted.contains(lane) {
            return;
        }
        self.has_faulted.insert(lane);
        world.is_order_dependent = true;
        let access = (access != place).then_some(access);
        world.log.add_fault(Fault {
            outside,
            root,
            place,
            access,
            invocation: self.global_id(lane),
            invocations: 1,
        });
    }
}
