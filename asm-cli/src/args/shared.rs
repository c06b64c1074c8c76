//! The flags that several commands have.

use std::path::PathBuf;

use anstream::AutoStream;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, ValueEnum};

use crate::files::{self, Content};
use crate::report::Reporter;
use spirv_asm_core::{Check, TargetEnv};
use spirv_asm_ir::BlockLayout;

/// What `as`, `check`, `legalize`, `run` and `info` share.
#[derive(Args)]
pub struct Reading {
    /// The environment, which chooses the SPIR-V version and turns on Vulkan's rules [default: the `; Version:` comment, or 1.6]
    #[arg(long, value_name = "ENV", value_parser = target_env())]
    pub target_env: Option<TargetEnv>,
    /// Make %7 id 7; other names take the numbers that are left
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    pub preserve_numeric_ids: Option<bool>,
    /// Add the declarations, result types, labels, preamble and layout that a text leaves out; arranges and legalizes
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    pub infer: Option<bool>,
    /// Move each instruction to its section, sort declarations and merge equal ones
    #[arg(long)]
    pub arrange: bool,
    #[command(flatten)]
    pub checking: Checking,
}

impl Reading {
    /// Whether `as` and `legalize` make one module of several texts.
    pub fn joins_texts(&self) -> bool {
        self.arrange || self.infer == Some(true)
    }
}

/// What the commands that write a module share.
#[derive(Args)]
pub struct Writing {
    /// Where the module goes; `-` is standard output, which is the default for --emit text
    #[arg(short, long, value_name = "FILE", default_value = "out.spv")]
    #[arg(default_value_if("emit", "text", "-"))]
    pub output: PathBuf,
    /// What is written
    #[arg(long, value_name = "FORM", default_value = "binary")]
    pub emit: Emit,
}

impl Writing {
    /// Exits with bad usage if the output would destroy one of `inputs`.
    pub fn protect_inputs(&self, inputs: &[PathBuf], reporter: Reporter) {
        let content = if self.emit == Emit::Binary { Content::BinaryModule } else { Content::Other };
        files::protect_inputs(inputs, &self.output, content, reporter);
    }
}

/// What the commands that check a module share.
#[derive(Args)]
pub struct Checking {
    /// Turn a check off, or a kind of finding of `run`; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = check())]
    pub allow: Vec<Check>,
    /// Also run spirv-val from PATH, and show its finding in the text
    #[arg(long)]
    pub validate: bool,
    /// How diagnostics are printed
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
    #[command(flatten)]
    pub layout: Layout,
}

/// Passes the [`Checking`] flags and an optional environment to an `Assembler`, `Checker`, `Legalizer` or `Linker`.
macro_rules! with_checking {
    ($builder:expr, $checking:expr, $env:expr) => {{
        let builder = $checking.allow.iter().fold($builder, |builder, &check| builder.allow(check));
        let builder = $checking.layout.chosen().fold(builder, |builder, layout| builder.block_layout(layout));
        if let Some(env) = $env { builder.target_env(env) } else { builder }
    }};
}
pub(crate) use with_checking;

/// The flags of spirv-val that loosen Vulkan's rules for offsets and strides.
#[derive(Args)]
#[command(next_help_heading = "Block layout, for the checks and for --validate")]
pub struct Layout {
    /// A vector needs only the alignment of its components, as from Vulkan 1.1 on
    #[arg(long)]
    relax_block_layout: bool,
    /// Uniform buffers follow the rules of storage buffers
    #[arg(long)]
    uniform_buffer_standard_layout: bool,
    /// Everything in a buffer needs only the alignment of its scalars
    #[arg(long)]
    scalar_block_layout: bool,
    /// The same for blocks in Workgroup memory
    #[arg(long)]
    workgroup_scalar_block_layout: bool,
    /// Offsets and strides may have any values
    #[arg(long)]
    skip_block_layout: bool,
}

impl Layout {
    pub fn chosen(&self) -> impl Iterator<Item = BlockLayout> + use<> {
        let flags = [
            (self.relax_block_layout, BlockLayout::Relaxed),
            (self.uniform_buffer_standard_layout, BlockLayout::UniformBufferStandard),
            (self.scalar_block_layout, BlockLayout::Scalar),
            (self.workgroup_scalar_block_layout, BlockLayout::WorkgroupScalar),
            (self.skip_block_layout, BlockLayout::Skip),
        ];
        flags.into_iter().filter_map(|(is_given, layout)| is_given.then_some(layout))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// The binary
    Binary,
    /// Plain assembly with the text's own names, which shows what was added
    Text,
    /// Its words as a list for C or Rust: 0x07230203, ...
    Hex,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    /// Snippets, as rustc prints them
    #[default]
    Human,
    /// One line each: file:line:column: severity\[code\]: message
    #[value(help = "One line each: file:line:column: severity[code]: message")]
    Short,
    /// One JSON object on each line
    Json,
}

#[derive(Args)]
pub struct Colouring {
    /// Colour standard output, as is the default on a terminal
    #[arg(long)]
    color: bool,
    /// Never colour; wins over --color
    #[arg(long)]
    no_color: bool,
}

impl Colouring {
    /// Returns whether standard output is to be coloured, and if so prepares a Windows console for that.
    pub fn enable(&self) -> bool {
        let is_default = AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let is_wanted = !self.no_color && (self.color || is_default);
        if is_wanted {
            anstyle_query::windows::enable_ansi_colors();
        }
        is_wanted
    }
}

pub fn target_env() -> impl TypedValueParser<Value = TargetEnv> {
    PossibleValuesParser::new(TargetEnv::all().map(TargetEnv::name)).try_map(|name| name.parse::<TargetEnv>())
}

pub fn check() -> impl TypedValueParser<Value = Check> {
    let with_hyphens =
        |check: Check| PossibleValue::new(check.name()).alias(&*check.name().replace('_', "-").leak());
    PossibleValuesParser::new(Check::all().map(with_hyphens)).try_map(|name| name.parse::<Check>())
}
