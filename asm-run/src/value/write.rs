//! Walks a JSON value and a shape together, and writes each scalar to its place.

use std::collections::HashMap;
use std::fmt::Display;

use serde_json::{Map, Value};

use super::literal::{Literal, integer};
use super::series::{Extent, Series};
use super::{AddressValue, Encoded, Encoder, Number, Path, Step, type_name};
use crate::error::{Failure, failure};
use crate::program::{Form, List, ListKind, Member, Shape};
use spirv_asm_core::diagnostic::nearest;
use spirv_asm_core::number::Scalar;

pub(super) struct Writer<'a, 'n> {
    pub encoder: &'a mut Encoder<'n>,
    pub encoded: Encoded,
    pub path: Path<'a>,
    /// The size of the buffer that the value is for, if that is known.
    pub known_size: Option<u64>,
    /// Each struct's members by name, so that setting all of a wide one takes linear time.
    pub member_positions: HashMap<*const Shape, HashMap<&'a str, usize>>,
}

type Object = Map<String, Value>;
type Written = Result<(), Failure>;

/// The value of a part that is neither set nor compared.
const OPEN: &str = "_";

impl<'a> Writer<'a, '_> {
    pub fn write(&mut self, shape: &'a Shape, offset: u64, value: &Value) -> Written {
        match (&shape.form, value) {
            (_, Value::String(text)) if text == OPEN => {
                self.encoded.open.insert((offset, shape));
                Ok(())
            }
            (Form::Struct(members), _) if members.len() == 1 && !is_wrapped(&members[0], value) => {
                self.write(&members[0].shape, offset + members[0].offset, value)
            }
            (_, Value::String(text)) if text.starts_with('&') => self.address(shape, offset, &text[1..]),
            (_, Value::String(text)) if Series::has_keyword(text) => self.series(shape, offset, text).unwrap_or_else(|| {
                Err(self.failure(shape, format!("and is given `{}`", start_of(text)))
                    .note("write `fill:[N:]VALUE` or `random:[N:]SEED[:LOW..HIGH]`, where N counts the elements of an array"))
            }),
            (Form::Scalar(scalar), _) => match Literal::from_json(value) {
                Some(literal) => self.scalar(shape, *scalar, offset, literal),
                None => Err(self.misfit(shape, value)),
            },
            (_, Value::String(text)) => {
                self.series(shape, offset, text).unwrap_or_else(|| Err(self.misfit(shape, value)))
            }
            (Form::List(list), Value::Array(values)) => {
                if list.kind != ListKind::Array && list.length != Some(values.len() as u64) {
                    return Err(self.misfit(shape, value));
                }
                self.make_room(shape, list, offset, values.len() as u64)?;
                for (index, value) in (0..).zip(values) {
                    let offset = offset + index * list.stride;
                    self.within(Step::Index(index), |writer| writer.write(&list.element, offset, value))?;
                }
                Ok(())
            }
            (Form::Struct(members), Value::Array(values)) if values.len() == members.len() => {
                (0..values.len()).try_for_each(|index| self.member(members, index, offset, &values[index]))
            }
            (Form::Struct(members), Value::Object(object)) => self.object(shape, members, offset, object),
            _ => Err(self.misfit(shape, value)),
        }
    }

    /// A key is the name or the position of a member.
    fn object(&mut self, shape: &Shape, members: &'a [Member], offset: u64, object: &Object) -> Written {
        let positions = self.member_positions.entry(shape).or_insert_with(|| {
            // Of members with one name, the first has it.
            let named = members.iter().enumerate().rev();
            named.filter_map(|(index, member)| Some((member.name.as_deref()?, index))).collect()
        });
        let mut given = Vec::new();
        for (key, value) in object {
            let named = positions.get(key.as_str()).copied();
            let Some(index) = named.or(key.parse().ok().filter(|&index| index < members.len())) else {
                let near =
                    nearest(key.as_bytes(), members.iter().filter_map(|member| member.name.as_deref()));
                return Err(failure!("`{}` has no member `{key}`", self.path)
                    .note(format!("its type is {}", type_name(shape)))
                    .notes(near.map(|near| format!("did you mean `{near}`?"))));
            };
            given.push((index, key, value));
        }
        given.sort_by_key(|&(index, ..)| index);
        if let Some([(_, first, _), (_, second, _)]) = given.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let path = &self.path;
            return Err(failure!("a member of `{path}` is given twice, as `{first}` and as `{second}`"));
        }
        for &(index, _, value) in &given {
            self.member(members, index, offset, value)?;
        }
        self.encoded.objects.insert((offset, shape), given.iter().map(|&(index, ..)| index).collect());
        Ok(())
    }

    fn member(&mut self, members: &'a [Member], index: usize, offset: u64, value: &Value) -> Written {
        let member = &members[index];
        let offset = offset + member.offset;
        self.within(Step::to_member(member, index), |writer| writer.write(&member.shape, offset, value))
    }

    /// Besides a pointer, a 64-bit integer or a pair of 32-bit ones can hold an address.
    fn address(&mut self, shape: &Shape, offset: u64, target: &str) -> Written {
        let is_integer = match &shape.form {
            Form::Scalar(_) => !shape.has_floats,
            Form::List(list) => !shape.has_floats && list.kind == ListKind::Vector && list.length == Some(2),
            Form::Struct(_) => false,
        };
        if !is_integer || shape.size != 8 {
            return Err(self.failure(shape, format!("which cannot hold the address `&{}`", start_of(target))));
        }
        let pointer_type = shape.type_id.filter(|_| shape.is_address);
        self.encoded.addresses.push(AddressValue { offset, target: target.into(), pointer_type });
        Ok(())
    }

    /// `zeros:N` or a [`Series`]. With a count, it goes to the runtime array if there is one. `None` for other text.
    fn series(&mut self, shape: &'a Shape, offset: u64, text: &str) -> Option<Written> {
        let array = match (shape.tail(), &shape.form) {
            (Some(tail), _) => Some((tail.array, offset + tail.offset)),
            (None, Form::List(list)) => Some((list, offset)),
            (None, _) => None,
        };
        if let Some(count) = text.strip_prefix("zeros:") {
            let (list, offset) = array?;
            let count = integer(count)?.try_into().ok()?;
            let mut zeros = Series::Repeating(Literal::Number(Number::Integer(0)));
            // The bytes are zero already, so they are visited only if that must be noted.
            let visited = if self.encoded.written.is_some() { count } else { 0 };
            return Some(
                self.make_room(shape, list, offset, count)
                    .and_then(|()| self.fill_elements(list, offset, visited, &mut zeros)),
            );
        }
        let (mut series, extent) = Series::parse(text)?;
        let path = &self.path;
        let misfit =
            |has: String, count| Some(Err(failure!("`{path}` has {has}, and {text} is {count} numbers")));
        // Only an array may be given fewer elements than it has.
        let (list, start, length) = match (extent, array.filter(|(list, _)| list.kind == ListKind::Array)) {
            (Extent::Scalars(count), Some((list, _)))
                if count.checked_rem(list.element.leaves) != Some(0) =>
            {
                return misfit(format!("{} scalars in each element", list.element.leaves), count);
            }
            (Extent::Scalars(count), Some((list, start))) => (list, start, count / list.element.leaves),
            (Extent::Scalars(count), None) if count != shape.leaves => {
                return misfit(format!("{} scalars", shape.leaves), count);
            }
            (Extent::Elements(count), array) => array.map(|(list, start)| (list, start, count))?,
            (Extent::Scalars(_) | Extent::Whole, _) => {
                return Some(self.fill_whole(shape, offset, &mut series));
            }
        };
        Some(
            self.make_room(shape, list, start, length)
                .and_then(|()| self.fill_elements(list, start, length, &mut series)),
        )
    }

    /// A runtime array gets the length that it is known to have, and otherwise stays without one.
    fn fill_whole(&mut self, shape: &'a Shape, offset: u64, series: &mut Series) -> Written {
        if let Some((tail, size)) = shape.tail().zip(self.known_size) {
            let start = offset + tail.offset;
            self.make_room(shape, tail.array, start, tail.array.length_between(start, size))?;
        }
        self.fill(shape, offset, series)
    }

    /// Gives the next values of a series to the scalars of a value, in their order.
    fn fill(&mut self, shape: &'a Shape, offset: u64, series: &mut Series) -> Written {
        match &shape.form {
            Form::Scalar(_) if shape.is_address && matches!(series, Series::Random { .. }) => {
                self.encoded.open.insert((offset, shape));
                Ok(())
            }
            Form::Scalar(scalar) => self.scalar(shape, *scalar, offset, series.next(*scalar)),
            Form::List(list) => {
                let length =
                    list.length.unwrap_or(list.length_between(offset, self.encoded.bytes.len() as u64));
                self.fill_elements(list, offset, length, series)
            }
            // An empty struct counts as a leaf.
            Form::Struct(members) if members.is_empty() => {
                series.next(Scalar::Bool);
                Ok(())
            }
            Form::Struct(members) => members.iter().enumerate().try_for_each(|(index, member)| {
                let step = Step::to_member(member, index);
                self.within(step, |writer| writer.fill(&member.shape, offset + member.offset, series))
            }),
        }
    }

    fn fill_elements(&mut self, list: &'a List, offset: u64, length: u64, series: &mut Series) -> Written {
        if let (&Form::Scalar(scalar), false, None) =
            (&list.element.form, list.element.is_address, &self.encoded.written)
        {
            return self.fill_scalars(list, scalar, offset, length, series);
        }
        (0..length).try_for_each(|index| {
            self.within(Step::Index(index), |writer| {
                writer.fill(&list.element, offset + index * list.stride, series)
            })
        })
    }

    /// Gives a runtime array this length. Any other array must be at least this long.
    fn make_room(&mut self, shape: &Shape, list: &List, offset: u64, length: u64) -> Written {
        if let Some(most) = list.length {
            let too_long = || self.failure(shape, format!("and is given {length} elements"));
            return if length > most { Err(too_long()) } else { Ok(()) };
        }
        let fixed = self.encoded.bytes.len() as u64;
        let size =
            length.saturating_mul(list.stride.max(list.element.size)).saturating_add(offset).max(fixed);
        self.encoder.reserve(size - fixed)?;
        self.encoder.limit_leaves(length.saturating_mul(list.element.leaves))?;
        self.encoded.bytes.resize(size as usize, 0);
        if let Some(written) = &mut self.encoded.written {
            written.resize(size as usize, false);
        }
        self.encoded.has_length = true;
        Ok(())
    }

    /// Most large values are plain numbers that fit, which need no path.
    fn fill_scalars(
        &mut self,
        list: &'a List,
        scalar: Scalar,
        offset: u64,
        length: u64,
        series: &mut Series,
    ) -> Written {
        let is_signless = self.encoder.is_signless;
        if let (Series::Counting { next, is_hex: false }, Scalar::Int { width: 32, .. }, 4) =
            (&mut *series, scalar, list.stride)
            && [*next, *next + i128::from(length) - 1]
                .iter()
                .all(|&end| Number::Integer(end).to_bits(scalar, is_signless).is_some())
        {
            let (words, _) = self.encoded.bytes[offset as usize..][..4 * length as usize].as_chunks_mut();
            for (index, word) in words.iter_mut().enumerate() {
                *word = (*next as u32).wrapping_add(index as u32).to_le_bytes();
            }
            *next += i128::from(length);
            return Ok(());
        }
        for index in 0..length {
            let at = offset + index * list.stride;
            let literal = series.next(scalar);
            let bits = if let Literal::Number(number) = literal {
                number.to_bits(scalar, is_signless)
            } else {
                None
            };
            match (bits, list.element.size) {
                (Some(bits), 4) => {
                    self.encoded.bytes[at as usize..][..4].copy_from_slice(&(bits as u32).to_le_bytes())
                }
                _ => self
                    .within(Step::Index(index), |writer| writer.scalar(&list.element, scalar, at, literal))?,
            }
        }
        Ok(())
    }

    fn scalar(&mut self, shape: &Shape, scalar: Scalar, offset: u64, literal: Literal) -> Written {
        let bits_of = |number: Number| {
            let bits = number.to_bits(scalar, self.encoder.is_signless);
            bits.ok_or_else(|| self.failure(shape, format!("which cannot hold {number}")))
        };
        let bits = match literal {
            Literal::Hex(value) if shape.has_floats => return Err(self.ambiguous_hex(shape, scalar, value)),
            Literal::Hex(value) => bits_of(Number::Integer(value))?,
            Literal::Number(number) => bits_of(number)?,
            Literal::Bits(bits) if has_room_for(scalar, bits) => {
                self.encoded.bit_patterns.insert(offset);
                bits
            }
            Literal::Bits(bits) => {
                return Err(self.failure(shape, format!("which cannot hold bits:{bits:#x}")));
            }
        };
        let size = shape.size as usize;
        self.encoded.bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        if let Some(written) = &mut self.encoded.written {
            written[offset as usize..][..size].fill(true);
        }
        Ok(())
    }

    /// An error that says what type the current part has, and then `reason`.
    fn failure(&self, shape: &Shape, reason: impl Display) -> Failure {
        failure!("`{}` is {}, {reason}", self.path, type_name(shape))
    }

    fn ambiguous_hex(&self, shape: &Shape, scalar: Scalar, value: i128) -> Failure {
        let sign = if value < 0 { "-" } else { "" };
        let as_bits = u64::try_from(value).ok().filter(|&bits| has_room_for(scalar, bits)).map(|bits| {
            let number = Number::from_bits(scalar, bits);
            format!("write `bits:{bits:#x}` for the float with these bits, which is {number}")
        });
        let reason = format!("so {sign}{:#x} could mean a number or its bits", value.unsigned_abs());
        self.failure(shape, reason).notes(as_bits).note(format!("write `{value}` for the number"))
    }

    fn within(&mut self, step: Step<'a>, write: impl FnOnce(&mut Self) -> Written) -> Written {
        self.path.steps.push(step);
        write(self)?;
        self.path.steps.pop();
        Ok(())
    }

    fn misfit(&self, shape: &Shape, value: &Value) -> Failure {
        let given = match value {
            Value::Array(values) => format!("a list of {}", values.len()),
            Value::Object(_) => "an object".into(),
            Value::String(text) => format!("`{}`", start_of(text)),
            other => other.to_string(),
        };
        let advice = "a value is JSON, a rising range such as `0..64`, `zeros:N`, `fill:N:VALUE` or `random:N:SEED` for an array, or `@FILE`";
        let needs_advice = value.is_string() && !matches!(shape.form, Form::Scalar(_));
        self.failure(shape, format!("and is given {given}")).notes(needs_advice.then(|| advice.into()))
    }
}

