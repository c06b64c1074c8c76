//! A fragment for an rspirv builder: checked now, spliced at run time.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use spirv_asm_core::internal::macros::{fragment_can_allow, fragment_shape};

use crate::errors::Errors;
use crate::messages::on_tokens;
use crate::options::{self, Subject};
use crate::render::Rendered;
use crate::tokens::{group_of, line_of};
use crate::warnings;

pub fn expand(krate: &TokenStream, builder: &[TokenTree], body: &TokenTree) -> Result<TokenStream, Errors> {
    let Some(tokens) = group_of(body, Delimiter::Brace).filter(|_| !builder.is_empty()) else {
        return Err(Errors::at(body.span(), "expected `builder => { instructions }`"));
    };
    let mut errors = Errors::default();
    let mut tokens = &Vec::from_iter(tokens)[..];
    let assembler = options::read(&mut tokens, Subject::Fragment, &mut errors);
    let rendered = Rendered::new(tokens, false, &mut errors);
    let shape = fragment_shape(&assembler, &rendered.text);
    let mut shape =
        errors.and(shape.map_err(|error| Errors::on_tokens(&error, &rendered, fragment_can_allow)))?;

    shape.inputs.sort_by_key(|(span, _)| span.range().start);
    let values = Ident::new("inputs", Span::mixed_site());
    // In one array expression, rustc would plan how to drop all earlier values for each one that might panic.
    let inputs = shape.inputs.iter().filter_map(|&(span, class)| {
        let input = rendered.input_at(span.range())?;
        let (name, code, class) = (&input.name, &input.tokens, Ident::new(class, Span::call_site()));
        let borrowed = quote_spanned!(input.span=> &(#code));
        Some(quote!(#values.push(#name, #krate::__private::#class::take(#borrowed));))
    });
    let place = body.span();
    let name = format!("<spirv_asm! at {}:{}>", place.unwrap().file(), line_of(place));
    let (text, count) = (&rendered.text, shape.inputs.len());
    let method = Ident::new("spirv_asm_splice", builder[0].span());
    let without_result = (!shape.has_result).then(|| quote!(.map(|_| ())));
    let expression = quote!(#krate::__private::needs_rspirv!({
        // The inputs come first, so that they may use the builder.
        let #values = &mut #krate::__private::Inputs::with_capacity(#count);
        #(#inputs)*
        {
            use #krate::__private::{StaticFragment as __StaticFragment, Target as _};
            static __FRAGMENT: __StaticFragment = __StaticFragment::new(#name, #text);
            (#(#builder)*).#method(&__FRAGMENT, #values) #without_result
        }
    }));
    Ok(warnings::attach(expression, &shape.warnings, |finding| {
        on_tokens(finding, &rendered, fragment_can_allow)
    }))
}
