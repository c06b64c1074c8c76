//! What the server offers, and the protocol's names for the classes of tokens.

use lsp_types::*;

use crate::client::Client;
use crate::editor::SymbolClass;

/// The legend of the semantic tokens is the second column.
static CLASSES: [(SymbolClass, SemanticTokenType, CompletionItemKind); 15] = [
    (SymbolClass::Opcode, SemanticTokenType::KEYWORD, CompletionItemKind::KEYWORD),
    (SymbolClass::ExtendedInstruction, SemanticTokenType::METHOD, CompletionItemKind::METHOD),
    (SymbolClass::Enumerant, SemanticTokenType::ENUM_MEMBER, CompletionItemKind::ENUM_MEMBER),
    (SymbolClass::Number, SemanticTokenType::NUMBER, CompletionItemKind::VALUE),
    (SymbolClass::String, SemanticTokenType::STRING, CompletionItemKind::TEXT),
    (SymbolClass::Comment, SemanticTokenType::COMMENT, CompletionItemKind::TEXT),
    (SymbolClass::Operator, SemanticTokenType::OPERATOR, CompletionItemKind::OPERATOR),
    (SymbolClass::Type, SemanticTokenType::TYPE, CompletionItemKind::STRUCT),
    (SymbolClass::Constant, SemanticTokenType::VARIABLE, CompletionItemKind::CONSTANT),
    (SymbolClass::Function, SemanticTokenType::FUNCTION, CompletionItemKind::FUNCTION),
    (SymbolClass::Parameter, SemanticTokenType::PARAMETER, CompletionItemKind::VARIABLE),
    (SymbolClass::Label, SemanticTokenType::new("label"), CompletionItemKind::REFERENCE),
    (SymbolClass::Import, SemanticTokenType::NAMESPACE, CompletionItemKind::MODULE),
    (SymbolClass::Variable, SemanticTokenType::VARIABLE, CompletionItemKind::VARIABLE),
    (SymbolClass::Value, SemanticTokenType::VARIABLE, CompletionItemKind::VARIABLE),
];

/// The types of semantic tokens, each once.
pub fn legend() -> Vec<SemanticTokenType> {
    let mut types = Vec::new();
    for (_, token_type, _) in &CLASSES {
        if !types.contains(token_type) {
            types.push(token_type.clone());
        }
    }
    types
}

/// The position of a token's type in the legend, and its modifiers as bits.
pub fn encode_token(legend: &[SemanticTokenType], class: SymbolClass, is_definition: bool) -> (u32, u32) {
    let row = CLASSES.iter().find(|row| row.0 == class);
    let position = row.and_then(|row| legend.iter().position(|token_type| *token_type == row.1));
    let modifiers = u32::from(is_definition) | u32::from(class == SymbolClass::Constant) << 1;
    (position.unwrap_or(0) as u32, modifiers)
}

pub fn completion_kind(class: SymbolClass) -> Option<CompletionItemKind> {
    CLASSES.iter().find(|row| row.0 == class).map(|row| row.2)
}

pub fn capabilities(client: &Client) -> ServerCapabilities {
    let characters = |characters: &str| Some(characters.chars().map(String::from).collect());
    let token_modifiers = vec![SemanticTokenModifier::DECLARATION, SemanticTokenModifier::READONLY];
    let tokens = SemanticTokensOptions {
        legend: SemanticTokensLegend { token_types: legend(), token_modifiers },
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    let completion = CompletionOptions { trigger_characters: characters("%|"), ..Default::default() };
    let signatures = SignatureHelpOptions { trigger_characters: characters(" "), ..Default::default() };
    let rename =
        RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    ServerCapabilities {
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(TextDocumentSyncKind::INCREMENTAL.into()),
        code_action_provider: client.takes_code_action_literals.then_some(true.into()),
        completion_provider: Some(completion),
        signature_help_provider: Some(signatures),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        rename_provider: Some(if client.prepares_renames { OneOf::Right(rename) } else { OneOf::Left(true) }),
        document_symbol_provider: Some(OneOf::Left(true)),
        folding_range_provider: Some(true.into()),
        semantic_tokens_provider: Some(tokens.into()),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}
