//! Runs small compute shaders on unsigned integers. It follows the branches as they are, and lets an id be assigned again.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::collections::HashMap;

use rspirv::dr::{Block, Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

const BUFFER_WORDS: usize = 8;
const MOST_BLOCKS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
enum Value {
    /// Computing with it gives the like. A branch on it fails the test.
    Undefined,
    Number(u32),
    Composite(Vec<Value>),
    /// A variable, and the indices of a part.
    Pointer(Word, Vec<u32>),
}

impl Value {
    fn number(&self) -> u32 {
        if let Self::Number(number) = *self { number } else { panic!("{self:?} is used as a number") }
    }

    fn part(&mut self, indices: &[u32]) -> &mut Self {
        indices.iter().fold(self, |whole, &index| {
            if *whole == Self::Undefined {
                *whole = Self::Composite(vec![Self::Undefined; BUFFER_WORDS]);
            }
            if let Self::Composite(parts) = whole {
                &mut parts[index as usize]
            } else {
                panic!("a scalar has no parts")
            }
        })
    }
}

pub struct Run {
    /// The words of the storage buffer.
    pub words: Vec<u32>,
    /// Whether the invocations were in step at each barrier: they had come by the same blocks, but
    /// for those within constructs that they had left by the merge block.
    pub has_uniform_barriers: bool,
}

/// Runs one invocation for each word of the buffer. They take turns at barriers.
pub fn run(words: &[u32]) -> Run {
    let module = rspirv::dr::load_words(words).unwrap();
    let entry = module.entry_points[0].operands[1].unwrap_id_ref();
    let mut invocations =
        Vec::from_iter((0..BUFFER_WORDS as u32).map(|lane| Invocation::new(&module, lane, entry)));
    let (mut shared, mut has_uniform_barriers) = (HashMap::new(), true);
    while invocations.iter().any(|it| !it.frames.is_empty()) {
        for invocation in &mut invocations {
            invocation.memory.extend(shared.drain());
            invocation.run_to_barrier();
            shared
                .extend(invocation.memory.extract_if(|variable, _| invocation.shared.contains_key(variable)));
        }
        let is_done = invocations.iter().all(|it| it.frames.is_empty());
        has_uniform_barriers &= is_done || invocations.iter().all(|it| it.trail == invocations[0].trail);
    }
    let (buffer, _) =
        invocations[0].shared.iter().find(|(_, class)| **class == StorageClass::StorageBuffer).unwrap();
    let buffer = shared.get_mut(buffer).unwrap();
    Run {
        words: (0..BUFFER_WORDS as u32).map(|index| buffer.part(&[0, index]).number()).collect(),
        has_uniform_barriers,
    }
}

struct Frame<'m> {
    block: &'m Block,
    next: usize,
}

struct Invocation<'m> {
    module: &'m Module,
    blocks: HashMap<Word, &'m Block>,
    values: HashMap<Word, Value>,
    memory: HashMap<Word, Value>,
    shared: HashMap<Word, StorageClass>,
    frames: Vec<Frame<'m>>,
    trail: Vec<Word>,
    /// The merge blocks that are still to come, each with the length of the trail at its header.
    merges: Vec<(Word, usize)>,
    steps: usize,
}

impl<'m> Invocation<'m> {
    fn new(module: &'m Module, lane: u32, entry: Word) -> Self {
        let blocks = module
            .functions
            .iter()
            .flat_map(|it| &it.blocks)
            .map(|it| (it.label_id().unwrap(), it))
            .collect();
        let (values, memory, shared) = Default::default();
        let mut invocation = Self {
            module,
            blocks,
            values,
            memory,
            shared,
            frames: Vec::new(),
            trail: Vec::new(),
            merges: Vec::new(),
            steps: 0,
        };
        for declaration in module.types_global_values.iter().filter(|it| it.result_type.is_some()) {
            invocation.step(declaration);
            match declaration.operands.first() {
                Some(Operand::StorageClass(StorageClass::Input)) => {
                    _ = invocation.memory.insert(declaration.result_id.unwrap(), Value::Number(lane))
                }
                Some(&Operand::StorageClass(class)) => {
                    _ = invocation.shared.insert(declaration.result_id.unwrap(), class)
                }
                _ => {}
            }
        }
        invocation.call(entry, Vec::new());
        invocation
    }

    fn call(&mut self, callee: Word, arguments: Vec<Value>) {
        let function = self.module.functions.iter().find(|it| it.def_id() == Some(callee)).unwrap();
        self.values.extend(function.parameters.iter().map(|it| it.result_id.unwrap()).zip(arguments));
        self.frames.push(Frame { block: &function.blocks[0], next: 0 });
    }

