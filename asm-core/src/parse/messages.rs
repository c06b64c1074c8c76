//! The messages of syntax errors.

use super::Current;
use super::omitted::is_number;
use super::operand::StringError;
use super::recovery::with_op_prefix;
use crate::binary::MAX_INSTRUCTION_WORDS;
use crate::compiled_once::{collect_vec, sort_by_key};
use crate::diagnostic::{Code, Message, nearest, one_of, printable, quoted};
use crate::grammar::{CORE, Entry, KINDS, Kind, Operand, Set, Table, kind, op, spec_constant_operation};
use crate::number::{FloatFormat, NumberError, Scalar, integer_range, parse_integer_text, parse_u32};
use crate::tokenizer::is_name_byte;

pub(super) fn with_signature(mut message: Message, current: &Current) -> Message {
    if let Some(length) = current.list_length {
        message = message.note(format!("the length of the list is {length}"));
    }
    if let Some(entry) = current.entry {
        message = message.note(format!("the form is `{}`", entry.signature()));
    }
    match current.enumerant.or(current.inner.filter(|inner| inner.result_word().is_none())) {
        Some(part) => message.note(format!("and within it `{}`", part.signature())),
        None if current.has_several_mask_bits => {
            message.note("the parameters of a mask follow in the order of its bits, lowest first")
        }
        None => message,
    }
}

/// The name of whatever asks for the operand being read.
pub(super) fn owner(current: &Current) -> &'static str {
    current.enumerant.or(current.inner).or(current.entry).map_or("OpUnknown", |entry| entry.name)
}

pub(super) fn missing_operand(operand: &Operand, current: &Current) -> Message {
    Message::new(format!("`{}` is missing an operand", owner(current)))
        .label(format!("expected {}", operand.description()))
}

pub(super) fn extra_operand(text: &[u8], current: &Current) -> Message {
    let message = Message::new(format!("{} is one operand too many for `{}`", quoted(text), owner(current)));
    with_lexical_help(message, text)
}

pub(super) fn not_an_instruction(text: &[u8]) -> Message {
    let message = Message::new(format!("expected an instruction, found {}", quoted(text)));
    with_lexical_help(message.label("neither an opcode nor `%name =`"), text)
}

/// Adds a help if the token shows the syntax of another language, or has an invisible character.
fn with_lexical_help(message: Message, text: &[u8]) -> Message {
    let start = String::from_utf8_lossy(&text[..text.len().min(256)]);
    let stray =
        start.chars().find(|character| !character.is_ascii_graphic()).filter(|_| !text.starts_with(b"\""));
    match (text, stray) {
        (_, Some('\u{201c}' | '\u{201d}')) => message.help("a string is written between plain `\"` quotes"),
        (_, Some('\0')) => message.help("this holds a NUL byte"),
        (_, Some(stray)) => message.help(format!(
            "this holds the character U+{:04X}, which may stand only in a comment or a string",
            u32::from(stray)
        )),
        ([b'/', b'/' | b'*', ..] | [b'#', ..], _) => message.help("a comment starts with `;`"),
        ([b',' | b'(' | b')'], _) => message.help("only white space separates operands"),
        ([b'|', ..] | [.., b'|'], _) => {
            message.help("a mask is one word, with a name on each side of every `|`: `A|B`")
        }
        _ => message,
    }
}

pub(super) fn unknown_opcode(name: &[u8]) -> Message {
    let message = Message::new(format!("unknown opcode {}", quoted(name)));
    let bare = name.strip_prefix(b"Op").unwrap_or(name);
    let near = with_op_prefix(name).map(|entry| entry.name).or_else(|| nearest(name, CORE.names()));
    match (Set::listed().find(|(set, _)| set.by_name(bare).is_some()), near) {
        (Some((_, set)), _) if with_op_prefix(name).is_none() => message.help(format!(
            "{} is an instruction of `{}`: import that, and write `OpExtInst %type %set {} ...`",
            quoted(bare),
            set.name,
            printable(bare)
        )),
        (_, Some(near)) if name.iter().all(is_name_byte) => message.suggest(near),
        _ => with_lexical_help(message, name),
    }
}

