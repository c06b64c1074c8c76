//! Reads VkScript. It has one compute shader, and its buffers come into being with the commands that name their bindings.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::rc::Rc;
use std::time::Duration;

use super::data::{DataType, Layout};
use super::probes::{Comparison, Probe, Test, tolerances};
use super::words::{Word, Words};
use super::{
    BoundBuffers, DeclaredBuffer, DeclaredPipeline, Description, Language, Mistake, Parsed, RunCommand,
    Shader, ShaderSource, buffer_id, refuse_too_many_steps, requirements,
};
use crate::plan::{BufferRange, Pointer, Step};
use crate::value::Tolerance;
use spirv_asm_core::diagnostic::{Span, one_of};

const COMMANDS: [&str; 5] = ["compute", "ssbo", "uniform", "probe", "tolerance"];

/// The first words of the commands that draw, or that only drawing heeds.
const DRAWING: [&str; 49] = [
    "draw",
    "clear",
    "relative",
    "patch",
    "vertex",
    "fragment",
    "geometry",
    "tessellation",
    "primitiveRestartEnable",
    "depthClampEnable",
    "rasterizerDiscardEnable",
    "depthBiasEnable",
    "logicOpEnable",
    "blendEnable",
    "depthTestEnable",
    "depthWriteEnable",
    "depthBoundsTestEnable",
    "stencilTestEnable",
    "topology",
    "polygonMode",
    "logicOp",
    "frontFace",
    "cullMode",
    "depthBiasConstantFactor",
    "depthBiasClamp",
    "depthBiasSlopeFactor",
    "lineWidth",
    "minDepthBounds",
    "maxDepthBounds",
    "srcColorBlendFactor",
    "dstColorBlendFactor",
    "srcAlphaBlendFactor",
    "dstAlphaBlendFactor",
    "colorBlendOp",
    "alphaBlendOp",
    "depthCompareOp",
    "front.compareOp",
    "back.compareOp",
    "front.failOp",
    "front.passOp",
    "front.depthFailOp",
    "back.failOp",
    "back.passOp",
    "back.depthFailOp",
    "front.reference",
    "back.reference",
    "colorWriteMask",
    "front.compareMask",
    "back.compareMask",
];

/// Each with whether it takes the current tolerances.
const COMPARISONS: [(&str, (Comparison, bool)); 7] = [
    ("==", (Comparison::Equal, false)),
    ("~=", (Comparison::Equal, true)),
    ("!=", (Comparison::NotEqual, false)),
    ("<", (Comparison::Less, false)),
    ("<=", (Comparison::LessOrEqual, false)),
    (">", (Comparison::Greater, false)),
    (">=", (Comparison::GreaterOrEqual, false)),
];

pub(super) fn starts_with_section(words: &mut Words<'_>) -> bool {
    words.next_in_any_line().is_some_and(|word| word.text.starts_with('['))
}

pub(super) fn read(words: &mut Words<'_>) -> Parsed<Description> {
    let mut reader = Reader {
        words: words.clone(),
        script: Description::default(),
        slots: BTreeMap::new(),
        entry: None,
        pipelines: HashMap::new(),
        tolerances: Vec::new(),
    };
    let mut section = Section::Closed;
    while let Some(first) = reader.words.next_in_any_line() {
        match section {
            _ if first.text.starts_with('[') => section = reader.section(first)?,
            Section::Require => reader.requirement(first)?,
            Section::Test => reader.command(first)?,
            Section::Closed => return Err(first.is_not("the start of a section")),
        }
    }
    reader.finish()
}

/// GLSL's attributes start with two brackets, and an indented line of a shader may start with an index.
fn is_header(line: &[u8]) -> bool {
    let is_known = ["[test]", "[require]", "[compute shader"]
        .iter()
        .any(|start| line.trim_ascii_start().starts_with(start.as_bytes()));
    is_known || line.starts_with(b"[") && !line.starts_with(b"[[")
}

/// What the lines up to the next header are.
#[derive(Clone, Copy)]
enum Section {
    Require,
    Test,
    /// There are none: a shader's lines, and a comment's, are taken with their header.
    Closed,
}

/// Where a buffer is bound: at a set and a binding, or with `None` as the push constants.
type Slot = Option<(u32, u32)>;

/// What the commands so far say about a buffer. It is allocated at the end, as large as any of them needs.
struct SlotBuffer {
    position: usize,
    span: Span,
    is_uniform: bool,
    has_type: bool,
    /// The most that an `ssbo` command has given it.
    elements: u64,
    /// The end of the values that are written furthest into it.
    written_bytes: u64,
}

struct Reader<'t> {
    words: Words<'t>,
    script: Description,
    slots: BTreeMap<Slot, SlotBuffer>,
    entry: Option<&'t str>,
    /// By their entry points.
    pipelines: HashMap<Option<&'t str>, usize>,
    tolerances: Vec<Tolerance>,
}

