//! Sorts declarations so that each precedes its uses, keeping the written order where that is free.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Destinations;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::{DebugInfo, Quantifier, Role, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Handle, IdOperand, Instruction, Module, Outline, Section, Source};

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

/// Returns the instructions of the [`SORTED`] sections, in order. An `OpUndef` that a declaration uses moves to the
/// declarations, and a non-semantic instruction that needs a function moves after that function.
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
    for &root in module.order() {
        let section = destinations[root].filter(|section| SORTED.contains(section));
        let mut next = (section.is_some() && progress[root] == VisitState::New).then_some(root);
        loop {
            if let Some(handle) = next.take() {
                progress[handle] = VisitState::Open(stack.len() as u32);
                let start = needs.len();
                stack.push((handle, start));
                for part in outline.with_continuations(handle) {
                    dependencies.add_needs(part, &mut needs);
                }
                sort_by_key(&mut needs[start..], |&need| Reverse(need));
            }
            let Some(&(handle, start)) = stack.last() else { break };
            let has_needs = needs.len() > start;
            let Some(need) = needs.pop_if(|_| has_needs) else {
                stack.pop();
                destinations[handle] =
                    dependencies.section_after_functions(handle, destinations).or(destinations[handle]);
                for part in outline.with_continuations(handle) {
                    progress[part] = VisitState::Done;
                    if destinations[handle] != Some(Section::Functions) {
                        sorted.push(part);
                    }
                }
                continue;
            };
            let is_new_undef =
                progress[need] == VisitState::New && module.get(need).opcode().is_undefined_value();
            if is_new_undef && section == Some(Section::Declarations) {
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
        let mut forward_pointers = HashMap::default();
        let mut may_lack_forward_pointer = false;
        let mut decoration_needs = HashMap::<_, Vec<_>>::default();
        let definition = |operand: IdOperand| module.first_definition(operand.id);
        for instruction in module.instructions() {
            if let Some(pointer) = instruction.forward_pointer() {
                forward_pointers.entry(pointer.id).or_insert(instruction.handle);
            }
            may_lack_forward_pointer |= instruction.origin().is_erroneous_text()
                && instruction.entry().is_none_or(|entry| entry.opcode() == op::TypeForwardPointer);
            if let Some(target) = decoration_target(instruction).and_then(definition) {
                let itself = (target.opcode() == op::DecorationGroup).then_some(instruction);
                for need in instruction.used_ids().skip(1).filter_map(definition).chain(itself) {
                    decoration_needs.entry(target.handle).or_default().push(need.handle);
                }
            }
        }
        Self { module, forward_pointers, may_lack_forward_pointer, decoration_needs }
    }

    /// Adds the instructions that must come before this one.
    fn add_needs(&self, handle: Handle, needs: &mut Vec<Handle>) {
        let user = self.module.get(handle);
        let is_type = user.has_role(Role::Type) || user.has_role(Role::Continuation);
        let may_name_later_ids = user.opcode() == op::TypeForwardPointer || decoration_target(user).is_some();
        let result = user.result_operand();
        for operand in user.ids().filter(|_| !may_name_later_ids) {
            let forward_pointer = self.forward_pointers.get(&operand.id).copied();
            if Some(operand) == result || is_type && forward_pointer.is_some() {
                needs.extend(forward_pointer);
            } else if let Some(definition) = self.module.first_definition(operand.id)
                && !may_refer_forward(user, operand, definition)
            {
                needs.push(definition.handle);
            }
        }
        needs.extend_from_slice(self.decoration_needs.get(&handle).map_or(&[], Vec::as_slice));
    }

    /// The section of a non-semantic instruction that needs a function. One that was written after the
    /// functions it needs stays there, since a later function may use it.
    fn section_after_functions(&self, handle: Handle, destinations: &Destinations) -> Option<Section> {
        let user = self.module.get(handle);
        if user.extended_set().is_none_or(|set| !set.is_non_semantic() || set.is_debug_info()) {
            return None;
        }
        let mut needs = Vec::new();
        self.add_needs(handle, &mut needs);
        let late_needs = needs.into_iter().filter(|&need| destinations[need] > Some(Section::Declarations));
        let stays = |need| {
            self.module.get(need).position() < user.position() && destinations[need] != Some(Section::Trailer)
        };
        late_needs.map(|need| if stays(need) { Section::Functions } else { Section::Trailer }).max()
    }
}

fn decoration_target(instruction: Instruction<'_>) -> Option<IdOperand> {
    if instruction.has_role(Role::Annotation) { instruction.target() } else { None }
}

/// Whether an extended instruction may name another one that comes later.
fn may_refer_forward(user: Instruction<'_>, operand: IdOperand, definition: Instruction<'_>) -> bool {
    let Some(set) = user.extended_set().filter(|_| definition.opcode().is_extended()) else { return false };
    let is_member_of_composite = || {
        let is_composite = user.extended() == Some(DebugInfo::DebugTypeComposite);
        let Some(composite) = user.extended_entry().filter(|_| is_composite) else { return false };
        let fixed = composite.operands.iter().filter(|operand| operand.quantifier != Quantifier::Many);
        let first_member = user.extended_operands().nth(fixed.count());
        first_member.is_some_and(|first| first.place.word <= operand.place.word)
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
        let mut path = collect_vec(members.iter().take(SHOWN).map(name));
        path.extend((members.len() > SHOWN).then(|| format!("{} more", members.len() - SHOWN)));
        Message::new(format!("{first} depends on itself: {} -> {first}", path.join(" -> ")))
            .help("a type may refer to itself only through a pointer that `OpTypeForwardPointer` declares")
    });
}
