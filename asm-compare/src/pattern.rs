//! Cuts an expected text into the pieces that are looked for one by one.

use foldhash::{HashMap, HashSet};

use super::skips::Skips;
use spirv_asm_core::compiled_once::{collect_vec, opaque, sort_by_key};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Module, Placement, Section};

/// Instructions that the module must have in a row.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Piece {
    /// Positions in the expected text. There is at least one.
    pub positions: Vec<usize>,
    pub order: PieceOrder,
}

/// Where a piece may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceOrder {
    /// After all earlier `Next` pieces.
    Next,
    /// An early copy of a later piece, which pairs its ids sooner. It follows the earlier `Next` pieces, but constrains no later one's position.
    Preview,
    Anywhere,
}

/// How to treat an `OpUndef` that follows code, since it is valid both inside and outside functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undef {
    Code,
    Declaration,
}

impl Piece {
    /// Splits the written instructions only at `...`.
    pub fn as_written(module: &Module, skips: &Skips) -> Vec<Self> {
        let (implied, written): (Vec<_>, Vec<_>) =
            searched_for(module).partition(|&instruction| is_implied_global(instruction));
        in_order_of_search(written.chunk_by(|&a, &b| !skips.lie_between(a, b)), &implied)
    }

    /// Separates declarations from code. If there is code, each declaration may match anywhere.
    /// Otherwise the declarations of each section form a piece.
    pub fn in_sections(module: &Module, skips: &Skips, undef: Undef) -> Vec<Self> {
        let mut declarations = Vec::new();
        let mut code = Vec::<Instruction<'_>>::new();
        let mut used_by_code = HashSet::default();
        for user in module.instructions().filter(|user| user.home() == Some(Placement::Function)) {
            used_by_code.extend(user.used_ids().map(|operand| operand.id));
        }
        for instruction in searched_for(module) {
            let follows_start_of_block = code.last().is_some_and(|&last| {
                (last.opcode() == op::Label || last.opcode().is_variable())
                    && !skips.lie_between(last, instruction)
            });
            let is_declaration = match instruction.home() {
                Some(Placement::Global(section)) => section != Section::Trailer,
                Some(Placement::Either) if instruction.opcode().is_undefined_value() => {
                    code.is_empty() || undef == Undef::Declaration
                }
                // A variable that the code uses can match anywhere, since the use ties it to the right function.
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
            declarations.into_iter().partition::<Vec<_>, _>(|declaration| is_implied_global(*declaration));
        sort_by_key(&mut written, |&declaration| section_of(declaration));
        let is_one_run = |&a: &_, &b: &_| section_of(a) == section_of(b) && !skips.lie_between(a, b);
        in_order_of_search(written.chunk_by(is_one_run), &implied)
    }

    /// Puts a preview of each piece's first user before it. This narrows the search: a definition may match thousands of
    /// places, but once a use is matched, only one is left.
    pub fn with_previews(module: &Module, pieces: &[Self]) -> Vec<Self> {
        let mut defining = HashMap::<Id, usize>::default();
        let mut first_user = vec![None; pieces.len()];
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.order == PieceOrder::Next) {
            let instructions = piece.positions.iter().filter_map(|&position| module.at_position(position));
            for used in instructions.clone().flat_map(Instruction::used_ids) {
                if let Some(&earlier) = defining.get(&used.id) {
                    first_user[earlier].get_or_insert(index);
                }
            }
            defining.extend(instructions.filter_map(Instruction::result).map(|id| (id, index)));
        }
        let mut has_preview = vec![false; pieces.len()];
        let mut all = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            let users = std::iter::successors(first_user[index], |&user| first_user[user]);
            let users =
                collect_vec(users.take_while(|&user| !std::mem::replace(&mut has_preview[user], true)));
            for &user in users.iter().rev() {
                all.push(Self { order: PieceOrder::Preview, ..pieces[user].clone() });
            }
            all.push(piece.clone());
        }
        all
    }

    fn of(instructions: &[Instruction<'_>], order: PieceOrder) -> Self {
        Self { positions: instructions.iter().map(|instruction| instruction.position()).collect(), order }
    }
}

/// The instructions to search for. Leaves out what the passes add to make a module of the text alone, such as `OpCapability Linkage`.
fn searched_for(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    use Section::{Capabilities, ExecutionModes, Extensions, MemoryModel};
    opaque!(module.instructions().filter(|&instruction| {
        !is_implied_global(instruction)
            || !matches!(section_of(instruction), Capabilities | Extensions | MemoryModel | ExecutionModes)
    }))
}

fn is_implied_global(instruction: Instruction<'_>) -> bool {
    instruction.origin().is_implied() && matches!(instruction.home(), Some(Placement::Global(_)))
}

fn section_of(declaration: Instruction<'_>) -> Section {
    match declaration.home() {
        Some(Placement::Global(section)) => section,
        Some(Placement::Function) => Section::Functions,
        _ => Section::Declarations,
    }
}

/// Puts each declaration after the first piece that mentions its result or target. That id is paired by then, which
/// leaves the declaration few candidates.
fn in_order_of_search<'a, 'm: 'a>(
    runs: impl Iterator<Item = &'a [Instruction<'m>]>,
    declarations: &'a [Instruction<'m>],
) -> Vec<Piece> {
    let mut about = HashMap::<Option<Id>, Vec<Instruction<'_>>>::default();
    let subject =
        |declaration: Instruction<'_>| declaration.result().or_else(|| Some(declaration.ids().next()?.id));
    for &declaration in declarations {
        about.entry(subject(declaration)).or_default().push(declaration);
    }

    let mut pieces = Vec::new();
    let mut add_those_about = |mut subjects: Vec<Option<Id>>, pieces: &mut Vec<Piece>| {
        while let Some(subject) = subjects.pop() {
            for declaration in about.remove(&subject).unwrap_or_default() {
                pieces.push(Piece::of(&[declaration], PieceOrder::Anywhere));
                subjects.extend(declaration.ids().map(|operand| Some(operand.id)));
            }
        }
    };
    for run in runs {
        pieces.push(Piece::of(run, PieceOrder::Next));
        let mentions = run.iter().copied().flat_map(Instruction::ids);
        add_those_about(mentions.map(|operand| Some(operand.id)).collect(), &mut pieces);
    }
    add_those_about(declarations.iter().copied().map(subject).collect(), &mut pieces);
    pieces
}