impl<'t> Reader<'t> {
    fn section(&mut self, first: Word<'t>) -> Parsed<Section> {
        let mut header = vec![first.text];
        while !header[header.len() - 1].ends_with(']') {
            header.push(self.words.word("the `]` of the section's header")?.text);
        }
        let span = self.words.span_from(first);
        self.words.end_line()?;
        let header = header.join(" ");
        let title = Word { text: header.trim_matches(['[', ']', ' ']), span };
        let language = match title.text {
            "require" => return Ok(Section::Require),
            "test" => return Ok(Section::Test),
            "comment" => None,
            "compute shader" => Some(Language::Glsl),
            "compute shader spirv" => Some(Language::Assembly),
            "compute shader spirv hex" => Some(Language::Hex),
            other
                if ["vertex ", "fragment ", "geometry ", "tessellation ", "indices"]
                    .iter()
                    .any(|start| other.starts_with(start)) =>
            {
                return Err(Mistake::unsupported(span, format_args!("the section {title}")));
            }
            _ => {
                let choices =
                    ["require", "test", "compute shader", "compute shader spirv", "compute shader spirv hex"];
                return Err(Mistake::new(span, format!("{title} is not a section"))
                    .help(format!("write {}", one_of(choices.into_iter()))));
            }
        };
        let text = self.words.text_until(is_header);
        if let Some(language) = language {
            if !self.script.shaders.is_empty() {
                return Err(Mistake::new(span, "there is already a compute shader"));
            }
            let source = ShaderSource::Embedded(text);
            self.script.shaders.push(Shader {
                name: "compute".into(),
                span,
                language,
                target_env: None,
                source,
            });
        }
        Ok(Section::Closed)
    }

    fn requirement(&mut self, name: Word<'t>) -> Parsed<()> {
        match name.text {
            "fence_timeout" => {
                self.script.timeout = Some(Duration::from_millis(
                    self.words.integer::<u32>("a number of milliseconds")?.into(),
                ));
            }
            // These mean nothing to a compute shader.
            "framebuffer" | "depthstencil" | "fbsize" => while self.words.next().is_some() {},
            _ => self.script.requirements.push(requirements::of_any_kind(name)?),
        }
        self.words.end_line()
    }

    fn command(&mut self, command: Word<'t>) -> Parsed<()> {
        let words = &mut self.words;
        match command.text {
            "compute" if words.take("entrypoint") => {
                self.entry = Some(words.word("the name of an entry point")?.text)
            }
            "compute" => self.dispatch(command)?,
            "tolerance" => self.tolerances = tolerances(words)?,
            "ssbo" => {
                let slot = self.binding()?;
                if self.words.take("subdata") {
                    self.write(command, slot, false)?;
                } else {
                    let elements: u32 = self.words.integer("`subdata` or a size")?;
                    let buffer = self.buffer(slot, false, None, command)?;
                    buffer.elements = buffer.elements.max(elements.into());
                }
            }
            "uniform" if words.take("ubo") => {
                let slot = self.binding()?;
                self.write(command, slot, true)?;
            }
            "uniform" => self.write(command, None, true)?,
            "probe" if words.take("ssbo") => self.probe(command)?,
            "probe" => return Err(self.other_probe(command)),
            other if DRAWING.contains(&other) => {
                return Err(Mistake::unsupported(command.span, format_args!("the command {command}")));
            }
            _ => return Err(command.is_none_of("a command", COMMANDS.into_iter().chain(DRAWING))),
        }
        refuse_too_many_steps(self.script.steps.len() as u64, command.span)?;
        self.words.end_line()
    }

    fn other_probe(&mut self, command: Word<'_>) -> Mistake {
        let kinds = ["ssbo", "all", "rect", "rgb", "rgba"].map(|kind| (kind, ()));
        let mistake = self.words.choice("a kind of probe", &kinds).err();
        mistake.unwrap_or_else(|| {
            Mistake::unsupported(self.words.span_from(command), "a probe of the framebuffer")
        })
    }

    /// `BINDING` or `SET:BINDING`.
    fn binding(&mut self) -> Parsed<Slot> {
        let word = self.words.word("a binding")?;
        let (set, binding) = word.text.split_once(':').unwrap_or(("0", word.text));
        set.parse()
            .ok()
            .zip(binding.parse().ok())
            .map(Some)
            .ok_or_else(|| word.is_not("a binding, such as `1` or `0:1`"))
    }

