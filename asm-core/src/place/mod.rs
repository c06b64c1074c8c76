//! Placement: sections, dependency order and merging. It serves arranging, splicing and shader blocks.

mod arrange;
mod debug_names;
mod merge;
mod order;
mod repeats;

pub(crate) use arrange::arrange;
pub(crate) use debug_names::add_debug_names;
pub(crate) use merge::Identity;
#[cfg(feature = "rspirv")]
pub(crate) use merge::Surroundings;

use crate::diagnostic::{Log, Span};
use crate::grammar::{Set, op};
use crate::layout::{Home, Section, home};
use crate::parse::{Ids, Instruction, Listing, Slot};

/// A listing with what is known of its ids.
#[derive(Clone, Copy)]
pub(crate) struct Loose<'a> {
    pub listing: &'a Listing,
    pub text: &'a [u8],
    pub slot_count: usize,
    pub set_of: &'a dyn Fn(Slot) -> Option<Set>,
    /// Whether its first instruction continues a function.
    pub starts_in_function: bool,
}

/// A statement of the listing, by position, and the section that it goes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placed {
    pub index: usize,
    pub section: Section,
}

/// The instructions of a listing in the order of the logical layout.
#[derive(Clone)]
pub(crate) struct Plan {
    pub order: Vec<Placed>,
    /// For each slot, whether the same definition was written again. A reused plan lacks the slots of lists.
    is_repeated: Vec<bool>,
}

impl Plan {
    /// The plan for a listing as the parser left it.
    pub fn of_text(
        listing: &Listing,
        text: &[u8],
        ids: &Ids,
        starts_in_function: bool,
        log: &mut Log,
    ) -> Self {
        let set_of = &|slot| ids[slot].as_set;
        Self::new(Loose { listing, text, slot_count: ids.len(), set_of, starts_in_function }, log)
    }

    pub fn new(loose: Loose<'_>, log: &mut Log) -> Self {
        let mut sections = sections(loose);
        let mut definers = vec![None; loose.slot_count];
        let mut is_repeated = vec![false; loose.slot_count];
        for (index, instruction) in loose.listing.iter().enumerate() {
            let Some(slot) = instruction.result() else { continue };
            let first = *definers[slot.index()].get_or_insert(index);
            if first != index {
                repeats::refuse_different_definition(loose.listing.get(first), instruction, loose.text, log);
                (sections[index], is_repeated[slot.index()]) = (None, true);
            }
        }
        repeats::refuse_different_decorations(loose, &is_repeated, log);
        let declarations = order::declarations(loose, &definers, &mut sections, log);

        let placed = |index: usize| Some(Placed { index, section: sections[index]? });
        let mut is_sorted = vec![false; sections.len()];
        declarations.iter().for_each(|&index| is_sorted[index] = true);
        let others = with_variables_first(loose).into_iter().filter(|&index| !is_sorted[index]);
        let mut order: Vec<_> = declarations.into_iter().chain(others).filter_map(placed).collect();
        order.sort_by_key(|placed| placed.section);
        Self { order, is_repeated }
    }
}

pub(crate) fn result_span(instruction: Instruction<'_>) -> Span {
    let result = instruction.result();
    let argument =
        instruction.arguments.iter().find(|argument| result.is_some() && argument.slot() == result);
    argument.map_or(instruction.statement.span, |argument| argument.span)
}

