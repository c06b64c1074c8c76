//! Words in, typed operands out: the parser's mirror image, for the module and the disassembler.

use std::fmt;

use crate::binary::{instructions, string_bytes, word_count};
use crate::grammar::{
    CORE, EXTENDED_SET_WORD, Entry, Kind, Opcode, Operand, Quantifier, Role, Set, Table, Walk, op,
    spec_constant_operation,
};
use crate::id::IdNumber;
use crate::lookup::NumberMap;
use crate::number::{Scalar, literal_bits};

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
enum Known {
    #[default]
    Undefined,
    /// A value, with its type.
    Value(IdNumber),
    /// A type that has literals.
    NumberType(Scalar),
    Set(Set),
    Other,
}

#[derive(Default)]
pub struct Decoder {
    walk: Walk,
    known: NumberMap<Known>,
    /// The operands of the last instruction, as far as they could be read.
    pub fields: Vec<Field>,
    /// Whether the last instruction has room for more operands.
    pub is_open_ended: bool,
}

impl Decoder {
    pub fn for_module(words: &[u32]) -> Self {
        Self { known: NumberMap::new(words.len()), ..Self::default() }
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
        match word_count(words[0]) {
            0 => return Err(DecodeError::ZeroCount),
            count if count > words.len() => return Err(DecodeError::Truncated),
            _ => {}
        }
        let opcode = Opcode::of(words[0]);
        let entry = opcode.entry().ok_or(DecodeError::UnknownOpcode(opcode))?;
        self.walk.start(entry.operands);
        let mut at = 1;
        while let Some(&word) = words.get(at) {
            let operand = self.walk.next_operand().ok_or(DecodeError::SurplusWords)?;
            let kind = operand.kind;
            if !kind.is_id() {
                at += self.push_literal(operand, words, at)?;
                continue;
            } else if word == 0 {
                return Err(DecodeError::IdZero);
            }
            let id = IdNumber(word);
            let value = if matches!(kind, Kind::Result) { Decoded::Result(id) } else { Decoded::Id(id) };
            self.fields.push(Field { word: at, operand, value });
            at += 1;
        }
        let next = self.walk.next_operand();
        self.is_open_ended = next.is_some();
        match next {
            Some(operand) if operand.quantifier == Quantifier::One => Err(DecodeError::MissingWords),
            _ => Ok(entry),
        }
    }

    /// Returns the literal's length in words. Not inlined, to keep the loop over ids in `decode` short.
    #[inline(never)]
    fn push_literal(
        &mut self,
        operand: &'static Operand,
        words: &[u32],
        at: usize,
    ) -> Result<usize, DecodeError> {
        let (value, length) = self.literal(operand.kind, words, at)?;
        self.fields.push(Field { word: at, operand, value });
        Ok(length)
    }

    /// The operand at `words[at]`, and its length in words.
    #[inline(always)]
    fn literal(&mut self, kind: Kind, words: &[u32], at: usize) -> Result<(Decoded, usize), DecodeError> {
        let word = words[at];
        // A constant's result type or a switch's selector, which decides how its numbers are read.
        let first_operand = || IdNumber(words[1]);
        let number = |number_type: Option<Scalar>| {
            let number_type = number_type.ok_or(DecodeError::UnknownLiteralType)?;
            let literal = words.get(at..at + number_type.word_count()).ok_or(DecodeError::MissingWords)?;
            Ok((Decoded::Number(number_type, literal_bits(literal)), literal.len()))
        };
        let value = match kind {
            Kind::Float => return number(Some(Scalar::F32)),
            Kind::Number => return number(self.number_type(first_operand())),
            Kind::Case => {
                let selector_type = match self.known.get(first_operand().0) {
                    Known::Value(type_id) => self.number_type(type_id),
                    _ => None,
                };
                return number(selector_type.filter(|number| matches!(number, Scalar::Int { .. })));
            }
            Kind::String => {
                let last = words[at..].iter().position(|word| word.to_le_bytes().contains(&0));
                let length = last.ok_or(DecodeError::MissingWords)? + 1;
                return Ok((Decoded::String(length), length));
            }
            Kind::Enum(table) => {
                let enumerant = table.by_value(word).ok_or(DecodeError::UnknownValue(table, word))?;
                self.walk.insert(enumerant.operands);
                Decoded::Enumerant(enumerant)
            }
            Kind::Mask(table) => {
                if table.bits(word).any(|bit| bit.is_none()) || word == 0 && table.by_value(0).is_none() {
                    return Err(DecodeError::UnknownValue(table, word));
                }
                self.walk.insert_mask(table, word);
                Decoded::Mask(table, word)
            }
            Kind::Extended => {
                let set = self.set(IdNumber(words[EXTENDED_SET_WORD])).ok_or(DecodeError::UnknownSet)?;
                let instruction = set.by_value(word);
                if instruction.is_none() && !set.is_non_semantic() {
                    return Err(DecodeError::UnknownValue(set.table().ok_or(DecodeError::UnknownSet)?, word));
                }
                set.expect_operands(instruction, &mut self.walk);
                Decoded::Extended(instruction, word)
            }
            Kind::Operation => {
                let unknown = DecodeError::UnknownValue(&CORE, word);
                let entry = CORE.by_value(word).ok_or(unknown)?;
                self.walk.insert(spec_constant_operation(entry).ok_or(unknown)?);
                Decoded::Operation(entry)
            }
            _ => Decoded::Number(Scalar::U32, word.into()),
        };
        Ok((value, 1))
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
            _ if entry.role == Role::Type => {
                declared_number_type(words).map_or(Known::Other, Known::NumberType)
            }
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

    fn number_type(&self, id: IdNumber) -> Option<Scalar> {
        if let Known::NumberType(scalar) = self.known.get(id.0) { Some(scalar) } else { None }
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
