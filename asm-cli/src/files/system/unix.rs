//! Files on Unix.

use std::fs::{self, File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::FileId;

/// Whether the path leads to a device, a pipe or a socket.
pub fn is_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// `None` unless the path leads to a regular file.
pub fn file_id(path: &Path) -> Option<FileId> {
    id_in(&fs::metadata(path).ok()?)
}

/// `None` unless the stream is redirected to or from a regular file.
pub fn stream_id(stream: impl AsFd) -> Option<FileId> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    id_in(&file.metadata().ok()?)
}

fn id_in(metadata: &Metadata) -> Option<FileId> {
    metadata.is_file().then(|| FileId { volume: metadata.dev(), index: metadata.ino() })
}
