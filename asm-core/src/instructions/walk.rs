//! The iterator over a module's instructions, which tells damage from what is only newer than the grammar.

use std::fmt;
use std::iter::FusedIterator;

use super::{Instruction, Text};
use crate::Error;
use crate::binary::{self, HEADER_WORDS, MAGIC, MAX_INPUT_BYTES, word_count};
use crate::decode::{DecodeError, Decoder, FieldReader, Known, Words, entry_of};
use crate::diagnostic::{Code, Log, Message, Span};
use crate::disassemble::{Binary, BinaryFile};
use crate::grammar::{Entry, Opcode, Operand, Quantifier, Set};

/// What diagnostics call the words or the text that is walked.
pub(super) const INPUT: &str = "<input>";

/// Walks the instructions of a module of either byte order. Nothing is allocated for each.
///
/// Words that are no SPIR-V, and the first damaged instruction, give an error, which is the last item.
///
/// ```
/// let words = spirv_asm_core::assemble("OpCapability Shader  %bool = OpTypeBool")?;
/// let all: Vec<_> = spirv_asm_core::instructions(&words).collect::<Result<_, _>>()?;
/// assert_eq!((all[1].name(), all[1].result()), (Some("OpTypeBool"), Some(1)));
///
/// let error = spirv_asm_core::instructions(&words[..8]).find_map(Result::err).unwrap();
/// assert_eq!(error.diagnostics()[0].location().instruction_offset(), Some(28));
/// # Ok::<(), spirv_asm_core::Error>(())
/// ```
#[inline]
pub fn instructions(words: &[u32]) -> Instructions<'_> {
    Instructions::new(words, INPUT, None)
}

/// The first five words of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The major and the minor version of SPIR-V.
    pub version: (u8, u8),
    /// The tool's registered number in the upper 16 bits, and its version in the lower.
    pub generator: u32,
    /// Every id of a valid module is below it.
    pub bound: u32,
    /// Reserved, and 0 in a valid module.
    pub schema: u32,
    /// Whether the words are in the opposite byte order to the machine's.
    pub is_swapped: bool,
}

/// The iterator of [`instructions()`] and [`Text::instructions`].
#[derive(Clone)]
pub struct Instructions<'a> {
    module: Words<'a>,
    name: &'static str,
    text: Option<&'a Text>,
    /// The words from the next instruction on.
    rest: &'a [u32],
    /// The position of the next instruction among all.
    index: u32,
    /// Whether the module has no header, and the error for that is still to come.
    owes_header_error: bool,
    decoder: Decoder,
    /// Holds an instruction of a swapped module in the machine's byte order.
    native: Vec<u32>,
    /// An unknown opcode may define ids, so after one an undefined type or selector is no proof of damage.
    has_met_unknown_opcode: bool,
}

impl<'a> Instructions<'a> {
    #[inline]
    pub(super) fn new(words: &'a [u32], name: &'static str, text: Option<&'a Text>) -> Self {
        let module = Words { stored: words, is_swapped: words.first() == Some(&MAGIC.swap_bytes()) };
        let is_spirv = has_header(module);
        Self {
            module,
            name,
            text,
            rest: if is_spirv { &words[HEADER_WORDS..] } else { &[] },
            index: 0,
            owes_header_error: !is_spirv,
            decoder: Decoder::for_module(words),
            native: Vec::new(),
            has_met_unknown_opcode: false,
        }
    }

    /// The module's header, or the error for words that are no SPIR-V.
    #[inline]
    pub fn header(&self) -> Result<Header, Error> {
        if !has_header(self.module) {
            return Err(self.header_error());
        }
        let words = std::array::from_fn(|index| self.module.at(index));
        let binary::Header { version, generator, bound, schema } = binary::Header::from_words(words);
        let [_, major, minor, _] = version.0.to_be_bytes();
        Ok(Header { version: (major, minor), generator, bound, schema, is_swapped: self.module.is_swapped })
    }

    #[cold]
    fn header_error(&self) -> Error {
        Binary::from_words(self.module.stored).expect_err("the words have no header").in_file(self.name)
    }

    /// An error at a word of the module.
    #[cold]
    pub(super) fn error_at(&self, word: usize, code: Code, message: String) -> Error {
        let mut log = Log::strict();
        let span = self.text.map_or(Span::of_words(word..word + 1), |text| text.place(word).span);
        log.error(code, span, || Message::new(message));
        match (self.text, Binary::from_words(self.module.stored)) {
            (Some(text), _) => log.into_error(&text.sources),
            (None, Ok(binary)) => log.into_error(&BinaryFile::of(self.name, binary)),
            (None, Err(not_spirv)) => not_spirv.in_file(self.name),
        }
    }

