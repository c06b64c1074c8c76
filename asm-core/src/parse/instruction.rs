//! Reads one instruction: its result, its opcode, then whatever operands the grammar expects.

use super::ids::IdKey;
use super::operand::Mistake;
use super::{Argument, Detail, Failed, Form, Parser, Slot, TypeFact, Value, messages};
use crate::binary::MAX_INSTRUCTION_WORDS;
use crate::diagnostic::{Check, Code, Message, Span, quoted, starts_line};
use crate::grammar::{Entry, Kind, Operand, Quantifier, Role, op};
use crate::number::{FloatFormat, NumberType};
use crate::tokenizer::TokenKind;

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Result<Form, Failed> {
        if self.cursor.next_is(TokenKind::Equals) && !self.cursor.is(TokenKind::Opcode) {
            self.current.result = Some(self.cursor.span());
            self.current.result_key = self.cursor.id_key();
            if !self.cursor.is(TokenKind::Id) && !self.at_input_id() {
                self.report_bad_result();
            }
            self.cursor.advance();
            self.cursor.advance();
        }
        self.current.opcode = self.cursor.span();
        let Some(entry) = self.cursor.opcode() else {
            return self.unnamed_instruction().map(|()| Form::Raw);
        };
        self.cursor.advance();
        self.current.entry = Some(entry);
        self.check_opcode(entry)?;

        self.listing.words.push(0);
        let result = self.operands(entry)?;
        let count = self.listing.words.len() - self.current.start;
        if count > MAX_INSTRUCTION_WORDS {
            self.log.error(Code::LIMIT, self.current.opcode, || messages::too_long(entry, count));
            return Err(Failed);
        }
        self.listing.words[self.current.start] = entry.opcode().with_count(count);
        if let Some((slot, span)) = result {
            self.define(entry, slot, span)?;
        }
        Ok(Form::Named)
    }

    #[inline(always)]
    fn check_opcode(&mut self, entry: &'static Entry) -> Result<(), Failed> {
        let opcode = self.current.opcode;
        if let Some(needed) = entry.gate()
            && let Some(chosen) = self.options.version
            && needed > chosen.version
        {
            self.log.error(Code::OPCODE_VERSION, opcode, || chosen.too_old_for(entry.name, needed));
            return Err(Failed);
        }
        match (self.current.result, entry.result_word()) {
            (Some(_), Some(_)) | (None, None) => Ok(()),
            _ => Err(self.report_result_mismatch(entry)),
        }
    }

    /// Returns the result id, which takes its number when its place in the binary comes.
    #[inline(always)]
    fn operands(&mut self, entry: &'static Entry) -> Result<Option<(Slot, Span)>, Failed> {
        let mut result = None;
        let mut is_sound = true;
        self.walk.start(entry.operands);
        while let Some(operand) = self.walk.next() {
            if let (Kind::Result, Some(span)) = (operand.kind, self.current.result) {
                result = Some((self.push_id(operand, span, self.current.result_key), span));
                continue;
            }
            let mistake = if self.cursor.at_boundary() {
                if operand.quantifier != Quantifier::One {
                    break;
                }
                Mistake::Absent
            } else if self.cursor.is(TokenKind::Immediate) {
                return self.raw_rest(entry, operand, result);
            } else {
                match self.operand(operand) {
                    Ok(()) => continue,
                    Err(mistake) if !self.at_misspelt_instruction() => mistake,
                    Err(_) if operand.quantifier == Quantifier::One => Mistake::Absent,
                    Err(_) => break,
                }
            };
            self.report_operand(operand, mistake)?;
            is_sound = false;
        }
        let ends = self.cursor.at_boundary() || self.cursor.is(TokenKind::Immediate);
        if !ends && !starts_line(self.text, self.cursor.span().start) && !self.at_misspelt_instruction() {
            return Err(self.report_extra_operand());
        }
        if is_sound { Ok(result) } else { Err(Failed) }
    }

    #[inline(always)]
    pub(super) fn push_id(&mut self, operand: &'static Operand, span: Span, key: IdKey) -> Slot {
        let slot = self.ids.slot(self.text, span, key);
        self.push_slot(operand, span, slot);
        slot
    }

    #[inline(always)]
    pub(super) fn push_slot(&mut self, operand: &'static Operand, span: Span, slot: Slot) {
        self.record(operand, span, Value::Id(slot));
        self.listing.words.push(self.ids.number(slot).0);
    }

    /// Notes that the words of an operand are about to follow.
    #[inline(always)]
    pub(super) fn record(&mut self, operand: &'static Operand, span: Span, value: Value) {
        if self.options.detail == Detail::Arguments {
            let word = self.listing.words.len() as u32;
            self.listing.arguments.push(Argument { operand, span, word, value });
        }
    }

    /// Remembers what later literals and extended instructions need to know of a result.
    #[inline(always)]
    fn define(&mut self, entry: &'static Entry, slot: Slot, span: Span) -> Result<(), Failed> {
        if self.ids[slot].is_defined() {
            self.report_second_definition(entry, slot, span)?;
        }
        self.ids[slot].define(span);
        if entry.has_result_type() {
            if let Some((type_slot, _)) = self.current.first_id {
                self.ids[slot].set_value_type(type_slot);
            }
        } else if entry.role == Role::Type {
            self.define_type(entry, slot)?;
        } else if entry.opcode() == op::ExtInstImport {
            self.ids[slot].as_set = self.current.import;
            self.ids[slot].is_open |= self.current.has_input;
        }
        Ok(())
    }

    fn define_type(&mut self, entry: &'static Entry, slot: Slot) -> Result<(), Failed> {
        let operands = &self.listing.words[self.current.start + 2..];
        let problem = match (entry.opcode(), operands) {
            (op::TypeInt | op::TypeFloat, _) if self.current.has_input => {
                self.ids[slot].is_open = true;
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
        if let Some(problem) = problem {
            self.log.error(Code::BAD_TYPE, self.cursor.previous(), || Message::new(problem));
            return Err(Failed);
        }
        if entry.is_tracked_type() {
            let number = NumberType::declared_by(entry.opcode(), operands);
            self.ids[slot].as_type = number.map_or(TypeFact::Other, TypeFact::Number);
        }
        Ok(())
    }

    /// Like `spirv-as`, this refuses only what would leave a literal or an instruction name ambiguous.
    #[cold]
    fn report_second_definition(&mut self, entry: &Entry, slot: Slot, span: Span) -> Result<(), Failed> {
        if self.options.loose {
            // Placement knows whether the two definitions agree.
            return Ok(());
        }
        let (facts, name) = (&self.ids[slot], self.slice(span));
        let message = || {
            Message::new(format!("{} is defined twice", quoted(name)))
                .label("second definition")
                .related(facts.definition().unwrap_or(span), "first defined here")
        };
        let second_type = entry.is_tracked_type() && facts.as_type != TypeFact::NoType;
        if second_type || entry.opcode() == op::ExtInstImport && facts.as_set.is_some() {
            self.log.error(Code::REDEFINED, span, message);
            return Err(Failed);
        }
        self.log.finding(Check::DuplicateId, span, message);
        Ok(())
    }
}
