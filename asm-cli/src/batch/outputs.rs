//! Names the outputs under `--out-dir`, and makes their folders.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::{fs, process};

use super::search::{Found, has_extension};
use super::{BINARY, Job, TEXT};
use crate::files::{self, RealPaths};
use crate::report::{BAD_USAGE, Reported, Reporter, refuse_arguments};

pub fn refuse_standard_streams(inputs: &[PathBuf], out_dir: &Path) {
    if files::is_standard(out_dir) {
        refuse_arguments("--out-dir takes a folder; `-o -` writes to standard output");
    }
    if inputs.iter().any(|input| files::is_standard(input)) {
        refuse_arguments(
            "--out-dir needs files or folders, since standard input has no name to give its output",
        );
    }
}

/// Reports every output that would replace an input or another input's output, and then exits.
pub fn plan(found: Vec<Found>, out_dir: &Path, extension: &str, reporter: Reporter) -> Vec<Job> {
    let mut real_paths = RealPaths::default();
    let inputs = Vec::from_iter(found.iter().map(|file| real_paths.identity(&file.path)));
    let readers: HashMap<_, _> = inputs.iter().zip(&found).collect();
    let mut writers = HashMap::new();
    let mut jobs = Vec::new();
    let mut has_clash = false;
    for (file, input) in found.iter().zip(&inputs) {
        let output = out_dir.join(output_name(&file.relative, extension));
        let input_name = file.path.display();
        let output_name = output.display();
        let key = real_paths.identity(&output);
        let clash = match (readers.get(&key), writers.entry(key)) {
            (Some(read), _) => {
                format!("the output of {input_name} would replace the input {}", read.path.display())
            }
            (None, Entry::Vacant(vacancy)) => {
                vacancy.insert((file, input));
                jobs.push(Job { input: file.path.clone(), output, size: file.size, is_given: file.is_given });
                continue;
            }
            // One file that is given twice is done once.
            (None, Entry::Occupied(first)) if first.get().1 == input => continue,
            (None, Entry::Occupied(first)) => {
                let first_name = first.get().0.path.display();
                format!("{first_name} and {input_name} would both be written to {output_name}")
            }
        };
        reporter.error(clash);
        has_clash = true;
    }
    if has_clash {
        reporter.note("nothing was written");
        process::exit(BAD_USAGE);
    }
    jobs
}

/// Replaces `.spvasm` or `.spv`. Any other extension is kept, since it is often all that tells `blur.vert` from `blur.frag`.
fn output_name(input: &Path, extension: &str) -> PathBuf {
    if has_extension(input, &[TEXT, BINARY]) {
        return input.with_extension(extension);
    }
    let mut name = input.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}

pub fn make_folder(folder: &Path, reporter: Reporter) -> Result<(), Reported> {
    fs::create_dir_all(folder)
        .map_err(|error| reporter.error(format_args!("cannot make the folder {}: {error}", folder.display())))
}

/// Drops the jobs whose folder cannot be made.
pub fn make_subfolders(jobs: &mut Vec<Job>, reporter: Reporter) -> Result<(), Reported> {
    let mut is_made = HashMap::<PathBuf, bool>::new();
    jobs.retain(|job| {
        let folder = is_made.entry(files::folder_of(&job.output).into());
        *folder.or_insert_with_key(|folder| make_folder(folder, reporter).is_ok())
    });
    if is_made.into_values().all(|is_made| is_made) { Ok(()) } else { Err(Reported) }
}
