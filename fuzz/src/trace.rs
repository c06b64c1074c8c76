//! Runs the functions of any module on made-up values, to see that a pass keeps what they do.
//!
//! Only branches, phis, `Function` variables, composites and a few operations have their meaning. Any other
//! result is a hash of its operands, and what the outside could see of an instruction goes into a trace.

use std::collections::HashMap;

use rspirv::dr::{Function, Instruction, Module, Operand, load_words};
use rspirv::spirv::{Op, StorageClass, Word};

use crate::hash;

const SEEDS: u64 = 3;
const MOST_SCALARS: usize = 256;
const BLOCKS_BEFORE: usize = 60;
/// An edge may come to lead through many merge blocks.
const BLOCKS_AFTER: usize = 100 * BLOCKS_BEFORE;

/// Says how many effects it has compared. The functions and the global ids must have kept their numbers.
pub fn assert_same_effects(before: &[u32], after: &[u32]) -> usize {
    let (Ok(before), Ok(after)) = (load_words(before), load_words(after)) else { return 0 };
    assert_eq!(before.functions.len(), after.functions.len());
    let (globals_before, globals_after, mut compared) = (globals(&before), globals(&after), 0);
    for (old, new) in before.functions.iter().zip(&after.functions) {
        for seed in 0..SEEDS {
            let expected = Run::of(old, &globals_before, seed, BLOCKS_BEFORE, usize::MAX);
            let found = Run::of(new, &globals_after, seed, BLOCKS_AFTER, expected.effects.len());
            // What was undefined may become anything.
            let agree = |(old, new): (&Effect, &Effect)| old.0 == new.0 && (old.1.is_none() || old == new);
            assert!(
                found.effects.len() >= expected.effects.len()
                    && expected.effects.iter().zip(&found.effects).all(agree),
                "%{} with seed {seed} did\n{:?}\nand now does\n{:?}",
                old.def_id().unwrap_or(0),
                expected.effects,
                found.effects
            );
            compared += expected.effects.len();
        }
    }
    compared
}

type Globals<'m> = HashMap<Word, &'m Instruction>;

fn globals(module: &Module) -> Globals<'_> {
    module.types_global_values.iter().filter_map(|it| Some((it.result_id?, it))).collect()
}

/// With a hash of the operands, if they are all defined.
type Effect = (Op, Option<u64>);

#[derive(Clone, Debug, Hash, PartialEq)]
enum Value {
    Undefined,
    Scalar(u64),
    Composite(Vec<Value>),
    /// A `Function` variable, and the indices of a part.
    Local(Word, Vec<u64>),
}

impl Value {
    fn scalar(&self) -> Option<u64> {
        if let Self::Scalar(bits) = *self { Some(bits) } else { None }
    }

    fn is_defined(&self) -> bool {
        match self {
            Self::Composite(parts) => parts.iter().all(Self::is_defined),
            _ => *self != Self::Undefined,
        }
    }

    fn part(&mut self, indices: &[u64]) -> Option<&mut Self> {
        indices.iter().try_fold(self, |whole, &index| match whole {
            Self::Composite(parts) => parts.get_mut(index as usize),
            _ => None,
        })
    }
}

fn literal(operand: &Operand) -> Option<u64> {
    match *operand {
        Operand::LiteralBit32(bits) => Some(bits.into()),
        Operand::LiteralBit64(bits) => Some(bits),
        _ => None,
    }
}

/// Its methods give `None` where the behaviour is undefined or not modelled, which ends the run.
struct Run<'m> {
    globals: &'m Globals<'m>,
    seed: u64,
    values: HashMap<Word, Value>,
    /// The type and the contents of each `Function` variable.
    memory: HashMap<Word, (Word, Value)>,
    effects: Vec<Effect>,
}

impl<'m> Run<'m> {
    fn of(function: &Function, globals: &'m Globals<'m>, seed: u64, blocks: usize, effects: usize) -> Self {
        let mut run =
            Self { globals, seed, values: HashMap::new(), memory: HashMap::new(), effects: Vec::new() };
        run.follow(function, blocks, effects);
        run
    }

