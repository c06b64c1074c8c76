//! The input files of a run, and the way from a byte offset to a file, a line and a column.

use std::borrow::Cow;
use std::ops::Range;

use super::{Label, Span, printable};
use crate::compiled_once::collect_vec;
use crate::tokenizer::{BYTE_ORDER_MARK, without_byte_order_mark};

/// How many bytes of a line are shown on either side of a label, and of the label itself.
const EXCERPT_BYTES: usize = 100;

/// An input, text or binary, that can show what lies at a span.
pub trait Locate {
    /// Makes a label of each remark. They come in the order of their spans, so one pass over the input is enough.
    fn locate(&self, remarks: &[(Span, &str)]) -> Vec<Label>;
}

/// Wraps an input, and appends to each label the text that `remark` gives for the label's line number.
pub struct Remarked<'a> {
    pub input: &'a dyn Locate,
    pub remark: &'a dyn Fn(usize) -> Option<String>,
}

impl Locate for Remarked<'_> {
    fn locate(&self, remarks: &[(Span, &str)]) -> Vec<Label> {
        let mut labels = self.input.locate(remarks);
        for label in &mut labels {
            if let Some(remark) = (self.remark)(label.line) {
                label.add_remark(&remark);
            }
        }
        labels
    }
}

/// The text of a run: its files end to end, so that one offset identifies both a file and a position in it.
#[derive(Clone, Debug)]
pub struct Sources<'t> {
    pub text: Cow<'t, [u8]>,
    files: Vec<(String, Span)>,
    /// For each file, whether another includes it. It may be shorter than `files`.
    are_included: Vec<bool>,
    /// Where the text lies in its file, if it is only a part of one.
    start: TextStart,
}

/// The lines and the bytes of a file that come before a text which is embedded in it, as a shader is in a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextStart {
    pub lines: usize,
    pub bytes: usize,
}

/// The part of a line that a snippet shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt {
    pub text: String,
    pub marked: Range<usize>,
    pub start_is_cut: bool,
}

impl<'t> Sources<'t> {
    pub fn new(files: &[(&str, &'t [u8])]) -> Self {
        let text = match files {
            [(_, text)] => Cow::Borrowed(*text),
            _ => collect_vec(files.iter().map(|(_, text)| *text)).join(&b'\n').into(),
        };
        let mut start = 0;
        let mut placed = Vec::new();
        for (name, text) in files {
            placed.push((printable(name.as_bytes()), Span::new(start..start + text.len())));
            start += text.len() + 1;
        }
        if placed.is_empty() {
            placed.push(Default::default());
        }
        Self { text, files: placed, are_included: Vec::new(), start: TextStart::default() }
    }

    /// Makes labels count from the start of the file in which the one text is embedded. The text must start a line there.
    pub fn embedded_at(self, start: TextStart) -> Self {
        Self { start, ..self }
    }

    /// Says for each file whether another includes it.
    pub fn with_included(self, are_included: Vec<bool>) -> Self {
        Self { are_included, ..self }
    }

    /// Whether a span lies in an included file.
    pub fn is_included(&self, span: Span) -> bool {
        !self.are_included.is_empty() && self.are_included[self.split(span).0]
    }

    pub fn into_owned(self) -> Sources<'static> {
        let Self { text, files, are_included, start } = self;
        Sources { text: text.into_owned().into(), files, are_included, start }
    }

    pub fn file_spans(&self) -> impl Iterator<Item = Span> {
        self.files.iter().map(|(_, span)| *span)
    }

    /// The position among the files of the one that holds `span`, and the range within that file.
    pub fn split(&self, span: Span) -> (usize, Range<usize>) {
        let file = self.files.partition_point(|(_, file)| file.start <= span.start) - 1;
        let start = self.files[file].1.start;
        (file, (span.start - start) as usize..(span.end - start) as usize)
    }
}

impl Locate for Sources<'_> {
    fn locate(&self, remarks: &[(Span, &str)]) -> Vec<Label> {
        let mut labels = Vec::new();
        let mut position = Position::default();
        let mut current_file = None;
        for &(span, remark) in remarks {
            let (file, range) = self.split(span);
            let (name, file_span) = &self.files[file];
            let text = &self.text[file_span.range()];
            if current_file.replace(file) != Some(file) {
                position = Position::at_start_of(text);
            }
            position.advance(text, range.start);
            labels.push(Label {
                file: name.clone(),
                line: self.start.lines + position.line + 1,
                column: position.column + 1,
                text: remark.into(),
                excerpt: Excerpt::new(text, position.line_start.min(range.start), range.clone()),
                range: self.start.bytes + range.start..self.start.bytes + range.end,
                instruction_offset: None,
                source_line: None,
            });
        }
        labels
    }
}

