//! Finds a place for every piece of a pattern, such that all agree on the ids.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::matcher::{Mark, Matcher};
use super::pattern::Piece;
use super::runs::Runs;
use crate::grammar::Opcode;
use crate::id::IdNumber;
use crate::module::Module;

/// Pieces that share ids can take exponential time. So many instructions may be compared, and a few more for each that there is.
const COMPARISONS: usize = 1 << 22;
const COMPARISONS_FOR_EACH: usize = 16;

/// The first piece that found no place, on the way that led furthest.
pub(super) struct Miss {
    pub piece: usize,
    pub earliest_start: usize,
    /// The last expected instruction of the ordered piece before it.
    pub last_found: Option<usize>,
    pub gave_up: bool,
}

/// The places that are left for one piece.
struct Attempt<'s> {
    /// Of the instruction at `offset` in the piece.
    positions: &'s [usize],
    offset: usize,
    start: usize,
    /// Where the ordered pieces before it end.
    earliest_start: usize,
    mark: Mark,
    /// Neighbouring places tend to fail on the same instruction of one side, so that one is tried first.
    failed_offset: usize,
    failed_position: usize,
}

/// After a miss, the matcher has the pairs of the pieces before the one that missed.
pub(super) fn find(matcher: &mut Matcher<'_>, pieces: &[Piece]) -> Result<(), Miss> {
    matcher.undo_to(Mark::START);
    let (places, mut alone) = (Places::new(matcher, pieces), matcher.clone());
    let (expected_count, actual_count) = matcher.lengths();
    let allowed = COMPARISONS + COMPARISONS_FOR_EACH * (expected_count + actual_count);
    let mut budget = if pieces.len() == 1 { usize::MAX } else { allowed };
    let mut attempts = vec![places.attempt(matcher, 0, 0)];
    let mut furthest: Option<Vec<usize>> = None;
    while let Some(index) = attempts.len().checked_sub(1) {
        let (piece, attempt) = (&pieces[index], &mut attempts[index]);
        if attempt.advance(matcher, piece, &mut budget) {
            if index + 1 == pieces.len() {
                return Ok(());
            }
            let end =
                if piece.is_ordered { attempt.start + piece.positions.len() } else { attempt.earliest_start };
            attempts.push(places.attempt(matcher, index + 1, end));
            continue;
        }
        attempts.pop();
        if furthest.as_ref().is_none_or(|starts| starts.len() < index) {
            furthest = Some(attempts.iter().map(|attempt| attempt.start).collect());
            // No other place of the earlier pieces helps one that fits nowhere by itself.
            alone.undo_to(Mark::START);
            if index == 0 || !places.attempt(&alone, index, 0).advance(&mut alone, piece, &mut budget) {
                break;
            }
        }
    }
    Err(miss_after(&furthest.unwrap_or_default(), pieces, matcher, budget == 0))
}

fn miss_after(starts: &[usize], pieces: &[Piece], matcher: &mut Matcher<'_>, gave_up: bool) -> Miss {
    matcher.undo_to(Mark::START);
    let mut miss = Miss { piece: starts.len(), earliest_start: 0, last_found: None, gave_up };
    for (piece, &start) in pieces.iter().zip(starts) {
        piece
            .positions
            .iter()
            .zip(start..)
            .for_each(|(&expected, actual)| _ = matcher.matches(expected, actual));
        if piece.is_ordered && pieces[miss.piece].is_ordered {
            (miss.earliest_start, miss.last_found) =
                (start + piece.positions.len(), piece.positions.last().copied());
        }
    }
    miss
}

impl Attempt<'_> {
    /// Goes to the next place that matches.
    fn advance(&mut self, matcher: &mut Matcher<'_>, piece: &Piece, budget: &mut usize) -> bool {
        let length = piece.positions.len();
        while let Some(position) = self.positions.split_off_first().filter(|_| *budget > 0) {
            matcher.undo_to(self.mark);
            let start = position - self.offset;
            let suspects = [Some(self.failed_offset), self.failed_position.checked_sub(start)];
            let mut offsets =
                suspects.into_iter().flatten().filter(|&offset| offset < length).chain(0..length);
            let differs = |&offset: &usize| {
                *budget = budget.saturating_sub(1);
                !matcher.matches(piece.positions[offset], start + offset)
            };
            match offsets.find(differs) {
                Some(offset) => (self.failed_offset, self.failed_position) = (offset, start + offset),
                None => {
                    self.start = start;
                    return true;
                }
            }
        }
        false
    }
}

/// Knows short lists of the places that a piece could have.
struct Places<'a> {
    pieces: &'a [Piece],
    /// The actual instructions of each opcode, and those among them that mention an id.
    positions: HashMap<(Opcode, Option<IdNumber>), Vec<usize>>,
    runs: OnceCell<Runs>,
    starts_of_runs: Vec<OnceCell<Vec<usize>>>,
}

impl<'a> Places<'a> {
    fn new(matcher: &Matcher<'_>, pieces: &'a [Piece]) -> Self {
        let positions = positions_by_mention(matcher.actual, pieces.len() > 1);
        Self { pieces, positions, runs: OnceCell::new(), starts_of_runs: vec![OnceCell::new(); pieces.len()] }
    }

    fn attempt(&self, matcher: &Matcher<'_>, index: usize, earliest_start: usize) -> Attempt<'_> {
        let piece = &self.pieces[index];
        let instructions = piece.positions.iter().filter_map(|&it| matcher.expected.module.at_position(it));
        let lists = instructions.enumerate().flat_map(|(offset, instruction)| {
            let paired = instruction.ids().filter_map(|it| matcher.partner(it.id)).map(Some);
            let keys = paired.chain([None]).map(move |number| (instruction.opcode(), number));
            keys.map(move |key| (self.positions.get(&key).map_or(&[][..], Vec::as_slice), offset))
        });
        let (mut positions, mut offset) =
            lists.min_by_key(|(positions, _)| positions.len()).unwrap_or_default();
        if positions.len().saturating_mul(piece.positions.len()) > matcher.lengths().1 {
            let runs = self.runs.get_or_init(|| Runs::new(matcher));
            (positions, offset) =
                (self.starts_of_runs[index].get_or_init(|| runs.starts(matcher, &piece.positions)), 0);
        }
        let first = offset + if piece.is_ordered { earliest_start } else { 0 };
        let positions = &positions[positions.partition_point(|&position| position < first)..];
        Attempt {
            positions,
            offset,
            start: 0,
            earliest_start,
            mark: matcher.mark(),
            failed_offset: 0,
            failed_position: 0,
        }
    }
}

fn positions_by_mention(module: &Module, with_ids: bool) -> HashMap<(Opcode, Option<IdNumber>), Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::default();
    for instruction in module.instructions() {
        // Any raw word may be an id, and so may any word that an expected raw word stands for.
        let numbers = instruction.encoded_words().skip(1).filter(|_| with_ids).map(IdNumber).map(Some);
        for number in numbers.chain([None]) {
            let list = positions.entry((instruction.opcode(), number)).or_default();
            if list.last() != Some(&instruction.position()) {
                list.push(instruction.position());
            }
        }
    }
    positions
}
