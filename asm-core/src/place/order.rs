//! Sorts declarations so that each precedes its uses, keeping the written order where that is free.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Destinations;
use crate::compiled_once::{opaque, sort_by_key};
use crate::diagnostic::{Code, Log, Message};
use crate::grammar::{Quantifier, Role, WordKind, op};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::{Handle, IdOperand, Instruction, Module, Outline, Section, Source};

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    New,
    /// It is on the stack, at this depth.
    Open(u32),
    Done,
}

/// The sections in which an id must be defined before it is used.
const SORTED: [Section; 4] =
    [Section::Sources, Section::Aliasing, Section::Annotations, Section::Declarations];

/// Returns the instructions of those sections, sorted. An `OpUndef` that a declaration uses becomes one,
/// and a non-semantic instruction that needs a function goes after it.
pub(super) fn sort_declarations(
    source: Source<'_>,
    outline: &Outline,
    destinations: &mut Destinations,
    log: &mut Log,
) -> Vec<Handle> {
    let module = source.module;
    let dependencies = Dependencies::of(module);
    let mut sorted = Vec::new();
    let mut progress = DenseMap::filled(module.handle_count(), VisitState::New);
    // Depth first, on a stack of our own: a declaration, and where its unvisited needs start in `needs`.
    let mut stack: Vec<(Handle, usize)> = Vec::new();
    let mut needs = Vec::new();
    for root in module.instructions().map(|instruction| instruction.handle) {
        let section = destinations[root].filter(|section| SORTED.contains(section));
        let mut next = (section.is_some() && progress[root] == VisitState::New).then_some(root);
        loop {
            if let Some(handle) = next.take() {
                progress[handle] = VisitState::Open(stack.len() as u32);
                let start = needs.len();
                stack.push((handle, start));
                needs.extend(outline.with_continuations(handle).flat_map(|part| dependencies.needs(part)));
                sort_by_key(&mut needs[start..], |&need| Reverse(need));
            }
            let Some(&(handle, start)) = stack.last() else { break };
            let Some(need) = (needs.len() > start).then(|| needs.pop()).flatten() else {
                stack.pop();
                destinations[handle] =
                    dependencies.section_after_functions(handle, destinations).or(destinations[handle]);
                outline.with_continuations(handle).for_each(|part| progress[part] = VisitState::Done);
                if destinations[handle] != Some(Section::Functions) {
                    sorted.extend(outline.with_continuations(handle));
                }
                continue;
            };
            let is_undefined_value = module.get(need).opcode().is_undefined_value();
            if is_undefined_value
                && section == Some(Section::Declarations)
                && progress[need] == VisitState::New
            {
                destinations[need] = section;
            }
            match progress[need] {
                VisitState::New if destinations[need] == section => next = Some(need),
                VisitState::Open(depth) if !dependencies.may_lack_forward_pointer => {
                    report_cycle(source, &stack[depth as usize..], log)
                }
                _ => {}
            }
        }
    }
    sorted
}

struct Dependencies<'a> {
    module: &'a Module,
    /// The first `OpTypeForwardPointer` of each pointer type that has one.
    forward_pointers: HashMap<Id, Handle>,
    /// An instruction with an error may be the `OpTypeForwardPointer` that allows a cycle.
    may_lack_forward_pointer: bool,
    /// What must come before a decoration's target: the ids among the decoration's parameters,
    /// and the decoration itself if the target is a group.
    decoration_needs: HashMap<Handle, Vec<Handle>>,
}

