//! Which variable a name stands for, and which name a variable is shown by.

use std::collections::HashMap;

use crate::error::{Failure, failure};
use crate::options::Setting;
use crate::program::{Count, Delivery, Variable};
use crate::value::{Input, type_name};
use spirv_asm_core::diagnostic::nearest;

const VARIABLES_SHOWN: usize = 50;

/// The position among a variable's names of `SET.BINDING`, `push`, `argN` and `specN`.
const SLOT: usize = 2;

/// The most dots and brackets that a variable's own name may have and still be followed by a path.
const MAX_STEPS_IN_NAME: usize = 16;

pub(super) fn without_percent(name: &str) -> &str {
    name.strip_prefix('%').unwrap_or(name)
}

/// What a name that no variable has would be without its path and its `%`.
pub(super) fn root_of(written: &str) -> &str {
    let name = without_percent(written);
    let is_slot = name.starts_with(|first: char| first.is_ascii_digit());
    name.split(if is_slot { &['['][..] } else { &['.', '['] }).next().unwrap_or(name)
}

pub(super) struct Directory {
    pub variables: Vec<Variable>,
    /// For each name, its best rank and the variables with that rank. The rank is the position among a variable's
    /// names, and then whether the variable is unused.
    claims: HashMap<String, ((usize, bool), Vec<usize>)>,
}

impl Directory {
    pub fn new(variables: Vec<Variable>) -> Self {
        let mut directory = Self { variables: Vec::new(), claims: HashMap::new() };
        for variable in variables {
            directory.push(variable);
        }
        directory
    }

    pub fn push(&mut self, variable: Variable) {
        for (kind, name) in variable.names.iter().enumerate() {
            let Some(name) = name.clone() else { continue };
            let claim = (kind, !variable.is_used);
            let best = self.claims.entry(name).or_insert((claim, Vec::new()));
            if claim < best.0 {
                *best = (claim, Vec::new());
            }
            // Variables that share a binding share their memory, so the first will do.
            if claim == best.0 && (kind != SLOT || best.1.is_empty()) {
                best.1.push(self.variables.len());
            }
        }
        self.variables.push(variable);
    }

    /// Splits a name into that of a variable and the path to a part of it, which may be empty. A variable's own name
    /// may have dots and brackets, so the longest that is known counts.
    pub fn split<'w>(&self, written: &'w str) -> Option<(&'w str, &'w str)> {
        let starts_path = |&(at, _): &(usize, &str)| {
            let mut rest = written[at..].chars();
            rest.next() == Some('[') || rest.next().is_some_and(|first| !first.is_ascii_digit())
        };
        let starts = written.match_indices(['.', '[']).filter(starts_path).take(MAX_STEPS_IN_NAME);
        let mut ends = Vec::from_iter(starts.map(|(at, _)| at));
        ends.push(written.len());
        ends.into_iter()
            .rev()
            .map(|end| written.split_at(end))
            .find(|(name, _)| self.claims.contains_key(without_percent(name)))
    }

    /// The variable that a name starts with, and the path after it.
    pub fn find_with_path<'w>(&self, written: &'w str) -> Result<(usize, &'w str), Failure> {
        let (name, path) = self.split(written).unwrap_or((root_of(written), ""));
        Ok((self.find(name)?, path))
    }

    /// Whether a name stands for this variable and no other.
    pub fn leads_to(&self, name: &str, position: usize) -> bool {
        self.claims.get(name).is_some_and(|(_, claimants)| *claimants == [position])
    }

    pub fn find(&self, written: &str) -> Result<usize, Failure> {
        let name = without_percent(written);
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

    /// The variable that a setting is for, and the path to the part of it.
    pub fn find_for<'s>(&self, setting: &'s Setting) -> Result<(usize, &'s str), Failure> {
        match &setting.value {
            Input::Typed { digest, .. } => Ok((self.find_slot(&setting.name, Some(*digest))?, "")),
            _ => self.find_with_path(&setting.name),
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
        let own = names.clone().filter(|&(_, name)| self.leads_to(name, position));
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
            match variable.delivery.count() {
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
