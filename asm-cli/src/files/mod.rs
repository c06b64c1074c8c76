//! Inputs and outputs, for which `-` is the standard stream.

mod clash;
mod encoding;
mod read;
mod real_paths;
mod replace;
mod system;
mod write;

use std::path::Path;
use std::{fmt, io};

pub use clash::{Content, keep_outputs_apart, protect_inputs};
pub use read::{read, read_raw, read_with_encoding};
pub use real_paths::RealPaths;
pub use system::file_id;
pub use write::{Sink, print, write};

/// The longest chain of symbolic links that is followed, as on Linux.
const MAX_LINKS: usize = 40;

pub struct FileError {
    action: String,
    pub cause: io::Error,
}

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
