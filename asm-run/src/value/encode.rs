//! Lays out what the user has written: JSON, a series, `zeros:N` or raw bytes.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::json::{check_unique_keys, quote_bare_words};
use super::write::Writer;
use super::{Level, Path, Step, View, type_name};
use crate::error::{Failure, failure};
use crate::plan::MAX_BYTES;
use crate::program::{Count, Shape};
use spirv_asm_core::id::Id;

/// Each buffer of an array is an allocation, and a Vulkan device may have as few as 4,096.
const MAX_BUFFERS: u64 = 1024;

/// A buffer may go on to the next multiple of this without a warning, as std140 pads it.
const PADDING: u64 = 16;

/// The note on a typed module's struct that does not suit a buffer.
pub(crate) const OTHER_TYPE: &str =
    "the Rust type is from another module, or has the lengths of other specialization constants";

/// A value as the user gives it.
#[derive(Clone, Debug)]
pub enum Input {
    /// JSON, a series such as `A..B`, or `zeros:N`.
    Text(String),
    /// Little-endian, and laid out already.
    Bytes(Vec<u8>),
    /// From a typed module. The name that goes with it is that of a slot.
    Typed {
        /// The bytes of each buffer.
        buffers: Vec<Vec<u8>>,
        /// The digest of their layout.
        digest: u64,
    },
}

/// One buffer.
#[derive(Clone, Default)]
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// False if it has a runtime array that the value says nothing of.
    pub has_length: bool,
    /// Whether it was given as bytes.
    pub is_raw: bool,
    /// For each struct that was given as an object, by offset and shape, the members that this has.
    pub(super) objects: HashMap<(u64, *const Shape), Vec<usize>>,
    /// The offsets of the scalars that were given as `bits:0x...`.
    pub(super) bit_patterns: HashSet<u64>,
    /// The parts that were given as `_`, by offset and shape.
    pub(super) open: HashSet<(u64, *const Shape)>,
    /// If the encoder notes writes, and the value is not raw: for each byte, whether the value gives it.
    pub written: Option<Vec<bool>>,
    /// The addresses in the value, whose bytes are still zero.
    pub addresses: Vec<AddressValue>,
}

/// A value of the form `&NAME`.
#[derive(Clone)]
pub(crate) struct AddressValue {
    /// Where it stands among the bytes.
    pub offset: u64,
    /// A buffer, or a part of one.
    pub target: String,
    /// `None` if it is given to an integer.
    pub pointer_type: Option<Id>,
}

impl Encoded {
    /// The positions of the elements or members of a part of this value, without the members that it leaves out.
    pub fn given_parts(&self, view: View<'_>) -> impl Iterator<Item = u64> {
        let listed = match view {
            View::Part { shape, offset, .. } if !self.objects.is_empty() => {
                self.objects.get(&(offset, shape))
            }
            _ => None,
        };
        let count = match (view.level(), listed) {
            (Level::Number(_), _) | (_, Some(_)) => 0,
            (Level::List(length), None) => length,
            (Level::Struct(members), None) => members.len() as u64,
        };
        (0..count).chain(listed.into_iter().flatten().map(|&index| index as u64))
    }

    /// Whether a part of this value was given as `_`.
    pub fn is_open(&self, view: View<'_>) -> bool {
        !self.open.is_empty()
            && matches!(view, View::Part { shape, offset, .. } if self.open.contains(&(offset, shape)))
    }

    /// Whether the value states the very bits of a scalar, and not only a number.
    pub fn gives_bits(&self, scalar: View<'_>) -> bool {
        self.is_raw || matches!(scalar, View::Part { offset, .. } if self.bit_patterns.contains(&offset))
    }
}

/// Encodes the value of one variable, and allocates nothing past the room that is left.
pub(crate) struct Encoder<'n> {
    name: &'n str,
    room: u64,
    /// Whether integers take negative numbers whatever their type says, as in a kernel.
    pub(super) is_signless: bool,
    /// The size of each buffer that the value is for, where that is known. `fill:VALUE` then needs no count.
    known_sizes: Vec<u64>,
    /// Whether it fills [`Encoded::written`], for a value that goes over an earlier one.
    pub notes_writes: bool,
    warnings: Vec<String>,
}

