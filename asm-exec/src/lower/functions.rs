//! Functions, blocks, branches and calls.
//!
//! No function calls itself, so each has registers of its own and a call needs no stack of values. A function with one call
//! takes its arguments as they are, as if it were inlined.

use std::mem;

use foldhash::{HashMap, HashSet};

use super::operands::Operands;
use super::order::{Layout, Node};
use super::values::Word;
use super::{Lowered, Lowering, Outcome, malformed, refuse};
use crate::code::{Edge, Flow, Label, Move, Operation};
use crate::finding::Forbidden;
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::{literal_bits, low_bits};
use spirv_asm_ir::{BlockIndex, CallGraph, FunctionIndex, Instruction};

#[derive(Default)]
pub(super) struct Callee {
    /// The calls of it in the functions that the entry point reaches.
    calls: usize,
    /// Set at the first call that is lowered.
    start: Option<Label>,
    /// The registers in which it returns its value.
    result: Vec<Word>,
}

/// The function that is being lowered.
struct Body {
    function: FunctionIndex,
    layout: Layout,
    /// The labels of each block and of its latch.
    labels: DenseMap<BlockIndex, [Label; 2]>,
    /// For an edge, each phi of its target with the value that it takes.
    phis: HashMap<(BlockIndex, BlockIndex), Vec<(Id, Id)>>,
}

impl Body {
    fn label(&self, node: Node) -> Label {
        match node {
            Node::Block(block) => self.labels[block][0],
            Node::Latch(header) => self.labels[header][1],
        }
    }
}

impl<'m> Lowering<'m> {
    pub(super) fn function_named(&self, id: Id) -> Lowered<FunctionIndex> {
        self.module.outline().function_named(self.module, id).ok_or_else(malformed)
    }

    /// Counts the calls of each function, and refuses recursion.
    pub(super) fn find_callees(&mut self, entry: FunctionIndex) -> Lowered<()> {
        let graph = CallGraph::of(self.module);
        self.callees.insert(entry, Callee { calls: 1, ..Callee::default() });
        let mut path = vec![(entry, graph.callees(entry).iter())];
        let mut on_path = HashSet::from_iter([entry]);
        while let Some((caller, rest)) = path.last_mut() {
            let Some(&function) = rest.next() else {
                on_path.remove(caller);
                path.pop();
                continue;
            };
            if on_path.contains(&function) {
                self.current = self.module.outline().functions[function].definition().unwrap_or(self.current);
                return refuse("a function that calls itself");
            }
            let callee = self.callees.entry(function).or_default();
            callee.calls += 1;
            if callee.calls == 1 {
                on_path.insert(function);
                path.push((function, graph.callees(function).iter()));
            }
        }
        Ok(())
    }

    pub(super) fn parameters(&self, function: FunctionIndex) -> Vec<Id> {
        self.module.outline().functions[function]
            .parameters(self.module)
            .filter_map(Instruction::result)
            .collect()
    }

    /// The label of a function, which is then going to be lowered.
    pub(super) fn start_of(&mut self, function: FunctionIndex) -> Lowered<Label> {
        if let Some(start) = self.callees.get(&function).ok_or_else(malformed)?.start {
            return Ok(start);
        }
        let outline = &self.module.outline().functions[function];
        let definition = self.module.get(outline.definition().ok_or_else(malformed)?);
        if outline.blocks.is_empty() {
            let linkage = definition
                .result()
                .and_then(|id| self.launch.decorations.find(id, Decoration::LinkageAttributes));
            let name = linkage.and_then(|linkage| linkage.annotation.text()).unwrap_or_default();
            return refuse(format!("a call of `{name}`, which is imported"));
        }
        let start = self.new_label();
        let result =
            self.new_words(self.types.word_count(definition.result_type().ok_or_else(malformed)?.id)?);
        self.spend(result.len())?;
        self.callees
            .entry(function)
            .and_modify(|callee| *callee = Callee { start: Some(start), result, ..*callee });
        self.pending.push(function);
        Ok(start)
    }

