//! What may be typed at a place: whatever the grammar expects there.

mod ids;

use std::ops::Range;

use super::{Document, SymbolClass};
use spirv_asm_core::diagnostic::starts_line;
use spirv_asm_core::grammar::{CORE, Entry, Kind, Set, Table, kind, op, spec_constant_operation};
use spirv_asm_core::parse::CursorContext;
use spirv_asm_core::tokenizer::TokenKind;

/// What may replace the word at the cursor.
pub struct Completions {
    /// That word, which may be empty.
    pub range: Range<usize>,
    /// The likeliest come first.
    pub candidates: Vec<Candidate>,
}

/// One thing that may be typed.
pub struct Candidate {
    pub text: String,
    pub class: SymbolClass,
    /// Its operands or its type, or nothing.
    pub detail: String,
}

impl Candidate {
    fn plain(text: impl Into<String>, class: SymbolClass) -> Self {
        Self { text: text.into(), class, detail: String::new() }
    }

    /// A candidate for the entry's name and one for each alias.
    fn named(entry: &'static Entry, class: SymbolClass) -> impl Iterator<Item = Self> {
        let names = [&entry.name].into_iter().chain(entry.aliases);
        names.map(move |&name| Self { text: name.into(), class, detail: entry.signature() })
    }
}

impl Document {
    /// Every candidate at an offset. Filtering them by the typed prefix is left to the editor.
    pub fn completions(&self, offset: usize) -> Completions {
        let token = self.token_at(offset);
        let token = token.filter(|token| token.range.start < offset || token.kind != TokenKind::Equals);
        let word = token.map_or(offset..offset, |token| token.range.clone());
        let is_free_text =
            self.statements().is_in_comment(offset) || self.text[word.clone()].contains(['\n', '=']);
        let candidates = if is_free_text { Vec::new() } else { self.candidates(&word) };
        Completions { range: self.name_in_mask(word, offset), candidates }
    }

    fn candidates(&self, word: &Range<usize>) -> Vec<Candidate> {
        let context = self.context_at(word.start).filter(|context| context.operand.is_some());
        let mut candidates = context.as_ref().map_or(Vec::new(), |context| self.operands(context, word));
        let before = self.statements().before(word.start).and_then(|statement| statement.up_to(word.start));
        let follows_equals = before.is_some_and(|statement| statement.operation().is_empty());
        let starts_line = starts_line(self.text.as_bytes(), word.start as u32);
        let typed = &self.text[word.clone()];
        if typed.starts_with('%') {
            if starts_line && context.is_none() {
                candidates.extend(self.undefined_names(word));
            }
        } else if follows_equals || starts_line || context.is_none() && typed.starts_with("Op") {
            let mut opcodes = Vec::from_iter(CORE.entries);
            opcodes.retain(|entry| entry.result_word().is_some() || !follows_equals);
            opcodes.sort_by_key(|entry| {
                (entry.result_word().is_some(), entry.opcode().is_from_extension(), entry.name)
            });
            candidates
                .extend(opcodes.into_iter().flat_map(|entry| Candidate::named(entry, SymbolClass::Opcode)));
        }
        candidates
    }

    fn operands(&self, context: &CursorContext, word: &Range<usize>) -> Vec<Candidate> {
        let Some(kind) = context.operand.map(|operand| operand.kind) else { return Vec::new() };
        let string = |name: &str| Candidate::plain(format!("\"{name}\""), SymbolClass::String);
        let sets = || Set::import_names().map(|name| string(&name));
        let infers_set = context.is_set() && self.inferred().is_inferred;
        let typed = &self.text[word.clone()];
        let mut candidates = match (kind, context.opcode.opcode()) {
            (Kind::Extended, _) => {
                let Some(set) = context.set else { return Vec::new() };
                let entries = set.table().map_or(&[][..], |table| table.entries);
                let named = entries.iter().filter(|entry| set.by_name(entry.name.as_bytes()).is_some());
                named.flat_map(|entry| Candidate::named(entry, SymbolClass::ExtendedInstruction)).collect()
            }
            (Kind::Operation, _) => {
                let allowed = CORE.entries.iter().filter(|entry| spec_constant_operation(entry).is_some());
                let names = allowed.map(|entry| &entry.name["Op".len()..]);
                names.map(|name| Candidate::plain(name, SymbolClass::ExtendedInstruction)).collect()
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
            _ if infers_set && typed.starts_with('"') => sets().collect(),
            _ if infers_set => sets().chain(self.ids_for(context, word)).collect(),
            _ if kind.is_id() && !typed.contains('|') => self.ids_for(context, word),
            _ => Vec::new(),
        };
        // A scope or semantics name can stand for an id only if the text is arranged, which creates the constant.
        let table = enumerants(kind).filter(|_| !kind.is_id() || self.inferred().is_arranged);
        let entries = table.into_iter().flat_map(|table| table.entries);
        candidates.splice(..0, entries.flat_map(|entry| Candidate::named(entry, SymbolClass::Enumerant)));
        candidates
    }

    /// The names that are used but not defined, which a new instruction may be about to define.
    fn undefined_names(&self, word: &Range<usize>) -> Vec<Candidate> {
        let mut classes = self.classes();
        let mut candidates = Vec::new();
        for (token, _) in self.statements().ids() {
            if token.range != *word && classes.insert(self.spelling(token), SymbolClass::Value).is_none() {
                candidates.push(Candidate::plain(self.spelling(token), SymbolClass::Value));
            }
        }
        candidates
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
