//! The logical layout: sections in order, one memory model, and functions that end.

use super::module::{Instruction, Module, Place};
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{Entry, Role, op};
use crate::layout::{Home, Section, home};

#[derive(Default)]
pub(super) struct Sections {
    /// What stands outside functions, and each function as a whole.
    items: Vec<Item>,
    /// The offset of the open `OpFunction`.
    function: Option<usize>,
    has_functions: bool,
    memory_model: Option<usize>,
    /// Since an unknown opcode or a graph, it is unknown whether a function is open.
    is_lost: bool,
    has_unknown_opcode: bool,
    /// The last instruction was reported as outside any function.
    is_astray: bool,
}

#[derive(Clone, Copy)]
struct Item {
    offset: u32,
    section: Section,
}

impl Sections {
    pub fn pass_unreadable(
        &mut self,
        entry: Option<&Entry>,
        offset: usize,
        module: &Module<'_>,
        log: &mut Log,
    ) {
        match entry.map(Entry::opcode) {
            None => (self.is_lost, self.has_unknown_opcode) = (true, true),
            Some(op::Function) => self.open_function(offset, module, log),
            Some(op::FunctionEnd) => self.function = None,
            Some(op::Label) => self.mark_body(),
            Some(op::MemoryModel) => self.memory_model = Some(offset),
            Some(_) => {}
        }
    }

    /// Returns whether the instruction is part of a function's code.
    #[inline]
    pub fn check(&mut self, instruction: Instruction<'_>, module: &Module<'_>, log: &mut Log) -> bool {
        let Instruction { offset, entry, .. } = instruction;
        let was_astray = std::mem::take(&mut self.is_astray);
        let section = match home(entry, instruction.words) {
            Home::Global(section) => section,
            Home::Function if entry.opcode() == op::Function => {
                self.open_function(offset, module, log);
                return true;
            }
            _ if self.function.is_some() => {
                match entry.opcode() {
                    op::Label => self.mark_body(),
                    op::FunctionEnd => (self.function, self.is_lost) = (None, false),
                    _ => {}
                }
                return true;
            }
            Home::Either if was_astray => {
                self.is_astray = true;
                return false;
            }
            Home::Either if instruction.is_remark && self.has_functions || self.is_lost => return false,
            Home::Either if instruction.is_remark || !entry.opcode().is_extended() => Section::Declarations,
            _ => {
                self.is_astray = true;
                if !was_astray && !self.is_lost {
                    report_outside_function(instruction, module, log);
                }
                return false;
            }
        };
        if section == Section::MemoryModel
            && let Some(first) = self.memory_model.replace(offset)
        {
            module.report(Check::MemoryModel, instruction.place(), log, || {
                Message::new("the module has two memory models")
                    .related(module.span(Place::opcode(first)), "the one before")
            });
        } else if section == Section::Trailer {
            self.is_lost = true;
        } else if has_unsettled_place(entry, section) {
        } else if self.function.is_none() {
            self.items.push(Item { offset: offset as u32, section });
        } else if !self.is_lost {
            module.report(Check::Layout, instruction.place(), log, || {
                let what = if entry.opcode().is_variable() {
                    "a variable that is not `Function`".into()
                } else {
                    format!("`{}`", entry.name)
                };
                Message::new(format!("{what} cannot stand in a function")).help(move_to(section))
            });
        }
        false
    }

    fn open_function(&mut self, offset: usize, module: &Module<'_>, log: &mut Log) {
        self.report_open_function(module, log);
        (self.function, self.has_functions, self.is_lost) = (Some(offset), true, false);
        self.items.push(Item { offset: offset as u32, section: Section::FunctionDeclarations });
    }

    fn mark_body(&mut self) {
        if let Some(item) = self.items.last_mut().filter(|_| self.function.is_some()) {
            item.section = Section::Functions;
        }
    }

    fn report_open_function(&mut self, module: &Module<'_>, log: &mut Log) {
        if let Some(offset) = self.function.filter(|_| !self.is_lost) {
            module.report(Check::UnclosedFunction, Place::opcode(offset), log, || {
                Message::new("this function is never closed").help("add `OpFunctionEnd` after its last block")
            });
        }
    }

