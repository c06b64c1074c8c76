//! OpenCL.std.

use super::access::consecutive;
use super::operands::Operands;
use super::pointers::Pointer;
use super::types::Form;
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::code::{Operation, Printable};
use crate::math::integers::{IntegerType, count_ones, known};
use crate::math::rounding::FloatType;
use crate::math::{Function, Spread, conversions, elementary};
use spirv_asm_core::grammar::{Enumerant, FPRoundingMode, OpenClStd, op};
use spirv_asm_core::number::{FloatFormat, Scalar, low_bits};

/// The most components of a vector that the geometric instructions and the shuffles take.
const MAX_COMPONENTS: usize = 16;

/// The instructions whose operands are integers of one width. `None` for any other.
fn of_integers(instruction: OpenClStd, width: u32) -> Option<Function> {
    use OpenClStd::*;
    let integer = IntegerType { width, is_signed: instruction.name().starts_with("s_") };
    Some(match instruction {
        s_abs | u_abs => integer.absolute(),
        s_abs_diff | u_abs_diff => integer.function(|[x, y]| (x - y).abs()),
        s_add_sat | u_add_sat => integer.function(move |[x, y]| integer.saturated(x + y)),
        s_sub_sat | u_sub_sat => integer.function(move |[x, y]| integer.saturated(x - y)),
        s_hadd | u_hadd => integer.function(|[x, y]| (x + y) >> 1),
        s_rhadd | u_rhadd => integer.function(|[x, y]| (x + y + 1) >> 1),
        s_clamp | u_clamp => integer.clamp(),
        s_max | u_max => integer.maximum(),
        s_min | u_min => integer.minimum(),
        s_mul_hi | u_mul_hi | s_mad_hi | u_mad_hi => integer.high_product(),
        s_mad_sat | u_mad_sat => {
            integer.function(move |[a, b, c]| integer.saturated(a.saturating_mul(b).saturating_add(c)))
        }
        s_mul24 | u_mul24 | s_mad24 | u_mad24 => {
            Function::vectorized(|[a, b, c]: [u32; 3]| a.wrapping_mul(b).wrapping_add(c))
        }
        s_upsample | u_upsample => {
            Function::per_lane((2 * width).min(64), move |[high, low]| high.unbounded_shl(width) | low)
                .spreading(Spread::Bitwise(2))
        }
        clz => Function::per_lane(width, move |[x]| x.leading_zeros().saturating_sub(64 - width).into()),
        ctz => Function::per_lane(width, move |[x]| x.trailing_zeros().min(width).into()),
        popcount => count_ones(width),
        rotate if width == 32 => {
            Function::vectorized(|[x, count]: [u32; 2]| x.rotate_left(count)).spreading(Spread::Bitwise(1))
        }
        rotate => Function::per_lane(width, move |[x, count]| {
            let count = count as u32 % width;
            x << count | x.unbounded_shr(width - count)
        })
        .spreading(Spread::Bitwise(1)),
        bitselect => {
            Function::per_lane(width, |[a, b, mask]| a & !mask | b & mask).spreading(Spread::Bitwise(3))
        }
        _ => return None,
    })
}

impl<'m> Lowering<'m> {
    pub(super) fn opencl(&mut self, operands: &Operands<'m>) -> Outcome {
        use OpenClStd::*;
        let Some(instruction) = operands.instruction.extended() else { return Ok(None) };
        Ok(Some(match instruction {
            prefetch => Vec::new(),
            printf => self.printf(operands)?,
            vloadn | vload_half | vload_halfn | vloada_halfn => self.vector_load(instruction, operands)?,
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => self.vector_store(instruction, operands)?,
            select | shuffle | shuffle2 => self.choice(instruction, operands)?,
            nan => {
                let float = self.float(self.types.scalar(operands.result_type()?)?)?;
                self.map_operands(&float.function(|[_]| f64::NAN), operands)?
            }
            _ => {
                let scalar = self.first_scalar(operands)?;
                match of_integers(instruction, scalar.width()) {
                    Some(function) => self.map_operands(&function, operands)?,
                    None => self.opencl_of_floats(instruction, self.float(scalar)?, operands)?,
                }
            }
        }))
    }

