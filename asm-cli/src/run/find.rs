//! Finds the tests that the arguments stand for.

use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use super::args::{RunArgs, SuiteFlags};
use super::comments::{self, Comments};
use crate::assemble::read_inputs;
use crate::batch::workers::Task;
use crate::batch::{Batch, Job, TEXT, has_extension};
use crate::files;
use crate::report::{Reported, Reporter};
use spirv_asm_compile::has_entry_point;
use spirv_asm_run::command::{Script, is_script};

/// A script, a file without cases, or one case of a file.
pub struct Test {
    pub path: PathBuf,
    /// Whether its file was an argument, and not found in a folder.
    pub is_given: bool,
    pub content: Content,
    /// Among all the tests that run.
    pub position: usize,
}

pub enum Content {
    /// A text or a binary, and the position of a case among its comments.
    Module(Arc<ModuleFile>, Option<usize>),
    /// One that its extension shows to be a script is read only when it runs.
    Script(Option<Vec<u8>>),
    /// The report on why its cases are not known.
    Unreadable(String),
}

pub struct ModuleFile {
    pub contents: Vec<u8>,
    pub comments: Comments,
}

impl Test {
    pub fn case(&self) -> Option<&str> {
        match &self.content {
            Content::Module(file, Some(case)) => Some(&file.comments.cases[*case].0),
            _ => None,
        }
    }

    /// A file that cannot be read may have any case, so no filter hides it.
    fn is_chosen(&self, SuiteFlags { filter, case, .. }: &SuiteFlags) -> bool {
        let name = self.name();
        let has_text = filter.is_empty() || filter.iter().any(|text| name.contains(text));
        let is_named = case.is_empty() || case.iter().any(|case| self.case() == Some(case));
        has_text && is_named || matches!(self.content, Content::Unreadable(_))
    }
}

impl Task for Test {
    const PLURAL: &'static str = "tests";

    fn name(&self) -> String {
        let file = files::name(&self.path);
        self.case().map_or(file.clone(), |case| format!("{file}::{case}"))
    }

    fn size(&self) -> u64 {
        0
    }

    /// Standard input has been read by the time the tests run.
    fn reads_standard_input(&self) -> bool {
        false
    }
}

/// A `--filter` or a `--case` that chooses none of the tests, which is likely a misspelling.
pub fn unmatched_name<'f>(
    tests: &[Test],
    SuiteFlags { filter, case, .. }: &'f SuiteFlags,
) -> Option<&'f String> {
    let unmatched_filter = filter.iter().find(|text| !tests.iter().any(|test| test.name().contains(*text)));
    unmatched_filter.or_else(|| case.iter().find(|case| !tests.iter().any(|test| test.case() == Some(case))))
}

pub struct Found {
    /// Those that the filters choose, in the order of their files and cases.
    pub tests: Vec<Test>,
    /// Every file, also those without a test that is chosen.
    pub files: Vec<PathBuf>,
    /// An error if some folder could not be searched. The tests that were found still run.
    pub searched: Result<(), Reported>,
}

pub fn find(args: &RunArgs) -> Found {
    let format = args.reading.checking.message_format;
    let batch = Batch::in_place(&args.files, &[&[TEXT], &Script::EXTENSIONS[..]].concat(), format);
    let mut tests = Vec::new();
    for job in batch.jobs() {
        let (contents, report) = Reporter::buffered(format, |reporter| tests_in(job, reporter));
        for content in contents.unwrap_or_else(|Reported| vec![Content::Unreadable(report)]) {
            let test =
                Test { path: job.input.clone(), is_given: job.is_given, content, position: tests.len() };
            if test.is_chosen(&args.suite) {
                tests.push(test);
            }
        }
    }
    Found { tests, files: batch.inputs().map(Path::to_owned).collect(), searched: batch.planning }
}

fn tests_in(job: &Job, reporter: Reporter) -> Result<Vec<Content>, Reported> {
    if has_extension(&job.input, &Script::EXTENSIONS) {
        return Ok(vec![Content::Script(None)]);
    }
    let (name, contents) = read_inputs(slice::from_ref(&job.input), reporter)?.remove(0);
    if is_script(&contents) {
        return Ok(vec![Content::Script(Some(contents))]);
    }
    let comments =
        comments::read(&job.input, &name, &contents).map_err(|error| reporter.located_errors(&error))?;
    // A folder also has the libraries and the parts that its tests link and include.
    if !job.is_given && comments.is_empty && !has_entry_point(&contents) {
        return Ok(Vec::new());
    }
    let cases = match comments.cases.len() {
        0 => vec![None],
        count => (0..count).map(Some).collect(),
    };
    let file = Arc::new(ModuleFile { contents, comments });
    Ok(cases.into_iter().map(|case| Content::Module(file.clone(), case)).collect())
}
