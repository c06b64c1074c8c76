//! Many files in one call.

mod outputs;
pub mod progress;
mod search;
pub mod workers;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::slice;

use crate::args::MessageFormat;
use crate::assemble::{NamedContents, read_inputs};
use crate::files::{self, RealPaths};
use crate::report::{Reported, Reporter};
use search::search;
pub use search::{has_extension, is_folder};
use spirv_asm_compile::Parts;
use spirv_asm_core::binary::MAX_INPUT_BYTES;

/// The extension of assembly files.
pub const TEXT: &str = "spvasm";
/// The extension of binary modules.
pub const BINARY: &str = "spv";

/// Replacing a small file is mostly waiting for the disk, and meanwhile another thread can have the core.
const THREADS_PER_CORE: usize = 4;

pub struct Job {
    pub input: PathBuf,
    pub output: PathBuf,
    /// The input's size in bytes, or 0 if it is not known.
    size: u64,
    /// Whether it was an argument, and not found in a folder.
    pub is_given: bool,
}

impl workers::Task for Job {
    const PLURAL: &'static str = "files";

    fn name(&self) -> String {
        files::name(&self.input)
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn reads_standard_input(&self) -> bool {
        files::is_standard(&self.input)
    }
}

/// No job writes a file that another one reads or writes, so they may run in any order.
pub struct Batch {
    jobs: Vec<Job>,
    format: MessageFormat,
    parts: Parts,
    /// An error if some folder could not be searched or made. The jobs that were found still run.
    pub planning: Result<(), Reported>,
}

impl Batch {
    /// Makes jobs whose output is their input. A file gets one job, however many paths lead to it.
    pub fn in_place(paths: &[PathBuf], extensions: &[&str], format: MessageFormat) -> Self {
        let (found, searched) = search(paths, extensions, Reporter::new(format));
        let mut real_paths = RealPaths::default();
        let mut seen = HashSet::new();
        let jobs = found.into_iter().filter(|file| seen.insert(real_paths.of(&file.path))).map(|file| Job {
            output: file.path.clone(),
            input: file.path,
            size: file.size,
            is_given: file.is_given,
        });
        Self { jobs: jobs.collect(), format, parts: Parts::default(), planning: searched }
    }

    /// Keeps one job for all hard links to a file, so that none reads what another is writing.
    pub fn without_hard_links(mut self) -> Self {
        let mut seen = HashSet::new();
        self.jobs.retain(|job| {
            files::is_standard(&job.input) || files::file_id(&job.input).is_none_or(|id| seen.insert(id))
        });
        self
    }

    /// Makes the outputs' folders. Exits with bad usage, and makes nothing, if an output would replace an input or another output.
    pub fn into_folder(
        paths: &[PathBuf],
        extensions: &[&str],
        out_dir: &Path,
        output_extension: &str,
        format: MessageFormat,
    ) -> Result<Self, Reported> {
        let reporter = Reporter::new(format);
        outputs::refuse_standard_streams(paths, out_dir);
        let (found, searched) = search(paths, extensions, reporter);
        let mut jobs = outputs::plan(found, out_dir, output_extension, reporter);
        if !jobs.is_empty() {
            outputs::make_folder(out_dir, reporter)?;
        }
        let made = outputs::make_subfolders(&mut jobs, reporter);
        Ok(Self { jobs, format, parts: Parts::default(), planning: searched.and(made) })
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.jobs.iter().map(|job| job.input.as_path())
    }

    /// Reads a job's input. `None` if it was found in a folder, and is only a part of another job's text.
    pub fn read_module(&self, job: &Job, reporter: Reporter) -> Result<Option<NamedContents>, Reported> {
        let (name, contents) = read_inputs(slice::from_ref(&job.input), reporter)?.remove(0);
        // A pipe can be read only once.
        let texts = self.inputs().filter(|path| !has_extension(path, &[BINARY]) && path.is_file());
        let texts = texts.filter_map(|path| Some((path, files::read(path, MAX_INPUT_BYTES).ok()?)));
        let is_part = !job.is_given && self.parts.has(&job.input, &contents, texts);
        Ok((!is_part).then_some((name, contents)))
    }

    /// Runs every job, even if others fail, and reports in the jobs' order.
    pub fn run(&self, work: impl Fn(&Job, Reporter) -> Result<(), Reported> + Sync) -> Result<(), Reported> {
        self.run_and_print(|job, reporter| work(job, reporter).map(|()| Vec::new()))
    }

    /// As [`Self::run`], for jobs that return bytes for standard output. Those are printed in the jobs' order too.
    pub fn run_and_print(
        &self,
        work: impl Fn(&Job, Reporter) -> Result<Vec<u8>, Reported> + Sync,
    ) -> Result<(), Reported> {
        let reporter = Reporter::new(self.format);
        let outcome = match &self.jobs[..] {
            [] => Ok(()),
            [job] => {
                work(job, reporter).and_then(|output| files::print(reporter, |out| out.write_all(&output)))
            }
            jobs => {
                let threads = workers::cores() * THREADS_PER_CORE;
                let keep_output = |job: &Job, reporter: Reporter<'_>, out: &mut Vec<u8>| {
                    work(job, reporter).map(|output| *out = output)
                };
                let failed = workers::run(jobs, threads, self.format, &keep_output)?;
                if failed > 0 && io::stderr().is_terminal() {
                    reporter.note(format_args!("{failed} of {} files have failed", jobs.len()));
                }
                if failed > 0 { Err(Reported) } else { Ok(()) }
            }
        };
        outcome.and(self.planning)
    }
}

/// The texts that together make one module. Fails if any folder cannot be searched, since the module would be incomplete.
pub fn texts_in(paths: &[PathBuf], reporter: Reporter) -> Result<Vec<PathBuf>, Reported> {
    let (found, searched) = search(paths, &[TEXT], reporter);
    searched.map(|()| found.into_iter().map(|file| file.path).collect())
}