pub(super) fn bad_id(text: &[u8]) -> Message {
    let message = Message::new(format!("{} is not an id", quoted(text)));
    let form = "an id is `%` and one or more ASCII letters, digits or underscores";
    match text {
        [b'%', ..] | [] => with_lexical_help(message.note(form), text),
        _ if text.iter().all(is_name_byte) => message.suggest(format!("%{}", printable(text))),
        _ => with_lexical_help(message, text),
    }
}

pub(super) fn wrong_kind(operand: &Operand, text: &[u8], current: &Current) -> Message {
    let message = Message::new(format!("expected {}, found {}", operand.description(), quoted(text)));
    let is_name = text.iter().all(is_name_byte);
    let names_constant =
        |table: &Table| text.split(|&byte| byte == b'|').all(|name| table.by_name(name).is_some());
    match operand.kind {
        Kind::Scope | Kind::Semantics if names_constant(&kind::Scope) || names_constant(&kind::MemorySemantics) => message
            .help("declare an `OpConstant` and give its id; the name itself works with `--arrange`, `#![arrange]` and in fragments"),
        kind if kind.is_id() && text == b"_" => {
            message.help("`_` may stand for a result type or a function's type, under `--infer` and in fragments")
        }
        Kind::Id if text.starts_with(b"\"") && Set::named(text.get(1..text.len() - 1).unwrap_or(text)) != Set::Unlisted => {
            message.help("declare an `OpExtInstImport` and give its id; the name itself works under `--infer` and in fragments")
        }
        _ if text == b"const" => message.help("`const(...)` stands for the id of a constant; a literal from Rust is `#name`"),
        Kind::ResultType if is_number(text) => message.help("an id starts with `%`"),
        Kind::Id if is_number(text) && operand.name.contains("Label") => message.help("an id starts with `%`"),
        kind if kind.is_id() && is_number(text) => message.help(
            "an id starts with `%`; for a number, declare an `OpConstant` and give its id, or let `--infer` do so",
        ),
        kind if kind.is_id() && is_name => message.suggest(format!("%{}", printable(text))),
        Kind::String if !text.iter().any(|byte| b"%\"\\".contains(byte)) && !b"(),/#".contains(&text[0]) => {
            let unquoted = printable(text);
            let unquoted = unquoted.trim_matches(['\'', '\u{201c}', '\u{201d}']);
            let is_import = current.entry.is_some_and(|entry| entry.opcode() == op::ExtInstImport);
            let set = is_import.then(|| nearest_set(unquoted.as_bytes())).flatten();
            let string = format!("\"{}\"", set.as_deref().unwrap_or(unquoted));
            with_lexical_help(message.suggest(string), text)
        }
        Kind::Raw => message.help("after `!n` or `OpUnknown` there are no names, and a float needs a `.`"),
        _ => with_lexical_help(message, text),
    }
}

pub(super) fn unknown_name(table: &Table, operand: &Operand, name: &[u8], current: &Current) -> Message {
    let kind = table.name;
    if name.is_empty() {
        return with_lexical_help(Message::new(format!("a name is missing in this `{kind}` mask")), b"|");
    }
    if let Ok(number) = parse_u32(name) {
        let message = Message::new(format!("`{kind}` is given by name, not by number"));
        return match table.by_value(number) {
            Some(entry) => message.suggest(entry.name),
            None => message.help(format!("to write the bare number, use `!{number}`")),
        };
    }
    let mut message = Message::new(format!("unknown `{kind}` {}", quoted(name)));
    if name.contains(&b'|') && matches!(operand.kind, Kind::Enum(_)) {
        return message.help(format!("`{kind}` is not a mask: give one name"));
    }
    let near = nearest(name, table.names());
    let others = collect_vec(
        KINDS.iter().filter(|other| other.by_name(name).is_some()).map(|other| other.name).take(3),
    );
    if !others.is_empty() {
        let note = format!("{} belongs to {}", quoted(name), one_of(others.into_iter()));
        message = with_signature(message.note(note), current);
    }
    match near {
        Some(near) => message.suggest(near),
        None if table.entries.len() <= 10 => {
            let names = one_of(table.entries.iter().map(|entry| entry.name));
            with_lexical_help(message.help(format!("expected {names}")), name)
        }
        None => with_lexical_help(message, name),
    }
}

