//! Pairs ids by what they are and where they are used, whatever the order of the declarations.
//!
//! The most reliable evidence is used first. If the modules are equal, only the last step has a choice to make.

use std::mem::take;

use crate::align;
use crate::pairing::{Fingerprint, NEW, OLD, Pairing, SIDES, fingerprint_of, shape, unique_pairs};
use crate::symmetry::Refinement;
use crate::units::{Unit, UnitIndex};
use crate::votes::{IdPair, Votes, proposals};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::Instruction;

pub fn pair(pairing: Pairing<'_>) -> Pairing<'_> {
    let is_paired = pairing.inputs.each_ref().map(|input| DenseMap::filled(input.units().all.len(), false));
    let mut search =
        PairSearch { pairing, is_paired, for_functions: Votes::default(), for_others: Votes::default() };
    search.pair_unique_declarations();
    search.pair_unique_units(|unit| unit.has_code);
    search.pair_unique_units(|unit| unit.id.is_none());
    search.follow_votes();
    let mut refinement = Refinement::new(&search.pairing);
    while let Some(pairs) = refinement.next_pairs(&search.pairing) {
        for pair in pairs {
            search.for_others.add(pair);
        }
        search.follow_votes();
    }
    search.pair_the_rest_in_order();
    search.pairing
}

struct PairSearch<'a> {
    pairing: Pairing<'a>,
    is_paired: [DenseMap<UnitIndex, bool>; 2],
    for_functions: Votes,
    for_others: Votes,
}

impl PairSearch<'_> {
    /// A declaration's fingerprint takes in those of its operands, so one pass tells deep types apart.
    fn pair_unique_declarations(&mut self) {
        let keyed = self.pairing.inputs.each_ref().map(|input| {
            let mut fingerprints: DenseMap<Id, Fingerprint> = DenseMap::filled(input.module.id_count(), 0);
            // A forward-declared pointer keeps the fingerprint 0. Otherwise its users' would depend on the declaration order.
            let mut is_ahead = DenseMap::filled(input.module.id_count(), false);
            let declarations = input.units().all.iter().filter(|(_, unit)| !unit.has_code);
            let instructions = declarations.clone().flat_map(|(_, unit)| input.instructions(unit));
            for pointer in instructions.filter_map(Instruction::forward_pointer) {
                is_ahead[pointer.id] = true;
            }
            let mut keyed = Vec::new();
            for (index, unit) in declarations.filter(|(_, unit)| unit.id.is_some()) {
                let mut fingerprint = 0;
                for instruction in input.instructions(unit) {
                    // Debug information may refer to later declarations, so its ids are left out.
                    let of_id = |id| if instruction.only_describes() { 0 } else { fingerprints[id] };
                    fingerprint = fingerprint_of((fingerprint, shape(instruction, of_id)));
                }
                for id in input.instructions(unit).filter_map(Instruction::result) {
                    fingerprints[id] = if is_ahead[id] { 0 } else { fingerprint };
                }
                keyed.push((fingerprint, index));
            }
            keyed
        });
        self.pair_unique(keyed);
    }

    fn pair_unique_units(&mut self, is_wanted: fn(&Unit) -> bool) {
        let keyed = SIDES.map(|side| {
            let units = self.pairing.inputs[side].units().all.iter().filter(|(_, unit)| is_wanted(unit));
            Vec::from_iter(units.map(|(index, unit)| (self.pairing.unit_key(side, unit, 0), index)))
        });
        self.pair_unique(keyed);
    }

    fn pair_unique(&mut self, keyed: [Vec<(Fingerprint, UnitIndex)>; 2]) {
        for units in unique_pairs(keyed) {
            self.pair_units(units);
        }
    }

    /// Pairs the ids that the two define, and lets their instructions vote on the ids that they use.
    fn pair_units(&mut self, indices: [UnitIndex; 2]) {
        let inputs = self.pairing.inputs;
        let units = SIDES.map(|side| &inputs[side].units().all[indices[side]]);
        if SIDES.iter().any(|&side| self.is_paired[side][indices[side]])
            || units[OLD].has_code != units[NEW].has_code
        {
            return;
        }
        self.is_paired[OLD][indices[OLD]] = true;
        self.is_paired[NEW][indices[NEW]] = true;
        let positions = units.map(|unit| Vec::from_iter(unit.positions.clone()));
        let sequences = positions.each_ref().map(Vec::as_slice);
        let alignment = if self.pairing.tentatively(|pairing| align::matches_in_order(pairing, sequences)) {
            for [old, new] in align::zipped(sequences) {
                self.pairing.matcher.pair_results(old, new);
            }
            align::zipped(sequences).collect()
        } else {
            let (alignment, elected) = align::with_fewest_changes(&mut self.pairing, sequences);
            for pair in elected {
                let defining = self.defining(pair);
                if SIDES.iter().any(|&side| defining[side] == Some(indices[side])) {
                    self.pairing.matcher.pair(pair.0, pair.1);
                }
            }
            alignment
        };
        for pair in alignment.into_iter().flat_map(|positions| proposals(&self.pairing, positions)) {
            let number = inputs[OLD].module.number(pair.0);
            let unit = inputs[OLD].units().defining(number).map(|index| &inputs[OLD].units().all[index]);
            let is_function = unit.is_some_and(|unit| unit.has_code && unit.id == Some(number));
            if is_function { &mut self.for_functions } else { &mut self.for_others }.add(pair);
        }
    }

    fn defining(&self, (old, new): IdPair) -> [Option<UnitIndex>; 2] {
        let inputs = self.pairing.inputs;
        [inputs[OLD].units().defining(inputs[OLD].module.number(old)), inputs[NEW].units().defining(new)]
    }

    /// Functions go first, so that all their code has voted before a declaration is settled.
    fn follow_votes(&mut self) {
        while !(self.for_functions.is_empty() && self.for_others.is_empty()) {
            let votes =
                if self.for_functions.is_empty() { &mut self.for_others } else { &mut self.for_functions };
            for pair in take(votes).elect(&mut self.pairing) {
                if let [Some(old), Some(new)] = self.defining(pair) {
                    self.pair_units([old, new]);
                }
            }
        }
    }

    /// Aligns the remaining units as one sequence. They have changed, and no paired unit uses them.
    fn pair_the_rest_in_order(&mut self) {
        let positions = SIDES.map(|side| {
            let units = self.pairing.inputs[side].units().all.iter();
            let rest = units.filter(|&(index, _)| !self.is_paired[side][index]);
            Vec::from_iter(rest.flat_map(|(_, unit)| unit.positions.clone()))
        });
        align::pair_ids(&mut self.pairing, positions.each_ref().map(Vec::as_slice));
    }
}
