//! The one parser: tokens in, words out.
//!
//! - It writes words and builds no tree. With [`Detail::Operands`] it also records each word's kind and each
//!   instruction's range, in a [`Listing`] whose vectors the module takes over as they are.
//! - A declaration may follow its use only when arranging or splicing. That costs a silent first pass.
//! - Id names stay in the text. Numeric ones index an array, and the rest are found by hash (`ids`).
//! - A text over 1 MiB is tokenized on a second thread if there is a second core (`feed`). Recovery from
//!   a missing quote goes on with the parser's own thread.
//! - A fragment's input that decides which operands follow is skipped at compile time (`choices`).
//!   The text is parsed again for each value of it (`chosen`).

mod cause;
mod choices;
mod chosen;
mod cursor;
mod expected;
mod feed;
mod id_key;
mod ids;
mod inputs;
mod instruction;
mod listing;
mod markers;
mod messages;
mod omitted;
mod operand;
mod preamble;
mod private;
mod raw;
mod recovery;
mod undefined;

pub use cause::Cause;
pub use choices::{Choices, Wanted};
pub use chosen::{Choice, Chosen, Name};
use cursor::Cursor;
pub use expected::{CursorContext, context_after};
use feed::Feed;
pub use ids::{Ids, TypeFact, WrittenId};
pub use listing::{Awaits, Hole, Listing, Statement, StatementForm};
pub use markers::Marker;
pub use messages::{bad_literal, no_value, number_error, too_long, unknown_extended};
use omitted::Implied;
pub use omitted::is_number;
pub use operand::unescape;
pub use preamble::{Preamble, leading_comments, refuse_unreadable, too_large, wrong_encoding};
pub use undefined::nearest_defined;

use crate::binary::HEADER_WORDS;
use crate::diagnostic::{Log, Reported, Sources, Span};
use crate::grammar::{Entry, Set, Walk};
use crate::id::Id;
use crate::target::ChosenVersion;

/// What the text may hold beyond the language of `spirv-as`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Standard,
    /// `#name` may stand for a number whose size is known.
    Numbers,
    /// `#name` may stand for an id, a number or a string, `const(#name)` for a constant, and `#(#name)*` for a list.
    Fragment,
    /// Ids may be defined outside the text.
    Pattern,
    /// As a pattern, and a member may be named.
    Lenient,
}

/// How much is recorded beside the words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Words,
    Operands,
}

#[derive(Clone, Copy)]
pub struct ParseOptions {
    pub dialect: Dialect,
    pub detail: Detail,
    /// If so, a declaration may follow its use, and scopes may be named.
    pub will_be_placed: bool,
    /// If so, a value may be defined again. Legalizing says whether that is an assignment.
    pub will_be_legalized: bool,
    /// If so, types may be `_`, numbers may stand for ids, and inference reports the ids that are not defined.
    pub will_be_inferred: bool,
    /// `None` lets every opcode through.
    pub version: Option<ChosenVersion>,
}

impl ParseOptions {
    /// The language of `spirv-as`, to words alone.
    pub const PLAIN: Self = Self {
        dialect: Dialect::Standard,
        detail: Detail::Words,
        will_be_placed: false,
        will_be_legalized: false,
        will_be_inferred: false,
        version: None,
    };

    pub const FRAGMENT: Self = Self {
        dialect: Dialect::Fragment,
        detail: Detail::Operands,
        will_be_placed: true,
        will_be_legalized: false,
        will_be_inferred: true,
        version: None,
    };
}

/// Parses every file of `sources`. The words start with room for a header.
pub fn parse(sources: &Sources<'_>, options: ParseOptions, ids: &mut Ids, log: &mut Log) -> Listing {
    parse_with(sources, options, Choices::Refused, ids, log)
}

/// As [`parse`], for a text whose inputs may decide how it is read.
pub fn parse_with(
    sources: &Sources<'_>,
    options: ParseOptions,
    choices: Choices<'_>,
    ids: &mut Ids,
    log: &mut Log,
) -> Listing {
    ids.inputs_may_be_reassigned = !matches!(choices, Choices::Refused);
    if options.will_be_placed {
        // A silent first pass learns every type and import, wherever it stands.
        let first_pass = ParseOptions { detail: Detail::Words, ..options };
        Parser::new(&sources.text, first_pass, choices, ids, &mut Log::muted()).read_files(sources);
        ids.forget_definitions();
    }
    let mut parser = Parser::new(&sources.text, options, choices, ids, log);
    parser.read_files(sources);
    parser.declare_named_constants();
    parser.declare_quoted();
    parser.report_undefined_ids();
    parser.listing
}

