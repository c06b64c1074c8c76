//! One instruction of a module, and its operands in the order of the binary.

use std::ops::Range;
use std::string::FromUtf8Error;

use super::{Handle, Module, Origin, Record};
use spirv_asm_core::binary::string_bytes;
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{CORE, EXTENDED_SET_WORD, Entry, Enumerant, Mask, Opcode, Role, WordKind};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::Hole;

#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub handle: Handle,
    pub(super) module: &'m Module,
    record: &'m Record,
}

/// An instruction's opcode or one of its operands: what a diagnostic underlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub instruction: Handle,
    /// The operand's first word within the instruction, or 0 for the opcode.
    pub word: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdOperand {
    pub id: Id,
    pub place: Place,
}

/// An operand of any kind.
#[derive(Clone, Copy)]
pub struct OperandValue<'m> {
    pub kind: WordKind,
    /// Never empty.
    pub words: &'m [u32],
    pub place: Place,
}

impl OperandValue<'_> {
    /// The value of an operand that takes one word.
    #[inline]
    pub fn word(self) -> u32 {
        self.words[0]
    }

    #[inline]
    pub fn id(self) -> Option<Id> {
        self.kind.is_id().then(|| Id::from_word(self.word()))
    }

    /// Whether it is a plain integer or a hole.
    pub fn is_number(self) -> bool {
        matches!(self.kind, WordKind::Integer | WordKind::Hole)
    }

    /// Its value, if it is an enumerant of this kind.
    pub fn enumerant<E: Enumerant>(self) -> Option<E> {
        E::from_word(self.word()).filter(|_| self.kind == WordKind::Enum(E::table().enumeration))
    }

    /// The grammar's entry for it, if it is an enumerant of any kind.
    pub fn entry(self) -> Option<&'static Entry> {
        let WordKind::Enum(enumeration) = self.kind else { return None };
        enumeration.table().by_value(self.word())
    }
}

/// One type for most iterators over ids, so that what is built on them is compiled once.
#[derive(Clone)]
pub(crate) struct IdOperands<'m> {
    handle: Handle,
    words: &'m [u32],
    /// They end where the iteration does.
    kinds: &'m [WordKind],
    next_word: usize,
    skipped_word: usize,
}

impl Iterator for IdOperands<'_> {
    type Item = IdOperand;

    #[inline]
    fn next(&mut self) -> Option<IdOperand> {
        loop {
            let at = self.next_word;
            let kind = self.kinds.get(at)?;
            self.next_word += 1;
            if kind.is_id() && at != self.skipped_word {
                let place = Place { instruction: self.handle, word: at as u32 };
                return Some(IdOperand { id: Id::from_word(self.words[at]), place });
            }
        }
    }
}

impl<'m> Instruction<'m> {
    #[inline(always)]
    pub(super) fn new(module: &'m Module, handle: Handle) -> Self {
        Self { handle, module, record: &module.records[handle] }
    }

    #[inline(always)]
    pub fn opcode(self) -> Opcode {
        self.record.opcode
    }

