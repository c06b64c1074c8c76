//! Diagnostics as data, and their rendering.
//!
//! The stages write [`Message`]s at [`Span`]s into a [`Log`]. A message is passed as a closure,
//! which runs only if the log keeps the diagnostic. Lines and columns are computed only at the end.

mod code;
mod locate;
mod log;
mod message;
mod render;
mod suggest;

use std::fmt;
use std::ops::Range;

use crate::compiled_once::collect_vec;
pub use code::{Check, Code};
pub use locate::{Locate, Remarked, Sources, TextStart, line_ends, starts_line};
pub use log::{Log, MAX_DIAGNOSTICS, Reported, Span, Strictness};
pub use message::Message;
pub use render::BinaryOffset;
pub use suggest::{UnknownName, nearest, one_of, printable, printable_lines, quoted};

/// Whether a diagnostic stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// There is no result.
    Error,
    /// There is a result, which may not be what was meant.
    Warning,
}

/// One mistake: what it is, where it is, and how to fix it.
///
/// It displays as a snippet in the manner of rustc. Its texts hold no control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    code: &'static str,
    message: String,
    labels: Vec<Label>,
    notes: Vec<String>,
    help: Option<String>,
    replacement: Option<String>,
}

impl Diagnostic {
    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// A stable name for the kind of mistake, such as `unknown_opcode`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// One line that names the mistake. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where the mistake is.
    pub fn location(&self) -> &Label {
        &self.labels[0]
    }

    /// Other places that bear on it, such as an earlier definition.
    pub fn related(&self) -> &[Label] {
        &self.labels[1..]
    }

    /// Background, such as the instruction's signature.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How to fix it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Text that probably fixes it when put in place of the [location](Self::location)'s range.
    pub fn replacement(&self) -> Option<&str> {
        self.replacement.as_deref()
    }
}

/// Adds a note, which must be printable.
pub fn with_note(mut diagnostic: Diagnostic, note: String) -> Diagnostic {
    diagnostic.notes.push(note);
    diagnostic
}

/// A range of the input, with a remark on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    file: String,
    range: Range<usize>,
    line: usize,
    column: usize,
    text: String,
    excerpt: locate::Excerpt,
    instruction_offset: Option<usize>,
    source_line: Option<Box<(String, usize)>>,
}

impl Label {
    /// The name that the input was given, or `<input>`.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The bytes of that input.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The line on which the range starts, from 1. In a binary each instruction is one line, and the header is line 0.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in which the range starts, in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// In a binary, the byte offset of the instruction that holds the range, or of the word in the header.
    pub fn instruction_offset(&self) -> Option<usize> {
        self.instruction_offset
    }

    /// In a binary, that instruction as text with friendly names. A long one is cut around the range.
    pub fn instruction(&self) -> Option<&str> {
        self.instruction_offset.map(|_| self.excerpt.text.as_str())
    }

    /// In a binary, the file and the line that an `OpLine` gives that instruction. The remark names them too.
    pub fn source_line(&self) -> Option<(&str, usize)> {
        self.source_line.as_deref().map(|(file, line)| (file.as_str(), *line))
    }

    /// The remark, which may be empty.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// The mistakes in a text or a binary. It displays, and debug-prints, as their snippets.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Report>);

/// The diagnostics of one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub omitted: usize,
}

impl Error {
    /// An error of one diagnostic.
    #[doc(hidden)]
    pub fn at(input: &dyn Locate, code: Code, span: Span, message: Message) -> Self {
        let mut log = Log::strict();
        log.error(code, span, || message);
        log.into_error(input)
    }

    /// An error that concerns a file as a whole.
    #[doc(hidden)]
    pub fn about_file(name: &str, code: Code, message: Message) -> Self {
        Self::at(&Sources::new(&[(name, b"")]), code, Span::default(), message)
    }

    /// The report must have an error.
    #[doc(hidden)]
    pub fn from_report(report: Report) -> Self {
        Self(Box::new(report))
    }

    #[doc(hidden)]
    pub fn into_report(self) -> Report {
        *self.0
    }

    /// Adds to each diagnostic the note that `note` gives for it, which must be printable.
    #[doc(hidden)]
    #[must_use]
    pub fn with_notes(mut self, note: &dyn Fn(&Diagnostic) -> Option<String>) -> Self {
        for diagnostic in &mut self.0.diagnostics {
            diagnostic.notes.extend(note(diagnostic));
        }
        self
    }

    /// The errors and warnings in the order of the input: at most 100, and at least one error.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// How many more there were.
    pub fn omitted(&self) -> usize {
        self.0.omitted
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippets = collect_vec(self.diagnostics().iter().map(Diagnostic::to_string));
        f.write_str(&snippets.join("\n\n"))?;
        match self.omitted() {
            0 => Ok(()),
            omitted => write!(f, "\n\nnote: {omitted} more not shown"),
        }
    }
}

/// `unwrap` and a `main` that returns the error both print with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
