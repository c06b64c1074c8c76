//! The operand walker, which the parser and the decoder share.

use super::{Operand, Quantifier, Table};

/// How many operand lists can wait at once. A test holds the grammar to it.
const MOST_OUTER_LISTS: usize = 4;

/// Says which operand is expected next. It allocates nothing.
#[derive(Clone, Default)]
pub struct Walk {
    current: &'static [Operand],
    /// Lists to come back to, innermost last. Only the first `depth` are in use.
    outer: [&'static [Operand]; MOST_OUTER_LISTS],
    depth: usize,
    /// The kind of a mask whose bits have parameters still to come.
    mask_table: Option<&'static Table>,
    mask_bits: u32,
    /// The depth at which those parameters come, before any of the outer lists.
    mask_depth: usize,
}

impl Walk {
    #[inline(always)]
    pub fn new(current: &'static [Operand]) -> Self {
        Self {
            current,
            outer: [&[]; MOST_OUTER_LISTS],
            depth: 0,
            mask_table: None,
            mask_bits: 0,
            mask_depth: 0,
        }
    }

    #[inline]
    pub fn start(&mut self, operands: &'static [Operand]) {
        self.current = operands;
        self.depth = 0;
        self.mask_bits = 0;
    }

    /// A variadic operand comes again and again: the caller stops when the instruction ends.
    #[inline(always)]
    pub fn next_operand(&mut self) -> Option<&'static Operand> {
        loop {
            let Some((operand, rest)) = self.current.split_first() else {
                self.current = self.next_list()?;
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

    #[inline]
    fn next_list(&mut self) -> Option<&'static [Operand]> {
        if self.mask_bits != 0 && self.depth == self.mask_depth {
            return Some(self.parameters_of_next_bit());
        }
        self.depth = self.depth.checked_sub(1)?;
        Some(self.outer[self.depth])
    }

    #[inline(never)]
    fn parameters_of_next_bit(&mut self) -> &'static [Operand] {
        let bit = 1 << self.mask_bits.trailing_zeros();
        self.mask_bits ^= bit;
        self.mask_table.and_then(|table| table.by_value(bit)).map_or(&[], |bit| bit.operands)
    }

    /// Expects `operands` next, before the remaining ones.
    #[inline]
    pub fn insert(&mut self, operands: &'static [Operand]) {
        if !operands.is_empty() {
            self.suspend_current();
            self.current = operands;
        }
    }

    /// Expects the parameters of a mask next, those of its lowest bit first. None of them is a mask itself.
    pub fn insert_mask(&mut self, table: &'static Table, mask: u32) {
        self.suspend_current();
        self.current = &[];
        self.mask_table = Some(table);
        self.mask_bits = mask;
        self.mask_depth = self.depth;
    }

    #[inline]
    fn suspend_current(&mut self) {
        if !self.current.is_empty() {
            self.outer[self.depth] = self.current;
            self.depth += 1;
        }
    }
}

#[test]
fn the_grammar_nests_no_deeper_than_a_walk_can_follow() {
    use super::{CORE, Kind, Set};

    fn most_waiting(operands: &[Operand], is_in_mask: bool) -> usize {
        let waiting = |operand: &Operand| match operand.kind {
            Kind::Enum(table) | Kind::Mask(table) => {
                let is_mask = matches!(operand.kind, Kind::Mask(_));
                assert!(!(is_mask && is_in_mask), "{} is a parameter of a mask", table.name);
                let inner = table.entries.iter().filter(|entry| !entry.operands.is_empty());
                inner.map(|entry| 1 + most_waiting(entry.operands, is_mask || is_in_mask)).max().unwrap_or(1)
            }
            _ => usize::from(operand.quantifier == Quantifier::Pairs),
        };
        operands.iter().map(waiting).max().unwrap_or(0)
    }

    // One more list waits in an `OpExtInst` or an `OpSpecConstantOp`, and one while the parser reads an operand again.
    for table in Set::listed().map(|(_, table)| table).chain([&CORE]) {
        for entry in table.entries {
            assert!(most_waiting(entry.operands, false) + 2 <= MOST_OUTER_LISTS, "{}", entry.name);
        }
    }
}