    /// The registers of a phi, or of a parameter that several calls pass.
    fn own_registers(&mut self, id: Id) -> Lowered<Vec<Word>> {
        if self.values[id].is_none() {
            let words = self.new_words(self.types.word_count(self.type_of(id)?)?);
            self.define(id, words)?;
        }
        Ok(self.value(id)?.to_vec())
    }

    pub(super) fn call(&mut self, operands: &Operands<'m>) -> Outcome {
        if operands.opcode != op::FunctionCall {
            return Ok(None);
        }
        let function = self.function_named(operands.id(0)?)?;
        let start = self.start_of(function)?;
        let is_only_call = self.callees[&function].calls == 1;
        let parameters = self.parameters(function);
        if parameters.len() + 1 != operands.ids.len() || self.is_in_prologue {
            return Err(malformed());
        }
        for (&parameter, argument) in parameters.iter().zip(&operands.ids[1..]) {
            if is_only_call {
                self.strides.extend(self.strides.get(&argument.id).map(|&strides| (parameter, strides)));
                let words = self.words_of_id(argument.id)?.to_vec();
                self.define(parameter, words)?;
            } else {
                let words = self.value(argument.id)?;
                let registers = self.own_registers(parameter)?;
                self.copy(&words, &registers)?;
            }
        }
        self.emit(Operation::Flow(Flow::Call(start)));
        self.forget_variables();
        let returned = self.callees[&function].result.clone();
        if is_only_call {
            return Ok(Some(returned));
        }
        let result = self.new_words(returned.len());
        self.copy(&returned, &result)?;
        Ok(Some(result))
    }

    pub(super) fn function(&mut self, function: FunctionIndex) -> Lowered<()> {
        let module = self.module;
        let blocks = &module.outline().functions[function].blocks;
        let mut body = Body {
            function,
            layout: Layout::of(module, function, self.modes.is_kernel),
            labels: DenseMap::default(),
            phis: HashMap::default(),
        };
        for (block, code) in blocks.iter() {
            body.labels.push([self.new_label(), self.new_label()]);
            for phi in module.each(&code.body).filter(|instruction| instruction.opcode() == op::Phi) {
                for incoming in phi.incoming() {
                    let parent = incoming
                        .parent
                        .and_then(|parent| module.outline().block_named(module, function, parent.id));
                    let (parent, id) = parent.zip(phi.result()).ok_or_else(malformed)?;
                    body.phis.entry((parent, block)).or_default().push((id, incoming.value.id));
                }
            }
        }

        // Calls that are lowered later must still find the registers of the parameters that are passed by value.
        self.current = module.outline().functions[function].definition().ok_or_else(malformed)?;
        let parameters =
            Vec::from_iter(self.parameters(function).into_iter().map(|id| (id, self.values[id].clone())));
        self.start_alias_group(function);
        // Only a kernel's pointer to a variable can outlive its function.
        let can_dangle =
            self.launch.detectors.undefined_behavior && self.modes.is_kernel && function != self.entry;
        self.checking.is_alive = can_dangle.then(|| self.new_registers(1));
        self.set_alive(true)?;
        self.copy_parameters_by_value(function)?;
        let preamble = mem::take(&mut self.block).operations;
        let start = self.start_of(function)?;
        self.place(start, preamble);

        let mut lowered = HashMap::default();
        for &block in &body.layout.dominators.reverse_post_order {
            self.lower_block(&body, block)?;
            lowered.insert(block, mem::take(&mut self.block).operations);
        }
        for &node in &body.layout.order {
            let operations = match node {
                Node::Block(block) => lowered.remove(&block).ok_or_else(malformed)?,
                Node::Latch(header) => {
                    let edge = Edge { target: body.label(Node::Block(header)), moves: Vec::new() };
                    vec![(Operation::Flow(Flow::Jump(edge)), blocks[header].label.ok_or_else(malformed)?)]
                }
            };
            self.place(body.label(node), operations);
        }
        for (id, words) in parameters {
            self.values[id] = words;
        }
        Ok(())
    }