    fn run_to_barrier(&mut self) {
        while let Some(frame) = self.frames.last_mut() {
            let instruction = &frame.block.instructions[frame.next];
            frame.next += 1;
            if instruction.class.opcode == Op::ControlBarrier {
                return;
            }
            self.step(instruction);
        }
    }

    fn go_to(&mut self, label: Word) {
        self.steps += 1;
        assert!(self.steps < MOST_BLOCKS, "the shader does not end");
        if let Some(position) = self.merges.iter().position(|&(merge, _)| merge == label) {
            self.trail.truncate(self.merges[position].1);
            self.merges.truncate(position);
        }
        self.trail.push(label);
        let frame = self.frames.last_mut().unwrap();
        let parent = Operand::IdRef(
            std::mem::replace(frame, Frame { block: self.blocks[&label], next: 0 }).block.label_id().unwrap(),
        );
        let phis = frame.block.instructions.iter().filter(|it| it.class.opcode == Op::Phi).map(|phi| {
            let pair = phi.operands.chunks(2).find(|pair| pair[1] == parent).unwrap();
            (phi.result_id.unwrap(), self.values[&pair[0].unwrap_id_ref()].clone())
        });
        self.values.extend(Vec::from_iter(phis));
    }

    fn place(&mut self, pointer: &Value) -> &mut Value {
        let Value::Pointer(variable, indices) = pointer else { panic!("{pointer:?} is used as a pointer") };
        self.memory.entry(*variable).or_insert(Value::Undefined).part(indices)
    }

    fn step(&mut self, instruction: &Instruction) {
        let (opcode, operands) = (instruction.class.opcode, &instruction.operands);
        let id = |position: usize| operands[position].unwrap_id_ref();
        let mut values =
            Vec::from_iter(operands.iter().filter_map(|it| self.values.get(&it.id_ref_any()?).cloned()));
        let literals = Vec::from_iter(
            operands
                .iter()
                .filter_map(|it| if let Operand::LiteralBit32(word) = it { Some(*word) } else { None }),
        );
        let value = match opcode {
            Op::Phi | Op::Line | Op::ExtInst => return,
            Op::SelectionMerge | Op::LoopMerge => {
                let is_new = self.merges.iter().all(|&(merge, _)| merge != id(0));
                return self.merges.extend(is_new.then_some((id(0), self.trail.len())));
            }
            Op::Branch => return self.go_to(id(0)),
            Op::BranchConditional => return self.go_to(id(if values[0].number() != 0 { 1 } else { 2 })),
            Op::Switch => {
                return self.go_to(id(literals
                    .iter()
                    .position(|&it| it == values[0].number())
                    .map_or(1, |case| 3 + 2 * case)));
            }
            Op::Return => return self.frames.truncate(self.frames.len() - 1),
            Op::ReturnValue => {
                self.frames.pop();
                let caller = self.frames.last().unwrap();
                let call = &caller.block.instructions[caller.next - 1];
                return self.values.extend(call.result_id.zip(values.pop()));
            }
            Op::FunctionCall => return self.call(id(0), values),
            Op::Store => return *self.place(&values[0]) = values[1].clone(),
            Op::Variable => {
                self.memory.extend(instruction.result_id.zip(values.pop()));
                Value::Pointer(instruction.result_id.unwrap(), Vec::new())
            }
            Op::AccessChain => {
                let Value::Pointer(variable, indices) = &values[0] else {
                    panic!("{instruction:?} has no base")
                };
                Value::Pointer(
                    *variable,
                    indices.iter().copied().chain(values[1..].iter().map(Value::number)).collect(),
                )
            }
            Op::Load => self.place(&values[0]).clone(),
            Op::Undef => Value::Undefined,
            Op::Constant => Value::Number(literals[0]),
            Op::ConstantComposite | Op::CompositeConstruct => Value::Composite(values),
            Op::CompositeExtract => values[0].part(&literals).clone(),
            Op::CompositeInsert => {
                *values[1].part(&literals) = values[0].clone();
                values.remove(1)
            }
            Op::CopyObject => values.remove(0),
            _ if values[0] == Value::Undefined => Value::Undefined,
            Op::Select => values.remove(if values[0].number() != 0 { 1 } else { 2 }),
            _ if values[1] == Value::Undefined => Value::Undefined,
            _ => Value::Number(compute(opcode, values[0].number(), values[1].number())),
        };
        self.values.insert(instruction.result_id.unwrap(), value);
    }
}

fn compute(opcode: Op, a: u32, b: u32) -> u32 {
    match opcode {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMod => a % b,
        Op::BitwiseAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalOr => a | b,
        Op::ShiftRightLogical => a >> b,
        Op::IEqual => (a == b).into(),
        Op::ULessThan => (a < b).into(),
        Op::UGreaterThan => (a > b).into(),
        _ => panic!("the interpreter lacks {opcode:?}"),
    }
}
