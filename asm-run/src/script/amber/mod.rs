//! Reads AmberScript. This file has the commands at the top level; `buffers`, `pipelines` and `expectations` have the longer ones.

mod buffers;
mod expectations;
mod pipelines;

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::time::Duration;

use super::words::{Word, Words};
use super::{
    Description, Language, Mistake, Parsed, ReadFile, RunCommand, Shader, ShaderSource, refuse_too_many,
    refuse_too_many_steps, requirements,
};
use crate::plan::Step;
use spirv_asm_core::TargetEnv;
use spirv_asm_core::diagnostic::{Code, Message, Span};

/// The commands that may stand at the top level or in a `REPEAT`, and those that may stand only at the top level.
const STEPS: [&str; 3] = ["COPY", "EXPECT", "RUN"];
const OTHER_COMMANDS: [&str; 11] = [
    "REPEAT",
    "BUFFER",
    "SHADER",
    "PIPELINE",
    "DERIVE_PIPELINE",
    "VIRTUAL_FILE",
    "SET",
    "DEVICE_FEATURE",
    "DEVICE_PROPERTY",
    "DEVICE_EXTENSION",
    "INSTANCE_EXTENSION",
];
const UNSUPPORTED: [&str; 8] = [
    "IMAGE",
    "SAMPLER",
    "STRUCT",
    "ACCELERATION_STRUCTURE",
    "CLEAR",
    "CLEAR_COLOR",
    "CLEAR_DEPTH",
    "CLEAR_STENCIL",
];

const OTHER_STAGES: [&str; 11] = [
    "vertex",
    "fragment",
    "geometry",
    "tessellation_evaluation",
    "tessellation_control",
    "ray_generation",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
];

/// `None` stands for one that needs a compiler which a run does not call.
const LANGUAGES: [(&str, Option<Language>); 6] = [
    ("SPIRV-ASM", Some(Language::Assembly)),
    ("SPIRV-HEX", Some(Language::Hex)),
    ("SPIRV-BIN", Some(Language::Binary)),
    ("GLSL", Some(Language::Glsl)),
    ("HLSL", Some(Language::Hlsl)),
    ("OPENCL-C", None),
];

pub(super) fn read(words: &mut Words<'_>, read_file: &ReadFile<'_>) -> Parsed<Description> {
    if !words.rest().trim_ascii_start().starts_with(b"#!amber") {
        let help =
            "AmberScript starts with the line `#!amber`, and VkScript with a section such as `[require]`";
        return Err(Mistake::new(Span::default(), "this is not the start of a script").help(help));
    }
    let mut reader = Reader {
        words: words.clone(),
        read_file,
        script: Description::default(),
        buffers: Names::of("buffer"),
        shaders: Names::of("shader"),
        pipelines: Names::of("pipeline"),
        step_count: 0,
    };
    while let Some(command) = reader.words.next_in_any_line() {
        reader.command(command)?;
        reader.words.end_line()?;
    }
    Ok(reader.script)
}

struct Reader<'t, 'r> {
    words: Words<'t>,
    read_file: &'r ReadFile<'r>,
    script: Description,
    buffers: Names<'t>,
    shaders: Names<'t>,
    pipelines: Names<'t>,
    /// With each repetition counted.
    step_count: u64,
}

/// The declarations of one kind, which are numbered in their order.
struct Names<'t> {
    kind: &'static str,
    declared: HashMap<&'t str, (usize, Span)>,
}

impl<'t> Names<'t> {
    fn of(kind: &'static str) -> Self {
        Self { kind, declared: HashMap::new() }
    }

