//! The terms in which the rules are written.

use super::expected::Storage;
use super::numbers::Widths;
use super::{Classes, core_rules, extended_rules};
use crate::module::Instruction;
use spirv_asm_core::grammar::{Enumerant, Opcode, op};

/// The types of an instruction. Its operands are the ids after the result, except scopes, semantics and phi parents.
#[derive(Clone, Copy)]
pub struct Rule {
    pub result: Constraint,
    pub operands: &'static [Constraint],
    /// What is wanted of each operand after those.
    pub rest: Constraint,
}

impl Rule {
    /// `OpSpecConstantOp` has the rule of its operation.
    #[inline]
    pub fn of(instruction: Instruction<'_>) -> Option<&'static Self> {
        match instruction.opcode() {
            op::ExtInst => Self::of_extended(instruction, instruction.extended_entry()?.value),
            op::SpecConstantOp => Self::of_opcode(instruction.operation()?),
            opcode => Self::of_opcode(opcode),
        }
    }

    #[inline]
    pub fn of_opcode(opcode: Opcode) -> Option<&'static Self> {
        core_rules::rule(opcode)
    }

    /// The rule of the instruction with `number` in the set that the extended `instruction` belongs to.
    pub fn of_extended(instruction: Instruction<'_>, number: u32) -> Option<&'static Self> {
        match instruction.extended_set()?.name() {
            "GLSL.std.450" => extended_rules::glsl(Enumerant::from_word(number)?),
            "OpenCL.std" => extended_rules::opencl(Enumerant::from_word(number)?),
            _ => None,
        }
    }

    #[inline]
    pub fn want(&self, slot: Slot) -> &Constraint {
        match slot {
            Slot::Result => &self.result,
            Slot::Operand(index) => self.operands.get(usize::from(index)).unwrap_or(&self.rest),
        }
    }
}

/// `rule!(result; operand, operand; ..rest)`, where the operands and the rest may be left out.
macro_rules! rule {
    ($result:expr; .. $rest:expr) => { rule!($result; ; .. $rest) };
    ($result:expr $(; $($operand:expr),*)?) => { rule!($result; $($($operand),*)?; .. UNCHECKED) };
    ($result:expr; $($operand:expr),*; .. $rest:expr) => {
        Some(const { &Rule { result: $result, operands: &[$($operand),*], rest: $rest } })
    };
}
pub(super) use rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Result,
    Operand(u16),
}

/// What a rule asks of the type in one slot.
#[derive(Clone, Copy)]
pub enum Constraint {
    /// There is no such slot, or it need not hold a value.
    Unchecked,
    Any,
    Same(Slot),
    PointeeOf(Slot),
    Numbers(Pattern),
    /// A struct of two members.
    Pair(&'static [Constraint; 2]),
    Pointer(Storage, &'static Constraint),
    /// A vector, a matrix, an array or a struct.
    Composite,
    /// Any type that this opcode declares.
    Declared(Opcode),
    Derived(Derived),
}

#[derive(Clone, Copy)]
pub struct Pattern {
    pub(super) classes: Classes,
    pub(super) count: ComponentCount,
    pub(super) columns: ComponentCount,
    pub(super) width: Width,
    pub(super) component: Option<Slot>,
}

#[derive(Clone, Copy)]
pub(super) enum ComponentCount {
    Between(u8, u8),
    Of(Slot),
    ColumnsOf(Slot),
    /// The instruction's literal operand.
    Literal,
}

#[derive(Clone, Copy)]
pub(super) enum Width {
    Fixed(Widths),
    Of(Slot),
    HalfOf(Slot),
    OtherThan(Slot),
    /// The width of `size_t`, under the module's addressing model.
    Address,
}

/// A type that takes more than a pattern to work out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derived {
    /// The pointer that an access chain's indices lead to.
    Chain,
    /// The part of a composite that the literal indices lead to.
    Part(Slot),
    /// The vector of the components that a shuffle picks.
    Shuffled,
    Constituent,
    /// Any type that has the same bits as the result.
    SameBits,
    CalleeResult,
    Argument,
    /// The return type of the function that holds the instruction.
    Returned,
    /// The image type inside the first operand's sampled image type.
    ImageOf,
    /// A texel of the image's sampled type, with the minimum and maximum number of components.
    Texel(u8, u8),
    /// A residency code, and such a texel.
    SparseTexel(u8, u8),
    TexelPointer,
    Coordinate,
    ImageSize,
    ImageOperand,
}

impl Constraint {
    /// The other slot that decides what is expected.
    pub fn depends_on(&self) -> Option<Slot> {
        match *self {
            Self::Same(slot) | Self::PointeeOf(slot) | Self::Derived(Derived::Part(slot)) => Some(slot),
            Self::Numbers(Pattern { count, columns, width, component, .. }) => {
                let of_count = |count| match count {
                    ComponentCount::Of(slot) | ComponentCount::ColumnsOf(slot) => Some(slot),
                    ComponentCount::Between(..) | ComponentCount::Literal => None,
                };
                let of_width = match width {
                    Width::Of(slot) | Width::HalfOf(slot) | Width::OtherThan(slot) => Some(slot),
                    Width::Fixed(_) | Width::Address => None,
                };
                of_count(count).or(of_count(columns)).or(of_width).or(component)
            }
            Self::Pair([first, _]) => first.depends_on(),
            Self::Pointer(_, pointee) => pointee.depends_on(),
            Self::Derived(Derived::Constituent | Derived::SameBits) => Some(R),
            Self::Derived(Derived::Returned) => None,
            Self::Derived(_) => Some(A),
            Self::Unchecked | Self::Any | Self::Composite | Self::Declared(_) => None,
        }
    }