    /// Finds or declares the buffer in a slot. It keeps the first type that a command gives it.
    fn buffer(
        &mut self,
        slot: Slot,
        is_uniform: bool,
        data_type: Option<&Rc<DataType>>,
        command: Word<'_>,
    ) -> Parsed<&mut SlotBuffer> {
        let span = self.words.span_from(command);
        let buffer = match self.slots.entry(slot) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                let name = slot.map_or("push".into(), |(set, binding)| format!("{set}.{binding}"));
                let declared = DeclaredBuffer {
                    name,
                    data_type: Rc::new(DataType::byte()),
                    extent: None,
                    is_written: !is_uniform,
                };
                let position = self.script.add_buffer(declared, Vec::new(), span)?;
                free.insert(SlotBuffer {
                    position,
                    span,
                    is_uniform,
                    has_type: false,
                    elements: 0,
                    written_bytes: 0,
                })
            }
        };
        if buffer.is_uniform != is_uniform {
            let mut mistake =
                Mistake::new(span, "this binding is used both as a uniform buffer and as a storage buffer");
            mistake.message = mistake.message.related(buffer.span, "it is first used here");
            return Err(mistake);
        }
        if let Some(data_type) = data_type.filter(|_| !buffer.has_type) {
            buffer.has_type = true;
            self.script.buffers[buffer.position].data_type = data_type.clone();
        }
        Ok(buffer)
    }

    /// Reads `TYPE OFFSET VALUES`.
    fn write(&mut self, command: Word<'_>, slot: Slot, is_uniform: bool) -> Parsed<()> {
        let layout = if is_uniform && slot.is_some() { Layout::Std140 } else { Layout::Std430 };
        let data_type = Rc::new(DataType::of_vkscript(self.words.word("a type")?, layout)?);
        let offset = u64::from(self.words.integer::<u32>("an offset")?);
        let numbers = data_type.numbers(&mut self.words)?;
        let span = self.words.span_from(command);
        data_type.check_count(numbers.len(), span)?;
        let count = numbers.len() as u64;
        self.script.reserve(data_type.size_of(count), span)?;
        let bytes = data_type.lay_out(count, numbers.into_iter().map(|number| data_type.bits_of(number)));
        // Another command may have put a value into the padding after a vector of three.
        let mask =
            data_type.lay_out(count, iter::repeat(u64::MAX)).into_iter().map(|byte| byte != 0).collect();
        let buffer = self.buffer(slot, is_uniform, Some(&data_type), command)?;
        buffer.written_bytes = buffer.written_bytes.max(offset + bytes.len() as u64);
        let at = Pointer { buffer: buffer_id(buffer.position), offset };
        self.script.steps.push(Step::Write { at, bytes, mask: Some(mask) });
        Ok(())
    }

    fn probe(&mut self, command: Word<'_>) -> Parsed<()> {
        let data_type = Rc::new(DataType::of_vkscript(self.words.word("a type")?, Layout::Std430)?);
        let slot = self.binding()?;
        if !self.slots.contains_key(&slot) {
            return Err(Mistake::new(
                self.words.span_from(command),
                "no earlier `ssbo` command has made a buffer at this binding",
            ));
        }
        let buffer = self.buffer(slot, false, Some(&data_type), command)?.position;
        let offset = self.words.integer::<u32>("an offset")?.into();
        let (comparison, is_fuzzy) = self.words.choice("a comparison", &COMPARISONS)?;
        let tolerances = if is_fuzzy { self.tolerances.clone() } else { Vec::new() };
        let test = Rc::new(Test::Values {
            offset,
            comparison,
            tolerances,
            expected: data_type.numbers(&mut self.words)?,
        });
        let step =
            self.script.expect_step(Probe { span: self.words.span_from(command), buffer, data_type, test });
        self.script.steps.push(step);
        Ok(())
    }

    fn dispatch(&mut self, command: Word<'_>) -> Parsed<()> {
        let groups = self.words.groups()?;
        let span = self.words.span_from(command);
        let pipeline = match self.pipelines.get(&self.entry) {
            Some(&known) => known,
            None => self.script.add_pipeline(
                DeclaredPipeline { entry: self.entry.map(String::from), ..DeclaredPipeline::default() },
                span,
            )?,
        };
        self.pipelines.insert(self.entry, pipeline);
        let step = self.script.dispatch_step(RunCommand { span, pipeline, groups })?;
        self.script.steps.extend(step);
        Ok(())
    }

    /// Allocates the buffers, and binds them all to each pipeline.
    fn finish(self) -> Parsed<Description> {
        let mut script = self.script;
        if let Some(run) = script.runs.first().filter(|_| script.shaders.is_empty()) {
            return Err(Mistake::new(run.span, "there is no `[compute shader]` section to run"));
        }
        let mut bound = DeclaredPipeline { shader: Some(0), ..DeclaredPipeline::default() };
        for (slot, SlotBuffer { position, span, is_uniform, elements, written_bytes, .. }) in self.slots {
            let size = written_bytes.max(elements * script.buffers[position].data_type.stride);
            script.reserve(size, span)?;
            script.memory[buffer_id(position)] = vec![0; size as usize];
            let ranges = vec![BufferRange::whole(buffer_id(position))];
            match slot {
                Some(binding) => {
                    _ = bound.bindings.insert(binding, Rc::new(BoundBuffers { span, is_uniform, ranges }))
                }
                None => bound.push_constants = Some(position),
            }
        }
        for pipeline in &mut script.pipelines {
            *pipeline = DeclaredPipeline { entry: pipeline.entry.take(), ..bound.clone() };
        }
        Ok(script)
    }
}
