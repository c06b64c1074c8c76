//! The logical layout: sections in order, one memory model, and functions that end.

use std::cmp::Reverse;

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Log, Message, Span};
use spirv_asm_core::grammar::Role;
use spirv_asm_ir::{Function, Handle, Instruction, Item, Placement, Section, Source};

/// Returns the declarations that stand in their section, in the module's order.
pub(super) fn check(source: Source<'_>, log: &mut Log) -> Vec<Handle> {
    let module = source.module;
    let outline = source.module.outline();
    let mut sections =
        Sections { source, log, ordered: Vec::new(), memory_model: None, may_be_in_unknown_construct: false };
    for item in &outline.items {
        match *item {
            Item::Global(handle, section) => sections.check_global(module.get(handle), section),
            Item::Function(function) => sections.check_function(&outline.functions[function]),
        }
    }
    sections.require_memory_model();
    sections.check_order()
}

struct Sections<'a> {
    source: Source<'a>,
    log: &'a mut Log,
    /// What must be in the order of the sections: instructions outside functions, and each `OpFunction`.
    ordered: Vec<SectionMember>,
    memory_model: Option<Instruction<'a>>,
    /// An unknown opcode or a graph has come since the last function, and may have opened something that holds code.
    may_be_in_unknown_construct: bool,
}

/// An instruction, and the section that it is a member of.
#[derive(Clone, Copy)]
struct SectionMember {
    handle: Handle,
    section: Section,
}

impl<'a> Sections<'a> {
    #[inline]
    fn check_global(&mut self, instruction: Instruction<'a>, section: Section) {
        let source = self.source;
        let outline = source.module.outline();
        if instruction.entry().is_none() || section == Section::Trailer {
            self.may_be_in_unknown_construct = true;
            return;
        }
        let other_memory_model =
            if section == Section::MemoryModel { self.memory_model.replace(instruction) } else { None };
        if !instruction.is_readable() || has_unsettled_place(instruction, section) {
            return;
        }
        if let Some(first) = other_memory_model {
            return source.report(Check::MemoryModel, instruction.place(), self.log, || {
                Message::new("the module has two memory models")
                    .related(source.span(first.place()), "the one before")
            });
        }
        match outline.function_of(instruction.handle) {
            Some(function)
                if outline.functions[function].has_unknown_opcode || self.may_be_in_unknown_construct => {}
            Some(_) => source.report(Check::Layout, instruction.place(), self.log, || {
                let what = match instruction.opcode().is_variable() {
                    true => "a variable that is not `Function`".into(),
                    false => format!("`{}`", instruction.name()),
                };
                Message::new(format!("{what} cannot stand in a function")).help(move_to(source, section))
            }),
            // A remark may stand anywhere among the functions.
            None if section == Section::Functions => {}
            None if self.may_be_in_unknown_construct && instruction.home() == Some(Placement::Either) => {}
            None => self.ordered.push(SectionMember { handle: instruction.handle, section }),
        }
    }

    fn check_function(&mut self, function: &Function) {
        let source = self.source;
        let outline = source.module.outline();
        let Some(definition) = function.definition().map(|handle| source.module.get(handle)) else {
            return self.report_code_outside_functions(function);
        };
        self.may_be_in_unknown_construct = false;
        // Where the function around it never ends, that is the one mistake.
        let enclosing = function.enclosing.map(|enclosing| &outline.functions[enclosing]);
        match enclosing.filter(|enclosing| enclosing.end.is_some() && !enclosing.has_unknown_opcode) {
            Some(_) => source.report(Check::Layout, definition.place(), self.log, || {
                Message::new("a function cannot stand in a function")
                    .help(move_to(source, function.section()))
            }),
            None => {
                self.ordered.push(SectionMember { handle: definition.handle, section: function.section() })
            }
        }
        if function.end.is_none() && !function.has_unknown_opcode {
            source.report(Check::UnclosedFunction, definition.place(), self.log, || {
                Message::new("this function is never closed").help("add `OpFunctionEnd` after its last block")
            });
        }
    }

    /// One finding is enough for the whole run of code.
    fn report_code_outside_functions(&mut self, run: &Function) {
        let module = self.source.module;
        let mut before_unknown =
            run.handles().map(|handle| module.get(handle)).take_while(|code| code.entry().is_some());
        let first =
            before_unknown.find(|code| code.is_readable() && code.home() == Some(Placement::Function));
        if let Some(first) = first.filter(|_| !self.may_be_in_unknown_construct) {
            let (check, what) = match first.opcode().is_variable() {
                true => (Check::VariablePosition, "a `Function` variable".into()),
                false => (Check::Layout, format!("`{}`", first.name())),
            };
            self.source.report(check, first.place(), self.log, || {
                Message::new(format!("{what} must stand in a function"))
            });
        }
        self.may_be_in_unknown_construct |= run.has_unknown_opcode && run.end.is_none();
    }

