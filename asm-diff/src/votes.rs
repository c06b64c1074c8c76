//! Lets instructions that are lined up vote on which ids are the same, so that one changed use is outvoted.

use std::cmp::Reverse;

use crate::pairing::{IndexMap, NEW, OLD, Pairing};
use spirv_asm_core::id::{Id, IdNumber};

/// An old id and a new one.
pub type IdPair = (Id, IdNumber);

#[derive(Default)]
pub struct Votes {
    /// In the order of their first votes, which settles ties.
    counts: IndexMap<IdPair, usize>,
}

impl Votes {
    pub fn add(&mut self, pair: IdPair) {
        *self.counts.entry(pair).or_default() += 1;
    }

    /// Pairs the ids with the most votes first. Returns the pairs that are new.
    pub fn elect(mut self, pairing: &mut Pairing<'_>) -> Vec<IdPair> {
        self.counts.sort_by_key(|_, &count| Reverse(count));
        let pairs = self.counts.into_keys();
        let matcher = &mut pairing.matcher;
        pairs.filter(|&(old, new)| matcher.partner(old).is_none() && matcher.pair(old, new)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }
}

/// The ids without partners that stand in the same places of two instructions.
pub fn proposals<'p>(pairing: &'p Pairing<'_>, [old, new]: [usize; 2]) -> impl Iterator<Item = IdPair> + 'p {
    let old = pairing.inputs[OLD].at(old);
    let new = pairing.inputs[NEW].at(new);
    old.ids().filter(|operand| pairing.shared(OLD, operand.id).is_none()).filter_map(move |operand| {
        let word = operand.place.word as usize;
        let other = new.id_at(word).filter(|_| new.kinds()[word] == old.kinds()[word])?.id;
        pairing.shared(NEW, other).is_none().then(|| (operand.id, pairing.inputs[NEW].module.number(other)))
    })
}
