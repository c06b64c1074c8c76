//! Gives each assignment of a reassigned id an id of its own, and each use the one that reaches it.

use super::passage::{Passage, Passages};
use super::phis::{Lifetime, Phis, SsaVariable};
use crate::diagnostic::{Code, Message};
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Editor, Refusal};
use crate::module::FunctionIndex;
use crate::module::analysis::{Assignments, ControlFlow};

/// The reassigned ids that one run renames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::legalize) enum Renamed {
    /// Structurizing adds paths that are never taken, on which two of their assignments could seem to meet.
    ThoseWithoutPhis,
    All,
}

/// The first assignment keeps the id.
pub(in crate::legalize) fn rename_assignments(
    editor: &mut Editor<'_>,
    function: FunctionIndex,
    passages: &Passages,
    renamed: Renamed,
) -> Result<(), Refusal> {
    let mut names = Assignments::of(editor.module, function);
    names.retain(|_, name| {
        let type_id = editor.module.get(name.writes[0].1).result_type();
        renamed == Renamed::All || type_id.is_some_and(|it| passages.of_type(it.id) == Passage::Barred)
    });
    if names.is_empty() {
        return Ok(());
    }
    let mut blocks = editor.blocks(function);
    let mut phis = Phis::new(editor, ControlFlow::of(editor.module, function), &blocks);
    for (&name, Assignments { writes, near_reads, far_reads }) in &names {
        let first = editor.module.get(writes[0].1);
        let Some((type_id, span)) = first.result_type().map(|it| (it.id, first.span())) else { continue };
        let mut assignments = vec![(writes[0].0, name)];
        for &(block, handle) in &writes[1..] {
            let id = editor.new_heir(name, Inheritance::Whole);
            editor.module.set_id(editor.module.get(handle).result_place(), id);
            assignments.push((block, id));
        }
        near_reads.iter().for_each(|&(place, write)| editor.module.set_id(place, assignments[write].1));

        let variable =
            SsaVariable { name, type_id, span, assignments: &assignments, lifetime: Lifetime::WholeFunction };
        let (phis_before, reads) =
            (phis.made.len(), Vec::from_iter(far_reads.iter().map(|&(_, point)| point)));
        let values = phis.values(editor, &variable, &reads)?;
        let merged =
            phis.made[phis_before..].iter().filter_map(|&(_, phi)| editor.module.get(phi).result()).min();
        let first_merged_use =
            far_reads.iter().zip(&values).find(|&(_, &value)| merged.is_some_and(|it| value >= it));
        if let Some((&(place, _), _)) =
            first_merged_use.filter(|_| passages.of_type(type_id) == Passage::Barred)
        {
            let source = editor.source();
            let text = format!(
                "several assignments of {} reach this use, and no `OpPhi` can choose among them",
                source.name(name)
            );
            let message = Message::new(text)
                .related(
                    source.result_span(editor.module.get(writes[0].1)),
                    format!("it is {}", source.describe(type_id)),
                )
                .note("a logical pointer, an image or a sampler cannot go through an `OpPhi`")
                .help("assign the index or the loaded value instead, and make this where it is used");
            return Err(Refusal { code: Code::LEGALIZE, span: source.span(place), message });
        }
        far_reads.iter().zip(values).for_each(|(&(place, _), value)| editor.module.set_id(place, value));
    }
    phis.insert_into(&mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}
