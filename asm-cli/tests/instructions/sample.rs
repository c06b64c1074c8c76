//! One scalar of a case's results, with the operands that it was computed from.

use spirv_asm_core::number::{FloatFormat, Scalar, sign_extended};
use spirv_asm_ir::Numbers;

use crate::case::Case;

#[derive(Clone, Copy)]
pub struct Value {
    pub scalar: Scalar,
    pub bits: u64,
}

impl Value {
    pub fn format(self) -> Option<FloatFormat> {
        if let Scalar::Float(format) = self.scalar { Some(format) } else { None }
    }

    pub fn signed(self) -> i64 {
        sign_extended(self.bits, self.scalar.width())
    }

    /// An integer is read as signed.
    pub fn number(self) -> f64 {
        self.format().map_or_else(|| self.signed() as f64, |format| format.value(self.bits))
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.format() {
            Some(FloatFormat::F64) => write!(f, "{:?}", self.number()),
            Some(_) => write!(f, "{:?}", self.number() as f32),
            None => write!(f, "{:#x}", self.bits),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub case: &'a Case,
    pub operands: &'a [Vec<Value>],
    /// The position of its `out` line.
    pub output: usize,
    pub result: Numbers,
    pub component: usize,
}

impl Sample<'_> {
    /// The matching component of an operand.
    pub fn operand(&self, position: usize) -> Value {
        let operand = &self.operands[position];
        operand[self.component % operand.len()]
    }

    /// The matching components of the first three operands, and 0 for an operand that is not there.
    pub fn numbers(&self) -> [f64; 3] {
        [0, 1, 2].map(
            |position| if position < self.operands.len() { self.operand(position).number() } else { 0.0 },
        )
    }

    /// The greatest finite magnitude in an operand.
    pub fn greatest(&self, position: usize) -> f64 {
        let magnitudes = self.operands[position].iter().map(|value| value.number().abs());
        magnitudes.filter(|magnitude| magnitude.is_finite()).fold(0.0, f64::max)
    }

    pub fn dot(&self, left: usize, right: usize) -> f64 {
        self.operands[left].iter().zip(&self.operands[right]).map(|(x, y)| x.number() * y.number()).sum()
    }

    pub fn any_float(&self, test: impl Fn(FloatFormat, f64) -> bool) -> bool {
        self.operands
            .iter()
            .flatten()
            .any(|value| value.format().is_some_and(|format| test(format, value.number())))
    }

    /// Rounds to an integer as the case's `FPRoundingMode` says, and toward zero without one.
    pub fn round(&self, value: f64) -> f64 {
        match ["RTE", "RTP", "RTN"].map(|mode| self.case.has(mode)) {
            [true, _, _] => value.round_ties_even(),
            [_, true, _] => value.ceil(),
            [_, _, true] => value.floor(),
            _ => value.trunc(),
        }
    }
}
