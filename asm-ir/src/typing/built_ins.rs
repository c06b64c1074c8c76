//! The type of each built-in, and the stages that read and write it.

use super::Expected;
use crate::analysis::Stages;
use spirv_asm_core::grammar::BuiltIn::{self, *};

#[derive(Clone, Copy)]
pub enum BuiltInType {
    One(Expected),
    /// An array, with its length if that is fixed.
    Array(Expected, Option<i128>),
}

#[derive(Clone, Copy)]
pub struct BuiltInRule {
    pub holds: BuiltInType,
    pub input: Stages,
    pub output: Stages,
}

impl BuiltInRule {
    /// The rule that Vulkan gives a built-in.
    #[rustfmt::skip]
    pub fn of_shaders(built_in: BuiltIn) -> Option<Self> {
        use BuiltInType::{Array, One};
        use Stages as S;
        let int = Expected::INT32;
        let float = Expected::floats(1);
        let none = S::NONE;
        let takes_vertices = S::TESSELLATION.or(S::GEOMETRY);
        let makes_vertices = takes_vertices.or(S::VERTEX).or(S::MESH);
        let (holds, input, output) = match built_in {
            Position => (One(Expected::floats(4)), takes_vertices, makes_vertices),
            PointSize => (One(float), takes_vertices, makes_vertices),
            ClipDistance | CullDistance => (Array(float, None), takes_vertices.or(S::FRAGMENT), makes_vertices),
            VertexIndex | InstanceIndex | BaseVertex | BaseInstance => (One(int), S::VERTEX, none),
            DrawIndex => (One(int), S::VERTEX.or(S::TASK).or(S::MESH), none),
            PrimitiveId => (One(int), takes_vertices.or(S::FRAGMENT).or(S::HIT).or(S::MESH), S::GEOMETRY.or(S::MESH)),
            InvocationId => (One(int), S::CONTROL.or(S::GEOMETRY), none),
            Layer | ViewportIndex => (One(int), S::FRAGMENT, makes_vertices.without(S::CONTROL)),
            TessLevelOuter => (Array(float, Some(4)), S::EVALUATION, S::CONTROL),
            TessLevelInner => (Array(float, Some(2)), S::EVALUATION, S::CONTROL),
            TessCoord => (One(Expected::floats(3)), S::EVALUATION, none),
            PatchVertices => (One(int), S::TESSELLATION, none),
            FragCoord => (One(Expected::floats(4)), S::FRAGMENT, none),
            PointCoord | SamplePosition => (One(Expected::floats(2)), S::FRAGMENT, none),
            FrontFacing | HelperInvocation | FullyCoveredEXT => (One(Expected::BOOL), S::FRAGMENT, none),
            SampleId | ShadingRateKHR => (One(int), S::FRAGMENT, none),
            SampleMask => (Array(int, None), S::FRAGMENT, S::FRAGMENT),
            FragDepth => (One(float), none, S::FRAGMENT),
            FragStencilRefEXT => (One(Expected::INTEGER), none, S::FRAGMENT),
            BaryCoordKHR | BaryCoordNoPerspKHR => (One(Expected::floats(3)), S::FRAGMENT, none),
            NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId | WorkgroupSize => {
                (One(Expected::ints(3)), S::WORKGROUP, none)
            }
            LocalInvocationIndex | NumSubgroups | SubgroupId => (One(int), S::WORKGROUP, none),
            SubgroupSize | SubgroupLocalInvocationId | DeviceIndex => (One(int), S::ALL, none),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                (One(Expected::ints(4)), S::ALL, none)
            }
            ViewIndex => (One(int), S::ALL.without(S::COMPUTE), none),
            LaunchIdKHR | LaunchSizeKHR => (One(Expected::ints(3)), S::RAY, none),
            WorldRayOriginKHR | WorldRayDirectionKHR => (One(Expected::floats(3)), S::HIT.or(S::MISS), none),
            ObjectRayOriginKHR | ObjectRayDirectionKHR => (One(Expected::floats(3)), S::HIT, none),
            RayTminKHR | RayTmaxKHR => (One(float), S::HIT.or(S::MISS), none),
            InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR | HitKindKHR => (One(int), S::HIT, none),
            PrimitivePointIndicesEXT => (Array(int, None), none, S::MESH),
            PrimitiveLineIndicesEXT => (Array(Expected::ints(2), None), none, S::MESH),
            PrimitiveTriangleIndicesEXT => (Array(Expected::ints(3), None), none, S::MESH),
            _ => return None,
        };
        Some(Self { holds, input, output })
    }

    /// The rule that OpenCL gives a built-in, where `size_t` has `address_width` bits.
    #[rustfmt::skip]
    pub fn of_kernels(built_in: BuiltIn, address_width: u8) -> Option<Self> {
        let (count, width) = match built_in {
            GlobalSize | GlobalOffset | GlobalInvocationId | LocalInvocationId | NumWorkgroups | WorkgroupId
            | WorkgroupSize | EnqueuedWorkgroupSize => (3, address_width),
            GlobalLinearId | LocalInvocationIndex => (1, address_width),
            WorkDim | SubgroupSize | SubgroupMaxSize | NumSubgroups | NumEnqueuedSubgroups | SubgroupId
            | SubgroupLocalInvocationId => (1, 32),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => (4, 32),
            _ => return None,
        };
        Some(Self { holds: BuiltInType::One(Expected::unsigned(count, width)), input: Stages::KERNEL, output: Stages::NONE })
    }
}
