//! The flags of `spvasm run`, of which a `; spvasm run:` comment may have most.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueHint};

use crate::args::Reading;
use spirv_asm_core::Check;
use spirv_asm_run::command::{Sizes, Tolerance};

#[derive(Args)]
#[command(mut_arg("arrange", |arrange| arrange.help("Move each instruction of a text to its section, sort declarations and merge equal ones")))]
#[command(mut_arg("target_env", |env| env.help("The environment, which chooses the SPIR-V version [default: the `; Version:` comment, or a version in which the text is valid]")))]
pub struct RunArgs {
    /// Text, a binary, an Amber script, or a folder with .spvasm, .amber and .vkscript files. Each is run by itself; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "list_devices", value_hint = ValueHint::AnyPath)]
    pub files: Vec<PathBuf>,
    /// List the built-in executor and the Vulkan and OpenCL devices, with the sizes of their subgroups, and run nothing
    #[arg(long, conflicts_with = "files")]
    pub list_devices: bool,
    /// Ignore a file's own expectations, as when trying other inputs
    #[arg(long)]
    pub no_expect: bool,
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(flatten)]
    pub suite: SuiteFlags,
    #[command(flatten, next_help_heading = "Reading and checking")]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Test suites")]
pub struct SuiteFlags {
    /// Run only the tests whose name, FILE or FILE::CASE, has this text in it; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// Run only the cases of exactly this name; may be repeated
    #[arg(long, value_name = "NAME")]
    pub case: Vec<String>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub junit: Option<PathBuf>,
    /// Run this many tests at once, and give the built-in executor this many threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Fail a test that would be skipped
    #[arg(long)]
    pub no_skip: bool,
}

#[derive(Parser, Clone, Default)]
pub struct RunFlags {
    /// Give a value to a buffer, an argument or a specialization constant; may be repeated.
    /// NAME is an id's name, an OpName, SET.BINDING, push, argN or specN, perhaps with a path such as `[2].colour`.
    /// VALUE is JSON, A..B, zeros:N, fill:N:VALUE, random:N:SEED, bits:0xHEX, &NAME or @FILE
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, help_heading = "Inputs")]
    pub set: Vec<(String, String)>,
    /// Give the type of the elements of a buffer that only an address leads to, such as f32, %Node or, with a stride, %Node:32; may be repeated
    #[arg(long, value_name = "NAME=TYPE", value_parser = pair, help_heading = "Inputs")]
    pub buffer: Vec<(String, String)>,
    /// The number of workgroups [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, help_heading = "Inputs")]
    pub groups: Option<Sizes>,
    /// The size of a workgroup, for a kernel that does not state it [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, help_heading = "Inputs")]
    pub local: Option<Sizes>,
    /// The entry point, if there are several
    #[arg(long, value_name = "NAME", help_heading = "Inputs")]
    pub entry: Option<String>,
    /// Link with this text or binary first; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Inputs")]
    pub link: Vec<PathBuf>,
    /// `builtin`, `driver`, or a device's number in --list-devices or a part of its name [default: $SPVASM_DEVICE, or else the built-in executor, and a driver for what that lacks]
    #[arg(long, help_heading = "Inputs")]
    pub device: Option<String>,
    /// The number of invocations in a subgroup. `all` runs each size, and fails if the results differ [default: 32, or a driver's own]
    #[arg(long, value_name = "N", value_parser = subgroup_size, help_heading = "Inputs")]
    pub subgroup_size: Option<SubgroupSize>,
    /// Write a buffer's raw bytes to a file, even if an --expect fails; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = pair, help_heading = "Outputs")]
    pub save: Vec<(String, String)>,
    /// Print the buffers, the watched values, the prints and the findings as one line of JSON
    #[arg(long, help_heading = "Outputs")]
    pub json: bool,
    /// Fail unless a buffer, or a part of one, ends with this value, in which _ stands for anything; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, help_heading = "Outputs")]
    pub expect: Vec<(String, String)>,
    /// Fail unless there is a finding with this code, such as data_race, which is then no error; may be repeated
    #[arg(long, value_name = "CODE", help_heading = "Outputs")]
    pub expect_finding: Vec<String>,
    /// How far a float may lie from the expected one, such as 0.001, 0.1% or 2ulp. It holds for integers only if no expected buffer has floats
    #[arg(long, value_name = "AMOUNT", help_heading = "Outputs")]
    pub tolerance: Option<Tolerance>,
    /// Show each value that an id takes, or that is stored through a pointer; may be repeated
    #[arg(long, value_name = "%ID", help_heading = "Looking inside")]
    pub watch: Vec<String>,
    /// Watch every value
    #[arg(long, help_heading = "Looking inside")]
    pub trace: bool,
    /// Watch and print only this global invocation id
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = global_id, help_heading = "Looking inside")]
    pub invocation: Option<[u32; 3]>,
    /// Run on both the built-in executor and a driver; fail if their buffers differ, and show the first value that does
    #[arg(long, help_heading = "Looking inside")]
    pub compare: bool,
    /// Run this many orders of the invocations, each with a seed of its own, and report the findings of all [default: 1]
    #[arg(long, value_name = "N", help_heading = "Looking inside")]
    pub schedules: Option<NonZeroU32>,
    /// The seed of the order in which invocations run, or of the first of --schedules [default: 0]
    #[arg(long, value_name = "N", help_heading = "Looking inside")]
    pub seed: Option<u64>,
    /// Look for no bad index, race, undefined value or other finding. --allow turns off one kind
    #[arg(long, help_heading = "Looking inside")]
    pub unchecked: bool,
    /// Stop the run after this long [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Looking inside")]
    pub timeout: Option<Duration>,
    /// Those of a comment. On the command line, `--allow` is among the flags for checking.
    #[arg(skip)]
    pub allow: Vec<Check>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SubgroupSize {
    Exactly(u32),
    All,
}

