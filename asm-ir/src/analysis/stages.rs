//! Sets of execution models.

use std::fmt;

use crate::module::{Instruction, Module, Section};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::diagnostic::one_of;
use spirv_asm_core::grammar::ExecutionModel::*;
use spirv_asm_core::grammar::{Enumerant, ExecutionModel};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stages(u32);

/// The execution model of each bit, lowest first.
#[rustfmt::skip]
const MODELS: [ExecutionModel; 17] = [
    Vertex, TessellationControl, TessellationEvaluation, Geometry, Fragment, GLCompute, Kernel, TaskEXT, TaskNV,
    MeshEXT, MeshNV, RayGenerationKHR, IntersectionKHR, AnyHitKHR, ClosestHitKHR, MissKHR, CallableKHR,
];

impl Stages {
    pub const NONE: Self = Self(0);
    pub const VERTEX: Self = Self(1);
    pub const CONTROL: Self = Self(1 << 1);
    pub const EVALUATION: Self = Self(1 << 2);
    pub const GEOMETRY: Self = Self(1 << 3);
    pub const FRAGMENT: Self = Self(1 << 4);
    pub const COMPUTE: Self = Self(1 << 5);
    pub const KERNEL: Self = Self(1 << 6);
    pub const TASK_EXT: Self = Self(1 << 7);
    pub const TASK: Self = Self(0b11 << 7);
    pub const MESH_EXT: Self = Self(1 << 9);
    pub const MESH: Self = Self(0b11 << 9);
    pub const RAY_GENERATION: Self = Self(1 << 11);
    pub const INTERSECTION: Self = Self(1 << 12);
    pub const ANY_HIT: Self = Self(1 << 13);
    pub const CLOSEST_HIT: Self = Self(1 << 14);
    pub const MISS: Self = Self(1 << 15);
    pub const CALLABLE: Self = Self(1 << 16);
    pub const ALL: Self = Self((1 << MODELS.len()) - 1);

    pub const TESSELLATION: Self = Self::CONTROL.or(Self::EVALUATION);
    /// The stages that run in workgroups.
    pub const WORKGROUP: Self = Self::COMPUTE.or(Self::TASK).or(Self::MESH);
    pub const HIT: Self = Self::INTERSECTION.or(Self::ANY_HIT).or(Self::CLOSEST_HIT);
    /// The stages that may trace a ray.
    pub const TRACING: Self = Self::RAY_GENERATION.or(Self::CLOSEST_HIT).or(Self::MISS);
    pub const RAY: Self = Self::HIT.or(Self::TRACING).or(Self::CALLABLE);

    pub fn of(model: ExecutionModel) -> Option<Self> {
        Some(Self(1 << MODELS.iter().position(|&listed| listed == model)?))
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn includes(self, other: Self) -> bool {
        other.without(self) == Self::NONE
    }
}

/// Each `OpEntryPoint` with its stage.
pub fn entry_points(module: &Module) -> impl Iterator<Item = (Instruction<'_>, Stages)> {
    let entry_points = module.section(Section::EntryPoints);
    opaque!(entry_points.filter_map(|entry| Some((entry, Stages::of(entry.enumerant()?)?))))
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let models = MODELS.iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 == 1);
        f.write_str(&one_of(models.map(|(_, model)| model.name())))
    }
}
