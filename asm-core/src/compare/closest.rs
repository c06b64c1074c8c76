//! Finds the place that a failure shows.

use std::cmp::Reverse;

use super::matcher::Matcher;
use super::search::positions_by_mention;
use crate::compiled_once::sort_by_key;

/// So many pairs of instructions may be compared, and a few more for each instruction.
const COMPARISONS: usize = 1 << 20;
const FEWEST_PLACES_TRIED: usize = 8;

/// Where most of the expected instructions at `positions` match, or else most opcodes, or else most operands.
pub(super) fn start(matcher: &mut Matcher<'_>, positions: &[usize], earliest: usize) -> usize {
    if let Some(definition) = definition_of_result(matcher, positions).filter(|&it| it >= earliest) {
        return definition;
    }
    let mut starts = likeliest_starts(matcher, positions, earliest);
    starts.truncate((COMPARISONS / positions.len()).max(FEWEST_PLACES_TRIED));
    let score = |matcher: &mut Matcher<'_>, start: usize| {
        let pairs = || positions.iter().copied().zip(start..);
        let instructions = pairs().filter_map(|(expected, actual)| matcher.instructions(expected, actual));
        let same_opcodes =
            instructions.filter(|(expected, actual)| expected.opcode() == actual.opcode()).count();
        let matching = pairs().filter(|&(expected, actual)| matcher.matches(expected, actual)).count();
        let same_words: usize = pairs().map(|(expected, actual)| matcher.same_words(expected, actual)).sum();
        (matching, same_opcodes, same_words, Reverse(start))
    };
    let best = starts.into_iter().max_by_key(|&start| matcher.tentatively(|matcher| score(matcher, start)));
    best.unwrap_or(earliest)
}

/// For one instruction whose result is paired already.
fn definition_of_result(matcher: &Matcher<'_>, positions: &[usize]) -> Option<usize> {
    let &[position] = positions else { return None };
    let number = matcher.partner(matcher.expected.module.at_position(position)?.result()?)?;
    let actual = matcher.actual;
    actual.instructions().position(|it| it.result().is_some_and(|id| actual.number(id) == number))
}

/// Every start from `earliest` on, those first at which most of the rarest expected opcodes are found.
fn likeliest_starts(matcher: &Matcher<'_>, positions: &[usize], earliest: usize) -> Vec<usize> {
    let of_opcode = positions_by_mention(matcher.actual, false);
    let expected = positions.iter().filter_map(|&position| matcher.expected.module.at_position(position));
    let mut found = Vec::from_iter(
        expected.enumerate().filter_map(|(offset, it)| Some((offset, of_opcode.get(&(it.opcode(), None))?))),
    );
    sort_by_key(&mut found, |(_, positions)| positions.len());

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
    let mut starts = Vec::from_iter(earliest..votes.len());
    sort_by_key(&mut starts, |&start| Reverse(votes[start]));
    starts
}
