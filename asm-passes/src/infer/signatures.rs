//! Settles the `_` in a function's header: its function type from its other types, or those from its function type.

use super::Text;
use super::messages::report;
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Builder, FunctionIndex, IdOperand, Instruction, NewType, Term, Type};

pub(super) fn infer(builder: &mut Builder<'_>, text: Text<'_>, index: FunctionIndex, log: &mut Log) {
    let module = &*builder.module;
    let function = &module.outline().functions[index];
    let Some(definition) = function.definition().map(|handle| module.get(handle)) else { return };
    let Some(signature) = definition.function_type() else { return };
    let parameters = function.parameters(module);
    // The return type comes first, as in a function type. An instruction with an error has no type.
    let parts = collect_vec([definition].into_iter().chain(parameters).map(Instruction::result_type));
    let ends =
        || function.blocks.values().iter().filter_map(|block| Some(module.get(block.terminator?).opcode()));
    let ends_in = |wanted| ends().any(|opcode| opcode == wanted);
    let returns_nothing = function.has_label && ends_in(op::Return) && !ends_in(op::ReturnValue);
    let has_signature = module.as_type(signature.id) == Some(Type::Function);

    let mut terms = Vec::new();
    for (position, &part) in parts.iter().enumerate() {
        let Some(IdOperand { id, place }) = part else { continue };
        let found = match builder.module.type_part(signature.id, position).filter(|_| has_signature) {
            _ if !text.is_blank(id) => Some(id),
            None if position == 0 && returns_nothing => {
                Some(builder.declare_type(&NewType::Void, text.mention(id)))
            }
            part => part,
        };
        let Some(found) = found else {
            let what =
                if position == 0 { "what this function returns" } else { "the type of this parameter" };
            let message =
                || Message::new(format!("nothing says {what}")).help("write the type in the place of `_`");
            report(text.is_blank(signature.id), Code::INFER, text.mention(id), log, &message);
            continue;
        };
        builder.module.set_id(place, found);
        terms.push(Term::Id(found));
    }
    if !text.is_blank(signature.id) {
        return;
    }
    let span = text.mention(signature.id);
    if terms.len() + 2 > MAX_INSTRUCTION_WORDS {
        log.error(Code::LIMIT, span, || {
            Message::new("this function has more parameters than an `OpTypeFunction` holds")
        });
    } else if terms.len() == parts.len() {
        let found = builder.type_with(op::TypeFunction, span, &terms);
        builder.module.set_id(signature.place, found);
    } else {
        log.fallback_error(Code::INFER, span, || Message::new("the type of a parameter is not known"));
    }
}
