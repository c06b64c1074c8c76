//! Tells apart the ids that look alike, such as unused variables of one type, by colour refinement.
//!
//! In each round an id's fingerprint takes in the fingerprints of the units that mention it. Ids that no round tells
//! apart are interchangeable, so any choice among them will do.

use foldhash::{HashMap, HashSet};

use crate::pairing::{
    Fingerprint, IndexMap, NEW, Pairing, SIDES, Side, classes, fingerprint_of, unique_pairs,
};
use crate::units::UnitIndex;
use crate::votes::IdPair;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::Instruction;

/// The budget of words that all rounds together may read: a fixed part, and a part for each word of the modules.
const WORDS_READ: usize = 1 << 22;
const WORDS_READ_FOR_EACH: usize = 16;

pub struct Refinement {
    fingerprints: [DenseMap<Id, Fingerprint>; 2],
    /// The units that mention an id without a partner.
    open_units: [Vec<UnitIndex>; 2],
    words_left: usize,
}

impl Refinement {
    pub fn new(pairing: &Pairing<'_>) -> Self {
        let inputs = pairing.inputs.each_ref();
        Self {
            fingerprints: inputs.map(|input| DenseMap::filled(input.module.id_count(), 0)),
            open_units: inputs.map(|input| input.units().all.keys().collect()),
            words_left: WORDS_READ
                + WORDS_READ_FOR_EACH * inputs.iter().map(|input| input.words().len()).sum::<usize>(),
        }
    }

    /// The next id pairs that refinement finds. `None` if no others look alike, or if the budget is spent.
    pub fn next_pairs(&mut self, pairing: &Pairing<'_>) -> Option<Vec<IdPair>> {
        let mut fingerprint_count = 0;
        let pairs = loop {
            let keyed = SIDES.map(|side| self.refine(pairing, side));
            let distinct =
                HashSet::from_iter(keyed.iter().flatten().map(|&(fingerprint, _)| fingerprint)).len();
            let unique = unique_pairs(keyed);
            if !unique.is_empty() || self.words_left == 0 {
                break unique;
            }
            if std::mem::replace(&mut fingerprint_count, distinct) >= distinct {
                let classes = classes(SIDES.map(|side| self.one_of_each_component(pairing, side)));
                let pairs = classes.into_iter().flat_map(|[old, new]| old.into_iter().zip(new));
                break pairs.map(Into::into).collect();
            }
        };
        let pairs =
            Vec::from_iter(pairs.into_iter().map(|[old, new]| (old, pairing.inputs[NEW].module.number(new))));
        Some(pairs).filter(|pairs| !pairs.is_empty())
    }

    /// One round. Returns the ids without a partner, with their new fingerprints.
    fn refine(&mut self, pairing: &Pairing<'_>, side: Side) -> Vec<(Fingerprint, Id)> {
        let input = &pairing.inputs[side];
        let fingerprints = &mut self.fingerprints[side];
        self.open_units[side].retain(|&unit| unpaired_in(pairing, side, unit).next().is_some());
        let mut sums = IndexMap::<Id, Fingerprint>::default();
        for &unit in &self.open_units[side] {
            let mut fingerprint = 0;
            for position in input.units().all[unit].positions.clone() {
                fingerprint =
                    fingerprint_of((fingerprint, pairing.key_with(side, position, |id| fingerprints[id])));
                self.words_left = self.words_left.saturating_sub(input.at(position).words().len());
            }
            for (place, id) in unpaired_in(pairing, side, unit).enumerate() {
                let sum = sums.entry(id).or_default();
                *sum = sum.wrapping_add(fingerprint_of((fingerprint, place)));
            }
        }
        for (&id, &sum) in &sums {
            fingerprints[id] = sum;
        }
        if self.words_left == 0 {
            return Vec::new();
        }
        sums.into_iter().map(|(id, sum)| (sum, id)).collect()
    }

    /// Ids that no chain of units connects do not constrain each other, so one round can choose in each component.
    /// Returns the id with the lowest fingerprint of each, under the fingerprint of the whole component.
    fn one_of_each_component(&self, pairing: &Pairing<'_>, side: Side) -> Vec<(Fingerprint, Id)> {
        let mut units_of: HashMap<Id, Vec<UnitIndex>> = HashMap::default();
        for &unit in &self.open_units[side] {
            for id in unpaired_in(pairing, side, unit) {
                units_of.entry(id).or_default().push(unit);
            }
        }
        let mut visited = HashSet::default();
        let mut chosen = Vec::new();
        for &first in &self.open_units[side] {
            let mut stack = vec![first];
            let mut ids = Vec::new();
            while let Some(unit) = stack.pop() {
                if !visited.insert(unit) {
                    continue;
                }
                for id in unpaired_in(pairing, side, unit) {
                    if let Some(units) = units_of.remove(&id) {
                        stack.extend(units);
                        ids.push((self.fingerprints[side][id], id));
                    }
                }
            }
            let whole =
                ids.iter().fold(0, |sum: Fingerprint, &(fingerprint, _)| sum.wrapping_add(fingerprint));
            chosen.extend(ids.into_iter().min().map(|(_, id)| (whole, id)));
        }
        chosen
    }
}

/// Each mention of an id that has no partner.
fn unpaired_in<'p>(pairing: &'p Pairing<'_>, side: Side, unit: UnitIndex) -> impl Iterator<Item = Id> + 'p {
    let input = &pairing.inputs[side];
    let mentions = input.instructions(&input.units().all[unit]).flat_map(Instruction::ids);
    mentions.map(|mention| mention.id).filter(move |&id| pairing.shared(side, id).is_none())
}
