//! Literals and names as rust-gpu spells them.

use super::literals::decimal;
use spirv_asm_core::binary::string_bytes;
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::{
    CooperativeMatrixOperands, FPFastMathMode, FunctionControl, ImageOperands, Kind, LoopControl,
    MemoryAccess, SelectionControl, Table, WordKind, kind,
};
use spirv_asm_core::number::{Scalar, literal_bits};
use spirv_asm_core::parse::Hole;
use spirv_asm_ir::{Instruction, Module, OperandValue, Type};

/// An operand as the backend reads it, or the reason why it has no such form.
pub(super) type Spelling = Result<String, Message>;

/// The masks that the backend reads, each with the highest bit that its hand-kept list has a name for.
static MASKS: [(&Table, u32); 7] = [
    (&kind::ImageOperands, ImageOperands::ZeroExtend.0),
    (&kind::FPFastMathMode, FPFastMathMode::Fast.0),
    (&kind::SelectionControl, SelectionControl::DontFlatten.0),
    (&kind::LoopControl, LoopControl::PartialCount.0),
    (&kind::FunctionControl, FunctionControl::Const.0),
    (&kind::MemoryAccess, MemoryAccess::NonPrivatePointer.0),
    (&kind::CooperativeMatrixOperands, CooperativeMatrixOperands::SaturatingAccumulationKHR.0),
];

pub(super) fn literal(module: &Module, instruction: Instruction<'_>, operand: OperandValue<'_>) -> Spelling {
    let literal_type = || module.number_type(module.type_of_literals(instruction)?);
    match operand.kind {
        WordKind::String => string(operand.words),
        WordKind::Enum(enumeration) => {
            let name = operand.entry().map_or("", |enumerant| enumerant.name);
            Ok(if enumeration == kind::Dim.enumeration { format!("Dim{name}") } else { name.into() })
        }
        WordKind::Mask(enumeration) => mask(enumeration.table(), operand.word()),
        WordKind::Float => decimal(Scalar::F32, operand.word().into()),
        WordKind::TypedNumber => decimal(literal_type().unwrap_or(Scalar::U32), literal_bits(operand.words)),
        _ => Ok(operand.word().to_string()),
    }
}

/// Whether a Rust constant can stand for this literal.
pub(super) fn allow_constant(
    module: &Module,
    instruction: Instruction<'_>,
    hole: &Hole,
) -> Result<(), Message> {
    let declared = instruction
        .result_type()
        .filter(|_| instruction.is_constant())
        .and_then(|operand| module.as_type(operand.id));
    let is_integer = declared.is_none_or(|declared| matches!(declared, Type::Scalar(Scalar::Int { .. })));
    match hole.operand.kind {
        Kind::String => {
            Err(Message::new("rust-gpu does not take a string from Rust")
                .help("write the string in the block"))
        }
        kind if !is_integer || matches!(kind, Kind::Float) => {
            Err(Message::new("rust-gpu takes only integers as constants")
                .help("use the Rust value itself where the constant's id would go"))
        }
        _ => Ok(()),
    }
}

/// A string literal with the backend's escapes.
fn string(words: &[u32]) -> Spelling {
    let mut spelt = String::from("\"");
    for character in String::from_utf8_lossy(&string_bytes(words).collect::<Vec<_>>()).chars() {
        match character {
            '\n' | '\r' | '\t' | '\\' | '"' => spelt += &character.escape_default().to_string(),
            // rustc splits the template at `{{` too, and the backend reads each piece alone.
            '{' | '}' => {
                return Err(Message::new("rust-gpu cannot take a brace in a string").help("leave it out"));
            }
            _ => spelt.push(character),
        }
    }
    Ok(spelt + "\"")
}

fn mask(table: &Table, value: u32) -> Spelling {
    let is = |other: &Table| other.enumeration == table.enumeration;
    let highest = MASKS.iter().find(|(listed, _)| is(listed)).map(|&(_, highest)| highest);
    let mut names = Vec::new();
    for bit in table.bits(value).flatten().chain(table.by_value(0).filter(|_| value == 0)) {
        if highest.is_none_or(|highest| bit.value > highest) {
            let text = format!("rust-gpu has no name for `{}` of `{}`", bit.name, table.name);
            return Err(Message::new(text).help("leave it out"));
        }
        names.push(match FPFastMathMode(bit.value) {
            FPFastMathMode::NotNaN if is(&kind::FPFastMathMode) => "NotNan".into(),
            FPFastMathMode::NSZ if is(&kind::FPFastMathMode) => "Nsz".into(),
            _ if is(&kind::CooperativeMatrixOperands) => screaming_snake_case(bit.name),
            _ => bit.name.into(),
        });
    }
    Ok(names.join("|"))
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
