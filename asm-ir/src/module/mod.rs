//! The module that every check and pass works on, read from a text, a binary or an rspirv module.
//!
//! - All words lie in one arena, each with its [`WordKind`]. A [`Handle`] names an instruction however passes
//!   reorder the module. Operands are read by role, as in `branch.labels()`, so no pass counts words.
//! - An [`Id`] is an index, so tables by id are dense. Id numbers are put in only when the module is encoded.
//! - Each instruction has an [`Origin`], from which [`Source`] finds the user's names and an operand's token.
//! - The [`Outline`] groups the instructions into sections, functions and blocks. The analyses build on it.
//! - A *hole* is a literal that the text does not decide: an input or a list from Rust, or a number of unknown type.
//!
//! Broken input is kept in its written order. An instruction with an error, raw words or an unknown set is not
//! *readable*, and the checks do not report what it could explain. A pass adds instructions with a
//! [`Builder`](crate::builder::Builder), rewrites one with [`Module::draft`], replaces ids with [`Module::merge_ids`],
//! and reorders with [`Module::set_order`].

mod edit;
mod from_text;
mod from_words;
mod instruction;
mod join;
mod outline;
mod parts;
mod read_outline;
mod roles;
mod section;
mod source;
mod supplied;

use std::sync::OnceLock;

use foldhash::HashMap;

pub use edit::{Draft, Number};
pub use instruction::{IdOperand, Instruction, OperandValue, Place};
pub use outline::{Block, BlockIndex, Function, FunctionIndex, Item, Opening, Outline};
pub use parts::{Input, Part};
pub use roles::Decorated;
pub(crate) use roles::TAKE_CALLBACKS;
pub use section::{Placement, Section};
pub use source::{Origin, ReadFrom, Source};

use crate::symbolic::Explorer;
use spirv_asm_core::binary::{HEADER_WORDS, Header};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::decode::{DecodeError, imported_set};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{AddressingModel, CORE, Opcode, Set, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, key_type};
use spirv_asm_core::parse::Hole;
use spirv_asm_core::target::ChosenVersion;

key_type! {
    /// An instruction's index in the arena. The input's instructions come first, in their written order.
    Handle
}

pub struct Module {
    pub version: ChosenVersion,
    /// The words of all instructions. One that is an id holds [`Id::to_word`], not the id's number.
    words: Vec<u32>,
    /// One for each word.
    kinds: Vec<WordKind>,
    records: DenseMap<Handle, Record>,
    /// The instructions that the module consists of. The arena also keeps those that a pass dropped.
    order: Vec<Handle>,
    ids: DenseMap<Id, IdRecord>,
    holes: Vec<Hole>,
    /// The span and width of each Rust integer that an instruction reads with the opposite signedness to its type's.
    pub inputs_of_other_sign: Vec<(Span, u32)>,
    /// Present while the checks turn their rules for the holes into assertions.
    explorer: Option<Box<Explorer>>,
    /// For each instruction of a binary that could not be decoded, the reason.
    decode_errors: Vec<(Handle, DecodeError)>,
    /// Whether its text has a `!n` or an `OpUnknown`.
    has_raw_words: bool,
    /// Whether it is a fragment, which continues a function and a block that began before it.
    starts_in_function: bool,
    pub assumed: Assumed,
    /// Whether a function may assign one id many times, as it may until it is legalized.
    pub may_reassign: bool,
    /// Maps each id that a pass made to the input's id whose value it holds.
    originals: HashMap<Id, Id>,
    outline: OnceLock<Outline>,
}

/// What a fragment's inference takes from the module that the fragment joins.
#[derive(Clone, Copy, Default)]
pub struct Assumed {
    /// An `OpMemoryModel` that is not in the order. One that is counts instead.
    pub memory_model: Option<Handle>,
    /// That of the function which the fragment continues.
    pub return_type: Option<Id>,
}

/// What the arena holds of an instruction, beside its words.
#[derive(Clone, Copy)]
struct Record {
    first_word: u32,
    word_count: u32,
    /// Its index in `order`.
    position: u32,
    origin: Origin,
    /// A copy of the opcode in the first word, so that loops that filter by opcode need not touch `words`.
    opcode: Opcode,
    /// The opcode's index in the grammar's table, or `u16::MAX` if the grammar lacks it.
    entry: u16,
    /// The word that holds its result, or 0. If that is 2, the word before it holds the result type.
    result_word: u8,
    is_readable: bool,
}

