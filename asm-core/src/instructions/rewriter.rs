//! Drops, replaces and inserts instructions, and copies all the others.

use std::fmt;

use super::draft::Meaning;
use super::{Draft, Instruction, Instructions, instructions};
use crate::Error;
use crate::binary::{self, HEADER_WORDS};
use crate::compiled_once::sort_by_key;
use crate::decode::Words;
use crate::diagnostic::Code;

/// Collects changes to a module, and then writes it anew. All other instructions stay word for word, known or not.
///
/// ```
/// use spirv_asm_core::instructions::{Draft, Rewriter, op};
///
/// let words = spirv_asm_core::assemble(r#"OpName %1 "old"  %1 = OpTypeBool"#)?;
/// let mut rewriter = Rewriter::new(&words)?;
/// for name in rewriter.instructions().filter(|instruction| instruction.opcode() == op::Name) {
///     rewriter.replace(name, Draft::from(name).with_operand(1, "longer"));
/// }
/// assert_eq!(rewriter.finish()?, spirv_asm_core::assemble(r#"OpName %1 "longer"  %1 = OpTypeBool"#)?);
/// # Ok::<(), spirv_asm_core::Error>(())
/// ```
///
/// Changes may come in any order. A mistake in one is the error of [`finish`](Self::finish).
#[derive(Clone)]
#[must_use]
pub struct Rewriter<'a> {
    module: Words<'a>,
    bound: u32,
    edits: Vec<Edit>,
    names_other_module: bool,
}

#[derive(Clone)]
struct Edit {
    /// Where the instruction that it concerns starts, or the module's length for the end.
    offset: usize,
    side: Side,
    /// The length of that instruction.
    length: usize,
    /// Empty for a removal. The error says why the draft cannot be written.
    words: Result<Vec<u32>, (Code, String)>,
    meanings: Vec<Meaning>,
    /// The highest id in the draft. Reading it back shows only the ids that the grammar explains.
    highest_id: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    Instead,
    After,
}

impl<'a> Rewriter<'a> {
    /// Takes words of either byte order. A damaged instruction is an error, and so is an id that is not below the bound.
    #[inline]
    pub fn new(words: &'a [u32]) -> Result<Self, Error> {
        let walk = instructions(words);
        let header = walk.header()?;
        verify(walk, &[])?;
        let module = Words { stored: words, is_swapped: header.is_swapped };
        Ok(Self { module, bound: header.bound, edits: Vec::new(), names_other_module: false })
    }