    /// Ends the walk at the instruction that starts at `offset`.
    #[cold]
    fn damage(&mut self, offset: usize, error: DecodeError) -> Error {
        self.rest = &[];
        let opcode = Opcode::of(self.module.at(offset));
        let (code, cause): (_, &dyn fmt::Display) = match error {
            DecodeError::MissingWords => (Code::MISSING_OPERAND, &error),
            DecodeError::SurplusWords => (Code::EXTRA_OPERAND, &error),
            DecodeError::IdZero => (Code::BAD_ID, &"it has the id 0"),
            DecodeError::UnknownSet => {
                (Code::MISSING_IMPORT, &"no earlier `OpExtInstImport` declares its set")
            }
            DecodeError::UnknownLiteralType => {
                (Code::LITERAL_TYPE, &"no earlier `OpTypeInt` or `OpTypeFloat` suits its literal")
            }
            _ => (Code::BAD_BINARY, &error),
        };
        let subject = opcode.name().map_or("instruction".into(), |name| format!("`{name}`"));
        self.error_at(offset, code, format!("damaged {subject}: {cause}"))
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Result<Instruction<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return std::mem::take(&mut self.owes_header_error).then(|| Err(self.header_error()));
        }
        let offset = self.module.stored.len() - self.rest.len();
        let rest = Words { stored: self.rest, ..self.module };
        let words = rest.part(0, word_count(rest.at(0)).clamp(1, self.rest.len()));
        self.rest = &self.rest[words.stored.len()..];
        let mut native = words.stored;
        if words.is_swapped {
            self.native.clear();
            words.append_to(&mut self.native);
            native = &self.native;
        }

        let mut context = Known::Undefined;
        let (entry, reading) = match entry_of(native) {
            Ok(entry) => (Some(entry), read_operands(&self.decoder, entry, native, &mut context)),
            Err(error) => (None, Err(error)),
        };
        if let Err(error) = reading {
            self.has_met_unknown_opcode |= entry.is_none();
            if !may_be_newer(error, context, self.has_met_unknown_opcode) {
                return Some(Err(self.damage(offset, error)));
            }
        }
        if let Some(entry) = entry {
            self.decoder.learn(entry, native);
        }
        let index = self.index;
        self.index += 1;
        let offset = offset as u32;
        let is_decoded = reading.is_ok();
        Some(Ok(Instruction { words, entry, text: self.text, context, offset, index, is_decoded }))
    }
}

impl FusedIterator for Instructions<'_> {}

impl fmt::Debug for Instructions<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instructions").field("words_left", &self.rest.len()).finish_non_exhaustive()
    }
}

#[inline]
fn has_header(module: Words<'_>) -> bool {
    (HEADER_WORDS..=MAX_INPUT_BYTES / 4).contains(&module.stored.len()) && module.at(0) == MAGIC
}

/// Reads every operand only to see that it can be read.
#[inline(always)]
fn read_operands(
    decoder: &Decoder,
    entry: &Entry,
    words: &[u32],
    context: &mut Known,
) -> Result<(), DecodeError> {
    // Most operands are ids at the start of their instruction, and those need no reader.
    let mut operands = entry.operands;
    let mut at = 1;
    while let [Operand { kind, quantifier: Quantifier::One, .. }, rest @ ..] = operands
        && kind.is_id()
        && words.get(at).is_some_and(|&id| id != 0)
    {
        operands = rest;
        at += 1;
    }
    if operands.is_empty() && at == words.len() {
        return Ok(());
    }
    let mut reader = FieldReader::resuming(operands, Words::native(words), at, Known::Undefined);
    while !reader.is_at_end() {
        let operand = reader.next_operand()?;
        if let Err(error) = reader.read(operand, Some(decoder)) {
            *context = reader.context;
            return Err(error);
        }
    }
    *context = reader.context;
    reader.finish().map(|_| ())
}

/// Whether a later grammar, or an extension, could make sense of an instruction that this one cannot read.
fn may_be_newer(error: DecodeError, context: Known, has_met_unknown_opcode: bool) -> bool {
    match (error, context) {
        (DecodeError::UnknownOpcode(_) | DecodeError::UnknownValue(..), _)
        | (DecodeError::UnknownSet, Known::Set(Set::Unlisted))
        | (DecodeError::UnknownLiteralType, Known::UnreadableNumberType) => true,
        (DecodeError::UnknownLiteralType, Known::Undefined) => has_met_unknown_opcode,
        _ => false,
    }
}
