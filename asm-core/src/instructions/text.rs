//! A text, assembled once so that its instructions can be walked with their places and id names.

use std::fmt;

use super::Instructions;
use super::walk::INPUT;
use crate::Error;
use crate::assemble::{PlainOptions, report_root_cause};
use crate::binary::HEADER_WORDS;
use crate::compiled_once::sort_by_key;
use crate::diagnostic::{Log, Sources, Span, line_ends};
use crate::id::Id;
use crate::parse::{Detail, ParseOptions, refuse_unreadable};

/// Assembly text whose instructions can be walked.
///
/// It is read as it is written, as `spirv-as` reads it, and its ids get the same numbers.
/// So a `; spvasm:` line is only a comment, and nothing is arranged or inferred.
///
/// ```
/// use spirv_asm_core::instructions::Text;
///
/// let source = "OpCapability Shader\n%bool = OpTypeBool ; a comment";
/// let text = Text::parse(source)?;
/// let last = text.instructions().last().unwrap()?;
/// assert_eq!((last.line(), &source[last.range()]), (2, "%bool = OpTypeBool"));
/// assert_eq!(text.id_name(last.result().unwrap()), Some("bool"));
/// # Ok::<(), spirv_asm_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Text {
    pub(super) sources: Sources<'static>,
    words: Vec<u32>,
    places: Vec<Place>,
    /// Each id's number and first mention, sorted by number.
    names: Vec<(u32, Span)>,
}

/// Where an instruction is written.
#[derive(Clone, Copy)]
pub(super) struct Place {
    first_word: u32,
    pub span: Span,
    pub line: u32,
}

impl Text {
    /// The error has the text's mistakes, as that of [`assemble`](crate::assemble()) does.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::parse_bytes(text.as_ref())
    }

    #[inline]
    fn parse_bytes(text: &[u8]) -> Result<Self, Error> {
        let files = [(INPUT, text)];
        refuse_unreadable(&files)?;
        let sources = Sources::new(&files);
        let mut log = Log::default();
        let options = PlainOptions::default();
        let with_operands = ParseOptions { detail: Detail::Operands, ..ParseOptions::PLAIN };
        let (preamble, listing, ids) = options.parse(&sources, with_operands, &mut log);
        report_root_cause(&sources, false, &mut log);
        log.finish(&sources)?;

        let mut words = listing.words;
        for (word, kind) in words.iter_mut().zip(&listing.kinds) {
            if kind.is_id() {
                *word = ids.number(Id::from_word(*word)).0;
            }
        }
        words[..HEADER_WORDS].copy_from_slice(&options.header(&preamble, ids.bound()).words());

        let mut line_ends = line_ends(text).peekable();
        let mut line = 1;
        let mut places = Vec::with_capacity(listing.statements.len());
        for statement in &listing.statements {
            while line_ends.next_if(|&end| end < statement.span.range().start).is_some() {
                line += 1;
            }
            places.push(Place { first_word: statement.first_word, span: statement.span, line });
        }

        let mut names = Vec::from_iter(ids.all().map(|id| (ids.number(id).0, ids[id].mention)));
        sort_by_key(&mut names, |&(number, _)| number);
        Ok(Self { sources: sources.into_owned(), words, places, names })
    }

    /// Walks the instructions. Only raw words, as in `!0`, can make one of them an error.
    #[inline]
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions::new(&self.words, INPUT, Some(self))
    }

    /// The name that the text gives an id, without its `%`.
    pub fn id_name(&self, id: u32) -> Option<&str> {
        let position = self.names.binary_search_by_key(&id, |&(number, _)| number).ok()?;
        str::from_utf8(self.sources.text[self.names[position].1.range()].strip_prefix(b"%")?).ok()
    }

    /// The place of the statement that wrote a word after the header. Raw words can make several instructions of one statement.
    pub(super) fn place(&self, word: usize) -> Place {
        self.places[self.places.partition_point(|place| place.first_word as usize <= word) - 1]
    }
}

impl fmt::Debug for Text {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Text").field("statements", &self.places.len()).finish_non_exhaustive()
    }
}
