//! Typed modules: `pub mod name { ... }` and `pub mod name = "path";`.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::module::{self, Wants};
use crate::options::{self, Subject};
use crate::tables;
use crate::tokens::{group_of, is_punct, parse, see_through, without_invisible_group};
use spirv_asm_compile::typed_module::{ALLOWED_LINTS, BUILT_IN_TRAITS};
use spirv_asm_core::compiled_once::collect_vec;

const FORMS: &str = "a typed module is `pub mod name { ... }` or `pub mod name = \"path\";`";

/// All that stands before a module's body or path.
struct Head<'t> {
    /// The contents of each `#[...]`.
    attributes: Vec<TokenStream>,
    visibility: &'t [TokenTree],
    name: Ident,
}

/// Whether the tokens start with a module. Options before it are for all modules that follow.
pub fn starts_module(mut tokens: &[TokenTree]) -> bool {
    take_attributes(&mut tokens, true);
    take_attributes(&mut tokens, false);
    take_visibility(&mut tokens);
    tokens.first().is_some_and(|keyword| is_word(keyword, "mod"))
}

pub fn expand(krate: &TokenStream, all: &[TokenTree]) -> TokenStream {
    let mut tokens = all;
    take_attributes(&mut tokens, true);
    let shared = &all[..all.len() - tokens.len()];
    let mut items = TokenStream::new();
    while let Some(first) = tokens.first() {
        let head = take_head(&mut tokens);
        let Some((head, (body, is_path))) = head.zip(take_body(&mut tokens)) else {
            let message = format!("expected a typed module\nhelp: {FORMS}");
            items.extend(Errors::at(first.span(), message).into_items());
            break;
        };
        let conditions = head.attributes.iter().filter(|attribute| is_named(attribute, "cfg"));
        let conditions = quote!(#(#[#conditions])*);
        match expand_one(krate, &head, &conditions, &[shared, &body].concat(), is_path) {
            Ok(module) => items.extend(module),
            // The file of a module that is configured out may be missing.
            Err(errors) => {
                let errors = errors.into_items();
                items.extend(quote!(#conditions const _: () = { #errors };));
            }
        }
    }
    items
}

fn expand_one(
    krate: &TokenStream,
    head: &Head<'_>,
    conditions: &TokenStream,
    body: &[TokenTree],
    is_path: bool,
) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let mut rest = body;
    let options = options::read(&mut rest, Subject::TypedModule, &mut errors);
    let assembled = match is_path {
        true => module::from_files(&options, rest, Wants::Types),
        false => module::from_body(krate, &options, rest, Wants::Types),
    };
    let module::Assembled { draft, finished, source } = errors.and(assembled)?;

    let mut attributes = Attributes::default();
    let mut has_doc = false;
    let inner = take_attributes(&mut { body }, true)
        .into_iter()
        .filter(|inner| is_named(inner, "derive") || is_named(inner, "doc"));
    for attribute in head.attributes.iter().cloned().chain(inner) {
        has_doc |= is_named(&attribute, "doc");
        attributes.add(attribute, &[]);
    }
    let Attributes { on_module, on_structs } = attributes;
    let doc = (!has_doc).then(|| quote!(#[doc = "A SPIR-V module and its interface."]));
    // A derive is named as it is where the macro stands.
    let imports = (!on_structs.is_empty()).then(|| {
        quote!(
            #[allow(unused_imports)]
            use super::*;
        )
    });
    let mut structs = TokenStream::new();
    for declaration in &source.structs {
        structs.extend(on_structs.clone());
        structs.extend(parse(declaration));
    }
    let items = parse(&source.items);
    let allowed_lints = parse(ALLOWED_LINTS);
    let Head { visibility, name, .. } = head;
    let reference = (!is_path).then(|| quote!(&));
    let draft_name = tables::draft();
    let words = finished.map_or_else(
        || quote!(Self::DRAFT),
        |finished| quote!(&{ let #draft_name = Self::DRAFT; #finished }),
    );
    // The words are evaluated outside the module, so that a Rust value in them means what it does where the macro stands.
    Ok(quote! {
        #allowed_lints #doc #on_module
        #(#visibility)* mod #name {
            #imports
            use #krate::typed as __typed;

            pub(super) struct __Supplied;

            /// The binary module, header included.
            pub const WORDS: &[::core::primitive::u32] = __Supplied::WORDS;

            #structs
            #items
        }

        #conditions
        #[allow(deprecated)]
        impl #name::__Supplied {
            const DRAFT: &'static [::core::primitive::u32] = #reference #draft;
            const WORDS: &'static [::core::primitive::u32] = #words;
        }
    })
}

/// A module's attributes, by where they go.
#[derive(Default)]
struct Attributes {
    on_module: TokenStream,
    /// Its derives, apart from the traits that every struct has anyway.
    on_structs: TokenStream,
}

impl Attributes {
    /// `conditions` are those of each `cfg_attr` around the attribute.
    fn add(&mut self, attribute: TokenStream, conditions: &[TokenStream]) {
        let conditional = |attribute| match conditions {
            [] => quote!(#[#attribute]),
            _ => quote!(#[cfg_attr(all(#(#conditions),*), #attribute)]),
        };
        let arguments = arguments_of(&attribute);
        if is_named(&attribute, "derive") {
            for path in arguments.iter().filter(|path| !is_built_in(path)) {
                self.on_structs.extend(conditional(quote!(derive(#path))));
            }
        } else if is_named(&attribute, "cfg_attr")
            && let [condition, inner @ ..] = &arguments[..]
        {
            for attribute in inner {
                self.add(attribute.clone(), &[conditions, std::slice::from_ref(condition)].concat());
            }
        } else {
            self.on_module.extend(conditional(attribute));
        }
    }
}

/// What stands between the commas of `name(...)`.
fn arguments_of(attribute: &TokenStream) -> Vec<TokenStream> {
    let list = attribute.clone().into_iter().find_map(|token| group_of(&token, Delimiter::Parenthesis));
    let tokens = collect_vec(list.unwrap_or_default());
    let arguments = tokens.split(|token| is_punct(token, ',')).filter(|argument| !argument.is_empty());
    collect_vec(arguments.map(|argument| without_invisible_group(quote!(#(#argument)*))))
}

fn is_built_in(path: &TokenStream) -> bool {
    path.clone()
        .into_iter()
        .last()
        .is_some_and(|last| BUILT_IN_TRAITS.iter().any(|name| is_word(&last, name)))
}

fn take_head<'t>(tokens: &mut &'t [TokenTree]) -> Option<Head<'t>> {
    let attributes = take_attributes(tokens, false);
    let visibility = take_visibility(tokens);
    let [keyword, name, rest @ ..] = *tokens else { return None };
    let TokenTree::Ident(name) = see_through(name) else { return None };
    *tokens = rest;
    is_word(keyword, "mod").then_some(Head { attributes, visibility, name })
}

/// The tokens in braces, or those between `=` and `;`, and whether they are the second kind, which ends in paths.
fn take_body(tokens: &mut &[TokenTree]) -> Option<(Vec<TokenTree>, bool)> {
    let (first, rest) = tokens.split_first()?;
    if let Some(body) = group_of(first, Delimiter::Brace) {
        *tokens = rest;
        return Some((collect_vec(body), false));
    }
    let end = rest.iter().position(|token| is_punct(token, ';')).unwrap_or(rest.len());
    *tokens = rest.get(end + 1..).unwrap_or_default();
    (is_punct(first, '=') && end > 0).then(|| (rest[..end].to_vec(), true))
}

/// The contents of each leading `#![...]`, or of each `#[...]`.
fn take_attributes(tokens: &mut &[TokenTree], is_inner: bool) -> Vec<TokenStream> {
    let mut attributes = Vec::new();
    let length = if is_inner { 3 } else { 2 };
    while let Some((attribute, rest)) = tokens.split_at_checked(length)
        && is_punct(&attribute[0], '#')
        && is_punct(&attribute[1], '!') == is_inner
        && let Some(inside) = group_of(&attribute[length - 1], Delimiter::Bracket)
    {
        attributes.push(without_invisible_group(inside));
        *tokens = rest;
    }
    attributes
}

fn take_visibility<'t>(tokens: &mut &'t [TokenTree]) -> &'t [TokenTree] {
    let length = match *tokens {
        [public, scope, ..]
            if is_word(public, "pub") && group_of(scope, Delimiter::Parenthesis).is_some() =>
        {
            2
        }
        [public, ..] if is_word(public, "pub") => 1,
        // From a `$visibility:vis`.
        [group, keyword, ..] if group_of(group, Delimiter::None).is_some() && is_word(keyword, "mod") => 1,
        _ => 0,
    };
    tokens.split_off(..length).unwrap_or_default()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(see_through(token), TokenTree::Ident(ident) if ident == word)
}

fn is_named(attribute: &TokenStream, name: &str) -> bool {
    attribute.clone().into_iter().next().is_some_and(|first| is_word(&first, name))
}
