//! Asks the parser what may follow the start of an instruction.

use super::{Choices, Detail, Dialect, Ids, ParseOptions, Parser};
use crate::compiled_once::collect_vec;
use crate::diagnostic::{Log, Sources};
use crate::grammar::{Entry, Operand, Set};

/// A token that is valid for no operand kind, so that the parser records which operand it expected there.
const PROBE: &str = " ?";

pub struct CursorContext {
    pub opcode: &'static Entry,
    /// What added operands to those of the opcode: the last enumerant, the extended instruction, and the bits of the last mask.
    pub parts: Vec<&'static Entry>,
    /// The instruction set of an extended instruction.
    pub set: Option<Set>,
    /// `None` if the instruction is complete, or has a mistake after which nothing is known.
    pub operand: Option<&'static Operand>,
}

impl CursorContext {
    /// Whether the operand is the set of an extended instruction.
    pub fn is_set(&self) -> bool {
        self.opcode.opcode().is_extended() && self.operand.is_some_and(|operand| operand.name == "Set")
    }
}

/// What may follow the last instruction of `text`, which must be on one line. `None` if its opcode is unknown.
pub fn context_after(text: &str) -> Option<CursorContext> {
    let probed = [text, PROBE].concat();
    let options = ParseOptions {
        dialect: Dialect::Lenient,
        detail: Detail::Words,
        will_be_inferred: true,
        ..ParseOptions::FRAGMENT
    };
    let mut ids = Ids::in_order(probed.as_bytes());
    let mut log = Log::muted();
    let mut parser = Parser::new(probed.as_bytes(), options, Choices::Refused, &mut ids, &mut log);
    parser.read_files(&Sources::new(&[("", probed.as_bytes())]));
    let current = &parser.current;
    let mut parts = vec![current.enumerant, current.inner];
    if let Some((table, mask)) = current.mask {
        parts.append(&mut collect_vec(table.bits(mask)));
    }
    let unmet = current.unmet.filter(|(_, token)| token.range().start > text.len());
    Some(CursorContext {
        opcode: current.entry?,
        parts: collect_vec(parts.into_iter().flatten()),
        set: parser.current_set().ok().flatten(),
        operand: unmet.map(|(operand, _)| operand),
    })
}
