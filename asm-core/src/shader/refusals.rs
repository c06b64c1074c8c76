//! What rust-gpu refuses or crashes on, refused first and with a way out.

use foldhash::HashSet;

use super::Returns;
use crate::diagnostic::{Check, Code, Log, Message, Span};
use crate::grammar::{Role, op};
use crate::module::analysis::ControlFlow;
use crate::module::{IdOperand, Instruction, Place};
use crate::parse::Awaits;
use crate::template::Template;

pub(super) fn refuse(template: &Template, returns: Returns, log: &mut Log) {
    let source = template.source();
    let mut has_function = false;
    for instruction in template.module.instructions() {
        let is_repeat = is_function_frame(instruction) && std::mem::replace(&mut has_function, true);
        if let Some((place, message)) = refusal(instruction, template).filter(|_| !is_repeat) {
            source.error(Code::RUST_GPU, place, log, |_| message);
        }
    }
    if let Some(label) = template.code().next().filter(|first| first.opcode() == op::Label) {
        source.error(Code::RUST_GPU, label.place(), log, |_| {
            Message::new("the block starts inside Rust's own, which has no terminator yet")
                .help("branch to this label first: `OpBranch %name`")
        });
    }
    if !log.has_errors() {
        refuse_labels_from_rust(template, log);
        check_phi_parents(template, log);
    }
    if !log.has_errors() {
        check_ending(template, returns, log);
    }
}

/// Whether it is part of a function and of none of its blocks.
fn is_function_frame(instruction: Instruction<'_>) -> bool {
    matches!(instruction.opcode(), op::Function | op::FunctionParameter | op::FunctionEnd)
}

fn check_ending(template: &Template, returns: Returns, log: &mut Log) {
    let last = template.last_written();
    let terminator = template.code().next_back().filter(|last| last.opcode().is_terminator());
    let gives_value = last.is_some_and(|last| last.result_type().is_some());
    let (blamed, message) = match (returns, terminator) {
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
    log.error(
        Code::RUST_GPU,
        blamed.map_or(Span::default(), |blamed| template.source().span(blamed.place())),
        || message,
    );
}

fn refuse_labels_from_rust(template: &Template, log: &mut Log) {
    for label in
        template.code().flat_map(Instruction::labels).filter(|label| template.input_name(label.id).is_some())
    {
        template.source().error(Code::RUST_GPU, label.place, log, |_| {
            Message::new("expected a label of this block, found Rust code")
        });
    }
}

/// An `OpPhi` must know every way into its block, since each parent stores its value.
fn check_phi_parents(template: &Template, log: &mut Log) {
    let (module, outline) = (&template.module, template.module.outline());
    for (index, function) in outline.functions.iter() {
        let flow = ControlFlow::of(module, index);
        for (block, phi) in
            function.blocks.iter().flat_map(|(block, it)| module.each(&it.body).map(move |phi| (block, phi)))
        {
            if phi.opcode() != op::Phi {
                continue;
            }
            let parents: HashSet<_> =
                phi.incoming().map(|it| outline.block_named(module, index, it.parent?.id)).collect();
            if parents.is_empty() || parents != flow.predecessors(block).iter().copied().map(Some).collect() {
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
    let from_rust = |operand: Option<IdOperand>| {
        operand.filter(|it| template.input_name(it.id).is_some()).map(|it| it.place)
    };
    if let Some(result) = from_rust(instruction.result_operand()).filter(|_| !entry.has_result_type()) {
        return Some((
            result,
            Message::new(format!("`{}` gives no value to assign", entry.name))
                .help("give its result a `%name`"),
        ));
    }
    if let Some(target) = from_rust(instruction.target().or(instruction.applied_group()))
        .filter(|_| entry.opcode() != op::MemberName)
    {
        return refused(
            target,
            "a decoration or a name for Rust code",
            "put it on a copy: `%copy = OpCopyObject typeof(x) #x`",
        );
    }
    if let Some(import) = from_rust(instruction.extended_import()) {
        return refused(
            import,
            "a Rust value for an instruction set",
            "import the set in the block, with `OpExtInstImport`",
        );
    }
    match instruction.opcode() {
        op::Return | op::ReturnValue => {
            refused(opcode, "a return from inside a block", "let the block give a value, and return in Rust")
        }
        _ if is_function_frame(instruction) => {
            refused(opcode, "functions inside a block", "write the function in Rust")
        }
        op::Switch => refused(
            instruction.first_case()?.place,
            "the cases of `OpSwitch`",
            "use `OpBranchConditional`, or `match` in Rust",
        ),
        op::TypeStruct | op::TypeArray | op::TypeVector => refused(
            opcode,
            &format!("`{}`", entry.name),
            "use a Rust type where the id is due, as in `type(Vec4)` or `typeof(x)`",
        ),
        op::TypePointer if instruction.storage_class() != Some("Generic") => refused(
            instruction.storage_class_operand()?.place,
            "a storage class in a pointer type",
            "write `Generic`; the backend infers the real class",
        ),
        op::TypeFloat => {
            refused(instruction.float_encoding()?.place, "float encodings", "keep the bits in an integer")
        }
        op::SpecConstantOp => refused(
            opcode,
            "the operands of `OpSpecConstantOp`",
            "use the operation as an ordinary instruction",
        ),
        op::ExtInst | op::ExtInstWithForwardRefsKHR => {
            let literal = instruction.extended_operands().find(|operand| !operand.kind.is_id())?;
            refused(
                literal.place,
                "anything but ids after an extended instruction",
                "choose an instruction whose operands are ids",
            )
        }
        _ if entry.role == Role::Continuation => {
            refused(opcode, "continued instructions", "write the value in Rust")
        }
        _ => None,
    }
}
