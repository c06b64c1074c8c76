//! Matches written instructions with binary ones, pairing their ids one to one on the way.

use foldhash::HashMap;

use crate::binary::{Id, instructions};
use crate::decode::{Decoded, Decoder};
use crate::diagnostic::printable;
use crate::disassemble::Printer;
use crate::grammar::Opcode;
use crate::parse::{Ids, Listing, Slot, Value};

pub(super) struct Matcher<'a> {
    pub actual: Vec<&'a [u32]>,
    pub expected: &'a Listing,
    ids: &'a Ids,
    text: &'a [u8],
    decoder: Decoder,
    id_of: Vec<Option<Id>>,
    slot_of: HashMap<Id, Slot>,
    /// The pairs in the order in which they were made, so that they can be undone.
    trail: Vec<(Slot, Id)>,
}

impl<'a> Matcher<'a> {
    pub fn new(module: &'a [u32], expected: &'a Listing, ids: &'a Ids, text: &'a [u8]) -> Self {
        let actual: Vec<_> = instructions(module).map(|(_, words)| words).collect();
        let mut decoder = Decoder::for_module(module);
        for words in &actual {
            if let Ok(entry) = decoder.decode(words) {
                decoder.learn(entry, words);
            }
        }
        Self {
            actual,
            expected,
            ids,
            text,
            decoder,
            id_of: vec![None; ids.len()],
            slot_of: HashMap::default(),
            trail: Vec::new(),
        }
    }

    /// Keeps the pairs of ids only if the instructions match.
    pub fn matches(&mut self, expected: usize, actual: usize) -> bool {
        let mark = self.trail.len();
        let matches =
            expected < self.expected.len() && actual < self.actual.len() && self.try_match(expected, actual);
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
        for (slot, id) in self.trail.drain(mark..) {
            self.id_of[slot.index()] = None;
            self.slot_of.remove(&id);
        }
    }

    fn try_match(&mut self, expected: usize, actual: usize) -> bool {
        let (instruction, actual) = (self.expected.get(expected), self.actual[actual]);
        let mut at = 1;
        instruction.opcode() == Opcode::of(actual[0])
            && instruction.operands().all(|(argument, words)| {
                let length = match argument.value {
                    Value::Id(slot) => actual.get(at).is_some_and(|&id| self.pair(slot, Id(id))).then_some(1),
                    Value::Late => self.late_length(&self.text[argument.span.range()], actual, at),
                    _ => actual[at..].starts_with(words).then_some(words.len()),
                };
                at += length.unwrap_or(0);
                length.is_some()
            })
            && at == actual.len()
    }

    /// Reads a token by the type or the set that the actual instruction has.
    fn late_length(&mut self, token: &[u8], actual: &[u32], at: usize) -> Option<usize> {
        self.decoder.decode(actual).ok()?;
        match self.decoder.fields.iter().find(|field| field.word == at)?.value {
            Decoded::Number(number_type, _) => {
                let mut words = Vec::new();
                number_type.push(number_type.parse(token).ok()?, &mut words);
                actual[at..].starts_with(&words).then_some(words.len())
            }
            Decoded::Extended(_, number) => {
                (self.decoder.set(Id(actual[3]))?.by_name(token)?.value == number).then_some(1)
            }
            _ => None,
        }
    }

    fn pair(&mut self, slot: Slot, id: Id) -> bool {
        if self.id_of[slot.index()].is_none() && !self.slot_of.contains_key(&id) {
            self.id_of[slot.index()] = Some(id);
            self.slot_of.insert(id, slot);
            self.trail.push((slot, id));
        }
        self.id_of[slot.index()] == Some(id)
    }

    /// Takes two instructions that differ for the same one, so that their users can still match.
    pub fn pair_results(&mut self, expected: usize, actual: usize) {
        let words = self.actual[actual];
        let id = Opcode::of(words[0]).entry().and_then(|entry| words.get(entry.result_word()?));
        if let (Some(slot), Some(&id)) = (self.expected.get(expected).result(), id) {
            self.pair(slot, Id(id));
        }
    }

    pub fn finds_run(&mut self) -> bool {
        let length = self.expected.len();
        (0..self.actual.len())
            .any(|start| self.tentatively(|this| (0..length).all(|index| this.matches(index, start + index))))
    }

    /// Where most instructions match, or else where most opcodes do.
    pub fn closest_start(&mut self) -> usize {
        let score = |this: &mut Self, start: usize| {
            let pairs = (0..this.expected.len()).zip(start..this.actual.len());
            let same_opcodes = pairs
                .clone()
                .filter(|&(e, a)| this.expected.get(e).opcode() == Opcode::of(this.actual[a][0]))
                .count();
            (pairs.filter(|&(e, a)| this.matches(e, a)).count(), same_opcodes)
        };
        (0..self.actual.len())
            .rev()
            .max_by_key(|&start| self.tentatively(|this| score(this, start)))
            .unwrap_or(0)
    }

    pub fn expected_line(&self, index: usize) -> String {
        let tokens = self.expected.statements[index].tokens(self.text);
        tokens.map(|(_, span)| printable(&self.text[span.range()])).collect::<Vec<_>>().join(" ")
    }

    /// An id that the text has no name for appears as `%id_7`.
    pub fn actual_line(&mut self, index: usize) -> String {
        let name = |id: Id, out: &mut Vec<u8>| match self.slot_of.get(&id) {
            Some(&slot) => out.extend(&self.ids.name(self.text, slot)[1..]),
            None => out.extend(format!("id_{}", id.0).bytes()),
        };
        let printer = Printer { name, indent: 0, color: false, hide_controls: false };
        let (words, mut line) = (self.actual[index], Vec::new());
        match self.decoder.decode(words) {
            Ok(entry) => printer.instruction(entry, words, &self.decoder.fields, 0, &mut line),
            Err(damage) => printer.raw(damage, words, &self.decoder.fields, &mut line),
        }
        printable(&line)
    }
}
