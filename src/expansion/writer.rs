//! Makes a module of its draft, where a Boolean from Rust has become an opcode and a table has become its constants.
//!
//! In the draft, each of those is one instruction of [`DRAFT_WORDS`] words: an opcode, a type, a result and a value.

use crate::reference::{OpConstant, OpConstantComposite, OpSpecConstantFalse, OpSpecConstantTrue};

const DRAFT_WORDS: usize = 4;
/// The opcode, the type and the result of a constant.
const HEAD_WORDS: usize = 3;
const BOUND_WORD: usize = 3;

/// Writes a module of `N` words, from its start to its end.
#[derive(Debug)]
pub struct Writer<'d, const N: usize> {
    words: [u32; N],
    written: usize,
    draft: &'d [u32],
    read: usize,
    next_id: u32,
}

impl<'d, const N: usize> Writer<'d, N> {
    /// A writer at the start of the draft.
    pub const fn new(draft: &'d [u32]) -> Self {
        Self { words: [0; N], written: 0, draft, read: 0, next_id: draft[BOUND_WORD] }
    }

    /// Copies the draft up to a position.
    pub const fn copy_to(&mut self, end: usize) {
        self.push(self.draft.split_at(end).0.split_at(self.read).1);
        self.read = end;
    }

    /// Writes the draft's next instruction as a Boolean specialization constant.
    pub const fn boolean(&mut self) {
        let [_, type_id, result, value] = self.take_constant();
        let opcode = if value == 0 { OpSpecConstantFalse } else { OpSpecConstantTrue };
        self.head(opcode as u32, type_id, result, 0);
    }

    /// Declares a number with the next id.
    pub const fn number(&mut self, type_id: u32, value: &[u32]) {
        self.head(OpConstant as u32, type_id, self.next_id, value.len());
        self.push(value);
        self.next_id += 1;
    }

    /// Groups the constants that were declared last into `count` composites of `length` each.
    pub const fn rows(&mut self, type_id: u32, count: usize, length: usize) {
        let mut first = self.next_id - (count * length) as u32;
        let end = self.next_id + count as u32;
        while self.next_id < end {
            self.composite(type_id, self.next_id, first, length);
            first += length as u32;
            self.next_id += 1;
        }
    }

    /// Writes the draft's next instruction as the composite of the `length` constants that were declared last.
    pub const fn table(&mut self, length: usize) {
        assert!(HEAD_WORDS + length <= u16::MAX as usize, "a table has at most 65,532 items");
        let [_, type_id, result, _] = self.take_constant();
        self.composite(type_id, result, self.next_id - length as u32, length);
    }

    /// Copies the rest of the draft.
    pub const fn finish(mut self) -> [u32; N] {
        self.copy_to(self.draft.len());
        self.words[BOUND_WORD] = self.next_id;
        self.words
    }

    const fn take_constant(&mut self) -> [u32; DRAFT_WORDS] {
        let words = self.draft.split_at(self.read).1.first_chunk();
        self.read += DRAFT_WORDS;
        *words.expect("the draft has a constant here")
    }

    const fn composite(&mut self, type_id: u32, result: u32, first: u32, length: usize) {
        self.head(OpConstantComposite as u32, type_id, result, length);
        let mut part = first;
        while part < first + length as u32 {
            self.push(&[part]);
            part += 1;
        }
    }

    const fn head(&mut self, opcode: u32, type_id: u32, result: u32, operand_words: usize) {
        self.push(&[((HEAD_WORDS + operand_words) as u32) << 16 | opcode, type_id, result]);
    }

    const fn push(&mut self, words: &[u32]) {
        self.words.split_at_mut(self.written).1.split_at_mut(words.len()).0.copy_from_slice(words);
        self.written += words.len();
    }
}
