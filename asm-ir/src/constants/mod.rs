//! The values of constants.
//!
//! [`Constants::of`] evaluates all of a module's constants, and [`Constants::specialized`] does so with other values for
//! the specialization constants. Then ask [`Constants::scalar`], [`Constants::integer`] or [`Constants::components`].
//! It takes one pass in the order of the declarations, and any module: what is broken, or computes with floats or
//! pointers, is [`NoValue::Unknown`].
//!
//! A caller that wants only a number as it is written needs no table: [`Module::fixed_bits`] and [`Module::constant_bits`]
//! read one instruction. The checks use these, since a verdict must hold for every specialization.

mod arithmetic;
mod evaluator;
#[cfg(test)]
mod tests;

pub use arithmetic::{NoValue, operate};

use crate::analysis::Type;
use crate::module::{Instruction, Module};
use NoValue::{Undefined, Unknown};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::number::{Scalar, literal_bits, sign_extended};

/// The most components of a vector that an operation computes.
const MAX_COMPONENTS: u32 = 16;

impl Module {
    /// The bits of an `OpConstant`, which no specialization can change.
    pub fn fixed_bits(&self, id: Id) -> Option<u64> {
        if self.definition(id)?.opcode() == op::Constant { self.constant_bits(id) } else { None }
    }

    /// The literal of an `OpConstant`, or the default of an `OpSpecConstant`.
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        let is_scalar = |opcode| matches!(opcode, op::Constant | op::SpecConstant);
        let constant = self.definition(id).filter(|constant| is_scalar(constant.opcode()))?;
        let value = constant.arguments().next().filter(|&value| !constant.skip_if_hole(value))?;
        (value.kind == WordKind::TypedNumber).then(|| literal_bits(value.words))
    }
}

impl Instruction<'_> {
    /// Whether it is a scalar specialization constant, which can be given a value.
    pub fn is_specializable(self) -> bool {
        matches!(self.opcode(), op::SpecConstant | op::SpecConstantTrue | op::SpecConstantFalse)
    }
}

/// The value that a scalar specialization constant takes.
#[derive(Clone, Copy)]
pub enum Specialization {
    Default,
    /// These bits. A Boolean is true unless they are 0.
    Given(u64),
    /// Any value, so that neither it nor what is computed from it is known.
    Open,
}

#[derive(Clone, Copy)]
enum Constant {
    /// Its bits, with zeros beyond its width.
    Scalar(u64),
    /// Its constituents start at `first` in [`Constants::constituents`]. If they are all equal, only one need be there.
    Composite { first: usize, count: u64, is_repeated: bool },
}

type Evaluation = Result<Constant, NoValue>;

pub struct Constants {
    values: DenseMap<Id, Evaluation>,
    constituents: Vec<Constant>,
}

impl Constants {
    /// Each specialization constant has its default.
    pub fn of(module: &Module) -> Self {
        Self::specialized(module, &|_| Specialization::Default)
    }

    /// The bits of a scalar constant, with zeros beyond its width.
    pub fn scalar(&self, id: Id) -> Option<u64> {
        self.value(id).and_then(scalar_bits).ok()
    }

    /// The value of an integer constant, with the sign that its type gives it.
    pub fn integer(&self, module: &Module, id: Id) -> Option<i128> {
        let bits = self.scalar(id)?;
        match module.as_type(module.type_of(id)?)? {
            Type::Scalar(Scalar::Int { width, signed: true }) => Some(sign_extended(bits, width).into()),
            Type::Scalar(Scalar::Int { .. }) => Some(bits.into()),
            _ => None,
        }
    }

    /// The bits of each component of a vector constant.
    pub fn components(&self, id: Id) -> Option<Vec<u64>> {
        let vector = self.value(id).ok()?;
        let count = Some(count_of(vector)).filter(|&count| (1..=MAX_COMPONENTS.into()).contains(&count))?;
        let mut components = Vec::new();
        for index in 0..count {
            components.push(self.constituent(vector, index).and_then(scalar_bits).ok()?);
        }
        Some(components)
    }

    /// Whether the constant is an undefined operation, or is computed from one.
    pub fn is_undefined(&self, id: Id) -> bool {
        matches!(self.value(id), Err(Undefined))
    }

    /// An id that was added after the evaluation is unknown.
    fn value(&self, id: Id) -> Evaluation {
        self.values.values().get(id.index()).copied().unwrap_or(Err(Unknown))
    }

    fn constituent(&self, composite: Constant, index: u64) -> Evaluation {
        match composite {
            Constant::Composite { first, count, is_repeated } if index < count => {
                Ok(self.constituents[if is_repeated { first } else { first + index as usize }])
            }
            _ => Err(Unknown),
        }
    }
}

fn scalar_bits(constant: Constant) -> Result<u64, NoValue> {
    let Constant::Scalar(bits) = constant else { return Err(Unknown) };
    Ok(bits)
}

/// The number of constituents, which is 0 for a scalar.
fn count_of(constant: Constant) -> u64 {
    let Constant::Composite { count, .. } = constant else { return 0 };
    count
}
