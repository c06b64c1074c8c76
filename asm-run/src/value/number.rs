//! One scalar.

use std::fmt;

use serde::{Serialize, Serializer};

use spirv_asm_core::number::{FloatFormat, Scalar, integer_range, sign_extended};

/// The value of a scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    /// Any narrower float is exact as a single.
    Single(f32),
    Double(f64),
}

#[allow(missing_docs)]
impl Number {
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool(bits != 0),
            Scalar::Int { width, signed: true } => Self::Integer(sign_extended(bits, width).into()),
            Scalar::Int { .. } | Scalar::UnknownFloat { .. } => Self::Integer(bits.into()),
            Scalar::Float(FloatFormat::F64) => Self::Double(f64::from_bits(bits)),
            Scalar::Float(format) => Self::Single(format.value(bits) as f32),
        }
    }

    /// `None` if the type has no such value. A kernel's integers are `signless`, and so take negative numbers too.
    #[inline(always)]
    pub fn to_bits(self, scalar: Scalar, signless: bool) -> Option<u64> {
        match (scalar, self) {
            (Scalar::Bool, Self::Bool(value)) => Some(value.into()),
            (Scalar::Bool, Self::Integer(value @ (0 | 1))) => Some(value as u64),
            (Scalar::Bool | Scalar::UnknownFloat { .. }, _) | (_, Self::Bool(_)) => None,
            // The processor rounds these as the next arm would, only sooner.
            (Scalar::F32, Self::Integer(value @ -0x7fff_ffff..=0x7fff_ffff)) => {
                Some((value as i32 as f32).to_bits().into())
            }
            (Scalar::Float(format), _) => {
                // Rounding drops the sign of a NaN.
                let sign = u64::from(self.as_f64().is_sign_negative()) << (format.width() - 1);
                Some(format.nearest(self.as_f64())? | sign)
            }
            (Scalar::Int { width, signed }, _) => {
                let lowest = *integer_range(width, signed || signless).start();
                let range = lowest..=*integer_range(width, signed).end();
                self.as_integer().filter(|value| range.contains(value)).map(|value| value as u64)
            }
        }
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }

    /// A float counts while it is whole, and small enough to be the very number that was written.
    fn as_integer(self) -> Option<i128> {
        if let Self::Integer(value) = self {
            return Some(value);
        }
        let value = self.as_f64();
        (value.fract() == 0.0 && value.abs() < 2f64.powi(53)).then_some(value as i128)
    }
}

/// A float has the fewest digits that lead back to it.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            _ if self.as_f64().is_nan() => f.write_str("nan"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

/// JSON has no number for what is not finite, so that is a string.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            _ if !self.as_f64().is_finite() => serializer.collect_str(self),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Integer(value) => serializer.serialize_i128(value),
            Self::Single(value) => serializer.serialize_f32(value),
            Self::Double(value) => serializer.serialize_f64(value),
        }
    }
}
