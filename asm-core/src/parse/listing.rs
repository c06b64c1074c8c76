//! What the parser makes: words, and on request what each word is and where each instruction lies.

use super::Wanted;
use crate::diagnostic::Span;
use crate::grammar::{Opcode, Operand, WordKind};
use crate::id::Id;
use crate::number::Scalar;

/// With [`Detail::Words`](super::Detail::Words), only `words` is filled, and it holds the numbers of ids.
/// Otherwise a word that is an id holds [`Id::to_word`], and is numbered when the module is encoded.
#[derive(Debug, Default)]
pub struct Listing {
    pub words: Vec<u32>,
    /// One for each word.
    pub kinds: Vec<WordKind>,
    pub statements: Vec<Statement>,
    pub holes: Vec<Hole>,
    /// Whether the text has a `!n` or an `OpUnknown`.
    pub has_raw_words: bool,
}

/// An instruction as written. Its words end where the next one's start.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub span: Span,
    pub first_word: u32,
    pub form: StatementForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementForm {
    /// It starts with the name of an opcode.
    Named,
    /// It starts with `!n` or `OpUnknown`.
    Raw,
    /// Added by the parser: the declaration of a scope, semantics, import or string that the text gives by name.
    Implied,
    /// It has an error, or an input decides how it is read. One word stands in for it, which holds the opcode if that is known.
    Erroneous,
}

/// An operand whose words the text does not decide.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    pub operand: &'static Operand,
    /// The token; for a list, its `#name`.
    pub span: Span,
    pub awaits: Awaits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaits {
    /// The value of a `#name`, with the literal's type if it is a number and that is known.
    Input(Option<Scalar>),
    /// The items of a `#(#name)*`, after skipping this many, which fill fixed operands.
    List(u8),
    /// One item of a `#(#name)*`, by its position.
    Item(u8),
    /// A value with which the text may have to be read again. No word stands in for it.
    Choice(Wanted),
    /// The type of a number, or the set of an extended instruction, which is not in the text.
    Context,
    /// The index of the member that the token names.
    Member,
}

impl Listing {
    /// Notes that the next word starts an operand.
    #[inline(always)]
    pub(super) fn start_operand(&mut self, kind: WordKind) {
        self.fill_kinds();
        self.kinds.push(kind);
    }

    #[inline(always)]
    pub(super) fn end_statement(&mut self, statement: Statement) {
        self.fill_kinds();
        self.statements.push(statement);
    }

    #[inline(always)]
    fn fill_kinds(&mut self) {
        while self.kinds.len() < self.words.len() {
            self.kinds.push(WordKind::NoOperand);
        }
    }

    /// The word that stands in is the hole's position, so no two holes look equal.
    pub(super) fn push_hole(&mut self, hole: Hole) {
        self.start_operand(WordKind::Hole);
        self.words.push(Hole::stand_in(self.holes.len()));
        self.holes.push(hole);
    }

    /// Adds an instruction that nobody wrote, whose operands are `ids` and then `literals`, of which the last may take several words.
    pub(super) fn imply(&mut self, opcode: Opcode, span: Span, ids: &[Id], literals: &[u32]) {
        let operands = opcode.entry().expect("the grammar has this opcode").operands;
        let first_word = self.words.len() as u32;
        self.words.push(opcode.with_count(1 + ids.len() + literals.len()));
        for position in 0..ids.len() + literals.len() {
            if let Some(operand) = operands.get(position) {
                self.start_operand(WordKind::of(operand.kind));
            }
            self.words
                .push(ids.get(position).map_or_else(|| literals[position - ids.len()], |id| id.to_word()));
        }
        self.end_statement(Statement { span, first_word, form: StatementForm::Implied });
    }
}

impl Hole {
    /// Set in every stand-in, so that none equals a small number of the text.
    const MARK: u32 = 1 << 31;

    pub fn stand_in(position: usize) -> u32 {
        Self::MARK | position as u32
    }

    /// The position among the holes of the one that a word stands in for.
    pub fn position(stand_in: u32) -> usize {
        (stand_in & !Self::MARK) as usize
    }
}
