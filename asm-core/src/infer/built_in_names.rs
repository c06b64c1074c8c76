//! The names that stand for built-ins.

use std::collections::BTreeMap;

use crate::disassemble::built_in_name;
use crate::grammar::{Entry, kind};

/// GLSL's names that are neither those of `spirv-dis` nor `gl_` and the specification's. One that ends in `In` is an input.
#[rustfmt::skip]
const GLSL_NAMES: &[(&str, &str)] = &[
    ("gl_DrawID", "DrawIndex"), ("gl_SubgroupID", "SubgroupId"), ("gl_SubgroupInvocationID", "SubgroupLocalInvocationId"),
    ("gl_PatchVerticesIn", "PatchVertices"), ("gl_SampleMaskIn", "SampleMask"), ("gl_PrimitiveIDIn", "PrimitiveId"),
    ("gl_FragStencilRefARB", "FragStencilRefEXT"), ("gl_ShadingRateEXT", "ShadingRateKHR"),
    ("gl_BaryCoordEXT", "BaryCoordKHR"), ("gl_BaryCoordNoPerspEXT", "BaryCoordNoPerspKHR"),
    ("gl_LaunchIDEXT", "LaunchIdKHR"), ("gl_LaunchSizeEXT", "LaunchSizeKHR"),
    ("gl_WorldRayOriginEXT", "WorldRayOriginKHR"), ("gl_WorldRayDirectionEXT", "WorldRayDirectionKHR"),
    ("gl_ObjectRayOriginEXT", "ObjectRayOriginKHR"), ("gl_ObjectRayDirectionEXT", "ObjectRayDirectionKHR"),
    ("gl_RayTminEXT", "RayTminKHR"), ("gl_RayTmaxEXT", "RayTmaxKHR"), ("gl_HitKindEXT", "HitKindKHR"),
    ("gl_InstanceCustomIndexEXT", "InstanceCustomIndexKHR"), ("gl_GeometryIndexEXT", "RayGeometryIndexKHR"),
];

#[derive(Clone, Copy)]
pub(super) struct NamedBuiltIn {
    pub entry: &'static Entry,
    /// Whether the name says which way the built-in goes, in a stage that has it both ways.
    pub is_input: bool,
}

pub(super) struct BuiltInNames(BTreeMap<String, NamedBuiltIn>);

impl BuiltInNames {
    pub fn new() -> Self {
        let of_grammar = kind::BuiltIn.entries.iter().flat_map(|entry| {
            let names = [built_in_name(entry.value).concat(), format!("gl_{}", entry.name)];
            names.map(|name| (name, NamedBuiltIn { entry, is_input: false }))
        });
        let of_glsl = GLSL_NAMES.iter().filter_map(|&(name, built_in)| {
            let entry = kind::BuiltIn.by_name(built_in.as_bytes())?;
            Some((name.into(), NamedBuiltIn { entry, is_input: name.ends_with("In") }))
        });
        let mut names = BTreeMap::new();
        names.extend(of_grammar.chain(of_glsl).filter(|(name, _)| !name.is_empty()));
        Self(names)
    }

    /// `name` has no `%`.
    pub fn get(&self, name: &str) -> Option<NamedBuiltIn> {
        self.0.get(name).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
