//! Lines up two sequences of instructions whose order counts.

use std::cmp::Reverse;

use crate::pairing::{Fingerprint, NEW, OLD, Pairing, SIDES, Side, shape};
use crate::subsequence::common_subsequence;
use crate::votes::{IdPair, Votes, proposals};

/// Positions in the old and in the new module.
pub type Sequences<'s> = [&'s [usize]; 2];

/// Pairs of an old and a new position, both rising.
pub type Alignment = Vec<[usize; 2]>;

/// The instructions that are the same in both sequences. It may pair further ids.
pub fn matched(pairing: &mut Pairing<'_>, sequences: Sequences<'_>) -> Alignment {
    if matches_in_order(pairing, sequences) {
        return zipped(sequences).collect();
    }
    let common = common_indices(sequences, |side, position| pairing.key(side, position));
    let positions = common.into_iter().map(|[old, new]| [sequences[OLD][old], sequences[NEW][new]]);
    positions.filter(|&[old, new]| pairing.matcher.matches(old, new)).collect()
}

/// Keeps the pairs of ids only if all instructions match.
pub fn matches_in_order(pairing: &mut Pairing<'_>, sequences: Sequences<'_>) -> bool {
    sequences[OLD].len() == sequences[NEW].len() && pairing.matcher.all_match(zipped(sequences))
}

pub fn zipped([old, new]: Sequences<'_>) -> impl DoubleEndedIterator<Item = [usize; 2]> {
    old.iter().zip(new).map(|(&old, &new)| [old, new])
}

/// Aligns the sequences in several ways, and returns the one that leaves the fewest changes, with the id pairs that it elects.
pub fn with_fewest_changes(pairing: &mut Pairing<'_>, sequences: Sequences<'_>) -> (Alignment, Vec<IdPair>) {
    let mut best = Default::default();
    let mut best_score = None;
    for anchor in [Some(End::First), Some(End::Last), None] {
        let alignment = pairing.tentatively(|pairing| anchored(pairing, sequences, anchor));
        let mut votes = Votes::default();
        // Ties go to the first vote: going forwards that is a definition, and going backwards a use.
        for step in 0..alignment.len() {
            let index = if anchor == Some(End::Last) { alignment.len() - 1 - step } else { step };
            for pair in proposals(pairing, alignment[index]) {
                votes.add(pair);
            }
        }
        let (elected, matched) =
            pairing.tentatively(|pairing| (votes.elect(pairing), matched(pairing, sequences)));
        // Of two equal instructions, only a name or a decoration may show which one is new.
        let [old, new] = pairing.inputs.each_ref();
        let is_annotated_otherwise = |&&[old_position, new_position]: &&[usize; 2]| {
            let results = old.at(old_position).result().zip(new.at(new_position).result());
            results.is_some_and(|(a, b)| old.units().annotations[a] != new.units().annotations[b])
        };
        let disagreements = matched.iter().filter(is_annotated_otherwise).count();
        let score = Some((matched.len(), Reverse(disagreements)));
        if score > best_score {
            best = (alignment, elected);
            best_score = score;
        }
        let lengths = sequences.map(<[usize]>::len);
        let most_possible =
            lengths[OLD].min(lengths[NEW]).saturating_sub((lengths[OLD] == lengths[NEW]).into());
        if matched.len() >= most_possible && disagreements == 0 {
            break;
        }
    }
    best
}

/// Pairs the ids that [`with_fewest_changes`] elects.
pub fn pair_ids(pairing: &mut Pairing<'_>, sequences: Sequences<'_>) {
    for (old, new) in with_fewest_changes(pairing, sequences).1 {
        pairing.matcher.pair(old, new);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    First,
    Last,
}

/// Among instructions that look alike, only their ids show which one was inserted. So this aligns exact matches
/// from the anchor's end, instructions with equal keys from the other end, and the middle by similarity.
fn anchored(pairing: &mut Pairing<'_>, sequences: Sequences<'_>, anchor: Option<End>) -> Alignment {
    let from = |end, step: usize| {
        sequences.map(|sequence| sequence[if end == End::First { step } else { sequence.len() - 1 - step }])
    };
    let shorter = sequences[OLD].len().min(sequences[NEW].len());
    let (front, back) = anchor.map_or((0, 0), |anchor| {
        let steps = (0..shorter).map(|step| from(anchor, step));
        let exact = steps.take_while(|&[old, new]| pairing.matcher.matches(old, new)).count();
        let other_end = if anchor == End::First { End::Last } else { End::First };
        let steps = (0..shorter - exact).map(|step| from(other_end, step));
        let alike = steps.take_while(|&[old, new]| pairing.key(OLD, old) == pairing.key(NEW, new)).count();
        if anchor == End::First { (exact, alike) } else { (alike, exact) }
    });
    let mut alignment = Vec::from_iter(zipped(sequences.map(|sequence| &sequence[..front])));
    let middle = sequences.map(|sequence| &sequence[front..sequence.len() - back]);
    by_similarity(pairing, middle, SIMILARITY_KEYS, &mut alignment);
    alignment.extend(zipped(sequences.map(|sequence| &sequence[sequence.len() - back..])));
    alignment
}

/// In words. A longer definition is left out of a similarity key, since it would be hashed again for each of its uses.
const WIDEST_DEFINITION: usize = 16;

type Similarity = fn(&Pairing<'_>, Side, usize) -> Fingerprint;

/// Keys from the strictest to the loosest: with the definitions and annotations of the ids, without them, and by opcode alone.
const SIMILARITY_KEYS: &[Similarity] = &[
    |pairing, side, position| {
        let module = &pairing.inputs[side].module;
        let shared = |id| pairing.shared(side, id).map_or(0, |number| number.0.into());
        let annotations = &pairing.inputs[side].units().annotations;
        pairing.key_with(side, position, |id| {
            let definition =
                module.first_definition(id).filter(|found| found.words().len() <= WIDEST_DEFINITION);
            definition.map_or(0, |definition| shape(definition, shared)) ^ annotations[id]
        })
    },
    |pairing, side, position| pairing.key(side, position),
    |pairing, side, position| pairing.inputs[side].at(position).opcode().0.into(),
];

/// Aligns by the first key, and fills the gaps with the looser keys. Gaps of equal length that remain are aligned one to one.
fn by_similarity(pairing: &Pairing<'_>, sequences: Sequences<'_>, keys: &[Similarity], out: &mut Alignment) {
    let lengths = sequences.map(<[usize]>::len);
    let Some((key, looser)) = keys.split_first().filter(|_| !lengths.contains(&0)) else {
        return out.extend(zipped(sequences).filter(|_| lengths[OLD] == lengths[NEW]));
    };
    let mut gap_starts = [0, 0];
    let common = common_indices(sequences, |side, position| key(pairing, side, position));
    for indices in common.into_iter().chain([lengths]) {
        let gaps = SIDES.map(|side| &sequences[side][gap_starts[side]..indices[side]]);
        by_similarity(pairing, gaps, looser, out);
        out.extend((indices != lengths).then(|| SIDES.map(|side| sequences[side][indices[side]])));
        gap_starts = indices.map(|index| index + 1);
    }
}

fn common_indices(sequences: Sequences<'_>, key: impl Fn(Side, usize) -> Fingerprint) -> Vec<[usize; 2]> {
    let keys = SIDES.map(|side| Vec::from_iter(sequences[side].iter().map(|&position| key(side, position))));
    common_subsequence(keys.each_ref().map(Vec::as_slice))
}
