//! The findings of `check`, and their replacements as quick fixes.

use lsp_types::*;

use crate::client::Client;
use crate::file::File;
use spirv_asm_core::{Diagnostic, Severity};

pub fn diagnostics(file: &File, client: &Client) -> Vec<lsp_types::Diagnostic> {
    let (found, omitted) = file.document.diagnostics();
    let mut diagnostics = Vec::from_iter(found.iter().map(|diagnostic| converted(file, client, diagnostic)));
    if let Some(last) = diagnostics.last_mut().filter(|_| omitted > 0) {
        last.message += &format!("\nnote: {omitted} more not shown");
    }
    diagnostics
}

/// The fixes for all diagnostics on the lines of the range, since the cursor is seldom on the token itself.
pub fn quick_fixes(file: &File, client: &Client, params: CodeActionParams) -> Vec<CodeActionOrCommand> {
    let is_wanted = params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
    if !is_wanted || !client.takes_code_action_literals || !file.is_in_sync {
        return Vec::new();
    }
    let mut fixes = Vec::new();
    for found in file.document.diagnostics().0 {
        let is_own = file.document.included_file(found.location().file()).is_none();
        let Some(text) = found.replacement().filter(|_| is_own) else { continue };
        let range = file.range(found.location().range());
        if range.start.line <= params.range.end.line && params.range.start.line <= range.end.line {
            fixes.push(CodeActionOrCommand::CodeAction(CodeAction {
                title: format!("Replace with `{text}`"),
                kind: Some(CodeActionKind::QUICKFIX),
                edit: Some(edit_of(file, vec![TextEdit::new(range, text.into())])),
                diagnostics: Some(vec![converted(file, client, found)]),
                ..Default::default()
            }));
        }
    }
    fixes
}

pub fn edit_of(file: &File, edits: Vec<TextEdit>) -> WorkspaceEdit {
    WorkspaceEdit::new([(file.uri.clone(), edits)].into())
}

fn converted(file: &File, client: &Client, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    let place = diagnostic.location();
    let mut lines = vec![diagnostic.message().to_owned(), place.text().to_owned()];
    lines.retain(|line| !line.is_empty());
    let mut related = Vec::new();
    let mut range = place.range();
    // A mistake in an included file is shown on the path that leads to that file.
    if let Some((included, path)) = file.document.included_file(place.file()) {
        lines[0] = format!("{}:{}: {}", place.file(), place.line(), lines[0]);
        let location = File::location_in(included, range).filter(|_| client.takes_related_information);
        related.extend(
            location.map(|location| DiagnosticRelatedInformation {
                location,
                message: diagnostic.message().into(),
            }),
        );
        range = path;
    }
    for label in diagnostic.related() {
        let included = file.document.included_file(label.file());
        let location = match included {
            _ if !client.takes_related_information => None,
            Some((included, _)) => File::location_in(included, label.range()),
            None => Some(Location::new(file.uri.clone(), file.range(label.range()))),
        };
        match (location, included) {
            (Some(location), _) => {
                related.push(DiagnosticRelatedInformation { location, message: label.text().into() })
            }
            (None, Some(_)) => {
                lines.push(format!("note: {}:{}: {}", label.file(), label.line(), label.text()))
            }
            (None, None) => lines.push(format!("note: line {}: {}", label.line(), label.text())),
        }
    }
    lines.extend(diagnostic.notes().iter().map(|note| format!("note: {note}")));
    lines.extend(diagnostic.help().map(|help| format!("help: {help}")));
    let is_error = diagnostic.severity() == Severity::Error;
    lsp_types::Diagnostic {
        range: file.range(range),
        severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(diagnostic.code().into())),
        source: Some("spvasm".into()),
        message: lines.join("\n"),
        related_information: Some(related).filter(|related| !related.is_empty()),
        ..Default::default()
    }
}
