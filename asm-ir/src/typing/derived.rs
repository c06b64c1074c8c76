//! The types that follow from indices, from a function's type or from an image's.

use super::numbers::{NumberSet, Widths};
use super::rule::{A, R};
use super::{Classes, Derived, Expected, Pointee, Site, Slot, Storage};
use crate::analysis::{Image, Type};
use crate::module::{IdOperand, Instruction, Place};
use crate::symbolic::{Argument, Value};
use spirv_asm_core::grammar::{Dim, ImageOperands, Mask, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// An index that selects no part of the type `into`.
#[derive(Clone, Copy)]
pub struct BadIndex {
    pub place: Place,
    pub into: Id,
    pub fault: IndexFault,
}

/// `NotConstant` is about a struct, whose members only a constant can pick.
#[derive(Clone, Copy)]
pub enum IndexFault {
    NotComposite,
    OutOfRange { index: Argument, count: Argument },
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
            reached = self.index_into(into, Index::Value(index.id), index.place)?;
        }
        Ok(Some(Expected::Pointer(Storage::Only(class), reached.map_or(Pointee::Any, Pointee::Type))))
    }

    fn part(&self, composite: Slot) -> Result<Option<Expected>, BadIndex> {
        let has_index = self.instruction.numbers().next().is_some();
        let mut reached = self.type_in(composite).filter(|_| has_index);
        for index in self.instruction.numbers() {
            let Some(into) = reached else { break };
            reached = self.index_into(into, Index::Literal(self.instruction.number(index)), index.place)?;
        }
        Ok(reached.map(Expected::Type))
    }

    /// The part of `into` that `index` selects. Only a literal index is checked against the length of an array or vector.
    fn index_into(&self, into: Id, index: Index<'a>, place: Place) -> Result<Option<Id>, BadIndex> {
        let types = self.types;
        let fault = |fault| Err(BadIndex { place, into, fault });
        let Some(shape) = types.shape(into) else { return Ok(None) };
        let members = || types.module.part_count(into) as u32;
        let (part, count) = match shape {
            Type::Vector { component, count } => (Some(component), Some(count.into())),
            Type::Matrix { column, count } => (Some(column), Some(count.into())),
            Type::Array { element, length } => (Some(element), types.constant(length)),
            Type::RuntimeArray { element } => (Some(element), None),
            Type::Struct => (None, Some(members().into())),
            _ => return fault(IndexFault::NotComposite),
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
        let shape = self.types.of_value(value).and_then(|type_id| self.types.shape(type_id));
        let opcode = self.types.module.definition(value).map(Instruction::opcode);
        matches!(shape, Some(Type::Scalar(Scalar::Int { .. })))
            && opcode.is_some_and(|opcode| opcode != op::Constant)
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
            Type::Vector { component: part, .. } | Type::Matrix { column: part, .. } => Expected::Type(part),
            Type::Array { element, .. } => Expected::Type(element),
            Type::Struct => Expected::Type(self.types.module.type_part(composite, position)?),
            _ => return None,
        })
    }

    /// The operand types of an `OpBitcast`. A pointer's type does not give its width, so it converts to any integers
    /// and back.
    fn same_bits(&self) -> Option<Expected> {
        let is_pointer = |slot| self.pointee_in(slot).is_some();
        let (classes, widths) = match (is_pointer(R), is_pointer(A), self.numbers_in(R)) {
            (true, false, _) => (Classes::INTEGERS, Widths::Any),
            (_, true, Some(result)) if !result.scalar.is_float() => return None,
            (_, _, Some(result)) => (Classes::NUMBERS, Widths::Total(result.total_bits())),
            _ => return None,
        };
        Some(Expected::Numbers(NumberSet::new(classes, (1, u8::MAX), widths)))
    }

    /// One part of the callee's type. Part 0 is the return type, and part `n` is the parameter for operand `n`.
    fn of_callee(&self, part: usize) -> Option<Expected> {
        let callee = self.instruction.callee()?.id;
        let module = self.types.module;
        let function = module.definition(callee).filter(|_| self.types.is_function(callee))?;
        let signature = function.function_type()?.id;
        self.types.shape(signature).filter(|shape| *shape == Type::Function)?;
        // If the number of arguments is wrong, they cannot be matched with the parameters.
        let has_all = self.instruction.words().len() == CALL_WORDS + module.part_count(signature) - 1;
        module.type_part(signature, part).filter(|_| part == 0 || has_all).map(Expected::Type)
    }

    fn returned(&self) -> Option<Expected> {
        let module = self.types.module;
        let returned = match module.function_around(self.instruction) {
            Some(function) if self.types.is_function(function.result()?) => function.result_type()?.id,
            Some(_) => return None,
            None => module.assumed.return_type?,
        };
        (self.types.shape(returned) != Some(Type::Void)).then_some(Expected::Type(returned))
    }

    fn of_image(&self, derived: Derived, position: usize) -> Option<Expected> {
        let types = self.types;
        let opcode = self.instruction.opcode();
        let holder = self.pointee_in(A).or(self.type_in(A))?;
        let image = types.image(holder)?;
        let is_sampled = matches!(types.shape(holder)?, Type::SampledImage { .. });
        let numbers = |classes, count, widths| Expected::Numbers(NumberSet::new(classes, count, widths));
        let texel = |count| match types.numbers(image.sampled_type) {
            Some(sampled) => NumberSet::with_components_of(sampled, count),
            None => NumberSet::new(Classes::NUMBERS, count, Widths::Any),
        };
        Some(match derived {
            Derived::ImageOf => Expected::Type(image.id),
            Derived::Texel(min, max) => Expected::Numbers(texel((min, max))),
            Derived::SparseTexel(min, max) => {
                Expected::Pair([NumberSet::new(Classes::INTEGERS, (1, 1), Widths::Any), texel((min, max))])
            }
            Derived::TexelPointer => {
                Expected::Pointer(Storage::Only(StorageClass::Image), Pointee::Numbers(texel((1, u8::MAX))))
            }
            Derived::Coordinate => {
                let min = coordinate_count(self.instruction, &image);
                let classes = match opcode {
                    op::ImageSampleExplicitLod | op::ImageSparseSampleExplicitLod => Classes::NUMBERS,
                    _ if is_sampled => Classes::FLOAT,
                    _ => Classes::INTEGERS,
                };
                let max = if opcode == op::ImageTexelPointer { min } else { u8::MAX };
                numbers(classes, (min, max), Widths::exactly(32))
            }
            Derived::ImageSize => {
                let dimensions = if image.dim == Dim::Cube { 2 } else { image.plane_size() };
                let count = dimensions + u8::from(image.is_arrayed);
                numbers(Classes::INTEGERS, (count, count), Widths::Any)
            }
            _ => {
                let (bit, _) = image_operands(self.instruction).nth(position - self.rule.operands.len())?;
                match bit {
                    ImageOperands::Bias | ImageOperands::MinLod => Expected::floats(1),
                    ImageOperands::Lod if is_sampled => Expected::floats(1),
                    ImageOperands::Lod | ImageOperands::Sample => Expected::ints(1),
                    ImageOperands::Grad => Expected::floats(image.plane_size()),
                    ImageOperands::Offset | ImageOperands::ConstOffset => Expected::ints(image.plane_size()),
                    ImageOperands::ConstOffsets => Expected::Declared(op::TypeArray),
                    _ => return None,
                }
            }
        })
    }
}

