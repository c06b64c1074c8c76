//! Loads a text or a binary: reads it into a module, and runs the passes and checks that the [`Options`] ask for.
//!
//! `load(name, bytes, &options)?.into_checked()?` gives a [`CheckedModule`](crate::CheckedModule). A caller that needs less,
//! or has a step of its own, starts later or stops earlier:
//!
//! | Step | Gives |
//! |---|---|
//! | [`load`] tells a text from a binary, reads a text's `; spvasm:` lines, and calls one of the next two | [`Loaded`] |
//! | [`load_binary`] decodes, and legalizes or checks | [`Loaded`] |
//! | [`load_text`] takes the steps of [`ParsedText`]: parsing, the passes and checks, and the search for a root cause | [`Loaded`] |
//! | [`Loaded::take_warnings`] fails if there was an error, and copies nothing | The warnings |
//! | [`Loaded::into_checked`] does that too, and copies the input | [`CheckedModule`](crate::CheckedModule) |

mod legalize;
mod text;

pub(crate) use legalize::legalizing_log;
pub use text::ParsedText;

use crate::options::Options;
use spirv_asm_check::{check_encoding, check_module};
use spirv_asm_core::binary::{Framing, Header};
use spirv_asm_core::diagnostic::{Error, Log, Report, Sources, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::parse::{Dialect, refuse_unreadable};
use spirv_asm_ir::{Input, Module, ReadFrom, Source};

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
    let files = [(name, bytes)];
    refuse_unreadable(&files)?;
    let sources = Sources::new(&files);
    let options = options.with_comments_of(&sources)?;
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
    let target = options.checks.target;
    let legalizes = options.legalizes_binary;
    let (mut module, mut log) = match legalizes {
        true => (Module::from_binary_in_any_block_order(&binary), legalizing_log(&options.checks)),
        false => (Module::from_binary(&binary), options.checks.log()),
    };
    module.may_reassign = legalizes;
    let file = Box::new(BinaryFile::of(name, binary));
    let input = ReadFrom::Binary(&file);
    let is_checked = legalizes || options.strictness != Strictness::None;
    let is_unreadable = is_checked && !check_encoding(input.source(&module), &file.binary, target, &mut log);
    let mut header = file.binary.header();
    if !is_unreadable && legalizes {
        legalize::legalize_module(&mut module, input, target, options.variables(), &mut log);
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

    pub fn encode(&self) -> Vec<u32> {
        self.module.encode(self.header)
    }
}
