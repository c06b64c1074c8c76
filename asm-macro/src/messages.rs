//! The library's diagnostics in the words that rustc shows.

use proc_macro2::Span;

use crate::render::Rendered;
use crate::tokens::line_of;
use spirv_asm_compile::macro_support::TOKENS;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::{Check, Diagnostic};
use spirv_asm_ir::BlockLayout;

/// A message with the first and the last token that it is about.
pub type Placed = (Span, Span, String);

pub fn check_of(diagnostic: &Diagnostic) -> Option<Check> {
    diagnostic.code().parse().ok()
}

pub fn on_tokens(diagnostic: &Diagnostic, rendered: &Rendered, can_allow: bool) -> Placed {
    let place = diagnostic.location();
    if place.file() != TOKENS {
        // The mistake is in an included file. The tokens have a part in it, or else the path that leads there.
        let own = diagnostic.related().iter().find(|related| related.file() == TOKENS);
        let path =
            rendered.includes.iter().find(|(name, _)| name == place.file()).or(rendered.includes.first());
        let span = own.map(|own| rendered.spans(own.range()).0).or(path.map(|&(_, span)| span));
        return with_snippet(diagnostic, span.unwrap_or_else(Span::call_site));
    }
    let (first, last) = rendered.spans(place.range());
    let mut lines = vec![diagnostic.message().to_owned()];
    lines.extend(Some(diagnostic.location().text().to_owned()).filter(|label| !label.is_empty()));
    for related in diagnostic.related() {
        lines.push(match related.file() {
            TOKENS => format!("line {}: {}", line_of(rendered.spans(related.range()).0), related.text()),
            file => format!("{file}:{}: {}", related.line(), related.text()),
        });
    }
    for note in diagnostic.notes() {
        lines.push(format!("note: {}", with_macro_options(note)));
    }
    lines.extend(diagnostic.help().map(|help| format!("help: {}", with_macro_options(help))));
    lines.extend(check_of(diagnostic).filter(|_| can_allow).and_then(how_to_allow));
    (first, last, lines.join("\n"))
}

/// Stable Rust cannot point into a string or a file, so the message carries its own snippet.
pub fn with_snippet(diagnostic: &Diagnostic, span: Span) -> Placed {
    // Notes and help start with `=`. The other lines may show the user's text, which stays as it is.
    let reworded =
        |line: &str| if line.trim_start().starts_with('=') { with_macro_options(line) } else { line.into() };
    let snippet = collect_vec(diagnostic.to_string().lines().map(reworded)).join("\n");
    let without_level = snippet.split_once("]: ").map_or(&*snippet, |(_, rest)| rest).to_owned();
    let mut lines = vec![without_level];
    lines.extend(check_of(diagnostic).and_then(how_to_allow));
    (span, span, lines.join("\n"))
}

/// Replaces the command's flags, which the library's advice names, with the macro's options.
fn with_macro_options(advice: &str) -> String {
    let advice = advice.replace("let `--arrange`", "let `#![arrange]`").replace("`--infer`", "`#![infer]`");
    let advice = BlockLayout::all().fold(advice, |advice, layout| {
        advice.replace(&format!("`--{layout}`"), &format!("`#![{}]`", layout.name().replace('-', "_")))
    });
    let flag = advice.split_once("(`--target-env ");
    match flag.and_then(|(before, rest)| Some((before, rest.split_once('`')?))) {
        Some((before, (env, after))) => format!("{before}(`#![target_env = \"{env}\"]`{after}"),
        None => advice,
    }
}

pub fn how_to_allow(check: Check) -> Option<String> {
    (check != Check::UndefinedId).then(|| format!("note: `#![allow({check})]` turns this check off"))
}
