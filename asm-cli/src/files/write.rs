//! Writes an output so that a failed run keeps the old one.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::{FileError, folder_of, is_standard};

/// Writes an output. It is told whether that is a terminal.
pub trait Produce: FnOnce(&mut dyn Write, bool) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write, bool) -> io::Result<()>> Produce for F {}

/// A regular file is replaced only once `produce` has written all of it.
pub fn write(path: &Path, produce: impl Produce) -> Result<(), FileError> {
    let (shown, written) = match is_standard(path) {
        true => ("standard output".into(), write_stream(&mut io::stdout().lock(), produce)),
        false => (path.display().to_string(), write_file(path, produce)),
    };
    written.map_err(|cause| FileError { action: format!("write {shown}"), cause })
}

fn write_stream(out: &mut (impl Write + IsTerminal), produce: impl Produce) -> io::Result<()> {
    let is_terminal = out.is_terminal();
    produce(out, is_terminal)?;
    out.flush()
}

fn write_file(path: &Path, produce: impl Produce) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A device, a pipe or an open descriptor such as /dev/stdout cannot be replaced, only written.
    let Some(target) = through_links(path).filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return write_stream(&mut File::create(path)?, produce);
    };
    if old.is_some() {
        // Renaming would get past a read-only file's protection.
        File::options().write(true).open(&target)?;
    }
    let folder = folder_of(&target);
    let mut temporary =
        tempfile::Builder::new().prefix(".spvasm-").make_in(folder, |name| File::create_new(name))?;
    // A private output stays private while it is written, and if the run is killed.
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    write_stream(temporary.as_file_mut(), produce)?;
    temporary.persist(target).map(drop).map_err(|error| error.error)
}

/// The file that a path leads to, whether or not it exists. `None` for a descriptor or a loop of links.
fn through_links(path: &Path) -> Option<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain: Vec<_> = std::iter::successors(Some(path.to_owned()), next).take(41).collect();
    let is_descriptor = chain.iter().any(|step| step.starts_with("/dev/fd") || step.starts_with("/proc"));
    chain.last().filter(|_| chain.len() <= 40 && !is_descriptor).cloned()
}

#[test]
#[cfg(unix)]
fn an_unfinished_output_has_the_permissions_of_the_old_one() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("private.spv");
    File::create(&output).unwrap().set_permissions(fs::Permissions::from_mode(0o600)).unwrap();
    let mut modes = Vec::new();
    let note_modes = |_: &mut dyn Write, _| {
        for entry in fs::read_dir(folder.path())? {
            modes.push(entry?.metadata()?.permissions().mode() & 0o777);
        }
        Ok(())
    };
    write_file(&output, note_modes).unwrap();
    assert_eq!(modes, [0o600, 0o600]);
}
