//! The edits that turn the old module into the new one, once their ids are paired.

use super::align::{self, Alignment};
use super::pairing::{NEW, OLD, Pairing, SIDES, classes, fingerprint_of};
use super::units::{Unit, UnitIndex};
use crate::lookup::{DenseMap, Key};

/// With positions in the old and in the new module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    Kept([usize; 2]),
    Removed(usize),
    Added(usize),
}

impl Edit {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Kept(_))
    }
}

pub(super) struct Script<'a> {
    pub pairing: Pairing<'a>,
    /// In the order of the old module.
    pub edits: Vec<Edit>,
}

impl<'a> Script<'a> {
    pub fn without_changes(pairing: Pairing<'a>) -> Self {
        Self { pairing, edits: Vec::new() }
    }

    /// Takes each module as one sequence.
    pub fn in_order(mut pairing: Pairing<'a>) -> Self {
        let positions = pairing.inputs.each_ref().map(|input| Vec::from_iter(0..input.len()));
        let sequences = positions.each_ref().map(Vec::as_slice);
        let (_, elected) = align::with_fewest_changes(&mut pairing, sequences);
        elected.into_iter().for_each(|(old, new)| _ = pairing.matcher.pair(old, new));
        let kept = align::matched(&mut pairing, sequences);
        let mut script = Self::without_changes(pairing);
        script.push(sequences, kept);
        script
    }

    /// A unit that only the new module has follows the partner of the unit before it.
    pub fn by_units(mut pairing: Pairing<'a>) -> Self {
        let [old_units, new_units] = pairing.inputs.each_ref().map(|input| &input.units().all);
        let partners = partners(&mut pairing);
        let mut has_partner = DenseMap::filled(new_units.len(), false);
        partners.values().iter().flatten().for_each(|&partner| has_partner[partner] = true);
        let added_from = |first: usize| {
            let units = (first..new_units.len()).map(UnitIndex::new).take_while(|&unit| !has_partner[unit]);
            units.flat_map(|unit| new_units[unit].positions.clone()).map(Edit::Added)
        };
        let (mut script, mut added) = (Self::without_changes(pairing), added_from(0));
        for (index, unit) in old_units.iter() {
            let Some(partner) = partners[index] else {
                script.edits.extend(unit.positions.clone().map(Edit::Removed));
                continue;
            };
            script.edits.extend(std::mem::replace(&mut added, added_from(partner.index() + 1)));
            let positions = [unit, &new_units[partner]].map(positions);
            let sequences = positions.each_ref().map(Vec::as_slice);
            let kept = align::matched(&mut script.pairing, sequences);
            script.push(sequences, kept);
        }
        script.edits.extend(added);
        script
    }

    fn push(&mut self, sequences: align::Sequences<'_>, kept: Alignment) {
        let [mut old, mut new] = sequences.map(|sequence| sequence.iter().copied());
        for both in kept {
            self.edits.extend(old.by_ref().take_while(|&position| position != both[OLD]).map(Edit::Removed));
            self.edits.extend(new.by_ref().take_while(|&position| position != both[NEW]).map(Edit::Added));
            self.edits.push(Edit::Kept(both));
        }
        self.edits.extend(old.map(Edit::Removed).chain(new.map(Edit::Added)));
    }

    pub fn change_count(&self) -> usize {
        self.edits.iter().filter(|edit| edit.is_change()).count()
    }

    pub fn or_shorter(self, other: Self) -> Self {
        if other.change_count() <= self.change_count() { other } else { self }
    }
}

fn positions(unit: &Unit) -> Vec<usize> {
    unit.positions.clone().collect()
}

/// For each old unit, the new one that defines the same id, or else one with the same instructions.
fn partners(pairing: &mut Pairing<'_>) -> DenseMap<UnitIndex, Option<UnitIndex>> {
    let inputs = pairing.inputs;
    let [old_units, new_units] = inputs.each_ref().map(|input| &input.units().all);
    let mut partners = DenseMap::filled(old_units.len(), None);
    let mut is_taken = DenseMap::filled(new_units.len(), false);
    for (index, unit) in old_units.iter() {
        let id = unit.positions.clone().find_map(|position| inputs[OLD].at(position).result());
        let partner = id.and_then(|id| pairing.matcher.partner(id)).and_then(|number| {
            let other =
                inputs[NEW].units().defining(number).filter(|&other| new_units[other].id == Some(number));
            other.filter(|&other| !is_taken[other] && new_units[other].is_misplaced == unit.is_misplaced)
        });
        partners[index] = partner;
        partner.into_iter().for_each(|partner| is_taken[partner] = true);
    }
    let keyed = SIDES.map(|side| {
        let is_free = |index| if side == OLD { partners[index].is_none() } else { !is_taken[index] };
        let fingerprint = |unit: &Unit| {
            unit.positions
                .clone()
                .fold(unit.is_misplaced.into(), |all, at| fingerprint_of((all, pairing.key(side, at))))
        };
        let units = inputs[side].units().all.iter().filter(|&(index, _)| is_free(index));
        Vec::from_iter(units.map(|(index, unit)| (fingerprint(unit), index)))
    });
    for (old, new) in classes(keyed).into_iter().flat_map(|[old, new]| old.into_iter().zip(new)) {
        partners[old] = Some(new).filter(|_| old_units[old].is_misplaced == new_units[new].is_misplaced);
    }
    partners
}
