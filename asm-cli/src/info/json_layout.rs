//! Types and their members as JSON.
//!
//! Members are worked out while they are written, so the output's limit also bounds the time and the memory.

use serde::{Serialize, Serializer};

use super::values::{Dimensions, MatrixLayout};
use spirv_asm_ir::reflect::{self, Form, Shape};

/// A list whose items are converted as they are written.
pub struct Each<'r, Fact, Json>(pub &'r [Fact], pub fn(&'r Fact) -> Json);

impl<Fact, Json: Serialize> Serialize for Each<'_, Fact, Json> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

/// The struct that a block holds.
#[derive(Serialize)]
pub struct Contents<'r> {
    type_name: Option<&'r str>,
    size: Option<u64>,
    members: Each<'r, reflect::Member, Member<'r>>,
}

impl<'r> Contents<'r> {
    pub fn of(shape: Option<&'r Shape>) -> Self {
        Self {
            type_name: shape.and_then(|shape| shape.name.as_deref()),
            size: shape.map(|shape| shape.size),
            members: Each(shape.map_or(&[], Shape::members), Member::of),
        }
    }
}

#[derive(Serialize)]
struct Member<'r> {
    name: Option<&'r str>,
    offset: u64,
    #[serde(flatten)]
    layout: Layout<'r>,
}

impl<'r> Member<'r> {
    fn of(member: &'r reflect::Member) -> Self {
        Self { name: member.name.as_deref(), offset: member.offset, layout: Layout::of(Some(&member.shape)) }
    }
}

/// A type, with the fields that apply to its kind.
#[derive(Serialize)]
pub struct Layout<'r> {
    r#type: Option<String>,
    size: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    arrays: Vec<Array>,
    #[serde(flatten)]
    matrix: Option<MatrixLayout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Each<'r, reflect::Member, Member<'r>>>,
}

#[derive(Serialize)]
struct Array {
    length: Option<u64>,
    stride: u64,
    specializable: bool,
}

impl<'r> Layout<'r> {
    pub fn of(shape: Option<&'r Shape>) -> Self {
        let dimensions = shape.map(Dimensions::of);
        let arrays = dimensions.iter().flat_map(|dimensions| &dimensions.arrays).map(|array| Array {
            length: array.length,
            stride: array.stride,
            specializable: array.is_specializable,
        });
        Self {
            r#type: shape.map(Shape::to_string),
            size: shape.map(|shape| shape.size),
            arrays: arrays.collect(),
            matrix: dimensions.as_ref().and_then(Dimensions::matrix),
            members: match dimensions.map(|dimensions| &dimensions.element.form) {
                Some(Form::Struct(members)) => Some(Each(members, Member::of)),
                _ => None,
            },
        }
    }
}
