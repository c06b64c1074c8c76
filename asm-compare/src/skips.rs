//! The `...` of an expected text, which the parser never sees.

use spirv_asm_core::diagnostic::{Code, Log, Message, Span, starts_line};
use spirv_asm_core::tokenizer::tokenize;
use spirv_asm_ir::{Instruction, Module};

pub(super) const ONLY_WHOLE_INSTRUCTIONS: &str = "`...` stands for whole instructions, not for operands";

/// The `...` tokens, in the order of the text.
pub(super) struct Skips(Vec<Skip>);

struct Skip {
    span: Span,
    /// Where the token before it ends, if that is on its line.
    follows: Option<u32>,
}

impl Skips {
    /// Finds the skips, and returns them with a copy of the text in which they are blanked out for the parser.
    pub fn taken_from(text: &[u8]) -> (Self, Vec<u8>) {
        let mut skips = Vec::new();
        let mut rest = text.to_vec();
        let mut previous_end = None;
        for span in tokenize(text).map(|token| Span::new(token.range())) {
            if &text[span.range()] == b"..." {
                rest[span.range()].fill(b' ');
                skips.push(Skip { span, follows: previous_end.filter(|_| !starts_line(text, span.start)) });
            }
            previous_end = Some(span.end);
        }
        (Self(skips), rest)
    }

    pub fn first(&self) -> Option<Span> {
        self.0.first().map(|skip| skip.span)
    }

    pub fn lie_between(&self, a: Instruction<'_>, b: Instruction<'_>) -> bool {
        self.count_before(a) != self.count_before(b)
    }

    /// Whether a skip follows an instruction on its line, where the author may have meant it to stand for operands.
    pub fn one_trails(&self, instruction: Instruction<'_>) -> bool {
        self.next_from(instruction).is_some_and(|skip| skip.follows == Some(instruction.span().end))
    }

    pub fn refuse_those_among_operands(&self, module: &Module, log: &mut Log) {
        let has_failed = log.has_errors();
        for instruction in module.instructions() {
            let is_cut_short = has_failed && !instruction.is_readable() && self.one_trails(instruction);
            if let Some(skip) = self.next_from(instruction)
                && (is_cut_short || skip.span.start < instruction.span().end)
            {
                log.error(Code::WRONG_OPERAND, skip.span, || {
                    Message::new(ONLY_WHOLE_INSTRUCTIONS)
                        .help("a name that the text does not define matches any id")
                });
            }
        }
    }

    /// The first skip after the start of an instruction.
    fn next_from(&self, instruction: Instruction<'_>) -> Option<&Skip> {
        self.0.get(self.count_before(instruction))
    }

    fn count_before(&self, instruction: Instruction<'_>) -> usize {
        self.0.partition_point(|skip| skip.span.start < instruction.span().start)
    }
}
