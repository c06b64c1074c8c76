//! Access chains: the offsets that they add, and the bounds that their indexes are held to.

use std::mem;

use super::operands::Operands;
use super::pointers::Pointer;
use super::types::{Form, List, ListKind};
use super::values::{Number, Word};
use super::{Lowered, Lowering, malformed, refuse};
use crate::code::{Index, IndexSite, Operation};
use crate::math::Function;
use crate::math::integers::IntegerType;
use crate::objects::Property;
use spirv_asm_core::grammar::{Decoration, Opcode, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, sign_extended};
use spirv_asm_ir::{AppliedDecoration, IdOperand, Instruction, Place};

/// Whether an access chain has an `Element` operand.
pub(super) fn has_step(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::PtrAccessChain
            | op::InBoundsPtrAccessChain
            | op::UntypedPtrAccessChainKHR
            | op::UntypedInBoundsPtrAccessChainKHR
    )
}

pub(super) fn is_access_chain(opcode: Opcode) -> bool {
    has_step(opcode)
        || is_untyped_chain(opcode)
        || matches!(opcode, op::AccessChain | op::InBoundsAccessChain)
}

fn is_untyped_chain(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::UntypedAccessChainKHR
            | op::UntypedInBoundsAccessChainKHR
            | op::UntypedPtrAccessChainKHR
            | op::UntypedInBoundsPtrAccessChainKHR
    )
}

/// An index, and what it is compared with.
pub(super) struct Bound {
    pub index: IdOperand,
    pub noun: &'static str,
    pub length: Word,
}

impl<'m> Lowering<'m> {
    /// The elements from a pointer to the end of its object. The last needs only `last_size` bytes.
    fn runtime_length(&mut self, pointer: Pointer, displacement: u64, stride: u64, last_size: u64) -> Word {
        let size = self.property(pointer, Property::Size);
        let length = Function::per_lane(32, move |[size, offset]| {
            let room = size
                .checked_sub(offset.wrapping_add(displacement))
                .and_then(|room| room.checked_sub(last_size));
            room.and_then(|room| room.checked_div(stride)).map_or(0, |others| others + 1)
        });
        self.compute(&length, &[size.into(), pointer.offset]).low
    }

    /// The pointer that lies `count` times `stride` bytes further on. `count` has 64 bits.
    pub(super) fn stepped(&mut self, pointer: Pointer, count: Number, stride: u64) -> Pointer {
        if count == Number::ZERO || stride == 0 {
            return pointer;
        }
        let step = move |[offset, count]: [u64; 2]| offset.wrapping_add(count.wrapping_mul(stride));
        let shift = stride.ilog2();
        let function = match (self.modes.address_width, stride.is_power_of_two()) {
            (32, _) => Function::vectorized(move |operands| sign_extended(step(operands), 32) as u64),
            (_, true) => {
                Function::vectorized(move |[offset, count]: [u64; 2]| offset.wrapping_add(count << shift))
            }
            _ => Function::vectorized(step),
        };
        Pointer { offset: self.compute(&function, &[pointer.offset, count]), ..pointer }
    }

    /// Adds `displacement`, and the index times `stride`, to a pointer. A bad index becomes its blame.
    pub(super) fn indexed(
        &mut self,
        pointer: Pointer,
        displacement: u64,
        bound: Bound,
        stride: u64,
    ) -> Lowered<Pointer> {
        let index = self.numbers(bound.index.id)?;
        let is_signed =
            matches!(index.scalar, Scalar::Int { signed: true, .. } | Scalar::Int { width: ..32, .. });
        let site =
            IndexSite { place: bound.index.place, noun: bound.noun, is_wide: index.width() == 64, is_signed };
        let value = self.convert_integer(index.first(), index.signed(), index.width().max(32));
        self.checked_step(pointer, displacement, site, [value, bound.length.into()], stride)
    }

    fn checked_step(
        &mut self,
        pointer: Pointer,
        displacement: u64,
        site: IndexSite,
        [index, length]: [Number; 2],
        stride: u64,
    ) -> Lowered<Pointer> {
        if let Some((index, length)) = index.constant().zip(length.constant())
            && index < length
        {
            return Ok(self.stepped(
                pointer,
                Number::of(displacement.wrapping_add(index.wrapping_mul(stride))),
                1,
            ));
        }
        let Ok(stride) = stride.try_into() else {
            return refuse("an array whose elements take 4 GiB or more");
        };
        self.indexes.push(site);
        let (new_offset, offset) = self.new_number(64);
        let new_blame = self.new_registers(1);
        let operation = Index {
            offset: self.pair(pointer.offset),
            displacement,
            blame: self.register(pointer.blame),
            index: self.pair(index),
            length: self.register(length.low),
            stride,
            site: self.indexes.len() as u32 - 1,
            new_offset,
            new_blame,
        };
        self.emit(Operation::Index(Box::new(operation)));
        Ok(Pointer { offset, blame: Word::Register(new_blame), ..pointer })
    }