pub fn unknown_extended(set: Set, name: &[u8]) -> Message {
    let Some(table) = set.table() else {
        let message = Message::new(format!("unknown extended instruction {}", quoted(name)));
        let mut names = Vec::new();
        for (_, table) in Set::listed() {
            names.extend(table.names());
        }
        return match nearest(name, names.into_iter()).filter(|near| near.as_bytes() != name) {
            Some(near) => message.suggest(near),
            None => message.help("for a set without a grammar, give the instruction as a decimal number"),
        };
    };
    let set_name = table.name.trim_end_matches('.');
    if let Some(entry) = table.by_name(name) {
        return Message::new(format!("`{set_name}` takes its instruction by number"))
            .suggest(entry.value.to_string());
    }
    if let Some(entry) = parse_u32(name).ok().and_then(|number| table.by_value(number)) {
        return Message::new(format!("`{set_name}` takes its instructions by name")).suggest(entry.name);
    }
    let mut message = Message::new(format!("`{set_name}` has no instruction {}", quoted(name)));
    if let Some((_, other)) = Set::listed().find(|(other, _)| other.by_name(name).is_some()) {
        message = message.note(format!("{} belongs to `{}`", quoted(name), other.name.trim_end_matches('.')));
    }
    message.maybe_suggest(nearest(name, table.names()))
}

/// The name of the set that `written` is probably meant for: a misspelling of it, or some of its dotted parts, as `GLSL` is.
fn nearest_set(written: &[u8]) -> Option<String> {
    if matches!(Set::named(written), Set::Listed(_)) {
        return None;
    }
    let mut names = collect_vec(Set::import_names());
    sort_by_key(&mut names, String::len);
    let parts = format!(".{}.", printable(written).to_ascii_lowercase());
    let has_parts = |name: &&str| format!(".{}.", name.to_ascii_lowercase()).contains(&parts);
    let names = names.iter().map(String::as_str);
    nearest(written, names.clone()).or(names.clone().find(has_parts)).map(String::from)
}

pub(super) fn unlisted_set(import: &[u8], advice: &str) -> Message {
    let message = Message::new(format!("the instructions of the set {} have no known names", quoted(import)));
    let usual = Set::listed().map(|(_, table)| table.name).take(2);
    match nearest_set(import) {
        Some(near) => message.suggest(format!("\"{near}\"")),
        None => message.note(format!("the usual sets are {}", one_of(usual))).help(advice),
    }
}

pub(super) fn unknown_operation(name: &[u8]) -> Message {
    if let Some(entry) = with_op_prefix(name) {
        return Message::new(format!("`OpSpecConstantOp` does not allow `{}`", &entry.name[2..]));
    }
    let message = Message::new(format!("unknown `OpSpecConstantOp` operation {}", quoted(name)));
    let allowed = || CORE.entries.iter().filter(|entry| spec_constant_operation(entry).is_some());
    let numbered = parse_u32(name).ok().and_then(|number| allowed().find(|entry| entry.value == number));
    let without_op = |entry: &'static Entry| &entry.name[2..];
    message.maybe_suggest(numbered.map(without_op).or_else(|| nearest(name, allowed().map(without_op))))
}

pub(super) fn string_error(error: StringError) -> Message {
    match error {
        StringError::Unclosed => Message::new("this string has no closing quote"),
        StringError::TouchesWord(_) => Message::new("this touches the string before it")
            .help("put a space after the closing quote, or write a quote inside a string as `\\\"`"),
        StringError::HoldsNul => {
            Message::new("this string holds a NUL byte, which would end it in the binary")
        }
    }
}

