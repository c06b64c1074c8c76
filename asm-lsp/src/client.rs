//! The optional parts of the protocol that the editor has announced. LSP 3.17 allows the server no others.

use lsp_types::{CompletionItemKind, Documentation, MarkupContent, MarkupKind, SymbolKind};
use serde_json::Value;

#[derive(Default)]
pub struct Client {
    pub prepares_renames: bool,
    pub takes_code_action_literals: bool,
    pub takes_nested_symbols: bool,
    pub takes_label_offsets: bool,
    pub takes_active_parameter_in_signature: bool,
    pub takes_related_information: bool,
    pub hover_format: Format,
    pub signature_format: Format,
    /// A client that lists its kinds must also accept unknown ones. One that lists none knows only those of LSP 1.0.
    takes_any_symbol_kind: bool,
    takes_any_completion_kind: bool,
}

/// How the editor wants documentation.
#[derive(Clone, Copy, Default)]
pub enum Format {
    #[default]
    PlainText,
    Markdown,
}

impl Client {
    /// Reads the parameters of `initialize`. A capability of the wrong type counts as missing.
    pub fn new(params: &Value) -> Self {
        let features = &params["capabilities"]["textDocument"];
        let signatures = &features["signatureHelp"]["signatureInformation"];
        Self {
            prepares_renames: features["rename"]["prepareSupport"] == true,
            takes_code_action_literals: features["codeAction"]["codeActionLiteralSupport"].is_object(),
            takes_nested_symbols: features["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            takes_label_offsets: signatures["parameterInformation"]["labelOffsetSupport"] == true,
            takes_active_parameter_in_signature: signatures["activeParameterSupport"] == true,
            takes_related_information: features["publishDiagnostics"]["relatedInformation"] == true,
            hover_format: Format::preferred(&features["hover"]["contentFormat"]),
            signature_format: Format::preferred(&signatures["documentationFormat"]),
            takes_any_symbol_kind: features["documentSymbol"]["symbolKind"]["valueSet"].is_array(),
            takes_any_completion_kind: features["completion"]["completionItemKind"]["valueSet"].is_array(),
        }
    }

    /// `kind`, or the nearest one that the editor knows.
    pub fn symbol_kind(&self, kind: SymbolKind) -> SymbolKind {
        match kind {
            _ if self.takes_any_symbol_kind => kind,
            SymbolKind::STRUCT => SymbolKind::CLASS,
            SymbolKind::KEY => SymbolKind::CONSTANT,
            _ => kind,
        }
    }

    /// `kind`, or the nearest one that the editor knows.
    pub fn completion_kind(&self, kind: CompletionItemKind) -> CompletionItemKind {
        match kind {
            _ if self.takes_any_completion_kind => kind,
            CompletionItemKind::ENUM_MEMBER => CompletionItemKind::ENUM,
            CompletionItemKind::CONSTANT => CompletionItemKind::VALUE,
            CompletionItemKind::STRUCT => CompletionItemKind::CLASS,
            CompletionItemKind::OPERATOR => CompletionItemKind::KEYWORD,
            _ => kind,
        }
    }
}

impl Format {
    /// The editor lists its formats in the order of its preference.
    fn preferred(formats: &Value) -> Self {
        let known = |format: &Value| match format.as_str()? {
            "markdown" => Some(Self::Markdown),
            "plaintext" => Some(Self::PlainText),
            _ => None,
        };
        formats.as_array().into_iter().flatten().find_map(known).unwrap_or_default()
    }

    /// A block of assembly, followed by `prose` in Markdown.
    pub fn code_and_prose(self, code: &str, prose: &str) -> MarkupContent {
        if let Self::PlainText = self {
            let value = format!("{code}\n{}", plain_text(prose));
            return MarkupContent { kind: MarkupKind::PlainText, value };
        }
        // No run of backticks in the user's strings can close a longer fence.
        let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(3.max(longest_run + 1));
        MarkupContent {
            kind: MarkupKind::Markdown,
            value: format!("{fence}spvasm\n{code}\n{fence}\n{prose}"),
        }
    }

    /// Documentation from `prose` in Markdown.
    pub fn documentation(self, prose: String) -> Documentation {
        match self {
            Self::PlainText => Documentation::String(plain_text(&prose)),
            Self::Markdown => {
                Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value: prose })
            }
        }
    }
}

/// The server's own prose has three kinds of markup: lists, backticks, and a link on a line of its own.
fn plain_text(prose: &str) -> String {
    let plain_line = |line: &str| {
        let link = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(')')?.split_once("]("));
        match link {
            Some((title, address)) => format!("{title}: {address}"),
            None => line.replace('`', ""),
        }
    };
    Vec::from_iter(prose.split('\n').map(plain_line)).join("\n")
}
