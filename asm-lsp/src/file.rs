//! An open file, and the conversion between its byte offsets and the protocol's lines and UTF-16 columns.

use std::ops::Range;

use lsp_types::{Location, Position, TextDocumentContentChangeEvent, TextEdit, Uri};

use crate::editor::{Document, Replacement, Surroundings};
use crate::paths::{path_of, uri_of};
use spirv_asm_compile::IncludedFile;
use spirv_asm_core::diagnostic::line_ends;

pub struct File {
    pub uri: Uri,
    pub version: i32,
    pub document: Document,
    /// False if the editor's text may differ from this one, so that an edit could overwrite the user's work.
    pub is_in_sync: bool,
    line_starts: Vec<usize>,
    /// After each character outside ASCII, the offset in bytes and in UTF-16 units.
    non_ascii_ends: Vec<(usize, usize)>,
}

impl File {
    pub fn new(uri: Uri, version: i32, text: String) -> Self {
        let surroundings = Surroundings { path: path_of(&uri), unsaved: Vec::new() };
        Self::of(uri, version, Document::new(text, surroundings))
    }

    /// Where a range of an included file is.
    pub fn location_in(included: &IncludedFile, range: Range<usize>) -> Option<Location> {
        let file = Self::new(uri_of(&included.path)?, 0, String::from_utf8_lossy(&included.text).into());
        let range = file.range(range);
        Some(Location::new(file.uri, range))
    }

    fn of(uri: Uri, version: i32, document: Document) -> Self {
        let text = document.text();
        let line_starts = [0].into_iter().chain(line_ends(text.as_bytes()).map(|end| end + 1)).collect();
        let mut surplus = 0;
        let mut non_ascii_ends = Vec::new();
        for (start, character) in text.char_indices().filter(|(_, character)| !character.is_ascii()) {
            let end = start + character.len_utf8();
            surplus += character.len_utf8() - character.len_utf16();
            non_ascii_ends.push((end, end - surplus));
        }
        Self { uri, version, is_in_sync: true, line_starts, non_ascii_ends, document }
    }

    pub fn changed(self, version: i32, change: TextDocumentContentChangeEvent) -> Self {
        let Some(range) = change.range else {
            return Self::of(self.uri, version, self.document.with_text(change.text));
        };
        let splits_a_character =
            self.is_inside_a_character(range.start) || self.is_inside_a_character(range.end);
        let range = self.offsets(range);
        let old = self.document.text();
        let text = [&old[..range.start], &change.text, &old[range.end..]].concat();
        // Two lone surrogates that meet are one character in the editor, and two U+FFFD here.
        let may_join_surrogates = [range.start, range.start + change.text.len()].into_iter().any(|seam| {
            text[..seam].ends_with(char::REPLACEMENT_CHARACTER)
                && text[seam..].starts_with(char::REPLACEMENT_CHARACTER)
        });
        let is_in_sync =
            self.is_in_sync && version >= self.version && !splits_a_character && !may_join_surrogates;
        Self { is_in_sync, ..Self::of(self.uri, version, self.document.with_text(text)) }
    }

    /// Whether a position lies between the two UTF-16 units of one character.
    fn is_inside_a_character(&self, position: Position) -> bool {
        let offset = self.offset(position);
        let next = self.document.text()[offset..].chars().next();
        next.is_some_and(|character| character.len_utf16() == 2) && self.position(offset) != position
    }

    /// Fails, with a message for the user, if this text may differ from the editor's.
    pub fn require_in_sync(&self) -> Result<(), String> {
        if self.is_in_sync {
            return Ok(());
        }
        Err("the server could not read a change to this file, so it offers no edits; close and reopen the file".into())
    }

    /// The byte offset of a position. It is clamped to the end of its line or of the text, and rounded down to a character.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.line(position.line as usize) else { return self.document.text().len() };
        let units = self.units(line.start).saturating_add(position.character as usize);
        let before =
            self.non_ascii_ends[..self.non_ascii_ends.partition_point(|&(_, at)| at <= units)].last();
        let offset = before.map_or(units, |&(bytes, at)| bytes + (units - at));
        self.start_of_character(offset.min(line.end))
    }

    pub fn offsets(&self, range: lsp_types::Range) -> Range<usize> {
        let [start, end] = [range.start, range.end].map(|position| self.offset(position));
        start.min(end)..start.max(end)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.start_of_character(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, (self.units(offset) - self.units(self.line_starts[line])) as u32)
    }

    pub fn range(&self, range: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(range.start), self.position(range.end))
    }

    pub fn edit(&self, (range, text): Replacement) -> TextEdit {
        TextEdit::new(self.range(range), text)
    }

    /// The part of a range on each of its lines, without the line ends.
    pub fn lines_of(&self, range: Range<usize>) -> impl Iterator<Item = lsp_types::Range> {
        let lines = (self.position(range.start).line as usize..).map_while(|index| self.line(index));
        let parts = lines.take_while(move |line| line.start < range.end);
        parts.map(move |line| self.range(line.start.max(range.start)..line.end.min(range.end)))
    }

    /// The range of a line, without its line end.
    fn line(&self, index: usize) -> Option<Range<usize>> {
        let text = self.document.text();
        let start = *self.line_starts.get(index)?;
        let line = &text[start..self.line_starts.get(index + 1).map_or(text.len(), |&next| next)];
        Some(start..start + line.trim_end_matches(['\n', '\r']).len())
    }

    fn units(&self, offset: usize) -> usize {
        let before =
            self.non_ascii_ends[..self.non_ascii_ends.partition_point(|&(bytes, _)| bytes <= offset)].last();
        before.map_or(offset, |&(bytes, units)| units + (offset - bytes))
    }

    fn start_of_character(&self, offset: usize) -> usize {
        let text = self.document.text();
        (0..=offset.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
    }
}

#[test]
fn positions_count_as_utf_16_does() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..200 {
        let pieces = ["a", "é", "€", "😀", "\n", "\r\n", "\r ", "\t", "\u{feff}"];
        let pieces = Vec::from_iter((0..30).map(|_| random.choice(pieces).unwrap()));
        let file = File::new("file:///a".parse().unwrap(), 0, pieces.concat());
        let mut offset = 0;
        let mut position = Position::new(0, 0);
        for piece in pieces {
            assert_eq!((file.position(offset), file.offset(position)), (position, offset));
            let after_line_end = piece.rsplit_once(['\n', '\r']).map(|(_, rest)| rest);
            if after_line_end.is_some() {
                assert_eq!(file.offset(Position::new(position.line, u32::MAX)), offset);
                position = Position::new(position.line + 1, 0);
            }
            position.character += after_line_end.unwrap_or(piece).encode_utf16().count() as u32;
            offset += piece.len();
        }
    }
}
