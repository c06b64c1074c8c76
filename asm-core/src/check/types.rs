//! Result types that are no types, and types that are declared twice.

use foldhash::HashMap;

use super::module::{Instruction, Module, Place};
use crate::binary::{Id, string_bytes};
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{Role, op};

#[derive(Default)]
pub(super) struct Types<'a> {
    /// The offset of each unique type, by its first word and its operands.
    declared: HashMap<(u32, &'a [u32]), usize>,
    may_repeat: bool,
}

impl<'a> Types<'a> {
    #[inline]
    pub fn check(&mut self, instruction: Instruction<'_>, module: &Module<'a>, log: &mut Log) {
        let Instruction { entry, offset, .. } = instruction;
        if entry.has_result_type() {
            let id = Id(instruction.words[1]);
            let definition = module
                .definition(id)
                .filter(|it| it.opcode.entry().is_some_and(|entry| entry.role != Role::Type));
            if let Some(definition) = definition {
                module.report(Check::ResultType, instruction.field(0), log, || {
                    Message::new(format!("the result type {} is not a type", module.name(id)))
                        .related(module.definition_span(definition), "defined here")
                        .note(format!("the form is `{}`", entry.signature()))
                });
            }
        } else if entry.is_unique_type() && !self.may_repeat {
            let words = module.instruction(offset);
            let first = *self.declared.entry((words[0], &words[2..])).or_insert(offset);
            if first != offset {
                module.report(Check::DuplicateType, instruction.field(0), log, || {
                    let (name, first_name) =
                        (module.name(Id(words[1])), module.name(Id(module.words[first + 1])));
                    Message::new(format!("{name} is the same type as {first_name}"))
                        .related(module.span(Place { offset: first, field: Some(0) }), "first declared here")
                        .help(format!("use {first_name} instead, or let `--arrange` merge them"))
                });
            }
        } else if entry.opcode() == op::Extension {
            self.may_repeat |=
                string_bytes(&instruction.words[1..]).eq(*b"SPV_VALIDATOR_ignore_type_decl_unique");
        }
    }
}
