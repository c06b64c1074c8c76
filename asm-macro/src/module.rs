//! A whole module, from bare tokens, a string or a file.

use std::fmt::Write as _;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::messages::{on_tokens, with_snippet};
use crate::options::{self, Options, Subject};
use crate::paths::{FilePath, dependencies};
use crate::render::Rendered;
use crate::tokens::{group_of, is_punct, line_of, parse, see_through, string_of};
use crate::{assertions, tables, values, warnings};
use spirv_asm_compile::included_files;
pub use spirv_asm_compile::macro_support::Wants;
use spirv_asm_compile::macro_support::{
    Lines, SourceLine, TOKENS, is_only_code, module_of_files, module_with_holes,
};
use spirv_asm_compile::typed_module::TypedSource;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::{Diagnostic, Label};

const NO_ARROW: &str = "this is code outside any function\n\
    help: in a rust-gpu shader, say what it gives: `spirv_asm!(-> T { ... })`, or `-> ()` for no value\n\
    help: for an rspirv builder, write `spirv_asm!(builder => { ... })`";

pub struct Assembled {
    /// An expression of an array, or for files of a reference to one.
    pub draft: TokenStream,
    /// An expression for the words, if those are not the draft. It takes the draft as a slice, from [`tables::draft`].
    pub finished: Option<TokenStream>,
    pub source: TypedSource,
}

