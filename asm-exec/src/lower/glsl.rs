//! GLSL.std.450.

use super::access::consecutive;
use super::operands::Operands;
use super::types::Form;
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, is_lacking_glsl, malformed};
use crate::math::integers::{self, IntegerType};
use crate::math::rounding::FloatType;
use crate::math::{Function, conversions, elementary};
use spirv_asm_core::grammar::{GlslStd450, OpenClStd, op};
use spirv_asm_core::number::{FloatFormat, Scalar};

/// The instruction of OpenCL.std that gives the same results.
#[rustfmt::skip]
fn same_in_opencl(instruction: GlslStd450) -> Option<OpenClStd> {
    use GlslStd450::*;
    use OpenClStd::*;
    Some(match instruction {
        // The direction in which `Round` takes a half is open.
        Round | RoundEven => rint,
        Trunc => trunc, FAbs => fabs, FSign => sign, Floor => floor, Ceil => ceil,
        Radians => radians, Degrees => degrees,
        Sin => sin, Cos => cos, Tan => tan, Asin => asin, Acos => acos, Atan => atan, Atan2 => atan2,
        Sinh => sinh, Cosh => cosh, Tanh => tanh, Asinh => asinh, Acosh => acosh, Atanh => atanh,
        Pow => pow, Exp => exp, Log => log, Exp2 => exp2, Log2 => log2, Sqrt => sqrt, InverseSqrt => rsqrt,
        FMin | NMin => fmin, FMax | NMax => fmax, Step => step, SmoothStep => smoothstep, Fma => fma,
        _ => return None,
    })
}

impl<'m> Lowering<'m> {
    pub(super) fn clamp(&mut self, float: FloatType, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let [value, low, high] = self.three_operands(operands)?;
        let raised = self.map(&float.maximum(), &[&value, &low])?;
        Ok(words(float.width(), &self.map(&float.minimum(), &[&raised, &high])?))
    }

    /// The components of each. One that the instruction lacks has none.
    pub(super) fn three_operands(&mut self, operands: &Operands<'m>) -> Lowered<[Vec<Number>; 3]> {
        let mut all: [Vec<Number>; 3] = Default::default();
        for (parts, operand) in all.iter_mut().zip(&operands.ids) {
            *parts = self.numbers(operand.id)?.parts;
        }
        Ok(all)
    }

    /// Returns the first function's result, and stores the second's through the last operand. `functions` takes the width of what that points to.
    pub(super) fn map_and_store(
        &mut self,
        operands: &Operands<'m>,
        functions: impl FnOnce(u32) -> [Function; 2],
    ) -> Lowered<Vec<Word>> {
        let (_, values) = operands.ids.split_last().ok_or_else(malformed)?;
        let pointer = self.accessed(operands, values.len())?;
        let declared_width =
            pointer.pointee.map(|pointee| self.types.scalar(pointee)).transpose()?.map(Scalar::width);
        let [returned, stored] = functions(declared_width.unwrap_or(32));
        let ids = values.iter().map(|value| value.id);
        let words = self.map_ids(&stored, ids.clone())?;
        let scalar = Scalar::Int { width: stored.width, signed: false };
        self.store_leaves(pointer, &consecutive(scalar, words.len() / scalar.word_count()), &words)?;
        self.map_ids(&returned, ids)
    }

