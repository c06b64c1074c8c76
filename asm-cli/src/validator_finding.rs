//! Turns what `spirv-val` prints into a diagnostic on the author's line, with the author's names.

use spirv_asm_compile::SourceMap;
use spirv_asm_core::binary::instructions;
use spirv_asm_core::diagnostic::{Code, Error, Locate, Message, Sources, Span, printable};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::id::IdNumber;

/// The finding in `output`, which `spirv-val` printed for the module that was made of `files`.
pub fn validator_finding(output: &str, files: &[(&str, &[u8])], map: &SourceMap) -> Error {
    let (position, text) = read_finding(output);
    let source = position.and_then(|position| map.instructions().get(position));
    let (file, span) = source.map(|source| (source.file(), Span::new(source.range()))).unwrap_or_default();
    let (name, contents) = files.get(file).copied().unwrap_or_default();
    let name_of = |id| map.id_name(id).map(String::from);
    match holds_binary(contents).then(|| Binary::from_bytes(contents)) {
        Some(Ok(binary)) => finding(text, &BinaryFile::new(name, &binary.words), span, &name_of),
        _ => finding(text, &Sources::new(&[(name, contents)]), span, &name_of),
    }
}

/// The finding in `output`, which `spirv-val` printed for the binary in the file `name`.
pub fn validator_finding_in_binary(output: &str, name: &str, binary: &Binary<'_>) -> Error {
    let file = BinaryFile::new(name, &binary.words);
    let (position, text) = read_finding(output);
    let instruction = position.and_then(|position| instructions(&binary.words).nth(position));
    let span = instruction.map(|(offset, _)| Span::of_words(offset..offset + 1)).unwrap_or_default();
    finding(text, &file, span, &|id| String::from_utf8(file.id_name(IdNumber(id))).ok())
}

/// Gives an id's name by its number.
type NameOf<'a> = &'a dyn Fn(u32) -> Option<String>;

/// The position in the module of the instruction that the validator reports, and the text of its finding.
fn read_finding(output: &str) -> (Option<usize>, &str) {
    let finding = output.find("error: ").map_or(output, |start| &output[start + "error: ".len()..]);
    // Its "line" counts instructions from 1, and is 0 for the module as a whole.
    let located = finding.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
    let (line, finding) = located.map_or((0, finding), |(line, rest)| (line.parse().unwrap_or(0usize), rest));
    (line.checked_sub(1), finding)
}

fn finding(finding: &str, input: &dyn Locate, span: Span, name_of: NameOf<'_>) -> Error {
    // Indented lines repeat instructions, with names of the validator's own making.
    let is_prose =
        |line: &&str| !line.trim().is_empty() && !line.starts_with("  %") && !line.starts_with("  Op");
    let mut lines =
        finding.lines().filter(is_prose).map(|line| printable(with_names(line.trim(), name_of).as_bytes()));
    let first = lines.next().unwrap_or_else(|| "spirv-val refuses the module".into());
    let message = lines.take(10).fold(Message::new(first), Message::note).note("reported by spirv-val");
    Error::at(input, Code::VALIDATOR, span, message)
}

/// Puts the author's names in place of the validator's ids: `'7[%uint_9]'`, or a bare number after a word such as "id".
fn with_names(mut rest: &str, name_of: NameOf<'_>) -> String {
    let mut text = String::new();
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        text += &rest[..start];
        let (digits, after) =
            rest[start..].split_at(rest[start..].bytes().take_while(u8::is_ascii_digit).count());
        let after_brackets =
            after.strip_prefix("[%").and_then(|inside| inside.split_once(']')).map(|(_, after)| after);

        let name =
            digits.parse().ok().filter(|_| after_brackets.is_some() || announces_id(&text)).and_then(name_of);
        rest = after;
        let Some(name) = name else {
            text += digits;
            continue;
        };
        rest = after_brackets.unwrap_or(after);
        if text.ends_with(['\'', '<']) && rest.starts_with(['\'', '>']) {
            text.pop();
            // The closing quote doubles as the apostrophe of "'s".
            rest = if rest.starts_with("'s ") { rest } else { &rest[1..] };
        }
        text.truncate(text.trim_end_matches('%').len());
        text += &format!("`%{name}`");
    }
    text + rest
}

/// Whether a number after this text is an id.
fn announces_id(before: &str) -> bool {
    let lead = before.trim_end_matches([' ', ':', '\'', '<', '(', '>']);
    let word = lead.rsplit(|character: char| !character.is_ascii_alphanumeric()).next().unwrap_or_default();
    let is_noun = ["id", "function", "block"].iter().any(|noun| word.eq_ignore_ascii_case(noun));
    is_noun && lead.len() < before.len() || before.ends_with('%') || before.ends_with("OpEntryPoint operand ")
}
