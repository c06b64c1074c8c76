//! Reads the operands of one instruction, one at a time and without allocating.

use super::{DecodeError, Decoded, Decoder, Field, Known};
use crate::grammar::{CORE, Entry, Kind, Operand, Quantifier, Table, Walk, spec_constant_operation};
use crate::id::IdNumber;
use crate::number::Scalar;

/// Words of either byte order.
#[derive(Clone, Copy)]
pub struct Words<'w> {
    pub stored: &'w [u32],
    pub is_swapped: bool,
}

impl<'w> Words<'w> {
    #[inline(always)]
    pub fn native(stored: &'w [u32]) -> Self {
        Self { stored, is_swapped: false }
    }

    /// The word in the machine's byte order.
    #[inline(always)]
    pub fn at(self, index: usize) -> u32 {
        if self.is_swapped { self.stored[index].swap_bytes() } else { self.stored[index] }
    }

    #[inline(always)]
    pub fn part(self, start: usize, length: usize) -> Self {
        Self { stored: &self.stored[start..][..length], ..self }
    }

    #[inline]
    pub fn append_to(self, out: &mut Vec<u32>) {
        for index in 0..self.stored.len() {
            out.push(self.at(index));
        }
    }
}

/// Until [`Self::is_at_end`], ask for the next operand and read it. Then [`Self::finish`].
#[derive(Clone)]
pub struct FieldReader<'w> {
    pub words: Words<'w>,
    /// The word at which the next operand starts.
    pub at: usize,
    pub walk: Walk,
    /// The type of the instruction's numbers, or its extended set. With this, it can be read again without a decoder.
    pub context: Known,
}

impl<'w> FieldReader<'w> {
    #[inline(always)]
    pub fn new(entry: &Entry, words: Words<'w>, context: Known) -> Self {
        Self::resuming(entry.operands, words, 1, context)
    }

    /// A reader that expects `operands` from the word `at` on.
    #[inline(always)]
    pub fn resuming(operands: &'static [Operand], words: Words<'w>, at: usize, context: Known) -> Self {
        Self { words, at, walk: Walk::new(operands), context }
    }

    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        self.at >= self.words.stored.len()
    }

    #[inline(always)]
    pub fn next_operand(&mut self) -> Result<&'static Operand, DecodeError> {
        self.walk.next_operand().ok_or(DecodeError::SurplusWords)
    }

    /// Returns the optional operand that could have followed.
    #[inline(always)]
    pub fn finish(&mut self) -> Result<Option<&'static Operand>, DecodeError> {
        match self.walk.next_operand() {
            Some(operand) if operand.quantifier == Quantifier::One => Err(DecodeError::MissingWords),
            next => Ok(next),
        }
    }

    /// A `decoder` supplies the context, and needs words in the machine's byte order. After an error, `at` is unchanged.
    #[inline(always)]
    pub fn read(
        &mut self,
        operand: &'static Operand,
        decoder: Option<&Decoder>,
    ) -> Result<Field, DecodeError> {
        let at = self.at;
        let word = self.words.at(at);
        let value = match operand.kind {
            kind if kind.is_id() && word == 0 => return Err(DecodeError::IdZero),
            Kind::Result => Decoded::Result(IdNumber(word)),
            kind if kind.is_id() => Decoded::Id(IdNumber(word)),
            Kind::Integer => Decoded::Number(Scalar::U32, word.into()),
            Kind::Enum(table) => Decoded::Enumerant(self.enumerant(table, word)?),
            Kind::Mask(table) => {
                self.mask(table, word)?;
                Decoded::Mask(table, word)
            }
            kind => self.rarer_literal(kind, decoder)?,
        };
        self.at += 1;
        Ok(Field { word: at, operand, value })
    }

    /// Passes over an operand of one word, and returns that.
    #[inline(always)]
    pub fn take_word(&mut self) -> u32 {
        self.at += 1;
        self.words.at(self.at - 1)
    }

    /// Finds an enumerant, and expects its parameters next.
    #[inline(always)]
    pub fn enumerant(&mut self, table: &'static Table, word: u32) -> Result<&'static Entry, DecodeError> {
        let enumerant = table.by_value(word).ok_or(DecodeError::UnknownValue(table, word))?;
        self.walk.insert(enumerant.operands);
        Ok(enumerant)
    }

    /// Expects the parameters of a mask's bits next. Most masks have one bit or none, and so are an enumerant.
    #[inline(always)]
    pub fn mask(&mut self, table: &'static Table, word: u32) -> Result<(), DecodeError> {
        if self.enumerant(table, word).is_ok() { Ok(()) } else { self.expect_bits(table, word) }
    }

    #[inline(never)]
    fn expect_bits(&mut self, table: &'static Table, mask: u32) -> Result<(), DecodeError> {
        if mask == 0 || table.bits(mask).any(|bit| bit.is_none()) {
            return Err(DecodeError::UnknownValue(table, mask));
        }
        self.walk.insert_mask(table, mask);
        Ok(())
    }

    /// Leaves `at` on the literal's last word. Not inlined, to keep the loops over operands short.
    #[inline(never)]
    fn rarer_literal(&mut self, kind: Kind, decoder: Option<&Decoder>) -> Result<Decoded, DecodeError> {
        if let (Kind::Number | Kind::Case | Kind::Extended, Some(decoder)) = (kind, decoder) {
            self.context = decoder.context(kind, self.words.stored);
        }
        let word = self.words.at(self.at);
        match (kind, self.context) {
            (Kind::Float, _) => self.number(Scalar::F32),
            (Kind::Number, Known::NumberType(scalar))
            | (Kind::Case, Known::NumberType(scalar @ Scalar::Int { .. })) => self.number(scalar),
            (Kind::Number | Kind::Case, _) => Err(DecodeError::UnknownLiteralType),
            (Kind::String, _) => {
                let has_nul = |word: &u32| word.to_le_bytes().contains(&0);
                let last = self.words.stored[self.at..].iter().position(has_nul);
                let last = last.ok_or(DecodeError::MissingWords)?;
                self.at += last;
                Ok(Decoded::String(last + 1))
            }
            (Kind::Extended, Known::Set(set)) => {
                let instruction = set.by_value(word);
                if instruction.is_none() && !set.is_non_semantic() {
                    return Err(DecodeError::UnknownValue(set.table().ok_or(DecodeError::UnknownSet)?, word));
                }
                set.expect_operands(instruction, &mut self.walk);
                Ok(Decoded::Extended(instruction, word))
            }
            (Kind::Extended, _) => Err(DecodeError::UnknownSet),
            (Kind::Operation, _) => {
                let unknown = DecodeError::UnknownValue(&CORE, word);
                let entry = CORE.by_value(word).ok_or(unknown)?;
                self.walk.insert(spec_constant_operation(entry).ok_or(unknown)?);
                Ok(Decoded::Operation(entry))
            }
            _ => self.number(Scalar::U32),
        }
    }

    fn number(&mut self, scalar: Scalar) -> Result<Decoded, DecodeError> {
        let mut bits = u64::from(self.words.at(self.at));
        if scalar.word_count() == 2 {
            if self.at + 1 == self.words.stored.len() {
                return Err(DecodeError::MissingWords);
            }
            self.at += 1;
            bits |= u64::from(self.words.at(self.at)) << 32;
        }
        Ok(Decoded::Number(scalar, bits))
    }
}
