//! Searches in bytes. `position` and `take_while(..).count()` compile to ten times the code for each caller.

/// How many bytes at the start pass the test.
#[inline(always)]
pub fn leading_length(bytes: &[u8], passes: impl Fn(&u8) -> bool) -> usize {
    let mut length = 0;
    while length < bytes.len() && passes(&bytes[length]) {
        length += 1;
    }
    length
}

/// How many bytes at the end pass the test.
#[inline(always)]
pub fn trailing_length(bytes: &[u8], passes: impl Fn(&u8) -> bool) -> usize {
    let mut start = bytes.len();
    while start > 0 && passes(&bytes[start - 1]) {
        start -= 1;
    }
    bytes.len() - start
}

/// As the slice's `split`, with one iterator type for all callers.
#[inline(always)]
pub fn split_bytes(bytes: &[u8], is_separator: fn(&u8) -> bool) -> impl Iterator<Item = &[u8]> + Clone {
    bytes.split(is_separator)
}
