//! Instructions written from the grammar tables.

use spirv_asm_core::grammar::{Entry, Kind, Operand, Quantifier};

/// What the ids in a sample need before it.
pub const DECLARATIONS: &str =
    "%glsl = OpExtInstImport \"GLSL.std.450\"\n%type = OpTypeInt 32 0\n%id = OpConstant %type 77\n";

/// One instruction with every optional operand. Its result, if any, is `%result`.
pub fn instruction(name: &str, entry: &Entry, result: &str) -> String {
    let has_result = entry.operands.iter().any(|operand| matches!(operand.kind, Kind::Result));
    let operands = match entry.name {
        "OpExtInst" | "OpExtInstWithForwardRefsKHR" => " %type %glsl Sqrt %id".into(),
        "OpExtInstImport" => " \"OpenCL.std\"".into(),
        "OpTypeFloat" => " 16 BFloat16KHR".into(),
        _ => operands(entry.operands),
    };
    format!("{}{name}{operands}\n", if has_result { format!("%{result} = ") } else { String::new() })
}

pub fn operands(operands: &[Operand]) -> String {
    let one = |operand: &Operand| match operand.kind {
        Kind::Result => String::new(),
        Kind::ResultType => " %type".into(),
        Kind::String => " \"text\"".into(),
        Kind::Float => " 1.5".into(),
        Kind::Operation => " IAdd %id %id".into(),
        Kind::Enum(table) | Kind::Mask(table) => {
            let entry = &table.entries[table.entries.len().min(2) - 1];
            enumerant(entry.name, entry)
        }
        kind if kind.is_id() => " %id".into(),
        _ => " 3".into(),
    };
    operands
        .iter()
        .map(|operand| one(operand).repeat(if operand.quantifier == Quantifier::Many { 2 } else { 1 }))
        .collect()
}

pub fn enumerant(name: &str, entry: &Entry) -> String {
    format!(" {name}{}", operands(entry.operands))
}
