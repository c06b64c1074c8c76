//! Asks the parser what may follow the start of an instruction.

use super::{Choices, Detail, Dialect, Ids, ParseOptions, Parser};
use crate::diagnostic::{Log, Sources};
use crate::grammar::{Entry, Operand, Set};

/// An operand of no kind, so the parser says what it wanted instead.
const PROBE: &str = " ?";

pub(crate) struct Due {
    pub opcode: &'static Entry,
    /// The extended instruction, the enumerant and the bits of a mask that brought further operands last.
    pub parts: Vec<&'static Entry>,
    /// The instruction set of an extended instruction.
    pub set: Option<Set>,
    /// `None` if the instruction is whole, or has a mistake after which nothing is known.
    pub operand: Option<&'static Operand>,
}

impl Due {
    /// Whether the operand is the set of an extended instruction.
    pub fn is_set(&self) -> bool {
        self.opcode.opcode().is_extended() && self.operand.is_some_and(|operand| operand.name == "Set")
    }
}

/// The last instruction of `text` stands on one line. `None` if it has no known opcode.
pub(crate) fn due_after(text: &str) -> Option<Due> {
    let probed = [text, PROBE].concat();
    let options = ParseOptions {
        dialect: Dialect::Pattern,
        detail: Detail::Words,
        will_be_inferred: true,
        ..ParseOptions::FRAGMENT
    };
    let (mut ids, mut log) = (Ids::in_order(probed.as_bytes()), Log::muted());
    let mut parser = Parser::new(probed.as_bytes(), options, Choices::Refused, &mut ids, &mut log);
    parser.read_files(&Sources::new(&[("", probed.as_bytes())]));
    let current = &parser.current;
    let bits = current.mask.into_iter().flat_map(|(table, mask)| table.bits(mask).flatten());
    Some(Due {
        opcode: current.entry?,
        parts: current.enumerant.into_iter().chain(current.inner).chain(bits).collect(),
        set: parser.current_set().ok().flatten(),
        operand: current
            .unmet
            .filter(|(_, token)| token.range().start > text.len())
            .map(|(operand, _)| operand),
    })
}
