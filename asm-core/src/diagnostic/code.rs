//! The stable names of diagnostics. `docs/errors.md` and `docs/checks.md` have an entry for each.

use std::fmt;
use std::str::FromStr;

use super::UnknownName;

/// The name of a diagnostic that cannot be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Code(pub &'static str);

impl Code {
    pub const BAD_BINARY: Self = Self("bad_binary");
    pub const BAD_ID: Self = Self("bad_id");
    pub const BAD_INPUT: Self = Self("bad_input");
    pub const BAD_NUMBER: Self = Self("bad_number");
    pub const BAD_STRING: Self = Self("bad_string");
    pub const BAD_TYPE: Self = Self("bad_type");
    pub const DECLARATION_CYCLE: Self = Self("declaration_cycle");
    pub const ENCODING: Self = Self("encoding");
    pub const EXPECTED_INSTRUCTION: Self = Self("expected_instruction");
    pub const EXTRA_OPERAND: Self = Self("extra_operand");
    pub const ID_NUMBER: Self = Self("id_number");
    pub const LIMIT: Self = Self("limit");
    pub const LITERAL_TYPE: Self = Self("literal_type");
    pub const LOSSLESS_HEADER: Self = Self("lossless_header");
    pub const MISSING_IMPORT: Self = Self("missing_import");
    pub const MISSING_OPERAND: Self = Self("missing_operand");
    pub const OPCODE_VERSION: Self = Self("opcode_version");
    pub const OUT_OF_RANGE: Self = Self("out_of_range");
    pub const RAW_WORDS: Self = Self("raw_words");
    pub const REDEFINED: Self = Self("redefined");
    pub const RESULT_ID: Self = Self("result_id");
    pub const RUST_GPU: Self = Self("rust_gpu");
    #[cfg(feature = "rspirv")]
    pub const SPLICE: Self = Self("splice");
    pub const UNKNOWN_NAME: Self = Self("unknown_name");
    pub const UNKNOWN_OPCODE: Self = Self("unknown_opcode");
    pub const VALIDATOR: Self = Self("validator");
    pub const VERSION_COMMENT: Self = Self("version_comment");
    pub const WRONG_OPERAND: Self = Self("wrong_operand");
}

macro_rules! checks {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A check of a module that assembles. Each can be turned off.
        ///
        /// [`str::parse`] takes its name, with underscores or hyphens.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Check {
            $($(#[$doc])+ $variant,)+
        }

        impl Check {
            /// Every check.
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$variant),+].into_iter()
            }

            /// The name, which is also the code of its diagnostics.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

checks! {
    /// An id is used and never defined.
    UndefinedId = "undefined_id",
    /// An id is defined twice.
    DuplicateId = "duplicate_id",
    /// An instruction or operand needs a capability that the module lacks.
    MissingCapability = "missing_capability",
    /// An instruction or operand needs an extension that the module lacks.
    MissingExtension = "missing_extension",
    /// An instruction or operand is not in the module's SPIR-V version.
    WrongVersion = "wrong_version",
    /// An instruction is outside its section of the logical layout.
    Layout = "layout",
    /// A declaration uses one that comes after it.
    DeclarationOrder = "declaration_order",
    /// The module has no memory model, or two.
    MemoryModel = "memory_model",
    /// A `Function` variable is not at the start of an entry block.
    VariablePosition = "variable_position",
    /// A block has no terminator.
    MissingTerminator = "missing_terminator",
    /// An instruction in a function is in no block.
    CodeOutsideBlock = "code_outside_block",
    /// A function has no `OpFunctionEnd`.
    UnclosedFunction = "unclosed_function",
    /// A branch goes to something that is no label of its function.
    BranchTarget = "branch_target",
    /// A merge instruction is not directly before its branch.
    MergePosition = "merge_position",
    /// The parents of an `OpPhi` are not its block's predecessors.
    PhiParents = "phi_parents",
    /// A result type is no type.
    ResultType = "result_type",
    /// A type that must be unique is declared twice.
    DuplicateType = "duplicate_type",
    /// An entry point uses a global variable that its interface omits.
    MissingInterface = "missing_interface",
}

impl FromStr for Check {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let underscored = name.replace('-', "_");
        let found = Self::all().find(|check| check.name() == underscored);
        found.ok_or_else(|| UnknownName::new("check", name, Self::all().map(Self::name)))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
