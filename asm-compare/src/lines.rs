//! The instructions of both sides as text, in the names of the expected one.

use foldhash::HashMap;

use super::matcher::Matcher;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::disassemble::{BinaryFile, LinePrinter};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::{Id, IdNumber};

pub(super) struct Lines<'a> {
    matcher: &'a Matcher<'a>,
    /// Names the ids that a pass made.
    expected_file: BinaryFile<'a>,
    /// Names the constants that the text has no name for.
    actual_file: BinaryFile<'a>,
    /// The expected id for each actual one. Unlike the matcher's map, it includes implied ids that share a partner.
    partners: HashMap<IdNumber, Id>,
    expected_printer: LinePrinter,
    actual_printer: LinePrinter,
}

impl<'a> Lines<'a> {
    pub fn new(matcher: &'a Matcher<'a>, expected_words: &'a [u32]) -> Self {
        let ids = matcher.expected.module.ids();
        Self {
            matcher,
            expected_file: BinaryFile::new("", expected_words),
            actual_file: BinaryFile::new("", matcher.actual_words),
            partners: ids.filter_map(|id| Some((matcher.partner(id)?, id))).collect(),
            expected_printer: LinePrinter::new(expected_words),
            actual_printer: LinePrinter::new(matcher.actual_words),
        }
    }

    /// An expected instruction as it was written, or disassembled if a pass made it.
    pub fn expected(&mut self, position: usize) -> String {
        let source = self.matcher.expected;
        let Some(instruction) = source.module.at_position(position) else { return String::new() };
        if !instruction.origin().is_implied() {
            return printable(&source.as_written(instruction.span()));
        }
        let ids = instruction.ids().map(|operand| operand.id);
        let names = ids.map(|id| (source.module.number(id), self.name(id))).collect();
        line(&mut self.expected_printer, &collect_vec(instruction.encoded_words()), &names)
    }

    pub fn actual(&mut self, position: usize) -> String {
        let Some(actual) = self.matcher.actual.at_position(position) else { return String::new() };
        let words = self.matcher.encoded(actual);
        let module = self.matcher.actual;
        let mut names = HashMap::default();
        for id in actual.ids().map(|operand| operand.id) {
            if module.definition(id).is_some_and(|definition| definition.opcode() == op::Constant) {
                names.insert(module.number(id), self.actual_file.id_name(module.number(id)));
            }
        }
        for number in words.iter().copied().map(IdNumber) {
            let partner = self.matcher.id_paired_with(number).or(self.partners.get(&number).copied());
            names.extend(partner.map(|id| (number, self.name(id))));
        }
        line(&mut self.actual_printer, words, &names)
    }

    /// The name of an expected id, without its `%`.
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
