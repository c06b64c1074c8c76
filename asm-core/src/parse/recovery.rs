//! Reports an error and finds the next instruction, so that one mistake gives one message.

use super::operand::{OperandError, StringError};
use super::undefined::{EarlyUse, Need};
use super::{Parser, Reported, messages, unescape};
use crate::diagnostic::{Code, Message, Span, nearest, printable, quoted, starts_line};
use crate::grammar::{CORE, Entry, Kind, Opcode, Operand, Set, op};
use crate::number::NumberError;
use crate::tokenizer::{TokenKind, is_name_byte};

/// An opcode that the grammar lacks, so that the checks assume nothing about an instruction that has it.
const UNKNOWN_OPCODE: Opcode = Opcode(0xffff);

impl Parser<'_> {
    /// Leaves a stand-in for the failed instruction, which still defines its id.
    #[cold]
    pub(super) fn recover(&mut self, first_token: Span) {
        self.listing.words.truncate(self.current.start);
        self.listing.kinds.truncate(self.current.start);
        let opcode = self.current.entry.map_or_else(|| self.guess_opcode(), Entry::opcode);
        self.listing.words.push(opcode.with_count(1));
        if let Some(span) = self.current.result {
            let id = self.ids.id_without_key(self.text, span);
            self.ids[id].define(span);
            match self.current.first_id.filter(|_| self.current.entry.is_some_and(Entry::has_result_type)) {
                Some((type_id, _)) => self.ids[id].set_value_type(type_id),
                None => self.ids[id].is_unknowable = true,
            }
        }
        if self.cursor.span() == first_token {
            self.skip_token();
        }
        while !self.cursor.at_boundary() && !self.at_misspelt_instruction() {
            self.skip_token();
        }
    }

    /// Recognizes a misspelt `OpCapability` or `OpExtension`, so that the checks do not also report what it declares as
    /// missing. They normally go by the section of an unknown opcode, but a text that is yet to be placed has no sections.
    fn guess_opcode(&self) -> Opcode {
        let entries = [op::Capability, op::Extension].into_iter().filter_map(Opcode::entry);
        let names = entries.map(|entry| entry.name).filter(|_| self.options.will_be_placed);
        let near = nearest(self.slice(self.current.opcode), names);
        near.and_then(|name| CORE.by_name(name.as_bytes())).map_or(UNKNOWN_OPCODE, Entry::opcode)
    }

    pub(super) fn skip_token(&mut self) {
        if self.cursor.is(TokenKind::Id) {
            self.ids.id_without_key(self.text, self.cursor.span());
        } else if self.runs_past_its_line() {
            // After a missing quote, strings and code are swapped in the rest of the file. Tokenize it again from the next line.
            return self.cursor.restart_at(self.cursor.line_end());
        }
        self.cursor.advance();
    }

    fn runs_past_its_line(&mut self) -> bool {
        let text = self.cursor.text();
        let is_string = self.cursor.is(TokenKind::String);
        text.contains(&b'\n') && !(is_string && unescape(text, &mut self.scratch).is_ok())
    }

    /// Whether the current token looks like a mistyped start of an instruction.
    #[cold]
    pub(super) fn at_misspelt_instruction(&self) -> bool {
        let text = self.cursor.text();
        let looks_like_one = if self.cursor.is(TokenKind::Id) {
            self.at_id_without_equals()
        } else {
            let starts_like_one = matches!(
                text,
                [b'o' | b'O', b'p' | b'P', ..] | [b'%'] | [b'%', .., b':'] | [b'/', b'/' | b'*', ..]
            );
            self.cursor.is(TokenKind::Word)
                && (starts_like_one || text.contains(&b'=') || with_op_prefix(text).is_some())
        };
        looks_like_one && starts_line(self.text, self.cursor.span().start)
    }

    #[cold]
    pub(super) fn report_result_mismatch(&mut self, entry: &'static Entry) -> Reported {
        let name = entry.name;
        let opcode = self.current.opcode;
        let before = self.cursor.before_previous();
        let is_lone_id_before = self.slice(before).starts_with(b"%")
            && starts_line(self.text, before.start)
            && !starts_line(self.text, opcode.start);
        match self.current.result {
            Some(result) => self.log.error(Code::RESULT_ID, result, || {
                let assignment = [&self.text[result.range()], b" ="].concat();
                Message::new(format!("`{name}` has no result"))
                    .help(format!("remove {}", quoted(&assignment)))
            }),
            // The instruction before had room for one more id, and took it.
            None if is_lone_id_before => self.report_missing_equals(before),
            None => {
                // In `OpLabel %top`, the result is there, in the wrong place.
                let first = self.cursor.span();
                let is_id = self.cursor.is(TokenKind::Id) && !self.cursor.at_boundary();
                let id =
                    (is_id && !entry.has_result_type()).then(|| self.ids.id_without_key(self.text, first));
                let is_new_id = id.is_some_and(|id| !self.ids[id].is_defined());
                self.current.result = is_new_id.then_some(first);
                self.log.error(Code::RESULT_ID, opcode, || {
                    Message::new(format!("`{name}` needs a result id"))
                        .help(format!("write `%name = {name}`"))
                });
            }
        }
        Reported
    }

    #[cold]
    pub(super) fn report_not_an_instruction(&mut self) -> Reported {
        let span = self.cursor.span();
        let text = self.cursor.text();
        let has_result = self.current.result.is_some();
        let is_word = self.cursor.is(TokenKind::Word);
        let equals = text.iter().position(|&byte| byte == b'=').filter(|_| is_word && !has_result);
        if has_result && (self.cursor.at_end() || self.cursor.next_is(TokenKind::Equals)) {
            self.log.error(Code::EXPECTED_INSTRUCTION, self.cursor.previous(), || {
                Message::new("expected an opcode after `=`")
            });
            return Reported;
        } else if let Some(equals) = equals {
            self.report_joined_equals(equals);
        } else if !has_result && self.at_id_without_equals() {
            self.report_missing_equals(span);
            self.cursor.advance();
        } else if let (false, [b'%', name @ .., b':']) = (has_result, text)
            && !name.is_empty()
            && name.iter().all(is_name_byte)
        {
            self.current.result = Some(Span { end: span.end - 1, ..span });
            self.log.error(Code::EXPECTED_INSTRUCTION, span, || {
                Message::new("a label is an instruction like any other")
                    .suggest(format!("%{} = OpLabel", name.escape_ascii()))
            });
        } else if matches!(text, [b'/', b'/' | b'*', ..] | [b'#', ..]) && !self.at_input() {
            self.log.error(Code::EXPECTED_INSTRUCTION, span, || messages::not_an_instruction(text));
            self.cursor.restart_at(self.cursor.line_end());
            return Reported;
        } else if self.cursor.is(TokenKind::Opcode)
            || is_word && text.iter().all(is_name_byte) && text[0].is_ascii_alphabetic()
        {
            self.log.error(Code::UNKNOWN_OPCODE, span, || messages::unknown_opcode(text));
        } else {
            self.log.error(Code::EXPECTED_INSTRUCTION, span, || messages::not_an_instruction(text));
        }
        self.skip_token();
        Reported
    }

    /// `%a=OpLabel`, `%a= OpLabel` or `%a =OpLabel`.
    fn report_joined_equals(&mut self, equals: usize) {
        let span = self.cursor.span();
        let text = self.cursor.text();
        self.log.error(Code::EXPECTED_INSTRUCTION, span, || {
            let spaced = [&text[..equals], b" = ", &text[equals + 1..]].concat();
            Message::new("`=` needs a space on each side")
                .suggest(printable(String::from_utf8_lossy(&spaced).trim().as_bytes()))
        });
        let before_equals = Span { end: span.start + equals as u32, ..span };
        let name = if equals == 0 { self.cursor.previous() } else { before_equals };
        self.current.result = Some(name).filter(|name| self.slice(*name).starts_with(b"%"));
        if equals + 1 == text.len() && self.cursor.next_is(TokenKind::Opcode) {
            self.cursor.advance();
        }
    }

    /// `%a OpLabel` or `%a =OpLabel`.
    fn at_id_without_equals(&self) -> bool {
        self.cursor.is(TokenKind::Id)
            && (self.cursor.next_is(TokenKind::Opcode) || self.cursor.next_text().starts_with(b"="))
    }

    fn report_missing_equals(&mut self, result: Span) {
        self.current.result = Some(result);
        self.log.error(Code::EXPECTED_INSTRUCTION, result, || {
            let assignment = quoted(&[&self.text[result.range()], b" ="].concat());
            Message::new("expected `=` after the result id, with a space on each side")
                .help(format!("write {assignment} before the opcode"))
        });
    }

    #[cold]
    pub(super) fn report_extra_operand(&mut self) -> Reported {
        let span = self.cursor.span();
        let text = self.cursor.text();
        let current = &self.current;
        let may_be_opcode = self.at_opcode_input();
        self.log.error(Code::EXTRA_OPERAND, span, || {
            let message = messages::with_signature(messages::extra_operand(text, current), current);
            if may_be_opcode { message.help("if it is an opcode, write `_ =` before it") } else { message }
        });
        Reported
    }

    pub(super) fn fail_operand<T>(
        &mut self,
        operand: &'static Operand,
        error: OperandError,
    ) -> Result<T, Reported> {
        self.report_operand(operand, error).and(Err(Reported))
    }

    /// Reports the error and skips the token. Succeeds if the remaining operands can still be read.
    #[cold]
    pub(super) fn report_operand(
        &mut self,
        operand: &'static Operand,
        error: OperandError,
    ) -> Result<(), Reported> {
        let span = self.cursor.span();
        let text = self.cursor.text();
        self.current.unmet = Some((operand, span));
        let current = &self.current;
        let mut can_resume = false;
        match error {
            OperandError::Absent => return Err(self.report_absent(operand)),
            OperandError::WrongKind if operand.kind.is_id() && text.starts_with(b"%") => {
                self.log.error(Code::BAD_ID, span, || messages::bad_id(text));
            }
            OperandError::WrongKind => self.log.error(Code::WRONG_OPERAND, span, || {
                messages::with_signature(messages::wrong_kind(operand, text, current), current)
            }),
            OperandError::Number(number_type, error) => {
                can_resume = error == NumberError::OutOfRange;
                let code = if can_resume { Code::OUT_OF_RANGE } else { Code::BAD_NUMBER };
                self.log.error(code, span, || messages::number_error(number_type, error, text));
            }
            OperandError::Name(table, part) => {
                let name = self.slice(part);
                let has_parameters = || table.entries.iter().any(|entry| !entry.operands.is_empty());
                can_resume =
                    !self.log.is_full() && !has_parameters() && nearest(name, table.names()).is_some();
                let shown = if name.is_empty() { span } else { part };
                self.log.error(Code::UNKNOWN_NAME, shown, || {
                    messages::unknown_name(table, operand, name, current)
                });
            }
            OperandError::Extended(set) => self.report_extended(set),
            OperandError::Import => {
                let name = &self.scratch;
                self.log.error(Code::UNKNOWN_NAME, span, || {
                    messages::unlisted_set(name, "declare any other set with `OpExtInstImport`")
                })
            }
            OperandError::Operation => {
                self.log.error(Code::UNKNOWN_NAME, span, || messages::unknown_operation(text))
            }
            OperandError::String(error) => {
                let shown = match error {
                    StringError::TouchesWord(offset) => Span { start: span.start + offset as u32, ..span },
                    _ => Span::new(span.range().start..self.cursor.line_end().min(span.range().end)),
                };
                self.log.error(Code::BAD_STRING, shown, || messages::string_error(error));
            }
            OperandError::Context(need, id, span) => self.early_uses.push(EarlyUse { need, id, span }),
            OperandError::Input(reason) => {
                self.log.error(Code::BAD_INPUT, span, || messages::refused_input(reason))
            }
            OperandError::Open => can_resume = true,
            OperandError::Consequence | OperandError::Passed | OperandError::Ended => {}
        }
        if !self.cursor.at_boundary() {
            self.skip_token();
        }
        if can_resume { Ok(()) } else { Err(Reported) }
    }

    fn report_absent(&mut self, operand: &'static Operand) -> Reported {
        let span = self.cursor.span();
        let text = self.cursor.text();
        let current = &self.current;
        let is_name_with_op = self.cursor.is(TokenKind::Opcode)
            && matches!(operand.kind, Kind::Operation | Kind::Extended)
            && !starts_line(self.text, span.start);
        if is_name_with_op {
            self.log.error(Code::UNKNOWN_NAME, span, || {
                Message::new(format!("{} is written without `Op`", operand.description()))
                    .suggest(printable(&text[2..]))
            });
            self.cursor.advance();
        } else {
            self.log.error(Code::MISSING_OPERAND, current.opcode, || {
                messages::with_signature(messages::missing_operand(operand, current), current)
            });
        }
        Reported
    }

    fn report_extended(&mut self, set: Set) {
        let span = self.cursor.span();
        let text = self.cursor.text();
        match self.current.set_id {
            // The import is the likely cause, however many instructions use it.
            Some((id, span)) if set == Set::Unlisted && !text[0].is_ascii_digit() => {
                self.early_uses.push(EarlyUse { need: Need::Names, id, span });
            }
            _ => self.log.error(Code::UNKNOWN_NAME, span, || messages::unknown_extended(set, text)),
        }
    }
}

/// The opcode that `name` is, once `Op` is put before it.
pub(super) fn with_op_prefix(name: &[u8]) -> Option<&'static Entry> {
    (name.len() < 100).then(|| CORE.by_name(&[b"Op", name].concat()))?
}
