//! Matches the instructions of two modules, pairing their ids one to one on the way.

use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Role, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, NumberMap};
use spirv_asm_ir::{Instruction, Module, OperandValue, Source};

/// A one-to-one map between expected and actual ids. Its methods name instructions by their positions in the modules.
#[derive(Clone)]
pub struct Matcher<'a> {
    pub expected: Source<'a>,
    pub actual: &'a Module,
    /// The binary of `actual`. Ids pair by number, so that a name also matches an id in an unknown instruction.
    pub(super) actual_words: &'a [u32],
    /// Whether an unnamed type or constant that a pass made may pair with an actual id that has a partner already.
    pub(super) lets_implied_ids_share: bool,
    number_of: DenseMap<Id, Option<IdNumber>>,
    id_of: NumberMap<Option<Id>>,
    /// The expected ids in the order in which they were paired, so that this can be undone.
    trail: Vec<Id>,
}

/// A checkpoint for [`Matcher::undo_to`].
#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

impl Checkpoint {
    pub const START: Self = Self(0);
}

impl<'a> Matcher<'a> {
    pub fn new(expected: Source<'a>, actual: &'a Module, actual_words: &'a [u32]) -> Self {
        Self {
            expected,
            actual,
            actual_words,
            lets_implied_ids_share: false,
            number_of: DenseMap::filled(expected.module.id_count(), None),
            id_of: NumberMap::new(actual_words.len()),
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

    /// Whether two instructions match. Keeps the new pairs of ids only if they do.
    pub fn matches(&mut self, expected: usize, actual: usize) -> bool {
        let Some((expected, actual)) = self.instructions(expected, actual) else { return false };
        self.keeping_on_success(|matcher| matcher.try_match(expected, actual))
    }

    /// Whether all instructions match in their order. Keeps the pairs of ids only then.
    pub fn matches_in_order(&mut self) -> bool {
        let (expected_count, actual_count) = self.lengths();
        expected_count == actual_count && self.all_match((0..actual_count).map(|at| [at, at]))
    }

    /// Takes pairs of an expected and an actual position. Keeps the pairs of ids only if all match.
    pub fn all_match(&mut self, mut positions: impl Iterator<Item = [usize; 2]>) -> bool {
        self.keeping_on_success(|matcher| {
            positions.all(|[expected, actual]| matcher.matches(expected, actual))
        })
    }

    fn keeping_on_success(&mut self, trial: impl FnOnce(&mut Self) -> bool) -> bool {
        let checkpoint = self.checkpoint();
        let matches = trial(self);
        if !matches {
            self.undo_to(checkpoint);
        }
        matches
    }

    /// Runs `trial`, then forgets the pairs that it made.
    pub fn tentatively<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let checkpoint = self.checkpoint();
        let outcome = trial(self);
        self.undo_to(checkpoint);
        outcome
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.trail.len())
    }

    pub fn undo_to(&mut self, checkpoint: Checkpoint) {
        for &id in &self.trail[checkpoint.0..] {
            if let Some(number) = self.number_of[id].take() {
                self.id_of.get_mut(number.0).take_if(|holder| *holder == id);
            }
        }
        self.trail.truncate(checkpoint.0);
    }

    #[inline]
    pub fn partner(&self, expected: Id) -> Option<IdNumber> {
        self.number_of[expected]
    }

    #[inline]
    pub fn id_paired_with(&self, actual: IdNumber) -> Option<Id> {
        self.id_of.get(actual.0)
    }

