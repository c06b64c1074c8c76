//! Compares a module with assembly text, up to the renaming of ids, for the assertion macros.
//!
//! The matcher that pairs the ids of two modules belongs here, with the search for a pattern and the text of a failed
//! assertion. What only `spvasm diff` needs is in `spirv-asm-diff`, which users of the macros do not build.

mod closest;
mod failure;
mod lines;
#[allow(missing_docs)]
mod matcher;
mod pattern;
mod runs;
mod search;
mod skips;

use failure::{align, render};
use lines::Lines;
pub use matcher::Matcher;
use pattern::{Piece, Undef};
use skips::{ONLY_WHOLE_INSTRUCTIONS, Skips};

use spirv_asm_compile::{Linkage, Loaded, Options, ParsedText, Switch, VersionChoice, load_text};
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Message, Sources, Strictness};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::op;
use spirv_asm_core::parse::{Dialect, Preamble, refuse_unreadable};
use spirv_asm_core::target::VersionOrigin;
use spirv_asm_ir::{Module, ReadFrom};
use spirv_asm_passes::infer::declare_spelled_names;
use spirv_asm_passes::place;

/// How much of the module the text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Every instruction.
    Whole,
    /// Runs of instructions with `...` between them, and declarations.
    Fragment,
}

/// Says how the module differs from the text, if it does.
pub fn compare(actual: &[u32], expected: &[u8], extent: Extent) -> Result<(), String> {
    let binary = Binary::from_words(actual).map_err(|error| format!("the actual words are {error}"))?;
    refuse_unreadable(&[(NAME, expected)]).map_err(unusable)?;
    let (skips, without_skips) = Skips::taken_from(expected);
    let shown = Sources::new(&[(NAME, expected)]);
    let sources = Sources::new(&[(NAME, &without_skips)]);
    let options = Options { linkage: Linkage::AsTarget, ..Options::default() };
    let options = options.with_comments_of(&sources).map_err(unusable)?;
    let refuse_unusable = |text: &mut Loaded<'_>| {
        let mut log = std::mem::take(&mut text.log);
        if let Some(skip) = skips.first().filter(|_| extent == Extent::Whole) {
            log.error(Code::EXPECTED_INSTRUCTION, skip, || {
                Message::new("`...` skips instructions only in `assert_spirv_contains!`")
            });
        }
        skips.refuse_those_among_operands(&text.module, &mut log);
        log.finish(&shown).map_err(unusable)
    };
    let load_whole = || {
        let mut whole = load_text(sources.clone(), options.clone());
        refuse_unusable(&mut whole).map(|_| whole)
    };
    let actual = Module::from_binary(&binary);
    let judge = |text: &Loaded<'_>| {
        refuse_other_version(&sources, &options, &binary)?;
        let mut matcher = Matcher::new(text.source(), &actual, &binary.words);
        if extent == Extent::Whole { is_equal(&mut matcher) } else { contains(&mut matcher, &skips) }
    };
    if extent == Extent::Whole && options.has_passes() {
        return judge(&load_whole()?);
    }
    let mut pattern = load_pattern(sources.clone(), options.clone());
    refuse_unusable(&mut pattern)?;
    let verdict = judge(&pattern);
    // The passes add labels, merges and phis only to whole functions.
    let has = |opcode| pattern.module.instructions().any(|instruction| instruction.opcode() == opcode);
    if verdict.is_ok() || !options.has_passes() || !has(op::FunctionEnd) || skips.first().is_some() {
        return verdict;
    }
    match load_whole() {
        Ok(whole) => judge(&whole),
        Err(_) if has(op::Label) => verdict,
        Err(error) => verdict.map_err(|failure| format!("{failure}note: no label was added, since {error}")),
    }
}

