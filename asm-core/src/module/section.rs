//! The logical layout of a module: which instruction belongs in which section.

use super::Instruction;
use crate::grammar::{Role, Set, op};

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
    /// `SPV_INTEL_memory_access_aliasing` puts its declarations before the decorations that name them.
    Aliasing,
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
            Self::Aliasing => "aliasing declarations",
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

impl Instruction<'_> {
    /// `None` for an opcode that the grammar lacks.
    #[inline]
    pub fn home(self) -> Option<Home> {
        let entry = self.entry()?;
        Some(Home::Global(match entry.opcode() {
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
            op::TypeForwardPointer | op::GraphConstantARM | op::AsmTargetINTEL | op::AsmINTEL => {
                Section::Declarations
            }
            opcode if opcode.is_aliasing_declaration() => Section::Aliasing,
            op::Variable | op::UntypedVariableKHR if !self.is_function_variable() => Section::Declarations,
            op::ExtInst | op::ExtInstWithForwardRefsKHR if self.extended_set().is_some_and(Set::computes) => {
                return Some(Home::Function);
            }
            op::Line
            | op::NoLine
            | op::Undef
            | op::PoisonKHR
            | op::ExtInst
            | op::ExtInstWithForwardRefsKHR => {
                return Some(Home::Either);
            }
            _ => match entry.role {
                Role::Type | Role::Constant | Role::SpecConstant | Role::Continuation => {
                    Section::Declarations
                }
                Role::Annotation => Section::Annotations,
                Role::Other => return Some(Home::Function),
            },
        }))
    }

    /// Whether it can give a new value to the result of `first`, if the two stand in one function.
    pub fn may_assign_after(self, first: Self) -> bool {
        let is_local_value = |it: Self| {
            let is_local = matches!(it.home(), Some(Home::Function | Home::Either)) && !it.is_remark();
            is_local
                && it.result_type().is_some()
                && it.opcode() != op::Function
                && !it.opcode().is_variable()
        };
        self.handle != first.handle
            && self.opcode() != op::FunctionParameter
            && is_local_value(first)
            && is_local_value(self)
    }

    /// Whether it marks a line or belongs to a debug or non-semantic set. Such a remark computes
    /// nothing, and may stand between blocks and between functions.
    #[inline]
    pub fn is_remark(self) -> bool {
        self.opcode().is_line() || self.extended_set().is_some_and(Set::only_describes)
    }

    /// Whether it is debug information about a point in a function, which must stand at that point.
    #[cfg(feature = "rspirv")]
    pub fn is_local_debug_info(self) -> bool {
        self.debug_info_name().is_some_and(|name| LOCAL_DEBUG_INFO.contains(&name))
    }

    /// Whether it is debug information about a type, a variable or a scope, which stands among the declarations.
    pub fn is_global_debug_info(self) -> bool {
        self.debug_info_name().is_some_and(|name| !LOCAL_DEBUG_INFO.contains(&name))
    }

    fn debug_info_name(self) -> Option<&'static str> {
        self.extended_set().filter(|set| set.is_debug_info())?;
        Some(self.extended_entry()?.name)
    }
}

const LOCAL_DEBUG_INFO: &[&str] = &[
    "DebugScope",
    "DebugNoScope",
    "DebugDeclare",
    "DebugValue",
    "DebugLine",
    "DebugNoLine",
    "DebugFunctionDefinition",
];
