//! Turns the assembler's warnings into rustc's, which a macro can give only by using a deprecated item.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::errors::Errors;
use crate::messages::Placed;
use crate::options::Options;
use spirv_asm_core::Diagnostic;
use spirv_asm_core::compiled_once::collect_vec;

/// The expression with its warnings, or under `#![strict]` those as errors.
pub fn attach(
    expression: TokenStream,
    warnings: &[Diagnostic],
    options: &Options,
    place: &dyn Fn(&Diagnostic) -> Placed,
) -> Result<TokenStream, Errors> {
    if warnings.is_empty() {
        return Ok(expression);
    }
    if options.is_strict {
        return Err(Errors(collect_vec(warnings.iter().map(|warning| {
            let (first, last, message) = place(warning);
            (first, last, message + "\nnote: `#![strict]` makes this warning an error")
        }))));
    }
    let items = warnings.iter().map(|warning| {
        let (token, _, message) = place(warning);
        let declared = Ident::new(warning.code(), Span::call_site());
        let used = Ident::new(warning.code(), token);
        // Only `#![strict]` makes it an error, so a crate that denies warnings builds with a release that has new ones.
        quote! {
            #[warn(warnings, deprecated)]
            const _: () = {
                #[deprecated(note = #message)]
                #[allow(non_upper_case_globals)]
                const #declared: () = ();
                #used
            };
        }
    });
    Ok(quote!({ #(#items)* #expression }))
}
