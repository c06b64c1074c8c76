//! An integer that a check reads, which Rust may supply.

use std::cmp::Ordering;
use std::{fmt, ops};

use super::{Argument, Explorer, Operator};

/// An integer that is known, or is computed from what Rust supplies.
///
/// A comparison that involves a supplied value must run inside [`Explorer::explore`], which tries both answers.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Known(i128),
    /// A value that depends on Rust's, with the position of the step that computes it.
    Supplied(&'a Explorer, usize),
}

impl<'a> Value<'a> {
    pub fn known(self) -> Option<i128> {
        if let Self::Known(number) = self { Some(number) } else { None }
    }

    /// The value as the argument of a step. Two values that are computed in the same way give equal arguments.
    pub fn argument(self) -> Argument {
        match self {
            Self::Known(number) => Argument::Known(number),
            Self::Supplied(_, step) => Argument::Step(step),
        }
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.apply(Operator::Min, other.into())
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.apply(Operator::Max, other.into())
    }

    /// `self` must not be negative.
    pub fn next_multiple_of(self, alignment: u64) -> Self {
        let raised = self + alignment.saturating_sub(1);
        raised - raised % alignment.max(1)
    }

    pub fn is_power_of_two(self) -> bool {
        self > 0 && self & (self - 1) == 0
    }

    /// The number, if it is from 0 up to but excluding `count`. Each such number is a path of its own.
    pub fn below(self, count: u32) -> Option<u32> {
        if self < 0 || self >= count {
            return None;
        }
        let mut range = self.known().map_or(0..count, |number| number as u32..number as u32 + 1);
        while range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            range = if self < middle { range.start..middle } else { middle..range.end };
        }
        Some(range.start)
    }

    /// Records that a check cannot go on without knowing the number. The macro then refuses the Rust value behind it.
    pub fn skip(self) {
        if let Self::Supplied(explorer, step) = self {
            explorer.skip_step(step);
        }
    }

    #[inline]
    fn apply(self, operator: Operator, other: Self) -> Self {
        match (operator, self, other) {
            (_, Self::Known(left), Self::Known(right)) => Self::Known(operator.compute(left, right)),
            (Operator::Add | Operator::Subtract, _, Self::Known(0)) => self,
            (Operator::Multiply, _, Self::Known(0)) => other,
            (_, Self::Supplied(explorer, _), _) | (_, _, Self::Supplied(explorer, _)) => {
                Self::Supplied(explorer, explorer.apply(operator, self.argument(), other.argument()))
            }
        }
    }

    #[inline]
    fn compare(self, operator: Operator, other: Self) -> bool {
        match self.apply(operator, other) {
            Self::Known(answer) => answer != 0,
            Self::Supplied(explorer, comparison) => explorer.decide(comparison),
        }
    }
}

impl Operator {
    #[inline]
    fn compute(self, left: i128, right: i128) -> i128 {
        match self {
            Self::Add => left.saturating_add(right),
            Self::Subtract => left.saturating_sub(right),
            Self::Multiply => left.saturating_mul(right),
            Self::Remainder => left % right,
            Self::BitAnd => left & right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Less => (left < right).into(),
            Self::Equal => (left == right).into(),
        }
    }
}

macro_rules! conversions {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Value<'_> {
            #[inline]
            fn from(number: $integer) -> Self {
                Self::Known(number as i128)
            }
        }
    )+};
}

conversions!(i32, u32, u64, usize, i128);

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident;)+) => {$(
        impl<'a, Other: Into<Value<'a>>> ops::$trait<Other> for Value<'a> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.apply(Operator::$operator, other.into())
            }
        }
    )+};
}

operators! {
    Add add Add;
    Sub sub Subtract;
    Mul mul Multiply;
    BitAnd bitand BitAnd;
}

/// The divisor is known, and is not 0.
impl ops::Rem<u64> for Value<'_> {
    type Output = Self;

    fn rem(self, divisor: u64) -> Self {
        self.apply(Operator::Remainder, divisor.into())
    }
}

impl<'a, Other: Into<Value<'a>> + Copy> PartialEq<Other> for Value<'a> {
    #[inline]
    fn eq(&self, other: &Other) -> bool {
        self.compare(Operator::Equal, (*other).into())
    }
}

/// Each operator makes one decision, where the default methods would make two.
impl<'a, Other: Into<Value<'a>> + Copy> PartialOrd<Other> for Value<'a> {
    fn partial_cmp(&self, other: &Other) -> Option<Ordering> {
        Some(match (self.lt(other), self.gt(other)) {
            (true, _) => Ordering::Less,
            (_, true) => Ordering::Greater,
            _ => Ordering::Equal,
        })
    }

    #[inline]
    fn lt(&self, other: &Other) -> bool {
        self.compare(Operator::Less, (*other).into())
    }

    #[inline]
    fn gt(&self, other: &Other) -> bool {
        (*other).into().compare(Operator::Less, *self)
    }

    #[inline]
    fn le(&self, other: &Other) -> bool {
        !self.gt(other)
    }

    #[inline]
    fn ge(&self, other: &Other) -> bool {
        !self.lt(other)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.argument().fmt(f)
    }
}
