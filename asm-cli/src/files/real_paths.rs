//! Tells whether two paths lead to one file, also where that does not exist yet.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::system::{FileId, file_id};
use super::{MAX_LINKS, folder_of, is_standard};

/// Equal for all paths that lead to one file, through hard links too.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Existing(FileId),
    /// The real path of a file that is still to be made, or that is not a regular one.
    Path(OsString),
}

/// Resolves paths. It caches folders, so that a file costs one system call and not one for each part of its path.
#[derive(Default)]
pub struct RealPaths {
    folders: HashMap<PathBuf, PathBuf>,
}

impl RealPaths {
    pub fn identity(&mut self, path: &Path) -> Identity {
        let real_path = self.of(path);
        match file_id(&real_path) {
            Some(id) => Identity::Existing(id),
            // The usual file systems of Windows and macOS take `A.spv` and `a.spv` for one file.
            None if cfg!(any(windows, target_os = "macos")) => {
                Identity::Path(real_path.to_string_lossy().to_lowercase().into())
            }
            None => Identity::Path(real_path.into()),
        }
    }

    /// The absolute path without links.
    pub fn of(&mut self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Some(name) = path.file_name().filter(|_| !is_standard(&path)) else { break };
            let folder =
                self.folders.entry(folder_of(&path).into()).or_insert_with_key(|key| real_folder(key));
            let file = folder.join(name);
            match fs::read_link(&file) {
                Ok(target) => path = folder.join(target),
                Err(_) => return file,
            }
        }
        path
    }
}

fn real_folder(folder: &Path) -> PathBuf {
    let mut real = fs::canonicalize(".").unwrap_or_default();
    for part in folder.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = fs::canonicalize(&real).unwrap_or(real);
        }
    }
    real
}
