//! Writes an output to wherever its path leads.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::replace::replace;
use super::{FileError, MAX_LINKS, is_standard, system};
use crate::report::{Reported, Reporter};

/// Writes an output's contents. The second argument says whether the output is a terminal.
pub trait Produce: FnOnce(&mut dyn Write, bool) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write, bool) -> io::Result<()>> Produce for F {}

/// Where the path of an output leads.
pub enum Sink {
    StandardOutput,
    StandardError,
    /// Another open descriptor, such as `/dev/fd/3`.
    Descriptor,
    /// A device or a pipe.
    Device,
    /// A regular file, which need not exist yet. The path is the end of any chain of symbolic links.
    File(PathBuf),
}

impl Sink {
    pub fn of(path: &Path) -> Self {
        if is_standard(path) {
            return Self::StandardOutput;
        }
        let mut step = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(descriptor) = Self::descriptor(&step) {
                return descriptor;
            }
            // Reading a link opens its path on Windows, which would use up a pipe's connection.
            if cfg!(windows) && system::is_device(&step) {
                break;
            }
            let Ok(target) = fs::read_link(&step) else { break };
            step.pop();
            step.push(target);
        }
        if system::is_device(path) { Self::Device } else { Self::File(step) }
    }

    fn descriptor(path: &Path) -> Option<Self> {
        let folder = path.parent()?;
        let is_own = folder == Path::new("/dev/fd") || folder == Path::new("/proc/self/fd");
        match path.file_name()?.to_str()? {
            "1" if is_own => Some(Self::StandardOutput),
            "2" if is_own => Some(Self::StandardError),
            _ if is_own || folder.starts_with("/proc") && folder.ends_with("fd") => Some(Self::Descriptor),
            _ => None,
        }
    }
}

/// A regular file is replaced only once `produce` has written all of it.
pub fn write(path: &Path, produce: impl Produce) -> Result<(), FileError> {
    let written = match Sink::of(path) {
        Sink::StandardOutput => write_stream(&mut io::stdout().lock(), produce),
        Sink::StandardError => write_stream(&mut io::stderr().lock(), produce),
        // Linux opens a descriptor's file anew at offset 0, which would overwrite what it holds after `>>`.
        Sink::Descriptor => {
            File::options().append(true).open(path).and_then(|mut file| write_stream(&mut file, produce))
        }
        Sink::Device => {
            File::options().write(true).open(path).and_then(|mut file| write_stream(&mut file, produce))
        }
        Sink::File(target) => replace(&target, |file| write_stream(file, produce)),
    };
    written.map_err(|cause| FileError { action: format!("write {}", output_name(path)), cause })
}

/// Writes to standard output through a buffer. A closed pipe is no error: the reader has seen enough.
pub fn print(reporter: Reporter, produce: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<(), Reported> {
    let buffered = |out: &mut dyn Write, _| {
        let mut out = BufWriter::new(out);
        produce(&mut out).and_then(|()| out.flush())
    };
    match write("-".as_ref(), buffered) {
        Err(error) if !error.is_closed_pipe() => Err(reporter.error(error)),
        _ => Ok(()),
    }
}

/// What messages call an output.
pub fn output_name(path: &Path) -> String {
    if is_standard(path) { "standard output".into() } else { path.display().to_string() }
}

fn write_stream(out: &mut (impl Write + IsTerminal), produce: impl Produce) -> io::Result<()> {
    let is_terminal = out.is_terminal();
    produce(out, is_terminal)?;
    out.flush()
}
