//! Near names, and the user's text made safe to show.

use std::fmt;

use crate::compiled_once::{collect_vec, sort_by_key};

/// Longer text is cut when quoted, and gets no suggestion.
const LONGEST_NAME: usize = 80;

/// Bounds the work for one suggestion. Each edit distance costs the product of the two lengths, plus `DISTANCE_SETUP`.
const DISTANCE_BUDGET: usize = 100_000;
const DISTANCE_SETUP: usize = 100;

/// The candidate that `written` is most likely a typo for. A difference in case counts for less than any other edit.
pub fn nearest<'c>(written: &[u8], mut candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    nearest_of(written, &mut || candidates.next())
}

/// Not generic, so that it is compiled once.
fn nearest_of<'c>(written: &[u8], next_candidate: &mut dyn FnMut() -> Option<&'c str>) -> Option<&'c str> {
    let written = str::from_utf8(written).ok().filter(|text| text.len() <= LONGEST_NAME)?;
    let tolerance = match written.len() {
        0..=1 => 0,
        length => (length / 3).clamp(1, 4),
    };
    let mut plausible = Vec::new();
    while let Some(candidate) = next_candidate() {
        // One edit changes the length by one and the set of letters by two, at most.
        if candidate.len().abs_diff(written.len()) <= tolerance
            && let (ours, theirs) = differing_parts(written, candidate)
            && (letter_set(ours) ^ letter_set(theirs)).count_ones() as usize <= 2 * tolerance
        {
            let cost = ours.len() * theirs.len() + DISTANCE_SETUP;
            plausible.push((cost, plausible.len(), candidate, ours, theirs));
        }
    }
    // Those that differ in the shortest part are the likeliest, and the cheapest to measure.
    sort_by_key(&mut plausible, |&(cost, ..)| cost);
    let mut spent = 0;
    let mut best = None;
    for &(cost, position, candidate, ours, theirs) in &plausible {
        spent += cost;
        if spent > DISTANCE_BUDGET {
            break;
        }
        let edits = strsim::osa_distance(&ours.to_ascii_lowercase(), &theirs.to_ascii_lowercase());
        if edits <= tolerance {
            let score = (edits, strsim::osa_distance(ours, theirs), position);
            best = best.filter(|&(lowest, _)| lowest < score).or(Some((score, candidate)));
        }
    }
    best.map(|(_, candidate)| candidate)
}

/// Two names without the start and the end that they share, which add nothing to their edit distance.
fn differing_parts<'a, 'b>(a: &'a str, b: &'b str) -> (&'a str, &'b str) {
    // Long names mostly differ near one end, so the start is compared in large steps first.
    const STEP: usize = 16;
    let steps = a.as_bytes().chunks_exact(STEP).zip(b.as_bytes().chunks_exact(STEP));
    let skipped = STEP * steps.take_while(|(a, b)| a == b && a.is_ascii()).count();
    let is_shared = |(a, b): &(u8, u8)| a == b && a.is_ascii();
    let start = skipped + a[skipped..].bytes().zip(b[skipped..].bytes()).take_while(is_shared).count();
    let a = &a[start..];
    let b = &b[start..];
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(is_shared).count();
    (&a[..a.len() - end], &b[..b.len() - end])
}

fn letter_set(name: &str) -> u64 {
    name.bytes().fold(0, |set, byte| set | 1 << (byte.to_ascii_lowercase() % 64))
}

/// The text with each control character, and each byte that is not UTF-8, replaced by a visible one.
pub fn printable(text: &[u8]) -> String {
    let visible = |character: char| match character {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(character)).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => '\u{fffd}',
        // Unicode's property `Bidi_Control`.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => character,
    };
    String::from_utf8_lossy(text).chars().map(visible).collect()
}

/// As [`printable`], but tabs and line ends stay.
pub fn printable_lines(text: &[u8]) -> String {
    let mut shown = String::new();
    for piece in text.split_inclusive(|byte| matches!(byte, b'\n' | b'\t')) {
        shown += &match piece {
            [line @ .., b'\r', b'\n'] | [line @ .., b'\n'] => printable(line) + "\n",
            [cell @ .., b'\t'] => printable(cell) + "\t",
            _ => printable(piece),
        };
    }
    shown
}

/// The text in backticks, printable and of bounded length.
pub fn quoted(text: &[u8]) -> String {
    let ellipsis = if text.len() > LONGEST_NAME { "..." } else { "" };
    format!("`{}{ellipsis}`", printable(&text[..text.len().min(LONGEST_NAME)]))
}

/// For instance "`a`, `b` or `c`".
pub fn one_of<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut quoted = collect_vec(names.map(|name| format!("`{name}`")));
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() { last } else { format!("{} or {last}", quoted.join(", ")) }
}

/// The error of parsing a [`TargetEnv`](crate::TargetEnv) or a [`Check`](crate::Check).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName(String);

impl UnknownName {
    #[doc(hidden)]
    pub fn new<'c>(what: &str, written: &str, known: impl Iterator<Item = &'c str>) -> Self {
        let known = collect_vec(known);
        let advice = match nearest(written.as_bytes(), known.clone().into_iter()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("expected {}", one_of(known.into_iter())),
        };
        Self(format!("unknown {what} {}; {advice}", quoted(written.as_bytes())))
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UnknownName {}
