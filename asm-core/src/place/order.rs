//! Sorts declarations so that each precedes its uses, keeping the written order where that is free.

use foldhash::HashMap;

use super::{Loose, extended, result_span};
use crate::diagnostic::{Code, Log, Message, quoted};
use crate::grammar::{Kind, Quantifier, Role, op};
use crate::layout::Section;
use crate::parse::{Argument, Instruction};

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    /// It is on the stack, at this depth.
    Open(usize),
    Done,
}

/// The sections in which an id must be defined before it is used.
const SORTED: [Section; 3] = [Section::Sources, Section::Annotations, Section::Declarations];

/// The positions of their instructions, sorted. An `OpUndef` that a declaration uses becomes one, and
/// a non-semantic instruction that needs a function goes after it.
pub(super) fn declarations(
    loose: Loose<'_>,
    definers: &[Option<usize>],
    sections: &mut [Option<Section>],
    log: &mut Log,
) -> Vec<usize> {
    let mut forward_pointers = vec![None; loose.slot_count];
    for (index, instruction) in
        loose.listing.iter().enumerate().filter(|(_, it)| it.opcode() == op::TypeForwardPointer)
    {
        if let Some(pointer) = instruction.id_at(1) {
            forward_pointers[pointer.index()].get_or_insert(index);
        }
    }
    let decoration_needs = decoration_needs(loose, definers);
    let graph = Graph { loose, definers, forward_pointers, decoration_needs };

    let mut sorted = Vec::new();
    let mut states = vec![State::New; sections.len()];
    // Depth first, on a stack of our own: a declaration, and where its unvisited needs start in `needs`.
    let mut stack: Vec<(usize, usize)> = Vec::new();
    let mut needs = Vec::new();
    for root in 0..sections.len() {
        let section = sections[root].filter(|section| SORTED.contains(section));
        let mut next = (section.is_some() && states[root] == State::New).then_some(root);
        loop {
            if let Some(index) = next.take() {
                states[index] = State::Open(stack.len());
                let start = needs.len();
                stack.push((index, start));
                needs.extend(graph.group(index).flat_map(|part| graph.needs(part)));
                needs[start..].sort_unstable_by(|a, b| b.cmp(a));
            }
            let Some(&(index, start)) = stack.last() else { break };
            if needs.len() == start {
                stack.pop();
                sections[index] = graph.section_after_functions(index, sections).or(sections[index]);
                graph.group(index).for_each(|part| states[part] = State::Done);
                if sections[index] != Some(Section::Functions) {
                    sorted.extend(graph.group(index));
                }
                continue;
            }
            let need = needs.pop().expect("the stack's top has a need left");
            let is_undefined_value = matches!(loose.listing.get(need).opcode(), op::Undef | op::PoisonKHR);
            if is_undefined_value && section == Some(Section::Declarations) && states[need] == State::New {
                sections[need] = section;
            }
            match states[need] {
                State::New if sections[need] == section => next = Some(need),
                State::Open(depth) => report_cycle(&stack[depth..], loose, log),
                _ => {}
            }
        }
    }
    sorted
}

struct Graph<'a> {
    loose: Loose<'a>,
    definers: &'a [Option<usize>],
    forward_pointers: Vec<Option<usize>>,
    decoration_needs: HashMap<usize, Vec<usize>>,
}

