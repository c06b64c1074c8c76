//! Cuts an expected text into the pieces that are looked for one by one.

use foldhash::HashMap;

use crate::diagnostic::{Code, Log, Message, Span};
use crate::grammar::op;
use crate::id::Id;
use crate::module::{Home, Instruction, Module, Section};
use crate::tokenizer::tokenize;

/// Where a text has `...`.
pub(super) struct Skips(Vec<Span>);

impl Skips {
    /// Also returns the text with spaces in their places, for the parser.
    pub fn taken_from(text: &[u8]) -> (Self, Vec<u8>) {
        let skips = tokenize(text).map(|token| token.range()).filter(|range| &text[range.clone()] == b"...");
        let (skips, mut rest) = (Vec::from_iter(skips.map(Span::new)), text.to_vec());
        skips.iter().for_each(|skip| rest[skip.range()].fill(b' '));
        (Self(skips), rest)
    }

    pub fn first(&self) -> Option<Span> {
        self.0.first().copied()
    }

    fn count_before(&self, offset: u32) -> usize {
        self.0.partition_point(|skip| skip.start < offset)
    }

    pub fn refuse_those_among_operands(&self, module: &Module, log: &mut Log) {
        for span in module.instructions().map(Instruction::span) {
            if let Some(&skip) =
                self.0.get(self.count_before(span.start)).filter(|skip| skip.start < span.end)
            {
                log.error(Code::WRONG_OPERAND, skip, || {
                    Message::new("`...` stands for whole instructions, not for operands")
                        .help("a name that the text does not define matches any id")
                });
            }
        }
    }

    fn lie_between(&self, a: Instruction<'_>, b: Instruction<'_>) -> bool {
        self.count_before(a.span().start) != self.count_before(b.span().start)
    }
}

/// Instructions that the module must have in a row.
#[derive(PartialEq, Eq)]
pub(super) struct Piece {
    /// Among the expected instructions. There is at least one.
    pub positions: Vec<usize>,
    /// If so, it comes after the earlier pieces that are ordered. Otherwise it may stand anywhere.
    pub is_ordered: bool,
}

impl Piece {
    /// Only `...` parts the instructions that were written.
    pub fn as_written(module: &Module, skips: &Skips) -> Vec<Self> {
        let (implied, written) = module.instructions().partition::<Vec<_>, _>(|it| is_implied_global(*it));
        in_order_of_search(written.chunk_by(|&a, &b| !skips.lie_between(a, b)), &implied)
    }

    /// Beside code, each declaration may stand anywhere. Without code, each section's are a run of their own.
    pub fn in_sections(module: &Module, skips: &Skips) -> Vec<Self> {
        let (mut declarations, mut code) = (Vec::new(), Vec::<Instruction<'_>>::new());
        for instruction in module.instructions() {
            let follows_start_of_block = code.last().is_some_and(|&last| {
                (last.opcode() == op::Label || last.opcode().is_variable())
                    && !skips.lie_between(last, instruction)
            });
            let is_declaration = match instruction.home() {
                Some(Home::Global(section)) => section != Section::Trailer,
                Some(Home::Either) if instruction.opcode().is_undefined_value() => code.is_empty(),
                _ if instruction.opcode().is_variable() => !follows_start_of_block,
                _ => instruction.is_global_debug_info(),
            };
            if is_declaration { &mut declarations } else { &mut code }.push(instruction);
        }
        if !code.is_empty() {
            return in_order_of_search(code.chunk_by(|&a, &b| !skips.lie_between(a, b)), &declarations);
        }
        let (implied, mut written) =
            declarations.into_iter().partition::<Vec<_>, _>(|it| is_implied_global(*it));
        written.sort_by_key(|&it| section_of(it));
        let is_one_run = |&a: &_, &b: &_| section_of(a) == section_of(b) && !skips.lie_between(a, b);
        in_order_of_search(written.chunk_by(is_one_run), &implied)
    }

    fn of(instructions: &[Instruction<'_>], is_ordered: bool) -> Self {
        Self { positions: instructions.iter().map(|it| it.position()).collect(), is_ordered }
    }
}

fn is_implied_global(instruction: Instruction<'_>) -> bool {
    instruction.origin().is_implied() && matches!(instruction.home(), Some(Home::Global(_)))
}

fn section_of(declaration: Instruction<'_>) -> Section {
    match declaration.home() {
        Some(Home::Global(section)) => section,
        Some(Home::Function) => Section::Functions,
        _ => Section::Declarations,
    }
}

/// A declaration follows the first piece that mentions its subject, since it then has hardly more than one place.
fn in_order_of_search<'a, 'm: 'a>(
    runs: impl Iterator<Item = &'a [Instruction<'m>]>,
    declarations: &'a [Instruction<'m>],
) -> Vec<Piece> {
    let mut about = HashMap::<Option<Id>, Vec<Instruction<'_>>>::default();
    let subject =
        |declaration: Instruction<'_>| declaration.result().or(declaration.ids().next().map(|it| it.id));
    declarations.iter().for_each(|&it| about.entry(subject(it)).or_default().push(it));

    let mut pieces = Vec::new();
    let mut add_those_about = |mut subjects: Vec<Option<Id>>, pieces: &mut Vec<Piece>| {
        while let Some(subject) = subjects.pop() {
            for declaration in about.remove(&subject).unwrap_or_default() {
                pieces.push(Piece::of(&[declaration], false));
                subjects.extend(declaration.ids().map(|it| Some(it.id)));
            }
        }
    };
    for run in runs {
        pieces.push(Piece::of(run, true));
        add_those_about(run.iter().flat_map(|it| it.ids()).map(|it| Some(it.id)).collect(), &mut pieces);
    }
    add_those_about(declarations.iter().map(|&it| subject(it)).collect(), &mut pieces);
    pieces
}
