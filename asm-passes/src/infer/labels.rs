//! Adds the `OpLabel` that a function's first block lacks, and an `OpBranch` where a block falls through to a label.

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Anchor, Builder, Function, Handle, Instruction, Module, Opening, Placement, terms};

/// `starts_in_block` says that a fragment is known to start inside a block.
pub(super) fn add_labels(builder: &mut Builder<'_>, starts_in_block: bool) {
    let module = &*builder.module;
    let mut starts = Vec::new();
    let mut entered = Vec::new();
    let functions = module.outline().functions.values();
    for function in functions.iter().filter(|function| function.opening != Opening::Missing) {
        let start = unlabelled_start(module, function);
        starts.extend(start);
        let is_continued = function.opening == Opening::BeforeFragment;
        let is_open =
            start.is_some() || is_continued && (starts_in_block || starts_with_code(module, function));
        for label in module.each(&fallthrough_labels(module, function, is_open)) {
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
        // In a fragment, the set may be an input.
        let may_describe = instruction.extended_set().map_or(module.is_fragment(), |set| set.is_debug_info());
        let describes = opcode.is_line() || opcode.is_extended() && may_describe;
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

/// Whether a fragment has an instruction before its first label that can stand only in a block.
fn starts_with_code(module: &Module, function: &Function) -> bool {
    let first = function.blocks.values().first().map_or(&[][..], |block| &block.body);
    module.each(first).any(|code| match code.extended_set() {
        Some(_) => !code.is_global_debug_info(),
        None => code.home() == Some(Placement::Function) && !code.opcode().is_variable(),
    })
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
