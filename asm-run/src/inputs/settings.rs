//! Gives variables, and parts of them, the values that are set before one dispatch.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{mem, slice};

use super::addresses::PendingAddress;
use super::memory::lacks_size;
use super::names::{root_of, without_percent};
use super::padding::RawValue;
use super::{Planner, Scope};
use crate::error::{Failure, failure};
use crate::options::Setting;
use crate::plan::{BufferId, Pointer, Step};
use crate::program::{Api, ArgumentPassing, Count, Delivery, Program, Shape, Variable};
use crate::value::{Encoded, Encoder, Input, OTHER_TYPE, Part, type_name, typed_misfit};

/// A setting whose variable is known.
struct Found<'o> {
    setting: &'o Setting,
    position: usize,
    path: &'o str,
}

impl<'o> Found<'o> {
    fn new(setting: &'o Setting, scope: &Scope) -> Result<Self, Failure> {
        let (position, path) = scope.directory.find_for(setting)?;
        Ok(Self { setting, position, path })
    }
}

/// What the variables that share their memory have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Storage {
    Binding(u32, u32),
    Variable(usize),
}

impl<'o> Planner<'o> {
    /// Applies the waiting settings whose names the scope has, or gains through an address.
    pub(super) fn apply_settings(
        &mut self,
        program: &Program,
        scope: &mut Scope,
    ) -> Result<Vec<PendingAddress>, Failure> {
        let mut unknown = BTreeMap::<&str, Vec<&'o Setting>>::new();
        let mut by_storage = BTreeMap::<Storage, Vec<Found<'o>>>::new();
        for setting in mem::take(&mut self.waiting) {
            if !matches!(setting.value, Input::Typed { .. }) && scope.directory.split(&setting.name).is_none()
            {
                unknown.entry(root_of(&setting.name)).or_default().push(setting);
                continue;
            }
            let found = Found::new(setting, scope)?;
            let storage = match scope.variable(found.position).delivery {
                Delivery::Descriptor { set, binding, .. } => Storage::Binding(set, binding),
                _ => Storage::Variable(found.position),
            };
            by_storage.entry(storage).or_default().push(found);
        }
        let mut addresses = Vec::new();
        self.set_variables(scope, by_storage.into_values().collect(), &mut addresses)?;
        if program.api() == Api::OpenCl && !addresses.is_empty() {
            return Err(Failure::new("a kernel takes `&NAME` only as the whole value of a pointer argument"));
        }

        // Each buffer that an address brings in may have further addresses.
        let mut followed = 0;
        while let Some(PendingAddress { value, .. }) = addresses.get(followed) {
            followed += 1;
            let Some((name, own)) = unknown.remove_entry(root_of(&value.target)) else { continue };
            self.add_unbound(scope, name, program.buffer_behind(name, value.pointer_type)?)?;
            let settings =
                own.into_iter().map(|setting| Found::new(setting, scope)).collect::<Result<Vec<_>, _>>()?;
            self.set_variable(scope, &settings, None, &mut addresses)?;
        }

        // A buffer is not needed if the only address that led to it has been overridden.
        if self.is_last
            && let Some((_, own)) = unknown.iter().find(|(name, _)| !self.address_targets.contains(*name))
        {
            scope.directory.find_for(own[0])?;
        }
        self.waiting = unknown.into_values().flatten().collect();
        Ok(addresses)
    }

    /// A kernel's `&NAME` is the buffer that `NAME` had in the dispatch before, so that two arguments can swap. Only if
    /// there was none is it the one that `NAME` is set to now.
    fn set_variables(
        &mut self,
        scope: &mut Scope,
        all: Vec<Vec<Found<'o>>>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        let mut plain = Vec::new();
        let mut aliases = Vec::new();
        for settings in all {
            match last_whole(&settings)?.and_then(|whole| alias_target(scope, whole)) {
                Some(target) => aliases.push((settings, target, self.aliased_group(scope, target)?)),
                None => plain.push(settings),
            }
        }
        for settings in plain {
            self.set_variable(scope, &settings, None, addresses)?;
        }
        for (settings, target, earlier) in aliases {
            let no_buffer = || {
                failure!("`&{target}` stands for no buffer")
                    .note("it must name a whole pointer argument that has been set")
            };
            let group = earlier.or(self.aliased_group(scope, target)?).ok_or_else(no_buffer)?;
            self.set_variable(scope, &settings, Some(group), addresses)?;
        }
        Ok(())
    }

