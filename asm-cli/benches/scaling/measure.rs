//! Measures one run of `spvasm`. Processor time depends less than wall time on what else the machine does.

use std::fs;
use std::path::Path;
use std::process::Command;

/// A run that goes astray is stopped after 10 seconds or at 4 GiB. The shell's clock is finer than that of GNU `time`.
const SCRIPT: &str = "ulimit -t 10 -v 4194304; TIMEFORMAT='%3U %3S'; \
    time command time --quiet --format %M --output peak \"$0\" > /dev/null 2> errors";

pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
    /// The start of the first error, which shows how far the command has come.
    pub error: String,
}

impl Cost {
    /// The shell reads `command`, so it may have patterns and redirections.
    pub fn of(folder: &Path, command: &str) -> Self {
        let mut shell = Command::new("bash");
        shell.current_dir(folder).env("LC_ALL", "C");
        if command.contains("--device none") {
            // Loading a driver would take longer than the smaller input.
            shell.envs([("VK_ICD_FILENAMES", "none"), ("OCL_ICD_VENDORS", "none")]);
        }
        let script = format!("{SCRIPT} {command}");
        let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_spvasm")]).output().expect("bash runs");
        let sum = |text: &[u8]| -> f64 {
            String::from_utf8_lossy(text).split_whitespace().map(|it| it.parse::<f64>().unwrap()).sum()
        };
        let errors = fs::read(folder.join("errors")).unwrap();
        let errors = String::from_utf8_lossy(&errors);
        let first = errors.lines().find(|line| line.starts_with("error")).unwrap_or_default();
        Self {
            seconds: sum(&output.stderr),
            mebibytes: sum(&fs::read(folder.join("peak")).unwrap()) / 1024.0,
            error: match output.status.code() {
                Some(0..=2) => first.chars().take(60).collect(),
                _ => format!("CRASHED OR STOPPED, {}", output.status),
            },
        }
    }

    pub fn min(self, other: Self) -> Self {
        if other.seconds < self.seconds { other } else { self }
    }
}
