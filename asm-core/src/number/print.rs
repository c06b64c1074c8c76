//! Prints literals as `spirv-dis` does.

use std::io::Write as _;

use super::float::Magnitude;
use super::{FloatFormat, Scalar};

impl Scalar {
    pub fn print(self, bits: u64, out: &mut Vec<u8>) {
        match self {
            Self::Int { width, signed: true } => {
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
                let single = f32::from_bits(bits as u32).abs();
                let double = f64::from_bits(bits).abs();
                match format {
                    FloatFormat::F32 if single.is_normal() || single == 0.0 => {
                        push_general(single.into(), 9, out)
                    }
                    FloatFormat::F64 if double.is_normal() || double == 0.0 => push_general(double, 17, out),
                    _ => push_hex(format.magnitude(bits), out),
                }
            }
            _ => push_decimal(bits, out),
        }
    }
}

#[inline(always)]
pub fn push_decimal(value: u64, out: &mut Vec<u8>) {
    if value >= 100_000_000 {
        return push_long_decimal(value, out);
    }
    // Splits the value into two groups of four digits, four pairs and eight digits, each held in a lane of one `u64`.
    // A multiplication and a shift divide all lanes at once, by 100 and then by 10.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (pairs - tens * 10) << 8;
    let leading_zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    // A copy of a fixed size is several times cheaper than one of the number's own length.
    let end = out.len() + 8 - leading_zeros;
    out.extend_from_slice(&((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * leading_zeros)).to_le_bytes());
    out.truncate(end);
}

#[cold]
fn push_long_decimal(value: u64, out: &mut Vec<u8>) {
    let _ = write!(out, "{value}");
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

#[test]
fn decimals_are_those_of_the_standard_library() {
    let mut random = fastrand::Rng::with_seed(4);
    let each_half = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001]);
    for value in each_half.chain((0..20_000).map(|_| random.u64(..) >> random.u32(..64))) {
        let mut out = vec![b'%'];
        push_decimal(value, &mut out);
        assert_eq!(out, format!("%{value}").into_bytes());
    }
}