/// Loads part of a module. Its instructions keep the order of the text, followed by the declarations that their names imply.
/// Each `_` and each number in the place of an id keeps its placeholder.
fn load_pattern(sources: Sources<'_>, options: Options) -> Loaded<'_> {
    let mut options = Options { version: VersionChoice::Comment, ignores_our_comments: true, ..options };
    options.set(Switch::PreserveNumericIds, false);
    let log = Log::new(Strictness::All, &[Check::DuplicateId]);
    let mut pattern = ParsedText::new(sources, Dialect::Pattern, options, log);
    let ParsedText { sources, ids, module, options, log, .. } = &mut pattern;
    if options.has(Switch::Infer) {
        declare_spelled_names(module, sources, ids);
    }
    if options.arranges() {
        place::arrange(module, ReadFrom::Text(sources, ids), log);
        let mut kept = module.order().to_vec();
        sort(&mut kept);
        module.set_order(kept);
    }
    pattern.into_loaded()
}

const NAME: &str = "<expected>";

fn unusable(error: Error) -> String {
    format!("the expected text does not assemble:\n{error}")
}

/// Compares versions only if the text has a `; Version:` comment. A target environment overrides that comment's value.
fn refuse_other_version(sources: &Sources<'_>, options: &Options, actual: &Binary<'_>) -> Result<(), String> {
    let stated = Preamble::read(sources, None, false, &mut Log::muted()).version;
    let wanted = options.checks.target.env.map_or(stated.version, |env| env.version());
    let found = actual.header().version;
    match matches!(stated.origin, VersionOrigin::Comment(_)) && wanted != found {
        true => Err(format!("expected SPIR-V {wanted}, but the module is {found}")),
        false => Ok(()),
    }
}

fn is_equal(matcher: &mut Matcher<'_>) -> Result<(), String> {
    if matcher.matches_in_order() {
        return Ok(());
    }
    let lines = align(matcher, &collect_vec(0..matcher.lengths().0), 0, Extent::Whole);
    let diff = render(&lines, matcher);
    Err(format!("the module differs from the expected text (- expected, + actual):\n{diff}"))
}

fn contains(matcher: &mut Matcher<'_>, skips: &Skips) -> Result<(), String> {
    let expected = matcher.expected.module;
    if expected.instructions().len() == 0 {
        return Err("the expected text has no instruction to look for".into());
    }
    matcher.lets_implied_ids_share = true;
    let placed = Piece::in_sections(expected, skips, Undef::Code);
    let with_undef_declared = Piece::in_sections(expected, skips, Undef::Declaration);
    let mut readings = vec![Piece::as_written(expected, skips), placed.clone(), with_undef_declared];
    readings.dedup();
    let mut gave_up = false;
    let mut plain_miss = None;
    for pieces in &readings {
        let previewed = Piece::with_previews(expected, pieces);
        let Err(miss) = search::find(matcher, &previewed) else { return Ok(()) };
        gave_up |= miss.gave_up;
        plain_miss = Some(miss).filter(|_| previewed == placed);
    }
    // The failure comes from a search without previews, so that it names the text's first piece that has no match.
    let Err(miss) = plain_miss.map_or_else(|| search::find(matcher, &placed), Err) else { return Ok(()) };
    let piece = &placed[miss.piece];
    let start = closest::start(matcher, &piece.positions, miss.earliest_start);
    let lines = align(matcher, &piece.positions, start, Extent::Fragment);
    let title = match gave_up && miss.gave_up {
        true => "the search gave up, since too many places match a part of the text",
        false => "the module does not contain the expected instructions",
    };
    let after = miss.last_found.map_or(String::new(), |position| {
        format!(" after `{}`", Lines::new(matcher, &expected.encode_with_blank_header()).expected(position))
    });
    let last = piece.positions.last().and_then(|&position| expected.at_position(position));
    let has_trailing_skip = last.is_some_and(|last| skips.one_trails(last));
    let note = if has_trailing_skip { format!("note: {ONLY_WHOLE_INSTRUCTIONS}\n") } else { String::new() };
    let diff = render(&lines, matcher);
    Err(format!("{title}; this place is closest{after} (- expected, + actual):\n{diff}{note}"))
}
