//! Declarations that are used before they are declared.

use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Handle, IdOperand, Instruction, Placement, Section, Source};

/// `declarations` holds those that stand in their section. Any other has a finding for that.
pub(super) fn check(source: Source<'_>, declarations: &[Handle], log: &mut Log) {
    let module = source.module;
    let outline = source.module.outline();
    let mut is_in_section = DenseMap::filled(module.handle_count(), false);
    for &declaration in declarations {
        is_in_section[declaration] = true;
    }
    let any_pointer_may_be_forward = outline.has_unknown_opcode
        || module.section(Section::Declarations).any(|forward| {
            forward.opcode() == op::TypeForwardPointer
                && !(forward.is_readable() && is_in_section[forward.handle])
        });

    let unmarked = || DenseMap::filled(module.id_count(), false);
    let mut order = DefinitionOrder { source, log, is_reported: unmarked() };
    let mut is_forward = unmarked();
    let is_global = |user: &Instruction<'_>| user.home() == Some(Placement::Global(Section::Declarations));
    for user in module.each(declarations).filter(is_global) {
        if let Some(pointer) = user.forward_pointer() {
            order.check_forward_pointer(user, pointer, std::mem::replace(&mut is_forward[pointer.id], true));
            continue;
        }
        // Only a type may use a pointer that is declared forward.
        let is_type = || user.has_role(Role::Type) || user.has_role(Role::Continuation);
        for used in user.used_ids() {
            order.check_use(user, used, |definition| {
                is_in_section[definition.handle]
                    && !(is_forward[used.id] && is_type())
                    && !(any_pointer_may_be_forward && definition.opcode() == op::TypePointer)
            });
        }
    }

    for user in module.section(Section::Sources).filter(|user| user.opcode() == op::Source) {
        for file in user.used_ids() {
            order.check_use(user, file, |definition| definition.opcode() == op::String);
        }
    }
    for user in module.section(Section::Annotations) {
        if let Some(group) = user.applied_group() {
            order.check_use(user, group, |definition| definition.opcode() == op::DecorationGroup);
        }
    }
}

struct DefinitionOrder<'a> {
    source: Source<'a>,
    log: &'a mut Log,
    /// An id that has been reported gets no second finding.
    is_reported: DenseMap<Id, bool>,
}

impl DefinitionOrder<'_> {
    #[inline]
    fn check_use(
        &mut self,
        user: Instruction<'_>,
        used: IdOperand,
        must_precede: impl Fn(Instruction<'_>) -> bool,
    ) {
        let source = self.source;
        let Some(definition) = source.module.definition(used.id) else { return };
        if definition.position() > user.position() && must_precede(definition) {
            self.report(used, &|| {
                Message::new(format!("{} is used before it is declared", source.name(used.id)))
                    .related(source.span(definition.place()), "declared here")
                    .help(source.or_arrange("move the declaration up", "do so"))
            });
        }
    }

    fn check_forward_pointer(&mut self, forward: Instruction<'_>, pointer: IdOperand, is_repeat: bool) {
        let source = self.source;
        let is_earlier_pointer = |definition: &Instruction<'_>| {
            definition.position() < forward.position()
                && definition.storage_class().is_some()
                && definition.has_role(Role::Type)
        };
        if is_repeat {
            self.report(pointer, &|| {
                Message::new(format!("{} is declared forward twice", source.name(pointer.id)))
                    .help(source.or_arrange("remove this one", "do so"))
            });
        } else if let Some(definition) = source.module.definition(pointer.id).filter(is_earlier_pointer) {
            self.report(pointer, &|| {
                Message::new(format!("{} is declared forward after its declaration", source.name(pointer.id)))
                    .related(source.span(definition.place()), "it belongs before this")
                    .help(source.or_arrange("move the `OpTypeForwardPointer` up", "do so"))
            });
        }
    }

    #[cold]
    fn report(&mut self, used: IdOperand, message: &dyn Fn() -> Message) {
        if !std::mem::replace(&mut self.is_reported[used.id], true) {
            self.source.report(Check::DeclarationOrder, used.place, self.log, message);
        }
    }
}