impl<'a> Dependencies<'a> {
    fn of(module: &'a Module) -> Self {
        let (forward_pointers, decoration_needs) = Default::default();
        let mut this = Self { module, forward_pointers, may_lack_forward_pointer: false, decoration_needs };
        for instruction in module.instructions() {
            if let Some(pointer) = instruction.forward_pointer() {
                this.forward_pointers.entry(pointer.id).or_insert(instruction.handle);
            }
            this.may_lack_forward_pointer |= instruction.origin().is_erroneous_text()
                && instruction.entry().is_none_or(|entry| entry.opcode() == op::TypeForwardPointer);
            if let Some(target) = decoration_target(instruction).and_then(|it| module.first_definition(it.id))
            {
                let parameters =
                    instruction.used_ids().skip(1).filter_map(|it| module.first_definition(it.id));
                let itself = (target.opcode() == op::DecorationGroup).then_some(instruction);
                for need in parameters.chain(itself) {
                    this.decoration_needs.entry(target.handle).or_default().push(need.handle);
                }
            }
        }
        this
    }

    /// The instructions that must come before this one.
    fn needs(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        let user = self.module.get(handle);
        let is_type = user.has_role(Role::Type) || user.has_role(Role::Continuation);
        let may_name_later_ids = user.opcode() == op::TypeForwardPointer || decoration_target(user).is_some();
        let result = user.result_operand();
        let definitions = user.ids().filter(move |_| !may_name_later_ids).filter_map(move |operand| {
            let forward_pointer = self.forward_pointers.get(&operand.id).copied();
            if Some(operand) == result || is_type && forward_pointer.is_some() {
                return forward_pointer;
            }
            let definition = self.module.first_definition(operand.id)?;
            (!may_refer_forward(user, operand, definition)).then_some(definition.handle)
        });
        opaque!(definitions.chain(self.decoration_needs.get(&handle).into_iter().flatten().copied()))
    }

    /// The section of a non-semantic instruction that needs a function. One that was written after the
    /// functions it needs stays there, since a later function may use it.
    fn section_after_functions(&self, handle: Handle, destinations: &Destinations) -> Option<Section> {
        let user = self.module.get(handle);
        user.extended_set().filter(|set| set.is_non_semantic() && !set.is_debug_info())?;
        let late_needs = self.needs(handle).filter(|&need| destinations[need] > Some(Section::Declarations));
        let stays = |need| {
            self.module.get(need).position() < user.position() && destinations[need] != Some(Section::Trailer)
        };
        late_needs.map(|need| if stays(need) { Section::Functions } else { Section::Trailer }).max()
    }
}

fn decoration_target(instruction: Instruction<'_>) -> Option<IdOperand> {
    instruction.has_role(Role::Annotation).then(|| instruction.target())?
}

/// Whether an extended instruction may name another one that comes later.
fn may_refer_forward(user: Instruction<'_>, operand: IdOperand, definition: Instruction<'_>) -> bool {
    let Some(set) = user.extended_set().filter(|_| definition.opcode().is_extended()) else { return false };
    let is_member_of_composite = || {
        let Some(composite) = user.extended_entry().filter(|entry| entry.name == "DebugTypeComposite") else {
            return false;
        };
        let before_members =
            composite.operands.iter().filter(|operand| operand.quantifier != Quantifier::Many).count();
        user.extended_operands()
            .nth(before_members)
            .is_some_and(|first| first.place.word <= operand.place.word)
    };
    user.kinds()[operand.place.word as usize] == WordKind::Id
        && (user.opcode() == op::ExtInstWithForwardRefsKHR
            || !set.is_non_semantic() && is_member_of_composite())
}

fn report_cycle(source: Source<'_>, members: &[(Handle, usize)], log: &mut Log) {
    const SHOWN: usize = 12;
    let place = |&(handle, _): &(Handle, usize)| source.module.get(handle).result_place();
    source.error(Code::DECLARATION_CYCLE, place(&members[0]), log, |first| {
        let name = |member| source.quote(place(member));
        let mut path: Vec<_> = members.iter().take(SHOWN).map(name).collect();
        path.extend((members.len() > SHOWN).then(|| format!("{} more", members.len() - SHOWN)));
        Message::new(format!("{first} depends on itself: {} -> {first}", path.join(" -> ")))
            .help("a type may refer to itself only through a pointer that `OpTypeForwardPointer` declares")
    });
}
