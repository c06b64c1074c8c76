//! The operands for which an instruction gives an undefined result, or has undefined behaviour.
//!
//! The rules are those of SPIR-V and its two sets of functions. For a shader, Vulkan adds that a result which is not
//! mathematically defined is poison, and so is a signed remainder with a negative operand.

use std::ops::Range;

use crate::checks::Check;
use crate::finding::{Forbidden, Reason};
use crate::lower::operands::Operands;
use crate::lower::values::{Number, Numbers, Word};
use crate::lower::{Lowered, Lowering};
use crate::math::Function;
use crate::math::integers::{IntegerType, known};
use crate::math::rounding::FloatType;
use spirv_asm_core::grammar::{Decoration, FPRoundingMode, GlslStd450, OpenClStd, op};
use spirv_asm_ir::AppliedDecoration;

/// A test that is true for the components that lie outside the domain. `broken` says what has then happened.
struct Rule<T = &'static str> {
    test: Function,
    subject: Subject,
    broken: T,
}

enum Subject {
    /// The test takes the operands at these positions.
    Operands(Range<usize>),
    Result,
}

fn of_operands<T>(positions: Range<usize>, test: Function, broken: T) -> Rule<T> {
    Rule { test, subject: Subject::Operands(positions), broken }
}

const EMPTY_RANGE: &str = "a clamp whose minimum is above its maximum is undefined";
const BAD_EDGES: &str = "a smoothstep whose first edge is not below its second is undefined";

#[rustfmt::skip]
fn of_glsl(instruction: GlslStd450, float: FloatType) -> Option<Rule> {
    use GlslStd450::*;
    let is_negative = || float.test(|[x]| x < 0.0);
    let of_first = |test, text| of_operands(0..1, test, text);
    let of_result = |text| Rule { test: float.test(|[x]| !x.is_finite()), subject: Subject::Result, broken: text };
    Some(match instruction {
        Sqrt | InverseSqrt => of_first(is_negative(), "the square root of a negative number is undefined"),
        Log | Log2 => of_first(is_negative(), "the logarithm of a negative number is undefined"),
        Asin | Acos => of_first(float.test(|[x]| x.abs() > 1.0), "this is undefined outside the range from -1 to 1"),
        Acosh => of_first(float.test(|[x]| x < 1.0), "this is undefined below 1"),
        Atanh => of_first(float.test(|[x]| x.abs() >= 1.0), "this is defined only between -1 and 1"),
        Frexp | FrexpStruct => of_first(float.test(|[x]| !x.is_finite()), "this is undefined for an infinity and for NaN"),
        Atan2 => of_operands(0..2, float.test(|[y, x]| y == 0.0 && x == 0.0), "this is undefined if both operands are 0"),
        Pow => of_operands(
            0..2,
            float.test(|[x, y]| x < 0.0 || x == 0.0 && y <= 0.0),
            "a power is undefined for a negative base, and for 0 with an exponent of 0 or less",
        ),
        FClamp | NClamp => of_operands(1..3, float.test(|[low, high]| low > high), EMPTY_RANGE),
        SmoothStep => of_operands(0..2, float.test(|[low, high]| low >= high), BAD_EDGES),
        Ldexp => of_result("this is undefined if the product is not finite"),
        Normalize => of_result("normalizing a vector whose length is 0 or not finite is undefined"),
        MatrixInverse => of_result("the inverse of a singular matrix is undefined"),
        _ => return None,
    })
}

/// Most of these functions are defined everywhere, if only as NaN.
#[rustfmt::skip]
fn of_opencl(instruction: OpenClStd, float: FloatType) -> Option<Rule> {
    use OpenClStd::*;
    Some(match instruction {
        fclamp => of_operands(1..3, float.test(|[low, high]| low > high), EMPTY_RANGE),
        smoothstep => of_operands(0..2, float.test(|[low, high]| low >= high), BAD_EDGES),
        half_cos | half_sin | half_tan => {
            of_operands(0..1, float.test(|[x]| x.abs() > 65536.0), "this is undefined outside the range from -65536 to 65536")
        }
        _ => return None,
    })
}