impl Graph<'_> {
    /// A declaration with the instructions that continue it.
    fn group(&self, index: usize) -> impl Iterator<Item = usize> {
        let listing = self.loose.listing;
        let continues = move |&next: &usize| {
            listing.get(next).entry().is_some_and(|entry| entry.role == Role::Continuation)
        };
        [index].into_iter().chain((index + 1..listing.len()).take_while(continues))
    }

    /// The instructions that must come before the one at `index`.
    fn needs(&self, index: usize) -> impl Iterator<Item = usize> {
        let user = self.loose.listing.get(index);
        let is_type = user.entry().is_some_and(|entry| matches!(entry.role, Role::Type | Role::Continuation));
        let arguments = if user.opcode() == op::TypeForwardPointer || decorates_one_id(user) {
            &[]
        } else {
            user.arguments
        };
        let result_word =
            user.entry().and_then(|entry| entry.result_word()).map(|word| user.statement.word + word as u32);
        let definitions = arguments.iter().filter_map(move |argument| {
            let slot = argument.slot()?.index();
            if Some(argument.word) == result_word {
                return self.forward_pointers[slot];
            }
            let definer = self.forward_pointers[slot].filter(|_| is_type).or(self.definers[slot])?;
            (!self.may_refer_forward(user, argument, definer)).then_some(definer)
        });
        definitions.chain(self.decoration_needs.get(&index).into_iter().flatten().copied())
    }

    fn may_refer_forward(&self, user: Instruction<'_>, argument: &Argument, definer: usize) -> bool {
        let Some((set, name)) = extended(user, self.loose) else { return false };
        let is_member = name == "DebugTypeComposite"
            && !set.is_non_semantic()
            && argument.operand.quantifier == Quantifier::Many;
        let is_operand = matches!(argument.operand.kind, Kind::Id)
            && self.loose.listing.get(definer).opcode().is_extended();
        is_operand && (is_member || user.opcode() == op::ExtInstWithForwardRefsKHR)
    }

    /// One that was written after the functions it needs stays there, since a later function may use it.
    fn section_after_functions(&self, index: usize, sections: &[Option<Section>]) -> Option<Section> {
        extended(self.loose.listing.get(index), self.loose)
            .filter(|(set, _)| set.is_non_semantic() && !set.is_debug_info())?;
        let late_needs = self.needs(index).filter(|&need| sections[need] > Some(Section::Declarations));
        late_needs
            .map(|need| match need < index && sections[need] != Some(Section::Trailer) {
                true => Section::Functions,
                false => Section::Trailer,
            })
            .max()
    }
}

/// What must come before a decoration's target: the decoration itself if the target is a group,
/// and the ids among the decoration's parameters.
fn decoration_needs(loose: Loose<'_>, definers: &[Option<usize>]) -> HashMap<usize, Vec<usize>> {
    let mut needs = HashMap::<_, Vec<_>>::default();
    for (index, decoration) in loose.listing.iter().enumerate().filter(|(_, it)| decorates_one_id(*it)) {
        let Some(target) = decoration.id_at(1).and_then(|target| definers[target.index()]) else { continue };
        let is_group = loose.listing.get(target).opcode() == op::DecorationGroup;
        let parameters =
            decoration.arguments[1..].iter().filter_map(|argument| definers[argument.slot()?.index()]);
        for need in parameters.chain(is_group.then_some(index)) {
            needs.entry(target).or_default().push(need);
        }
    }
    needs
}

fn decorates_one_id(instruction: Instruction<'_>) -> bool {
    let is_about_groups =
        matches!(instruction.opcode(), op::DecorationGroup | op::GroupDecorate | op::GroupMemberDecorate);
    !is_about_groups && instruction.entry().is_some_and(|entry| entry.role == Role::Annotation)
}

fn report_cycle(members: &[(usize, usize)], loose: Loose<'_>, log: &mut Log) {
    const SHOWN: usize = 12;
    let span_of = |&(index, _): &(usize, usize)| result_span(loose.listing.get(index));
    log.error(Code::DECLARATION_CYCLE, span_of(&members[0]), || {
        let name = |member| quoted(&loose.text[span_of(member).range()]);
        let mut path: Vec<_> = members.iter().take(SHOWN).map(name).collect();
        path.extend((members.len() > SHOWN).then(|| format!("{} more", members.len() - SHOWN)));
        Message::new(format!("{} depends on itself: {} -> {0}", name(&members[0]), path.join(" -> ")))
            .help("a type may refer to itself only through a pointer that `OpTypeForwardPointer` declares")
    });
}
