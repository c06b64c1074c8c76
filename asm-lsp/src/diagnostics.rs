//! The findings of `check`, and their replacements as quick fixes.

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, DiagnosticRelatedInformation,
    DiagnosticSeverity, Location, NumberOrString, TextEdit, WorkspaceEdit,
};
use spirv_asm_core::{Diagnostic, Severity};

use crate::client::Client;
use crate::file::File;

pub fn diagnostics(file: &File, client: &Client) -> Vec<lsp_types::Diagnostic> {
    let (found, omitted) = file.document.diagnostics();
    let mut diagnostics = Vec::from_iter(found.iter().map(|diagnostic| converted(file, client, diagnostic)));
    if let Some(last) = diagnostics.last_mut().filter(|_| omitted > 0) {
        last.message += &format!("\nnote: {omitted} more not shown");
    }
    diagnostics
}

/// Those on the lines of the range, since a cursor seldom stands on the very token.
pub fn quick_fixes(file: &File, client: &Client, params: CodeActionParams) -> Vec<CodeActionOrCommand> {
    if !client.takes_code_action_literals || !file.is_in_step {
        return Vec::new();
    }
    let is_wanted = params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
    let fix = |found: &Diagnostic| {
        let (text, diagnostic) = (found.replacement().filter(|_| is_wanted)?, converted(file, client, found));
        let range = diagnostic.range;
        (range.start.line <= params.range.end.line && params.range.start.line <= range.end.line).then(|| {
            CodeAction {
                title: format!("Replace with `{text}`"),
                kind: Some(CodeActionKind::QUICKFIX),
                edit: Some(edit_of(file, vec![TextEdit::new(range, text.into())])),
                diagnostics: Some(vec![diagnostic]),
                ..Default::default()
            }
        })
    };
    file.document.diagnostics().0.iter().filter_map(fix).map(Into::into).collect()
}

pub fn edit_of(file: &File, edits: Vec<TextEdit>) -> WorkspaceEdit {
    WorkspaceEdit::new([(file.uri.clone(), edits)].into())
}

fn converted(file: &File, client: &Client, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    let place = diagnostic.location();
    let lines =
        [diagnostic.message(), place.text()].map(String::from).into_iter().filter(|line| !line.is_empty());
    let notes = diagnostic.notes().iter().map(|note| format!("note: {note}"));
    let (linked, in_message) = match client.takes_related_information {
        true => (diagnostic.related(), &[][..]),
        false => (&[][..], diagnostic.related()),
    };
    let related_notes =
        in_message.iter().map(|label| format!("note: line {}: {}", label.line(), label.text()));
    let related = linked.iter().map(|label| DiagnosticRelatedInformation {
        location: Location::new(file.uri.clone(), file.range(label.range())),
        message: label.text().into(),
    });
    let is_error = diagnostic.severity() == Severity::Error;
    lsp_types::Diagnostic {
        range: file.range(place.range()),
        severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(diagnostic.code().into())),
        source: Some("spvasm".into()),
        message: Vec::from_iter(
            lines
                .chain(related_notes)
                .chain(notes)
                .chain(diagnostic.help().map(|help| format!("help: {help}"))),
        )
        .join("\n"),
        related_information: Some(Vec::from_iter(related)).filter(|related| !related.is_empty()),
        ..Default::default()
    }
}
