//! Mistakes on their way to `compile_error!`.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use spirv_asm_core::{Check, Diagnostic, Error, Severity};

use crate::messages::{Placed, check_of, on_tokens, with_snippet};
use crate::render::Rendered;

#[derive(Default)]
pub struct Errors(Vec<Placed>);

impl Errors {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self(vec![(span, span, message.into())])
    }

    pub fn push(&mut self, span: Span, message: impl Into<String>) {
        self.0.push((span, span, message.into()));
    }

    /// The value, unless there are errors here or with it.
    pub fn and<T>(mut self, outcome: Result<T, Self>) -> Result<T, Self> {
        match outcome {
            Ok(value) if self.0.is_empty() => return Ok(value),
            Ok(_) => {}
            Err(more) => self.0.extend(more.0),
        }
        Err(self)
    }

    /// Each diagnostic on its own tokens.
    pub fn on_tokens(error: &Error, rendered: &Rendered, can_allow: fn(Check) -> bool) -> Self {
        let is_shown =
            |diagnostic: &&Diagnostic| !rendered.lost_instructions || check_of(diagnostic).is_none();
        Self::each(error, is_shown, |diagnostic| on_tokens(diagnostic, rendered, can_allow))
    }

    pub fn with_snippets(error: &Error, span: Span) -> Self {
        Self::each(error, |_| true, |diagnostic| with_snippet(diagnostic, span))
    }

    fn each(
        error: &Error,
        is_shown: impl Fn(&&Diagnostic) -> bool,
        convert: impl Fn(&Diagnostic) -> Placed,
    ) -> Self {
        let errors = error.diagnostics().iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
        let mut errors = Self(errors.filter(is_shown).map(convert).collect());
        if error.omitted() > 0 {
            errors.push(Span::call_site(), format!("{} more not shown", error.omitted()));
        }
        errors
    }

    /// An expression of rustc's error type, which fits wherever the macro stands.
    pub fn into_expression(self) -> TokenStream {
        // rustc underlines from the macro's name to its arguments, which is how two spans are joined.
        let errors = self.0.into_iter().map(|(first, last, message)| {
            let mut message = Literal::string(&message);
            message.set_span(last);
            let (name, arguments) =
                (quote_spanned!(first=> compile_error!), quote_spanned!(last=> (#message)));
            quote!(#name #arguments)
        });
        quote!({ #(#errors);* })
    }
}
