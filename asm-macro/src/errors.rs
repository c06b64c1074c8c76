//! Mistakes on their way to `compile_error!`.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use spirv_asm_core::{Check, Diagnostic, Error, Severity};

use crate::render::Rendered;
use crate::tokens::line_of;

#[derive(Default)]
pub struct Errors(Vec<(Span, Span, String)>);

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
    pub fn on_tokens(error: &Error, rendered: &Rendered, can_allow: bool) -> Self {
        let is_shown = |diagnostic: &&Diagnostic| {
            !rendered.lost_instructions || diagnostic.code().parse::<Check>().is_err()
        };
        Self::each(error, is_shown, |diagnostic| {
            let (first, last) = rendered.spans(diagnostic.location().range());
            let mut lines = vec![diagnostic.message().to_owned()];
            lines.extend(Some(diagnostic.location().text().to_owned()).filter(|label| !label.is_empty()));
            for related in diagnostic.related() {
                lines.push(format!(
                    "line {}: {}",
                    line_of(rendered.spans(related.range()).0),
                    related.text()
                ));
            }
            lines.extend(diagnostic.notes().iter().map(|note| format!("note: {}", with_macro_options(note))));
            lines.extend(diagnostic.help().map(|help| format!("help: {}", with_macro_options(help))));
            lines.extend(how_to_allow(diagnostic).filter(|_| can_allow));
            (first, last, lines.join("\n"))
        })
    }

    /// Stable Rust cannot point into a string or a file, so each message carries its own snippet.
    pub fn with_snippets(error: &Error, span: Span) -> Self {
        Self::each(
            error,
            |_| true,
            |diagnostic| {
                // Notes and help start with `=`. The other lines may show the user's text, which stays as it is.
                let reworded = |line: &str| {
                    if line.trim_start().starts_with('=') { with_macro_options(line) } else { line.into() }
                };
                let snippet = Vec::from_iter(diagnostic.to_string().lines().map(reworded)).join("\n");
                let without_level = snippet.split_once("]: ").map_or(&*snippet, |(_, rest)| rest).to_owned();
                (
                    span,
                    span,
                    [without_level]
                        .into_iter()
                        .chain(how_to_allow(diagnostic))
                        .collect::<Vec<_>>()
                        .join("\n"),
                )
            },
        )
    }

    fn each(
        error: &Error,
        is_shown: impl Fn(&&Diagnostic) -> bool,
        convert: impl Fn(&Diagnostic) -> (Span, Span, String),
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

/// The library's advice names the command's flags.
fn with_macro_options(advice: &str) -> String {
    let advice = advice.replace("let `--arrange`", "let `#![arrange]`");
    match advice
        .split_once("(`--target-env ")
        .and_then(|(before, rest)| Some((before, rest.split_once('`')?)))
    {
        Some((before, (env, after))) => format!("{before}(`#![target_env = \"{env}\"]`{after}"),
        None => advice,
    }
}

fn how_to_allow(diagnostic: &Diagnostic) -> Option<String> {
    let check = diagnostic.code().parse::<Check>().ok().filter(|check| *check != Check::UndefinedId)?;
    Some(format!("note: `#![allow({check})]` turns this check off"))
}
