//! The SPIR-V grammar as static tables, which `spec_gen` writes at build time.

mod enumerant;
mod hash;
mod operation;
mod set;
mod signature;
mod walk;
mod word_kind;

pub use enumerant::*;
pub use operation::spec_constant_operation;
pub(crate) use set::every_table;
pub use set::{EXTENDED_SET_WORD, Set};
pub use walk::Walk;
use word_kind::Enumeration;
pub use word_kind::WordKind;

use crate::compiled_once::opaque;
use crate::target::Version;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// Opcodes and enumerants from this number on were made by extensions, though a later version may have taken them in.
pub const FIRST_OF_EXTENSIONS: u32 = 4096;

/// The number of a core instruction. It may be one that the grammar lacks.
///
/// [`op`] has a constant for each name. An opcode displays as its name, or else as its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

#[doc(hidden)]
impl Opcode {
    /// The opcode in an instruction's first word.
    #[inline]
    pub fn of(first_word: u32) -> Self {
        Self(first_word as u16)
    }

    #[inline]
    pub fn entry(self) -> Option<&'static Entry> {
        CORE.by_value(self.0.into())
    }

    /// An instruction's first word.
    pub fn with_count(self, word_count: usize) -> u32 {
        (word_count as u32) << 16 | u32::from(self.0)
    }

    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            op::Branch
                | op::BranchConditional
                | op::Switch
                | op::Return
                | op::ReturnValue
                | op::Kill
                | op::Unreachable
                | op::TerminateInvocation
                | op::TerminateRayKHR
                | op::IgnoreIntersectionKHR
                | op::EmitMeshTasksEXT
                | op::AbortKHR
        )
    }

    pub fn is_variable(self) -> bool {
        matches!(self, op::Variable | op::UntypedVariableKHR)
    }

    pub fn is_extended(self) -> bool {
        matches!(self, op::ExtInst | op::ExtInstWithForwardRefsKHR)
    }

    pub fn is_undefined_value(self) -> bool {
        matches!(self, op::Undef | op::PoisonKHR)
    }

    pub fn is_aliasing_declaration(self) -> bool {
        matches!(self, op::AliasDomainDeclINTEL | op::AliasScopeDeclINTEL | op::AliasScopeListDeclINTEL)
    }

    /// Whether it declares a handle, such as an image or an event, that has no parts to take.
    pub fn is_opaque_type(self) -> bool {
        matches!(
            self,
            op::TypeImage
                | op::TypeSampler
                | op::TypeSampledImage
                | op::TypeOpaque
                | op::TypeEvent
                | op::TypeDeviceEvent
                | op::TypeReserveId
                | op::TypeQueue
                | op::TypePipe
                | op::TypeNamedBarrier
                | op::TypeRayQueryKHR
                | op::TypeAccelerationStructureKHR
        )
    }

    pub fn is_from_extension(self) -> bool {
        u32::from(self.0) >= FIRST_OF_EXTENSIONS
    }

    pub fn is_atomic(self) -> bool {
        self.entry().is_some_and(|entry| entry.name.starts_with("OpAtomic"))
    }

    pub fn is_merge(self) -> bool {
        matches!(self, op::LoopMerge | op::SelectionMerge)
    }

    pub fn is_line(self) -> bool {
        matches!(self, op::Line | op::NoLine)
    }

    /// Where it has indices that may select the members of structs.
    pub fn index_path(self) -> Option<IndexPath> {
        use IndexBase::{Pointee, Type, Value};
        let (base, base_word, words) = match self {
            op::MemberDecorate | op::MemberDecorateString | op::MemberDecorateIdEXT => (Type, 1, 2..3),
            op::AccessChain | op::InBoundsAccessChain | op::ArrayLength => (Pointee, 3, 4..usize::MAX),
            op::PtrAccessChain | op::InBoundsPtrAccessChain => (Pointee, 3, 5..usize::MAX),
            op::UntypedAccessChainKHR | op::UntypedInBoundsAccessChainKHR | op::UntypedArrayLengthKHR => {
                (Type, 3, 5..usize::MAX)
            }
            op::UntypedPtrAccessChainKHR | op::UntypedInBoundsPtrAccessChainKHR => (Type, 3, 6..usize::MAX),
            op::CompositeExtract => (Value, 3, 4..usize::MAX),
            op::CompositeInsert => (Value, 4, 5..usize::MAX),
            _ => return None,
        };
        Some(IndexPath { base, base_word, words })
    }
}

/// The indices of an instruction. Each takes one word.
pub struct IndexPath {
    pub base: IndexBase,
    /// The word of the id that the indices start from.
    pub base_word: usize,
    pub words: std::ops::Range<usize>,
}

