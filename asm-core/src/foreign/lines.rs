//! Judges a text line by line, since the quotes and semicolons of another language would mislead the tokenizer.

use crate::compiled_once::{collect_vec, opaque};
use crate::grammar::CORE;
use crate::tokenizer::without_byte_order_mark;

/// A text is taken to have line numbers if this many of its first lines count upwards.
const NUMBERED_LINES: usize = 4;

/// The lines that are neither blank nor a `;` comment, without their indentation.
pub fn code_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let lines = without_byte_order_mark(text).split(|byte| matches!(byte, b'\n' | b'\r'));
    opaque!(lines.map(<[u8]>::trim_ascii_start).filter(|line| !matches!(line, [] | [b';', ..])))
}

/// Whether a line has an opcode in its place, or a misspelt one.
pub fn is_meant_as_instruction(line: &[u8]) -> bool {
    match (line, first_word_after_result(line)) {
        ([b'%', ..], [b'O' | b'o', b'P' | b'p', ..] | [b'A'..=b'Z', b'a'..=b'z', ..]) => true,
        // Source code may call a function with such a name.
        ([b'O', b'p', b'A'..=b'Z', ..], word) if !line.contains(&b'(') || word == b"OpUnknown" => true,
        (_, word) => CORE.by_name(word).is_some(),
    }
}

/// Whether the first lines start with numbers that count upwards, as a viewer or `cat -n` shows them.
pub fn has_line_numbers(text: &[u8]) -> bool {
    let number = |line: &[u8]| {
        let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&line[..digits]).ok()?.parse::<u32>().ok()
    };
    let numbers = collect_vec(code_lines(text).take(NUMBERED_LINES).map_while(number));
    numbers.len() == NUMBERED_LINES && numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
}

/// The word that would be the opcode, if the line were an instruction.
pub fn first_word_after_result(line: &[u8]) -> &[u8] {
    let code = &line[..line.iter().take_while(|&byte| !matches!(byte, b';' | b'"' | b'/')).count()];
    let after_result = code.get(code.iter().take_while(|&&byte| byte != b'=').count() + 1..).unwrap_or(code);
    let mut words = after_result.split(|byte| !byte.is_ascii_alphanumeric() && !b"%_".contains(byte));
    words.find(|word| !matches!(word, [] | [b'%', ..])).unwrap_or_default()
}
