//! Finds the one cause of many errors. A text is searched only after it has failed.

use super::recovery::with_op_prefix;
use super::without_terminator;
use crate::diagnostic::{Code, Log, Message, Span, starts_line};
use crate::foreign::{
    Language, code_lines, colour_code_length, first_word_after_result, has_line_numbers,
    is_meant_as_instruction,
};
use crate::grammar::{CORE, Entry, op};
use crate::lookup::{NameHash, NameIndex};
use crate::tokenizer::{TokenKind, Tokens};

/// A text in no known language keeps its own errors if it has this many lines or fewer.
const FEW_LINES: usize = 3;
/// Nearly every binary format has a NUL among so many first bytes.
const BYTES_OF_A_HEADER: usize = 64;

pub struct Cause {
    pub code: Code,
    pub span: Span,
    pub message: Message,
}

impl Cause {
    /// Replaces everything in the log with this one error.
    pub fn report(self, log: &mut Log) {
        *log = log.sibling();
        log.error(self.code, self.span, || self.message);
    }

    /// Says what a file is, if it is not plain assembly.
    pub fn other_kind_of_text(text: &[u8], file: Span) -> Option<Self> {
        Self::colour_codes(text, file).or_else(|| Self::other_language(text, file))
    }

    fn colour_codes(text: &[u8], file: Span) -> Option<Self> {
        // Strings and comments may hold any bytes. A `;` in a colour code ends the token, so the code is read from the text.
        let mut words = Tokens::within(text, file.range())
            .filter(|token| !matches!(token.kind(), TokenKind::String | TokenKind::Comment));
        let code_at =
            |start| Some(Span::new(start..start + colour_code_length(&text[start..file.range().end])?));
        let span = words.find_map(|word| word.range().find_map(&code_at))?;
        let message = Message::new("the text has a terminal's colour codes")
            .help("disassemble with `--no-color`, or remove them with `sed 's/\\x1b\\[[0-9;]*m//g'`");
        Some(Self { code: Code::NOT_ASSEMBLY, span, message })
    }

    fn other_language(text: &[u8], file: Span) -> Option<Self> {
        let contents = without_terminator(&text[file.range()], 0);
        let mut lines = code_lines(contents);
        let has_instruction = lines.clone().any(is_meant_as_instruction);
        let starts_like_instruction = |line: &[u8]| {
            matches!(line, [b'!' | b'%', ..] | [b'O' | b'o', b'P' | b'p', ..])
                || with_op_prefix(first_word_after_result(line)).is_some()
        };
        let message = match Language::of(contents) {
            Some(language) => {
                Message::new(format!("this is {}, not SPIR-V assembly", language.name)).help(language.advice)
            }
            None if has_instruction && has_line_numbers(contents) => {
                Message::new("the lines of this text start with their numbers")
                    .help("copy it without them, or remove them with `sed -E 's/^ *[0-9]+[:|]?//'`")
            }
            None if has_instruction => return None,
            None if contents.iter().take(BYTES_OF_A_HEADER).any(|&byte| byte == 0) => {
                Message::new("this is a binary file of another kind, not SPIR-V assembly")
                    .help("a SPIR-V binary starts with the magic number 0x07230203")
            }
            None if lines.clone().count() <= FEW_LINES || lines.any(starts_like_instruction) => return None,
            None => Message::new("no line of this text starts with a SPIR-V instruction").help(
                "assembly has lines such as `OpCapability Shader` and `%void = OpTypeVoid`, as `spvasm dis` writes them",
            ),
        };
        let first = Tokens::within(text, file.range()).find(|token| token.kind() != TokenKind::Comment)?;
        Some(Self { code: Code::NOT_ASSEMBLY, span: Span::new(first.range()), message })
    }

    /// A second module starts with capabilities after other instructions, and has a memory model of its own.
    pub fn second_module(text: &[u8], file: Span) -> Option<Self> {
        let mut first_model = None;
        let mut has_body = false;
        let mut start = None;
        let mut header = None;
        for token in Tokens::within(text, file.range()) {
            let span = Span::new(token.range());
            let written = &text[token.range()];
            if is_header_comment(text, span) {
                header.get_or_insert(span);
            }
            let Some(entry) = CORE.by_name(written) else { continue };
            match (entry.opcode(), first_model.zip(start)) {
                (op::MemoryModel, Some((first_model, span))) => {
                    let message =
                        Message::second_module().related(first_model, "the memory model of the first");
                    return Some(Self { code: Code::SEVERAL_MODULES, span, message });
                }
                (op::MemoryModel, None) => first_model = first_model.or(Some(span)),
                (op::Capability, _) if has_body => _ = start.get_or_insert(header.unwrap_or(span)),
                (op::Capability | op::Extension | op::ExtInstImport, _) => {}
                _ => {
                    has_body = first_model.is_some();
                    start = None;
                }
            }
            header = None;
        }
        None
    }

    /// With inference, a second module may have no capabilities or memory model. It is recognized by
    /// a header comment, followed by a function that the first module defines too.
    pub fn second_module_to_infer(text: &[u8], file: Span) -> Option<Self> {
        let mut functions: Vec<Span> = Vec::new();
        let mut by_name = NameIndex::default();
        let mut result = Span::default();
        let mut start = None;
        for token in Tokens::within(text, file.range()) {
            let span = Span::new(token.range());
            if token.kind() == TokenKind::Id {
                result = span;
            } else if is_header_comment(text, span) && !functions.is_empty() {
                start.get_or_insert(span);
            } else if CORE.by_name(&text[token.range()]).map(Entry::opcode) == Some(op::Function) {
                let name = &text[result.range()];
                let has_name = |position: u32| text[functions[position as usize].range()] == *name;
                let earlier = by_name.get_or_insert(NameHash::of(name), functions.len() as u32, has_name);
                functions.push(result);
                let first = earlier.map_or(result, |position| functions[position as usize]);
                if let Some(span) = start.filter(|start| first.start < start.start) {
                    let message =
                        Message::second_module().related(first, "both modules define this function");
                    return Some(Self { code: Code::SEVERAL_MODULES, span, message });
                }
            }
        }
        None
    }
}

fn is_header_comment(text: &[u8], token: Span) -> bool {
    let starts = ["; SPIR-V", "; Version: ", "; spvasm:"];
    starts.iter().any(|start| text[token.range()].starts_with(start.as_bytes()))
        && starts_line(text, token.start)
}
