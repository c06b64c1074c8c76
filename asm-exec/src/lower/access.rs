//! Loads, stores and copies.
//!
//! An invocation's own variables lie in registers. An access to one at a constant offset is a copy between registers, and a
//! load of what the block has just stored or loaded is no operation at all.

use foldhash::HashMap;

use super::operands::Operands;
use super::pointers::Pointer;
use super::types::{Leaf, LeafKind, Strides};
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, Refusal, malformed};
use crate::checks::AccessKind;
use crate::code::{self, Access, ByteCopy, Operation, Part};
use crate::lanes::Register;
use crate::objects::Space;
use spirv_asm_core::grammar::{Mask, MemoryAccess, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::LayoutRules;

/// A copy of a constant size up to this many bytes is a load and a store.
const SMALL_COPY: u64 = 256;

/// The offset and the size of the bytes that belong to one register.
type Piece = (u64, u32);

fn bytes_of(scalar: Scalar) -> u32 {
    LayoutRules::OpenCl.scalar(scalar).size as u32
}

/// The leaves of numbers that lie side by side.
pub(super) fn consecutive(scalar: Scalar, count: usize) -> Vec<Leaf> {
    (0..count as u64)
        .map(|index| Leaf { offset: index * u64::from(bytes_of(scalar)), kind: LeafKind::Scalar(scalar) })
        .collect()
}

impl<'m> Lowering<'m> {
    /// What a leaf is in memory.
    pub(super) fn stored_as(&self, leaf: Leaf) -> Scalar {
        match leaf.kind {
            LeafKind::Scalar(scalar) => scalar,
            LeafKind::Address => Scalar::Int { width: self.modes.address_width, signed: false },
        }
    }

    fn pieces(&mut self, leaves: &[Leaf]) -> Lowered<Vec<Piece>> {
        self.spend(leaves.len())?;
        let mut pieces = Vec::new();
        for &leaf in leaves {
            let bytes = bytes_of(self.stored_as(leaf));
            pieces.push((leaf.offset, bytes.min(4)));
            pieces.extend((bytes == 8).then_some((leaf.offset.saturating_add(4), 4)));
        }
        Ok(pieces)
    }

    /// The register of each piece, if they are known now and each piece has one to itself.
    fn registers_at(&self, pointer: Pointer, pieces: &[Piece]) -> Option<Vec<Register>> {
        let object = self.objects.get(pointer.object.constant().filter(|_| pointer.blame == Word::ZERO)?);
        let Space::Private(first) = object.space else { return None };
        let register = |&(offset, bytes): &Piece| {
            let start = pointer.offset.constant()?.checked_add(offset)?;
            let is_whole = bytes == 4 || bytes == object.size;
            (is_whole && start % 4 == 0 && start.checked_add(bytes.into())? <= object.size.into())
                .then(|| first.plus(start as u32 / 4))
        };
        pieces.iter().map(register).collect()
    }

    fn access(&mut self, pointer: Pointer, pieces: &[Piece], words: &[Word]) -> Box<Access> {
        // No object is that large, so such an access is out of bounds before any offset is used.
        let fitted = |offset: u64| offset.min(u32::MAX.into()) as u32;
        let part = |(&(offset, bytes), &word): (&Piece, _)| Part {
            offset: fitted(offset),
            bytes,
            register: self.register(word),
        };
        let parts = Vec::from_iter(pieces.iter().zip(words).map(part));
        let extent = parts.iter().map(|part| part.offset.saturating_add(part.bytes)).max().unwrap_or(0);
        let are_aligned = parts.iter().all(|part| part.offset % part.bytes == 0);
        let alignment = parts.iter().map(|part| part.bytes).max().filter(|_| are_aligned);
        Box::new(Access {
            pointer: self.pointer_in_registers(pointer),
            parts,
            extent,
            alignment,
            site: pointer.site,
        })
    }

    fn load_pieces(&mut self, pointer: Pointer, pieces: &[Piece]) -> Lowered<Vec<Word>> {
        let Some(registers) = self.registers_at(pointer, pieces) else {
            let words = self.new_words(pieces.len());
            let access = self.access(pointer, pieces, &words);
            self.emit(Operation::Load(access));
            return Ok(words);
        };
        if pointer.class == StorageClass::Input {
            return Ok(registers.into_iter().map(Word::Register).collect());
        }
        let unknown = Vec::from_iter(
            registers.iter().copied().filter(|register| !self.block.known.contains_key(register)),
        );
        let copies = self.new_words(unknown.len());
        self.copy(&Vec::from_iter(unknown.iter().copied().map(Word::Register)), &copies)?;
        self.block.known.extend(unknown.into_iter().zip(copies));
        Ok(registers.iter().map(|register| self.block.known[register]).collect())
    }

    fn store_pieces(&mut self, pointer: Pointer, pieces: &[Piece], words: &[Word]) -> Lowered<()> {
        if pieces.len() != words.len() {
            return Err(malformed());
        }
        let Some(registers) = self.registers_at(pointer, pieces) else {
            let access = self.access(pointer, pieces, words);
            self.emit(Operation::Store(access));
            self.note_write(pointer);
            return Ok(());
        };
        self.copy(words, &Vec::from_iter(registers.iter().copied().map(Word::Register)))?;
        self.block.known.extend(registers.into_iter().zip(words.iter().copied()));
        Ok(())
    }

    /// After a write through a pointer whose target is not known.
    pub(super) fn note_write(&mut self, pointer: Pointer) {
        if matches!(pointer.class, StorageClass::Function | StorageClass::Private | StorageClass::Generic) {
            self.forget_variables();
        }
    }

    pub(super) fn forget_variables(&mut self) {
        if !self.block.known.is_empty() {
            self.block.known = HashMap::default();
        }
    }

    fn checked_for(&mut self, pointer: Pointer, kind: AccessKind, leaves: &[Leaf]) -> Pointer {
        let sizes = leaves.iter().map(|&leaf| (leaf.offset, bytes_of(self.stored_as(leaf))));
        let extent = sizes.clone().map(|(offset, bytes)| offset.saturating_add(bytes.into())).max();
        let largest = sizes.map(|(_, bytes)| bytes).max();
        self.checked(pointer, kind, extent.unwrap_or(0), largest.unwrap_or(1))
    }

    pub(super) fn load_leaves(&mut self, pointer: Pointer, leaves: &[Leaf]) -> Lowered<Vec<Word>> {
        let pointer = self.checked_for(pointer, AccessKind::Read, leaves);
        let pieces = self.pieces(leaves)?;
        let loaded = self.load_pieces(pointer, &pieces)?;
        let mut rest = &loaded[..];
        let mut value = Vec::new();
        for &leaf in leaves {
            let scalar = self.stored_as(leaf);
            let own = rest.split_off(..scalar.word_count()).ok_or_else(malformed)?;
            match leaf.kind {
                LeafKind::Address => {
                    value.extend(self.pointer_to_address(Numbers::from_words(scalar, own).first()))
                }
                // A kernel can put any bits there.
                LeafKind::Scalar(Scalar::Bool) if self.modes.is_kernel => {
                    value.push(self.integer(op::INotEqual, 32, own[0], Word::ZERO).low);
                }
                LeafKind::Scalar(_) => value.extend(own),
            }
        }
        Ok(value)
    }

    /// The words of a value as memory holds them, one for each piece.
    fn stored_words(&mut self, leaves: &[Leaf], mut value: &[Word]) -> Lowered<Vec<Word>> {
        let mut stored = Vec::new();
        for leaf in leaves {
            match leaf.kind {
                LeafKind::Scalar(scalar) => {
                    stored.extend(value.split_off(..scalar.word_count()).ok_or_else(malformed)?)
                }
                LeafKind::Address => {
                    let Some(&[object, low, high, ..]) = value.split_off(..self.types.pointer_words) else {
                        return Err(malformed());
                    };
                    let address = self.address(object, Number { low, high });
                    stored.extend(words(self.modes.address_width, &[address]));
                }
            }
        }
        if value.is_empty() { Ok(stored) } else { Err(malformed()) }
    }

    pub(super) fn store_leaves(&mut self, pointer: Pointer, leaves: &[Leaf], value: &[Word]) -> Lowered<()> {
        let pointer = self.checked_for(pointer, AccessKind::Write, leaves);
        let pieces = self.pieces(leaves)?;
        let words = self.stored_words(leaves, value)?;
        self.store_pieces(pointer, &pieces, &words)
    }

    fn leaves_at(&self, pointer: Pointer, type_id: Id) -> Lowered<Vec<Leaf>> {
        if self.types.is_array_of_buffers(type_id, pointer.class) {
            return Err(Refusal("an access to a whole array of buffers".into()));
        }
        self.types.leaves(type_id, pointer.class, pointer.strides)
    }

    pub(super) fn load(&mut self, pointer: Pointer, type_id: Id) -> Lowered<Vec<Word>> {
        self.load_leaves(pointer, &self.leaves_at(pointer, type_id)?)
    }

    pub(super) fn store(&mut self, pointer: Pointer, type_id: Id, value: &[Word]) -> Lowered<()> {
        self.store_leaves(pointer, &self.leaves_at(pointer, type_id)?, value)
    }

    /// The bytes of a constant, when a variable of the type `held` has it.
    pub(super) fn constant_bytes(&mut self, constant: Id, held: Id, class: StorageClass) -> Lowered<Vec<u8>> {
        let value = self.value(constant)?;
        let leaves = self.types.leaves(held, class, Strides::default())?;
        let mut bytes = vec![0; self.types.size(held, class)? as usize];
        for ((offset, count), word) in
            self.pieces(&leaves)?.into_iter().zip(self.stored_words(&leaves, &value)?)
        {
            let bits =
                word.constant().ok_or_else(|| Refusal("an initializer that cannot be worked out".into()))?;
            let place =
                bytes.get_mut(offset as usize..offset as usize + count as usize).ok_or_else(malformed)?;
            place.copy_from_slice(&bits.to_le_bytes()[..count as usize]);
        }
        Ok(bytes)
    }

    /// The numbers are the size of an element, their count, and the strides of the target and of the source.
    pub(super) fn copy_bytes(&mut self, target: Pointer, source: Pointer, numbers: [Number; 4]) {
        let [size, count, target_stride, source_stride] = numbers.map(|number| self.pair(number));
        let source = self.checked(source, AccessKind::Read, 0, 1);
        let target = self.checked(target, AccessKind::Write, 0, 1);
        let [to, from] = [target, source].map(|pointer| self.pointer_in_registers(pointer));
        self.emit(Operation::CopyBytes(Box::new(ByteCopy {
            target: to,
            source: from,
            size,
            count,
            target_stride,
            source_stride,
            target_site: target.site,
            source_site: source.site,
        })));
        self.note_write(target);
    }

    pub(super) fn copy_sized(&mut self, target: Pointer, source: Pointer, size: Number) -> Lowered<()> {
        let Some(bytes @ ..=SMALL_COPY) = size.constant() else {
            self.copy_bytes(target, source, [size, Number::of(1), Number::ZERO, Number::ZERO]);
            return Ok(());
        };
        let whole_words = (0..bytes / 4).map(|word| (4 * word, 4));
        let pieces = Vec::from_iter(whole_words.chain((bytes / 4 * 4..bytes).map(|offset| (offset, 1))));
        self.spend(pieces.len())?;
        let source = self.checked(source, AccessKind::Read, bytes, 1);
        let words = self.load_pieces(source, &pieces)?;
        let target = self.checked(target, AccessKind::Write, bytes, 1);
        self.store_pieces(target, &pieces, &words)
    }

    pub(super) fn memory(&mut self, operands: &Operands<'m>) -> Outcome {
        use StorageClass::*;
        match operands.opcode {
            op::Variable | op::UntypedVariableKHR => return self.variable(operands.instruction).map(Some),
            op::Load => {
                let pointer = self.accessed(operands, 0)?;
                let is_volatile = self.modes.has_volatile
                    || operands.instruction.mask::<MemoryAccess>().has(MemoryAccess::Volatile);
                if is_volatile
                    && matches!(
                        pointer.class,
                        Workgroup
                            | Uniform
                            | StorageBuffer
                            | PhysicalStorageBuffer
                            | CrossWorkgroup
                            | Generic
                    )
                {
                    self.allow_preemption();
                    self.emit(Operation::Poll { is_of_buffer: pointer.class != Workgroup });
                }
                return self.load(pointer, operands.result_type()?).map(Some);
            }
            op::Store => {
                let pointer = self.accessed(operands, 0)?;
                let value = self.value(operands.id(1)?)?;
                self.store(pointer, self.type_of(operands.id(1)?)?, &value)?;
            }
            op::CopyMemory => {
                let mut target = self.accessed(operands, 0)?;
                let source = self.accessed(operands, 1)?;
                // A copy is one access, so with a bad index on either side it does nothing.
                target.blame =
                    self.select(source.blame, Word::Constant(code::Pointer::SKIPPED), target.blame);
                let value = self.load(source, source.pointee.or(target.pointee).ok_or_else(malformed)?)?;
                self.store(target, target.pointee.or(source.pointee).ok_or_else(malformed)?, &value)?;
            }
            op::CopyMemorySized => {
                let target = self.accessed(operands, 0)?;
                let source = self.accessed(operands, 1)?;
                let size = self.number(operands.id(2)?)?;
                self.copy_sized(target, source, size)?;
            }
            op::LifetimeStart | op::LifetimeStop => self.end_lifetime(operands)?,
            op::Nop | op::AssumeTrueKHR | op::UntypedPrefetchKHR => {}
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }
}
