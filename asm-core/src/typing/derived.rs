//! The types that follow from indices, from a function's type or from an image's.

use super::expected::{NumberSet, Widths};
use super::rule::{A, INTEGER_CLASSES, NUMBER_CLASSES, R};
use super::{Class, Derived, Expected, Pointee, Site, Slot, Storage};
use crate::compiled_once::opaque;
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::{Image, Type};
use crate::module::{IdOperand, Instruction, Place};
use crate::symbolic::{Argument, Value};

/// An index that leads nowhere in the type `into`.
#[derive(Clone, Copy)]
pub(crate) struct BadIndex {
    pub place: Place,
    pub into: Id,
    pub fault: IndexFault,
}

#[derive(Clone, Copy)]
pub(crate) enum IndexFault {
    NoComposite,
    OutOfRange {
        index: Argument,
        count: Argument,
    },
    /// Only a constant can pick a struct's member.
    NotConstant,
}

/// What an index is, as far as that is known before the module runs.
#[derive(Clone, Copy)]
enum Index<'a> {
    /// `None` if Rust supplies it, and the module has no explorer.
    Literal(Option<Value<'a>>),
    Value(Id),
}

impl<'a> Site<'a> {
    pub(super) fn derive(&self, derived: Derived, slot: Slot) -> Result<Option<Expected>, BadIndex> {
        // A list among a fragment's inputs may stand for any number of operands.
        if self.types.module.is_fragment() && self.instruction.has_hole() {
            return Ok(None);
        }
        let position = if let Slot::Operand(position) = slot { usize::from(position) } else { 0 };
        Ok(match derived {
            Derived::Chain => self.chain()?,
            Derived::Part(composite) => self.part(composite)?,
            Derived::Shuffled => self.shuffled(),
            Derived::Constituent => self.constituent(position),
            Derived::SameBits => self.same_bits(),
            Derived::CalleeResult | Derived::Argument => self.of_callee(position),
            Derived::Returned => self.returned(),
            _ => self.of_image(derived, position),
        })
    }

    fn chain(&self) -> Result<Option<Expected>, BadIndex> {
        let Some((class, pointee)) = self.type_in(A).and_then(|base| self.types.pointer(base)) else {
            return Ok(None);
        };
        let opcode = self.instruction.operation().unwrap_or(self.instruction.opcode());
        let has_element = matches!(opcode, op::PtrAccessChain | op::InBoundsPtrAccessChain);
        let mut reached = Some(pointee);
        for index in self.instruction.id_arguments().skip(1 + usize::from(has_element)) {
            let Some(into) = reached else { break };
            reached = self.step(into, Index::Value(index.id), index.place)?;
        }
        Ok(Some(Expected::Pointer(Storage::Only(class), reached.map_or(Pointee::Any, Pointee::Type))))
    }

    fn part(&self, composite: Slot) -> Result<Option<Expected>, BadIndex> {
        let has_index = self.instruction.numbers().next().is_some();
        let mut reached = self.type_in(composite).filter(|_| has_index);
        for index in self.instruction.numbers() {
            let Some(into) = reached else { break };
            reached = self.step(into, Index::Literal(self.instruction.number(index)), index.place)?;
        }
        Ok(reached.map(Expected::Type))
    }

    /// An access chain may point past the end of an array or a vector, and a literal index may not.
    fn step(&self, into: Id, index: Index<'a>, place: Place) -> Result<Option<Id>, BadIndex> {
        let (types, fault) = (self.types, |fault| Err(BadIndex { place, into, fault }));
        let Some(shape) = types.shape(into) else { return Ok(None) };
        let members = || types.module.part_count(into) as u32;
        let (part, count) = match shape {
            Type::Vector { component: part, count } | Type::Matrix { column: part, count } => {
                (Some(part), Some(count.into()))
            }
            Type::Array { element, length } => (Some(element), types.constant(length)),
            Type::RuntimeArray { element } => (Some(element), None),
            Type::Struct => (None, Some(members().into())),
            _ => return fault(IndexFault::NoComposite),
        };
        let number = match index {
            Index::Literal(Some(number)) => number,
            Index::Literal(None) => return Ok(part),
            Index::Value(_) if part.is_some() => return Ok(part),
            Index::Value(id) => match types.constant(id) {
                Some(number) => number,
                None if self.is_variable_integer(id) => return fault(IndexFault::NotConstant),
                None => return Ok(None),
            },
        };
        match count {
            Some(count) if number < 0 || number >= count => {
                fault(IndexFault::OutOfRange { index: number.argument(), count: count.argument() })
            }
            _ => Ok(part.or_else(|| types.module.type_part(into, number.below(members())? as usize))),
        }
    }

