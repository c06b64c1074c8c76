//! Reads literal numbers, some of which may be holes that Rust fills later.
//!
//! While the module has an [`Explorer`], a hole reads as a symbolic [`Value`]. A method that gives only plain numbers
//! tells the explorer of each hole that it passes over, so that no check skips a Rust value unnoticed.

use super::{Instruction, Module, OperandValue, Place};
use crate::symbolic::{Explorer, Value};
use spirv_asm_core::grammar::WordKind;

impl<'m> Instruction<'m> {
    /// The value of a plain integer operand. For a hole, `None` unless the module has an explorer.
    #[inline]
    pub fn number(self, operand: OperandValue<'_>) -> Option<Value<'m>> {
        match operand.kind {
            WordKind::Integer => Some(operand.word().into()),
            _ => self.supplied(operand),
        }
    }

    /// The value that Rust supplies for an operand, if the module has an explorer.
    pub fn supplied(self, operand: OperandValue<'_>) -> Option<Value<'m>> {
        Some(self.module.explorer()?.input(self.hole(operand)?.span))
    }

    /// Whether an operand is a hole. If so, tells the explorer that the caller has skipped a value that it wanted to read.
    #[inline]
    pub fn skip_if_hole(self, operand: OperandValue<'_>) -> bool {
        let Some(hole) = self.hole(operand) else { return false };
        if let Some(explorer) = self.module.explorer() {
            explorer.skip(hole.span);
        }
        true
    }
}

impl Module {
    #[inline]
    pub fn explorer(&self) -> Option<&Explorer> {
        self.explorer.as_deref()
    }

    /// Lets the checks that `run` starts read each hole as a symbolic value.
    pub fn with_explorer(&mut self, explorer: &mut Explorer, run: impl FnOnce(&Self)) {
        self.explorer = Some(Box::new(std::mem::take(explorer)));
        run(self);
        *explorer = *self.explorer.take().unwrap_or_default();
    }

    /// Lets `run` see a plain integer in the place of a hole.
    pub fn with_number_at<T>(&mut self, place: Place, number: u32, run: impl FnOnce(&mut Self) -> T) -> T {
        let word = (self.records[place.instruction].first_word + place.word) as usize;
        let stand_in = std::mem::replace(&mut self.words[word], number);
        self.kinds[word] = WordKind::Integer;
        let outcome = run(self);
        self.words[word] = stand_in;
        self.kinds[word] = WordKind::Hole;
        outcome
    }

    /// As [`Self::with_raw_words_decoded`], but a hole that turns out to be a number is still a hole.
    pub fn with_raw_words_decoded_around_holes(&self) -> Option<Self> {
        let mut decoded = self.with_raw_words_decoded()?;
        decoded.holes = self.holes.clone();
        for (offset, instruction) in self.offsets() {
            for (place, _) in instruction.holes() {
                let kind = &mut decoded.kinds[offset + place.word as usize];
                if matches!(kind, WordKind::Integer | WordKind::Float | WordKind::TypedNumber) {
                    *kind = WordKind::Hole;
                }
            }
        }
        Some(decoded)
    }
}
