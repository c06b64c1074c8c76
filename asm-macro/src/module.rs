//! A whole module, from bare tokens, a string or a file.

use std::fmt::Write as _;
use std::path::PathBuf;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use spirv_asm_core::Assembler;
use spirv_asm_core::internal::macros::{FloatFormat, NumberType, module_with_holes};

use crate::errors::Errors;
use crate::messages::{on_tokens, with_snippet};
use crate::options::{self, Subject};
use crate::render::Rendered;
use crate::tokens::{is_punct, line_of, see_through, string_of};
use crate::warnings;

pub fn expand(mut tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let assembler = options::read(&mut tokens, Subject::Module, &mut errors);
    let expansion = match only_string(tokens) {
        Some((text, literal)) => from_string(&assembler, &text, &literal),
        None => from_tokens(&assembler, &Rendered::new(tokens, false, &mut errors)),
    };
    errors.and(expansion)
}

pub fn include(mut tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let assembler = options::read(&mut tokens, Subject::Module, &mut errors);
    let expansion = match only_string(tokens) {
        Some((path, literal)) => from_file(&assembler, &path, literal.span()),
        None => Err(Errors::at(
            tokens.first().map_or_else(Span::call_site, TokenTree::span),
            "expected one string literal: a path from the package's root\nhelp: options go before it, as in `include_spvasm!(#![arrange] \"a.spvasm\")`",
        )),
    };
    errors.and(expansion)
}

fn only_string(tokens: &[TokenTree]) -> Option<(String, TokenTree)> {
    let (literal, rest) = tokens.split_first()?;
    rest.iter()
        .all(|token| is_punct(token, ','))
        .then(|| Some((string_of(literal)?, see_through(literal))))?
}

fn from_string(assembler: &Assembler, text: &str, literal: &TokenTree) -> Result<TokenStream, Errors> {
    let span = literal.span();
    let (file, line, source) = (span.unwrap().file(), line_of(span), literal.to_string());
    let first_line = line + usize::from(source.starts_with("\"\\\n"));
    // Diagnostics can give the lines of the Rust file unless escapes have added or removed some.
    let named = match first_line + text.matches('\n').count() == line + source.matches('\n').count() {
        true => (file, "\n".repeat(first_line.saturating_sub(1)) + text.trim_start_matches('\u{feff}')),
        false => (format!("<string at {file}:{line}>"), text.into()),
    };
    let assembly = assembler.assemble_files(&[named]).map_err(|error| Errors::with_snippets(&error, span))?;
    let words = literals(assembly.words());
    Ok(warnings::attach(quote!([#words]), assembly.warnings(), |finding| with_snippet(finding, span)))
}

fn from_file(assembler: &Assembler, path: &str, span: Span) -> Result<TokenStream, Errors> {
    let root = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
    let unreadable = |error| {
        Errors::at(
            span,
            format!(
                "cannot read {path:?}: {error}\nnote: the path starts at the package's root, where Cargo.toml is"
            ),
        )
    };
    let absolute = std::path::absolute(root.join(path)).map_err(unreadable)?;
    let text = std::fs::read(&absolute).map_err(unreadable)?;
    let assembly =
        assembler.assemble_files(&[(path, text)]).map_err(|error| Errors::with_snippets(&error, span))?;
    let (words, absolute) = (literals(assembly.words()), absolute.to_string_lossy());
    let expression = quote!({
        // Tells cargo to rebuild when the file changes.
        const _: &[::core::primitive::u8] = ::core::include_bytes!(#absolute);
        &[#words]
    });
    Ok(warnings::attach(expression, assembly.warnings(), |finding| with_snippet(finding, span)))
}

fn from_tokens(assembler: &Assembler, rendered: &Rendered) -> Result<TokenStream, Errors> {
    let module = module_with_holes(assembler, &rendered.text)
        .map_err(|error| Errors::on_tokens(&error, rendered, |_| true))?;
    let mut errors = Errors::default();
    let (mut bindings, mut elements, mut next_word) = (Vec::new(), TokenStream::new(), 0);
    for hole in &module.inputs {
        let Some(input) = rendered.input_at(hole.span.range()) else { continue };
        let Some(rust_type) = rust_type(hole.number_type, input.span) else {
            errors.push(
                input.span,
                format!("no Rust type matches {}\nhelp: write the number itself", hole.number_type),
            );
            continue;
        };
        let (value, code) = (Ident::new(&format!("value_{}", hole.word), Span::mixed_site()), &input.tokens);
        let path = quote_spanned!(input.span=> ::core::primitive::#rust_type);
        bindings.push((hole.span.range().start, quote!(let #value: #path = #code;)));
        let bits =
            if rust_type.to_string().starts_with('f') { quote!(#value.to_bits()) } else { quote!(#value) };
        elements.extend([
            literals(&module.words[next_word..hole.word]),
            quote!(#bits as ::core::primitive::u32,),
        ]);
        next_word = hole.word + 1;
        if hole.number_type.width() > 32 {
            elements.extend(quote!((#bits >> 32) as ::core::primitive::u32,));
            next_word += 1;
        }
    }
    elements.extend(literals(&module.words[next_word..]));
    // Arranging moves instructions, but Rust code runs in the order in which it was written.
    bindings.sort_by_key(|(offset, _)| *offset);
    let bindings = bindings.iter().map(|(_, binding)| binding);
    let expression =
        if module.inputs.is_empty() { quote!([#elements]) } else { quote!({ #(#bindings)* [#elements] }) };
    errors.and(Ok(warnings::attach(expression, &module.warnings, |finding| {
        on_tokens(finding, rendered, |_| true)
    })))
}

/// A float that Rust has no stable type for is given as its bits.
fn rust_type(number_type: NumberType, span: Span) -> Option<Ident> {
    let letter = match number_type {
        NumberType::Integer { signed: true, .. } => 'i',
        NumberType::Float(FloatFormat::F32 | FloatFormat::F64) => 'f',
        _ => 'u',
    };
    matches!(number_type.width(), 8 | 16 | 32 | 64)
        .then(|| format_ident!("{letter}{}", number_type.width(), span = span))
}

/// One string is parsed much faster than a token is made for each word.
fn literals(words: &[u32]) -> TokenStream {
    let mut text = String::with_capacity(words.len() * 10);
    words.iter().for_each(|word| _ = write!(text, "{word}u32,"));
    text.parse::<proc_macro::TokenStream>().expect("integer literals and commas are tokens").into()
}
