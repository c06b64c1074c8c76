//! Collects errors, and turns them into `compile_error!`.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::messages::{Placed, check_of, on_tokens};
use crate::render::Rendered;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::{Diagnostic, Error, Severity};

#[derive(Default)]
pub struct Errors(pub Vec<Placed>);

impl Errors {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self(vec![(span, span, message.into())])
    }

    pub fn push(&mut self, span: Span, message: impl Into<String>) {
        self.0.push((span, span, message.into()));
    }

    /// The outcome's value. If it has errors instead, they are added to these.
    pub fn collect<T>(&mut self, outcome: Result<T, Self>) -> Option<T> {
        outcome.map_err(|mut more| self.0.append(&mut more.0)).ok()
    }

    /// The outcome's value, or else all errors: these and its own.
    pub fn and<T>(mut self, outcome: Result<T, Self>) -> Result<T, Self> {
        self.collect(outcome).filter(|_| self.0.is_empty()).ok_or(self)
    }

    /// Each diagnostic on its own tokens. `can_allow` says whether `#![allow]` would turn their checks off.
    pub fn on_tokens(error: &Error, rendered: &Rendered, can_allow: bool) -> Self {
        Self::each(error, &|diagnostic| {
            let is_shown = !rendered.lost_instructions || check_of(diagnostic).is_none();
            is_shown.then(|| on_tokens(diagnostic, rendered, can_allow))
        })
    }

    pub fn each(error: &Error, place: &dyn Fn(&Diagnostic) -> Option<Placed>) -> Self {
        let errors = error.diagnostics().iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
        let mut errors = Self(collect_vec(errors.filter_map(place)));
        if error.omitted() > 0 {
            errors.push(Span::call_site(), format!("{} more not shown", error.omitted()));
        }
        errors
    }

    /// An expression of rustc's error type, which fits wherever the macro stands.
    pub fn into_expression(self) -> TokenStream {
        let errors = self.invocations();
        quote!({ #(#errors);* })
    }

    pub fn into_items(self) -> TokenStream {
        let errors = self.invocations();
        quote!(#(#errors;)*)
    }

    fn invocations(self) -> Vec<TokenStream> {
        // rustc underlines from the macro's name to its arguments, which is how two spans are joined.
        collect_vec(self.0.into_iter().map(|(first, last, message)| {
            let mut message = Literal::string(&message);
            message.set_span(last);
            let name = quote_spanned!(first=> compile_error!);
            let arguments = quote_spanned!(last=> (#message));
            quote!(#name #arguments)
        }))
    }
}