impl<'m> Lowering<'m> {
    fn conversion_rule(&self, operands: &Operands<'m>, float: FloatType) -> Option<Rule> {
        let width = self.types.scalar(operands.result_type().ok()?).ok()?.width();
        let integer = IntegerType { width, is_signed: operands.opcode == op::ConvertFToS };
        let [lowest, beyond] = [integer.lowest(), integer.highest() + 1].map(|bound| bound as f64);
        let rounding =
            self.decoration(operands, Decoration::FPRoundingMode).and_then(AppliedDecoration::enumerant);
        let round = match rounding {
            Some(FPRoundingMode::RTE) => f64::round_ties_even,
            Some(FPRoundingMode::RTP) => f64::ceil,
            Some(FPRoundingMode::RTN) => f64::floor,
            _ => f64::trunc,
        };
        let test = match rounding {
            None => float.test(move |[x]| !(lowest..beyond).contains(&x.trunc())),
            Some(_) => float.test(move |[x]| !(lowest..beyond).contains(&round(x))),
        };
        let saturates = self.decoration(operands, Decoration::SaturatedConversion).is_some();
        (!saturates).then(|| {
            of_operands(0..1, test, "converting a number that does not fit the integer type is undefined")
        })
    }

    /// The rule for an undefined result.
    #[rustfmt::skip]
    fn value_rule(&self, operands: &Operands<'m>) -> Option<Rule> {
        let scalar = self.first_scalar(operands).ok()?;
        let width = scalar.width();
        if let Ok(float) = self.float(scalar) {
            return match operands.opcode {
                op::FRem | op::FMod => Some(of_operands(1..2, float.test(|[y]| y == 0.0), "the remainder of a division by 0 is undefined")),
                op::ConvertFToU | op::ConvertFToS => self.conversion_rule(operands, float),
                _ => operands.instruction.extended().and_then(|instruction| of_glsl(instruction, float))
                    .or_else(|| of_opencl(operands.instruction.extended()?, float)),
            };
        }
        let field = |positions| {
            let test = Function::per_lane(1, move |[offset, count]| (offset.saturating_add(count) > width.into()).into());
            of_operands(positions, test, "a bit field that ends beyond its number is undefined")
        };
        let clamp = |is_signed| of_operands(1..3, IntegerType { width, is_signed }.test(|[low, high]| low > high), EMPTY_RANGE);
        Some(match (operands.opcode, operands.instruction.extended(), operands.instruction.extended()) {
            (op::ShiftLeftLogical | op::ShiftRightLogical | op::ShiftRightArithmetic, ..) => {
                let test = Function::vectorized(move |[count]: [u64; 1]| u32::from(count >= width.into()));
                of_operands(1..2, test, "a shift by as many bits as the number has, or more, is undefined")
            }
            (op::SRem | op::SMod, ..) if !(self.modes.is_kernel || self.launch.has_maintenance8) => of_operands(
                0..2,
                IntegerType::signed(width).test(|[x, y]| y < 0 || x < 0 && y != 0),
                "in Vulkan, a remainder with a negative operand is undefined, unless `maintenance8` is on",
            ),
            (op::BitFieldInsert, ..) => field(2..4),
            (op::BitFieldSExtract | op::BitFieldUExtract, ..) => field(1..3),
            (_, Some(GlslStd450::SClamp), _) | (.., Some(OpenClStd::s_clamp)) => clamp(true),
            (_, Some(GlslStd450::UClamp), _) | (.., Some(OpenClStd::u_clamp)) => clamp(false),
            _ => return None,
        })
    }

