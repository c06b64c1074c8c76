//! Gives each assignment of a reassigned id an id of its own, and each use the one that reaches it.

use super::phi_types::{PhiSupport, PhiTypes};
use super::phis::{Lifetime, Phis, SsaVariable};
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{IrEditor, Refusal};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Message};
use spirv_asm_ir::{Assignments, ControlFlow, FunctionIndex, IdOperand};

/// The reassigned ids that one run renames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::legalize) enum Renamed {
    /// The ids whose types no phi may have. They are renamed before structurizing, which adds paths that are
    /// never taken, and on which two assignments could seem to meet.
    WithoutPhis,
    All,
}

/// The first assignment keeps the id.
pub(in crate::legalize) fn rename_assignments(
    editor: &mut IrEditor<'_>,
    function: FunctionIndex,
    phi_types: &PhiTypes,
    renamed: Renamed,
) -> Result<(), Refusal> {
    let all = Assignments::of(editor.module, function);
    let names = collect_vec(all.iter().filter(|(_, name)| {
        let type_id = editor.module.get(name.writes[0].1).result_type();
        renamed == Renamed::All
            || type_id.is_some_and(|operand| phi_types.of_type(operand.id) == PhiSupport::Forbidden)
    }));
    if names.is_empty() {
        return Ok(());
    }
    let mut blocks = editor.blocks(function);
    let flow = ControlFlow::of(editor.module, function);
    let mut phis = Phis::new(editor.module, flow, &blocks, Lifetime::WholeFunction);
    for (&name, Assignments { writes, near_reads, far_reads }) in names {
        let first = editor.module.get(writes[0].1);
        let Some(IdOperand { id: type_id, .. }) = first.result_type() else { continue };
        let span = first.span();
        let mut assignments = vec![(writes[0].0, name)];
        for &(block, handle) in &writes[1..] {
            let id = editor.derive_id(name, Inheritance::All);
            let result = editor.module.get(handle).result_place();
            editor.module.set_id(result, id);
            assignments.push((block, id));
        }
        for &(place, write) in near_reads {
            editor.module.set_id(place, assignments[write].1);
        }
        let phis_before = phis.added.len();
        let reads = collect_vec(far_reads.iter().map(|&(_, point)| point));
        let values =
            phis.values(editor, &SsaVariable { name, type_id, span, assignments: &assignments }, &reads)?;
        let new_phis =
            phis.added[phis_before..].iter().filter_map(|&(_, phi)| editor.module.get(phi).result());
        if phi_types.of_type(type_id) == PhiSupport::Forbidden
            && let Some(first_phi) = new_phis.min()
            && let Some(read) = values.iter().position(|&value| value >= first_phi)
        {
            let source = editor.source();
            let name = source.name(name);
            let text =
                format!("several assignments of {name} reach this use, and no `OpPhi` can choose among them");
            let first = source.result_span(editor.module.get(writes[0].1));
            let message = Message::new(text)
                .related(first, format!("it is {}", source.describe(type_id)))
                .note("a logical pointer, an image or a sampler cannot go through an `OpPhi`")
                .help("assign the index or the loaded value instead, and make this where it is used");
            return Err(Refusal { code: Code::LEGALIZE, span: source.span(far_reads[read].0), message });
        }
        for (&(place, _), value) in far_reads.iter().zip(values) {
            editor.module.set_id(place, value);
        }
    }
    phis.insert_into(editor.module, &mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}
