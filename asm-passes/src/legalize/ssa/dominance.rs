//! Brings a value to the uses that its definition does not dominate after structurizing.
//!
//! The definition still runs before each use, since structurizing changes no path that is ever taken.

use foldhash::HashMap;

use super::phi_types::{PhiSupport, PhiTypes};
use super::phis::{Lifetime, Phis, SsaVariable};
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{IrEditor, Refusal};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Code, Message};
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    BlockIndex, ControlFlow, FunctionIndex, Handle, IdOperand, Instruction, Module, Place, Point, Type,
};

/// What a copied instruction counts as, against the limit on the work for one function.
const COPY_STEPS: usize = 10;

/// Also makes a sampled image again in each other block that uses it.
pub(in crate::legalize) fn restore_dominance(
    editor: &mut IrEditor<'_>,
    function: FunctionIndex,
    phi_types: &PhiTypes,
) -> Result<(), Refusal> {
    let mut blocks = editor.blocks(function);
    let phis =
        Phis::new(editor.module, ControlFlow::of(editor.module, function), &blocks, Lifetime::OneIteration);
    let mut repair =
        Repair { editor, function, phi_types, phis, uses: Vec::new(), copies: HashMap::default() };
    for (block, contents) in blocks.iter() {
        for handle in contents.code() {
            let reads = repair.editor.module.reads(function, block, handle);
            let broken =
                reads.filter(|&(used, point)| repair.unusable_definition(used.id, point.block()).is_some());
            for (used, point) in collect_vec(broken) {
                repair.fix_use(used, point)?;
            }
        }
    }
    let Repair { editor, mut phis, mut uses, .. } = repair;
    if uses.is_empty() && phis.after_phis.is_empty() {
        return Ok(());
    }
    sort_by_key(&mut uses, |(used, _)| used.id);
    for reads in uses.chunk_by(|(a, _), (b, _)| a.id == b.id) {
        let name = reads[0].0.id;
        let Some(definition) = editor.module.definition(name) else { continue };
        let Some(home) = editor.module.outline().block_of(definition.handle) else { continue };
        let Some(IdOperand { id: type_id, .. }) = definition.result_type() else { continue };
        let variable = SsaVariable { name, type_id, span: definition.span(), assignments: &[(home, name)] };
        let points = collect_vec(reads.iter().map(|&(_, point)| point));
        for ((used, _), value) in reads.iter().zip(phis.values(editor, &variable, &points)?) {
            editor.module.set_id(used.place, value);
        }
    }
    phis.insert_into(editor.module, &mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}

struct Repair<'a, 'm> {
    editor: &'a mut IrEditor<'m>,
    function: FunctionIndex,
    phi_types: &'a PhiTypes,
    phis: Phis,
    /// The uses that get their value through phis.
    uses: Vec<(IdOperand, Point)>,
    /// The values that have been computed again at the start of a block.
    copies: HashMap<(BlockIndex, Id), Id>,
}

impl Repair<'_, '_> {
    /// The definition of an id, if `block` cannot use its result.
    fn unusable_definition(&self, id: Id, block: BlockIndex) -> Option<Instruction<'_>> {
        let module = &*self.editor.module;
        let dominators = self.phis.dominators();
        let definition = module.definition(id).filter(|definition| definition.result_type().is_some())?;
        let home = module.outline().block_of(definition.handle).filter(|&home| home != block)?;
        let is_usable = !dominators.is_reachable(block) || dominators.dominates(home, block);
        let is_local = module.outline().function_of(definition.handle) == Some(self.function);
        (is_local && (!is_usable || definition.opcode() == op::SampledImage)).then_some(definition)
    }

    /// Leaves the use to a phi, or else copies its definition into its block and fixes the copy's operands in turn.
    fn fix_use(&mut self, first: IdOperand, first_point: Point) -> Result<(), Refusal> {
        enum Step {
            Fix(IdOperand, Point),
            /// The copy's operands have been fixed, so it can follow the copies that it uses.
            Insert(Handle),
        }
        let block = first_point.block();
        let mut pending = vec![Step::Fix(first, first_point)];
        while let Some(step) = pending.pop() {
            let (used, point) = match step {
                Step::Fix(used, point) => (used, point),
                Step::Insert(copy) => {
                    self.phis.after_phis.push((block, copy));
                    continue;
                }
            };
            let Some(definition) = self.unusable_definition(used.id, block) else { continue };
            let Some(result_type) = definition.result_type() else { continue };
            let support = self.phi_types.of_type(result_type.id);
            let is_copied = definition.opcode() == op::SampledImage
                || support != PhiSupport::Allowed && is_pure(self.editor.module, definition);
            if !is_copied && support == PhiSupport::Forbidden {
                return Err(self.refuse(definition, first.place));
            } else if !is_copied {
                self.uses.push((used, point));
                continue;
            }
            if !self.copies.contains_key(&(block, used.id)) {
                let original = definition.handle;
                let span = definition.span();
                self.phis.spend(COPY_STEPS, span)?;
                let copy = self.editor.module.duplicate(original);
                let id = self.editor.derive_id(used.id, Inheritance::All);
                let result = self.editor.module.get(copy).result_place();
                self.editor.module.set_id(result, id);
                self.copies.insert((block, used.id), id);
                pending.push(Step::Insert(copy));
                for operand in self.editor.module.get(copy).used_ids() {
                    pending.push(Step::Fix(operand, Point::Start(block)));
                }
            }
            self.editor.module.set_id(used.place, self.copies[&(block, used.id)]);
        }
        Ok(())
    }

    fn refuse(&self, definition: Instruction<'_>, used_at: Place) -> Refusal {
        let source = self.editor.source();
        let name = definition.result().map(|id| source.name(id)).unwrap_or_default();
        let reason = format!("the result of `{}` cannot be made again", definition.name());
        let text = format!("once the control flow is structured, {name} cannot get to this use");
        let message = Message::new(text)
            .related(source.result_span(definition), reason)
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
            matches!(pointer_type, Some(Type::Pointer { storage_class: StorageClass::UniformConstant, .. }))
        }
        op::CopyObject | op::Select | op::Undef | op::CompositeExtract => true,
        op::Image | op::ImageTexelPointer | op::ConvertUToAccelerationStructureKHR => true,
        _ => instruction.name().contains("AccessChain"),
    }
}
