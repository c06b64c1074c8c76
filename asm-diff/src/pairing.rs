//! Which ids of the two modules are considered the same, and hashes of instructions under that pairing.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::input::DiffInput;
use crate::units::Unit;
use spirv_asm_compare::Matcher;
use spirv_asm_core::disassemble::BinaryFile;
use spirv_asm_core::grammar::WordKind;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_ir::{Instruction, Source};

/// An index into an array with one element for each module.
pub type Side = usize;
pub const OLD: Side = 0;
pub const NEW: Side = 1;
pub const SIDES: [Side; 2] = [OLD, NEW];

/// A hash that is equal for things that may be the same.
pub type Fingerprint = u64;

/// A map that iterates in the order of insertion, so that a diff does not depend on the hasher's seed.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

pub fn fingerprint_of(value: impl Hash) -> Fingerprint {
    FixedState::default().hash_one(value)
}

#[derive(Clone)]
pub struct Pairing<'a> {
    pub inputs: &'a [DiffInput<'a>; 2],
    /// Its expected side is the old module.
    pub matcher: Matcher<'a>,
}

impl<'a> Pairing<'a> {
    pub fn new(inputs: &'a [DiffInput<'a>; 2], old_file: &'a BinaryFile<'a>) -> Self {
        let [old, new] = inputs;
        let matcher = Matcher::new(Source::binary(&old.module, old_file), &new.module, new.words());
        Self { inputs, matcher }
    }

    /// Pairs the ids that two texts name alike, or else those with equal numbers.
    pub fn by_names(mut self) -> Self {
        let [old, new] = self.inputs;
        let numbers = new.module.ids().map(|id| new.module.number(id));
        let named: HashMap<_, _> =
            numbers.filter_map(|number| Some((new.written_name_without_percent(number)?, number))).collect();
        for id in old.module.ids() {
            let number = old.module.number(id);
            let partner = match old.is_text() && new.is_text() {
                true => old.written_name_without_percent(number).and_then(|name| named.get(name).copied()),
                false => new.units().defining(number).map(|_| number),
            };
            if let Some(partner) = partner {
                self.matcher.pair(id, partner);
            }
        }
        self
    }

    /// Runs `trial`, then forgets the pairs that it made.
    pub fn tentatively<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let checkpoint = self.matcher.checkpoint();
        let outcome = trial(self);
        self.matcher.undo_to(checkpoint);
        outcome
    }

    /// The number that a paired id has in the new module.
    #[inline]
    pub fn shared(&self, side: Side, id: Id) -> Option<IdNumber> {
        if side == OLD {
            return self.matcher.partner(id);
        }
        let number = self.inputs[NEW].module.number(id);
        self.matcher.id_paired_with(number).map(|_| number)
    }

    /// The keys of a unit's instructions, hashed together starting from `seed`.
    pub fn unit_key(&self, side: Side, unit: &Unit, seed: Fingerprint) -> Fingerprint {
        unit.positions.clone().fold(seed, |hash, position| fingerprint_of((hash, self.key(side, position))))
    }

    /// A hash that is equal for two instructions that can match.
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

/// Hashes an instruction, with `of_id` for its ids. Raw words are left out, since they may be the numbers of ids.
#[inline]
pub fn shape(instruction: Instruction<'_>, of_id: impl Fn(Id) -> Fingerprint) -> Fingerprint {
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

/// Groups items by fingerprint. Keeps the groups that have items on both sides, in the order of the old side.
pub fn classes<T>(keyed: [Vec<(Fingerprint, T)>; 2]) -> Vec<[Vec<T>; 2]> {
    let mut classes = IndexMap::<Fingerprint, [Vec<T>; 2]>::default();
    let [old, new] = keyed;
    for (fingerprint, item) in old {
        classes.entry(fingerprint).or_default()[OLD].push(item);
    }
    for (fingerprint, item) in new {
        if let Some(class) = classes.get_mut(&fingerprint) {
            class[NEW].push(item);
        }
    }
    classes.into_values().filter(|class| !class[NEW].is_empty()).collect()
}

/// The pairs of items with a fingerprint that each side has once.
pub fn unique_pairs<T: Copy>(keyed: [Vec<(Fingerprint, T)>; 2]) -> Vec<[T; 2]> {
    let only = |[old, new]: [Vec<T>; 2]| (old.len() == 1 && new.len() == 1).then(|| [old[0], new[0]]);
    classes(keyed).into_iter().filter_map(only).collect()
}
