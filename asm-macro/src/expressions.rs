//! What the tokens of a Rust expression show, without their types.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::tokens::{is_punct, see_through};
use spirv_asm_core::compiled_once::collect_vec;

/// How many tokens make up the expression that starts with the first: its fields, calls, indexes, paths and `?`.
pub fn expression_length(tokens: &[TokenTree]) -> usize {
    let mut length = 1;
    loop {
        length += match &tokens[length..] {
            [dot, TokenTree::Ident(_), ..] if is_punct(dot, '.') => 2,
            // `#pair.0` is a field, and `#x .5` is two operands.
            [dot, TokenTree::Literal(_), ..] if is_punct(dot, '.') && touches(&tokens[length - 1], dot) => 2,
            [first, second, rest @ ..] if is_punct(first, ':') && is_punct(second, ':') => {
                2 + segment_length(rest)
            }
            [bang, arguments, ..] if is_punct(bang, '!') && is_bracketed(arguments) => 2,
            [next, ..] if is_punct(next, '?') || is_bracketed(next) => 1,
            _ => return length,
        };
    }
}

pub fn starts_expression(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => matches!(group.delimiter(), Delimiter::Parenthesis | Delimiter::None),
        token => matches!(token, TokenTree::Ident(_)),
    }
}

pub fn is_one_expression(tokens: &[TokenTree]) -> bool {
    !tokens.is_empty() && expression_length(tokens) == tokens.len()
}

fn is_bracketed(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if matches!(group.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket))
}

fn touches(first: &TokenTree, second: &TokenTree) -> bool {
    let end = first.span().unwrap().end();
    let start = second.span().unwrap().start();
    (end.line(), end.column()) == (start.line(), start.column())
}

/// The length of the name or the generic arguments after a `::`.
fn segment_length(tokens: &[TokenTree]) -> usize {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>'));
        depth <= 0
    });
    last.map_or(0, |last| last + 1)
}

/// For each item of a list, with its pairs flattened, whether it is an integer literal. Any other value is one item.
pub fn integer_literal_items(expression: &TokenStream) -> Vec<bool> {
    let mut items = Vec::new();
    push_items(&collect_vec(expression.clone()), &mut items);
    items
}

/// Adds for each item whether it is an integer literal.
fn push_items(tokens: &[TokenTree], items: &mut Vec<bool>) {
    match tokens {
        [] => {}
        [ampersand, rest @ ..] if is_punct(ampersand, '&') => push_items(rest, items),
        [TokenTree::Ident(name), bang, list] if name == "vec" && is_punct(bang, '!') => {
            push_items(std::slice::from_ref(list), items);
        }
        [list @ TokenTree::Group(_), TokenTree::Group(index)] if index.stream().to_string() == ".." => {
            push_items(std::slice::from_ref(list), items);
        }
        [TokenTree::Group(group)] => {
            let inside = collect_vec(group.stream());
            match inside.iter().position(|token| is_punct(token, ';')) {
                // A block with statements may give anything.
                Some(_) if group.delimiter() == Delimiter::Brace => items.push(false),
                Some(count) => push_items(&inside[..count], items),
                None => {
                    for item in inside.split(|token| is_punct(token, ',')) {
                        push_items(item, items);
                    }
                }
            }
        }
        _ => items.push(is_integer_arithmetic(tokens)),
    }
}

/// Whether an expression consists only of integer literals, operators and casts, as `-1` and `(2 + 2) as u32` do.
fn is_integer_arithmetic(tokens: &[TokenTree]) -> bool {
    let mut is_in_cast = false;
    let is_arithmetic = |token: &TokenTree| match see_through(token) {
        TokenTree::Literal(literal) => matches!(syn::Lit::new(literal), syn::Lit::Int(_) | syn::Lit::Byte(_)),
        TokenTree::Group(group) => is_integer_arithmetic(&collect_vec(group.stream())),
        TokenTree::Ident(name) => {
            is_in_cast |= name == "as";
            is_in_cast
        }
        TokenTree::Punct(punct) => {
            is_in_cast &= punct.as_char() == ':';
            !matches!(punct.as_char(), '.' | ',' | ';')
        }
    };
    !tokens.is_empty() && tokens.iter().all(is_arithmetic)
}
