//! What rust-gpu refuses or crashes on, refused first and with a way out.

use foldhash::{HashMap, HashSet};

use super::Returns;
use crate::diagnostic::{Check, Code, Log, Message, Span};
use crate::grammar::{Kind, Role, kind, op};
use crate::parse::{Form, Instruction, Value};
use crate::template::Template;

pub(super) fn refuse(template: &Template, returns: Returns, log: &mut Log) {
    let text = template.text();
    let mut has_function = false;
    for instruction in template.listing.iter() {
        let is_function_part =
            matches!(instruction.opcode(), op::Function | op::FunctionParameter | op::FunctionEnd);
        let is_repeat = is_function_part && std::mem::replace(&mut has_function, true);
        if let Some((span, message)) = refusal(instruction, template).filter(|_| !is_repeat) {
            log.error(Code::RUST_GPU, span, || message);
        }
    }
    if let Some(label) = template.code().next().filter(|first| first.opcode() == op::Label) {
        log.error(Code::RUST_GPU, label.opcode_span(text), || {
            Message::new("the block starts inside Rust's own, which has no terminator yet")
                .help("branch to this label first: `OpBranch %name`")
        });
    }
    if !log.has_errors() {
        refuse_stray_labels(template, log);
    }
    if log.has_errors() {
        return;
    }

    let last = template.last_written();
    let terminator = template.code().last().filter(|last| last.opcode().is_terminator());
    let gives_value = last.is_some_and(|last| last.entry().is_some_and(|entry| entry.has_result_type()));
    let (blamed, message) = match (returns, terminator) {
        (Returns::Never, None) => {
            (last, Message::new("a block of type `!` must end in a terminator, such as `OpKill`"))
        }
        (Returns::Value | Returns::Nothing, Some(_)) => (
            terminator,
            Message::new("the Rust code after this block would be cut off")
                .help("end with the label that it continues at, or write `-> !`"),
        ),
        (Returns::Value, _) if !gives_value => (
            last,
            Message::new("the block's last instruction must give its value")
                .help("write `-> ()` for a block without one"),
        ),
        _ => return,
    };
    log.error(Code::RUST_GPU, blamed.map_or(Span::default(), |blamed| blamed.opcode_span(text)), || message);
}

/// Labels belong to the text, and an `OpPhi` must know every way into its block.
fn refuse_stray_labels(template: &Template, log: &mut Log) {
    let mut predecessors = HashMap::<_, HashSet<_>>::default();
    let mut phis = Vec::new();
    let mut block = None;
    for instruction in template.code() {
        match instruction.opcode() {
            op::Label => block = instruction.result(),
            op::Phi => phis.push((block, instruction)),
            _ => {}
        }
        for target in &instruction.arguments[instruction.opcode().label_operands(instruction.arguments.len())]
        {
            if matches!(target.value, Value::Id(_)) && template.text()[target.span.range()].starts_with(b"#")
            {
                log.error(Code::RUST_GPU, target.span, || {
                    Message::new("expected a label of this block, found Rust code")
                });
            } else if instruction.opcode().is_terminator() && target.slot().is_some() {
                predecessors.entry(target.slot()).or_default().insert(block);
            }
        }
    }
    for (block, phi) in phis {
        let parents: HashSet<_> =
            phi.arguments[2..].chunks(2).map(|pair| pair.get(1).and_then(|parent| parent.slot())).collect();
        if parents.contains(&None) || predecessors.get(&block) != Some(&parents) {
            log.finding(Check::PhiParents, phi.opcode_span(template.text()), || {
                Message::new("the parents of this `OpPhi` are not the labels that branch to its block")
                    .note("the code before the first label has no name; start with `OpBranch %start  %start = OpLabel` to give it one")
            });
        }
    }
}

fn refusal(instruction: Instruction<'_>, template: &Template) -> Option<(Span, Message)> {
    let text = template.text();
    let opcode = instruction.opcode_span(text);
    let argument = |index: usize| instruction.arguments[index].span;
    let refused = |span, what: &str, instead: &str| {
        Some((span, Message::new(format!("rust-gpu does not take {what}")).help(instead)))
    };
    let raw = instruction
        .arguments
        .iter()
        .find(|argument| matches!(argument.operand.kind, Kind::Raw))
        .map(|raw| raw.span);
    if let Some(span) = (instruction.statement.form == Form::Raw).then_some(opcode).or(raw) {
        return refused(span, "raw words", "write the instruction and its operands by name");
    }
    if let Some(list) = instruction.arguments.iter().find(|argument| argument.value == Value::List) {
        return refused(list.span, "lists", "write each operand");
    }
    let entry = instruction.entry()?;
    let is_assignment =
        instruction.result().is_some_and(|slot| template.ids.name(text, slot).starts_with(b"#"));
    let is_input = |index: usize| text[argument(index).range()].starts_with(b"#");
    let is_variadic_literal = |argument: &&crate::parse::Argument| !argument.operand.kind.is_id();
    match instruction.opcode() {
        _ if is_assignment && !entry.has_result_type() => Some((
            argument(0),
            Message::new(format!("`{}` gives no value to assign", entry.name))
                .help("give its result a `%name`"),
        )),
        _ if (entry.role == Role::Annotation || entry.opcode() == op::Name) && is_input(0) => refused(
            argument(0),
            "a decoration or a name for Rust code",
            "put it on a copy: `%copy = OpCopyObject typeof(x) #x`",
        ),
        op::Return | op::ReturnValue => {
            refused(opcode, "a return from inside a block", "let the block give a value, and return in Rust")
        }
        op::Function | op::FunctionParameter | op::FunctionEnd => {
            refused(opcode, "functions inside a block", "write the function in Rust")
        }
        op::Switch if instruction.arguments.len() > 2 => {
            refused(argument(2), "the cases of `OpSwitch`", "use `OpBranchConditional`, or `match` in Rust")
        }
        op::TypeStruct | op::TypeArray | op::TypeVector => refused(
            opcode,
            &format!("`{}`", entry.name),
            "use a Rust type where the id is due, as in `type(Vec4)` or `typeof(x)`",
        ),
        op::TypePointer if !kind::StorageClass.is(instruction.words[2], "Generic") => refused(
            argument(1),
            "a storage class in a pointer type",
            "write `Generic`; the backend infers the real class",
        ),
        op::TypeFloat if instruction.arguments.len() > 2 => {
            refused(argument(2), "float encodings", "keep the bits in an integer")
        }
        op::SpecConstantOp => refused(
            opcode,
            "the operands of `OpSpecConstantOp`",
            "use the operation as an ordinary instruction",
        ),
        op::ExtInst | op::ExtInstWithForwardRefsKHR if is_input(2) => refused(
            argument(2),
            "a Rust value for an instruction set",
            "import the set in the block, with `OpExtInstImport`",
        ),
        op::ExtInst | op::ExtInstWithForwardRefsKHR => {
            let literal = instruction.arguments[4..].iter().find(is_variadic_literal)?;
            refused(
                literal.span,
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
