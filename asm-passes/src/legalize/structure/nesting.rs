//! SPIR-V's limit on the nesting of control flow.

use crate::legalize::editor::{Refusal, span_of};
use spirv_asm_core::diagnostic::{Code, Message, Span};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Constructs, ControlFlow, FunctionIndex, Module};

pub(super) const MAX_NESTING: usize = 1023;

pub(super) fn too_deep(span: Span) -> Refusal {
    let message = Message::new(format!("control flow is nested more than {MAX_NESTING} deep here"))
        .note("that is the limit of the SPIR-V specification")
        .help("move a part of it into a function of its own");
    Refusal { code: Code::LIMIT, span, message }
}

/// The function must be structured.
pub(in crate::legalize) fn check_nesting(module: &Module, function: FunctionIndex) -> Result<(), Refusal> {
    let blocks = &module.outline().functions[function].blocks;
    if blocks.len() <= MAX_NESTING {
        return Ok(());
    }
    let Constructs { merges, structural_dominators: dominators, .. } =
        Constructs::of(module, function, &ControlFlow::of(module, function));
    let mut depths = DenseMap::filled(blocks.len(), 0);
    for &block in &dominators.reverse_post_order {
        let Some(above) = dominators.immediate(block) else { continue };
        depths[block] = depths[above] + usize::from(merges[above].is_some_and(|merge| merge.block != block));
        if depths[block] > MAX_NESTING {
            return Err(too_deep(span_of(module, blocks[block].label)));
        }
    }
    Ok(())
}
