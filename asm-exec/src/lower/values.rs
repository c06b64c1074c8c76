//! The values of ids as lists of words, and the operations that compute new words from them.
//!
//! Several values may share a register. That is sound because a definition dominates its uses: by the time that a register is
//! written again, so has every value been that was made from it.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Lowered, Lowering, Refusal, malformed, refuse};
use crate::code::{Move, Operation};
use crate::lanes::{Pair, Register};
use crate::math::Function;
use crate::math::integers::{self, IntegerType};
use crate::math::rounding::FloatType;
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::Instruction;

/// The limit on the words of all values and accesses in an entry point.
const MAX_WORDS: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Word {
    Constant(u32),
    Register(Register),
}

impl Word {
    pub const ZERO: Self = Self::Constant(0);

    pub fn constant(self) -> Option<u32> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }
}

/// One scalar. If it has at most 32 bits, its high word is the constant 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Number {
    pub low: Word,
    pub high: Word,
}

impl Number {
    pub const ZERO: Self = Self::of(0);

    pub const fn of(bits: u64) -> Self {
        Self { low: Word::Constant(bits as u32), high: Word::Constant((bits >> 32) as u32) }
    }

    pub fn constant(self) -> Option<u64> {
        Some(u64::from(self.high.constant()?) << 32 | u64::from(self.low.constant()?))
    }
}

impl From<Word> for Number {
    fn from(low: Word) -> Self {
        Self { low, high: Word::ZERO }
    }
}

impl From<Register> for Number {
    fn from(register: Register) -> Self {
        Word::Register(register).into()
    }
}

/// The components of a scalar, a vector or a matrix. A matrix goes column by column. There is at least one.
#[derive(Clone)]
pub(super) struct Numbers {
    pub scalar: Scalar,
    pub parts: Vec<Number>,
}

impl Numbers {
    pub fn from_words(scalar: Scalar, words: &[Word]) -> Self {
        let number =
            |words: &[Word]| Number { low: words[0], high: words.get(1).copied().unwrap_or(Word::ZERO) };
        Self { scalar, parts: words.chunks(scalar.word_count()).map(number).collect() }
    }

    pub fn width(&self) -> u32 {
        self.scalar.width()
    }

    pub fn signed(&self) -> IntegerType {
        IntegerType::signed(self.width())
    }

    pub fn unsigned(&self) -> IntegerType {
        IntegerType::unsigned(self.width())
    }

    pub fn first(&self) -> Number {
        self.parts[0]
    }
}

/// The words of numbers of this width.
pub(super) fn words(width: u32, numbers: &[Number]) -> Vec<Word> {
    numbers
        .iter()
        .flat_map(|number| [number.low, number.high].into_iter().take(width.div_ceil(32) as usize))
        .collect()
}

