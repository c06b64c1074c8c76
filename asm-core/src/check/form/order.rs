//! Declarations that are used before they are declared.

use crate::diagnostic::{Check, Log, Message};
use crate::grammar::op;
use crate::lookup::DenseMap;
use crate::module::{Handle, Home, Section, Source};

/// `declarations` holds those that stand in their section. Any other has a finding for that.
pub(super) fn check(source: Source<'_>, declarations: &[Handle], log: &mut Log) {
    let module = source.module;
    let mut is_in_section = DenseMap::filled(module.handle_count(), false);
    declarations.iter().for_each(|&declaration| is_in_section[declaration] = true);

    // A pointer that is declared forward may be used early. An id that has been reported gets no second finding.
    let mut is_exempt = DenseMap::filled(module.id_count(), false);
    let mut any_pointer_may_be_forward = module.outline().has_unknown_opcode;
    for instruction in module.outline().section(module, Section::Declarations) {
        instruction.forward_pointer().into_iter().for_each(|pointer| is_exempt[pointer.id] = true);
        any_pointer_may_be_forward |=
            instruction.opcode() == op::TypeForwardPointer && !instruction.is_readable();
    }

    for user in
        module.each(declarations).filter(|user| user.home() == Some(Home::Global(Section::Declarations)))
    {
        for used in user.used_ids() {
            let Some(definition) = module.definition(used.id) else { continue };
            if definition.position() > user.position()
                && is_in_section[definition.handle]
                && !(any_pointer_may_be_forward && definition.opcode() == op::TypePointer)
                && !std::mem::replace(&mut is_exempt[used.id], true)
            {
                source.report(Check::DeclarationOrder, used.place, log, || {
                    Message::new(format!("{} is used before it is declared", source.name(used.id)))
                        .related(source.span(definition.place()), "declared here")
                        .help(source.or_arrange("move the declaration up", "do so"))
                });
            }
        }
    }
}