    fn is_variable_integer(&self, value: Id) -> bool {
        matches!(self.types.of_value(value).and_then(|it| self.types.shape(it)), Some(Type::Int { .. }))
            && self.types.module.definition(value).is_some_and(|it| it.opcode() != op::Constant)
    }

    fn shuffled(&self) -> Option<Expected> {
        let count = u8::try_from(self.instruction.numbers().count()).ok()?;
        let count = if count < 2 { (2, u8::MAX) } else { (count, count) };
        Some(Expected::Numbers(NumberSet::with_components_of(self.numbers_in(A)?, count)))
    }

    fn constituent(&self, position: usize) -> Option<Expected> {
        let composite = self.result_type?;
        Some(match self.types.shape(composite)? {
            Type::Vector { .. } if self.instruction.opcode() == op::CompositeConstruct => {
                Expected::Numbers(NumberSet::with_components_of(self.numbers_in(R)?, (1, u8::MAX)))
            }
            Type::Vector { component: part, .. }
            | Type::Matrix { column: part, .. }
            | Type::Array { element: part, .. } => Expected::Type(part),
            Type::Struct => Expected::Type(self.types.module.type_part(composite, position)?),
            _ => return None,
        })
    }

    /// A pointer's width is not in its type, so it converts to and from any integers.
    fn same_bits(&self) -> Option<Expected> {
        let is_pointer = |slot| self.type_in(slot).and_then(|it| self.types.pointer(it)).is_some();
        let (classes, widths) = match (is_pointer(R), is_pointer(A), self.numbers_in(R)) {
            (true, false, _) => (INTEGER_CLASSES, Widths::Any),
            (_, true, Some(result)) if result.class == Class::Float => (NUMBER_CLASSES, total_bits(result)),
            (_, false, Some(result)) => (NUMBER_CLASSES, total_bits(result)),
            _ => return None,
        };
        Some(Expected::Numbers(NumberSet::new(classes, (1, u8::MAX), widths)))
    }

    /// Part 0 is the return type, and the parameters follow it, just as the arguments follow the callee.
    fn of_callee(&self, part: usize) -> Option<Expected> {
        let callee = self.instruction.callee()?.id;
        let function = self.types.module.definition(callee).filter(|_| self.types.is_function(callee))?;
        let signature = function.function_type()?.id;
        self.types.shape(signature).filter(|shape| *shape == Type::Function)?;
        // With one argument lost, the others are not where they belong.
        let has_all =
            self.instruction.words().len() == CALL_WORDS + self.types.module.part_count(signature) - 1;
        self.types.module.type_part(signature, part).filter(|_| part == 0 || has_all).map(Expected::Type)
    }

    fn returned(&self) -> Option<Expected> {
        let function = self.types.module.function_around(self.instruction)?;
        let returned = function.result_type()?.id;
        let gives_value =
            self.types.is_function(function.result()?) && self.types.shape(returned) != Some(Type::Void);
        gives_value.then_some(Expected::Type(returned))
    }

