//! The names that an included file keeps to itself: those of the values and labels in its functions, and all numeric ones.

use foldhash::HashMap;

use crate::diagnostic::Span;
use crate::grammar::{CORE, Entry, Role, op};
use crate::id::Id;
use crate::tokenizer::{TokenKind, Tokens};

pub(super) type PrivateNames = HashMap<Vec<u8>, Option<Id>>;

pub(super) fn private_names(text: &[u8], file: Span) -> PrivateNames {
    let mut names = PrivateNames::default();
    let mut open_functions = 0_usize;
    let mut last_id: &[u8] = b"";
    let mut result = None;
    // The variable whose storage class is the next word.
    let mut variable = None;
    for token in Tokens::within(text, file.range()) {
        let word = &text[token.range()];
        let mut private = None;
        match token.kind() {
            TokenKind::Id => {
                last_id = word;
                private = word[1..].iter().all(u8::is_ascii_digit).then_some(word);
            }
            TokenKind::Equals => result = Some(last_id),
            TokenKind::Word => private = variable.take().filter(|_| word == b"Function"),
            TokenKind::Opcode => {
                let result = result.take().filter(|_| open_functions > 0);
                let Some(entry) = CORE.by_name(word) else { continue };
                match entry.opcode() {
                    op::Function => open_functions += 1,
                    op::FunctionEnd => open_functions = open_functions.saturating_sub(1),
                    opcode if opcode.is_variable() => variable = result,
                    _ => private = result.filter(|_| !is_declaration(entry)),
                }
            }
            _ => {}
        }
        if let Some(name) = private {
            names.insert(name.into(), None);
        }
    }
    names
}

/// Whether arranging moves the instruction out of its function.
fn is_declaration(entry: &Entry) -> bool {
    matches!(entry.role, Role::Type | Role::Constant | Role::SpecConstant)
        || matches!(entry.opcode(), op::ExtInstImport | op::String)
}
