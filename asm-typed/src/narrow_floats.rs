//! Floats of 16 and 8 bits. Stable Rust has no types for them, so a field holds an `f32`, which has each of their values exactly.

use crate::layout::Part;

const SINGLE_FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const SINGLE_BIAS: u32 = f32::MAX_EXP as u32 - 1;

#[derive(Clone, Copy)]
struct Format {
    width: u32,
    fraction_bits: u32,
    /// Without one, the highest magnitude is the only NaN, and a value that is too large becomes that.
    has_infinity: bool,
}

impl Format {
    const fn bias(self) -> u32 {
        (1 << (self.width - self.fraction_bits - 2)) - 1
    }

    /// The magnitude after the largest finite one.
    const fn overflow(self) -> u32 {
        let all_ones = (1 << (self.width - 1)) - 1;
        if self.has_infinity { all_ones >> self.fraction_bits << self.fraction_bits } else { all_ones }
    }

    /// Rounds to the nearest value, and a tie to the even one.
    #[inline]
    fn narrow(self, value: f32) -> u32 {
        let single = value.abs().to_bits();
        let fraction = single % (1 << SINGLE_FRACTION_BITS);
        let dropped_bits = SINGLE_FRACTION_BITS - self.fraction_bits;
        let sign = u32::from(value.is_sign_negative()) << (self.width - 1);
        if value.is_nan() {
            // A payload of zero would make it infinity.
            let payload = fraction >> dropped_bits;
            return sign
                | self.overflow()
                | if payload == 0 { 1 << (self.fraction_bits - 1) } else { payload };
        }
        let (exponent, significand) = match single >> SINGLE_FRACTION_BITS {
            0 => (1, fraction),
            exponent => (exponent, 1 << SINGLE_FRACTION_BITS | fraction),
        };
        // A subnormal result drops more bits. A normal one gets the last step of its exponent from its leading one.
        let lowest_normal = SINGLE_BIAS + 1 - self.bias();
        let shift = (dropped_bits + lowest_normal.saturating_sub(exponent)).min(31);
        let is_odd = significand >> shift & 1;
        let rounded = (significand + (1 << (shift - 1)) - 1 + is_odd) >> shift;
        let magnitude = (exponent.saturating_sub(lowest_normal) << self.fraction_bits) + rounded;
        sign | magnitude.min(self.overflow())
    }

    #[inline]
    fn widen(self, bits: u32) -> f32 {
        let magnitude = bits % (1 << (self.width - 1));
        let aligned = magnitude << (SINGLE_FRACTION_BITS - self.fraction_bits);
        let rebias = SINGLE_BIAS - self.bias();
        let single = if magnitude >= self.overflow() {
            aligned | f32::INFINITY.to_bits()
        } else if magnitude >> self.fraction_bits == 0 {
            (f32::from_bits(aligned) * f32::from_bits((SINGLE_BIAS + rebias) << SINGLE_FRACTION_BITS))
                .to_bits()
        } else {
            aligned + (rebias << SINGLE_FRACTION_BITS)
        };
        f32::from_bits(bits >> (self.width - 1) << 31 | single)
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])+ $name:ident: $short_name:literal, $bits:ty, $fraction_bits:literal, $has_infinity:literal;)+) => {$(
        $(#[$doc])+
        #[derive(Debug)]
        pub struct $name;

        impl $name {
            const FORMAT: Format = Format { width: <$bits>::BITS, fraction_bits: $fraction_bits, has_infinity: $has_infinity };
        }

        impl Part<$name> for f32 {
            const END: usize = size_of::<$bits>();
            const DIGEST: u64 = crate::digest::scalar($short_name);

            #[inline]
            fn zero() -> Self {
                0.0
            }

            #[inline]
            fn put(&self, bytes: &mut [u8]) {
                ($name::FORMAT.narrow(*self) as $bits).put(bytes);
            }

            #[inline]
            fn load(&mut self, bytes: &[u8]) {
                *self = $name::FORMAT.widen(<$bits>::get(bytes).into());
            }
        }
    )+};
}

formats! {
    /// The format of IEEE 754's half precision.
    Half: "f16", u16, 10, true;
    /// The format of the upper half of an `f32`.
    BFloat16: "bf16", u16, 7, true;
    /// The 8-bit format with four exponent bits, one NaN and no infinity.
    E4M3: "e4m3", u8, 3, false;
    /// The 8-bit format with five exponent bits.
    E5M2: "e5m2", u8, 2, true;
}

#[cfg(test)]
mod tests {
    use super::{BFloat16, E4M3, E5M2, Half};
    use spirv_asm_core::number::FloatFormat;

    /// The assembler's values are held to `spirv-dis` by tests of their own.
    #[test]
    fn every_value_is_exact_and_every_midpoint_rounds_to_even() {
        let formats = [
            (Half::FORMAT, FloatFormat::F16),
            (BFloat16::FORMAT, FloatFormat::BFloat16),
            (E4M3::FORMAT, FloatFormat::E4M3),
            (E5M2::FORMAT, FloatFormat::E5M2),
        ];
        for (format, reference) in formats {
            for bits in 0..1 << format.width {
                let expected = reference.value(bits.into()) as f32;
                let value = format.widen(bits);
                assert!(
                    value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan(),
                    "{bits:#x}"
                );
                assert_eq!(format.narrow(value), bits);
            }
            for low in 0..format.overflow() {
                let high = low + 1;
                // Above the largest finite value, the step is that below it.
                let step_from = u64::from(low.min(format.overflow() - 2));
                let step = reference.value(step_from + 1) - reference.value(step_from);
                let midpoint = (reference.value(low.into()) + step / 2.0) as f32;
                let rounded =
                    [midpoint.next_down(), midpoint, midpoint.next_up()].map(|near| format.narrow(near));
                assert_eq!(rounded, [low, high & !1, high], "{reference:?} {low:#x}");
            }
            for too_large in [f32::MAX, f32::INFINITY] {
                let expected = reference.value(format.narrow(too_large).into());
                assert!(if format.has_infinity { expected == f64::INFINITY } else { expected.is_nan() });
            }
            assert_eq!(format.narrow(f32::from_bits(1)), 0);
            assert!(format.widen(format.narrow(f32::from_bits(0x7f80_0001))).is_nan());
        }
    }
}
