//! Gives variables, and parts of them, the values that are set before one dispatch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use super::memory::lacks_size;
use super::names::{root_of, without_percent};
use super::{Planner, Scope};
use crate::error::{Failure, failure};
use crate::options::Setting;
use crate::plan::{BufferId, Pointer, Step};
use crate::program::{Api, ArgumentPassing, Delivery, Program, Shape, Variable};
use crate::value::{AddressValue, Encoded, Encoder, Input, OTHER_TYPE, Part, type_name, typed_misfit};

/// A setting with its dispatch and its precedence there. A higher rank overrides a lower one.
#[derive(Clone, Copy)]
pub(super) struct Ranked<'o> {
    pub setting: &'o Setting,
    pub rank: (usize, usize),
}

/// A setting whose variable is known.
struct Found<'o> {
    ranked: Ranked<'o>,
    position: usize,
    path: &'o str,
}

/// An address that is to be written once every buffer has its size.
pub(super) struct PendingAddress {
    /// The position of its step, which has no target yet.
    step: usize,
    value: AddressValue,
}

impl<'o> Planner<'o> {
    /// Applies the waiting settings whose names the scope has, or gains through an address.
    pub(super) fn apply_settings(
        &mut self,
        program: &Program,
        scope: &mut Scope,
    ) -> Result<Vec<PendingAddress>, Failure> {
        let mut unknown = BTreeMap::<&str, Vec<Ranked<'o>>>::new();
        let mut by_storage = BTreeMap::<_, Vec<Found<'o>>>::new();
        let mut aliases = Vec::new();
        for ranked @ Ranked { setting, .. } in mem::take(&mut self.waiting) {
            if !matches!(setting.value, Input::Typed { .. }) && scope.directory.split(&setting.name).is_none()
            {
                unknown.entry(root_of(&setting.name)).or_default().push(ranked);
                continue;
            }
            let (position, path) = scope.directory.find_for(setting)?;
            let storage = match scope.variable(position).delivery {
                Delivery::Descriptor { set, binding, .. } => Ok((set, binding)),
                _ => Err(position),
            };
            by_storage.entry(storage).or_default().push(Found { ranked, position, path });
        }

        let mut addresses = Vec::new();
        for settings in by_storage.into_values() {
            match last_whole(&settings)?.and_then(|whole| alias_target(scope, whole)) {
                Some(target) => aliases.push((settings, target)),
                None => self.set_variable(scope, &settings, None, &mut addresses)?,
            }
        }
        // All targets are found before any is assigned, so that two arguments can swap their buffers.
        let groups = aliases.iter().map(|(_, target)| self.aliased_group(scope, target));
        for (group, (settings, _)) in groups.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&aliases) {
            self.set_variable(scope, settings, Some(group), &mut addresses)?;
        }
        if program.api() == Api::OpenCl && !addresses.is_empty() {
            return Err(Failure::new("a kernel takes `&NAME` only as the whole value of a pointer argument"));
        }

