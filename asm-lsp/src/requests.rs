//! Turns each request about a file into a question to its document, and the answer into the protocol's terms.

use lsp_server::ErrorCode;
use lsp_types::request::*;
use lsp_types::*;
use serde_json::Value;

use crate::capabilities::{completion_kind, encode_token, legend};
use crate::client::Client;
use crate::diagnostics::{edit_of, quick_fixes};
use crate::editor::{Symbol, SymbolClass};
use crate::file::File;

pub type RequestError = (ErrorCode, String);

/// Serialized JSON, since a tree of `Value`s for a large outline would take gigabytes.
pub type Reply = Result<String, RequestError>;

type Handler = fn(&File, &Client, Value) -> Reply;

pub fn handler(method: &str) -> Option<Handler> {
    macro_rules! route {
        ($($request:ty => $answer:expr,)*) => {
            match method {
                $(<$request>::METHOD => Some(|file, client, params| typed::<$request>(file, client, params, $answer)),)*
                _ => None,
            }
        };
    }
    route! {
        CodeActionRequest => |file, client, params| Ok(Some(quick_fixes(file, client, params))),
        Completion => |file, client, params| {
            Ok(Some(completions(file, client, params.text_document_position.position).into()))
        },
        SignatureHelpRequest => |file, client, params| {
            Ok(signature(file, client, params.text_document_position_params.position))
        },
        HoverRequest => |file, client, params| Ok(hover(file, client, params.text_document_position_params.position)),
        InlayHintRequest => |file, _, params| Ok(Some(hints(file, params.range))),
        GotoDefinition => |file, _, params| {
            let offset = file.offset(params.text_document_position_params.position);
            let mut found = locations(file, file.document.definitions(offset));
            let included = file.document.included_definitions(offset).into_iter();
            found.extend(included.filter_map(|(included, range)| File::location_in(included, range)));
            Ok(Some(found.into()))
        },
        References => |file, _, params| {
            let mentions = file.document.mentions(file.offset(params.text_document_position.position)).into_iter();
            let wanted = mentions.filter(|(_, is_definition)| params.context.include_declaration || !is_definition);
            Ok(Some(locations(file, wanted.map(|(range, _)| range))))
        },
        DocumentHighlightRequest => |file, _, params| Ok(Some(mentions(file, params.text_document_position_params.position))),
        PrepareRenameRequest => |file, _, params| {
            file.require_in_sync()?;
            Ok(file.document.id_at(file.offset(params.position)).map(|id| PrepareRenameResponse::Range(file.range(id))))
        },
        Rename => |file, _, params| {
            file.require_in_sync()?;
            let replacements = file.document.rename(file.offset(params.text_document_position.position), &params.new_name)?;
            Ok(Some(edit_of(file, replacements.into_iter().map(|replacement| file.edit(replacement)).collect())))
        },
        DocumentSymbolRequest => |file, client, _| Ok(Some(outline(file, client))),
        FoldingRangeRequest => |file, _, _| Ok(Some(folds(file))),
        SemanticTokensFullRequest => |file, _, _| Ok(Some(tokens(file).into())),
        Formatting => |file, _, _| format(file).map(Some),
    }
}

/// The error is a sentence for the user.
type Answer<R> = fn(&File, &Client, <R as Request>::Params) -> Result<<R as Request>::Result, String>;

fn typed<R: Request>(file: &File, client: &Client, params: Value, answer: Answer<R>) -> Reply {
    let params =
        serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    let result = answer(file, client, params).map_err(|reason| (ErrorCode::RequestFailed, reason))?;
    serde_json::to_string(&result).map_err(|error| (ErrorCode::InternalError, error.to_string()))
}

