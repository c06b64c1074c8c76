//! Runs a command line in a folder and measures it. `spvasm` stands for the program just built.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split(' ').map(|word| if word == "spvasm" { env!("CARGO_BIN_EXE_spvasm") } else { word })
}

/// The wall time, and whether the command succeeded.
pub fn time(folder: &Path, command: &str) -> (f64, bool) {
    let mut words = words(command);
    let mut process = Command::new(words.next().unwrap());
    process.current_dir(folder).args(words).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let status = process.status().unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
    // The reference tools have more codes for refusing an input.
    let has_ended_well = status.code().is_some_and(|code| code <= 1 || command.starts_with("spirv-"));
    assert!(has_ended_well, "`{command}` ended with {status}");
    (start.elapsed().as_secs_f64(), status.success())
}

/// The peak resident memory in MiB, from GNU `time`.
pub fn memory(folder: &Path, command: &str) -> f64 {
    let peak = tempfile::NamedTempFile::new().unwrap();
    time(folder, &format!("time --quiet --format %M --output {} {command}", peak.path().display()));
    fs::read_to_string(peak).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

pub fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times: Vec<_> = times.collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