pub(super) fn refused_input(reason: &str) -> Message {
    Message::new("this cannot be a value from Rust").note(reason)
}

pub fn no_value(input: &[u8]) -> Message {
    Message::new(format!("no value was given for {}", quoted(input)))
}

pub fn too_long(entry: &Entry, count: usize) -> Message {
    Message::new(format!(
        "this `{}` has {count} words, and an instruction holds at most {MAX_INSTRUCTION_WORDS}",
        entry.name
    ))
}

pub fn bad_literal(number_type: Scalar, error: NumberError, text: &[u8]) -> (Code, Message) {
    let code = if error == NumberError::OutOfRange { Code::OUT_OF_RANGE } else { Code::BAD_NUMBER };
    (code, number_error(number_type, error, text))
}

pub fn number_error(number_type: Scalar, error: NumberError, text: &[u8]) -> Message {
    if error == NumberError::Malformed {
        return malformed_number(number_type, text);
    }
    let message = Message::new(format!("{} does not fit {number_type}", quoted(text)));
    match number_type {
        Scalar::Int { width, signed } => integer_out_of_range(message, width, signed, text),
        Scalar::Float(format) => float_out_of_range(message, format),
        _ => message,
    }
}

fn float_out_of_range(message: Message, format: FloatFormat) -> Message {
    let largest = match format {
        FloatFormat::E4M3 | FloatFormat::E5M2 | FloatFormat::F16 => format.largest().to_string(),
        _ => format!("about {:.6e}", format.largest()),
    };
    let message = message.note(format!("its largest finite value is {largest}"));
    if format == FloatFormat::E4M3 { message } else { message.help("for infinity, write `inf` or `-inf`") }
}

fn integer_out_of_range(message: Message, width: u32, signed: bool, text: &[u8]) -> Message {
    let range = integer_range(width, signed);
    let message = message.note(format!("the range is {} to {}", range.start(), range.end()));
    let (prefix, digits) = text.strip_prefix(b"!").map_or(("", text), |digits| ("!", digits));
    match parse_integer_text(digits) {
        Ok(0) => message.suggest("0"),
        Ok(value) if integer_range(width, !signed).contains(&value) => {
            let pattern = value & integer_range(width, false).end();
            message.help(format!("for these {width} bits, write `{prefix}{pattern:#x}`"))
        }
        _ => message,
    }
}

fn malformed_number(number_type: Scalar, text: &[u8]) -> Message {
    let message = Message::new(format!("expected {number_type}, found {}", quoted(text)));
    let written = printable(&text[..text.len().min(100)]).to_ascii_lowercase();
    let is_hex = written.contains("0x");
    let is_float = matches!(number_type, Scalar::Float(_));
    if is_hex && is_float && !written.contains(['.', 'p']) {
        return message.help(format!(
            "a hex float needs an exponent, as in `0x1.8p+1`; for these very bits, write `!{written}`"
        ));
    }
    let without_suffix = written.split(['u', 'i', 'l']).next().unwrap_or("");
    let fixes = [
        written.replace('_', ""),
        format!("{written}p0"),
        written.trim_start_matches('0').into(),
        written.trim_end_matches("f32").trim_end_matches("f64").trim_end_matches(['f', 'h']).into(),
        without_suffix.trim_end_matches('_').into(),
        written.trim_end_matches('0').trim_end_matches('.').into(),
        written.replace("infinity", "inf"),
    ];
    let has_leading_zero =
        !is_float && written.starts_with('0') && written.bytes().all(|byte| byte.is_ascii_digit());
    let message =
        if has_leading_zero { message.note("a leading zero makes a number octal") } else { message };
    match fixes.into_iter().find(|fix| number_type.parse(fix.as_bytes()).is_ok()) {
        Some(fix) => message.suggest(fix),
        None if is_hex && is_float => message
            .help("a hex float has at least one digit, then `p` and a decimal exponent: `0x0p0`, `0x1.8p+1`"),
        None => with_lexical_help(message, text),
    }
}
