//! The parent's side of a driver's process: starting it, talking to it within a deadline, and keeping it for the next run.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::child::{DRIVER_PROCESS_FLAG, MARKER, Reply, Request, WAIT_FOR_END};
use super::{Description, Device, DriverOutput, Job};
use crate::error::{Failure, FailureKind, failure, timed_out};
use crate::program::Api;

/// The most bytes of each stream of a driver that a run keeps. A failure shows only its last lines.
const BYTES_KEPT: usize = 16 << 20;
const LINES_SHOWN: usize = 12;

/// How a driver's process is started. Its clones share the processes that are idle.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// The path of `spvasm`.
    program: PathBuf,
    /// The time for loading the driver, compiling and running.
    pub timeout: Duration,
    idle: Arc<Mutex<Vec<Process>>>,
}

impl Isolation {
    /// `program` is the path of `spvasm`.
    pub fn new(program: PathBuf, timeout: Duration) -> Self {
        Self { program, timeout, idle: Arc::default() }
    }

    /// A line for each device, in the order of their numbers.
    pub fn list_devices(&self, api: Api) -> Result<Vec<String>, Failure> {
        Ok(self.connect(false)?.ask(Request::List(api))?.lines)
    }

    /// The same, with a process that no other run has used.
    pub(crate) fn alone(&self) -> Self {
        Self::new(self.program.clone(), self.timeout)
    }

    pub(crate) fn open(&self, job: Job) -> Result<Box<dyn Device + '_>, Failure> {
        // On a CPU, a stray pointer could damage the process for a later run. Only descriptors are held to their buffers.
        let is_shared = job.api == Api::Vulkan && job.buffers.iter().all(|buffer| !buffer.has_address);
        let mut connection = self.connect(is_shared)?;
        match connection.ask(Request::Open(Box::new(job))) {
            Ok(Reply { opened, .. }) => Ok(Box::new(Connection { opened, ..connection })),
            Err(failure) if failure.kind == FailureKind::Unsupported => {
                connection.release();
                Err(failure)
            }
            Err(failure) => Err(failure),
        }
    }

    fn timed_out(&self) -> Failure {
        timed_out(self.timeout)
            .note("a loop may be endless; if it is only slow, or slow to compile, raise `--timeout`")
    }

    fn connect(&self, is_shared: bool) -> Result<Connection<'_>, Failure> {
        let idle = if is_shared { self.idle().pop() } else { None };
        Ok(Connection {
            isolation: self,
            was_used: idle.is_some(),
            process: idle.map_or_else(|| Process::start(self), Ok)?,
            is_shared,
            opened: Description::default(),
            started: Instant::now(),
            output: Lines::default(),
            errors: Lines::default(),
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A child, with a thread for each of its pipes, since any of them may block for ever.
#[derive(Debug)]
struct Process {
    child: Child,
    requests: Sender<Request>,
    /// Each reply comes with what was printed before it. `None` if the child has ended instead.
    replies: Receiver<(Option<Result<Reply, Failure>>, Lines)>,
    errors: Receiver<Lines>,
}

impl Process {
    fn start(Isolation { program, .. }: &Isolation) -> Result<Self, Failure> {
        let mut command = Command::new(program);
        command.arg(DRIVER_PROCESS_FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let cannot_start = |error| failure!("cannot start {} for the driver: {error}", program.display());
        let mut child = command.spawn().map_err(cannot_start)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("the pipes were asked for");

        let (requests, to_send) = mpsc::channel();
        thread::spawn(move || {
            let mut writer = BufWriter::new(stdin);
            for request in to_send {
                // A child that has died shows in the reply.
                let _ = (rmp_serde::encode::write(&mut writer, &request), writer.flush());
            }
        });
        let replies = read_in_background(stdout, |reader, lines, has_marker| {
            (has_marker.then(|| rmp_serde::from_read(reader).ok()).flatten(), lines)
        });
        let errors = read_in_background(stderr, |_, lines, _| lines);
        Ok(Self { child, requests, replies, errors })
    }
}

/// The child gets a moment to end by itself, in which a driver writes its cache.
impl Drop for Process {
    fn drop(&mut self) {
        self.requests = mpsc::channel().0;
        let _ = self.replies.recv_timeout(WAIT_FOR_END);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A process for the length of one run.
struct Connection<'i> {
    isolation: &'i Isolation,
    process: Process,
    /// Whether an earlier run has had the process, and whether a later one may.
    was_used: bool,
    is_shared: bool,
    opened: Description,
    started: Instant,
    output: Lines,
    errors: Lines,
}

impl Connection<'_> {
    fn ask(&mut self, request: Request) -> Result<Reply, Failure> {
        let process = &mut self.process;
        let _ = process.requests.send(request);
        let time_left = self.isolation.timeout.saturating_sub(self.started.elapsed());
        let answer = match process.replies.recv_timeout(time_left) {
            Ok((Some(answer), printed)) => {
                self.output.append(printed);
                answer
            }
            Err(RecvTimeoutError::Timeout) => {
                let _ = process.child.kill();
                Err(self.isolation.timed_out())
            }
            Ok((None, _)) | Err(RecvTimeoutError::Disconnected) => Err(self.crash()),
        };
        // A program that the driver has started may outlive it and keep the pipe open.
        self.errors.append(self.process.errors.recv_timeout(WAIT_FOR_END).unwrap_or_default());
        answer.map_err(|failure| {
            let lines = mem::take(&mut self.errors).finish();
            let last = &lines[lines.len().saturating_sub(LINES_SHOWN)..];
            failure.notes(last.iter().map(|line| format!("the driver says: {}", line.trim_end())))
        })
    }

    fn crash(&mut self) -> Failure {
        let child = &mut self.process.child;
        let _ = child.kill();
        let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        failure!("the driver has crashed ({status})")
            .note("the module may reach outside its memory, or break a rule that only `spvasm check --validate` finds")
            .of_kind(if self.was_used { FailureKind::CrashInUsedProcess } else { FailureKind::Other })
    }

    /// Leaves the process to the next run.
    fn release(self) {
        if self.is_shared {
            self.isolation.idle().push(self.process);
        }
    }
}

impl Device for Connection<'_> {
    fn description(&self) -> Description {
        self.opened.clone()
    }

    fn address(&mut self, buffer: usize) -> Result<u64, Failure> {
        Ok(self.ask(Request::Address { buffer })?.address)
    }

    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.ask(Request::Write { buffer, offset, bytes: bytes.to_vec().into() }).map(drop)
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        Ok(self.ask(Request::Read { buffer, range })?.bytes)
    }

    fn dispatch(&mut self, pipeline: usize, groups: [u32; 3]) -> Result<(), Failure> {
        self.ask(Request::Dispatch { pipeline, groups }).map(drop)
    }

    fn close(mut self: Box<Self>) -> Result<DriverOutput, Failure> {
        self.ask(Request::Close)?;
        let output = mem::take(&mut self.output).finish();
        let errors = mem::take(&mut self.errors).finish();
        self.release();
        Ok(DriverOutput { output, errors })
    }
}

/// Sends what `make` gives for the lines before each marker, and at last for those before the end of the pipe.
fn read_in_background<P: Read + Send + 'static, T: Send + 'static>(
    pipe: P,
    make: fn(&mut BufReader<P>, Lines, bool) -> T,
) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut reader = BufReader::new(pipe);
        loop {
            let (lines, has_marker) = Lines::read(&mut reader);
            if sender.send(make(&mut reader, lines, has_marker)).is_err() || !has_marker {
                return;
            }
        }
    });
    receiver
}

