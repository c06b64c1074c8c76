//! The types of a script's data, their layouts, and the numbers that fill them.

use std::sync::Arc;

use super::words::{Word, Words};
use super::{Mistake, Parsed};
use crate::program::{ListKind, Shape};
use crate::value::{Number, integer, little_endian};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::number::{FloatFormat, Scalar, low_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Std140,
    Std430,
}

/// The type of one element of a buffer: a scalar, a vector or a column-major matrix.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct DataType {
    pub scalar: Scalar,
    pub rows: u64,
    columns: u64,
    column_stride: u64,
    /// The bytes from one element to the next.
    pub stride: u64,
    /// For an image format: the letter of each component, such as `BGRA`, and how its numbers are meant, such as `UNORM`.
    pub format: Option<(String, &'static str)>,
}

const fn int(width: u32, signed: bool) -> Scalar {
    Scalar::Int { width, signed }
}

/// What the two languages call a scalar.
struct ScalarNames {
    scalar: Scalar,
    in_amber: &'static str,
    in_vkscript: &'static str,
    /// What stands before `vec` and `mat` in VkScript.
    prefix: &'static str,
}

const fn names(
    scalar: Scalar,
    in_amber: &'static str,
    in_vkscript: &'static str,
    prefix: &'static str,
) -> ScalarNames {
    ScalarNames { scalar, in_amber, in_vkscript, prefix }
}

const SCALARS: [ScalarNames; 11] = [
    names(int(8, true), "int8", "int8_t", "i8"),
    names(int(16, true), "int16", "int16_t", "i16"),
    names(int(32, true), "int32", "int", "i"),
    names(int(64, true), "int64", "int64_t", "i64"),
    names(int(8, false), "uint8", "uint8_t", "u8"),
    names(int(16, false), "uint16", "uint16_t", "u16"),
    names(int(32, false), "uint32", "uint", "u"),
    names(int(64, false), "uint64", "uint64_t", "u64"),
    names(Scalar::Float(FloatFormat::F16), "float16", "float16_t", "f16"),
    names(Scalar::Float(FloatFormat::F32), "float", "float", ""),
    names(Scalar::Float(FloatFormat::F64), "double", "double", "d"),
];

const NUMERIC_FORMATS: [&str; 8] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SFLOAT", "SRGB"];

impl DataType {
    /// A vector of three takes the room of four. Under std140, each column and each element of an array takes a multiple of 16 bytes.
    fn new(scalar: Scalar, [columns, rows]: [u64; 2], layout: Layout, is_array: bool) -> Self {
        let mut column_stride = rows.next_power_of_two() * u64::from(scalar.width() / 8);
        if layout == Layout::Std140 && (is_array || columns > 1) {
            column_stride = column_stride.next_multiple_of(16);
        }
        Self { scalar, rows, columns, column_stride, stride: columns * column_stride, format: None }
    }

    /// The type that VkScript gives a buffer until a command says another.
    pub fn byte() -> Self {
        Self::new(int(8, true), [1, 1], Layout::Std430, false)
    }

