//! Literals and names as rust-gpu spells them.

use crate::binary::string_bytes;
use crate::diagnostic::Message;
use crate::grammar::{Entry, Kind, Table};
use crate::number::{FloatFormat, NumberType, parse_integer_text};
use crate::parse::{Argument, Instruction, TypeFact, Value};
use crate::template::Template;

/// The masks that the backend reads, each with the bits that its hand-kept list has a name for.
const MASKS: &[(&str, u32)] = &[
    ("ImageOperands", 0x3fff),
    ("FPFastMathMode", 0x1f),
    ("SelectionControl", 0x3),
    ("LoopControl", 0x1ff),
    ("FunctionControl", 0xf),
    ("MemoryAccess", 0x3f),
    ("CooperativeMatrixOperands", 0x1f),
];

pub(super) fn literal(
    template: &Template,
    instruction: Instruction<'_>,
    argument: &Argument,
    words: &[u32],
) -> Result<String, Message> {
    match argument.operand.kind {
        Kind::String => Ok(string(words)),
        Kind::Enum(table) => {
            let name = table.by_value(words[0]).map_or("", |entry| entry.name);
            Ok(if table.name == "Dim" { format!("Dim{name}") } else { name.into() })
        }
        Kind::Mask(table) => mask(table, words[0]),
        Kind::Float => number(NumberType::F32, words[0].into()),
        Kind::Number => match instruction.id_at(1).map(|slot| template.ids[slot].as_type) {
            Some(TypeFact::Number(number_type)) if argument.value == Value::Settled => {
                number(number_type, NumberType::bits(words))
            }
            _ => number_of_rust_type(&template.text()[argument.span.range()]),
        },
        _ => Ok(words[0].to_string()),
    }
}

/// Whether a Rust constant can stand for this literal.
pub(super) fn allow_constant(argument: &Argument) -> Result<(), Message> {
    match (argument.operand.kind, argument.value) {
        (Kind::String, _) => {
            Err(Message::new("rust-gpu does not take a string from Rust")
                .help("write the string in the block"))
        }
        (_, Value::Input(Some(NumberType::Float(_)))) => {
            Err(Message::new("rust-gpu takes only integers as constants")
                .help("use the Rust value itself where the constant's id would go"))
        }
        _ => Ok(()),
    }
}

/// The backend's escapes, then those of a format string.
fn string(words: &[u32]) -> String {
    let mut spelt = String::from("\"");
    for character in String::from_utf8_lossy(&string_bytes(words).collect::<Vec<_>>()).chars() {
        match character {
            '\n' | '\r' | '\t' | '\\' | '"' => spelt.extend(character.escape_default()),
            '{' | '}' => spelt.extend([character; 2]),
            _ => spelt.push(character),
        }
    }
    spelt + "\""
}

fn mask(table: &Table, value: u32) -> Result<String, Message> {
    let known = MASKS.iter().find(|(kind, _)| *kind == table.name).map(|(_, bits)| bits);
    let name = |bit: &Entry| match bit.name {
        _ if known.is_none_or(|known| bit.value & !known != 0) => {
            Err(Message::new(format!("rust-gpu has no name for `{}` of `{}`", bit.name, table.name))
                .help("leave it out"))
        }
        "NotNaN" => Ok("NotNan".into()),
        "NSZ" => Ok("Nsz".into()),
        name if table.name == "CooperativeMatrixOperands" => Ok(screaming_snake_case(name)),
        name => Ok(name.into()),
    };
    let none = table.by_value(0).filter(|_| value == 0);
    Ok(table.bits(value).flatten().chain(none).map(name).collect::<Result<Vec<String>, _>>()?.join("|"))
}

/// `MatrixASignedComponentsKHR` becomes `MATRIX_A_SIGNED_COMPONENTS_KHR`.
fn screaming_snake_case(name: &str) -> String {
    let mut spelt = String::new();
    for character in name.trim_end_matches("KHR").chars() {
        if character.is_ascii_uppercase() && !spelt.is_empty() {
            spelt.push('_');
        }
        spelt.push(character.to_ascii_uppercase());
    }
    spelt + "_KHR"
}

/// In decimal, as Rust's `parse` reads it.
fn number(number_type: NumberType, bits: u64) -> Result<String, Message> {
    let reads_back = |text: String| match number_type.parse(text.to_ascii_lowercase().as_bytes()) == Ok(bits)
    {
        true => Ok(text),
        false => {
            Err(Message::new("rust-gpu cannot spell this NaN").help("use `OpBitcast` on an integer constant"))
        }
    };
    match number_type {
        NumberType::Integer { width: 8 | 16 | 32 | 64, .. } => {
            let mut text = Vec::new();
            number_type.print(bits, &mut text);
            Ok(String::from_utf8_lossy(&text).into())
        }
        NumberType::Float(FloatFormat::F32) => reads_back(format!("{:?}", f32::from_bits(bits as u32))),
        NumberType::Float(FloatFormat::F64) => reads_back(format!("{:?}", f64::from_bits(bits))),
        _ => Err(Message::new(format!("rust-gpu does not take a constant of {number_type}"))
            .help("convert a 32-bit constant")),
    }
}

/// Only the backend knows the type. A decimal float stays as it is, so that it is rounded once.
fn number_of_rust_type(text: &[u8]) -> Result<String, Message> {
    let widest = NumberType::Float(FloatFormat::F64);
    match (parse_integer_text(text), widest.parse(text)) {
        (Ok(integer), _) if integer != 0 => Ok(integer.to_string()),
        (Ok(_), Err(_)) => Ok("0".into()),
        (_, Ok(bits)) if text.contains(&b'p') => number(widest, bits),
        _ => Ok(String::from_utf8_lossy(text).into()),
    }
}