impl RunFlags {
    /// These flags, with `defaults` for those that are not given. Lists add up, and those of `defaults` come first.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            set: joined(defaults.set, self.set),
            buffer: joined(defaults.buffer, self.buffer),
            expect_finding: joined(defaults.expect_finding, self.expect_finding),
            subgroup_size: self.subgroup_size.or(defaults.subgroup_size),
            link: joined(defaults.link, self.link),
            save: joined(defaults.save, self.save),
            expect: joined(defaults.expect, self.expect),
            watch: joined(defaults.watch, self.watch),
            groups: self.groups.or(defaults.groups),
            local: self.local.or(defaults.local),
            entry: self.entry.or(defaults.entry),
            device: self.device.or(defaults.device),
            tolerance: self.tolerance.or(defaults.tolerance),
            invocation: self.invocation.or(defaults.invocation),
            timeout: self.timeout.or(defaults.timeout),
            schedules: self.schedules.or(defaults.schedules),
            seed: self.seed.or(defaults.seed),
            allow: joined(defaults.allow, self.allow),
            json: self.json || defaults.json,
            compare: self.compare || defaults.compare,
            trace: self.trace || defaults.trace,
            unchecked: self.unchecked || defaults.unchecked,
        }
    }
}

/// Appends to `first` in place, so that joining the flags of many comments takes linear time.
fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
    first.extend(second);
    first
}

/// Makes one argument of the `2 ulp` after a `--tolerance`, whose unit would otherwise be taken for a file.
pub fn join_ulps(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut joined = Vec::<OsString>::new();
    for argument in arguments {
        let is_unit = ["ulp", "ulps"].iter().any(|unit| argument.eq_ignore_ascii_case(unit));
        match &mut joined[..] {
            [.., flag, count] if is_unit && flag == "--tolerance" => count.push(argument),
            [.., count] if is_unit && count.as_encoded_bytes().starts_with(b"--tolerance=") => {
                count.push(argument)
            }
            _ => joined.push(argument),
        }
    }
    joined
}

fn subgroup_size(text: &str) -> Result<SubgroupSize, &'static str> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two()).map(SubgroupSize::Exactly);
    size.or((text == "all").then_some(SubgroupSize::All)).ok_or("expected a power of two, or `all`")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("expected a name, `=` and a value")
}

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let xyz = triple(text, 1).filter(|sizes| !sizes.contains(&0));
    let xyz = xyz.ok_or("expected one to three numbers above 0, with commas between them")?;
    Ok(Sizes { xyz, dimensions: text.split(',').count() as u32 })
}

fn global_id(text: &str) -> Result<[u32; 3], &'static str> {
    triple(text, 0).ok_or("expected one to three numbers, with commas between them")
}

fn triple(text: &str, default: u32) -> Option<[u32; 3]> {
    let mut triple = [default; 3];
    for (axis, number) in text.split(',').enumerate() {
        *triple.get_mut(axis)? = number.trim().parse().ok()?;
    }
    Some(triple)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}
