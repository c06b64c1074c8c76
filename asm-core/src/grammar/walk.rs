//! The operand walker, which the parser and the decoder share.

use super::{Operand, Quantifier, Table};

/// Says which operand is expected next. It is reused, so that an instruction allocates nothing.
#[derive(Default)]
pub struct Walk {
    current: &'static [Operand],
    /// Lists to come back to, innermost last.
    outer: Vec<&'static [Operand]>,
}

impl Walk {
    #[inline]
    pub fn start(&mut self, operands: &'static [Operand]) {
        self.current = operands;
        self.outer.clear();
    }

    /// A variadic operand comes again and again: the caller stops when the instruction ends.
    #[inline]
    pub fn next_operand(&mut self) -> Option<&'static Operand> {
        loop {
            let Some((operand, rest)) = self.current.split_first() else {
                self.current = self.outer.pop()?;
                continue;
            };
            match operand.quantifier {
                Quantifier::One | Quantifier::Optional => self.current = rest,
                Quantifier::Many => {}
                Quantifier::Pairs => self.insert(rest),
            }
            return Some(operand);
        }
    }

    /// Expects `operands` next, before the remaining ones.
    #[inline]
    pub fn insert(&mut self, operands: &'static [Operand]) {
        if !operands.is_empty() {
            self.outer.push(std::mem::replace(&mut self.current, operands));
        }
    }

    /// Expects the parameters of a mask next, those of its lowest bit first.
    pub fn insert_mask(&mut self, table: &Table, mask: u32) {
        for bit in table.bits(mask).rev() {
            self.insert(bit.map_or(&[], |bit| bit.operands));
        }
    }
}
