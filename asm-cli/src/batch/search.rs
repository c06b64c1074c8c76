//! Finds the files that the arguments stand for.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::files;
use crate::report::{Reported, Reporter};

pub struct Found {
    pub path: PathBuf,
    /// The path from the folder that was searched, or the bare name of a file that was given.
    pub relative: PathBuf,
    /// 0 if it is not known.
    pub size: u64,
    /// Whether it was an argument, and not found in a folder.
    pub is_given: bool,
}

pub fn is_folder(path: &Path) -> bool {
    !files::is_standard(path) && path.is_dir()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|its| extensions.iter().any(|extension| its.eq_ignore_ascii_case(extension)))
}

/// Expands folders to their files with one of `extensions`. Any other path is taken as it is, and its job reports read errors.
pub fn search(
    paths: &[PathBuf],
    extensions: &[&str],
    reporter: Reporter,
) -> (Vec<Found>, Result<(), Reported>) {
    let mut found = Vec::new();
    let mut outcome = Ok(());
    for path in paths {
        match fs::metadata(path).ok().filter(|_| !files::is_standard(path)) {
            Some(metadata) if metadata.is_dir() => {
                outcome = outcome.and(search_folder(path, extensions, &mut found, reporter));
            }
            metadata => found.push(Found {
                path: path.clone(),
                relative: path.file_name().unwrap_or_default().into(),
                size: metadata.map_or(0, |metadata| metadata.len()),
                is_given: true,
            }),
        }
    }
    (found, outcome)
}

/// Links to folders are not followed, so the search cannot go in a circle.
fn search_folder(
    folder: &Path,
    extensions: &[&str],
    found: &mut Vec<Found>,
    reporter: Reporter,
) -> Result<(), Reported> {
    let found_before = found.len();
    let mut outcome = Ok(());
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_skipped(entry)) {
        match entry {
            Ok(entry) if has_extension(entry.path(), extensions) => {
                found.extend(file_in(folder, entry.into_path()))
            }
            Ok(_) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                let path = error.path().unwrap_or(folder).display();
                outcome = Err(reporter.error(format_args!("cannot read {path}: {cause}")));
            }
        }
    }
    if outcome.is_ok() && found.len() == found_before {
        let extensions = extensions.join(" or .");
        return Err(reporter.error(format_args!("there is no .{extensions} file in {}", folder.display())));
    }
    outcome
}

/// Hidden folders belong to tools such as git. Of files, `.#` marks an editor's lock and `._` macOS's attributes.
fn is_skipped(entry: &DirEntry) -> bool {
    let starts_with = |prefix: &str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
    let prefixes: &[&str] = if entry.file_type().is_dir() { &["."] } else { &[".#", "._"] };
    entry.depth() > 0 && prefixes.iter().copied().any(starts_with)
}

/// `None` for a folder, and for a pipe or a device, which could keep a reader waiting for ever.
fn file_in(folder: &Path, path: PathBuf) -> Option<Found> {
    let size = match fs::metadata(&path) {
        Ok(metadata) if metadata.is_file() => metadata.len(),
        Ok(_) => return None,
        Err(_) => 0,
    };
    Some(Found { relative: path.strip_prefix(folder).ok()?.into(), path, size, is_given: false })
}