/// How the id that indices start from gives the type that they select in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexBase {
    /// It is that type.
    Type,
    /// It is a value of that type.
    Value,
    /// It points to a value of that type.
    Pointee,
}

/// The opcodes, the enumerants of one operand kind, or the instructions of one extended set.
#[derive(Debug)]
pub struct Table {
    /// The operand kind's name, or the set's import name.
    pub name: &'static str,
    /// In the grammar's order.
    pub entries: &'static [Entry],
    by_name: &'static [u16],
    by_value: &'static [u16],
    pub enumeration: Enumeration,
}

impl Table {
    /// Finds an entry by its name or an alias.
    #[inline]
    pub fn by_name(&self, name: &[u8]) -> Option<&'static Entry> {
        self.position_of(name).map(|position| &self.entries[position])
    }

    /// Finds an entry by its number.
    #[inline]
    pub fn by_value(&self, value: u32) -> Option<&'static Entry> {
        self.position_of_value(value).map(|position| &self.entries[position])
    }

    #[inline]
    pub fn position_of_value(&self, value: u32) -> Option<usize> {
        self.probe(self.by_value, hash::of_value(value), |entry| entry.value == value)
    }

    #[inline(always)]
    pub fn position_of(&self, name: &[u8]) -> Option<usize> {
        self.probe(self.by_name, hash::of_name(name), |entry| {
            entry.name.as_bytes() == name || entry.aliases.iter().any(|alias| alias.as_bytes() == name)
        })
    }

    #[inline]
    fn probe(&self, index: &[u16], mut bucket: usize, is_wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
        loop {
            let position = usize::from(index[bucket & (index.len() - 1)].checked_sub(1)?);
            if is_wanted(&self.entries[position]) {
                return Some(position);
            }
            bucket += 1;
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let mut names = Vec::new();
        for entry in self.entries {
            names.push(entry.name);
            names.extend_from_slice(entry.aliases);
        }
        names.into_iter()
    }

    /// The entry of each set bit of a mask, lowest first.
    pub fn bits(&self, mask: u32) -> impl DoubleEndedIterator<Item = Option<&'static Entry>> {
        (0..u32::BITS - mask.leading_zeros())
            .filter(move |bit| mask >> bit & 1 == 1)
            .map(|bit| self.by_value(1 << bit))
    }
}

/// An opcode, an enumerant or an extended instruction.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The main name.
    pub name: &'static str,
    /// Other names for the same number.
    pub aliases: &'static [&'static str],
    /// The number in the binary.
    pub value: u32,
    /// An instruction's operands, or an enumerant's parameters.
    pub operands: &'static [Operand],
    /// What a module must declare to use it.
    pub needs: &'static Needs,
    /// The specification's heading for an opcode.
    pub class: &'static str,
    pub role: Role,
}

