//! `PIPELINE` and `DERIVE_PIPELINE`, with the commands inside them.

use std::rc::Rc;

use super::Reader;
use crate::driver::SubgroupSize;
use crate::plan::BufferRange;
use crate::script::data::{DataType, Layout};
use crate::script::words::Word;
use crate::script::{BoundBuffers, Constant, DeclaredPipeline, Mistake, Parsed, buffer_id};

const COMMANDS: [&str; 5] = ["ATTACH", "BIND", "SUBGROUP", "SHADER_OPTIMIZATION", "FRAMEBUFFER_SIZE"];
const UNSUPPORTED: [&str; 17] = [
    "SET",
    "COMPILE_OPTIONS",
    "VERTEX_DATA",
    "INDEX_DATA",
    "VIEWPORT",
    "POLYGON_MODE",
    "PATCH_CONTROL_POINTS",
    "DEPTH",
    "STENCIL",
    "BLEND",
    "SHADER_GROUP",
    "SHADER_BINDING_TABLE",
    "FLAGS",
    "USE_LIBRARY",
    "MAX_RAY_PAYLOAD_SIZE",
    "MAX_RAY_HIT_ATTRIBUTE_SIZE",
    "MAX_RAY_RECURSION_DEPTH",
];

/// What a buffer is bound as.
#[derive(Clone, Copy)]
enum Usage {
    Descriptor { is_uniform: bool, is_dynamic: bool },
    PushConstants,
    Unsupported,
}

const USAGES: [(&str, Usage); 13] = [
    ("storage", Usage::Descriptor { is_uniform: false, is_dynamic: false }),
    ("uniform", Usage::Descriptor { is_uniform: true, is_dynamic: false }),
    ("storage_dynamic", Usage::Descriptor { is_uniform: false, is_dynamic: true }),
    ("uniform_dynamic", Usage::Descriptor { is_uniform: true, is_dynamic: true }),
    ("push_constant", Usage::PushConstants),
    ("uniform_texel_buffer", Usage::Unsupported),
    ("storage_texel_buffer", Usage::Unsupported),
    ("storage_image", Usage::Unsupported),
    ("sampled_image", Usage::Unsupported),
    ("combined_image_sampler", Usage::Unsupported),
    ("color", Usage::Unsupported),
    ("depth_stencil", Usage::Unsupported),
    ("resolve", Usage::Unsupported),
];

/// The most descriptors and constants of a pipeline. Each pipeline that is derived from it copies them.
const MAX_INPUTS: usize = 4096;

