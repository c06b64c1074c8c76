//! The procedural macros of [spirv-asm](https://docs.rs/spirv-asm): Rust tokens in, Rust tokens out.
//!
//! Depend on `spirv-asm`, whose macros call these. Only code that reads or writes Rust tokens belongs here.
//! Nothing here parses SPIR-V: tokens are rendered to text for the one parser, and its diagnostics are mapped back
//! to them. A fragment's text is checked while compiling, and parsed once more at its first splice.

mod assertions;
mod errors;
mod expressions;
mod messages;
mod module;
mod options;
mod render;
mod shader;
mod splice;
mod tokens;
mod typed;
mod values;
mod warnings;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use spirv_asm_core::compiled_once::collect_vec;
use tokens::{group_of, is_punct, see_through};

/// Takes the path of the `spirv_asm` crate, and the user's tokens in braces.
#[doc(hidden)]
#[proc_macro]
pub fn expand_spirv_asm(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = collect_vec(TokenStream::from(input));
    let body = input.pop().and_then(|body| group_of(&body, Delimiter::Brace));
    let tokens = collect_vec(body.unwrap_or_default());
    let krate = TokenStream::from_iter(input);
    if typed::starts_module(&tokens) {
        return typed::expand(&krate, &tokens).into();
    }
    let is_arrow =
        |first: &TokenTree, shaft: char, head: &TokenTree| is_punct(first, shaft) && is_punct(head, '>');
    let names_results =
        |window: &[TokenTree]| is_arrow(&window[0], '=', &window[1]) && is_arrow(&window[3], '-', &window[4]);
    let expansion = match &tokens[..] {
        [minus, head, rest @ ..] if is_arrow(minus, '-', head) => shader::expand(&krate, rest),
        [builder @ .., equals, head, body] if is_arrow(equals, '=', head) => {
            splice::expand(&krate, builder, &see_through(body), None)
        }
        _ => match tokens.windows(5).position(names_results).map(|arrow| tokens.split_at(arrow)) {
            Some((builder, [_, _, body, _, head, results @ ..])) => {
                splice::expand(&krate, builder, &see_through(body), Some((head.span(), results)))
            }
            _ => module::expand(&krate, &tokens),
        },
    };
    expansion.unwrap_or_else(errors::Errors::into_expression).into()
}

/// Takes the user's tokens.
#[doc(hidden)]
#[proc_macro]
pub fn expand_include_spvasm(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    module::include(&collect_vec(TokenStream::from(input)))
        .unwrap_or_else(errors::Errors::into_expression)
        .into()
}
