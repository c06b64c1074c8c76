//! Amber's two languages, AmberScript and VkScript, as far as they describe compute pipelines with buffers.
//!
//! `amber` and `vkscript` read a text, through `words`, `data` and `requirements`, into a [`Description`]. `planning` makes
//! a plan of that, with the modules from `shaders` and the expectations of `probes`.

mod amber;
mod data;
mod planning;
mod probes;
mod requirements;
mod shaders;
mod sources;
mod tools;
mod vkscript;
mod words;

pub use tools::Tools;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use crate::Error;
use crate::driver::{Requirement, Subgroups};
use crate::options::Options;
use crate::plan::{BufferId, BufferRange, Finished, MAX_BYTES, MAX_DISPATCHES, Memory, Step};
use crate::run::run_plan;
use data::DataType;
use probes::Probe;
use spirv_asm_core::TargetEnv;
use spirv_asm_core::diagnostic::{Code, Message, Sources, Span};
use spirv_asm_core::number::Scalar;
use words::Words;

/// The most steps of a script, with each repetition counted.
const MAX_STEPS: u64 = 1 << 20;
/// The most buffers, the most shaders and the most pipelines that a script declares.
const MAX_DECLARATIONS: usize = 4096;

/// Reads a file that a script names. It gives the name for messages and the contents, or the reason for a refusal.
pub type ReadFile<'r> = dyn Fn(&str, FileKind) -> Result<(String, Vec<u8>), String> + 'r;

/// What a script takes a file for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// It may be stored as UTF-16.
    Text,
    /// Its bytes stay as they are.
    Binary,
}

/// Whether a file starts as a script does, and so as no SPIR-V does.
pub fn is_script(contents: &[u8]) -> bool {
    let start = words::without_byte_order_mark(contents).trim_ascii_start();
    start.starts_with(b"#!amber")
        || matches!(start.first(), Some(b'[' | b'#'))
            && vkscript::starts_with_section(&mut Words::new(contents))
}

/// A script that has been read.
pub struct Script<'r> {
    file: Rc<ScriptFile>,
    description: Description,
    read_file: &'r ReadFile<'r>,
}

impl<'r> Script<'r> {
    /// The extensions of scripts.
    pub const EXTENSIONS: [&'static str; 2] = ["amber", "vkscript"];

    /// A script that needs images or drawing gives an error that [`Error::is_unsupported`].
    pub fn read(name: &str, text: &[u8], read_file: &'r ReadFile<'r>) -> Result<Self, Error> {
        let file = Rc::new(ScriptFile { name: name.into(), text: text.into() });
        let mut words = Words::new(text);
        let description = match vkscript::starts_with_section(&mut words.clone()) {
            true => vkscript::read(&mut words),
            false => amber::read(&mut words, read_file),
        };
        Ok(Self { description: description.map_err(|mistake| file.error(mistake))?, file, read_file })
    }

    /// The time that the script allows a dispatch, if it says so.
    pub fn timeout(&self) -> Option<Duration> {
        self.description.timeout
    }

    /// Makes a run compare nothing.
    pub fn drop_expectations(&mut self) {
        fn drop_from(steps: &mut Vec<Step>) {
            steps.retain_mut(|step| {
                if let Step::Repeat { steps, .. } = step {
                    drop_from(steps);
                }
                !matches!(step, Step::Expect(_))
            });
        }
        self.description.probes.clear();
        drop_from(&mut self.description.steps);
    }

    /// The name and the binary of the module of each dispatch.
    pub fn modules(&self, options: &Options, tools: &Tools) -> Result<Vec<(String, Vec<u32>)>, Error> {
        let names = self.description.runs.iter().map(|run| self.shader_title(self.shader_of(run)));
        Ok(names
            .zip(self.plan(options, tools)?.dispatches.iter().map(|dispatch| dispatch.program.encode()))
            .collect())
    }

    /// Compiles the shaders, and takes the steps.
    pub fn run(&self, options: &Options, tools: &Tools) -> Result<Finished, Error> {
        run_plan(&|options| self.plan(options, tools), options)
    }

    /// For tests and fuzzing: as [`Self::run`], but a dispatch changes nothing.
    pub fn without_driver(&self, options: &Options, tools: &Tools) -> Result<Finished, Error> {
        crate::plan::execute_without_device(self.plan(options, tools)?, options)
    }
}

struct ScriptFile {
    name: String,
    text: Vec<u8>,
}

impl ScriptFile {
    fn error(&self, Mistake { code, span, message }: Mistake) -> Error {
        spirv_asm_core::Error::at(&Sources::new(&[(&self.name, &self.text)]), code, span, message).into()
    }
}

/// An error at a place in the script.
struct Mistake {
    code: Code,
    span: Span,
    message: Message,
}

type Parsed<T> = Result<T, Mistake>;

impl Mistake {
    /// The text must be printable.
    fn new(span: Span, text: impl Into<String>) -> Self {
        Self { code: Code::SCRIPT, span, message: Message::new(text) }
    }