impl<'t> Reader<'t, '_> {
    pub(super) fn pipeline(&mut self, opening: Word<'t>) -> Parsed<()> {
        let words = &mut self.words;
        let is_derived = opening.text == "DERIVE_PIPELINE";
        if !is_derived {
            let kind = words.word("a pipeline type")?;
            if !kind
                .among("a pipeline type", &[("compute", true), ("graphics", false), ("ray_tracing", false)])?
            {
                return Err(Mistake::unsupported(kind.span, format_args!("a {kind} pipeline")));
            }
        }
        let name = self.pipelines.read_new(words)?;
        let mut pipeline = DeclaredPipeline::default();
        if is_derived {
            words.keyword("FROM")?;
            pipeline = self.script.pipelines[self.pipelines.read(words)?].clone();
        }
        words.end_line()?;
        while let Some(command) = self.words.next_in_block(opening)? {
            self.pipeline_command(command, &mut pipeline)?;
            if pipeline.bindings.len() + pipeline.constants.len() > MAX_INPUTS {
                return Err(Mistake::new(
                    command.span,
                    format!("this is past the limit of {MAX_INPUTS} bindings and constants"),
                ));
            }
            self.words.end_line()?;
        }
        if pipeline.shader.is_none() {
            return Err(Mistake::new(name.span, format!("{name} has no shader"))
                .help("add `ATTACH` and a shader's name"));
        }
        self.script.add_pipeline(pipeline, opening.span)?;
        self.pipelines.add(name);
        Ok(())
    }

    fn pipeline_command(&mut self, command: Word<'t>, pipeline: &mut DeclaredPipeline) -> Parsed<()> {
        match command.text {
            "ATTACH" => self.attach(pipeline),
            "BIND" => self.bind(command, pipeline),
            "SUBGROUP" => self.subgroups(command, pipeline),
            "SHADER_OPTIMIZATION" => self.optimizations(command, pipeline),
            // It means nothing to a compute pipeline.
            "FRAMEBUFFER_SIZE" => ["a width", "a height"]
                .into_iter()
                .try_for_each(|kind| self.words.integer::<u32>(kind).map(drop)),
            other if UNSUPPORTED.contains(&other) => {
                Err(Mistake::unsupported(command.span, format_args!("the command {command}")))
            }
            _ => Err(command.is_none_of(
                "a command of a pipeline",
                COMMANDS.into_iter().chain(["END"]).chain(UNSUPPORTED),
            )),
        }
    }

    /// A derived pipeline keeps the constants that it does not give again, and with the same shader the entry point.
    fn attach(&mut self, pipeline: &mut DeclaredPipeline) -> Parsed<()> {
        let words = &mut self.words;
        let shader = self.shaders.read(words)?;
        if pipeline.shader.replace(shader) != Some(shader) {
            pipeline.entry = None;
        }
        while let Some(option) = words.next() {
            match option.text {
                "TYPE" => words.keyword("compute")?,
                "ENTRY_POINT" => pipeline.entry = Some(words.word("the name of an entry point")?.text.into()),
                "SPECIALIZE" => {
                    let id = words.integer("the id of a specialization constant")?;
                    words.keyword("AS")?;
                    let type_name = words.word("a type")?;
                    let data_type = DataType::of_amber(type_name, Layout::Std430)?;
                    if data_type.scalars() > 1 {
                        return Err(type_name.is_not("a scalar type"));
                    }
                    let bits = data_type.bits_of(data_type.number(words.word("a value")?)?);
                    pipeline.constants.insert(
                        id,
                        Constant { span: words.span_from(option), bits, scalar: data_type.scalar },
                    );
                }
                _ => {
                    return Err(option.is_none_of(
                        "an option of `ATTACH`",
                        ["TYPE", "ENTRY_POINT", "SPECIALIZE"].into_iter(),
                    ));
                }
            }
        }
        Ok(())
    }

    fn bind(&mut self, command: Word<'t>, pipeline: &mut DeclaredPipeline) -> Parsed<()> {
        let subject = self.words.word("`BUFFER` or `BUFFER_ARRAY`")?;
        if matches!(subject.text, "SAMPLER" | "SAMPLER_ARRAY" | "ACCELERATION_STRUCTURE") {
            return Err(Mistake::unsupported(subject.span, format_args!("binding a {subject}")));
        }
        let is_array =
            subject.among("`BUFFER` or `BUFFER_ARRAY`", &[("BUFFER", false), ("BUFFER_ARRAY", true)])?;
        let mut buffers = vec![self.buffers.read(&mut self.words)?];
        while is_array && self.words.peek().is_some_and(|word| word.text != "AS") {
            buffers.push(self.buffers.read(&mut self.words)?);
        }
        self.words.keyword("AS")?;
        let usage = self.words.word("a buffer type")?;
        let (is_uniform, is_dynamic) = match usage.among("a buffer type", &USAGES)? {
            Usage::Descriptor { is_uniform, is_dynamic } => (is_uniform, is_dynamic),
            Usage::Unsupported => {
                return Err(Mistake::unsupported(usage.span, format_args!("binding a buffer as {usage}")));
            }
            Usage::PushConstants if is_array => {
                return Err(Mistake::new(usage.span, "the push constants are one buffer"));
            }
            Usage::PushConstants => {
                pipeline.push_constants = Some(buffers[0]);
                return Ok(());
            }
        };
        self.words.keyword("DESCRIPTOR_SET")?;
        let set = self.words.integer("the number of a descriptor set")?;
        self.words.keyword("BINDING")?;
        let binding = self.words.integer("the number of a binding")?;
        let ranges = self.ranges(&buffers, is_dynamic)?;
        for &buffer in &buffers {
            self.script.buffers[buffer].is_written |= !is_uniform;
        }
        pipeline.bindings.insert(
            (set, binding),
            Rc::new(BoundBuffers { span: self.words.span_from(command), is_uniform, ranges }),
        );
        Ok(())
    }

    /// Reads the offsets and sizes after a binding's number. Each has a value for each buffer.
    fn ranges(&mut self, buffers: &[usize], is_dynamic: bool) -> Parsed<Vec<BufferRange>> {
        let words = &mut self.words;
        let whole = |&buffer| BufferRange {
            dynamic_offset: is_dynamic.then_some(0),
            ..BufferRange::whole(buffer_id(buffer))
        };
        let mut ranges = Vec::from_iter(buffers.iter().map(whole));
        while let Some(option) = words.next() {
            for range in &mut ranges {
                match option.text {
                    "OFFSET" if is_dynamic => range.dynamic_offset = Some(words.integer("an offset")?),
                    "OFFSET" => {
                        let mistake = Mistake::new(option.span, "only a dynamic buffer takes `OFFSET`");
                        return Err(mistake.help("write `DESCRIPTOR_OFFSET`"));
                    }
                    "DESCRIPTOR_OFFSET" => range.offset = words.integer("an offset")?,
                    "DESCRIPTOR_RANGE" if words.take("-1") => range.size = None,
                    "DESCRIPTOR_RANGE" => {
                        range.size =
                            Some(words.integer("a number of bytes")?).filter(|&size| size != u64::MAX)
                    }
                    _ => {
                        let choices = ["OFFSET", "DESCRIPTOR_OFFSET", "DESCRIPTOR_RANGE"];
                        return Err(option.is_none_of("an option of `BIND`", choices.into_iter()));
                    }
                }
            }
        }
        Ok(ranges)
    }

    /// Reads the name of the shader that a block is about.
    fn attached_shader(&mut self, pipeline: &DeclaredPipeline) -> Parsed<()> {
        let name = self.words.word("the name of a shader")?;
        if pipeline.shader != Some(self.shaders.find(name)?) {
            return Err(name.is_not("attached to this pipeline"));
        }
        Ok(())
    }

    fn subgroups(&mut self, opening: Word<'t>, pipeline: &mut DeclaredPipeline) -> Parsed<()> {
        self.attached_shader(pipeline)?;
        let words = &mut self.words;
        let switch = [("on", true), ("off", false)];
        let subgroups = &mut pipeline.subgroups;
        while let Some(option) = words.next_in_block(opening)? {
            match option.text {
                "FULLY_POPULATED" => subgroups.are_full = words.choice("`on` or `off`", &switch)?,
                "VARYING_SIZE" => subgroups.may_vary = words.choice("`on` or `off`", &switch)?,
                "REQUIRED_SIZE" => {
                    let size = words.word("a size")?;
                    subgroups.size = Some(match size.text {
                        "MIN" => SubgroupSize::Smallest,
                        "MAX" => SubgroupSize::Largest,
                        _ => {
                            let count =
                                size.integer("a size").ok().filter(|count: &u32| count.is_power_of_two());
                            SubgroupSize::Exactly(
                                count.ok_or_else(|| size.is_not("`MIN`, `MAX` or a power of two"))?,
                            )
                        }
                    });
                }
                _ => {
                    let choices = ["FULLY_POPULATED", "VARYING_SIZE", "REQUIRED_SIZE", "END"];
                    return Err(option.is_none_of("an option of `SUBGROUP`", choices.into_iter()));
                }
            }
        }
        Ok(())
    }

    /// The words go to `spirv-opt`, so each must be a pass, and cannot be a path or a flag that names one.
    fn optimizations(&mut self, opening: Word<'t>, pipeline: &mut DeclaredPipeline) -> Parsed<()> {
        self.attached_shader(pipeline)?;
        let mut flags = Vec::new();
        while let Some(flag) = self.words.next_in_block(opening)? {
            let is_plain = |name: &str| {
                name.starts_with(|first: char| first.is_ascii_lowercase())
                    && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-=:".contains(&byte))
            };
            if !matches!(flag.text, "-O" | "-Os") && !flag.text.strip_prefix("--").is_some_and(is_plain) {
                return Err(flag.is_not("a pass of `spirv-opt`, such as `--merge-return` or `-O`"));
            }
            flags.push(flag.text.to_owned());
        }
        pipeline.optimizations = flags.into();
        Ok(())
    }
}
