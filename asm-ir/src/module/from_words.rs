//! A module from the words of a binary.

use std::ops::Range;

use super::{IdRecord, Module, Origin, Record};
use spirv_asm_core::binary::{instructions, word_count};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::decode::{Decoded, Decoder};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::{Entry, Opcode, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, NumberMap};
use spirv_asm_core::target::{ChosenVersion, VersionOrigin};

/// Only the opcodes below this number have a slot in the decoding cache.
const CACHED_OPCODES: usize = 256;

/// Maps the id numbers of a binary to dense [`Id`]s, in the order of their first appearance.
struct Numbering {
    records: DenseMap<Id, IdRecord>,
    ids: NumberMap<Option<Id>>,
}

/// About the most instructions, and ids, that a real module of this size has. Reserving them spares a small module most of its allocations.
fn usual_count(words: &[u32]) -> usize {
    words.len() / 3
}

impl Numbering {
    fn for_module(words: &[u32]) -> Self {
        Self { records: DenseMap::with_capacity(usual_count(words)), ids: NumberMap::new(words.len()) }
    }

    #[inline]
    fn id(&mut self, number: u32) -> Id {
        let add = || self.records.push(IdRecord { number: IdNumber(number), ..IdRecord::default() });
        *self.ids.get_mut(number).get_or_insert_with(add)
    }
}

impl Module {
    /// An instruction that cannot be decoded keeps its words, which are raw from where decoding stopped.
    pub fn from_binary(binary: &Binary<'_>) -> Self {
        Self::from_binary_with(binary, Decoder::for_module(&binary.words))
    }

    /// As [`Self::from_binary`], but the selector of an `OpSwitch` may be defined in a later block.
    pub fn from_binary_in_any_block_order(binary: &Binary<'_>) -> Self {
        let module = Self::from_binary(binary);
        if module.decode_errors().any(|(instruction, _)| instruction.opcode() == op::Switch) {
            return Self::from_binary_with(binary, Decoder::after_reading(&binary.words));
        }
        module
    }

    fn from_binary_with(binary: &Binary<'_>, decoder: Decoder) -> Self {
        let version = ChosenVersion { version: binary.header().version, origin: VersionOrigin::Header };
        let origin = |words| Origin::Binary(Span::of_words(words));
        Self::decode(&binary.words, decoder, version, Numbering::for_module(&binary.words), origin)
    }

    /// The module as a reader of its binary sees it, where `OpCapability !1` declares `Shader`.
    /// Ids and origins stay those of the text. `None` if the text has no raw words.
    pub fn with_raw_words_decoded(&self) -> Option<Self> {
        if !self.has_raw_words {
            return None;
        }
        let words = self.encode_with_blank_header();
        let mut numbering = Numbering::for_module(&words);
        for id in self.ids() {
            numbering.records.push(IdRecord { number: self.number(id), ..IdRecord::default() });
            numbering.ids.get_mut(self.number(id).0).get_or_insert(self.representative(id));
        }
        // Raw words can make one statement several instructions, or several statements one.
        let statements = collect_vec(self.offsets());
        let origin = |words: Range<usize>| {
            let position = statements.partition_point(|&(offset, _)| offset <= words.start) - 1;
            let (offset, statement) = statements[position];
            if offset == words.start { statement.origin() } else { Origin::RawText(statement.span()) }
        };
        // Legalizing puts the blocks in order, so until then a selector may follow its `OpSwitch`.
        let decoder =
            if self.may_reassign { Decoder::after_reading(&words) } else { Decoder::for_module(&words) };
        Some(Self::decode(&words, decoder, self.version, numbering, origin))
    }

    fn decode(
        binary: &[u32],
        mut decoder: Decoder,
        version: ChosenVersion,
        mut numbering: Numbering,
        origin: impl Fn(Range<usize>) -> Origin,
    ) -> Self {
        let mut words = binary.to_vec();
        let mut kinds = vec![WordKind::NoOperand; binary.len()];
        let mut records = DenseMap::with_capacity(usual_count(binary));
        let mut decode_errors = Vec::new();
        // The entry and offset of the last decoded instruction of each common opcode. Most instructions have the same
        // operand kinds as that one, so they copy its kinds and skip the decoder.
        let mut cache: [Option<(&Entry, usize)>; CACHED_OPCODES] = [None; CACHED_OPCODES];
        for (offset, encoded) in instructions(binary) {
            let range = offset..offset + encoded.len();
            let cached = cache.get_mut(usize::from(Opcode::of(encoded[0]).0));
            if let Some(Some((entry, start))) = cached.as_deref()
                && has_same_kinds(encoded, &binary[*start..], &kinds[*start..])
            {
                let (earlier, later) = kinds.split_at_mut(offset + 1);
                let operands = words[offset + 1..range.end].iter_mut().zip(later);
                for ((word, kind), &cached_kind) in operands.zip(&earlier[start + 1..]) {
                    *kind = cached_kind;
                    if cached_kind.is_id() {
                        *word = numbering.id(*word).to_word();
                    }
                }
                decoder.learn(entry, encoded);
                records.push(Record::new(encoded, offset, origin(range), true));
                continue;
            }
            let words = &mut words[range.clone()];
            let kinds = &mut kinds[range.clone()];
            let decoding = decoder.decode(encoded);
            let handle = records.push(Record::new(encoded, offset, origin(range), decoding.is_ok()));
            match decoding {
                Ok(entry) => {
                    decoder.learn(entry, encoded);
                    if let Some(cached) = cached {
                        *cached = Some((entry, offset));
                    }
                }
                Err(error) => {
                    decode_errors.push((handle, error));
                    kinds[1..].fill(WordKind::Raw);
                    // Keep the result id, so that its uses are not reported as undefined.
                    let result_word = Opcode::of(encoded[0]).entry().and_then(Entry::result_word);
                    if let Some(at) = result_word
                        && let Some(&number @ 1..) = encoded.get(at)
                    {
                        words[at] = numbering.id(number).to_word();
                        kinds[at] = WordKind::Result;
                    }
                }
            }
            for field in &decoder.fields {
                kinds[field.word] = WordKind::of(field.operand.kind);
                if let Decoded::Id(number) | Decoded::Result(number) = field.value {
                    words[field.word] = numbering.id(number.0).to_word();
                }
            }
        }
        Self { decode_errors, ..Self::new(version, (words, kinds), records, numbering.records) }
    }
}

/// Whether an instruction equals an earlier one, whose words have `kinds`, apart from ids and plain integers.
#[inline]
fn has_same_kinds(encoded: &[u32], earlier: &[u32], kinds: &[WordKind]) -> bool {
    let is_whole = encoded[0] == earlier[0] && encoded.len() == word_count(earlier[0]);
    is_whole
        && encoded[1..].iter().zip(&earlier[1..]).zip(&kinds[1..]).all(|((&word, &old), &kind)| match kind {
            WordKind::Integer => true,
            WordKind::Enum(_) | WordKind::Mask(_) => word == old,
            _ => kind.is_id() && word != 0,
        })
}
