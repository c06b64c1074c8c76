//! What may stand for an id that the text leaves out: `_`, a number, a string, or the name of an import or of a member.

use super::operand::OperandError;
use super::{Awaits, Detail, Dialect, Ids, Parser, WrittenId, too_long, unescape};
use crate::binary::{MAX_INSTRUCTION_WORDS, push_string};
use crate::compiled_once::sort_by;
use crate::diagnostic::{Code, Span};
use crate::grammar::{EXTENDED_SET_WORD, Kind, Opcode, Operand, Set, kind, op};
use crate::id::Id;
use crate::lookup::{NameHash, NameIndex};
use crate::tokenizer::{TokenKind, is_name_byte};

/// The declarations that the parser adds at the end, each with its key, its id and its first use.
#[derive(Default)]
pub(super) struct Implied {
    all: Vec<(Vec<u8>, Id, Span)>,
    index: NameIndex,
}

impl Implied {
    pub fn id(&mut self, key: &[u8], span: Span, ids: &mut Ids) -> Id {
        let has_key = |position: u32| self.all[position as usize].0 == key;
        if let Some(position) = self.index.get_or_insert(NameHash::of(key), self.all.len() as u32, has_key) {
            return self.all[position as usize].1;
        }
        let id = ids.anonymous();
        self.all.push((key.into(), id, span));
        id
    }

    /// In the order of their keys.
    pub fn take(&mut self) -> Vec<(Vec<u8>, Id, Span)> {
        sort_by(&mut self.all, |a, b| a.0.cmp(&b.0));
        std::mem::take(self).all
    }
}

impl Parser<'_> {
    /// Reads a token that is neither an id nor a literal of the expected kind.
    #[cold]
    pub(super) fn omitted_id(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        let opcode = self.current.entry.map(|entry| entry.opcode());
        let is_set = opcode.is_some_and(Opcode::is_extended) && self.next_word() == EXTENDED_SET_WORD;
        let is_type = matches!(operand.kind, Kind::ResultType) || opcode == Some(op::Function);
        match self.cursor.text() {
            _ if !self.options.will_be_inferred => return Err(OperandError::WrongKind),
            _ if self.at_member_name() && operand.kind.is_id() => {
                self.push_placeholder(operand, WrittenId::Member)
            }
            _ if self.at_member_name() => self.push_hole(operand, Awaits::Member),
            _ if !operand.kind.is_id() => return Err(OperandError::WrongKind),
            b"_" if is_type => self.push_placeholder(operand, WrittenId::Blank),
            _ if is_set && self.cursor.is(TokenKind::String) => return self.named_import(operand),
            _ if self.cursor.is(TokenKind::String) && self.takes_string_id() => {
                return self.string_id(operand);
            }
            _ if !is_type && !is_set && self.at_constant_input() => return self.constant_input(operand),
            _ if !is_type && !is_set && self.at_number_for_id() => {
                self.push_placeholder(operand, WrittenId::Number)
            }
            _ => return Err(OperandError::WrongKind),
        }
        Ok(())
    }

    pub(super) fn at_number_for_id(&self) -> bool {
        self.options.will_be_inferred && (is_number(self.cursor.text()) || self.at_constant_input())
    }

    /// Whether an index is due, and the token is a name or a string.
    #[cold]
    pub(super) fn at_member_name(&self) -> bool {
        let path = self.current.entry.and_then(|entry| entry.opcode().index_path());
        let Some(path) = path.filter(|path| path.words.contains(&self.next_word())) else { return false };
        let text = self.cursor.text();
        // In `OpMemberDecorate %Light Offset 0`, the member has been forgotten.
        let is_decoration = |word| kind::Decoration.by_name(word).is_some();
        let is_next_operand =
            path.words.len() == 1 && is_decoration(text) && !is_decoration(self.cursor.next_text());
        let is_name = matches!(text, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_', _, ..])
            && text.iter().all(is_name_byte)
            && !is_next_operand
            && !self.at_constant_input()
            && !self.at_misspelt_instruction();
        self.options.will_be_inferred
            && self.options.dialect != Dialect::Pattern
            && (is_name || self.cursor.is(TokenKind::String) && unescape(text, &mut Vec::new()).is_ok())
    }

    /// Whether the operand being read may be the id of an `OpString`.
    fn takes_string_id(&self) -> bool {
        match self.current.entry.map(|entry| entry.opcode()) {
            Some(op::Line | op::Source) => true,
            Some(opcode) if opcode.is_extended() && self.next_word() > EXTENDED_SET_WORD => {
                self.current_set().is_ok_and(|set| set.is_none_or(Set::only_describes))
            }
            _ => false,
        }
    }

    fn string_id(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        self.unescape_string()?;
        let span = self.cursor.span();
        let word_count = self.scratch.len() / 4 + 3;
        if word_count > MAX_INSTRUCTION_WORDS {
            let entry = op::String.entry().expect("the grammar has this opcode");
            self.log.error(Code::LIMIT, span, || too_long(entry, word_count));
            return Err(OperandError::Consequence);
        }
        let id = self.strings.id(&self.scratch, span, self.ids);
        self.push_known_id(operand, id);
        Ok(())
    }

    pub(super) fn push_placeholder(&mut self, operand: &'static Operand, written: WrittenId) {
        // The first pass's words are discarded, so placeholders made in it would be ids that nothing uses.
        if self.options.detail == Detail::Words {
            return self.listing.words.push(0);
        }
        let span = self.cursor.span();
        let id = self.ids.placeholder(written, span);
        self.remember_id(self.next_word(), id, span);
        self.push_known_id(operand, id);
    }

    fn named_import(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        unescape(self.cursor.text(), &mut self.scratch).map_err(OperandError::String)?;
        let set = Set::named(&self.scratch);
        let span = self.cursor.span();
        if set == Set::Unlisted || self.scratch.len() / 4 + 3 > MAX_INSTRUCTION_WORDS {
            return Err(OperandError::Import);
        }
        let id = self.named_imports.id(&self.scratch, span, self.ids);
        self.ids[id].as_set = Some(set);
        self.remember_id(EXTENDED_SET_WORD, id, span);
        self.push_known_id(operand, id);
        Ok(())
    }

    /// Declares the imports and the strings that the text has in the place of their ids.
    pub(super) fn declare_quoted(&mut self) {
        for (opcode, quoted) in
            [(op::ExtInstImport, self.named_imports.take()), (op::String, self.strings.take())]
        {
            for (string, id, span) in quoted {
                let mut words = Vec::new();
                push_string(&mut words, &string);
                self.listing.imply(opcode, span, &[id], &words);
            }
        }
    }
}

/// Whether a word is meant as a number. Its type decides whether it is one.
pub fn is_number(word: &[u8]) -> bool {
    let unsigned = word.strip_prefix(b"-").or(word.strip_prefix(b"+")).unwrap_or(word);
    matches!(unsigned, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] | b"inf" | b"nan")
}
