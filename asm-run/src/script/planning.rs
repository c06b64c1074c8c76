//! Makes a plan of a script: it matches each dispatch's module with what the script binds.

use std::collections::HashSet;

use super::probes::LocatedProbe;
use super::{BoundBuffers, DeclaredPipeline, Mistake, RunCommand, Script, Tools, buffer_id};
use crate::Error;
use crate::driver::Subgroups;
use crate::error::failure;
use crate::inputs::{Scope, local_size};
use crate::options::Options;
use crate::plan::{BufferRange, Dispatch, Plan};
use crate::program::{Api, Count, Delivery, Program, Variable};
use spirv_asm_core::diagnostic::{nearest, quoted};
use spirv_asm_core::number::{Scalar, low_bits};
use spirv_asm_ir::reflect::Form;

/// Far more than any device has. It bounds the zeros that are added to a script's own push constants.
const MAX_PUSH_BYTES: u64 = 1 << 16;

impl Script<'_> {
    pub(super) fn plan(&self, options: &Options, tools: &Tools) -> Result<Plan, Error> {
        let script = &self.description;
        let names = || script.buffers.iter().map(|buffer| buffer.name.as_str());
        if let Some(unknown) = options.saved.iter().find(|saved| !names().any(|name| name == *saved)) {
            let near = nearest(unknown.as_bytes(), names()).map(|near| format!("did you mean `{near}`?"));
            return Err(failure!("the script has no buffer `{unknown}`").notes(near).into());
        }
        let buffers = script.buffers.iter().map(|buffer| {
            Variable::unbound(&buffer.name, buffer.data_type.buffer_shape(), buffer.is_written)
        });
        let mut required = HashSet::new();
        let mut plan = Plan {
            memory: script.memory.clone(),
            scopes: vec![Scope::of_buffers(buffers.collect())],
            steps: script.steps.clone(),
            requirements: script
                .requirements
                .iter()
                .filter(|&requirement| required.insert(requirement))
                .cloned()
                .collect(),
            // Amber asks a device only for what the script requires.
            accepts_caveats: true,
            ..Plan::default()
        };
        for probe in &script.probes {
            let buffer_name = script.buffers[probe.buffer].name.clone();
            plan.expectations.push(Box::new(LocatedProbe {
                probe: probe.clone(),
                file: self.file.clone(),
                buffer_name,
            }));
        }
        for run in &script.runs {
            let dispatch = self.dispatch(run, &mut plan, options, tools)?;
            plan.dispatches.push(dispatch);
        }
        self.check_idle_shaders(options, tools)?;
        plan.warnings.sort();
        plan.warnings.dedup();
        Ok(plan)
    }

    fn dispatch(
        &self,
        run: &RunCommand,
        plan: &mut Plan,
        options: &Options,
        tools: &Tools,
    ) -> Result<Dispatch, Error> {
        let pipeline = &self.description.pipelines[run.pipeline];
        let mut program = self.program(run, options, tools)?;
        if program.api() != Api::Vulkan {
            return Err(self.file.error(Mistake::new(
                run.span,
                "this runs a `Kernel` entry point, and a script runs only shaders",
            )));
        }
        if program.refuse_address_accesses().is_err() {
            return Err(self.file.error(Mistake::unsupported(
                run.span,
                "a shader that uses buffer addresses, which a script cannot give,",
            )));
        }
        self.specialize(&mut program, pipeline)?;
        let mut inputs = Vec::new();
        for variable in program.variables()?.into_iter().filter(|variable| variable.is_used) {
            let ranges = match variable.delivery {
                Delivery::Descriptor { set, binding, .. } => {
                    let Some(bound) = pipeline.bindings.get(&(set, binding)) else {
                        let text = format!(
                            "the shader uses binding {binding} of set {set}, and no buffer is bound there"
                        );
                        return Err(self.file.error(Mistake::new(run.span, text)));
                    };
                    self.descriptors(&variable, bound, plan, options)
                        .map_err(|mistake| self.file.error(mistake))?
                }
                _ => vec![
                    self.push_constants(&variable, pipeline, plan)
                        .map_err(|text| self.file.error(Mistake::new(run.span, text)))?,
                ],
            };
            inputs.push((variable, ranges));
        }
        // A size that the script requires is a part of its test.
        let size = pipeline.subgroups.size.or(options.chosen_subgroup_size());
        Ok(Dispatch {
            groups: run.groups,
            local: local_size(&program, None, false)?,
            dimensions: None,
            subgroups: Subgroups { size, ..pipeline.subgroups },
            inputs,
            program,
        })
    }

    /// As in Vulkan, a value for an id that the module lacks has no effect. Amber has only values of 32 bits, so integers of that width
    /// also serve Booleans and narrower constants.
    fn specialize(&self, program: &mut Program, pipeline: &DeclaredPipeline) -> Result<(), Error> {
        let constants = program.spec_constants();
        let mut values = Vec::new();
        for constant in &constants {
            let given = constant.spec_id().and_then(|id| pipeline.constants.get(&id));
            let Some((given, &Form::Scalar(scalar))) =
                given.zip(constant.shape.as_ref().map(|shape| &shape.form))
            else {
                continue;
            };
            let width = scalar.width();
            let given_width = given.scalar.width();
            values.push((
                constant,
                match scalar {
                    Scalar::Bool => u64::from(given.bits != 0),
                    _ if given_width == width
                        || given_width == 32 && width < 32 && !given.scalar.is_float() =>
                    {
                        low_bits(given.bits, width)
                    }
                    _ => {
                        let text = format!(
                            "this value has {given_width} bits, and the shader's constant has {width}"
                        );
                        return Err(self.file.error(Mistake::new(given.span, text)));
                    }
                },
            ));
        }
        Ok(program.specialize(&values)?)
    }

    fn descriptors(
        &self,
        variable: &Variable,
        bound: &BoundBuffers,
        plan: &mut Plan,
        options: &Options,
    ) -> Result<Vec<BufferRange>, Mistake> {
        let count = bound.ranges.len();
        if let Count::Fixed(needed) = variable.delivery.count()
            && needed > count as u64
        {
            return Err(Mistake::new(
                bound.span,
                format!("the shader has an array of {needed} buffers here, and this binds {count}"),
            ));
        }
        for range in &bound.ranges {
            let name = quoted(self.description.buffers[range.buffer.group].name.as_bytes());
            let room = BufferRange { size: None, ..*range }.size_in(&plan.memory);
            let size = range.size_in(&plan.memory);
            let whole = plan.memory[range.buffer].len();
            if whole == 0 {
                return Err(Mistake::new(bound.span, format!("{name} has no bytes, so it cannot be bound")));
            } else if size == 0 || size > room {
                return Err(Mistake::new(
                    bound.span,
                    format!("this range is empty, or lies outside the {whole} bytes of {name}"),
                ));
            }
            if matches!(variable.delivery, Delivery::Descriptor { is_uniform, .. } if is_uniform != bound.is_uniform)
            {
                let kind = if bound.is_uniform { "storage" } else { "uniform" };
                plan.warnings
                    .push(format!("the shader takes {name} as a {kind} buffer, so it is bound as one"));
            }
            if let Some(needed) = variable
                .shape
                .as_ref()
                .map(|shape| shape.end_of_data())
                .filter(|&needed| needed > size && !options.unchecked)
            {
                // The checks take the members of a block to exist, so they would miss an access to the rest.
                let text = format!("this binds {size} bytes of {name}, and the shader's block has {needed}");
                return Err(Mistake::new(bound.span, text)
                    .help("bind more, or give `--unchecked` if the shader never reaches the rest"));
            }
        }
        Ok(bound.ranges.clone())
    }

    /// What the script does not give is zero.
    fn push_constants(
        &self,
        variable: &Variable,
        pipeline: &DeclaredPipeline,
        plan: &mut Plan,
    ) -> Result<BufferRange, String> {
        let size = variable.shape.as_ref().map_or(0, |shape| shape.size);
        if size > MAX_PUSH_BYTES {
            return Err(format!(
                "the shader's push constants have {size} bytes, which is past the limit of {MAX_PUSH_BYTES}"
            ));
        }
        let buffer = pipeline.push_constants.unwrap_or_else(|| {
            plan.warnings
                .push("the shader uses push constants and the script gives none, so they are zero".into());
            plan.memory.add_group(vec![Vec::new()])
        });
        Ok(BufferRange { size: Some(size), ..BufferRange::whole(buffer_id(buffer)) })
    }
}
