//! Casts the arguments of calls whose import has other pointer types than its export.

use super::fates::Fates;
use super::resolve::Casts;
use crate::diagnostic::{Code, Log, Message};
use crate::grammar::{Role, op};
use crate::id::IdNumber;
use crate::module::{Module, Source, Term};

/// Only a call has arguments to cast. Whoever takes the function's address would see its type change.
pub(super) fn refuse_other_uses(source: Source<'_>, casts: &Casts, log: &mut Log) {
    let users = source.module.instructions().take_while(|_| !casts.is_empty());
    for user in
        users.filter(|it| it.opcode() != op::Name && !it.has_role(Role::Annotation) && !it.is_remark())
    {
        for used in user.used_ids().filter(|&it| casts.contains_key(&it.id) && Some(it) != user.callee()) {
            log.error(Code::LINK_MISMATCH, source.span(used.place), || {
                let name = source.name(used.id);
                Message::new(format!(
                    "{name} has other pointer types than its export, so it can only be called"
                ))
            });
        }
    }
}

pub(super) fn cast_arguments(module: &mut Module, casts: &Casts, fates: &mut Fates) {
    if casts.is_empty() {
        return;
    }
    let mut order = Vec::new();
    for handle in Vec::from_iter(module.instructions().map(|it| it.handle)) {
        let call = module.get(handle);
        if let Some(parameters) = call.callee().and_then(|callee| casts.get(&callee.id)) {
            let (span, arguments) = (call.span(), Vec::from_iter(call.id_arguments().skip(1)));
            for (argument, to) in parameters.iter().filter_map(|&(at, to)| Some((arguments.get(at)?, to))) {
                let cast = module.add_id(IdNumber::default(), Some(argument.id));
                fates.add(cast);
                order.push(module.imply(op::Bitcast, span, &[to, cast, argument.id].map(Term::Id)));
                module.set_id(argument.place, cast);
            }
        }
        order.push(handle);
    }
    module.set_order(order);
}
