//! Floats as data: a value's nearest bits in any format, and the way back.
//!
//! A literal is rounded as `spirv-as` rounds it, which is toward zero in the narrow formats. Data is rounded to nearest.

use super::FloatFormat;

impl FloatFormat {
    /// Ties go to the even neighbour. `None` if the format has nothing that large.
    pub fn nearest(self, value: f64) -> Option<u64> {
        if self == Self::F64 || !value.is_finite() {
            return self.bits_of(value).ok();
        }
        let exponent = ((value.abs().to_bits() >> 52) as i64 - Self::F64.bias()).max(1 - self.bias());
        let steps = (value.abs() / self.step(exponent)).round_ties_even() as u64;
        // The leading one of a normal number adds the last step of the exponent.
        let bits = (((exponent + self.bias() - 1) as u64) << self.fraction_bits()) + steps;
        (bits <= self.largest_bits())
            .then(|| if value.is_sign_negative() { bits | self.sign_bit() } else { bits })
    }

    /// Every format's values are exact as an `f64`.
    pub fn value(self, bits: u64) -> f64 {
        let unsigned = bits & (self.sign_bit() - 1);
        let one = 1 << self.fraction_bits();
        let biased = (unsigned >> self.fraction_bits()) as i64;
        let magnitude = match unsigned {
            _ if self == Self::F64 => f64::from_bits(unsigned),
            _ if unsigned <= self.largest_bits() => {
                let steps = unsigned & (one - 1) | if biased == 0 { 0 } else { one };
                steps as f64 * self.step(biased.max(1) - self.bias())
            }
            _ if unsigned == self.top_exponent() => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & self.sign_bit() == 0 { magnitude } else { -magnitude }
    }

    /// The distance between neighbours that have this exponent.
    fn step(self, exponent: i64) -> f64 {
        f64::from_bits(((exponent - i64::from(self.fraction_bits()) + Self::F64.bias()) as u64) << 52)
    }
}

#[test]
fn singles_round_as_the_processor_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let single = f32::from_bits(random.u32(..));
        let value = f64::from(single) * (1.0 + f64::from(random.u8(..8)) / f64::from(1 << 25));
        if single.is_finite() {
            let expected = Some(value as f32).filter(|rounded| rounded.is_finite());
            assert_eq!(
                FloatFormat::F32.nearest(value),
                expected.map(|rounded| rounded.to_bits().into()),
                "{value:e}"
            );
            assert_eq!(FloatFormat::F32.value(single.to_bits().into()), f64::from(single));
        }
    }
}

#[test]
fn halves_are_those_of_ieee_754() {
    let exact =
        [(1.0, 0x3c00), (-2.0, 0xc000), (65504.0, 0x7bff), (2f64.powi(-24), 1), (f64::INFINITY, 0x7c00)];
    for (value, bits) in exact {
        assert_eq!((FloatFormat::F16.nearest(value), FloatFormat::F16.value(bits)), (Some(bits), value));
    }
    let rounded = [0.3, 2049.0, 2051.0, 65519.0, 65520.0].map(|value| FloatFormat::F16.nearest(value));
    assert_eq!(rounded, [Some(0x34cd), Some(0x6800), Some(0x6802), Some(0x7bff), None]);
}
