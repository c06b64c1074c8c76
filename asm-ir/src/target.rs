//! What a module is checked against.

use std::fmt;
use std::str::FromStr;

use crate::layout::LayoutRules;
use spirv_asm_core::diagnostic::UnknownName;
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_core::target::TargetEnv;

/// A device feature that loosens Vulkan's rules for offsets and strides. Each is a flag of `spirv-val`.
///
/// [`str::parse`] takes its name, with underscores or hyphens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockLayout {
    /// `relax-block-layout`: a vector needs only the alignment of its components. Vulkan 1.1 always has it.
    Relaxed,
    /// `uniform-buffer-standard-layout`: a uniform buffer follows the rules of a storage buffer.
    UniformBufferStandard,
    /// `scalar-block-layout`: everything in a buffer needs only the alignment of its scalars.
    Scalar,
    /// `workgroup-scalar-block-layout`: the same for blocks in `Workgroup`.
    WorkgroupScalar,
    /// `skip-block-layout`: offsets and strides may have any values.
    Skip,
}

impl BlockLayout {
    /// Every one.
    pub fn all() -> impl Iterator<Item = Self> {
        use BlockLayout::*;
        [Relaxed, UniformBufferStandard, Scalar, WorkgroupScalar, Skip].iter().copied()
    }

    /// The flag of `spirv-val`, without its dashes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Relaxed => "relax-block-layout",
            Self::UniformBufferStandard => "uniform-buffer-standard-layout",
            Self::Scalar => "scalar-block-layout",
            Self::WorkgroupScalar => "workgroup-scalar-block-layout",
            Self::Skip => "skip-block-layout",
        }
    }
}

impl FromStr for BlockLayout {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let hyphenated = name.replace('_', "-");
        let found = Self::all().find(|layout| layout.name() == hyphenated);
        found.ok_or_else(|| UnknownName::new("block layout", name, Self::all().map(Self::name)))
    }
}

impl fmt::Display for BlockLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub env: Option<TargetEnv>,
    /// One bit for each [`BlockLayout`].
    layouts: u8,
    /// If so, no driver sees the module as it is, and it may have `Linkage` in any environment.
    pub will_be_linked: bool,
}

impl Target {
    pub fn with_layout(self, layout: BlockLayout) -> Self {
        Self { layouts: self.layouts | 1 << layout as u8, ..self }
    }

    /// This target, with the environment of `fallback` if this has none. All else adds up.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            env: self.env.or(fallback.env),
            layouts: self.layouts | fallback.layouts,
            will_be_linked: self.will_be_linked || fallback.will_be_linked,
        }
    }

    pub fn has(self, layout: BlockLayout) -> bool {
        self.layouts >> layout as u8 & 1 == 1
    }

    pub fn layouts(self) -> impl Iterator<Item = BlockLayout> {
        BlockLayout::all().filter(move |&layout| self.has(layout))
    }

    pub fn is_vulkan(self) -> bool {
        self.env.is_some_and(TargetEnv::is_vulkan)
    }

    /// The rules for a buffer in a storage class. A `BufferBlock` in `Uniform` is a storage buffer.
    pub fn layout_rules(self, class: StorageClass, is_buffer_block: bool) -> LayoutRules {
        use BlockLayout::{Scalar, UniformBufferStandard, WorkgroupScalar};
        if self.has(if class == StorageClass::Workgroup { WorkgroupScalar } else { Scalar }) {
            return LayoutRules::Scalar;
        }
        let is_extended =
            class == StorageClass::Uniform && !is_buffer_block && !self.has(UniformBufferStandard);
        if is_extended { LayoutRules::Extended } else { LayoutRules::Base }
    }
}
