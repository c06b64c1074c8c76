//! The features and extensions of a device that a module needs.
//!
//! `requirements.txt` has the facts of `vk.xml`, and a test compares the two. Each line has a kind, a name, and
//! the ways to have it. A way is a gate, which is a version or an extension, and perhaps what must be true behind it.

use std::collections::{BTreeMap, BTreeSet};

use ash::vk;

use super::adapter::{Adapter, FeatureStruct};
use crate::driver::Job;
use crate::program::{DeviceNeeds, NeededFeature, Serializable};
use spirv_asm_core::grammar::{Capability, Enumerant, ExecutionMode};

const TABLE: &str = include_str!("requirements.txt");

/// Features that are turned on wherever a device has them. Robustness limits the harm of an access that has no index
/// check. An index check may turn a constant index into a dynamic one. No instruction shows a need for the last.
const OPTIONAL_FEATURES: [&str; 5] = [
    "robustBufferAccess",
    "robustBufferAccess2",
    "shaderStorageBufferArrayDynamicIndexing",
    "shaderUniformBufferArrayDynamicIndexing",
    "vulkanMemoryModelAvailabilityVisibilityChains",
];

/// The features of these capabilities are turned on too, since an untyped pointer can reach a narrow number in any buffer.
const NARROW_STORAGE: [Capability; 6] = [
    Capability::StorageBuffer8BitAccess,
    Capability::StorageBuffer16BitAccess,
    Capability::StoragePushConstant8,
    Capability::StoragePushConstant16,
    Capability::UniformAndStorageBuffer8BitAccess,
    Capability::UniformAndStorageBuffer16BitAccess,
];

/// What a device is made with.
#[derive(Default)]
pub(super) struct Enabled {
    pub extensions: BTreeSet<&'static str>,
    /// By their type. They are not chained yet.
    pub features: BTreeMap<i32, FeatureStruct>,
    pub stage_flags: vk::PipelineShaderStageCreateFlags,
}

#[derive(Clone, Copy)]
struct Way {
    gate: &'static str,
    /// The name of the feature or of the subgroup operation, or else the gate.
    name: &'static str,
    condition: Condition,
}

#[derive(Clone, Copy)]
enum Condition {
    None,
    Feature { structure_type: i32, index: usize },
    SubgroupOperation(u32),
}

impl Way {
    /// `GATE`, `GATE:FEATURE:STRUCTURE_TYPE:INDEX` or `GATE:OPERATION:BIT`.
    fn parse(text: &'static str) -> Option<Self> {
        let (gate, name, condition) = match Vec::from_iter(text.split(':'))[..] {
            [gate, name, bit] => (gate, name, Condition::SubgroupOperation(bit.parse().ok()?)),
            [gate, name, structure_type, index] => {
                let structure_type = structure_type.parse().ok()?;
                (gate, name, Condition::Feature { structure_type, index: index.parse().ok()? })
            }
            _ => (text, text, Condition::None),
        };
        Some(Self { gate, name, condition })
    }

    fn minor_version(self) -> Option<u32> {
        self.gate.strip_prefix("1.")?.parse().ok()
    }

    fn describe(self) -> String {
        match self.condition {
            Condition::None if self.minor_version().is_some() => format!("Vulkan {}", self.gate),
            _ => format!("`{}`", self.name),
        }
    }
}

fn ways(kind: &str, name: &str) -> Vec<Way> {
    let main_name = |alias: &str| Capability::from_name(alias.as_bytes()).map(Capability::name);
    let rows = TABLE.lines().filter_map(|line| line.strip_prefix(kind)?.trim_start().split_once(' '));
    let named = rows.filter(|&(row, _)| row == name || kind == "capability" && main_name(row) == Some(name));
    named.flat_map(|(_, ways)| ways.split(' ').filter_map(Way::parse)).collect()
}

/// The ways to a feature. It has a row of its own, unless that of a capability names it.
fn feature_ways(name: &str) -> Vec<Way> {
    let texts = TABLE.split_ascii_whitespace().filter(|text| text.split(':').nth(1) == Some(name));
    texts.filter_map(Way::parse).collect()
}

/// Each completes a sentence that starts with the device's name. The device must have the module's capabilities.
fn lacking_float_controls(adapter: &Adapter<'_>, needs: &DeviceNeeds) -> Vec<String> {
    use ExecutionMode::{DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ};
    let mut controls =
        Vec::from_iter(needs.float_controls.iter().map(|&(Serializable(mode), width)| (mode, width)));
    controls.sort_by_key(|&(mode, width)| (mode.name(), width));
    controls.dedup();
    let (present, absent): (Vec<_>, Vec<_>) =
        controls.into_iter().partition(|&(mode, width)| adapter.has_float_control(mode, width));
    let lack = |(mode, width)| format!("lacks the execution mode `{mode}` for {width}-bit floats");
    let mut lacks = Vec::from_iter(absent.into_iter().map(lack));
    for &(mode, width) in &present {
        for &(other_mode, other_width) in &present {
            let (denormals_may_differ, rounding_may_differ) =
                adapter.float_control_independence([width, other_width]);
            let may_differ = match (mode, other_mode) {
                (DenormPreserve, DenormFlushToZero) => denormals_may_differ,
                (RoundingModeRTE, RoundingModeRTZ) => rounding_may_differ,
                _ => true,
            };
            if !may_differ {
                lacks.push(format!(
                    "cannot have `{mode}` for {width}-bit floats together with `{other_mode}` for {other_width}-bit ones"
                ));
            }
        }
    }
    lacks
}

