//! The inner attributes of a whole module or a fragment.

use std::str::FromStr;

use proc_macro2::{Delimiter, TokenTree};

use crate::errors::Errors;
use crate::tokens::{group_of, is_punct, see_through, string_of};
use spirv_asm_compile::{Assembler, checking_to_embed};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::{Check, UnknownName};
use spirv_asm_ir::BlockLayout;

const OPTIONS: &str = "the options are `#![target_env = \"vulkan1.2\"]`, `#![preserve_numeric_ids]`, \
    `#![infer]`, `#![arrange]`, `#![legalize]`, `#![promote]`, `#![debug_names]`, `#![strict]`, `#![allow(check_name, ...)]`, \
    and block layouts such as `#![scalar_block_layout]`";
const FRAGMENT_OPTIONS: &str = "a fragment takes `#![strict]` and `#![allow(check_name, ...)]`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Module,
    TypedModule,
    Fragment,
}

pub struct Options {
    /// It runs every check, and makes each finding an error.
    pub assembler: Assembler,
    /// The checks that the assembler leaves out.
    pub allowed: Vec<Check>,
    /// Whether warnings are errors too.
    pub is_strict: bool,
}

/// Reads the options at the start of `tokens`, and leaves the rest.
pub fn read(tokens: &mut &[TokenTree], subject: Subject, errors: &mut Errors) -> Options {
    let mut assembler = checking_to_embed(Assembler::new());
    let mut allowed = Vec::new();
    let mut is_strict = false;
    while let [hash, bang, brackets, rest @ ..] = *tokens
        && is_punct(hash, '#')
        && is_punct(bang, '!')
        && let Some(stream) = group_of(brackets, Delimiter::Bracket)
    {
        *tokens = rest;
        let mut inside = Vec::new();
        for token in stream {
            inside.append(&mut collect_vec(group_of(&token, Delimiter::None).unwrap_or(token.into())));
        }
        let name = inside.first().map(ToString::to_string).unwrap_or_default();
        let place = inside.first().unwrap_or(brackets).span();
        match (name.as_str(), inside.get(1..).unwrap_or_default()) {
            _ if subject == Subject::Fragment && !matches!(name.as_str(), "strict" | "allow" | "doc") => {
                errors.push(place, format!("this is not an option of a fragment\nhelp: {FRAGMENT_OPTIONS}"));
            }
            ("strict", []) => is_strict = true,
            (name, []) if name.parse::<BlockLayout>().is_ok() => {
                assembler = name.parse().into_iter().fold(assembler, Assembler::block_layout);
            }
            ("preserve_numeric_ids", []) => assembler = assembler.preserve_numeric_ids(true),
            ("infer", []) => assembler = assembler.infer(true),
            ("arrange", []) => assembler = assembler.arrange(true),
            ("legalize", []) => assembler = assembler.legalize(true),
            ("promote", []) => assembler = assembler.promote(true),
            ("debug_names", []) => assembler = assembler.debug_names(true),
            ("doc", _) => {}
            ("derive", [_]) if subject == Subject::TypedModule => {}
            ("target_env", [equals, value]) if is_punct(equals, '=') && string_of(value).is_some() => {
                if let Some(env) = parse(&string_of(value).unwrap_or_default(), value, errors) {
                    assembler = assembler.target_env(env);
                }
            }
            ("allow", [TokenTree::Group(list)]) if list.delimiter() == Delimiter::Parenthesis => {
                for name in list.stream().into_iter().filter(|token| !is_punct(token, ',')) {
                    if let Some(check) = parse(&see_through(&name).to_string(), &name, errors) {
                        assembler = assembler.allow(check);
                        allowed.push(check);
                    }
                }
            }
            _ => errors.push(place, format!("this is not an option\nhelp: {OPTIONS}")),
        }
    }
    Options { assembler, allowed, is_strict }
}

fn parse<T: FromStr<Err = UnknownName>>(name: &str, token: &TokenTree, errors: &mut Errors) -> Option<T> {
    name.parse().map_err(|error: UnknownName| errors.push(token.span(), error.to_string())).ok()
}