/// The first [`BYTES_KEPT`] of what was printed.
#[derive(Debug, Default)]
struct Lines {
    kept: Vec<u8>,
    omitted_bytes: usize,
}

impl Lines {
    /// Reads up to the end or to the marker. Also returns whether it found the marker.
    fn read(reader: &mut impl BufRead) -> (Self, bool) {
        let mut lines = Self::default();
        loop {
            let mut line = Vec::new();
            if !matches!(reader.take(BYTES_KEPT as u64).read_until(b'\n', &mut line), Ok(1..)) {
                return (lines, false);
            }
            if line == MARKER {
                // The line break before the marker is not the driver's.
                match lines.omitted_bytes {
                    0 => _ = lines.kept.pop(),
                    _ => lines.omitted_bytes -= 1,
                }
                return (lines, true);
            }
            lines.append(Self { kept: line, omitted_bytes: 0 });
        }
    }

    fn append(&mut self, later: Self) {
        let taken = later.kept.len().min(BYTES_KEPT - self.kept.len());
        self.kept.extend_from_slice(&later.kept[..taken]);
        self.omitted_bytes += later.kept.len() - taken + later.omitted_bytes;
    }

    fn finish(self) -> Vec<String> {
        let mut lines =
            Vec::from_iter(String::from_utf8_lossy(&self.kept).split_inclusive('\n').map(String::from));
        lines.extend((self.omitted_bytes > 0).then(|| format!("... and {} more bytes", self.omitted_bytes)));
        lines
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver, and `spvasm` built in the same profile"]
fn an_open_device_has_the_name_and_the_subgroup_size_that_are_listed() {
    let spvasm = std::env::current_exe().unwrap().parent().unwrap().with_file_name("spvasm");
    let isolation = Isolation::new(spvasm, Duration::from_secs(300));
    let listed_and_opened = |api| {
        let job = Job {
            api,
            device: Some("0".into()),
            requirements: Vec::new(),
            accepts_caveats: false,
            buffers: Vec::new(),
            pipelines: Vec::new(),
        };
        let device = isolation.open(job).unwrap().description();
        (isolation.list_devices(api).unwrap().remove(0), device.name, device.subgroup_size)
    };
    let (listed, name, size) = listed_and_opened(Api::Vulkan);
    let (start, sizes) = listed.split_once(", subgroups of").unwrap();
    assert_eq!(name, format!("{start})"));
    assert!(sizes.ends_with(&format!(" {})", size.unwrap())), "{listed}");

    let (listed, name, size) = listed_and_opened(Api::OpenCl);
    assert_eq!((name, size), (listed, None));
}
