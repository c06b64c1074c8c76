//! Loads a text or a binary: reads it into a module, and runs the passes and checks that the [`Options`] ask for.
//!
//! `load(name, bytes, &options)?.into_checked()?` gives a [`CheckedModule`](crate::CheckedModule). A caller that needs less,
//! or has a step of its own, starts later or stops earlier:
//!
//! | Step | Gives |
//! |---|---|
//! | [`load`] tells a text from a binary, reads a text's `; spvasm:` lines and its includes, and calls one of the next two | [`Loaded`] |
//! | [`load_binary`] decodes, and legalizes or checks | [`Loaded`] |
//! | [`load_text`] takes the steps of [`ParsedText`]: parsing, the passes and checks, and the search for a root cause | [`Loaded`] |
//! | [`Loaded::take_warnings`] fails if there was an error, and copies nothing | The warnings |
//! | [`Loaded::into_checked`] does that too, and copies the input | [`CheckedModule`](crate::CheckedModule) |

mod include;
mod legalize;
mod parts;
mod text;

pub use include::{IncludeCause, IncludedFile, Including, included_paths};
pub(crate) use include::{gather, no_folder};
pub(crate) use legalize::legalizing_log;
pub use parts::{Parts, has_entry_point};
pub use text::ParsedText;

use crate::options::Options;
use spirv_asm_check::{check_encoding, check_module};
use spirv_asm_core::binary::{Framing, Header};
use spirv_asm_core::diagnostic::{Error, Label, Log, Report, Sources, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::parse::Dialect;
use spirv_asm_ir::{Input, Module, ReadFrom, Source};
use spirv_asm_passes::place::{SourceLine, add_lines};

/// A module with its input and its findings. It is broken if the log has errors.
pub struct Loaded<'a> {
    pub module: Module,
    pub input: Input<'a>,
    /// The options that it was loaded with, those of its `; spvasm:` lines included.
    pub options: Options,
    pub log: Log,
    /// The header and the framing that its binary has.
    pub header: Header,
    pub framing: Framing,
    /// Whether the input is no single module at all, so that the log has only that error and `module` means nothing.
    pub is_unreadable: bool,
}

/// Loads the contents of a file, which diagnostics call `name`. It fails only if there is nothing to parse, or if a `; spvasm:`
/// line has a mistake. Every other error is in the log.
pub fn load<'a>(name: &str, bytes: &'a [u8], options: &Options) -> Result<Loaded<'a>, Error> {
    if holds_binary(bytes) {
        let binary = Binary::from_bytes(bytes).map_err(|error| error.in_file(name))?;
        return Ok(load_binary(name, binary, options.clone()));
    }
    let (sources, options) = options.read_texts(&[(name, bytes)])?;
    Ok(load_text(sources, options))
}

/// `options` must include those of the text's `; spvasm:` lines.
pub fn load_text(sources: Sources<'_>, options: Options) -> Loaded<'_> {
    let log = options.text_log();
    let mut text = ParsedText::new(sources, Dialect::Standard, options, log);
    text.run_passes();
    text.into_loaded()
}

pub fn load_binary<'a>(name: &str, binary: Binary<'a>, options: Options) -> Loaded<'a> {
    load_binary_file(BinaryFile::of(name, binary), options)
}

pub(crate) fn load_binary_file(file: BinaryFile<'_>, options: Options) -> Loaded<'_> {
    let file = Box::new(file);
    let binary = &file.binary;
    let target = options.checks.target;
    let legalizes = options.legalizes_binary;
    let (mut module, mut log) = match legalizes {
        true => (Module::from_binary_in_any_block_order(binary), legalizing_log(&options.checks)),
        false => (Module::from_binary(binary), options.checks.log()),
    };
    module.may_reassign = legalizes;
    let input = ReadFrom::Binary(&file);
    let is_checked = legalizes || options.strictness != Strictness::None;
    let is_unreadable = is_checked && !check_encoding(input.source(&module), &file.binary, target, &mut log);
    let mut header = file.binary.header();
    if !is_unreadable && legalizes {
        if let Some(complete) = options.completes_binary {
            complete(&mut module, input, target, &mut log);
        }
        legalize::legalize_module(&mut module, input, target, options.removals(), &mut log);
        header.bound = header.bound.max(module.bound());
    } else if !is_unreadable && options.strictness == Strictness::All {
        check_module(input.source(&module), target, &mut log);
    }
    let framing = file.binary.framing.clone();
    Loaded { module, input: Input::Binary(file), options, log, header, framing, is_unreadable }
}

impl Loaded<'_> {
    pub fn source(&self) -> Source<'_> {
        self.input.borrowed().source(&self.module)
    }

    /// Turns the raw words of a text without errors into the instructions that a reader of its binary sees.
    pub fn decode_raw_words(&mut self) {
        if !self.log.has_errors()
            && let Some(decoded) = self.module.with_raw_words_decoded()
        {
            self.module = decoded;
        }
    }

    /// Empties the log. Returns its warnings if it had no error, and otherwise all its diagnostics.
    pub fn take_warnings(&mut self) -> Result<Report, Error> {
        std::mem::take(&mut self.log).finish(&self.input.borrowed())
    }

    /// Marks the code with `OpLine`. `line_of` takes the place in the input that an instruction comes from.
    pub fn add_lines(&mut self, line_of: &dyn Fn(&Label) -> Option<SourceLine>) {
        add_lines(&mut self.module, &self.input.borrowed(), line_of);
        self.header.bound = self.header.bound.max(self.module.bound());
    }

    pub fn encode(&self) -> Vec<u32> {
        self.module.encode(self.header)
    }
}