pub fn expand(krate: &TokenStream, all: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let mut tokens = all;
    let options = options::read(&mut tokens, Subject::Module, &mut errors);
    let braces = tokens.iter().find(|token| group_of(&see_through(token), Delimiter::Brace).is_some());
    let Assembled { draft, finished, .. } =
        errors.and(from_body(krate, &options, tokens, Wants::Words)).map_err(|errors| {
            let text = Rendered::new(tokens, Subject::Module, &mut Errors::default()).text;
            match braces.or(tokens.first()).filter(|_| tokens.len() == all.len() && is_only_code(&text)) {
                Some(start) => Errors::at(start.span(), NO_ARROW),
                None => errors,
            }
        })?;
    let name = tables::draft();
    Ok(finished.map_or_else(|| draft.clone(), |finished| quote!({ let #name = &#draft; #finished })))
}

pub fn include(mut tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let mut errors = Errors::default();
    let options = options::read(&mut tokens, Subject::Module, &mut errors);
    if let Some(option) = tokens.iter().find(|token| is_punct(token, '#')) {
        errors.push(
            option.span(),
            "options go before the paths, as in `include_spvasm!(#![arrange] \"a.spvasm\")`",
        );
        return Err(errors);
    }
    Ok(errors.and(from_files(&options, tokens, Wants::Words))?.draft)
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
    let rendered = options.render(tokens, Subject::Module, &mut errors);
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
    from_texts(options, &[(&name, text.as_bytes())], &[], span, wants)
}

/// `tokens` are paths, with commas between them.
pub fn from_files(options: &Options, tokens: &[TokenTree], wants: Wants) -> Result<Assembled, Errors> {
    let paths = FilePath::list(tokens, Span::call_site())?;
    let mut contents = Vec::new();
    for path in &paths {
        contents.push(path.read()?);
    }
    let files = collect_vec(paths.iter().zip(&contents).map(|(path, text)| (path.name.as_str(), &text[..])));
    from_texts(options, &files, &paths, paths[0].span, wants)
}

/// `paths` is empty for a string. A message about a file that has no path here goes to `span`.
fn from_texts(
    options: &Options,
    files: &[(&str, &[u8])],
    paths: &[FilePath],
    span: Span,
    wants: Wants,
) -> Result<Assembled, Errors> {
    let place = |diagnostic: &Diagnostic| {
        let path =
            paths.iter().chain(&options.includes).find(|path| path.name == diagnostic.location().file());
        with_snippet(diagnostic, path.map_or(span, |path| path.span))
    };
    let lines: Lines<'_> = options.has_lines.then_some(&line_in_file);
    let (assembly, source) = module_of_files(&options.assembler(paths.is_empty()), files, wants, lines)
        .map_err(|error| Errors::each(&error, &|diagnostic| Some(place(diagnostic))))?;
    let words = literals(assembly.words());
    let reference = (!paths.is_empty()).then(|| quote!(&));
    let mut items = dependencies(paths, included_files(&assembly));
    items.extend(dependencies(&options.includes, &[]));
    let expression = if items.is_empty() { quote!([#words]) } else { quote!({ #items #reference [#words] }) };
    let draft = warnings::attach(expression, assembly.warnings(), options, &place)?;
    Ok(Assembled { draft, finished: None, source })
}

fn line_in_file(label: &Label) -> Option<SourceLine> {
    Some(SourceLine { file: label.file().into(), line: label.line().try_into().ok()? })
}

fn from_tokens(
    krate: &TokenStream,
    options: &Options,
    rendered: &Rendered,
    wants: Wants,
) -> Result<Assembled, Errors> {
    let rust_line = |label: &Label| {
        if label.file() != TOKENS {
            return line_in_file(label);
        }
        let span = rendered.spans(label.range()).0;
        Some(SourceLine { file: span.unwrap().file(), line: line_of(span).try_into().ok()? })
    };
    let lines: Lines<'_> = options.has_lines.then_some(&rust_line);
    let module = module_with_holes(&options.assembler(true), &rendered.text, wants, lines)
        .map_err(|error| Errors::on_tokens(&error, rendered, true))?;
    let words = module.assembly.words();
    // Arranging moves instructions and inference may repeat a number, but Rust code runs once, in the written order.
    let mut input_types = vec![None; rendered.inputs.len()];
    let mut elements = TokenStream::new();
    let mut next_word = 0;
    let mut holes = collect_vec(module.inputs.iter().map(|hole| (hole.word, hole.span, hole.number_type)));
    let booleans = module.constants.iter().filter(|constant| constant.table.is_none());
    holes.extend(booleans.map(|constant| (constant.word + tables::VALUE_WORD, constant.span, Scalar::Bool)));
    sort_by_key(&mut holes, |&(word, ..)| word);
    for (word, span, number_type) in holes {
        let position = rendered.position_at(span.range());
        input_types[position] = Some(number_type);
        elements.extend(literals(&words[next_word..word]));
        elements.extend(values::words(position, number_type));
        next_word = word + number_type.width().div_ceil(32).max(1) as usize;
    }
    elements.extend(literals(&words[next_word..]));

    let mut errors = Errors::default();
    let mut statements = dependencies(&options.includes, included_files(&module.assembly));
    for (position, input) in rendered.inputs.iter().enumerate() {
        // An input has no word if it is a table, or if its instruction was dropped as a repeat or as unreachable code.
        let code = &input.tokens;
        statements.extend(match input_types[position] {
            Some(number_type) => errors.collect(values::binding(krate, position, input, code, number_type)),
            None => Some(quote!(let _ = #code;)),
        });
    }
    statements.extend(assertions::expand(krate, &module.assertions, rendered, options.is_strict));
    let expression =
        if statements.is_empty() { quote!([#elements]) } else { quote!({ #statements [#elements] }) };
    let draft = warnings::attach(expression, module.assembly.warnings(), options, &|warning| {
        on_tokens(warning, rendered, true)
    });
    let finished = (!module.constants.is_empty())
        .then(|| errors.collect(tables::finish(krate, &module, rendered)))
        .flatten();
    Ok(Assembled { draft: errors.and(draft)?, finished, source: module.source })
}

/// One string is parsed much faster than a token is made for each word.
fn literals(words: &[u32]) -> TokenStream {
    let mut text = String::with_capacity(words.len() * 10);
    for word in words {
        _ = write!(text, "{word}u32,");
    }
    parse(&text)
}