    pub(super) fn encoded(&self, actual: Instruction<'_>) -> &'a [u32] {
        &self.actual_words[actual.span().range().start / 4..][..actual.words().len()]
    }

    fn try_match(&mut self, expected: Instruction<'_>, actual: Instruction<'_>) -> bool {
        let actual_words = self.encoded(actual);
        let mut at = 1;
        expected.opcode() == actual.opcode()
            && expected.operands().all(|operand| {
                let length = match (operand.id(), expected.hole(operand)) {
                    (Some(id), _) => match self.expected.placeholder(id) {
                        Some(token) => actual.id_at(at).is_some_and(|other| self.stands_for(token, other.id)),
                        None => actual_words.get(at).is_some_and(|&number| self.pair(id, IdNumber(number))),
                    }
                    .then_some(1),
                    _ if self.is_raw_pair(operand, actual, at) => Some(1),
                    (_, Some(hole)) => self.match_in_context(hole.span, actual, at),
                    _ => actual_words[at..].starts_with(operand.words).then_some(operand.words.len()),
                };
                at += length.unwrap_or(0);
                length.is_some()
            })
            && at == actual_words.len()
    }

    /// Whether two words that no grammar explains are the numbers of paired ids.
    fn is_raw_pair(&self, expected: OperandValue<'_>, actual: Instruction<'_>, at: usize) -> bool {
        let is_expected = |id| self.expected.module.number(id).0 == expected.word();
        let are_raw = expected.kind == WordKind::Raw && actual.kinds().get(at) == Some(&WordKind::Raw);
        are_raw && self.id_paired_with(IdNumber(actual.words()[at])).is_some_and(is_expected)
    }

    /// Whether a placeholder matches an id. `_` matches any, and a number matches a constant with that value in every component.
    fn stands_for(&self, token: &[u8], actual: Id) -> bool {
        let has_value = |id| {
            let number_type = self.actual.type_of(id).and_then(|type_id| self.actual.number_type(type_id));
            let bits = number_type.and_then(|number_type| number_type.parse(token).ok());
            bits.is_some() && bits == self.actual.fixed_bits(id)
        };
        match self.actual.definition(actual) {
            _ if token == b"_" => true,
            Some(vector) if vector.opcode() == op::ConstantComposite && vector.first_ids::<1>().is_some() => {
                vector.id_arguments().all(|part| has_value(part.id))
            }
            _ => has_value(actual),
        }
    }

    /// Parses a token with the actual instruction's number type or instruction set. Returns its length in words if it matches.
    fn match_in_context(&self, span: Span, actual: Instruction<'_>, at: usize) -> Option<usize> {
        let token = &self.expected.as_written(span)[..];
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

    /// Pairs two ids, unless either has another partner. Returns whether they are paired afterwards.
    #[inline]
    pub fn pair(&mut self, id: Id, number: IdNumber) -> bool {
        if self.number_of[id].is_none() && self.lets_implied_ids_share && self.is_unnamed_declaration(id) {
            self.number_of[id] = Some(number);
            self.trail.push(id);
        } else if self.number_of[id].is_none() && self.id_paired_with(number).is_none() {
            self.number_of[id] = Some(number);
            *self.id_of.get_mut(number.0) = Some(id);
            self.trail.push(id);
        }
        self.number_of[id] == Some(number)
    }

    fn is_unnamed_declaration(&self, id: Id) -> bool {
        let definition = self.expected.module.first_definition(id);
        self.expected.written_name(id).is_none_or(|name| !name.starts_with(b"%"))
            && definition.is_some_and(|found| found.has_role(Role::Type) || found.is_constant())
    }

    /// Pairs the id operands of two differing instructions with the same opcode, so that a failure's diff uses the same names.
    pub(super) fn pair_operands(&mut self, expected: usize, actual: usize) {
        let Some((expected, actual)) = self.instructions(expected, actual) else { return };
        for used in expected.used_ids().filter(|_| expected.opcode() == actual.opcode()) {
            if let Some(other) = actual.id_at(used.place.word as usize)
                && self.expected.placeholder(used.id).is_none()
            {
                self.pair(used.id, self.actual.number(other.id));
            }
        }
    }

    /// Pairs the results of two instructions even if they differ, so that their users can still match.
    pub fn pair_results(&mut self, expected: usize, actual: usize) {
        let Some((expected, actual)) = self.instructions(expected, actual) else { return };
        if let Some((id, actual_id)) = expected.result().zip(actual.result()) {
            self.pair(id, self.actual.number(actual_id));
        }
    }

    /// How many words of two instructions are equal, or are paired ids.
    pub(super) fn same_words(&self, expected: usize, actual: usize) -> usize {
        let Some((expected, actual)) = self.instructions(expected, actual) else { return 0 };
        let words = expected.words().iter().zip(expected.kinds()).zip(self.encoded(actual));
        let same = words.filter(|&((&word, kind), &actual)| match kind.is_id() {
            true => self.partner(Id::from_word(word)) == Some(IdNumber(actual)),
            false => word == actual,
        });
        opaque!(same).count()
    }
}
