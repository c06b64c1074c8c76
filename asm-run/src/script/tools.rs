//! Calls `glslang` and `spirv-opt`, which turn files into a binary module.

use std::collections::HashMap;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;
use std::{fs, thread};

use crate::error::{Failure, FailureKind, failure};

/// The most bytes of a tool's messages that are read.
const MESSAGE_BYTES: u64 = 1 << 20;

/// The start of the names of a call's files, which a number follows. A message or a module may show them.
pub(super) const FILE_PREFIX: &str = "spvasm-source-";

/// Remembers what the compilers have given, since the scripts of a suite often share a shader.
#[derive(Default)]
pub struct Tools {
    results: Mutex<HashMap<Call, Arc<OnceLock<Called>>>>,
}

/// What a call has given. It is a failure if the tool is missing or has timed out.
pub(super) type Called = Result<Answer, Failure>;

#[derive(Clone)]
pub(super) enum Answer {
    Binary(Vec<u8>),
    /// What the tool has printed as it refused its input.
    Refusal(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub program: &'static str,
    pub flags: Vec<String>,
    /// They are written to a new directory. The tool is given the first, which may include the others.
    pub files: Vec<Vec<u8>>,
}

impl Tools {
    pub(super) fn call(&self, call: Call, timeout: Duration) -> Called {
        let result = self
            .results
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(call.clone())
            .or_default()
            .clone();
        let program = call.program;
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::Unsupported => failure!("this shader needs `{program}`, which is not on PATH")
                .of_kind(FailureKind::Unsupported),
            io::ErrorKind::TimedOut => {
                failure!("`{program}` has timed out after {} s", timeout.as_secs_f64())
                    .note("a file may include itself; if it is only slow, raise `--timeout`")
            }
            _ => failure!("cannot run `{program}`: {error}"),
        };
        result.get_or_init(|| call.run(timeout).map_err(explain)).clone()
    }
}

impl Call {
    fn run(&self, timeout: Duration) -> io::Result<Answer> {
        let directory = tempfile::tempdir()?;
        let path_of = |number: usize| directory.path().join(format!("{FILE_PREFIX}{number}"));
        for (number, contents) in self.files.iter().enumerate() {
            fs::write(path_of(number), contents)?;
        }
        let output = directory.path().join("out.spv");
        let (messages, pipe) = io::pipe()?;
        let mut command = Command::new(self.program);
        command.args(&self.flags).arg("-o").arg(&output).arg(path_of(0));
        let started = command.stdin(Stdio::null()).stdout(pipe.try_clone()?).stderr(pipe).spawn();
        // The pipe ends only once this process has closed its copies too.
        drop(command);
        let mut child = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::ErrorKind::Unsupported.into(),
            _ => error,
        })?;

        let (sender, printed) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = (&messages).take(MESSAGE_BYTES).read_to_end(&mut bytes);
            let _ = io::copy(&mut &messages, &mut io::sink());
            sender.send(bytes)
        });
        let Ok(printed) = printed.recv_timeout(timeout) else {
            child.kill()?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        };
        let status = child.wait()?;
        if status.success() && output.exists() {
            return Ok(Answer::Binary(fs::read(output)?));
        }
        let in_directory = path_of(0).with_file_name("").to_string_lossy().into_owned();
        let printed = String::from_utf8_lossy(&printed).replace(&in_directory, "");
        Ok(Answer::Refusal(if printed.trim().is_empty() {
            format!("it ended with {status}")
        } else {
            printed
        }))
    }
}