    /// `subject` is something that Amber has and a run does not, for which the script is skipped.
    fn unsupported(span: Span, subject: impl std::fmt::Display) -> Self {
        Self { code: Code::UNSUPPORTED, ..Self::new(span, format!("{subject} is not supported")) }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { message: self.message.help(help), ..self }
    }
}

/// What a script says, in either language. Its parts refer to each other by their positions.
#[derive(Default)]
struct Description {
    requirements: Vec<Requirement>,
    timeout: Option<Duration>,
    buffers: Vec<DeclaredBuffer>,
    /// A group for each buffer.
    memory: Memory,
    /// The bytes of those buffers, and of the values in the steps.
    bytes_used: u64,
    virtual_files: HashMap<String, EmbeddedText>,
    shaders: Vec<Shader>,
    pipelines: Vec<DeclaredPipeline>,
    /// The different dispatches, and the position of each by its pipeline and its workgroups.
    runs: Vec<RunCommand>,
    run_positions: HashMap<(usize, [u32; 3]), usize>,
    probes: Vec<Probe>,
    steps: Vec<Step>,
}

struct DeclaredBuffer {
    name: String,
    data_type: Rc<DataType>,
    /// Its width and height, if it is declared with them.
    extent: Option<[u64; 2]>,
    /// Whether a step may change it.
    is_written: bool,
}

/// Whole lines of the script.
#[derive(Clone, Copy)]
struct EmbeddedText {
    span: Span,
    lines_before: usize,
}

struct Shader {
    name: String,
    /// The span of its declaration.
    span: Span,
    language: Language,
    target_env: Option<TargetEnv>,
    source: ShaderSource,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Assembly,
    Hex,
    Binary,
    Glsl,
    Hlsl,
}

enum ShaderSource {
    Embedded(EmbeddedText),
    /// The path as it is written.
    File(String),
}

#[derive(Clone, Default)]
struct DeclaredPipeline {
    shader: Option<usize>,
    /// `None` for `main`.
    entry: Option<String>,
    /// By `SpecId`.
    constants: BTreeMap<u32, Constant>,
    /// The flags for `spirv-opt`.
    optimizations: Rc<[String]>,
    subgroups: Subgroups,
    /// By set and binding.
    bindings: BTreeMap<(u32, u32), Rc<BoundBuffers>>,
    push_constants: Option<usize>,
}

#[derive(Clone, Copy)]
struct Constant {
    span: Span,
    bits: u64,
    scalar: Scalar,
}

struct BoundBuffers {
    span: Span,
    is_uniform: bool,
    ranges: Vec<BufferRange>,
}

struct RunCommand {
    span: Span,
    pipeline: usize,
    groups: [u32; 3],
}

/// Each buffer of a script is a group of its own.
fn buffer_id(buffer: usize) -> BufferId {
    BufferId { group: buffer, index: 0 }
}

impl Description {
    /// Counts bytes toward the limit, before they are allocated.
    fn reserve(&mut self, bytes: u64, span: Span) -> Parsed<()> {
        self.bytes_used = self.bytes_used.saturating_add(bytes);
        match self.bytes_used {
            ..=MAX_BYTES => Ok(()),
            _ => Err(Mistake::new(span, "this takes the buffers past their limit of 1 GiB together")),
        }
    }

    /// `bytes` must have been reserved. Returns its position.
    fn add_buffer(&mut self, buffer: DeclaredBuffer, bytes: Vec<u8>, span: Span) -> Parsed<usize> {
        refuse_too_many(self.buffers.len(), "buffers", span)?;
        self.buffers.push(buffer);
        Ok(self.memory.add_group(vec![bytes]))
    }

    fn add_pipeline(&mut self, pipeline: DeclaredPipeline, span: Span) -> Parsed<usize> {
        refuse_too_many(self.pipelines.len(), "pipelines", span)?;
        self.pipelines.push(pipeline);
        Ok(self.pipelines.len() - 1)
    }

    fn bytes_of(&self, buffer: usize) -> &[u8] {
        &self.memory[buffer_id(buffer)]
    }

    /// `None` for a dispatch of no workgroups, which does nothing.
    fn dispatch_step(&mut self, run: RunCommand) -> Parsed<Option<Step>> {
        if run.groups.contains(&0) {
            return Ok(None);
        }
        let next = self.runs.len();
        let position = *self.run_positions.entry((run.pipeline, run.groups)).or_insert(next);
        if position == MAX_DISPATCHES {
            return Err(Mistake::new(
                run.span,
                format!("this is past the limit of {MAX_DISPATCHES} different dispatches"),
            ));
        }
        if position == next {
            self.runs.push(run);
        }
        Ok(Some(Step::Dispatch(position)))
    }

    fn expect_step(&mut self, probe: Probe) -> Step {
        self.probes.push(probe);
        Step::Expect(self.probes.len() - 1)
    }
}

fn refuse_too_many(count: usize, kind: &str, span: Span) -> Parsed<()> {
    match count {
        MAX_DECLARATIONS.. => {
            Err(Mistake::new(span, format!("this is past the limit of {MAX_DECLARATIONS} {kind}")))
        }
        _ => Ok(()),
    }
}

fn refuse_too_many_steps(count: u64, span: Span) -> Parsed<()> {
    match count {
        ..=MAX_STEPS => Ok(()),
        _ => Err(Mistake::new(
            span,
            format!("this is past the limit of {MAX_STEPS} steps, with each repetition counted"),
        )),
    }
}
