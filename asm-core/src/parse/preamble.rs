//! What is settled before the first instruction: that the input is text, and its version.

use crate::binary::{MAGIC, MAX_INPUT_BYTES};
use crate::diagnostic::{Code, Error, Log, Message, Sources, Span};
use crate::lossless;
use crate::target::{TargetEnv, Version};
use crate::tokenizer::{TokenKind, Tokens};

/// Gives one clear error for input that would otherwise give a hundred puzzling ones.
pub(crate) fn refuse_unreadable(files: &[(&str, &[u8])]) -> Result<(), Error> {
    let mut total = 0;
    for &(name, text) in files {
        total += text.len();
        let (code, message) = match text {
            _ if total > MAX_INPUT_BYTES => {
                (Code::LIMIT, Message::new("the input is larger than the limit of 1 GiB"))
            }
            [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..] => {
                (Code::ENCODING, Message::new("the text is UTF-16").help("save it as UTF-8"))
            }
            _ if text.starts_with(&MAGIC.to_le_bytes()) || text.starts_with(&MAGIC.to_be_bytes()) => (
                Code::ENCODING,
                Message::new("this is a SPIR-V binary, not assembly text")
                    .help("`spvasm dis` turns it into text"),
            ),
            _ => continue,
        };
        let mut log = Log::strict();
        log.error(code, Span::default(), || message);
        return Err(log.into_error(&Sources::new(&[(name, b"")])));
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ChosenVersion {
    pub version: Version,
    pub origin: VersionOrigin,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum VersionOrigin {
    Default,
    Comment(Span),
    Target(TargetEnv),
}

impl ChosenVersion {
    pub fn too_old_for(self, name: &str, needed: Version) -> Message {
        let message =
            Message::new(format!("`{name}` needs SPIR-V {needed}, and this module is {}", self.version));
        self.explain(message).help(match self.origin {
            VersionOrigin::Comment(_) => {
                format!("write `; Version: {needed}`, or choose the target environment `spv{needed}`")
            }
            _ => format!("choose the target environment `spv{needed}` or a later one"),
        })
    }

    /// Adds where the version was chosen.
    pub fn explain(self, message: Message) -> Message {
        let version = self.version;
        match self.origin {
            VersionOrigin::Default => message.note(format!(
                "{version} is the default, without a target environment or a `; Version:` comment"
            )),
            VersionOrigin::Comment(span) => message.related(span, format!("{version} is chosen here")),
            VersionOrigin::Target(env) => {
                message.note(format!("{version} is chosen by the target environment (`--target-env {env}`)"))
            }
        }
    }
}

/// What the comments before the first instruction say.
pub(crate) struct Preamble {
    pub version: ChosenVersion,
    pub lossless: Option<lossless::Record>,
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
        let comments = |file: Span| {
            Tokens::starting_at(&text[..file.range().end], file.range().start)
                .take_while(|token| token.kind() == TokenKind::Comment)
                .map(|token| Span::new(token.range()))
        };
        let version = match target {
            Some(env) => ChosenVersion { version: env.version(), origin: VersionOrigin::Target(env) },
            None => sources
                .file_spans()
                .filter_map(|file| version_comment(text, comments(file), log))
                .max_by_key(|chosen| chosen.version)
                .unwrap_or(ChosenVersion { version: Version::LATEST, origin: VersionOrigin::Default }),
        };
        let only_file =
            sources.file_spans().next().filter(|_| heed_lossless && sources.file_spans().count() == 1);
        Self {
            version,
            lossless: only_file.and_then(|file| lossless::Record::read(text, comments(file), log)),
        }
    }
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
