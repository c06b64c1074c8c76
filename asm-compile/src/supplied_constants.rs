//! The constants of a macro's module whose values come from Rust and are no numbers: Booleans and tables.
//!
//! Each is an `OpSpecConstant` or an `OpConstant` with a hole of one word, up to the macro's expansion, which writes the real instructions.

use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::Awaits;
use spirv_asm_ir::{Module, Source, Type};

/// A table's type may nest this deeply.
const MAX_LEVELS: usize = 8;

/// A Boolean specialization constant, or a table.
#[derive(Debug)]
pub struct SuppliedConstant {
    /// The position of its instruction's first word.
    pub word: usize,
    /// Its `#name` in the text.
    pub span: Span,
    /// `None` for a Boolean.
    pub table: Option<Table>,
}

/// The type of a composite constant that consists of numbers.
#[derive(Debug)]
pub struct Table {
    /// How many items it has.
    pub length: TableLength,
    /// The composite types between it and its numbers, outermost first, each by its id and with its length.
    pub rows: Vec<(u32, u32)>,
    /// The id of the numbers' type.
    pub number_id: u32,
    /// The numbers' type.
    pub number_type: Scalar,
}

/// The length of a table's type.
#[derive(Clone, Copy, Debug)]
pub enum TableLength {
    /// The text states it.
    Known(u64),
    /// Rust supplies it, for the `#name` at this span.
    Supplied(Span),
}

pub(crate) fn supplied_constants(source: Source<'_>, log: &mut Log) -> Vec<SuppliedConstant> {
    let module = source.module;
    let mut constants = Vec::new();
    for (word, constant) in module.offsets() {
        let Some((_, hole)) = constant.holes().find(|(_, hole)| hole.awaits == Awaits::Input(None)) else {
            continue;
        };
        let Some(type_id) = constant.result_type().map(|operand| operand.id) else { continue };
        let is_bool = module.as_type(type_id) == Some(Type::Scalar(Scalar::Bool));
        let table = match (constant.opcode(), is_bool) {
            (op::SpecConstant, true) => Ok(None),
            (op::Constant, true) => Err(Message::new("a `bool` from Rust can only be the default of a specialization constant")
                .help("write `OpSpecConstant`; without a `SpecId`, nothing can change its value")),
            (op::Constant, false) => table_of(module, type_id).map(Some).ok_or_else(|| {
                Message::new(format!("Rust cannot give a constant of {}", source.describe(type_id)))
                    .note("a table is an array, a vector or a matrix of numbers, or of further ones")
                    .note("only its outermost length may come from Rust, and none may be a specialization constant")
            }),
            _ => Err(Message::new("a specialization constant is a number or a Boolean").help("for a table, write `OpConstant`")),
        };
        match table {
            Ok(table) => constants.push(SuppliedConstant { word, span: hole.span, table }),
            Err(message) => log.error(Code::BAD_INPUT, hole.span, || message),
        }
    }
    constants
}

fn table_of(module: &Module, type_id: Id) -> Option<Table> {
    let (mut part, length) = part_and_length(module, type_id)?;
    let mut rows = Vec::new();
    while rows.len() < MAX_LEVELS {
        let number_id = module.number(part).0;
        if let Some(number_type) = module.number_type(part) {
            return Some(Table { length, rows, number_id, number_type });
        }
        let (inner, TableLength::Known(count)) = part_and_length(module, part)? else { return None };
        rows.push((number_id, u16::try_from(count).ok()?.into()));
        part = inner;
    }
    None
}

fn part_and_length(module: &Module, type_id: Id) -> Option<(Id, TableLength)> {
    match module.as_type(type_id)? {
        Type::Vector { component: part, count } | Type::Matrix { column: part, count } => {
            Some((part, TableLength::Known(count.into())))
        }
        Type::Array { element, length } => {
            let constant = module.definition(length).filter(|constant| constant.opcode() == op::Constant)?;
            let supplied = constant.holes().next().map(|(_, hole)| TableLength::Supplied(hole.span));
            Some((element, supplied.or(module.fixed_bits(length).map(TableLength::Known))?))
        }
        _ => None,
    }
}