    /// Reads the name of the next declaration. It can be found once it is [`Self::add`]ed.
    fn read_new(&self, words: &mut Words<'t>) -> Parsed<Word<'t>> {
        let name = words.word(&format!("the name of the {}", self.kind))?;
        match self.declared.get(name.text) {
            Some(&(_, first)) => Err(Mistake {
                code: Code::SCRIPT,
                span: name.span,
                message: Message::defined_twice(&name.to_string(), first),
            }),
            None => Ok(name),
        }
    }

    fn add(&mut self, name: Word<'t>) {
        self.declared.insert(name.text, (self.declared.len(), name.span));
    }

    fn find(&self, name: Word<'_>) -> Parsed<usize> {
        self.declared.get(name.text).map(|&(position, _)| position).ok_or_else(|| {
            let mut known = Vec::from_iter(
                self.declared
                    .keys()
                    .copied()
                    .filter(|known| !known.contains(|character: char| !character.is_ascii_graphic())),
            );
            known.sort_unstable();
            name.is_none_of(&format!("the name of an earlier {}", self.kind), known.into_iter())
        })
    }

    fn read(&self, words: &mut Words<'_>) -> Parsed<usize> {
        self.find(words.word(&format!("the name of a {}", self.kind))?)
    }
}

impl<'t> Reader<'t, '_> {
    fn command(&mut self, command: Word<'t>) -> Parsed<()> {
        let words = &mut self.words;
        match command.text {
            "SHADER" => self.shader(command)?,
            "BUFFER" => self.buffer(command)?,
            "PIPELINE" | "DERIVE_PIPELINE" => self.pipeline(command)?,
            "REPEAT" => self.repeat(command)?,
            "DEVICE_FEATURE" => {
                self.script.requirements.push(requirements::feature(words.word("a feature")?)?)
            }
            "DEVICE_PROPERTY" => {
                self.script.requirements.push(requirements::property(words.word("a property")?)?)
            }
            "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                self.script.requirements.push(requirements::extension(words.word("an extension")?)?);
            }
            "SET" => {
                words.keyword("ENGINE_DATA")?;
                words.keyword("fence_timeout_ms")?;
                self.script.timeout =
                    Some(Duration::from_millis(words.integer::<u32>("a number of milliseconds")?.into()));
            }
            "VIRTUAL_FILE" => {
                let path = words.word("a path")?;
                if self
                    .script
                    .virtual_files
                    .insert(unquoted(path).into(), words.text_until_end(command)?)
                    .is_some()
                {
                    return Err(Mistake::new(path.span, format!("there is already a virtual file {path}")));
                }
            }
            _ => {
                let step = self.step(command)?;
                self.script.steps.extend(step);
                self.count_steps(1, command)?;
            }
        }
        Ok(())
    }

    fn step(&mut self, command: Word<'t>) -> Parsed<Option<Step>> {
        match command.text {
            "RUN" => {
                self.words.take("TIMED_EXECUTION");
                let pipeline = self.pipelines.read(&mut self.words)?;
                let groups = self.words.groups()?;
                self.script.dispatch_step(RunCommand {
                    span: self.words.span_from(command),
                    pipeline,
                    groups,
                })
            }
            "COPY" => self.copy(command).map(Some),
            "EXPECT" => self.expectation(command).map(|probe| Some(self.script.expect_step(probe))),
            other if UNSUPPORTED.contains(&other) => {
                Err(Mistake::unsupported(command.span, format_args!("the command {command}")))
            }
            other if OTHER_COMMANDS.contains(&other) => {
                Err(Mistake::new(command.span, format!("{command} cannot stand inside a `REPEAT`")))
            }
            _ => {
                Err(command
                    .is_none_of("a command", STEPS.into_iter().chain(OTHER_COMMANDS).chain(UNSUPPORTED)))
            }
        }
    }

    fn repeat(&mut self, command: Word<'t>) -> Parsed<()> {
        let count: NonZeroU64 = self
            .words
            .integer::<u64>("a number of repetitions")?
            .try_into()
            .map_err(|_| Mistake::new(self.words.span_from(command), "a `REPEAT` runs at least once"))?;
        self.words.end_line()?;
        let mut steps = Vec::new();
        while let Some(inner) = self.words.next_in_block(command)? {
            steps.extend(self.step(inner)?);
            self.words.end_line()?;
        }
        self.count_steps(count.get().saturating_mul(steps.len().max(1) as u64), command)?;
        self.script.steps.push(Step::Repeat { count: count.get(), steps });
        Ok(())
    }

    fn count_steps(&mut self, count: u64, command: Word<'_>) -> Parsed<()> {
        self.step_count = self.step_count.saturating_add(count);
        refuse_too_many_steps(self.step_count, command.span)
    }

    fn shader(&mut self, command: Word<'t>) -> Parsed<()> {
        let words = &mut self.words;
        let stage = words.word("a shader type")?;
        if OTHER_STAGES.contains(&stage.text) {
            return Err(Mistake::unsupported(stage.span, format_args!("a {stage} shader")));
        } else if !matches!(stage.text, "compute" | "multi") {
            return Err(
                stage.is_none_of("a shader type", ["compute", "multi"].into_iter().chain(OTHER_STAGES))
            );
        }
        let name = self.shaders.read_new(words)?;
        let format = words.word("a shader format")?;
        let language = format.among("a shader format", &LANGUAGES)?;
        let language = language
            .ok_or_else(|| Mistake::unsupported(format.span, "OpenCL C, which Amber compiles with clspv,"))?;
        let mut target_env = None;
        if words.take("TARGET_ENV") {
            let kind = "a version of SPIR-V or of Vulkan";
            let choices = TargetEnv::all().filter(|env| env.is_vulkan() || env.is_only_a_version());
            target_env = Some(words.choice(kind, &Vec::from_iter(choices.map(|env| (env.name(), env))))?);
        }
        let span = words.span_from(command);
        let source = if words.take("FILE") {
            ShaderSource::File(unquoted(words.word("a path")?).into())
        } else if language == Language::Binary {
            return Err(Mistake::new(span, "a binary shader needs `FILE` and a path"));
        } else if words.take("VIRTUAL_FILE") {
            let path = words.word("a path")?;
            ShaderSource::Embedded(
                *self
                    .script
                    .virtual_files
                    .get(unquoted(path))
                    .ok_or_else(|| path.is_not("an earlier virtual file"))?,
            )
        } else {
            ShaderSource::Embedded(words.text_until_end(command)?)
        };
        refuse_too_many(self.script.shaders.len(), "shaders", span)?;
        self.script.shaders.push(Shader { name: name.text.into(), span, language, target_env, source });
        self.shaders.add(name);
        Ok(())
    }
}

/// A path may stand in double quotes, and start with `./`.
fn unquoted(path: Word<'_>) -> &str {
    path.text.trim_matches('"').trim_start_matches("./")
}
