//! Refuses what rust-gpu would refuse or crash on, and says what to write instead.

use super::Returns;
use super::types::as_rust_type;
use crate::template::Template;
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Span};
use spirv_asm_core::grammar::{Role, StorageClass, op};
use spirv_asm_core::parse::Awaits;
use spirv_asm_ir::{ControlFlow, IdOperand, Instruction, Place};

pub(super) fn refuse(template: &Template, returns: Returns, log: &mut Log) {
    let source = template.source();
    let mut has_function = false;
    for instruction in template.module.instructions() {
        let is_repeat = is_function_frame(instruction) && std::mem::replace(&mut has_function, true);
        if let Some((place, message)) = refusal(instruction, template).filter(|_| !is_repeat) {
            source.error(Code::RUST_GPU, place, log, |_| message);
        }
    }
    for &(id, _) in &template.built_ins {
        log.error(Code::RUST_GPU, template.ids[id].mention, || {
            Message::new("rust-gpu declares the built-ins itself").help(
                "take it as a parameter of the entry point, as in `#[spirv(global_invocation_id)] id: UVec3`",
            )
        });
    }
    if !log.has_errors() {
        for instruction in &template.code() {
            for label in instruction.labels().filter(|label| template.input_name(label.id).is_some()) {
                let message = "expected a label of this block, found Rust code";
                source.error(Code::RUST_GPU, label.place, log, |_| Message::new(message));
            }
        }
        check_phi_parents(template, log);
    }
    if !log.has_errors() {
        check_ending(template, returns, log);
    }
}

/// Refuses the types that the backend cannot declare and that Rust has no type for. Call it after inference, which may add some.
pub(super) fn refuse_types(template: &Template, log: &mut Log) {
    let module = &template.module;
    for declaration in module.instructions() {
        let is_rusts = matches!(declaration.opcode(), op::TypeStruct | op::TypeArray | op::TypeVector);
        if is_rusts && declaration.result().is_some_and(|id| as_rust_type(module, id).is_none()) {
            template.source().error(Code::RUST_GPU, declaration.place(), log, |_| {
                Message::new(format!("rust-gpu does not take this `{}`", declaration.name()))
                    .help("use a Rust type where the id is due, as in `type(Light)` or `typeof(x)`")
            });
        }
    }
}

/// Whether it is part of a function and of none of its blocks.
fn is_function_frame(instruction: Instruction<'_>) -> bool {
    matches!(instruction.opcode(), op::Function | op::FunctionParameter | op::FunctionEnd)
}

fn check_ending(template: &Template, returns: Returns, log: &mut Log) {
    let last = template.last_written();
    let terminator = template.code().pop().filter(|last| last.opcode().is_terminator());
    let gives_value = last.is_some_and(|last| last.result_type().is_some());
    let (culprit, message) = match (returns, terminator) {
        (Returns::Never, Some(_)) => return,
        (Returns::Never, None) => {
            (last, Message::new("a block of type `!` must end in a terminator, such as `OpKill`"))
        }
        (_, Some(_)) => (
            terminator,
            Message::new("the Rust code after this block would be cut off")
                .help("end with the label that it continues at, or write `-> !`"),
        ),
        _ if returns.is_value() && !gives_value => (
            last,
            Message::new("the block's last instruction must give its value")
                .help("write `-> ()` for a block without one"),
        ),
        _ => return,
    };
    let span = culprit.map_or(Span::default(), |culprit| template.source().span(culprit.place()));
    log.error(Code::RUST_GPU, span, || message);
}

/// An `OpPhi` must know every way into its block, since each parent stores its value.
fn check_phi_parents(template: &Template, log: &mut Log) {
    let module = &template.module;
    let outline = module.outline();
    for (index, function) in outline.functions.iter() {
        let flow = ControlFlow::of(module, index);
        for handle in function.handles().filter(|&handle| module.get(handle).opcode() == op::Phi) {
            let phi = module.get(handle);
            let Some(block) = outline.block_of(handle) else { continue };
            let parents =
                phi.incoming().map(|incoming| outline.block_named(module, index, incoming.parent?.id));
            let mut parents = collect_vec(parents);
            sort(&mut parents);
            parents.dedup();
            if parents.is_empty()
                || parents != collect_vec(flow.predecessors(block).iter().copied().map(Some))
            {
                template.source().report(Check::PhiParents, phi.place(), log, || {
                    Message::new("the parents of this `OpPhi` are not the labels that branch to its block")
                        .note("the code before the first label has no name; start with `OpBranch %start  %start = OpLabel` to give it one")
                });
            }
        }
    }
}

