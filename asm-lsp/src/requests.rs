//! Turns each request about a file into a question to its document, and the answer into the protocol's terms.

use lsp_server::ErrorCode;
use lsp_types::request::*;
use lsp_types::*;
use serde_json::Value;
use spirv_asm_core::internal::editor::{Sort, Symbol};

use crate::capabilities::{Legend, completion_kind};
use crate::diagnostics::{edit_of, quick_fixes};
use crate::file::File;

pub type Refusal = (ErrorCode, String);

/// It answers with the text of the JSON. A tree of values for a large outline would take gigabytes.
type Handler = fn(&File, Value) -> Result<String, Refusal>;

pub fn handler(method: &str) -> Option<Handler> {
    macro_rules! route {
        ($($request:ty => $answer:expr,)*) => {
            match method {
                $(<$request>::METHOD => Some(|file, params| typed::<$request>(file, params, $answer)),)*
                _ => None,
            }
        };
    }
    route! {
        CodeActionRequest => |file, params| Ok(Some(quick_fixes(file, params))),
        Completion => |file, params| Ok(Some(completions(file, params.text_document_position.position).into())),
        SignatureHelpRequest => |file, params| Ok(signature(file, params.text_document_position_params.position)),
        HoverRequest => |file, params| Ok(hover(file, params.text_document_position_params.position)),
        InlayHintRequest => |file, params| Ok(Some(hints(file, params.range))),
        GotoDefinition => |file, params| {
            let definitions = file.document.definitions(file.offset(params.text_document_position_params.position));
            Ok(Some(locations(file, definitions).into()))
        },
        References => |file, params| {
            let mentions = file.document.mentions(file.offset(params.text_document_position.position)).into_iter();
            let wanted = mentions.filter(|(_, is_definition)| params.context.include_declaration || !is_definition);
            Ok(Some(locations(file, wanted.map(|(range, _)| range))))
        },
        DocumentHighlightRequest => |file, params| Ok(Some(mentions(file, params.text_document_position_params.position))),
        PrepareRenameRequest => |file, params| {
            Ok(file.document.id_at(file.offset(params.position)).map(|id| PrepareRenameResponse::Range(file.range(id))))
        },
        Rename => |file, params| {
            let replacements = file.document.rename(file.offset(params.text_document_position.position), &params.new_name)?;
            Ok(Some(edit_of(file, replacements.into_iter().map(|it| file.edit(it)).collect())))
        },
        DocumentSymbolRequest => |file, _| Ok(Some(symbols(file, file.document.symbols()).into())),
        FoldingRangeRequest => |file, _| Ok(Some(folds(file))),
        SemanticTokensFullRequest => |file, _| Ok(Some(tokens(file).into())),
        Formatting => |file, _| format(file).map(Some),
    }
}

/// The error of `answer` is a sentence for the user.
fn typed<R: Request>(
    file: &File,
    params: Value,
    answer: fn(&File, R::Params) -> Result<R::Result, String>,
) -> Result<String, Refusal> {
    let params =
        serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    let result = answer(file, params).map_err(|reason| (ErrorCode::RequestFailed, reason))?;
    serde_json::to_string(&result).map_err(|error| (ErrorCode::InternalError, error.to_string()))
}

fn completions(file: &File, position: Position) -> Vec<CompletionItem> {
    let completions = file.document.completions(file.offset(position));
    let range = file.range(completions.range);
    let items = completions.candidates.into_iter().enumerate().map(|(rank, candidate)| CompletionItem {
        kind: completion_kind(candidate.sort),
        detail: Some(candidate.detail).filter(|detail| !detail.is_empty()),
        sort_text: Some(format!("{rank:07}")),
        text_edit: Some(TextEdit::new(range, candidate.text.clone()).into()),
        label: candidate.text,
        ..Default::default()
    });
    items.collect()
}

