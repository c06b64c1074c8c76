//! Compares a module with assembly text, up to the renaming of ids, for the assertion macros.

mod diff;
mod matcher;
mod search;

use diff::{DiffLine, align, render};
use matcher::Matcher;

use crate::diagnostic::{Check, Log, Sources, Strictness};
use crate::disassemble::Binary;
use crate::module::{Module, Source};
use crate::parse::{Detail, Dialect, Ids, Options, Preamble, parse, refuse_unreadable};
use crate::target::VersionOrigin;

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
    let mut log = Log::new(Strictness::All, &[Check::DuplicateId]);
    let stated = Preamble::read(&sources, None, false, &mut log).version;
    let mut ids = Ids::in_order(expected);
    let options = Options {
        dialect: Dialect::Pattern,
        detail: Detail::Operands,
        will_be_placed: false,
        will_be_legalized: false,
        will_be_inferred: false,
        version: None,
    };
    let listing = parse(&sources, options, &mut ids, &mut log);
    log.finish(&sources).map_err(unusable)?;

    let version = binary.header().version;
    if matches!(stated.origin, VersionOrigin::Comment(_)) && stated.version != version {
        return Err(format!("expected SPIR-V {}, but the module is {version}", stated.version));
    }
    let (expected, actual) = (Module::from_text(listing, &ids, stated), Module::from_binary(&binary));
    let mut matcher = Matcher::new(Source::text(&expected, &sources, &ids), &actual, &binary.words);
    let (title, start) = match extent {
        Extent::Whole => ("the module differs from the expected text", 0),
        Extent::Run if expected.instructions().len() == 0 => {
            return Err("the expected text has no instruction to look for".into());
        }
        Extent::Run if search::finds_run(&mut matcher) => return Ok(()),
        Extent::Run => (
            "the module does not contain the expected instructions; this place is closest",
            search::closest_start(&mut matcher),
        ),
    };
    let lines = align(&mut matcher, start, extent);
    match lines.iter().all(|line| matches!(line, DiffLine::Same(..))) {
        true => Ok(()),
        false => Err(format!("{title} (- expected, + actual):\n{}", render(&lines, &mut matcher))),
    }
}