    fn set_alive(&mut self, is_alive: bool) -> Lowered<()> {
        let Some(register) = self.checking.is_alive else { return Ok(()) };
        self.copy(&[Word::Constant(is_alive.into())], &[Word::Register(register)])
    }

    fn lower_block(&mut self, body: &Body, block: BlockIndex) -> Lowered<()> {
        let code = &self.module.outline().functions[body.function].blocks[block];
        for handle in code.label.iter().chain(&code.body).copied() {
            self.current = handle;
            let instruction = self.module.get(handle);
            match instruction.opcode() {
                op::Label | op::SelectionMerge | op::LoopMerge | op::LoopControlINTEL => {}
                op::Phi => _ = self.own_registers(instruction.result().ok_or_else(malformed)?)?,
                _ => self.instruction(instruction)?,
            }
            self.probes_after(handle)?;
        }
        self.current = code.terminator.ok_or_else(malformed)?;
        let flow = self.terminator(body, block, self.module.get(self.current))?;
        if let Flow::Return = flow {
            self.set_alive(false)?;
        }
        self.emit(Operation::Flow(flow));
        Ok(())
    }

    fn terminator(&mut self, body: &Body, block: BlockIndex, instruction: Instruction<'m>) -> Lowered<Flow> {
        let operands = self.operands(instruction)?;
        Ok(match instruction.opcode() {
            op::Branch => Flow::Jump(self.edge(body, block, operands.id(0)?)?),
            op::BranchConditional => {
                let condition = self.number(operands.id(0)?)?.low;
                let edges =
                    [self.edge(body, block, operands.id(1)?)?, self.edge(body, block, operands.id(2)?)?];
                Flow::Branch { condition: self.register(condition), edges: Box::new(edges) }
            }
            op::Switch => {
                let selector = self.numbers(operands.id(0)?)?;
                let mut edges = vec![self.edge(body, block, operands.id(1)?)?];
                let mut positions = HashMap::from_iter([(operands.id(1)?, 0)]);
                let mut cases = Vec::new();
                for (literal, label) in instruction.cases() {
                    let position = *positions.entry(label.id).or_insert(edges.len());
                    if position == edges.len() {
                        edges.push(self.edge(body, block, label.id)?);
                    }
                    cases.push((low_bits(literal_bits(literal.words), selector.width()), position));
                }
                cases.sort_by_key(|&(value, _)| value);
                cases.dedup_by_key(|&mut (value, _)| value);
                Flow::Switch { selector: self.pair(selector.first()), cases, edges }
            }
            op::Return => Flow::Return,
            op::ReturnValue => {
                let value = self.value(operands.id(0)?)?;
                self.copy(&value, &self.callees[&body.function].result.clone())?;
                Flow::Return
            }
            op::Unreachable => {
                self.forbid(Word::Constant(1), Forbidden::Unreachable);
                Flow::Exit
            }
            _ => return refuse(format!("`{}`", instruction.name())),
        })
    }

    fn edge(&mut self, body: &Body, from: BlockIndex, label: Id) -> Lowered<Edge> {
        let to =
            self.module.outline().block_named(self.module, body.function, label).ok_or_else(malformed)?;
        let mut moves = Vec::new();
        for &(phi, value) in body.phis.get(&(from, to)).into_iter().flatten() {
            let words = self.value(value)?;
            let registers = self.own_registers(phi)?;
            moves.extend(self.moves(&words, &registers)?);
        }
        // The phis take their values at once, so one that an earlier move overwrites is set aside first.
        let mut written = HashSet::default();
        let mut saves = Vec::new();
        for copy in &mut moves {
            if written.contains(&copy.from) {
                let aside = self.new_registers(1);
                saves.push(Move { from: mem::replace(&mut copy.from, aside), to: aside });
            }
            written.insert(copy.to);
        }
        saves.extend(moves);
        Ok(Edge { target: body.label(body.layout.target(from, to)), moves: saves })
    }
}
