//! Words to text: that of `spirv-dis`, and raw words where `spirv-dis` would give up.
//!
//! The disassembler streams and builds no module. So it tracks blocks by itself, as `spirv-dis` does, quirks included.

mod excerpts;
mod input;
mod names;
mod nesting;
mod print;
mod read;
mod writer;

use std::fmt;

pub use excerpts::{BinaryFile, LinePrinter};
pub use input::{Binary, NotSpirv};
pub use names::built_in_name;
pub(crate) use print::Printer;
pub use print::pad;
pub use writer::{CommentColumn, OPCODE_COLUMN, write_disassembly};

use crate::diagnostic::{BinaryOffset, MAX_DIAGNOSTICS};
use crate::id::IdNumber;

/// Disassembles a module of either byte order into the text that `spirv-dis` gives.
///
/// A damaged instruction is no error: it appears as raw words. Use a [`Disassembler`] for
/// options, for the warnings about such damage, and for bytes.
///
/// ```
/// let words = spirv_asm_core::assemble("%t = OpTypeFloat 32")?;
/// assert!(spirv_asm_core::disassemble(&words)?.ends_with("%float = OpTypeFloat 32\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn disassemble(words: &[u32]) -> Result<String, NotSpirv> {
    Disassembler::new().disassemble(words).map(Disassembly::into_text)
}

/// Disassembles modules, with the options of `spirv-dis` and one more.
///
/// ```
/// let words = [0x0723_0203, 0x0001_0300, 0x0008_000b, 64, 0, 0x0002_0014, 30];
/// let text = spirv_asm_core::Disassembler::new().lossless(true).disassemble(&words)?.into_text();
/// assert!(text.contains("%bool = OpTypeBool"));
/// assert_eq!(spirv_asm_core::assemble(text)?, words);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Disassembler {
    raw_ids: bool,
    no_header: bool,
    no_indent: bool,
    offsets: bool,
    comments: bool,
    nested_indent: bool,
    reorder_blocks: bool,
    color: bool,
    handle_unknown_opcodes: bool,
    lossless: bool,
    /// Names that take precedence over those derived from the module, sorted by id.
    names: Vec<(IdNumber, String)>,
}

/// Where the text goes, which decides how strings with unusual bytes are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Any bytes will do.
    File,
    /// An instruction with a string that is not UTF-8 appears as raw words.
    Utf8,
    /// Control characters other than tabs and line ends are made visible.
    Terminal,
}

impl Disassembler {
    /// A disassembler that does what [`disassemble`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows ids as numbers, not as names: `--raw-id`.
    pub fn raw_ids(self, raw_ids: bool) -> Self {
        Self { raw_ids, ..self }
    }

    /// Shows the header as comments. `false` is `--no-header`.
    pub fn header(self, header: bool) -> Self {
        Self { no_header: !header, ..self }
    }

    /// Aligns the opcodes. `false` is `--no-indent`.
    pub fn indent(self, indent: bool) -> Self {
        Self { no_indent: !indent, ..self }
    }

    /// Shows each instruction's byte offset: `--offsets`.
    pub fn offsets(self, offsets: bool) -> Self {
        Self { offsets, ..self }
    }

    /// Adds section titles, and each id's decorations: `--comment`.
    pub fn comments(self, comments: bool) -> Self {
        Self { comments, ..self }
    }

    /// Indents structured control flow: `--nested-indent`.
    pub fn nested_indent(self, nested_indent: bool) -> Self {
        Self { nested_indent, ..self }
    }

    /// Shows blocks in structured order, unless the text is to be lossless: `--reorder-blocks`.
    pub fn reorder_blocks(self, reorder_blocks: bool) -> Self {
        Self { reorder_blocks, ..self }
    }

    /// Adds ANSI colours: `--color`.
    pub fn color(self, color: bool) -> Self {
        Self { color, ..self }
    }

    /// Shows unknown opcodes and operands exactly as `spirv-dis --handle-unknown-opcodes` does.
    pub fn handle_unknown_opcodes(self, handle_unknown_opcodes: bool) -> Self {
        Self { handle_unknown_opcodes, ..self }
    }

    /// Adds the comments from which assembling gives back the very same bytes: `--lossless`.
    pub fn lossless(self, lossless: bool) -> Self {
        Self { lossless, ..self }
    }

    #[doc(hidden)]
    pub fn with_names(self, names: Vec<(IdNumber, String)>) -> Self {
        Self { names, ..self }
    }

    /// Disassembles words of either byte order.
    pub fn disassemble(&self, words: &[u32]) -> Result<Disassembly, NotSpirv> {
        Ok(self.to_string(&Binary::from_words(words)?))
    }

    /// Disassembles a `.spv` file of either byte order, a hex dump of one, or source code with a list of its words or bytes.
    pub fn disassemble_bytes(&self, bytes: &[u8]) -> Result<Disassembly, NotSpirv> {
        Ok(self.to_string(&Binary::from_bytes(bytes)?))
    }

    fn to_string(&self, binary: &Binary<'_>) -> Disassembly {
        let mut text = Vec::new();
        let warnings = write_disassembly(self, binary, Destination::Utf8, &mut text)
            .expect("writing to a vector succeeds");
        let text = String::from_utf8(text).expect("other strings were written as raw words");
        Disassembly { text, ..warnings }
    }
}

/// What a [`Disassembler`] makes.
#[derive(Clone, Debug, Default)]
pub struct Disassembly {
    text: String,
    warnings: Vec<BinaryWarning>,
    omitted_warnings: usize,
}

impl Disassembly {
    /// The assembly text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The assembly text.
    pub fn into_text(self) -> String {
        self.text
    }

    /// The first 100 damaged places.
    pub fn warnings(&self) -> &[BinaryWarning] {
        &self.warnings
    }

    /// How many more there were.
    pub fn omitted_warnings(&self) -> usize {
        self.omitted_warnings
    }

    fn warn(&mut self, word_offset: usize, message: fmt::Arguments<'_>) {
        if self.warnings.len() < MAX_DIAGNOSTICS {
            self.warnings.push(BinaryWarning { byte_offset: word_offset * 4, message: message.to_string() });
        } else {
            self.omitted_warnings += 1;
        }
    }
}

/// A damaged place in a binary. It displays as its offset and what is wrong there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BinaryWarning {
    byte_offset: usize,
    message: String,
}

impl BinaryWarning {
    /// Where the instruction starts in the binary.
    pub fn byte_offset(&self) -> usize {
        self.byte_offset
    }
}

impl fmt::Display for BinaryWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", BinaryOffset(self.byte_offset), self.message)
    }
}
