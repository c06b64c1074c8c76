//! Adds the `OpLabel` that a function's first block lacks, and an `OpBranch` where a block falls through to a label.

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Anchor, Builder, Function, Handle, Instruction, Module, terms};

pub(super) fn add_labels(builder: &mut Builder<'_>) {
    let module = &*builder.module;
    let mut starts = Vec::new();
    let mut entered = Vec::new();
    let functions = module.outline().functions.values();
    for function in functions.iter().filter(|function| function.definition().is_some()) {
        let start = unlabelled_start(module, function);
        starts.extend(start);
        for label in module.each(&fallthrough_labels(module, function, start.is_some())) {
            entered.extend(label.result().map(|id| (id, label.handle, label.span())));
        }
    }
    for (anchor, span) in starts {
        let label = builder.new_id(None);
        builder.insert(anchor, op::Label, span, terms![label]);
    }
    for (label, handle, span) in entered {
        builder.insert(Anchor::Before(handle), op::Branch, span, terms![label]);
    }
}

/// The place after the parameters, and the span of the first code there, if code comes before any label.
fn unlabelled_start(module: &Module, function: &Function) -> Option<(Anchor, Span)> {
    let before_label = function.blocks.values().first().filter(|block| block.label.is_none());
    let mut written = module.each(&function.header);
    // Arranging moves variables into the block that follows them.
    let is_code = |instruction: &Instruction<'_>| {
        let opcode = instruction.opcode();
        let describes = opcode.is_line() || instruction.extended_set().is_some_and(|set| set.is_debug_info());
        opcode != op::FunctionParameter && !opcode.is_variable() && !describes
    };
    // An unknown opcode may be the label.
    let first =
        written.find(is_code).or_else(|| before_label?.code().map(|handle| module.get(handle)).find(is_code));
    let first = first.filter(|first| first.entry().is_some())?;
    let parameters = function.parameters(module);
    let last = parameters.take_while(|parameter| parameter.position() < first.position()).last();
    Some((Anchor::After(last.map_or(function.definition()?, |last| last.handle)), first.span()))
}

/// The labels that follow a block without a terminator. `is_open` says whether code comes before the first label.
fn fallthrough_labels(module: &Module, function: &Function, mut is_open: bool) -> Vec<Handle> {
    let is_unknown = |&handle: &Handle| module.get(handle).entry().is_none();
    let mut labels = Vec::new();
    for block in function.blocks.values() {
        labels.extend(block.label.filter(|_| is_open));
        // An unknown opcode may be the terminator, or the label of a block that has none.
        let may_end = block.terminator.is_some() || block.body.last().is_some_and(is_unknown);
        is_open = !may_end && (is_open || block.label.is_some() || function.has_unknown_opcode);
    }
    labels
}
