//! What each token is, for colouring.

use std::ops::Range;

use foldhash::HashMap;

use super::Document;
use spirv_asm_core::grammar::{Entry, Role, op};
use spirv_asm_core::parse::is_number;
use spirv_asm_core::tokenizer::TokenKind;

/// What a token or a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolClass {
    Opcode,
    ExtendedInstruction,
    Enumerant,
    Number,
    String,
    Comment,
    Operator,
    Type,
    Constant,
    Function,
    Parameter,
    Label,
    Import,
    Variable,
    Value,
}

impl SymbolClass {
    /// The class of the id which an opcode defines.
    pub(super) fn of_result(entry: &Entry) -> Self {
        match (entry.role, entry.opcode()) {
            (Role::Type, _) => Self::Type,
            (Role::Constant | Role::SpecConstant, _) => Self::Constant,
            (_, op::Function) => Self::Function,
            (_, op::FunctionParameter) => Self::Parameter,
            (_, op::Label) => Self::Label,
            (_, op::ExtInstImport) => Self::Import,
            (_, op::String) => Self::String,
            (_, opcode) if opcode.is_variable() => Self::Variable,
            _ => Self::Value,
        }
    }
}

/// One token.
pub struct Highlight {
    /// A string may span lines.
    pub range: Range<usize>,
    pub class: SymbolClass,
    /// Whether it is the result of its instruction.
    pub is_definition: bool,
}

impl Document {
    /// Every token, in the order of the text.
    pub fn highlights(&self) -> Vec<Highlight> {
        let statements = self.statements();
        let classes = self.classes();
        let comment = |range| Highlight { range, class: SymbolClass::Comment, is_definition: false };
        let mut highlights = Vec::from_iter(statements.comments.iter().cloned().map(comment));
        for statement in statements.all() {
            let extended_name = statement.set_and_name(&self.text).get(1).map(|name| name.range.start);
            for (index, token) in statement.0.iter().enumerate() {
                let spelling = self.spelling(token);
                let class = match token.kind {
                    TokenKind::Id => classes.get(spelling).copied().unwrap_or(SymbolClass::Value),
                    TokenKind::Opcode => SymbolClass::Opcode,
                    TokenKind::String => SymbolClass::String,
                    TokenKind::Immediate => SymbolClass::Number,
                    TokenKind::Word if is_number(spelling.as_bytes()) => SymbolClass::Number,
                    TokenKind::Word if spelling == "_" => SymbolClass::Type,
                    TokenKind::Word if extended_name == Some(token.range.start) => {
                        SymbolClass::ExtendedInstruction
                    }
                    TokenKind::Word => SymbolClass::Enumerant,
                    _ => SymbolClass::Operator,
                };
                let is_definition = index == 0 && statement.result().is_some();
                highlights.push(Highlight { range: token.range.clone(), class, is_definition });
            }
        }
        highlights.sort_by_key(|highlight| highlight.range.start);
        highlights
    }

    /// The class of each name that the text or inference defines.
    pub(super) fn classes(&self) -> HashMap<&str, SymbolClass> {
        let mut classes = HashMap::default();
        for statement in self.statements().all() {
            if let Some(result) = statement.result().filter(|result| result.kind == TokenKind::Id) {
                let class = statement.entry(&self.text).map_or(SymbolClass::Value, SymbolClass::of_result);
                classes.entry(self.spelling(result)).or_insert(class);
            }
        }
        let included = self.may_include().then(|| self.included_names()).into_iter().flatten();
        for name in self.statements().ids().map(|(token, _)| self.spelling(token)).chain(included) {
            if !classes.contains_key(name) {
                let module = &self.inferred().module;
                let id = self.id_named(name).map(|id| module.representative(id));
                let implied = id.and_then(|id| module.first_definition(id)?.entry());
                classes.extend(implied.map(|entry| (name, SymbolClass::of_result(entry))));
            }
        }
        classes
    }
}
