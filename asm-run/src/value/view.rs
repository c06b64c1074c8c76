//! Bytes as a value of some shape, and that value as JSON.

use serde::{Serialize, Serializer};

use super::Number;
use crate::program::{Form, List, Member, Shape};

#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    /// The part of a buffer that starts at `offset`.
    Part { shape: &'a Shape, bytes: &'a [u8], offset: u64 },
    /// An array of buffers.
    Buffers(&'a Shape, &'a [Vec<u8>]),
}

/// What a value is made of.
pub(crate) enum Level<'a> {
    Number(Number),
    /// With its length.
    List(u64),
    Struct(&'a [Member]),
}

impl<'a> View<'a> {
    pub fn of(shape: &'a Shape, bytes: &'a [u8]) -> Self {
        Self::Part { shape, bytes, offset: 0 }
    }

    pub fn level(self) -> Level<'a> {
        let (shape, bytes, offset) = match self {
            Self::Part { shape, bytes, offset } => (shape, bytes, offset),
            Self::Buffers(_, buffers) => return Level::List(buffers.len() as u64),
        };
        match &shape.form {
            Form::Scalar(scalar) => Level::Number(Number::from_bits(*scalar, self.bits())),
            Form::List(List { length: Some(length), .. }) => Level::List(*length),
            Form::List(array) => Level::List(array.length_between(offset, bytes.len() as u64)),
            Form::Struct(members) => Level::Struct(members),
        }
    }

    /// The bits of a scalar.
    pub fn bits(self) -> u64 {
        let Self::Part { shape, bytes, offset } = self else { return 0 };
        little_endian(bytes.iter().skip(offset as usize).take(shape.size as usize))
    }

    /// An element or a member that it has.
    pub fn part(self, index: u64) -> Self {
        match self {
            Self::Buffers(shape, buffers) => Self::of(shape, &buffers[index as usize]),
            Self::Part { shape, bytes, offset } => match &shape.form {
                Form::Scalar(_) => self,
                Form::List(list) => {
                    Self::Part { shape: &list.element, bytes, offset: offset + index * list.stride }
                }
                Form::Struct(members) => {
                    let member = &members[index as usize];
                    Self::Part { shape: &member.shape, bytes, offset: offset + member.offset }
                }
            },
        }
    }

    /// A struct of one member is shown as that member.
    pub fn unwrapped(mut self) -> Self {
        while let Level::Struct([_]) = self.level() {
            self = self.part(0);
        }
        self
    }

    /// All bytes of its buffer, or of its buffers end to end.
    pub fn bytes(self) -> Vec<u8> {
        match self {
            Self::Part { bytes, .. } => bytes.into(),
            Self::Buffers(_, buffers) => buffers.concat(),
        }
    }
}

/// The names of the members, if each has one of its own.
pub(super) fn member_names(members: &[Member]) -> Option<Vec<&str>> {
    let names: Vec<_> = members.iter().map(|member| member.name.as_deref()).collect::<Option<_>>()?;
    let mut sorted = names.clone();
    sorted.sort_unstable();
    sorted.windows(2).all(|pair| pair[0] != pair[1]).then_some(names)
}

/// A struct is an object if its members have names, and otherwise an array.
impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = self.unwrapped();
        let parts = |count| (0..count).map(move |index| view.part(index));
        match view.level() {
            Level::Number(number) => number.serialize(serializer),
            Level::List(length) => serializer.collect_seq(parts(length)),
            Level::Struct(members) => match member_names(members) {
                Some(names) => serializer.collect_map(names.into_iter().zip(parts(members.len() as u64))),
                None => serializer.collect_seq(parts(members.len() as u64)),
            },
        }
    }
}

/// The bits of a scalar of up to eight bytes.
pub(crate) fn little_endian<'b>(bytes: impl DoubleEndedIterator<Item = &'b u8>) -> u64 {
    bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
