//! Files on Windows.

use std::fs::File;
use std::os::windows::io::AsHandle;
use std::path::{self, Component, Path, Prefix};

use super::FileId;

/// Whether the path names a device or a pipe. Windows resolves a name such as `NUL` to `\\.\NUL`.
///
/// The path is not opened, since that would use up a pipe's connection.
pub fn is_device(path: &Path) -> bool {
    let Ok(absolute) = path::absolute(path) else { return false };
    let Some(Component::Prefix(prefix)) = absolute.components().next() else { return false };
    // `\\.\C:\a.spv` is an ordinary file.
    matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
}

/// `None` unless the path leads to a regular file.
pub fn file_id(path: &Path) -> Option<FileId> {
    if is_device(path) {
        return None;
    }
    id_of(&File::open(path).ok()?)
}

/// `None` unless the stream is redirected to or from a regular file.
pub fn stream_id(stream: impl AsHandle) -> Option<FileId> {
    id_of(&File::from(stream.as_handle().try_clone_to_owned().ok()?))
}

fn id_of(file: &File) -> Option<FileId> {
    if !winapi_util::file::typ(file).ok()?.is_disk() {
        return None;
    }
    let information = winapi_util::file::information(file).ok()?;
    Some(FileId { volume: information.volume_serial_number(), index: information.file_index() })
}
