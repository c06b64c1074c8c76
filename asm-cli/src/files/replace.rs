//! Gives a regular file new contents, so that a failure keeps the old ones and success changes nothing else.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use tempfile::NamedTempFile;

use super::folder_of;

/// `fill` writes to a temporary file, and `target` changes only after it has succeeded.
/// `target` need not exist, and must not be a symbolic link.
pub fn replace(target: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Opening the old file also respects its write protection, which a rename would get past.
    let old = match File::options().write(true).open(target) {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let mut new = tempfile::Builder::new()
        .prefix(".spvasm-")
        .make_in(folder_of(target), |name| File::create_new(name))?;
    // A private output stays private while it is written, and if the run is killed.
    if let Some(old) = &old {
        new.as_file().set_permissions(old.metadata()?.permissions())?;
    }
    fill(new.as_file_mut())?;
    match old {
        Some(old) if !rename_keeps_everything(&old, new.as_file()) => copy_into(&old, new),
        _ => {
            // Unlike `NamedTempFile::persist`, this takes paths of over 260 characters on Windows.
            fs::rename(new.path(), target)?;
            new.disable_cleanup(true);
            Ok(())
        }
    }
}

/// Whether `old` has no other hard link, and the owner, group and extended attributes of `new`.
/// An access control list is an extended attribute on Linux.
#[cfg(target_os = "linux")]
fn rename_keeps_everything(old: &File, new: &File) -> bool {
    use std::collections::BTreeMap;
    use std::os::unix::fs::MetadataExt;

    use xattr::FileExt;

    let properties = |file: &File| -> io::Result<_> {
        let metadata = file.metadata()?;
        let mut attributes = BTreeMap::new();
        // A file system without extended attributes refuses to list them.
        for name in file.list_xattr().into_iter().flatten() {
            let value = file.get_xattr(&name)?;
            attributes.insert(name, value);
        }
        Ok((metadata.nlink(), metadata.uid(), metadata.gid(), attributes))
    };
    matches!((properties(old), properties(new)), (Ok(old), Ok(new)) if old == new)
}

/// Other systems attach more to a file than is compared on Linux, such as alternate data streams.
#[cfg(not(target_os = "linux"))]
fn rename_keeps_everything(_old: &File, _new: &File) -> bool {
    false
}

/// Grows `old` before it overwrites any byte, so that a full disk leaves the old contents whole.
fn copy_into(old: &File, mut new: NamedTempFile) -> io::Result<()> {
    let old_size = old.metadata()?.len();
    let new_size = new.as_file().metadata()?.len();
    let shared_size = old_size.min(new_size);
    if let Err(error) = copy_range(new.as_file(), old, shared_size..new_size) {
        old.set_len(old_size)?;
        return Err(error);
    }
    let overwritten = copy_range(new.as_file(), old, 0..shared_size).and_then(|()| old.set_len(new_size));
    overwritten.map_err(|error| {
        new.disable_cleanup(true);
        io::Error::new(error.kind(), format!("{error}; the whole output is in {}", new.path().display()))
    })
}

fn copy_range(mut from: &File, mut to: &File, range: std::ops::Range<u64>) -> io::Result<()> {
    from.seek(SeekFrom::Start(range.start))?;
    to.seek(SeekFrom::Start(range.start))?;
    io::copy(&mut from.take(range.end - range.start), &mut to).map(drop)
}

#[test]
#[cfg(unix)]
fn an_unfinished_output_has_the_permissions_of_the_old_one() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("private.spv");
    File::create(&output).unwrap().set_permissions(fs::Permissions::from_mode(0o600)).unwrap();
    let mut modes = Vec::new();
    let note_modes = |_: &mut File| {
        for entry in fs::read_dir(folder.path())? {
            modes.push(entry?.metadata()?.permissions().mode() & 0o777);
        }
        Ok(())
    };
    replace(&output, note_modes).unwrap();
    assert_eq!(modes, [0o600, 0o600]);
}
