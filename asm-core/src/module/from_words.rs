//! A module from the words of a binary.

use std::ops::Range;

use super::{Module, Origin, Record};
use crate::binary::{instructions, word_count};
use crate::decode::{Decoded, Decoder};
use crate::diagnostic::Span;
use crate::disassemble::Binary;
use crate::grammar::{Entry, Opcode, WordKind, op};
use crate::id::{Id, IdNumber};
use crate::lookup::{DenseMap, NumberMap};
use crate::target::{ChosenVersion, VersionOrigin};

const MODELLED_OPCODES: usize = 256;

/// Gives each number of a binary its id.
struct Numbering {
    numbers: DenseMap<Id, IdNumber>,
    ids: NumberMap<Option<Id>>,
}

impl Numbering {
    fn for_module(words: &[u32]) -> Self {
        Self { numbers: DenseMap::default(), ids: NumberMap::new(words.len()) }
    }

    #[inline]
    fn id(&mut self, number: u32) -> Id {
        *self.ids.get_mut(number).get_or_insert_with(|| self.numbers.push(IdNumber(number)))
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
            numbering.numbers.push(self.number(id));
            numbering.ids.get_mut(self.number(id).0).get_or_insert(self.survivor(id));
        }
        // Raw words can make one statement several instructions, or several statements one.
        let statements: Vec<_> =
            self.offsets().map(|(offset, instruction)| (offset, instruction.origin())).collect();
        let origin = |words: Range<usize>| match statements
            [statements.partition_point(|&(offset, _)| offset <= words.start) - 1]
        {
            (offset, origin) if offset == words.start => origin,
            (_, origin) => Origin::RawText(origin.span()),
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
        let (mut words, mut kinds) = (binary.to_vec(), vec![WordKind::NoOperand; binary.len()]);
        let (mut records, mut decode_errors) = (DenseMap::default(), Vec::new());
        // For each common opcode, the last instruction that was decoded. Most are like it, and need no decoding.
        let mut models: [Option<(&Entry, usize)>; MODELLED_OPCODES] = [None; MODELLED_OPCODES];
        for (offset, encoded) in instructions(binary) {
            let range = offset..offset + encoded.len();
            let model = models.get_mut(usize::from(Opcode::of(encoded[0]).0));
            if let Some(Some((entry, like))) = model.as_deref()
                && has_same_kinds(encoded, &binary[*like..], &kinds[*like..])
            {
                let (earlier, later) = kinds.split_at_mut(offset + 1);
                let operands = words[offset + 1..range.end].iter_mut().zip(later);
                for ((word, kind), &model_kind) in operands.zip(&earlier[like + 1..]) {
                    *kind = model_kind;
                    if model_kind.is_id() {
                        *word = numbering.id(*word).to_word();
                    }
                }
                decoder.learn(entry, encoded);
                records.push(Record::new(encoded, offset, origin(range), true));
                continue;
            }
            let (words, kinds) = (&mut words[range.clone()], &mut kinds[range.clone()]);
            let decoding = decoder.decode(encoded);
            let handle = records.push(Record::new(encoded, offset, origin(range), decoding.is_ok()));
            match decoding {
                Ok(entry) => {
                    decoder.learn(entry, encoded);
                    model.into_iter().for_each(|model| *model = Some((entry, offset)));
                }
                Err(error) => {
                    decode_errors.push((handle, error));
                    kinds[1..].fill(WordKind::Raw);
                    // Its result is still its result, so that users of the id get no finding of their own.
                    let result_word = Opcode::of(encoded[0]).entry().and_then(Entry::result_word);
                    if let Some(at) =
                        result_word.filter(|&at| encoded.get(at).is_some_and(|&number| number != 0))
                    {
                        (words[at], kinds[at]) = (numbering.id(encoded[at]).to_word(), WordKind::Result);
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
        let numbers = numbering.numbers.values().iter().copied();
        Self { decode_errors, ..Self::new(version, (words, kinds), records, numbers) }
    }
}

/// Whether an instruction has the operands of an earlier one, but for the values of ids and plain integers.
#[inline]
fn has_same_kinds(encoded: &[u32], model: &[u32], kinds: &[WordKind]) -> bool {
    let is_whole = encoded[0] == model[0] && encoded.len() == word_count(model[0]);
    is_whole
        && encoded[1..].iter().zip(&model[1..]).zip(&kinds[1..]).all(|((&word, &model), &kind)| match kind {
            WordKind::Integer => true,
            WordKind::Enum(_) | WordKind::Mask(_) => word == model,
            _ => kind.is_id() && word != 0,
        })
}
