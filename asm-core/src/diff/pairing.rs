//! The ids of the two modules that are taken for the same, and the hashes that follow from that.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::input::DiffInput;
use crate::compare::Matcher;
use crate::disassemble::BinaryFile;
use crate::grammar::WordKind;
use crate::id::{Id, IdNumber};
use crate::module::{Instruction, Source};

/// An index into what is kept for both modules.
pub(super) type Side = usize;
pub(super) const OLD: Side = 0;
pub(super) const NEW: Side = 1;
pub(super) const SIDES: [Side; 2] = [OLD, NEW];

/// A hash that is equal for things that may be the same.
pub(super) type Fingerprint = u64;

pub(super) fn fingerprint_of(value: impl Hash) -> Fingerprint {
    FixedState::default().hash_one(value)
}

#[derive(Clone)]
pub(super) struct Pairing<'a> {
    pub inputs: &'a [DiffInput<'a>; 2],
    /// It expects the old module.
    pub matcher: Matcher<'a>,
}

impl<'a> Pairing<'a> {
    pub fn new(inputs: &'a [DiffInput<'a>; 2], old_file: &'a BinaryFile<'a>) -> Self {
        let [old, new] = inputs;
        Self {
            inputs,
            matcher: Matcher::new(Source::binary(&old.module, old_file), &new.module, new.words()),
        }
    }

    /// Pairs the ids that two texts name alike, or else those with equal numbers.
    pub fn by_names(mut self) -> Self {
        let [old, new] = self.inputs;
        let numbers = new.module.ids().map(|id| new.module.number(id));
        let named: HashMap<_, _> =
            numbers.filter_map(|number| Some((new.written_name_without_percent(number)?, number))).collect();
        for id in old.module.ids() {
            let number = old.module.number(id);
            let namesake = match old.is_text() && new.is_text() {
                true => old.written_name_without_percent(number).and_then(|name| named.get(name).copied()),
                false => new.units().defining(number).map(|_| number),
            };
            namesake.into_iter().for_each(|namesake| _ = self.matcher.pair(id, namesake));
        }
        self
    }

    /// Runs `trial`, then forgets the pairs that it made.
    pub fn tentatively<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.matcher.mark();
        let outcome = trial(self);
        self.matcher.undo_to(mark);
        outcome
    }

    /// The number that a paired id has in the new module.
    #[inline]
    pub fn shared(&self, side: Side, id: Id) -> Option<IdNumber> {
        match side {
            OLD => self.matcher.partner(id),
            _ => Some(self.inputs[NEW].module.number(id))
                .filter(|&it| self.matcher.id_paired_with(it).is_some()),
        }
    }

    /// Equal for two instructions that can match.
    #[inline]
    pub fn key(&self, side: Side, position: usize) -> Fingerprint {
        self.key_with(side, position, |_| 0)
    }

    /// Like [`Self::key`], but `unpaired` tells the ids without a partner apart.
    #[inline]
    pub fn key_with(&self, side: Side, position: usize, unpaired: impl Fn(Id) -> Fingerprint) -> Fingerprint {
        let of_id = |id| self.shared(side, id).map_or_else(|| unpaired(id), |number| number.0.into());
        shape(self.inputs[side].at(position), of_id)
    }
}

/// Raw words are left out, since they may be the numbers of ids.
#[inline]
pub(super) fn shape(instruction: Instruction<'_>, of_id: impl Fn(Id) -> Fingerprint) -> Fingerprint {
    let mut hasher = FixedState::default().build_hasher();
    for (&word, &kind) in instruction.words().iter().zip(instruction.kinds()) {
        match kind {
            WordKind::Raw => {}
            _ if kind.is_id() => hasher.write_u64(of_id(Id::from_word(word))),
            _ => hasher.write_u32(word),
        }
    }
    hasher.finish()
}

/// The items of each side that have a fingerprint, for every fingerprint that both have, in the order of the old side.
pub(super) fn classes<T>(keyed: [Vec<(Fingerprint, T)>; 2]) -> Vec<[Vec<T>; 2]> {
    let mut index_of = HashMap::default();
    let mut classes: Vec<[Vec<T>; 2]> = Vec::new();
    for (side, items) in keyed.into_iter().enumerate() {
        for (fingerprint, item) in items {
            if side == OLD && !index_of.contains_key(&fingerprint) {
                index_of.insert(fingerprint, classes.len());
                classes.push(Default::default());
            }
            if let Some(&index) = index_of.get(&fingerprint) {
                classes[index][side].push(item);
            }
        }
    }
    classes.retain(|class| !class[NEW].is_empty());
    classes
}

/// The pairs of items with a fingerprint that each side has once.
pub(super) fn unique_pairs<T: Copy>(keyed: [Vec<(Fingerprint, T)>; 2]) -> Vec<[T; 2]> {
    let only = |[old, new]: [Vec<T>; 2]| (old.len() == 1 && new.len() == 1).then(|| [old[0], new[0]]);
    classes(keyed).into_iter().filter_map(only).collect()
}