impl Lowering<'_> {
    pub(super) fn spend(&mut self, words: usize) -> Lowered<()> {
        self.spent_words += words as u64;
        match self.spent_words {
            ..=MAX_WORDS => Ok(()),
            _ => refuse(format!("an entry point whose values have more than {MAX_WORDS} scalars in all")),
        }
    }

    pub(super) fn type_of(&self, id: Id) -> Lowered<Id> {
        self.module.type_of(id).ok_or_else(malformed)
    }

    pub(super) fn define(&mut self, id: Id, words: Vec<Word>) -> Lowered<()> {
        if words.len() != self.types.word_count(self.type_of(id)?)? {
            return Err(malformed());
        }
        self.spend(words.len())?;
        self.values[id] = Some(words.into());
        Ok(())
    }

    /// The words of an id, which may then go anywhere.
    pub(super) fn value(&mut self, id: Id) -> Lowered<Rc<[Word]>> {
        if self.strides.contains_key(&id) {
            return refuse("a pointer into a matrix in a buffer that is chosen, stored or passed on");
        }
        self.words_of_id(id)
    }

    pub(super) fn words_of_id(&mut self, id: Id) -> Lowered<Rc<[Word]>> {
        if self.values[id].is_none() && !self.is_in_prologue {
            self.in_prologue(|this| this.lower_global(id))?;
        }
        if let Some(refusal) = self.unusable.get(&id) {
            return Err(refusal.clone());
        }
        self.values[id].clone().ok_or_else(|| Refusal("a use that its definition does not dominate".into()))
    }

    /// Lowers a constant or a global variable, after those that it is made from.
    fn lower_global(&mut self, id: Id) -> Lowered<()> {
        let module = self.module;
        let global = |id| {
            let is_global =
                |definition: &Instruction<'_>| module.outline().function_of(definition.handle).is_none();
            module.definition(id).filter(|definition| definition.result_type().is_some()).filter(is_global)
        };
        let mut pending = Vec::from_iter(global(id).map(|definition| (definition, false)));
        while let Some((definition, has_operands)) = pending.pop() {
            if definition.result().is_none_or(|id| self.values[id].is_some()) {
                continue;
            }
            if has_operands {
                self.instruction(definition)?;
                continue;
            }
            pending.push((definition, true));
            let operands = match definition.opcode().is_variable() {
                true => Vec::from_iter(self.initializer(definition)),
                false => self.operands(definition)?.ids.iter().map(|operand| operand.id).collect(),
            };
            let earlier = operands
                .into_iter()
                .filter_map(global)
                .filter(|operand| operand.position() < definition.position());
            pending.extend(earlier.map(|operand| (operand, false)));
        }
        Ok(())
    }

    /// `None` also for one that leaves a variable as zeros.
    pub(super) fn initializer(&self, variable: Instruction<'_>) -> Option<Id> {
        let id = variable.initializer()?.id;
        (!matches!(self.module.definition(id)?.opcode(), op::ConstantNull | op::Undef)).then_some(id)
    }

    pub(super) fn numbers(&mut self, id: Id) -> Lowered<Numbers> {
        let words = self.value(id)?;
        Ok(Numbers::from_words(self.types.scalar(self.type_of(id)?)?, &words))
    }

    pub(super) fn number(&mut self, id: Id) -> Lowered<Number> {
        Ok(self.numbers(id)?.first())
    }

    pub(super) fn constant(&mut self, id: Id) -> Lowered<u64> {
        self.number(id)?
            .constant()
            .ok_or_else(|| Refusal("a scope, a size or a layout that is no constant".into()))
    }

    pub(super) fn float(&self, scalar: Scalar) -> Lowered<FloatType> {
        if let Scalar::Float(format) = scalar { Ok(self.modes.float(format)) } else { Err(malformed()) }
    }

    /// Returns the first of them.
    pub(super) fn new_registers(&mut self, count: u32) -> Register {
        // The limits on words and on variables keep this far from overflowing.
        self.register_count += count;
        Register(self.register_count - count)
    }

    pub(super) fn new_words(&mut self, count: usize) -> Vec<Word> {
        (0..count).map(|_| Word::Register(self.new_registers(1))).collect()
    }

    /// A place for a result, and the number that it will hold.
    pub(super) fn new_number(&mut self, width: u32) -> (Pair, Number) {
        let low = self.new_registers(1);
        if width <= 32 {
            return (Pair { low, high: Register::UNUSED }, low.into());
        }
        let high = self.new_registers(1);
        (Pair { low, high }, Number { low: Word::Register(low), high: Word::Register(high) })
    }

    /// A constant gets a register only once an operation reads it.
    pub(super) fn register(&mut self, word: Word) -> Register {
        match word {
            Word::Register(register) => register,
            Word::Constant(value) => *self.constants.entry(value).or_insert_with(|| {
                self.register_count += 1;
                Register(self.register_count - 1)
            }),
        }
    }

    pub(super) fn pair(&mut self, number: Number) -> Pair {
        Pair { low: self.register(number.low), high: self.register(number.high) }
    }

    /// The targets are registers.
    pub(super) fn moves(&mut self, from: &[Word], to: &[Word]) -> Lowered<Vec<Move>> {
        if from.len() != to.len() {
            return Err(malformed());
        }
        self.spend(from.len())?;
        let changes = from.iter().zip(to).filter(|(from, to)| from != to);
        Ok(changes.map(|(&from, &to)| Move { from: self.register(from), to: self.register(to) }).collect())
    }

    pub(super) fn copy(&mut self, from: &[Word], to: &[Word]) -> Lowered<()> {
        let moves = self.moves(from, to)?;
        if !moves.is_empty() {
            self.emit(Operation::Copy(moves));
        }
        Ok(())
    }

    /// Operands that are left out are 0.
    pub(super) fn compute(&mut self, function: &Function, operands: &[Number]) -> Number {
        let operand = |position| operands.get(position).copied().unwrap_or(Number::ZERO);
        let constants: Option<SmallVec<[u64; 4]>> =
            (0..function.arity).map(|position| operand(position).constant()).collect();
        if let Some(constants) = constants {
            return Number::of(function.apply(&constants));
        }
        let operands = (0..function.arity).map(|position| self.pair(operand(position))).collect();
        let (result, number) = self.new_number(function.width);
        self.spent_words += function.arity as u64 / 4;
        self.emit(Operation::Compute { function: function.clone(), operands, result });
        number
    }

    /// An integer operation that the executor itself chooses.
    pub(super) fn integer(
        &mut self,
        opcode: Opcode,
        width: u32,
        a: impl Into<Number>,
        b: impl Into<Number>,
    ) -> Number {
        self.compute(&integers::known(opcode, width), &[a.into(), b.into()])
    }

    /// Any condition but 0 counts as true.
    pub(super) fn select(&mut self, condition: Word, if_true: Word, if_false: Word) -> Word {
        match condition.constant() {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None => self.compute(&integers::select(), &[condition, if_true, if_false].map(Number::from)).low,
        }
    }

    /// Applies a function to each component. An operand with one component serves for all.
    pub(super) fn map(&mut self, function: &Function, operands: &[&[Number]]) -> Lowered<Vec<Number>> {
        let count = operands.iter().map(|parts| parts.len()).max().unwrap_or(0);
        if operands.iter().any(|parts| parts.len() != count && parts.len() != 1) {
            return Err(malformed());
        }
        let component = |index: usize| {
            let own: SmallVec<[Number; 4]> =
                operands.iter().map(|parts| parts[index % parts.len()]).collect();
            self.compute(function, &own)
        };
        Ok((0..count).map(component).collect())
    }

    /// As [`Self::map`], from ids to the words of a result.
    pub(super) fn map_ids(
        &mut self,
        function: &Function,
        ids: impl IntoIterator<Item = Id>,
    ) -> Lowered<Vec<Word>> {
        let operands = ids.into_iter().map(|id| self.numbers(id)).collect::<Lowered<Vec<_>>>()?;
        let results =
            self.map(function, &Vec::from_iter(operands.iter().map(|numbers| &numbers.parts[..])))?;
        Ok(words(function.width, &results))
    }

    /// Combines numbers from the first to the last.
    pub(super) fn fold(&mut self, function: &Function, numbers: &[Number]) -> Number {
        numbers
            .iter()
            .copied()
            .reduce(|so_far, next| self.compute(function, &[so_far, next]))
            .unwrap_or(Number::ZERO)
    }
}
