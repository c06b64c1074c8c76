//! Lays a text out as `spirv-dis` does. Only white space between tokens changes, so the words cannot.

mod writer;

use std::ops::Range;

use writer::{CommentPosition, FormatWriter};

use crate::diagnostic::{Error, Locate, Log, Sources, Span};
use crate::parse::{
    Cause, Detail, Dialect, Ids, ParseOptions, Statement, StatementForm, parse, refuse_unreadable,
    without_terminator,
};
use crate::tokenizer::{TokenKind, Tokens};

/// What [`format()`] makes.
pub struct Formatted {
    /// The whole text.
    pub text: Vec<u8>,
    /// The first line of the input that does not parse, from 1. All such lines are left as they are.
    pub first_unparsed_line: Option<usize>,
}

/// Whatever any option would let a text say counts as parsing.
const MOST_LENIENT: ParseOptions = ParseOptions {
    dialect: Dialect::Pattern,
    detail: Detail::Operands,
    will_be_placed: true,
    will_be_legalized: true,
    will_be_inferred: true,
    version: None,
};

/// Fails only for a file that is no assembly at all.
pub fn format(name: &str, file: &[u8]) -> Result<Formatted, Error> {
    refuse_unreadable(&[(name, file)])?;
    let (sources, text) = (Sources::new(&[(name, file)]), without_terminator(file, 0));
    let statements = parse(&sources, MOST_LENIENT, &mut Ids::in_order(text), &mut Log::muted()).statements;
    let written = &statements[..statements.partition_point(|it| it.form != StatementForm::Implied)];

    let (mut writer, mut first_unparsed) = (FormatWriter::new(text), None);
    let share_line =
        |a: &Statement, b: &Statement| !has_line_break(&text[a.span.range().end..b.span.range().start]);
    for line in written.chunk_by(share_line) {
        let whole = line[0].span.to(line[line.len() - 1].span);
        writer.comments_before(whole.range().start);
        if line.iter().any(|statement| has_syntax_error(text, statement)) {
            first_unparsed.get_or_insert(whole);
            writer.verbatim(whole.range());
        } else {
            line.iter().for_each(|statement| write_instruction(text, statement.span.range(), &mut writer));
        }
    }
    if let Some(cause) =
        first_unparsed.and_then(|_| Cause::other_kind_of_text(text, Span::new(0..text.len())))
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

/// The parser reads on after a result that is no id, so such a statement does not have the erroneous form.
fn has_syntax_error(text: &[u8], statement: &Statement) -> bool {
    let range = statement.span.range();
    // The tokenizer passes over a byte order mark at its start, which here is part of the result.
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
