//! Compares types by their structure, and merges those that match, with a union-find that can be undone.
//!
//! Two types are assumed to match while their parts are compared, so a comparison of recursive types
//! terminates. If a part differs, every such assumption is undone.

use foldhash::HashMap;

use super::decorations::{Compare, compared};
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span};
use spirv_asm_core::grammar::{Opcode, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Decorations, Instruction, Module, OperandValue};

/// An undone comparison may be repeated for each import and variable, so all comparisons together read at most
/// this many words and decorations, and `STEPS_PER_WORD` more for each word of the module.
const STEPS: usize = 4_000_000;
const STEPS_PER_WORD: usize = 4;

/// The importer's id, then the exporter's.
pub(super) type Pair = [Id; 2];

/// As `array::map`, of which each use compiles a good deal of code.
pub(super) fn both<T, U>([ours, theirs]: [T; 2], map: impl Fn(T) -> U) -> [U; 2] {
    [map(ours), map(theirs)]
}

/// A step from a type to one of its parts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TypeStep {
    /// From a variable to its type.
    Whole,
    Result,
    /// By its position, from 0.
    Parameter(usize),
    Pointee,
    Member(usize),
    Element,
    Length,
    Operand,
}

impl TypeStep {
    /// To the id at a position among those of an `OpTypeFunction`.
    pub fn in_signature(position: usize) -> Self {
        position.checked_sub(1).map_or(Self::Result, Self::Parameter)
    }

    fn within(declaration: Opcode, position: usize) -> Self {
        match (declaration, position) {
            (op::TypeFunction, _) => Self::in_signature(position),
            (op::TypePointer, _) => Self::Pointee,
            (op::TypeStruct, _) => Self::Member(position),
            (op::TypeArray | op::TypeRuntimeArray | op::TypeVector | op::TypeMatrix, 0) => Self::Element,
            (op::TypeArray, _) => Self::Length,
            _ => Self::Operand,
        }
    }
}

/// A point to which [`TypeMatcher::undo`] goes back.
pub(super) struct UndoPoint(usize);

pub(super) struct TypeMatcher<'m> {
    pub module: &'m Module,
    pub decorations: &'m Decorations<'m>,
    /// The union-find forest, with a tree for each set of merged ids: an id's parent, and the size of its subtree.
    forest: DenseMap<Id, (Id, u32)>,
    /// The ids that have a parent, in the order in which they got it.
    joined: Vec<Id>,
    /// The pairs that are known to differ, each with the part in which it does, unless it differs itself.
    differences: HashMap<(Pair, Compare), Option<(TypeStep, Pair)>>,
    steps_left: usize,
    /// The type at which the steps ran out. No two types match from then on.
    gave_up_at: Option<Id>,
}

impl<'m> TypeMatcher<'m> {
    pub fn new(module: &'m Module, decorations: &'m Decorations<'m>) -> Self {
        let forest = module.ids().map(|id| (id, 1)).collect();
        let differences = HashMap::default();
        let steps_left = STEPS + STEPS_PER_WORD * module.word_count();
        Self { module, decorations, forest, joined: Vec::new(), differences, steps_left, gave_up_at: None }
    }

    /// Returns whether two types or constants match. If so, they and their parts are merged.
    pub fn unify(&mut self, pair: Pair, compare: Compare) -> bool {
        let start = self.checkpoint();
        // Each pair to compare, with the position of the pair that it is a part of.
        let mut pairs = vec![(pair, None::<(usize, TypeStep)>)];
        let mut next = 0;
        while let Some(&(pair, _)) = pairs.get(next) {
            let roots = both(pair, |id| self.root(id));
            if roots[0] != roots[1] {
                let is_known_to_differ = self.differences.contains_key(&(pair, compare));
                let may_match = !is_known_to_differ && self.spend_on(pair);
                let Some(parts) = may_match.then(|| self.parts(pair, compare)).flatten() else {
                    self.differences.entry((pair, compare)).or_insert(None);
                    while let (part, Some((whole, step))) = pairs[next] {
                        self.differences.insert((pairs[whole].0, compare), Some((step, part)));
                        next = whole;
                    }
                    self.undo(start);
                    return false;
                };
                self.join(roots);
                pairs.extend(parts.iter().map(|&(step, part)| (part, Some((next, step)))));
            }
            next += 1;
        }
        true
    }

    /// Returns whether there are steps left to compare a pair.
    fn spend_on(&mut self, pair: Pair) -> bool {
        let size = |id| self.module.part_count(id) + 1 + self.decorations.applications(id).len();
        self.steps_left = self.steps_left.saturating_sub(size(pair[0]) + size(pair[1]));
        self.gave_up_at = self.gave_up_at.or((self.steps_left == 0).then_some(pair[0]));
        self.steps_left > 0
    }

    pub fn has_given_up(&self) -> bool {
        self.gave_up_at.is_some()
    }

