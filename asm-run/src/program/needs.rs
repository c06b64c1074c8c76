//! What a module requires of a device, which is sent to the driver's process with the job.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Api, CooperativeMatrix, MatrixProduct, Program};
use spirv_asm_core::grammar::{
    AddressingModel, Capability, Decoration, Enumerant, ExecutionMode, FPFastMathMode, Mask,
};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::reflect::{entry_point_features, module_features};
use spirv_asm_ir::{AppliedDecoration, Section, Type};

/// The modes that a device may have for some widths of floats only.
pub(crate) const FLOAT_CONTROLS: [ExecutionMode; 5] = {
    use ExecutionMode::*;
    [DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ]
};

/// What a device must have to run a module.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeviceNeeds {
    /// The `N` of SPIR-V 1.N.
    pub minor_version: u8,
    /// The width of an address, if the addressing model is `Physical32` or `Physical64`.
    pub address_bits: Option<u32>,
    /// The declared capabilities, and all that they imply.
    pub capabilities: Vec<Serializable<Capability>>,
    pub extensions: Vec<String>,
    /// Each execution mode that controls floats, with their width.
    pub float_controls: Vec<(Serializable<ExecutionMode>, u32)>,
    /// What a Vulkan device must have beyond the capabilities and extensions.
    pub features: Vec<NeededFeature>,
    pub matrices: Vec<CooperativeMatrix>,
    pub matrix_products: Vec<MatrixProduct>,
    /// The bytes that the `Workgroup` variables of the entry point take at least.
    pub workgroup_bytes: u64,
    /// The functions that the entry point calls and the module lacks, which a driver may know by their names.
    pub imports: Vec<String>,
    /// If there is a log: the index of the word that holds the scope of its atomic instructions.
    /// For a device that lacks that scope, another can be written there.
    pub log_scope_word: Option<usize>,
}

/// A `DeviceFeature` of reflection, in a type that can be serialized.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NeededFeature {
    pub any_of: Vec<String>,
    pub cause: String,
}

impl DeviceNeeds {
    #[cfg_attr(not(feature = "drivers"), allow(dead_code))]
    pub(crate) fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&Serializable(capability))
    }
}

/// An enumerant that is serialized as its number, since the grammar's crate does not depend on serde.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Serializable<E>(pub E);

impl<E: Enumerant> Serialize for Serializable<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.word().serialize(serializer)
    }
}

impl<'de, E: Enumerant> Deserialize<'de> for Serializable<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let enumerant = E::from_word(u32::deserialize(deserializer)?);
        enumerant.map(Self).ok_or_else(|| de::Error::custom("unknown enumerant"))
    }
}

impl Program {
    pub(super) fn needs(&self) -> DeviceNeeds {
        let module = &self.module;
        let mut float_controls = Vec::new();
        for (mode, declaration) in self.modes().filter(|(mode, _)| FLOAT_CONTROLS.contains(mode)) {
            let width = declaration.integers().next();
            float_controls.extend(width.map(|width| (Serializable(mode), width.word())));
        }
        for width in self.widths_without_fast_math() {
            float_controls.push((Serializable(ExecutionMode::SignedZeroInfNanPreserve), width));
        }
        DeviceNeeds {
            minor_version: module.version.version.minor(),
            address_bits: match module.addressing_model() {
                Some(AddressingModel::Physical32) => Some(32),
                Some(AddressingModel::Physical64) => Some(64),
                _ => None,
            },
            capabilities: module.features().capabilities().into_iter().map(Serializable).collect(),
            extensions: self.extensions(),
            float_controls,
            features: if self.entry.api == Api::Vulkan { self.vulkan_features() } else { Vec::new() },
            matrices: self.cooperative_matrices(),
            matrix_products: self.matrix_products(),
            workgroup_bytes: self.reflected_entry().workgroup_bytes,
            imports: self.imports(),
            log_scope_word: None,
        }
    }

    /// The widths of the floats whose fast-math flags ask that signed zeros, infinities or NaNs be kept.
    fn widths_without_fast_math(&self) -> BTreeSet<u32> {
        let module = &self.module;
        let all = FPFastMathMode::NSZ.with(FPFastMathMode::NotInf).with(FPFastMathMode::NotNaN).word();
        let mut types = Vec::new();
        for (_, mode) in self.modes().filter(|&(mode, _)| mode == ExecutionMode::FPFastMathDefault) {
            if let Some([_, float, flags]) = mode.first_ids()
                && self.constants.scalar(flags.id).is_some_and(|flags| flags as u32 & all != all)
            {
                types.push(float.id);
            }
        }
        for annotation in self.section(Section::Annotations) {
            if let Some(decoration) = AppliedDecoration::given_by(annotation)
                && decoration.kind == Decoration::FPFastMathMode
                && decoration.first_parameter().is_some_and(|flags| flags.word() & all != all)
                && let Some(decorated) = annotation.target().and_then(|target| module.definition(target.id))
            {
                types.extend(decorated.ids().filter_map(|value| module.type_of(value.id)));
            }
        }
        let float_width = |type_id| {
            // The first part of a matrix is its column, and that of a vector is its component.
            let mut parts = std::iter::successors(Some(type_id), |&whole| module.type_part(whole, 0)).take(3);
            parts.find_map(|part| match module.as_type(part)? {
                Type::Scalar(Scalar::Float(format)) => Some(format.width()),
                _ => None,
            })
        };
        types.into_iter().filter_map(float_width).collect()
    }

    pub(super) fn extensions(&self) -> Vec<String> {
        self.section(Section::Extensions).filter_map(|extension| extension.text()).collect()
    }

    fn vulkan_features(&self) -> Vec<NeededFeature> {
        let mut features = module_features(&self.facts(), self.module.features(), self.module.checks.target);
        features.append(&mut entry_point_features(self.reflected_entry(), &self.interface.bindings));
        features
            .into_iter()
            .map(|feature| NeededFeature { any_of: feature.any_of, cause: feature.cause })
            .collect()
    }

    fn imports(&self) -> Vec<String> {
        let module = &self.module;
        let imported_name = |&function| {
            let id = module.get(module.outline().functions[function].definition()?).result()?;
            let linkage = module.decorations().find(id, Decoration::LinkageAttributes)?;
            linkage.annotation.text().filter(|_| linkage.is_import())
        };
        self.entry.functions.iter().filter_map(imported_name).collect()
    }
}
