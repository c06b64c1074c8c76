//! Pointers: their words, comparisons and casts.

use super::chains::is_access_chain;
use super::checks::{Provenance, Usage};
use super::operands::Operands;
use super::types::{Form, Strides};
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::code::{self, Operation};
use crate::math::Function;
use crate::math::integers::IntegerType;
use crate::objects::{NULL, Property, Space};
use spirv_asm_core::grammar::{Mask, MemorySemantics, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, sign_extended};
use spirv_asm_ir::{IdOperand, Place};

/// Its words are `object`, `offset`, `blame` and, in a shader that steps logical pointers, `array`.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub object: Word,
    pub offset: Number,
    /// See [`code::Pointer::blame`].
    pub blame: Word,
    /// If it leads to an element of an array: that array's offset and its bytes. Otherwise the bytes are 0.
    pub array: [Word; 2],
    pub class: StorageClass,
    pub pointee: Option<Id>,
    pub strides: Strides,
    pub place: Place,
    pub step: Option<Place>,
    pub provenance: Provenance,
    /// Set if an instruction of the module reads or writes through it.
    pub usage: Option<Usage>,
    /// See [`code::Access::site`].
    pub site: Option<u32>,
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
            provenance: Provenance::default(),
            usage: None,
            site: None,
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
        let step = self.module.definition(operand.id).and_then(|definition| self.likely_culprit(definition));
        Ok(Pointer {
            object,
            offset: Number { low, high },
            blame,
            array: array.try_into().unwrap_or([Word::ZERO; 2]),
            class,
            pointee,
            strides: self.strides.get(&operand.id).copied().unwrap_or_default(),
            place: operand.place,
            step,
            provenance: self.provenance(operand.id),
            usage: None,
            site: None,
        })
    }

    /// The words of a pointer that is an instruction's result.
    fn result_pointer(&mut self, operands: &Operands<'_>, pointer: Pointer) -> Vec<Word> {
        if pointer.strides != Strides::default() {
            self.strides.extend(operands.instruction.result().map(|id| (id, pointer.strides)));
        }
        if self.launch.detectors.undefined_behavior {
            self.checking
                .provenances
                .extend(operands.instruction.result().map(|id| (id, pointer.provenance)));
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
            space: self.space_of(pointer),
            is_checked: pointer.usage.is_some(),
            copies_bytes: self.module.get(pointer.place.instruction).opcode() == op::CopyMemorySized,
        }
    }

    /// Where a pointer's object lies, if that is known now.
    pub(super) fn space_of(&self, pointer: Pointer) -> Option<Space> {
        Some(self.objects.get(pointer.object.constant()?).space)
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

    pub(super) fn property(&mut self, pointer: Pointer, property: Property) -> Word {
        if let Some(object) = pointer.object.constant() {
            return Word::Constant(self.objects.property(object, property));
        }
        let result = self.new_registers(1);
        let operation = Operation::Describe { object: self.register(pointer.object), property, result };
        self.emit(operation);
        Word::Register(result)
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
            opcode if is_access_chain(opcode) => {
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
