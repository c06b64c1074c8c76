//! The markers such as `; spvasm:` and `; spvasm run:`, which give a comment a meaning, and their misspellings.

use crate::compiled_once::collect_vec;
use crate::diagnostic::{Message, Span};

/// Only this many bytes of a comment are searched for a misspelt marker.
const LONGEST_MARKER: usize = 40;
/// Only this many bytes after it are searched for a file's name.
const LONGEST_COMMAND: usize = 200;

/// What a comment's flags are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    /// `; spvasm:`, for reading the text.
    Options,
    /// `; spvasm run:`, for running it.
    Run,
    /// `; spvasm then:`, for a further dispatch on the same buffers.
    Then,
    /// `; spvasm case:`, which is followed by the name of a case and by no flags.
    Case,
}

impl Marker {
    /// The markers that describe a text's runs.
    pub const OF_RUNS: [Self; 3] = [Self::Run, Self::Then, Self::Case];

    fn spelling(self) -> &'static str {
        match self {
            Self::Options => "; spvasm:",
            Self::Run => "; spvasm run:",
            Self::Then => "; spvasm then:",
            Self::Case => "; spvasm case:",
        }
    }

    /// The word between `spvasm` and the colon.
    fn subcommand(self) -> &'static str {
        self.spelling().trim_start_matches("; spvasm").trim_matches([' ', ':'])
    }

    /// What follows this marker, if the comment starts with it.
    pub fn flags(self, comment: &[u8]) -> Option<&[u8]> {
        let after_name = after_blanks(comment.strip_prefix(b";")?).strip_prefix(b"spvasm")?;
        match self.subcommand() {
            "" => after_name.strip_prefix(b":"),
            subcommand => after_blanks(after_name).strip_prefix(subcommand.as_bytes())?.strip_prefix(b":"),
        }
    }

    /// The length of a misspelling of this marker that starts the comment and is followed by a flag.
    ///
    /// Case and punctuation may differ, and one letter. A remark that shows a whole command does not count: it has
    /// another subcommand, a prompt, backticks, or a file's name and no colon.
    pub fn misspelt_length(self, comment: &[u8]) -> Option<usize> {
        let start = &comment[..comment.len().min(LONGEST_MARKER)];
        let length = start.windows(3).position(|bytes| matches!(bytes, [b'-', b'-', b'a'..=b'z']))?;
        let (written, flags) = comment.split_at(length);
        let is_about_the_program = flags.starts_with(b"--help") || flags.starts_with(b"--version");
        let line = &flags[..flags.len().min(LONGEST_COMMAND)];
        let names_file = !written.contains(&b':') && line.windows(4).any(|bytes| bytes == b".spv");
        let shows_command = names_file || written.iter().any(|byte| b"`$".contains(byte));
        if is_about_the_program || shows_command || self.flags(comment).is_some() {
            return None;
        }
        let letters = collect_vec(written.iter().copied().filter(u8::is_ascii_alphanumeric));
        let letters = String::from_utf8_lossy(&letters).to_ascii_lowercase();
        let is_near = strsim::osa_distance(&letters, &format!("spvasm{}", self.subcommand())) <= 1
            || letters == format!("spirvasm{}", self.subcommand());
        // An ignored `--expect` would let a test pass wrongly, so it is reported after any `label:`, or after none.
        let is_label = letters.is_empty() || written.trim_ascii_end().ends_with(b":");
        let is_expectation = self != Self::Options && is_label && flags.starts_with(b"--expect");
        (is_near || is_expectation).then(|| written.trim_ascii_end().len())
    }

    /// The error for a comment at `span` whose marker is misspelt, with the span of that marker.
    pub fn misspelling(self, text: &[u8], span: Span) -> Option<(Span, Message)> {
        let start = span.range().start;
        let end = start + self.misspelt_length(&text[span.range()])?;
        let touches_flag = text[end] == b'-';
        let message = Message::new("the flags in this comment would be ignored")
            .help(format!("start it with `{}`, or reword it if it is only a remark", self.spelling()))
            .replacement(Some([self.spelling(), if touches_flag { " " } else { "" }].concat()));
        Some((Span::new(start..end), message))
    }

    /// As [`Self::misspelling`], for a marker that needs no flag after it. It counts if it ends with a colon, or lacks only that.
    #[inline] // The macros do not need it.
    pub fn misspelt_heading(self, text: &[u8], span: Span) -> Option<(Span, Message)> {
        let start = span.range().start;
        let comment = &text[span.range()];
        let comment =
            String::from_utf8_lossy(&comment[..comment.len().min(LONGEST_MARKER)]).to_ascii_lowercase();
        let without_colon = self.spelling().trim_end_matches(':');
        let length = match comment.strip_prefix(without_colon) {
            Some(rest)
                if rest.chars().next().is_none_or(char::is_whitespace)
                    && !rest.trim_start().starts_with(':') =>
            {
                without_colon.len()
            }
            _ => {
                let (written, _) = comment.split_once(':').filter(|(written, _)| written.is_ascii())?;
                let letters = written.replace(|character: char| !character.is_ascii_alphanumeric(), "");
                let is_near = strsim::osa_distance(&letters, &format!("spvasm{}", self.subcommand())) <= 1;
                (is_near && !written.contains('`')).then_some(written.len() + 1)?
            }
        };
        let message = Message::new("this comment would be ignored")
            .help(format!("start it with `{}`, or reword it if it is only a remark", self.spelling()))
            .replacement(Some(self.spelling().into()));
        Some((Span::new(start..start + length), message))
    }
}

/// Text from a web page has no-break spaces, which must not turn a line of options into a plain comment.
fn after_blanks(mut comment: &[u8]) -> &[u8] {
    while let Some(rest) = comment.trim_ascii_start().strip_prefix("\u{a0}".as_bytes()) {
        comment = rest;
    }
    comment.trim_ascii_start()
}