    /// The distance between the neighbours that a pointer of this type can step to.
    pub(super) fn step_size(
        &self,
        pointer_type: Id,
        pointee: Option<Id>,
        class: StorageClass,
    ) -> Lowered<u64> {
        let written = self
            .launch
            .decorations
            .find(pointer_type, Decoration::ArrayStride)
            .and_then(AppliedDecoration::value);
        match (written.filter(|_| self.types.is_explicit(class)), pointee) {
            (Some(stride), _) => Ok(stride.into()),
            (None, Some(pointee)) => self.types.size(pointee, class),
            (None, None) => Ok(1),
        }
    }

    /// The `Element` of an access chain. It may lead back into an array, so an earlier bad index no longer counts.
    fn take_step(&mut self, from: Pointer, element: IdOperand, stride: u64) -> Lowered<Pointer> {
        let count = self.numbers(element.id)?;
        let count = self.convert_integer(count.first(), count.signed(), 64);
        if count == Number::ZERO {
            return Ok(from);
        }
        let to = self.stepped(from, count, stride);
        if self.types.is_physical(from.class) || stride == 0 {
            return Ok(Pointer { blame: Word::ZERO, ..to });
        }
        let [start, bytes] = from.array.map(Number::from);
        let position = Function::per_lane(64, move |[offset, start, bytes]| {
            if bytes == 0 { 0 } else { (offset.wrapping_sub(start) as i64).div_euclid(stride as i64) as u64 }
        });
        let index = self.compute(&position, &[to.offset, start, bytes]);
        let length =
            self.compute(&Function::per_lane(32, move |[bytes]| bytes.div_ceil(stride).max(1)), &[bytes]);
        let blame = self.select(bytes.low, Word::ZERO, from.blame);
        let site = IndexSite { place: element.place, noun: "an array", is_wide: true, is_signed: true };
        self.checked_step(Pointer { blame, ..to }, 0, site, [index, length], 0)
    }

    /// The operand of an access chain to point at when its result lies outside its object: the last one that is computed, or else the last.
    pub(super) fn likely_culprit(&self, definition: Instruction<'m>) -> Option<Place> {
        let opcode = definition.opcode();
        if !(has_step(opcode) || self.modes.is_kernel && is_access_chain(opcode)) {
            return None;
        }
        let indexes = definition.id_arguments().skip(1 + usize::from(is_untyped_chain(opcode)));
        let computed = indexes.clone().filter(|index| self.launch.constants.scalar(index.id).is_none());
        Some(computed.last().or_else(|| indexes.last())?.place)
    }

    /// Whether an index may leave its list, as long as it stays in its variable or buffer. The specification holds only logical
    /// pointers to their lists. LLVM turns a cast to bytes or to a flat array into an index into the first part of a type,
    /// and a union into an index past a vector. Any other index of a kernel is still a mistake in its source.
    fn is_bounded_by_object(&self, list: List, starts_its_holder: bool) -> bool {
        let may_be_a_cast = starts_its_holder || list.count == 1 || matches!(list.kind, ListKind::Vector);
        self.modes.is_kernel && (may_be_a_cast || !self.launch.detectors.bounds)
    }

