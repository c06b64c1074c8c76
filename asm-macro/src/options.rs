//! The inner attributes of a whole module or a fragment.

use std::str::FromStr;

use proc_macro2::{Delimiter, TokenTree};

use crate::errors::Errors;
use crate::paths::{FilePath, package_root};
use crate::render::Rendered;
use crate::tokens::{group_of, is_punct, see_through, string_of};
use spirv_asm_compile::{Assembler, Including, checking_to_embed, including};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::{Check, UnknownName};
use spirv_asm_ir::BlockLayout;

const OPTIONS: &str = "the options are `#![target_env = \"vulkan1.2\"]`, `#![preserve_numeric_ids]`, \
    `#![infer]`, `#![arrange]`, `#![legalize]`, `#![promote]`, `#![include = \"path\"]`, `#![debug_names]`, `#![debug_info]`, `#![strict]`, `#![allow(check_name, ...)]`, \
    and block layouts such as `#![scalar_block_layout]`";
const FRAGMENT_OPTIONS: &str =
    "a fragment takes `#![include = \"path\"]`, `#![strict]` and `#![allow(check_name, ...)]`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Module,
    TypedModule,
    Fragment,
    Shader,
}

pub struct Options {
    /// It runs every check, and makes each finding an error.
    assembler: Assembler,
    /// The checks that the assembler leaves out.
    pub allowed: Vec<Check>,
    /// Whether warnings are errors too.
    pub is_strict: bool,
    /// Whether the module gets an `OpLine` for each line of code.
    pub has_lines: bool,
    pub includes: Vec<FilePath>,
    /// Whether the path of an include is wrong, so that its names are missing.
    lacks_include: bool,
}

impl Options {
    /// The assembler for texts that are files of the package, or else stand in its Rust code.
    pub fn assembler(&self, is_inline: bool) -> Assembler {
        let paths = collect_vec(self.includes.iter().map(|path| path.name.clone()));
        including(
            self.assembler.clone(),
            Including { base: package_root(), is_inline, paths, unsaved: Vec::new() },
        )
    }

    /// Renders instructions that have these options.
    pub fn render(&self, tokens: &[TokenTree], subject: Subject, errors: &mut Errors) -> Rendered {
        let mut rendered = Rendered::new(tokens, subject, errors);
        rendered.includes = collect_vec(self.includes.iter().map(|path| (path.name.clone(), path.span)));
        rendered.lost_instructions |= self.lacks_include;
        rendered
    }
}

/// Reads the options at the start of `tokens`, and leaves the rest.
pub fn read(tokens: &mut &[TokenTree], subject: Subject, errors: &mut Errors) -> Options {
    let mut assembler = checking_to_embed(Assembler::new());
    let mut allowed = Vec::new();
    let mut is_strict = false;
    let mut has_lines = false;
    let mut includes = Vec::new();
    let mut lacks_include = false;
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
            ("doc", _) => {}
            _ if subject == Subject::Shader => {
                errors.push(place, "a block in shader code takes no options\nhelp: it always infers; to share code, write a Rust function");
            }
            ("include", [equals, path @ ..]) if is_punct(equals, '=') => {
                let path = errors.collect(FilePath::new(path, equals.span()));
                lacks_include |= path.is_none();
                includes.extend(path);
            }
            ("infer", []) if subject == Subject::Fragment => {
                errors.push(place, "a fragment always infers\nhelp: remove this option");
            }
            _ if subject == Subject::Fragment && !matches!(name.as_str(), "strict" | "allow") => {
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
            ("debug_info", []) => {
                assembler = assembler.debug_names(true);
                has_lines = true;
            }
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
    Options { assembler, allowed, is_strict, has_lines, includes, lacks_include }
}

fn parse<T: FromStr<Err = UnknownName>>(name: &str, token: &TokenTree, errors: &mut Errors) -> Option<T> {
    name.parse().map_err(|error: UnknownName| errors.push(token.span(), error.to_string())).ok()
}