fn completions(file: &File, client: &Client, position: Position) -> Vec<CompletionItem> {
    let completions = file.document.completions(file.offset(position));
    let range = file.range(completions.range);
    let items = completions.candidates.into_iter().enumerate().map(|(rank, candidate)| CompletionItem {
        kind: completion_kind(candidate.class).map(|kind| client.completion_kind(kind)),
        detail: Some(candidate.detail).filter(|detail| !detail.is_empty()),
        sort_text: Some(format!("{rank:07}")),
        text_edit: file.is_in_sync.then(|| TextEdit::new(range, candidate.text.clone()).into()),
        label: candidate.text,
        ..Default::default()
    });
    items.collect()
}

fn signature(file: &File, client: &Client, position: Position) -> Option<SignatureHelp> {
    let signature = file.document.signature(file.offset(position))?;
    // An index past the last parameter marks none.
    let active_parameter = Some(signature.active.unwrap_or(signature.operands.len()) as u32);
    let parameters = signature.operands.into_iter().map(|(range, description)| ParameterInformation {
        label: match client.takes_label_offsets {
            true => ParameterLabel::LabelOffsets([range.start as u32, range.end as u32]),
            false => ParameterLabel::Simple(signature.label[range].into()),
        },
        documentation: Some(client.signature_format.documentation(description)),
    });
    let information = SignatureInformation {
        parameters: Some(parameters.collect()),
        label: signature.label,
        documentation: Some(client.signature_format.documentation(signature.requirements)),
        active_parameter: active_parameter.filter(|_| client.takes_active_parameter_in_signature),
    };
    Some(SignatureHelp { signatures: vec![information], active_signature: Some(0), active_parameter })
}

fn hover(file: &File, client: &Client, position: Position) -> Option<Hover> {
    let hover = file.document.hover(file.offset(position))?;
    let contents =
        HoverContents::Markup(client.hover_format.code_and_prose(&hover.code.join("\n"), &hover.prose));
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

fn outline(file: &File, client: &Client) -> DocumentSymbolResponse {
    let nested = symbols(file, client, file.document.symbols());
    if client.takes_nested_symbols { nested.into() } else { flatten(file, nested, None).into() }
}

#[expect(deprecated, reason = "the struct cannot be made without its deprecated field")]
fn flatten(file: &File, nested: Vec<DocumentSymbol>, container: Option<&str>) -> Vec<SymbolInformation> {
    let mut flat = Vec::new();
    for symbol in nested {
        flat.push(SymbolInformation {
            name: symbol.name.clone(),
            kind: symbol.kind,
            location: Location::new(file.uri.clone(), symbol.range),
            container_name: container.map(String::from),
            tags: None,
            deprecated: None,
        });
        flat.extend(flatten(file, symbol.children.unwrap_or_default(), Some(&symbol.name)));
    }
    flat
}

#[expect(deprecated, reason = "the struct cannot be made without its deprecated field")]
fn symbols(file: &File, client: &Client, of_text: Vec<Symbol>) -> Vec<DocumentSymbol> {
    Vec::from_iter(of_text.into_iter().map(|symbol| DocumentSymbol {
        name: file.document.text()[symbol.name.clone()].into(),
        detail: Some(symbol.detail).filter(|detail| !detail.is_empty()),
        kind: client.symbol_kind(match symbol.class {
            SymbolClass::Function => SymbolKind::FUNCTION,
            SymbolClass::Type => SymbolKind::STRUCT,
            SymbolClass::Label => SymbolKind::KEY,
            _ => SymbolKind::VARIABLE,
        }),
        range: file.range(symbol.range),
        selection_range: file.range(symbol.name),
        children: Some(symbols(file, client, symbol.children)).filter(|children| !children.is_empty()),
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
    let legend = legend();
    let mut previous = Position::default();
    let mut data = Vec::new();
    for highlight in file.document.highlights() {
        let (token_type, token_modifiers_bitset) =
            encode_token(&legend, highlight.class, highlight.is_definition);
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
    file.require_in_sync()?;
    let old = file.document.text();
    let new = file.document.formatted();
    let new =
        new.map_err(|error| String::from_iter(error.diagnostics().iter().map(|found| found.message())))?;
    Ok(Vec::from_iter((new != old).then(|| file.edit((0..old.len(), new)))))
}
