//! Keeps the author's phis right, where new blocks stand between them and their parents.

use foldhash::HashSet;

use super::write::WrittenBlocks;
use crate::legalize::editor::{Blocks, IrEditor, Refusal};
use crate::legalize::ssa::{Lifetime, Phis, SsaVariable};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::Key;
use spirv_asm_ir::{IdOperand, Origin, Point};

/// Each phi is taken as a variable that its parents assign at their ends, and that it reads from its new predecessors.
pub(super) fn reconnect(editor: &mut IrEditor<'_>, written: WrittenBlocks) -> Result<Blocks, Refusal> {
    let WrittenBlocks { mut blocks, flow, order, ends, input_count } = written;
    let mut phis = Phis::new(editor.module, flow, &blocks, Lifetime::OneIteration);
    for &block in order.iter().filter(|block| block.index() < input_count) {
        let parents = phis.flow().predecessors(block).to_vec();
        let labels = collect_vec(parents.iter().map(|&parent| phis.label(parent)));
        let is_parent = HashSet::from_iter(labels.iter().copied());
        let reads = collect_vec(parents.iter().map(|&parent| Point::End(parent)));
        for handle in &mut blocks[block].body {
            let phi = editor.module.get(*handle);
            let Some(name) = phi.result().filter(|_| phi.opcode() == op::Phi) else { continue };
            let Some(IdOperand { id: type_id, .. }) = phi.result_type() else { continue };
            let incoming =
                collect_vec(phi.incoming().filter_map(|pair| Some((pair.parent?.id, pair.value.id))));
            if incoming.len() == labels.len()
                && incoming.iter().all(|(parent, _)| ends.contains_key(parent) && is_parent.contains(parent))
            {
                continue;
            }
            let assignments =
                incoming.iter().filter_map(|(parent, value)| Some((*ends.get(parent)?, *value)));
            let span = phi.span();
            let variable = SsaVariable { name, type_id, span, assignments: &collect_vec(assignments) };
            let values = phis.values(editor, &variable, &reads)?;
            let pairs = collect_vec(values.into_iter().zip(&labels).map(|(value, &label)| [value, label]));
            *handle = editor.phi(type_id, name, &pairs, span)?;
            editor.module.set_origin(*handle, Origin::Rewritten(span));
        }
    }
    phis.insert_into(editor.module, &mut blocks);
    Ok(super::reordered(blocks, &order))
}
