//! Compares a module with assembly text, up to the renaming of ids, for the assertion macros.

mod closest;
mod failure;
mod lines;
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

use spirv_asm_compile::{Assembler, TextModule};
use spirv_asm_core::diagnostic::{Code, Error, Log, Message, Sources};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::op;
use spirv_asm_core::parse::{Ids, Preamble, refuse_unreadable};
use spirv_asm_core::target::VersionOrigin;
use spirv_asm_ir::module::{Module, Source};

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
    let assembler = Assembler::new().with_options_of(&sources).map_err(unusable)?;
    let usable = |TextModule { module, ids, mut log }| {
        if let Some(skip) = skips.first().filter(|_| extent == Extent::Whole) {
            log.error(Code::EXPECTED_INSTRUCTION, skip, || {
                Message::new("`...` skips instructions only in `assert_spirv_contains!`")
            });
        }
        skips.refuse_those_among_operands(&module, &mut log);
        log.finish(&shown).map(|_| (module, ids)).map_err(unusable)
    };
    let actual = Module::from_binary(&binary);
    let judge = |(module, ids): &(Module, Ids)| {
        refuse_other_version(&sources, &assembler, &binary)?;
        let mut matcher = Matcher::new(Source::text(module, &sources, ids), &actual, &binary.words);
        if extent == Extent::Whole { is_equal(&mut matcher) } else { contains(&mut matcher, &skips) }
    };
    if extent == Extent::Whole && assembler.has_passes() {
        return judge(&usable(assembler.read_module(&sources, None))?);
    }
    let pattern = usable(assembler.read_pattern(&sources))?;
    let verdict = judge(&pattern);
    // The passes add labels, merges and phis only to whole functions.
    let has = |opcode| pattern.0.instructions().any(|instruction| instruction.opcode() == opcode);
    if verdict.is_ok() || !assembler.has_passes() || !has(op::FunctionEnd) || skips.first().is_some() {
        return verdict;
    }
    match usable(assembler.read_module(&sources, None)) {
        Ok(whole) => judge(&whole),
        Err(_) if has(op::Label) => verdict,
        Err(error) => verdict.map_err(|failure| format!("{failure}note: no label was added, since {error}")),
    }
}

const NAME: &str = "<expected>";

fn unusable(error: Error) -> String {
    format!("the expected text does not assemble:\n{error}")
}

/// Compares versions only if the text has a `; Version:` comment. A target environment overrides that comment's value.
fn refuse_other_version(
    sources: &Sources<'_>,
    assembler: &Assembler,
    actual: &Binary<'_>,
) -> Result<(), String> {
    let stated = Preamble::read(sources, None, false, &mut Log::muted()).version;
    let wanted = assembler.chosen_env().map_or(stated.version, |env| env.version());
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
    let lines = align(matcher, &Vec::from_iter(0..matcher.lengths().0), 0, Extent::Whole);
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
    for pieces in readings {
        let previewed = Piece::with_previews(expected, &pieces);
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
    let note = match last.is_some_and(|last| skips.one_trails(last)) {
        true => format!("note: {ONLY_WHOLE_INSTRUCTIONS}\n"),
        false => String::new(),
    };
    let diff = render(&lines, matcher);
    Err(format!("{title}; this place is closest{after} (- expected, + actual):\n{diff}{note}"))
}
