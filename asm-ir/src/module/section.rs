//! The logical layout of a module: which instruction belongs in which section.

use super::Instruction;
use spirv_asm_core::grammar::{DebugInfo, Role, Set, op};

/// The sections, in the order in which a module holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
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
pub enum Placement {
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
    pub fn home(self) -> Option<Placement> {
        let entry = self.entry()?;
        Some(Placement::Global(match entry.opcode() {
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
            op::GraphEntryPointARM | op::GraphARM | op::GraphEndARM => Section::Trailer,
            op::GraphInputARM | op::GraphSetOutputARM => Section::Trailer,
            op::TypeForwardPointer | op::GraphConstantARM => Section::Declarations,
            op::AsmTargetINTEL | op::AsmINTEL => Section::Declarations,
            opcode if opcode.is_aliasing_declaration() => Section::Aliasing,
            op::Variable | op::UntypedVariableKHR if !self.is_function_variable() => Section::Declarations,
            op::ExtInst | op::ExtInstWithForwardRefsKHR => {
                let computes = self.extended_set().is_some_and(Set::computes);
                return Some(if computes { Placement::Function } else { Placement::Either });
            }
            op::Line | op::NoLine | op::Undef | op::PoisonKHR => return Some(Placement::Either),
            _ if entry.role == Role::Annotation => Section::Annotations,
            _ if entry.role == Role::Other => return Some(Placement::Function),
            // A type, a constant, or the continuation of one.
            _ => Section::Declarations,
        }))
    }

    /// Whether it can give a new value to the result of `first`, if the two stand in one function.
    pub fn may_assign_after(self, first: Self) -> bool {
        let is_local_value = |value: Self| {
            let is_local = matches!(value.home(), Some(Placement::Function | Placement::Either))
                && !value.only_describes();
            let is_function_or_variable = value.opcode() == op::Function || value.opcode().is_variable();
            is_local && value.result_type().is_some() && !is_function_or_variable
        };
        self.handle != first.handle
            && self.opcode() != op::FunctionParameter
            && is_local_value(first)
            && is_local_value(self)
    }

    /// Whether it marks a line or belongs to a debug or non-semantic set. Such an instruction computes
    /// nothing, and may stand between blocks and between functions.
    #[inline]
    pub fn only_describes(self) -> bool {
        self.opcode().is_line() || self.extended_set().is_some_and(Set::only_describes)
    }

    /// Whether it is debug information about a point in a function, which must stand at that point.
    pub fn is_local_debug_info(self) -> bool {
        use DebugInfo::*;
        let Some(info) = self.extended() else { return false };
        matches!(info, DebugScope | DebugNoScope | DebugLine | DebugNoLine)
            || matches!(info, DebugDeclare | DebugValue | DebugFunctionDefinition)
    }

    /// Whether it is debug information about a type, a variable or a scope, which stands among the declarations.
    pub fn is_global_debug_info(self) -> bool {
        let is_debug_info = self.extended_set().is_some_and(Set::is_debug_info);
        is_debug_info && self.extended_entry().is_some() && !self.is_local_debug_info()
    }
}
