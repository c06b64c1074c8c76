//! Brings a value to the uses that its definition no longer dominates.
//!
//! The definition still runs before each use, since structurizing changes no path that is ever taken.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::passage::{Passage, Passages};
use super::phis::{Lifetime, Phis, SsaVariable};
use crate::compiled_once::sort_by_key;
use crate::diagnostic::{Code, Message};
use crate::grammar::op;
use crate::id::Id;
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Editor, Refusal};
use crate::module::analysis::{ControlFlow, Point, Type};
use crate::module::{BlockIndex, FunctionIndex, Handle, IdOperand, Instruction, Module, Place};

/// What a copied instruction counts as, against the limit on the work for one function.
const COPY_STEPS: usize = 10;

/// Also makes a sampled image again in each other block that uses it.
pub(in crate::legalize) fn restore_dominance(
    editor: &mut Editor<'_>,
    function: FunctionIndex,
    passages: &Passages,
) -> Result<(), Refusal> {
    let mut blocks = editor.blocks(function);
    let phis = Phis::new(editor, ControlFlow::of(editor.module, function), &blocks);
    let mut repair = Repair {
        editor,
        function,
        passages,
        phis,
        stranded: BTreeMap::new(),
        copies: HashMap::default(),
        made: Vec::new(),
    };
    for (block, contents) in blocks.iter() {
        for handle in contents.code() {
            let module = &*repair.editor.module;
            let reads = module
                .reads(function, block, handle)
                .filter(|&(used, point)| repair.stranded_definition(used.id, point.block()).is_some());
            Vec::from_iter(reads).into_iter().try_for_each(|(used, point)| repair.mend(used, point))?;
        }
    }
    let Repair { editor, mut phis, stranded, mut made, .. } = repair;
    if stranded.is_empty() && made.is_empty() {
        return Ok(());
    }
    for (name, reads) in stranded {
        let Some(definition) = editor.module.definition(name) else { continue };
        let Some((home, type_id)) =
            editor.module.outline().block_of(definition.handle).zip(definition.result_type())
        else {
            continue;
        };
        let (type_id, span) = (type_id.id, definition.span());
        let variable = SsaVariable {
            name,
            type_id,
            span,
            assignments: &[(home, name)],
            lifetime: Lifetime::OneIteration,
        };
        let values =
            phis.values(editor, &variable, &Vec::from_iter(reads.iter().map(|&(_, point)| point)))?;
        reads.iter().zip(values).for_each(|(&(place, _), value)| editor.module.set_id(place, value));
    }
    sort_by_key(&mut made, |&(block, _)| block);
    for copies in made.chunk_by(|(a, _), (b, _)| a == b) {
        let body = &mut blocks[copies[0].0].body;
        let start = after_phis(editor.module, body);
        body.splice(start..start, copies.iter().map(|&(_, copy)| copy));
    }
    phis.insert_into(&mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}

/// The first position in a block's body at which code may stand.
pub(super) fn after_phis(module: &Module, body: &[Handle]) -> usize {
    body.iter().rposition(|&handle| module.get(handle).opcode() == op::Phi).map_or(0, |last| last + 1)
}

struct Repair<'a, 'm> {
    editor: &'a mut Editor<'m>,
    function: FunctionIndex,
    passages: &'a Passages,
    phis: Phis,
    /// The uses that get their value through phis.
    stranded: BTreeMap<Id, Vec<(Place, Point)>>,
    /// The values that have been made again at the start of a block.
    copies: HashMap<(BlockIndex, Id), Id>,
    /// The copied instructions, each after those that it uses.
    made: Vec<(BlockIndex, Handle)>,
}

impl Repair<'_, '_> {
    /// The definition of an id, if `block` cannot use its result.
    fn stranded_definition(&self, id: Id, block: BlockIndex) -> Option<Instruction<'_>> {
        let (module, dominators) = (&*self.editor.module, self.phis.dominators());
        let definition = module.definition(id).filter(|it| it.result_type().is_some())?;
        let home = module.outline().block_of(definition.handle).filter(|&home| home != block)?;
        let is_usable = !dominators.is_reachable(block) || dominators.dominates(home, block);
        let is_local = module.outline().function_of(definition.handle) == Some(self.function);
        (is_local && (!is_usable || definition.opcode() == op::SampledImage)).then_some(definition)
    }

    fn mend(&mut self, first: IdOperand, first_point: Point) -> Result<(), Refusal> {
        enum MendStep {
            Mend(IdOperand, Point),
            /// The copy's operands have been mended.
            Place(Handle),
        }
        let block = first_point.block();
        let mut pending = vec![MendStep::Mend(first, first_point)];
        while let Some(step) = pending.pop() {
            let (used, point) = match step {
                MendStep::Mend(used, point) => (used, point),
                MendStep::Place(copy) => {
                    self.made.push((block, copy));
                    continue;
                }
            };
            let Some(definition) = self.stranded_definition(used.id, block) else { continue };
            let passage = definition.result_type().map_or(Passage::Free, |it| self.passages.of_type(it.id));
            let is_copied = definition.opcode() == op::SampledImage
                || passage != Passage::Free && is_pure(self.editor.module, definition);
            if !is_copied && passage == Passage::Barred {
                return Err(self.refuse(definition, first.place));
            } else if !is_copied {
                self.stranded.entry(used.id).or_default().push((used.place, point));
                continue;
            }
            let (original, span) = (definition.handle, definition.span());
            if !self.copies.contains_key(&(block, used.id)) {
                self.phis.spend(COPY_STEPS, span)?;
                let (copy, id) = (
                    self.editor.module.duplicate(original),
                    self.editor.new_heir(used.id, Inheritance::Whole),
                );
                self.editor.module.set_id(self.editor.module.get(copy).result_place(), id);
                self.copies.insert((block, used.id), id);
                pending.push(MendStep::Place(copy));
                pending.extend(
                    self.editor
                        .module
                        .get(copy)
                        .used_ids()
                        .map(|used| MendStep::Mend(used, Point::Start(block))),
                );
            }
            self.editor.module.set_id(used.place, self.copies[&(block, used.id)]);
        }
        Ok(())
    }

    fn refuse(&self, definition: Instruction<'_>, used_at: Place) -> Refusal {
        let source = self.editor.source();
        let name = definition.result().map(|id| source.name(id)).unwrap_or_default();
        let message =
            Message::new(format!("once the control flow is structured, {name} cannot get to this use"))
                .related(
                    source.result_span(definition),
                    format!("the result of `{}` cannot be made again", definition.name()),
                )
                .note("a logical pointer, an image or a sampler cannot go through an `OpPhi`")
                .help("define it before the paths part, or in the block that uses it");
        Refusal { code: Code::LEGALIZE, span: source.span(used_at), message }
    }
}

/// Whether an instruction has no effect, and its result depends on its operands alone.
fn is_pure(module: &Module, instruction: Instruction<'_>) -> bool {
    match instruction.opcode() {
        op::Load => {
            let pointer_type =
                instruction.first_ids().and_then(|[pointer]| module.as_type(module.type_of(pointer.id)?));
            matches!(pointer_type, Some(Type::Pointer { storage_class: "UniformConstant", .. }))
        }
        op::CopyObject
        | op::Select
        | op::Undef
        | op::Image
        | op::ImageTexelPointer
        | op::CompositeExtract => true,
        op::ConvertUToAccelerationStructureKHR => true,
        _ => instruction.name().contains("AccessChain"),
    }
}
