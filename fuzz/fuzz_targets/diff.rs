//! A module is equal to itself and to its renumbered copy. The diff of two modules accounts for
//! their lengths, and is empty only if they have the same opcodes.

#![no_main]

use spirv_asm_core::internal::cli::{DiffLine, diff};
use spirv_asm_fuzz::{
    assert_no_diff, assert_well_formed, bytes_of, files, instructions, mutate, reached, renumbered, words_of,
};

fn opcodes(words: &[u32]) -> Vec<u16> {
    let mut opcodes = Vec::from_iter(instructions(words).map(|it| it[0] as u16));
    opcodes.sort_unstable();
    opcodes
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let files = files(input);
    let (Some(&old), Some(&new)) = (files.first(), files.last()) else { return };
    let changes = match diff([old, new]) {
        Ok(changes) => changes,
        Err(errors) => return errors.iter().for_each(assert_well_formed),
    };
    assert!(!changes.lines.iter().any(|it| it.text().contains(char::is_control)), "a control character");
    assert_no_diff(new.1, new.1);
    let (Some(old_words), Some(new_words)) = (words_of(old.1), words_of(new.1)) else { return };
    if !changes.warnings.is_empty() {
        return;
    }
    if let Some(copy) = renumbered(&new_words) {
        reached("renumbered");
        assert_no_diff(&bytes_of(&new_words), &bytes_of(&copy));
    }
    let (old_opcodes, new_opcodes) = (opcodes(&old_words), opcodes(&new_words));
    if changes.lines.is_empty() {
        reached("equal");
        return assert_eq!(old_opcodes, new_opcodes);
    }
    reached("different");
    // The header is shown as comments.
    let code = || changes.lines.iter().filter(|it| !it.text()[1..].trim_start().starts_with(';'));
    let removed = code().filter(|it| matches!(it, DiffLine::Removed(_))).count();
    let added = code().filter(|it| matches!(it, DiffLine::Added(_))).count();
    assert_eq!(old_opcodes.len() + added, new_opcodes.len() + removed, "{:#?}", changes.lines);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
