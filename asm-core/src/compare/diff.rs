//! Lines up two lists of instructions, and shows where they part.

use std::fmt::Write as _;

use super::Extent;
use super::matcher::Matcher;

/// How many instructions may be passed over to find the next pair that matches.
const REACH: usize = 12;
/// The diff stops after this many lines that differ.
const MOST_DIFFERENCES: usize = 16;
const CONTEXT: usize = 2;

/// With positions among the expected or the actual instructions.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Same(usize),
    Expected(usize),
    Actual(usize),
    /// More differences follow.
    Cut,
}

pub(super) fn align(matcher: &mut Matcher<'_>, mut actual: usize, extent: Extent) -> Vec<Step> {
    let (expected_count, actual_count) = (matcher.expected.len(), matcher.actual.len());
    let mut steps = Vec::new();
    let (mut expected, mut differences) = (0, 0);
    while expected < expected_count || extent == Extent::Whole && actual < actual_count {
        if matcher.matches(expected, actual) {
            steps.push(Step::Same(expected));
            (expected, actual) = (expected + 1, actual + 1);
            continue;
        }
        if differences >= MOST_DIFFERENCES {
            steps.push(Step::Cut);
            break;
        }
        let mut skips = (1..=REACH).flat_map(|far| {
            [(far, far)].into_iter().chain((0..far).flat_map(move |near| [(near, far), (far, near)]))
        });
        let (skip_expected, skip_actual) = skips
            .find(|&(e, a)| matcher.tentatively(|matcher| matcher.matches(expected + e, actual + a)))
            .unwrap_or((1, 1));
        let (expected_end, actual_end) =
            (expected_count.min(expected + skip_expected), actual_count.min(actual + skip_actual));
        if expected_end - expected == actual_end - actual {
            (expected..expected_end).zip(actual..).for_each(|(e, a)| matcher.pair_results(e, a));
        }
        steps.extend(
            (expected..expected_end).map(Step::Expected).chain((actual..actual_end).map(Step::Actual)),
        );
        differences += expected_end - expected + actual_end - actual;
        (expected, actual) = (expected_end, actual_end);
    }
    steps
}

pub(super) fn render(steps: &[Step], matcher: &mut Matcher<'_>) -> String {
    let mut text = String::new();
    for (index, &step) in steps.iter().enumerate() {
        let around = &steps[index.saturating_sub(CONTEXT)..steps.len().min(index + CONTEXT + 1)];
        let is_shown = around.iter().any(|step| !matches!(step, Step::Same(_)));
        let _ = match step {
            Step::Same(_) if !is_shown && text.ends_with("  ...\n") => continue,
            Step::Same(_) if !is_shown => writeln!(text, "  ..."),
            Step::Same(expected) => writeln!(text, "  {}", matcher.expected_line(expected)),
            Step::Expected(expected) => writeln!(text, "- {}", matcher.expected_line(expected)),
            Step::Actual(actual) => writeln!(text, "+ {}", matcher.actual_line(actual)),
            Step::Cut => writeln!(text, "  (more differences follow)"),
        };
    }
    text
}
