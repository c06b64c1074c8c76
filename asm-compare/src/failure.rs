//! Lines up two lists of instructions, and shows where they differ.

use std::fmt::Write as _;

use super::Extent;
use super::lines::Lines;
use super::matcher::Matcher;

/// How many instructions may be skipped to find the next pair that matches.
const REACH: usize = 12;
/// The diff stops after this many lines that differ.
const MOST_DIFFERENCES: usize = 16;
const CONTEXT: usize = 2;

/// One line of a failure's diff. `Actual` holds a position in the actual module, the others one in the expected text.
#[derive(Clone, Copy)]
pub(super) enum ComparedLine {
    Same(usize),
    Expected(usize),
    Actual(usize),
    /// More differences follow.
    Cut,
}

/// Lines the expected instructions at `positions` up with the actual ones from `actual` on.
pub(super) fn align(
    matcher: &mut Matcher<'_>,
    positions: &[usize],
    mut actual: usize,
    extent: Extent,
) -> Vec<ComparedLine> {
    let expected_count = positions.len();
    let actual_count = matcher.lengths().1;
    let matches = |matcher: &mut Matcher<'_>, expected: usize, actual| {
        positions.get(expected).is_some_and(|&position| matcher.matches(position, actual))
    };
    let mut lines = Vec::new();
    let mut expected = 0;
    let mut differences = 0;
    while expected < expected_count || extent == Extent::Whole && actual < actual_count {
        if matches(matcher, expected, actual) {
            lines.push(ComparedLine::Same(positions[expected]));
            expected += 1;
            actual += 1;
            continue;
        }
        if differences >= MOST_DIFFERENCES {
            lines.push(ComparedLine::Cut);
            break;
        }
        let mut skips = (1..=REACH).flat_map(|far| {
            std::iter::once((far, far)).chain((0..far).flat_map(move |near| [(near, far), (far, near)]))
        });
        let (skip_expected, skip_actual) = skips
            .find(|&(e, a)| matcher.tentatively(|matcher| matches(matcher, expected + e, actual + a)))
            .unwrap_or((1, 1));
        let expected_end = expected_count.min(expected + skip_expected);
        let actual_end = actual_count.min(actual + skip_actual);
        if expected_end - expected == actual_end - actual {
            for (&expected, actual) in positions[expected..expected_end].iter().zip(actual..) {
                matcher.pair_results(expected, actual);
                matcher.pair_operands(expected, actual);
            }
        }
        for &position in &positions[expected..expected_end] {
            lines.push(ComparedLine::Expected(position));
        }
        for position in actual..actual_end {
            lines.push(ComparedLine::Actual(position));
        }
        differences += expected_end - expected + actual_end - actual;
        expected = expected_end;
        actual = actual_end;
    }
    lines
}

pub(super) fn render(lines: &[ComparedLine], matcher: &Matcher<'_>) -> String {
    let expected_words = matcher.expected.module.encode_with_blank_header();
    let mut printer = Lines::new(matcher, &expected_words);
    let mut text = String::new();
    for (index, &line) in lines.iter().enumerate() {
        let around = &lines[index.saturating_sub(CONTEXT)..lines.len().min(index + CONTEXT + 1)];
        let is_shown = around.iter().any(|line| !matches!(line, ComparedLine::Same(_)));
        let _ = match line {
            ComparedLine::Same(_) if !is_shown && text.ends_with("  ...\n") => continue,
            ComparedLine::Same(_) if !is_shown => writeln!(text, "  ..."),
            ComparedLine::Same(expected) => writeln!(text, "  {}", printer.expected(expected)),
            ComparedLine::Expected(expected) => writeln!(text, "- {}", printer.expected(expected)),
            ComparedLine::Actual(actual) => writeln!(text, "+ {}", printer.actual(actual)),
            ComparedLine::Cut => writeln!(text, "  (more differences follow)"),
        };
    }
    text
}
