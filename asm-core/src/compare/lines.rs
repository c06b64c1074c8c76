//! The instructions of both sides as text, in the names of the expected one.

use foldhash::HashMap;

use super::matcher::Matcher;
use crate::diagnostic::printable;
use crate::disassemble::{BinaryFile, LinePrinter};
use crate::grammar::op;
use crate::id::{Id, IdNumber};

pub(super) struct Lines<'a> {
    matcher: &'a Matcher<'a>,
    /// Names the ids that a pass made.
    expected_file: BinaryFile<'a>,
    /// Names the constants that the text has no name for.
    actual_file: BinaryFile<'a>,
    /// Also of the ids that share their partner.
    partners: HashMap<IdNumber, Id>,
    expected_printer: LinePrinter,
    actual_printer: LinePrinter,
}

impl Lines<'_> {
    pub fn lend<T>(matcher: &Matcher<'_>, then: impl FnOnce(&mut Lines<'_>) -> T) -> T {
        let words = matcher.expected.module.encode_with_blank_header();
        then(&mut Lines {
            matcher,
            expected_file: BinaryFile::new("", &words),
            actual_file: BinaryFile::new("", matcher.actual_words),
            partners: matcher
                .expected
                .module
                .ids()
                .filter_map(|id| Some((matcher.partner(id)?, id)))
                .collect(),
            expected_printer: LinePrinter::new(&words),
            actual_printer: LinePrinter::new(matcher.actual_words),
        })
    }

    /// As it was written, unless a pass made it.
    pub fn expected(&mut self, position: usize) -> String {
        let source = self.matcher.expected;
        let Some(instruction) = source.module.at_position(position) else { return String::new() };
        if !instruction.origin().is_implied() {
            return printable(&source.as_written(instruction.span()));
        }
        let names = instruction.ids().map(|it| (source.module.number(it.id), self.name(it.id))).collect();
        line(&mut self.expected_printer, &Vec::from_iter(instruction.encoded_words()), &names)
    }

    pub fn actual(&mut self, position: usize) -> String {
        let Some(actual) = self.matcher.actual.at_position(position) else { return String::new() };
        let words = self.matcher.encoded(actual);
        let module = self.matcher.actual;
        let constants =
            actual.ids().filter(|it| module.definition(it.id).is_some_and(|it| it.opcode() == op::Constant));
        let constants = constants.map(|it| module.number(it.id)).map(|it| (it, self.actual_file.id_name(it)));
        let partner = |number| self.matcher.id_paired_with(number).or(self.partners.get(&number).copied());
        let paired =
            words.iter().map(|&word| IdNumber(word)).filter_map(|it| Some((it, self.name(partner(it)?))));
        let names = constants.chain(paired).collect();
        line(&mut self.actual_printer, words, &names)
    }

    /// Without its `%`.
    fn name(&self, id: Id) -> Vec<u8> {
        let source = self.matcher.expected;
        match source.written_name_without_percent(id) {
            Some(name) => name.into(),
            None => self.expected_file.id_name(source.module.number(id)),
        }
    }
}

/// An id without a name appears as `%id_7`.
fn line(printer: &mut LinePrinter, words: &[u32], names: &HashMap<IdNumber, Vec<u8>>) -> String {
    printable(&printer.line(words, |number, out| match names.get(&number) {
        Some(name) => out.extend(name),
        None => out.extend(format!("id_{}", number.0).bytes()),
    }))
}
