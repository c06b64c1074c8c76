//! Rewrites a module so that each id is defined once and dominates its uses. It shares no code with the legalizer.
//!
//! An id that may break either rule gets a `Function` variable, which is stored at each definition and loaded at each use.

use std::collections::{HashMap, HashSet};
use std::mem;

use rspirv::dr::{Block, Function, Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

/// Every function with a body gains a first block, which nothing branches to.
pub fn demote(module: &mut Module) {
    let mut defined = HashSet::new();
    let results = module.all_inst_iter().filter_map(|instruction| instruction.result_id);
    let reassigned = HashSet::from_iter(results.filter(|&id| !defined.insert(id)));
    let mut functions = mem::take(&mut module.functions);
    for function in functions.iter_mut().filter(|function| !function.blocks.is_empty()) {
        let demoted = ids_to_demote(function, &reassigned);
        Demotion { module, variables: HashMap::new() }.rewrite(function, demoted);
    }
    module.functions = functions;
}

pub fn new_id(module: &mut Module) -> Word {
    let header = module.header.as_mut().expect("a loaded module has a header");
    header.bound += 1;
    header.bound - 1
}

pub fn store(pointer: Word, value: Word) -> Instruction {
    Instruction::new(Op::Store, None, None, vec![Operand::IdRef(pointer), Operand::IdRef(value)])
}

/// With their types, in the order of their definitions. An id stays if it is defined once, and each use follows that
/// definition in its own block or the definition is in the first block.
fn ids_to_demote(function: &Function, reassigned: &HashSet<Word>) -> Vec<(Word, Word)> {
    let mut everywhere =
        HashSet::<Word>::from_iter(function.parameters.iter().filter_map(|one| one.result_id));
    let mut demoted = reassigned.clone();
    for (position, block) in function.blocks.iter().enumerate() {
        let mut in_block = HashSet::new();
        for instruction in &block.instructions {
            let is_phi = instruction.class.opcode == Op::Phi;
            let used = instruction.operands.iter().filter_map(Operand::id_ref_any);
            demoted.extend(used.filter(|id| !everywhere.contains(id) && (is_phi || !in_block.contains(id))));
            in_block.extend(instruction.result_id);
        }
        if position == 0 {
            everywhere.extend(in_block);
        }
    }
    let code = function.blocks.iter().flat_map(|block| &block.instructions);
    let values = function.parameters.iter().chain(code).filter_map(|one| one.result_id.zip(one.result_type));
    values.filter(|(id, _)| demoted.remove(id)).collect()
}

struct Demotion<'m> {
    module: &'m mut Module,
    /// For each demoted id, its variable and its type. A result of the type `void` has no variable.
    variables: HashMap<Word, Option<(Word, Word)>>,
}

impl Demotion<'_> {
    fn rewrite(&mut self, function: &mut Function, demoted: Vec<(Word, Word)>) {
        let mut start = Vec::new();
        for (id, type_id) in demoted {
            let variable = self.declare(type_id, &mut start);
            self.variables.insert(id, variable.map(|variable| (variable, type_id)));
        }
        start.extend(function.parameters.iter_mut().filter_map(|parameter| self.rename_result(parameter)));

        // A phi reads its values at the end of each parent.
        let mut loads_for_phis = HashMap::<_, Vec<_>>::new();
        let code = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for phi in code.filter(|instruction| instruction.class.opcode == Op::Phi) {
            for [value, parent] in phi.operands.as_chunks_mut().0 {
                loads_for_phis.entry(parent.id_ref_any()).or_default().extend(self.load(value));
            }
        }
        for block in &mut function.blocks {
            let loads = loads_for_phis.remove(&block.label_id()).unwrap_or_default();
            self.rewrite_block(block, loads);
        }

        let first = function.blocks[0].label_id().map(Operand::IdRef);
        start.push(Instruction::new(Op::Branch, None, None, Vec::from_iter(first)));
        let label = Instruction::new(Op::Label, None, Some(new_id(self.module)), Vec::new());
        function.blocks.insert(0, Block { label: Some(label), instructions: start });
    }

    fn rewrite_block(&mut self, block: &mut Block, loads_for_phis: Vec<Instruction>) {
        let is_phi = |instruction: &Instruction| instruction.class.opcode == Op::Phi;
        let (mut code, mut others): (Vec<_>, Vec<_>) = block.instructions.drain(..).partition(is_phi);
        let stores = Vec::from_iter(code.iter_mut().filter_map(|phi| self.rename_result(phi)));
        code.extend(stores);

        let mut terminator = others.pop().expect("a loaded block has a terminator");
        let is_merge = |one: &mut Instruction| matches!(one.class.opcode, Op::SelectionMerge | Op::LoopMerge);
        let merges = Vec::from_iter(others.extract_if(.., is_merge));
        for mut instruction in others {
            code.extend(instruction.operands.iter_mut().filter_map(|operand| self.load(operand)));
            let store = self.rename_result(&mut instruction);
            code.push(instruction);
            code.extend(store);
        }
        code.extend(loads_for_phis);
        code.extend(terminator.operands.iter_mut().filter_map(|operand| self.load(operand)));
        code.extend(merges);
        code.push(terminator);
        block.instructions = code;
    }

    fn declare(&mut self, type_id: Word, start: &mut Vec<Instruction>) -> Option<Word> {
        let is_void = |one: &Instruction| one.result_id == Some(type_id) && one.class.opcode == Op::TypeVoid;
        if self.module.types_global_values.iter().any(is_void) {
            return None;
        }
        let class = Operand::StorageClass(StorageClass::Function);
        let pointer = new_id(self.module);
        let operands = vec![class.clone(), Operand::IdRef(type_id)];
        self.module.types_global_values.push(Instruction::new(
            Op::TypePointer,
            None,
            Some(pointer),
            operands,
        ));
        let variable = new_id(self.module);
        start.push(Instruction::new(Op::Variable, Some(pointer), Some(variable), vec![class]));
        Some(variable)
    }

    /// If the operand is demoted, makes it the result of the load that is returned.
    fn load(&mut self, operand: &mut Operand) -> Option<Instruction> {
        let id = operand.id_ref_any_mut()?;
        let (variable, type_id) = (*self.variables.get(id)?)?;
        *id = new_id(self.module);
        Some(Instruction::new(Op::Load, Some(type_id), Some(*id), vec![Operand::IdRef(variable)]))
    }

    /// If the result is demoted, gives it a new id with the same decorations, and returns the store of it.
    fn rename_result(&mut self, instruction: &mut Instruction) -> Option<Instruction> {
        let old = instruction.result_id?;
        let variable = *self.variables.get(&old)?;
        let new = new_id(self.module);
        instruction.result_id = Some(new);
        let annotations = &mut self.module.annotations;
        let own = annotations.iter().filter(|one| one.operands.first() == Some(&Operand::IdRef(old)));
        for mut copy in Vec::from_iter(own.cloned()) {
            copy.operands[0] = Operand::IdRef(new);
            annotations.push(copy);
        }
        variable.map(|(variable, _)| store(variable, new))
    }
}