fn signature(file: &File, position: Position) -> Option<SignatureHelp> {
    let signature = file.document.signature(file.offset(position))?;
    // An index past the last parameter marks none.
    let active_parameter = Some(signature.active.unwrap_or(signature.operands.len()) as u32);
    let parameters = signature.operands.into_iter().map(|(range, description)| ParameterInformation {
        label: ParameterLabel::LabelOffsets([range.start as u32, range.end as u32]),
        documentation: Some(Documentation::MarkupContent(markdown(description))),
    });
    let information = SignatureInformation {
        label: signature.label,
        documentation: Some(Documentation::MarkupContent(markdown(signature.requirements))),
        parameters: Some(parameters.collect()),
        active_parameter,
    };
    Some(SignatureHelp { signatures: vec![information], active_signature: Some(0), active_parameter })
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

fn hover(file: &File, position: Position) -> Option<Hover> {
    let hover = file.document.hover(file.offset(position))?;
    let code = hover.code.join("\n");
    // No run of backticks in the user's strings can close a longer fence.
    let fence = "`".repeat(3.max(1 + code.split(|it| it != '`').map(str::len).max().unwrap_or(0)));
    let contents =
        HoverContents::Markup(markdown(format!("{fence}spvasm\n{code}\n{fence}\n{}", hover.prose)));
    Some(Hover { contents, range: Some(file.range(hover.range)) })
}

fn hints(file: &File, range: Range) -> Vec<InlayHint> {
    let shown = file.offsets(range);
    let hints =
        file.document.hints().into_iter().filter(|hint| (shown.start..=shown.end).contains(&hint.offset));
    Vec::from_iter(hints.map(|hint| InlayHint {
        position: file.position(hint.offset),
        label: hint.label.into(),
        kind: Some(InlayHintKind::TYPE),
        tooltip: Some(hint.description.into()),
        padding_left: Some(true),
        padding_right: None,
        text_edits: None,
        data: None,
    }))
}

fn locations(file: &File, ranges: impl IntoIterator<Item = std::ops::Range<usize>>) -> Vec<Location> {
    ranges.into_iter().map(|range| Location::new(file.uri.clone(), file.range(range))).collect()
}

fn mentions(file: &File, position: Position) -> Vec<DocumentHighlight> {
    let mentions = file.document.mentions(file.offset(position)).into_iter();
    Vec::from_iter(mentions.map(|(range, is_definition)| DocumentHighlight {
        range: file.range(range),
        kind: Some(if is_definition { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ }),
    }))
}

#[expect(deprecated, reason = "the struct cannot be made without its deprecated field")]
fn symbols(file: &File, of_text: Vec<Symbol>) -> Vec<DocumentSymbol> {
    Vec::from_iter(of_text.into_iter().map(|symbol| DocumentSymbol {
        name: file.document.text()[symbol.name.clone()].into(),
        detail: Some(symbol.detail).filter(|detail| !detail.is_empty()),
        kind: match symbol.sort {
            Sort::Function => SymbolKind::FUNCTION,
            Sort::Type => SymbolKind::STRUCT,
            Sort::Label => SymbolKind::KEY,
            _ => SymbolKind::VARIABLE,
        },
        range: file.range(symbol.range),
        selection_range: file.range(symbol.name),
        children: Some(symbols(file, symbol.children)).filter(|children| !children.is_empty()),
        tags: None,
        deprecated: None,
    }))
}

fn folds(file: &File) -> Vec<FoldingRange> {
    let folds = file.document.folds().into_iter().map(|fold| FoldingRange {
        start_line: file.position(fold.range.start).line,
        end_line: file.position(fold.range.end).line,
        kind: fold.is_comment.then_some(FoldingRangeKind::Comment),
        ..Default::default()
    });
    folds.filter(|fold| fold.start_line < fold.end_line).collect()
}

fn tokens(file: &File) -> SemanticTokens {
    let (legend, mut previous, mut data) = (Legend::new(), Position::default(), Vec::new());
    for highlight in file.document.highlights() {
        let (token_type, token_modifiers_bitset) = legend.encode(highlight.sort, highlight.is_definition);
        for Range { start, end } in file.lines_of(highlight.range).filter(|part| part.start < part.end) {
            let delta_line = start.line - previous.line;
            let delta_start = start.character - if delta_line == 0 { previous.character } else { 0 };
            let length = end.character - start.character;
            data.push(SemanticToken { delta_line, delta_start, length, token_type, token_modifiers_bitset });
            previous = start;
        }
    }
    SemanticTokens { result_id: None, data }
}

fn format(file: &File) -> Result<Vec<TextEdit>, String> {
    let old = file.document.text();
    let new = file
        .document
        .formatted()
        .map_err(|error| String::from_iter(error.diagnostics().iter().map(|it| it.message())))?;
    Ok(Vec::from_iter((new != old).then(|| file.edit((0..old.len(), new)))))
}
