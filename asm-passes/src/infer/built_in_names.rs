//! The names that stand for built-ins.

use spirv_asm_core::compiled_once::sort_by;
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

/// The built-in that a name stands for.
#[derive(Clone, Copy)]
pub struct NamedBuiltIn {
    pub built_in: BuiltIn,
    /// Whether the name means the input, in a stage where the built-in is both an input and an output.
    pub is_input: bool,
}

/// Sorted by name.
pub(super) struct BuiltInNames(Vec<(String, NamedBuiltIn)>);

impl BuiltInNames {
    pub fn new() -> Self {
        let mut names = Vec::new();
        for &(name, built_in) in GLSL_NAMES {
            names.push((name.into(), NamedBuiltIn { built_in, is_input: name.ends_with("In") }));
        }
        for &built_in in BuiltIn::ALL.iter().rev() {
            let named = NamedBuiltIn { built_in, is_input: false };
            names.push((format!("gl_{built_in}"), named));
            // `spirv-dis` has no name for some built-ins.
            let name = built_in_name(built_in).concat();
            if !name.is_empty() {
                names.push((name, named));
            }
        }
        // Of two equal names, the one that was added first stays.
        sort_by(&mut names, |(a, _), (b, _)| a.cmp(b));
        names.dedup_by(|(a, _), (b, _)| a == b);
        Self(names)
    }

    /// `name` has no `%`.
    pub fn get(&self, name: &str) -> Option<NamedBuiltIn> {
        Some(self.0[self.0.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()?].1)
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}