    /// Such as `float`, `vec2<int32>[]`, `mat3x4<float>` or `R8G8B8A8_UNORM`.
    pub fn of_amber(word: Word<'_>, layout: Layout) -> Parsed<Self> {
        let name = word.text.strip_suffix("[]").unwrap_or(word.text);
        let (sizes, scalar) = match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
            Some((outer, scalar)) => (columns_and_rows(outer), scalar),
            None => (Some([1, 1]), name),
        };
        if let Some((names, sizes)) = SCALARS.iter().find(|names| names.in_amber == scalar).zip(sizes) {
            return Ok(Self::new(names.scalar, sizes, layout, name != word.text));
        }
        if word.text.starts_with('D') && word.text.ends_with("_S8_UINT") {
            return Err(Mistake::unsupported(word.span, format_args!("the depth and stencil format {word}")));
        }
        Self::of_format(word.text)
            .ok_or_else(|| word.is_none_of("a data type", SCALARS.iter().map(|names| names.in_amber)))
    }

    /// Such as `uint8_t`, `ivec2` or `dmat3x4`.
    pub fn of_vkscript(word: Word<'_>, layout: Layout) -> Parsed<Self> {
        let name = word.text.strip_suffix("[]").unwrap_or(word.text);
        let named = SCALARS.iter().find_map(|names| {
            let sizes = if name == names.in_vkscript {
                [1, 1]
            } else {
                columns_and_rows(name.strip_prefix(names.prefix)?)?
            };
            Some(Self::new(names.scalar, sizes, layout, name != word.text))
        });
        named.ok_or_else(|| word.is_none_of("a data type", SCALARS.iter().map(|names| names.in_vkscript)))
    }

    /// A packed format, such as `R5G6B5_UNORM_PACK16`, holds one integer. Any other holds a vector of its components.
    fn of_format(name: &str) -> Option<Self> {
        let vector = |scalar, rows| {
            let is_known = SCALARS.iter().any(|names| names.scalar == scalar) && rows <= 4;
            is_known.then(|| Self::new(scalar, [1, rows], Layout::Std430, false))
        };
        let (channels, rest) = name.split_once('_')?;
        let (letters, widths) = components(channels)?;
        if let Some((_, width)) = rest.split_once("_PACK") {
            return vector(int(width.parse().ok()?, false), 1);
        }
        let numeric = NUMERIC_FORMATS.into_iter().find(|&numeric| numeric == rest)?;
        let width = widths.iter().all(|&width| width == widths[0]).then_some(widths[0])?;
        let scalar = match numeric {
            "SFLOAT" => Scalar::ieee_float(width),
            "SNORM" | "SSCALED" | "SINT" => int(width, true),
            _ => int(width, false),
        };
        Some(Self { format: Some((letters, numeric)), ..vector(scalar, widths.len() as u64)? })
    }

    pub fn scalar_size(&self) -> usize {
        self.scalar.width() as usize / 8
    }

    /// How many scalars one element has.
    pub fn scalars(&self) -> u64 {
        self.columns * self.rows
    }

    /// How many scalars the whole elements in so many bytes have.
    pub fn scalars_in(&self, bytes: usize) -> u64 {
        bytes as u64 / self.stride * self.scalars()
    }

    /// Where a scalar lies, if those of all elements are counted from the start of one.
    pub fn offset_of(&self, scalar: u64) -> u64 {
        let column = scalar / self.rows;
        column * self.column_stride + scalar % self.rows * self.scalar_size() as u64
    }

    /// Whether two types have the same scalars at the same places. An image format counts as its vector.
    pub fn is_like(&self, other: &Self) -> bool {
        let format = other.format.clone();
        (self.format.is_none() || format.is_none() || self.format == format)
            && Self { format, ..self.clone() } == *other
    }

    /// The shape of a buffer of such elements.
    pub fn buffer_shape(&self) -> Arc<Shape> {
        let mut shape = Shape::of_scalar(self.scalar);
        if self.rows > 1 {
            shape = Shape::of_list(ListKind::Vector, shape, Some(self.rows), self.scalar_size() as u64);
        }
        if self.columns > 1 {
            shape = Shape::of_list(ListKind::Matrix, shape, Some(self.columns), self.column_stride);
        }
        Shape::of_list(ListKind::Array, shape, None, self.stride)
    }

    /// The bytes of `count` scalars, up to the end of the element of the last.
    pub fn size_of(&self, count: u64) -> u64 {
        count.div_ceil(self.scalars()).saturating_mul(self.stride)
    }

    /// Lays out the bits of `count` scalars. The padding is zero.
    pub fn lay_out(&self, count: u64, scalars: impl Iterator<Item = u64>) -> Vec<u8> {
        let size = self.scalar_size();
        let mut bytes = vec![0; self.size_of(count) as usize];
        let columns = bytes.chunks_exact_mut(self.column_stride as usize);
        let places = columns.flat_map(|column| column.chunks_exact_mut(size).take(self.rows as usize));
        for (place, bits) in places.zip(scalars).take(count as usize) {
            place.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        bytes
    }

    /// The bits of the scalar at an offset. `None` past the end.
    pub fn bits_at(&self, bytes: &[u8], offset: u64) -> Option<u64> {
        let own = bytes.get(usize::try_from(offset).ok()?..)?.get(..self.scalar_size())?;
        Some(little_endian(own.iter()))
    }

    /// The bits of all scalars of a buffer, each with its offset.
    pub fn all_bits<'b>(&'b self, bytes: &'b [u8]) -> impl Iterator<Item = (u64, u64)> + 'b {
        let offsets = (0..self.scalars_in(bytes.len())).map(|scalar| self.offset_of(scalar));
        offsets.filter_map(|offset| Some((offset, self.bits_at(bytes, offset)?)))
    }

    /// A number as it is written, which is not rounded yet if it is a float. An integer may be written with either sign.
    pub fn number(&self, word: Word<'_>) -> Parsed<Number> {
        let number = number(word)?;
        if self.scalar.is_float() {
            return Ok(Number::Double(number.as_f64()));
        }
        let width = self.scalar.width();
        let bits = number.to_bits(int(width, false), true);
        let bits =
            bits.ok_or_else(|| Mistake::new(word.span, format!("{word} is not an integer of {width} bits")))?;
        Ok(Number::from_bits(self.scalar, low_bits(bits, width)))
    }

    /// An integer wraps. A float is rounded as in assembly and in Amber: to the nearest of 32 bits, and from there toward zero.
    pub fn bits_of(&self, number: Number) -> u64 {
        match (self.scalar, number) {
            (Scalar::Float(format), _) => {
                let value = if format == FloatFormat::F64 {
                    number.as_f64()
                } else {
                    (number.as_f64() as f32).into()
                };
                format.bits_of(value).or_else(|_| format.bits_of(f64::INFINITY.copysign(value))).unwrap_or(0)
            }
            (scalar, Number::Integer(value)) => low_bits(value as u64, scalar.width()),
            _ => unreachable!("an integer type is given only integers"),
        }
    }

    /// The numbers in the rest of a line, of which there must be one at least.
    pub fn numbers(&self, words: &mut Words<'_>) -> Parsed<Vec<Number>> {
        let mut numbers = vec![self.number(words.word("a value")?)?];
        while let Some(word) = words.next() {
            numbers.push(self.number(word)?);
        }
        Ok(numbers)
    }

    /// Fails unless so many scalars make whole elements.
    pub fn check_count(&self, count: usize, span: Span) -> Parsed<()> {
        match (count as u64).is_multiple_of(self.scalars()) {
            true => Ok(()),
            false => Err(Mistake::new(
                span,
                format!("each element has {} values, and there are {count}", self.scalars()),
            )),
        }
    }
}

/// An integer in decimal or in hex, or a float. Hex stands for its number even where a float is expected.
pub(super) fn number(word: Word<'_>) -> Parsed<Number> {
    match integer(word.text) {
        Some(0) if word.text.starts_with('-') => Ok(Number::Double(-0.0)),
        Some(value) => Ok(Number::Integer(value)),
        None => word.text.parse().map(Number::Double).map_err(|_| word.is_not("a number")),
    }
}

/// Of `vecN`, `matN` or `matCxR`.
fn columns_and_rows(name: &str) -> Option<[u64; 2]> {
    let size = |digit: &str| digit.parse().ok().filter(|size| (2..=4).contains(size));
    if let Some(rows) = name.strip_prefix("vec") {
        return Some([1, size(rows)?]);
    }
    let sizes = name.strip_prefix("mat")?;
    let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
    Some([size(columns)?, size(rows)?])
}

/// The letters and the widths in such as `B5G6R5`.
fn components(text: &str) -> Option<(String, Vec<u32>)> {
    let is_letter = |character| "RGBADSX".contains(character);
    let widths = text.strip_prefix(is_letter)?.split(is_letter).map(|width| width.parse().ok());
    Some((text.matches(is_letter).collect(), widths.collect::<Option<_>>()?))
}
