//! The capabilities and extensions that a module declares.

use foldhash::HashSet;

use crate::binary::string_bytes;
use crate::grammar::{Entry, WordKind, kind};
use crate::module::{Item, Module, Section};

#[derive(Clone, Default)]
pub(crate) struct Features {
    /// By number, with all that they imply.
    capabilities: HashSet<u32>,
    extensions: HashSet<Vec<u8>>,
    /// An instruction that is not readable may declare one more.
    pub may_be_incomplete: bool,
}

impl Features {
    /// The pseudo-extension with which `spirv-val` lets any type be declared twice.
    pub const TYPES_MAY_REPEAT: &str = "SPV_VALIDATOR_ignore_type_decl_unique";

    pub fn of(module: &Module) -> Self {
        let (outline, mut features) = (module.outline(), Self::default());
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
                    operand
                        .enumerant()
                        .into_iter()
                        .for_each(|capability| features.add_capability(capability));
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

    pub fn has_capability(&self, name: &str) -> bool {
        kind::Capability.by_name(name.as_bytes()).is_some_and(|capability| self.includes(capability))
    }

    #[inline]
    pub fn includes(&self, capability: &Entry) -> bool {
        self.capabilities.contains(&capability.value)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name.as_bytes())
    }

    pub fn add_capability(&mut self, capability: &'static Entry) {
        let mut pending = vec![capability];
        while let Some(capability) = pending.pop() {
            if self.capabilities.insert(capability.value) {
                pending.extend(capability.needs.capabilities());
            }
        }
    }

    pub fn add_extension(&mut self, name: &str) {
        self.extensions.insert(name.into());
    }
}
