//! Functions of integers and Booleans.

use super::{Function, Spread};
use crate::lanes::from_fn;
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::number::{low_bits, sign_extended};
use spirv_asm_ir::operate;

/// The arithmetic of constants, with a value for what it leaves undefined: a shift wraps its count, and a bad division gives 0.
#[inline(always)]
fn total(opcode: Opcode, a: u64, b: u64, width: u32) -> u64 {
    let is_shift = matches!(opcode, op::ShiftLeftLogical | op::ShiftRightLogical | op::ShiftRightArithmetic);
    operate(opcode, [a, if is_shift { b % u64::from(width) } else { b }, 0], width).unwrap_or(0)
}

/// An arithmetic, bitwise or logical instruction, or a comparison, on operands of this width. `None` for any other opcode.
pub fn basic(opcode: Opcode, width: u32) -> Option<Function> {
    macro_rules! functions {
        ($kind:ident, $wide_result:ty, $narrow_width:expr; $($name:ident)*) => {
            match (opcode, width) {
                $(
                    (op::$name, 32) => {
                        Some(Function::$kind(|[a, b]: [u32; 2]| total(op::$name, a.into(), b.into(), 32) as u32))
                    }
                    (op::$name, 64) => {
                        Some(Function::$kind(|[a, b]: [u64; 2]| total(op::$name, a, b, 64) as $wide_result))
                    }
                )*
                ($(op::$name)|*, _) => Some(Function::per_lane($narrow_width, move |[a, b]| total(opcode, a, b, width))),
                _ => None,
            }
        };
    }
    match opcode {
        op::LogicalAnd => return basic(op::BitwiseAnd, 32),
        op::LogicalOr => return basic(op::BitwiseOr, 32),
        op::LogicalNotEqual => return basic(op::BitwiseXor, 32),
        // The operand that `LogicalNot` lacks is 0.
        op::LogicalEqual | op::LogicalNot => return basic(op::IEqual, 32),
        // These give the same for numbers that are extended with zeros.
        op::BitwiseAnd
        | op::BitwiseOr
        | op::BitwiseXor
        | op::IEqual
        | op::INotEqual
        | op::ULessThan
        | op::ULessThanEqual
        | op::UGreaterThan
        | op::UGreaterThanEqual
        | op::UDiv
        | op::UMod
            if width < 32 =>
        {
            return basic(opcode, 32);
        }
        _ => {}
    }
    let arithmetic = functions!(
        vectorized, u64, width;
        SNegate Not IAdd ISub IMul
        ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic BitwiseOr BitwiseAnd BitwiseXor
    );
    let function =
        arithmetic.or_else(|| functions!(scalar, u64, width; UDiv UMod SDiv SRem SMod)).or_else(|| {
            functions!(
                vectorized, u32, 1;
                IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual
                SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual
            )
        });
    Some(function?.spreading(spread_of(opcode)))
}

fn spread_of(opcode: Opcode) -> Spread {
    match opcode {
        op::Not | op::BitwiseOr | op::BitwiseAnd | op::BitwiseXor => Spread::Bitwise(2),
        op::ShiftLeftLogical | op::ShiftRightLogical | op::ShiftRightArithmetic => Spread::Bitwise(1),
        op::SNegate | op::IAdd | op::ISub => Spread::Sum,
        op::IMul => Spread::Product,
        op::UDiv | op::UMod => Spread::Quotient,
        op::SDiv | op::SRem | op::SMod => Spread::Whole,
        op::IEqual | op::INotEqual => Spread::Equality,
        _ => Spread::Order,
    }
}

/// As [`basic`], for an opcode that the executor itself chooses.
pub fn known(opcode: Opcode, width: u32) -> Function {
    basic(opcode, width).expect("the opcode is an integer operation")
}

/// The second word if the first is true, and otherwise the third.
pub fn select() -> Function {
    Function::vectorized(|[condition, a, b]: [u32; 3]| if condition != 0 { a } else { b })
        .spreading(Spread::Bitwise(3))
}

/// How the bits of an integer are read.
#[derive(Clone, Copy)]
pub struct IntegerType {
    pub width: u32,
    pub is_signed: bool,
}

impl IntegerType {
    pub fn signed(width: u32) -> Self {
        Self { width, is_signed: true }
    }