fn sections(loose: Loose<'_>) -> Vec<Option<Section>> {
    let mut sections = Vec::with_capacity(loose.listing.len());
    // For each open function, where it starts and whether it has a body. A fragment may hold one inside another.
    let mut functions: Vec<(usize, bool)> = Vec::new();
    let mut is_in_outer_function = loose.starts_in_function;
    let mut is_in_graph = false;
    for (index, instruction) in loose.listing.iter().enumerate() {
        let here = match () {
            () if is_in_outer_function || !functions.is_empty() => Section::Functions,
            () if is_in_graph => Section::Trailer,
            () => Section::Declarations,
        };
        if let (op::Label | op::Function, Some((_, has_body))) = (instruction.opcode(), functions.last_mut())
        {
            *has_body = true;
        }
        let section =
            match (instruction.opcode(), instruction.entry().map(|entry| home(entry, instruction.words))) {
                (_, None) => sections.last().copied().flatten().unwrap_or(Section::Capabilities),
                (_, Some(Home::Global(section))) => section,
                (_, Some(Home::Either)) if is_global_debug_info(instruction, loose) => Section::Declarations,
                (op::Function, _) => {
                    let lines = (0..index)
                        .rev()
                        .take_while(|&before| loose.listing.get(before).opcode().is_line())
                        .count();
                    sections[index - lines..].fill(Some(Section::Functions));
                    functions.push((index - lines, false));
                    Section::Functions
                }
                (op::FunctionEnd, _) => match functions.pop() {
                    Some((start, false)) => {
                        let parts =
                            sections[start..].iter_mut().filter(|part| **part == Some(Section::Functions));
                        parts.for_each(|part| *part = Some(Section::FunctionDeclarations));
                        Section::FunctionDeclarations
                    }
                    closed => {
                        is_in_outer_function &= closed.is_some();
                        Section::Functions
                    }
                },
                (_, Some(Home::Function)) if !is_in_graph => Section::Functions,
                _ => here,
            };
        is_in_graph =
            instruction.opcode() == op::GraphARM || is_in_graph && instruction.opcode() != op::GraphEndARM;
        sections.push(Some(section));
    }
    sections
}

/// Debug information that describes types and scopes, rather than a point in a function.
fn is_global_debug_info(instruction: Instruction<'_>, loose: Loose<'_>) -> bool {
    let is_local = |name| {
        matches!(
            name,
            "DebugScope"
                | "DebugNoScope"
                | "DebugDeclare"
                | "DebugValue"
                | "DebugLine"
                | "DebugNoLine"
                | "DebugFunctionDefinition"
        )
    };
    extended(instruction, loose)
        .is_some_and(|(set, name)| set.is_debug_info() && !name.is_empty() && !is_local(name))
}

/// The set of an extended instruction, and the instruction's name if it has one.
fn extended(instruction: Instruction<'_>, loose: Loose<'_>) -> Option<(Set, &'static str)> {
    let set = (loose.set_of)(instruction.id_at(3).filter(|_| instruction.opcode().is_extended())?)?;
    Some((set, set.by_value(*instruction.words.get(4)?).map_or("", |entry| entry.name)))
}

/// The written order, but with each function's variables before the code of its entry block.
fn with_variables_first(loose: Loose<'_>) -> Vec<usize> {
    let mut order = Vec::with_capacity(loose.listing.len());
    // What follows the entry block's variables is held back until the function ends.
    let mut held = Vec::new();
    let mut early_variables = Vec::new();
    let mut labels = None;
    for (index, instruction) in loose.listing.iter().enumerate() {
        let opcode = instruction.opcode();
        let is_code = || {
            let is_remark = extended(instruction, loose)
                .is_some_and(|(set, _)| set.is_debug_info() || set.is_non_semantic());
            let is_global = instruction
                .entry()
                .is_some_and(|entry| matches!(home(entry, instruction.words), Home::Global(_)));
            !(opcode.is_line() || is_remark || is_global)
        };
        match (opcode, labels) {
            (op::Function | op::FunctionEnd, _) => {
                order.append(&mut early_variables);
                order.append(&mut held);
                order.push(index);
                labels = (opcode == op::Function).then_some(0);
            }
            (op::Label, Some(0)) => {
                order.push(index);
                order.append(&mut early_variables);
                labels = Some(1);
            }
            (_, Some(0)) if opcode.is_variable() && is_code() => early_variables.push(index),
            (_, Some(1)) if !(opcode.is_variable() && is_code()) && (!held.is_empty() || is_code()) => {
                held.push(index)
            }
            _ => order.push(index),
        }
    }
    order.extend(early_variables.into_iter().chain(held));
    order
}
