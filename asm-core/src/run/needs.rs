//! What a module asks of a device, in the module's own words.

use std::collections::BTreeSet;

use super::shape::{OffsetSource, Shapes};
use super::{Api, CooperativeMatrix, MatrixProduct, NeededFeature, Program};
use crate::grammar::kind;
use crate::id::Id;
use crate::module::Section;
use crate::module::analysis::{Decoration, Decorations, Features, Type};

/// The modes that a device may have for some widths of floats only.
const FLOAT_CONTROLS: [&str; 5] =
    ["DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ"];

/// What a device must have to run a module.
#[derive(Clone, Debug)]
pub struct DeviceNeeds {
    /// The `N` of SPIR-V 1.N.
    pub minor_version: u8,
    /// The addressing model.
    pub addressing: &'static str,
    /// With all that they imply.
    pub capabilities: Vec<&'static str>,
    /// The SPIR-V extensions.
    pub extensions: Vec<String>,
    /// Each execution mode that controls floats, with their width.
    pub float_controls: Vec<(&'static str, u32)>,
    /// What a Vulkan device must have beyond the capabilities and extensions.
    pub features: Vec<NeededFeature>,
    /// The types of cooperative matrices.
    pub matrices: Vec<CooperativeMatrix>,
    /// The ways in which those are multiplied.
    pub matrix_products: Vec<MatrixProduct>,
    /// The bytes that the `Workgroup` variables of the entry point take at least.
    pub workgroup_bytes: u64,
    /// The functions that the entry point calls and the module lacks, which a driver may know by their names.
    pub imports: Vec<String>,
    /// The position among the module's words of the scope that the log's atomic instructions use, if there is a log.
    /// A device that lacks that scope can have another one written there.
    pub log_scope_word: Option<usize>,
}

impl Program<'_> {
    pub(super) fn needs(&self) -> DeviceNeeds {
        let (module, features) = (&self.module, Features::of(&self.module));
        let decorations = Decorations::of(module);
        let float_controls = self.modes().filter(|(name, _)| FLOAT_CONTROLS.contains(name));
        DeviceNeeds {
            minor_version: (module.version.version.0 >> 8) as u8,
            addressing: module.addressing_model().unwrap_or_default(),
            capabilities: kind::Capability
                .entries
                .iter()
                .filter(|it| features.includes(it))
                .map(|it| it.name)
                .collect(),
            extensions: self.extensions(),
            float_controls: float_controls
                .filter_map(|(name, it)| Some((name, it.integers().next()?.word())))
                .chain(
                    self.widths_without_fast_math()
                        .into_iter()
                        .map(|width| ("SignedZeroInfNanPreserve", width)),
                )
                .collect(),
            features: if self.entry.api == Api::Vulkan {
                self.vulkan_features(&decorations)
            } else {
                Vec::new()
            },
            matrices: self.cooperative_matrices(),
            matrix_products: self.matrix_products(),
            workgroup_bytes: self.workgroup_bytes(&decorations),
            imports: self.imports(&decorations),
            log_scope_word: None,
        }
    }

    /// The widths of the floats whose fast-math flags ask that signed zeros, infinities or NaNs be kept.
    fn widths_without_fast_math(&self) -> BTreeSet<u32> {
        let module = &self.module;
        let flags = ["NSZ", "NotInf", "NotNaN"]
            .iter()
            .filter_map(|name| kind::FPFastMathMode.by_name(name.as_bytes()));
        let all = flags.fold(0, |mask, flag| mask | flag.value);
        let mut types = Vec::new();
        for (_, mode) in self.modes().filter(|(name, _)| *name == "FPFastMathDefault") {
            if let Some([_, float, flags]) = mode.first_ids()
                && self.constants.scalar(flags.id).is_some_and(|flags| flags as u32 & all != all)
            {
                types.push(float.id);
            }
        }
        for annotation in module.outline().section(module, Section::Annotations) {
            let decoration = Decoration::given_by(annotation).filter(|own| own.name == "FPFastMathMode");
            let flags = decoration.and_then(Decoration::first_parameter);
            if flags.is_some_and(|flags| flags.word() & all != all)
                && let Some(decorated) = annotation.target().and_then(|target| module.definition(target.id))
            {
                types.extend(decorated.ids().filter_map(|value| module.type_of(value.id)));
            }
        }
        let float_width = |type_id| {
            // The first part of a matrix is its column, and that of a vector is its component.
            let mut parts = std::iter::successors(Some(type_id), |&whole| module.type_part(whole, 0)).take(3);
            parts.find_map(|part| match module.as_type(part)? {
                Type::Float { width } => Some(width),
                _ => None,
            })
        };
        types.into_iter().filter_map(float_width).collect()
    }

    pub(super) fn extensions(&self) -> Vec<String> {
        let extensions = self.module.outline().section(&self.module, Section::Extensions);
        extensions.filter_map(|it| Some(String::from_utf8_lossy(&it.string()?).into())).collect()
    }

    /// Blocks share their memory, and a driver may pad the rest.
    fn workgroup_bytes(&self, decorations: &Decorations<'_>) -> u64 {
        let module = &self.module;
        let (mut shapes, mut largest_block, mut rest) =
            (Shapes::new(self, decorations, OffsetSource::Explicit), 0, 0_u64);
        let is_shared =
            |&&id: &&Id| module.definition(id).is_some_and(|it| it.storage_class() == Some("Workgroup"));
        for pointee in self.entry.variables.iter().filter(is_shared).filter_map(|&id| module.pointee_of(id)) {
            match shapes.of(pointee).map_or(0, |shape| shape.end_of_data()) {
                size if decorations.has(pointee, "Block") => largest_block = size.max(largest_block),
                size => rest = rest.saturating_add(size),
            }
        }
        rest.saturating_add(largest_block)
    }

    fn imports(&self, decorations: &Decorations<'_>) -> Vec<String> {
        let module = &self.module;
        let functions = self
            .entry
            .functions
            .iter()
            .filter_map(|&it| module.get(module.outline().functions[it].definition()?).result());
        let imports =
            functions.filter_map(|id| decorations.find(id, "LinkageAttributes")).filter(|it| it.is_import());
        imports.filter_map(|it| Some(String::from_utf8_lossy(&it.annotation.string()?).into())).collect()
    }
}

/// The name by which [`DeviceNeeds`] lists a capability, for that name or an alias of it.
pub fn main_capability_name(name: &str) -> Option<&'static str> {
    Some(kind::Capability.by_name(name.as_bytes())?.name)
}
