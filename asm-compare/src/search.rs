//! Finds a place for every piece of a pattern, such that all agree on the ids.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::matcher::{Checkpoint, Matcher};
use super::pattern::{Piece, PieceOrder, at_positions};
use super::runs::Runs;
use spirv_asm_core::grammar::Opcode;
use spirv_asm_core::id::IdNumber;
use spirv_asm_ir::Module;

/// The budget of instruction comparisons: a fixed part, and a part for each instruction of the two modules.
/// Without it, pieces that share ids could take exponential time.
const COMPARISONS: usize = 1 << 22;
const COMPARISONS_FOR_EACH: usize = 16;

/// The piece that found no match on the search path that got furthest.
pub(super) struct Miss {
    pub piece: usize,
    pub earliest_start: usize,
    /// The last expected instruction of the ordered piece before it.
    pub last_found: Option<usize>,
    pub gave_up: bool,
}

/// The backtracking state of one piece.
struct Attempt<'s> {
    places: &'s CandidateIndex<'s>,
    index: usize,
    /// The candidate positions that are left for the instruction at `offset` in the piece.
    positions: &'s [usize],
    offset: usize,
    start: usize,
    /// Where the ordered pieces before it end.
    earliest_start: usize,
    checkpoint: Checkpoint,
    /// Neighbouring places tend to fail on the same instruction of one side, so that one is tried first.
    failed_offset: usize,
    failed_position: usize,
}

/// After a miss, the matcher has the pairs of the pieces before the one that missed.
pub(super) fn find(matcher: &mut Matcher<'_>, pieces: &[Piece]) -> Result<(), Miss> {
    matcher.undo_to(Checkpoint::START);
    let positions = positions_by_mention(matcher.actual, pieces.len() > 1);
    let starts_of_runs = vec![OnceCell::new(); pieces.len()];
    let places = CandidateIndex { pieces, positions, runs: OnceCell::new(), starts_of_runs };
    let mut independent = IndependentPlacement { matcher: matcher.clone(), placed: 0, end: 0 };
    let (expected_count, actual_count) = matcher.lengths();
    let allowed = COMPARISONS + COMPARISONS_FOR_EACH * (expected_count + actual_count);
    let mut budget = if pieces.len() == 1 { usize::MAX } else { allowed };
    let mut attempts = vec![places.attempt(matcher, 0, 0, &mut budget)];
    // The starts on the path that got furthest, and the length of the prefix that the current path shares with it.
    let mut furthest = Vec::new();
    let mut shared = 0;
    while let Some(attempt) = attempts.last_mut() {
        let index = attempt.index;
        shared = shared.min(index);
        if attempt.advance(matcher, &mut budget) {
            if index + 1 == pieces.len() {
                return Ok(());
            }
            let end = attempt.end();
            attempts.push(places.attempt(matcher, index + 1, end, &mut budget));
            continue;
        }
        attempts.pop();
        if furthest.len() < index {
            furthest.truncate(shared);
            for attempt in &attempts[shared..] {
                furthest.push(attempt.start);
            }
            shared = index;
            if !independent.fit(&places, index, &mut budget) {
                break;
            }
        }
    }
    Err(miss_after(&furthest, pieces, matcher, budget == 0))
}

/// Places each piece at its first match, as though no two shared an id. If even that fails, backtracking cannot succeed.
struct IndependentPlacement<'a> {
    matcher: Matcher<'a>,
    /// How many pieces have had their turn, and where the ordered ones among them end.
    placed: usize,
    end: usize,
}

impl IndependentPlacement<'_> {
    /// Whether the pieces up to `last` fit. Earlier declarations and previews are skipped: they have matched, and move no other piece.
    fn fit(&mut self, places: &CandidateIndex<'_>, last: usize, budget: &mut usize) -> bool {
        let first = std::mem::replace(&mut self.placed, last + 1);
        let mut indices =
            (first..=last).filter(|&index| index == last || places.pieces[index].order == PieceOrder::Next);
        indices.all(|index| {
            self.matcher.undo_to(Checkpoint::START);
            let mut attempt = places.attempt(&self.matcher, index, self.end, budget);
            let fits = attempt.advance(&mut self.matcher, budget);
            self.end = attempt.end();
            fits
        })
    }
}

fn miss_after(starts: &[usize], pieces: &[Piece], matcher: &mut Matcher<'_>, gave_up: bool) -> Miss {
    matcher.undo_to(Checkpoint::START);
    let mut miss = Miss { piece: starts.len(), earliest_start: 0, last_found: None, gave_up };
    for (piece, &start) in pieces.iter().zip(starts) {
        for (&expected, actual) in piece.positions.iter().zip(start..) {
            matcher.matches(expected, actual);
        }
        if piece.order == PieceOrder::Next && pieces[miss.piece].order == PieceOrder::Next {
            miss.earliest_start = start + piece.positions.len();
            miss.last_found = piece.positions.last().copied();
        }
    }
    miss
}

