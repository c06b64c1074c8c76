//! Text to words, with no module in between.
//!
//! Users call [`assemble`]. `spirv-asm-compile` calls [`PlainOptions::assemble`] if no option needs a module, and otherwise
//! takes the same steps one by one: [`options_comments`], [`PlainOptions::parse`], [`report_root_cause`] and [`PlainOptions::header`].

use crate::binary::{HEADER_WORDS, Header};
use crate::diagnostic::{Code, Error, Log, Message, Sources, Span};
use crate::disassemble::Binary;
use crate::id::IdNumber;
use crate::parse::{
    Cause, Dialect, Ids, Listing, Marker, ParseOptions, Preamble, leading_comments, parse, refuse_unreadable,
};
use crate::target::TargetEnv;
use crate::tokenizer::{TokenKind, Tokens, length_before};

/// Assembles SPIR-V text into the words that `spirv-as` gives, with a generator word of 0.
///
/// A [lossless](crate::Disassembler::lossless) text gives back the words of its binary. Diagnostics call the text `<input>`.
///
/// ```
/// let words = spirv_asm_core::assemble("OpCapability Shader")?;
/// assert_eq!(words[5..], [0x0002_0011, 1]);
///
/// let error = spirv_asm_core::assemble("OpCapability Shadr").unwrap_err();
/// assert_eq!(error.diagnostics()[0].replacement(), Some("Shader"));
/// # Ok::<(), spirv_asm_core::Error>(())
/// ```
///
/// A comment that starts with `; spvasm:` is an error, since the options that it sets need the crate `spirv-asm`.
/// For any other text, the words and the errors are those of `spirv_asm::assemble`.
///
/// ```
/// let error = spirv_asm_core::assemble("; spvasm: --arrange").unwrap_err();
/// assert_eq!(error.diagnostics()[0].code(), "options_comment");
/// ```
pub fn assemble(text: impl AsRef<[u8]>) -> Result<Vec<u32>, Error> {
    assemble_bytes(text.as_ref())
}

fn assemble_bytes(text: &[u8]) -> Result<Vec<u32>, Error> {
    let files = [("<input>", text)];
    refuse_unreadable(&files)?;
    let sources = Sources::new(&files);
    let mut log = Log::default();
    for comment in options_comments(&sources, &mut log) {
        log.error(Code::OPTIONS_COMMENT, comment.span, || {
            Message::new("the options of a `; spvasm:` line need the crate `spirv-asm`")
                .help("assemble this text with `spirv_asm::assemble`, or remove the line")
        });
    }
    if log.has_errors() {
        return Err(log.into_error(&sources));
    }
    let binary = PlainOptions::default().assemble(&sources, &mut log);
    log.finish(&sources)?;
    Ok(binary.words.into_owned())
}

/// The options that need no module.
#[derive(Clone, Copy, Default)]
pub struct PlainOptions {
    /// Chooses the version, whatever the text's comments say.
    pub env: Option<TargetEnv>,
    pub generator: Option<u32>,
    pub preserves_numeric_ids: bool,
    /// Whether a lossless header is an ordinary comment, as it is to `spirv-as`.
    pub ignores_lossless: bool,
}

