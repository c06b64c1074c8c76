//! The inside of a function: blocks, terminators, branches, merges, `OpPhi` and variables.

use super::module::{Instruction, Module, Place};
use crate::binary::Id;
use crate::decode::Decoded;
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{Entry, Opcode, op};
use crate::layout::{Home, home};

/// The function being read.
#[derive(Default)]
pub(super) struct Blocks {
    start: usize,
    end: usize,
    block_count: usize,
    /// The label and offset of the block that has no terminator yet. An unreadable label is id 0.
    open: Option<(Id, usize)>,
    /// The last instruction that is no remark.
    previous: Option<(Opcode, usize)>,
    /// The first instruction of the entry block that is no variable.
    first_code: Option<usize>,
    labels_used: Vec<(Id, Place)>,
    /// As (to, from).
    edges: Vec<(Id, Id)>,
    phis: Vec<(Id, usize)>,
    /// The last instruction was reported as in no block.
    is_astray: bool,
    /// The edges cannot be trusted.
    is_flawed: bool,
    /// The offset of the last instruction, if that was unreadable and may have opened or closed a block.
    unreadable: Option<usize>,
    /// A remark that follows a merge instruction.
    remark_after_merge: Option<Place>,
}

impl Blocks {
    pub fn pass_unreadable(&mut self, entry: Option<&Entry>, offset: usize) {
        let shapes_blocks = |entry: &Entry| {
            entry.opcode().is_terminator()
                || matches!(entry.opcode(), op::Label | op::Function | op::FunctionEnd)
        };
        if entry.is_none_or(shapes_blocks) {
            (self.unreadable, self.is_flawed) = (Some(offset), true);
        }
        if entry.is_none_or(|entry| home(entry, &[]) == Home::Function) {
            (self.previous, self.remark_after_merge) = (None, None);
        }
    }

    #[inline]
    pub fn check(&mut self, instruction: Instruction<'_>, module: &Module<'_>, log: &mut Log) {
        let (opcode, offset) = (instruction.entry.opcode(), instruction.offset);
        if opcode == op::Function {
            self.finish_function(module, log);
            self.start = offset;
        }
        self.end = offset;
        if instruction.is_remark {
            if matches!(self.previous, Some((op::LoopMerge | op::SelectionMerge, _))) {
                self.remark_after_merge.get_or_insert(instruction.place());
            }
            return;
        }
        // It was whatever suits the instruction that follows it.
        if let Some(unreadable) = self.unreadable.take() {
            self.open = match opcode {
                op::FunctionParameter | op::Label | op::FunctionEnd => None,
                _ => self.open.or(Some((Id(0), unreadable))),
            };
        }
        let was_astray = std::mem::take(&mut self.is_astray);
        match opcode {
            op::Function => {}
            op::FunctionParameter if self.block_count == 0 => {}
            op::FunctionParameter => module.report(Check::Layout, instruction.place(), log, || {
                Message::new("a parameter must come before the function's first label")
            }),
            op::FunctionEnd => return self.finish_function(module, log),
            op::Label => {
                self.close_block(module, log);
                self.open = Some((Id(instruction.words[1]), offset));
                self.block_count += 1;
            }
            _ => match self.open {
                Some((label, _)) => self.check_in_block(instruction, label, module, log),
                None => self.report_outside_block(instruction, was_astray, module, log),
            },
        }
        (self.previous, self.remark_after_merge) = (Some((opcode, offset)), None);
    }

    #[inline]
    fn check_in_block(
        &mut self,
        instruction: Instruction<'_>,
        label: Id,
        module: &Module<'_>,
        log: &mut Log,
    ) {
        let opcode = instruction.entry.opcode();
        let next = if self.remark_after_merge.is_some() { op::Line } else { opcode };
        let wanted = match (self.previous, next) {
            (Some((op::LoopMerge, _)), op::Branch | op::BranchConditional) => None,
            (Some((op::SelectionMerge, _)), op::BranchConditional | op::Switch) => None,
            (Some((op::LoopMerge, merge)), _) => Some((merge, "`OpBranch` or `OpBranchConditional`")),
            (Some((op::SelectionMerge, merge)), _) => Some((merge, "`OpBranchConditional` or `OpSwitch`")),
            _ => None,
        };
        if let Some((merge, branches)) = wanted {
            module.report(Check::MergePosition, Place::opcode(merge), log, || {
                Message::new(format!("`{}` must come directly before {branches}", module.opcode_name(merge)))
                    .related(
                        module.span(self.remark_after_merge.unwrap_or(instruction.place())),
                        "this comes next",
                    )
            });
        }

        if !opcode.is_variable() {
            self.first_code = self.first_code.or(Some(instruction.offset));
        } else if self.first_code.is_some() || self.block_count > 1 {
            module.report(Check::VariablePosition, instruction.place(), log, || {
                Message::new("a `Function` variable must stand at the start of the entry block").related(
                    module.span(Place::opcode(self.first_code.unwrap_or(self.start))),
                    "move it above this",
                )
            });
        }

        if opcode == op::Phi && instruction.fields.len() % 2 == 1 {
            module.report(Check::PhiParents, instruction.field(instruction.fields.len() - 1), log, || {
                Message::new("this value has no parent")
                    .note(format!("the form is `{}`", instruction.entry.signature()))
            });
        } else if opcode == op::Phi {
            self.phis.push((label, instruction.offset));
        }
        for index in opcode.label_operands(instruction.fields.len()) {
            if let Decoded::Id(target) = instruction.fields[index].value {
                self.labels_used.push((target, instruction.field(index)));
                self.edges.extend(opcode.is_terminator().then_some((target, label)));
            }
        }
        if opcode.is_terminator() {
            self.open = None;
        }
    }

