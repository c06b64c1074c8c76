//! The edits that turn the old module into the new one, once their ids are paired.

use crate::align::{self, Alignment};
use crate::pairing::{NEW, OLD, Pairing, SIDES, classes};
use crate::units::UnitIndex;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::Instruction;

/// One step of a script. It holds the instruction's position in each module that has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Kept([usize; 2]),
    Removed(usize),
    Added(usize),
}

impl Edit {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Kept(_))
    }
}

pub struct Script<'a> {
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
        let positions =
            pairing.inputs.each_ref().map(|input| Vec::from_iter(0..input.module.instructions().len()));
        let sequences = positions.each_ref().map(Vec::as_slice);
        align::pair_ids(&mut pairing, sequences);
        let kept = align::matched(&mut pairing, sequences);
        let mut script = Self::without_changes(pairing);
        script.push(sequences, kept);
        script
    }

    /// Compares each unit with its partner. A unit that only the new module has follows the partner of the unit before it.
    pub fn by_units(pairing: Pairing<'a>) -> Self {
        let [old_units, new_units] = pairing.inputs.each_ref().map(|input| &input.units().all);
        let partners = partners(&pairing);
        let mut has_partner = DenseMap::filled(new_units.len(), false);
        for &partner in partners.values().iter().flatten() {
            has_partner[partner] = true;
        }
        let added_from = |first: usize| {
            let units = (first..new_units.len()).map(UnitIndex::new).take_while(|&unit| !has_partner[unit]);
            units.flat_map(|unit| new_units[unit].positions.clone()).map(Edit::Added)
        };
        let mut script = Self::without_changes(pairing);
        let mut added = added_from(0);
        for (index, unit) in old_units.iter() {
            let Some(partner) = partners[index] else {
                script.edits.extend(unit.positions.clone().map(Edit::Removed));
                continue;
            };
            script.edits.extend(std::mem::replace(&mut added, added_from(partner.index() + 1)));
            let positions = [unit, &new_units[partner]].map(|unit| Vec::from_iter(unit.positions.clone()));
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

/// For each old unit, the new one that defines the same id, or else one with the same instructions.
fn partners(pairing: &Pairing<'_>) -> DenseMap<UnitIndex, Option<UnitIndex>> {
    let inputs = pairing.inputs;
    let [old_units, new_units] = inputs.each_ref().map(|input| &input.units().all);
    let mut partners = DenseMap::filled(old_units.len(), None);
    let mut is_taken = DenseMap::filled(new_units.len(), false);
    for (index, unit) in old_units.iter() {
        let id = inputs[OLD].instructions(unit).find_map(Instruction::result);
        let Some(number) = id.and_then(|id| pairing.matcher.partner(id)) else { continue };
        let Some(partner) = inputs[NEW].units().defining(number) else { continue };
        let other = &new_units[partner];
        if other.id == Some(number) && other.is_misplaced == unit.is_misplaced && !is_taken[partner] {
            partners[index] = Some(partner);
            is_taken[partner] = true;
        }
    }
    let keyed = SIDES.map(|side| {
        let is_free = |index| if side == OLD { partners[index].is_none() } else { !is_taken[index] };
        let units = inputs[side].units().all.iter().filter(|&(index, _)| is_free(index));
        units.map(|(index, unit)| (pairing.unit_key(side, unit, unit.is_misplaced.into()), index)).collect()
    });
    for (old, new) in classes(keyed).into_iter().flat_map(|[old, new]| old.into_iter().zip(new)) {
        partners[old] = Some(new).filter(|_| old_units[old].is_misplaced == new_units[new].is_misplaced);
    }
    partners
}