    /// `settings` are all for the same memory, in the order of their precedence. The last whole value replaces all before it.
    /// `alias` is the group that this value stands for, if it is a kernel's `&NAME`.
    fn set_variable(
        &mut self,
        scope: &mut Scope,
        settings: &[Found<'o>],
        alias: Option<usize>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        for &Found { setting, position, path } in settings {
            if scope.variable(position).delivery == Delivery::SpecConstant {
                return Err(failure!(
                    "`{}` is a part of a specialization constant, which has none",
                    setting.name
                ));
            }
            scope.set_as[position] = Some(match setting.value {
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
        let least_precedence = whole.map_or(0, |whole| whole.setting.precedence);
        let parts = settings
            .iter()
            .filter(|found| !found.path.is_empty() && found.setting.precedence >= least_precedence);
        self.set_parts(scope, parts, addresses)
    }

    /// Of parts with the same precedence, one that lies inside another is written over it.
    fn set_parts<'f>(
        &mut self,
        scope: &mut Scope,
        settings: impl DoubleEndedIterator<Item = &'f Found<'f>>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        let mut parts = Vec::new();
        let mut earlier = HashMap::new();
        let mut keys = HashSet::new();
        for found @ &Found { setting, position, path } in settings.rev() {
            let part = scope.part(position, &setting.name, path)?;
            refuse_second(earlier.insert((part.key(), setting.precedence), setting), setting)?;
            if keys.insert(part.key()) {
                parts.push((found, part));
            }
        }
        // A part with a runtime array may give the buffer the size that the other parts need.
        parts.sort_by_key(|(_, part)| part.shape.tail().is_none());
        let mut writes = Vec::new();
        for (found, part) in parts {
            let order = (found.setting.precedence, part.shape.tail().is_none(), Reverse(part.shape.leaves));
            writes.push((order, self.encode_part(scope, found, &part)?));
        }
        writes.sort_by_key(|&(order, _)| order);
        for (_, (at, encoded)) in writes {
            self.write(at, encoded, addresses);
        }
        Ok(())
    }

    /// The buffer that an argument of this kernel, or else of an earlier one, has so far.
    fn aliased_group(&self, scope: &Scope, target: &str) -> Result<Option<usize>, Failure> {
        match scope.directory.find(target) {
            Ok(other) if scope.variable(other).delivery.is_storage() => self.existing_group(scope, other),
            Ok(_) => Ok(None),
            Err(_) => Ok(self
                .by_name
                .get(without_percent(target))
                .filter(|kept| kept.variable.delivery.is_storage())
                .map(|kept| kept.group)),
        }
    }

    fn set_whole(
        &mut self,
        scope: &mut Scope,
        found: &Found<'_>,
        addresses: &mut Vec<PendingAddress>,
    ) -> Result<(), Failure> {
        let &Found { setting: Setting { value, .. }, position, .. } = found;
        let name = scope.name(position);
        let shape = scope.shape(position)?.clone();
        let variable = scope.variable(position);
        refuse_other_rust_type(&name, variable, &shape, value)?;
        // An earlier value of another type is simply replaced.
        let existing = self.existing_group(scope, position).unwrap_or(None);
        let old_sizes = existing.map(|group| self.sizes_of(group)).unwrap_or_default();
        let mut encoder = encoder_for(variable, &name, self.room).for_sizes(old_sizes.clone());
        let is_pushed = variable.delivery == Delivery::PushConstant;
        encoder.notes_writes = existing.is_some() || is_pushed;
        let is_argument = variable.delivery.passing().is_some();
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
        if matches!(value, Input::Bytes(_)) {
            let count = variable.delivery.count();
            let raw = RawValue { name: &name, shape: &shape, offset: 0, count, buffers: &buffers };
            self.warn_of_padding(scope, position, raw);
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
        let group = match kept {
            // Other arguments may have the same buffer, and keep it as it is.
            Some(old) if is_argument => self.copy_group(&name, old)?,
            Some(old) => old,
            None => self.plan.memory.add_group(Vec::new()),
        };
        self.assign_group(scope, position, group);
        if !matches!(value, Input::Text(_)) {
            self.given_as_bytes.insert(group);
        }
        for (index, encoded) in buffers.into_iter().enumerate() {
            let at = Pointer { buffer: BufferId { group, index }, offset: 0 };
            if is_pushed {
                self.note_given_push_bytes(at, &encoded);
            }
            if kept.is_some() {
                self.write(at, encoded, addresses);
            } else {
                if !encoded.has_length {
                    self.without_length.insert(at.buffer);
                }
                self.plan.memory.groups[group].push(encoded.bytes);
                self.reserve_address_steps(at, encoded.addresses, addresses);
            }
        }
        Ok(())
    }

    /// A new group of one buffer, which starts with the contents that another has at this step.
    fn copy_group(&mut self, name: &str, old: usize) -> Result<usize, Failure> {
        let from = BufferId { group: old, index: 0 };
        let size = self.plan.memory[from].len();
        let mut encoder = Encoder::new(name, self.room, false);
        encoder.reserve(size as u64)?;
        self.room = encoder.finish(&mut Vec::new());
        let group = self.plan.memory.add_group(vec![vec![0; size]]);
        self.plan.steps.push(Step::Copy { from, to: BufferId { group, index: 0 } });
        Ok(group)
    }

    /// Returns where the value goes.
    fn encode_part(
        &mut self,
        scope: &mut Scope,
        found: &Found<'_>,
        part: &Part,
    ) -> Result<(Pointer, Encoded), Failure> {
        let Setting { name, value, .. } = found.setting;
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
        encoder.notes_writes = true;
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
        if matches!(value, Input::Bytes(_)) {
            let buffers = slice::from_ref(&encoded);
            let raw = RawValue { name, shape: &part.shape, offset: part.offset, count: Count::One, buffers };
            self.warn_of_padding(scope, found.position, raw);
        }
        let at = Pointer { buffer, offset: part.offset };
        if variable.delivery == Delivery::PushConstant {
            self.note_given_push_bytes(at, &encoded);
        }
        Ok((at, encoded))
    }

    /// Adds the steps that change the scalars which a value gives, and no others.
    fn write(&mut self, at: Pointer, encoded: Encoded, addresses: &mut Vec<PendingAddress>) {
        self.plan.steps.push(Step::Write { at, bytes: encoded.bytes, mask: encoded.written });
        self.reserve_address_steps(at, encoded.addresses, addresses);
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
        let tied = last.filter(|earlier| earlier.setting.precedence == found.setting.precedence);
        refuse_second(tied.map(|earlier| earlier.setting), found.setting)?;
        last = Some(found);
    }
    Ok(last)
}

/// With two values of the same precedence, only one would count, and the other would be dropped silently.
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
    let Input::Text(text) = &whole.setting.value else { return None };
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
