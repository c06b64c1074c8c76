//! Looks for some expected instructions as a run among the actual ones, in linear time.
//!
//! Both sides become strings of symbols in which an id is the distance back to its last mention. Two runs
//! are then equal up to the renaming of ids if their strings are, which Knuth-Morris-Pratt search can find.

use foldhash::HashMap;

use super::matcher::Matcher;
use super::pattern::at_positions;
use spirv_asm_core::grammar::Opcode;
use spirv_asm_ir::Instruction;

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunSymbol {
    Start(Opcode),
    Word(u32),
    /// How many symbols back the id was last mentioned, or 0 if it was not.
    Id(usize),
    End,
}

impl RunSymbol {
    /// This symbol at index `length` of a run. A mention from before the run's start does not count.
    fn after(self, length: usize) -> Self {
        match self {
            Self::Id(distance) if distance > length => Self::Id(0),
            other => other,
        }
    }
}

/// What the symbols leave out for an opcode, because only the matcher can compare it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LeftOut {
    Nothing,
    /// The text does not say how a number or an extended instruction's name is to be read.
    Literals,
    /// Raw words do not say which of them are ids, and a `_` or a number does not say which id it is.
    Operands,
}

pub(super) struct Runs {
    /// Indexed by opcode.
    left_out: Vec<LeftOut>,
    actual: Vec<RunSymbol>,
}

impl Runs {
    pub fn new(matcher: &Matcher<'_>) -> Self {
        let expected = matcher.expected;
        let mut left_out = vec![LeftOut::Nothing; usize::from(u16::MAX) + 1];
        for instruction in expected.module.instructions().chain(matcher.actual.instructions()) {
            let left_out = &mut left_out[usize::from(instruction.opcode().0)];
            if !instruction.is_readable() {
                *left_out = LeftOut::Operands;
            } else if instruction.has_hole() && *left_out == LeftOut::Nothing {
                *left_out = LeftOut::Literals;
            }
        }
        for instruction in expected.module.instructions() {
            if instruction.ids().any(|operand| expected.placeholder(operand.id).is_some()) {
                left_out[usize::from(instruction.opcode().0)] = LeftOut::Operands;
            }
        }
        Self { actual: symbols(&mut matcher.actual.instructions(), &left_out), left_out }
    }

    /// The actual positions from which the expected instructions at `positions` may match. No other position can.
    pub fn starts(&self, matcher: &Matcher<'_>, positions: &[usize]) -> Vec<usize> {
        let pattern = symbols(&mut at_positions(matcher.expected.module, positions), &self.left_out);
        starts_of_runs(&pattern, positions.len(), &self.actual)
    }
}

fn symbols(instructions: &mut dyn Iterator<Item = Instruction<'_>>, left_out: &[LeftOut]) -> Vec<RunSymbol> {
    let mut symbols = Vec::new();
    let mut last_mention = HashMap::default();
    for instruction in instructions {
        let left_out = left_out[usize::from(instruction.opcode().0)];
        symbols.push(RunSymbol::Start(instruction.opcode()));
        for operand in instruction.operands().filter(|_| left_out != LeftOut::Operands) {
            if let Some(id) = operand.id() {
                let here = symbols.len();
                symbols.push(RunSymbol::Id(last_mention.insert(id, here).map_or(0, |last| here - last)));
            } else if left_out == LeftOut::Nothing {
                for &word in operand.words {
                    symbols.push(RunSymbol::Word(word));
                }
            }
        }
        symbols.push(RunSymbol::End);
    }
    symbols
}

/// The position of the first instruction of each run of `text` that equals `pattern`, which has `count` instructions.
fn starts_of_runs(pattern: &[RunSymbol], count: usize, text: &[RunSymbol]) -> Vec<usize> {
    // For each prefix of the pattern, the length of the longest shorter prefix that it ends in.
    let mut borders = vec![0; pattern.len() + 1];
    let extend = move |borders: &[usize], mut length: usize, symbol: RunSymbol| loop {
        match pattern.get(length) == Some(&symbol.after(length)) {
            true => break length + 1,
            false if length == 0 => break 0,
            false => length = borders[length],
        }
    };
    for index in 1..pattern.len() {
        borders[index + 1] = extend(&borders, borders[index], pattern[index]);
    }
    let mut length = 0;
    let mut instruction_count = 0;
    let mut starts = Vec::new();
    for &symbol in text {
        length = extend(&borders, length, symbol);
        instruction_count += usize::from(symbol == RunSymbol::End);
        if length == pattern.len() {
            starts.push(instruction_count - count);
        }
    }
    starts
}