        // Each buffer that an address brings in may have further addresses.
        let mut followed = 0;
        while let Some(PendingAddress { value, .. }) = addresses.get(followed) {
            followed += 1;
            let Some((name, own)) = unknown.remove_entry(root_of(&value.target)) else { continue };
            self.add_unbound(scope, name, program.buffer_behind(name, value.pointer_type)?)?;
            let found = |ranked: Ranked<'o>| {
                scope.directory.find_for(ranked.setting).map(|(position, path)| Found {
                    ranked,
                    position,
                    path,
                })
            };
            let settings = own.into_iter().map(found).collect::<Result<Vec<_>, _>>()?;
            self.set_variable(scope, &settings, None, &mut addresses)?;
        }

        self.waiting = unknown.into_values().flatten().collect();
        if let Some(Ranked { setting, .. }) = self.waiting.first().filter(|_| self.is_last) {
            scope.directory.find_for(setting)?;
        }
        Ok(addresses)
    }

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

    /// `settings` are all for the same memory, in the order of their ranks. The last whole value replaces all before it.
    /// `alias` is the group that this value stands for, if it is a kernel's `&NAME`.
    fn set_variable(
        &mut self,
        scope: &mut Scope,
        settings: &[Found<'o>],
        alias: Option<usize>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        for &Found { ranked: Ranked { setting, .. }, position, path } in settings {
            if scope.variable(position).delivery == Delivery::SpecConstant {
                return Err(failure!(
                    "`{}` is a part of a specialization constant, which has none",
                    setting.name
                ));
            }
            scope.asked_as[position] = Some(match setting.value {
                Input::Typed { .. } => scope.directory.name(position),
                _ => setting.name[..setting.name.len() - path.len()].into(),
            });
        }
        let whole = last_whole(settings)?;
        match (whole, alias) {
            (Some(whole), Some(group)) => self.assign_group(scope, whole.position, group),
            (Some(whole), None) => self.set_whole(scope, whole, addresses)?,
            (None, _) => {}
        }

        let mut parts = Vec::new();
        let mut earlier = HashMap::new();
        let mut keys = HashSet::new();
        for found @ Found { ranked: Ranked { setting, rank }, position, path } in settings.iter().rev() {
            if path.is_empty() || whole.is_some_and(|whole| whole.ranked.rank > *rank) {
                continue;
            }
            let part = scope.part(*position, &setting.name, path)?;
            refuse_second(earlier.insert((part.key(), rank), *setting), setting)?;
            if keys.insert(part.key()) {
                parts.push((parts.len(), found, part));
            }
        }
        // A part with a runtime array may give the buffer the size that the other parts need.
        parts.sort_by_key(|(.., part)| part.shape.tail().is_none());
        let mut writes = BTreeMap::new();
        for (order, found, part) in parts {
            let (at, encoded) = self.encode_part(scope, found, &part)?;
            writes.insert(order, (at, encoded, part.shape));
        }
        for (at, encoded, shape) in writes.into_values().rev() {
            self.write(at, encoded, &shape, addresses);
        }
        Ok(())
    }

    /// The group of an argument of this kernel, or else of an earlier one.
    fn aliased_group(&mut self, scope: &mut Scope, target: &str) -> Result<usize, Failure> {
        let group = match scope.directory.find(target) {
            Ok(other) if scope.variable(other).delivery.is_storage() => {
                Some(self.pad_with_zeros(scope, other)?)
            }
            Ok(_) => None,
            Err(unknown) => {
                let (group, earlier) = self.by_name.get(without_percent(target)).ok_or(unknown)?;
                earlier.delivery.is_storage().then_some(*group)
            }
        };
        group.ok_or_else(|| failure!("`{target}` is no buffer, so it has no address"))
    }

    fn set_whole(
        &mut self,
        scope: &mut Scope,
        found: &Found<'_>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        let &Found { ranked: Ranked { setting: Setting { value, .. }, .. }, position, .. } = found;
        let name = scope.name(position);
        let shape = scope.shape(position)?.clone();
        let variable = scope.variable(position);
        refuse_other_rust_type(&name, variable, &shape, value)?;
        // What cannot be kept is replaced.
        let existing = self.existing_group(scope, position).unwrap_or(None);
        let old_sizes = existing.map(|group| self.sizes_of(group)).unwrap_or_default();
        let mut encoder = encoder_for(variable, &name, self.room).for_sizes(old_sizes.clone());
        let buffers = match variable.delivery.passing() {
            Some(ArgumentPassing::Value) => vec![encoder.exactly(&shape, value)?],
            _ => encoder.buffers(&shape, variable.delivery.count(), value)?,
        };
        self.room = encoder.finish(&mut self.plan.warnings);
        if variable.delivery.passing() == Some(ArgumentPassing::Local)
            && buffers.iter().flat_map(|buffer| &buffer.bytes).any(|&byte| byte != 0)
        {
            return Err(no_local_value(&name));
        }

        // A value that gives no length, or a type that ends before its buffer does, leaves the size as it is.
        let keeps_size = |(buffer, &size): (&Encoded, &u64)| match shape.tail() {
            Some(_) if buffer.has_length => buffer.bytes.len() as u64 == size,
            _ => buffer.bytes.len() as u64 <= size,
        };
        let kept = existing
            .filter(|_| buffers.len() == old_sizes.len() && buffers.iter().zip(&old_sizes).all(keeps_size));
        if let Some(group) = existing.filter(|_| kept.is_none())
            && self.plan.memory.buffers_of(group).any(|buffer| self.plan.addressed.contains(&buffer))
        {
            return Err(failure!("`{name}` cannot get another size, since its address is in use"));
        }
        let group = kept.unwrap_or_else(|| self.plan.memory.add_group(Vec::new()));
        self.assign_group(scope, position, group);
        self.given_as_bytes.extend((!matches!(value, Input::Text(_))).then_some(group));
        for (index, encoded) in buffers.into_iter().enumerate() {
            let at = Pointer { buffer: BufferId { group, index }, offset: 0 };
            if kept.is_some() {
                self.write(at, encoded, &shape, addresses);
            } else {
                self.without_length.extend((!encoded.has_length).then_some(at.buffer));
                self.plan.memory.groups[group].push(encoded.bytes);
                self.reserve_address_steps(at, encoded.addresses, addresses);
            }
        }
        Ok(())
    }

    /// Returns where the value goes.
    fn encode_part(
        &mut self,
        scope: &mut Scope,
        found: &Found<'_>,
        part: &Part,
    ) -> Result<(Pointer, Encoded), Failure> {
        let Setting { name, value, .. } = found.ranked.setting;
        let group = self.pad_with_zeros(scope, found.position)?;
        let variable = scope.variable(found.position);
        if variable.delivery.passing() == Some(ArgumentPassing::Local) {
            return Err(no_local_value(&scope.name(found.position)));
        }
        let buffer = BufferId { group, index: part.buffer };
        let has_length = !self.without_length.contains(&buffer);
        let old_size = match part.bytes_in(name, &self.plan.memory.groups[group]) {
            Ok(bytes) => bytes.len(),
            Err(_) if !has_length || self.plan.memory.groups[group].is_empty() => {
                return Err(lacks_size(scope, found.position));
            }
            Err(failure) => return Err(failure),
        };
        let mut encoder = encoder_for(variable, name, self.room)
            .for_sizes(Vec::from_iter(has_length.then_some(old_size as u64)));
        let encoded = encoder.part(&part.shape, value)?;
        self.room = encoder.finish(&mut self.plan.warnings);
        if part.shape.tail().is_some() && encoded.has_length {
            if !has_length {
                self.plan.memory[buffer].resize(part.offset as usize + encoded.bytes.len(), 0);
                self.without_length.remove(&buffer);
            } else if encoded.bytes.len() != old_size {
                return Err(failure!(
                    "`{name}` has {old_size} bytes already, and is given {}",
                    encoded.bytes.len()
                )
                .note("only a value for the whole buffer can change its size"));
            }
        }
        Ok((Pointer { buffer, offset: part.offset }, encoded))
    }

    /// Adds the steps that change the scalars which a value gives, and no others.
    fn write(&mut self, at: Pointer, encoded: Encoded, shape: &Shape, addresses: &mut Vec<PendingAddress>) {
        let mask = Some(encoded.given_bytes(shape));
        self.plan.steps.push(Step::Write { at, bytes: encoded.bytes, mask });
        self.reserve_address_steps(at, encoded.addresses, addresses);
    }

    fn reserve_address_steps(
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

    pub(super) fn sizes_of(&self, group: usize) -> Vec<u64> {
        self.plan.memory.groups[group].iter().map(|bytes| bytes.len() as u64).collect()
    }
}

/// A kernel's integers have no sign.
pub(super) fn encoder_for<'n>(variable: &Variable, name: &'n str, room: u64) -> Encoder<'n> {
    Encoder::new(name, room, variable.delivery.passing().is_some())
}

