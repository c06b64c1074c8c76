//! Reads a whole input, up to a limit.
//!
//! It asks for no huge pages. They save a little where the system has them at hand, but a virtual machine that has
//! handed its free memory back to its host takes several times as long to fill them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::encoding::Encoding;
use super::{FileError, is_standard, name};

/// UTF-16 with a byte order mark becomes UTF-8. Any other bytes stay as they are.
///
/// `room` is what is left of the limit on all inputs together. A file that is known to be larger is not read.
pub fn read(path: &Path, room: usize) -> Result<Vec<u8>, FileError> {
    read_with_encoding(path, room).map(|(bytes, _)| bytes)
}

/// As [`read`], for a caller that writes the text back.
pub fn read_with_encoding(path: &Path, room: usize) -> Result<(Vec<u8>, Encoding), FileError> {
    let stored = read_raw(path, room as u64)?;
    let (bytes, encoding) = Encoding::decode(stored).map_err(|cause| read_error(path, cause))?;
    if bytes.len() > room { Err(read_error(path, too_large())) } else { Ok((bytes, encoding)) }
}

/// The bytes as they are, whatever they start with.
pub fn read_raw(path: &Path, room: u64) -> Result<Vec<u8>, FileError> {
    let bytes = match is_standard(path) {
        true => read_on(Vec::new(), io::stdin().lock(), room),
        false => File::open(path).and_then(|file| read_file(&file, room)),
    };
    bytes.map_err(|cause| read_error(path, cause))
}

fn read_file(file: &File, room: u64) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    if size > room {
        return Err(too_large());
    }
    #[cfg(unix)]
    if size >= WORTH_A_THREAD {
        return read_on(read_halves_at_once(file, size as usize)?, file, room);
    }
    read_on(Vec::with_capacity(size as usize), file, room)
}

/// Adds the rest of `source` to `bytes`. The size of a pipe, or of a file that grows, is not known ahead.
fn read_on(mut bytes: Vec<u8>, source: impl Read, room: u64) -> io::Result<Vec<u8>> {
    source.take(room + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > room { Err(too_large()) } else { Ok(bytes) }
}

#[cfg(unix)]
const WORTH_A_THREAD: u64 = 2 << 20;

/// Reading is mostly page faults, which two cores can share. If no thread can be spawned, only the first half is read.
#[cfg(unix)]
fn read_halves_at_once(mut file: &File, size: usize) -> io::Result<Vec<u8>> {
    use std::io::{Seek, SeekFrom};
    use std::os::unix::fs::FileExt;
    use std::{panic, thread};

    let mut bytes = vec![0; size];
    let middle = size / 2;
    let (first, second) = bytes.split_at_mut(middle);
    let filled = thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, || file.read_exact_at(second, middle as u64));
        file.read_exact_at(first, 0)?;
        let Ok(other) = other else { return Ok(middle) };
        other.join().unwrap_or_else(|payload| panic::resume_unwind(payload)).map(|()| size)
    })?;
    bytes.truncate(filled);
    file.seek(SeekFrom::Start(filled as u64))?;
    Ok(bytes)
}

fn read_error(path: &Path, cause: io::Error) -> FileError {
    FileError { action: format!("read {}", name(path)), cause }
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB")
}
