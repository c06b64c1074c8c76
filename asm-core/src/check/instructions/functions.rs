//! A function, its parameters, its returns and its calls agree with its type.

use super::operands::{refuse_kind, require_type};
use super::pointers::{check_argument, require_variable_pointers};
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{Instruction, Section};
use crate::target::Version;

pub(super) fn check_definition(cx: &Context<'_>, function: Instruction<'_>) -> Progress {
    let (signature, returned) = (function.function_type()?, function.result_type()?);
    require_type(cx, signature)?;
    let is_signature = cx.types.shape(signature.id)? == Type::Function;
    require!(
        cx,
        is_signature,
        FunctionSignature,
        signature.place,
        "expected a function type, found {}",
        cx.describe(signature.id)
    );
    let declared = cx.module.type_part_operand(signature.id, 0)?;
    if cx.types.differ(declared.id, returned.id) {
        return cx.fail(Check::FunctionSignature, returned.place, &|| {
            let (written, signature) = (cx.describe(returned.id), cx.describe(signature.id));
            let message =
                Message::new(format!("the function returns {written}, but its type is {signature}"));
            cx.offer(cx.show(message, declared.place, "the type's result"), declared.id)
        });
    }
    check_parameters(cx, function, signature.id)?;
    check_body(cx, function)
}

fn check_parameters(cx: &Context<'_>, definition: Instruction<'_>, signature: Id) -> Progress {
    let function = &cx.outline.functions[cx.outline.function_of(definition.handle)?];
    let code = function.handles().map(|handle| cx.module.get(handle)).take(function.header.len() + 1);
    let parameters = Vec::from_iter(code.filter(|it| it.opcode() == op::FunctionParameter));
    let (given, wanted, name) =
        (parameters.len(), cx.module.part_count(signature) - 1, || cx.describe(signature));
    // A parameter that is lost or misplaced shifts the others, and has a finding of its own.
    if given < wanted && !function.handles().all(|handle| cx.is_sound(cx.module.get(handle))) {
        cx.blame(definition);
        return None;
    }
    for (position, parameter) in parameters.iter().enumerate().filter(|&(_, &it)| cx.is_sound(it)) {
        let written = parameter.result_type()?;
        let finding = match cx.module.type_part_operand(signature, position + 1) {
            Some(declared) if !cx.types.differ(declared.id, written.id) => continue,
            Some(declared) => cx.fail(Check::FunctionSignature, written.place, &|| {
                let text = format!(
                    "this parameter is {}, but the function's type is {}",
                    cx.describe(written.id),
                    name()
                );
                cx.offer(
                    cx.show(Message::new(text), declared.place, "the type of this parameter"),
                    declared.id,
                )
            }),
            None => cx.fail(Check::FunctionSignature, parameter.place(), &|| {
                cx.show_definition(
                    Message::new(format!("one parameter too many for the type {}", name())),
                    signature,
                )
            }),
        };
        // The function's type may be what is wrong, so its calls and its other parameters say nothing.
        parameters[position..].iter().for_each(|&later| cx.blame(later));
        cx.blame(definition);
        finding?;
    }
    if given < wanted {
        cx.warn(Check::FunctionSignature, definition.function_type()?.place, &|| {
            Message::new(format!("the function declares {given} of the {wanted} parameters of {}", name()))
                .help("add an `OpFunctionParameter` for each")
        });
    }
    Some(())
}

fn check_body(cx: &Context<'_>, definition: Instruction<'_>) -> Progress {
    let (id, index) = (definition.result()?, cx.outline.function_of(definition.handle)?);
    let function = &cx.outline.functions[index];
    let is_import = cx.decorations.find(id, "LinkageAttributes").is_some_and(|it| it.is_import());
    let (place, name) = (definition.result_place(), || cx.name(id));
    require!(
        cx,
        !is_import || !function.has_label,
        FunctionSignature,
        place,
        "{} is imported, so it can have no body",
        name()
    );
    let lacks_body = function.section() == Section::FunctionDeclarations && function.blocks.len() == 0;
    let is_refused = lacks_body && !is_import && !cx.may_be_in_faulty_annotation("LinkageAttributes");
    require!(
        cx,
        !is_refused,
        FunctionSignature,
        place,
        "{} has no body, and no `LinkageAttributes` that import it",
        name()
    );
    Some(())
}

pub(super) fn check_call(cx: &Context<'_>, call: Instruction<'_>) -> Progress {
    let callee = call.callee()?;
    if !cx.types.is_function(callee.id) {
        return refuse_kind(cx, callee, "a function");
    }
    let signature = cx.module.definition(callee.id)?.function_type()?.id;
    cx.types.shape(signature).filter(|&shape| shape == Type::Function)?;
    let (given, wanted) = (call.id_arguments().count() - 1, cx.module.part_count(signature) - 1);
    if given != wanted {
        return cx.fail(
            Check::FunctionSignature,
            call.id_arguments().nth(wanted + 1).unwrap_or(callee).place,
            &|| {
                let plural = if wanted == 1 { "" } else { "s" };
                let text = format!(
                    "{} takes {wanted} argument{plural}, and this call gives {given}",
                    cx.name(callee.id)
                );
                cx.show_definition(Message::new(text), callee.id)
                    .note(format!("its type is {}", cx.describe(signature)))
            },
        );
    }
    call.id_arguments()
        .skip(1)
        .filter(|_| cx.is_logical || cx.has_physical_buffers)
        .try_for_each(|argument| check_argument(cx, argument))
}

pub(super) fn check_return(cx: &Context<'_>, terminator: Instruction<'_>) -> Progress {
    let function = cx.module.function_around(terminator).filter(|&it| cx.is_sound(it))?;
    let returned = function.result_type()?;
    let shape = cx.types.shape(returned.id)?;
    let gives_value = terminator.opcode() == op::ReturnValue;
    if gives_value == (shape == Type::Void) {
        return cx.fail(Check::FunctionSignature, terminator.place(), &|| {
            let advice = if gives_value { "write `OpReturn`" } else { "write `OpReturnValue` with a value" };
            let message = Message::new(format!(
                "`{}` in a function that returns {}",
                terminator.name(),
                cx.describe(returned.id)
            ));
            cx.show(message, returned.place, "the function returns this").help(advice)
        });
    }
    match shape {
        Type::Pointer { .. } => require_variable_pointers(cx, terminator.place(), "OpReturnValue"),
        _ => Some(()),
    }
}

pub(super) fn check_conditional_branch(cx: &Context<'_>, branch: Instruction<'_>) -> Progress {
    let [_, if_true, if_false] = branch.first_ids()?;
    let is_refused = if_true.id == if_false.id && cx.version >= Version::v1(6) && !cx.module.is_fragment();
    require!(
        cx,
        !is_refused,
        StructuredFlow,
        if_false.place,
        "from SPIR-V 1.6 on, the two targets must differ"
    );
    require!(
        cx,
        matches!(branch.numbers().count(), 0 | 2),
        StructuredFlow,
        branch.place(),
        "a branch has two weights or none"
    );
    Some(())
}

pub(super) fn check_loop_control(cx: &Context<'_>, merge: Instruction<'_>) -> Progress {
    let mask = merge.mask(&kind::LoopControl)?;
    let has = |bit: &&str| kind::LoopControl.has_bit(mask.word(), bit);
    let rival = ["Unroll", "PeelCount", "PartialCount"].into_iter().find(has).filter(|_| has(&"DontUnroll"));
    require!(cx, rival.is_none(), StructuredFlow, mask.place, "`DontUnroll` contradicts `{}`", rival?);
    Some(())
}
