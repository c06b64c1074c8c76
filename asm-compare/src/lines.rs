//! The instructions of both sides as text, in the names of the expected one.

use foldhash::HashMap;

use super::matcher::Matcher;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::disassemble::{BinaryFile, LinePrinter};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::NumberMap;

pub(super) struct Lines<'a> {
    matcher: &'a Matcher<'a>,
    /// Names the ids that a pass made.
    expected_file: BinaryFile<'a>,
    /// Names the constants that the text has no name for.
    actual_file: BinaryFile<'a>,
    /// The expected id for each actual one. Unlike the matcher's map, it includes implied ids that share a partner.
    partners: NumberMap<Option<Id>>,
    expected_printer: LinePrinter,
    actual_printer: LinePrinter,
}

impl<'a> Lines<'a> {
    pub fn new(matcher: &'a Matcher<'a>, expected_words: &'a [u32]) -> Self {
        let mut partners = NumberMap::new(matcher.actual_words.len());
        for id in matcher.expected.module.ids() {
            let Some(number) = matcher.partner(id) else { continue };
            *partners.get_mut(number.0) = Some(id);
        }
        Self {
            matcher,
            expected_file: BinaryFile::new("", expected_words),
            actual_file: BinaryFile::new("", matcher.actual_words),
            partners,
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
        let mut names = HashMap::default();
        for operand in instruction.ids() {
            names.insert(source.module.number(operand.id), self.name(operand.id));
        }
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
        for &word in words {
            let Some(id) = self.matcher.id_paired_with(IdNumber(word)).or(self.partners.get(word)) else {
                continue;
            };
            names.insert(IdNumber(word), self.name(id));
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
        Some(name) => out.extend_from_slice(name),
        None => out.extend_from_slice(format!("id_{}", number.0).as_bytes()),
    }))
}