fn refusal(instruction: Instruction<'_>, template: &Template) -> Option<(Place, Message)> {
    let opcode = instruction.place();
    let refused = |place, what: &str, instead: &str| {
        Some((place, Message::new(format!("rust-gpu does not take {what}")).help(instead)))
    };
    let raw_operand = instruction.operands().find(|operand| operand.kind.is_raw()).map(|raw| raw.place);
    if let Some(place) = instruction.origin().is_raw_text().then_some(opcode).or(raw_operand) {
        return refused(place, "raw words", "write the instruction and its operands by name");
    }
    if let Some((list, _)) = instruction.holes().find(|(_, hole)| matches!(hole.awaits, Awaits::List(_))) {
        return refused(list, "lists", "write each operand");
    }
    let entry = instruction.entry()?;
    let from_rust = |operand: Option<IdOperand>| template.input_name(operand?.id).and(Some(operand?.place));
    if let Some(result) = from_rust(instruction.result_operand()).filter(|_| !entry.has_result_type()) {
        let message = Message::new(format!("`{}` gives no value to assign", entry.name));
        return Some((result, message.help("give its result a `%name`")));
    }
    let target = from_rust(instruction.target().or(instruction.applied_group()));
    if let Some(target) = target.filter(|_| entry.opcode() != op::MemberName) {
        let instead = "put it on a copy: `%copy = OpCopyObject typeof(x) #x`";
        return refused(target, "a decoration or a name for Rust code", instead);
    }
    let is_reassigned = |target: &IdOperand| {
        template.module.definition(target.id).is_none()
            && template.module.first_definition(target.id).is_some()
    };
    if let Some(target) = instruction.target().filter(is_reassigned) {
        let instead = "put it on a copy that is assigned once";
        return refused(target.place, "a decoration or a name for what is assigned again", instead);
    }
    if let Some(import) = from_rust(instruction.extended_import()) {
        let instead = "write the set's name, as in `\"GLSL.std.450\"`";
        return refused(import, "a Rust value for an instruction set", instead);
    }
    match instruction.opcode() {
        op::Return | op::ReturnValue => {
            refused(opcode, "a return from inside a block", "let the block give a value, and return in Rust")
        }
        _ if is_function_frame(instruction) => {
            refused(opcode, "functions inside a block", "write the function in Rust")
        }
        op::Switch => {
            let instead = "use `OpBranchConditional`, or `match` in Rust";
            refused(instruction.first_case()?.place, "the cases of `OpSwitch`", instead)
        }
        op::TypePointer
            if instruction.storage_class() != Some(StorageClass::Generic)
                && !instruction.origin().is_implied() =>
        {
            let instead = "write `Generic`; the backend infers the real class";
            refused(instruction.storage_class_operand()?.place, "a storage class in a pointer type", instead)
        }
        op::TypeFloat => {
            refused(instruction.float_encoding()?.place, "float encodings", "keep the bits in an integer")
        }
        op::SpecConstantOp => {
            let instead = "use the operation as an ordinary instruction";
            refused(opcode, "the operands of `OpSpecConstantOp`", instead)
        }
        op::ExtInst | op::ExtInstWithForwardRefsKHR => {
            let literal = instruction.extended_operands().find(|operand| !operand.kind.is_id())?;
            let instead = "choose an instruction whose operands are ids";
            refused(literal.place, "anything but ids after an extended instruction", instead)
        }
        _ if entry.role == Role::Continuation => {
            refused(opcode, "continued instructions", "write the value in Rust")
        }
        _ => None,
    }
}
