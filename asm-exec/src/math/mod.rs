//! What each operation gives for one component of its operands.
//!
//! A number is its bits, with zeros beyond its width. Where the specification leaves a result undefined, it is still the
//! same on every machine: so each NaN that an operation computes has the same bits, and transcendental functions come from `libm`.

pub mod conversions;
pub mod elementary;
pub mod floats;
pub mod integers;
pub mod rounding;
mod spread;

pub use spread::{Spread, extremes};

use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::lanes::{Active, CHUNK, ChunkMask, Mask, Pair, Registers, from_fn, lanes_of};
use spirv_asm_core::number::low_bits;

/// A function from some numbers to one. It serves constant folding, lockstep operations, atomics and reductions.
#[derive(Clone)]
pub struct Function {
    body: Arc<dyn Body>,
    pub arity: usize,
    /// The bits of the result.
    pub width: u32,
    spread: Spread,
}

trait Body: Send + Sync {
    fn one(&self, operands: &[u64]) -> u64;

    fn on_chunks(&self, registers: &mut Registers, mask: &Mask, operands: &[Pair], result: Pair);

    fn on_lanes(&self, registers: &mut Registers, lanes: &[u32], operands: &[Pair], result: Pair);
}

impl Function {
    /// For a cheap function. It is compiled into a loop over whole chunks, so it also meets the values of inactive lanes.
    pub fn vectorized<A: Bits, R: Bits, const N: usize>(
        function: impl Fn([A; N]) -> R + Send + Sync + 'static,
    ) -> Self {
        Self {
            body: Arc::new(Compiled::<_, _, _, N, true>(function, PhantomData)),
            arity: N,
            width: R::WIDTH,
            spread: Spread::Whole,
        }
    }

    /// For a function that has no vector instructions. It is compiled into a loop over the active lanes.
    pub fn scalar<A: Bits, R: Bits, const N: usize>(
        function: impl Fn([A; N]) -> R + Send + Sync + 'static,
    ) -> Self {
        Self {
            body: Arc::new(Compiled::<_, _, _, N, false>(function, PhantomData)),
            arity: N,
            width: R::WIDTH,
            spread: Spread::Whole,
        }
    }

    /// For a rare function, which gets no loop of its own. Its result is cut to `width` bits.
    pub fn per_lane<const N: usize>(
        width: u32,
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::of_many(width, N, move |operands| function(from_fn(|position| operands[position])))
    }

    /// As [`Self::per_lane`], with a number of operands that is known only now.
    pub fn of_many(
        width: u32,
        arity: usize,
        function: impl Fn(&[u64]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            body: Arc::new(PerLane { function: Box::new(function), width }),
            arity,
            width,
            spread: Spread::Whole,
        }
    }

    /// There must be at least [`Self::arity`] operands.
    #[inline]
    pub fn apply(&self, operands: &[u64]) -> u64 {
        self.body.one(operands)
    }

    #[inline]
    pub fn apply_to_lanes(
        &self,
        registers: &mut Registers,
        active: &Active,
        operands: &[Pair],
        result: Pair,
    ) {
        match active.few() {
            Some(lanes) => self.body.on_lanes(registers, lanes, operands, result),
            None => self.body.on_chunks(registers, &active.mask, operands, result),
        }
    }
}

/// A Rust type that stands for the bits in one register, or in a pair.
pub trait Bits: Copy + Default + 'static {
    const WIDTH: u32;

    fn from_register_bits(bits: u64) -> Self;

    fn register_bits(self) -> u64;

    #[inline(always)]
    fn read(registers: &Registers, pair: Pair, chunk: usize) -> [Self; CHUNK] {
        if Self::WIDTH == 64 {
            let values = registers.wide_chunk(pair, chunk);
            from_fn(|lane| Self::from_register_bits(values[lane]))
        } else {
            let values = registers.chunk(pair.low, chunk);
            from_fn(|lane| Self::from_register_bits(values[lane].into()))
        }
    }

    #[inline(always)]
    fn write(values: [Self; CHUNK], registers: &mut Registers, pair: Pair, chunk: usize, active: ChunkMask) {
        if Self::WIDTH == 64 {
            registers.write_wide(pair, chunk, active, from_fn(|lane| values[lane].register_bits()));
        } else {
            registers.write(pair.low, chunk, active, from_fn(|lane| values[lane].register_bits() as u32));
        }
    }
}

