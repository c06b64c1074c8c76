//! What the formatter promises of any text, and white space to try it with.

use spirv_asm::tokenizer::{TokenKind, tokenize};
use spirv_asm_core::format::format;

/// Every token in its spelling, without the NUL that may end a file. A comment may lose the blanks at its end.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let end = text.iter().rposition(|byte| !b"\0 \t\r\n".contains(byte)).map_or(0, |last| last + 1);
    let spelling = |token: spirv_asm::tokenizer::Token| match token.kind() {
        TokenKind::Comment => text[token.range()].trim_ascii_end(),
        _ => &text[token.range()],
    };
    tokenize(&text[..end]).map(spelling).collect()
}

/// Formats a text, and holds the result to the same tokens, the same comments and idempotence.
#[track_caller]
pub fn formatted(name: &str, text: &[u8]) -> Vec<u8> {
    let once = format(name, text).unwrap_or_else(|error| panic!("{error}"));
    let shown = || format!("{name}:\n{}\nbecame\n{}", text.escape_ascii(), once.text.escape_ascii());
    // After a lost quote the tokenizer takes white space for part of a string.
    let ink = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|byte| !b" \t\r\n".contains(byte)));
    assert!(ink(text) == ink(&once.text), "{}", shown());
    assert!(once.first_unparsed_line.is_some() || tokens(text) == tokens(&once.text), "{}", shown());
    let twice = format(name, &once.text).unwrap().text;
    assert!(twice == once.text, "{}\nand then\n{}", shown(), twice.escape_ascii());
    once.text
}

/// The same tokens with other white space, and with some more comments after the first instruction has begun.
pub fn scrambled(text: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let line_end = ["\n", "\r\n"][random.usize(..2)];
    let (mut out, mut has_code) = (Vec::new(), false);
    for token in tokenize(text) {
        let is_comment = token.kind() == TokenKind::Comment;
        has_code |= !is_comment;
        out.extend(&text[token.range()]);
        if is_comment {
            out.extend(line_end.bytes());
        }
        for _ in 0..random.usize(1..4) {
            match random.u8(..24) {
                0 if has_code => out.extend(format!("; \"{} OpNop{line_end}", random.u8(..)).bytes()),
                1..4 => out.extend(line_end.bytes()),
                4..8 => out.push(b'\t'),
                _ => out.push(b' '),
            }
        }
    }
    out
}