    /// The instructions as they were before any change. The rewriter may be used while they are walked.
    #[inline]
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        instructions(self.module.stored).map_while(Result::ok)
    }

    /// An id that the module does not use. The bound rises by one.
    #[inline]
    pub fn fresh_id(&mut self) -> u32 {
        let id = self.bound;
        // No id is below the highest bound, so `finish` refuses one that is used after the numbers have run out.
        self.bound = id.saturating_add(1);
        id
    }

    /// Drops an instruction. Of several calls of this and [`replace`](Self::replace) for one instruction, the last counts.
    #[inline]
    pub fn remove(&mut self, instruction: Instruction<'_>) {
        self.edit(Some(instruction), Side::Instead, None);
    }

    /// Writes `new` in the place of an instruction.
    #[inline]
    pub fn replace(&mut self, instruction: Instruction<'_>, new: Draft<'_>) {
        self.edit(Some(instruction), Side::Instead, Some(new));
    }

    /// Writes `new` before an instruction, after what earlier calls have put there.
    #[inline]
    pub fn insert_before(&mut self, instruction: Instruction<'_>, new: Draft<'_>) {
        self.edit(Some(instruction), Side::Before, Some(new));
    }

    /// Writes `new` after an instruction, and after what earlier calls have put there.
    #[inline]
    pub fn insert_after(&mut self, instruction: Instruction<'_>, new: Draft<'_>) {
        self.edit(Some(instruction), Side::After, Some(new));
    }

    /// Writes `new` at the end of the module.
    #[inline]
    pub fn push(&mut self, new: Draft<'_>) {
        self.edit(None, Side::Before, Some(new));
    }

    #[inline]
    fn edit(&mut self, instruction: Option<Instruction<'_>>, side: Side, new: Option<Draft<'_>>) {
        let module = self.module.stored;
        let offset = instruction.map_or(module.len(), |instruction| instruction.word_offset());
        let old = instruction.map_or(&module[module.len()..], |instruction| instruction.words.stored);
        if !module.get(offset..offset + old.len()).is_some_and(|own| std::ptr::eq(own, old)) {
            self.names_other_module = true;
            return;
        }
        let mut edit = Edit {
            offset,
            side,
            length: old.len(),
            words: Ok(Vec::new()),
            meanings: Vec::new(),
            highest_id: None,
        };
        if let Some(new) = new {
            edit.words =
                new.encode().map_err(|(code, fault)| (code, format!("the new `{}` {fault}", new.opcode)));
            edit.meanings = new.meanings();
            edit.highest_id = new.highest_id();
        }
        self.edits.push(edit);
    }

    /// The changed module, in the byte order of the input. Of its header only the bound can differ.
    ///
    /// It is an error if a new instruction cannot be written, or would not read back as its draft: a string has a NUL, there are
    /// over 65,535 words, an operand is missing or of another kind than the grammar's, or an id is not below the bound.
    /// Whether the module is valid is not checked.
    #[inline]
    pub fn finish(self) -> Result<Vec<u32>, Error> {
        let Self { module, bound, mut edits, names_other_module } = self;
        let error_at = |word: usize, code, message| {
            instructions(module.stored).error_at(word.min(module.stored.len() - 1), code, message)
        };
        if names_other_module {
            return Err(error_at(
                0,
                Code::BAD_INPUT,
                "a change names an instruction of another module".into(),
            ));
        }
        sort_by_key(&mut edits, |edit| (edit.offset, edit.side));
        let mut words = Vec::with_capacity(module.stored.len());
        module.part(0, HEADER_WORDS).append_to(&mut words);
        words[binary::Header::BOUND_WORD] = bound;
        let mut copied = HEADER_WORDS;
        let mut written = Vec::new();
        for (position, edit) in edits.iter().enumerate() {
            let next = edits.get(position + 1).map(|next| (next.offset, next.side));
            if edit.side == Side::Instead && next == Some((edit.offset, Side::Instead)) {
                continue;
            }
            let end = edit.offset + edit.length;
            let (copy_to, resume_at) = match edit.side {
                Side::Before => (edit.offset, edit.offset),
                Side::Instead => (edit.offset, end),
                Side::After => (end, end),
            };
            module.part(copied, copy_to - copied).append_to(&mut words);
            copied = resume_at;
            let new =
                edit.words.as_ref().map_err(|(code, fault)| error_at(edit.offset, *code, fault.clone()))?;
            if !new.is_empty() {
                written.push((words.len(), edit));
                words.extend_from_slice(new);
            }
        }
        module.part(copied, module.stored.len() - copied).append_to(&mut words);

        verify(Instructions::new(&words, "<rewritten>", None), &written)?;
        if module.is_swapped {
            for word in &mut words {
                *word = word.swap_bytes();
            }
        }
        Ok(words)
    }
}

impl fmt::Debug for Rewriter<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewriter").field("changes", &self.edits.len()).finish_non_exhaustive()
    }
}

/// Refuses damage, ids that are not below the bound, and new operands that read back as something else.
/// `written` has each new instruction's offset, in order.
#[inline]
fn verify(mut walk: Instructions<'_>, mut written: &[(usize, &Edit)]) -> Result<(), Error> {
    let bound = walk.header()?.bound;
    while let Some(instruction) = walk.next() {
        let instruction = instruction?;
        let offset = instruction.word_offset();
        let mut meanings: &[Meaning] = &[];
        let mut highest = instruction.result().max(instruction.result_type());
        if let [(start, edit), rest @ ..] = written
            && *start == offset
        {
            meanings = &edit.meanings;
            highest = highest.max(edit.highest_id);
            written = rest;
        }
        for (index, operand) in instruction.operands().enumerate() {
            highest = highest.max(operand.value().id());
            if let Some(&given) = meanings.get(index)
                && let Some(read) = Meaning::of(operand.value())
                && given != read
            {
                let message = format!(
                    "operand {index} of the new `{}` is {}, but would be read as {}",
                    instruction.opcode(),
                    given.describe(),
                    read.describe()
                );
                return Err(walk.error_at(offset + operand.word_index(), Code::WRONG_OPERAND, message));
            }
        }
        if let Some(id) = highest.filter(|&id| id >= bound) {
            let message = format!("id {id} is not below the module's bound of {bound}");
            return Err(walk.error_at(offset, Code::BAD_ID, message));
        }
    }
    Ok(())
}