macro_rules! bits {
    ($($type:ty, $width:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Bits for $type {
            const WIDTH: u32 = $width;

            #[inline(always)]
            fn from_register_bits($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn register_bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

bits! {
    u32, 32, |bits| bits as u32, |value| value.into();
    i32, 32, |bits| bits as i32, |value| (value as u32).into();
    u64, 64, |bits| bits, |value| value;
    f32, 32, |bits| f32::from_bits(bits as u32), |value| if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }.into();
    f64, 64, |bits| f64::from_bits(bits), |value| if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() };
}

struct Compiled<F, A, R, const N: usize, const IS_VECTORIZED: bool>(F, PhantomData<fn(A) -> R>);

impl<F, A: Bits, R: Bits, const N: usize, const IS_VECTORIZED: bool> Compiled<F, A, R, N, IS_VECTORIZED>
where
    F: Fn([A; N]) -> R,
{
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the position indexes each operand too")]
    fn chunks(&self, registers: &mut Registers, mask: &Mask, operands: &[Pair], result: Pair) {
        let operands: [Pair; N] = from_fn(|position| operands[position]);
        for (chunk, active) in mask.chunks() {
            let mut values = [[A::default(); CHUNK]; N];
            for position in 0..N {
                values[position] = A::read(registers, operands[position], chunk);
            }
            let mut results = [R::default(); CHUNK];
            if IS_VECTORIZED {
                for lane in 0..CHUNK {
                    results[lane] = self.0(from_fn(|position| values[position][lane]));
                }
            } else {
                for lane in lanes_of(active) {
                    results[lane] = self.0(from_fn(|position| values[position][lane]));
                }
            }
            R::write(results, registers, result, chunk, active);
        }
    }
}

impl<F, A: Bits, R: Bits, const N: usize, const IS_VECTORIZED: bool> Body
    for Compiled<F, A, R, N, IS_VECTORIZED>
where
    F: Fn([A; N]) -> R + Send + Sync,
{
    fn one(&self, operands: &[u64]) -> u64 {
        self.0(from_fn(|position| A::from_register_bits(operands[position]))).register_bits()
    }

    fn on_chunks(&self, registers: &mut Registers, mask: &Mask, operands: &[Pair], result: Pair) {
        registers.processor.with_vectors(
            #[inline(always)]
            move || self.chunks(registers, mask, operands, result),
        );
    }

    fn on_lanes(&self, registers: &mut Registers, lanes: &[u32], operands: &[Pair], result: Pair) {
        let cells = registers.cells();
        let halves =
            |pair: Pair, width| [cells.of(pair.low), if width == 64 { cells.of(pair.high) } else { &[] }];
        let operands: [_; N] = from_fn(|position| halves(operands[position], A::WIDTH));
        let [low, high] = halves(result, R::WIDTH);
        for &lane in lanes {
            let lane = lane as usize;
            let values = from_fn(|position| {
                let [low, high] = operands[position];
                let high = if A::WIDTH == 64 { high[lane].get() } else { 0 };
                A::from_register_bits(u64::from(high) << 32 | u64::from(low[lane].get()))
            });
            let bits = self.0(values).register_bits();
            low[lane].set(bits as u32);
            if R::WIDTH == 64 {
                high[lane].set((bits >> 32) as u32);
            }
        }
    }
}

type OfMany = dyn Fn(&[u64]) -> u64 + Send + Sync;

struct PerLane {
    function: Box<OfMany>,
    width: u32,
}

impl Body for PerLane {
    fn one(&self, operands: &[u64]) -> u64 {
        low_bits((self.function)(operands), self.width)
    }

    fn on_chunks(&self, registers: &mut Registers, mask: &Mask, operands: &[Pair], result: Pair) {
        let mut by_lane: SmallVec<[u64; 4 * CHUNK]> = smallvec![0; operands.len() * CHUNK];
        for (chunk, active) in mask.chunks() {
            for (position, &operand) in operands.iter().enumerate() {
                for (lane, value) in registers.wide_chunk(operand, chunk).into_iter().enumerate() {
                    by_lane[lane * operands.len() + position] = value;
                }
            }
            let mut results = [0; CHUNK];
            for lane in lanes_of(active) {
                results[lane] = self.one(&by_lane[lane * operands.len()..][..operands.len()]);
            }
            registers.write_wide(result, chunk, active, results);
        }
    }

    fn on_lanes(&self, registers: &mut Registers, lanes: &[u32], operands: &[Pair], result: Pair) {
        let mut values: SmallVec<[u64; 4]> = smallvec![0; operands.len()];
        for &lane in lanes {
            for (value, &operand) in values.iter_mut().zip(operands) {
                *value = registers.get_wide(operand, lane as usize);
            }
            registers.set_wide(result, lane as usize, self.one(&values));
        }
    }
}
