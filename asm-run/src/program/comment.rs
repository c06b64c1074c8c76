//! The comments in which a text describes its own runs: `; spvasm run:`, `; spvasm then:` and `; spvasm case:`.
//!
//! Users store these lines, so a later release must split them into the same words.

use spirv_asm_core::diagnostic::{Code, Error, Log, Message, Sources, Span, printable};
use spirv_asm_core::parse::Marker;
use spirv_asm_core::tokenizer::{TokenKind, tokenize};

/// One such comment.
pub struct RunComment<'t> {
    /// Which of the three it is.
    pub kind: CommentKind,
    /// The flags and their values. A case has none.
    pub words: Vec<String>,
    file: (&'t str, &'t [u8]),
    span: Span,
}

/// What a comment does.
#[derive(PartialEq, Eq)]
pub enum CommentKind {
    /// It adds flags to the current dispatch.
    Run,
    /// It starts the next dispatch.
    Then,
    /// It starts the case of this name.
    Case(String),
}

impl RunComment<'_> {
    /// An error that points at the comment.
    pub fn error(&self, text: &str, help: Option<&str>) -> Error {
        let mut message = Message::new(printable(text.as_bytes()));
        if let Some(help) = help {
            message = message.help(help);
        }
        Error::at(&Sources::new(&[self.file]), Code::RUN_COMMENT, self.span, message)
    }
}

/// The run comments of a text, wherever they stand. A misspelt marker is an error.
/// A comment that leaves a bracket open continues in the next `; spvasm run:` comment.
pub fn run_comments<'t>(name: &'t str, text: &'t [u8]) -> Result<Vec<RunComment<'t>>, Error> {
    let mut comments = Vec::<RunComment<'_>>::new();
    let mut splitter = Splitter::default();
    let mut log = Log::strict();
    for token in tokenize(text).filter(|token| token.kind() == TokenKind::Comment) {
        let span = Span::new(token.range());
        let marked = Marker::OF_RUNS
            .into_iter()
            .find_map(|marker| Some((marker, marker.flags(&text[token.range()])?)));
        let Some((marker, rest)) = marked else {
            let misspelling = [Marker::Case, Marker::Then]
                .into_iter()
                .find_map(|marker| marker.misspelt_heading(text, span));
            if let Some((span, message)) = misspelling.or_else(|| Marker::Run.misspelling(text, span)) {
                log.error(Code::RUN_COMMENT, span, || message);
            }
            continue;
        };
        if marker != Marker::Run && !splitter.brackets.is_empty() {
            break;
        }
        let rest = String::from_utf8_lossy(rest);
        let kind = match marker {
            Marker::Case => CommentKind::Case(rest.split(';').next().unwrap_or_default().trim().into()),
            Marker::Then => CommentKind::Then,
            Marker::Run | Marker::Options => CommentKind::Run,
        };
        let begun = comments.pop_if(|_| !splitter.brackets.is_empty());
        let mut comment = begun.unwrap_or(RunComment { kind, words: Vec::new(), file: (name, text), span });
        if marker != Marker::Case {
            splitter.split(&rest, &mut comment.words);
        }
        comments.push(comment);
        if splitter.quote.is_some() {
            break;
        }
    }
    if let Some((open, comment)) = splitter.quote.or(splitter.brackets.pop()).zip(comments.last()) {
        return Err(comment.error(&format!("a `{open}` in this comment is not closed"), None));
    }
    log.finish(&Sources::new(&[(name, text)])).map(|_| comments)
}

/// The word, the brackets and the quote that are still open.
#[derive(Default)]
struct Splitter {
    word: Option<String>,
    brackets: Vec<char>,
    quote: Option<char>,
}

impl Splitter {
    /// A `;` outside quotes ends the line, and blanks outside quotes and brackets separate its words. Quotes are
    /// dropped as a shell drops them, except inside brackets, so that JSON needs none around it.
    fn split(&mut self, flags: &str, words: &mut Vec<String>) {
        let mut characters = flags.chars().peekable();
        while let Some(mut character) = characters.next() {
            let is_outside = self.brackets.is_empty();
            let was_quoted = self.quote.is_some();
            match (self.quote, character) {
                (Some('"'), '\\') if matches!(characters.peek(), Some('"' | '\\')) => {
                    self.word.get_or_insert_default().extend((!is_outside).then_some('\\'));
                    character = characters.next().unwrap_or(character);
                }
                (Some(open), _) if character == open => self.quote = None,
                (Some(_), _) => {}
                (None, '"' | '\'') => self.quote = Some(character),
                (None, '[' | '{') => self.brackets.push(character),
                (None, ']' | '}') => _ = self.brackets.pop(),
                (None, ';') => break,
                (None, _) if is_outside && character.is_whitespace() => {
                    words.extend(self.word.take());
                    continue;
                }
                (None, _) => {}
            }
            let is_dropped_quote = is_outside && was_quoted != self.quote.is_some();
            self.word.get_or_insert_default().extend((!is_dropped_quote).then_some(character));
        }
        words.extend(self.word.take_if(|_| self.brackets.is_empty()));
    }
}
