//! Extended instruction sets.

use super::{ENUMERATIONS, Entry, Operand, RSPIRV_SET_TYPES, SETS, Table, Walk};

/// What an `OpExtInstImport` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    /// A set with a grammar, by its position among them.
    Listed(u8),
    /// A `NonSemantic.*` set without a grammar.
    NonSemantic,
    /// Any other set.
    Unlisted,
}

/// The word of an `OpExtInst` that holds the id of its set. The instruction's number follows it.
pub const EXTENDED_SET_WORD: usize = 3;

const NON_SEMANTIC: &str = "NonSemantic.";

/// The operand kinds of the core grammar, then those of the sets, then the sets themselves.
#[inline]
pub fn every_table() -> impl Iterator<Item = &'static Table> {
    ENUMERATIONS.iter().copied().chain(SETS)
}

impl Set {
    /// Every set that has a grammar.
    pub fn listed() -> impl Iterator<Item = (Self, &'static Table)> {
        (0..).map(Self::Listed).zip(SETS)
    }

    /// An import name for each listed set. A name that ends in a version gets the version of our grammar file.
    pub fn import_names() -> impl Iterator<Item = String> {
        Self::listed().map(|(_, table)| {
            let version = match table.name {
                "NonSemantic.Shader.DebugInfo." => "100",
                "NonSemantic.ClspvReflection." => "7",
                "NonSemantic.VkspReflection." => "4",
                _ => "",
            };
            [table.name, version].concat()
        })
    }

    pub fn named(import: &[u8]) -> Self {
        let names_it = |table: &Table| match table.name.ends_with('.') {
            true => import.starts_with(table.name.as_bytes()),
            false => import == table.name.as_bytes(),
        };
        match Self::listed().find(|(_, table)| names_it(table)) {
            Some((set, _)) => set,
            None if import.starts_with(NON_SEMANTIC.as_bytes()) => Self::NonSemantic,
            None => Self::Unlisted,
        }
    }

    pub fn table(self) -> Option<&'static Table> {
        match self {
            Self::Listed(position) => Some(&SETS[usize::from(position)]),
            Self::NonSemantic | Self::Unlisted => None,
        }
    }

    /// The import name, or nothing for a set without a grammar.
    pub fn name(self) -> &'static str {
        self.table().map_or("", |table| table.name)
    }

    /// The enum of its instructions in `rspirv::spirv`.
    pub fn rspirv_type(self) -> Option<&'static str> {
        if let Self::Listed(position) = self { Some(RSPIRV_SET_TYPES[usize::from(position)]) } else { None }
    }

    /// The instruction that assembly text calls `name`. As in `spirv-as`, `DebugBreak` has only a number.
    pub fn by_name(self, name: &[u8]) -> Option<&'static Entry> {
        self.table()?.by_name(name).filter(|_| self.name() != "NonSemantic.DebugBreak")
    }

    /// The instruction that a disassembly names. The rest are numbers, which every `spirv-as` reads.
    pub fn by_value(self, value: u32) -> Option<&'static Entry> {
        self.table()?.by_value(value).filter(|_| !self.name().starts_with("NonSemantic.Debug"))
    }

    pub fn is_non_semantic(self) -> bool {
        self == Self::NonSemantic || self.name().starts_with(NON_SEMANTIC)
    }

    pub fn is_printf(self) -> bool {
        self.name() == "NonSemantic.DebugPrintf"
    }

    pub fn is_debug_info(self) -> bool {
        self.name().contains("DebugInfo")
    }

    /// Whether it is `DebugInfo` or `OpenCL.DebugInfo.100`, whose instructions may stand anywhere and refer ahead.
    pub fn is_old_debug_info(self) -> bool {
        self.is_debug_info() && !self.is_non_semantic()
    }

    /// Whether the set's instructions compute something, and so can stand only in a block.
    /// Nothing is known of a set without a grammar.
    pub fn computes(self) -> bool {
        self != Self::Unlisted && !self.only_describes()
    }

    /// Whether the set's instructions can be left out without changing what a module computes.
    pub fn only_describes(self) -> bool {
        self.is_non_semantic() || self.is_debug_info()
    }

    /// Makes `walk` expect the operands of one of the set's instructions. `None` is an instruction given by number.
    pub fn expect_operands(self, instruction: Option<&Entry>, walk: &mut Walk) {
        if self.is_non_semantic() || instruction.is_none() {
            walk.insert(Operand::ANY_IDS);
        }
        walk.insert(instruction.map_or(&[], |entry| entry.operands));
    }
}
