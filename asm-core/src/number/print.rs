//! Prints literals as `spirv-dis` does.

use std::io::Write as _;

use super::float::Magnitude;
use super::{FloatFormat, NumberType};

impl NumberType {
    pub(crate) fn print(self, bits: u64, out: &mut Vec<u8>) {
        match self {
            Self::Integer { signed: false, .. } => push_decimal(bits, out),
            Self::Integer { width, signed: true } => {
                let value = if width > 32 { bits as i64 } else { i64::from(bits as i32) };
                if value < 0 {
                    out.push(b'-');
                }
                push_decimal(value.unsigned_abs(), out);
            }
            Self::Float(format) => {
                if bits & format.sign_bit() != 0 {
                    out.push(b'-');
                }
                let (single, double) = (f32::from_bits(bits as u32).abs(), f64::from_bits(bits).abs());
                match format {
                    FloatFormat::F32 if single.is_normal() || single == 0.0 => {
                        push_general(single.into(), 9, out)
                    }
                    FloatFormat::F64 if double.is_normal() || double == 0.0 => push_general(double, 17, out),
                    _ => push_hex(format.magnitude(bits), out),
                }
            }
        }
    }
}

#[inline]
pub(crate) fn push_decimal(value: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// C's `%.*g`, for a value that is not negative.
fn push_general(value: f64, precision: usize, out: &mut Vec<u8>) {
    if value.fract() == 0.0 && value < 1e9 {
        return push_decimal(value as u64, out);
    }
    let scientific = format!("{value:.*e}", precision - 1);
    let (digits, exponent) = scientific.split_once('e').expect("`{:e}` writes an exponent");
    let exponent: i32 = exponent.parse().expect("`{:e}` writes a decimal exponent");
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let _ = if (-4..precision as i32).contains(&exponent) {
        let decimals = (precision as i32 - 1 - exponent) as usize;
        write!(out, "{}", trimmed(&format!("{value:.decimals$}")))
    } else {
        write!(out, "{}e{exponent:+03}", trimmed(digits))
    };
}

fn push_hex(Magnitude { significand, exponent }: Magnitude, out: &mut Vec<u8>) {
    let _ = match significand << 1 {
        _ if significand == 0 => write!(out, "0x0p+0"),
        0 => write!(out, "0x1p{exponent:+}"),
        fraction => write!(out, "0x1.{}p{exponent:+}", format!("{fraction:016x}").trim_end_matches('0')),
    };
}
