//! Finds the one cause of many errors. A text is searched only after it has failed.

use super::recovery::with_op_prefix;
use crate::diagnostic::{Code, Log, Message, Span, starts_line};
use crate::foreign::{Language, colour_code};
use crate::grammar::{CORE, Entry, op};
use crate::tokenizer::{BYTE_ORDER_MARK, TokenKind, Tokens};

/// A text in no known language keeps its own errors if it has this many lines or fewer.
const FEW_LINES: usize = 3;

pub(crate) struct Cause {
    pub code: Code,
    pub span: Span,
    pub message: Message,
}

impl Cause {
    /// Puts it in the place of all that the log has.
    pub fn report(self, log: &mut Log) {
        *log = log.sibling();
        log.error(self.code, self.span, || self.message);
    }

    /// What a file is, if it is no plain assembly.
    pub fn other_kind_of_text(text: &[u8], file: Span) -> Option<Self> {
        Self::colour_codes(text, file).or_else(|| Self::other_language(text, file))
    }

    fn colour_codes(text: &[u8], file: Span) -> Option<Self> {
        // A string or a comment may hold any bytes. The `;` inside a code ends a word, but not before its `[`.
        let mut words = Tokens::within(text, file.range())
            .filter(|it| !matches!(it.kind(), TokenKind::String | TokenKind::Comment));
        let word = words.find(|word| colour_code(&text[word.range()]).is_some())?.range().start;
        let message = Message::new("the text has a terminal's colour codes")
            .label("the first of them")
            .help("disassemble with `--no-color`, or remove them with `sed 's/\\x1b\\[[0-9;]*m//g'`");
        let span = Span::new(colour_code(&text[word..file.range().end])?).shifted(word as u32);
        Some(Self { code: Code::NOT_ASSEMBLY, span, message })
    }

    fn other_language(text: &[u8], file: Span) -> Option<Self> {
        let contents = &text[file.range()];
        let unmarked = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(contents);
        let lines = || {
            let lines = unmarked.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii_start);
            lines.filter(|line| !matches!(line, [] | [b';', ..]))
        };
        // Lines are judged one by one, since another language's quotes and semicolons mean other things.
        let has_opcode = |entry_of: fn(&[u8]) -> Option<&'static Entry>| {
            lines().any(|line| entry_of(first_word_after_result(line)).is_some())
        };
        if has_opcode(|word| CORE.by_name(word)) || lines().any(|line| line.starts_with(b"OpUnknown")) {
            return None;
        }
        let message = match Language::of(contents) {
            Some(language) => {
                Message::new(format!("this is {}, not SPIR-V assembly", language.name)).help(language.way_out)
            }
            None if lines().count() <= FEW_LINES || has_opcode(with_op_prefix) => return None,
            None if lines().any(|line| matches!(line, [b'!' | b'%', ..] | [b'O' | b'o', b'P' | b'p', ..])) => return None,
            None => Message::new("no line of this text starts with a SPIR-V instruction").help(
                "assembly has lines such as `OpCapability Shader` and `%void = OpTypeVoid`, as `spvasm dis` writes them",
            ),
        };
        let first = Tokens::within(text, file.range()).find(|token| token.kind() != TokenKind::Comment)?;
        Some(Self { code: Code::NOT_ASSEMBLY, span: Span::new(first.range()), message })
    }

    /// A second module starts with capabilities after other instructions, and has a memory model of its own.
    pub fn second_module(text: &[u8], file: Span) -> Option<Self> {
        let (mut first_model, mut has_body, mut start, mut header) = (None, false, None, None);
        for token in Tokens::within(text, file.range()) {
            let (span, written) = (Span::new(token.range()), &text[token.range()]);
            let is_header = written.starts_with(b"; SPIR-V") || written.starts_with(b"; Version: ");
            if is_header && starts_line(text, span.start) {
                header.get_or_insert(span);
            }
            let Some(entry) = CORE.by_name(written) else { continue };
            match (entry.opcode(), first_model.zip(start)) {
                (op::MemoryModel, Some((first_model, span))) => {
                    let message = Message::new("a second module starts here")
                        .related(first_model, "the memory model of the first")
                        .help("give each module a file of its own; `spvasm link` joins them");
                    return Some(Self { code: Code::SEVERAL_MODULES, span, message });
                }
                (op::MemoryModel, None) => first_model = first_model.or(Some(span)),
                (op::Capability, _) if has_body => _ = start.get_or_insert(header.unwrap_or(span)),
                (op::Capability | op::Extension | op::ExtInstImport, _) => {}
                _ => (has_body, start) = (first_model.is_some(), None),
            }
            header = None;
        }
        None
    }
}

fn first_word_after_result(line: &[u8]) -> &[u8] {
    let code = line.split(|byte| matches!(byte, b';' | b'"' | b'/')).next().unwrap_or(line);
    let after_result = code.splitn(2, |&byte| byte == b'=').last().unwrap_or(code);
    let words = after_result.split(|byte| !byte.is_ascii_alphanumeric() && !b"%_".contains(byte));
    words.into_iter().find(|word| !matches!(word, [] | [b'%', ..])).unwrap_or_default()
}
