//! Turns the variables that [`Promotable`] lists into values.
//!
//! A variable is one value, however many parts it has. A store to a part inserts into that value, and a load extracts from it.

use foldhash::HashMap;

use super::dominance::after_phis;
use super::phis::{Lifetime, Phis, SsaVariable};
use super::promotable::{FunctionVariables, Pointer, Promotable, VariableIndex};
use crate::diagnostic::Span;
use crate::grammar::{WordKind, op};
use crate::id::{Id, IdNumber};
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Editor, Refusal};
use crate::lookup::{DenseMap, Key};
use crate::module::analysis::{ControlFlow, Point};
use crate::module::{Block, BlockIndex, FunctionIndex, Handle, Origin};

pub(in crate::legalize) fn promote(
    editor: &mut Editor<'_>,
    function: FunctionIndex,
    promotable: &Promotable,
) -> Result<(), Refusal> {
    let variables = &promotable.functions[function];
    if variables.candidates.values().iter().all(|it| it.stays) {
        return Ok(());
    }
    let mut blocks = editor.blocks(function);
    let histories = variables.candidates.keys().map(|_| History::default()).collect();
    let mut promotion = Promotion { editor, variables, promotable, histories, loads: Vec::new() };
    let mut body = Vec::new();
    for block in blocks.keys() {
        blocks[block].body.drain(..).for_each(|handle| promotion.rewrite(block, handle, &mut body));
        blocks[block].body.append(&mut body);
    }
    if promotion.histories.values().iter().any(|it| !it.stand_ins.is_empty()) {
        promotion.connect_blocks(&mut blocks)?;
    }
    promotion.replace_loads(&mut blocks);
    editor.set_blocks(function, blocks);
    Ok(())
}

/// What happens to one variable, in the order of the code.
#[derive(Default)]
struct History {
    assignments: Vec<(BlockIndex, Id)>,
    /// The blocks that read it before they assign it, each with an id that stands in for that value.
    stand_ins: Vec<(BlockIndex, Id)>,
}