    /// `None` for an opcode that the grammar lacks.
    #[inline(always)]
    pub fn entry(self) -> Option<&'static Entry> {
        CORE.entries.get(usize::from(self.record.entry))
    }

    pub fn name(self) -> &'static str {
        self.entry().map_or("OpUnknown", |entry| entry.name)
    }

    #[inline]
    pub fn has_role(self, role: Role) -> bool {
        self.entry().is_some_and(|entry| entry.role == role)
    }

    /// Whether it is a constant or a specialization constant.
    pub fn is_constant(self) -> bool {
        self.has_role(Role::Constant) || self.has_role(Role::SpecConstant)
    }

    /// Whether the grammar accounts for all its words. Otherwise it has an error, raw words, or
    /// an instruction of an unknown set, and any operand may be missing.
    #[inline(always)]
    pub fn is_readable(self) -> bool {
        self.record.is_readable
    }

    pub fn origin(self) -> Origin {
        self.record.origin
    }

    pub fn span(self) -> Span {
        self.record.origin.span()
    }

    /// Its index in the module's order.
    #[inline]
    pub fn position(self) -> usize {
        self.record.position as usize
    }

    /// The index of the word that holds its result, or 0 if it has none.
    #[inline(always)]
    pub(super) fn result_word(self) -> usize {
        self.record.result_word.into()
    }

    /// The place of its opcode.
    #[inline]
    pub fn place(self) -> Place {
        self.place_at(0)
    }

    #[inline(always)]
    pub(super) fn place_at(self, word: usize) -> Place {
        Place { instruction: self.handle, word: word as u32 }
    }

    /// Its words as the module stores them. Two instructions of one module are equal if these are.
    #[inline(always)]
    pub fn words(self) -> &'m [u32] {
        &self.module.words[self.record.word_range()]
    }

    #[inline(always)]
    pub fn kinds(self) -> &'m [WordKind] {
        &self.module.kinds[self.record.word_range()]
    }

    /// Its words as a binary holds them.
    #[inline]
    pub fn encoded_words(self) -> impl Iterator<Item = u32> + Clone + use<'m> {
        let encode = move |(&word, kind): (&u32, &WordKind)| match kind.is_id() {
            true => self.module.ids[Id::from_word(word)].number.0,
            false => word,
        };
        self.words().iter().zip(self.kinds()).map(encode)
    }

    /// Every operand, the result and its type included.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = OperandValue<'m>> + Clone + use<'m> {
        let mut next_word = 1;
        std::iter::from_fn(move || {
            let operand = self.operand_at(next_word)?;
            next_word += operand.words.len();
            Some(operand)
        })
    }

    /// The operands that are not ids.
    #[inline]
    pub fn literals(self) -> impl Iterator<Item = OperandValue<'m>> + use<'m> {
        self.operands_where(|kind| kind != WordKind::NoOperand && !kind.is_id())
    }

    /// It takes a plain function, so that all callers share one type of iterator.
    #[inline]
    pub(super) fn operands_where(self, test: fn(WordKind) -> bool) -> impl Iterator<Item = OperandValue<'m>> {
        let mut kinds = self.kinds().iter().enumerate();
        std::iter::from_fn(move || self.operand_at(kinds.find(|&(_, &kind)| test(kind))?.0))
    }

    /// The operands after the result and its type.
    pub fn arguments(self) -> impl Iterator<Item = OperandValue<'m>> + Clone + use<'m> {
        let mut operands = self.operands();
        for _ in 0..self.result_word() {
            operands.next();
        }
        operands
    }

    /// The plain ids after the result and after an extended instruction's set. They stop at a
    /// list among a fragment's inputs, and leave out scopes and memory semantics.
    #[inline]
    pub fn id_arguments(self) -> impl Iterator<Item = IdOperand> + Clone + use<'m> {
        let words = self.words();
        let kinds = self.kinds();
        let mut at = if self.opcode().is_extended() { EXTENDED_SET_WORD } else { self.result_word() };
        std::iter::from_fn(move || {
            loop {
                at += 1;
                match *kinds.get(at)? {
                    WordKind::Id => break,
                    WordKind::Hole if self.module.is_fragment() => return None,
                    _ => {}
                }
            }
            Some(IdOperand { id: Id::from_word(words[at]), place: self.place_at(at) })
        })
    }

    /// The first `N` of its [`Self::id_arguments`], or `None` if it has fewer.
    #[inline]
    pub fn first_ids<const N: usize>(self) -> Option<[IdOperand; N]> {
        let mut arguments = self.id_arguments();
        let mut first = [arguments.next()?; N];
        for slot in &mut first[1..] {
            *slot = arguments.next()?;
        }
        Some(first)
    }

    /// The plain integer operands, and the holes that stand for such. [`Self::number`] reads them.
    #[inline]
    pub fn numbers(self) -> impl Iterator<Item = OperandValue<'m>> + use<'m> {
        self.operands_where(|kind| matches!(kind, WordKind::Integer | WordKind::Hole))
    }

    /// The plain integer operands, up to the first whose value is not known yet.
    #[inline]
    pub fn integers(self) -> impl Iterator<Item = OperandValue<'m>> + use<'m> {
        opaque!(self.numbers().take_while(move |&number| !self.skip_if_hole(number)))
    }

    /// Its first mask of this kind, which has no bit set if the instruction has no such mask.
    #[inline]
    pub fn mask<M: Mask>(self) -> M {
        M::from_word(self.mask_operand::<M>().map_or(0, OperandValue::word))
    }

    /// Its first operand that is a mask of this kind.
    #[inline]
    pub fn mask_operand<M: Mask>(self) -> Option<OperandValue<'m>> {
        self.operand_of_kind(WordKind::Mask(M::table().enumeration))
    }

    /// Its first enumerant of this kind.
    #[inline]
    pub fn enumerant<E: Enumerant>(self) -> Option<E> {
        Some(self.enumerant_and_place()?.0)
    }

    pub fn enumerant_and_place<E: Enumerant>(self) -> Option<(E, Place)> {
        let operand = self.operand_of_kind(WordKind::Enum(E::table().enumeration))?;
        Some((E::from_word(operand.word())?, operand.place))
    }

    #[inline]
    pub fn operand_of_kind(self, wanted: WordKind) -> Option<OperandValue<'m>> {
        self.operand_at(self.kinds().iter().position(|&kind| kind == wanted)?)
    }

    /// The bytes of its first string.
    pub fn string(self) -> Option<Vec<u8>> {
        let words = self.operand_of_kind(WordKind::String)?.words;
        let mut bytes = Vec::with_capacity(size_of_val(words));
        for word in words {
            bytes.extend_from_slice(&word.to_le_bytes());
        }
        // Only the last word has a NUL.
        let last_word = bytes.len() - size_of::<u32>();
        bytes.truncate(last_word + string_bytes(&words[words.len() - 1..]).count());
        Some(bytes)
    }

    /// Its first string, with U+FFFD for bytes that are not UTF-8.
    pub fn text(self) -> Option<String> {
        let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
        Some(String::from_utf8(self.string()?).unwrap_or_else(lossy))
    }

    /// The operand at `place`, which must be a place in this instruction.
    pub fn operand(self, place: Place) -> Option<OperandValue<'m>> {
        self.operand_at(place.word as usize)
    }

    #[inline(always)]
    pub fn operand_at(self, word: usize) -> Option<OperandValue<'m>> {
        let (&kind, later_kinds) = self.kinds().get(word..)?.split_first()?;
        let length = 1 + later_kinds.iter().take_while(|&&kind| kind == WordKind::NoOperand).count();
        Some(OperandValue { kind, words: &self.words()[word..word + length], place: self.place_at(word) })
    }

    #[inline(always)]
    pub fn id_at(self, word: usize) -> Option<IdOperand> {
        let at = (word < self.record.word_count as usize).then(|| self.record.first_word as usize + word)?;
        let operand = || IdOperand { id: Id::from_word(self.module.words[at]), place: self.place_at(word) };
        self.module.kinds[at].is_id().then(operand)
    }

    /// Every id that it mentions, its result included.
    #[inline]
    pub fn ids(self) -> impl Iterator<Item = IdOperand> + Clone + use<'m> {
        self.ids_in(0..usize::MAX)
    }

    /// Every id that it mentions, except its result.
    #[inline]
    pub fn used_ids(self) -> impl Iterator<Item = IdOperand> + Clone + use<'m> {
        IdOperands { skipped_word: self.result_word(), ..self.ids_in(0..usize::MAX) }
    }

    /// The ids among some of its words. The range may go past the last word.
    #[inline]
    pub(crate) fn ids_in(self, Range { start, end }: Range<usize>) -> IdOperands<'m> {
        let words = self.words();
        let kinds = &self.kinds()[..end.min(words.len())];
        IdOperands { handle: self.handle, words, kinds, next_word: start, skipped_word: 0 }
    }

    pub fn has_hole(self) -> bool {
        self.kinds().contains(&WordKind::Hole)
    }

    /// The hole that one of its operands is, if it is one.
    pub fn hole(self, operand: OperandValue<'_>) -> Option<&'m Hole> {
        (operand.kind == WordKind::Hole).then(|| &self.module.holes[Hole::position(operand.word())])
    }

    pub fn holes(self) -> impl Iterator<Item = (Place, &'m Hole)> + use<'m> {
        let mut holes = self.operands_where(|kind| kind == WordKind::Hole);
        std::iter::from_fn(move || holes.next().and_then(|hole| Some((hole.place, self.hole(hole)?))))
    }
}
