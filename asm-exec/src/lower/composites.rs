//! Constants, and the instructions that only rearrange words.

use std::ops::Range;

use super::chains::Bound;
use super::operands::Operands;
use super::types::{Form, List, ListKind};
use super::values::{Number, Word, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::math::{Function, Spread};
use crate::objects::NULL;
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::IdOperand;

impl<'m> Lowering<'m> {
    /// The words of the part that an instruction's literal indexes lead to.
    fn part_range(&self, composite: Id, operands: &Operands<'_>) -> Lowered<Range<usize>> {
        let mut reached = self.type_of(composite)?;
        let mut start = 0;
        for index in operands.integers() {
            let first;
            (reached, first) = self.types.constituent(reached, index)?;
            start += first;
        }
        Ok(start..start + self.types.word_count(reached)?)
    }

    /// For each of `count` components, whether the index chooses it. An index that chooses none is reported.
    fn choices(&mut self, index: IdOperand, count: usize) -> Lowered<Vec<Word>> {
        let start = self.pointer_at(NULL, StorageClass::Function, index.place);
        let checked = self.indexed(
            start,
            0,
            Bound { index, noun: "a vector", length: Word::Constant(count as u32) },
            1,
        )?;
        self.check_index(checked.blame);
        Ok((0..count as u64)
            .map(|position| self.integer(op::IEqual, 64, checked.offset, Number::of(position)).low)
            .collect())
    }

    /// Each condition decides an equal share of the words.
    pub(super) fn select_words(
        &mut self,
        conditions: &[Word],
        if_true: &[Word],
        if_false: &[Word],
    ) -> Lowered<Vec<Word>> {
        if if_true.len() != if_false.len() || if_true.len().checked_rem(conditions.len()) != Some(0) {
            return Err(malformed());
        }
        let share = if_true.len() / conditions.len();
        Ok((0..if_true.len())
            .map(|word| self.select(conditions[word / share], if_true[word], if_false[word]))
            .collect())
    }

    fn construct(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let result_type = operands.result_type()?;
        let count = self.types.word_count(result_type)?;
        let mut words = Vec::new();
        for constituent in &operands.ids {
            words.extend_from_slice(&self.value(constituent.id)?);
            if words.len() > count {
                return Err(malformed());
            }
        }
        let replicates = matches!(
            operands.opcode,
            op::CompositeConstructReplicateEXT
                | op::ConstantCompositeReplicateEXT
                | op::SpecConstantCompositeReplicateEXT
        );
        if replicates
            || matches!(
                self.types.form(result_type)?,
                Form::List(List { kind: ListKind::Cooperative(_), .. })
            )
        {
            words = words.repeat(count.checked_div(words.len()).unwrap_or(0));
        }
        Ok(words)
    }

    pub(super) fn composite(&mut self, operands: &Operands<'m>) -> Outcome {
        Ok(Some(match operands.opcode {
            op::Constant | op::SpecConstant => {
                let bits = operands.instruction.result().and_then(|id| self.launch.constants.scalar(id));
                words(
                    self.types.scalar(operands.result_type()?)?.width(),
                    &[Number::of(bits.ok_or_else(malformed)?)],
                )
            }
            op::ConstantTrue | op::SpecConstantTrue => vec![Word::Constant(1)],
            op::ConstantFalse | op::SpecConstantFalse | op::ConstantNull => {
                vec![Word::ZERO; self.types.word_count(operands.result_type()?)?]
            }
            op::Undef | op::PoisonKHR => self.undef(operands)?,
            op::ConstantComposite
            | op::SpecConstantComposite
            | op::CompositeConstruct
            | op::CompositeConstructReplicateEXT
            | op::ConstantCompositeReplicateEXT
            | op::SpecConstantCompositeReplicateEXT => self.construct(operands)?,
            op::FreezeKHR => {
                let freeze = Function::vectorized(|[word]: [u32; 1]| word).spreading(Spread::Nowhere);
                self.value(operands.id(0)?)?
                    .iter()
                    .map(|&word| self.compute(&freeze, &[word.into()]).low)
                    .collect()
            }
            op::CopyObject | op::CopyLogical | op::ExpectKHR | op::ArithmeticFenceEXT => {
                self.value(operands.id(0)?)?.to_vec()
            }
            op::CompositeExtract => {
                let range = self.part_range(operands.id(0)?, operands)?;
                self.value(operands.id(0)?)?[range].to_vec()
            }
            op::CompositeInsert => {
                let mut whole = self.value(operands.id(1)?)?.to_vec();
                whole.splice(
                    self.part_range(operands.id(1)?, operands)?,
                    self.value(operands.id(0)?)?.iter().copied(),
                );
                whole
            }
            op::VectorShuffle => {
                let mut both = self.numbers(operands.id(0)?)?;
                // Clang widens a vector of three to store it, and the fourth component then goes to its padding.
                let is_widening =
                    self.modes.is_kernel && both.parts.len() == 3 && operands.integers().take(3).eq(0..3);
                both.parts.extend(self.numbers(operands.id(1)?)?.parts);
                let mut chosen = Vec::new();
                for index in operands.integers() {
                    chosen.push(match both.parts.get(index as usize) {
                        Some(&part) => part,
                        None if is_widening => Number::ZERO,
                        None => {
                            let word = self.missing_component(operands, both.width());
                            Number { low: word, high: word }
                        }
                    });
                }
                words(both.width(), &chosen)
            }
            op::Transpose => {
                let matrix = self.matrix(operands.id(0)?)?;
                words(
                    matrix.numbers.width(),
                    &Vec::from_iter((0..matrix.rows).flat_map(|row| matrix.row(row))),
                )
            }
            op::VectorExtractDynamic => {
                let vector = self.numbers(operands.id(0)?)?;
                let mut chosen = words(vector.width(), &[Number::ZERO]);
                for (is_chosen, &part) in
                    self.choices(operands.at(1)?, vector.parts.len())?.into_iter().zip(&vector.parts)
                {
                    chosen = self.select_words(&[is_chosen], &words(vector.width(), &[part]), &chosen)?;
                }
                chosen
            }
            op::VectorInsertDynamic => {
                let vector = self.numbers(operands.id(0)?)?;
                let everywhere =
                    words(vector.width(), &[self.number(operands.id(1)?)?]).repeat(vector.parts.len());
                let choices = self.choices(operands.at(2)?, vector.parts.len())?;
                self.select_words(&choices, &everywhere, &words(vector.width(), &vector.parts))?
            }
            op::Select => {
                let conditions = self.value(operands.id(0)?)?;
                let if_true = self.value(operands.id(1)?)?;
                let if_false = self.value(operands.id(2)?)?;
                self.select_words(&conditions, &if_true, &if_false)?
            }
            _ => return Ok(None),
        }))
    }
}