/// The words of an `OpFunctionCall` before its arguments.
const CALL_WORDS: usize = 4;

/// The fewest components that an image instruction's coordinate has.
fn coordinate_count(instruction: Instruction<'_>, image: &Image) -> u8 {
    let is_cube = image.dim == Dim::Cube;
    match instruction.opcode() {
        // These give a cube's face and layer together in the third component.
        op::ImageRead | op::ImageWrite | op::ImageSparseRead | op::ImageTexelPointer if is_cube => 3,
        op::ImageQueryLod => image.plane_size(),
        _ => image.plane_size() + u8::from(image.is_arrayed) + u8::from(instruction.name().contains("Proj")),
    }
}

/// The ids after an instruction's image operands mask, each with the bit that asks for it.
pub fn image_operands(instruction: Instruction<'_>) -> impl Iterator<Item = (ImageOperands, IdOperand)> {
    let mask = instruction.mask_operand::<ImageOperands>();
    let entries = ImageOperands::table().bits(mask.map_or(0, |mask| mask.word())).flatten();
    let mut bits = entries.flat_map(|bit| bit.operands.iter().map(|_| ImageOperands(bit.value)));
    let mut ids = instruction.ids_in(mask.map_or(0, |mask| mask.place.word as usize)..usize::MAX);
    std::iter::from_fn(move || Some((bits.next()?, ids.next()?)))
}