/// Removes the trailing NULs of a file that was saved as a C string. The file starts at `start` in `text`.
pub fn without_terminator(mut text: &[u8], start: usize) -> &[u8] {
    while let [rest @ .., 0] = text.trim_ascii_end()
        && rest.len() > start
    {
        text = rest;
    }
    text
}

pub struct Parser<'a> {
    text: &'a [u8],
    options: ParseOptions,
    choices: Choices<'a>,
    /// Whether the file being read may have a `#name`.
    takes_inputs: bool,
    cursor: Cursor<'a>,
    walk: Walk,
    current: Current,
    ids: &'a mut Ids,
    log: &'a mut Log,
    listing: Listing,
    /// The constants that scope and semantics names stand for, by their big-endian bytes, which sort as the values do.
    named_constants: Implied,
    /// The imports whose names stand for them.
    named_imports: Implied,
    /// The strings that stand for their `OpString`.
    strings: Implied,
    early_uses: Vec<undefined::EarlyUse>,
    /// Holds a string while its escapes are removed.
    scratch: Vec<u8>,
}

/// What is known so far of the instruction being read.
#[derive(Default)]
struct Current {
    /// The offset of its first word.
    start: usize,
    entry: Option<&'static Entry>,
    opcode: Span,
    result: Option<Span>,
    result_key: id_key::IdKey,
    /// The result type, or the selector of an `OpSwitch`.
    first_id: Option<(Id, Span)>,
    /// The instruction that `OpExtInst` or `OpSpecConstantOp` names.
    inner: Option<&'static Entry>,
    /// The last enumerant that brought parameters.
    enumerant: Option<&'static Entry>,
    /// In an `OpExtInst`, its set.
    set_id: Option<(Id, Span)>,
    /// In an `OpExtInstImport`, what it imports.
    import: Option<Set>,
    /// The length of the last list for fixed operands.
    list_length: Option<u32>,
    /// Whether it starts with `_ =`.
    has_blank_result: bool,
    has_input: bool,
    has_several_mask_bits: bool,
    /// The last mask, whose bits may have brought parameters.
    mask: Option<(&'static crate::grammar::Table, u32)>,
    /// The last operand that could not be read, with the token that stood in its place.
    unmet: Option<(&'static crate::grammar::Operand, Span)>,
}

impl<'a> Parser<'a> {
    fn new(
        text: &'a [u8],
        options: ParseOptions,
        choices: Choices<'a>,
        ids: &'a mut Ids,
        log: &'a mut Log,
    ) -> Self {
        Self {
            text,
            options,
            choices,
            takes_inputs: false,
            cursor: Cursor::empty(),
            walk: Walk::default(),
            current: Current::default(),
            ids,
            log,
            listing: Listing { words: vec![0; HEADER_WORDS], ..Listing::default() },
            named_constants: Implied::default(),
            named_imports: Implied::default(),
            strings: Implied::default(),
            early_uses: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn read_files(&mut self, sources: &Sources<'_>) {
        for (position, file) in sources.file_spans().enumerate() {
            let start = file.range().start;
            let text = without_terminator(&self.text[..file.range().end], start);
            self.ids.start_file(sources, position, file);
            // An included file takes no values from Rust.
            self.takes_inputs = matches!(self.options.dialect, Dialect::Numbers | Dialect::Fragment)
                && !sources.is_included(file);
            Feed::with_quickest(text, start, |feed| self.read(Cursor::new(text, feed)));
        }
    }

    #[inline(never)]
    fn read(&mut self, cursor: Cursor<'a>) {
        self.cursor = cursor;
        while !self.cursor.at_end() {
            self.statement();
        }
        self.cursor = Cursor::empty();
    }

    #[inline(always)]
    fn statement(&mut self) {
        let first_token = self.cursor.span();
        self.current = Current { start: self.listing.words.len(), ..Current::default() };
        let form = match self.instruction() {
            Ok(form) => form,
            Err(Reported) => {
                self.recover(first_token);
                StatementForm::Erroneous
            }
        };
        if self.options.detail == Detail::Operands {
            let first = if self.current.has_blank_result { self.current.opcode } else { first_token };
            let span = first.to(self.cursor.previous());
            self.listing.end_statement(Statement { span, first_word: self.current.start as u32, form });
        }
    }

    /// How many words the current instruction has so far, which is the index of its next word.
    #[inline(always)]
    fn next_word(&self) -> usize {
        self.listing.words.len() - self.current.start
    }

    #[inline(always)]
    fn slice(&self, span: Span) -> &'a [u8] {
        &self.text[span.range()]
    }
}
