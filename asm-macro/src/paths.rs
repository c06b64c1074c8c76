//! The paths of files: string literals, `concat!` and `env!`.

use std::path::PathBuf;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::tokens::{flattened, is_punct, string_of};
use spirv_asm_compile::IncludedFile;
use spirv_asm_core::compiled_once::collect_vec;

pub struct FilePath {
    /// From the package's root.
    pub name: String,
    pub span: Span,
    absolute: PathBuf,
    tokens: TokenStream,
}

pub fn package_root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default()
}

impl FilePath {
    /// Fails unless the tokens are one path, and a file is there.
    pub fn new(tokens: &[TokenTree], otherwise: Span) -> Result<Self, Errors> {
        let tokens = flattened(tokens);
        let name = evaluate(&tokens, otherwise)?;
        let span = tokens.last().map_or(otherwise, TokenTree::span);
        let mut path = Self { absolute: package_root().join(&name), name, span, tokens: quote!(#(#tokens)*) };
        path.absolute = std::path::absolute(&path.absolute).map_err(|error| path.unreadable(&error))?;
        std::fs::metadata(&path.absolute).map_err(|error| path.unreadable(&error))?;
        Ok(path)
    }

    /// The paths between commas.
    pub fn list(tokens: &[TokenTree], otherwise: Span) -> Result<Vec<Self>, Errors> {
        let mut errors = Errors::default();
        let mut items =
            collect_vec(tokens.split(|token| is_punct(token, ',')).filter(|item| !item.is_empty()));
        if items.is_empty() {
            items.push(&[]);
        }
        let paths =
            collect_vec(items.into_iter().filter_map(|item| errors.collect(Self::new(item, otherwise))));
        errors.and(Ok(paths))
    }

    pub fn read(&self) -> Result<Vec<u8>, Errors> {
        std::fs::read(&self.absolute).map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &std::io::Error) -> Errors {
        let note = "note: the path starts at the package's root, where Cargo.toml is";
        Errors::at(self.span, format!("cannot read {:?}: {error}\n{note}", self.name))
    }
}

/// Items that tell cargo to rebuild when one of the files changes, or a variable that a path is made of.
pub fn dependencies(paths: &[FilePath], included: &[IncludedFile]) -> TokenStream {
    let mut items = TokenStream::new();
    for FilePath { tokens, .. } in paths {
        items.extend(quote!(const _: &::core::primitive::str = #tokens;));
    }
    for file in paths.iter().map(|path| &path.absolute).chain(included.iter().map(|file| &file.path)) {
        let file = file.to_string_lossy();
        items.extend(quote!(
            const _: &[::core::primitive::u8] = ::core::include_bytes!(#file);
        ));
    }
    items
}

fn evaluate(tokens: &[TokenTree], otherwise: Span) -> Result<String, Errors> {
    let span = tokens.first().map_or(otherwise, TokenTree::span);
    if let [TokenTree::Literal(_), extra, ..] = tokens {
        return Err(Errors::at(extra.span(), "expected a comma or the end after this path"));
    }
    let no_path = || {
        let help = "help: `concat!` and `env!` work too, as in `concat!(env!(\"OUT_DIR\"), \"/a.spvasm\")`";
        Errors::at(span, format!("expected a string literal: a path from the package's root\n{help}"))
    };
    let (name, arguments) = match tokens {
        [literal] => return string_of(literal).ok_or_else(no_path),
        [.., name, bang, TokenTree::Group(arguments)]
            if is_punct(bang, '!') && arguments.delimiter() != Delimiter::None =>
        {
            (name.to_string(), flattened(&collect_vec(arguments.stream())))
        }
        _ => return Err(no_path()),
    };
    let mut arguments = arguments.split(|token| is_punct(token, ',')).filter(|argument| !argument.is_empty());
    match name.as_str() {
        "concat" => arguments.map(|argument| evaluate(argument, span)).collect(),
        "env" => {
            let argument = arguments.next().unwrap_or_default();
            let variable = evaluate(argument, span)?;
            std::env::var(&variable).map_err(|_| {
                let help = if variable == "OUT_DIR" {
                    "\nhelp: cargo sets it only for a package that has a build script"
                } else {
                    ""
                };
                Errors::at(
                    argument[0].span(),
                    format!("the environment variable {variable:?} is not set while compiling{help}"),
                )
            })
        }
        _ => Err(no_path()),
    }
}
