//! The inner attributes of a whole module.

use proc_macro2::{Delimiter, TokenTree};
use spirv_asm_core::{Assembler, UnknownName};

use crate::errors::Errors;
use crate::tokens::{group_of, is_punct, see_through, string_of};

const OPTIONS: &str = "the options are `#![target_env = \"vulkan1.2\"]`, `#![preserve_numeric_ids]`, \
    `#![arrange]`, `#![debug_names]` and `#![allow(check_name, ...)]`";

/// Reads the options at the start of `tokens`, and leaves the rest.
pub fn read(tokens: &mut &[TokenTree], errors: &mut Errors) -> Assembler {
    let mut assembler = Assembler::new().check(true);
    while let [hash, bang, brackets, rest @ ..] = *tokens
        && is_punct(hash, '#')
        && is_punct(bang, '!')
        && let Some(inside) = group_of(brackets, Delimiter::Bracket)
    {
        *tokens = rest;
        let inside: Vec<_> = inside
            .into_iter()
            .flat_map(|token| group_of(&token, Delimiter::None).unwrap_or(token.into()))
            .collect();
        let name = inside.first().map(ToString::to_string).unwrap_or_default();
        assembler = match (name.as_str(), inside.get(1..).unwrap_or_default()) {
            ("preserve_numeric_ids", []) => assembler.preserve_numeric_ids(true),
            ("arrange", []) => assembler.arrange(true),
            ("debug_names", []) => assembler.debug_names(true),
            ("doc", _) => assembler,
            ("target_env", [equals, value]) if is_punct(equals, '=') && string_of(value).is_some() => {
                let env = parse(&string_of(value).unwrap_or_default(), value, errors);
                env.into_iter().fold(assembler, Assembler::target_env)
            }
            ("allow", [list]) if group_of(list, Delimiter::Parenthesis).is_some() => {
                let names = group_of(list, Delimiter::Parenthesis)
                    .into_iter()
                    .flatten()
                    .filter(|token| !is_punct(token, ','));
                let checks = names.filter_map(|name| parse(&see_through(&name).to_string(), &name, errors));
                checks.fold(assembler, Assembler::allow)
            }
            _ => {
                errors.push(
                    inside.first().unwrap_or(brackets).span(),
                    format!("this is not an option\nhelp: {OPTIONS}"),
                );
                assembler
            }
        };
    }
    assembler
}

fn parse<T: std::str::FromStr<Err = UnknownName>>(
    name: &str,
    token: &TokenTree,
    errors: &mut Errors,
) -> Option<T> {
    name.parse().map_err(|error: UnknownName| errors.push(token.span(), error.to_string())).ok()
}
