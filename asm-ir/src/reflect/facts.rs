//! The analyses that reflection reads, and the small questions that all of its parts ask.

use std::cell::{Cell, OnceCell};

use super::Problem;
use crate::analysis::{AppliedDecoration, DebugNames, Decorations};
use crate::constants::Constants;
use crate::module::{Module, Source};
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, low_bits};

/// What a number from Rust counts as. Whoever reflects a module with holes must put the real expression in its place.
pub(super) const STAND_IN: u32 = 1;

pub struct Facts<'m> {
    pub source: Source<'m>,
    pub module: &'m Module,
    pub decorations: Decorations<'m>,
    pub names: &'m DebugNames,
    /// Most modules compute no constant, and never need these.
    constants: OnceCell<Constants>,
    /// The bytes of names and the items of lists that have been copied into the results.
    pub(super) copied: Cell<usize>,
}

impl<'m> Facts<'m> {
    pub fn new(source: Source<'m>, decorations: Decorations<'m>, names: &'m DebugNames) -> Self {
        Self {
            source,
            module: source.module,
            decorations,
            names,
            constants: OnceCell::new(),
            copied: Cell::new(0),
        }
    }

    pub(super) fn constants(&self) -> &Constants {
        self.constants.get_or_init(|| Constants::of(self.module))
    }

    /// The bits of a scalar constant, with the defaults of specialization constants.
    pub(super) fn number(&self, id: Id) -> Option<u64> {
        let constant = self.module.definition(id)?;
        match constant.opcode() {
            op::Constant | op::SpecConstant if constant.has_hole() => Some(STAND_IN.into()),
            op::Constant | op::SpecConstant => {
                let width = self.module.number_type(constant.result_type()?.id).map(Scalar::width)?;
                Some(low_bits(self.module.constant_bits(id)?, width))
            }
            op::SpecConstantTrue => Some(1),
            op::SpecConstantFalse => Some(0),
            _ => self.constants().scalar(id),
        }
    }

    /// The number that a decoration of the id gives.
    pub(super) fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations.find(id, kind).map(value_of)
    }

    /// Its `OpName`, or else the name that a text gives it, if that has a letter.
    pub fn name(&self, id: Id) -> Option<String> {
        let name = self.names.of_id(self.module, id).or_else(|| {
            let written = String::from_utf8_lossy(self.source.written_name_without_percent(id)?);
            written.contains(char::is_alphabetic).then(|| written.into_owned())
        })?;
        self.count_copied(name.len());
        Some(name)
    }

    pub(super) fn count_copied(&self, amount: usize) {
        self.copied.set(self.copied.get().saturating_add(amount));
    }

    /// `predicate` completes a sentence that starts with the id's name.
    pub fn problem(&self, id: Id, predicate: &str) -> Problem {
        let span = self.module.first_definition(id).map(|definition| self.source.result_span(definition));
        Problem {
            subject: id,
            span: span.unwrap_or_default(),
            text: format!("{} {predicate}", self.source.name(id)),
        }
    }
}

pub(super) fn value_of(decoration: AppliedDecoration<'_>) -> u32 {
    decoration.value().unwrap_or(STAND_IN)
}