    pub fn refuse_if_given_up(&self, log: &mut Log) -> Result<(), Reported> {
        let Some(id) = self.gave_up_at else { return Ok(()) };
        // The error is logged at the start of the input, so that the limit on diagnostics cannot drop it.
        log.error(Code::LIMIT, Span::default(), || {
            Message::new("comparing the types of these modules takes too many steps")
                .at(self.module.definition(id).map(Instruction::span).unwrap_or_default())
                .note("many imports or variables agree in one large type, and differ after it")
        });
        Err(Reported)
    }

    /// The steps from a pair that does not match to the parts that differ, and those parts.
    pub fn difference(&self, mut pair: Pair, compare: Compare) -> (Vec<TypeStep>, Pair) {
        let mut steps = Vec::new();
        while let Some(&Some((step, part))) = self.differences.get(&(pair, compare)) {
            steps.push(step);
            pair = part;
        }
        (steps, pair)
    }

    /// The pairs that must match for this one to. `None` if it differs whatever those are.
    fn parts(&self, pair: Pair, compare: Compare) -> Option<Vec<(TypeStep, Pair)>> {
        let mut parts = self.declared_parts(pair)?;
        let [ours, theirs] = both(pair, |id| compared(self.decorations, id, compare));
        if ours.len() != theirs.len()
            || ours.iter().zip(&theirs).any(|((ours, _), (theirs, _))| ours != theirs)
        {
            return None;
        }
        for ((_, ours), (_, theirs)) in ours.iter().zip(&theirs) {
            for (ours, theirs) in ours.annotation.used_ids().skip(1).zip(theirs.annotation.used_ids().skip(1))
            {
                parts.push((TypeStep::Operand, [ours.id, theirs.id]));
            }
        }
        Some(parts)
    }

    /// As [`Self::parts`], without the decorations.
    pub fn declared_parts(&self, pair: Pair) -> Option<Vec<(TypeStep, Pair)>> {
        let ours = self.module.definition(pair[0])?;
        let theirs = self.module.definition(pair[1])?;
        let is_declaration = ours.has_role(Role::Type) || ours.is_constant();
        let is_alike =
            ours.opcode() == theirs.opcode() && self.operands(ours).count() == self.operands(theirs).count();
        if !is_declaration || !is_alike {
            return None;
        }
        let mut parts = Vec::new();
        for (a, b) in self.operands(ours).zip(self.operands(theirs)) {
            match (a.id(), b.id()) {
                (Some(a), Some(b)) => parts.push((TypeStep::within(ours.opcode(), parts.len()), [a, b])),
                (None, None) if a.words == b.words => {}
                _ => return None,
            }
        }
        // Compilers differ in the type that they give a length.
        let fixed = |id| self.module.fixed_bits(id);
        let scalar_type = |id| self.module.as_type(self.module.type_of(id)?);
        let is_same_length =
            |[a, b]: Pair| fixed(a).is_some() && fixed(a) == fixed(b) && scalar_type(a) != scalar_type(b);
        parts.retain(|&(step, pair)| step != TypeStep::Length || !is_same_length(pair));
        Some(parts)
    }

    /// A declaration's operands other than its result, followed by those of any continuations.
    fn operands(&self, declaration: Instruction<'m>) -> impl Iterator<Item = OperandValue<'m>> + use<'m> {
        let module = self.module;
        let result = declaration.result_place();
        let parts = module.outline().with_continuations(declaration.handle).map(|part| module.get(part));
        opaque!(parts.flat_map(Instruction::operands).filter(move |operand| operand.place != result))
    }

    fn root(&self, mut id: Id) -> Id {
        while self.forest[id].0 != id {
            id = self.forest[id].0;
        }
        id
    }

    /// The smaller tree goes under the larger, which keeps all of them shallow.
    fn join(&mut self, [a, b]: Pair) {
        let [smaller, larger] = if self.forest[a].1 <= self.forest[b].1 { [a, b] } else { [b, a] };
        self.forest[smaller].0 = larger;
        self.forest[larger].1 += self.forest[smaller].1;
        self.joined.push(smaller);
    }

    pub fn checkpoint(&self) -> UndoPoint {
        UndoPoint(self.joined.len())
    }

    pub fn undo(&mut self, UndoPoint(length): UndoPoint) {
        for &id in self.joined.split_off(length).iter().rev() {
            let (parent, size) = self.forest[id];
            self.forest[parent].1 -= size;
            self.forest[id].0 = id;
        }
    }

    /// Of each set of merged ids, the first to be declared becomes canonical, since it precedes the uses of all.
    pub fn merge_into(self, remap: &mut IdRemap) {
        let position = |id| self.module.definition(id).map(Instruction::position);
        let mut by_root = HashMap::default();
        for &id in &self.joined {
            let first = by_root.entry(self.root(id)).or_insert(self.root(id));
            *first = std::cmp::min_by_key(*first, id, |&id| position(id));
        }
        for (root, first) in by_root {
            remap.canonical[root] = first;
        }
        for &id in &self.joined {
            remap.canonical[id] = remap.canonical[self.root(id)];
        }
    }
}
