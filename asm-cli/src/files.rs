//! Reads inputs, and writes outputs so that a failure loses nothing.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memmap2::MmapMut;

const WORTH_HUGE_PAGES: usize = 2 << 20;

pub struct FileError {
    action: String,
    cause: io::Error,
}

/// Writes an output. It is told whether that is a terminal.
pub trait Produce: FnOnce(&mut dyn Write, bool) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write, bool) -> io::Result<()>> Produce for F {}

impl FileError {
    pub fn is_closed_pipe(&self) -> bool {
        self.cause.kind() == io::ErrorKind::BrokenPipe
    }

    pub fn is_too_large(&self) -> bool {
        self.cause.kind() == io::ErrorKind::FileTooLarge
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {}: {}", self.action, self.cause)
    }
}

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What diagnostics call an input.
pub fn name(path: &Path) -> String {
    if is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// The folder of a bare name is `.`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// The bytes of an input.
pub enum Contents {
    Plain(Vec<u8>),
    /// Anonymous memory, and how much of it is filled.
    Mapped(MmapMut, usize),
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Mapped(memory, length) => &memory[..*length],
        }
    }
}

/// UTF-16 with a byte order mark becomes UTF-8. Any other bytes stay as they are.
///
/// `room` is what is left of the limit on all inputs together. A file that is known to be larger is not read.
pub fn read(path: &Path, room: usize) -> Result<Contents, FileError> {
    read_with(path, |source, expected| read_decoded(source, expected, room))
}

/// The bytes as they are, whatever they start with.
pub fn read_raw(path: &Path, room: u64) -> Result<Vec<u8>, FileError> {
    read_with(path, |source, expected| {
        let mut bytes = Vec::new();
        let size =
            if expected > room { expected } else { source.take(room + 1).read_to_end(&mut bytes)? as u64 };
        if size > room { Err(too_large()) } else { Ok(bytes) }
    })
}

/// `read` is told the size of a file, and 0 for standard input.
fn read_with<T>(path: &Path, read: impl FnOnce(&mut dyn Read, u64) -> io::Result<T>) -> Result<T, FileError> {
    let contents = match is_standard(path) {
        true => read(&mut io::stdin().lock(), 0),
        false => File::open(path).and_then(|file| read(&mut &file, file.metadata()?.len())),
    };
    contents.map_err(|cause| FileError { action: format!("read {}", name(path)), cause })
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB")
}

fn read_decoded(source: &mut dyn Read, expected: u64, room: usize) -> io::Result<Contents> {
    let expected = usize::try_from(expected).ok().filter(|&size| size <= room).ok_or_else(too_large)?;
    let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source).take(room as u64 + 1);
    let contents = if expected < WORTH_HUGE_PAGES {
        let mut bytes = Vec::with_capacity(expected + 1);
        decoded.read_to_end(&mut bytes)?;
        Contents::Plain(bytes)
    } else {
        read_into_huge_pages(&mut decoded, expected)?
    };
    if contents.as_ref().len() > room { Err(too_large()) } else { Ok(contents) }
}

/// Page faults would otherwise be a fifth of the time that a large file takes.
fn read_into_huge_pages(source: &mut impl Read, expected: usize) -> io::Result<Contents> {
    // UTF-16 grows by half at most. Pages that are never touched cost nothing.
    let mut memory = MmapMut::map_anon(expected + expected / 2 + 4)?;
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    let mut length = 0;
    while length < memory.len() {
        match source.read(&mut memory[length..])? {
            0 => return Ok(Contents::Mapped(memory, length)),
            count => length += count,
        }
    }
    Err(io::Error::other("it grew while it was being read"))
}

/// A regular file is replaced only once `produce` has written all of it.
pub fn write(path: &Path, produce: impl Produce) -> Result<(), FileError> {
    let (shown, written) = match is_standard(path) {
        true => ("standard output".into(), write_stream(&mut io::stdout().lock(), produce)),
        false => (path.display().to_string(), write_file(path, produce)),
    };
    written.map_err(|cause| FileError { action: format!("write {shown}"), cause })
}

fn write_stream(out: &mut (impl Write + IsTerminal), produce: impl Produce) -> io::Result<()> {
    let is_terminal = out.is_terminal();
    produce(out, is_terminal)?;
    out.flush()
}

fn write_file(path: &Path, produce: impl Produce) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A device, a pipe or an open descriptor such as /dev/stdout cannot be replaced, only written.
    let Some(target) = through_links(path).filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return write_stream(&mut File::create(path)?, produce);
    };
    if old.is_some() {
        // Renaming would get past a read-only file's protection.
        File::options().write(true).open(&target)?;
    }
    let folder = folder_of(&target);
    let mut temporary =
        tempfile::Builder::new().prefix(".spvasm-").make_in(folder, |name| File::create_new(name))?;
    write_stream(temporary.as_file_mut(), produce)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.persist(target).map(drop).map_err(|error| error.error)
}

/// The file that a path leads to, whether or not it exists. `None` for a descriptor or a loop of links.
fn through_links(path: &Path) -> Option<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain: Vec<_> = std::iter::successors(Some(path.to_owned()), next).take(41).collect();
    let is_descriptor = chain.iter().any(|step| step.starts_with("/dev/fd") || step.starts_with("/proc"));
    chain.last().filter(|_| chain.len() <= 40 && !is_descriptor).cloned()
}
