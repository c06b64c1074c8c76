//! The input of a module as a value, and the way from the spans and ids of joined modules back to each one's own input.

use std::ops::Range;

use super::ReadFrom;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Label, Locate, Sources, Span};
use spirv_asm_core::disassemble::BinaryFile;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::parse::Ids;

/// What a module was read from, with the names of its ids. It borrows the caller's bytes until [`Self::into_owned`].
pub enum Input<'a> {
    Text(Sources<'a>, Box<Ids>),
    Binary(Box<BinaryFile<'a>>),
    /// The inputs of a link, each of which is a text or a binary.
    Parts(Vec<Part<'a>>),
}

/// One of several inputs that lie end to end.
pub struct Part<'a> {
    pub input: Input<'a>,
    /// The amount by which its spans are shifted in the joined module.
    pub offset: u32,
    pub ids_before: usize,
}

impl Input<'_> {
    pub fn borrowed(&self) -> ReadFrom<'_> {
        match self {
            Self::Text(sources, ids) => ReadFrom::Text(sources, ids),
            Self::Binary(file) => ReadFrom::Binary(file),
            Self::Parts(parts) => ReadFrom::Parts(parts),
        }
    }

    pub fn into_owned(self) -> Input<'static> {
        match self {
            Self::Text(sources, ids) => Input::Text(sources.into_owned(), ids),
            Self::Binary(file) => Input::Binary(Box::new(file.into_owned())),
            Self::Parts(parts) => {
                let mut owned = Vec::new();
                for Part { input, offset, ids_before } in parts {
                    owned.push(Part { input: input.into_owned(), offset, ids_before });
                }
                Input::Parts(owned)
            }
        }
    }
}

impl ReadFrom<'_> {
    /// The input that an id comes from, and the id within that input.
    pub(super) fn of_id(self, id: Id) -> (Self, Id) {
        let Self::Parts(parts) = self else { return (self, id) };
        let part = &parts[parts.partition_point(|part| part.ids_before <= id.index()) - 1];
        (part.input.borrowed(), Id::new(id.index() - part.ids_before))
    }

    /// The input that a span lies in, and the span within that input.
    pub fn of_span(self, span: Span) -> (Self, Span) {
        let Self::Parts(parts) = self else { return (self, span) };
        let (position, range) = self.split(span);
        (parts[position].input.borrowed(), Span::new(range))
    }

    /// The position among the input files of the one that holds `span`, and the range within that file.
    pub fn split(self, span: Span) -> (usize, Range<usize>) {
        match self {
            Self::Text(sources, _) => sources.split(span),
            Self::Binary(_) => (0, span.range()),
            Self::Parts(parts) => {
                let position = parts.partition_point(|part| part.offset <= span.start) - 1;
                let offset = parts[position].offset;
                (position, (span.start - offset) as usize..(span.end - offset) as usize)
            }
        }
    }
}

impl Locate for ReadFrom<'_> {
    fn locate(&self, remarks: &[(Span, &str)]) -> Vec<Label> {
        match self {
            Self::Text(sources, _) => sources.locate(remarks),
            Self::Binary(file) => file.locate(remarks),
            Self::Parts(_) => {
                let mut labels = Vec::new();
                for chunk in remarks.chunk_by(|a, b| self.split(a.0).0 == self.split(b.0).0) {
                    let own = collect_vec(chunk.iter().map(|&(span, text)| (self.of_span(span).1, text)));
                    labels.append(&mut self.of_span(chunk[0].0).0.locate(&own));
                }
                labels
            }
        }
    }
}
