//! A fragment for an rspirv builder: checked now, spliced at run time.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use spirv_asm_core::internal::macros::{FragmentShape, fragment_can_allow, fragment_shape};

use crate::errors::Errors;
use crate::messages::on_tokens;
use crate::options::{self, Subject};
use crate::render::Rendered;
use crate::tokens::{group_of, is_punct, line_of, see_through};
use crate::warnings;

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
    let mut tokens = &Vec::from_iter(tokens)[..];
    let assembler = options::read(&mut tokens, Subject::Fragment, &mut errors);
    let rendered = Rendered::new(tokens, false, &mut errors);
    let shape = fragment_shape(&assembler, &rendered.text);
    let shape =
        errors.and(shape.map_err(|error| Errors::on_tokens(&error, &rendered, fragment_can_allow)))?;

    let value = match results {
        Some((arrow, results)) => named_results(krate, arrow, results, &shape)?,
        None if shape.has_result => quote!(#krate::__private::last_result),
        None => quote!(|_| ()),
    };
    let values = Ident::new("inputs", Span::mixed_site());
    // In one array expression, rustc would plan how to drop all earlier values for each one that might panic.
    let inputs = shape.inputs.iter().filter_map(|wanted| {
        let input = rendered.input_at(wanted.span.range())?;
        let (name, code, class) = (&input.name, &input.tokens, Ident::new(wanted.class, Span::call_site()));
        let parameter = wanted.parameter.map(|name| Ident::new(name, Span::call_site()));
        let parameter = parameter.map(|name| quote!(::<#krate::__private::spirv::#name>));
        let borrowed = quote_spanned!(input.span=> &(#code));
        Some(quote!(#values.push(#name, #krate::__private::#class #parameter::take(#borrowed));))
    });
    let place = body.span();
    let name = format!("<spirv_asm! at {}:{}>", place.unwrap().file(), line_of(place));
    let (text, count) = (&rendered.text, shape.inputs.len());
    let method = Ident::new("spirv_asm_splice", builder[0].span());
    let expression = quote!(#krate::__private::needs_rspirv!({
        // The inputs come first, so that they may use the builder.
        let #values = &mut #krate::__private::Inputs::with_capacity(#count);
        #(#inputs)*
        {
            use #krate::__private::{StaticFragment as __StaticFragment, Target as _};
            static __FRAGMENT: __StaticFragment = __StaticFragment::new(#name, #text);
            (#(#builder)*).#method(&__FRAGMENT, #values).map(#value)
        }
    }));
    Ok(warnings::attach(expression, &shape.warnings, |finding| {
        on_tokens(finding, &rendered, fragment_can_allow)
    }))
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
        Vec::from_iter(list.ok_or_else(|| Errors::at(results.first().map_or(arrow, TokenTree::span), FORM))?);
    let (spliced, mut errors) = (Ident::new("spliced", Span::mixed_site()), Errors::default());
    let mut ids = TokenStream::new();
    for item in list.split_inclusive(|token| is_punct(token, ',')) {
        let (name, comma) = item.split_at(item.len() - usize::from(is_punct(&item[item.len() - 1], ',')));
        let (place, name) =
            (name.last().unwrap_or(&item[0]).span(), Rendered::new(name, false, &mut errors).text);
        if !name.starts_with('%') || name.contains(char::is_whitespace) {
            errors.push(place, FORM);
        } else if let Some(message) = shape.unknown_result(&name) {
            errors.push(place, message);
        }
        ids.extend(quote!(#krate::__private::named_result(&#spliced, #name) #(#comma)*));
    }
    errors.and(Ok(if list.is_empty() { quote!(|_| ()) } else { quote!(|#spliced| (#ids)) }))
}