    /// The other slot whose components this one's are as wide as.
    pub fn width_from(&self) -> Option<Slot> {
        match *self {
            Self::Same(slot) | Self::Numbers(Pattern { width: Width::Of(slot), .. }) => Some(slot),
            Self::Numbers(pattern) => pattern.component,
            _ => None,
        }
    }

    /// The other slot that has as many components as this one.
    pub fn count_from(&self) -> Option<Slot> {
        match *self {
            Self::Same(slot) | Self::Numbers(Pattern { count: ComponentCount::Of(slot), .. }) => Some(slot),
            _ => None,
        }
    }

    /// Whether it admits only scalars.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Numbers(Pattern { count: ComponentCount::Between(1, 1), .. }))
    }

    const fn pattern(self) -> Pattern {
        let Self::Numbers(pattern) = self else { panic!("only numbers have counts and widths") };
        pattern
    }

    pub(super) const fn counted(self, count: ComponentCount) -> Self {
        Self::Numbers(Pattern { count, ..self.pattern() })
    }

    pub(super) const fn count(self, count: u8) -> Self {
        self.counted(ComponentCount::Between(count, count))
    }

    pub(super) const fn vector(self) -> Self {
        self.counted(ComponentCount::Between(2, u8::MAX))
    }

    pub(super) const fn count_of(self, slot: Slot) -> Self {
        self.counted(ComponentCount::Of(slot))
    }

    pub(super) const fn columns(self, columns: ComponentCount) -> Self {
        Self::Numbers(Pattern { columns, ..self.pattern() })
    }

    pub(super) const fn width(self, width: Width) -> Self {
        Self::Numbers(Pattern { width, ..self.pattern() })
    }

    pub(super) const fn bits(self, bits: u8) -> Self {
        self.either_bits(bits, bits)
    }

    pub(super) const fn either_bits(self, narrow: u8, wide: u8) -> Self {
        self.width(Width::Fixed(Widths::Either(narrow, wide)))
    }

    /// The count and the width of another slot, but not its sign.
    pub(super) const fn like(self, slot: Slot) -> Self {
        self.count_of(slot).width(Width::Of(slot))
    }

    pub(super) const fn component_of(self, slot: Slot) -> Self {
        Self::Numbers(Pattern { component: Some(slot), ..self.pattern() })
    }
}

const fn scalars_or_vectors(classes: Classes) -> Constraint {
    Constraint::Numbers(Pattern {
        classes,
        count: ComponentCount::Between(1, u8::MAX),
        columns: ComponentCount::Between(0, 0),
        width: Width::Fixed(Widths::Any),
        component: None,
    })
}

/// The result, and the first two operands.
pub(super) const R: Slot = Slot::Result;
pub(super) const A: Slot = Slot::Operand(0);
pub(super) const B: Slot = Slot::Operand(1);

// A plural stands for a scalar or a vector.
pub(super) const BOOLS: Constraint = scalars_or_vectors(Classes::BOOL);
pub(super) const UINTS: Constraint = scalars_or_vectors(Classes::UNSIGNED);
pub(super) const INTS: Constraint = scalars_or_vectors(Classes::INTEGERS);
pub(super) const FLOATS: Constraint = scalars_or_vectors(Classes::FLOAT);
pub(super) const NUMBERS: Constraint = scalars_or_vectors(Classes::NUMBERS);
pub(super) const NUMBERS_OR_BOOLS: Constraint = scalars_or_vectors(Classes::ALL);
pub(super) const BOOL: Constraint = BOOLS.count(1);
pub(super) const UINT: Constraint = UINTS.count(1);
pub(super) const INT: Constraint = INTS.count(1);
pub(super) const FLOAT: Constraint = FLOATS.count(1);
pub(super) const NUMBER: Constraint = NUMBERS.count(1);
pub(super) const INT32: Constraint = INT.bits(32);
pub(super) const FLOAT32: Constraint = FLOAT.bits(32);
pub(super) const MATRIX: Constraint = FLOATS.vector().columns(ComponentCount::Between(2, u8::MAX));
pub(super) const POINTER: Constraint = Constraint::Pointer(Storage::Any, &Constraint::Any);
pub(super) const VOID: Constraint = Constraint::Declared(op::TypeVoid);
pub(super) const UNCHECKED: Constraint = Constraint::Unchecked;
pub(super) const ANY: Constraint = Constraint::Any;
