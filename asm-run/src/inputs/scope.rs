//! The names under which a dispatch knows the buffers, and the buffers under those names after a run.

use std::collections::HashSet;
use std::sync::Arc;

use super::names::Directory;
use crate::error::{Failure, failure};
use crate::plan::Memory;
use crate::program::{AddressedBuffer, ArgumentPassing, Count, Delivery, Shape, Variable};
use crate::value::{Part, View};

/// The variables of one dispatch, or the buffers of a script. The lists go by a variable's position.
pub(crate) struct Scope {
    pub(super) directory: Directory,
    /// The name by which this dispatch sets it.
    pub(super) set_as: Vec<Option<String>>,
    /// The name by which an expectation or `--save` asks for it, or else by which an earlier dispatch has set it.
    pub(super) asked_as: Vec<Option<String>>,
    /// The group of its buffers. Variables with one binding have the same.
    pub(super) groups: Vec<Option<usize>>,
}

impl Scope {
    pub(super) fn new(directory: Directory) -> Self {
        let count = directory.variables.len();
        Self { directory, set_as: vec![None; count], asked_as: vec![None; count], groups: vec![None; count] }
    }

    /// Buffers whose groups are numbered as they are listed.
    pub fn of_buffers(buffers: Vec<Variable>) -> Self {
        Self { groups: (0..buffers.len()).map(Some).collect(), ..Self::new(Directory::new(buffers)) }
    }

    pub(super) fn push(&mut self, variable: Variable) {
        self.directory.push(variable);
        self.set_as.push(None);
        self.asked_as.push(None);
        self.groups.push(None);
    }

    /// The latest scope that knows a name, with the variable and the path to its part. There must be a scope.
    pub fn find_in_latest<'s, 'n>(
        scopes: &'s [Self],
        name: &'n str,
    ) -> Result<(&'s Self, usize, &'n str), Failure> {
        let knowing = scopes.iter().rfind(|scope| scope.directory.split(name).is_some());
        let scope = knowing.or(scopes.last()).expect("a plan has a scope");
        let (position, path) = scope.directory.find_with_path(name)?;
        Ok((scope, position, path))
    }

    /// Notes the name by which the user calls a variable, if there is one of that name.
    pub(super) fn ask_for(&mut self, written: &str) {
        if let Some((name, _)) = self.directory.split(written)
            && let Ok(position) = self.directory.find(name)
        {
            self.asked_as[position] = Some(name.into());
        }
    }

    pub(super) fn variable(&self, position: usize) -> &Variable {
        &self.directory.variables[position]
    }

    fn given_name(&self, position: usize) -> Option<&String> {
        self.asked_as[position].as_ref().or(self.set_as[position].as_ref())
    }

    pub(super) fn name(&self, position: usize) -> String {
        self.given_name(position).cloned().unwrap_or_else(|| self.directory.name(position))
    }

    pub(super) fn is_wanted(&self, position: usize) -> bool {
        self.variable(position).is_used || self.given_name(position).is_some()
    }

    pub(super) fn shape(&self, position: usize) -> Result<&Arc<Shape>, Failure> {
        let shape = self.variable(position).shape.as_ref();
        shape.ok_or_else(|| failure!("`{}` has a type that cannot be laid out", self.name(position)))
    }

    /// `name` ends in `path`.
    pub(super) fn part(&self, position: usize, name: &str, path: &str) -> Result<Part, Failure> {
        Part::find(name, path, self.shape(position)?, self.variable(position).delivery.count() != Count::One)
    }

    /// The group of a variable that holds something after a run.
    pub(super) fn group_of_buffer(&self, name: &str, position: usize) -> Result<usize, Failure> {
        let is_local = self.variable(position).delivery.passing() == Some(ArgumentPassing::Local);
        self.groups[position].filter(|_| !is_local).ok_or_else(|| match self.variable(position).delivery {
            Delivery::SpecConstant | Delivery::Argument { .. } => {
                failure!("`{name}` is no buffer, so a run leaves nothing in it")
            }
            _ => failure!("`{name}` is neither set nor used by the entry point, so it has no contents"),
        })
    }

