//! The core instructions that compute with numbers and Booleans.

use super::operands::Operands;
use super::values::{Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::math::integers::{self, IntegerType, known};
use crate::math::{Function, Spread};
use spirv_asm_core::grammar::op;
use spirv_asm_core::number::Scalar;

impl<'m> Lowering<'m> {
    /// Applies a function to each component of all of an instruction's operands.
    pub(super) fn map_operands(
        &mut self,
        function: &Function,
        operands: &Operands<'_>,
    ) -> Lowered<Vec<Word>> {
        self.map_ids(function, operands.ids.iter().map(|operand| operand.id))
    }

    /// A struct with the result of each function.
    pub(super) fn map_twice(
        &mut self,
        functions: &[Function; 2],
        operands: &Operands<'_>,
    ) -> Lowered<Vec<Word>> {
        Ok([self.map_operands(&functions[0], operands)?, self.map_operands(&functions[1], operands)?]
            .concat())
    }

    /// The scalar type of the first operand, if it has one.
    pub(super) fn first_scalar(&self, operands: &Operands<'_>) -> Lowered<Scalar> {
        self.types.scalar(self.type_of(operands.id(0)?)?)
    }

    pub(super) fn arithmetic(&mut self, operands: &Operands<'m>) -> Outcome {
        let opcode = operands.opcode;
        let Ok(scalar) = self.first_scalar(operands) else { return Ok(None) };
        let width = scalar.width();
        let unsigned = IntegerType::unsigned(width);
        let signed = IntegerType::signed(width);
        let pair = match opcode {
            op::IAddCarry => {
                Some([known(op::IAdd, width), unsigned.function(move |[a, b]| (a + b) >> width)])
            }
            op::ISubBorrow => Some([known(op::ISub, width), unsigned.function(|[a, b]| (a < b).into())]),
            op::UMulExtended => Some([known(op::IMul, width), unsigned.high_product()]),
            op::SMulExtended => Some([known(op::IMul, width), signed.high_product()]),
            _ => None,
        };
        if let Some(functions) = pair {
            return self.map_twice(&functions, operands).map(Some);
        }
        let function = match (opcode, scalar) {
            (op::Any | op::All, _) => {
                let parts = self.numbers(operands.id(0)?)?.parts;
                let join = known(if opcode == op::Any { op::LogicalOr } else { op::LogicalAnd }, 1);
                return Ok(Some(vec![self.fold(&join, &parts).low]));
            }
            (op::SDot | op::UDot | op::SUDot | op::SDotAccSat | op::UDotAccSat | op::SUDotAccSat, _) => {
                return self.integer_dot(operands).map(Some);
            }
            (op::BitFieldInsert, _) => Some(integers::insert_field(width)),
            (op::BitFieldSExtract, _) => Some(integers::extract_field(signed)),
            (op::BitFieldUExtract, _) => Some(integers::extract_field(unsigned)),
            (op::BitReverse, _) => Some(
                Function::per_lane(width, move |[bits]| bits.reverse_bits() >> (64 - width))
                    .spreading(Spread::Bitwise(1)),
            ),
            (op::BitCount, _) => {
                Some(integers::count_ones(self.types.scalar(operands.result_type()?)?.width()))
            }
            (_, Scalar::Float(format)) => self.modes.float(format).basic(opcode),
            // A cooperative matrix may hold integers.
            (op::MatrixTimesScalar, _) => Some(known(op::IMul, width)),
            _ => integers::basic(opcode, width),
        };
        function.map(|function| self.map_operands(&function, operands)).transpose()
    }

    fn integer_dot(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let opcode = operands.opcode;
        let mut vectors = [self.numbers(operands.id(0)?)?, self.numbers(operands.id(1)?)?];
        for vector in vectors.iter_mut().filter(|vector| vector.parts.len() == 1) {
            *vector =
                Numbers { scalar: Scalar::Int { width: 8, signed: false }, parts: self.repacked(vector, 8)? };
        }
        let [first, second] = &vectors;
        let count = first.parts.len();
        if second.parts.len() != count {
            return Err(malformed());
        }
        let is_signed = !matches!(opcode, op::UDot | op::UDotAccSat);
        let of_first = IntegerType { width: first.width(), is_signed };
        let of_second =
            IntegerType { width: second.width(), is_signed: matches!(opcode, op::SDot | op::SDotAccSat) };
        let result = IntegerType { width: self.types.scalar(operands.result_type()?)?.width(), is_signed };
        let accumulator = operands.ids.get(2).map(|accumulator| self.number(accumulator.id)).transpose()?;
        let all = Vec::from_iter(first.parts.iter().chain(&second.parts).copied().chain(accumulator));
        let dot = Function::of_many(result.width, all.len(), move |values| {
            let products = (0..count).map(|index| {
                of_first.value(values[index]).wrapping_mul(of_second.value(values[count + index]))
            });
            let sum = products.fold(0, i128::wrapping_add);
            values
                .get(2 * count)
                .map_or(sum, |&earlier| result.saturated(sum.saturating_add(result.value(earlier))))
                as u64
        });
        Ok(words(result.width, &[self.compute(&dot, &all)]))
    }
}
