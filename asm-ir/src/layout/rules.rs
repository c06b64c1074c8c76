//! The sets of layout rules: how the size and alignment of a type follow from those of its parts.

use spirv_asm_core::number::Scalar;

/// The first three are Vulkan's "Offset and Stride Assignment".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutRules {
    /// GLSL's std140, for uniform buffers.
    Extended,
    /// GLSL's std430, for storage buffers and push constants.
    Base,
    Scalar,
    /// The module's own offsets and strides. Where it gives none, there is no padding.
    Decorated,
    /// OpenCL C's natural alignment, and none in a struct that is `CPacked`. Offsets and strides are ignored.
    OpenCl,
    /// One scalar after the other, each widened to 32 bits at least. Offsets and strides are ignored.
    Words,
}

/// The room that a type takes, in bytes. Sizes saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// An array counts as empty if its length is not known.
    pub size: u64,
    /// The size without the padding after the last scalar, which a load or a store need not touch.
    pub end_of_data: u64,
    pub alignment: u64,
    /// From one element of an array to the next, or from one column or row of a matrix to the next.
    pub stride: Option<u64>,
}

impl LayoutRules {
    pub const VULKAN: [Self; 3] = [Self::Extended, Self::Base, Self::Scalar];

    /// The name that messages use. Those of Vulkan's rules are GLSL's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Extended => "std140",
            Self::Base => "std430",
            Self::Scalar => "scalar",
            Self::Decorated => "decorated",
            Self::OpenCl => "OpenCL",
            Self::Words => "words",
        }
    }

    pub(super) fn is_vulkan(self) -> bool {
        matches!(self, Self::Extended | Self::Base | Self::Scalar)
    }

    pub(super) fn reads_decorations(self) -> bool {
        !matches!(self, Self::OpenCl | Self::Words)
    }

    /// A Boolean takes 32 bits.
    pub fn scalar(self, scalar: Scalar) -> Footprint {
        let size = if scalar == Scalar::Bool { 4 } else { u64::from(scalar.width().div_ceil(8)) };
        let alignment = if matches!(self, Self::Decorated | Self::Words) { 1 } else { size.max(1) };
        Footprint { size, end_of_data: size, alignment, stride: None }
    }

    pub(super) fn vector(self, component: Footprint, count: u32) -> Footprint {
        let end_of_data = component.size.saturating_mul(count.into());
        let (size, alignment) = match self {
            Self::Extended | Self::Base => {
                (end_of_data, component.alignment.saturating_mul(count.min(4).next_power_of_two().into()))
            }
            Self::OpenCl => {
                let size = end_of_data.checked_next_power_of_two().unwrap_or(u64::MAX);
                (size, size)
            }
            Self::Scalar | Self::Decorated | Self::Words => (end_of_data, component.alignment),
        };
        Footprint { size, end_of_data, alignment, stride: None }
    }

    /// An array, or the columns or rows of a matrix. Without `written_stride`, the stride is the smallest allowed.
    pub fn repeated(self, element: Footprint, count: u64, written_stride: Option<u64>) -> Footprint {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = written_stride.unwrap_or(round_up(element.size, alignment));
        let end_of_last = |size: u64| {
            count.checked_sub(1).map_or(0, |last| stride.saturating_mul(last).saturating_add(size))
        };
        let size = match self {
            Self::Extended | Self::Base => stride.saturating_mul(count),
            // Only the scalar rules let the next member use the padding after the last element.
            Self::Scalar => end_of_last(element.size),
            _ => stride.saturating_mul(count).max(end_of_last(element.size)),
        };
        Footprint { size, end_of_data: end_of_last(element.end_of_data), alignment, stride: Some(stride) }
    }

    /// A struct, from the footprint that just covers its members.
    pub(super) fn structure(self, members: Footprint) -> Footprint {
        let alignment = self.aggregate_alignment(members.alignment);
        let size = if self == Self::Scalar { members.size } else { round_up(members.size, alignment) };
        Footprint { size, alignment, ..members }
    }

    fn aggregate_alignment(self, of_parts: u64) -> u64 {
        if self == Self::Extended { round_up(of_parts, 16) } else { of_parts }
    }
}

pub(super) fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}