impl Record {
    #[inline]
    fn new(words: &[u32], first_word: usize, origin: Origin, is_readable: bool) -> Self {
        let opcode = Opcode::of(words[0]);
        let entry = CORE.position_of_value(opcode.0.into());
        Self {
            first_word: first_word as u32,
            word_count: words.len() as u32,
            position: 0,
            origin,
            opcode,
            entry: entry.map_or(u16::MAX, |position| position as u16),
            result_word: entry.and_then(|position| CORE.entries[position].result_word()).unwrap_or(0) as u8,
            is_readable,
        }
    }

    #[inline(always)]
    fn word_range(&self) -> std::ops::Range<usize> {
        self.first_word as usize..self.first_word as usize + self.word_count as usize
    }
}

#[derive(Clone, Copy, Default)]
struct IdRecord {
    number: IdNumber,
    first_definition: Option<Handle>,
    is_defined_again: bool,
    /// The extended instruction set, if an `OpExtInstImport` defines the id.
    set: Option<Set>,
    merged_into: Option<Id>,
}

/// Iterates over the instructions of a list of handles. A `map` adapter would be compiled again for each caller.
#[derive(Clone)]
pub struct Instructions<'m, 'h> {
    module: &'m Module,
    handles: std::slice::Iter<'h, Handle>,
}

impl<'m> Iterator for Instructions<'m, '_> {
    type Item = Instruction<'m>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.module.get(*self.handles.next()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.handles.size_hint()
    }
}

impl DoubleEndedIterator for Instructions<'_, '_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        Some(self.module.get(*self.handles.next_back()?))
    }
}

impl ExactSizeIterator for Instructions<'_, '_> {}

