//! Float literals: decimal, hex, `inf` and `nan`, with the rounding of `spirv-as`.

use super::NumberError::{self, Malformed, OutOfRange};
use super::integer::{low_bits, split_sign};
use crate::grammar::{Enumerant, FPEncoding};

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    /// Four exponent bits and three fraction bits, with one NaN and no infinity.
    E4M3,
    /// Five exponent bits and two fraction bits.
    E5M2,
    /// The upper half of an IEEE 754 single.
    BFloat16,
    /// IEEE 754 half precision.
    F16,
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
}

/// `significand / 2^63 * 2^exponent`, where the significand has its top bit set or is zero.
#[derive(Clone, Copy)]
pub(super) struct Magnitude {
    pub significand: u64,
    pub exponent: i64,
}

impl Magnitude {
    /// `integer * 2^scale`
    fn new(integer: u64, scale: i64) -> Self {
        let shift = integer.leading_zeros() % 64;
        Self { significand: integer << shift, exponent: scale + 63 - i64::from(shift) }
    }
}

impl FloatFormat {
    /// The format that the word of an `FPEncoding` operand names. `None` for an unknown value.
    pub fn encoded_as(encoding: u32) -> Option<Self> {
        Some(match FPEncoding::from_word(encoding)? {
            FPEncoding::BFloat16KHR => Self::BFloat16,
            FPEncoding::Float8E4M3EXT => Self::E4M3,
            FPEncoding::Float8E5M2EXT => Self::E5M2,
        })
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::E4M3 | Self::E5M2 => 8,
            Self::BFloat16 | Self::F16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub(super) fn fraction_bits(self) -> u32 {
        match self {
            Self::E5M2 => 2,
            Self::E4M3 => 3,
            Self::BFloat16 => 7,
            Self::F16 => 10,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    pub(super) fn bias(self) -> i64 {
        (1 << (self.width() - self.fraction_bits() - 2)) - 1
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// All exponent bits set: infinity, in the formats that have one.
    pub fn top_exponent(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    /// The bits of the largest finite value.
    pub fn largest_bits(self) -> u64 {
        if self == Self::E4M3 { 0x7e } else { self.top_exponent() - 1 }
    }

    pub fn largest(self) -> f64 {
        let Magnitude { significand, exponent } = self.magnitude(self.largest_bits());
        significand as f64 / 2f64.powi(63) * 2f64.powi(exponent as i32)
    }

    /// Infinities and NaNs come out with the exponent one past the finite range, as text spells them.
    pub(super) fn magnitude(self, bits: u64) -> Magnitude {
        let one = 1 << self.fraction_bits();
        let biased = (bits & (self.sign_bit() - 1)) >> self.fraction_bits();
        let integer = bits & (one - 1) | if biased == 0 { 0 } else { one };
        Magnitude::new(integer, biased.max(1) as i64 - self.bias() - i64::from(self.fraction_bits()))
    }

    /// The inverse of [`Self::magnitude`], dropping the bits that do not fit.
    fn truncate(self, Magnitude { significand, exponent }: Magnitude) -> Result<u64, NumberError> {
        let biased = exponent + self.bias();
        let integer = significand >> (63 - self.fraction_bits());
        match biased {
            _ if significand == 0 => Ok(0),
            ..=0 => Ok(integer >> (1 - biased).min(63)),
            // The integer's leading one adds the last step of the exponent.
            _ if exponent <= self.bias() + 1 => Ok(((biased as u64 - 1) << self.fraction_bits()) + integer),
            _ => Err(OutOfRange),
        }
    }

    pub(super) fn parse(self, text: &[u8]) -> Result<u64, NumberError> {
        let (negative, unsigned) = split_sign(text);
        let bits = match unsigned {
            [b'0', b'x' | b'X', hex @ ..] => self.truncate(parse_hex(hex).ok_or(Malformed)?)?,
            [b'0'..=b'9' | b'.', ..] => self.parse_decimal(unsigned)?,
            b"inf" => self.bits_of(f64::INFINITY)?,
            b"nan" => self.bits_of(f64::NAN)?,
            _ => return Err(Malformed),
        };
        Ok(if negative { bits | self.sign_bit() } else { bits })
    }

    fn parse_decimal(self, text: &[u8]) -> Result<u64, NumberError> {
        let text = str::from_utf8(text).map_err(|_| Malformed)?;
        let value = match self {
            Self::F64 => text.parse::<f64>(),
            _ => text.parse::<f32>().map(f64::from),
        };
        match value.map_err(|_| Malformed)? {
            value if value.is_finite() => self.bits_of(value),
            _ => Err(OutOfRange),
        }
    }

    /// Rounds as a decimal literal is rounded: to the nearest `f32`, and from there toward zero.
    pub fn bits_of(self, value: f64) -> Result<u64, NumberError> {
        if value.is_nan() {
            let quiet = self.top_exponent() | 1 << (self.fraction_bits() - 1);
            return Ok(if self == Self::E4M3 { 0x7f } else { quiet });
        }
        let single = value.abs() as f32;
        let bits = match self {
            Self::F64 => value.abs().to_bits(),
            Self::E4M3 if f64::from(single) > self.largest() => return Err(OutOfRange),
            _ if value.is_infinite() => self.top_exponent(),
            _ => match self.truncate(Self::F32.magnitude(single.to_bits().into()))? {
                bits if bits > self.largest_bits() => return Err(OutOfRange),
                bits => bits,
            },
        };
        Ok(if value.is_sign_negative() { bits | self.sign_bit() } else { bits })
    }
}

/// What a macro's expansion must know of a format of 16 or 8 bits, to round a Rust float as a literal is rounded.
#[derive(Debug)]
pub struct NarrowFloat {
    /// The number of all its bits.
    pub width: u32,
    /// The number of bits after the exponent.
    pub fraction_bits: u32,
    /// The largest finite `f32` that it takes.
    pub limit: f32,
    /// The bits of infinity, if it has one.
    pub infinity: Option<u32>,
    /// The bits of NaN.
    pub nan: u32,
}

impl NarrowFloat {
    /// `format` is narrower than `f32`.
    pub fn of(format: FloatFormat) -> Self {
        let bits_of = |value: f32| format.bits_of(value.into()).ok().map(|bits| bits as u32);
        let largest = format.largest() as f32;
        // Rounding toward zero drops the lower bits, so they may all be set.
        let dropped_bits =
            low_bits(u64::MAX, FloatFormat::F32.fraction_bits() - format.fraction_bits()) as u32;
        let rounded_down = f32::from_bits(largest.to_bits() | dropped_bits);
        Self {
            width: format.width(),
            fraction_bits: format.fraction_bits(),
            limit: if bits_of(rounded_down).is_some() { rounded_down } else { largest },
            infinity: bits_of(f32::INFINITY),
            nan: bits_of(f32::NAN).unwrap_or_default(),
        }
    }
}

/// Reads what follows `0x`: digits with an optional point, `p`, and a decimal exponent.
fn parse_hex(text: &[u8]) -> Option<Magnitude> {
    let (digits, exponent) = text.split_at(text.iter().position(|&byte| byte == b'p')?);
    let mut integer = 0u64;
    let mut scale = 0i64;
    let mut after_point = false;
    for &digit in digits {
        if digit == b'.' && !after_point {
            after_point = true;
            continue;
        }
        let digit = char::from(digit).to_digit(16)?;
        if integer >> 60 == 0 {
            integer = integer << 4 | u64::from(digit);
        } else {
            scale += 4;
        }
        scale -= if after_point { 4 } else { 0 };
    }

    let (negative, exponent) = split_sign(&exponent[1..]);
    if digits.len() == usize::from(after_point) || exponent.is_empty() {
        return None;
    }
    let mut power = 0i64;
    for &digit in exponent {
        // Capped beyond what the digits of the largest input could make up for.
        power = (power * 10 + i64::from(char::from(digit).to_digit(10)?)).min(1 << 40);
    }
    Some(Magnitude::new(integer, scale + if negative { -power } else { power }))
}