    fn follow(&mut self, function: &Function, blocks: usize, effects: usize) -> Option<()> {
        for (position, parameter) in function.parameters.iter().enumerate() {
            let value = self.made_up(parameter.result_type?, Some(hash(position)))?;
            self.values.insert(parameter.result_id?, value);
        }
        let mut block = function.blocks.first()?;
        for _ in 0..blocks {
            let (last, code) = block.instructions.split_last().filter(|_| self.effects.len() < effects)?;
            code.iter().try_for_each(|instruction| self.step(instruction))?;
            let (parent, label) = (Operand::IdRef(block.label_id()?), self.successor(last)?);
            block = function.blocks.iter().find(|it| it.label_id() == Some(label))?;
            let phis = block.instructions.iter().filter(|it| it.class.opcode == Op::Phi).map(|phi| {
                let pair = phi.operands.chunks_exact(2).find(|pair| pair[1] == parent)?;
                Some((phi.result_id?, self.value(pair[0].id_ref_any()?)?))
            });
            self.values.extend(phis.collect::<Option<Vec<_>>>()?);
        }
        None
    }

    fn successor(&mut self, terminator: &Instruction) -> Option<Word> {
        let operands = &terminator.operands;
        let selector = || self.value(operands[0].id_ref_any()?)?.scalar();
        match terminator.class.opcode {
            Op::Branch => operands[0].id_ref_any(),
            Op::BranchConditional => operands[if selector()? != 0 { 1 } else { 2 }].id_ref_any(),
            Op::Switch => {
                let selector = selector()?;
                let case = operands[2..].chunks_exact(2).find(|case| literal(&case[0]) == Some(selector));
                case.map_or(&operands[1], |case| &case[1]).id_ref_any()
            }
            Op::Unreachable => None,
            _ => self.step(terminator).and(None),
        }
    }

    /// Undefined without a `source`. Integers are small, so that they hit cases and elements.
    fn made_up(&self, type_id: Word, source: Option<u64>) -> Option<Value> {
        let scalar = |opcode, position| {
            let bits = source.map(|source| hash((self.seed, source, position)));
            bits.map_or(Value::Undefined, |bits| match opcode {
                Op::TypeBool => Value::Scalar(bits % 2),
                Op::TypeInt => Value::Scalar(bits % 4),
                _ => Value::Scalar(bits),
            })
        };
        self.filled(type_id, &scalar, &mut 0)
    }

    fn filled(&self, type_id: Word, scalar: &dyn Fn(Op, usize) -> Value, count: &mut usize) -> Option<Value> {
        *count = Some(*count + 1).filter(|&count| count < MOST_SCALARS)?;
        let Instruction { class, operands, .. } = self.globals.get(&type_id)?;
        let length = match class.opcode {
            Op::TypeStruct => operands.len() as u64,
            Op::TypeVector | Op::TypeMatrix => literal(&operands[1])?,
            Op::TypeArray => literal(self.globals.get(&operands[1].id_ref_any()?)?.operands.first()?)?,
            opcode => return Some(scalar(opcode, *count)),
        };
        let part = |index| &operands[if class.opcode == Op::TypeStruct { index as usize } else { 0 }];
        let parts = (0..length).map(|index| self.filled(part(index).id_ref_any()?, scalar, count));
        parts.collect::<Option<_>>().map(Value::Composite)
    }

    fn value(&self, id: Word) -> Option<Value> {
        if let Some(value) = self.values.get(&id) {
            return Some(value.clone());
        }
        let Some((global, type_id)) = self.globals.get(&id).and_then(|it| Some((it, it.result_type?))) else {
            return Some(Value::Scalar(hash(id)));
        };
        match global.class.opcode {
            Op::Undef => self.made_up(type_id, None),
            Op::Constant => literal(&global.operands[0]).map(Value::Scalar),
            Op::ConstantTrue => Some(Value::Scalar(1)),
            Op::ConstantFalse | Op::ConstantNull => self.filled(type_id, &|_, _| Value::Scalar(0), &mut 0),
            _ => self.made_up(type_id, Some(hash(id))),
        }
    }

    fn place(&mut self, variable: Word, indices: &[u64]) -> Option<&mut Value> {
        self.memory.get_mut(&variable)?.1.part(indices)
    }

