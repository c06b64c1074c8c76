//! Refuses outputs that would destroy an input or each other. A command calls this before it does any work.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::system::{FileId, file_id, stream_id};
use super::write::output_name;
use super::{RealPaths, Sink, is_standard};
use crate::report::Reporter;
use spirv_asm_core::binary::MAGIC;

/// What an output holds, which decides the inputs that it may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// A binary module, which may replace an input that is a binary module too.
    BinaryModule,
    /// Text or the bytes of a buffer, which may replace no input.
    Other,
}

/// Exits with bad usage if `output` is the same file as one of `inputs`, and may not replace it.
pub fn protect_inputs(inputs: &[impl AsRef<Path>], output: &Path, content: Content, reporter: Reporter) {
    let Some(output_id) = output_id(output) else { return };
    let mut inputs = inputs.iter().map(AsRef::as_ref);
    let Some(input) = inputs.find(|input| input_id(input) == Some(output_id)) else { return };
    // Writing to a descriptor would add to the module instead of replacing it.
    let is_replaced = matches!(Sink::of(output), Sink::File(_));
    if content == Content::BinaryModule && is_replaced && is_binary_module(output) {
        return;
    }
    let input = match is_standard(input) {
        true => "the file on standard input".into(),
        false => format!("the input {}", input.display()),
    };
    let output = output_name(output);
    reporter.bad_usage(format_args!("writing {output} would replace {input}; choose another output"))
}

/// Exits with bad usage if two of `outputs` are one file. Streams and devices take one output after the other.
pub fn keep_outputs_apart(outputs: &[&Path], reporter: Reporter) {
    let mut real_paths = RealPaths::default();
    let mut earlier_outputs = HashMap::new();
    for &output in outputs.iter().filter(|output| matches!(Sink::of(output), Sink::File(_))) {
        if let Some(earlier) = earlier_outputs.insert(real_paths.identity(output), output) {
            let both = format!("the outputs {} and {}", earlier.display(), output.display());
            reporter.bad_usage(format_args!("{both} are one file, so the second would replace the first"));
        }
    }
}

fn input_id(path: &Path) -> Option<FileId> {
    if is_standard(path) { stream_id(io::stdin()) } else { file_id(path) }
}

fn output_id(path: &Path) -> Option<FileId> {
    if is_standard(path) { stream_id(io::stdout()) } else { file_id(path) }
}

/// A module's words in a C header or a hex dump count as text, since more may stand around them.
fn is_binary_module(path: &Path) -> bool {
    let mut first_word = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut first_word));
    read.is_ok() && [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].contains(&first_word)
}
