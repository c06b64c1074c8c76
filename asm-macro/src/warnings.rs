//! Findings on their way to rustc's warnings, which a macro can give only by using a deprecated item.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use spirv_asm_core::Diagnostic;

use crate::messages::{Placed, check_of};

/// The expression, with a warning for each finding among `diagnostics`.
pub fn attach(
    expression: TokenStream,
    diagnostics: &[Diagnostic],
    place: impl Fn(&Diagnostic) -> Placed,
) -> TokenStream {
    let findings = diagnostics.iter().filter(|diagnostic| check_of(diagnostic).is_some());
    let warnings = TokenStream::from_iter(findings.map(|finding| {
        let (token, _, message) = place(finding);
        let (declared, used) =
            (Ident::new(finding.code(), Span::call_site()), Ident::new(finding.code(), token));
        // A crate that denies warnings must keep building when a release learns a new check.
        quote! {
            #[warn(warnings, deprecated)]
            const _: () = {
                #[deprecated(note = #message)]
                #[allow(non_upper_case_globals)]
                const #declared: () = ();
                #used
            };
        }
    }));
    if warnings.is_empty() { expression } else { quote!({ #warnings #expression }) }
}
