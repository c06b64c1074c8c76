//! Draws a diagnostic as rustc would.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Label, Severity};
use crate::compiled_once::collect_vec;

impl Diagnostic {
    /// The snippet that `Display` gives, with ANSI colours.
    pub fn to_ansi(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code));
        group = with_label(group, self.location(), AnnotationKind::Primary);
        for label in self.related() {
            group = with_label(group, label, AnnotationKind::Context);
        }
        for note in &self.notes {
            group = group.element(Level::NOTE.message(note));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        let rendered = renderer.render(&[group]);
        // After a separate `Origin`, the renderer still gives the snippet a `:::` line, with an empty path.
        let is_empty_path = |line: &&str| {
            line.contains(":::") && !line.contains('|') && line.trim_end_matches("\x1b[0m").ends_with("::: ")
        };
        collect_vec(rendered.lines().filter(|line| !is_empty_path(line))).join("\n")
    }
}

fn with_label<'a>(group: Group<'a>, label: &'a Label, kind: AnnotationKind) -> Group<'a> {
    let Label { file, line, column, text, excerpt, .. } = label;
    let mark = kind.span(excerpt.marked.clone()).label(Some(text.as_str()).filter(|text| !text.is_empty()));
    let snippet = Snippet::source(&excerpt.text).line_start(*line).annotation(mark);
    match label.instruction_offset {
        Some(offset) => {
            group.element(Origin::path(format!("{file}, {}", BinaryOffset(offset)))).element(snippet)
        }
        // The renderer would count the column from the cut.
        None if excerpt.start_is_cut => {
            group.element(Origin::path(file).line(*line).char_column(*column)).element(snippet)
        }
        None => group.element(snippet.path(file)),
    }
}

/// A byte offset in a binary, which displays as `at byte offset 0x00000030 (word 12)`.
#[derive(Clone, Copy, Debug)]
pub struct BinaryOffset(pub usize);

impl fmt::Display for BinaryOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte offset {:#010x} (word {})", self.0, self.0 / 4)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}
