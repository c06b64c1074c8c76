//! A function's type from its parameters, or its return type and the types of its parameters from that.

use super::declarer::NewType;
use super::{Declarer, Text};
use crate::binary::MAX_INSTRUCTION_WORDS;
use crate::diagnostic::{Code, Log, Message};
use crate::grammar::op;
use crate::module::analysis::Type;
use crate::module::{FunctionIndex, IdOperand, Term};

pub(super) fn infer(declarer: &mut Declarer<'_>, text: Text<'_>, log: &mut Log) {
    for function in declarer.module.outline().functions.keys() {
        infer_one(declarer, text, function, log);
    }
}

fn infer_one(declarer: &mut Declarer<'_>, text: Text<'_>, index: FunctionIndex, log: &mut Log) -> Option<()> {
    let module = &*declarer.module;
    let function = &module.outline().functions[index];
    let definition = module.get(function.definition()?);
    let signature = definition.function_type()?;
    let parameters = function.parameters(module);
    // The return type comes first, as in a function type. An instruction with an error has no type.
    let parts = Vec::from_iter([definition].into_iter().chain(parameters).map(|it| it.result_type()));
    let ends =
        || function.blocks.values().iter().filter_map(|block| Some(module.get(block.terminator?).opcode()));
    let returns_nothing =
        function.has_label && ends().all(|it| it != op::ReturnValue) && ends().any(|it| it == op::Return);
    let has_signature = module.as_type(signature.id) == Some(Type::Function);

    let mut terms = Vec::new();
    for (position, IdOperand { id, place }) in
        parts.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?)))
    {
        let found = match declarer.module.type_part(signature.id, position).filter(|_| has_signature) {
            _ if !text.is_blank(id) => Some(id),
            None if position == 0 && returns_nothing => {
                Some(declarer.declare_type(&NewType::Void, text.mention(id)))
            }
            part => part,
        };
        let Some(found) = found else {
            let what =
                if position == 0 { "what this function returns" } else { "the type of this parameter" };
            let message =
                || Message::new(format!("nothing says {what}")).help("write the type in the place of `_`");
            match text.is_blank(signature.id) {
                true => log.error(Code::INFER, text.mention(id), message),
                false => log.last_resort(Code::INFER, text.mention(id), message),
            }
            continue;
        };
        declarer.module.set_id(place, found);
        terms.push(Term::Id(found));
    }
    let span = text.is_blank(signature.id).then(|| text.mention(signature.id))?;
    if terms.len() + 2 > MAX_INSTRUCTION_WORDS {
        log.error(Code::LIMIT, span, || {
            Message::new("this function has more parameters than an `OpTypeFunction` holds")
        });
    } else if terms.len() == parts.len() {
        let found = declarer.declare(op::TypeFunction, span, None, &terms, None);
        declarer.module.set_id(signature.place, found);
    } else {
        log.last_resort(Code::INFER, span, || Message::new("the type of a parameter is not known"));
    }
    Some(())
}