fn start_of(text: &str) -> String {
    text.chars().take(40).collect()
}

/// Whether a text could stand for one scalar.
fn is_scalar_text(text: &str) -> bool {
    text == OPEN || text.starts_with('&') || Literal::from_text(text).is_some()
}

fn has_room_for(scalar: Scalar, bits: u64) -> bool {
    u64::BITS - bits.leading_zeros() <= scalar.width()
}

/// Whether a value is that of a struct whose one member is `member`, and not that of the member itself.
fn is_wrapped(member: &Member, value: &Value) -> bool {
    match value {
        Value::Object(_) if !matches!(member.shape.form, Form::Struct(_)) => true,
        Value::Object(object) => {
            object.len() == 1 && member.name.as_ref().is_some_and(|name| object.contains_key(name))
        }
        Value::Array(values) => values.len() == 1 && !starts_like(&member.shape, value),
        _ => false,
    }
}

/// Follows first parts only, so that deciding costs the depth of a type and not its size.
fn starts_like(shape: &Shape, value: &Value) -> bool {
    match (&shape.form, value) {
        (Form::Struct(members), _) if members.len() == 1 => starts_like(&members[0].shape, value),
        (Form::Scalar(_), Value::String(text)) => is_scalar_text(text),
        (Form::Scalar(_), _) => !value.is_array() && !value.is_object(),
        (Form::List(list), Value::Array(values)) => {
            values.first().is_none_or(|first| starts_like(&list.element, first) || !is_list_of(list, first))
        }
        (Form::Struct(members), Value::Array(values)) => values.len() == members.len(),
        (Form::Struct(_), Value::Object(_)) | (_, Value::String(_)) => true,
        _ => false,
    }
}

/// Whether a value could be the whole list. If it could not, a mistake is best shown as one in an element.
fn is_list_of(list: &List, value: &Value) -> bool {
    value.is_array()
        || value.as_str().is_some_and(|text| !is_scalar_text(text)) && list.kind == ListKind::Array
}