    fn require_memory_model(&mut self) {
        if self.memory_model.is_some() || self.source.module.outline().has_unknown_opcode {
            return;
        }
        let message = || {
            Message::new("the module has no memory model")
                .help("add, for instance, `OpMemoryModel Logical GLSL450` after the capabilities, extensions and imports")
        };
        let next = self.ordered.iter().find(|member| member.section > Section::MemoryModel);
        match next.or(self.ordered.last()).map(|member| self.source.module.get(member.handle).place()) {
            Some(place) => self.source.report(Check::MemoryModel, place, self.log, message),
            None => self.log.finding(Check::MemoryModel, Span::default(), message),
        }
    }

    fn check_order(mut self) -> Vec<Handle> {
        if self.source.module.outline().has_unknown_opcode {
            self.ordered.retain(|member| member.section != Section::FunctionDeclarations);
        }
        let Self { source, log, ordered, .. } = self;
        let in_order = longest_ordered_run(&ordered);
        let mut kept = in_order.iter().copied().peekable();
        for (index, member) in ordered.iter().enumerate() {
            if kept.next_if_eq(&index).is_none() {
                let place = source.module.get(member.handle).place();
                source.report(Check::Layout, place, log, || out_of_order(source, &ordered, index, &in_order));
            }
        }
        let kept = in_order.into_iter().map(|index| ordered[index]);
        collect_vec(kept.filter(|member| member.section == Section::Declarations).map(|member| member.handle))
    }
}

/// `index` is the position of the misplaced member, and `in_order` holds the positions of those that are not.
fn out_of_order(source: Source<'_>, members: &[SectionMember], index: usize, in_order: &[usize]) -> Message {
    let SectionMember { handle, section } = members[index];
    let first_later = in_order.partition_point(|&kept| members[kept].section <= section);
    let earlier_count = in_order.partition_point(|&kept| members[kept].section < section);
    let (relation, other) = match in_order.get(first_later) {
        Some(&later) if later < index => ("before", later),
        _ => ("after", in_order[earlier_count.saturating_sub(1)]),
    };
    let name = source.module.get(handle).name();
    let other = members[other];
    Message::new(format!("`{name}` must come {relation} the {}", other.section.title()))
        .related(source.span(source.module.get(other.handle).place()), format!("it belongs {relation} this"))
        .help(move_to(source, section))
}

fn move_to(source: Source<'_>, section: Section) -> String {
    source.or_arrange(&format!("move it to the {}", section.title()), "do so")
}

/// Whether it is a vendor's declaration on whose section the specifications and validators disagree.
fn has_unsettled_place(instruction: Instruction<'_>, section: Section) -> bool {
    let Some(entry) = instruction.entry() else { return true };
    let is_settled = || {
        !entry.opcode().is_from_extension() && entry.class != "Pipe"
            || entry.is_tracked_type() && entry.class == "Type-Declaration"
    };
    entry.role == Role::Continuation
        || section == Section::Aliasing
        || section == Section::Declarations && !is_settled()
}

/// The positions of the most members that are in order, so that one misplaced instruction is one finding.
/// Between equal choices the earlier members are kept.
fn longest_ordered_run(members: &[SectionMember]) -> Vec<usize> {
    if members.is_sorted_by_key(|member| member.section) {
        return (0..members.len()).collect();
    }
    // For each section, the weight and the last member of the longest run that ends in it.
    let mut best = [(0usize, None); Section::COUNT];
    let mut previous: Vec<Option<u32>> = Vec::with_capacity(members.len());
    let longest = |runs: &[(usize, Option<u32>)]| {
        let longest = runs.iter().copied().max_by_key(|&(length, last)| (length, Reverse(last)));
        longest.unwrap_or_default()
    };
    for (index, member) in members.iter().enumerate() {
        let (length, last) = longest(&best[..=member.section as usize]);
        previous.push(last);
        // A function outweighs all else, so that the finding is on the instruction next to it.
        let weight = if member.section == Section::Functions { members.len() } else { 1 };
        best[member.section as usize] = (length.saturating_add(weight), Some(index as u32));
    }
    let backwards = std::iter::successors(longest(&best).1, |&index| previous[index as usize]);
    let mut run = collect_vec(backwards.map(|index| index as usize));
    run.reverse();
    run
}