    /// Returns the offsets of the declarations that stand in their section.
    pub fn finish(mut self, module: &Module<'_>, log: &mut Log) -> Vec<u32> {
        self.report_open_function(module, log);
        if self.memory_model.is_none() && !self.has_unknown_opcode {
            let next =
                self.items.iter().find(|item| item.section > Section::MemoryModel).or(self.items.last());
            module.report(Check::MemoryModel, Place::opcode(next.map_or(0, |item| item.offset as usize)), log, || {
                Message::new("the module has no memory model")
                    .help("add, for instance, `OpMemoryModel Logical GLSL450` after the capabilities, extensions and imports")
            });
        }
        if self.has_unknown_opcode {
            self.items.retain(|item| item.section != Section::FunctionDeclarations);
        }
        let in_order = longest_ordered_run(&self.items);
        let mut kept = in_order.iter().copied().peekable();
        for (index, item) in self.items.iter().enumerate() {
            if kept.next_if_eq(&index).is_none() {
                let offset = item.offset as usize;
                module.report(Check::Layout, Place::opcode(offset), log, || {
                    self.out_of_order(index, &in_order, module)
                });
            }
        }
        let kept = in_order.into_iter().map(|index| self.items[index]);
        kept.filter(|item| item.section == Section::Declarations).map(|item| item.offset).collect()
    }

    fn out_of_order(&self, index: usize, in_order: &[usize], module: &Module<'_>) -> Message {
        let Item { offset, section } = self.items[index];
        let name = module.opcode_name(offset as usize);
        let first_later = in_order.partition_point(|&kept| self.items[kept].section <= section);
        let (relation, other) = match in_order.get(first_later) {
            Some(&later) if later < index => ("before", later),
            _ => (
                "after",
                in_order[in_order.partition_point(|&kept| self.items[kept].section < section).max(1) - 1],
            ),
        };
        let other = self.items[other];
        Message::new(format!("`{name}` must come {relation} the {}", other.section.title()))
            .related(module.span(Place::opcode(other.offset as usize)), format!("it belongs {relation} this"))
            .help(move_to(section))
    }
}

fn move_to(section: Section) -> String {
    format!("move it to the {}, or let `--arrange` do so", section.title())
}

fn report_outside_function(instruction: Instruction<'_>, module: &Module<'_>, log: &mut Log) {
    let (check, what) = match instruction.entry.opcode().is_variable() {
        true => (Check::VariablePosition, "a `Function` variable".into()),
        false => (Check::Layout, format!("`{}`", instruction.entry.name)),
    };
    module
        .report(check, instruction.place(), log, || Message::new(format!("{what} must stand in a function")));
}

/// Vendors' declarations, which specifications and validators place differently.
fn has_unsettled_place(entry: &Entry, section: Section) -> bool {
    let is_settled = entry.is_tracked_type() && entry.class == "Type-Declaration"
        || entry.value < 4096 && entry.class != "Pipe";
    entry.role == Role::Continuation || section == Section::Declarations && !is_settled
}

/// The positions of the most items that are in order, so that one stray item is one finding.
/// Between equal choices the earlier items are kept.
fn longest_ordered_run(items: &[Item]) -> Vec<usize> {
    let mut best = [(0usize, None); Section::COUNT];
    let mut previous: Vec<Option<u32>> = Vec::with_capacity(items.len());
    let longest = |runs: &[(usize, Option<u32>)]| {
        runs.iter()
            .copied()
            .max_by_key(|&(length, last)| (length, std::cmp::Reverse(last)))
            .unwrap_or_default()
    };
    for (index, item) in items.iter().enumerate() {
        let (length, last) = longest(&best[..=item.section as usize]);
        previous.push(last);
        // Nobody thinks of a whole function as the thing that strayed.
        let weight = if item.section == Section::Functions { items.len() } else { 1 };
        best[item.section as usize] = (length.saturating_add(weight), Some(index as u32));
    }
    let backwards = std::iter::successors(longest(&best).1, |&index| previous[index as usize]);
    let mut run: Vec<_> = backwards.map(|index| index as usize).collect();
    run.reverse();
    run
}
