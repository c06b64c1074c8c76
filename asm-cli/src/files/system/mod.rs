//! The questions about files that Unix and Windows answer in different ways.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{file_id, is_device, stream_id};
#[cfg(windows)]
pub use windows::{file_id, is_device, stream_id};

/// Identifies an existing regular file, whichever path, link or descriptor leads to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    volume: u64,
    index: u64,
}
