//! The ids of a text: their names, their numbers, and what the parser must remember of them.

use std::num::NonZeroU32;

use foldhash::{HashMap, HashSet};

use crate::binary::Id;
use crate::diagnostic::{Code, Log, Message, Sources, Span, quoted};
use crate::grammar::Set;
use crate::lookup::{NameHash, NameIndex, NumberMap};
use crate::number::{NumberType, parse_u32};
use crate::tokenizer::{TokenKind, Tokens};

/// An id's position among the ids of its text, whatever number it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(pub u32);

impl Slot {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What can be worked out from an id's name alone: its number, its hash, or 0 for neither.
#[derive(Clone, Copy, Default)]
pub(crate) struct IdKey(pub u32);

impl IdKey {
    #[inline(always)]
    pub fn of(name: &[u8]) -> Self {
        match name {
            [b'0'..=b'9', ..] => Self(plain_number(name).unwrap_or(0)),
            _ => Self(NameHash::of(name).0),
        }
    }
}

/// An optional slot in four bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Packed(u32);

impl Packed {
    #[inline(always)]
    fn new(slot: Slot) -> Self {
        Self(slot.0 + 1)
    }

    #[inline(always)]
    fn slot(self) -> Option<Slot> {
        self.0.checked_sub(1).map(Slot)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TypeFact {
    #[default]
    NoType,
    Number(NumberType),
    /// A type that has no literals.
    Other,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// The name as first written, with its `%` or `#`. Empty for an id that nobody wrote.
    pub mention: Span,
    /// Where the name of the first definition ends.
    definition_end: Option<NonZeroU32>,
    value_type: Packed,
    pub as_type: TypeFact,
    pub as_set: Option<Set>,
    /// What it is cannot be known: its instruction failed, or depends on an input.
    pub is_open: bool,
    /// It may be defined where the parser cannot see: in raw words, or by the caller.
    pub is_excused: bool,
}

impl Facts {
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

    pub fn value_type(&self) -> Option<Slot> {
        self.value_type.slot()
    }

    /// The first type sticks, as in `spirv-as`.
    #[inline(always)]
    pub fn set_value_type(&mut self, slot: Slot) {
        self.value_type = Packed::new(self.value_type().unwrap_or(slot));
    }
}

pub(crate) struct Ids {
    facts: Vec<Facts>,
    numeric: NumberMap<Packed>,
    hashed: NameIndex,
    /// Without it, an id's number is its slot plus one.
    preserved: Option<Preserved>,
}

/// Numbering in which some names bring their own number, and the rest fill the gaps.
struct Preserved {
    numbers: Vec<Id>,
    pins: HashMap<Vec<u8>, Id>,
    pinned: HashSet<Id>,
    next_free: u32,
}

impl Ids {
    /// Numbers ids from 1, in the order of their first mention.
    pub fn in_order(text: &[u8]) -> Self {
        let numeric = NumberMap::new(text.len() / 8);
        Self { facts: Vec::new(), numeric, hashed: NameIndex::default(), preserved: None }
    }

    /// Numeric names keep their values and `pins` fix others. The rest count up from `first_free`.
    pub fn preserving(
        sources: &Sources<'_>,
        pins: HashMap<Vec<u8>, Id>,
        first_free: Id,
        log: &mut Log,
    ) -> Self {
        let text = &*sources.text;
        let pinned = pins.values().copied().collect();
        let preserved = Preserved { numbers: Vec::new(), pins, pinned, next_free: first_free.0 };
        let mut ids = Self { preserved: Some(preserved), ..Self::in_order(text) };
        for file in sources.file_spans() {
            for token in Tokens::starting_at(&text[..file.range().end], file.range().start) {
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
        let Some(slot) = self.numeric.get(number).slot() else {
            self.add_numeric(number, span);
            if number == 0 || number == u32::MAX {
                log.warning(Code::ID_NUMBER, span, || {
                    Message::new(format!("{} keeps the number {number}, which no valid id has", quoted(name)))
                        .note("ids are above 0, and below a bound that must fit 32 bits")
                });
            }
            return;
        };
        let first = self[slot].mention;
        if first.range().len() != name.len() || name[1] == b'0' && text[first.range()] != *name {
            log.warning(Code::ID_NUMBER, span, || {
                let other = quoted(&text[first.range()]);
                Message::new(format!("{} and {other} are both id {number}", quoted(name)))
                    .related(first, "the other spelling")
            });
        }
    }

    /// The slot of the name at `span`, which may have its `%`, or a `#`, or neither.
    #[inline(always)]
    pub fn slot(&mut self, text: &[u8], span: Span, key: IdKey) -> Slot {
        match key.0 {
            0 => self.slot_without_key(text, span),
            1..NameHash::MARK => self.numeric_slot(key.0, span),
            _ => self.named_slot(text, span, NameHash(key.0)),
        }
    }

    #[cold]
    pub fn slot_without_key(&mut self, text: &[u8], span: Span) -> Slot {
        let name = without_percent(&text[span.range()]);
        match self.numeric_value(name) {
            Some(number) => self.numeric_slot(number, span),
            None => self.named_slot(text, span, NameHash::of(name)),
        }
    }

    #[inline(always)]
    fn numeric_slot(&mut self, number: u32, span: Span) -> Slot {
        self.numeric.get(number).slot().unwrap_or_else(|| self.add_numeric(number, span))
    }

    #[inline(never)]
    fn named_slot(&mut self, text: &[u8], span: Span, hash: NameHash) -> Slot {
        let (name, facts) = (without_percent(&text[span.range()]), &self.facts);
        let has_name = |slot: u32| without_percent(&text[facts[slot as usize].mention.range()]) == name;
        match self.hashed.get_or_insert(hash, facts.len() as u32, has_name) {
            Some(slot) => Slot(slot),
            None => self.add_named(name, span),
        }
    }

    /// A new id without a name.
    pub fn anonymous(&mut self) -> Slot {
        let slot = self.add_named(b"", Span::default());
        self[slot].is_excused = true;
        slot
    }

    #[inline(always)]
    fn numeric_value(&self, name: &[u8]) -> Option<u32> {
        name.first().filter(|first| first.is_ascii_digit())?;
        plain_number(name).or_else(|| self.preserved.as_ref().and_then(|_| parse_u32(name).ok()))
    }

    #[inline]
    fn add_numeric(&mut self, number: u32, mention: Span) -> Slot {
        if let Some(preserved) = &mut self.preserved {
            preserved.numbers.push(Id(number));
        }
        let slot = self.add(mention);
        *self.numeric.get_mut(number) = Packed::new(slot);
        slot
    }

    #[inline]
    fn add_named(&mut self, name: &[u8], mention: Span) -> Slot {
        if let Some(Preserved { numbers, pins, pinned, next_free }) = &mut self.preserved {
            numbers.push(pins.get(name).copied().unwrap_or_else(|| {
                loop {
                    let candidate = std::mem::replace(next_free, next_free.wrapping_add(1));
                    let is_taken =
                        self.numeric.get(candidate).slot().is_some() || pinned.contains(&Id(candidate));
                    if !is_taken && candidate != 0 && candidate != u32::MAX {
                        break Id(candidate);
                    }
                }
            }));
        }
        self.add(mention)
    }

    #[inline(always)]
    fn add(&mut self, mention: Span) -> Slot {
        self.facts.push(Facts { mention, ..Facts::default() });
        Slot(self.facts.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn number(&self, slot: Slot) -> Id {
        self.preserved.as_ref().map_or(Id(slot.0 + 1), |preserved| preserved.numbers[slot.index()])
    }

    pub fn preserves_numbers(&self) -> bool {
        self.preserved.is_some()
    }

    /// The slot that a raw word refers to.
    pub fn slot_numbered(&self, id: Id) -> Option<Slot> {
        match &self.preserved {
            // Numeric names got their slots first. The others follow, in the order of their numbers.
            Some(Preserved { numbers, .. }) => self.numeric.get(id.0).slot().or_else(|| {
                let is_earlier = |number: &Id| *number < id || self.numeric.get(number.0).slot().is_some();
                let slot = numbers.partition_point(is_earlier);
                (numbers.get(slot) == Some(&id)).then_some(Slot(slot as u32))
            }),
            None => id.0.checked_sub(1).map(Slot).filter(|slot| slot.index() < self.len()),
        }
    }

    pub fn len(&self) -> usize {
        self.facts.len()
    }

    pub fn slots(&self) -> impl DoubleEndedIterator<Item = Slot> + use<> {
        (0..self.len() as u32).map(Slot)
    }

    /// The name as written, with its `%` or `#`.
    pub fn name<'t>(&self, text: &'t [u8], slot: Slot) -> &'t [u8] {
        &text[self[slot].mention.range()]
    }

    pub(super) fn forget_definitions(&mut self) {
        self.facts.iter_mut().for_each(|facts| facts.definition_end = None);
    }
}

/// The value of a name that is a decimal number in its one shortest spelling, and surely fits.
#[inline(always)]
fn plain_number(name: &[u8]) -> Option<u32> {
    if !matches!(name, [b'1'..=b'9', ..]) || name.len() > 9 {
        return None;
    }
    name.iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u32::from(digit - b'0')))
}

#[inline(always)]
fn without_percent(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"%").unwrap_or(name)
}

impl std::ops::Index<Slot> for Ids {
    type Output = Facts;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Facts {
        &self.facts[slot.index()]
    }
}

impl std::ops::IndexMut<Slot> for Ids {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Facts {
        &mut self.facts[slot.index()]
    }
}

#[test]
fn facts_stay_small() {
    assert!(size_of::<Facts>() <= 24);
}
