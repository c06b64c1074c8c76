//! Small questions about tokens.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use spirv_asm_core::compiled_once::collect_vec;

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub fn group_of(token: &TokenTree, delimiter: Delimiter) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

/// The token itself, without the invisible groups that `macro_rules` puts around a fragment.
pub fn see_through(token: &TokenTree) -> TokenTree {
    match group_of(token, Delimiter::None).map(collect_vec).as_deref() {
        Some([only]) => see_through(only),
        _ => token.clone(),
    }
}

/// `macro_rules` puts one around a `$attribute:meta` or a `$name:path`.
pub fn without_invisible_group(tokens: TokenStream) -> TokenStream {
    match &collect_vec(tokens.clone())[..] {
        [only] => group_of(only, Delimiter::None).map_or(tokens, without_invisible_group),
        _ => tokens,
    }
}

/// Opens the invisible groups of `macro_rules`, except one that `#` makes an expression.
pub fn flattened(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let mut flat = Vec::with_capacity(tokens.len());
    flatten(tokens, &mut flat);
    flat
}

fn flatten(tokens: &[TokenTree], flat: &mut Vec<TokenTree>) {
    for token in tokens {
        match group_of(token, Delimiter::None) {
            Some(inside) if !flat.last().is_some_and(|last| is_punct(last, '#')) => {
                flatten(&collect_vec(inside), flat)
            }
            _ => flat.push(token.clone()),
        }
    }
}

/// The value of a string literal.
pub fn string_of(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = see_through(token) else { return None };
    match syn::Lit::new(literal) {
        syn::Lit::Str(string) if string.suffix().is_empty() => Some(string.value()),
        _ => None,
    }
}

/// The line of the user's file on which a span starts.
pub fn line_of(span: proc_macro2::Span) -> usize {
    span.unwrap().line()
}

/// The tokens of source that we have written. rustc's own lexer is faster than that of `proc_macro2`.
pub fn parse(source: &str) -> TokenStream {
    source.parse::<proc_macro::TokenStream>().expect("generated source consists of tokens").into()
}
