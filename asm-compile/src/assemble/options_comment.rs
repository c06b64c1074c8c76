//! `; spvasm: FLAGS`: the options that a text sets for itself.
//!
//! Users store these lines, so a later release must read every flag that is read here.

use std::str::FromStr;

use super::options::{Switch, TextOptions};
use spirv_asm_core::diagnostic::{Code, Log, Message, Sources, Span, UnknownName, nearest, one_of, quoted};
use spirv_asm_core::parse::{Marker, leading_comments};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_core::tokenizer::{TokenKind, Tokens, length_before};
use spirv_asm_ir::target::BlockLayout;

const TARGET_ENV: &str = "--target-env";
const ALLOW: &str = "--allow";

/// Command-line flags that a comment cannot have, since they choose the output or run other tools.
const NOT_ABOUT_THE_TEXT: [&str; 6] =
    ["-o", "--output", "--emit", "--generator", "--validate", "--message-format"];

/// The commonest flags of `spvasm run`.
const ABOUT_A_RUN: [&str; 6] = ["--set", "--expect", "--groups", "--watch", "--tolerance", "--link"];

/// The options of all files together, wherever their lines stand. Their environments must agree, unless the caller `overrules_env`.
pub(super) fn read(sources: &Sources<'_>, overrules_env: bool, log: &mut Log) -> TextOptions {
    let text = &*sources.text;
    let mut reader = CommentReader { text, options: TextOptions::default(), env_span: None, overrules_env };
    for file in sources.file_spans().filter(|file| may_have_flags(&text[file.range()])) {
        let end_of_top = leading_comments(text, file).last().map_or(0, |comment| comment.end);
        for token in Tokens::within(text, file.range()).filter(|token| token.kind() == TokenKind::Comment) {
            let comment = Span::new(token.range());
            if let Err((span, message)) = reader.read_comment(comment, comment.end <= end_of_top) {
                log.error(Code::OPTIONS_COMMENT, span, || message);
            }
        }
    }
    reader.options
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

/// Splits `bytes` at `separators`, and gives each part's span. `bytes` starts at the start of `span`.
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
    /// Stops at the line's first error, since the word after an unknown flag may be its value.
    fn read_comment(&mut self, comment: Span, is_at_top: bool) -> Result<(), Mistake> {
        let Some(rest) = Marker::Options.flags(&self.text[comment.range()]) else {
            return Marker::Options.misspelling(self.text, comment).map_or(Ok(()), Err);
        };
        let flags = &rest[..length_before([b';'], rest)];
        let end = comment.range().end;
        let words = parts(Span::new(end - rest.len()..end), flags, b" \t\r\x0b\x0c");
        let words = Vec::from_iter(words.filter(|word| word.start < word.end));
        // Below the leading comments, a line without flags, such as `; spvasm: see the manual`, is an ordinary comment.
        if !is_at_top && !words.iter().any(|word| is_like_flag(&self.text[word.range()])) {
            return Ok(());
        }
        self.read_line(&mut words.into_iter())
    }

    fn read_line(&mut self, words: &mut dyn Iterator<Item = Span>) -> Result<(), Mistake> {
        while let Some(word) = words.next() {
            let flag = parts(word, &self.text[word.range()], b"=").next().unwrap_or(word);
            let attached = (flag != word).then_some(Span { start: flag.end + 1, ..word });
            let name = String::from_utf8_lossy(&self.text[flag.range()]);
            let switch = Switch::ALL.iter().find(|(_, known)| *known == name);
            let layout = BlockLayout::all().find(|layout| name.strip_prefix("--") == Some(layout.name()));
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
        let env = self.parse::<TargetEnv>(span)?;
        let first = *self.env_span.get_or_insert(span);
        if let Some(earlier) = self.options.target.env.filter(|&other| other != env && !self.overrules_env) {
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

/// Whether a word may be meant as a flag: it starts with `-`, or is a flag without its dashes. Any character
/// outside ASCII counts as `-`, since word processors and web pages turn dashes and spaces into such characters.
fn is_like_flag(word: &[u8]) -> bool {
    matches!(word, [b'-' | 0x80.., _, ..]) || usual_flags().any(|flag| word == &flag.as_bytes()[2..])
}

/// Every flag but the block layouts.
fn usual_flags<'a>() -> impl Iterator<Item = &'a str> {
    Switch::ALL.iter().map(|&(_, flag)| flag).chain([TARGET_ENV, ALLOW])
}

fn unknown_flag(name: &str) -> Message {
    let layouts = Vec::from_iter(BlockLayout::all().map(|layout| format!("--{layout}")));
    let usual = one_of(usual_flags());
    let message = Message::new(format!("{} is no flag of a `; spvasm:` line", quoted(name.as_bytes())));
    match nearest(name.as_bytes(), usual_flags().chain(layouts.iter().map(String::as_str))) {
        _ if NOT_ABOUT_THE_TEXT.contains(&name) => message
            .note("the line takes only options about the text")
            .help("give this one on the command line"),
        _ if ABOUT_A_RUN.contains(&name) => message.help("the flags of a run go after `; spvasm run:`"),
        Some(near) => message.suggest(near),
        None => message.help(format!("expected {usual}, or a block layout such as `--scalar-block-layout`")),
    }
}
