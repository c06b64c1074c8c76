//! The small facts that the text and the JSON both show.

use serde::Serialize;

use spirv_asm_ir::reflect::{Form, List, ListKind, Passing, Shape, SpecConstant};
use spirv_asm_run::command::Number;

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

pub fn default_of(constant: &SpecConstant) -> Number {
    Number::from_bits(constant.scalar, constant.default_bits)
}
