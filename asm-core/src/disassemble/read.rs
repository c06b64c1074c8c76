//! Decides for each instruction whether it appears with names or as raw words.

use crate::binary::{instruction_at, string_bytes, word_count};
use crate::decode::{DecodeError, Decoded, Decoder, Field, declared_number_type, imported_set, result_id};
use crate::grammar::{Entry, Set, op};

pub type Decoding = Result<&'static Entry, DecodeError>;

pub struct Reader<'w> {
    module: &'w [u32],
    pub decoder: Decoder,
    /// Names are used only if they assemble to the very same words.
    exact: bool,
    utf8_only: bool,
}

impl<'w> Reader<'w> {
    pub fn new(module: &'w [u32], exact: bool, utf8_only: bool) -> Self {
        Self { module, decoder: Decoder::for_module(module), exact, utf8_only: utf8_only || exact }
    }

    /// Instructions must be read in order, once each.
    #[inline(always)]
    pub fn read(&mut self, offset: usize, words: &[u32]) -> Decoding {
        let entry = self.decoder.decode(words)?;
        if let Some(id) = result_id(entry, words).filter(|&id| self.decoder.is_defined(id)) {
            return Err(DecodeError::Redefined(id));
        }
        if entry.opcode() == op::ExtInstImport && imported_set(words) == Set::Unlisted {
            return Err(DecodeError::UnknownSet);
        }
        let would_swallow = self.decoder.is_open_ended && self.has_wrong_word_count(offset + words.len());
        if would_swallow || self.utf8_only && !self.can_spell(entry, words) {
            return Err(DecodeError::Unspellable);
        }
        self.decoder.learn(entry, words);
        Ok(entry)
    }

    /// Such an instruction is printed as `!n` words, which would be read back as operands of an open-ended one before it.
    fn has_wrong_word_count(&self, offset: usize) -> bool {
        self.module
            .get(offset)
            .is_some_and(|&first| word_count(first) != instruction_at(self.module, offset).len())
    }

    fn can_spell(&self, entry: &Entry, words: &[u32]) -> bool {
        let has_wrong_encoding = entry.opcode() == op::TypeFloat
            && matches!(words, [_, _result, _width, _encoding])
            && declared_number_type(words).is_none();
        let can_spell_field = |field: &Field| match field.value {
            Decoded::Number(number_type, bits) => !self.exact || number_type.is_canonical(bits),
            Decoded::String(length) => {
                let string = &words[field.word..field.word + length];
                let bytes: Vec<_> = string_bytes(string).collect();
                let is_padded_with_zeros = string[length - 1] >> (bytes.len() % 4 * 8) == 0;
                str::from_utf8(&bytes).is_ok() && (!self.exact || is_padded_with_zeros)
            }
            _ => true,
        };
        !(self.exact && has_wrong_encoding) && self.decoder.fields.iter().all(can_spell_field)
    }
}