/// The last of the settings that is for no part.
fn last_whole<'s, 'o>(settings: &'s [Found<'o>]) -> Result<Option<&'s Found<'o>>, Failure> {
    let mut last: Option<&Found<'_>> = None;
    for found in settings.iter().filter(|found| found.path.is_empty()) {
        let tied = last.filter(|earlier| earlier.ranked.rank == found.ranked.rank);
        refuse_second(tied.map(|earlier| earlier.ranked.setting), found.ranked.setting)?;
        last = Some(found);
    }
    Ok(last)
}

/// With two values of the same rank, only one would count, and the other would be dropped silently.
pub(super) fn refuse_second(
    earlier: Option<&Setting>,
    Setting { name, .. }: &Setting,
) -> Result<(), Failure> {
    let Some(Setting { name: earlier, .. }) = earlier else { return Ok(()) };
    let alias = if earlier == name { String::new() } else { format!(", also as `{earlier}`") };
    Err(failure!("`{name}` is set twice{alias}")
        .note("a dispatch has one value for each input; `; spvasm case: NAME` starts another case"))
}

/// The `NAME` of a kernel's pointer argument that is set to `&NAME`.
fn alias_target<'o>(scope: &Scope, whole: &Found<'o>) -> Option<&'o str> {
    let Input::Text(text) = &whole.ranked.setting.value else { return None };
    text.trim()
        .strip_prefix('&')
        .filter(|_| scope.variable(whole.position).delivery.passing() == Some(ArgumentPassing::Buffer))
}

fn refuse_other_rust_type(
    name: &str,
    variable: &Variable,
    shape: &Shape,
    value: &Input,
) -> Result<(), Failure> {
    let Input::Typed { buffers, digest } = value else { return Ok(()) };
    if let Some(bytes) = buffers.iter().find(|bytes| !variable.fits_typed(bytes.len())) {
        return Err(typed_misfit(name, shape, bytes.len()));
    }
    if !variable.has_layout(*digest) {
        return Err(failure!("`{name}` is {}, and the Rust value has another layout", type_name(shape))
            .note(OTHER_TYPE));
    }
    Ok(())
}

fn no_local_value(name: &str) -> Failure {
    failure!("`{name}` points to a workgroup's own memory, which has a size and no value")
        .note(format!("give `--set {name}=zeros:N`"))
}
