//! Chooses the features and extensions of a device that a job needs, and says what the device lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use ash::vk;

use super::adapter::{Adapter, FeatureStruct};
use super::matrices;
use super::subgroups::{self, StageOptions};
use crate::driver::{Job, Pipeline, Requirement};
use crate::program::{DeviceNeeds, NeededFeature, Serializable};
use spirv_asm_core::grammar::{Capability, Enumerant, ExecutionMode};
use spirv_asm_ir::reflect::requirements::{Condition, Way, declared_needs, feature_ways, ways};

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

/// The features that bring no instruction, and only promise how invocations reconverge.
const PROMISES: [&str; 2] = ["shaderMaximalReconvergence", "shaderSubgroupUniformControlFlow"];

/// What a device is made with.
#[derive(Default)]
pub(super) struct Enabled {
    pub extensions: BTreeSet<&'static str>,
    /// By their type. They are not chained yet.
    pub features: BTreeMap<i32, FeatureStruct>,
    /// For each pipeline of the job.
    pub stages: Vec<StageOptions>,
    /// What the device does not promise, though it can compile the modules. Each completes a sentence that starts with its name.
    pub caveats: BTreeSet<String>,
}

fn describe(way: Way) -> String {
    if way.is_version() { way.title() } else { format!("`{}`", way.name) }
}

/// Each completes a sentence that starts with the device's name. The device must have the module's capabilities.
fn lacking_float_controls(
    adapter: &Adapter<'_>,
    wanted: &[(Serializable<ExecutionMode>, u32)],
) -> Vec<String> {
    use ExecutionMode::{DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ};
    let mut controls = Vec::from_iter(wanted.iter().map(|&(Serializable(mode), width)| (mode, width)));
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
    /// The error has what the device lacks. Each line completes a sentence that starts with its name.
    pub fn for_job(
        adapter: &Adapter<'_>,
        instance_extensions: &[String],
        job: &Job,
    ) -> Result<Self, Vec<String>> {
        if adapter.minor_version() == 0 {
            return Err(vec!["lacks Vulkan 1.1, which every run needs".into()]);
        }
        let mut enabled = Self::default();
        let mut lacks = Vec::new();
        for requirement in &job.requirements {
            lacks.extend(enabled.meet(adapter, instance_extensions, requirement));
        }
        if job.buffers.iter().any(|buffer| buffer.has_address)
            && !enabled.take_feature(adapter, "bufferDeviceAddress")
        {
            lacks.push("lacks `bufferDeviceAddress`, which the address of a buffer needs".into());
        }
        for pipeline in &job.pipelines {
            lacks.append(&mut enabled.add_pipeline(adapter, pipeline));
        }
        lacks.extend(adapter.too_many_buffers(job.buffers.len()));
        for feature in OPTIONAL_FEATURES {
            enabled.take_feature(adapter, feature);
        }
        for capability in NARROW_STORAGE {
            enabled.take(adapter, &ways("capability", capability.name()));
        }
        let subset = "VK_KHR_portability_subset";
        enabled.extensions.extend(adapter.has_extension(subset).then_some(subset));
        if !job.accepts_caveats {
            lacks.extend(mem::take(&mut enabled.caveats));
        }
        let mut seen = BTreeSet::new();
        lacks.retain(|lack| seen.insert(lack.clone()));
        if lacks.is_empty() { Ok(enabled) } else { Err(lacks) }
    }

    /// Returns what the device lacks. An extension is only looked for: those that a module needs are turned on with it.
    fn meet(
        &mut self,
        adapter: &Adapter<'_>,
        instance_extensions: &[String],
        requirement: &Requirement,
    ) -> Option<String> {
        let subgroups = || adapter.subgroup_properties();
        let (is_met, subject) = match requirement {
            Requirement::Feature(name) => (self.take_feature(adapter, name), format!("`{name}`")),
            Requirement::Extension(name) => {
                (adapter.has_extension(name) || instance_extensions.contains(name), format!("`{name}`"))
            }
            Requirement::SubgroupOperation(name, bit) => (
                subgroups().supported_operations.as_raw() & bit != 0,
                format!("the subgroup operations `{name}`"),
            ),
            Requirement::SubgroupStage(name, bit) => {
                (subgroups().supported_stages.as_raw() & bit != 0, format!("subgroups in the stage `{name}`"))
            }
            &Requirement::FloatControl(Serializable(mode), width) => {
                let has_controls =
                    adapter.minor_version() >= 2 || adapter.has_extension("VK_KHR_shader_float_controls");
                (
                    has_controls && adapter.has_float_control(mode, width),
                    format!("`{mode}` for {width}-bit floats"),
                )
            }
        };
        (!is_met).then(|| format!("lacks {subject}, which the test requires"))
    }

    /// Returns what the device lacks.
    fn add_pipeline(&mut self, adapter: &Adapter<'_>, pipeline: &Pipeline) -> Vec<String> {
        let mut lacks = self.add_needs(adapter, &pipeline.needs);
        match subgroups::choose(adapter, self, pipeline) {
            Ok(stage) if lacks.is_empty() => {
                lacks = matrices::enable(adapter, self, pipeline, stage.subgroup_size);
                self.stages.push(stage);
            }
            Ok(_) => {}
            Err(lack) => lacks.push(lack),
        }
        lacks.append(&mut adapter.exceeded_limits(pipeline));
        lacks
    }

    fn add_needs(&mut self, adapter: &Adapter<'_>, needs: &DeviceNeeds) -> Vec<String> {
        let mut lacks = Vec::new();
        let capabilities = Vec::from_iter(needs.capabilities.iter().map(|capability| capability.0));
        let mut required = declared_needs(needs.minor_version, &capabilities, &needs.extensions);
        // The version and the capabilities come first. An extension's instructions need one of those capabilities.
        let extensions = 1 + capabilities.len()..required.len();
        for NeededFeature { any_of, cause } in &needs.features {
            required.push((any_of.iter().flat_map(|name| feature_ways(name)).collect(), cause.clone()));
        }
        for (position, (ways, cause)) in required.into_iter().enumerate() {
            if ways.is_empty() {
                lacks.push(format!("lacks {cause}, which Vulkan 1.4 does not have"));
            } else if !self.take(adapter, &ways) {
                let names = BTreeSet::from_iter(ways.iter().map(|&way| describe(way)));
                let lack = format!("lacks {}, which {cause} needs", Vec::from_iter(names).join(" or "));
                if extensions.contains(&position) || PROMISES.contains(&ways[0].name) {
                    self.caveats.insert(lack);
                } else {
                    lacks.push(lack);
                }
            }
        }
        if lacks.is_empty() { lacking_float_controls(adapter, &needs.float_controls) } else { lacks }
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
                Condition::SubgroupOperation(bit) => {
                    adapter.subgroup_properties().supported_operations.as_raw() & bit != 0
                }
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
    for text in spirv_asm_ir::reflect::requirements::TABLE.lines().flat_map(|line| line.split(' ').skip(2)) {
        let way = Way::parse(text).unwrap();
        assert!(way.minor_version().is_some() || way.gate.starts_with("VK_"), "{text}");
        assert!(!matches!(way.condition, Condition::Feature { index: super::adapter::MOST_FEATURES.., .. }));
    }
    assert_eq!(OPTIONAL_FEATURES.into_iter().find(|feature| feature_ways(feature).is_empty()), None);
    assert_eq!(NARROW_STORAGE.into_iter().find(|kind| ways("capability", kind.name()).is_empty()), None);
}
