//! Words in, typed operands out: the parser's mirror image, for the module and the disassembler.

mod fields;

use std::fmt;

pub use fields::{FieldReader, Words};

use crate::binary::{instructions, string_bytes, word_count};
use crate::grammar::{EXTENDED_SET_WORD, Entry, Kind, Opcode, Operand, Role, Set, Table, op};
use crate::id::IdNumber;
use crate::lookup::NumberMap;
use crate::number::Scalar;

/// One operand of a decoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The offset of its first word within the instruction.
    pub word: usize,
    pub operand: &'static Operand,
    pub value: Decoded,
}

#[derive(Clone, Copy, Debug)]
pub enum Decoded {
    Result(IdNumber),
    Id(IdNumber),
    Number(Scalar, u64),
    /// Its length in words.
    String(usize),
    Enumerant(&'static Entry),
    Mask(&'static Table, u32),
    Extended(Option<&'static Entry>, u32),
    Operation(&'static Entry),
}

/// Why an instruction cannot be read by the grammar.
#[derive(Clone, Copy, Debug)]
pub enum DecodeError {
    ZeroCount,
    Truncated,
    UnknownOpcode(Opcode),
    UnknownValue(&'static Table, u32),
    UnknownSet,
    SurplusWords,
    MissingWords,
    IdZero,
    Redefined(IdNumber),
    UnknownLiteralType,
    /// It can be read, but no text with names would give the same words.
    Unspellable,
}

impl DecodeError {
    /// Whether the instruction's word count is wrong, so that the next one cannot be found.
    pub fn is_wrong_word_count(self) -> bool {
        matches!(self, Self::ZeroCount | Self::Truncated)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroCount => f.write_str("a word count of 0"),
            Self::Truncated => f.write_str("the module ends inside this instruction"),
            Self::UnknownOpcode(opcode) => write!(f, "unknown opcode {}", opcode.0),
            Self::UnknownValue(table, value) => write!(f, "unknown {} value {value}", table.name),
            Self::UnknownSet => f.write_str("unknown extended instruction set"),
            Self::SurplusWords => f.write_str("more words than the instruction takes"),
            Self::MissingWords => f.write_str("fewer words than the instruction needs"),
            Self::IdZero => f.write_str("id 0"),
            Self::Redefined(id) => write!(f, "id {} is defined twice", id.0),
            Self::UnknownLiteralType => f.write_str("a literal whose type is unknown or has no literals"),
            Self::Unspellable => f.write_str("an instruction that only raw words can spell exactly"),
        }
    }
}

/// What the decoder remembers of an id.
#[derive(Clone, Copy, Default)]
pub enum Known {
    #[default]
    Undefined,
    /// A value, with its type.
    Value(IdNumber),
    /// A type that has literals.
    NumberType(Scalar),
    /// An integer of over 64 bits, or a float of an unknown format.
    UnreadableNumberType,
    Set(Set),
    Other,
}

#[derive(Clone, Default)]
pub struct Decoder {
    known: NumberMap<Known>,
    /// The operands of the last instruction, as far as they could be read.
    pub fields: Vec<Field>,
    /// Whether the last instruction has room for more operands.
    pub is_open_ended: bool,
}

impl Decoder {
    pub fn for_module(words: &[u32]) -> Self {
        Self { known: NumberMap::new(words.len()), fields: Vec::with_capacity(16), ..Self::default() }
    }

    /// A decoder that has seen the whole module, and so can decode its instructions in any order.
    pub fn after_reading(module: &[u32]) -> Self {
        let mut decoder = Self::for_module(module);
        for (_, words) in instructions(module) {
            if let Ok(entry) = decoder.decode(words) {
                decoder.learn(entry, words);
            }
        }
        decoder
    }

    #[inline]
    pub fn decode(&mut self, words: &[u32]) -> Result<&'static Entry, DecodeError> {
        self.fields.clear();
        let entry = entry_of(words)?;
        let mut reader = FieldReader::new(entry, Words::native(words), Known::Undefined);
        while !reader.is_at_end() {
            let operand = reader.next_operand()?;
            let field = reader.read(operand, Some(self))?;
            self.fields.push(field);
        }
        let next = reader.finish();
        self.is_open_ended = !matches!(next, Ok(None));
        next.map(|_| entry)
    }

    /// What is known of the id that decides how an operand of this kind is read: a constant's type, the type of
    /// a switch's selector, or an extended instruction's set.
    fn context(&self, kind: Kind, words: &[u32]) -> Known {
        match kind {
            Kind::Extended => self.known.get(words[EXTENDED_SET_WORD]),
            Kind::Case => match self.known.get(words[1]) {
                Known::Value(type_id) => self.known.get(type_id.0),
                Known::Undefined => Known::Undefined,
                _ => Known::Other,
            },
            _ => self.known.get(words[1]),
        }
    }

    /// Records the facts about a result that decide how later literals are read, as the parser does for a text.
    #[inline(always)]
    pub fn learn(&mut self, entry: &Entry, words: &[u32]) {
        let Some(result) = result_id(entry, words) else { return };
        let known = self.known.get_mut(result.0);
        if !matches!(known, Known::Undefined) {
            return;
        }
        *known = match *words {
            [_, result_type, ..] if entry.has_result_type() => Known::Value(IdNumber(result_type)),
            _ if entry.role == Role::Type => known_type(entry, words),
            _ if entry.opcode() == op::ExtInstImport => Known::Set(imported_set(words)),
            _ => Known::Other,
        };
    }

    #[inline]
    pub fn is_defined(&self, id: IdNumber) -> bool {
        !matches!(self.known.get(id.0), Known::Undefined)
    }

    pub fn set(&self, id: IdNumber) -> Option<Set> {
        if let Known::Set(set) = self.known.get(id.0) { Some(set) } else { None }
    }
}

/// The grammar's entry for an instruction whose word count is right.
#[inline(always)]
pub fn entry_of(words: &[u32]) -> Result<&'static Entry, DecodeError> {
    let opcode = Opcode::of(words[0]);
    match word_count(words[0]) {
        0 => Err(DecodeError::ZeroCount),
        count if count > words.len() => Err(DecodeError::Truncated),
        _ => opcode.entry().ok_or(DecodeError::UnknownOpcode(opcode)),
    }
}

fn known_type(entry: &Entry, words: &[u32]) -> Known {
    match declared_number_type(words) {
        Some(scalar) => Known::NumberType(scalar),
        None if matches!(entry.opcode(), op::TypeInt | op::TypeFloat) => Known::UnreadableNumberType,
        None => Known::Other,
    }
}

/// The result of an instruction that has been decoded without error, if it has one.
#[inline(always)]
pub fn result_id(entry: &Entry, words: &[u32]) -> Option<IdNumber> {
    Some(IdNumber(words[entry.result_word()?]))
}

/// The set that the words of an `OpExtInstImport` name.
pub fn imported_set(words: &[u32]) -> Set {
    let [_opcode, _result, name @ ..] = words else { return Set::Unlisted };
    Set::named(&string_bytes(name).collect::<Vec<_>>())
}

/// The type that an instruction's words declare, if that type has literals.
pub fn declared_number_type(words: &[u32]) -> Option<Scalar> {
    let [first_word, _result, operands @ ..] = words else { return None };
    Scalar::declared_by(Opcode::of(*first_word), operands).filter(|scalar| scalar.has_literals())
}