    /// The name and the shape that it has for a group of buffers.
    pub fn describe_group(&self, group: usize) -> Option<AddressedBuffer> {
        let position = self.groups.iter().position(|&own| own == Some(group))?;
        Some((self.name(position), self.variable(position).shape.clone()))
    }

    /// Each variable that has buffers, with their group.
    pub(super) fn with_memory(&self) -> impl Iterator<Item = (&Variable, usize)> {
        self.directory
            .variables
            .iter()
            .zip(&self.groups)
            .filter_map(|(variable, &group)| Some((variable, group?)))
    }

    fn view<'a>(&'a self, position: usize, memory: &'a Memory) -> Option<View<'a>> {
        let variable = self.variable(position);
        let shape = variable.shape.as_deref()?;
        let buffers = &memory.groups[self.groups[position]?];
        Some(match variable.delivery.count() {
            Count::One => View::of(shape, buffers.first()?),
            Count::Fixed(_) | Count::Runtime => View::Buffers(shape, buffers),
        })
    }
}

/// The buffers after a run. A name means what it meant to the last dispatch that knew it.
pub(crate) struct NamedBuffers {
    pub scopes: Vec<Scope>,
    pub memory: Memory,
}

impl NamedBuffers {
    /// The writable buffers that an entry point uses or the user has named, each as the last such dispatch sees it.
    pub fn outputs(&self) -> Vec<(String, View<'_>)> {
        let mut outputs = Vec::new();
        let mut later_groups = HashSet::new();
        let mut later_names = HashSet::new();
        for (number, scope) in self.scopes.iter().enumerate().rev() {
            let start = outputs.len();
            for (position, &group) in scope.groups.iter().enumerate() {
                let is_shown = scope.variable(position).is_writable && scope.is_wanted(position);
                if let Some(view) = scope.view(position, &self.memory).filter(|_| is_shown)
                    && !later_groups.contains(&group)
                    && !later_names.contains(&scope.name(position))
                {
                    outputs.push((number, group, scope.name(position), view));
                }
            }
            later_groups.extend(outputs[start..].iter().map(|(_, group, ..)| *group));
            later_names.extend(outputs[start..].iter().map(|(_, _, name, _)| name.clone()));
        }
        outputs.sort_by_key(|&(number, ..)| number);
        outputs.into_iter().map(|(.., name, view)| (name, view)).collect()
    }

    /// A whole variable.
    pub fn named(&self, name: &str) -> Option<View<'_>> {
        let (scope, position, path) = Scope::find_in_latest(&self.scopes, name).ok()?;
        scope.view(position, &self.memory).filter(|_| path.is_empty())
    }

    /// Calls `read` with a variable, or with a part of one.
    pub fn with_part<T>(&self, name: &str, read: impl FnOnce(View<'_>) -> T) -> Option<T> {
        let (scope, position, path) = Scope::find_in_latest(&self.scopes, name).ok()?;
        if path.is_empty() {
            return scope.view(position, &self.memory).map(read);
        }
        let part = scope.part(position, name, path).ok()?;
        let bytes = part.bytes_in(name, &self.memory.groups[scope.groups[position]?]).ok()?;
        Some(read(View::of(&part.shape, bytes)))
    }

    /// The name and the buffers of the variable in a slot of the last dispatch.
    pub fn in_slot(&self, slot: &str) -> Result<(String, &[Vec<u8>]), Failure> {
        let scope = self.last_scope();
        let position = scope.directory.find_slot(slot, None)?;
        let name = scope.name(position);
        match scope.groups[position] {
            Some(group) => Ok((name, &self.memory.groups[group])),
            None => Err(failure!(
                "`{name}` is neither set nor used by the entry point, so the run has left nothing in it"
            )),
        }
    }

    /// Whether one of the variables in a slot is laid out as the Rust type with this digest is.
    pub fn has_layout(&self, slot: &str, digest: u64) -> bool {
        let Scope { directory, .. } = self.last_scope();
        let mut in_slot =
            (0..directory.variables.len()).filter(|&position| directory.slot(position) == Some(slot));
        in_slot.any(|position| directory.variables[position].has_layout(digest))
    }

    fn last_scope(&self) -> &Scope {
        self.scopes.last().expect("a plan has a scope")
    }
}
