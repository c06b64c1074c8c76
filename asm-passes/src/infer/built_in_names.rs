//! The names that stand for built-ins.

use std::collections::BTreeMap;

use spirv_asm_core::disassemble::built_in_name;
use spirv_asm_core::grammar::BuiltIn::{self, *};
use spirv_asm_core::grammar::Enumerant;

/// GLSL's names that are neither those of `spirv-dis` nor `gl_` and the specification's. One that ends in `In` is an input.
#[rustfmt::skip]
const GLSL_NAMES: &[(&str, BuiltIn)] = &[
    ("gl_DrawID", DrawIndex), ("gl_SubgroupID", SubgroupId), ("gl_SubgroupInvocationID", SubgroupLocalInvocationId),
    ("gl_PatchVerticesIn", PatchVertices), ("gl_SampleMaskIn", SampleMask), ("gl_PrimitiveIDIn", PrimitiveId),
    ("gl_FragStencilRefARB", FragStencilRefEXT), ("gl_ShadingRateEXT", ShadingRateKHR),
    ("gl_BaryCoordEXT", BaryCoordKHR), ("gl_BaryCoordNoPerspEXT", BaryCoordNoPerspKHR),
    ("gl_LaunchIDEXT", LaunchIdKHR), ("gl_LaunchSizeEXT", LaunchSizeKHR),
    ("gl_WorldRayOriginEXT", WorldRayOriginKHR), ("gl_WorldRayDirectionEXT", WorldRayDirectionKHR),
    ("gl_ObjectRayOriginEXT", ObjectRayOriginKHR), ("gl_ObjectRayDirectionEXT", ObjectRayDirectionKHR),
    ("gl_RayTminEXT", RayTminKHR), ("gl_RayTmaxEXT", RayTmaxKHR), ("gl_HitKindEXT", HitKindKHR),
    ("gl_InstanceCustomIndexEXT", InstanceCustomIndexKHR), ("gl_GeometryIndexEXT", RayGeometryIndexKHR),
];

#[derive(Clone, Copy)]
pub(super) struct NamedBuiltIn {
    pub built_in: BuiltIn,
    /// Whether the name means the input, in a stage where the built-in is both an input and an output.
    pub is_input: bool,
}

pub(super) struct BuiltInNames(BTreeMap<String, NamedBuiltIn>);

impl BuiltInNames {
    pub fn new() -> Self {
        let mut names = BTreeMap::new();
        for &built_in in BuiltIn::ALL {
            for name in [built_in_name(built_in).concat(), format!("gl_{built_in}")] {
                names.insert(name, NamedBuiltIn { built_in, is_input: false });
            }
        }
        // `spirv-dis` has no name for some built-ins.
        names.remove("");
        for &(name, built_in) in GLSL_NAMES {
            names.insert(name.into(), NamedBuiltIn { built_in, is_input: name.ends_with("In") });
        }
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