    pub(super) fn access_chain(&mut self, operands: &Operands<'m>) -> Lowered<Pointer> {
        let first = usize::from(is_untyped_chain(operands.opcode));
        let base = operands.at(first)?;
        let mut pointer = self.pointer(base)?;
        let class = pointer.class;
        let mut reached = if first == 1 { operands.id(0)? } else { pointer.pointee.ok_or_else(malformed)? };
        if has_step(operands.opcode) {
            let stride = self.step_size(self.type_of(base.id)?, Some(reached), class)?;
            pointer = self.take_step(pointer, operands.at(first + 1)?, stride)?;
        }
        // The offsets of members are added together with the next index.
        let mut displacement = 0u64;
        let mut ends_block = false;
        let mut is_first_part = false;
        for &index in operands.ids.iter().skip(first + 1 + usize::from(has_step(operands.opcode))) {
            pointer.array = [Word::ZERO; 2];
            let starts_its_holder = mem::replace(&mut is_first_part, self.number(index.id)? == Number::ZERO);
            let (element, count, noun) = match *self.types.form(reached)? {
                Form::Struct(ref members) => {
                    let member = self.constant(index.id)?;
                    ends_block = (ends_block || self.types.is_buffer(reached, class))
                        && member.wrapping_add(1) == members.len() as u64;
                    let read_only = &mut pointer.provenance.read_only;
                    *read_only = read_only.or(self.read_only_member(reached, member));
                    let offset;
                    (reached, offset, pointer.strides) = self.types.member_layout(reached, class, member)?;
                    displacement = displacement.wrapping_add(offset);
                    continue;
                }
                Form::List(list) if self.is_bounded_by_object(list, starts_its_holder) => {
                    let (stride, _) = self.types.element_layout(reached, class, pointer.strides)?;
                    let count = self.numbers(index.id)?;
                    let count = self.convert_integer(count.first(), count.signed(), 64);
                    pointer = self.stepped(pointer, count, stride);
                    reached = list.element;
                    continue;
                }
                Form::RuntimeArray { element } => (element, None, "an array"),
                Form::List(list) => {
                    let noun = match list.kind {
                        ListKind::Vector => "a vector",
                        ListKind::Matrix | ListKind::Cooperative(_) => "a matrix",
                        ListKind::Array => "an array",
                    };
                    (list.element, Some(Word::Constant(list.count.min(i32::MAX as u64) as u32)), noun)
                }
                _ => return Err(malformed()),
            };
            if self.types.is_array_of_buffers(reached, class) {
                let supplied = self.property(pointer, Property::Count);
                let length = self.compute(
                    &IntegerType::unsigned(32).minimum(),
                    &[supplied, count.unwrap_or(supplied)].map(Number::from),
                );
                let chosen = self.indexed(pointer, 0, Bound { index, noun, length: length.low }, 1)?;
                let object = self.integer(op::IAdd, 32, pointer.object, chosen.offset.low).low;
                pointer = Pointer {
                    object: self.select(chosen.blame, pointer.object, object),
                    blame: chosen.blame,
                    ..pointer
                };
            } else {
                if class == StorageClass::PushConstant && noun == "an array" {
                    self.check_push_constant_index(index)?;
                }
                let (stride, strides) = self.types.element_layout(reached, class, pointer.strides)?;
                let last_size = self.types.end_of_data(element, class, strides)?.min(stride);
                let length = match count {
                    // Without checks, what ends a block also reaches the rest of its buffer, as it does on a driver.
                    Some(count) if ends_block && !self.launch.detectors.bounds => {
                        let room = self.runtime_length(pointer, displacement, stride, last_size);
                        self.compute(&IntegerType::unsigned(32).maximum(), &[count, room].map(Number::from))
                            .low
                    }
                    Some(count) => count,
                    None => self.runtime_length(pointer, displacement, stride, last_size),
                };
                let array = self.array_at(pointer, displacement, length, stride);
                pointer = Pointer {
                    array,
                    strides,
                    ..self.indexed(pointer, displacement, Bound { index, noun, length }, stride)?
                };
                displacement = 0;
            }
            reached = element;
            ends_block = false;
        }
        Ok(self.stepped(pointer, Number::of(displacement), 1))
    }

    /// The value of [`Pointer::array`] for an element of the array at `displacement`. One behind a bad index has no bytes.
    fn array_at(&mut self, pointer: Pointer, displacement: u64, length: Word, stride: u64) -> [Word; 2] {
        if self.types.pointer_words == 4 || self.types.is_physical(pointer.class) {
            return [Word::ZERO; 2];
        }
        let start = self.integer(op::IAdd, 32, pointer.offset.low, Word::Constant(displacement as u32));
        let bytes = self.integer(op::IMul, 32, length, Word::Constant(stride as u32));
        [start.low, self.select(pointer.blame, Word::ZERO, bytes.low)]
    }

    pub(super) fn array_length(&mut self, operands: &Operands<'m>) -> Lowered<Word> {
        let is_untyped = operands.opcode == op::UntypedArrayLengthKHR;
        let pointer = self.pointer(operands.at(is_untyped.into())?)?;
        let block = if is_untyped { operands.id(0)? } else { pointer.pointee.ok_or_else(malformed)? };
        let member = operands.integers().next().ok_or_else(malformed)?;
        let (array, offset, strides) = self.types.member_layout(block, pointer.class, member)?;
        let (stride, _) = self.types.element_layout(array, pointer.class, strides)?;
        self.check_index(pointer.blame);
        Ok(self.runtime_length(pointer, offset, stride, stride))
    }

    /// Reports a bad index that is used without reaching memory.
    pub(super) fn check_index(&mut self, blame: Word) {
        if let Word::Register(blame) = blame {
            self.emit(Operation::CheckIndex { blame });
        }
    }
}
