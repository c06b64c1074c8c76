//! Literals and names as rust-gpu spells them.

use super::literals::decimal;
use crate::binary::string_bytes;
use crate::diagnostic::Message;
use crate::grammar::{Entry, Kind, Table, WordKind};
use crate::module::{Instruction, Module, OperandValue};
use crate::number::NumberType;
use crate::parse::{Awaits, Hole};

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
    module: &Module,
    instruction: Instruction<'_>,
    operand: OperandValue<'_>,
) -> Result<String, Message> {
    let literal_type = || module.number_type(module.type_of_literals(instruction)?);
    match operand.kind {
        WordKind::String => Ok(string(operand.words)),
        WordKind::Enum(kind) => {
            let name = operand.enumerant().map_or("", |enumerant| enumerant.name);
            Ok(if kind.table().name == "Dim" { format!("Dim{name}") } else { name.into() })
        }
        WordKind::Mask(kind) => mask(kind.table(), operand.word()),
        WordKind::Float => decimal(NumberType::F32, operand.word().into()),
        WordKind::TypedNumber => {
            decimal(literal_type().unwrap_or(NumberType::U32), NumberType::bits(operand.words))
        }
        _ => Ok(operand.word().to_string()),
    }
}

/// Whether a Rust constant can stand for this literal.
pub(super) fn allow_constant(hole: &Hole) -> Result<(), Message> {
    match (hole.operand.kind, hole.awaits) {
        (Kind::String, _) => {
            Err(Message::new("rust-gpu does not take a string from Rust")
                .help("write the string in the block"))
        }
        (_, Awaits::Input(Some(NumberType::Float(_)))) => {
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
