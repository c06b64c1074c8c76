//! Casts the arguments of calls whose import has other pointer types than its export.

use super::remap::IdRemap;
use super::resolve::Casts;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_ir::{Anchor, Builder, IdOperand, Module, Source, terms};

/// Only a call has arguments to cast. Any other use of the function would see its type change.
pub(super) fn refuse_other_uses(source: Source<'_>, casts: &Casts, log: &mut Log) {
    for user in source.module.instructions().take_while(|_| !casts.is_empty()) {
        if user.opcode() == op::Name || user.has_role(Role::Annotation) || user.only_describes() {
            continue;
        }
        let is_refused = |used: &IdOperand| casts.contains_key(&used.id) && Some(*used) != user.callee();
        for used in user.used_ids().filter(is_refused) {
            log.error(Code::LINK_MISMATCH, source.span(used.place), || {
                let problem = "has other pointer types than its export, so it can only be called";
                Message::new(format!("{} {problem}", source.name(used.id)))
            });
        }
    }
}

pub(super) fn cast_arguments(module: &mut Module, casts: &Casts, remap: &mut IdRemap) {
    if casts.is_empty() {
        return;
    }
    let mut to_cast = Vec::new();
    for call in module.instructions() {
        if let Some(parameters) = call.callee().and_then(|callee| casts.get(&callee.id)) {
            let arguments = collect_vec(call.id_arguments().skip(1));
            for &(position, to) in parameters {
                to_cast.extend(arguments.get(position).map(|&argument| (argument, to, call.span())));
            }
        }
    }
    let mut builder = Builder::new(module);
    for (IdOperand { id, place }, to, span) in to_cast {
        let cast = remap.add_id(builder.module, Some(id));
        builder.insert(Anchor::Before(place.instruction), op::Bitcast, span, terms![to, cast, id]);
        builder.module.set_id(place, cast);
    }
    builder.finish();
}
