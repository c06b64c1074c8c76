//! The conversion between `file:` URIs and paths.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// `None` for anything but a local file. It is the real path, if the file exists.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = percent_decode_str(uri.as_str().strip_prefix("file:///")?).decode_utf8().ok()?;
    let path = PathBuf::from(if cfg!(windows) { path.into_owned() } else { format!("/{path}") });
    Some(path.canonicalize().unwrap_or(path))
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    let path = path.to_str()?;
    let path = if cfg!(windows) { path.trim_start_matches(r"\\?\").replace('\\', "/") } else { path.into() };
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ENCODED)).parse().ok()
}
