//! A whole module, from bare tokens, a string or a file.

use std::fmt::Write as _;
use std::path::PathBuf;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::messages::{on_tokens, with_snippet};
use crate::options::{self, Options, Subject};
use crate::render::Rendered;
use crate::tokens::{is_punct, line_of, parse, see_through, string_of};
use crate::{assertions, values, warnings};
pub use spirv_asm_compile::macro_support::Wants;
use spirv_asm_compile::macro_support::{module_of_file, module_with_holes};
use spirv_asm_compile::typed_module::TypedSource;

pub struct Assembled {
    /// An expression of an array, or for a file of a reference to one.
    pub words: TokenStream,
    pub source: TypedSource,
}

pub fn expand(krate: &TokenStream, mut tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let options = options::read(&mut tokens, Subject::Module, &mut errors);
    Ok(errors.and(from_body(krate, &options, tokens, Wants::Words))?.words)
}

pub fn include(mut tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let options = options::read(&mut tokens, Subject::Module, &mut errors);
    let expansion = match only_string(tokens) {
        Some((path, literal)) => from_file(&options, &path, literal.span(), Wants::Words),
        None => Err(Errors::at(
            tokens.first().map_or_else(Span::call_site, TokenTree::span),
            "expected one string literal: a path from the package's root\nhelp: options go before it, as in `include_spvasm!(#![arrange] \"a.spvasm\")`",
        )),
    };
    Ok(errors.and(expansion)?.words)
}

/// `tokens` are what follows the options: bare tokens, or one string.
pub fn from_body(
    krate: &TokenStream,
    options: &Options,
    tokens: &[TokenTree],
    wants: Wants,
) -> Result<Assembled, Errors> {
    if let Some((text, literal)) = only_string(tokens) {
        return from_string(options, &text, &literal, wants);
    }
    let mut errors = Errors::default();
    let rendered = Rendered::new(tokens, false, &mut errors);
    errors.and(from_tokens(krate, options, &rendered, wants))
}

fn only_string(tokens: &[TokenTree]) -> Option<(String, TokenTree)> {
    let (literal, rest) = tokens.split_first()?;
    let is_alone = rest.iter().all(|token| is_punct(token, ','));
    if is_alone { Some((string_of(literal)?, see_through(literal))) } else { None }
}

fn from_string(
    options: &Options,
    text: &str,
    literal: &TokenTree,
    wants: Wants,
) -> Result<Assembled, Errors> {
    let span = literal.span();
    let file = span.unwrap().file();
    let line = line_of(span);
    let source = literal.to_string();
    let first_line = line + usize::from(source.starts_with("\"\\\n"));
    // Diagnostics can give the lines of the Rust file unless escapes have added or removed some.
    let (name, text) = match first_line + text.matches('\n').count() == line + source.matches('\n').count() {
        true => (file, "\n".repeat(first_line.saturating_sub(1)) + text.trim_start_matches('\u{feff}')),
        false => (format!("<string at {file}:{line}>"), text.into()),
    };
    from_text(options, (&name, text.as_bytes()), span, wants, &|words| quote!([#words]))
}

pub fn from_file(options: &Options, path: &str, span: Span, wants: Wants) -> Result<Assembled, Errors> {
    let root = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
    let unreadable = |error| {
        let note = "note: the path starts at the package's root, where Cargo.toml is";
        Errors::at(span, format!("cannot read {path:?}: {error}\n{note}"))
    };
    let absolute = std::path::absolute(root.join(path)).map_err(unreadable)?;
    let text = std::fs::read(&absolute).map_err(unreadable)?;
    let absolute = absolute.to_string_lossy();
    from_text(options, (path, &text), span, wants, &|words| {
        quote!({
            // Tells cargo to rebuild when the file changes.
            const _: &[::core::primitive::u8] = ::core::include_bytes!(#absolute);
            &[#words]
        })
    })
}

/// `wrap` makes an expression of the module's words.
fn from_text(
    options: &Options,
    (name, contents): (&str, &[u8]),
    span: Span,
    wants: Wants,
    wrap: &dyn Fn(TokenStream) -> TokenStream,
) -> Result<Assembled, Errors> {
    let (assembly, source) = module_of_file(&options.assembler, name, contents, wants)
        .map_err(|error| Errors::with_snippets(&error, span))?;
    let expression = wrap(literals(assembly.words()));
    let words =
        warnings::attach(expression, assembly.warnings(), options, &|warning| with_snippet(warning, span))?;
    Ok(Assembled { words, source })
}

fn from_tokens(
    krate: &TokenStream,
    options: &Options,
    rendered: &Rendered,
    wants: Wants,
) -> Result<Assembled, Errors> {
    let module = module_with_holes(&options.assembler, &rendered.text, wants)
        .map_err(|error| Errors::on_tokens(&error, rendered, true))?;
    // Arranging moves instructions and inference may repeat a number, but Rust code runs once, in the written order.
    let mut input_types = vec![None; rendered.inputs.len()];
    let mut elements = TokenStream::new();
    let mut next_word = 0;
    for hole in &module.inputs {
        let position = rendered.position_at(hole.span.range());
        input_types[position] = Some(hole.number_type);
        elements.extend(literals(&module.words[next_word..hole.word]));
        elements.extend(values::words(position, hole.number_type));
        next_word = hole.word + hole.number_type.width().div_ceil(32) as usize;
    }
    elements.extend(literals(&module.words[next_word..]));

    let mut errors = Errors::default();
    let mut statements = TokenStream::new();
    for (position, input) in rendered.inputs.iter().enumerate() {
        // An input has no word if its instruction was dropped as a repeat, or as unreachable code.
        let code = &input.tokens;
        statements.extend(match input_types[position] {
            Some(number_type) => errors.collect(values::binding(krate, position, input, number_type)),
            None => Some(quote!(let _ = #code;)),
        });
    }
    statements.extend(assertions::expand(krate, &module.assertions, rendered, options.is_strict));
    let expression =
        if statements.is_empty() { quote!([#elements]) } else { quote!({ #statements [#elements] }) };
    let words = warnings::attach(expression, &module.warnings, options, &|warning| {
        on_tokens(warning, rendered, true)
    });
    Ok(Assembled { words: errors.and(words)?, source: module.source })
}

/// One string is parsed much faster than a token is made for each word.
fn literals(words: &[u32]) -> TokenStream {
    let mut text = String::with_capacity(words.len() * 10);
    for word in words {
        _ = write!(text, "{word}u32,");
    }
    parse(&text)
}
