//! A module from what the parser made of a text.

use super::{IdRecord, Module, Origin, Record};
use spirv_asm_core::grammar::Set;
use spirv_asm_core::parse::{Ids, Listing, StatementForm};
use spirv_asm_core::target::ChosenVersion;

impl Module {
    /// Each statement becomes one instruction, with the operands that were written.
    /// Raw words stay raw; [`Self::with_raw_words_decoded`] reads them.
    pub fn from_text(listing: Listing, ids: &Ids, version: ChosenVersion) -> Self {
        let Listing { words, kinds, statements, holes, has_raw_words } = listing;
        let records = statements.iter().enumerate().map(|(index, statement)| {
            let end = statements.get(index + 1).map_or(words.len(), |next| next.first_word as usize);
            let range = statement.first_word as usize..end;
            let (origin, is_named) = match statement.form {
                StatementForm::Named => (Origin::Text(statement.span), true),
                StatementForm::Implied => (Origin::ImpliedBy(statement.span), true),
                StatementForm::Raw => (Origin::RawText(statement.span), false),
                StatementForm::Erroneous => (Origin::ErroneousText(statement.span), false),
            };
            let has_raw_operand = has_raw_words && kinds[range.clone()].iter().any(|kind| kind.is_raw());
            Record::new(&words[range.clone()], range.start, origin, is_named && !has_raw_operand)
        });
        let records = records.collect();
        drop(statements);
        let ids = ids.all().map(|id| IdRecord { number: ids.number(id), ..IdRecord::default() }).collect();
        let mut module = Self { holes, has_raw_words, ..Self::new(version, (words, kinds), records, ids) };
        // The parser accepts ids after an instruction of any set, but only a grammar says what they mean.
        if module.unlisted_imports().next().is_some() {
            for handle in module.records.keys() {
                module.records[handle].is_readable &=
                    module.get(handle).extended_set() != Some(Set::Unlisted);
            }
        }
        module
    }

    /// Reads a fragment: a text that continues a function and a block that began before it.
    pub fn from_fragment(listing: Listing, ids: &Ids) -> Self {
        Self { starts_in_function: true, ..Self::from_text(listing, ids, ChosenVersion::DEFAULT) }
    }
}
