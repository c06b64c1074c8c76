//! Writes a Rust type for the main operand kinds that have enumerants, and for the main extended instruction sets.

use std::fmt::Write as _;

use jzon::JsonValue as Value;

use super::json::{enumerations, list, number, text};

/// The kinds whose enumerants our code names. Types for the other half would only lengthen the build.
const TYPED_KINDS: &str = "\
    AccessQualifier AddressingModel BuiltIn Capability CooperativeMatrixLayout CooperativeMatrixOperands \
    CooperativeMatrixUse Decoration Dim ExecutionMode ExecutionModel FPEncoding FPFastMathMode FPRoundingMode FunctionControl \
    FunctionParameterAttribute GroupOperation ImageFormat ImageOperands LinkageType LoopControl MemoryAccess \
    MemoryModel MemorySemantics PackedVectorFormat Scope SelectionControl StorageClass";

/// An enum for each kind of which an operand is one enumerant, and a struct of bits for each mask.
pub fn operand_kinds(core: &Value) -> String {
    let mut source = String::new();
    let is_typed = |name: &str| TYPED_KINDS.split(' ').any(|typed| typed == name);
    for (name, enumerants, is_mask) in enumerations(core).filter(|(name, ..)| is_typed(name)) {
        let macro_name = if is_mask { "mask" } else { "enumeration" };
        let items = items(name, enumerants, "enumerant", "value");
        writeln!(source, "{macro_name}!({name}, &kind::{name}, {items});").unwrap();
    }
    source
}

/// The enum `name` of the instructions of the set at `position` in `SETS`.
pub fn instruction_set(name: &str, position: usize, grammar: &Value) -> String {
    let items = items(name, list(grammar, "instructions"), "opname", "opcode");
    format!("enumeration!({name}, &SETS[{position}], {items});\n")
}

/// `Name = number` for each entry, in the grammar's order. A name that starts with a digit is prefixed with the type's: `Dim2D`.
fn items(type_name: &str, entries: &[Value], name_field: &str, number_field: &str) -> String {
    let mut source = String::new();
    for entry in entries {
        let name = text(entry, name_field);
        let prefix = if name.as_bytes()[0].is_ascii_digit() { type_name } else { "" };
        write!(source, "{prefix}{name} = {} ", number(&entry[number_field])).unwrap();
    }
    source
}