impl<'n> Encoder<'n> {
    pub fn new(name: &'n str, room: u64, is_signless: bool) -> Self {
        Self { name, room, is_signless, known_sizes: Vec::new(), notes_writes: false, warnings: Vec::new() }
    }

    pub fn for_sizes(self, known_sizes: Vec<u64>) -> Self {
        Self { known_sizes, ..self }
    }

    /// Returns the room that is left.
    pub fn finish(self, warnings: &mut Vec<String>) -> u64 {
        warnings.extend(self.warnings);
        self.room
    }

    pub fn reserve(&mut self, bytes: u64) -> Result<(), Failure> {
        let too_large = || failure!("`{}` takes the buffers past their limit of 1 GiB together", self.name);
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    /// Parts that overlap or are empty can outnumber their bytes.
    pub fn limit_leaves(&self, leaves: u64) -> Result<(), Failure> {
        match leaves {
            ..=MAX_BYTES => Ok(()),
            _ => Err(failure!("`{}` has more parts than the limit of {MAX_BYTES}", self.name)),
        }
    }

    /// How many buffers a variable has, if `given` of them have a value.
    pub fn buffer_count(&self, count: Count, given: usize) -> Result<usize, Failure> {
        match (count, given as u64) {
            (Count::One, _) => Ok(1),
            (Count::Fixed(count @ ..=MAX_BUFFERS), _) | (Count::Runtime, count @ ..=MAX_BUFFERS) => {
                Ok(count as usize)
            }
            _ => Err(failure!("`{}` is an array of more buffers than the limit of {MAX_BUFFERS}", self.name)),
        }
    }

    /// A value that is no buffer, and so cannot have another size than its type.
    pub fn exactly(&mut self, shape: &Shape, input: &Input) -> Result<Encoded, Failure> {
        let size = shape.size;
        if let Input::Bytes(bytes) = input
            && bytes.len() as u64 != size
        {
            let subject = format!("`{}` is {}", self.name, type_name(shape));
            return Err(failure!("{subject}, which takes {size} bytes, not {}", bytes.len()));
        }
        if let Input::Typed { buffers, .. } = input
            && let Some(bytes) = buffers.iter().find(|bytes| bytes.len() as u64 != size)
        {
            return Err(typed_misfit(self.name, shape, bytes.len()));
        }
        Ok(self.buffers(shape, Count::One, input)?.pop().unwrap_or_default())
    }

    /// A part of a buffer. Only one with a runtime array can have another size than its type.
    pub fn part(&mut self, shape: &Shape, input: &Input) -> Result<Encoded, Failure> {
        match shape.tail() {
            Some(_) => Ok(self.buffers(shape, Count::One, input)?.pop().unwrap_or_default()),
            None => self.exactly(shape, input),
        }
    }

    /// For an array of buffers, JSON has a value for each, bytes are shared out evenly, and a series or
    /// `zeros:N` goes to all.
    pub fn buffers(&mut self, shape: &Shape, count: Count, input: &Input) -> Result<Vec<Encoded>, Failure> {
        let name = self.name;
        let text = match input {
            Input::Text(text) => text,
            Input::Bytes(bytes) => {
                let count = self.buffer_count(count, 1)?;
                let total = bytes.len();
                if total.checked_rem(count) != Some(0) {
                    return Err(failure!(
                        "`{name}` is an array of {count} buffers, which cannot share {total} bytes evenly"
                    ));
                }
                let size = total / count;
                return (0..count).map(|index| self.raw(shape, &bytes[index * size..][..size])).collect();
            }
            Input::Typed { buffers, .. } => {
                let count = self.buffer_count(count, buffers.len())?;
                if count != buffers.len() {
                    return Err(failure!("`{name}` takes {count} buffers and is given {}", buffers.len()));
                }
                // The caller has seen that they fit, so what follows a struct of a fixed size is padding.
                let end = if shape.tail().is_some() { usize::MAX } else { shape.size as usize };
                return buffers.iter().map(|bytes| self.raw(shape, &bytes[..end.min(bytes.len())])).collect();
            }
        };
        let text = &*quote_bare_words(text);
        let value = match serde_json::from_str(text) {
            Ok(value) => {
                check_unique_keys(text).map_err(|error| failure!("in the value of `{name}`, {error}"))?;
                value
            }
            Err(error) if text.trim_start().starts_with(['[', '{', '"']) => {
                let hint =
                    "a shell drops the quotes of names, unless the whole value stands in single quotes";
                return Err(failure!("the value of `{name}` is no JSON: {error}").note(hint));
            }
            Err(_) => Value::String(text.trim().into()),
        };
        let values = match (count, &value) {
            (Count::One, _) => return Ok(vec![self.json(shape, &value, None)?]),
            (_, Value::Array(values)) if values.len() <= self.buffer_count(count, values.len())? => {
                Vec::from_iter(values)
            }
            (_, Value::String(_)) if count != Count::Runtime || !self.known_sizes.is_empty() => {
                vec![&value; self.buffer_count(count, self.known_sizes.len())?]
            }
            _ => {
                let most = if let Count::Fixed(count) = count { format!("{count} ") } else { String::new() };
                return Err(failure!(
                    "`{name}` is an array of {most}buffers, so it takes a list with a value for each"
                ));
            }
        };
        (0..).zip(values).map(|(index, value)| self.json(shape, value, Some(index))).collect()
    }

    fn raw(&mut self, shape: &Shape, given: &[u8]) -> Result<Encoded, Failure> {
        let name = self.name;
        let size = given.len() as u64;
        if size < shape.size {
            return Err(too_few_bytes(name, shape, size));
        }
        self.reserve(size)?;
        let elements =
            shape.tail().map_or(0, |tail| tail.length_in(size).saturating_mul(tail.array.element.leaves));
        self.limit_leaves(shape.leaves.saturating_add(elements))?;
        if let Some(tail) = shape.tail() {
            let stride = tail.array.stride;
            if let Some(spare @ 1..) = size.saturating_sub(tail.offset).checked_rem(stride) {
                return Err(failure!(
                    "`{name}` is given {size} bytes, which leave only {spare} of {stride} for its last element"
                )
                .note(format!("its type is {}", type_name(shape))));
            }
        } else if size > shape.size.next_multiple_of(PADDING) {
            self.warnings.push(format!("`{name}` takes {} bytes and is given {size}", shape.size));
        }
        Ok(Encoded { bytes: given.to_vec(), has_length: true, is_raw: true, ..Encoded::default() })
    }

    fn json(&mut self, shape: &Shape, value: &Value, buffer: Option<u64>) -> Result<Encoded, Failure> {
        self.reserve(shape.size)?;
        self.limit_leaves(shape.leaves)?;
        let bytes = vec![0; shape.size as usize];
        let written = self.notes_writes.then(|| vec![false; bytes.len()]);
        let encoded = Encoded { bytes, written, has_length: shape.tail().is_none(), ..Encoded::default() };
        let path = Path { root: self.name, steps: Vec::from_iter(buffer.map(Step::Index)) };
        let known_size = self.known_sizes.get(buffer.unwrap_or(0) as usize).copied();
        let mut writer =
            Writer { encoder: self, encoded, path, known_size, member_positions: HashMap::new() };
        writer.write(shape, 0, value)?;
        Ok(writer.encoded)
    }
}

pub(crate) fn too_few_bytes(name: &str, shape: &Shape, given: u64) -> Failure {
    let at_least = if shape.tail().is_some() { "at least " } else { "" };
    failure!("`{name}` takes {at_least}{} bytes and is given {given}", shape.size)
        .note(format!("its type is {}, and raw bytes include the padding of its layout", type_name(shape)))
}

pub(crate) fn typed_misfit(name: &str, shape: &Shape, size: usize) -> Failure {
    failure!("`{name}` is {}, which a Rust value of {size} bytes does not fit", type_name(shape))
        .note(OTHER_TYPE)
}
