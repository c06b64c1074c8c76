//! The small facts that the text and the JSON both show.

use std::fmt;

use serde::{Serialize, Serializer};

use spirv_asm_core::number::{FloatFormat, Scalar, sign_extended};
use spirv_asm_ir::reflect::{Form, List, ListKind, Passing, Shape, SpecConstant};

/// A type, taken apart into its arrays and what they hold.
pub struct Dimensions<'s> {
    /// From the outermost to the innermost.
    pub arrays: Vec<&'s List>,
    /// The type itself if it is no array.
    pub element: &'s Shape,
}

impl<'s> Dimensions<'s> {
    pub fn of(shape: &'s Shape) -> Self {
        let mut arrays = Vec::new();
        let mut element = shape;
        while let Form::List(array @ List { kind: ListKind::Array, .. }) = &element.form {
            arrays.push(array);
            element = &array.element;
        }
        Self { arrays, element }
    }

    pub fn matrix(&self) -> Option<MatrixLayout> {
        let Form::List(columns @ List { kind: ListKind::Matrix, .. }) = &self.element.form else {
            return None;
        };
        let row_stride = columns.row_stride();
        Some(MatrixLayout {
            matrix_stride: row_stride.unwrap_or(columns.stride),
            row_major: row_stride.is_some(),
        })
    }
}

#[derive(Serialize)]
pub struct MatrixLayout {
    pub matrix_stride: u64,
    pub row_major: bool,
}

pub fn passing_name(passing: Passing) -> &'static str {
    match passing {
        Passing::Value => "value",
        Passing::Buffer => "buffer",
        Passing::Local => "local",
        _ => "object",
    }
}

/// The default of a specialization constant.
pub enum DefaultValue {
    Bool(bool),
    Integer(i128),
    /// Any narrower float is exact as a single.
    Single(f32),
    Double(f64),
}

impl DefaultValue {
    pub fn of(&SpecConstant { scalar, default_bits: bits, .. }: &SpecConstant) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool(bits != 0),
            Scalar::Int { width, signed: true } => Self::Integer(sign_extended(bits, width).into()),
            Scalar::Float(FloatFormat::F64) => Self::Double(f64::from_bits(bits)),
            Scalar::Float(format) => Self::Single(format.value(bits) as f32),
            _ => Self::Integer(bits.into()),
        }
    }
}

impl fmt::Display for DefaultValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => f.write_str(&format!("{value:?}").to_lowercase()),
            Self::Double(value) => f.write_str(&format!("{value:?}").to_lowercase()),
        }
    }
}

/// JSON has no number for what is not finite, so that is a string.
impl Serialize for DefaultValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Integer(value) => serializer.serialize_i128(value),
            Self::Single(value) if value.is_finite() => serializer.serialize_f32(value),
            Self::Double(value) if value.is_finite() => serializer.serialize_f64(value),
            _ => serializer.collect_str(self),
        }
    }
}
