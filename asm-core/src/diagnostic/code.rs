//! The stable names of diagnostics. `docs/errors.md`, `docs/checks.md` and `docs/findings.md` have an entry for each.

use std::fmt;
use std::str::FromStr;

use super::UnknownName;

/// The name of a diagnostic that cannot be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub &'static str);

impl Code {
    pub const BAD_BINARY: Self = Self("bad_binary");
    pub const BAD_ID: Self = Self("bad_id");
    pub const BAD_INPUT: Self = Self("bad_input");
    pub const BAD_NUMBER: Self = Self("bad_number");
    pub const BAD_STRING: Self = Self("bad_string");
    pub const BAD_TYPE: Self = Self("bad_type");
    pub const DECLARATION_CYCLE: Self = Self("declaration_cycle");
    pub const DEVICES_DIFFER: Self = Self("devices_differ");
    pub const ENCODING: Self = Self("encoding");
    pub const EXPECTATION: Self = Self("expectation");
    pub const EXPECTED_INSTRUCTION: Self = Self("expected_instruction");
    pub const EXTRA_OPERAND: Self = Self("extra_operand");
    pub const ID_NUMBER: Self = Self("id_number");
    pub const INCLUDE: Self = Self("include");
    pub const INFER: Self = Self("infer");
    pub const LEGALIZE: Self = Self("legalize");
    pub const LIMIT: Self = Self("limit");
    pub const LINK: Self = Self("link");
    pub const LINK_CLASH: Self = Self("link_clash");
    pub const LINK_MISMATCH: Self = Self("link_mismatch");
    pub const LITERAL_TYPE: Self = Self("literal_type");
    pub const LOSSLESS_HEADER: Self = Self("lossless_header");
    pub const MISSING_IMPORT: Self = Self("missing_import");
    pub const MISSING_OPERAND: Self = Self("missing_operand");
    pub const NOT_ASSEMBLY: Self = Self("not_assembly");
    pub const OPCODE_VERSION: Self = Self("opcode_version");
    pub const OPTIONS_COMMENT: Self = Self("options_comment");
    pub const OUT_OF_RANGE: Self = Self("out_of_range");
    pub const RAW_WORDS: Self = Self("raw_words");
    pub const REDEFINED: Self = Self("redefined");
    pub const REFLECT: Self = Self("reflect");
    pub const RESULT_ID: Self = Self("result_id");
    pub const RUN: Self = Self("run");
    pub const RUN_COMMENT: Self = Self("run_comment");
    pub const RUST_GPU: Self = Self("rust_gpu");
    pub const SCRIPT: Self = Self("script");
    pub const SEVERAL_MODULES: Self = Self("several_modules");
    pub const SPLICE: Self = Self("splice");
    pub const TIMEOUT: Self = Self("timeout");
    pub const UNKNOWN_NAME: Self = Self("unknown_name");
    pub const UNKNOWN_OPCODE: Self = Self("unknown_opcode");
    pub const UNRESOLVED_IMPORT: Self = Self("unresolved_import");
    pub const UNSUPPORTED: Self = Self("unsupported");
    pub const VALIDATOR: Self = Self("validator");
    pub const VERSION_COMMENT: Self = Self("version_comment");
    pub const WRONG_OPERAND: Self = Self("wrong_operand");
}

