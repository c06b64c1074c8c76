//! A module is equal to itself and to its renumbered copy. The diff of two modules accounts for
//! their lengths, and is empty only if they have the same fingerprint.

#![no_main]

use spirv_asm_diff::{DiffLine, diff};
use spirv_asm_fuzz::{
    Shape, assert_no_diff, assert_well_formed, bytes_of, files, instructions, mutate, reached, reached_deep,
    words_of,
};

spirv_asm_fuzz::target!(mutate::instruction, |input: &[u8]| {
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
    let (Some(old_shape), Some(new_shape)) = (Shape::of(&old_words), Shape::of(&new_words)) else { return };
    reached("renumbered");
    assert_no_diff(&bytes_of(&new_words), &bytes_of(&new_shape.renumbered()));
    if changes.lines.is_empty() {
        if files.len() > 1 {
            reached_deep("equal");
        }
        return assert!(old_shape.fingerprint() == new_shape.fingerprint(), "a difference is hidden");
    }
    reached_deep("different");
    // The header is shown as comments.
    let code = || changes.lines.iter().filter(|it| !it.text()[1..].trim_start().starts_with(';'));
    let removed = code().filter(|it| matches!(it, DiffLine::Removed(_))).count();
    let added = code().filter(|it| matches!(it, DiffLine::Added(_))).count();
    let (old_length, new_length) = (instructions(&old_words).count(), instructions(&new_words).count());
    assert_eq!(old_length + added, new_length + removed, "{:#?}", changes.lines);
});