impl Attempt<'_> {
    /// Goes to the next place that matches.
    fn advance(&mut self, matcher: &mut Matcher<'_>, budget: &mut usize) -> bool {
        let expected = &self.places.pieces[self.index].positions;
        let mut compared = 0;
        while let Some(position) = self.positions.split_off_first().filter(|_| *budget > 0) {
            matcher.undo_to(self.checkpoint);
            let start = position - self.offset;
            let mut differs = |offset: usize| {
                *budget = budget.saturating_sub(1);
                compared += 1;
                !matcher.matches(expected[offset], start + offset)
            };
            let suspects =
                [self.failed_offset, self.failed_position.checked_sub(start).unwrap_or(usize::MAX)];
            let mut offsets = suspects.iter().copied().chain(0..expected.len());
            let Some(offset) = offsets.find(|&offset| offset < expected.len() && differs(offset)) else {
                self.start = start;
                return true;
            };
            self.failed_offset = offset;
            self.failed_position = start + offset;
            // A search for runs reads the whole module, so it waits until the comparisons have cost as much.
            if compared > matcher.lengths().1 {
                let starts = from(self.places.starts_of_runs(matcher, self.index), start + 1);
                if starts.len() < self.positions.len() {
                    self.positions = starts;
                    self.offset = 0;
                }
                compared = 0;
            }
        }
        false
    }

    /// Where the ordered pieces end, with this one in its present place.
    fn end(&self) -> usize {
        let piece = &self.places.pieces[self.index];
        if piece.order == PieceOrder::Next { self.start + piece.positions.len() } else { self.earliest_start }
    }
}

/// The actual instructions of each opcode, and those among them that mention an id.
type Positions = HashMap<(Opcode, Option<IdNumber>), Vec<usize>>;

/// An index of the actual module, which gives short lists of the positions where a piece could match.
struct CandidateIndex<'a> {
    pieces: &'a [Piece],
    positions: Positions,
    runs: OnceCell<Runs>,
    starts_of_runs: Vec<OnceCell<Vec<usize>>>,
}

impl CandidateIndex<'_> {
    fn starts_of_runs(&self, matcher: &Matcher<'_>, index: usize) -> &[usize] {
        let runs = self.runs.get_or_init(|| Runs::new(matcher));
        self.starts_of_runs[index].get_or_init(|| runs.starts(matcher, &self.pieces[index].positions))
    }

    fn attempt<'s>(
        &'s self,
        matcher: &Matcher<'_>,
        index: usize,
        earliest_start: usize,
        budget: &mut usize,
    ) -> Attempt<'s> {
        let piece = &self.pieces[index];
        *budget = budget.saturating_sub(piece.positions.len());
        let mut shortest: Option<(&[usize], usize)> = None;
        let mut consider = |positions: &'s [usize], offset| {
            if shortest.is_none_or(|(earlier, _)| positions.len() < earlier.len()) {
                shortest = Some((positions, offset));
            }
        };
        for (offset, instruction) in at_positions(matcher.expected.module, &piece.positions).enumerate() {
            let list =
                |number| self.positions.get(&(instruction.opcode(), number)).map_or(&[][..], Vec::as_slice);
            for operand in instruction.ids() {
                let Some(number) = matcher.partner(operand.id) else { continue };
                consider(list(Some(number)), offset);
            }
            consider(list(None), offset);
        }
        if let Some(starts) = self.starts_of_runs[index].get() {
            consider(starts, 0);
        }
        let (positions, offset) = shortest.unwrap_or_default();
        let first_start = if piece.order == PieceOrder::Anywhere { 0 } else { earliest_start };
        Attempt {
            places: self,
            index,
            positions: from(positions, first_start + offset),
            offset,
            start: 0,
            earliest_start,
            checkpoint: matcher.checkpoint(),
            failed_offset: 0,
            failed_position: 0,
        }
    }
}

fn from(sorted: &[usize], first: usize) -> &[usize] {
    &sorted[sorted.partition_point(|&position| position < first)..]
}

pub(super) fn positions_by_mention(module: &Module, with_ids: bool) -> Positions {
    let mut positions = Positions::default();
    for instruction in module.instructions() {
        let mut add = |number| {
            let list = positions.entry((instruction.opcode(), number)).or_default();
            if list.last() != Some(&instruction.position()) {
                list.push(instruction.position());
            }
        };
        // Any raw word may be an id, and so may any word that an expected raw word stands for.
        for word in instruction.encoded_words().skip(1).take(if with_ids { usize::MAX } else { 0 }) {
            add(Some(IdNumber(word)));
        }
        add(None);
    }
    positions
}
