//! What is settled before the first instruction: that the input is text, and its version.

use crate::binary::{MAX_INPUT_BYTES, is_binary};
use crate::compiled_once::collect_vec;
use crate::diagnostic::{Code, Error, Log, Message, Sources, Span};
use crate::foreign::holds_binary;
use crate::lossless::LosslessHeader;
use crate::target::{ChosenVersion, TargetEnv, Version, VersionOrigin};
use crate::tokenizer::{TokenKind, Tokens};

/// Gives one clear error for input that would otherwise give a hundred puzzling ones.
pub fn refuse_unreadable(files: &[(&str, &[u8])]) -> Result<(), Error> {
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

/// What a file is, if it is not assembly text in UTF-8.
pub fn wrong_encoding(text: &[u8]) -> Option<Message> {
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
pub struct Preamble {
    pub version: ChosenVersion,
    /// The earliest version among the module's and those that its files were written for.
    pub earliest_version: Version,
    /// The latest version among the module's and those that its files were written for.
    pub latest_version: Version,
    pub lossless: Option<LosslessHeader>,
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
        // A target overrules the comments silently, as in `spirv-as`.
        let comment_log = if target.is_some() { &mut Log::muted() } else { &mut *log };
        let stated =
            collect_vec(sources.file_spans().map(|file| version_comment(text, comments(file), comment_log)));
        let latest = stated.iter().flatten().copied().max_by_key(|chosen| chosen.version);
        let version = match target {
            Some(env) => ChosenVersion { version: env.version(), origin: VersionOrigin::Target(env) },
            None => latest.unwrap_or(ChosenVersion::DEFAULT),
        };
        let mut earliest_version = version.version;
        let mut latest_version = version.version;
        for (file, comment) in sources.file_spans().zip(stated) {
            // An included file that states no version is written for that of its includer.
            if comment.is_none() && sources.is_included(file) {
                continue;
            }
            let own = comment.unwrap_or(ChosenVersion::DEFAULT);
            if target.is_none() {
                warn_if_overruled(file, own, version, log);
            }
            // Even with a target, the comments of several files say what each was written for.
            if target.is_none() || has_several_files && comment.is_some() {
                earliest_version = earliest_version.min(own.version);
                latest_version = latest_version.max(own.version);
            }
        }
        let only_file = sources.file_spans().next().filter(|_| heed_lossless && !has_several_files);
        let lossless = only_file.and_then(|file| LosslessHeader::read(text, comments(file), log));
        Self { version, earliest_version, latest_version, lossless }
    }
}

/// The comments before a file's first instruction. A stray word among them, such as a Markdown fence, gets its own error.
pub fn leading_comments(text: &[u8], file: Span) -> impl Iterator<Item = Span> {
    Tokens::within(text, file.range())
        .take_while(|token| matches!(token.kind(), TokenKind::Comment | TokenKind::Word))
        .filter(|token| token.kind() == TokenKind::Comment)
        .map(|token| Span::new(token.range()))
}

/// Warns of a file whose version is not the module's: what is valid in one version can be invalid in another.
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
        let text = format!("this file {reason} SPIR-V {}, but the module is {version}", own.version);
        chosen
            .explain(Message::new(text))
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
                let version = Version::v1(minor - b'0');
                return Some(ChosenVersion { version, origin: VersionOrigin::Comment(span) });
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
