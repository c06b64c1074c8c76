//! What a module asks of a device, in the module's own words.

use super::Program;
use super::shape::{OffsetSource, Shapes};
use crate::check::BlockLayout;
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::Section;
use crate::module::analysis::{Decorations, Features};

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
    /// The rules that the module's offsets rely on.
    pub layouts: Vec<BlockLayout>,
    /// Whether the entry point has `LocalSizeId`.
    pub has_local_size_id: bool,
    /// Whether a `Workgroup` variable has an initializer.
    pub initializes_workgroup: bool,
    /// The bytes that the `Workgroup` variables of the entry point take at least.
    pub workgroup_bytes: u64,
    /// The functions that the entry point calls and the module lacks, which a driver may know by their names.
    pub imports: Vec<String>,
}

impl Program<'_> {
    pub(super) fn needs(&self) -> DeviceNeeds {
        let (module, features) = (&self.module, Features::of(&self.module));
        let decorations = Decorations::of(module);
        let section = |section| module.outline().section(module, section);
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
                .collect(),
            layouts: self.target.layouts().collect(),
            workgroup_bytes: self.workgroup_bytes(&decorations),
            imports: self.imports(&decorations),
            has_local_size_id: self.modes().any(|(name, _)| name == "LocalSizeId"),
            initializes_workgroup: section(Section::Declarations).any(|it| {
                it.opcode() == op::Variable
                    && it.storage_class() == Some("Workgroup")
                    && it.initializer().is_some()
            }),
        }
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