macro_rules! checks {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A check of a module that assembles, or of a run of it. Each can be turned off.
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
    /// A type, a label or a function stands where a value is expected, or a value where a type or a constant is.
    OperandKind = "operand_kind",
    /// An operand or a result has a type that the instruction does not take.
    TypeMismatch = "type_mismatch",
    /// A type's declaration has a width, a count or a part that no type may have.
    TypeDeclaration = "type_declaration",
    /// An index leads out of a composite, or a composite is made of too few or too many parts.
    Composite = "composite",
    /// A variable or a pointer is in a storage class that does not suit it.
    StorageClass = "storage_class",
    /// A load or a store has wrong memory operands, or a logical pointer is used as data.
    MemoryAccess = "memory_access",
    /// An image instruction or one of its image operands does not suit the image.
    ImageAccess = "image_access",
    /// A scope or memory semantics have a value that the instruction may not have.
    Synchronization = "synchronization",
    /// A function's parameters, returns or calls disagree with its type.
    FunctionSignature = "function_signature",
    /// A shader's function calls itself, directly or not.
    Recursion = "recursion",
    /// A value is used where its definition may not have run.
    Dominance = "dominance",
    /// A block stands before its dominator, or a branch goes to the entry block.
    BlockOrder = "block_order",
    /// An `OpPhi`, a variable or debug information is out of its place in a function.
    InstructionPosition = "instruction_position",
    /// A shader has a selection or a loop without a merge instruction.
    MissingMerge = "missing_merge",
    /// A branch or a merge instruction breaks a rule of structured control flow.
    StructuredFlow = "structured_flow",
    /// An entry point's function, name or interface is wrong, or the module has none.
    EntryPoint = "entry_point",
    /// An execution mode is missing, does not suit the stage, or contradicts another.
    ExecutionMode = "execution_mode",
    /// An instruction, a scope or a storage class is used in a stage that lacks it.
    WrongStage = "wrong_stage",
    /// A decoration does not suit its target, or contradicts another.
    Decoration = "decoration",
    /// An offset or a stride is missing, misaligned or overlapping, or stands where none may.
    ExplicitLayout = "explicit_layout",
    /// A buffer or an image lacks its block, descriptor set or binding under Vulkan.
    Resource = "resource",
    /// An input or an output has no location, shares one, or is wrongly interpolated under Vulkan.
    Location = "location",
    /// A built-in has the wrong type, storage class or stage under Vulkan.
    BuiltIn = "built_in",
    /// The module uses something that Vulkan, or any shader, does not have.
    Environment = "environment",
    /// A text's raw words or preserved ids give a binary that cannot be decoded.
    Undecodable = "undecodable",
    /// The module has a higher bound or more global variables than SPIR-V's universal limits allow.
    UniversalLimit = "universal_limit",
    /// The format of a `DebugPrintf` disagrees with its arguments. This is always a warning.
    PrintfFormat = "printf_format",
    /// A `Function` variable is read before anything is stored in it. This is always a warning.
    UninitializedRead = "uninitialized_read",
    /// In a run, an index or an address lies outside its array or its buffer.
    OutOfBounds = "out_of_bounds",
    /// In a run, two invocations reach one byte, one of them writes it, and nothing orders them.
    DataRace = "data_race",
    /// In a run, invocations that nothing orders write the same value to one place. This is always a warning.
    SameValueRace = "same_value_race",
    /// In a run, an undefined value decides a branch or an address, or is written to a buffer.
    UndefinedValue = "undefined_value",
    /// In a run, an invocation does something whose behaviour is undefined, such as dividing by zero.
    UndefinedBehavior = "undefined_behavior",
    /// In a run, only some invocations of a group reach a barrier or a group operation.
    DivergentBarrier = "divergent_barrier",
    /// In a run, an operand that must be uniform differs between invocations.
    NonUniform = "non_uniform",
    /// In a run, every invocation waits, and none can go on.
    Deadlock = "deadlock",
}

impl Check {
    /// The checks that the linker relies on. They cannot be turned off when linking.
    #[doc(hidden)]
    pub const FOR_LINKING: [Self; 5] = [
        Self::UndefinedId,
        Self::DuplicateId,
        Self::MemoryModel,
        Self::CodeOutsideBlock,
        Self::UnclosedFunction,
    ];

    /// Whether only running a module can fail it.
    #[doc(hidden)]
    pub fn is_of_runs(self) -> bool {
        self as u8 >= Self::OutOfBounds as u8
    }

    /// Whether structurizing a function fixes the findings of this check.
    #[doc(hidden)]
    pub fn is_fixed_by_structurizing(self) -> bool {
        matches!(self, Self::BlockOrder | Self::MissingMerge | Self::StructuredFlow)
    }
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
