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

use crate::program::{Form, Member, Shape};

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

impl<'a> Path<'a> {
    /// The path to the scalar that has the byte at `offset`, or else to the last part that ends before it. The flag is set if
    /// the byte lies in that part, ahead of all its members.
    fn to_byte(root: &'a str, mut shape: &'a Shape, mut offset: u64) -> (Self, bool) {
        let mut path = Self { root, steps: Vec::new() };
        loop {
            match &shape.form {
                Form::List(list) if list.length != Some(0) => {
                    let last = list.length.map_or(u64::MAX, |length| length - 1);
                    let within_row =
                        list.row_stride().and_then(|row| offset.checked_rem(row)).unwrap_or(offset);
                    let index = within_row.checked_div(list.stride).unwrap_or(0).min(last);
                    path.steps.push(Step::Index(index));
                    offset -= index * list.stride;
                    shape = &list.element;
                }
                Form::Struct(members) => {
                    let earlier = members.iter().enumerate().filter(|(_, member)| member.offset <= offset);
                    let Some((index, member)) = earlier.max_by_key(|(_, member)| member.offset) else {
                        return (path, true);
                    };
                    // A struct of one member stands for that member.
                    if members.len() > 1 {
                        path.steps.push(Step::to_member(member, index));
                    }
                    offset -= member.offset;
                    shape = &member.shape;
                }
                _ => return (path, false),
            }
            if shape.tail().is_none() && offset >= shape.end_of_data() {
                return (path, false);
            }
        }
    }
}

/// The part of the value `name` that has the byte at `offset`, such as `lights[2].colour[0]`.
pub(crate) fn path_to_byte(name: &str, shape: &Shape, offset: u64) -> String {
    Path::to_byte(name, shape, offset).0.to_string()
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
