//! The questions about files that Unix and Windows answer in different ways.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::{file_id, is_device, stream_id};

/// Identifies an existing regular file, whichever path, link or descriptor leads to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    volume: u64,
    index: u64,
}
