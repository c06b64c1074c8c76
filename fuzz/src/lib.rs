//! What the fuzz targets share. An input is a text or a binary, unless its target says otherwise.

#[path = "../../tests/support/demotion.rs"]
mod demotion;
mod depth;
#[path = "../../tests/support/dispatch.rs"]
pub mod dispatch;
pub mod effects;
mod findings;
pub mod inputs;
pub mod mutate;
mod shape;
#[path = "../../tests/support/undefined.rs"]
mod undefined;
pub mod validator;

pub use depth::{is_worth_keeping, reached, reached_deep};
pub use findings::{is_replay, keep_findings};
pub use shape::Shape;

use std::hash::{DefaultHasher, Hash, Hasher};

use spirv_asm_compile::{assemble, check};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::{Error, Severity};
use spirv_asm_diff::{Diff, diff};

pub const HEADER_WORDS: usize = 5;
const MAGIC: u32 = 0x0723_0203;
const BOUND: usize = 3;

/// Makes a target of a test. If a [`mutate::Mutation`] comes first, the test must call [`reached_deep`].
#[macro_export]
macro_rules! target {
    ($mutation:expr, $test:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| -> libfuzzer_sys::Corpus {
            let verdict = $crate::keep_findings(input, $test);
            if $crate::is_worth_keeping(input) { verdict } else { libfuzzer_sys::Corpus::Reject }
        });
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate::apply($mutation, data, size, max_size, seed)
        });
    };
    ($test:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| -> libfuzzer_sys::Corpus {
            $crate::keep_findings(input, $test)
        });
    };
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Those of a little-endian binary that has a header and no bytes after its last word.
pub fn binary_words(input: &[u8]) -> Option<Vec<u32>> {
    let (words, tail) = input.as_chunks();
    let words = Vec::from_iter(words.iter().copied().map(u32::from_le_bytes));
    (tail.is_empty() && words.len() >= HEADER_WORDS && words[0] == MAGIC).then_some(words)
}

/// A text is assembled under its own options.
pub fn words_of(input: &[u8]) -> Option<Vec<u32>> {
    if holds_binary(input) { binary_words(input) } else { assemble(input).ok() }
}

/// The last instruction takes all words that are left if its word count is wrong.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = &words[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let count = Some(*rest.first()? as usize >> 16).filter(|count| (1..=rest.len()).contains(count));
        rest.split_off(..count.unwrap_or(rest.len()))
    })
}

pub fn contains(input: &[u8], part: &[u8]) -> bool {
    input.windows(part.len()).any(|window| window == part)
}

/// Whether a text may turn checks off, or set a header that no check of a text looks at.
pub fn may_evade_checks(text: &[u8]) -> bool {
    contains(text, b"--allow") || contains(text, b"ossless")
}

/// Several files in one input. A text starts at a `; spvasm:` line, and a binary at its magic number.
pub fn files(input: &[u8]) -> Vec<(&'static str, &[u8])> {
    let starts_file = |&at: &usize| {
        input[at..].starts_with(&MAGIC.to_le_bytes())
            || input[at..].starts_with(b"; spvasm:") && (at == 0 || input[at - 1] == b'\n')
    };
    let starts = Vec::from_iter((0..input.len()).filter(starts_file).chain([input.len()]));
    ["a", "b", "c", "d"].into_iter().zip(starts.windows(2).map(|it| &input[it[0]..it[1]])).collect()
}

#[track_caller]
pub fn assert_well_formed(error: &Error) {
    assert!(error.omitted() > 0 || error.diagnostics().iter().any(|it| it.severity() == Severity::Error));
    let shown = error.diagnostics()[0].to_string();
    assert!(!shown.contains(|it: char| it.is_control() && it != '\n'), "{shown:?}");
}

#[track_caller]
pub fn assert_valid(words: &[u32]) {
    check(words).unwrap_or_else(|error| panic!("the result is invalid: {error}"));
}

#[track_caller]
pub fn assert_no_diff(old: &[u8], new: &[u8]) {
    let Diff { lines, .. } = diff([("old", old), ("new", new)]).unwrap();
    assert!(lines.is_empty(), "{}", Vec::from_iter(lines.iter().map(|it| it.text())).join("\n"));
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
