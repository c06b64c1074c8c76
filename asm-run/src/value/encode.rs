//! Lays out what the user has written: JSON, a range, `zeros:N` or raw bytes.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};
use spirv_asm_core::internal::run::{Count, Form, List, ListKind, Member, Scalar, Shape, nearest_name};

use super::number::integer;
use super::{Number, Path, Step, View, type_name};
use crate::error::Failure;
use crate::inputs::MAX_BYTES;

/// Each buffer of an array is an allocation, and a Vulkan device may have as few as 4,096.
const MAX_BUFFERS: u64 = 1024;

/// A buffer may go on to the next multiple of this without a warning, as std140 pads it.
pub(super) const PADDING: u64 = 16;

/// A value as the user gives it.
#[derive(Clone, Debug)]
pub enum Input {
    /// JSON, `A..B` or `zeros:N`.
    Text(String),
    /// Little-endian, and laid out already.
    Bytes(Vec<u8>),
}

/// One buffer.
#[derive(Default)]
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// False if it has a runtime array that the value says nothing of.
    pub has_length: bool,
    /// Whether the value has any number or length, which an empty object has not.
    pub gives_anything: bool,
    /// Whether it was given as bytes.
    pub is_raw: bool,
    /// For each struct that was given as an object, by offset and shape, the members that this has.
    objects: HashMap<(u64, *const Shape), Vec<usize>>,
}

impl Encoded {
    /// The positions of a struct's members that the value gives. `None` if it leaves none out.
    pub fn given_members(&self, view: View<'_>) -> Option<&[usize]> {
        let View::Part { shape, offset, .. } = view else { return None };
        self.objects.get(&(offset, shape)).map(Vec::as_slice)
    }
}

/// Encodes the value of one variable, and allocates nothing past the room that is left.
pub(crate) struct Encoder<'n> {
    name: &'n str,
    room: u64,
    is_signless: bool,
    warnings: Vec<String>,
}

impl<'n> Encoder<'n> {
    pub fn new(name: &'n str, room: u64, is_signless: bool) -> Self {
        Self { name, room, is_signless, warnings: Vec::new() }
    }

    /// Returns the room that is left.
    pub fn finish(self, warnings: &mut Vec<String>) -> u64 {
        warnings.extend(self.warnings);
        self.room
    }

    pub fn reserve(&mut self, bytes: u64) -> Result<(), Failure> {
        let too_large =
            || Failure::new(format!("`{}` takes the buffers past their limit of 1 GiB together", self.name));
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    /// Parts that overlap or are empty can outnumber their bytes.
    pub fn limit_leaves(&self, leaves: u64) -> Result<(), Failure> {
        match leaves {
            ..=MAX_BYTES => Ok(()),
            _ => Err(Failure::new(format!("`{}` has more parts than the limit of {MAX_BYTES}", self.name))),
        }
    }

    /// How many buffers a variable has, if `given` of them have a value.
    pub fn buffer_count(&self, count: Count, given: usize) -> Result<usize, Failure> {
        match (count, given as u64) {
            (Count::One, _) => Ok(1),
            (Count::Fixed(count @ ..=MAX_BUFFERS), _) | (Count::Runtime, count @ ..=MAX_BUFFERS) => {
                Ok(count as usize)
            }
            _ => Err(Failure::new(format!(
                "`{}` is an array of more buffers than the limit of {MAX_BUFFERS}",
                self.name
            ))),
        }
    }

    /// A value that is no buffer, and so cannot have another size than its type.
    pub fn exactly(&mut self, shape: &Shape, input: &Input) -> Result<Encoded, Failure> {
        match input {
            Input::Bytes(bytes) if bytes.len() as u64 != shape.size => Err(Failure::new(format!(
                "`{}` is {}, which takes {} bytes, not {}",
                self.name,
                type_name(shape),
                shape.size,
                bytes.len()
            ))),
            _ => Ok(self.buffers(shape, Count::One, input)?.pop().unwrap_or_default()),
        }
    }

    /// For an array of buffers, JSON has a value for each, bytes are shared out evenly, and a range or `zeros:N` goes to all.
    pub fn buffers(&mut self, shape: &Shape, count: Count, input: &Input) -> Result<Vec<Encoded>, Failure> {
        let text = match input {
            Input::Text(text) => text,
            Input::Bytes(bytes) => {
                let count = self.buffer_count(count, 1)?;
                let size = bytes.len().div_ceil(count).max(1);
                return (0..count)
                    .map(|index| self.raw(shape, bytes.chunks(size).nth(index).unwrap_or_default()))
                    .collect();
            }
        };
        let value = match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) if text.trim_start().starts_with(['[', '{', '"']) => {
                return Err(Failure::new(format!("the value of `{}` is no JSON: {error}", self.name)).note(
                    "a shell drops the quotes of names, unless the whole value stands in single quotes",
                ));
            }
            Err(_) => Value::String(text.trim().into()),
        };
        let values = match (count, &value) {
            (Count::One, _) => return Ok(vec![self.json(shape, &value, None)?]),
            (_, Value::Array(values)) if values.len() <= self.buffer_count(count, values.len())? => {
                Vec::from_iter(values)
            }
            (Count::Fixed(_), Value::String(_)) => vec![&value; self.buffer_count(count, 0)?],
            _ => {
                let most = if let Count::Fixed(count) = count { format!("{count} ") } else { String::new() };
                return Err(Failure::new(format!(
                    "`{}` is an array of {most}buffers, so it takes a list with a value for each",
                    self.name
                )));
            }
        };
        (0..).zip(values).map(|(index, value)| self.json(shape, value, Some(Step::Index(index)))).collect()
    }

    fn raw(&mut self, shape: &Shape, given: &[u8]) -> Result<Encoded, Failure> {
        let (size, name) = (given.len() as u64, self.name);
        self.reserve(size.max(shape.size))?;
        let elements =
            shape.tail().map_or(0, |tail| tail.length_in(size).saturating_mul(tail.array.element.leaves));
        self.limit_leaves(shape.leaves.saturating_add(elements))?;
        let spare =
            shape.tail().and_then(|tail| size.saturating_sub(tail.offset).checked_rem(tail.array.stride));
        self.warnings.extend(match spare {
            _ if size < shape.size => Some(format!(
                "`{name}` takes {} bytes and is given {size}, so the rest are zeros",
                shape.size
            )),
            None if size > shape.size.next_multiple_of(PADDING) => {
                Some(format!("`{name}` takes {} bytes and is given {size}", shape.size))
            }
            Some(spare @ 1..) => Some(format!(
                "`{name}` is given {size} bytes, of which the last {spare} are no whole element"
            )),
            _ => None,
        });
        let mut bytes = given.to_vec();
        bytes.resize(size.max(shape.size) as usize, 0);
        Ok(Encoded { bytes, has_length: true, gives_anything: true, is_raw: true, objects: HashMap::new() })
    }

    fn json(
        &mut self,
        shape: &Shape,
        value: &Value,
        first_step: Option<Step<'_>>,
    ) -> Result<Encoded, Failure> {
        self.reserve(shape.size)?;
        self.limit_leaves(shape.leaves)?;
        let encoded = Encoded {
            bytes: vec![0; shape.size as usize],
            has_length: shape.tail().is_none(),
            ..Encoded::default()
        };
        let path = Path { root: self.name, steps: Vec::from_iter(first_step) };
        let mut writer = Writer { encoder: self, encoded, path };
        writer.write(shape, 0, value)?;
        Ok(writer.encoded)
    }
}