    fn of_image(&self, derived: Derived, position: usize) -> Option<Expected> {
        let (types, opcode) = (self.types, self.instruction.opcode());
        let operand_type = self.type_in(A)?;
        let holder = types.pointer(operand_type).map_or(operand_type, |(_, pointee)| pointee);
        let image = types.image(holder)?;
        let numbers = |classes, count, widths| Expected::Numbers(NumberSet::new(classes, count, widths));
        let texel = |count| match types.numbers(image.sampled_type) {
            Some(sampled) => NumberSet::with_components_of(sampled, count),
            None => NumberSet::new(NUMBER_CLASSES, count, Widths::Any),
        };
        Some(match derived {
            Derived::ImageOf => Expected::Type(image.id),
            Derived::Texel(least, most) => Expected::Numbers(texel((least, most))),
            Derived::SparseTexel(least, most) => {
                Expected::Pair([NumberSet::new(INTEGER_CLASSES, (1, 1), Widths::Any), texel((least, most))])
            }
            Derived::TexelPointer => {
                Expected::Pointer(Storage::Only("Image"), Pointee::Numbers(texel((1, u8::MAX))))
            }
            Derived::Coordinate => {
                let least = coordinate_count(self.instruction, &image);
                let classes = match opcode {
                    op::ImageSampleExplicitLod | op::ImageSparseSampleExplicitLod => NUMBER_CLASSES,
                    _ if types.get(holder)?.opcode == op::TypeSampledImage => Class::Float as u8,
                    _ => INTEGER_CLASSES,
                };
                numbers(
                    classes,
                    (least, if opcode == op::ImageTexelPointer { least } else { u8::MAX }),
                    BITS_32,
                )
            }
            Derived::ImageSize => {
                let count =
                    if image.dim == "Cube" { 2 } else { image.plane_size() } + u8::from(image.is_arrayed);
                numbers(INTEGER_CLASSES, (count, count), Widths::Any)
            }
            _ => {
                let (name, _) = image_operands(self.instruction).nth(position - self.rule.operands.len())?;
                let (float, plane) = (Class::Float as u8, (image.plane_size(), image.plane_size()));
                let is_sampled = types.get(holder)?.opcode == op::TypeSampledImage;
                match name {
                    "Bias" | "MinLod" => numbers(float, (1, 1), BITS_32),
                    "Lod" if is_sampled => numbers(float, (1, 1), BITS_32),
                    "Lod" | "Sample" => numbers(INTEGER_CLASSES, (1, 1), BITS_32),
                    "Grad" => numbers(float, plane, BITS_32),
                    "Offset" | "ConstOffset" => numbers(INTEGER_CLASSES, plane, BITS_32),
                    "ConstOffsets" => Expected::Declared(op::TypeArray),
                    _ => return None,
                }
            }
        })
    }
}

/// The words of an `OpFunctionCall` before its arguments.
const CALL_WORDS: usize = 4;
const BITS_32: Widths = Widths::Either(32, 32);

pub(super) fn total_bits(numbers: super::Numbers) -> Widths {
    Widths::Total(u16::from(numbers.width) * u16::from(numbers.count))
}

/// The fewest components that an image instruction's coordinate has.
fn coordinate_count(instruction: Instruction<'_>, image: &Image) -> u8 {
    match instruction.opcode() {
        // These number a cube's faces and layers together.
        op::ImageRead | op::ImageWrite | op::ImageSparseRead | op::ImageTexelPointer
            if image.dim == "Cube" =>
        {
            3
        }
        op::ImageQueryLod => image.plane_size(),
        _ => image.plane_size() + u8::from(image.is_arrayed) + u8::from(instruction.name().contains("Proj")),
    }
}

/// The ids after an instruction's image operands mask, each with the name of the bit that asks for it.
pub(crate) fn image_operands(
    instruction: Instruction<'_>,
) -> impl Iterator<Item = (&'static str, IdOperand)> {
    opaque!(instruction.mask(&kind::ImageOperands).into_iter().flat_map(move |mask| {
        let bits = kind::ImageOperands.bits(mask.word()).flatten();
        let names = bits.flat_map(|bit| bit.operands.iter().map(|_| bit.name));
        names.zip(instruction.ids().filter(move |id| id.place.word > mask.place.word))
    }))
}
