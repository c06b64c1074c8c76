//! Looks for some expected instructions as a run among the actual ones, in linear time.
//!
//! Both sides become strings of symbols in which an id is the distance back to its last mention. Two runs
//! are then equal up to the renaming of ids if their strings are, which Knuth-Morris-Pratt search can find.

use foldhash::HashMap;

use super::matcher::Matcher;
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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LeftOut {
    /// The text does not say how a number or an extended instruction's name is to be read.
    Literals,
    /// Raw words do not say which of them are ids, and a `_` or a number does not say which id it is.
    Operands,
}

pub(super) struct Runs {
    left_out: HashMap<Opcode, LeftOut>,
    actual: Vec<RunSymbol>,
}

impl Runs {
    pub fn new(matcher: &Matcher<'_>) -> Self {
        let expected = matcher.expected;
        let mut left_out = HashMap::default();
        for instruction in expected.module.instructions().chain(matcher.actual.instructions()) {
            if !instruction.is_readable() {
                left_out.insert(instruction.opcode(), LeftOut::Operands);
            } else if instruction.has_hole() {
                left_out.entry(instruction.opcode()).or_insert(LeftOut::Literals);
            }
        }
        for instruction in expected.module.instructions() {
            if instruction.ids().any(|operand| expected.placeholder(operand.id).is_some()) {
                left_out.insert(instruction.opcode(), LeftOut::Operands);
            }
        }
        Self { actual: symbols(matcher.actual.instructions(), &left_out), left_out }
    }

    /// The actual positions from which the expected instructions at `positions` may match. No other position can.
    pub fn starts(&self, matcher: &Matcher<'_>, positions: &[usize]) -> Vec<usize> {
        let run = positions.iter().filter_map(|&position| matcher.expected.module.at_position(position));
        ends_of_runs(&symbols(run, &self.left_out), &self.actual).map(|end| end - positions.len()).collect()
    }
}

fn symbols<'m>(
    instructions: impl Iterator<Item = Instruction<'m>>,
    left_out: &HashMap<Opcode, LeftOut>,
) -> Vec<RunSymbol> {
    let mut symbols = Vec::new();
    let mut last_mention = HashMap::default();
    for instruction in instructions {
        let left_out = left_out.get(&instruction.opcode()).copied();
        symbols.push(RunSymbol::Start(instruction.opcode()));
        for operand in instruction.operands().filter(|_| left_out != Some(LeftOut::Operands)) {
            if let Some(id) = operand.id() {
                let here = symbols.len();
                symbols.push(RunSymbol::Id(last_mention.insert(id, here).map_or(0, |last| here - last)));
            } else if left_out.is_none() {
                symbols.extend(operand.words.iter().copied().map(RunSymbol::Word));
            }
        }
        symbols.push(RunSymbol::End);
    }
    symbols
}

/// For each run of `text` that equals `pattern`, the number of instructions up to its end.
fn ends_of_runs(pattern: &[RunSymbol], text: &[RunSymbol]) -> impl Iterator<Item = usize> {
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
    text.iter().filter_map(move |&symbol| {
        length = extend(&borders, length, symbol);
        instruction_count += usize::from(symbol == RunSymbol::End);
        (length == pattern.len()).then_some(instruction_count)
    })
}
