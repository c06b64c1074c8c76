//! Merges equal declarations, by hashing.

use foldhash::HashMap;

use super::{Placed, Plan};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::grammar::{Role, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Handle, Instruction, Module, Section};

/// What an id stands for once equal declarations are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    /// An id of the module being placed.
    Own(Id),
    /// An id of the module that it joins.
    External(IdNumber),
}

pub type Identities = DenseMap<Id, Identity>;

/// The module that the one being placed joins.
pub trait Surroundings {
    /// The first instruction that may merge and has these words, but for a result id of 0.
    /// For an instruction without a result, any id will do.
    fn find(&mut self, section: Section, words: &[u32]) -> Option<Identity>;

    /// Told of a declaration that had to stay though an equal one exists.
    fn kept_apart(&mut self, _declaration: Handle) {}

    /// Whether even a scalar or a function type may be declared twice.
    fn types_may_repeat(&self) -> bool {
        false
    }
}

/// A whole module joins nothing.
pub(super) struct WholeModule {
    pub types_may_repeat: bool,
}

impl Surroundings for WholeModule {
    fn find(&mut self, _: Section, _: &[u32]) -> Option<Identity> {
        None
    }

    fn types_may_repeat(&self) -> bool {
        self.types_may_repeat
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum KeyPart {
    Word(u32),
    Own(Id),
}

/// Few declarations are longer.
const USUAL_WORD_COUNT: usize = 16;

impl Plan {
    /// Drops each declaration that equals an earlier one, and points its id at that one.
    /// A result that starts as [`Identity::External`] is never dropped.
    pub fn merge(
        &mut self,
        module: &Module,
        identities: &mut Identities,
        surroundings: &mut impl Surroundings,
    ) {
        // Most splices are only code.
        let Some(last) = self.order.iter().rposition(|placed| can_merge(module.get(placed.handle))) else {
            return;
        };
        let must_stay_apart = unmergeable_ids(module);
        // For an instruction without a result, only the key matters.
        let mut representatives: HashMap<Vec<KeyPart>, Option<Identity>> = HashMap::default();
        let mut key = Vec::with_capacity(USUAL_WORD_COUNT);
        let mut words = Vec::with_capacity(USUAL_WORD_COUNT);
        let mut kept = 0;
        for index in 0..self.order.len() {
            let Placed { handle, section } = self.order[index];
            let instruction = module.get(handle);
            let next = self.order.get(index + 1).copied();
            self.order[kept] = self.order[index];
            kept += 1;
            // A declaration with a continuation has more operands than its own words show.
            let is_continued = |next: Placed| module.get(next.handle).has_role(Role::Continuation);
            if index > last || !can_merge(instruction) || next.is_some_and(is_continued) {
                continue;
            }
            let result = instruction.result();
            // A type that may be declared only once is the same type, whatever decorates it.
            let must_be_one = || {
                instruction.entry().is_some_and(|entry| entry.is_unique_type())
                    && !surroundings.types_may_repeat()
            };
            if result.is_some_and(|id| must_stay_apart[id]) && !must_be_one() {
                continue;
            }
            key.clear();
            key.extend(key_parts(instruction, identities));
            let equal = representatives.get(&key).copied().or_else(|| {
                words.clear();
                for part in &key {
                    // The surroundings have no declaration that uses an id of this module.
                    let KeyPart::Word(word) = *part else { return None };
                    words.push(word);
                }
                surroundings.find(section, &words).map(Some)
            });
            match (equal, result.map(|id| &mut identities[id])) {
                (None, _) if index == last => {}
                (None, own) => _ = representatives.insert(key.clone(), own.copied()),
                (Some(_), Some(Identity::External(_))) => surroundings.kept_apart(handle),
                (Some(equal), own) => {
                    if let Some((own, equal)) = own.zip(equal) {
                        *own = equal;
                    }
                    kept -= 1;
                }
            }
        }
        self.order.truncate(kept);
    }

    /// Moves a plain type before an equal one that is apart only as the result type of an `OpCopyLogical`.
    /// Later splices merge with the first of the two, and mean the plain one.
    pub fn put_plain_types_first(&mut self, module: &Module, identities: &Identities) {
        if !module.instructions().any(|instruction| instruction.opcode() == op::CopyLogical) {
            return;
        }
        let must_stay_apart = unmergeable_ids(module);
        let mut first_with_key = HashMap::default();
        let mut rank = |(position, placed): (usize, &Placed)| {
            let instruction = module.get(placed.handle);
            let Some(id) = instruction.result().filter(|_| instruction.opcode() == op::TypeArray) else {
                return (position, true);
            };
            // Equal types have the same operands, so each may stand where the first of them does.
            let first =
                *first_with_key.entry(collect_vec(key_parts(instruction, identities))).or_insert(position);
            if must_stay_apart[id] { (position, true) } else { (first, false) }
        };
        let mut ranked = collect_vec(self.order.iter().enumerate().map(|entry| (rank(entry), *entry.1)));
        sort_by_key(&mut ranked, |&(rank, _)| rank);
        self.order = collect_vec(ranked.iter().map(|&(_, placed)| placed));
    }
}

fn can_merge(instruction: Instruction<'_>) -> bool {
    let is_mergeable_kind = match instruction.opcode() {
        op::Capability | op::Extension | op::ExtInstImport | op::MemoryModel | op::TypeForwardPointer => true,
        op::SamplerImageAddressingModeNV => true,
        op::String => instruction.origin().is_implied(),
        op::TypeStruct | op::ConstantPipeStorage => false,
        _ => instruction.has_role(Role::Type) || instruction.has_role(Role::Constant),
    };
    // An id among raw words may be a result, and the value of a hole is not known yet.
    let has_only_known_words =
        || !instruction.kinds().iter().any(|&kind| matches!(kind, WordKind::RawId | WordKind::Hole));
    is_mergeable_kind
        && !instruction.origin().is_raw_text()
        && !instruction.origin().is_erroneous_text()
        && has_only_known_words()
}

/// Marks the ids that must stay apart from equal ones, because an instruction is about them alone.
fn unmergeable_ids(module: &Module) -> DenseMap<Id, bool> {
    let mut must_stay_apart = DenseMap::filled(module.id_count(), false);
    for instruction in module.instructions() {
        let subject = match instruction.opcode() {
            // The result type of `OpCopyLogical` must differ from its operand's type, however alike they are.
            op::CopyLogical => instruction.result_type(),
            _ => instruction.forward_pointer(),
        };
        if let Some(subject) = subject {
            must_stay_apart[subject.id] = true;
        } else if instruction.has_role(Role::Annotation) {
            for decorated in instruction.decorated() {
                must_stay_apart[decorated.target.id] = true;
            }
        }
    }
    must_stay_apart
}

fn key_parts<'a>(
    instruction: Instruction<'a>,
    identities: &'a Identities,
) -> impl Iterator<Item = KeyPart> + 'a {
    // An id that merged before placing began follows the id that it merged into.
    let identity = move |id| match identities[id] {
        Identity::Own(merged_into) if merged_into != id => identities[merged_into],
        identity => identity,
    };
    let part = move |(&word, &kind): (&u32, &WordKind)| match kind {
        WordKind::Result => KeyPart::Word(0),
        _ if !kind.is_id() => KeyPart::Word(word),
        _ => match identity(Id::from_word(word)) {
            Identity::Own(id) => KeyPart::Own(id),
            Identity::External(IdNumber(number)) => KeyPart::Word(number),
        },
    };
    instruction.words().iter().zip(instruction.kinds()).map(part)
}
