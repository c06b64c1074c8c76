//! Merges equal declarations, by hashing.

use foldhash::HashMap;

use super::{Loose, Placed, Plan};
use crate::binary::Id;
use crate::grammar::{Kind, Role, op};
use crate::layout::Section;
use crate::parse::{Instruction, Slot, Value};

/// What an id stands for once equal declarations are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    /// An id that has no number yet.
    Own(Slot),
    /// An id of the module that the listing joins.
    #[cfg_attr(not(feature = "rspirv"), expect(dead_code))]
    Held(Id),
}

/// The module that a listing joins.
pub(crate) trait Surroundings {
    /// The id of an undecorated declaration that has these words, but for a result id of 0.
    /// For an instruction without a result, any id will do.
    fn find(&mut self, section: Section, words: &[u32]) -> Option<Identity>;

    /// Told of a declaration that had to stay though an equal one exists.
    fn kept_apart(&mut self, _index: usize) {}
}

/// A whole module joins nothing.
impl Surroundings for () {
    fn find(&mut self, _: Section, _: &[u32]) -> Option<Identity> {
        None
    }
}

#[derive(PartialEq, Eq, Hash)]
enum KeyPart {
    Word(u32),
    Own(Slot),
}

impl Plan {
    /// Drops each declaration that equals an earlier one, and points its id at that one.
    /// A result that starts as [`Identity::Held`] is never dropped.
    pub fn merge(
        &mut self,
        loose: Loose<'_>,
        identities: &mut [Identity],
        surroundings: &mut impl Surroundings,
    ) {
        let keeps_identity = distinguished_ids(loose);
        let mut survivors: HashMap<Vec<KeyPart>, Identity> = HashMap::default();
        let mut words = Vec::new();
        let is_repeated = &self.is_repeated;
        self.order.retain(|&Placed { index, section }| {
            let instruction = loose.listing.get(index);
            let result = instruction.result();
            let describes_repeated = matches!(section, Section::Annotations | Section::Names)
                && result.is_none()
                && instruction.id_at(1).is_some_and(|target| is_repeated.get(target.index()) == Some(&true));
            if !(describes_repeated || can_merge(loose, index))
                || result.is_some_and(|slot| keeps_identity[slot.index()])
            {
                return true;
            }
            let key = key(instruction, identities);
            let equal = survivors.get(&key).copied().or_else(|| {
                words.clear();
                words.extend(
                    key.iter()
                        .map_while(|part| if let KeyPart::Word(word) = part { Some(*word) } else { None }),
                );
                (words.len() == key.len()).then(|| surroundings.find(section, &words))?
            });
            let own = result.map(|slot| &mut identities[slot.index()]);
            match (equal, own) {
                (None, own) => _ = survivors.insert(key, own.map_or(Identity::Own(Slot(0)), |own| *own)),
                (Some(_), Some(Identity::Held(_))) => surroundings.kept_apart(index),
                (Some(equal), own) => {
                    own.into_iter().for_each(|own| *own = equal);
                    return false;
                }
            }
            true
        });
    }
}

fn can_merge(loose: Loose<'_>, index: usize) -> bool {
    let instruction = loose.listing.get(index);
    let role = |index| loose.listing.get(index).entry().map(|entry| entry.role);
    let is_mergeable_kind = match instruction.opcode() {
        op::Capability | op::Extension | op::ExtInstImport | op::MemoryModel | op::TypeForwardPointer => true,
        op::TypeStruct | op::ConstantPipeStorage => false,
        _ => matches!(role(index), Some(Role::Type | Role::Constant)),
    };
    // Raw words may hide an id, and an input's value is not known yet.
    let is_plain = |argument: &crate::parse::Argument| {
        matches!(argument.value, Value::Id(_)) && !matches!(argument.operand.kind, Kind::Raw)
            || argument.value == Value::Settled
    };
    is_mergeable_kind
        && instruction.statement.form != crate::parse::Form::Raw
        && instruction.arguments.iter().all(is_plain)
        && (index + 1 == loose.listing.len() || role(index + 1) != Some(Role::Continuation))
}

/// For each slot, whether an instruction singles it out.
fn distinguished_ids(loose: Loose<'_>) -> Vec<bool> {
    let mut is_distinguished = vec![false; loose.slot_count];
    for instruction in loose.listing.iter() {
        let targets = match instruction.opcode() {
            op::GroupDecorate | op::GroupMemberDecorate => usize::MAX,
            // The result type of `OpCopyLogical` must differ from its operand's type, however alike they are.
            op::TypeForwardPointer | op::CopyLogical => 1,
            _ => instruction.entry().is_some_and(|entry| entry.role == Role::Annotation).into(),
        };
        for slot in instruction.arguments.iter().take(targets).filter_map(|argument| argument.slot()) {
            is_distinguished[slot.index()] = true;
        }
    }
    is_distinguished
}

fn key(instruction: Instruction<'_>, identities: &[Identity]) -> Vec<KeyPart> {
    let mut key: Vec<_> = instruction.words.iter().map(|&word| KeyPart::Word(word)).collect();
    for argument in instruction.arguments {
        let Some(slot) = argument.slot() else { continue };
        key[(argument.word - instruction.statement.word) as usize] = match identities[slot.index()] {
            _ if matches!(argument.operand.kind, Kind::Result) => KeyPart::Word(0),
            Identity::Own(slot) => KeyPart::Own(slot),
            Identity::Held(Id(number)) => KeyPart::Word(number),
        };
    }
    key
}
