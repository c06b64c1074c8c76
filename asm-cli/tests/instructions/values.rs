//! The values of operands. Each invocation takes one row of them.

use fastrand::Rng;
use spirv_asm_core::number::{FloatFormat, Scalar, low_bits};
use spirv_asm_ir::Numbers;

use crate::case::{scalar_count, type_named};
use crate::sample::Value;

/// The edge values of each type. The first `EDGES * EDGES` rows pair each of `@a` with each of `@b`.
const EDGES: usize = 24;
/// The rows after those of the edge values are random.
pub const ROWS: usize = 1024;

/// An operand that is read from a buffer. All cases of a module share the inputs that have one name.
#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub numbers: Numbers,
    position: u8,
    domain: Domain,
}

#[derive(Clone, Copy)]
enum Domain {
    Any,
    /// `belowN`: an index, or a number of bits.
    Below(u64),
    /// `divisor`: not zero.
    Divisor,
    /// `sdivisor`: not zero, and not -1 where `@a` is the least integer.
    SignedDivisor,
    /// `exact`: floats whose sums and products do not depend on the order of the operations.
    Exact,
    /// `number`: not a NaN.
    Number,
}

impl Input {
    pub fn named(name: &str) -> Self {
        let parts = Vec::from_iter(name.split('_'));
        let domain = match parts.get(2).copied() {
            None => Domain::Any,
            Some("divisor") => Domain::Divisor,
            Some("sdivisor") => Domain::SignedDivisor,
            Some("number") => Domain::Number,
            Some("exact") => Domain::Exact,
            Some(below) => Domain::Below(below.trim_start_matches("below").parse().expect(name)),
        };
        Self { name: name.into(), numbers: type_named(parts[1]), position: name.as_bytes()[0] - b'a', domain }
    }

    /// The bits of each scalar in a row.
    pub fn row(&self, seed: u64, row: usize) -> impl Iterator<Item = u64> {
        (0..scalar_count(self.numbers)).map(move |component| {
            let scalar = self.numbers.scalar;
            let random = |position: u8| {
                let key = seed << 32 | (row << 16 | component << 8) as u64 | u64::from(position);
                Rng::with_seed(key).fork()
            };
            let unrestricted = |position| value(scalar, position, component, row, &mut random(position));
            let bits = unrestricted(self.position);
            let all_ones = low_bits(u64::MAX, scalar.width());
            match self.domain {
                Domain::Below(limit) => bits % limit,
                Domain::Divisor | Domain::SignedDivisor if bits == 0 => 1,
                Domain::SignedDivisor if bits == all_ones && unrestricted(0) == all_ones / 2 + 1 => 1,
                Domain::Exact => exact(scalar, &mut random(self.position)),
                Domain::Number if (Value { scalar, bits }).number().is_nan() => 0,
                _ => bits,
            }
        })
    }
}

fn value(scalar: Scalar, position: u8, component: usize, row: usize, random: &mut Rng) -> u64 {
    let edge = match position {
        _ if row >= EDGES * EDGES => None,
        0 => Some((row + 5 * component) % EDGES),
        1 => Some((row / EDGES + 7 * component) % EDGES),
        _ => Some(random.usize(..EDGES)),
    };
    let width = scalar.width();
    let bits = match (scalar, edge) {
        (Scalar::Float(format), Some(edge)) => float_edge(format, edge),
        (Scalar::Float(format), None) => random_float(format, row, random),
        (_, Some(edge)) => integer_edge(width, edge),
        (_, None) if row.is_multiple_of(2) => random.u64(..),
        (_, None) => (random.i64(..) >> (64 - random.u32(1..=width))) as u64,
    };
    low_bits(bits, width)
}

#[rustfmt::skip]
fn integer_edge(width: u32, edge: usize) -> u64 {
    let least = 1i64 << (width - 1);
    let greatest = least.wrapping_sub(1);
    let root = 1 << (width / 2);
    let edges: [i64; EDGES] = [
        0, 1, 2, 3, -1, -2, -3, 7, least, least + 1, greatest, greatest - 1, root, root - 1, -root,
        i64::from(width), i64::from(width) - 1, 0x5555_5555_5555_5555, 128, -129,
        // Conversions to half, float and double must round these.
        2049, 65520, (1 << 24) + 1, (1 << 53) + 3,
    ];
    edges[edge] as u64
}

#[rustfmt::skip]
fn float_edge(format: FloatFormat, edge: usize) -> u64 {
    let normal = least_normal(format);
    let denormal = format.value(1);
    let edges: [f64; EDGES] = [
        0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -2.5, 2.0, 3.0, 1.0 + epsilon(format), 0.5 - epsilon(format) / 4.0,
        255.5, 65520.0, -2147483648.0, 4294967296.0, format.largest(), -format.largest(),
        normal, denormal, denormal - normal, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
    ];
    nearest(format, edges[edge])
}

/// All operands of a row have the same scale, so that none is lost in a sum.
fn random_float(format: FloatFormat, row: usize, random: &mut Rng) -> u64 {
    let value = match row % 5 {
        0 => random.f64(),
        1 => random.f64() * 2.0 - 1.0,
        2 => random.f64() * 8.0 - 4.0,
        3 => random.f64() * 200.0 - 100.0,
        _ => format.value(random.u64(..)),
    };
    nearest(format, value)
}

fn exact(scalar: Scalar, random: &mut Rng) -> u64 {
    let Scalar::Float(format) = scalar else { panic!("only floats are `exact`") };
    let rare = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let choices: &[f64] = if random.u8(..24) == 0 { &rare } else { &[1.0, -1.0, 2.0, -2.0, 0.5] };
    nearest(format, choices[random.usize(..choices.len())])
}

/// A NaN is quiet, since neither Vulkan nor OpenCL requires signalling ones.
fn nearest(format: FloatFormat, value: f64) -> u64 {
    match value.is_nan() {
        true => low_bits(u64::MAX, format.width() - 1),
        false => format.nearest(value).or(format.nearest(format.largest().copysign(value))).unwrap(),
    }
}

/// The distance from 1 to the next float.
pub fn epsilon(format: FloatFormat) -> f64 {
    format.value(format.nearest(1.0).unwrap() + 1) - 1.0
}

pub fn least_normal(format: FloatFormat) -> f64 {
    format.value(1) / epsilon(format)
}
