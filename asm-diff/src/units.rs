//! Cuts a module into the pieces whose order does not count: functions, and what stands outside them.

use std::ops::Range;

use foldhash::HashSet;

use crate::pairing::{Fingerprint, shape};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, NumberMap, key_type};
use spirv_asm_ir::{Instruction, Module, Placement, Section};

key_type! {
    /// A unit's position among those of its module.
    UnitIndex
}

/// A function, a graph, or one global instruction with its continuations. Any `OpLine` before it belongs to it.
pub struct Unit {
    pub positions: Range<usize>,
    /// The result of its first instruction after any `OpLine` or `OpNoLine`.
    pub id: Option<IdNumber>,
    pub has_code: bool,
    /// Whether its position is invalid: it is in the wrong section, or on the wrong side of a definition that it uses.
    pub is_misplaced: bool,
}

pub struct Units {
    pub all: DenseMap<UnitIndex, Unit>,
    defining: NumberMap<Option<UnitIndex>>,
    /// For each id, the sum of the shapes of its names and decorations, or 0.
    pub annotations: DenseMap<Id, Fingerprint>,
}

impl Units {
    pub fn of(module: &Module, word_count: usize) -> Self {
        let annotations = DenseMap::filled(module.id_count(), 0);
        let mut units = Self { all: DenseMap::default(), defining: NumberMap::new(word_count), annotations };
        let mut instructions = module.instructions().peekable();
        let mut layout = UnitOrder::default();
        while let Some(first) = instructions.next() {
            let mut head = first;
            while let Some(next) = instructions.next_if(|_| head.opcode().is_line()) {
                head = next;
            }
            let has_code = head.home() == Some(Placement::Function) || head.opcode() == op::GraphARM;
            let mut last = head;
            let mut has_label = false;
            let goes_on = |last: Instruction<'_>, next: &Instruction<'_>| match last.opcode() {
                _ if !has_code => next.has_role(Role::Continuation) || next.opcode() == op::SourceContinued,
                op::FunctionEnd | op::GraphEndARM => false,
                _ => next.opcode() != op::Function,
            };
            while let Some(next) = instructions.next_if(|next| goes_on(last, next)) {
                last = next;
                has_label |= next.opcode() == op::Label;
            }
            if let Some(target) = head.target() {
                units.annotations[target.id] = units.annotations[target.id].wrapping_add(shape(head, |_| 0));
            }
            let positions = first.position()..last.position() + 1;
            let is_misplaced = layout.is_misplaced(module, head, has_label);
            let id = head.result().map(|id| module.number(id));
            let unit = units.all.push(Unit { positions: positions.clone(), id, has_code, is_misplaced });
            for result in positions.filter_map(|position| module.at_position(position)?.result()) {
                units.defining.get_mut(module.number(result).0).get_or_insert(unit);
            }
        }
        units
    }

    /// The unit in which an id is defined.
    #[inline]
    pub fn defining(&self, id: IdNumber) -> Option<UnitIndex> {
        self.defining.get(id.0)
    }

    pub fn around(&self, position: usize) -> Option<&Unit> {
        let units = self.all.values();
        units.get(units.partition_point(|unit| unit.positions.end <= position))
    }
}

/// What is known of the earlier units, to decide whether the next one is misplaced.
#[derive(Default)]
struct UnitOrder {
    previous: Option<Section>,
    forward_pointers: HashSet<Id>,
}

impl UnitOrder {
    fn is_misplaced(&mut self, module: &Module, head: Instruction<'_>, has_label: bool) -> bool {
        let section = match head.home() {
            Some(Placement::Global(section)) => Some(section),
            Some(Placement::Function) if has_label => Some(Section::Functions),
            Some(Placement::Function) => Some(Section::FunctionDeclarations),
            // A non-semantic or debug instruction may also stand between and after the functions.
            Some(Placement::Either) if head.only_describes() => {
                self.previous.max(Some(Section::Declarations))
            }
            Some(Placement::Either) => Some(Section::Declarations),
            None => None,
        };
        let goes_back = section.is_some() && std::mem::replace(&mut self.previous, section) > section;
        self.forward_pointers.extend(head.forward_pointer().map(|pointer| pointer.id));
        goes_back || self.is_on_wrong_side_of_definition(module, head)
    }

    fn is_on_wrong_side_of_definition(&self, module: &Module, user: Instruction<'_>) -> bool {
        let may_look_ahead = user.opcode() == op::ExtInstWithForwardRefsKHR
            || user.extended_set().is_some_and(|set| !set.is_non_semantic());
        let is_declaration =
            matches!(user.home(), Some(Placement::Either | Placement::Global(Section::Declarations)));
        user.used_ids().any(|used| {
            let Some(definition) = module.first_definition(used.id) else { return false };
            let is_later = definition.position() > user.position();
            match definition.opcode() {
                op::Function => false,
                _ if user.opcode() == op::TypeForwardPointer => !is_later,
                // A group collects the decorations before it, and is applied after it.
                op::DecorationGroup => {
                    user.has_role(Role::Annotation) && is_later == user.applied_group().is_some()
                }
                op::String if user.opcode() == op::Source => is_later,
                _ if user.has_role(Role::Type) && self.forward_pointers.contains(&used.id) => false,
                _ => is_later && is_declaration && !may_look_ahead,
            }
        })
    }
}
