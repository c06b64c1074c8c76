//! Finds a long common subsequence of two lists of fingerprints, in linear time.

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Token};

use crate::pairing::{Fingerprint, NEW, OLD, SIDES};

/// The cost of Myers's search grows with the square of the length, so it runs on windows of this many items.
const WINDOW: usize = 4096;

/// Pairs of an old and a new index, both rising.
pub fn common_subsequence(keys: [&[Fingerprint]; 2]) -> Vec<[usize; 2]> {
    let [old, new] = keys;
    let front = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let back = old[front..].iter().rev().zip(new[front..].iter().rev()).take_while(|(a, b)| a == b).count();
    let ends = keys.map(|keys| keys.len() - back);

    let mut common = Vec::from_iter((0..front).map(|index| [index; 2]));
    let mut starts = [front; 2];
    while starts[OLD] < ends[OLD] && starts[NEW] < ends[NEW] {
        starts = advance(SIDES.map(|side| &keys[side][..ends[side]]), starts, &mut common);
    }
    common.extend((0..back).map(|step| ends.map(|end| end + step)));
    common
}

/// Adds what one window has in common, and returns where the next one starts.
fn advance(keys: [&[Fingerprint]; 2], starts: [usize; 2], common: &mut Vec<[usize; 2]>) -> [usize; 2] {
    let rests = SIDES.map(|side| &keys[side][starts[side]..]);
    let shorter = rests[OLD].len().min(rests[NEW].len());
    // The longer side gets a larger window, since all its extra items may be in this one.
    let windows = rests.map(|rest| &rest[..rest.len().min(WINDOW + WINDOW.min(rest.len() - shorter))]);
    // Pairs near the end of a truncated window may be artifacts of the truncation, so they are not kept.
    let trusted = SIDES.map(|side| match windows[side].len() {
        length if length < rests[side].len() => length - WINDOW / 4,
        length => length,
    });
    let mut next = trusted;
    for indices in myers(windows) {
        if SIDES.iter().any(|&side| indices[side] >= trusted[side]) {
            next = indices;
            break;
        }
        common.push(SIDES.map(|side| starts[side] + indices[side]));
    }
    SIDES.map(|side| starts[side] + next[side])
}

fn myers(keys: [&[Fingerprint]; 2]) -> Vec<[usize; 2]> {
    let mut tokens = HashMap::default();
    let [old, new] = keys.map(|keys| {
        Vec::from_iter(keys.iter().map(|&key| {
            let next = Token(tokens.len() as u32);
            *tokens.entry(key).or_insert(next)
        }))
    });
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &old, &new, tokens.len() as u32);
    let kept_old = (0..old.len()).filter(|&index| !diff.is_removed(index as u32));
    let kept_new = (0..new.len()).filter(|&index| !diff.is_added(index as u32));
    kept_old.zip(kept_new).map(Into::into).collect()
}