    fn opencl_of_floats(
        &mut self,
        instruction: OpenClStd,
        float: FloatType,
        operands: &Operands<'m>,
    ) -> Lowered<Vec<Word>> {
        use OpenClStd::*;
        let like_one = |like| elementary::of_floats(like, float).ok_or_else(malformed);
        let to_integer = |function| elementary::to_integer(float, 32, function);
        let pair = match instruction {
            fract => Some([elementary::fraction_below_one(float), float.floor()]),
            modf => Some(elementary::fraction_and_whole(float)),
            frexp => Some(elementary::fraction_and_exponent(float, 32)),
            sincos => Some([like_one(sin)?, like_one(cos)?]),
            lgamma_r => Some([like_one(lgamma)?, to_integer(elementary::sign_of_gamma)]),
            remquo => Some([like_one(remainder)?, to_integer(|x, y| libm::remquo(x, y).1 % 128)]),
            _ => None,
        };
        if let Some(functions) = pair {
            return self.map_and_store(operands, |_| functions);
        }
        let function = match instruction {
            fclamp => return self.clamp(float, operands),
            cross | length | fast_length | distance | fast_distance | normalize | fast_normalize => {
                return Ok(words(float.width(), &self.opencl_geometric(instruction, float, operands)?));
            }
            ilogb => to_integer(|x, _| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }),
            ldexp => elementary::scale(float, 32),
            pown => elementary::with_integer(float, |x, n| libm::pow(x, n.into())),
            rootn => elementary::with_integer(float, elementary::root),
            _ => like_one(instruction)?,
        };
        self.map_operands(&function, operands)
    }

    fn opencl_geometric(
        &mut self,
        instruction: OpenClStd,
        float: FloatType,
        operands: &Operands<'m>,
    ) -> Lowered<Vec<Number>> {
        use OpenClStd::*;
        let [mut vector, second, _] = self.three_operands(operands)?;
        if vector.len() > MAX_COMPONENTS {
            return Err(malformed());
        }
        match instruction {
            cross => return self.cross(float, &vector, &second),
            distance | fast_distance => vector = self.map(&float.subtract(), &[&vector, &second])?,
            _ => {}
        }
        let normalizes = matches!(instruction, normalize | fast_normalize);
        let component = |index: usize| {
            let function = Function::of_many(float.width(), vector.len(), move |bits| {
                let values = bits.iter().map(|&bits| float.value(bits));
                float.bits(if normalizes {
                    elementary::normalized(values, float.value(bits[index]))
                } else {
                    elementary::length(values)
                })
            });
            self.compute(&function, &vector)
        };
        Ok((0..if normalizes { vector.len() } else { 1 }).map(component).collect())
    }

    fn choice(&mut self, instruction: OpenClStd, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let width = self.first_scalar(operands)?.width();
        let [first, second, third] = self.three_operands(operands)?;
        if instruction == OpenClStd::select {
            // A vector's components choose by their highest bit.
            let test = known(if third.len() == 1 { op::INotEqual } else { op::SLessThan }, width);
            let conditions = words(32, &self.map(&test, &[&third])?);
            return self.select_words(&conditions, &words(width, &second), &words(width, &first));
        }
        let (mut all, masks) = if instruction == OpenClStd::shuffle {
            (first, second)
        } else {
            ([first, second].concat(), third)
        };
        let count = all.len();
        if count > 2 * MAX_COMPONENTS {
            return Err(malformed());
        }
        let used_bits = count.next_power_of_two().ilog2();
        let pick = Function::of_many(width, count + 1, move |values| {
            values[low_bits(values[count], used_bits) as usize % count]
        })
        .spreading(Spread::Bitwise(count));
        all.push(Number::ZERO);
        let chosen = masks.into_iter().map(|mask| {
            all[count] = mask;
            self.compute(&pick, &all)
        });
        Ok(words(width, &Vec::from_iter(chosen)))
    }

    /// Where `count` numbers lie that an offset and a pointer, from the operand at `position` on, stand for.
    fn vector_at(
        &mut self,
        instruction: OpenClStd,
        operands: &Operands<'m>,
        position: usize,
        stored: Scalar,
        count: usize,
    ) -> Lowered<Pointer> {
        use OpenClStd::*;
        let is_aligned = matches!(instruction, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
        let is_padded = count == 3 && is_aligned;
        let offset = self.number(operands.id(position)?)?;
        let stride = (count as u64 + u64::from(is_padded)) * u64::from(stored.width() / 8);
        let mut pointer = self.accessed(operands, position + 1)?;
        if let Some(usage) = pointer.usage.as_mut().filter(|_| is_aligned && stride.is_power_of_two()) {
            usage.alignment = stride.try_into().ok();
        }
        Ok(self.stepped(pointer, offset, stride))
    }

    fn vector_load(&mut self, instruction: OpenClStd, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let scalar = self.types.scalar(operands.result_type()?)?;
        let count = self.types.word_count(operands.result_type()?)? / scalar.word_count();
        let stored = if instruction == OpenClStd::vloadn { scalar } else { Scalar::Float(FloatFormat::F16) };
        let pointer = self.vector_at(instruction, operands, 0, stored, count)?;
        let loaded = self.load_leaves(pointer, &consecutive(stored, count))?;
        if stored == scalar {
            return Ok(loaded);
        }
        let widen =
            conversions::float_to_float(FloatType::plain(FloatFormat::F16), self.float(scalar)?, false);
        Ok(words(scalar.width(), &self.map(&widen, &[&Numbers::from_words(stored, &loaded).parts])?))
    }

    fn vector_store(&mut self, instruction: OpenClStd, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let mut data = self.numbers(operands.id(0)?)?;
        if instruction != OpenClStd::vstoren {
            let rounding = operands.instruction.enumerant().unwrap_or(FPRoundingMode::RTE);
            let half = FloatType { rounding, ..FloatType::plain(FloatFormat::F16) };
            let narrow = conversions::float_to_float(self.float(data.scalar)?, half, false);
            data = Numbers { scalar: Scalar::Float(half.format), parts: self.map(&narrow, &[&data.parts])? };
        }
        let pointer = self.vector_at(instruction, operands, 1, data.scalar, data.parts.len())?;
        self.store_leaves(
            pointer,
            &consecutive(data.scalar, data.parts.len()),
            &words(data.width(), &data.parts),
        )?;
        Ok(Vec::new())
    }

    fn printf(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let format = self.pointer(operands.at(0)?)?;
        let mut arguments = Vec::new();
        for &argument in &operands.ids[1..] {
            arguments.push(if let Form::Pointer { .. } = self.types.form(self.type_of(argument.id)?)? {
                let pointer = self.pointer(argument)?;
                Printable::Pointer(self.pointer_in_registers(pointer))
            } else {
                let numbers = self.numbers(argument.id)?;
                if numbers.parts.len() > MAX_COMPONENTS {
                    return Err(malformed());
                }
                Printable::Numbers(
                    numbers.scalar,
                    numbers.parts.into_iter().map(|part| self.pair(part)).collect(),
                )
            });
        }
        let operation = Operation::Print { format: self.pointer_in_registers(format), arguments };
        self.emit(operation);
        Ok(vec![Word::ZERO])
    }
}
