//! The part of reflection that looks at every instruction.

use super::error_of;
use crate::options::CheckOptions;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Error, Log};
use spirv_asm_core::grammar::{Capability, Enumerant};
use spirv_asm_ir::reflect::requirements::declared_needs;
use spirv_asm_ir::reflect::{
    DeviceFeature, EntryPoint, Facts, Function, Interface, StageVariable, StageVariables,
    entry_point_features, functions, module_features, relaxed_layout_feature, stage_variables,
};
use spirv_asm_ir::{Features, Instruction, ReadFrom, Section};
use spirv_asm_typed::Stage;

/// A module's inputs and outputs, its functions, and what it needs of a device.
///
/// The methods that take an entry point panic if it is from another [`Reflection`](super::Reflection) that has more of them.
#[derive(Clone, Debug)]
pub struct Details {
    functions: Vec<Function>,
    capabilities: Vec<&'static str>,
    extensions: Vec<String>,
    /// What every shader of the module needs.
    features: Vec<DeviceFeature>,
    /// For each entry point, what it needs beyond that.
    own_features: Vec<Vec<DeviceFeature>>,
    variables: Vec<StageVariables>,
}

impl Details {
    pub(super) fn of<'f>(
        facts: &'f Facts<'f>,
        interface: &Interface,
        input: ReadFrom<'_>,
    ) -> Result<Self, Error> {
        let module = facts.module;
        let capabilities = module.section(Section::Capabilities).filter_map(Instruction::enumerant);
        let extensions = collect_vec(module.section(Section::Extensions).filter_map(Instruction::text));
        Ok(Self {
            functions: functions(facts),
            capabilities: collect_vec(capabilities.map(Capability::name)),
            features: shader_features(facts, &extensions),
            extensions,
            own_features: collect_vec(
                interface.entry_points.iter().map(|entry| entry_point_features(entry, &interface.bindings)),
            ),
            variables: stage_variables(facts).map_err(|problem| error_of(vec![problem], None, input))?,
        })
    }

    /// The inputs that an entry point lists, built-ins included.
    pub fn inputs(&self, entry_point: &EntryPoint) -> &[StageVariable] {
        &self.variables[entry_point.position].inputs
    }

    /// The outputs that an entry point lists, built-ins included.
    pub fn outputs(&self, entry_point: &EntryPoint) -> &[StageVariable] {
        &self.variables[entry_point.position].outputs
    }

    /// Every function with its size and its callees, in their declared order.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The capabilities that the module declares.
    pub fn capabilities(&self) -> &[&'static str] {
        &self.capabilities
    }

    /// The extensions that the module declares.
    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    /// What a device must have, beyond Vulkan 1.0, to run an entry point. A need that an earlier one satisfies is left out.
    /// It is empty for a kernel.
    pub fn device_features(&self, entry_point: &EntryPoint) -> Vec<DeviceFeature> {
        let shared = if entry_point.stage == Stage::Kernel { &[][..] } else { &self.features };
        let mut kept = Vec::<DeviceFeature>::new();
        // There are only some hundreds of different needs, so comparing each with the earlier ones is cheap.
        for feature in shared.iter().chain(&self.own_features[entry_point.position]) {
            let satisfies = |earlier: &DeviceFeature| {
                !earlier.any_of.is_empty() && earlier.any_of.iter().all(|way| feature.any_of.contains(way))
            };
            if !kept.iter().any(satisfies) {
                kept.push(feature.clone());
            }
        }
        kept
    }
}

fn shader_features(facts: &Facts<'_>, extensions: &[String]) -> Vec<DeviceFeature> {
    let declared = Features::of(facts.module);
    if !declared.has_capability(Capability::Shader) {
        return Vec::new();
    }
    let mut features = Vec::<DeviceFeature>::new();
    let minor_version = facts.module.version.version.minor();
    for (ways, cause) in declared_needs(minor_version, &declared.capabilities(), extensions) {
        let feature = DeviceFeature::for_declared(&ways, &cause);
        features.extend(feature.filter(|feature| !features.contains(feature)));
    }
    let mut checks = CheckOptions::default();
    let breaks_layout = |log: Log| log.failed().any(|check| check == Check::ExplicitLayout);
    if !breaks_layout(checks.check_for_any_vulkan(facts.source)) && minor_version == 0 {
        let mut strict = checks.clone();
        strict.target.env = Some("vulkan1.0".parse().expect("the environment is listed"));
        features.extend(breaks_layout(strict.check(facts.source)).then(relaxed_layout_feature));
    }
    features.append(&mut module_features(facts, &declared, checks.target));
    features
}