    pub(super) fn glsl(&mut self, operands: &Operands<'m>) -> Outcome {
        use GlslStd450::*;
        let Some(instruction) =
            operands.instruction.extended().filter(|&instruction| !is_lacking_glsl(instruction))
        else {
            return Ok(None);
        };
        let scalar = self.first_scalar(operands)?;
        let signed = IntegerType::signed(scalar.width());
        let unsigned = IntegerType::unsigned(scalar.width());
        let float = self.float(scalar);
        let function = match instruction {
            SAbs => signed.absolute(),
            SSign => signed.function(|[x]| x.signum()),
            UMin => unsigned.minimum(),
            SMin => signed.minimum(),
            UMax => unsigned.maximum(),
            SMax => signed.maximum(),
            UClamp => unsigned.clamp(),
            SClamp => signed.clamp(),
            FindILsb => unsigned.function(|[x]| if x == 0 { -1 } else { x.trailing_zeros().into() }),
            FindSMsb => integers::highest_bit(signed),
            FindUMsb => integers::highest_bit(unsigned),
            Fract => float?.fraction(),
            FMix => float?.blend(),
            Ldexp => elementary::scale(float?, self.numbers(operands.id(1)?)?.width()),
            FClamp | NClamp => return self.clamp(float?, operands).map(Some),
            Modf | ModfStruct | Frexp | FrexpStruct => {
                return self.split(instruction, float?, operands).map(Some);
            }
            PackDouble2x32 | UnpackDouble2x32 => return Ok(Some(self.value(operands.id(0)?)?.to_vec())),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 | UnpackSnorm4x8
            | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
                return self.packing(instruction, operands).map(Some);
            }
            Determinant | MatrixInverse | Length | Distance | Cross | Normalize | FaceForward | Reflect
            | Refract => {
                return Ok(Some(words(scalar.width(), &self.geometric(instruction, float?, operands)?)));
            }
            _ => {
                let float = float?;
                same_in_opencl(instruction)
                    .and_then(|same| elementary::of_floats(same, float))
                    .ok_or_else(malformed)?
            }
        };
        self.map_operands(&function, operands).map(Some)
    }

    fn split(
        &mut self,
        instruction: GlslStd450,
        float: FloatType,
        operands: &Operands<'m>,
    ) -> Lowered<Vec<Word>> {
        match instruction {
            GlslStd450::Modf => self.map_and_store(operands, |_| elementary::fraction_and_whole(float)),
            GlslStd450::ModfStruct => self.map_twice(&elementary::fraction_and_whole(float), operands),
            GlslStd450::Frexp => {
                self.map_and_store(operands, |width| elementary::fraction_and_exponent(float, width))
            }
            _ => {
                let Form::Struct(members) = self.types.form(operands.result_type()?)? else {
                    return Err(malformed());
                };
                let width = self.types.scalar(members.last().ok_or_else(malformed)?.0)?.width();
                self.map_twice(&elementary::fraction_and_exponent(float, width), operands)
            }
        }
    }

    fn packing(&mut self, instruction: GlslStd450, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        use GlslStd450::*;
        let width = if matches!(instruction, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) {
            8
        } else {
            16
        };
        let is_signed =
            matches!(instruction, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
        let field = IntegerType { width, is_signed };
        let [half, single] = [FloatFormat::F16, FloatFormat::F32].map(|format| self.modes.float(format));
        let value = self.numbers(operands.id(0)?)?;
        let convert = match instruction {
            PackHalf2x16 => conversions::float_to_float(single, half, false),
            UnpackHalf2x16 => conversions::float_to_float(half, single, false),
            _ if value.scalar.is_float() => conversions::normalize(single, field),
            _ => conversions::denormalize(field, single),
        };
        let result = if value.scalar.is_float() {
            let parts = self.map(&convert, &[&value.parts])?;
            self.repacked(&Numbers { scalar: Scalar::Int { width, signed: false }, parts }, 32)?
        } else {
            let fields = self.repacked(&value, width)?;
            self.map(&convert, &[&fields])?
        };
        Ok(words(32, &result))
    }

    fn length(&mut self, float: FloatType, vector: &[Number]) -> Lowered<Number> {
        if let [scalar] = vector {
            return Ok(self.compute(&float.copy_sign(), &[*scalar]));
        }
        let square = self.dot(float, vector, vector)?;
        Ok(self.compute(&float.square_root(), &[square]))
    }

    /// Each follows the formula of the specification.
    fn geometric(
        &mut self,
        instruction: GlslStd450,
        float: FloatType,
        operands: &Operands<'m>,
    ) -> Lowered<Vec<Number>> {
        use GlslStd450::*;
        let [first, second, third] = self.three_operands(operands)?;
        let [add, subtract, multiply] = [float.add(), float.subtract(), float.multiply()];
        let is_negative = float.basic(op::FOrdLessThan).ok_or_else(malformed)?;
        let choose = |this: &mut Self, number: Number, if_negative: &[Number], otherwise: &[Number]| {
            let condition = this.compute(&is_negative, &[number]).low;
            let chosen = this.select_words(&[condition], &words(64, if_negative), &words(64, otherwise))?;
            Ok(Numbers::from_words(Scalar::Float(FloatFormat::F64), &chosen).parts)
        };
        match instruction {
            Determinant | MatrixInverse => {
                // Cofactors cancel, so they are computed with `f64`, and the result is rounded once.
                let wide = FloatType::plain(FloatFormat::F64);
                let mut matrix = self.square_matrix(operands.id(0)?)?;
                matrix.numbers.parts =
                    self.map(&conversions::float_to_float(float, wide, false), &[&first])?;
                let exact = match instruction {
                    Determinant => vec![self.determinant(wide, &matrix)?],
                    _ => self.inverse(wide, &matrix)?,
                };
                self.map(&conversions::float_to_float(wide, float, false), &[&exact])
            }
            Length => Ok(vec![self.length(float, &first)?]),
            Distance => {
                let difference = self.map(&subtract, &[&first, &second])?;
                Ok(vec![self.length(float, &difference)?])
            }
            Cross => self.cross(float, &first, &second),
            Normalize => {
                let length = self.length(float, &first)?;
                self.map(&float.divide(), &[&first, &[length]])
            }
            FaceForward => {
                let facing = self.dot(float, &third, &second)?;
                let opposite = self.map(&float.negate(), &[&first])?;
                choose(self, facing, &first, &opposite)
            }
            Reflect => {
                let cosine = self.dot(float, &second, &first)?;
                let twice = self.compute(&add, &[cosine, cosine]);
                let along_normal = self.map(&multiply, &[&[twice], &second])?;
                self.map(&subtract, &[&first, &along_normal])
            }
            _ => {
                let eta = self.numbers(operands.id(2)?)?;
                let eta = self
                    .compute(&conversions::float_to_float(self.float(eta.scalar)?, float, false), &eta.parts);
                let cosine = self.dot(float, &second, &first)?;
                let k = self.compute(
                    &float.function(|[eta, cosine]| 1.0 - eta * eta * (1.0 - cosine * cosine)),
                    &[eta, cosine],
                );
                let factor = self
                    .compute(&float.function(|[eta, cosine, k]| eta * cosine + k.sqrt()), &[eta, cosine, k]);
                let scaled = self.map(&multiply, &[&[eta], &first])?;
                let along_normal = self.map(&multiply, &[&[factor], &second])?;
                let refracted = self.map(&subtract, &[&scaled, &along_normal])?;
                choose(self, k, &vec![Number::ZERO; refracted.len()], &refracted)
            }
        }
    }
}
