//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use anstream::AutoStream;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};
use spirv_asm_core::internal::cli::printable;
use spirv_asm_core::{BlockLayout, Check, TargetEnv};

use crate::run::args::RunArgs;

/// Assembles, checks, legalizes, links, runs, formats, compares and disassembles SPIR-V.
#[derive(Parser)]
#[command(name = "spvasm", version, propagate_version = true, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

const EXAMPLES: &str = "\
Examples:
  spvasm as shader.spvasm -o shader.spv
  spvasm check --validate shaders/*.spvasm
  spvasm legalize gotos.spvasm -o shader.spv
  spvasm link main.spvasm library.spv -o shader.spv
  spvasm run sum.spvasm --set data=0..64 --watch %sum
  spvasm dis shader.spv
  spvasm fmt shaders/*.spvasm
  spvasm diff before.spv after.spv

Exit codes: 0 success, 1 bad input, a failed run or a failed write, 2 bad usage; `diff` has its own.
Under the name spirv-as, spirv-dis or spirv-link (a link or a copy), this program is that tool.";

const AS_EXAMPLES: &str = "\
Examples:
  spvasm as shader.spvasm -o shader.spv --target-env vulkan1.2
  spvasm as --infer shader.spvasm --emit text
  spvasm as --arrange --debug-names types.spvasm main.spvasm -o shader.spv
  generate-text | spvasm as -o - | spirv-val";

const CHECK_EXAMPLES: &str = "\
Examples:
  spvasm check shaders/*.spvasm
  spvasm check --target-env vulkan1.2 shader.spv
  spvasm check --allow memory_model --message-format short snippet.spvasm";

const LEGALIZE_EXAMPLES: &str = "\
Examples:
  spvasm legalize gotos.spvasm -o shader.spv --target-env vulkan1.2
  spvasm legalize --promote kernel.spv -o - | spvasm dis";

const LINK_EXAMPLES: &str = "\
Examples:
  spvasm link shader.spv noise.spvasm -o linked.spv
  spvasm link --prune kernel.spvasm libclc.spv -o kernel.spv
  spvasm link --create-library math/*.spvasm -o math.spv";

const RUN_EXAMPLES: &str = "\
Examples:
  spvasm run sum.spvasm --set data=0..64 --groups 1 --watch %sum
  spvasm run blur.spv --set 0.0=@in.bin --set 0.1=zeros:4096 --set 'push={\"radius\": 3}' --groups 64 --save 0.1=out.bin
  spvasm run tests/*.spvasm

A text's `; spvasm run: FLAGS` comments hold default flags, so one file is a whole test.";

const DIS_EXAMPLES: &str = "\
Examples:
  spvasm dis --nested-indent --comment shader.spv
  spvasm dis --lossless shader.spv -o shader.spvasm";

const FMT_EXAMPLES: &str = "\
Examples:
  spvasm fmt shaders/*.spvasm
  spvasm fmt --check shaders/*.spvasm
  generate-text | spvasm fmt";

const DIFF_EXAMPLES: &str = "\
Examples:
  spvasm diff before.spv after.spv
  spvasm diff expected.spvasm actual.spv

Exit codes: 0 equal, 1 different, 2 trouble.";

#[derive(Subcommand)]
pub enum Command {
    /// Assemble text into a binary module
    #[command(after_help = AS_EXAMPLES)]
    As(AsArgs),
    /// Report every mistake in each text or binary, and write nothing
    #[command(after_help = CHECK_EXAMPLES)]
    Check(CheckArgs),
    /// Add the merge instructions, phis, capabilities and interfaces that a text or a binary lacks
    #[command(after_help = LEGALIZE_EXAMPLES)]
    Legalize(LegalizeArgs),
    /// Join texts and binaries by their imports and exports
    #[command(after_help = LINK_EXAMPLES)]
    Link(LinkArgs),
    /// Run a compute shader on Vulkan or a kernel on OpenCL, and show its buffers and the values inside it
    #[command(after_help = RUN_EXAMPLES)]
    Run(Box<RunArgs>),
    /// Disassemble a binary module, or its words in a hex dump, a C header or a Rust array
    #[command(after_help = DIS_EXAMPLES)]
    Dis(DisArgs),
    /// Lay texts out as spirv-dis does, and keep their comments and spellings
    #[command(after_help = FMT_EXAMPLES)]
    Fmt(FmtArgs),
    /// Show how two modules differ, whatever their ids and the order of their declarations
    #[command(after_help = DIFF_EXAMPLES)]
    Diff(DiffArgs),
    /// Serve an editor over standard input and output, by the Language Server Protocol
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  spvasm completions bash > ~/.local/share/bash-completion/completions/spvasm"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Parser)]
pub struct AsArgs {
    /// The text; `-` is standard input. Several files need --arrange or --infer
    #[arg(value_name = "FILE", default_value = "-", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub writing: Writing,
    /// The header's generator word, in decimal or 0x hex [default: 0]
    #[arg(long, value_name = "WORD", value_parser = word)]
    pub generator: Option<u32>,
    /// Add an OpName for each named id that has none
    #[arg(long)]
    pub debug_names: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Text or a binary. Each is a module of its own, unless --arrange makes texts one; `-` is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.help("Text or a binary; `-` is standard input. Several texts need --arrange or --infer")))]
pub struct LegalizeArgs {
    /// Turn Function variables that are only loaded and stored into values
    #[arg(long)]
    pub promote: bool,
    #[command(flatten)]
    pub assembling: AsArgs,
}

#[derive(Parser)]
pub struct LinkArgs {
    /// Texts and binaries, each a module of its own; `-` is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub writing: Writing,
    /// Keep the exports, so that the result can be linked again
    #[arg(long)]
    pub create_library: bool,
    /// Keep the imports that no input exports
    #[arg(long)]
    pub allow_partial_linkage: bool,
    /// Let a parameter point to another type than its export's does, and cast the arguments
    #[arg(long)]
    pub allow_pointer_mismatch: bool,
    /// Give the result the highest SPIR-V version among the inputs, which may then differ
    #[arg(long)]
    pub use_highest_version: bool,
    /// Keep only what the entry points and the kept exports reach
    #[arg(long)]
    pub prune: bool,
    /// Refuse an id that is defined twice, as is always done
    #[arg(long)]
    verify_ids: bool,
    /// The environment that the result is checked for, and that of each text which names none
    #[arg(long, value_name = "ENV", value_parser = target_env())]
    pub target_env: Option<TargetEnv>,
    #[command(flatten)]
    pub variants: FunctionVariants,
    #[command(flatten)]
    pub checking: Checking,
}

/// The flags of spirv-link for `SPV_INTEL_function_variants`, which are known only to be refused.
#[derive(Args)]
pub struct FunctionVariants {
    #[arg(long, hide = true)]
    fnvar_targets: Option<OsString>,
    #[arg(long, hide = true)]
    fnvar_architectures: Option<OsString>,
    #[arg(long, hide = true)]
    fnvar_capabilities: bool,
}

impl FunctionVariants {
    pub fn are_asked_for(&self) -> bool {
        self.fnvar_targets.is_some() || self.fnvar_architectures.is_some() || self.fnvar_capabilities
    }
}

/// What `as`, `check`, `legalize` and `run` share.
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

/// What the commands that write a module share.
#[derive(Args)]
pub struct Writing {
    /// Where the module goes; `-` is standard output, which is the default for --emit text
    #[arg(
        short,
        long,
        value_name = "FILE",
        default_value = "out.spv",
        default_value_if("emit", "text", "-")
    )]
    pub output: PathBuf,
    /// What is written
    #[arg(long, value_name = "FORM", default_value = "binary")]
    pub emit: Emit,
}

/// What the commands that check a module share.
#[derive(Args)]
pub struct Checking {
    /// Turn a check off; may be repeated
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

#[derive(Parser)]
pub struct DisArgs {
    /// The module; `-` is standard input
    #[arg(default_value = "-", value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Where the text goes; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// Write text from which `spvasm as` gives back the very same bytes
    #[arg(long, conflicts_with = "reorder_blocks")]
    pub lossless: bool,
    /// Show ids as numbers
    #[arg(long)]
    pub raw_id: bool,
    /// Leave out the header comments
    #[arg(long)]
    pub no_header: bool,
    /// Do not align the opcodes
    #[arg(long)]
    pub no_indent: bool,
    /// Show each instruction's byte offset
    #[arg(long)]
    pub offsets: bool,
    /// Add section titles, and each id's decorations
    #[arg(long)]
    pub comment: bool,
    /// Indent structured control flow
    #[arg(long)]
    pub nested_indent: bool,
    /// Show blocks in structured order
    #[arg(long)]
    pub reorder_blocks: bool,
    #[command(flatten)]
    pub colouring: Colouring,
    /// Show unknown opcodes and operands exactly as spirv-dis does with this flag
    #[arg(long)]
    pub handle_unknown_opcodes: bool,
}

#[derive(Args)]
pub struct FmtArgs {
    /// Texts, which are formatted in place; `-` is standard input, which goes to standard output
    #[arg(value_name = "FILE", default_value = "-", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// Write nothing, and exit with 1 if a text is not formatted
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct DiffArgs {
    /// Text or a binary; `-` is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub old: PathBuf,
    /// The same for the other module
    #[arg(value_hint = ValueHint::FilePath)]
    pub new: PathBuf,
    #[command(flatten)]
    pub colouring: Colouring,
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
    pub fn is_wanted(&self) -> bool {
        !self.no_color
            && (self.color || AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never)
    }
}

/// Exits after bad usage, or after printing the help or the version.
pub fn parse<T: FromArgMatches>(mut command: clap::Command, arguments: &[OsString]) -> T {
    let mut parse =
        |arguments: &[OsString]| T::from_arg_matches(&command.try_get_matches_from_mut(arguments)?);
    parse(arguments).unwrap_or_else(|error| {
        // The error repeats arguments, so it is made again from ones whose control characters are visible.
        let visible: Vec<_> =
            arguments.iter().map(|argument| printable(argument.as_encoded_bytes()).into()).collect();
        parse(&visible).err().unwrap_or(error).exit()
    })
}

fn word(text: &str) -> Result<u32, std::num::ParseIntError> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

fn target_env() -> impl TypedValueParser<Value = TargetEnv> {
    PossibleValuesParser::new(TargetEnv::all().map(TargetEnv::name)).try_map(|name| name.parse::<TargetEnv>())
}

fn check() -> impl TypedValueParser<Value = Check> {
    let with_hyphens =
        |check: Check| PossibleValue::new(check.name()).alias(&*check.name().replace('_', "-").leak());
    PossibleValuesParser::new(Check::all().map(with_hyphens)).try_map(|name| name.parse::<Check>())
}
