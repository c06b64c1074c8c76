//! Draws a diagnostic as rustc would.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Label, Severity};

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
        let notes = self.notes.iter().map(|note| Level::NOTE.message(note));
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let rendered = renderer.render(&[group.elements(notes.chain(help))]);
        // A snippet whose place was given apart from it still gets a line for its path, with no path.
        let is_empty_path = |line: &&str| {
            line.contains(":::") && !line.contains('|') && line.trim_end_matches("\x1b[0m").ends_with("::: ")
        };
        rendered.lines().filter(|line| !is_empty_path(line)).collect::<Vec<_>>().join("\n")
    }
}

fn with_label<'a>(group: Group<'a>, label: &'a Label, kind: AnnotationKind) -> Group<'a> {
    let Label { file, line, column, text, excerpt, .. } = label;
    let mark = kind.span(excerpt.marked.clone()).label(Some(text.as_str()).filter(|text| !text.is_empty()));
    let snippet = Snippet::source(&excerpt.text).line_start(*line).annotation(mark);
    match excerpt.start_is_cut {
        // The renderer would count the column from the cut.
        true => group.element(Origin::path(file).line(*line).char_column(*column)).element(snippet),
        false => group.element(snippet.path(file)),
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}
