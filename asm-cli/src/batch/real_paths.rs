//! Tells whether two paths lead to one file, also where that does not exist yet.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::files;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// It remembers folders, so that a file costs one system call and not one for each part of its path.
#[derive(Default)]
pub struct RealPaths {
    folders: HashMap<PathBuf, PathBuf>,
}

impl RealPaths {
    /// The absolute path without links.
    pub fn of(&mut self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Some(name) = path.file_name().filter(|_| !files::is_standard(&path)) else { break };
            let folder =
                self.folders.entry(files::folder_of(&path).into()).or_insert_with_key(|it| real_folder(it));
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
