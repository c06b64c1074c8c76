//! Text that is not assembly. A dump of a binary is read back into bytes, and another language is recognized for the error message.

mod hex_dump;
mod languages;
mod lines;
mod number_list;

pub use languages::Language;
pub use lines::{code_lines, first_word_after_result, has_line_numbers, is_meant_as_instruction};

use crate::binary::is_binary;
use crate::tokenizer::without_byte_order_mark;

/// Whether a file is a binary, or has the words or the bytes of one as text.
pub fn holds_binary(file: &[u8]) -> bool {
    is_binary(file) || Dump::read(file).is_some_and(|dump| is_binary(&dump.bytes))
}

/// The bytes that a hex dump or a list in source code spells.
pub struct Dump {
    /// The bytes stop at the fault, if there is one.
    pub bytes: Vec<u8>,
    pub fault: Option<String>,
}

impl Dump {
    /// `None` if the file is not a dump. Assembly is recognized by its first bytes, so it is not scanned.
    pub fn read(file: &[u8]) -> Option<Self> {
        let text = without_byte_order_mark(file).trim_ascii_start();
        match text {
            _ if starts_like_assembly(text) || is_binary(file) => None,
            [b'0' | b'x' | b'X' | b',', ..] => match hex_dump::read(text) {
                plain @ Self { fault: None, .. } => Some(plain),
                plain => number_list::read(text).or(Some(plain)),
            },
            _ => number_list::read(text),
        }
    }
}

pub fn starts_like_assembly(file: &[u8]) -> bool {
    let text = without_byte_order_mark(file).trim_ascii_start();
    matches!(text, [b';' | b'%' | b'!', ..] | [b'O', b'p', b'A'..=b'Z', ..])
}

/// The length of the terminal's colour code, such as `ESC[31m`, with which a text starts.
pub fn colour_code_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\x1b[")?;
    let parameters = rest.iter().take_while(|&byte| matches!(byte, b'0'..=b'9' | b';')).count();
    (rest.get(parameters) == Some(&b'm')).then_some(parameters + "\x1b[m".len())
}
