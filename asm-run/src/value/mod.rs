//! Values in the shape of a type: from the user's text to bytes, and from bytes to JSON, to text and to differences.

mod compare;
mod encode;
mod json;
mod literal;
mod number;
mod padding;
mod part;
mod series;
mod text;
mod view;
mod write;

pub(crate) use compare::{Differences, compares_a_number, differences, disagreement};
pub use compare::{Leeway, Tolerance};
pub use encode::Input;
pub(crate) use encode::{AddressValue, Encoded, Encoder, OTHER_TYPE, too_few_bytes, typed_misfit};
pub(crate) use literal::integer;
pub use number::Number;
pub(crate) use padding::{StrayBytes, place_of_padding};
pub(crate) use part::Part;
pub(crate) use text::{WIDTH, fill_lines, one_line, shortened, type_name, type_name_of};
pub(crate) use view::{Level, View, little_endian};

use std::fmt;

use crate::program::Member;

/// The way to a part of a value, which displays as `lights[2].colour`.
struct Path<'a> {
    root: &'a str,
    steps: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Index(u64),
    Name(&'a str),
}

impl<'a> Step<'a> {
    fn to_member(member: &'a Member, index: usize) -> Self {
        member.name.as_deref().map_or(Self::Index(index as u64), Self::Name)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.root)?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Name(name) => write!(f, ".{name}"),
        })
    }
}
