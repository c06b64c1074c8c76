//! Lays a text out as `spirv-dis` does. Only white space between tokens changes, so the words cannot.

mod writer;

use std::ops::Range;

use crate::diagnostic::{Error, Locate, Log, Sources, Span};
use crate::parse::{
    Cause, Detail, Dialect, Ids, ParseOptions, Statement, StatementForm, parse, refuse_unreadable,
    without_terminator,
};
use crate::tokenizer::{TokenKind, Tokens};
use writer::{CommentPosition, FormatWriter};

/// What [`format()`] makes.
pub struct Formatted {
    /// The whole text.
    pub text: Vec<u8>,
    /// The first line of the input that does not parse, from 1. All such lines are left as they are.
    pub first_unparsed_line: Option<usize>,
}

/// The formatter accepts any syntax that some option allows.
const MOST_LENIENT: ParseOptions = ParseOptions {
    dialect: Dialect::Lenient,
    detail: Detail::Operands,
    will_be_placed: true,
    will_be_legalized: true,
    will_be_inferred: true,
    version: None,
};

/// Fails only for a file that is not assembly at all.
pub fn format(name: &str, file: &[u8]) -> Result<Formatted, Error> {
    refuse_unreadable(&[(name, file)])?;
    let sources = Sources::new(&[(name, file)]);
    let text = without_terminator(file, 0);
    let statements = parse(&sources, MOST_LENIENT, &mut Ids::in_order(text), &mut Log::muted()).statements;
    let written =
        &statements[..statements.partition_point(|statement| statement.form != StatementForm::Implied)];

    let mut writer = FormatWriter::new(text);
    let mut first_unparsed = None;
    let share_line =
        |a: &Statement, b: &Statement| !has_line_break(&text[a.span.range().end..b.span.range().start]);
    for line in written.chunk_by(share_line) {
        let whole = line[0].span.to(line[line.len() - 1].span);
        writer.comments_before(whole.range().start);
        if line.iter().any(|statement| has_syntax_error(text, statement)) {
            first_unparsed.get_or_insert(whole);
            writer.verbatim(whole.range());
        } else {
            for statement in line {
                write_instruction(text, statement.span.range(), &mut writer);
            }
        }
    }
    if first_unparsed.is_some()
        && let Some(cause) = Cause::other_kind_of_text(text, Span::new(0..text.len()))
    {
        let mut log = Log::strict();
        cause.report(&mut log);
        return Err(log.into_error(&sources));
    }
    Ok(Formatted {
        text: writer.finish(&file[text.len()..]),
        first_unparsed_line: first_unparsed.map(|span| sources.locate(&[(span, "")])[0].line()),
    })
}

/// A bad result id needs its own test: the parser reports it and goes on, so the statement is not `Erroneous`.
fn has_syntax_error(text: &[u8], statement: &Statement) -> bool {
    let range = statement.span.range();
    // The tokenizer skips a leading byte order mark, but in the middle of a text that is part of a bad result id.
    let first = Tokens::within(text, range.clone()).next().filter(|first| first.range().start == range.start);
    match statement.form {
        StatementForm::Named => {
            !first.is_some_and(|first| matches!(first.kind(), TokenKind::Opcode | TokenKind::Id))
        }
        form => form == StatementForm::Erroneous,
    }
}

fn write_instruction(text: &[u8], range: Range<usize>, writer: &mut FormatWriter<'_>) {
    for (index, token) in Tokens::within(text, range).enumerate() {
        match (index, token.kind()) {
            (_, TokenKind::Comment) => writer.comment(token.range(), CommentPosition::Within),
            (0, _) => writer.first_token(token),
            _ => writer.later_token(token),
        }
    }
}

fn has_line_break(gap: &[u8]) -> bool {
    gap.iter().any(|byte| matches!(byte, b'\n' | b'\r'))
}