struct Promotion<'a, 'm> {
    editor: &'a mut Editor<'m>,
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
        let pointer = match instruction.opcode() {
            op::Load | op::Store | op::LifetimeStart | op::LifetimeStop => {
                instruction.id_arguments().next().map(|it| it.id)
            }
            op::ExtInst => instruction.id_arguments().nth(1).map(|it| it.id),
            op::Variable | op::AccessChain | op::InBoundsAccessChain | op::CopyObject => instruction.result(),
            _ => None,
        };
        let Some(Pointer { variable, indices, .. }) =
            pointer.and_then(|id| self.promotable.pointer(self.variables, id))
        else {
            return body.push(handle);
        };
        let candidate = &self.variables.candidates[*variable];
        match (instruction.opcode(), instruction.result_type().zip(instruction.result())) {
            (op::Variable, _) => self.histories[*variable]
                .assignments
                .extend(instruction.initializer().map(|it| (block, it.id))),
            (op::Load, Some((type_id, result))) => {
                let whole = self.current(block, *variable);
                if indices.is_empty() {
                    body.push(handle);
                    return self.loads.push((*variable, handle, whole));
                }
                body.push(self.editor.add(op::CompositeExtract, span, &[type_id.id, result, whole], indices));
                self.editor.inherit(candidate.id, result, Inheritance::OfTheValue);
            }
            (op::Store, _) => {
                let Some([_, stored]) = instruction.first_ids() else { return };
                let mut value = stored.id;
                if !indices.is_empty() {
                    let whole = self.current(block, *variable);
                    value = self.editor.new_heir(candidate.id, Inheritance::OfTheValue);
                    body.push(self.editor.add(
                        op::CompositeInsert,
                        span,
                        &[candidate.value_type, value, stored.id, whole],
                        indices,
                    ));
                } else if self.is_computed(value) {
                    self.editor.inherit(candidate.id, value, Inheritance::OnlyName);
                }
                self.histories[*variable].assignments.push((block, value));
                body.extend(self.describe(*variable, value, span));
            }
            // At the place of its declaration, the debugger learns of a value that the variable has by then.
            (op::ExtInst, _) => {
                let last = self.histories[*variable].assignments.last().filter(|&&(home, _)| home == block);
                body.extend(
                    last.map(|&(_, value)| value).and_then(|value| self.debug_value(handle, value, span)),
                );
            }
            _ => {}
        }
    }

    /// Whether an instruction of a function gives the value. A constant serves others too, so it takes no variable's name.
    fn is_computed(&self, value: Id) -> bool {
        let module = &*self.editor.module;
        module.definition(value).is_some_and(|it| module.outline().function_of(it.handle).is_some())
    }

    fn current(&mut self, block: BlockIndex, variable: VariableIndex) -> Id {
        let History { assignments, stand_ins } = &mut self.histories[variable];
        match [assignments.last().copied(), stand_ins.last().copied()]
            .into_iter()
            .flatten()
            .find(|&(home, _)| home == block)
        {
            Some((_, value)) => value,
            None => {
                let stand_in = self.editor.module.add_id(IdNumber::default(), None);
                stand_ins.push((block, stand_in));
                stand_in
            }
        }
    }

    fn describe(&mut self, variable: VariableIndex, value: Id, span: Span) -> Vec<Handle> {
        let declarations = &self.variables.candidates[variable].declarations;
        declarations.iter().filter_map(|&declaration| self.debug_value(declaration, value, span)).collect()
    }

    /// A `DebugValue` takes the operands of a `DebugDeclare`, with the value in the variable's place.
    /// In the set `DebugInfo` it names no variable, and so is of no use.
    fn debug_value(&mut self, declaration: Handle, value: Id, span: Span) -> Option<Handle> {
        let declaration = self.editor.module.get(declaration);
        let number =
            declaration.extended_set().filter(|set| set.name() != "DebugInfo")?.by_name(b"DebugValue")?.value;
        let (type_id, import) = (declaration.result_type()?.id, declaration.extended_import()?.id);
        let mut operands = Vec::from_iter(declaration.id_arguments().map(|it| it.id));
        const VARIABLE: usize = 1;
        operands[VARIABLE] = value;
        let result = self.editor.new_id(None);
        let mut draft = self.editor.module.draft(op::ExtInst);
        draft.push_id(WordKind::ResultType, type_id);
        draft.push_id(WordKind::Result, result);
        draft.push_id(WordKind::Id, import);
        draft.push(WordKind::Extended, &[number]);
        operands.into_iter().for_each(|id| draft.push_id(WordKind::Id, id));
        Some(draft.add(Origin::ImpliedBy(span)))
    }

    /// Finds the value of each stand-in, and adds the phis that this takes, with their debug information.
    fn connect_blocks(&mut self, blocks: &mut DenseMap<BlockIndex, Block>) -> Result<(), Refusal> {
        let mut phis =
            Phis::new(self.editor, ControlFlow::of(self.editor.module, self.variables.function), blocks);
        let mut described = HashMap::<_, Vec<_>>::default();
        for (index, candidate) in self.variables.candidates.iter() {
            let History { assignments, stand_ins } = std::mem::take(&mut self.histories[index]);
            let span = self.editor.module.definition(candidate.id).map(|it| it.span()).unwrap_or_default();
            let (name, type_id) = (candidate.id, candidate.value_type);
            let variable = SsaVariable {
                name,
                type_id,
                span,
                assignments: &assignments,
                lifetime: Lifetime::WholeFunction,
            };
            let (phis_before, reads) =
                (phis.made.len(), Vec::from_iter(stand_ins.iter().map(|&(block, _)| Point::Start(block))));
            let values = phis.values(self.editor, &variable, &reads)?;
            stand_ins
                .iter()
                .zip(values)
                .for_each(|(&(_, stand_in), value)| self.editor.replace(stand_in, value));
            for &(block, phi) in
                phis.made[phis_before..].iter().filter(|_| !candidate.declarations.is_empty())
            {
                let value = self.editor.module.get(phi).result();
                described
                    .entry(block)
                    .or_default()
                    .extend(value.into_iter().flat_map(|value| self.describe(index, value, span)));
            }
        }
        phis.insert_into(blocks);
        for (block, descriptions) in described {
            let body = &mut blocks[block].body;
            let start = after_phis(self.editor.module, body);
            body.splice(start..start, descriptions);
        }
        Ok(())
    }

    /// A load stays, as a copy, only where it has a decoration that the value lacks.
    fn replace_loads(mut self, blocks: &mut DenseMap<BlockIndex, Block>) {
        let mut copies = HashMap::default();
        for (variable, handle, read) in std::mem::take(&mut self.loads) {
            let load = self.editor.module.get(handle);
            let Some((type_id, result)) = load.result_type().zip(load.result()) else { continue };
            // A load stands after what it reads, so the loads before it have been replaced.
            let (value, variable) = (self.editor.replacement(read), self.variables.candidates[variable].id);
            let module = &*self.editor.module;
            let known = |id: Id| self.promotable.qualities.values().get(id.index()).copied();
            let qualities = |id| known(id).or_else(|| known(module.original(id))).unwrap_or(0);
            if (qualities(result) | qualities(variable)) & !qualities(value) != 0 {
                copies.insert(
                    handle,
                    self.editor.add(op::CopyObject, load.span(), &[type_id.id, result, value], &[]),
                );
                self.editor.inherit(variable, result, Inheritance::OfTheValue);
            } else {
                self.editor.replace(result, value);
                if self.is_computed(value) {
                    self.editor.inherit(result, value, Inheritance::OnlyName);
                }
            }
        }
        for block in blocks.values_mut() {
            block.body.retain_mut(|handle| {
                *handle = copies.get(handle).copied().unwrap_or(*handle);
                self.editor.module.get(*handle).result().is_none_or(|id| self.editor.replacement(id) == id)
            });
            block.handles().for_each(|handle| self.editor.use_replacements(handle));
        }
    }
}
