//! Turns the variables that [`Promotable`] lists into values.
//!
//! A variable is one value, however many parts it has. A store to a part inserts into that value, and a load extracts from it.

use foldhash::HashMap;

use super::phis::{Lifetime, Phis, SsaVariable};
use super::promotable::{FunctionVariables, Pointer, Promotable, VariableIndex};
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Blocks, IrEditor, Refusal};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{DebugInfo, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{BlockIndex, ControlFlow, FunctionIndex, Handle, Instruction, Point, terms};

pub(in crate::legalize) fn promote(
    editor: &mut IrEditor<'_>,
    function: FunctionIndex,
    promotable: &Promotable,
) -> Result<(), Refusal> {
    let variables = &promotable.functions[function];
    if variables.candidates.values().iter().all(|variable| variable.stays) {
        return Ok(());
    }
    let mut blocks = editor.blocks(function);
    let histories = DenseMap::filled(variables.candidates.len(), History::default());
    let mut promotion = Promotion { editor, variables, promotable, histories, loads: Vec::new() };
    for block in blocks.keys() {
        let mut body = Vec::with_capacity(blocks[block].body.len());
        for &handle in &blocks[block].body {
            promotion.rewrite(block, handle, &mut body);
        }
        blocks[block].body = body;
    }
    if promotion.histories.values().iter().any(|history| !history.placeholders.is_empty()) {
        promotion.connect_blocks(&mut blocks)?;
    }
    promotion.replace_loads(&mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}

/// What happens to one variable, in the order of the code.
#[derive(Clone, Default)]
struct History {
    assignments: Vec<(BlockIndex, Id)>,
    /// The blocks that read it before they assign it, each with a placeholder id for its value at the block's start.
    placeholders: Vec<(BlockIndex, Id)>,
}

struct Promotion<'a, 'm> {
    editor: &'a mut IrEditor<'m>,
    variables: &'a FunctionVariables,
    promotable: &'a Promotable,
    histories: DenseMap<VariableIndex, History>,
    /// The loads of whole variables, each with the value that it reads.
    loads: Vec<(VariableIndex, Handle, Id)>,
}

impl Promotion<'_, '_> {
    /// Adds what becomes of an instruction to `body`.
    fn rewrite(&mut self, block: BlockIndex, handle: Handle, body: &mut Vec<Handle>) {
        let instruction = self.editor.module.get(handle);
        let span = instruction.span();
        let argument = |position| instruction.id_arguments().nth(position).map(|operand| operand.id);
        let pointer = match instruction.opcode() {
            op::Load | op::Store | op::LifetimeStart | op::LifetimeStop => argument(0),
            op::ExtInst => argument(1),
            op::Variable | op::AccessChain | op::InBoundsAccessChain | op::CopyObject => instruction.result(),
            _ => None,
        };
        let pointer = pointer.and_then(|id| self.promotable.pointer(self.variables, id));
        let Some(&Pointer { variable, ref indices, .. }) = pointer else { return body.push(handle) };
        let candidate = &self.variables.candidates[variable];
        let assignments = &mut self.histories[variable].assignments;
        match (instruction.opcode(), instruction.result_type().zip(instruction.result())) {
            (op::Variable, _) => assignments.extend(instruction.initializer().map(|value| (block, value.id))),
            (op::Load, Some((type_id, result))) => {
                let whole = self.current(block, variable);
                if indices.is_empty() {
                    body.push(handle);
                    return self.loads.push((variable, handle, whole));
                }
                let operands = terms![type_id.id, result, whole, &indices[..]];
                body.push(self.editor.create(op::CompositeExtract, span, operands));
                self.editor.inherit(candidate.id, result, Inheritance::Value);
            }
            (op::Store, _) => {
                let Some(stored) = argument(1) else { return };
                let mut value = stored;
                if !indices.is_empty() {
                    let whole = self.current(block, variable);
                    value = self.editor.derive_id(candidate.id, Inheritance::Value);
                    let operands = terms![candidate.value_type, value, stored, whole, &indices[..]];
                    body.push(self.editor.create(op::CompositeInsert, span, operands));
                } else if self.editor.is_computed(value) {
                    self.editor.inherit(candidate.id, value, Inheritance::Name);
                }
                self.histories[variable].assignments.push((block, value));
                for &declaration in &candidate.declarations {
                    body.extend(self.debug_value(declaration, value, span));
                }
            }
            // A `DebugDeclare` becomes a `DebugValue` if its block has assigned the variable by then.
            (op::ExtInst, _) => {
                if let Some(&(_, value)) = assignments.last().filter(|&&(home, _)| home == block) {
                    body.extend(self.debug_value(handle, value, span));
                }
            }
            _ => {}
        }
    }

    /// The value that a variable has after the part of `block` that has been rewritten.
    fn current(&mut self, block: BlockIndex, variable: VariableIndex) -> Id {
        let History { assignments, placeholders } = &mut self.histories[variable];
        let mut latest = assignments.last().into_iter().chain(placeholders.last());
        if let Some(&(_, value)) = latest.find(|&&(home, _)| home == block) {
            return value;
        }
        let placeholder = self.editor.module.add_id(IdNumber::default(), None);
        placeholders.push((block, placeholder));
        placeholder
    }

    /// A `DebugValue` takes the operands of a `DebugDeclare`, with the value in the variable's place.
    /// In the set `DebugInfo` it names no variable, and so is of no use.
    fn debug_value(&mut self, declaration: Handle, value: Id, span: Span) -> Option<Handle> {
        let declaration = self.editor.module.get(declaration);
        if declaration.extended_set()?.name() == "DebugInfo" {
            return None;
        }
        let type_id = declaration.result_type()?.id;
        let import = declaration.extended_import()?.id;
        let mut operands = collect_vec(declaration.id_arguments().map(|operand| operand.id));
        const VARIABLE: usize = 1;
        operands[VARIABLE] = value;
        let result = self.editor.new_id(None);
        let operands = terms![type_id, result, import, DebugInfo::DebugValue, &operands[..]];
        Some(self.editor.create(op::ExtInst, span, operands))
    }

    /// Finds the value of each placeholder, and adds the phis that this takes, with their debug information.
    fn connect_blocks(&mut self, blocks: &mut Blocks) -> Result<(), Refusal> {
        let flow = ControlFlow::of(self.editor.module, self.variables.function);
        let mut phis = Phis::new(self.editor.module, flow, blocks, Lifetime::WholeFunction);
        for (index, candidate) in self.variables.candidates.iter() {
            let History { assignments, placeholders } = &std::mem::take(&mut self.histories[index]);
            let span = self.editor.module.definition(candidate.id).map(Instruction::span).unwrap_or_default();
            let variable =
                SsaVariable { name: candidate.id, type_id: candidate.value_type, span, assignments };
            let phis_before = phis.added.len();
            let reads = collect_vec(placeholders.iter().map(|&(block, _)| Point::Start(block)));
            let values = phis.values(self.editor, &variable, &reads)?;
            for (position, &value) in values.iter().enumerate() {
                self.editor.replace(placeholders[position].1, value);
            }
            for &(block, phi) in &phis.added[phis_before..] {
                let Some(value) = self.editor.module.get(phi).result() else { continue };
                for &declaration in &candidate.declarations {
                    let Some(debug) = self.debug_value(declaration, value, span) else { continue };
                    phis.after_phis.push((block, debug));
                }
            }
        }
        phis.insert_into(self.editor.module, blocks);
        Ok(())
    }

    /// A load stays, as a copy, only where it has a decoration that the value lacks.
    fn replace_loads(mut self, blocks: &mut Blocks) {
        let mut copies = HashMap::default();
        for (variable, handle, read) in std::mem::take(&mut self.loads) {
            let load = self.editor.module.get(handle);
            let Some((type_id, result)) = load.result_type().zip(load.result()) else { continue };
            // A load stands after what it reads, so the loads before it have been replaced.
            let value = self.editor.replacement(read);
            let variable = self.variables.candidates[variable].id;
            let module = &*self.editor.module;
            let known = |id: Id| self.promotable.value_decorations.values().get(id.index()).copied();
            let bits = |id| known(id).or_else(|| known(module.original(id))).unwrap_or(0);
            if (bits(result) | bits(variable)) & !bits(value) != 0 {
                let span = load.span();
                let copy = self.editor.create(op::CopyObject, span, terms![type_id.id, result, value]);
                copies.insert(result, copy);
                self.editor.inherit(variable, result, Inheritance::Value);
            } else {
                self.editor.replace(result, value);
                if self.editor.is_computed(value) {
                    self.editor.inherit(result, value, Inheritance::Name);
                }
            }
        }
        for block in blocks.values_mut() {
            block.body.retain_mut(|handle| {
                let Some(id) = self.editor.module.get(*handle).result() else { return true };
                *handle = copies.get(&id).copied().unwrap_or(*handle);
                self.editor.replacement(id) == id
            });
            for handle in block.handles() {
                self.editor.use_replacements(handle);
            }
        }
    }
}