    fn report_outside_block(
        &mut self,
        instruction: Instruction<'_>,
        was_astray: bool,
        module: &Module<'_>,
        log: &mut Log,
    ) {
        (self.is_astray, self.is_flawed) = (true, true);
        if was_astray {
            return;
        }
        module.report(Check::CodeOutsideBlock, instruction.place(), log, || {
            let message = Message::new(format!("`{}` is in no block", instruction.entry.name));
            let message = match self.previous {
                Some((opcode, offset)) if opcode.is_terminator() => {
                    message.related(module.span(Place::opcode(offset)), "the block ends with this terminator")
                }
                _ => message,
            };
            message.help("a block starts with `%name = OpLabel`")
        });
    }

    fn close_block(&mut self, module: &Module<'_>, log: &mut Log) {
        if let Some((label, offset)) = self.open.take() {
            self.is_flawed = true;
            let last = Place::opcode(self.previous.map_or(offset, |(_, last)| last));
            module.report(Check::MissingTerminator, last, log, || {
                let block = if label == Id(0) {
                    "this block".into()
                } else {
                    format!("the block {}", module.name(label))
                };
                let message = Message::new(format!("{block} has no terminator"))
                    .label("the block ends after this")
                    .help("end it with a branch, `OpReturn`, `OpReturnValue`, `OpKill` or `OpUnreachable`");
                if last.offset == offset {
                    message
                } else {
                    message.related(module.span(Place::opcode(offset)), "it starts here")
                }
            });
        }
    }

    pub fn finish_function(&mut self, module: &Module<'_>, log: &mut Log) {
        if self.unreadable.is_none() {
            self.close_block(module, log);
        }
        self.check_labels(module, log);
        if !self.is_flawed && !self.phis.is_empty() {
            self.check_phis(module, log);
        }
        *self = Self::default();
    }

    fn check_labels(&mut self, module: &Module<'_>, log: &mut Log) {
        for &(target, place) in &self.labels_used {
            let Some(definition) = module.definition(target) else {
                self.is_flawed = true;
                continue;
            };
            let what = match definition.opcode {
                op::Label if (self.start..=self.end).contains(&(definition.offset as usize)) => continue,
                op::Label => "a label of another function",
                _ => "not a label",
            };
            let was_flawed = std::mem::replace(&mut self.is_flawed, true);
            // A label that a flaw has cut off from its function is no mistake of its own.
            if !was_flawed || definition.opcode != op::Label {
                module.report(Check::BranchTarget, place, log, || {
                    Message::new(format!("{} is {what}", module.name(target)))
                        .related(module.definition_span(definition), "defined here")
                });
            }
        }
    }

    fn check_phis(&mut self, module: &Module<'_>, log: &mut Log) {
        self.edges.sort_unstable();
        self.edges.dedup();
        for &(block, offset) in &self.phis {
            let start = self.edges.partition_point(|&(to, _)| to < block);
            let edges =
                &self.edges[start..start + self.edges[start..].partition_point(|&(to, _)| to == block)];
            let written: Vec<_> =
                module.instruction(offset)[3..].chunks_exact(2).map(|pair| Id(pair[1])).collect();
            let mut parents = written.clone();
            parents.sort_unstable();
            let matches =
                parents.len() == edges.len() && parents.iter().eq(edges.iter().map(|(_, from)| from));
            if matches || parents.iter().any(|&parent| module.definition(parent).is_none()) {
                continue;
            }
            let stranger = written.iter().position(|&parent| edges.binary_search(&(block, parent)).is_err());
            let place = Place { offset, field: stranger.map(|pair| 3 + 2 * pair) };
            module.report(Check::PhiParents, place, log, || {
                let block = module.name(block);
                let absent = edges.iter().find(|(_, from)| parents.binary_search(from).is_err());
                let problem = match (stranger, absent) {
                    (Some(pair), _) => format!("{} does not branch to {block}", module.name(written[pair])),
                    (_, Some(&(_, from))) => format!(
                        "this `OpPhi` has no value for {}, which branches to {block}",
                        module.name(from)
                    ),
                    _ => "this `OpPhi` names a parent twice".into(),
                };
                let names: Vec<_> = edges.iter().take(8).map(|&(_, from)| module.name(from)).collect();
                Message::new(problem).note(match edges.len() {
                    0 => format!("nothing branches to {block}"),
                    1..=8 => format!("the predecessors of {block} are: {}", names.join(", ")),
                    _ => format!("the predecessors of {block} are: {}, ...", names.join(", ")),
                })
            });
        }
    }
}
