//! Finds the closest match in the actual module, which a failed assertion shows.

use std::cmp::Reverse;

use super::matcher::Matcher;
use super::pattern::at_positions;
use super::search::positions_by_mention;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};

/// The budget of instruction comparisons. It is exceeded where needed to try the fewest places below.
const COMPARISONS: usize = 1 << 20;
const FEWEST_PLACES_TRIED: usize = 8;

/// The actual position from which most of the expected instructions at `positions` match.
/// Ties go to the most equal opcodes, and then to the most equal words.
pub(super) fn start(matcher: &mut Matcher<'_>, positions: &[usize], earliest: usize) -> usize {
    if let Some(definition) = definition_of_result(matcher, positions).filter(|&start| start >= earliest) {
        return definition;
    }
    let mut starts = likeliest_starts(matcher, positions, earliest);
    starts.truncate((COMPARISONS / positions.len()).max(FEWEST_PLACES_TRIED));
    let score = |matcher: &mut Matcher<'_>, start: usize| {
        let mut matching = 0;
        let mut same_opcodes = 0;
        let mut same_words = 0;
        for (&position, actual) in positions.iter().zip(start..) {
            let pair = matcher.instructions(position, actual);
            same_opcodes += usize::from(pair.is_some_and(|(a, b)| a.opcode() == b.opcode()));
            matching += usize::from(matcher.matches(position, actual));
        }
        // By now every id that can be paired is.
        for (&position, actual) in positions.iter().zip(start..) {
            same_words += matcher.same_words(position, actual);
        }
        (matching, same_opcodes, same_words, Reverse(start))
    };
    let best = starts.into_iter().max_by_key(|&start| matcher.tentatively(|matcher| score(matcher, start)));
    best.unwrap_or(earliest)
}

/// If there is one expected instruction and its result is paired, the position of its partner's definition.
fn definition_of_result(matcher: &Matcher<'_>, positions: &[usize]) -> Option<usize> {
    let &[position] = positions else { return None };
    let number = matcher.partner(matcher.expected.module.at_position(position)?.result()?)?;
    let is_partner = |id| matcher.actual.number(id) == number;
    matcher.actual.instructions().position(|instruction| instruction.result().is_some_and(is_partner))
}

/// Every start from `earliest` on, sorted by how many expected opcodes it lines up. Rare opcodes are counted first.
fn likeliest_starts(matcher: &Matcher<'_>, positions: &[usize], earliest: usize) -> Vec<usize> {
    let of_opcode = positions_by_mention(matcher.actual, false);
    let mut found = Vec::new();
    for (offset, instruction) in at_positions(matcher.expected.module, positions).enumerate() {
        let Some(positions) = of_opcode.get(&(instruction.opcode(), None)) else { continue };
        found.push((offset, positions));
    }
    sort_by_key(&mut found, |(_, positions)| positions.len());

    let mut votes = vec![0; matcher.lengths().1];
    let mut votes_left = COMPARISONS + FEWEST_PLACES_TRIED * votes.len();
    for &(offset, positions) in &found {
        let Some(left) = votes_left.checked_sub(positions.len()) else { break };
        votes_left = left;
        for position in positions {
            let Some(start) = position.checked_sub(offset) else { continue };
            votes[start] += 1;
        }
    }
    let mut starts = collect_vec(earliest..votes.len());
    sort_by_key(&mut starts, |&start| Reverse(votes[start]));
    starts
}
