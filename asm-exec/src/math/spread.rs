//! Which bits of a function's result are undefined, when some bits of its operands are.

use smallvec::SmallVec;

use super::Function;
use spirv_asm_core::number::low_bits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// Any undefined bit makes the whole result undefined.
    Whole,
    /// Likewise, and the result is a Boolean.
    Test,
    /// Each bit of the result comes from at most one bit of each of the first so many operands. The others say from which.
    Bitwise(usize),
    /// An addition or a subtraction.
    Sum,
    Product,
    /// An unsigned division or remainder.
    Quotient,
    /// A comparison of integers for equality.
    Equality,
    /// Any other comparison of integers.
    Order,
    /// It only rises with each of its integers, as a minimum does.
    Monotone,
    /// The result is always defined.
    Nowhere,
}

/// With more undefined operands than this, they all take the same extreme at once.
const MOST_COMBINED: usize = 3;

/// The values that the undefined `bits` of an operand are tried with: none, all, and the two extremes of a signed number.
pub fn extremes(bits: u64) -> [u64; 4] {
    let sign = bits.checked_ilog2().map_or(0, |highest| 1 << highest);
    [0, bits, sign, bits ^ sign]
}

impl Function {
    pub fn spreading(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    /// Whether these undefined bits of one operand make the whole result undefined, whatever the values are.
    #[inline]
    pub fn is_spoiled_by(&self, bits: u64) -> bool {
        self.spread == Spread::Whole && bits != 0
            || self.spread == Spread::Sum && bits == low_bits(u64::MAX, self.width)
    }

    /// `undefined` has the undefined bits of each of `values`.
    pub fn undefined_bits(&self, values: &[u64], undefined: &[u64]) -> u64 {
        let any = undefined.iter().fold(0, |any, bits| any | bits);
        let bits = match self.spread {
            _ if any == 0 => 0,
            Spread::Whole => u64::MAX,
            Spread::Test => 1,
            Spread::Bitwise(count) if undefined.iter().skip(count).any(|&bits| bits != 0) => u64::MAX,
            Spread::Bitwise(_) => self.varying_bits(values, undefined, 2),
            Spread::Sum => self.varying_bits(values, undefined, 2) | any,
            Spread::Product => {
                match (0..2).find(|&factor| undefined[factor] == 0).map(|factor| values[factor]) {
                    Some(0) => 0,
                    Some(factor) if factor.is_power_of_two() => any << factor.ilog2(),
                    _ => any | any.wrapping_neg(),
                }
            }
            Spread::Quotient if undefined[1] == 0 && values[1].is_power_of_two() => {
                self.varying_bits(values, undefined, 2)
            }
            Spread::Quotient => u64::MAX,
            Spread::Equality => ((values[0] ^ values[1]) & !any == 0).into(),
            Spread::Order => self.varying_bits(values, undefined, 4),
            Spread::Monotone if self.varying_bits(values, undefined, 4) != 0 => u64::MAX,
            Spread::Monotone | Spread::Nowhere => 0,
        };
        low_bits(bits, self.width)
    }

    /// The bits of the result that change as the operands take the first `tried` of their [`extremes`].
    fn varying_bits(&self, values: &[u64], undefined: &[u64], tried: usize) -> u64 {
        let changing =
            SmallVec::<[usize; 4]>::from_iter((0..values.len()).filter(|&operand| undefined[operand] != 0));
        let are_combined = changing.len() <= MOST_COMBINED;
        let actual = self.apply(values);
        let mut trial = SmallVec::<[u64; 4]>::from_slice(values);
        let mut varying = 0;
        for mut choices in 0..tried.pow(if are_combined { changing.len() as u32 } else { 1 }) {
            for &operand in &changing {
                trial[operand] =
                    values[operand] & !undefined[operand] | extremes(undefined[operand])[choices % tried];
                choices /= if are_combined { tried } else { 1 };
            }
            varying |= self.apply(&trial) ^ actual;
        }
        varying
    }
}

/// A bit is undefined if some choice of the undefined bits changes it. The rules must never miss one, and most are exact.
#[test]
fn the_rules_agree_with_trying_every_value() {
    use spirv_asm_core::grammar::op;
    let exact = [
        op::BitwiseAnd,
        op::BitwiseOr,
        op::BitwiseXor,
        op::IAdd,
        op::ISub,
        op::IEqual,
        op::ULessThan,
        op::SLessThan,
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for opcode in exact.into_iter().chain([op::IMul, op::UDiv, op::UMod, op::SGreaterThanEqual]) {
        let function = super::integers::known(opcode, 8);
        for _ in 0..300 {
            let values = [0; 2].map(|_| random.u64(..256) & random.u64(..256));
            let undefined = [0; 2].map(|_| random.u64(..256) & random.u64(..256) & random.u64(..256));
            let choices = |operand: usize| {
                (0..256).filter(move |choice| (choice ^ values[operand]) & !undefined[operand] == 0)
            };
            let results =
                choices(0).flat_map(|a| choices(1).map(move |b| [a, b])).map(|trial| function.apply(&trial));
            let varying = results.fold(0, |varying, result| varying | result ^ function.apply(&values));
            let found = function.undefined_bits(&values, &undefined);
            assert_eq!(found & varying, varying, "{opcode} of {values:?} with {undefined:?}");
            assert!(
                found == varying || !exact.contains(&opcode),
                "{opcode} of {values:?} with {undefined:?}"
            );
        }
    }
}
