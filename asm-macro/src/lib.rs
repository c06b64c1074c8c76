//! The procedural macros of [spirv-asm](https://docs.rs/spirv-asm): Rust tokens in, Rust tokens out.
//!
//! Depend on `spirv-asm`, whose macros call these. Only code that reads or writes Rust tokens belongs here.
//! Nothing here parses SPIR-V: tokens are rendered to text for the one parser, and its diagnostics are mapped back
//! to them. A fragment's text is checked while compiling, and parsed once more at its first splice.

mod assertions;
mod conditions;
mod errors;
mod expressions;
mod messages;
mod module;
mod options;
mod paths;
mod render;
mod shader;
mod shader_types;
mod splice;
mod tables;
mod tokens;
mod typed;
mod values;
mod warnings;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;

use conditions::Bodies;
use errors::Errors;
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
    let form = Form::of(&tokens);
    let expansion = match conditions::split(
        &krate,
        &tokens,
        &form.bodies(&tokens),
        matches!(form, Form::Splice { .. }),
    ) {
        Some(Ok([first, second])) if form == Form::Typed => Ok(quote!(#first #second)),
        Some(calls) => calls.map(|[first, second]| quote!({ #first #second })),
        None => match form {
            Form::Typed => Ok(typed::expand(&krate, &tokens)),
            Form::Shader => shader::expand(&krate, &tokens[2..]),
            Form::Splice { body } => {
                let results = tokens.get(body + 2).map(|head| (head.span(), &tokens[body + 3..]));
                splice::expand(&krate, &tokens[..body - 2], &see_through(&tokens[body]), results)
            }
            Form::Module => module::expand(&krate, &tokens),
        },
    };
    expansion
        .unwrap_or_else(if form == Form::Typed { Errors::into_items } else { Errors::into_expression })
        .into()
}

/// The four forms of `spirv_asm!`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Module,
    Typed,
    Shader,
    /// With the position of the token after its `=>`.
    Splice {
        body: usize,
    },
}

impl Form {
    fn of(tokens: &[TokenTree]) -> Self {
        let is_arrow = |position: usize, shaft: char| matches!(&tokens[position..], [first, head, ..] if is_punct(first, shaft) && is_punct(head, '>'));
        if typed::starts_module(tokens) {
            return Self::Typed;
        } else if is_arrow(0, '-') {
            return Self::Shader;
        }
        let ends_splice =
            |body: usize| is_arrow(body - 2, '=') && (body + 1 == tokens.len() || is_arrow(body + 1, '-'));
        (2..tokens.len()).find(|&body| ends_splice(body)).map_or(Self::Module, |body| Self::Splice { body })
    }

    fn bodies(self, tokens: &[TokenTree]) -> Bodies {
        let has_instructions = |&position: &usize| {
            let is_fallback = matches!(&tokens[..position], [.., TokenTree::Ident(word)] if word == "else");
            group_of(&see_through(&tokens[position]), Delimiter::Brace).is_some() && !is_fallback
        };
        match self {
            Self::Module => Bodies::Bare,
            Self::Splice { body } => {
                Bodies::InBraces(collect_vec([body].into_iter().filter(has_instructions)))
            }
            Self::Typed | Self::Shader => {
                Bodies::InBraces(collect_vec((0..tokens.len()).filter(has_instructions)))
            }
        }
    }
}

/// Takes the user's tokens.
#[doc(hidden)]
#[proc_macro]
pub fn expand_include_spvasm(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    module::include(&collect_vec(TokenStream::from(input))).unwrap_or_else(Errors::into_expression).into()
}