impl Module {
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Instruction<'_> {
        Instruction::new(self, handle)
    }

    /// The instructions, in the module's order.
    pub fn instructions(&self) -> Instructions<'_, '_> {
        self.each(&self.order)
    }

    /// The handles of [`Self::instructions`].
    pub fn order(&self) -> &[Handle] {
        &self.order
    }

    pub fn each<'h>(&self, handles: &'h [Handle]) -> Instructions<'_, 'h> {
        Instructions { module: self, handles: handles.iter() }
    }

    /// The instruction at a position of the module's order.
    pub fn at_position(&self, position: usize) -> Option<Instruction<'_>> {
        self.order.get(position).map(|&handle| self.get(handle))
    }

    /// Whether it is to be spliced into a function, and so gets values for its holes before it is placed.
    pub fn is_fragment(&self) -> bool {
        self.starts_in_function
    }

    /// The number of words in the binary, without its header.
    pub fn word_count(&self) -> usize {
        self.instructions().map(|instruction| instruction.words().len()).sum()
    }

    /// At least [`Self::word_count`], without counting. Limits on cost are derived from it.
    pub fn stored_words(&self) -> usize {
        self.words.len()
    }

    /// The length of a table that is indexed by [`Handle`].
    pub fn handle_count(&self) -> usize {
        self.records.len()
    }

    /// The length of a table that is indexed by [`Id`].
    pub fn id_count(&self) -> usize {
        self.ids.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        self.ids.keys()
    }

    /// The id that took the place of `id` when declarations merged, or else `id` itself.
    pub fn representative(&self, id: Id) -> Id {
        self.ids[id].merged_into.unwrap_or(id)
    }

    pub fn number(&self, id: Id) -> IdNumber {
        self.ids[self.representative(id)].number
    }

    /// `None` unless exactly one instruction has the id as its result.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.first_definition(id).filter(|_| !self.ids[id].is_defined_again)
    }

    /// The input's id whose value `id` holds. That is `id` itself, unless a pass made it.
    pub fn original(&self, id: Id) -> Id {
        self.originals.get(&id).copied().unwrap_or(id)
    }

    /// Whether the instruction gives a new value to an id that its function has assigned before.
    pub fn is_reassignment(&self, instruction: Instruction<'_>) -> bool {
        let function_of = |handle| self.outline().function_of(handle);
        let result = instruction.result().filter(|_| self.may_reassign);
        let Some(first) = result.and_then(|id| self.first_definition(id)) else { return false };
        instruction.may_assign_after(first)
            && function_of(first.handle).is_some()
            && function_of(first.handle) == function_of(instruction.handle)
    }

    pub fn has_id_defined_twice(&self) -> bool {
        self.ids.values().iter().any(|record| record.is_defined_again)
    }

    #[inline]
    pub fn first_definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.ids[id].first_definition.map(|handle| self.get(handle))
    }

    /// The extended instruction set that an id imports.
    #[inline]
    pub fn set(&self, id: Id) -> Option<Set> {
        self.ids[id].set
    }

    /// The imports of sets that have no grammar.
    pub fn unlisted_imports(&self) -> impl Iterator<Item = Instruction<'_>> {
        let unlisted = self.ids.values().iter().filter(|record| record.set == Some(Set::Unlisted));
        opaque!(unlisted.filter_map(|record| Some(self.get(record.first_definition?))))
    }

    pub fn decode_errors(&self) -> impl Iterator<Item = (Instruction<'_>, DecodeError)> {
        opaque!(self.decode_errors.iter().map(|&(handle, error)| (self.get(handle), error)))
    }

    /// The sections, functions and blocks. They are worked out at the first call after a change.
    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self))
    }

    /// The `OpFunction` of the function in which an instruction stands.
    pub fn function_around(&self, instruction: Instruction<'_>) -> Option<Instruction<'_>> {
        let outline = self.outline();
        Some(self.get(outline.functions[outline.function_of(instruction.handle)?].definition()?))
    }

    pub fn memory_model(&self) -> Option<Instruction<'_>> {
        Some(self.get(self.outline().memory_model.or(self.assumed.memory_model)?))
    }

    pub fn addressing_model(&self) -> Option<AddressingModel> {
        self.memory_model()?.enumerant()
    }

    /// The lowest bound that every id's number lies below.
    pub fn bound(&self) -> u32 {
        self.ids().fold(1, |bound, id| bound.max(self.number(id).0.wrapping_add(1)))
    }

    /// Each instruction with the offset that its first word has in the binary.
    pub fn offsets(&self) -> impl Iterator<Item = (usize, Instruction<'_>)> {
        opaque!(self.instructions().scan(HEADER_WORDS, |next, instruction| {
            Some((std::mem::replace(next, *next + instruction.words().len()), instruction))
        }))
    }

    pub fn encode(&self, header: Header) -> Vec<u32> {
        let mut words = Vec::with_capacity(self.words.len() + HEADER_WORDS);
        words.extend_from_slice(&header.words());
        for instruction in self.instructions() {
            words.extend(instruction.encoded_words());
        }
        words
    }

    /// Encodes the module with a header of zeros, for a reader that wants only the instructions.
    pub fn encode_with_blank_header(&self) -> Vec<u32> {
        self.encode(Header::from_words([0; HEADER_WORDS]))
    }

    /// A module whose order is that of its arena.
    fn new(
        version: ChosenVersion,
        (words, mut kinds): (Vec<u32>, Vec<WordKind>),
        records: DenseMap<Handle, Record>,
        ids: DenseMap<Id, IdRecord>,
    ) -> Self {
        // A text without instructions has a header, for which the parser notes no kinds.
        kinds.resize(words.len(), WordKind::NoOperand);
        let order = records.keys().collect();
        let mut module = Self {
            version,
            words,
            kinds,
            records,
            order: Vec::new(),
            ids,
            holes: Vec::new(),
            inputs_of_other_sign: Vec::new(),
            explorer: None,
            decode_errors: Vec::new(),
            has_raw_words: false,
            starts_in_function: false,
            assumed: Assumed::default(),
            may_reassign: false,
            originals: HashMap::default(),
            outline: OnceLock::new(),
        };
        module.set_order(order);
        module
    }

    /// Records an instruction as the definition of its result. If it is not in the order, that lasts until [`Self::set_order`].
    #[inline]
    pub fn define_ahead(&mut self, handle: Handle) {
        let instruction = self.get(handle);
        let Some(result) = instruction.result() else { return };
        let is_import = instruction.opcode() == op::ExtInstImport && !instruction.has_hole();
        let set = is_import.then(|| imported_set(instruction.words()));
        let record = &mut self.ids[result];
        if *record.first_definition.get_or_insert(handle) == handle {
            record.set = set;
        } else {
            record.is_defined_again = true;
        }
    }
}

#[test]
fn records_stay_small() {
    assert!(size_of::<Record>() <= 32 && size_of::<IdRecord>() <= 16 && size_of::<WordKind>() == 2);
}
