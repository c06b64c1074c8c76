//! What is settled before the first instruction: that the input is text, and its version.

use crate::binary::{MAX_INPUT_BYTES, is_binary};
use crate::diagnostic::{Code, Error, Log, Message, Sources, Span};
use crate::foreign::holds_binary;
use crate::lossless;
use crate::target::{ChosenVersion, TargetEnv, Version, VersionOrigin};
use crate::tokenizer::{TokenKind, Tokens};

/// Gives one clear error for input that would otherwise give a hundred puzzling ones.
pub(crate) fn refuse_unreadable(files: &[(&str, &[u8])]) -> Result<(), Error> {
    let mut total = 0;
    for &(name, text) in files {
        total += text.len();
        if total > MAX_INPUT_BYTES {
            return Err(too_large(name));
        }
        if let Some(message) = wrong_encoding(text) {
            return Err(Error::about_file(name, Code::ENCODING, message));
        }
    }
    Ok(())
}

/// What a file is, if it is no assembly text in UTF-8.
pub(crate) fn wrong_encoding(text: &[u8]) -> Option<Message> {
    Some(match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            Message::new("the text is UTF-16").help("save it as UTF-8")
        }
        _ if is_binary(text) => {
            Message::new("this is a SPIR-V binary, not assembly text").help("`spvasm dis` turns it into text")
        }
        _ if holds_binary(text) => Message::new("this is a hex dump of a SPIR-V binary, not assembly text")
            .help("`spvasm dis` turns it into text"),
        _ => return None,
    })
}

/// The error for the file with which the inputs together pass their limit.
pub fn too_large(name: &str) -> Error {
    Error::about_file(name, Code::LIMIT, Message::new("the input is larger than the limit of 1 GiB"))
}

/// What the comments before the first instruction say.
pub(crate) struct Preamble {
    pub version: ChosenVersion,
    /// The earliest version among the module's and those that its files were written for.
    pub earliest_version: Version,
    /// The latest version among the module's and those that its files were written for.
    pub latest_version: Version,
    pub lossless: Option<lossless::LosslessHeader>,
}

impl Preamble {
    /// Of several files, the one with the latest version decides, and none may be lossless.
    pub fn read(
        sources: &Sources<'_>,
        target: Option<TargetEnv>,
        heed_lossless: bool,
        log: &mut Log,
    ) -> Self {
        let text = &*sources.text;
        let comments = |file| leading_comments(text, file);
        let has_several_files = sources.file_spans().count() > 1;
        let of_each_file = |log: &mut Log| {
            Vec::from_iter(sources.file_spans().map(|file| version_comment(text, comments(file), log)))
        };
        let (version, written_for): (_, Vec<_>) = match target {
            // The target overrules comments without a word, as in `spirv-as`. Those of several files still say what they were written for.
            Some(env) => {
                let stated =
                    of_each_file(&mut Log::muted()).into_iter().flatten().filter(|_| has_several_files);
                (
                    ChosenVersion { version: env.version(), origin: VersionOrigin::Target(env) },
                    stated.collect(),
                )
            }
            None => {
                let stated = of_each_file(log);
                let latest = stated.iter().flatten().copied().max_by_key(|chosen| chosen.version);
                let version = latest.unwrap_or(ChosenVersion::DEFAULT);
                let alone =
                    Vec::from_iter(stated.into_iter().map(|own| own.unwrap_or(ChosenVersion::DEFAULT)));
                sources
                    .file_spans()
                    .zip(&alone)
                    .for_each(|(file, &own)| warn_if_overruled(file, own, version, log));
                (version, alone)
            }
        };
        let written_for = written_for.iter().map(|own| own.version);
        let only_file = sources.file_spans().next().filter(|_| heed_lossless && !has_several_files);
        Self {
            version,
            earliest_version: written_for.clone().fold(version.version, Version::min),
            latest_version: written_for.fold(version.version, Version::max),
            lossless: only_file.and_then(|file| lossless::LosslessHeader::read(text, comments(file), log)),
        }
    }
}

/// The comments before a file's first instruction. A stray word among them, such as a Markdown fence, gets its own error.
pub(crate) fn leading_comments(text: &[u8], file: Span) -> impl Iterator<Item = Span> {
    Tokens::within(text, file.range())
        .take_while(|token| matches!(token.kind(), TokenKind::Comment | TokenKind::Word))
        .filter(|token| token.kind() == TokenKind::Comment)
        .map(|token| Span::new(token.range()))
}

/// What is valid in one version can be invalid in an earlier or a later one.
fn warn_if_overruled(file: Span, own: ChosenVersion, chosen: ChosenVersion, log: &mut Log) {
    if own.version == chosen.version {
        return;
    }
    let (span, reason) = match own.origin {
        VersionOrigin::Comment(comment) => (comment, "asks for"),
        _ => (Span { end: file.start, ..file }, "has no `; Version:` comment, so alone it would be"),
    };
    log.warning(Code::VERSION_COMMENT, span, || {
        let version = chosen.version;
        chosen
            .explain(Message::new(format!(
                "this file {reason} SPIR-V {}, but the module is {version}",
                own.version
            )))
            .help(format!("start each file with `; Version: {version}`, or choose a target environment"))
    });
}

fn version_comment(
    text: &[u8],
    comments: impl Iterator<Item = Span>,
    log: &mut Log,
) -> Option<ChosenVersion> {
    let mut unusable = None;
    for span in comments {
        match text[span.range()].strip_prefix(b"; Version: ") {
            Some([b'1', b'.', minor @ b'0'..=b'6', rest @ ..])
                if !rest.first().is_some_and(u8::is_ascii_digit) =>
            {
                return Some(ChosenVersion {
                    version: Version::v1(minor - b'0'),
                    origin: VersionOrigin::Comment(span),
                });
            }
            Some([b'0'..=b'9', ..]) => unusable = unusable.or(Some(span)),
            _ => {}
        }
    }
    log.warning(Code::VERSION_COMMENT, unusable?, || {
        Message::new(format!("this is no version from 1.0 to {}, so it is ignored", Version::LATEST))
    });
    None
}
