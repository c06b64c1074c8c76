//! `; spvasm: FLAGS`: the options that a text sets for itself.
//!
//! Users store these lines, so a later release must read every flag that is read here.

use std::str::FromStr;

use super::{Options, Switch};
use spirv_asm_core::assemble::{OptionsComment, options_comments};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Sources, Span, UnknownName, nearest, one_of, quoted};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_core::tokenizer::length_before;
use spirv_asm_ir::BlockLayout;

const TARGET_ENV: &str = "--target-env";
const ALLOW: &str = "--allow";
pub(crate) const INCLUDE: &str = "--include";

/// Command-line flags that a comment cannot have, since they choose the output or run other tools.
const NOT_ABOUT_THE_TEXT: [&str; 6] =
    ["-o", "--output", "--emit", "--generator", "--validate", "--message-format"];

/// The commonest flags of `spvasm run`.
const ABOUT_A_RUN: [&str; 6] = ["--set", "--expect", "--groups", "--watch", "--tolerance", "--link"];

impl Options {
    /// The options of all files together, wherever their lines stand. Their environments must agree, unless the caller `overrules_env`.
    pub fn of_comments(sources: &Sources<'_>, overrules_env: bool, log: &mut Log) -> Self {
        let mut reader =
            CommentReader { text: &sources.text, options: Self::default(), env_span: None, overrules_env };
        for comment in options_comments(sources, log) {
            if let Err((span, message)) = reader.read_comment(&comment) {
                log.error(Code::OPTIONS_COMMENT, span, || message);
            }
        }
        reader.options
    }
}

/// Splits `bytes` at `separators`, and gives each part's span. `bytes` starts at the start of `span`.
fn parts(span: Span, bytes: &[u8], separators: &[u8]) -> Vec<Span> {
    let mut parts = Vec::new();
    let mut start = span.range().start;
    for part in bytes.split(|byte| separators.contains(byte)) {
        parts.push(Span::new(start..start + part.len()));
        start += part.len() + 1;
    }
    parts
}

struct CommentReader<'t> {
    text: &'t [u8],
    options: Options,
    /// Where the environment was first named.
    env_span: Option<Span>,
    overrules_env: bool,
}

type Mistake = (Span, Message);

impl CommentReader<'_> {
    /// Stops at the line's first error, since the word after an unknown flag may be its value.
    fn read_comment(&mut self, comment: &OptionsComment) -> Result<(), Mistake> {
        let rest = &self.text[comment.flags.range()];
        let words = parts(comment.flags, &rest[..length_before([b';'], rest)], b" \t\r\x0b\x0c");
        let words = collect_vec(words.into_iter().filter(|word| word.start < word.end));
        // Below the leading comments, a line without flags, such as `; spvasm: see the manual`, is an ordinary comment.
        if !comment.is_at_top && !words.iter().any(|word| is_like_flag(&self.text[word.range()])) {
            return Ok(());
        }
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = parts(word, &self.text[word.range()], b"=")[0];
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
                        self.options.checks.allowed.push(self.parse(check)?);
                    }
                }
                (INCLUDE, ..) => {
                    let first = value()?;
                    let span = self.quoted_value(first, &mut words)?;
                    let written = &self.text[span.range()];
                    let path = written.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
                    let path = String::from_utf8_lossy(path.unwrap_or(written)).into();
                    self.options.written_includes.push((span, path));
                }
                (_, None, None) => return Err((flag, unknown_flag(&name))),
                _ if attached.is_some() => {
                    return Err((word, Message::new(format!("`{name}` takes no value here"))));
                }
                (_, Some(&(switch, _)), _) => self.options.set(switch, true),
                (_, _, Some(layout)) => self.options.checks.add_layout(layout),
            }
        }
        Ok(())
    }

    /// A value that starts with a quote goes on to the word that ends with one.
    fn quoted_value(&self, first: Span, words: &mut dyn Iterator<Item = Span>) -> Result<Span, Mistake> {
        let mut span = first;
        while self.text[first.range()].starts_with(b"\"") && !matches!(self.text[span.range()], [_, .., b'"'])
        {
            span = span
                .to(words.next().ok_or_else(|| (span, Message::new("this path has no closing quote")))?);
        }
        Ok(span)
    }

    fn set_env(&mut self, span: Span) -> Result<(), Mistake> {
        let env = self.parse::<TargetEnv>(span)?;
        let first = *self.env_span.get_or_insert(span);
        let chosen = &mut self.options.checks.target.env;
        if let Some(earlier) = chosen.filter(|&other| other != env && !self.overrules_env) {
            let message = Message::new(format!("one module cannot be for both `{earlier}` and `{env}`"));
            return Err((span, message.related(first, "the other environment")));
        }
        *chosen = Some(env);
        Ok(())
    }

    fn parse<T: FromStr<Err = UnknownName>>(&self, span: Span) -> Result<T, Mistake> {
        let name = String::from_utf8_lossy(&self.text[span.range()]);
        name.parse().map_err(|error: UnknownName| (span, Message::new(error.to_string())))
    }
}

/// Whether a word may be meant as a flag: it starts with `-`, or is a flag other than `include` without its dashes. Any character
/// outside ASCII counts as `-`, since word processors and web pages turn dashes and spaces into such characters.
fn is_like_flag(word: &[u8]) -> bool {
    matches!(word, [b'-' | 0x80.., _, ..])
        || usual_flags().iter().any(|&flag| flag != INCLUDE && word == &flag.as_bytes()[2..])
}

/// Every flag but the block layouts.
fn usual_flags() -> Vec<&'static str> {
    let mut flags = collect_vec(Switch::ALL.iter().map(|&(_, flag)| flag));
    flags.extend_from_slice(&[TARGET_ENV, ALLOW, INCLUDE]);
    flags
}

fn unknown_flag(name: &str) -> Message {
    let layouts = collect_vec(BlockLayout::all().map(|layout| format!("--{layout}")));
    let mut flags: Vec<&str> = usual_flags();
    let usual = one_of(flags.iter().copied());
    for layout in &layouts {
        flags.push(layout);
    }
    let message = Message::new(format!("{} is no flag of a `; spvasm:` line", quoted(name.as_bytes())));
    match nearest(name.as_bytes(), flags.iter().copied()) {
        _ if NOT_ABOUT_THE_TEXT.contains(&name) => message
            .note("the line takes only options about the text")
            .help("give this one on the command line"),
        _ if ABOUT_A_RUN.contains(&name) => message.help("the flags of a run go after `; spvasm run:`"),
        Some(near) => message.suggest(near),
        None => message.help(format!("expected {usual}, or a block layout such as `--scalar-block-layout`")),
    }
}