impl Enabled {
    /// Also returns what the device lacks. Each completes a sentence that starts with its name.
    pub fn for_needs(adapter: &Adapter<'_>, needs: &DeviceNeeds) -> (Self, Vec<String>) {
        let mut enabled = Self::default();
        let mut lacks = Vec::new();
        if adapter.minor_version() == 0 {
            return (enabled, vec!["lacks Vulkan 1.1, which every run needs".into()]);
        }
        let version: &[_] = match needs.minor_version {
            ..=3 => &["1.1"],
            4 => &["1.2", "VK_KHR_spirv_1_4"],
            5 => &["1.2"],
            _ => &["1.3"],
        };
        let version = version.iter().copied().filter_map(Way::parse).collect();
        let mut required = vec![(version, format!("SPIR-V 1.{}", needs.minor_version))];
        for Serializable(capability) in &needs.capabilities {
            required.push((ways("capability", capability.name()), format!("the capability `{capability}`")));
        }
        for name in &needs.extensions {
            let ways = ways("extension", name);
            // The registry omits some that need nothing, such as `SPV_KHR_no_integer_wrap_decoration`.
            required.extend((!ways.is_empty()).then(|| (ways, format!("the extension `{name}`"))));
        }
        for NeededFeature { any_of, cause } in &needs.features {
            required.push((any_of.iter().flat_map(|name| feature_ways(name)).collect(), cause.clone()));
        }
        for (ways, cause) in required {
            if ways.is_empty() {
                lacks.push(format!("lacks {cause}, which Vulkan 1.4 does not have"));
            } else if !enabled.take(adapter, &ways) {
                let names = BTreeSet::from_iter(ways.iter().map(|way| way.describe()));
                lacks.push(format!("lacks {}, which {cause} needs", Vec::from_iter(names).join(" or ")));
            }
        }
        if lacks.is_empty() {
            lacks = lacking_float_controls(adapter, needs);
        }
        for feature in OPTIONAL_FEATURES {
            enabled.take_feature(adapter, feature);
        }
        for capability in NARROW_STORAGE {
            enabled.take(adapter, &ways("capability", capability.name()));
        }
        let subset = "VK_KHR_portability_subset";
        enabled.extensions.extend(adapter.has_extension(subset).then_some(subset));
        (enabled, lacks)
    }

    /// Asks for full subgroups where the device can promise them. SPIR-V 1.6 has them without asking, so this gives a
    /// shader the same subgroups in every version. Cooperative matrices need them.
    pub fn fill_subgroups(&mut self, adapter: &Adapter<'_>, job: &Job) {
        let uses_subgroups =
            job.needs.has_capability(Capability::GroupNonUniform) || !job.needs.matrices.is_empty();
        if uses_subgroups
            && job.needs.minor_version < 6
            && job.local[0].checked_rem(adapter.subgroup_size()) == Some(0)
            && self.take_feature(adapter, "computeFullSubgroups")
        {
            self.stage_flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
    }

    /// Turns a feature on. Returns whether the device has it.
    pub fn take_feature(&mut self, adapter: &Adapter<'_>, name: &str) -> bool {
        self.take(adapter, &feature_ways(name))
    }

    /// Takes each feature that the device has, through its first open gate, since a feature may not be named
    /// in two structs. Returns whether any way leads there.
    fn take(&mut self, adapter: &Adapter<'_>, ways: &[Way]) -> bool {
        let mut seen = BTreeSet::new();
        let mut has_way = false;
        let is_open = |way: &&Way| {
            way.minor_version()
                .map_or(adapter.has_extension(way.gate), |minor| minor <= adapter.minor_version())
        };
        for way in ways.iter().filter(is_open).filter(|way| seen.insert(way.name)) {
            let leads_there = match way.condition {
                Condition::None => !has_way,
                Condition::SubgroupOperation(bit) => adapter.subgroup_operations() & bit != 0,
                Condition::Feature { structure_type, index } => adapter.has_feature(structure_type, index),
            };
            if let (true, Condition::Feature { structure_type, index }) = (leads_there, way.condition) {
                let own = self.features.entry(structure_type).or_insert(FeatureStruct::new(structure_type));
                own.features[index] = vk::TRUE;
            }
            let mut pending = Vec::from_iter(leads_there.then_some(way.gate));
            while let Some(extension) = pending.pop() {
                if adapter.has_extension(extension) && self.extensions.insert(extension) {
                    let is_in_core = |name| self::ways("promoted", name).iter().any(|way| is_open(&way));
                    let dependencies = self::ways("depends", extension).into_iter().map(|way| way.gate);
                    pending.extend(dependencies.filter(|&gate| !is_in_core(gate)));
                }
            }
            has_way |= leads_there;
        }
        has_way
    }
}

#[test]
fn every_way_can_be_read_and_every_feature_that_is_asked_for_is_listed() {
    for text in TABLE.lines().flat_map(|line| line.split(' ').skip(2)) {
        let way = Way::parse(text).unwrap();
        assert!(way.minor_version().is_some() || way.gate.starts_with("VK_"), "{text}");
        assert!(!matches!(way.condition, Condition::Feature { index: super::adapter::MOST_FEATURES.., .. }));
    }
    assert_eq!(OPTIONAL_FEATURES.into_iter().find(|feature| feature_ways(feature).is_empty()), None);
    assert_eq!(NARROW_STORAGE.into_iter().find(|kind| ways("capability", kind.name()).is_empty()), None);
}
