//! What a whole module's expansion calls to check and convert Rust's values. All of it works in constants and without `std`.

/// The longest message of a panic, in bytes.
const MESSAGE_CAPACITY: usize = 1024;

/// Panics with a message in which a number may follow each piece. A `const fn` cannot use `format_args!` for that.
#[inline]
#[track_caller]
pub const fn fail(pieces: &[(&str, Option<i128>)]) {
    let mut message = Message { bytes: [0; MESSAGE_CAPACITY], length: 0 };
    let mut rest = pieces;
    while let [(text, number), later @ ..] = rest {
        message.push(text.as_bytes());
        if let Some(number) = *number {
            message.push(if number < 0 { b"-" } else { b"" });
            message.push_decimal(number.unsigned_abs());
        }
        rest = later;
    }
    panic!("{}", message.as_str());
}

struct Message {
    bytes: [u8; MESSAGE_CAPACITY],
    length: usize,
}

impl Message {
    /// Drops what does not fit.
    #[inline]
    const fn push(&mut self, mut text: &[u8]) {
        while let [byte, rest @ ..] = text
            && self.length < MESSAGE_CAPACITY
        {
            self.bytes[self.length] = *byte;
            self.length += 1;
            text = rest;
        }
    }

    #[inline]
    const fn push_decimal(&mut self, number: u128) {
        if number >= 10 {
            self.push_decimal(number / 10);
        }
        self.push(&[b'0' + (number % 10) as u8]);
    }

    /// A full buffer may end inside a character, which is left out.
    #[inline]
    const fn as_str(&self) -> &str {
        let mut length = self.length;
        loop {
            match str::from_utf8(self.bytes.split_at(length).0) {
                Ok(text) => return text,
                Err(error) => length = error.valid_up_to(),
            }
        }
    }
}

/// A primitive number. Going through `Itself` keeps rustc from choosing the type of a literal to suit [`NarrowFloatInput`].
#[diagnostic::on_unimplemented(message = "this operand takes a number", label = "this is `{Self}`")]
pub trait Number {
    /// `Self`.
    type Itself;
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $number {
            type Itself = Self;
        }
    )+};
}

numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

/// What may stand for a float of 16 or 8 bits, which Rust has no stable type for.
#[diagnostic::on_unimplemented(
    message = "this operand takes an `f32` or an `f64`, or its bits as a `{Bits}`",
    label = "this is `{Self}`",
    note = "write `2.0` for the number, or `2{Bits}` for the bits"
)]
pub trait NarrowFloatInput<Bits> {
    /// Whether it is the bits, and not the number.
    const IS_BITS: bool;
}

macro_rules! narrow_float_inputs {
    ($($input:ty => $bits:ty: $is_bits:literal,)+) => {$(
        #[diagnostic::do_not_recommend]
        impl NarrowFloatInput<$bits> for $input {
            const IS_BITS: bool = $is_bits;
        }
    )+};
}

narrow_float_inputs! {
    u16 => u16: true, f32 => u16: false, f64 => u16: false,
    u8 => u8: true, f32 => u8: false, f64 => u8: false,
}

/// Whether a value for a float of the width of `Bits` is its bits. It compiles only if the value suits such a float.
pub const fn is_bits<Bits, Input: Number>(_: &Input) -> bool
where
    Input::Itself: NarrowFloatInput<Bits>,
{
    <Input::Itself as NarrowFloatInput<Bits>>::IS_BITS
}

/// A float format of 16 or 8 bits, as the assembler describes it.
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
    /// Rounds as a literal is rounded: to the nearest `f32`, and from there toward zero. Panics with `too_large` if it does not fit.
    #[inline]
    #[track_caller]
    pub const fn round(&self, value: f64, too_large: &str) -> u32 {
        let single = value.abs() as f32;
        let magnitude = match self.infinity {
            _ if value.is_nan() => return self.nan,
            Some(infinity) if value.is_infinite() => infinity,
            _ if single > self.limit => panic!("{}", too_large),
            _ => self.truncate(single.to_bits()),
        };
        (value.is_sign_negative() as u32) << (self.width - 1) | magnitude
    }

    /// `single` has the bits of a positive `f32` within the limit.
    #[inline]
    const fn truncate(&self, single: u32) -> u32 {
        const SINGLE_FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
        const SINGLE_BIAS: i32 = f32::MAX_EXP - 1;
        let leading_one = 1 << SINGLE_FRACTION_BITS;
        let (exponent, significand) = match single >> SINGLE_FRACTION_BITS {
            0 => (1, single),
            exponent => (exponent as i32, leading_one | (single % leading_one)),
        };
        let bias = (1 << (self.width - self.fraction_bits - 2)) - 1;
        let significand = significand >> (SINGLE_FRACTION_BITS - self.fraction_bits);
        // The leading one of the significand adds the last step of the exponent.
        match exponent - SINGLE_BIAS + bias - 1 {
            steps @ 0.. => ((steps as u32) << self.fraction_bits) + significand,
            steps => significand.unbounded_shr(steps.unsigned_abs()),
        }
    }
}
