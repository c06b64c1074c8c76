//! The ids of a text: their names, their numbers, and what the parser must remember of them.

use std::num::NonZeroU32;

use foldhash::{HashMap, HashSet};

use super::id_key::{IdKey, NameKey, plain_number};
use super::private::{PrivateNames, private_names};
use crate::diagnostic::{Code, Log, Message, Sources, Span, quoted};
use crate::grammar::Set;
use crate::id::{Id, IdNumber};
use crate::lookup::{Key, NameHash, NameIndex, NumberMap};
use crate::number::{Scalar, parse_u32};
use crate::tokenizer::{TokenKind, Tokens};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TypeFact {
    #[default]
    NoType,
    /// A position in `Ids::number_types`, which takes less room in each id's facts than the type would.
    Number(u8),
    /// A type that has no literals.
    Other,
}

/// What stands in the text where an id is expected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WrittenId {
    #[default]
    Name,
    /// `_`, for a type that is to be inferred.
    Blank,
    /// A number, for a constant whose type is to be inferred.
    Number,
    /// The name of a struct's member, for the constant that is its index.
    Member,
}

/// What the parser remembers of an id.
#[derive(Clone, Debug, Default)]
pub struct IdFacts {
    /// The name as first written, with its `%` or `#`. Empty for an id that nobody wrote.
    pub mention: Span,
    /// Where the name of the first definition ends.
    definition_end: Option<NonZeroU32>,
    pub written: WrittenId,
    pub value_type: Option<Id>,
    pub as_type: TypeFact,
    pub as_set: Option<Set>,
    /// The parser cannot know what the id is: its instruction has an error, or depends on an input.
    pub is_unknowable: bool,
    /// Raw words or the caller may define the id, where the parser cannot see it.
    pub may_be_defined_elsewhere: bool,
    /// Only one included file knows the id by its name. Other files may have that name for other ids.
    pub is_private: bool,
}

impl IdFacts {
    pub fn definition(&self) -> Option<Span> {
        let end = self.definition_end?.get();
        Some(Span { start: end.saturating_sub(self.mention.end - self.mention.start), end })
    }

    #[inline(always)]
    pub fn is_defined(&self) -> bool {
        self.definition_end.is_some()
    }

    #[inline(always)]
    pub fn define(&mut self, name: Span) {
        self.definition_end = self.definition_end.or(NonZeroU32::new(name.end));
    }

    /// An id that is defined twice keeps its first type, as in `spirv-as`.
    #[inline(always)]
    pub fn set_value_type(&mut self, type_id: Id) {
        self.value_type = self.value_type.or(Some(type_id));
    }
}

#[derive(Default)]
pub struct Ids {
    facts: Vec<IdFacts>,
    /// The distinct types with literals that the text declares. Only 134 exist.
    number_types: Vec<Scalar>,
    numeric: NumberMap<Option<Id>>,
    hashed: NameIndex,
    /// The ids of the current file's serials.
    by_serial: Vec<Option<Id>>,
    /// While this is false, names with a serial are in `by_serial` only. It is set, and they are added to `hashed`,
    /// when a name that could have a serial is first looked up by hash.
    hashes_every_name: bool,
    /// If `None`, an id's number is its position plus one.
    preserved: Option<Preserved>,
    /// Whether code may assign a `#name` more than once.
    pub inputs_may_be_reassigned: bool,
    /// For each file, its private names with their `%`, and the id of each once it has one.
    private: Vec<PrivateNames>,
    /// The file being read, if it has private names.
    private_file: Option<usize>,
}

/// Numbering in which some names bring their own number, and the rest fill the gaps.
struct Preserved {
    numbers: Vec<IdNumber>,
    pins: HashMap<Vec<u8>, IdNumber>,
    pinned: HashSet<IdNumber>,
    next_free: u32,
}

impl Ids {
    /// Numbers ids from 1, in the order of their first mention.
    pub fn in_order(text: &[u8]) -> Self {
        Self { numeric: NumberMap::new(text.len() / 8), ..Self::default() }
    }

    /// Numeric names keep their values and `pins` fix others. The rest count up from `first_free`.
    pub fn preserving(
        sources: &Sources<'_>,
        pins: HashMap<Vec<u8>, IdNumber>,
        first_free: IdNumber,
        log: &mut Log,
    ) -> Self {
        let text = &*sources.text;
        let pinned = pins.values().copied().collect();
        let preserved = Preserved { numbers: Vec::new(), pins, pinned, next_free: first_free.0 };
        let mut ids = Self { preserved: Some(preserved), ..Self::in_order(text) };
        for file in sources.file_spans().filter(|&file| !sources.is_included(file)) {
            for token in Tokens::within(text, file.range()) {
                if token.kind() == TokenKind::Id && text[token.range().start + 1].is_ascii_digit() {
                    ids.claim_number(text, Span::new(token.range()), log);
                }
            }
        }
        ids
    }

