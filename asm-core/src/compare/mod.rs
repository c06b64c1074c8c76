//! Compares a module with assembly text, up to the renaming of ids, for the assertion macros.

mod diff;
mod matcher;

use diff::{Step, align, render};
use matcher::Matcher;

use crate::diagnostic::{Check, Log, Severity, Sources};
use crate::disassemble::Binary;
use crate::parse::{Detail, Dialect, Ids, Options, Preamble, VersionOrigin, parse, refuse_unreadable};

/// How much of the module the text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Every instruction.
    Whole,
    /// Some instructions in a row.
    Run,
}

/// Says how the module differs from the text, if it does.
pub fn compare(actual: &[u32], expected: &[u8], extent: Extent) -> Result<(), String> {
    let binary = Binary::from_words(actual).map_err(|error| format!("the actual words are {error}"))?;
    let unusable = |error| format!("the expected text does not assemble:\n{error}");
    let files = [("<expected>", expected)];
    refuse_unreadable(&files).map_err(unusable)?;
    let sources = Sources::new(&files);
    let mut log = Log::new(Severity::Error, &[Check::DuplicateId]);
    let stated = Preamble::read(&sources, None, false, &mut log).version;
    let mut ids = Ids::in_order(expected);
    let options =
        Options { dialect: Dialect::Pattern, detail: Detail::Arguments, loose: false, version: None };
    let listing = parse(&sources, options, &mut ids, &mut log);
    log.finish(&sources).map_err(unusable)?;

    let version = binary.header().version;
    if matches!(stated.origin, VersionOrigin::Comment(_)) && stated.version != version {
        return Err(format!("expected SPIR-V {}, but the module is {version}", stated.version));
    }
    let mut matcher = Matcher::new(&binary.words, &listing, &ids, expected);
    let (title, start) = match extent {
        Extent::Whole => ("the module differs from the expected text", 0),
        Extent::Run if listing.len() == 0 => {
            return Err("the expected text has no instruction to look for".into());
        }
        Extent::Run if matcher.finds_run() => return Ok(()),
        Extent::Run => (
            "the module does not contain the expected instructions; this place is closest",
            matcher.closest_start(),
        ),
    };
    let steps = align(&mut matcher, start, extent);
    match steps.iter().all(|step| matches!(step, Step::Same(..))) {
        true => Ok(()),
        false => Err(format!("{title} (- expected, + actual):\n{}", render(&steps, &mut matcher))),
    }
}
