//! The capabilities and extensions that a module declares.

use foldhash::HashSet;

use crate::module::{Item, Module, Section};
use spirv_asm_core::binary::string_bytes;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Capability, Entry, Enumerant, WordKind};

#[derive(Clone, Default)]
pub struct Features {
    /// The numbers of the declared capabilities, and of all that those imply.
    capabilities: HashSet<u32>,
    extensions: HashSet<Vec<u8>>,
    /// Whether an unreadable instruction may declare a further capability or extension.
    pub may_be_incomplete: bool,
}

impl Features {
    /// The pseudo-extension with which `spirv-val` lets any type be declared twice.
    pub const TYPES_MAY_REPEAT: &str = "SPV_VALIDATOR_ignore_type_decl_unique";

    pub fn of(module: &Module) -> Self {
        let outline = module.outline();
        let mut features = Self::default();
        let mut has_memory_model = false;
        for item in &outline.items {
            let (instruction, section) = match *item {
                Item::Global(handle, section) => (module.get(handle), section),
                Item::Function(function) => {
                    features.may_be_incomplete |=
                        !has_memory_model && outline.functions[function].has_unknown_opcode;
                    continue;
                }
            };
            let declares_feature = matches!(section, Section::Capabilities | Section::Extensions);
            if instruction.entry().is_none() {
                features.may_be_incomplete |= !has_memory_model;
            } else if declares_feature {
                features.may_be_incomplete |= !instruction.is_readable();
                for operand in instruction.operands() {
                    if let Some(capability) = operand.entry() {
                        features.add_capability(capability);
                    }
                    if operand.kind == WordKind::String {
                        features.extensions.insert(string_bytes(operand.words).collect());
                    }
                }
            } else {
                has_memory_model |= section == Section::MemoryModel;
            }
        }
        features
    }

    #[inline]
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability.word())
    }

    #[inline]
    pub fn includes(&self, capability: &Entry) -> bool {
        self.capabilities.contains(&capability.value)
    }

    /// The declared capabilities and all that they imply, in the order of their numbers.
    pub fn capabilities(&self) -> Vec<Capability> {
        collect_vec(Capability::ALL.iter().copied().filter(|&capability| self.has_capability(capability)))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name.as_bytes())
    }

    pub fn add_capability(&mut self, capability: &'static Entry) {
        // The grammar bounds the depth of this recursion.
        if self.capabilities.insert(capability.value) {
            for implied in capability.needs.capabilities() {
                self.add_capability(implied);
            }
        }
    }

    pub fn add_extension(&mut self, name: &str) {
        self.extensions.insert(name.into());
    }
}
