//! Cuts an expected text into the pieces that are looked for one by one.

use foldhash::{HashMap, HashSet};

use super::skips::Skips;
use crate::compiled_once::{opaque, sort_by_key};
use crate::grammar::op;
use crate::id::Id;
use crate::module::{Home, Instruction, Module, Section};

/// Instructions that the module must have in a row.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Piece {
    /// Among the expected instructions. There is at least one.
    pub positions: Vec<usize>,
    pub order: PieceOrder,
}

/// Where a piece may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceOrder {
    /// After the earlier pieces of this order.
    Next,
    /// A copy of a later piece, which pairs its ids early. It stands after the same pieces, but nothing need follow it.
    Preview,
    Anywhere,
}

/// What an `OpUndef` after some code is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undef {
    Code,
    Declaration,
}

impl Piece {
    /// Only `...` parts the instructions that were written.
    pub fn as_written(module: &Module, skips: &Skips) -> Vec<Self> {
        let (implied, written) = sought(module).partition::<Vec<_>, _>(|it| is_implied_global(*it));
        in_order_of_search(written.chunk_by(|&a, &b| !skips.lie_between(a, b)), &implied)
    }

    /// Beside code, each declaration may stand anywhere. Without code, each section's are a run of their own.
    pub fn in_sections(module: &Module, skips: &Skips, undef: Undef) -> Vec<Self> {
        let (mut declarations, mut code) = (Vec::new(), Vec::<Instruction<'_>>::new());
        let in_functions = module.instructions().filter(|it| it.home() == Some(Home::Function));
        let used_by_code: HashSet<_> = in_functions.flat_map(Instruction::used_ids).map(|it| it.id).collect();
        for instruction in sought(module) {
            let follows_start_of_block = code.last().is_some_and(|&last| {
                (last.opcode() == op::Label || last.opcode().is_variable())
                    && !skips.lie_between(last, instruction)
            });
            let is_declaration = match instruction.home() {
                Some(Home::Global(section)) => section != Section::Trailer,
                Some(Home::Either) if instruction.opcode().is_undefined_value() => {
                    code.is_empty() || undef == Undef::Declaration
                }
                // Only a use ties a variable to the function of the code.
                _ if instruction.opcode().is_variable() => {
                    !follows_start_of_block
                        && instruction.result().is_some_and(|id| used_by_code.contains(&id))
                }
                _ => instruction.is_global_debug_info(),
            };
            if is_declaration { &mut declarations } else { &mut code }.push(instruction);
        }
        if !code.is_empty() {
            return in_order_of_search(code.chunk_by(|&a, &b| !skips.lie_between(a, b)), &declarations);
        }
        let (implied, mut written) =
            declarations.into_iter().partition::<Vec<_>, _>(|it| is_implied_global(*it));
        sort_by_key(&mut written, |&it| section_of(it));
        let is_one_run = |&a: &_, &b: &_| section_of(a) == section_of(b) && !skips.lie_between(a, b);
        in_order_of_search(written.chunk_by(is_one_run), &implied)
    }

    /// A use has only one definition, but a definition may fit thousands of places. So each piece gets a preview of its first user.
    pub fn with_previews(module: &Module, pieces: &[Self]) -> Vec<Self> {
        let (mut defining, mut first_user) = (HashMap::<Id, usize>::default(), vec![None; pieces.len()]);
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.order == PieceOrder::Next) {
            let instructions = piece.positions.iter().filter_map(|&position| module.at_position(position));
            let used =
                instructions.clone().flat_map(Instruction::used_ids).filter_map(|it| defining.get(&it.id));
            used.for_each(|&earlier| _ = first_user[earlier].get_or_insert(index));
            defining.extend(instructions.filter_map(Instruction::result).map(|id| (id, index)));
        }
        let (mut has_preview, mut all) = (vec![false; pieces.len()], Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            let users = std::iter::successors(first_user[index], |&user| first_user[user]);
            let users =
                Vec::from_iter(users.take_while(|&user| !std::mem::replace(&mut has_preview[user], true)));
            all.extend(
                users
                    .into_iter()
                    .rev()
                    .map(|user| Self { order: PieceOrder::Preview, ..pieces[user].clone() }),
            );
            all.push(piece.clone());
        }
        all
    }

    fn of(instructions: &[Instruction<'_>], order: PieceOrder) -> Self {
        Self { positions: instructions.iter().map(|it| it.position()).collect(), order }
    }
}

/// Leaves out what the passes add to make a module of the text alone, such as `OpCapability Linkage`.
fn sought(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    use Section::{Capabilities, ExecutionModes, Extensions, MemoryModel};
    opaque!(module.instructions().filter(|&it| {
        !is_implied_global(it)
            || !matches!(section_of(it), Capabilities | Extensions | MemoryModel | ExecutionModes)
    }))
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
                pieces.push(Piece::of(&[declaration], PieceOrder::Anywhere));
                subjects.extend(declaration.ids().map(|it| Some(it.id)));
            }
        }
    };
    for run in runs {
        pieces.push(Piece::of(run, PieceOrder::Next));
        add_those_about(run.iter().flat_map(|it| it.ids()).map(|it| Some(it.id)).collect(), &mut pieces);
    }
    add_those_about(declarations.iter().map(|&it| subject(it)).collect(), &mut pieces);
    pieces
}
