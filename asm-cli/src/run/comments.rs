//! The flags of a text's `; spvasm run:` comments. Running a stranger's file must not touch other files.

use std::path::{Component, Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches};
use spirv_asm_core::Error;
use spirv_asm_core::internal::cli::holds_binary;
use spirv_asm_run::internal::{RunComment, run_comments};

use super::args::RunFlags;
use crate::files;
use crate::report::Reporter;

/// Their paths lead from the working folder, as those of the command line do.
pub fn read(path: &Path, name: &str, text: &[u8], reporter: Reporter) -> Result<RunFlags, Error> {
    let (comments, warnings) =
        if holds_binary(text) { Default::default() } else { run_comments(name, text)? };
    reporter.diagnostics(&warnings, 0);
    comments.iter().try_fold(RunFlags::default(), |earlier, comment| Ok(parse(comment, path)?.or(earlier)))
}

fn parse(comment: &RunComment<'_>, path: &Path) -> Result<RunFlags, Error> {
    let command = RunFlags::command().no_binary_name(true).disable_help_flag(true).args_override_self(true);
    let parsed = command.try_get_matches_from(&comment.words).and_then(|it| RunFlags::from_arg_matches(&it));
    let mut flags = parsed.map_err(|error| {
        let (text, is_unknown) = (error.render().to_string(), error.kind() == ErrorKind::UnknownArgument);
        let help = match error.get(ContextKind::SuggestedArg) {
            Some(near) => format!("did you mean `{near}`?"),
            None => {
                "a comment takes the flags of the run itself; those about the text go in a `; spvasm:` line"
                    .into()
            }
        };
        comment.error(
            text.lines().next().unwrap_or_default().trim_start_matches("error: "),
            is_unknown.then_some(&help),
        )
    })?;
    if !flags.save.is_empty() {
        return Err(comment.error("a comment cannot write a file", Some("give `--save` on the command line")));
    }
    let confine = |written: &Path| {
        beside(path, written)
            .map_err(|reason| comment.error(&format!("cannot read {}: {reason}", written.display()), None))
    };
    for (_, value) in flags.set.iter_mut().chain(&mut flags.expect) {
        if let Some(written) = value.strip_prefix('@') {
            *value = format!("@{}", confine(written.as_ref())?.display());
        }
    }
    flags.link = flags.link.iter().map(|written| confine(written)).collect::<Result<_, _>>()?;
    Ok(flags)
}

/// A regular file in the folder of `text` or below it, also when links are followed.
fn beside(text: &Path, written: &Path) -> Result<PathBuf, String> {
    const OUTSIDE: &str = "a comment may only read files inside its own folder";
    if files::is_standard(text) {
        return Err(format!("{OUTSIDE}, and standard input has none"));
    }
    if !written.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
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
