//! A shader's source, and the files that GLSL or HLSL includes.
//!
//! `glslang` would read any path after an `#include`, and show its lines in messages. So it is never given one: each included
//! file is found here, by the rules for a script, and copied beside the source under a new name.

use std::borrow::Cow;
use std::collections::HashMap;

use super::tools::FILE_PREFIX;
use super::words::without_byte_order_mark;
use super::{EmbeddedText, FileKind, Language, Mistake, Script, Shader, ShaderSource};
use crate::Error;
use spirv_asm_core::diagnostic::{Code, Message, Sources, Span, TextStart, line_ends, printable, quoted};

const INCLUDE: &[u8] = b"include";
const MAX_INCLUDED_FILES: usize = 256;

/// A whole file, or whole lines of the script.
pub(super) struct Source<'s> {
    pub file_name: String,
    pub text: Cow<'s, [u8]>,
    pub start: TextStart,
}

impl Source<'_> {
    pub fn located(&self) -> Sources<'_> {
        Sources::new(&[(&self.file_name, &self.text)]).embedded_at(self.start)
    }

    pub fn error(&self, span: Span, message: Message) -> Error {
        spirv_asm_core::Error::at(&self.located(), Code::SCRIPT, span, message).into()
    }

    /// Without its indentation and its end. `number` counts from 1, and one past the end stands for the last line.
    pub fn span_of_line(&self, number: usize) -> Span {
        let text = self.text.trim_ascii_end();
        let start = line_ends(text).take(number.saturating_sub(1)).last().map_or(0, |end| end + 1);
        let line = text[start..].split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let end = start + line.trim_ascii_end().len();
        Span::new(end - line.trim_ascii().len()..end)
    }
}

impl Script<'_> {
    pub(super) fn source_of(&self, shader: &Shader) -> Result<Source<'_>, Error> {
        match &shader.source {
            &ShaderSource::Embedded(text) => Ok(self.embedded(text)),
            ShaderSource::File(path) => {
                let kind =
                    if shader.language == Language::Binary { FileKind::Binary } else { FileKind::Text };
                self.stored(path, kind).map_err(|text| self.file.error(Mistake::new(shader.span, text)))
            }
        }
    }

    fn embedded(&self, EmbeddedText { span, lines_before }: EmbeddedText) -> Source<'_> {
        let start = TextStart { lines: lines_before, bytes: span.range().start };
        Source { file_name: self.file.name.clone(), text: self.file.text[span.range()].into(), start }
    }

    fn stored(&self, path: &str, kind: FileKind) -> Result<Source<'_>, String> {
        let (file_name, contents) = (self.read_file)(path, kind).map_err(|reason| {
            format!("cannot read {}: {}", quoted(path.as_bytes()), printable(reason.as_bytes()))
        })?;
        Ok(Source { file_name, text: contents.into(), start: TextStart::default() })
    }

    /// A source and all that it includes, each with the text that `glslang` is given for it. That has the same lines.
    pub(super) fn with_includes<'s>(
        &'s self,
        first: Source<'s>,
    ) -> Result<(Vec<Source<'s>>, Vec<Vec<u8>>), Error> {
        let mut sources = vec![first];
        let mut numbers = HashMap::<String, Result<usize, String>>::new();
        let mut texts = Vec::new();
        while let Some(source) = sources.get(texts.len()) {
            if splits_include(&source.text) {
                let message =
                    Message::new("this shader has a `\\` that continues a line inside the word `include`");
                return Err(source.error(Span::default(), message));
            }
            // Each line gets the end LF, since `glslang` does not count a lone CR.
            let mut own_text = source.text.to_vec();
            for end in line_ends(&source.text) {
                own_text[end] = b'\n';
            }
            let mut text = Vec::new();
            for line in without_byte_order_mark(&own_text).split_inclusive(|&byte| byte == b'\n') {
                let Some((path, rest)) = included_path(line) else {
                    text.extend(without_word_include(line));
                    continue;
                };
                let number = numbers.entry(path.into()).or_insert_with(|| {
                    let found = match self.description.virtual_files.get(path) {
                        _ if sources.len() > MAX_INCLUDED_FILES => {
                            Err(format!("this is past the limit of {MAX_INCLUDED_FILES} files"))
                        }
                        Some(&virtual_file) => Ok(self.embedded(virtual_file)),
                        None => self.stored(path, FileKind::Text),
                    };
                    sources.push(found?);
                    Ok(sources.len() - 1)
                });
                // An include that a comment or an `#if` turns off may name any file.
                text.extend(match number {
                    Ok(number) => format!("#include \"{FILE_PREFIX}{number}\"").into_bytes(),
                    Err(reason) => without_word_include(
                        format!("#error \"{}\"", reason.replace(['"', '\\', '*'], "'")).as_bytes(),
                    ),
                });
                text.extend(without_word_include(rest.as_bytes()));
            }
            texts.push(text);
        }
        Ok((sources, texts))
    }
}

/// For a line that starts with `#include "PATH"` or `#include <PATH>`: the path, and the rest of the line.
fn included_path(line: &[u8]) -> Option<(&str, &str)> {
    let after_hash = line.trim_ascii_start().strip_prefix(b"#")?;
    let operand = str::from_utf8(after_hash.trim_ascii_start().strip_prefix(INCLUDE)?).ok()?.trim_start();
    let (path, rest) = operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
    Some((path.trim_start_matches("./"), rest))
}

/// Renames each whole word `include`, so that no spelling of the directive can remain.
fn without_word_include(line: &[u8]) -> Vec<u8> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let pieces = line.chunk_by(|first, second| is_in_word(first) == is_in_word(second));
    pieces
        .flat_map(|piece| if piece == INCLUDE { b"include_that_does_not_start_its_line" } else { piece })
        .copied()
        .collect()
}

/// Whether joining continued lines would make the word `include` where there was none.
fn splits_include(text: &[u8]) -> bool {
    let joined =
        Vec::from_iter(text.split(|&byte| byte == b'\\').flat_map(|piece| piece.trim_ascii_start()).copied());
    let count = |text: &[u8]| text.windows(INCLUDE.len()).filter(|&window| window == INCLUDE).count();
    count(&joined) != count(text)
}