/// An entry as `spec_gen` writes it: its name and value, then positions in `ALIASES`, `OPERAND_LISTS`, `NEEDS` and `CLASSES`.
/// rustc checks numbers much faster than references.
type Row = (&'static str, u32, usize, usize, usize, usize);

const fn entries<const N: usize>(rows: [Row; N]) -> [Entry; N] {
    let mut entries = [entry(rows[0]); N];
    let mut position = 1;
    while position < N {
        entries[position] = entry(rows[position]);
        position += 1;
    }
    entries
}

const fn entry((name, value, aliases, operands, needs, class): Row) -> Entry {
    let (class, role) = CLASSES[class];
    let aliases = ALIASES[aliases];
    Entry { name, aliases, value, operands: OPERAND_LISTS[operands], needs: &NEEDS[needs], class, role }
}

impl Entry {
    #[inline]
    pub fn opcode(&self) -> Opcode {
        Opcode(self.value as u16)
    }

    #[inline]
    pub fn has_result_type(&self) -> bool {
        matches!(self.operands, [Operand { kind: Kind::ResultType, .. }, ..])
    }

    /// The word of the instruction that holds its result id.
    #[inline]
    pub fn result_word(&self) -> Option<usize> {
        match self.operands.first()?.kind {
            Kind::Result => Some(1),
            Kind::ResultType => Some(2),
            _ => None,
        }
    }

    /// The minimum version that `spirv-as` enforces. It enforces none where a capability or an extension can enable the entry.
    pub fn gate(&self) -> Option<Version> {
        let Needs { capabilities, extensions, since, .. } = self.needs;
        since.filter(|_| capabilities.is_empty() && extensions.is_empty())
    }

    /// Whether the reference tools take this for a type. They overlook some of Intel's.
    pub fn is_tracked_type(&self) -> bool {
        let overlooked = matches!(self.opcode(), op::TypeVmeImageINTEL | op::TypeBufferSurfaceINTEL);
        self.role == Role::Type && !overlooked && !self.name.starts_with("OpTypeAvc")
    }

    /// Whether a module may declare this type only once.
    pub fn is_unique_type(&self) -> bool {
        let is_aggregate = matches!(self.opcode(), op::TypeArray | op::TypeRuntimeArray | op::TypeStruct);
        let is_pointer = matches!(self.opcode(), op::TypePointer | op::TypeUntypedPointerKHR);
        self.is_tracked_type() && self.class == "Type-Declaration" && !is_aggregate && !is_pointer
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Type,
    Constant,
    SpecConstant,
    /// Carries further operands of the instruction before it.
    Continuation,
    Annotation,
    Other,
}

/// What enables an entry.
#[derive(Debug)]
pub struct Needs {
    /// Any one of these capabilities is enough.
    capabilities: &'static [u32],
    /// Any one of these enables the entry in a version before `since`.
    pub extensions: &'static [&'static str],
    /// `None` if no version has it without an extension.
    pub since: Option<Version>,
    /// The last version that has it.
    pub until: Option<Version>,
}

impl Needs {
    /// The import of any `NonSemantic.*` set, which the JSON does not cover.
    pub const NON_SEMANTIC_IMPORT: Self = Self {
        capabilities: &[],
        extensions: &["SPV_KHR_non_semantic_info"],
        since: Some(Version::v1(6)),
        until: None,
    };

    #[inline]
    pub fn is_always_met(&self) -> bool {
        self.capabilities.is_empty() && self.since == Some(Version::v1(0)) && self.until.is_none()
    }

    /// [`Self::capabilities`] without the reserved ones, which nothing enables and so no module must declare.
    pub fn usable_capabilities(&self) -> impl Iterator<Item = &'static Entry> + Clone + use<> {
        opaque!(self.capabilities().filter(|capability| capability.needs.can_be_met()))
    }

    fn can_be_met(&self) -> bool {
        self.since.is_some() || !self.extensions.is_empty() || !self.capabilities.is_empty()
    }

    /// Any one of these enables the entry. For a capability, these are the ones that it implies.
    pub fn capabilities(&self) -> impl Iterator<Item = &'static Entry> + Clone + use<> {
        opaque!(self.capabilities.iter().filter_map(|&value| kind::Capability.by_value(value)))
    }
}

/// One place in an operand list.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// What may stand there.
    pub kind: Kind,
    /// How often.
    pub quantifier: Quantifier,
    /// The specification's name for it, or nothing.
    pub name: &'static str,
}

impl Operand {
    /// Stands in wherever `!n` or `OpUnknown` has switched the grammar off.
    pub const RAW: &'static Self = &Self { kind: Kind::Raw, quantifier: Quantifier::Many, name: "" };
    /// The operands that any non-semantic instruction may end with.
    pub const ANY_IDS: &'static [Self] = &[Self { kind: Kind::Id, quantifier: Quantifier::Many, name: "" }];

    pub fn is_repeated(&self) -> bool {
        matches!(self.quantifier, Quantifier::Many | Quantifier::Pairs)
    }
}

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// The id of the result's type.
    ResultType,
    /// The id that the instruction defines.
    Result,
    /// Any id.
    Id,
    /// The id of a scope constant.
    Scope,
    /// The id of a memory-semantics constant.
    Semantics,
    /// An unsigned 32-bit integer.
    Integer,
    /// A 32-bit float.
    Float,
    /// A string.
    String,
    /// A number of the result's type.
    Number,
    /// A number of the type of an `OpSwitch` selector.
    Case,
    /// An instruction of an extended set.
    Extended,
    /// The opcode inside `OpSpecConstantOp`.
    Operation,
    /// One enumerant.
    Enum(&'static Table),
    /// Enumerants joined by `|`.
    Mask(&'static Table),
    /// Anything but a name.
    Raw,
}

impl Kind {
    /// Whether the operand is an id of any sort.
    #[inline]
    pub fn is_id(self) -> bool {
        matches!(self, Self::ResultType | Self::Result | Self::Id | Self::Scope | Self::Semantics)
    }
}

/// How often an operand appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// Exactly once.
    One,
    /// Once, or the instruction ends.
    Optional,
    /// Any number of times.
    Many,
    /// Any number of times, each followed by the next operand of the list.
    Pairs,
}

/// The tool that the upper half of a generator word stands for.
pub fn generator_name(tool: u16) -> Option<&'static str> {
    GENERATORS.get(usize::from(tool)).copied()
}
