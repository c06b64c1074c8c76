//! Matches written instructions with binary ones, pairing their ids one to one on the way.

use foldhash::HashMap;

use crate::diagnostic::printable;
use crate::disassemble::LinePrinter;
use crate::grammar::WordKind;
use crate::id::{Id, IdNumber};
use crate::lookup::DenseMap;
use crate::module::{Instruction, Module, Source};

/// Instructions go by their positions among the expected or the actual ones.
pub(super) struct Matcher<'a> {
    pub expected: Source<'a>,
    pub actual: &'a Module,
    /// The binary of `actual`. Ids pair by number, so that a name also matches an id in an unknown instruction.
    actual_words: &'a [u32],
    printer: Option<LinePrinter>,
    number_of: DenseMap<Id, Option<IdNumber>>,
    id_of: HashMap<IdNumber, Id>,
    /// The pairs in the order in which they were made, so that they can be undone.
    trail: Vec<(Id, IdNumber)>,
}

impl<'a> Matcher<'a> {
    pub fn new(expected: Source<'a>, actual: &'a Module, actual_words: &'a [u32]) -> Self {
        let number_of = DenseMap::filled(expected.module.id_count(), None);
        Self {
            expected,
            actual,
            actual_words,
            printer: None,
            number_of,
            id_of: HashMap::default(),
            trail: Vec::new(),
        }
    }

    /// How many instructions are expected, and how many there are.
    pub fn lengths(&self) -> (usize, usize) {
        (self.expected.module.instructions().len(), self.actual.instructions().len())
    }

    pub fn instructions(&self, expected: usize, actual: usize) -> Option<(Instruction<'a>, Instruction<'a>)> {
        self.expected.module.at_position(expected).zip(self.actual.at_position(actual))
    }

    /// Keeps the pairs of ids only if the instructions match.
    pub fn matches(&mut self, expected: usize, actual: usize) -> bool {
        let mark = self.trail.len();
        let matches = self
            .instructions(expected, actual)
            .is_some_and(|(expected, actual)| self.try_match(expected, actual));
        if !matches {
            self.undo_to(mark);
        }
        matches
    }

    /// Runs `trial`, then forgets the pairs that it made.
    pub fn tentatively<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.trail.len();
        let outcome = trial(self);
        self.undo_to(mark);
        outcome
    }

    fn undo_to(&mut self, mark: usize) {
        for (id, number) in self.trail.drain(mark..) {
            self.number_of[id] = None;
            self.id_of.remove(&number);
        }
    }

    fn encoded(&self, actual: Instruction<'_>) -> &'a [u32] {
        &self.actual_words[actual.span().range().start / 4..][..actual.words().len()]
    }

    fn try_match(&mut self, expected: Instruction<'_>, actual: Instruction<'_>) -> bool {
        let actual_words = self.encoded(actual);
        let mut at = 1;
        expected.opcode() == actual.opcode()
            && expected.operands().all(|operand| {
                let length = match (operand.id(), expected.hole(operand)) {
                    (Some(id), _) => actual_words
                        .get(at)
                        .is_some_and(|&number| self.pair(id, IdNumber(number)))
                        .then_some(1),
                    (_, Some(hole)) => {
                        self.match_in_context(&self.expected.as_written(hole.span), actual, at)
                    }
                    _ => actual_words[at..].starts_with(operand.words).then_some(operand.words.len()),
                };
                at += length.unwrap_or(0);
                length.is_some()
            })
            && at == actual_words.len()
    }

    /// Reads a token by the type or the set that the actual instruction has. Returns its length in words if it matches.
    fn match_in_context(&self, token: &[u8], actual: Instruction<'_>, at: usize) -> Option<usize> {
        let operand = actual.operand_at(at).filter(|_| actual.is_readable())?;
        let mut words = Vec::new();
        match operand.kind {
            WordKind::TypedNumber => {
                let number_type = self.actual.number_type(self.actual.type_of_literals(actual)?)?;
                number_type.push(number_type.parse(token).ok()?, &mut words);
            }
            WordKind::Extended => words.push(actual.extended_set()?.by_name(token)?.value),
            _ => return None,
        }
        (words == operand.words).then_some(words.len())
    }

    fn pair(&mut self, id: Id, number: IdNumber) -> bool {
        if self.number_of[id].is_none() && !self.id_of.contains_key(&number) {
            self.number_of[id] = Some(number);
            self.id_of.insert(number, id);
            self.trail.push((id, number));
        }
        self.number_of[id] == Some(number)
    }

    /// Takes two instructions that differ for the same one, so that their users can still match.
    pub fn pair_results(&mut self, expected: usize, actual: usize) {
        let results = self
            .instructions(expected, actual)
            .and_then(|(expected, actual)| expected.result().zip(actual.result()));
        if let Some((id, actual_id)) = results {
            self.pair(id, self.actual.number(actual_id));
        }
    }

    pub fn expected_line(&self, position: usize) -> String {
        let span = self.expected.module.at_position(position).map(Instruction::span);
        printable(&self.expected.as_written(span.unwrap_or_default()))
    }

    /// An id that the text has no name for appears as `%id_7`.
    pub fn actual_line(&mut self, position: usize) -> String {
        let Some(words) = self.actual.at_position(position).map(|actual| self.encoded(actual)) else {
            return String::new();
        };
        let name = |number: IdNumber, out: &mut Vec<u8>| match self
            .id_of
            .get(&number)
            .and_then(|&id| self.expected.written_name(id))
        {
            Some(name) => out.extend(&name[1..]),
            None => out.extend(format!("id_{}", number.0).bytes()),
        };
        printable(&self.printer.get_or_insert_with(|| LinePrinter::new(self.actual_words)).line(words, name))
    }
}
