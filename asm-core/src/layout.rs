//! The logical layout of a module: which instruction belongs in which section.

use crate::grammar::{Entry, Role, kind, op};

/// In the order in which a module holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    ImageAddressing,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processing,
    Annotations,
    Declarations,
    FunctionDeclarations,
    Functions,
    /// Graphs, and non-semantic instructions that refer to functions.
    Trailer,
}

impl Section {
    pub const COUNT: usize = Self::Trailer as usize + 1;

    pub fn title(self) -> &'static str {
        match self {
            Self::Capabilities => "capabilities",
            Self::Extensions => "extensions",
            Self::Imports => "imports",
            Self::MemoryModel => "memory model",
            Self::ImageAddressing => "image addressing mode",
            Self::EntryPoints => "entry points",
            Self::ExecutionModes => "execution modes",
            Self::Sources => "debug strings and sources",
            Self::Names => "debug names",
            Self::Processing => "processing notes",
            Self::Annotations => "annotations",
            Self::Declarations => "types, constants and global variables",
            Self::FunctionDeclarations => "functions without a body",
            Self::Functions => "functions",
            Self::Trailer => "graphs",
        }
    }
}

/// Where an instruction may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// Only in this section, outside functions.
    Global(Section),
    /// Among the declarations or in a function.
    Either,
    /// Only in a function, or as its first or last instruction.
    Function,
}

pub(crate) fn home(entry: &Entry, words: &[u32]) -> Home {
    Home::Global(match entry.opcode() {
        op::Capability | op::ConditionalCapabilityINTEL => Section::Capabilities,
        op::Extension | op::ConditionalExtensionINTEL => Section::Extensions,
        op::ExtInstImport => Section::Imports,
        op::MemoryModel => Section::MemoryModel,
        op::SamplerImageAddressingModeNV => Section::ImageAddressing,
        op::EntryPoint | op::ConditionalEntryPointINTEL => Section::EntryPoints,
        op::ExecutionMode | op::ExecutionModeId => Section::ExecutionModes,
        op::String | op::Source | op::SourceContinued | op::SourceExtension => Section::Sources,
        op::Name | op::MemberName => Section::Names,
        op::ModuleProcessed => Section::Processing,
        op::GraphEntryPointARM
        | op::GraphARM
        | op::GraphInputARM
        | op::GraphSetOutputARM
        | op::GraphEndARM => Section::Trailer,
        op::TypeForwardPointer
        | op::GraphConstantARM
        | op::AsmTargetINTEL
        | op::AsmINTEL
        | op::AliasDomainDeclINTEL
        | op::AliasScopeDeclINTEL
        | op::AliasScopeListDeclINTEL => Section::Declarations,
        op::Variable | op::UntypedVariableKHR if !is_function_variable(words) => Section::Declarations,
        op::Line | op::NoLine | op::Undef | op::PoisonKHR | op::ExtInst | op::ExtInstWithForwardRefsKHR => {
            return Home::Either;
        }
        _ => match entry.role {
            Role::Type | Role::Constant | Role::SpecConstant | Role::Continuation => Section::Declarations,
            Role::Annotation => Section::Annotations,
            Role::Other => return Home::Function,
        },
    })
}

/// Whether the words of a variable give it the `Function` storage class.
pub(crate) fn is_function_variable(words: &[u32]) -> bool {
    words.get(3).is_some_and(|&class| kind::StorageClass.is(class, "Function"))
}
