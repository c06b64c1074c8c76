//! A fragment for an rspirv builder: checked now, spliced at run time.

use proc_macro2::{Delimiter, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

use crate::errors::Errors;
use crate::expressions::integer_literal_items;
use crate::messages::on_tokens;
use crate::options::{self, Subject};
use crate::paths::dependencies;
use crate::render::{Rendered, RustInput};
use crate::tokens::{group_of, is_punct, line_of, see_through};
use crate::warnings;
use spirv_asm_compile::IncludedFile;
use spirv_asm_compile::macro_support::{
    FragmentError, FragmentInput, FragmentShape, TakesIds, fragment_shape,
};
use spirv_asm_core::compiled_once::collect_vec;

const LITERAL_FOR_ID: &str = "this operand takes an id, and an integer literal is a number\n\
    help: for a constant, write the number without `#`, or write `const(...)` around a Rust expression";

/// `results` is the span of a `->` after the body, and what follows it.
pub fn expand(
    krate: &TokenStream,
    builder: &[TokenTree],
    body: &TokenTree,
    results: Option<(Span, &[TokenTree])>,
) -> Result<TokenStream, Errors> {
    let Some(tokens) = group_of(body, Delimiter::Brace).filter(|_| !builder.is_empty()) else {
        return Err(Errors::at(body.span(), "expected `builder => { instructions }`"));
    };
    let mut errors = Errors::default();
    let mut tokens = &collect_vec(tokens)[..];
    let options = options::read(&mut tokens, Subject::Fragment, &mut errors);
    let rendered = options.render(tokens, Subject::Fragment, &mut errors);
    let shape =
        fragment_shape(&options.assembler(true), &rendered.text, &options.allowed).map_err(
            |error| match error {
                FragmentError::Unspliceable(error) => Errors::on_tokens(&error, &rendered, false),
                FragmentError::Findings(error) => Errors::on_tokens(&error, &rendered, true),
            },
        );
    let shape = errors.and(shape)?;

    let value = match results {
        Some((arrow, results)) => named_results(krate, arrow, results, &shape)?,
        None if shape.has_result => quote!(#krate::__private::last_result),
        None => quote!(|_| ()),
    };
    let values = Ident::new("inputs", Span::mixed_site());
    // In one array expression, rustc would plan how to drop all earlier values for each one that might panic.
    let mut errors = Errors::default();
    let inputs = collect_vec(shape.inputs.iter().filter_map(|wanted| {
        let input = &rendered.inputs[rendered.position_at(wanted.span.range())];
        let value = errors.collect(supplied_value(wanted, input))?;
        let name = &input.name;
        Some(quote!(#values.push(#name, #value);))
    }));
    let allowed = options.allowed.iter().map(|check| format_ident!("{check:?}"));
    let place = body.span();
    let name = format!("<spirv_asm! at {}:{}>", place.unwrap().file(), line_of(place));
    let text = Literal::byte_string(rendered.text.as_bytes());
    let included = shape.included.iter().map(|IncludedFile { name, path, .. }| {
        let path = path.to_string_lossy();
        quote!((#name, ::core::include_bytes!(#path)))
    });
    let dependencies = dependencies(&options.includes, &[]);
    let count = shape.inputs.len();
    let method = Ident::new("spirv_asm_splice", builder[0].span());
    let expression = quote!(#krate::__private::needs_rspirv!({
        use #krate::__private as __spirv_asm;
        #dependencies
        // The inputs come first, so that they may use the builder.
        let #values = &mut __spirv_asm::Inputs::with_capacity(#count);
        #(#inputs)*
        {
            use #krate::__private::{StaticFragment as __StaticFragment, Target as _};
            static __FRAGMENT: __StaticFragment = __StaticFragment::new(&[(#name, #text), #(#included),*], &[#(#krate::Check::#allowed),*]);
            (#(#builder)*).#method(&__FRAGMENT, #values).map(#value)
        }
    }));
    errors.and(warnings::attach(expression, &shape.warnings, &options, &|warning| {
        on_tokens(warning, &rendered, true)
    }))
}

/// An expression for an input's value, which compiles only if its type suits the operand.
fn supplied_value(wanted: &FragmentInput, input: &RustInput) -> Result<TokenStream, Errors> {
    let literals = integer_literal_items(&input.tokens);
    if wanted.ids == TakesIds::Only && literals.contains(&true) {
        return Err(Errors::at(input.span, LITERAL_FOR_ID));
    }
    let class = Ident::new(wanted.class, input.span);
    let parameter = wanted.parameter.map(|name| Ident::new(name, Span::call_site()));
    let parameter = parameter.map(|name| quote!(::<__spirv_asm::spirv::#name>));
    let code = &input.tokens;
    let marked = (wanted.ids == TakesIds::Perhaps && literals.contains(&true))
        .then(|| quote!(.with_literals(&[#(#literals),*])));
    // The whole call has the input's span, so that rustc reports a wrong type there.
    Ok(quote_spanned!(input.span=> __spirv_asm::#class #parameter::take(&(#code)) #marked))
}

/// A closure that gives the ids of `(%a, %b)`. As in Rust, one name without a comma makes no tuple.
fn named_results(
    krate: &TokenStream,
    arrow: Span,
    results: &[TokenTree],
    shape: &FragmentShape,
) -> Result<TokenStream, Errors> {
    const FORM: &str = "results are written `-> (%first, %second)`";
    let list = if let [only] = results { group_of(&see_through(only), Delimiter::Parenthesis) } else { None };
    let list =
        collect_vec(list.ok_or_else(|| Errors::at(results.first().map_or(arrow, TokenTree::span), FORM))?);
    let spliced = Ident::new("spliced", Span::mixed_site());
    let mut errors = Errors::default();
    let mut ids = TokenStream::new();
    for item in list.split_inclusive(|token| is_punct(token, ',')) {
        let (name, comma) = item.split_at(item.len() - usize::from(is_punct(&item[item.len() - 1], ',')));
        let place = name.last().unwrap_or(&item[0]).span();
        let name = Rendered::new(name, Subject::Fragment, &mut errors).text;
        if !name.starts_with('%') || name.contains(char::is_whitespace) {
            errors.push(place, FORM);
        } else if let Some(message) = shape.unknown_result(&name) {
            errors.push(place, message);
        }
        ids.extend(quote!(#krate::__private::named_result(&#spliced, #name) #(#comma)*));
    }
    errors.and(Ok(if list.is_empty() { quote!(|_| ()) } else { quote!(|#spliced| (#ids)) }))
}
