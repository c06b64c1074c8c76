//! The declarations and functions of a text, and the parts that can be folded.

use std::ops::Range;

use super::SymbolClass::{Function, Label, Type, Variable};
use super::statements::TokenStatement;
use super::{Document, SymbolClass};
use spirv_asm_core::diagnostic::starts_line;
use spirv_asm_core::grammar::op;

/// A type, a global variable, a function or a block.
pub struct Symbol {
    /// Where its id is defined.
    pub name: Range<usize>,
    /// All its instructions.
    pub range: Range<usize>,
    pub class: SymbolClass,
    /// Its type in words, or nothing.
    pub detail: String,
    /// The blocks of a function.
    pub children: Vec<Symbol>,
}

/// A function, a block, or a run of lines with only comments.
pub struct Fold {
    /// It may lie within one line.
    pub range: Range<usize>,
    pub is_comment: bool,
}

impl Document {
    /// The outline, in the order of the text. A function without `OpFunctionEnd` extends to the next function.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        let mut open = None::<Symbol>;
        for statement in self.statements().all() {
            let entry = statement.entry(&self.text);
            let symbol = entry.and_then(|entry| self.symbol(statement, SymbolClass::of_result(entry)));
            match (symbol, &mut open) {
                (Some(function @ Symbol { class: Function, .. }), _) => {
                    symbols.extend(open.replace(function))
                }
                (Some(child @ Symbol { class: Label | Type, .. }), Some(function)) => {
                    function.children.push(child)
                }
                (Some(global @ Symbol { class: Type | Variable, .. }), None) => symbols.push(global),
                _ => {}
            }
            let Some(function) = &mut open else { continue };
            function.range.end = statement.range().end;
            if entry.is_some_and(|entry| entry.opcode() == op::FunctionEnd) {
                symbols.extend(open.take());
            } else if let Some(block) = function.children.last_mut().filter(|last| last.class == Label) {
                block.range.end = function.range.end;
            }
        }
        symbols.extend(open);
        symbols
    }

    fn symbol(&self, statement: TokenStatement<'_>, class: SymbolClass) -> Option<Symbol> {
        let result = statement.result().filter(|_| matches!(class, Type | Variable | Function | Label))?;
        let name = self.spelling(result);
        let summary = self.id_named(name).and_then(|id| self.summary(id));
        let detail = summary.filter(|summary| summary != name).unwrap_or_default();
        Some(Symbol { name: result.range.clone(), range: statement.range(), class, detail, children: vec![] })
    }

    /// The foldable ranges, in no particular order.
    pub fn folds(&self) -> Vec<Fold> {
        let symbols = self.symbols();
        let code = symbols.iter().flat_map(|symbol| [symbol].into_iter().chain(&symbol.children));
        let mut comments = self.statements().comments.clone();
        comments.retain(|comment| starts_line(self.text.as_bytes(), comment.start as u32));
        let is_next_line = |gap: &str| matches!(gap.trim_end_matches([' ', '\t']), "\n" | "\r\n" | "\r");
        let runs = comments.chunk_by(|one, next| is_next_line(&self.text[one.end..next.start]));
        let runs = runs.map(|run| Fold { range: run[0].start..run[run.len() - 1].end, is_comment: true });
        code.map(|symbol| Fold { range: symbol.range.clone(), is_comment: false }).chain(runs).collect()
    }
}