    fn claim_number(&mut self, text: &[u8], span: Span, log: &mut Log) {
        let name = &text[span.range()];
        let Some(number) = self.numeric_value(&name[1..]) else { return };
        let Some(id) = self.numeric.get(number) else {
            self.add_numeric(number, span);
            if number == 0 || number == u32::MAX {
                log.warning(Code::ID_NUMBER, span, || {
                    Message::new(format!("{} keeps the number {number}, which no valid id has", quoted(name)))
                        .note("ids are above 0, and below a bound that must fit 32 bits")
                });
            }
            return;
        };
        let first = self[id].mention;
        if first.range().len() != name.len() || name[1] == b'0' && text[first.range()] != *name {
            log.warning(Code::ID_NUMBER, span, || {
                let other = quoted(&text[first.range()]);
                Message::new(format!("{} and {other} are both id {number}", quoted(name)))
                    .related(first, "the other spelling")
            });
        }
    }

    /// The id of the name at `span`, which may have its `%`, or a `#`, or neither.
    #[inline(always)]
    pub fn id(&mut self, text: &[u8], span: Span, key: IdKey) -> Id {
        match key.unpack() {
            _ if self.private_file.is_some() => self.id_without_key(text, span),
            NameKey::None => self.id_without_key(text, span),
            NameKey::Number(number) => self.numeric_id(number, span),
            NameKey::Serial(serial) => match self.by_serial.get(serial) {
                Some(&Some(id)) => id,
                _ => self.first_id_of_serial(text, span, serial),
            },
            NameKey::Hash(hash) => self.named_id(text, span, hash),
        }
    }

    #[inline(never)]
    fn first_id_of_serial(&mut self, text: &[u8], span: Span, serial: usize) -> Id {
        let name = without_percent(&text[span.range()]);
        let id = match self.hashes_every_name {
            true => self.named_id(text, span, NameHash::of(name)),
            false => self.add_named(name, span),
        };
        self.by_serial.resize(self.by_serial.len().max(serial + 1), None);
        self.by_serial[serial] = Some(id);
        id
    }

    /// Call before each pass over a file, with its position among the sources. The serials start from zero again.
    pub(super) fn start_file(&mut self, sources: &Sources<'_>, position: usize, file: Span) {
        if !self.by_serial.is_empty() && !self.hashes_every_name {
            self.hash_every_name(&sources.text);
        }
        self.by_serial.clear();
        self.private_file = sources.is_included(file).then_some(position);
        if self.private_file.is_some() && self.private.len() <= position {
            self.private.resize(position, PrivateNames::default());
            self.private.push(private_names(&sources.text, file));
        }
    }

    fn private_id(&mut self, text: &[u8], span: Span) -> Option<Id> {
        let file = self.private_file?;
        let name = &text[span.range()];
        if let Some(id) = *self.private[file].get(name)? {
            return Some(id);
        }
        let id = self.add_named(b"", span);
        self[id].is_private = true;
        self.private[file].insert(name.into(), Some(id));
        Some(id)
    }

    #[cold]
    fn hash_every_name(&mut self, text: &[u8]) {
        self.hashes_every_name = true;
        for id in self.by_serial.iter().flatten() {
            let name = without_percent(&text[self.facts[id.index()].mention.range()]);
            self.hashed.get_or_insert(NameHash::of(name), id.index() as u32, |_| false);
        }
    }

    #[cold]
    pub fn id_without_key(&mut self, text: &[u8], span: Span) -> Id {
        if let Some(id) = self.private_id(text, span) {
            return id;
        }
        let name = without_percent(&text[span.range()]);
        match self.numeric_value(name) {
            Some(number) => self.numeric_id(number, span),
            None => self.named_id(text, span, NameHash::of(name)),
        }
    }

    #[inline(always)]
    fn numeric_id(&mut self, number: u32, span: Span) -> Id {
        self.numeric.get(number).unwrap_or_else(|| self.add_numeric(number, span))
    }

    #[inline(never)]
    fn named_id(&mut self, text: &[u8], span: Span, hash: NameHash) -> Id {
        let written = &text[span.range()];
        if !self.hashes_every_name && !without_percent(written).first().is_some_and(u8::is_ascii_digit) {
            self.hash_every_name(text);
        }
        let facts = &self.facts;
        let has_name = |position: u32| {
            let mention = &text[facts[position as usize].mention.range()];
            mention == written || without_percent(mention) == without_percent(written)
        };
        match self.hashed.get_or_insert(hash, facts.len() as u32, has_name) {
            Some(position) => Id::new(position as usize),
            None => self.add_named(without_percent(written), span),
        }
    }

    /// A new id without a name.
    pub fn anonymous(&mut self) -> Id {
        let id = self.add_named(b"", Span::default());
        self[id].may_be_defined_elsewhere = true;
        id
    }

    /// A new id for the `_` or the number at `span`. Inference replaces it with a real one.
    pub fn placeholder(&mut self, written: WrittenId, span: Span) -> Id {
        let id = self.anonymous();
        self[id].written = written;
        self[id].mention = span;
        self[id].is_unknowable = true;
        id
    }

