//! The cases that a text's comments describe, each with the flags of its dispatches.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::mem;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};

use super::args::{RunFlags, join_ulps};
use super::folder::beside;
use crate::args::check;
use spirv_asm_core::Error;
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_run::command::{CommentKind, RunComment, run_comments};

/// Each case reads the whole text again.
const MAX_CASES: usize = 4096;

/// The flags that decide a run's verdict and take one value. With two values, a file would seem to hold two
/// cases, and only one of them would run. Those of [`DEVICE_FLAGS`] hold for all dispatches of a case.
const SINGLE_FLAGS: [&str; 6] = ["entry", "groups", "local", "tolerance", "device", "subgroup_size"];
const DEVICE_FLAGS: [&str; 2] = ["device", "subgroup_size"];

/// The value that the comments so far have given to each of [`SINGLE_FLAGS`].
type FirstValues = HashMap<&'static str, OsString>;

/// The flags of each dispatch. There is at least one.
pub type Dispatches = Vec<RunFlags>;

/// What a text's comments say. Paths in them are made relative to the working folder, like those of the command line.
pub struct Comments {
    /// What stands before the first case.
    pub common: Dispatches,
    pub cases: Vec<(String, Dispatches)>,
    /// Whether the text has no such comment.
    pub is_empty: bool,
}

pub fn read(path: &Path, name: &str, text: &[u8]) -> Result<Comments, Error> {
    let comments = if holds_binary(text) { Vec::new() } else { run_comments(name, text)? };
    let mut common = vec![RunFlags::default()];
    let mut cases = Vec::new();
    let mut names = HashSet::new();
    let mut first_values = FirstValues::new();
    for comment in &comments {
        if let CommentKind::Case(case) = &comment.kind {
            if case.is_empty() || case.starts_with("--") {
                return Err(comment.error(
                    "this case has no name",
                    Some("its flags go in `; spvasm run:` comments after this one"),
                ));
            } else if case.contains(" --") {
                return Err(comment.error(
                    "these flags would be a part of the case's name",
                    Some("put them in a `; spvasm run:` comment after this one"),
                ));
            } else if !names.insert(case) {
                return Err(comment.error(&format!("there is already a case `{case}`"), None));
            } else if cases.len() == MAX_CASES {
                return Err(comment.error(&format!("this is past the limit of {MAX_CASES} cases"), None));
            }
            cases.push((case.clone(), vec![RunFlags::default()]));
            first_values.clear();
            continue;
        }
        let dispatches = cases.last_mut().map_or(&mut common, |(_, dispatches)| dispatches);
        if comment.kind == CommentKind::Then {
            dispatches.push(RunFlags::default());
            first_values.retain(|flag, _| DEVICE_FLAGS.contains(flag));
        }
        let current = dispatches.last_mut().expect("a case has a dispatch");
        *current = parse(comment, path, &mut first_values)?.or(mem::take(current));
    }
    Ok(Comments { common, cases, is_empty: comments.is_empty() })
}

fn parse(comment: &RunComment<'_>, path: &Path, first_values: &mut FirstValues) -> Result<RunFlags, Error> {
    let mut command =
        RunFlags::command().no_binary_name(true).disable_help_flag(true).args_override_self(true);
    command = command.arg(
        Arg::new("allow").long("allow").action(ArgAction::Append).value_delimiter(',').value_parser(check()),
    );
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
    let matches =
        command.try_get_matches_from(join_ulps(comment.words.iter().map(OsString::from))).map_err(explain)?;
    refuse_second(comment, &matches, first_values)?;
    let mut flags = RunFlags::from_arg_matches(&matches).map_err(explain)?;
    flags.allow = matches.get_many("allow").into_iter().flatten().copied().collect();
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
                let flag = flag.replace('_', "-");
                let text = format!("`--{flag}` is given twice, as `{first}` and as `{}`", value.display());
                let help = "`; spvasm case: NAME` starts another case, and `; spvasm then:` another dispatch";
                return Err(comment.error(&text, Some(help)));
            }
        }
    }
    Ok(())
}
