//! Keeps the driver in a process of its own, where a crash or an endless loop cannot take the caller with it.
//!
//! The request goes to the child's standard input. Drivers print too, so on its standard output the reply
//! follows a marker.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::{self, ChildStdout, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::{Reply, Request};
use crate::error::{Failure, failure};

/// The argument that makes `spvasm` act as the child. It has the version in it, so another version refuses it.
pub const DRIVER_PROCESS_FLAG: &str = concat!("--driver-process-", env!("CARGO_PKG_VERSION"));

const MARKER: &[u8] = b"\0\x01spvasm reply\x01\0\n";

/// The most bytes of a driver's output that are kept. A failure shows only its last lines.
const BYTES_KEPT: usize = 16 << 20;
const LINES_SHOWN: usize = 12;

/// A program that the driver has started may outlive it and keep the pipe open.
const WAIT_FOR_END: Duration = Duration::from_millis(500);

/// How the child is started.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// The path of `spvasm`.
    pub program: PathBuf,
    /// The time for loading the driver, compiling and running.
    pub timeout: Duration,
}

/// The lines that a driver has printed.
#[derive(Default)]
pub(crate) struct DriverOutput {
    pub output: Vec<String>,
    pub errors: Vec<String>,
}

impl Isolation {
    pub(super) fn ask(&self, request: Request) -> Result<(Reply, DriverOutput), Failure> {
        let mut command = Command::new(&self.program);
        command.arg(DRIVER_PROCESS_FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let cannot_start =
            |error| failure!("cannot start {} for the driver: {error}", self.program.display());
        let mut child = command.spawn().map_err(cannot_start)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.expect("the pipes were asked for");

        // The child ends when its standard input closes. The thread returns that pipe, so `_input` holds it open.
        let _input = thread::spawn(move || {
            let mut writer = BufWriter::new(&mut stdin);
            // A child that has died shows in the reply.
            let _ = (rmp_serde::encode::write(&mut writer, &request), writer.flush());
            drop(writer);
            stdin
        });
        let errors = in_background(move || read_lines(&mut BufReader::new(stderr)).0);
        let answer = in_background(move || read_reply(stdout)).recv_timeout(self.timeout);
        // What a driver has printed through C's buffered output arrives only as the child exits.
        let answer = answer.map(|(reply, mut output, mut rest)| {
            let late = in_background(move || read_lines(&mut rest).0);
            output.extend(late.recv_timeout(WAIT_FOR_END).unwrap_or_default());
            (reply, output)
        });
        let _ = child.kill();
        let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let errors = errors.recv_timeout(WAIT_FOR_END).unwrap_or_default();

        let failure = match answer {
            Ok((Some(Ok(reply)), output)) => return Ok((reply, DriverOutput { output, errors })),
            Ok((Some(Err(failure)), _)) => failure,
            Err(RecvTimeoutError::Timeout) => failure!("the run has timed out after {} s", self.timeout.as_secs_f64())
                .note("a loop may be endless; if it is only slow, or slow to compile, raise `--timeout`"),
            Ok((None, _)) | Err(RecvTimeoutError::Disconnected) => failure!("the driver has crashed ({status})")
                .note("the module may reach outside its memory, or break a rule that only `spvasm check --validate` finds"),
        };
        let last = &errors[errors.len().saturating_sub(LINES_SHOWN)..];
        Err(failure.notes(last.iter().map(|line| format!("the driver says: {}", line.trim_end()))))
    }
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    receiver
}

/// Also returns the lines before it, and the rest of the output.
fn read_reply(stdout: ChildStdout) -> (Option<Result<Reply, Failure>>, Vec<String>, BufReader<ChildStdout>) {
    let mut reader = BufReader::new(stdout);
    let (lines, has_marker) = read_lines(&mut reader);
    (has_marker.then(|| rmp_serde::from_read(&mut reader).ok()).flatten(), lines, reader)
}

/// Reads up to the end or to the marker. Also returns whether it found the marker.
fn read_lines(reader: &mut impl BufRead) -> (Vec<String>, bool) {
    let mut lines = Vec::<String>::new();
    let mut total = 0;
    loop {
        let mut line = Vec::new();
        let has_ended = !matches!(reader.take(BYTES_KEPT as u64).read_until(b'\n', &mut line), Ok(1..));
        if has_ended || line == MARKER {
            // The marker comes after a line break of its own.
            if !has_ended
                && total <= BYTES_KEPT
                && let Some(mut last) = lines.pop()
            {
                last.pop();
                lines.extend((!last.is_empty()).then_some(last));
            }
            lines.extend((total > BYTES_KEPT).then(|| format!("... and {} more bytes", total - BYTES_KEPT)));
            return (lines, !has_ended);
        }
        total += line.len();
        lines.extend((total <= BYTES_KEPT).then(|| String::from_utf8_lossy(&line).into_owned()));
    }
}

/// The child's `main`: reads one request, serves it, and writes the reply.
pub fn serve_parent() -> ExitCode {
    let Ok(request) = rmp_serde::from_read::<_, Request>(io::stdin().lock()) else {
        return ExitCode::FAILURE;
    };
    // If the parent is killed, nobody else would stop an endless loop. A driver's exit handlers would wait for that loop.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin().lock(), &mut io::sink());
        process::abort();
    });
    let reply = request.serve();
    let mut out = BufWriter::new(io::stdout().lock());
    let written = out.write_all(&[b"\n", MARKER].concat()).is_ok()
        && rmp_serde::encode::write(&mut out, &reply).is_ok();
    if written && out.flush().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
