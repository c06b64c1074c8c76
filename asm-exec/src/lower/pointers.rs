//! Pointers: access chains, comparisons and casts.

use super::operands::Operands;
use super::types::{Form, ListKind, Strides};
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, malformed, refuse};
use crate::code::{self, Index, IndexSite, Operation};
use crate::math::Function;
use crate::math::integers::IntegerType;
use crate::objects::{NULL, Property};
use spirv_asm_core::grammar::{Decoration, Mask, MemorySemantics, Opcode, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, sign_extended};
use spirv_asm_ir::{AppliedDecoration, IdOperand, Place};

/// Its words are `object`, `offset`, `blame` and, in a shader that steps logical pointers, `array`.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub object: Word,
    pub offset: Number,
    /// See [`code::Pointer::blame`].
    pub blame: Word,
    /// If it leads to an element of an array: that array's offset and its bytes. Otherwise the bytes are 0.
    array: [Word; 2],
    pub class: StorageClass,
    pub pointee: Option<Id>,
    pub strides: Strides,
    place: Place,
    step: Option<Place>,
}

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
    /// The start of an object, as the operand at `place` would have it.
    pub(super) fn pointer_at(&self, object: u32, class: StorageClass, place: Place) -> Pointer {
        Pointer {
            object: Word::Constant(object),
            offset: Number::ZERO,
            blame: Word::ZERO,
            array: [Word::ZERO; 2],
            class,
            pointee: None,
            strides: Strides::default(),
            place,
            step: None,
        }
    }

    pub(super) fn pointer_to_object(&self, object: u32) -> Vec<Word> {
        self.pointer_words(Word::Constant(object), Number::ZERO)
    }

    fn pointer_words(&self, object: Word, offset: Number) -> Vec<Word> {
        let mut words = vec![object, offset.low, offset.high];
        words.resize(self.types.pointer_words, Word::ZERO);
        words
    }

    pub(super) fn pointer(&mut self, operand: IdOperand) -> Lowered<Pointer> {
        let words = self.words_of_id(operand.id)?;
        let (&Form::Pointer { class, pointee }, &[object, low, high, blame, ref array @ ..]) =
            (self.types.form(self.type_of(operand.id)?)?, &words[..])
        else {
            return Err(malformed());
        };
        let chain = self.module.definition(operand.id).filter(|definition| has_step(definition.opcode()));
        let step = chain
            .and_then(|chain| chain.id_arguments().nth(1 + usize::from(is_untyped_chain(chain.opcode()))));
        Ok(Pointer {
            object,
            offset: Number { low, high },
            blame,
            array: array.try_into().unwrap_or([Word::ZERO; 2]),
            class,
            pointee,
            strides: self.strides.get(&operand.id).copied().unwrap_or_default(),
            place: operand.place,
            step: step.map(|step| step.place),
        })
    }

    /// The words of a pointer that is an instruction's result.
    fn result_pointer(&mut self, operands: &Operands<'_>, pointer: Pointer) -> Vec<Word> {
        if pointer.strides != Strides::default() {
            self.strides.extend(operands.instruction.result().map(|id| (id, pointer.strides)));
        }
        let Pointer { object, offset, blame, array: [start, bytes], .. } = pointer;
        [object, offset.low, offset.high, blame, start, bytes][..self.types.pointer_words].to_vec()
    }

    pub(super) fn pointer_in_registers(&mut self, pointer: Pointer) -> code::Pointer {
        code::Pointer {
            object: self.register(pointer.object),
            offset: self.pair(pointer.offset),
            blame: self.register(pointer.blame),
            place: pointer.place,
            step: pointer.step,
        }
    }

    /// From the first three words of a pointer.
    pub(super) fn address(&mut self, object: Word, offset: Number) -> Number {
        if let Some((object, offset)) = object.constant().zip(offset.constant()) {
            return Number::of(self.objects.address(object, offset));
        }
        let (address, number) = self.new_number(self.modes.address_width);
        let operation =
            Operation::ToAddress { object: self.register(object), offset: self.pair(offset), address };
        self.emit(operation);
        number
    }

    pub(super) fn address_of(&mut self, operand: IdOperand) -> Lowered<Number> {
        let pointer = self.pointer(operand)?;
        Ok(self.address(pointer.object, pointer.offset))
    }

    /// The words of the pointer that has this address.
    pub(super) fn pointer_to_address(&mut self, address: Number) -> Vec<Word> {
        if let Some(address) = address.constant() {
            let (object, offset) = self.objects.pointer(address);
            return self.pointer_words(Word::Constant(object), Number::of(offset));
        }
        let object = self.new_registers(1);
        let (offset, distance) = self.new_number(64);
        let operation = Operation::FromAddress { address: self.pair(address), object, offset };
        self.emit(operation);
        self.pointer_words(Word::Register(object), distance)
    }

    fn property(&mut self, pointer: Pointer, property: Property) -> Word {
        if let Some(object) = pointer.object.constant() {
            return Word::Constant(self.objects.property(object, property));
        }
        let result = self.new_registers(1);
        let operation = Operation::Describe { object: self.register(pointer.object), property, result };
        self.emit(operation);
        Word::Register(result)
    }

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
    fn step_size(&self, pointer_type: Id, pointee: Option<Id>, class: StorageClass) -> Lowered<u64> {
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

    fn access_chain(&mut self, operands: &Operands<'m>) -> Lowered<Pointer> {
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
        for &index in operands.ids.iter().skip(first + 1 + usize::from(has_step(operands.opcode))) {
            pointer.array = [Word::ZERO; 2];
            let (element, count, noun) = match *self.types.form(reached)? {
                Form::Struct(ref members) => {
                    let member = self.constant(index.id)?;
                    ends_block = (ends_block || self.types.is_buffer(reached, class))
                        && member.wrapping_add(1) == members.len() as u64;
                    let offset;
                    (reached, offset, pointer.strides) = self.types.member_layout(reached, class, member)?;
                    displacement = displacement.wrapping_add(offset);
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
                let (stride, strides) = self.types.element_layout(reached, class, pointer.strides)?;
                let last_size = self.types.end_of_data(element, class, strides)?.min(stride);
                let length = match count {
                    // Without checks, what ends a block also reaches the rest of its buffer, as it does on a driver.
                    Some(count) if ends_block && !self.launch.checks_bounds => {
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

    fn array_length(&mut self, operands: &Operands<'m>) -> Lowered<Word> {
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

    fn has_class(&mut self, pointer: Pointer, class: StorageClass) -> Word {
        let own = self.property(pointer, Property::Class);
        self.integer(op::IEqual, 32, own, Word::Constant(class as u32)).low
    }

    pub(super) fn pointer_instruction(&mut self, operands: &Operands<'m>) -> Outcome {
        let address = IntegerType::unsigned(self.modes.address_width);
        let is_pointer = |type_id: Option<Id>| type_id.is_some_and(|id| self.module.as_pointer(id).is_some());
        let takes_pointer = || is_pointer(operands.id(0).ok().and_then(|id| self.module.type_of(id)));
        let integer = match operands.opcode {
            opcode
                if has_step(opcode)
                    || is_untyped_chain(opcode)
                    || matches!(opcode, op::AccessChain | op::InBoundsAccessChain) =>
            {
                let pointer = self.access_chain(operands)?;
                return Ok(Some(self.result_pointer(operands, pointer)));
            }
            op::CopyObject | op::Bitcast | op::PtrCastToGeneric | op::GenericCastToPtr
                if takes_pointer() && is_pointer(operands.result_type().ok()) =>
            {
                let mut pointer = self.pointer(operands.at(0)?)?;
                if operands.opcode == op::Bitcast {
                    pointer.strides = Strides::default();
                }
                return Ok(Some(self.result_pointer(operands, pointer)));
            }
            op::GenericCastToPtrExplicit => {
                let pointer = self.pointer(operands.at(0)?)?;
                let fits = self.has_class(pointer, operands.instruction.enumerant().ok_or_else(malformed)?);
                let words =
                    self.result_pointer(operands, pointer).into_iter().zip(self.pointer_to_object(NULL));
                return Ok(Some(words.map(|(own, null)| self.select(fits, own, null)).collect()));
            }
            op::ConvertUToPtr => {
                let integer = self.numbers(operands.id(0)?)?;
                let value = self.convert_integer(integer.first(), integer.unsigned(), address.width);
                return Ok(Some(self.pointer_to_address(value)));
            }
            op::Bitcast if is_pointer(operands.result_type().ok()) => {
                let numbers = self.numbers(operands.id(0)?)?;
                let &[value] = &self.repacked(&numbers, address.width)?[..] else { return Err(malformed()) };
                return Ok(Some(self.pointer_to_address(value)));
            }
            op::Bitcast if takes_pointer() => {
                let scalar = Scalar::Int { width: address.width, signed: false };
                let numbers = Numbers { scalar, parts: vec![self.address_of(operands.at(0)?)?] };
                let width = self.types.scalar(operands.result_type()?)?.width();
                return Ok(Some(words(width, &self.repacked(&numbers, width)?)));
            }
            op::ConvertPtrToU => self.address_of(operands.at(0)?)?,
            op::PtrEqual | op::PtrNotEqual => {
                let first = self.address_of(operands.at(0)?)?;
                let second = self.address_of(operands.at(1)?)?;
                self.integer(
                    if operands.opcode == op::PtrEqual { op::IEqual } else { op::INotEqual },
                    64,
                    first,
                    second,
                )
            }
            op::PtrDiff => {
                let pointer = self.pointer(operands.at(0)?)?;
                let stride =
                    self.step_size(self.type_of(operands.id(0)?)?, pointer.pointee, pointer.class)?;
                let addresses = [self.address_of(operands.at(0)?)?, self.address_of(operands.at(1)?)?];
                let elements = Function::per_lane(64, move |[first, second]| {
                    sign_extended(first.wrapping_sub(second), address.width)
                        .checked_div(stride as i64)
                        .unwrap_or(0) as u64
                });
                self.compute(&elements, &addresses)
            }
            op::ArrayLength | op::UntypedArrayLengthKHR => self.array_length(operands)?.into(),
            op::SizeOf => {
                let (class, pointee) =
                    self.module.as_pointer(self.type_of(operands.id(0)?)?).ok_or_else(malformed)?;
                Number::of(self.types.size(pointee.ok_or_else(malformed)?, class)?)
            }
            op::GenericPtrMemSemantics => {
                let pointer = self.pointer(operands.at(0)?)?;
                let mut semantics = Word::ZERO;
                for (class, bits) in [
                    (StorageClass::Workgroup, MemorySemantics::WorkgroupMemory),
                    (StorageClass::CrossWorkgroup, MemorySemantics::CrossWorkgroupMemory),
                ] {
                    let fits = self.has_class(pointer, class);
                    semantics = self.select(fits, Word::Constant(bits.word()), semantics);
                }
                semantics.into()
            }
            _ => return Ok(None),
        };
        let width = self.types.scalar(operands.result_type()?)?.width();
        Ok(Some(words(width, &[self.convert_integer(integer, IntegerType::unsigned(64), width)])))
    }
}