struct Writer<'a, 'n> {
    encoder: &'a mut Encoder<'n>,
    encoded: Encoded,
    path: Path<'a>,
}

type Written = Result<(), Failure>;

impl<'a> Writer<'a, '_> {
    fn write(&mut self, shape: &'a Shape, offset: u64, value: &Value) -> Written {
        match (&shape.form, value) {
            (Form::Struct(members), _) if members.len() == 1 && !is_wrapped(&members[0], value) => {
                self.write(&members[0].shape, offset + members[0].offset, value)
            }
            (Form::Scalar(scalar), _) => match Number::from_json(value) {
                Some(number) => self.number(shape, *scalar, offset, number),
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
                let mut elements = (0..).zip(values);
                elements.try_for_each(|(index, it)| {
                    self.within(Step::Index(index), |own| {
                        own.write(&list.element, offset + index * list.stride, it)
                    })
                })
            }
            (Form::Struct(members), Value::Array(values)) if values.len() == members.len() => values
                .iter()
                .enumerate()
                .try_for_each(|(index, value)| self.member(members, index, offset, value)),
            (Form::Struct(members), Value::Object(object)) => self.object(shape, members, offset, object),
            _ => Err(self.misfit(shape, value)),
        }
    }

    /// A member goes by its name or its position.
    fn object(
        &mut self,
        shape: &Shape,
        members: &'a [Member],
        offset: u64,
        object: &Map<String, Value>,
    ) -> Written {
        let mut given = Vec::new();
        for (key, value) in object {
            let named = members.iter().position(|member| member.name.as_ref() == Some(key));
            let Some(index) = named.or(key.parse().ok().filter(|&index| index < members.len())) else {
                let near = nearest_name(key, members.iter().filter_map(|member| member.name.as_deref()));
                return Err(Failure::new(format!("`{}` has no member `{key}`", self.path))
                    .note(format!("its type is {}", type_name(shape)))
                    .notes(near.map(|near| format!("did you mean `{near}`?"))));
            };
            given.push(index);
            self.member(members, index, offset, value)?;
        }
        given.sort_unstable();
        self.encoded.objects.insert((offset, shape), given);
        Ok(())
    }

    fn member(&mut self, members: &'a [Member], index: usize, offset: u64, value: &Value) -> Written {
        let member = &members[index];
        self.within(Step::to_member(member, index), |own| {
            own.write(&member.shape, offset + member.offset, value)
        })
    }

    /// `zeros:N` or a range, which go to the runtime array if there is one. `None` for other text.
    fn series(&mut self, shape: &'a Shape, offset: u64, text: &str) -> Option<Written> {
        let array = match (shape.tail(), &shape.form) {
            (Some(tail), _) => Some((tail.array, offset + tail.offset)),
            (None, Form::List(list)) => Some((list, offset)),
            (None, _) => None,
        };
        if let Some(count) = text.strip_prefix("zeros:") {
            let (list, offset) = array?;
            return Some(self.make_room(shape, list, offset, integer(count)?.try_into().ok()?));
        }
        let (start, end) = text.split_once("..")?;
        let end = end.strip_prefix('=').map_or_else(|| integer(end), |last| Some(integer(last)? + 1))?;
        let mut numbers = integer(start).filter(|&start| start <= end)?..end;
        let count = u64::try_from(numbers.end - numbers.start).unwrap_or(u64::MAX);
        Some(match array {
            Some((list, _)) if list.element.leaves == 0 || count % list.element.leaves != 0 => {
                Err(Failure::new(format!(
                    "`{}` has {} scalars in each element, and {text} is {count} numbers",
                    self.path, list.element.leaves
                )))
            }
            Some((list, offset)) => self
                .make_room(shape, list, offset, count / list.element.leaves)
                .and_then(|()| self.count_through(list, offset, &mut numbers)),
            None if count == shape.leaves => self.count_up(shape, offset, &mut numbers),
            None => Err(Failure::new(format!(
                "`{}` has {} scalars, and {text} is {count} numbers",
                self.path, shape.leaves
            ))),
        })
    }

    /// Gives the next numbers to the scalars of a value, in their order.
    fn count_up(&mut self, shape: &'a Shape, offset: u64, numbers: &mut Range<i128>) -> Written {
        match &shape.form {
            Form::Scalar(scalar) => {
                numbers.next().map_or(Ok(()), |it| self.number(shape, *scalar, offset, Number::Integer(it)))
            }
            Form::List(list) => self.count_through(list, offset, numbers),
            Form::Struct(members) if members.is_empty() => {
                numbers.next();
                Ok(())
            }
            Form::Struct(members) => members.iter().enumerate().try_for_each(|(index, member)| {
                self.within(Step::to_member(member, index), |own| {
                    own.count_up(&member.shape, offset + member.offset, numbers)
                })
            }),
        }
    }

    fn count_through(&mut self, list: &'a List, offset: u64, numbers: &mut Range<i128>) -> Written {
        for index in 0..list.length.unwrap_or(u64::MAX) {
            if numbers.is_empty() {
                break;
            }
            self.within(Step::Index(index), |own| {
                own.count_up(&list.element, offset + index * list.stride, numbers)
            })?;
        }
        Ok(())
    }

    /// A runtime array gets this length. Any other must have it at least.
    fn make_room(&mut self, shape: &Shape, list: &List, offset: u64, length: u64) -> Written {
        self.encoded.gives_anything = true;
        match list.length {
            Some(own) if length > own => Err(Failure::new(format!(
                "`{}` is {}, and is given {length} elements",
                self.path,
                type_name(shape)
            ))),
            Some(_) => Ok(()),
            None => {
                let fixed = self.encoded.bytes.len() as u64;
                let size = length
                    .saturating_mul(list.stride.max(list.element.size))
                    .saturating_add(offset)
                    .max(fixed);
                self.encoder.reserve(size - fixed)?;
                self.encoder.limit_leaves(length.saturating_mul(list.element.leaves))?;
                self.encoded.bytes.resize(size as usize, 0);
                self.encoded.has_length = true;
                Ok(())
            }
        }
    }

    fn number(&mut self, shape: &Shape, scalar: Scalar, offset: u64, number: Number) -> Written {
        let misfit =
            || Failure::new(format!("`{}` is {}, which cannot hold {number}", self.path, type_name(shape)));
        let bits = number.to_bits(scalar, self.encoder.is_signless).ok_or_else(misfit)?;
        let size = shape.size as usize;
        self.encoded.gives_anything = true;
        self.encoded.bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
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
            Value::String(text) => format!("`{}`", String::from_iter(text.chars().take(40))),
            other => other.to_string(),
        };
        let advice = value.is_string() && !matches!(shape.form, Form::Scalar(_));
        Failure::new(format!("`{}` is {}, and is given {given}", self.path, type_name(shape))).notes(
            advice.then(|| {
                "a value is JSON, a rising range such as `0..64`, `zeros:N` for an array, or `@FILE`".into()
            }),
        )
    }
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
        (Form::Scalar(_), Value::String(_)) => Number::from_json(value).is_some(),
        (Form::Scalar(_), _) => !value.is_array() && !value.is_object(),
        (Form::List(list), Value::Array(values)) => {
            values.first().is_none_or(|it| starts_like(&list.element, it) || !is_list_of(list, it))
        }
        (Form::Struct(members), Value::Array(values)) => values.len() == members.len(),
        (Form::Struct(_), Value::Object(_)) | (_, Value::String(_)) => true,
        _ => false,
    }
}

/// Whether a value could be the whole list. If it could not, a mistake is best shown as one in an element.
fn is_list_of(list: &List, value: &Value) -> bool {
    value.is_array()
        || value.is_string() && Number::from_json(value).is_none() && list.kind == ListKind::Array
}
