//! `; spvasm: FLAGS`: the options that a text sets for itself.
//!
//! Users store these lines, so a flag that is read here is read for ever.

use std::str::FromStr;

use super::options::{Switch, TextOptions};
use crate::check::BlockLayout;
use crate::diagnostic::{Code, Log, Message, Sources, Span, UnknownName, nearest, one_of, quoted};
use crate::parse::{Cause, after_blanks, leading_comments};
use crate::target::TargetEnv;
use crate::tokenizer::{Token, TokenKind, Tokens};

const TARGET_ENV: &str = "--target-env";
const ALLOW: &str = "--allow";

/// Flags of the command that say where the module goes or what else is run.
const NOT_ABOUT_THE_TEXT: [&str; 6] =
    ["-o", "--output", "--emit", "--generator", "--validate", "--message-format"];

/// The options of all files together. Their environments must agree, unless the caller `overrules_env`.
pub(super) fn read(sources: &Sources<'_>, overrules_env: bool, log: &mut Log) -> TextOptions {
    let text = &*sources.text;
    let mut reader = CommentReader { text, options: TextOptions::default(), env_span: None, overrules_env };
    for comment in sources.file_spans().flat_map(|file| leading_comments(text, file)) {
        let Some(mut words) = flags_of(text, comment) else { continue };
        // What follows a flag that is not understood may be its value, so a line gets one error.
        if let Err((span, message)) = reader.read_line(&mut words) {
            log.error(Code::OPTIONS_COMMENT, span, || message);
        }
    }
    reader.options
}

/// A line below the first instruction, if it would let the text leave out more than `in_force` does.
pub(super) fn too_late(text: &[u8], file: Span, in_force: &TextOptions) -> Option<Cause> {
    let tokens = Tokens::within(text, file.range());
    let is_comment = |token: &Token| token.kind() == TokenKind::Comment;
    let mut late = tokens.skip_while(is_comment).filter(is_comment).map(|token| Span::new(token.range()));
    let span = late.find(|&comment| {
        let mut reader =
            CommentReader { text, options: TextOptions::default(), env_span: None, overrules_env: true };
        let passes =
            |options: &TextOptions| (options.has(Switch::Infer), options.arranges(), options.legalizes());
        flags_of(text, comment).is_some_and(|mut words| reader.read_line(&mut words).is_ok())
            && passes(&in_force.or(reader.options)) != passes(in_force)
    })?;
    let message =
        Message::new("this line is ignored below the first instruction, and the text fails without it")
            .help("move it to the top of the file");
    Some(Cause { code: Code::OPTIONS_COMMENT, span, message })
}

/// The words after the marker, up to any further `;`. `None` for any other comment.
fn flags_of(text: &[u8], comment: Span) -> Option<impl Iterator<Item = Span>> {
    let rest = after_blanks(text[comment.range()].strip_prefix(b";")?).strip_prefix(b"spvasm:")?;
    let flags = rest.split(|&byte| byte == b';').next()?;
    let words =
        parts(Span::new(comment.range().end - rest.len()..comment.range().end), flags, b" \t\r\x0b\x0c");
    Some(words.filter(|word| word.start < word.end))
}

/// The pieces of `bytes`, which start where `span` does.
fn parts<'t>(span: Span, bytes: &'t [u8], separators: &'t [u8]) -> impl Iterator<Item = Span> + 't {
    bytes.split(|byte| separators.contains(byte)).scan(span.range().start, |start, part| {
        let start = std::mem::replace(start, *start + part.len() + 1);
        Some(Span::new(start..start + part.len()))
    })
}

struct CommentReader<'t> {
    text: &'t [u8],
    options: TextOptions,
    /// Where the environment was first named.
    env_span: Option<Span>,
    overrules_env: bool,
}

type Mistake = (Span, Message);

impl CommentReader<'_> {
    fn read_line(&mut self, words: &mut dyn Iterator<Item = Span>) -> Result<(), Mistake> {
        while let Some(word) = words.next() {
            let flag = parts(word, &self.text[word.range()], b"=").next().unwrap_or(word);
            let attached = (flag != word).then_some(Span { start: flag.end + 1, ..word });
            let name = String::from_utf8_lossy(&self.text[flag.range()]);
            let switch = Switch::ALL.iter().find(|(_, it)| *it == name);
            let layout = BlockLayout::all().find(|it| name.strip_prefix("--") == Some(it.name()));
            let mut value = || {
                let missing = || (flag, Message::new(format!("`{name}` needs a value")));
                attached.or_else(|| words.next()).ok_or_else(missing)
            };
            match (&*name, switch, layout) {
                (TARGET_ENV, ..) => self.set_env(value()?)?,
                (ALLOW, ..) => {
                    let list = value()?;
                    for check in parts(list, &self.text[list.range()], b",") {
                        self.options.allowed.push(self.parse(check)?);
                    }
                }
                (_, None, None) => return Err((flag, unknown_flag(&name))),
                _ if attached.is_some() => {
                    return Err((word, Message::new(format!("`{name}` takes no value here"))));
                }
                (_, Some(&(switch, _)), _) => self.options.set(switch, true),
                (_, _, Some(layout)) => self.options.target = self.options.target.with_layout(layout),
            }
        }
        Ok(())
    }

    fn set_env(&mut self, span: Span) -> Result<(), Mistake> {
        let (env, first) = (self.parse::<TargetEnv>(span)?, *self.env_span.get_or_insert(span));
        if let Some(earlier) = self.options.target.env.filter(|&it| it != env && !self.overrules_env) {
            let message = Message::new(format!("one module cannot be for both `{earlier}` and `{env}`"));
            return Err((span, message.related(first, "the other environment")));
        }
        self.options.target = self.options.target.with_env(env);
        Ok(())
    }

    fn parse<T: FromStr<Err = UnknownName>>(&self, span: Span) -> Result<T, Mistake> {
        let name = String::from_utf8_lossy(&self.text[span.range()]);
        name.parse().map_err(|error: UnknownName| (span, Message::new(error.to_string())))
    }
}

fn unknown_flag(name: &str) -> Message {
    let layouts = Vec::from_iter(BlockLayout::all().map(|layout| format!("--{layout}")));
    let usual = || Switch::ALL.iter().map(|&(_, flag)| flag).chain([TARGET_ENV, ALLOW]);
    let message = Message::new(format!("{} is no flag of a `; spvasm:` line", quoted(name.as_bytes())));
    match nearest(name.as_bytes(), usual().chain(layouts.iter().map(String::as_str))) {
        _ if NOT_ABOUT_THE_TEXT.contains(&name) => message
            .note("the line takes only options about the text")
            .help("give this one on the command line"),
        Some(near) => message.suggest(near),
        None => message
            .help(format!("expected {}, or a block layout such as `--scalar-block-layout`", one_of(usual()))),
    }
}
