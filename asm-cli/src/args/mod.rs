//! The command line.

mod examples;
mod shared;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches, Parser, Subcommand, ValueHint};

use crate::run::args::RunArgs;
use spirv_asm_core::TargetEnv;
use spirv_asm_core::diagnostic::printable;

pub(crate) use shared::with_checking;
use shared::{Checking, Colouring, target_env};
pub use shared::{Emit, MessageFormat, Reading, Writing, check};

/// Assembles, checks, legalizes, links, runs, describes, formats, compares and disassembles SPIR-V.
#[derive(Parser)]
#[command(name = "spvasm", version, propagate_version = true, after_help = examples::SPVASM)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Assemble text into a binary module
    #[command(after_help = examples::AS)]
    As(AsManyArgs),
    /// Report every mistake in each text or binary, and write nothing
    #[command(after_help = examples::CHECK)]
    Check(CheckArgs),
    /// Add the merge instructions, phis, capabilities and interfaces that a text or a binary lacks
    #[command(after_help = examples::LEGALIZE)]
    Legalize(LegalizeArgs),
    /// Join texts and binaries by their imports and exports
    #[command(after_help = examples::LINK)]
    Link(LinkArgs),
    /// Run a compute shader on Vulkan or a kernel on OpenCL, and show its buffers and the values inside it
    #[command(after_help = examples::RUN)]
    Run(Box<RunArgs>),
    /// Show the entry points, bindings, layouts, constants and calls of each text or binary
    #[command(after_help = examples::INFO)]
    Info(InfoArgs),
    /// Disassemble a binary module, or its words in a hex dump, a C header or a Rust array
    #[command(after_help = examples::DIS)]
    Dis(DisManyArgs),
    /// Lay texts out as spirv-dis does, and keep their comments and spellings
    #[command(after_help = examples::FMT)]
    Fmt(FmtArgs),
    /// Show how two modules differ, whatever their ids and the order of their declarations
    #[command(after_help = examples::DIFF)]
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

#[derive(Args)]
#[command(mut_arg("files", |files| files.value_hint(ValueHint::AnyPath).help(
    "Texts, or folders with .spvasm files; `-` is standard input. Several need --out-dir, or --arrange or --infer to be one module"
)))]
pub struct AsManyArgs {
    /// Make a module of each text, and write it under this folder
    #[arg(long, value_name = "DIR", conflicts_with = "output", value_hint = ValueHint::DirPath)]
    pub out_dir: Option<PathBuf>,
    #[command(flatten)]
    pub assembling: AsArgs,
}

// All that `spirv-as` takes. Clap would show a doc comment in the help.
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
    /// Texts, binaries, or folders with .spvasm and .spv files; `-` is standard input. Each file is a module of its own, unless --arrange makes texts one
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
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

#[derive(Args)]
pub struct InfoArgs {
    /// Texts, binaries, or folders with .spvasm and .spv files; `-` is standard input. Each file is a module of its own
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
    pub files: Vec<PathBuf>,
    /// Print one JSON object for each file, each on one line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct DisManyArgs {
    /// Modules, or folders with .spv files; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-", value_hint = ValueHint::AnyPath)]
    pub files: Vec<PathBuf>,
    /// Write each module's text under this folder
    #[arg(long, value_name = "DIR", conflicts_with = "output", value_hint = ValueHint::DirPath)]
    pub out_dir: Option<PathBuf>,
    #[command(flatten)]
    pub flags: DisFlags,
}

// All that `spirv-dis` takes.
#[derive(Parser)]
pub struct DisArgs {
    /// The module; `-` is standard input
    #[arg(default_value = "-", value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    #[command(flatten)]
    pub flags: DisFlags,
}

#[derive(Args)]
pub struct DisFlags {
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
    /// Texts or folders with .spvasm files, which are formatted in place; `-` is standard input, which goes to standard output
    #[arg(value_name = "FILE", default_value = "-", value_hint = ValueHint::AnyPath)]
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
