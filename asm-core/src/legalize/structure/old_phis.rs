//! Keeps the author's phis right, where new blocks stand between them and their parents.

use foldhash::HashSet;

use super::write::WrittenBlocks;
use crate::grammar::op;
use crate::legalize::editor::{Editor, Refusal};
use crate::legalize::ssa::{Lifetime, Phis, SsaVariable};
use crate::lookup::{DenseMap, Key};
use crate::module::analysis::Point;
use crate::module::{Block, BlockIndex, Origin};

/// Each phi is taken as a variable that its parents assign at their ends, and that it reads from the blocks now before it.
pub(super) fn reconnect(
    editor: &mut Editor<'_>,
    written: WrittenBlocks,
    count: usize,
) -> Result<DenseMap<BlockIndex, Block>, Refusal> {
    let WrittenBlocks { mut blocks, flow, order, ends } = written;
    let mut phis = Phis::new(editor, flow, &blocks);
    for &block in order.iter().filter(|block| block.index() < count) {
        let parents = phis.flow().predecessors(block).to_vec();
        let labels = Vec::from_iter(parents.iter().map(|&parent| phis.label(parent)));
        let (is_parent, reads) =
            (HashSet::from_iter(&labels), Vec::from_iter(parents.iter().map(|&it| Point::End(it))));
        for handle in &mut blocks[block].body {
            let phi = editor.module.get(*handle);
            let Some((name, type_id)) =
                phi.result().zip(phi.result_type()).filter(|_| phi.opcode() == op::Phi)
            else {
                continue;
            };
            let incoming = Vec::from_iter(phi.incoming().filter_map(|it| Some((it.parent?.id, it.value.id))));
            if incoming.len() == labels.len()
                && incoming.iter().all(|(parent, _)| ends.contains_key(parent) && is_parent.contains(parent))
            {
                continue;
            }
            let assignments = Vec::from_iter(
                incoming.iter().filter_map(|(parent, value)| Some((*ends.get(parent)?, *value))),
            );
            let (type_id, span) = (type_id.id, phi.span());
            let variable = SsaVariable {
                name,
                type_id,
                span,
                assignments: &assignments,
                lifetime: Lifetime::OneIteration,
            };
            let values = phis.values(editor, &variable, &reads)?;
            *handle = editor.phi(
                type_id,
                name,
                &Vec::from_iter(values.into_iter().zip(labels.iter().copied())),
                span,
            )?;
            editor.module.set_origin(*handle, Origin::Rewritten(span));
        }
    }
    phis.insert_into(&mut blocks);
    Ok(order.into_iter().map(|block| std::mem::take(&mut blocks[block])).collect())
}
