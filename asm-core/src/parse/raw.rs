//! `!n` and `OpUnknown`, after which the grammar no longer says what an operand is.

use super::operand::OperandError;
use super::{Parser, Reported};
use crate::diagnostic::{Code, Message, Span, starts_line};
use crate::grammar::{EXTENDED_SET_WORD, Entry, Kind, Opcode, Operand, Quantifier, op};
use crate::id::{Id, IdNumber};
use crate::number::{NumberError, Scalar, parse_u32};
use crate::tokenizer::TokenKind;

impl Parser<'_> {
    /// An instruction that does not start with an opcode of the grammar.
    #[cold]
    pub(super) fn unnamed_instruction(&mut self) -> Result<(), Reported> {
        let is_immediate = self.cursor.is(TokenKind::Immediate);
        if !is_immediate && self.cursor.text() != b"OpUnknown" {
            return Err(self.report_not_an_instruction());
        }
        if let Some(result) = self.current.result {
            self.log.error(Code::RESULT_ID, result, || {
                Message::new("an instruction of raw words cannot be assigned to an id")
                    .help("write the id among the operands, in its place in the binary")
            });
            self.cursor.advance();
            return Err(Reported);
        }
        self.listing.has_raw_words = true;
        if !is_immediate {
            return self.unknown_instruction();
        }
        let first_word = self.immediate().or_else(|error| self.fail_operand(Operand::RAW, error))?;
        self.listing.words.push(first_word);
        self.cursor.advance();
        while !self.cursor.at_boundary() {
            self.raw_operand()?;
        }
        Ok(())
    }

    fn unknown_instruction(&mut self) -> Result<(), Reported> {
        self.cursor.advance();
        let Some((opcode, count)) = self.opcode_and_count() else {
            self.log.error(Code::RAW_WORDS, self.current.opcode, || {
                Message::new("expected `OpUnknown(opcode, count)`")
                    .note("both are numbers up to 65535, and the count includes the opcode's own word")
            });
            return Err(Reported);
        };
        let head = self.current.opcode.to(self.cursor.previous());
        self.listing.words.push(opcode.with_count(count));
        let operands = count - 1;
        for found in 0..operands {
            if self.cursor.at_boundary() {
                let text = || format!("a word count of {count} calls for {operands} operands, not {found}");
                self.log.error(Code::MISSING_OPERAND, head, || Message::new(text()));
                return Err(Reported);
            }
            self.raw_operand()?;
        }
        let written = self.next_word();
        if written != count {
            self.log.warning(Code::RAW_WORDS, head, || {
                Message::new(format!("the word count says {count}, but {written} words are written"))
                    .note("`OpUnknown` takes a string for one operand, however many words it fills")
            });
        }
        Ok(())
    }

    fn opcode_and_count(&mut self) -> Option<(Opcode, usize)> {
        let mut number_after = |punctuation: &[u8]| {
            if !self.cursor.eat(punctuation) {
                return None;
            }
            let number = u16::try_from(parse_u32(self.cursor.text()).ok()?).ok()?;
            self.cursor.advance();
            Some(number)
        };
        let opcode = number_after(b"(")?;
        let count = number_after(b",")?;
        (count > 0 && self.cursor.eat(b")")).then_some((Opcode(opcode), count.into()))
    }

    /// The rest of a named instruction, from a `!n` that stands for `replaced`.
    #[cold]
    pub(super) fn raw_rest(
        &mut self,
        entry: &'static Entry,
        replaced: &'static Operand,
        mut result: Option<(Id, Span)>,
    ) -> Result<Option<(Id, Span)>, Reported> {
        let immediate = self.cursor.span();
        self.listing.has_raw_words = true;
        self.warn_if_joined(entry, replaced);
        let wide_cases =
            matches!(self.literal_type(Kind::Case), Ok(Some(selector)) if selector.word_count() == 2);
        let mut narrows = entry.opcode() == op::Switch && wide_cases;
        self.raw_operand()?;
        if let (None, Some(span)) = (result, self.current.result) {
            let type_id = self.ids.id_numbered(IdNumber(self.listing.words[self.current.start + 1]));
            self.current.first_id = type_id.map(|id| (id, immediate));
            result = Some((self.push_id(&entry.operands[1], span, self.current.result_key), span));
        }
        while !self.cursor.at_boundary() {
            self.warn_if_joined(entry, Operand::RAW);
            if self.cursor.is(TokenKind::Word) && std::mem::take(&mut narrows) {
                self.log.warning(Code::RAW_WORDS, self.cursor.span(), || {
                    Message::new("this case takes one word, though the selector needs two")
                        .related(immediate, "after this, every number is one word")
                });
            }
            self.raw_operand()?;
        }
        Ok(result)
    }

    fn warn_if_joined(&mut self, entry: &Entry, operand: &Operand) {
        let span = self.cursor.span();
        let could_be_instruction = self.cursor.is(TokenKind::Immediate)
            && operand.quantifier != Quantifier::One
            && starts_line(self.text, span.start);
        if could_be_instruction {
            self.log.warning(Code::RAW_WORDS, span, || {
                Message::new(format!("this word becomes an operand of the `{}` before it", entry.name))
                    .help("to start an instruction here, write `OpUnknown(opcode, count)`")
            });
        }
    }

    fn raw_operand(&mut self) -> Result<(), Reported> {
        self.raw_value().or_else(|error| self.fail_operand(Operand::RAW, error))?;
        self.cursor.advance();
        Ok(())
    }

    fn raw_value(&mut self) -> Result<(), OperandError> {
        let text = self.cursor.text();
        if self.cursor.is(TokenKind::Immediate) {
            let word = self.immediate()?;
            self.push_word(Operand::RAW, word);
        } else if self.cursor.is(TokenKind::Id) {
            let is_set = self.next_word() == EXTENDED_SET_WORD
                && self.current.entry.is_some_and(|entry| entry.opcode().is_extended());
            let id = self.id(Operand::RAW);
            self.ids[id].may_be_defined_elsewhere |= self.current.entry.is_none();
            if is_set {
                self.current_set()?;
            }
        } else if self.cursor.is(TokenKind::String) {
            self.string(Operand::RAW)?;
        } else if self.at_input() {
            self.input(Operand::RAW)?;
        } else {
            let number_type = match text {
                _ if text.contains(&b'.') => Scalar::F32,
                [b'-', ..] => Scalar::I32,
                _ => Scalar::U32,
            };
            self.number(Operand::RAW, number_type).map_err(|error| match error {
                OperandError::Number(_, NumberError::Malformed) => OperandError::WrongKind,
                other => other,
            })?;
        }
        Ok(())
    }

    fn immediate(&self) -> Result<u32, OperandError> {
        let digits = &self.cursor.text()[1..];
        let is_minus_zero = || Scalar::I32.parse(digits) == Ok(0);
        parse_u32(digits).or_else(|error| {
            if is_minus_zero() { Ok(0) } else { Err(OperandError::Number(Scalar::U32, error)) }
        })
    }
}
