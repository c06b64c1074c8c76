//! A function, its parameters, its returns and its calls agree with its type.

use super::operands::{refuse_kind, require_type};
use super::pointers::{check_argument, require_variable_pointers};
use crate::{CheckResult, Context, OrUnknown, Stop, bail};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Decoration, LoopControl, Mask, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Instruction, Section, Type};

pub(super) fn check_definition(cx: &Context<'_>, function: Instruction<'_>) -> CheckResult {
    let signature = function.function_type().or_unknown()?;
    let returned = function.result_type().or_unknown()?;
    require_type(cx, signature)?;
    if cx.shape(signature.id)? != Type::Function {
        let found = cx.describe(signature.id);
        bail!(cx, FunctionSignature, signature.place, "expected a function type, found {found}");
    }
    let declared = cx.module.type_part_operand(signature.id, 0).or_unknown()?;
    if cx.types.differ(declared.id, returned.id) {
        return cx.fail(Check::FunctionSignature, returned.place, &|| {
            let written = cx.describe(returned.id);
            let signature = cx.describe(signature.id);
            let message =
                Message::new(format!("the function returns {written}, but its type is {signature}"));
            cx.offer(cx.show(message, declared.place, "the type's result"), declared.id)
        });
    }
    check_parameters(cx, function, signature.id)?;
    check_body(cx, function)
}

fn check_parameters(cx: &Context<'_>, definition: Instruction<'_>, signature: Id) -> CheckResult {
    let function = cx.outline.function_of(definition.handle).or_unknown()?;
    let code = cx.code_of(function).take(cx.outline.functions[function].header.len() + 1);
    let parameters = collect_vec(code.filter(|code| code.opcode() == op::FunctionParameter));
    let given = parameters.len();
    let wanted = cx.module.part_count(signature) - 1;
    let name = || cx.describe(signature);
    // A parameter that is lost or misplaced shifts the others, and has a finding of its own.
    if given < wanted && !cx.code_of(function).all(|code| cx.is_sound(code)) {
        cx.mark_unsound(definition);
        return Err(Stop::Reported);
    }
    for (position, parameter) in parameters.iter().enumerate() {
        if !cx.is_sound(*parameter) {
            continue;
        }
        let written = parameter.result_type().or_unknown()?;
        match cx.module.type_part_operand(signature, position + 1) {
            Some(declared) if !cx.types.differ(declared.id, written.id) => continue,
            Some(declared) => cx.reject(Check::FunctionSignature, written.place, &|| {
                let written = cx.describe(written.id);
                let text = format!("this parameter is {written}, but the function's type is {}", name());
                let message = cx.show(Message::new(text), declared.place, "the type of this parameter");
                cx.offer(message, declared.id)
            }),
            None => cx.reject(Check::FunctionSignature, parameter.place(), &|| {
                let text = format!("one parameter too many for the type {}", name());
                cx.show_definition(Message::new(text), signature)
            }),
        };
        // The function's type may be what is wrong, so its calls and its other parameters say nothing.
        for &later in &parameters[position..] {
            cx.mark_unsound(later);
        }
        cx.mark_unsound(definition);
        return Err(Stop::Reported);
    }
    if given < wanted {
        cx.warn(Check::FunctionSignature, definition.function_type().or_unknown()?.place, &|| {
            Message::new(format!("the function declares {given} of the {wanted} parameters of {}", name()))
                .help("add an `OpFunctionParameter` for each")
        });
    }
    Ok(())
}

fn check_body(cx: &Context<'_>, definition: Instruction<'_>) -> CheckResult {
    let id = definition.result().or_unknown()?;
    let index = cx.outline.function_of(definition.handle).or_unknown()?;
    let function = &cx.outline.functions[index];
    let is_import = cx.is_import(id);
    let place = definition.result_place();
    if is_import && function.has_label {
        bail!(cx, FunctionSignature, place, "{} is imported, so it can have no body", cx.name(id));
    }
    let lacks_body = function.section() == Section::FunctionDeclarations && function.blocks.is_empty();
    if lacks_body && !is_import && !cx.may_be_in_faulty_annotation(Decoration::LinkageAttributes) {
        let name = cx.name(id);
        bail!(cx, FunctionSignature, place, "{name} has no body, and no `LinkageAttributes` that import it");
    }
    Ok(())
}

pub(super) fn check_call(cx: &Context<'_>, call: Instruction<'_>) -> CheckResult {
    let callee = call.callee().or_unknown()?;
    if !cx.types.is_function(callee.id) {
        return refuse_kind(cx, callee, "a function");
    }
    let signature = cx.module.definition(callee.id).or_unknown()?.function_type().or_unknown()?.id;
    if cx.shape(signature)? != Type::Function {
        return Err(Stop::Unknown);
    }
    let given = call.id_arguments().count() - 1;
    let wanted = cx.module.part_count(signature) - 1;
    if given != wanted {
        let place = call.id_arguments().nth(wanted + 1).unwrap_or(callee).place;
        return cx.fail(Check::FunctionSignature, place, &|| {
            let name = cx.name(callee.id);
            let plural = if wanted == 1 { "" } else { "s" };
            let text = format!("{name} takes {wanted} argument{plural}, and this call gives {given}");
            cx.show_definition(Message::new(text), callee.id)
                .note(format!("its type is {}", cx.describe(signature)))
        });
    }
    if cx.is_logical || cx.has_physical_buffers {
        for argument in call.id_arguments().skip(1) {
            check_argument(cx, argument)?;
        }
    }
    Ok(())
}

pub(super) fn check_return(cx: &Context<'_>, terminator: Instruction<'_>) -> CheckResult {
    let function =
        cx.module.function_around(terminator).filter(|&function| cx.is_sound(function)).or_unknown()?;
    let returned = function.result_type().or_unknown()?;
    let shape = cx.shape(returned.id)?;
    let gives_value = terminator.opcode() == op::ReturnValue;
    if gives_value == (shape == Type::Void) {
        return cx.fail(Check::FunctionSignature, terminator.place(), &|| {
            let advice = if gives_value { "write `OpReturn`" } else { "write `OpReturnValue` with a value" };
            let text =
                format!("`{}` in a function that returns {}", terminator.name(), cx.describe(returned.id));
            cx.show(Message::new(text), returned.place, "the function returns this").help(advice)
        });
    }
    match shape {
        Type::Pointer { .. } => require_variable_pointers(cx, terminator),
        _ => Ok(()),
    }
}

pub(super) fn check_conditional_branch(cx: &Context<'_>, branch: Instruction<'_>) -> CheckResult {
    let [_, if_true, if_false] = branch.first_ids().or_unknown()?;
    if if_true.id == if_false.id && cx.version >= Version::v1(6) && !cx.module.is_fragment() {
        bail!(cx, StructuredFlow, if_false.place, "from SPIR-V 1.6 on, the two targets must differ");
    }
    if !matches!(branch.numbers().count(), 0 | 2) {
        bail!(cx, StructuredFlow, branch.place(), "a branch has two weights or none");
    }
    Ok(())
}

pub(super) fn check_loop_control(cx: &Context<'_>, merge: Instruction<'_>) -> CheckResult {
    let mask = merge.mask_operand::<LoopControl>().or_unknown()?;
    let control = LoopControl(mask.word());
    for unrolling in [LoopControl::Unroll, LoopControl::PeelCount, LoopControl::PartialCount] {
        if control.has(LoopControl::DontUnroll) && control.has(unrolling) {
            bail!(cx, StructuredFlow, mask.place, "`DontUnroll` contradicts `{}`", unrolling.name());
        }
    }
    Ok(())
}
