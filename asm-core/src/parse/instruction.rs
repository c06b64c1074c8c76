//! Reads one instruction: its result, its opcode, then whatever operands the grammar expects.

use super::id_key::IdKey;
use super::operand::OperandError;
use super::{Detail, Parser, Reported, StatementForm, TypeFact, messages};
use crate::binary::MAX_INSTRUCTION_WORDS;
use crate::diagnostic::{Check, Code, Message, Span, quoted, starts_line};
use crate::grammar::{Entry, Kind, Operand, Quantifier, Role, WordKind, op};
use crate::id::Id;
use crate::number::{FloatFormat, Scalar};
use crate::tokenizer::TokenKind;

impl Parser<'_> {
    /// On failure the instruction is abandoned. Its error is in the log, or will be by the end of the text.
    /// Under [`Choices::Open`](super::Choices::Open) it may have no error, and only wait for the values of its inputs.
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Result<StatementForm, Reported> {
        if self.cursor.next_is(TokenKind::Equals) && !self.cursor.is(TokenKind::Opcode) {
            self.current.result = Some(self.cursor.span());
            self.current.result_key = self.cursor.id_key();
            if !self.cursor.is(TokenKind::Id) && !self.at_input_id() {
                self.other_result();
            }
            self.cursor.advance();
            self.cursor.advance();
        }
        self.current.opcode = self.cursor.span();
        let entry = match self.cursor.opcode() {
            Some(entry) => entry,
            None if self.at_opcode_input() => self.opcode_input()?,
            None => return self.unnamed_instruction().map(|()| StatementForm::Raw),
        };
        self.cursor.advance();
        self.current.entry = Some(entry);
        self.check_opcode(entry)?;

        self.listing.words.push(0);
        let result = self.operands(entry)?;
        let count = self.next_word();
        if count > MAX_INSTRUCTION_WORDS {
            self.log.error(Code::LIMIT, self.current.opcode, || messages::too_long(entry, count));
            return Err(Reported);
        }
        self.listing.words[self.current.start] = entry.opcode().with_count(count);
        if let Some((id, span)) = result {
            self.define(entry, id, span)?;
        }
        Ok(StatementForm::Named)
    }

    /// Handles a token before `=` that is not an id.
    #[cold]
    fn other_result(&mut self) {
        let span = self.cursor.span();
        let text = self.cursor.text();
        if self.takes_choices() && text == b"_" {
            // `_ =` marks the start of an instruction whose opcode could be taken for an operand of the one before.
            self.current.result = None;
            self.current.has_blank_result = true;
        } else if self.at_input() {
            self.log.error(Code::BAD_INPUT, span, || {
                messages::refused_input("a whole module numbers its own ids")
            });
        } else {
            self.log.error(Code::BAD_ID, span, || messages::bad_id(text));
        }
    }

    #[inline(always)]
    fn check_opcode(&mut self, entry: &'static Entry) -> Result<(), Reported> {
        let opcode = self.current.opcode;
        if let Some(needed) = entry.gate()
            && let Some(chosen) = self.options.version
            && needed > chosen.version
        {
            self.log.error(Code::OPCODE_VERSION, opcode, || chosen.too_old_for(entry.name, needed));
            return Err(Reported);
        }
        match (self.current.result, entry.result_word()) {
            (Some(_), Some(_)) | (None, None) => Ok(()),
            _ => Err(self.report_result_mismatch(entry)),
        }
    }

    /// Returns the result id. It is looked up when the walk reaches its word, so ids are numbered in binary order.
    #[inline(always)]
    fn operands(&mut self, entry: &'static Entry) -> Result<Option<(Id, Span)>, Reported> {
        let mut result = None;
        let mut has_no_error = true;
        self.walk.start(entry.operands);
        while let Some(operand) = self.walk.next_operand() {
            if let (Kind::Result, Some(span)) = (operand.kind, self.current.result) {
                result = Some((self.push_id(operand, span, self.current.result_key), span));
                continue;
            }
            let error = if self.cursor.at_boundary() {
                if operand.quantifier != Quantifier::One {
                    break;
                }
                OperandError::Absent
            } else if self.cursor.is(TokenKind::Immediate) {
                return self.raw_rest(entry, operand, result);
            } else {
                match self.operand(operand) {
                    Ok(()) => continue,
                    Err(OperandError::Ended) => break,
                    Err(OperandError::Passed) => return Err(Reported),
                    Err(error) if !self.at_misspelt_instruction() => error,
                    Err(_) if operand.quantifier == Quantifier::One => OperandError::Absent,
                    Err(_) => break,
                }
            };
            self.report_operand(operand, error)?;
            has_no_error = false;
        }
        let ends = self.cursor.at_boundary() || self.cursor.is(TokenKind::Immediate);
        if !ends
            && !self.ends_by_choice()?
            && !starts_line(self.text, self.cursor.span().start)
            && !self.at_misspelt_instruction()
        {
            return Err(self.report_extra_operand());
        }
        if has_no_error { Ok(result) } else { Err(Reported) }
    }

    #[inline(always)]
    pub(super) fn push_id(&mut self, operand: &'static Operand, span: Span, key: IdKey) -> Id {
        let id = self.ids.id(self.text, span, key);
        self.push_known_id(operand, id);
        id
    }

    #[inline(always)]
    pub(super) fn push_known_id(&mut self, operand: &'static Operand, id: Id) {
        if self.options.detail == Detail::Words {
            return self.listing.words.push(self.ids.number(id).0);
        }
        let is_raw = matches!(operand.kind, Kind::Raw);
        self.listing.start_operand(if is_raw { WordKind::RawId } else { WordKind::of(operand.kind) });
        self.listing.words.push(id.to_word());
    }

    /// Notes that the words of a literal are about to follow.
    #[inline(always)]
    pub(super) fn start_literal(&mut self, operand: &'static Operand) {
        if self.options.detail == Detail::Operands {
            self.listing.start_operand(WordKind::of(operand.kind));
        }
    }

    /// Remembers what later literals and extended instructions need to know of a result.
    #[inline(always)]
    fn define(&mut self, entry: &'static Entry, id: Id, span: Span) -> Result<(), Reported> {
        if self.ids[id].is_defined() {
            self.report_second_definition(entry, id, span)?;
        }
        self.ids[id].define(span);
        if entry.has_result_type() {
            if let Some((type_id, _)) = self.current.first_id {
                self.ids[id].set_value_type(type_id);
            }
        } else if entry.role == Role::Type {
            self.define_type(entry, id)?;
        } else if entry.opcode() == op::ExtInstImport {
            self.ids[id].as_set = self.current.import;
            self.ids[id].is_unknowable |= self.current.has_input;
        }
        Ok(())
    }

    fn define_type(&mut self, entry: &'static Entry, id: Id) -> Result<(), Reported> {
        let operands = &self.listing.words[self.current.start + 2..];
        let error = match (entry.opcode(), operands) {
            (op::TypeInt | op::TypeFloat, _) if self.current.has_input => {
                self.ids[id].is_unknowable = true;
                return Ok(());
            }
            (op::TypeFloat, &[width, encoding]) => {
                match FloatFormat::encoded_as(encoding).map(FloatFormat::width) {
                    Some(needed) if needed == width => None,
                    Some(needed) => Some(format!("this encoding is {needed} bits wide, not {width}")),
                    None => Some(format!("{encoding} is not a float encoding")),
                }
            }
            (op::TypeInt, [_, _]) | (op::TypeFloat, [_]) => None,
            (op::TypeInt | op::TypeFloat, _) => {
                Some(format!("`{}` has the wrong number of words", entry.name))
            }
            _ => None,
        };
        if let Some(error) = error {
            self.log.error(Code::BAD_TYPE, self.cursor.previous(), || Message::new(error));
            return Err(Reported);
        }
        if entry.is_tracked_type() {
            self.ids.set_type(id, Scalar::declared_by(entry.opcode(), operands));
        }
        Ok(())
    }

    /// Like `spirv-as`, this refuses only what would leave a literal or an instruction name ambiguous.
    #[cold]
    fn report_second_definition(&mut self, entry: &Entry, id: Id, span: Span) -> Result<(), Reported> {
        if self.options.will_be_placed {
            // Placement knows whether the two definitions agree.
            return Ok(());
        }
        let facts = &self.ids[id];
        let name = self.slice(span);
        let message = || Message::defined_twice(&quoted(name), facts.definition().unwrap_or(span));
        let second_type = entry.is_tracked_type() && facts.as_type != TypeFact::NoType;
        if second_type || entry.opcode() == op::ExtInstImport && facts.as_set.is_some() {
            self.log.error(Code::REDEFINED, span, message);
            return Err(Reported);
        }
        if !self.options.will_be_legalized {
            self.log.finding(Check::DuplicateId, span, message);
        }
        Ok(())
    }
}