    pub fn unsigned(width: u32) -> Self {
        Self { width, is_signed: false }
    }

    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed {
            sign_extended(bits, self.width).into()
        } else {
            low_bits(bits, self.width).into()
        }
    }

    pub fn lowest(self) -> i128 {
        if self.is_signed { -(1 << (self.width - 1)) } else { 0 }
    }

    pub fn highest(self) -> i128 {
        self.lowest() + (1 << self.width) - 1
    }

    /// The nearest value that it has.
    #[inline]
    pub fn saturated(self, value: i128) -> i128 {
        value.clamp(self.lowest(), self.highest())
    }

    /// A function of the values of its operands, whose result wraps.
    pub fn function<const N: usize>(
        self,
        function: impl Fn([i128; N]) -> i128 + Send + Sync + 'static,
    ) -> Function {
        Function::per_lane(self.width, move |operands: [u64; N]| {
            function(from_fn(|position| self.value(operands[position]))) as u64
        })
    }

    /// A test of the values of its operands.
    pub fn test<const N: usize>(self, test: impl Fn([i128; N]) -> bool + Send + Sync + 'static) -> Function {
        match self.width {
            32 => Function::vectorized(move |operands: [u32; N]| {
                let value = |bits: u32| if self.is_signed { i64::from(bits as i32) } else { bits.into() };
                u32::from(test(from_fn(|position| value(operands[position]).into())))
            }),
            _ => self.function(move |values| test(values).into()),
        }
        .spreading(Spread::Test)
    }

    /// The test of whether the exact result of an instruction lies outside the type. `None` if it cannot.
    pub fn wraps(self, opcode: Opcode) -> Option<Function> {
        // Clang promises this of most additions, so they get tests that vectorize well.
        macro_rules! of_sums {
            ($bits:ty) => {
                match (opcode, self.is_signed) {
                    (op::IAdd, false) => Function::vectorized(|[a, b]: [$bits; 2]| u32::from(a > !b)),
                    (_, false) => Function::vectorized(|[a, b]: [$bits; 2]| u32::from(a < b)),
                    (op::IAdd, true) => Function::vectorized(|[a, b]: [$bits; 2]| {
                        u32::from(!(a ^ b) & (a ^ a.wrapping_add(b)) > <$bits>::MAX >> 1)
                    }),
                    (_, true) => Function::vectorized(|[a, b]: [$bits; 2]| {
                        u32::from((a ^ b) & (a ^ a.wrapping_sub(b)) > <$bits>::MAX >> 1)
                    }),
                }
            };
        }
        let range = self.lowest()..=self.highest();
        let test = match (opcode, self.width, self.is_signed) {
            (op::IAdd | op::ISub, 32, _) => of_sums!(u32),
            (op::IAdd | op::ISub, 64, _) => of_sums!(u64),
            (op::IAdd, ..) => self.test(move |[a, b]| !range.contains(&(a + b))),
            (op::ISub, ..) => self.test(move |[a, b]| !range.contains(&(a - b))),
            (op::IMul, 32, true) => {
                Function::vectorized(|[a, b]: [i32; 2]| u32::from(a.checked_mul(b).is_none()))
            }
            (op::IMul, 32, false) => {
                Function::vectorized(|[a, b]: [u32; 2]| u32::from(a.checked_mul(b).is_none()))
            }
            (op::IMul, ..) => self.test(move |[a, b]| !range.contains(&a.saturating_mul(b))),
            (op::SNegate, ..) => self.test(move |[a]| !range.contains(&-a)),
            // A count that is too large makes the result undefined instead.
            (op::ShiftLeftLogical, width, is_signed) => Function::vectorized(move |[a, count]: [u64; 2]| {
                let [high, count_in_range] = [a << (64 - width), count % 64];
                let shifted = high << count_in_range;
                let back = if is_signed {
                    (shifted as i64 >> count_in_range) as u64
                } else {
                    shifted >> count_in_range
                };
                u32::from(count < width.into() && back != high)
            }),
            _ => return None,
        };
        Some(test.spreading(Spread::Test))
    }

    pub fn minimum(self) -> Function {
        match (self.width, self.is_signed) {
            (..=32, false) => Function::vectorized(|[a, b]: [u32; 2]| a.min(b)),
            (32, true) => Function::vectorized(|[a, b]: [i32; 2]| a.min(b)),
            _ => self.function(|[a, b]| a.min(b)),
        }
        .spreading(Spread::Monotone)
    }

    pub fn maximum(self) -> Function {
        match (self.width, self.is_signed) {
            (..=32, false) => Function::vectorized(|[a, b]: [u32; 2]| a.max(b)),
            (32, true) => Function::vectorized(|[a, b]: [i32; 2]| a.max(b)),
            _ => self.function(|[a, b]| a.max(b)),
        }
        .spreading(Spread::Monotone)
    }

    pub fn clamp(self) -> Function {
        match (self.width, self.is_signed) {
            (32, true) => Function::vectorized(|[x, low, high]: [i32; 3]| x.max(low).min(high)),
            _ => self.function(|[x, low, high]| x.max(low).min(high)),
        }
        .spreading(Spread::Monotone)
    }

    pub fn absolute(self) -> Function {
        match (self.width, self.is_signed) {
            (32, true) => Function::vectorized(|[x]: [i32; 1]| x.wrapping_abs()),
            _ => self.function(|[x]| x.abs()),
        }
    }

    /// The high half of the product of two operands, plus a third.
    pub fn high_product(self) -> Function {
        if (self.width, self.is_signed) == (32, false) {
            return Function::vectorized(|[a, b, c]: [u32; 3]| {
                (((u64::from(a) * u64::from(b)) >> 32) as u32).wrapping_add(c)
            });
        }
        // An unsigned product of 128 bits wraps, which changes only bits beyond the result's width.
        self.function(move |[a, b, c]| (a.wrapping_mul(b) >> self.width) + c)
    }
}