impl PlainOptions {
    /// The words are meaningless if `log` gets an error.
    pub fn assemble(self, sources: &Sources<'_>, log: &mut Log) -> Binary<'static> {
        let (preamble, Listing { mut words, .. }, ids) = self.parse(sources, ParseOptions::PLAIN, log);
        report_root_cause(sources, false, log);
        words[..HEADER_WORDS].copy_from_slice(&self.header(&preamble, ids.bound()).words());
        Binary { words: words.into(), framing: preamble.lossless.unwrap_or_default().framing }
    }

    /// Reads the leading comments and then the instructions. The comments decide `options.version`.
    pub fn parse(
        self,
        sources: &Sources<'_>,
        mut options: ParseOptions,
        log: &mut Log,
    ) -> (Preamble, Listing, Ids) {
        let mut preamble = Preamble::read(sources, self.env, !self.ignores_lossless, log);
        let mut ids = match &mut preamble.lossless {
            Some(lossless) => {
                Ids::preserving(sources, std::mem::take(&mut lossless.pins), IdNumber(lossless.bound), log)
            }
            None if self.preserves_numeric_ids => {
                Ids::preserving(sources, Default::default(), IdNumber(1), log)
            }
            None => Ids::in_order(&sources.text),
        };
        let takes_any_opcode = preamble.lossless.is_some() || options.dialect == Dialect::Pattern;
        options.version = if takes_any_opcode { None } else { Some(preamble.version) };
        let listing = parse(sources, options, &mut ids, log);
        (preamble, listing, ids)
    }

    /// `bound` is the lowest id bound that the module's ids allow.
    pub fn header(self, preamble: &Preamble, bound: u32) -> Header {
        let version = preamble.version.version;
        let absent = Default::default();
        let lossless = preamble.lossless.as_ref().unwrap_or(&absent);
        Header {
            version: lossless.version.filter(|_| self.env.is_none()).unwrap_or(version),
            generator: self.generator.unwrap_or(lossless.generator),
            bound: if lossless.bound_is_false { lossless.bound } else { bound.max(lossless.bound) },
            schema: lossless.schema,
        }
    }
}

/// If the errors have a single cause, such as a text in another language, replaces them with it and returns true.
pub fn report_root_cause(sources: &Sources<'_>, is_arranged: bool, log: &mut Log) -> bool {
    // Arranging merges two modules, so a second one is the cause only if it redefines an id.
    let wants_one_module = !is_arranged || log.has_error(Code::REDEFINED);
    let cause_in = |file| {
        Cause::other_kind_of_text(&sources.text, file)
            .or_else(|| Cause::second_module(&sources.text, file).filter(|_| wants_one_module))
            .or_else(|| Cause::second_module_to_infer(&sources.text, file))
    };
    let cause = sources.file_spans().filter(|_| log.has_errors()).find_map(cause_in);
    cause.map(|cause| cause.report(log)).is_some()
}

/// A comment that starts with `; spvasm:`.
pub struct OptionsComment {
    pub span: Span,
    /// What follows the marker.
    pub flags: Span,
    /// Whether it comes before the first instruction of its file.
    pub is_at_top: bool,
}

/// The `; spvasm:` comments of all files, wherever they stand. A misspelt marker is an error.
pub fn options_comments(sources: &Sources<'_>, log: &mut Log) -> Vec<OptionsComment> {
    let text = &*sources.text;
    let mut comments = Vec::new();
    for file in sources.file_spans().filter(|file| may_have_flags(&text[file.range()])) {
        let end_of_top = leading_comments(text, file).last().map_or(0, |comment| comment.end);
        for token in Tokens::within(text, file.range()).filter(|token| token.kind() == TokenKind::Comment) {
            let span = Span::new(token.range());
            if let Some(flags) = Marker::Options.flags(&text[span.range()]) {
                let flags = Span { start: span.end - flags.len() as u32, ..span };
                comments.push(OptionsComment { span, flags, is_at_top: span.end <= end_of_top });
            } else if let Some((marker, message)) = Marker::Options.misspelling(text, span) {
                log.error(Code::OPTIONS_COMMENT, marker, || message);
            }
        }
    }
    comments
}

/// Whether anything in a file looks like a marker, in a comment or not. Most texts thus avoid being tokenized twice.
fn may_have_flags(mut file: &[u8]) -> bool {
    loop {
        file = &file[length_before([b';'], file)..];
        let (comment, rest) = file.split_at(length_before([b'\n', b'\r'], file));
        if comment.is_empty() {
            return false;
        }
        // A string may hold a `;`, so any later one may be the start of the comment.
        let mut starts = (0..comment.len()).filter(|&start| comment[start] == b';');
        let has_marker = |comment| {
            Marker::Options.flags(comment).is_some() || Marker::Options.misspelt_length(comment).is_some()
        };
        if starts.any(|start| has_marker(&comment[start..])) {
            return true;
        }
        file = rest;
    }
}
