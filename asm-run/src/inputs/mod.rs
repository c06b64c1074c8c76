//! Makes a plan from a module and the flags of its dispatches.
//!
//! For each dispatch, the module is read for that entry point and specialized. Then `settings` gives the variables their
//! values, `memory` sizes the rest, `addresses` resolves each `&NAME`, `push_sizes` fills clspv's push constants, and
//! `expected` adds the comparisons. `names` and `scope` say what each name stands for.

mod addresses;
mod expected;
mod memory;
mod names;
mod padding;
mod push_sizes;
mod scope;
mod settings;
#[cfg(test)]
mod tests;

pub(crate) use scope::{NamedBuffers, Scope};

use std::collections::{HashMap, HashSet};

use crate::Error;
use crate::driver::Subgroups;
use crate::error::{Failure, failure};
use crate::options::{DispatchOptions, Options, Setting};
use crate::plan::{BufferId, BufferRange, Dispatch, MAX_BYTES, MAX_DISPATCHES, Plan, Step};
use crate::program::{Api, Delivery, Program, Variable};
use crate::value::{Encoder, Input, View};
use expected::Expected;
use memory::Kept;
use names::{Directory, root_of};

/// Plans the dispatches of the first file, linked with the others.
pub(crate) fn plan_module(
    files: &[(&str, &[u8])],
    dispatches: &[DispatchOptions],
    options: &Options,
) -> Result<Plan, Error> {
    if dispatches.len() > MAX_DISPATCHES {
        return Err(failure!("{} dispatches are past the limit of {MAX_DISPATCHES}", dispatches.len()).into());
    }
    let mut planner = Planner { room: MAX_BYTES, room_for_expected: MAX_BYTES, ..Planner::default() };
    let mut launch = DispatchOptions::default();
    for (position, dispatch) in dispatches.iter().enumerate() {
        launch = DispatchOptions {
            entry: dispatch.entry.clone().or(launch.entry),
            tolerance: dispatch.tolerance.or(launch.tolerance),
            groups: dispatch.groups.or(launch.groups),
            local: dispatch.local.or(launch.local),
            dimensions: dispatch.dimensions.or(launch.dimensions),
            ..DispatchOptions::default()
        };
        planner.number = (dispatches.len() > 1).then_some(position + 1);
        planner.is_last = position + 1 == dispatches.len();
        planner.add_dispatch(files, dispatch, &launch, options).map_err(|error| match planner.number {
            Some(number) => error.note(format!("this is in dispatch {number}")),
            None => error,
        })?;
    }
    for name in &options.saved {
        planner.refuse_unsaveable(name)?;
    }
    planner.finish_expectations();
    Ok(planner.plan)
}

#[derive(Default)]
struct Planner<'o> {
    plan: Plan,
    /// The number of the current dispatch, if there are several.
    number: Option<usize>,
    is_last: bool,
    /// What is left of the limits on the bytes of the buffers and of the expected values.
    room: u64,
    room_for_expected: u64,
    /// The group of each binding so far.
    by_binding: HashMap<(u32, u32), usize>,
    /// The other inputs so far, by their ids' names and by the names that they were set by.
    by_name: HashMap<String, Kept>,
    /// The buffers so far that only an address leads to.
    unbound: Vec<Variable>,
    /// The settings of specialization constants so far.
    constants: Vec<&'o Setting>,
    /// The settings whose names no dispatch so far has known.
    waiting: Vec<&'o Setting>,
    /// The name after each `&` in the settings so far, also in those that are overridden.
    address_targets: HashSet<&'o str>,
    /// The buffers whose runtime arrays have no length yet.
    without_length: HashSet<BufferId>,
    /// The groups that the current dispatch gives as raw bytes, which are not padded.
    given_as_bytes: HashSet<usize>,
    /// For each group of push constants, whether a setting so far has given each byte.
    given_push_bytes: HashMap<usize, Vec<bool>>,
    /// The groups that a dispatch so far may write.
    changeable: HashSet<usize>,
    expected: Vec<Expected>,
}

