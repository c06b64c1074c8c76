//! Which variable a name stands for, and which name a variable is shown by.

use std::collections::HashMap;

use super::count_of;
use crate::error::{Failure, failure};
use crate::program::{Count, Delivery, Variable};
use crate::steps::Setting;
use crate::value::{Input, type_name};
use spirv_asm_core::diagnostic::nearest;

const VARIABLES_SHOWN: usize = 50;

/// The position among a variable's names of `SET.BINDING`, `push`, `argN` and `specN`.
const SLOT: usize = 2;

pub(super) struct Directory {
    pub variables: Vec<Variable>,
    /// For each name, its best rank and the variables with that rank. The rank is the position among a variable's
    /// names, and then whether the variable is unused.
    claims: HashMap<String, ((usize, bool), Vec<usize>)>,
}

impl Directory {
    pub fn new(variables: Vec<Variable>) -> Self {
        let mut claims = HashMap::new();
        for (position, variable) in variables.iter().enumerate() {
            for (kind, name) in variable.names.iter().enumerate() {
                let Some(name) = name.clone() else { continue };
                let claim = (kind, !variable.is_used);
                let best = claims.entry(name).or_insert((claim, Vec::new()));
                if claim < best.0 {
                    *best = (claim, Vec::new());
                }
                // Variables that share a binding share their memory, so the first will do.
                if claim == best.0 && (kind != SLOT || best.1.is_empty()) {
                    best.1.push(position);
                }
            }
        }
        Self { variables, claims }
    }

    pub fn find(&self, written: &str) -> Result<usize, Failure> {
        let name = written.strip_prefix('%').unwrap_or(written);
        match self.claims.get(name).map(|(_, claimants)| &claimants[..]) {
            Some(&[only]) => Ok(only),
            Some(several) => {
                Err(failure!("several variables are called `{name}`:").notes(self.list(several)))
            }
            None if self.variables.is_empty() => {
                Err(failure!("nothing is called `{name}`: the entry point takes no input"))
            }
            None => {
                let names = self.variables.iter().flat_map(|variable| &variable.names).flatten();
                let near = nearest(name.as_bytes(), names.map(String::as_str));
                Err(failure!("nothing is called `{name}`; the module has:")
                    .notes(self.list(&Vec::from_iter(0..self.variables.len())))
                    .notes(near.map(|near| format!("did you mean `{near}`?"))))
            }
        }
    }

    /// The variable that a setting is for.
    pub fn find_for(&self, setting: &Setting) -> Result<usize, Failure> {
        match &setting.value {
            Input::Typed { digest, .. } => self.find_slot(&setting.name, Some(*digest)),
            _ => self.find(&setting.name),
        }
    }

    /// The variable in a slot, whatever else has that name. Of several, it prefers one whose layout has `digest`, and then one that is used.
    pub fn find_slot(&self, slot: &str, digest: Option<u64>) -> Result<usize, Failure> {
        let all = Vec::from_iter(0..self.variables.len());
        let rank = |&position: &usize| {
            let variable @ Variable { is_used, .. } = &self.variables[position];
            let fits = digest.is_some_and(|digest| variable.has_layout(digest));
            // Variables with one binding share a buffer, but each block of push constants has its own.
            (!is_used && variable.delivery == Delivery::PushConstant, !fits, !is_used)
        };
        let found =
            all.iter().copied().filter(|&position| self.slot(position) == Some(slot)).min_by_key(rank);
        found.ok_or_else(|| failure!("the module has no `{slot}`; it has:").notes(self.list(&all)))
    }

    /// A variable's name of the form `SET.BINDING`, `push`, `argN` or `specN`.
    pub fn slot(&self, position: usize) -> Option<&str> {
        self.variables[position].names[SLOT].as_deref()
    }

    /// The first of its names that leads back to it. Its slot is preferred to a name without letters, such
    /// as `_` or `12`.
    pub fn name(&self, position: usize) -> String {
        let names = self.variables[position].names.iter().enumerate();
        let names = names.filter_map(|(kind, name)| Some((kind, name.as_ref()?)));
        let own = names.clone().filter(|&(_, name)| self.claims[name].1 == [position]);
        let telling = own.clone().find(|&(kind, name)| kind == SLOT || name.contains(char::is_alphabetic));
        telling.into_iter().chain(own).chain(names).next().map(|(_, name)| name.clone()).unwrap_or_default()
    }

    fn list(&self, positions: &[usize]) -> Vec<String> {
        let line = |&position: &usize| {
            let variable = &self.variables[position];
            let name = self.name(position);
            let mut others =
                Vec::from_iter(variable.names.iter().flatten().filter(|&other| *other != name).cloned());
            others.dedup();
            if variable.delivery == Delivery::SpecConstant {
                others.push("a specialization constant".into());
            }
            let others = if others.is_empty() { String::new() } else { format!(" ({})", others.join(", ")) };
            let own = variable.shape.as_deref().map_or("no layout".into(), type_name);
            match count_of(variable.delivery) {
                Count::One => format!("{name}{others}: {own}"),
                Count::Fixed(count) => format!("{name}{others}: array<{own}, {count}>"),
                Count::Runtime => format!("{name}{others}: array<{own}>"),
            }
        };
        let mut lines = Vec::from_iter(positions.iter().take(VARIABLES_SHOWN).map(line));
        if positions.len() > VARIABLES_SHOWN {
            lines.push(format!("and {} more", positions.len() - VARIABLES_SHOWN));
        }
        lines
    }
}
