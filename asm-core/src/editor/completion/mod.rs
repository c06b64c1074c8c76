//! What may be typed at a place: whatever the grammar expects there.

mod ids;

use std::ops::Range;

use super::{Document, Sort};
use crate::diagnostic::starts_line;
use crate::grammar::{CORE, Entry, Kind, Set, Table, kind, op, spec_constant_operation};
use crate::parse::Due;
use crate::tokenizer::TokenKind;

/// What may replace the word at the cursor.
pub struct Completions {
    /// That word, which may be empty.
    pub range: Range<usize>,
    /// The likeliest come first.
    pub candidates: Vec<Candidate>,
}

/// One thing that may be typed.
pub struct Candidate {
    /// As it is typed.
    pub text: String,
    /// What it is.
    pub sort: Sort,
    /// Its operands or its type, or nothing.
    pub detail: String,
}

impl Candidate {
    fn plain(text: impl Into<String>, sort: Sort) -> Self {
        Self { text: text.into(), sort, detail: String::new() }
    }

    /// One for each name of an entry.
    fn named(entry: &'static Entry, sort: Sort) -> impl Iterator<Item = Self> {
        let names = [&entry.name].into_iter().chain(entry.aliases);
        names.map(move |&name| Self { text: name.into(), sort, detail: entry.signature() })
    }
}

impl Document {
    /// The editor narrows them down by what is typed already.
    pub fn completions(&self, offset: usize) -> Completions {
        let token = self
            .token_at(offset)
            .filter(|token| token.range.start < offset || token.kind != TokenKind::Equals);
        let word = token.map_or(offset..offset, |token| token.range.clone());
        let is_free_text =
            self.statements().is_in_comment(offset) || self.text[word.clone()].contains(['\n', '=']);
        let candidates = if is_free_text { Vec::new() } else { self.candidates(&word) };
        Completions { range: self.name_in_mask(word, offset), candidates }
    }

    fn candidates(&self, word: &Range<usize>) -> Vec<Candidate> {
        let due = self.due_at(word.start).filter(|due| due.operand.is_some());
        let mut candidates = due.as_ref().map_or(Vec::new(), |due| self.operands(due, word));
        let before = self.statements().before(word.start).and_then(|it| it.up_to(word.start));
        let follows_equals = before.is_some_and(|it| it.operation().is_empty());
        let starts_line = starts_line(self.text.as_bytes(), word.start as u32);
        let typed = &self.text[word.clone()];
        if typed.starts_with('%') {
            candidates
                .extend(self.undefined_names(word).into_iter().filter(|_| starts_line && due.is_none()));
        } else if follows_equals || starts_line || due.is_none() && typed.starts_with("Op") {
            let mut opcodes = Vec::from_iter(
                CORE.entries.iter().filter(|it| it.result_word().is_some() || !follows_equals),
            );
            opcodes.sort_by_key(|it| (it.result_word().is_some(), it.opcode().is_from_extension(), it.name));
            candidates.extend(opcodes.into_iter().flat_map(|entry| Candidate::named(entry, Sort::Opcode)));
        }
        candidates
    }

    fn operands(&self, due: &Due, word: &Range<usize>) -> Vec<Candidate> {
        let Some(kind) = due.operand.map(|operand| operand.kind) else { return Vec::new() };
        let string = |name: &str| Candidate::plain(format!("\"{name}\""), Sort::String);
        let sets = || Set::import_names().map(|name| string(&name));
        let is_inferred = || self.reading().is_inferred;
        let mut candidates = match (kind, due.opcode.opcode()) {
            (Kind::Extended, _) => {
                let named = due.set.into_iter().flat_map(|set| {
                    let entries = set.table().map_or(&[][..], |table| table.entries).iter();
                    entries.filter(move |entry| set.by_name(entry.name.as_bytes()).is_some())
                });
                named.flat_map(|entry| Candidate::named(entry, Sort::ExtendedInstruction)).collect()
            }
            (Kind::Operation, _) => {
                let allowed = CORE.entries.iter().filter(|entry| spec_constant_operation(entry).is_some());
                allowed
                    .map(|entry| Candidate::plain(&entry.name["Op".len()..], Sort::ExtendedInstruction))
                    .collect()
            }
            (Kind::String, op::ExtInstImport) => sets().collect(),
            (Kind::String, op::Extension) => {
                let entries =
                    kind::Capability.entries.iter().chain(CORE.entries).chain(kind::Decoration.entries);
                let mut names = Vec::from_iter(entries.flat_map(|entry| entry.needs.extensions).copied());
                names.sort_unstable();
                names.dedup();
                names.into_iter().map(string).collect()
            }
            _ if due.is_set() && is_inferred() => match self.text[word.clone()].starts_with('"') {
                true => sets().collect(),
                false => sets().chain(self.ids_for(due, word)).collect(),
            },
            _ if kind.is_id() && !self.text[word.clone()].contains('|') => self.ids_for(due, word),
            _ => Vec::new(),
        };
        // Only arranging makes a constant of the name of a scope.
        let table = enumerants(kind).filter(|_| !kind.is_id() || self.reading().is_arranged);
        let entries = table.into_iter().flat_map(|table| table.entries);
        candidates.splice(..0, entries.flat_map(|it| Candidate::named(it, Sort::Enumerant)));
        candidates
    }

    /// A new instruction may be about to define one of these.
    fn undefined_names(&self, word: &Range<usize>) -> Vec<Candidate> {
        let mut sorts = self.sorts();
        let names = self
            .statements()
            .ids()
            .filter(|(token, _)| token.range != *word)
            .map(|(token, _)| self.spelling(token));
        names
            .filter(|name| sorts.insert(name, Sort::Value).is_none())
            .map(|name| Candidate::plain(name, Sort::Value))
            .collect()
    }
}

/// The names that may stand for an operand.
pub(super) fn enumerants(kind: Kind) -> Option<&'static Table> {
    match kind {
        Kind::Enum(table) | Kind::Mask(table) => Some(table),
        Kind::Scope => Some(&kind::Scope),
        Kind::Semantics => Some(&kind::MemorySemantics),
        _ => None,
    }
}