    fn step(&mut self, instruction: &Instruction) -> Option<()> {
        use Value::{Local, Scalar};
        let (opcode, operands) = (instruction.class.opcode, &instruction.operands);
        let is_remark = opcode == Op::ExtInst
            && self.globals.get(&instruction.result_type?)?.class.opcode == Op::TypeVoid;
        if is_remark || matches!(opcode, Op::Phi | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge)
        {
            return Some(());
        }
        let values = operands.iter().filter_map(Operand::id_ref_any).map(|id| self.value(id));
        let mut values = values.collect::<Option<Vec<_>>>()?;
        let literals = Vec::from_iter(operands.iter().filter_map(literal));
        let value = match (opcode, &mut values[..]) {
            (Op::Variable, initializer) => {
                let (id, pointer) = (instruction.result_id?, self.globals.get(&instruction.result_type?)?);
                let pointee = pointer.operands.get(1)?.id_ref_any()?;
                let contents = initializer.first().cloned().or_else(|| self.made_up(pointee, None))?;
                self.memory.insert(id, (pointee, contents));
                Local(id, Vec::new())
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [Local(variable, path), indices @ ..]) => {
                let path = path.iter().map(|&it| Some(it)).chain(indices.iter().map(Value::scalar));
                Local(*variable, path.collect::<Option<_>>()?)
            }
            (Op::Load, [Local(variable, path), ..]) => self.place(*variable, path)?.clone(),
            (Op::Store, [Local(variable, path), value, ..]) => {
                *self.place(*variable, path)? = value.clone();
                return Some(());
            }
            (Op::CopyMemory, [Local(target, to), Local(source, from), ..]) => {
                *self.place(*target, to)? = self.place(*source, from)?.clone();
                return Some(());
            }
            (Op::LifetimeStart | Op::LifetimeStop, [Local(variable, _)]) => {
                let (pointee, _) = self.memory[variable];
                self.memory.insert(*variable, (pointee, self.made_up(pointee, None)?));
                return Some(());
            }
            // Promotion makes a load or a store of a copy between a variable and other memory.
            (Op::CopyMemory, _) => return None,
            (Op::Undef, _) => self.made_up(instruction.result_type?, None)?,
            (Op::CopyObject, [value]) => value.clone(),
            (Op::CompositeExtract, [whole]) => whole.part(&literals)?.clone(),
            (Op::CompositeInsert, [part, whole]) => {
                *whole.part(&literals)? = part.clone();
                whole.clone()
            }
            // Every operation that legalizing adds must have its meaning.
            (Op::Select, [Scalar(condition), a, b]) => if *condition != 0 { a } else { b }.clone(),
            (Op::LogicalNot, [Scalar(a)]) => Scalar((*a == 0).into()),
            (Op::LogicalOr, [Scalar(a), Scalar(b)]) => Scalar((*a != 0 || *b != 0).into()),
            (Op::IEqual, [Scalar(a), Scalar(b)]) => Scalar((a == b).into()),
            (Op::INotEqual, [Scalar(a), Scalar(b)]) => Scalar((a != b).into()),
            (Op::IAdd, [Scalar(a), Scalar(b)]) => Scalar(a.wrapping_add(*b)),
            _ => match self.opaque(instruction, &values, &literals)? {
                Some(value) => value,
                None => return Some(()),
            },
        };
        self.values.insert(instruction.result_id?, value);
        Some(())
    }

    /// The inner `None` is for an instruction without a result.
    fn opaque(
        &mut self,
        instruction: &Instruction,
        values: &[Value],
        literals: &[u64],
    ) -> Option<Option<Value>> {
        let opcode = instruction.class.opcode;
        let pointer_class = instruction.result_type.and_then(|it| self.globals.get(&it)?.operands.first());
        let locals = Vec::from_iter(values.iter().filter_map(|it| match it {
            Value::Local(variable, _) => Some(*variable),
            _ => None,
        }));
        // Such a pointer may be another way to a variable.
        if !locals.is_empty() && pointer_class == Some(&Operand::StorageClass(StorageClass::Function)) {
            return None;
        }
        let contents = Vec::from_iter(locals.iter().map(|it| &self.memory[it].1));
        let is_defined = values.iter().chain(contents.iter().copied()).all(Value::is_defined);
        let mut source = is_defined.then(|| hash((opcode, values, literals, contents)));
        let is_effect = instruction.result_id.is_none()
            || opcode == Op::FunctionCall
            || instruction.class.opname.starts_with("Atomic");
        if is_effect {
            self.effects.push((opcode, source));
        }
        // A handle may be loaded again where it is used. Any other memory may have changed with each effect.
        let is_handle = || {
            let result = instruction.result_type.and_then(|it| self.globals.get(&it));
            result.is_some_and(|it| {
                ["Image", "Sampler", "Acceleration"].iter().any(|name| it.class.opname.contains(name))
            })
        };
        if is_effect || opcode == Op::Load && !is_handle() {
            source = source.map(|source| hash((source, self.effects.len())));
        }
        for variable in locals {
            let (pointee, _) = self.memory[&variable];
            self.memory.insert(variable, (pointee, self.made_up(pointee, source)?));
        }
        instruction.result_type.map_or(Some(None), |type_id| self.made_up(type_id, source).map(Some))
    }
}
