//! Finds the buffers that a variable keeps from earlier dispatches, and makes or pads those of the others.

use super::names::without_percent;
use super::{Planner, Scope};
use crate::error::{Failure, failure};
use crate::plan::BufferId;
use crate::program::{ArgumentPassing, Count, Delivery, Variable};
use crate::value::{Encoder, too_few_bytes, type_name};

/// The buffer of an input that has no binding, for the dispatches after the one that gave it.
pub(super) struct Kept {
    dispatch: usize,
    /// The name that it was set by, which it is shown by.
    set_as: Option<String>,
    pub group: usize,
    pub variable: Variable,
}

impl Planner<'_> {
    /// The group that a variable has already. A binding keeps its buffers. Any other input keeps those that were given
    /// under one of its names, so that two kernels can share an argument.
    pub(super) fn existing_group(&self, scope: &Scope, position: usize) -> Result<Option<usize>, Failure> {
        let variable = scope.variable(position);
        if let Delivery::Descriptor { set, binding, .. } = variable.delivery {
            return Ok(self.by_binding.get(&(set, binding)).copied());
        }
        if scope.groups[position].is_some() {
            return Ok(scope.groups[position]);
        }
        match self.kept_for(scope, position) {
            Some((name, kept)) if !can_share(&kept.variable, variable) => {
                Err(failure!("`{name}` has another type here than in an earlier dispatch")
                    .note("set it again for this one"))
            }
            kept => Ok(kept.map(|(_, kept)| kept.group)),
        }
    }

    /// Of the values that are kept under one of a variable's names, the latest.
    fn kept_for<'s>(&self, scope: &'s Scope, position: usize) -> Option<(&'s String, &Kept)> {
        let names = scope
            .variable(position)
            .names
            .iter()
            .flatten()
            .filter(|name| scope.directory.leads_to(name, position));
        names.filter_map(|name| Some((name, self.by_name.get(name)?))).max_by_key(|(_, kept)| kept.dispatch)
    }

    /// Gives a variable other buffers. They are kept under its binding, or else under its id and the name that it is set by.
    pub(super) fn assign_group(&mut self, scope: &mut Scope, position: usize, group: usize) {
        scope.groups[position] = Some(group);
        let variable = scope.variable(position);
        if let Delivery::Descriptor { set, binding, .. } = variable.delivery {
            self.by_binding.insert((set, binding), group);
            return;
        }
        for name in variable.names[0].iter().chain(&scope.set_as[position]) {
            let kept = Kept {
                dispatch: self.plan.dispatches.len(),
                set_as: scope.set_as[position].clone(),
                group,
                variable: variable.clone(),
            };
            self.by_name.insert(without_percent(name).into(), kept);
        }
    }

    /// Gives zeros to every variable that needs memory and has too little.
    pub(super) fn size_the_rest(&mut self, scope: &mut Scope) -> Result<(), Failure> {
        let mut wanted = Vec::from_iter(0..scope.groups.len());
        wanted.retain(|&position| {
            scope.variable(position).delivery != Delivery::SpecConstant && scope.is_wanted(position)
        });
        // Of variables that share a binding, one of a fixed size may decide the size of another, so it comes first.
        wanted.sort_by_key(|&position| !scope.shape(position).is_ok_and(|shape| shape.tail().is_none()));
        for position in wanted {
            let group = self.pad_with_zeros(scope, position)?;
            let mut buffers = self.plan.memory.buffers_of(group).peekable();
            if buffers.peek().is_none() || buffers.any(|buffer| self.without_length.contains(&buffer)) {
                return Err(lacks_size(scope, position));
            }
            if self.plan.memory.groups[group].iter().any(Vec::is_empty) {
                return Err(failure!(
                    "`{}` would have no bytes, and a driver takes no empty buffer",
                    scope.name(position)
                ));
            }
        }
        self.given_as_bytes.clear();
        for (variable, group) in scope.directory.variables.iter().zip(&mut scope.groups) {
            if let Delivery::Descriptor { set, binding, .. } = variable.delivery {
                *group = self.by_binding.get(&(set, binding)).copied();
            }
        }
        Ok(())
    }

    /// Makes a variable's memory as large as its type, with no element in a runtime array. Returns its group.
    pub(super) fn pad_with_zeros(&mut self, scope: &mut Scope, position: usize) -> Result<usize, Failure> {
        let name = scope.name(position);
        let shape = scope.shape(position)?.clone();
        let existing = self.existing_group(scope, position)?;
        let group = existing.unwrap_or_else(|| self.plan.memory.add_group(Vec::new()));
        if existing.is_none() {
            self.assign_group(scope, position, group);
        } else if scope.asked_as[position].is_none() && scope.variable(position).delivery.passing().is_some()
        {
            scope.asked_as[position] =
                self.kept_for(scope, position).and_then(|(_, kept)| kept.set_as.clone());
        }
        scope.groups[position] = Some(group);
        let buffers = &mut self.plan.memory.groups[group];
        // Raw bytes that suit the variable they were given to may be too few for another one with the same binding.
        if let Some(short) = buffers.iter().find(|bytes| (bytes.len() as u64) < shape.size)
            && self.given_as_bytes.contains(&group)
        {
            return Err(too_few_bytes(&name, &shape, short.len() as u64));
        }
        let mut encoder = Encoder::new(&name, self.room, false);
        let count = encoder.buffer_count(scope.variable(position).delivery.count(), buffers.len())?;
        buffers.resize(count.max(buffers.len()), Vec::new());
        let missing = buffers.iter().map(|buffer| shape.size.saturating_sub(buffer.len() as u64));
        encoder.reserve(missing.fold(0, u64::saturating_add))?;
        encoder.limit_leaves(shape.leaves)?;
        for buffer in buffers.iter_mut() {
            buffer.resize(buffer.len().max(shape.size as usize), 0);
        }
        if existing.is_none() && shape.tail().is_some() {
            self.without_length.extend((0..count).map(|index| BufferId { group, index }));
        }
        self.room = encoder.finish(&mut Vec::new());
        Ok(group)
    }
}

/// Memory can be seen as any type, but a value that a kernel is passed cannot.
fn can_share(earlier: &Variable, later: &Variable) -> bool {
    let passing = later.delivery.passing();
    let has_same_layout = || earlier.shape.as_ref().is_some_and(|shape| later.has_layout(shape.digest()));
    match (earlier.delivery, passing) {
        (Delivery::Unbound, Some(ArgumentPassing::Buffer)) => true,
        (delivery, _) => {
            delivery.passing() == passing && (passing != Some(ArgumentPassing::Value) || has_same_layout())
        }
    }
}

pub(super) fn lacks_size(scope: &Scope, position: usize) -> Failure {
    let name = scope.name(position);
    let variable = scope.variable(position);
    let elements = "zeros:64` for 64 elements, or give them as JSON, as a range, as `fill:64:VALUE` or `random:64:SEED`, or from a file";
    let (subject, example) = match variable.delivery.count() {
        Count::Runtime => ("is a runtime array of buffers", "'[...]'`, with a value for each buffer"),
        _ => ("has a runtime array", elements),
    };
    failure!("`{name}` {subject}, and nothing gives its size")
        .notes(variable.shape.as_ref().map(|shape| format!("the buffer's type is {}", type_name(shape))))
        .note(format!("add `--set {name}={example}"))
}
