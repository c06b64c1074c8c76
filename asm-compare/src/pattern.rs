//! Cuts an expected text into the pieces that are looked for one by one.

use super::skips::Skips;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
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
        let (implied, written) = split_implied(&searched_for(module));
        in_order_of_search(module, &written, &|a, b| !skips.lie_between(a, b), &implied)
    }

    /// Separates declarations from code. If there is code, each declaration may match anywhere.
    /// Otherwise the declarations of each section form a piece.
    pub fn in_sections(module: &Module, skips: &Skips, undef: Undef) -> Vec<Self> {
        let mut declarations = Vec::new();
        let mut code = Vec::<Instruction<'_>>::new();
        let mut is_used_by_code = DenseMap::filled(module.id_count(), false);
        for user in module.instructions().filter(|user| user.home() == Some(Placement::Function)) {
            for operand in user.used_ids() {
                is_used_by_code[operand.id] = true;
            }
        }
        for &instruction in &searched_for(module) {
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
                    !follows_start_of_block && instruction.result().is_some_and(|id| is_used_by_code[id])
                }
                _ => instruction.is_global_debug_info(),
            };
            if is_declaration { &mut declarations } else { &mut code }.push(instruction);
        }
        if !code.is_empty() {
            return in_order_of_search(module, &code, &|a, b| !skips.lie_between(a, b), &declarations);
        }
        let (implied, mut written) = split_implied(&declarations);
        sort_by_key(&mut written, |&declaration| section_of(declaration));
        let is_one_run = |a, b| section_of(a) == section_of(b) && !skips.lie_between(a, b);
        in_order_of_search(module, &written, &is_one_run, &implied)
    }

    /// Puts a preview of each piece's first user before it. This narrows the search: a definition may match thousands of
    /// places, but once a use is matched, only one is left.
    pub fn with_previews(module: &Module, pieces: &[Self]) -> Vec<Self> {
        let mut defining = DenseMap::<Id, Option<usize>>::filled(module.id_count(), None);
        let mut first_user = vec![None; pieces.len()];
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.order == PieceOrder::Next) {
            for instruction in at_positions(module, &piece.positions) {
                for used in instruction.used_ids() {
                    let Some(earlier) = defining[used.id] else { continue };
                    first_user[earlier].get_or_insert(index);
                }
            }
            for instruction in at_positions(module, &piece.positions) {
                let Some(id) = instruction.result() else { continue };
                defining[id] = Some(index);
            }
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
        Self { positions: collect_vec(instructions.iter().map(|instruction| instruction.position())), order }
    }
}

pub fn at_positions<'m>(module: &'m Module, positions: &[usize]) -> impl Iterator<Item = Instruction<'m>> {
    positions.iter().map(|&position| module.get(module.order()[position]))
}

/// The instructions to search for. Leaves out what the passes add to make a module of the text alone, such as `OpCapability Linkage`.
fn searched_for(module: &Module) -> Vec<Instruction<'_>> {
    use Section::{Capabilities, ExecutionModes, Extensions, MemoryModel};
    collect_vec(module.instructions().filter(|&instruction| {
        !is_implied_global(instruction)
            || !matches!(section_of(instruction), Capabilities | Extensions | MemoryModel | ExecutionModes)
    }))
}

/// The global instructions that a pass added, and all others.
fn split_implied<'m>(all: &[Instruction<'m>]) -> (Vec<Instruction<'m>>, Vec<Instruction<'m>>) {
    let those =
        |are_implied| collect_vec(all.iter().copied().filter(|&one| is_implied_global(one) == are_implied));
    (those(true), those(false))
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
fn in_order_of_search<'m>(
    module: &Module,
    ordered: &[Instruction<'m>],
    is_one_run: &dyn Fn(Instruction<'m>, Instruction<'m>) -> bool,
    declarations: &[Instruction<'m>],
) -> Vec<Piece> {
    // A subject is the index of an id. One more stands for the declarations that mention none.
    let subject = |declaration: &Instruction<'_>| {
        let id = declaration.result().or_else(|| Some(declaration.ids().next()?.id));
        id.map_or(module.id_count(), Id::index)
    };
    let mut about = vec![Vec::new(); module.id_count() + 1];
    for declaration in declarations {
        about[subject(declaration)].push(*declaration);
    }

    let mut pieces = Vec::new();
    let mut add_those_about = |mut subjects: Vec<usize>, pieces: &mut Vec<Piece>| {
        while let Some(subject) = subjects.pop() {
            for &declaration in &std::mem::take(&mut about[subject]) {
                pieces.push(Piece::of(&[declaration], PieceOrder::Anywhere));
                subjects.append(&mut mentions(&[declaration]));
            }
        }
    };
    for run in ordered.chunk_by(|&a, &b| is_one_run(a, b)) {
        pieces.push(Piece::of(run, PieceOrder::Next));
        add_those_about(mentions(run), &mut pieces);
    }
    add_those_about(collect_vec(declarations.iter().map(subject)), &mut pieces);
    pieces
}

fn mentions(run: &[Instruction<'_>]) -> Vec<usize> {
    collect_vec(run.iter().flat_map(|instruction| instruction.ids()).map(|operand| operand.id.index()))
}
