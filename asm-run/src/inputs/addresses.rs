//! The values of the form `&NAME` in a shader's inputs, and the buffers that only they lead to.

use std::sync::Arc;

use super::names::root_of;
use super::{Planner, Scope};
use crate::error::{Failure, failure};
use crate::plan::{BufferId, Pointer, Step};
use crate::program::{Delivery, Shape, Variable};
use crate::value::AddressValue;

/// An address that is to be written once every buffer has its size.
pub(super) struct PendingAddress {
    /// The position of its step, which has no target yet.
    step: usize,
    pub value: AddressValue,
}

impl Planner<'_> {
    /// Adds a buffer that no variable of the module stands for.
    pub(super) fn add_unbound(
        &mut self,
        scope: &mut Scope,
        name: &str,
        shape: Arc<Shape>,
    ) -> Result<(), Failure> {
        if scope.directory.split(name).is_some() || root_of(name) != name {
            return Err(failure!("a new buffer cannot be called `{name}`")
                .note("its name must not be that of another input, and has no `%`, `.` or `[`"));
        }
        let variable = Variable::unbound(name, shape, true);
        self.unbound.push(variable.clone());
        scope.push(variable);
        Ok(())
    }

    /// `start` is where the value that has these addresses goes.
    pub(super) fn reserve_address_steps(
        &mut self,
        start: Pointer,
        values: Vec<AddressValue>,
        addresses: &mut Vec<PendingAddress>,
    ) {
        for value in values {
            let at = Pointer { offset: start.offset + value.offset, ..start };
            addresses.push(PendingAddress { step: self.plan.steps.len(), value });
            self.plan.steps.push(Step::WriteAddress { at, target: at });
        }
    }

    pub(super) fn write_addresses(
        &mut self,
        scope: &Scope,
        addresses: Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        for PendingAddress { step, value } in addresses {
            let pointer = self.pointer_to(scope, &value.target)?;
            self.plan.addressed.insert(pointer.buffer);
            if let Step::WriteAddress { target, .. } = &mut self.plan.steps[step] {
                *target = pointer;
            }
        }
        Ok(())
    }

    /// The place that `&name` stands for.
    pub(super) fn pointer_to(&self, scope: &Scope, name: &str) -> Result<Pointer, Failure> {
        let hint = || {
            format!("a buffer that only an address leads to needs its own `--set {}=VALUE`", root_of(name))
        };
        let (position, path) =
            scope.directory.find_with_path(name).map_err(|failure| failure.note(hint()))?;
        if !matches!(scope.variable(position).delivery, Delivery::Descriptor { .. } | Delivery::Unbound) {
            return Err(failure!("`{name}` is no buffer, so it has no address"));
        }
        let group = scope.group_of_buffer(name, position)?;
        let part = scope.part(position, name, path)?;
        part.bytes_in(name, &self.plan.memory.groups[group])?;
        Ok(Pointer { buffer: BufferId { group, index: part.buffer }, offset: part.offset })
    }
}