impl Label {
    /// A label in a binary. The last argument is the text of its instruction before, in and after the marked range.
    #[doc(hidden)]
    pub fn in_binary(
        file: &str,
        (span, remark): (Span, &str),
        line: usize,
        instruction_offset: usize,
        [before, marked, after]: [&[u8]; 3],
    ) -> Self {
        let before = printable(before);
        let marked = printable(marked);
        let text = format!("{before}{marked}{}", printable(after));
        Self {
            file: printable(file.as_bytes()),
            range: span.range(),
            line,
            column: before.chars().count() + 1,
            text: remark.into(),
            excerpt: Excerpt::new(text.as_bytes(), 0, before.len()..before.len() + marked.len()),
            instruction_offset: Some(instruction_offset),
            source_line: None,
        }
    }

    /// Says where the instruction of a binary was written.
    pub(crate) fn set_source_line(&mut self, file: &[u8], line: usize) {
        let file = printable(file);
        self.add_remark(&format!("written at {file}:{line}"));
        self.source_line = Some((file, line).into());
    }

    fn add_remark(&mut self, remark: &str) {
        self.text = if self.text.is_empty() { remark.into() } else { format!("{}; {remark}", self.text) };
    }
}

/// Whether only blanks stand before `offset` on its line.
pub fn starts_line(text: &[u8], offset: u32) -> bool {
    let before = &text[..offset as usize];
    let unindented = &before
        [..before.len() - before.iter().rev().take_while(|&byte| matches!(byte, b' ' | b'\t')).count()];
    matches!(unindented, [] | [.., b'\n' | b'\r']) || before == BYTE_ORDER_MARK
}

/// The offset of the last byte of each line end, which is LF, CRLF or a lone CR.
pub fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|&at| is_line_break(&text[at]) && !text[at..].starts_with(b"\r\n"))
}

#[derive(Default)]
struct Position {
    offset: usize,
    line: usize,
    column: usize,
    line_start: usize,
}

impl Position {
    fn at_start_of(text: &[u8]) -> Self {
        let offset = text.len() - without_byte_order_mark(text).len();
        Self { offset, line_start: offset, ..Self::default() }
    }

    fn advance(&mut self, text: &[u8], to: usize) {
        let Some(passed) = text.get(self.offset..to) else { return };
        if let Some(last) = passed.iter().rposition(is_line_break) {
            self.line += count_line_ends(&passed[..=last]);
            self.line_start = self.offset + last + 1;
            self.column = 0;
        }
        let uncounted = &text[self.offset.max(self.line_start)..to];
        self.column += uncounted.iter().filter(|&&byte| !is_continuation(byte)).count();
        self.offset = to;
    }
}

/// LF, CRLF and a lone CR each end one line.
fn count_line_ends(text: &[u8]) -> usize {
    // Byte-sized sums let the compiler count many bytes at once.
    let count = |wanted| -> usize {
        let in_chunk = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
        text.chunks(128).map(in_chunk).map(usize::from).sum()
    };
    match count(b'\r') {
        0 => count(b'\n'),
        returns => returns + count(b'\n') - text.windows(2).filter(|pair| pair == b"\r\n").count(),
    }
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

impl Excerpt {
    fn new(text: &[u8], line_start: usize, range: Range<usize>) -> Self {
        let ahead = |offset: usize, most: usize| &text[offset..text.len().min(offset + most)];
        let boundary =
            |offset| offset + ahead(offset, 3).iter().take_while(|&&byte| is_continuation(byte)).count();
        let shown_end = |from| {
            boundary(
                from + ahead(from, EXCERPT_BYTES).iter().take_while(|&byte| !is_line_break(byte)).count(),
            )
        };
        let start_is_cut = range.start - line_start > EXCERPT_BYTES;
        let start = if start_is_cut { boundary(range.start - EXCERPT_BYTES) } else { line_start };
        let mark_end = shown_end(range.start).min(range.end);
        let end = shown_end(mark_end);

        let shown = |range: Range<usize>| {
            collect_vec(text[range].split(|&byte| byte == b'\t').map(printable)).join("\t")
        };
        let mut excerpt = String::from(if start_is_cut { "..." } else { "" }) + &shown(start..range.start);
        let marked_start = excerpt.len();
        excerpt += &shown(range.start..mark_end);
        let marked = marked_start..excerpt.len();
        excerpt += &shown(mark_end..end);
        if text.get(end).is_some_and(|byte| !is_line_break(byte)) {
            excerpt += "...";
        }
        Self { text: excerpt, marked, start_is_cut }
    }
}
