//! The flags of a text's `; spvasm run:` comments. Running a stranger's file must not touch other files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, ArgMatches, CommandFactory, FromArgMatches};

use super::args::RunFlags;
use crate::files;
use spirv_asm_core::Error;
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_run::command::{RunComment, run_comments};

/// The flags that decide a run's verdict and take one value. With two values, a file would seem to hold two
/// cases, and only one of them would run.
const SINGLE_FLAGS: [&str; 5] = ["entry", "groups", "local", "device", "tolerance"];

/// The value that the comments so far have given to each of [`SINGLE_FLAGS`].
type FirstValues = HashMap<&'static str, OsString>;

/// The flags of all run comments. Paths in them are made relative to the working folder, like those of the command line.
pub fn read(path: &Path, name: &str, text: &[u8]) -> Result<RunFlags, Error> {
    let comments = if holds_binary(text) { Vec::new() } else { run_comments(name, text)? };
    let mut flags = RunFlags::default();
    let mut first_values = FirstValues::new();
    for comment in &comments {
        flags = parse(comment, path, &mut first_values)?.or(flags);
    }
    Ok(flags)
}

fn parse(comment: &RunComment<'_>, path: &Path, first_values: &mut FirstValues) -> Result<RunFlags, Error> {
    let mut command =
        RunFlags::command().no_binary_name(true).disable_help_flag(true).args_override_self(true);
    for flag in SINGLE_FLAGS {
        command = command.mut_arg(flag, |arg| arg.action(ArgAction::Append));
    }
    let explain = |error: clap::Error| {
        let text = error.render().to_string();
        let is_unknown = error.kind() == ErrorKind::UnknownArgument;
        let hint =
            "a comment takes the flags of the run itself; those about the text go in a `; spvasm:` line";
        let near = error.get(ContextKind::SuggestedArg);
        let help = near.map_or(hint.into(), |near| format!("did you mean `{near}`?"));
        let message = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        comment.error(message, is_unknown.then_some(&help))
    };
    let matches = command.try_get_matches_from(&comment.words).map_err(explain)?;
    refuse_second(comment, &matches, first_values)?;
    let mut flags = RunFlags::from_arg_matches(&matches).map_err(explain)?;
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

fn refuse_second(comment: &RunComment<'_>, given: &ArgMatches, seen: &mut FirstValues) -> Result<(), Error> {
    for flag in SINGLE_FLAGS {
        for value in given.get_raw(flag).into_iter().flatten() {
            let first = seen.entry(flag).or_insert_with(|| value.into());
            if first != value {
                let first = first.display();
                let text = format!("`--{flag}` is given twice, as `{first}` and as `{}`", value.display());
                let help = "all comments of a file describe one run; put another case in another file";
                return Err(comment.error(&text, Some(help)));
            }
        }
    }
    Ok(())
}

/// Resolves `written` against the folder of `text`. Fails unless it is a regular file inside that folder, with links followed.
fn beside(text: &Path, written: &Path) -> Result<PathBuf, String> {
    const OUTSIDE: &str = "a comment may only read files inside its own folder";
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
