//! Which variable a name stands for, and which name a variable is shown by.

use std::collections::HashMap;

use spirv_asm_core::internal::run::{Count, Delivery, Variable, nearest_name};

use crate::error::Failure;
use crate::value::type_name;

const VARIABLES_SHOWN: usize = 50;

/// The position among a variable's names of `SET.BINDING`, `push`, `argN` and `specN`.
const PLACE: usize = 2;

pub(super) struct Directory {
    pub variables: Vec<Variable>,
    /// For each name, the variables that have the best claim to it, with that claim.
    claims: HashMap<String, ((usize, bool), Vec<usize>)>,
}

impl Directory {
    pub fn new(variables: Vec<Variable>) -> Self {
        let mut claims = HashMap::new();
        for (position, variable) in variables.iter().enumerate() {
            for (kind, name) in
                variable.names.iter().enumerate().filter_map(|(kind, it)| Some((kind, it.clone()?)))
            {
                let claim = (kind, !variable.is_used);
                let best = claims.entry(name).or_insert((claim, Vec::new()));
                if claim < best.0 {
                    *best = (claim, Vec::new());
                }
                // Variables that share a binding share their memory, so the first will do.
                if claim == best.0 && (kind != PLACE || best.1.is_empty()) {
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
                Err(Failure::new(format!("several variables are called `{name}`:")).notes(self.list(several)))
            }
            None if self.variables.is_empty() => {
                Err(Failure::new(format!("nothing is called `{name}`: the entry point takes no input")))
            }
            None => {
                let near = nearest_name(
                    name,
                    self.variables.iter().flat_map(|it| &it.names).flatten().map(String::as_str),
                );
                Err(Failure::new(format!("nothing is called `{name}`; the module has:"))
                    .notes(self.list(&Vec::from_iter(0..self.variables.len())))
                    .notes(near.map(|near| format!("did you mean `{near}`?"))))
            }
        }
    }

    /// A variable's name of the form `SET.BINDING`, `push`, `argN` or `specN`.
    pub fn place(&self, position: usize) -> Option<&str> {
        self.variables[position].names[PLACE].as_deref()
    }

    /// The first of its names that leads back to it. Its place is preferred to a name without letters, such
    /// as `_` or `12`.
    pub fn name(&self, position: usize) -> String {
        let names = self.variables[position]
            .names
            .iter()
            .enumerate()
            .filter_map(|(kind, it)| Some((kind, it.as_ref()?)));
        let own = names
            .clone()
            .filter(|(_, name)| self.claims.get(*name).is_some_and(|(_, it)| it[..] == [position]));
        let telling = own.clone().find(|&(kind, name)| kind == PLACE || name.contains(char::is_alphabetic));
        telling.into_iter().chain(own).chain(names).next().map(|(_, name)| name.clone()).unwrap_or_default()
    }

    fn list(&self, positions: &[usize]) -> Vec<String> {
        let line = |&position: &usize| {
            let (variable, name) = (&self.variables[position], self.name(position));
            let mut others =
                Vec::from_iter(variable.names.iter().flatten().filter(|&it| *it != name).cloned());
            others.dedup();
            others.extend(
                (variable.delivery == Delivery::SpecConstant).then(|| "a specialization constant".into()),
            );
            let others = if others.is_empty() { String::new() } else { format!(" ({})", others.join(", ")) };
            let own = variable.shape.as_deref().map_or("no layout".into(), type_name);
            match variable.delivery {
                Delivery::Descriptor { count: Count::Fixed(count), .. } => {
                    format!("{name}{others}: array<{own}, {count}>")
                }
                Delivery::Descriptor { count: Count::Runtime, .. } => format!("{name}{others}: array<{own}>"),
                _ => format!("{name}{others}: {own}"),
            }
        };
        let left_out = positions.len().checked_sub(VARIABLES_SHOWN).filter(|&count| count > 0);
        positions
            .iter()
            .take(VARIABLES_SHOWN)
            .map(line)
            .chain(left_out.map(|count| format!("and {count} more")))
            .collect()
    }
}
