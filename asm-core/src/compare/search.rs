//! Looks for the expected instructions as a run among the actual ones, in linear time.
//!
//! Both sides become strings of symbols in which an id is the distance back to its last mention. Two runs
//! are then equal up to the renaming of ids if their strings are, which Knuth-Morris-Pratt search can find.

use foldhash::HashMap;

use super::matcher::Matcher;
use crate::grammar::Opcode;
use crate::lookup::DenseMap;
use crate::module::Module;

/// Looking for the closest place may compare this many pairs of instructions, and a few more for each instruction.
const COMPARISONS: usize = 1 << 20;
const FEWEST_PLACES_TRIED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symbol {
    Start(Opcode),
    Word(u32),
    /// How many symbols back the id was last mentioned, or 0 if it was not.
    Id(usize),
    End,
}

impl Symbol {
    /// The symbol as seen from a run that has `length` symbols before it, where an earlier mention does not count.
    fn after(self, length: usize) -> Self {
        match self {
            Self::Id(distance) if distance > length => Self::Id(0),
            other => other,
        }
    }
}

/// What the symbols leave out for an opcode, because only the matcher can compare it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LeftOut {
    /// The text does not say how a number or an extended instruction's name is to be read.
    Literals,
    /// Raw words do not say which of them are ids.
    Operands,
}

pub(super) fn finds_run(matcher: &mut Matcher<'_>) -> bool {
    let (expected, actual) = (matcher.expected.module, matcher.actual);
    let mut left_out = HashMap::default();
    for instruction in expected.instructions().chain(actual.instructions()) {
        if !instruction.is_readable() {
            left_out.insert(instruction.opcode(), LeftOut::Operands);
        } else if instruction.has_hole() {
            left_out.entry(instruction.opcode()).or_insert(LeftOut::Literals);
        }
    }
    let length = matcher.lengths().0;
    // Neighbouring places tend to fail on the same instruction of one side, so that one is tried first.
    let (mut failed_expected, mut failed_actual) = (0, 0usize);
    let is_match = |start: usize| {
        let suspects = [Some(failed_expected), failed_actual.checked_sub(start)].into_iter().flatten();
        let mut offsets = suspects.filter(|&offset| offset < length).chain(0..length);
        let failure =
            matcher.tentatively(|matcher| offsets.find(|&offset| !matcher.matches(offset, start + offset)));
        failure.inspect(|&offset| (failed_expected, failed_actual) = (offset, start + offset)).is_none()
    };
    ends_of_runs(&symbols(expected, &left_out), &symbols(actual, &left_out))
        .map(|end| end - length)
        .any(is_match)
}

fn symbols(module: &Module, left_out: &HashMap<Opcode, LeftOut>) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut last_mention = DenseMap::filled(module.id_count(), None);
    for instruction in module.instructions() {
        let left_out = left_out.get(&instruction.opcode()).copied();
        symbols.push(Symbol::Start(instruction.opcode()));
        for operand in instruction.operands().filter(|_| left_out != Some(LeftOut::Operands)) {
            match operand.id() {
                Some(id) => {
                    let here = symbols.len();
                    symbols.push(Symbol::Id(last_mention[id].replace(here).map_or(0, |last| here - last)));
                }
                None if left_out.is_none() => symbols.extend(operand.words.iter().copied().map(Symbol::Word)),
                None => {}
            }
        }
        symbols.push(Symbol::End);
    }
    symbols
}

/// For each run of `text` that equals `pattern`, the number of instructions up to its end.
fn ends_of_runs(pattern: &[Symbol], text: &[Symbol]) -> impl Iterator<Item = usize> {
    // For each prefix of the pattern, the length of the longest shorter prefix that it ends in.
    let mut borders = vec![0; pattern.len() + 1];
    let extend = move |borders: &[usize], mut length: usize, symbol: Symbol| loop {
        match pattern.get(length) == Some(&symbol.after(length)) {
            true => break length + 1,
            false if length == 0 => break 0,
            false => length = borders[length],
        }
    };
    for index in 1..pattern.len() {
        borders[index + 1] = extend(&borders, borders[index], pattern[index]);
    }
    let (mut length, mut instruction_count) = (0, 0);
    text.iter().filter_map(move |&symbol| {
        length = extend(&borders, length, symbol);
        instruction_count += usize::from(symbol == Symbol::End);
        (length == pattern.len()).then_some(instruction_count)
    })
}

/// Where most instructions match, or else where most opcodes do.
pub(super) fn closest_start(matcher: &mut Matcher<'_>) -> usize {
    let length = matcher.lengths().0;
    let mut starts = likeliest_starts(matcher);
    starts.truncate((COMPARISONS / length).max(FEWEST_PLACES_TRIED));
    let score = |matcher: &mut Matcher<'_>, start: usize| {
        let pairs = (0..length).filter_map(|offset| matcher.instructions(offset, start + offset));
        let same_opcodes = pairs.filter(|(expected, actual)| expected.opcode() == actual.opcode()).count();
        let matching = (0..length).filter(|&offset| matcher.matches(offset, start + offset)).count();
        (matching, same_opcodes, std::cmp::Reverse(start))
    };
    starts.into_iter().max_by_key(|&start| matcher.tentatively(|matcher| score(matcher, start))).unwrap_or(0)
}

/// Every start, those first at which most of the rarest expected opcodes are found.
fn likeliest_starts(matcher: &Matcher<'_>) -> Vec<usize> {
    let mut positions = HashMap::<_, Vec<_>>::default();
    matcher
        .actual
        .instructions()
        .for_each(|it| positions.entry(it.opcode()).or_default().push(it.position()));
    let expected = matcher.expected.module.instructions();
    let mut found: Vec<_> =
        expected.filter_map(|it| Some((it.position(), positions.get(&it.opcode())?))).collect();
    found.sort_by_key(|(_, positions)| positions.len());

    let mut votes = vec![0; matcher.lengths().1];
    let mut votes_left = COMPARISONS + FEWEST_PLACES_TRIED * votes.len();
    for (offset, positions) in found {
        let Some(left) = votes_left.checked_sub(positions.len()) else { break };
        votes_left = left;
        positions
            .iter()
            .filter_map(|position| position.checked_sub(offset))
            .for_each(|start| votes[start] += 1);
    }
    let mut starts = Vec::from_iter(0..votes.len());
    starts.sort_by_key(|&start| std::cmp::Reverse(votes[start]));
    starts
}