    /// Records that an id is a type, and which scalar if it is one.
    pub(super) fn set_type(&mut self, id: Id, scalar: Option<Scalar>) {
        let Some(scalar) = scalar.filter(|scalar| scalar.has_literals()) else {
            self[id].as_type = TypeFact::Other;
            return;
        };
        let position = self.number_types.iter().position(|&known| known == scalar).unwrap_or_else(|| {
            self.number_types.push(scalar);
            self.number_types.len() - 1
        });
        self[id].as_type = TypeFact::Number(position as u8);
    }

    /// The type that an id names, if that type has literals.
    #[inline]
    pub(super) fn number_type(&self, id: Id) -> Option<Scalar> {
        let TypeFact::Number(position) = self[id].as_type else { return None };
        Some(self.number_types[usize::from(position)])
    }

    /// How the id was written. An id that a pass added after parsing counts as a name.
    pub fn written(&self, id: Id) -> WrittenId {
        self.facts.get(id.index()).map_or(WrittenId::Name, |facts| facts.written)
    }

    #[inline(always)]
    fn numeric_value(&self, name: &[u8]) -> Option<u32> {
        name.first().filter(|first| first.is_ascii_digit())?;
        // A preserved id may spell its number in any way, as in `%0x10`.
        plain_number(name).or_else(|| self.preserved.as_ref().and_then(|_| parse_u32(name).ok()))
    }

    #[inline]
    fn add_numeric(&mut self, number: u32, mention: Span) -> Id {
        if let Some(preserved) = &mut self.preserved {
            preserved.numbers.push(IdNumber(number));
        }
        let id = self.add(mention);
        *self.numeric.get_mut(number) = Some(id);
        id
    }

    #[inline]
    fn add_named(&mut self, name: &[u8], mention: Span) -> Id {
        if let Some(Preserved { numbers, pins, pinned, next_free }) = &mut self.preserved {
            numbers.push(pins.get(name).copied().unwrap_or_else(|| {
                loop {
                    let candidate = std::mem::replace(next_free, next_free.wrapping_add(1));
                    let is_taken =
                        self.numeric.get(candidate).is_some() || pinned.contains(&IdNumber(candidate));
                    if !is_taken && candidate != 0 && candidate != u32::MAX {
                        break IdNumber(candidate);
                    }
                }
            }));
        }
        self.add(mention)
    }

    #[inline(always)]
    fn add(&mut self, mention: Span) -> Id {
        self.facts.push(IdFacts { mention, ..IdFacts::default() });
        Id::new(self.facts.len() - 1)
    }

    #[inline(always)]
    pub fn number(&self, id: Id) -> IdNumber {
        let in_order = IdNumber(id.index() as u32 + 1);
        self.preserved.as_ref().map_or(in_order, |preserved| preserved.numbers[id.index()])
    }

    /// The lowest bound that every id's number lies below.
    pub fn bound(&self) -> u32 {
        let Some(preserved) = &self.preserved else { return self.count() as u32 + 1 };
        preserved.numbers.iter().fold(1, |bound, number| bound.max(number.0.wrapping_add(1)))
    }

    pub fn preserves_numbers(&self) -> bool {
        self.preserved.is_some()
    }

    /// The id that a raw word refers to.
    pub fn id_numbered(&self, wanted: IdNumber) -> Option<Id> {
        match &self.preserved {
            // Numeric names come first among the ids. The others follow, in the order of their numbers.
            Some(Preserved { numbers, .. }) => self.numeric.get(wanted.0).or_else(|| {
                let is_earlier = |number: &IdNumber| *number < wanted || self.numeric.get(number.0).is_some();
                let position = numbers.partition_point(is_earlier);
                (numbers.get(position) == Some(&wanted)).then(|| Id::new(position))
            }),
            None => {
                (wanted.0 as usize).checked_sub(1).filter(|&position| position < self.count()).map(Id::new)
            }
        }
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.count()).map(Id::new)
    }

    /// The name as written, with its `%` or `#`.
    pub fn name<'t>(&self, text: &'t [u8], id: Id) -> &'t [u8] {
        &text[self[id].mention.range()]
    }

    pub(super) fn forget_definitions(&mut self) {
        for facts in &mut self.facts {
            facts.definition_end = None;
        }
    }
}

#[inline(always)]
fn without_percent(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"%").unwrap_or(name)
}

impl std::ops::Index<Id> for Ids {
    type Output = IdFacts;

    #[inline(always)]
    fn index(&self, id: Id) -> &IdFacts {
        &self.facts[id.index()]
    }
}

impl std::ops::IndexMut<Id> for Ids {
    #[inline(always)]
    fn index_mut(&mut self, id: Id) -> &mut IdFacts {
        &mut self.facts[id.index()]
    }
}

#[test]
fn facts_stay_small() {
    assert!(size_of::<IdFacts>() <= 24);
}