pub fn count_ones(width: u32) -> Function {
    match width {
        ..=32 => Function::vectorized(|[bits]: [u64; 1]| bits.count_ones()),
        _ => Function::vectorized(|[bits]: [u64; 1]| u64::from(bits.count_ones())),
    }
}

/// `OpBitFieldInsert`. A field is cut off at the end of the number.
pub fn insert_field(width: u32) -> Function {
    Function::per_lane(width, |[base, insert, offset, count]| {
        let offset = offset.min(64) as u32;
        let mask = low_bits(u64::MAX, count.min(64) as u32).unbounded_shl(offset);
        base & !mask | insert.unbounded_shl(offset) & mask
    })
    .spreading(Spread::Bitwise(2))
}

/// `OpBitFieldSExtract` and `OpBitFieldUExtract`.
pub fn extract_field(integer: IntegerType) -> Function {
    Function::per_lane(integer.width, move |[base, offset, count]| {
        let field = IntegerType { width: count.min(64) as u32, ..integer };
        field.value(base.unbounded_shr(offset.min(64) as u32)) as u64
    })
    .spreading(Spread::Bitwise(1))
}

/// The position of the highest bit that differs from the sign, or -1.
pub fn highest_bit(integer: IntegerType) -> Function {
    integer.function(|[x]| x.max(!x).checked_ilog2().map_or(-1, i128::from))
}

#[test]
fn an_operation_wraps_if_its_exact_result_does_not_fit() {
    let mut random = fastrand::Rng::with_seed(1);
    for (width, is_signed) in [8, 16, 32, 64].into_iter().flat_map(|width| [(width, false), (width, true)]) {
        let integer = IntegerType { width, is_signed };
        for _ in 0..500 {
            let [a, b] = [0; 2].map(|_| low_bits((random.i64(..) >> random.u32(..64)) as u64, width));
            let count = random.u32(..width);
            let [x, y] = [a, b].map(|bits| integer.value(bits));
            for (opcode, second, exact) in [
                (op::IAdd, b, x + y),
                (op::ISub, b, x - y),
                (op::IMul, b, x.saturating_mul(y)),
                (op::ShiftLeftLogical, count.into(), x << count),
            ] {
                let wraps = integer.wraps(opcode).unwrap().apply(&[a, second]) != 0;
                assert_eq!(
                    wraps,
                    integer.saturated(exact) != exact,
                    "{opcode} of {a:#x} and {second:#x} in {width} bits"
                );
            }
        }
    }
}
