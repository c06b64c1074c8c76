//! The built-in executor beside Oclgrind and a driver, as whole processes: `cargo bench -p spirv-asm-cli --bench executor`.
//! It needs Linux, two cores, `taskset`, GNU `time`, a Vulkan driver, and two variables:
//!
//! - `SPIRV_ASM_KERNELS` is a folder, absolute or from the workspace's root, with a `K.spvasm` for each of Oclgrind's `K.sim`.
//! - `SPIRV_ASM_OCLGRIND` is the command that runs a `.sim` file, and takes flags before it. It is started in that folder.

#[path = "support/process.rs"]
mod process;

use std::path::Path;
use std::{env, fs};

use process::{median, memory, time};

/// The commands of a comparison take this many turns, which spreads other load over both.
const CPU_TURNS: usize = 3;
const WALL_TURNS: usize = 41;

/// One in which starting the process counts for little.
const LONG_RUN: &str =
    "spvasm run examples/halvings.spvasm --device builtin --no-expect --set data=0..4000000 --groups 1000000";

/// The unit of the times in `/proc`, which Linux calls `USER_HZ`.
const TICKS_PER_SECOND: f64 = 100.0;
/// A command is repeated until it has used this much. User and system time are each rounded to a tick, so the error is below 1%.
const LEAST_TICKS: u64 = 200;

fn wall_seconds(folder: &Path, command: &str) -> f64 {
    let (seconds, succeeded) = time(folder, command);
    assert!(succeeded, "`{command}` failed");
    seconds
}

/// The user and system time of all children that have ended: `cutime` and `cstime` in proc_pid_stat(5).
fn ticks_of_children() -> u64 {
    let stat = fs::read_to_string("/proc/self/stat").expect("Linux has /proc");
    // They are the 16th and 17th fields. The second is the program's name in parentheses, which may have spaces.
    let (_, from_third) = stat.rsplit_once(") ").unwrap();
    from_third.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

/// The mean user and system time of a run.
fn cpu_seconds(folder: &Path, command: &str) -> f64 {
    let before = ticks_of_children();
    let mut runs = 0;
    loop {
        wall_seconds(folder, command);
        runs += 1;
        let ticks = ticks_of_children() - before;
        if ticks >= LEAST_TICKS {
            return ticks as f64 / TICKS_PER_SECOND / f64::from(runs);
        }
    }
}

/// The median of each command, in milliseconds.
fn compare(folder: &Path, commands: [&str; 2], turns: usize, seconds: fn(&Path, &str) -> f64) -> [f64; 2] {
    let times = Vec::from_iter((0..turns).map(|_| commands.map(|command| seconds(folder, command))));
    [0, 1].map(|side| 1000.0 * median(times.iter().map(|pair| pair[side])))
}

/// The names of the kernels that have both files, in order.
fn kernels_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let files = entries.map(|entry| entry.unwrap().file_name());
    let mut names =
        Vec::from_iter(files.filter_map(|file| Some(file.to_str()?.strip_suffix(".sim")?.to_owned())));
    names.retain(|name| folder.join(format!("{name}.spvasm")).exists());
    names.sort();
    assert!(!names.is_empty(), "{} has no `.sim` file with a `.spvasm`", folder.display());
    names
}

fn compare_cores(folder: &Path, name: &str, command: &str) {
    let pinned = ["0", "0,1"].map(|cores| format!("taskset -c {cores} {command}"));
    let [one, two] = compare(folder, [&pinned[0], &pinned[1]], WALL_TURNS, wall_seconds);
    println!(
        "{name:12}  wall time  {one:7.1} ms on one core, {two:7.1} ms on two:    {:6.2} times as fast",
        one / two
    );
}

/// With every detector, on one core.
fn compare_sizes(root: &Path, file: &str, flags: impl Fn(u32) -> String) {
    let runs = [100_000, 1_000_000]
        .map(|count| format!("spvasm run {file} --device builtin --no-expect --jobs 1 {}", flags(count)));
    let [small, large] = compare(root, [&runs[0], &runs[1]], CPU_TURNS, cpu_seconds);
    println!(
        "{file}  CPU time {small:7.1} ms, and {large:7.1} ms for ten times the invocations: {:.1} times as long",
        large / small
    );
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folder = root.join(env::var_os("SPIRV_ASM_KERNELS").expect("SPIRV_ASM_KERNELS is set"));
    let oclgrind = env::var("SPIRV_ASM_OCLGRIND").expect("SPIRV_ASM_OCLGRIND is set");
    for name in kernels_in(&folder) {
        let run = format!("spvasm run {name}.spvasm --device builtin");
        for (mode, their_flags, our_flags) in
            [("no detector", "", " --unchecked"), ("all detectors", " --data-races --uninitialized", "")]
        {
            let commands = [format!("{oclgrind}{their_flags} {name}.sim"), format!("{run}{our_flags}")];
            let [theirs, ours] = compare(&folder, [&commands[0], &commands[1]], CPU_TURNS, cpu_seconds);
            let [their_memory, our_memory] = commands.map(|command| memory(&folder, &command));
            println!(
                "{name:12}  {mode:13}  CPU time {theirs:7.1} ms in Oclgrind, {ours:5.1} ms built in: {:6.1} times as fast; {their_memory:.0} and {our_memory:.0} MiB",
                theirs / ours
            );
        }
        compare_cores(&folder, &name, &run);
    }
    compare_sizes(root, "examples/halvings.spvasm", |count| {
        format!("--set data=0..{count} --groups {}", count / 4)
    });
    compare_sizes(root, "docs/findings/reverse.spvasm", |count| {
        format!("--set data=zeros:4 --groups {} --expect-finding data_race", count / 4)
    });
    compare_cores(root, "halvings, 4M", LONG_RUN);
    let runs =
        ["driver", "builtin"].map(|device| format!("spvasm run examples/halvings.spvasm --device {device}"));
    let [driver, ours] = compare(root, [&runs[0], &runs[1]], WALL_TURNS, wall_seconds);
    println!(
        "{:12}  wall time  {driver:7.1} ms on a driver, {ours:7.1} ms built in:  {:6.2} times as fast",
        "halvings",
        driver / ours
    );
}