    /// The rules for undefined behaviour.
    fn behavior_rules(&self, operands: &Operands<'m>) -> Vec<Rule<Forbidden>> {
        let Ok(scalar) = self.first_scalar(operands) else { return Vec::new() };
        let width = scalar.width();
        let by_zero = || of_operands(1..2, known(op::IEqual, width), Forbidden::DivisionByZero);
        match operands.opcode {
            op::UDiv | op::UMod => vec![by_zero()],
            op::SDiv | op::SRem | op::SMod => {
                let integer = IntegerType::signed(width);
                let lowest = integer.lowest();
                let overflows = integer.test(move |[x, y]| x == lowest && y == -1);
                vec![by_zero(), of_operands(0..2, overflows, Forbidden::DivisionOverflow)]
            }
            op::AssumeTrueKHR => vec![of_operands(0..1, known(op::IEqual, 32), Forbidden::FalseAssumption)],
            op::IAdd | op::ISub | op::IMul | op::SNegate | op::ShiftLeftLogical | op::ExtInst => {
                let promises = [
                    (Decoration::NoSignedWrap, IntegerType::signed(width), Forbidden::SignedWrap),
                    (Decoration::NoUnsignedWrap, IntegerType::unsigned(width), Forbidden::UnsignedWrap),
                ];
                let given =
                    promises.into_iter().filter(|&(kind, ..)| self.decoration(operands, kind).is_some());
                given
                    .filter_map(|(_, integer, broken)| {
                        Some(of_operands(0..operands.ids.len(), wraps(operands, integer)?, broken))
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// For each component, whether it breaks the rule.
    fn apply_rule<T>(
        &mut self,
        rule: &Rule<T>,
        operands: &Operands<'m>,
        result: &[Word],
    ) -> Lowered<Vec<Number>> {
        let subjects = match &rule.subject {
            Subject::Operands(positions) => positions
                .clone()
                .map(|position| self.numbers(operands.id(position)?))
                .collect::<Lowered<_>>()?,
            Subject::Result => vec![Numbers::from_words(self.types.scalar(operands.result_type()?)?, result)],
        };
        self.map(&rule.test, &Vec::from_iter(subjects.iter().map(|numbers| &numbers.parts[..])))
    }

    pub(super) fn check_domains(
        &mut self,
        operands: &Operands<'m>,
        mut words: Vec<Word>,
    ) -> Lowered<Vec<Word>> {
        let detectors = self.launch.detectors;
        for rule in if detectors.undefined_behavior { self.behavior_rules(operands) } else { Vec::new() } {
            let broken = self.apply_rule(&rule, operands, &words)?;
            if self.modes.is_kernel && matches!(rule.broken, Forbidden::SignedWrap | Forbidden::UnsignedWrap)
            {
                self.undefine(operands, &mut words, &broken, Reason::Speculated(rule.broken))?;
            } else {
                let any = self.fold(&known(op::LogicalOr, 1), &broken);
                self.forbid(any.low, rule.broken);
            }
        }
        if let Some(rule) = detectors.undefined_values.then(|| self.value_rule(operands)).flatten() {
            let broken = self.apply_rule(&rule, operands, &words)?;
            self.undefine(operands, &mut words, &broken, Reason::Operands(rule.broken))?;
        }
        Ok(words)
    }

    /// Makes each component of a result undefined where its own of `broken` is true.
    fn undefine(
        &mut self,
        operands: &Operands<'m>,
        words: &mut [Word],
        broken: &[Number],
        reason: Reason,
    ) -> Lowered<()> {
        if broken.iter().all(|&component| component == Number::ZERO) {
            return Ok(());
        }
        let Some(source) = self.add_source(self.current, reason) else { return Ok(()) };
        let mut rest = words;
        // A result that is a struct has the components once in each member.
        for (used_bits, when) in
            self.used_bits(operands.result_type()?)?.into_iter().zip(broken.iter().cycle())
        {
            let Some(own) = rest.split_off_mut(..used_bits.len()).filter(|_| *when != Number::ZERO) else {
                continue;
            };
            let mut registers = Vec::new();
            for (word, bits) in own.iter_mut().zip(used_bits) {
                // Any other word is the register of this result alone.
                if let constant @ Word::Constant(_) = *word {
                    *word = Word::Register(self.new_registers(1));
                    self.copy(&[constant], &[*word])?;
                }
                registers.push((self.register(*word), bits));
            }
            let when = self.register(when.low);
            self.emit_check(Check::Undefine { when, registers, source });
        }
        Ok(())
    }
}

fn wraps(operands: &Operands<'_>, integer: IntegerType) -> Option<Function> {
    let is_absolute = operands.instruction.extended() == Some(OpenClStd::s_abs) && integer.is_signed;
    integer.wraps(if is_absolute { op::SNegate } else { operands.opcode })
}
