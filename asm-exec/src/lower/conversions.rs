//! Conversions and bit casts between numbers.

use super::operands::Operands;
use super::values::{Number, Numbers, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::math::integers::IntegerType;
use crate::math::rounding::FloatType;
use crate::math::{Function, Spread, conversions};
use spirv_asm_core::grammar::{Decoration, FPRoundingMode, op};
use spirv_asm_core::number::low_bits;
use spirv_asm_ir::AppliedDecoration;

impl<'m> Lowering<'m> {
    /// It wraps, and extends with the sign if `from` has one.
    pub(super) fn convert_integer(&mut self, number: Number, from: IntegerType, width: u32) -> Number {
        match width {
            _ if width == from.width || width > from.width && !from.is_signed => number,
            32 if from.width == 64 => number.low.into(),
            _ => self.compute(&conversions::integer_to_integer(from, width), &[number]),
        }
    }

    /// The same bits as numbers of another width. The first component has the lowest bits.
    pub(super) fn repacked(&mut self, numbers: &Numbers, width: u32) -> Lowered<Vec<Number>> {
        let own = numbers.width();
        if own == width {
            return Ok(numbers.parts.clone());
        }
        if own.min(width) < 8 || !(numbers.parts.len() * own as usize).is_multiple_of(width as usize) {
            return Err(malformed());
        }
        let pieces = Vec::from_iter(words(own, &numbers.parts).into_iter().map(Number::from));
        let [from, to] = [own, width].map(|width| width.min(32));
        let mut results = Vec::new();
        if from <= to {
            let join = Function::vectorized(move |[high, low]: [u32; 2]| high << (from % 32) | low)
                .spreading(Spread::Bitwise(2));
            for group in pieces.chunks((to / from) as usize) {
                results.push(self.fold(&join, &Vec::from_iter(group.iter().rev().copied())));
            }
        } else {
            let mask = low_bits(u64::MAX, to) as u32;
            for (piece, shift) in pieces
                .into_iter()
                .flat_map(|piece| (0..from).step_by(to as usize).map(move |shift| (piece, shift)))
            {
                results.push(
                    self.compute(
                        &Function::vectorized(move |[bits]: [u32; 1]| bits >> shift & mask)
                            .spreading(Spread::Bitwise(1)),
                        &[piece],
                    ),
                );
            }
        }
        if width == 64 {
            results =
                results.chunks_exact(2).map(|pair| Number { low: pair[0].low, high: pair[1].low }).collect();
        }
        Ok(results)
    }

    pub(super) fn conversion(&mut self, operands: &Operands<'m>) -> Outcome {
        let opcode = operands.opcode;
        if !matches!(
            opcode,
            op::ConvertFToU
                | op::ConvertFToS
                | op::ConvertSToF
                | op::ConvertUToF
                | op::UConvert
                | op::SConvert
                | op::FConvert
                | op::SatConvertSToU
                | op::SatConvertUToS
                | op::QuantizeToF16
                | op::Bitcast
        ) {
            return Ok(None);
        }
        let value = self.numbers(operands.id(0)?)?;
        let result = self.types.scalar(operands.result_type()?)?;
        let width = result.width();
        let is_signed = matches!(opcode, op::ConvertSToF | op::SConvert | op::SatConvertSToU);
        let from = IntegerType { width: value.width(), is_signed };
        let to = IntegerType {
            width,
            is_signed: matches!(opcode, op::ConvertFToS | op::SConvert | op::SatConvertUToS),
        };
        let rounding =
            self.decoration(operands, Decoration::FPRoundingMode).and_then(AppliedDecoration::enumerant);
        let rounded = |float: FloatType| FloatType { rounding: rounding.unwrap_or(float.rounding), ..float };
        let function = match opcode {
            op::Bitcast => return Ok(Some(words(width, &self.repacked(&value, width)?))),
            op::UConvert | op::SConvert
                if self.decoration(operands, Decoration::SaturatedConversion).is_none() =>
            {
                let parts =
                    Vec::from_iter(value.parts.iter().map(|&part| self.convert_integer(part, from, width)));
                return Ok(Some(words(width, &parts)));
            }
            op::ConvertFToU | op::ConvertFToS => conversions::float_to_integer(
                self.float(value.scalar)?,
                to,
                rounding.unwrap_or(FPRoundingMode::RTZ),
            ),
            op::ConvertSToF | op::ConvertUToF => {
                conversions::integer_to_float(from, rounded(self.float(result)?))
            }
            op::FConvert => {
                let saturates = self
                    .decoration(operands, Decoration::SaturatedToLargestFloat8NormalConversionEXT)
                    .is_some();
                conversions::float_to_float(
                    self.float(value.scalar)?,
                    rounded(self.float(result)?),
                    saturates,
                )
            }
            op::QuantizeToF16 => conversions::quantize(self.float(result)?),
            _ => conversions::saturating(from, to),
        };
        Ok(Some(words(width, &self.map(&function, &[&value.parts])?)))
    }
}
