//! One instruction, as a view of its words.

use std::fmt;
use std::ops::Range;

use super::{Opcode, Operands, Text, Value};
use crate::decode::{DecodeError, FieldReader, Known, Words};
use crate::disassemble::Printer;
use crate::grammar::Entry;
use crate::id::IdNumber;
use crate::number::push_decimal;

/// An instruction of a module or a text. It borrows from that, not from the iterator, so it can be kept.
///
/// It displays as assembly text. Ids appear as numbers, or with the names that a [`Text`] gives them.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub(super) words: Words<'a>,
    pub(super) entry: Option<&'static Entry>,
    pub(super) text: Option<&'a Text>,
    pub(super) context: Known,
    pub(super) offset: u32,
    pub(super) index: u32,
    /// Whether the decoder could read it to its end.
    pub(super) is_decoded: bool,
}

impl<'a> Instruction<'a> {
    /// The opcode, to compare with the constants in [`op`](super::op).
    #[inline]
    pub fn opcode(&self) -> Opcode {
        Opcode::of(self.words.at(0))
    }

    /// The opcode's name, such as `OpLoad`. `None` if the grammar lacks the opcode.
    #[inline]
    pub fn name(&self) -> Option<&'static str> {
        Some(self.entry?.name)
    }

    /// The id that it defines. `None` also if the grammar lacks the opcode.
    #[inline]
    pub fn result(&self) -> Option<u32> {
        Some(self.words.at(self.entry?.result_word()?))
    }

    /// The id of the result's type.
    #[inline]
    pub fn result_type(&self) -> Option<u32> {
        self.entry?.has_result_type().then(|| self.words.at(1))
    }

    /// The operands after the result and its type, in the order of the binary.
    ///
    /// The parameters of an enumerant or a mask follow it, as do the operands of an extended instruction or an operation.
    #[inline]
    pub fn operands(&self) -> Operands<'a> {
        let skipped = self.entry.and_then(Entry::result_word).unwrap_or(0);
        let operands = self.entry.map_or(&[][..], |entry| &entry.operands[skipped..]);
        Operands(FieldReader::resuming(operands, self.words, 1 + skipped, self.context))
    }

    /// The value of one of the [operands](Self::operands). It reads those before it, so do not loop over indices.
    #[inline]
    pub fn operand(&self, index: usize) -> Option<Value<'a>> {
        Some(self.operands().nth(index)?.value())
    }

    /// Whether the grammar says what each of its words is.
    ///
    /// If not, the instruction has an opcode, an enumerant, a bit, an extended instruction or a type of literal that the
    /// grammar lacks. The words after that are [`Value::Raw`], and may hold ids. An instruction of a `NonSemantic.*` set
    /// always counts as known, since the specification makes all its operands ids.
    #[inline]
    pub fn is_known(&self) -> bool {
        self.is_decoded
    }

    /// All its words, in the machine's byte order. The first holds the word count and the opcode.
    #[inline]
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + DoubleEndedIterator + Clone + use<'a> {
        let words = self.words;
        (0..words.stored.len()).map(move |index| words.at(index))
    }

    /// Its position among the instructions, from 0.
    #[inline]
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// The position of its first word among the module's words. The first instruction's is 5.
    #[inline]
    pub fn word_offset(&self) -> usize {
        self.offset as usize
    }

    /// Its bytes in the input. In a text they reach from its first token to its last.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        match self.text {
            Some(text) => text.place(self.word_offset()).span.range(),
            None => self.word_offset() * 4..(self.word_offset() + self.words.stored.len()) * 4,
        }
    }

    /// The line on which it starts, from 1. In a binary each instruction is one line, as in diagnostics.
    #[inline]
    pub fn line(&self) -> usize {
        self.text.map_or(self.index + 1, |text| text.place(self.word_offset()).line) as usize
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name: &dyn Fn(IdNumber, &mut Vec<u8>) =
            &|id, out| match self.text.and_then(|text| text.id_name(id.0)) {
                Some(name) => out.extend_from_slice(name.as_bytes()),
                None => push_decimal(id.0.into(), out),
            };
        let printer = Printer { name, indent: 0, color: false, hide_controls: true };
        let mut words = Vec::new();
        self.words.append_to(&mut words);
        let mut fields = Vec::new();
        if let Some(entry) = self.entry {
            let mut reader = FieldReader::new(entry, self.words, self.context);
            while !reader.is_at_end()
                && let Ok(operand) = reader.next_operand()
                && let Ok(field) = reader.read(operand, None)
            {
                fields.push(field);
            }
        }
        let mut line = Vec::new();
        match self.entry {
            Some(entry) if self.is_decoded => printer.instruction(entry, &words, &fields, 0, &mut line),
            _ => printer.raw(DecodeError::Unspellable, &words, &fields, &mut line),
        }
        f.pad(&String::from_utf8_lossy(&line))
    }
}

impl fmt::Debug for Instruction<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}` at word {}", self.offset)
    }
}
