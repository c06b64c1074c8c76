//! A faulty module and its correct twin, written as one text.
//!
//! `[[A => B]]` stands for `A` in the faulty module and for `B` in the twin. The comment `; here` marks the line of
//! the finding, and `; there` the other lines that it must show. If no line has `; here`, the finding may be on any marked line.

use std::collections::BTreeSet;

use spirv_asm_run::{Check, Finding, Runner};

use crate::{checks, findings, shown};

/// The faulty text and the correct one.
pub fn twins(text: &str) -> [String; 2] {
    let mut pieces = text.split("[[");
    let start = pieces.next().unwrap();
    let mut both = [start, start].map(String::from);
    for piece in pieces {
        let (choices, rest) = piece.split_once("]]").unwrap();
        let (faulty, correct) = choices.split_once("=>").unwrap();
        both[0].extend([faulty.trim(), rest]);
        both[1].extend([correct.trim(), rest]);
    }
    both
}

pub fn lines_with(text: &str, marker: &str) -> BTreeSet<usize> {
    (1..).zip(text.lines()).filter(|(_, line)| line.contains(marker)).map(|(number, _)| number).collect()
}

#[track_caller]
pub fn assert_clean(runner: &Runner, text: &str) {
    let found = findings(runner, text);
    assert!(found.is_empty(), "a false alarm:{}", shown(&found, text));
}

/// Asserts that the twin is clean, and that the faulty module has one finding, on the marked lines.
#[track_caller]
pub fn finds(check: Check, runner: &Runner, text: &str) -> Found {
    let [faulty, correct] = twins(text);
    assert_clean(runner, &correct);
    let found = Found::only(check, runner, &faulty);
    for line in lines_with(&faulty, "; here") {
        found.on_line(line);
    }
    found.showing(&lines_with(&faulty, "; there") | &lines_with(&faulty, "; here"));
    found
}

/// The only finding of a run. Its methods are assertions.
pub struct Found {
    pub finding: Finding,
    context: String,
}

impl Found {
    #[track_caller]
    pub fn only(check: Check, runner: &Runner, text: &str) -> Self {
        let mut found = findings(runner, text);
        let context = shown(&found, text);
        assert_eq!(checks(&found), [check], "{context}");
        let finding = found.remove(0);
        assert_eq!(finding.diagnostic().code(), check.name());
        Self { finding, context }
    }

    #[track_caller]
    pub fn on_line(&self, line: usize) -> &Self {
        assert_eq!(self.finding.diagnostic().location().line(), line, "{}", self.context);
        self
    }

    #[track_caller]
    pub fn showing(&self, lines: impl IntoIterator<Item = usize>) -> &Self {
        let diagnostic = self.finding.diagnostic();
        let labels = diagnostic.related().iter().chain([diagnostic.location()]);
        let labelled = BTreeSet::from_iter(labels.map(|label| label.line()));
        let lines = BTreeSet::from_iter(lines);
        assert!(!lines.is_empty(), "no line is marked{}", self.context);
        assert!(lines.is_subset(&labelled), "{labelled:?} lacks one of {lines:?}{}", self.context);
        self
    }

    #[track_caller]
    pub fn count(&self, count: u64) -> &Self {
        assert_eq!(self.finding.count(), count, "{}", self.context);
        self
    }

    /// The x of each invocation that is named, in ascending order.
    #[track_caller]
    pub fn invocations(&self, expected: &[u32]) -> &Self {
        let mut named = self.finding.invocations().to_vec();
        named.sort();
        assert_eq!(named, Vec::from_iter(expected.iter().map(|&x| [x, 0, 0])), "{}", self.context);
        self
    }

    #[track_caller]
    pub fn element(&self, element: &str) -> &Self {
        assert_eq!(self.finding.element(), Some(element), "{}", self.context);
        self
    }

    /// In the message or a note. The quoted source does not count.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let diagnostic = self.finding.diagnostic();
        let is_in_note = diagnostic.notes().iter().any(|note| note.contains(words));
        assert!(is_in_note || diagnostic.message().contains(words), "no {words:?} in{}", self.context);
        self
    }

    #[track_caller]
    pub fn advises(&self, words: &str) -> &Self {
        let help = self.finding.diagnostic().help().unwrap_or_default();
        assert!(help.contains(words), "no {words:?} in the help of{}", self.context);
        self
    }
}
