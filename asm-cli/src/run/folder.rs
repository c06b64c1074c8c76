//! Confines the files that a test names to its own folder. Running a stranger's file must not touch other files.

use std::path::{Component, Path, PathBuf};

use crate::files;

/// Resolves `written` against the folder of `text`. Fails unless it is a regular file inside that folder, with links followed.
pub fn beside(text: &Path, written: &Path) -> Result<PathBuf, String> {
    const OUTSIDE: &str = "a test may only read files inside its own folder";
    if files::is_standard(text) {
        return Err(format!("{OUTSIDE}, and standard input has none"));
    }
    if !written.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(OUTSIDE.into());
    }
    let folder = files::folder_of(text);
    let real = |path: &Path| path.canonicalize().map_err(|error| error.to_string());
    let path = folder.join(written);
    match real(&path)? {
        target if !target.starts_with(real(folder)?) => Err(OUTSIDE.into()),
        target if !target.is_file() => Err("it is no regular file".into()),
        _ => Ok(path),
    }
}