impl<'o> Planner<'o> {
    /// `launch` has the flags that are kept from one dispatch to the next.
    fn add_dispatch(
        &mut self,
        files: &[(&str, &[u8])],
        own: &'o DispatchOptions,
        launch: &DispatchOptions,
        options: &Options,
    ) -> Result<(), Error> {
        let mut program = Program::read(files, options.for_reading(launch.entry.as_deref()))?;
        if self.plan.dispatches.first().is_some_and(|first| first.program.api() != program.api()) {
            return Err(Failure::new("a shader and a kernel cannot run on the same buffers").into());
        }
        let dispatch = self.plan.dispatches.len();
        self.waiting.extend(&own.sets);
        self.waiting.sort_by_key(|setting| setting.precedence);
        for setting in &own.sets {
            if let Input::Text(text) = &setting.value {
                let words =
                    text.split('&').skip(1).filter_map(|rest| rest.split([',', ']', '}', '"', ' ']).next());
                self.address_targets.extend(words.map(root_of));
            }
        }
        let mut variables = self.specialize(&mut program)?;
        variables.extend(self.unbound.iter().cloned());
        let mut scope = Scope::new(Directory::new(variables));
        for (name, element) in &own.buffers {
            let shape = program.buffer_of(name, element)?;
            self.add_unbound(&mut scope, name, shape)?;
        }
        let addresses = self.apply_settings(&program, &mut scope)?;
        for name in own.expectations.iter().map(|expected| &expected.name).chain(&options.saved) {
            scope.ask_for(name);
        }
        self.size_the_rest(&mut scope)?;
        self.write_addresses(&scope, addresses)?;
        let groups = launch.groups.map_or([1; 3], |sizes| sizes.xyz);
        let local = local_size(&program, launch.local.map(|sizes| sizes.xyz), own.local.is_some())?;
        self.write_push_sizes(&scope, program.size_push_constants(groups, local));

        let inputs = self.inputs_of(&scope)?;
        self.plan.scopes.push(scope);
        self.plan.steps.push(Step::Dispatch(dispatch));
        self.expect(&own.expectations, launch.tolerance)?;
        self.plan.dispatches.push(Dispatch {
            groups,
            local,
            dimensions: launch.dimensions.or([launch.groups, launch.local]
                .into_iter()
                .flatten()
                .map(|sizes| sizes.dimensions)
                .max()),
            subgroups: Subgroups { size: options.chosen_subgroup_size(), ..Subgroups::default() },
            inputs,
            program,
        });
        Ok(())
    }

    /// Returns the variables, whose layout may depend on the values of the specialization constants.
    fn specialize(&mut self, program: &mut Program) -> Result<Vec<Variable>, Error> {
        let constants = program.spec_constants();
        let unspecialized = Directory::new([constants.clone(), program.variables()?].concat());
        let constant_for = |setting: &Setting| {
            let (position, path) = unspecialized.find_for(setting).ok()?;
            constants.get(position).filter(|_| path.is_empty()).map(|constant| (position, constant))
        };
        let mut earlier = HashMap::new();
        for setting in self.waiting.extract_if(.., |setting| constant_for(setting).is_some()) {
            // Constants with one `SpecId` share a value.
            let key = constant_for(setting).map(|(position, _)| unspecialized.slot(position).ok_or(position));
            settings::refuse_second(earlier.insert((key, setting.precedence), setting), setting)?;
            self.constants.push(setting);
        }
        let mut values = Vec::new();
        for setting in &self.constants {
            if let Some((_, constant @ Variable { shape: Some(shape), .. })) = constant_for(setting) {
                let mut encoder = Encoder::new(&setting.name, MAX_BYTES, program.api() == Api::OpenCl);
                let encoded = encoder.exactly(shape, &setting.value)?;
                if !encoded.addresses.is_empty() || encoded.is_open(View::of(shape, &encoded.bytes)) {
                    return Err(failure!(
                        "`{}` is a specialization constant, which takes only a number",
                        setting.name
                    )
                    .into());
                }
                values.push((constant, View::of(shape, &encoded.bytes).bits()));
            }
        }
        program.specialize(&values)?;
        Ok(if values.is_empty() {
            unspecialized.variables
        } else {
            [constants.clone(), program.variables()?].concat()
        })
    }

    /// The variables that the entry point uses, with their buffers.
    fn inputs_of(&mut self, scope: &Scope) -> Result<Vec<(Variable, Vec<BufferRange>)>, Failure> {
        let mut inputs = Vec::new();
        let mut kinds = HashMap::new();
        for (variable, group) in scope.with_memory().filter(|(variable, _)| variable.is_used) {
            if let Delivery::Descriptor { set, binding, is_uniform, .. } = variable.delivery
                && *kinds.entry((set, binding)).or_insert(is_uniform) != is_uniform
            {
                return Err(failure!(
                    "the entry point uses the binding {set}.{binding} both as a uniform buffer and as a storage buffer"
                ));
            }
            if variable.delivery != Delivery::Unbound {
                if variable.is_writable {
                    self.changeable.insert(group);
                }
                // A later dispatch may need more of the buffer than this one is to see.
                let memory = &self.plan.memory;
                let range = |buffer| BufferRange {
                    size: Some(memory[buffer].len() as u64),
                    ..BufferRange::whole(buffer)
                };
                inputs.push((variable.clone(), memory.buffers_of(group).map(range).collect()));
            }
        }
        self.changeable.extend(self.plan.addressed.iter().map(|buffer| buffer.group));
        Ok(inputs)
    }

    fn refuse_unsaveable(&self, name: &str) -> Result<(), Failure> {
        let (scope, position, path) = Scope::find_in_latest(&self.plan.scopes, name)?;
        scope.group_of_buffer(name, position)?;
        if path.is_empty() {
            Ok(())
        } else {
            Err(failure!("`{name}` is a part of a buffer, and only a whole one can be saved"))
        }
    }
}

/// A size that is only kept from an earlier dispatch gives way to one that the module states.
pub(crate) fn local_size(
    program: &Program,
    given: Option<[u32; 3]>,
    is_its_own: bool,
) -> Result<[u32; 3], Error> {
    let stated = program.local_size()?;
    if let Some([x, y, z]) = stated.filter(|&stated| is_its_own && given != Some(stated)) {
        let failure = failure!("the module fixes the size of a workgroup at {x},{y},{z}");
        return Err(failure.note("leave out `--local`").into());
    }
    Ok(stated.or(given).unwrap_or([1; 3]))
}
