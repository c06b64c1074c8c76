//! Declarations that are used before they are declared.

use foldhash::HashSet;

use super::module::{Definition, Instruction, Module, Place};
use crate::binary::Id;
use crate::decode::Decoded;
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{Entry, op};
use crate::layout::{Home, Section, home};

#[derive(Default)]
pub(super) struct Order {
    early_uses: Vec<(Id, Place, Definition)>,
    /// Pointers that are declared forward, and ids that have been reported.
    excused: HashSet<Id>,
    /// An unreadable instruction may have declared a pointer forward.
    is_unsure: bool,
}

impl Order {
    pub fn pass_unreadable(&mut self, entry: Option<&Entry>) {
        self.is_unsure |= entry.is_none_or(|entry| entry.opcode() == op::TypeForwardPointer);
    }

    #[inline]
    pub fn note(&mut self, instruction: Instruction<'_>, module: &Module<'_>) {
        if instruction.entry.opcode() == op::TypeForwardPointer {
            self.excused.insert(Id(instruction.words[1]));
        } else if home(instruction.entry, instruction.words) == Home::Global(Section::Declarations) {
            for (index, field) in instruction.fields.iter().enumerate() {
                if let Decoded::Id(id) = field.value
                    && let Some(definition) = module.definition(id)
                    && definition.offset as usize > instruction.offset
                    && !(self.is_unsure && definition.opcode == op::TypePointer)
                {
                    self.early_uses.push((id, instruction.field(index), definition));
                }
            }
        }
    }

    /// `declarations` holds the offsets of those that stand in their section. The others have their finding.
    pub fn check(mut self, declarations: &[u32], module: &Module<'_>, log: &mut Log) {
        let is_in_section = |offset: u32| declarations.binary_search(&offset).is_ok();
        for (id, place, definition) in self.early_uses {
            if is_in_section(place.offset as u32)
                && is_in_section(definition.offset)
                && self.excused.insert(id)
            {
                module.report(Check::DeclarationOrder, place, log, || {
                    Message::new(format!("{} is used before it is declared", module.name(id)))
                        .related(module.definition_span(definition), "declared here")
                        .help("move the declaration up, or let `--arrange` do so")
                });
            }
        }
    }
}
