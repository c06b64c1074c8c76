//! Opcodes, enumerants and extended instructions, by name and by number.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::grammar::{CORE, Entry, Kind, Opcode, Set, Table, every_table};

impl Opcode {
    /// Finds an opcode by its name or an alias, with the `Op`.
    ///
    /// ```
    /// use spirv_asm_core::instructions::{Opcode, op};
    ///
    /// assert_eq!(Opcode::named("OpIAdd"), Some(op::IAdd));
    /// assert_eq!(Opcode(128).name(), Some("OpIAdd"));
    /// ```
    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        CORE.by_name(name.as_bytes()).map(Entry::opcode)
    }

    /// Every opcode of the grammar.
    #[inline]
    pub fn all() -> impl Iterator<Item = Self> {
        CORE.entries.iter().map(Entry::opcode)
    }

    /// Its main name, if the grammar has it. A later grammar may make that name an alias.
    #[inline]
    pub fn name(self) -> Option<&'static str> {
        Some(self.entry()?.name)
    }

    /// Its other names.
    #[inline]
    pub fn aliases(self) -> &'static [&'static str] {
        self.entry().map_or(&[], |entry| entry.aliases)
    }
}

/// An operand kind that has enumerants, such as `StorageClass` or `MemoryAccess`, or an extended instruction set.
///
/// ```
/// use spirv_asm_core::instructions::Enumeration;
///
/// let storage_class = Enumeration::named("StorageClass").unwrap();
/// assert_eq!(storage_class.by_name("Workgroup").unwrap().number(), 4);
/// assert_eq!(Enumeration::named("GLSL.std.450").unwrap().by_number(31).unwrap().name(), Some("Sqrt"));
/// ```
#[derive(Clone, Copy)]
pub struct Enumeration(pub(super) &'static Table);

impl Enumeration {
    /// Finds an operand kind by the grammar's name for it, or a set by its import name.
    ///
    /// Where sets have operand kinds of one name, [`Self::operand_kind`] tells them apart.
    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        let exact = Self::all().find(|enumeration| enumeration.name() == name);
        exact.or_else(|| Set::named(name.as_bytes()).table().map(Self))
    }

    /// Every operand kind that has enumerants, and every set that has a grammar.
    #[inline]
    pub fn all() -> impl Iterator<Item = Self> {
        every_table().map(Self)
    }

    /// The kind's name, or the set's import name. One grammar may serve all versions of a set, and then the name has none.
    #[inline]
    pub fn name(self) -> &'static str {
        self.0.name.strip_suffix('.').unwrap_or(self.0.name)
    }

    /// Whether its enumerants are extended instructions.
    #[inline]
    pub fn is_instruction_set(self) -> bool {
        Set::listed().any(|(_, table)| Self(table) == self)
    }

    /// The operand kind of this name that a set's instructions take, such as `DebugInfoFlags`.
    #[inline]
    pub fn operand_kind(self, name: &str) -> Option<Self> {
        self.0.entries.iter().flat_map(|entry| entry.operands).find_map(|operand| match operand.kind {
            Kind::Enum(table) | Kind::Mask(table) if table.name == name => Some(Self(table)),
            _ => None,
        })
    }

    /// Its enumerants, in the grammar's order. Those of a mask are its bits.
    #[inline]
    pub fn enumerants(self) -> impl Iterator<Item = Enumerant> {
        self.0.entries.iter().map(move |entry| self.enumerant(entry.value))
    }

    /// Finds an enumerant by its name or an alias.
    #[inline]
    pub fn by_name(self, name: &str) -> Option<Enumerant> {
        Some(self.enumerant(self.0.by_name(name.as_bytes())?.value))
    }

    /// Finds an enumerant by its number.
    #[inline]
    pub fn by_number(self, number: u32) -> Option<Enumerant> {
        self.0.by_value(number).map(|_| self.enumerant(number))
    }

    /// The mask of this kind with these bits.
    #[inline]
    pub fn mask(self, bits: u32) -> Mask {
        Mask { enumeration: self, bits }
    }

    #[inline]
    pub(super) fn enumerant(self, number: u32) -> Enumerant {
        Enumerant { enumeration: self, number }
    }
}

impl PartialEq for Enumeration {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Enumeration {}

impl Hash for Enumeration {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

/// A value of an operand kind, or an instruction of an extended set. One that a module holds may be newer than the grammar.
///
/// It displays as its name, or else as its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Enumerant {
    enumeration: Enumeration,
    number: u32,
}

impl Enumerant {
    /// Finds an enumerant by the name of its kind or set, and its own name or an alias.
    #[inline]
    pub fn named(enumeration: &str, name: &str) -> Option<Self> {
        Enumeration::named(enumeration)?.by_name(name)
    }

    /// Its kind or set.
    #[inline]
    pub fn enumeration(self) -> Enumeration {
        self.enumeration
    }

    /// Its number in a binary.
    #[inline]
    pub fn number(self) -> u32 {
        self.number
    }

    /// Its main name, if the grammar has it. A later grammar may make that name an alias.
    #[inline]
    pub fn name(self) -> Option<&'static str> {
        Some(self.entry()?.name)
    }

    /// Its other names.
    #[inline]
    pub fn aliases(self) -> &'static [&'static str] {
        self.entry().map_or(&[], |entry| entry.aliases)
    }

    #[inline]
    pub(super) fn entry(self) -> Option<&'static Entry> {
        self.enumeration.0.by_value(self.number)
    }
}

/// A set of the bits of an operand kind. It displays as in assembly text: `Volatile|Aligned`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask {
    enumeration: Enumeration,
    bits: u32,
}

impl Mask {
    /// Its kind.
    #[inline]
    pub fn enumeration(self) -> Enumeration {
        self.enumeration
    }

    /// Its word in a binary.
    #[inline]
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The bits that are set, lowest first, which is also the order of their parameters.
    #[inline]
    pub fn enumerants(self) -> impl Iterator<Item = Enumerant> {
        let bits = (0..u32::BITS).map(|position| 1 << position);
        bits.filter(move |bit| self.bits & bit != 0).map(move |bit| self.enumeration.enumerant(bit))
    }
}

#[inline]
fn name_or_number(name: Option<&str>, number: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match name {
        Some(name) => f.pad(name),
        None => fmt::Display::fmt(&number, f),
    }
}

macro_rules! shown {
    ($($type:ty: |$self:ident, $f:ident| $body:expr;)*) => {$(
        impl fmt::Display for $type {
            #[inline]
            fn fmt(&$self, $f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $body
            }
        }

        impl fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

shown! {
    Opcode: |self, f| name_or_number(self.name(), self.0.into(), f);
    Enumeration: |self, f| f.pad(self.name());
    Enumerant: |self, f| name_or_number(self.name(), self.number, f);
    Mask: |self, f| match self.bits {
        0 => fmt::Display::fmt(&self.enumeration.enumerant(0), f),
        _ => f.pad(&Vec::from_iter(self.enumerants().map(|bit| bit.to_string())).join("|")),
    };
}
