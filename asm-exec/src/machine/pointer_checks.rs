//! Finds the accesses that reach memory and are still undefined: misaligned, to read-only or dead memory, or against `Restrict`.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::lane_access::pieces;
use super::log::Cause;
use super::{Batch, World};
use crate::checks::{AliasUse, PointerCheck};
use crate::code::Pointer;
use crate::finding::{Behavior, Problem};
use crate::lanes::Mask;
use crate::memory::with_part;
use crate::objects::{NULL, Space};
use spirv_asm_core::id::Id;
use spirv_asm_ir::Place;

/// The words that the lanes of a batch remember for one group. A lane that has more than its share starts anew.
const MAX_ALIASED_WORDS: usize = 1 << 20;

/// What one declaration has done to a word.
struct WordUse {
    declaration: Id,
    is_restrict: bool,
    /// The pointer of its first write, or else of its first read.
    pointer: Place,
    touched_bits: u32,
    written_bits: u32,
}

/// By space and position.
type WordUses = HashMap<(Space, u32), SmallVec<[WordUse; 1]>>;

/// By group and lane.
#[derive(Default)]
pub struct Aliases(HashMap<(usize, usize), WordUses>);

impl Aliases {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn forget(&mut self, group: usize, mask: &Mask) {
        if !self.0.is_empty() {
            for lane in mask.lanes() {
                self.0.remove(&(group, lane));
            }
        }
    }
}

impl Batch<'_> {
    /// Whether a lane's pointer has no other finding that would explain this one.
    fn is_sound(&self, pointer: &Pointer, lane: usize) -> bool {
        self.registers.get(pointer.object, lane) != NULL
            && self.find(pointer, lane, 0, 1).is_some()
            && !self.undefined.first_among(&pointer.registers(), lane).is_some()
    }

    pub(super) fn check_pointer(&self, check: &PointerCheck, mask: &Mask, world: &mut World<'_>) {
        let &PointerCheck { ref pointer, alignment, writes, read_only, looks_at_object } = check;
        let is_suspect = |number: u32| {
            let object = self.code.objects.get(number);
            object.is_alive.is_some() || writes && object.read_only.is_some()
        };
        if read_only.is_none()
            && !(alignment > 1 && self.registers.has_bits(pointer.offset.low, alignment - 1, mask))
            && !(looks_at_object && self.registers.common_value(pointer.object, mask).is_none_or(is_suspect))
        {
            return;
        }
        for lane in mask.lanes() {
            let object = self.code.objects.get(self.registers.get(pointer.object, lane));
            let element = || self.element(pointer, lane, 0, 1);
            let behavior = match read_only.or(object.read_only).filter(|_| writes) {
                _ if object.is_alive.is_some_and(|is_alive| self.registers.get(is_alive, lane) == 0) => {
                    Behavior::Dangling(element())
                }
                Some(reason) => Behavior::ReadOnly { element: element(), reason },
                None if self.registers.get(pointer.offset.low, lane) & (alignment - 1) != 0 => {
                    Behavior::Misaligned { element: element(), alignment }
                }
                None => continue,
            };
            if self.is_sound(pointer, lane) {
                world.find(Cause::UndefinedBehavior(pointer.place.instruction), 1, || {
                    self.finding(lane, pointer.place, Problem::UndefinedBehavior(behavior))
                });
            }
        }
    }

    pub(super) fn check_alias(&mut self, alias: &AliasUse, mask: &Mask, world: &mut World<'_>) {
        let &AliasUse { group, ref pointer, extent, declaration, is_restrict, .. } = alias;
        if !self.code.tables.may_overlap[group] {
            return;
        }
        for lane in mask.lanes() {
            let Some(start) = self.find(pointer, lane, 0, extent.into()) else { continue };
            let words = self.aliases.0.entry((group, lane)).or_default();
            if words.len() > MAX_ALIASED_WORDS / self.code.grid.lanes() {
                words.clear();
            }
            let mut overlap = None;
            for (offset, count) in pieces(start.address, extent) {
                let address = start.address + offset;
                let uses = words.entry((start.space, address / 4)).or_default();
                overlap = overlap.or(add_use(uses, alias, with_part(0, address, count, u32::MAX)));
            }
            let Some((other, earlier)) = overlap else { continue };
            let mut both = [declaration, other];
            both.sort();
            world.find(Cause::Overlap(both), 1, || {
                let declarations = if is_restrict { [declaration, other] } else { [other, declaration] };
                let element = self.element(pointer, lane, 0, extent);
                self.finding(
                    lane,
                    pointer.place,
                    Problem::UndefinedBehavior(Behavior::Overlap { element, earlier, declarations }),
                )
            });
        }
    }
}

/// Returns the declaration and the pointer of an earlier use that must not overlap these bits, and does.
fn add_use(uses: &mut SmallVec<[WordUse; 1]>, alias: &AliasUse, bits: u32) -> Option<(Id, Place)> {
    let &AliasUse { pointer, writes, declaration, is_restrict, .. } = alias;
    let position = uses.iter().position(|own| own.declaration == declaration).unwrap_or_else(|| {
        uses.push(WordUse {
            declaration,
            is_restrict,
            pointer: pointer.place,
            touched_bits: 0,
            written_bits: 0,
        });
        uses.len() - 1
    });
    let own = &mut uses[position];
    own.touched_bits |= bits;
    if writes {
        own.pointer = if own.written_bits == 0 { pointer.place } else { own.pointer };
        own.written_bits |= bits;
    }
    let overlaps = |other: &&WordUse| {
        let forbidden = if writes { other.touched_bits } else { other.written_bits };
        other.declaration != declaration && (is_restrict || other.is_restrict) && forbidden & bits != 0
    };
    uses.iter().find(overlaps).map(|other| (other.declaration, other.pointer))
}
