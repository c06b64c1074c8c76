//! What each type holds at any depth, worked out once so that no check has to walk a type.

use std::ops::BitOr;

use spirv_asm_core::grammar::{Decoration, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Decorations, Section, Type, Types};

/// A set of the things that a type may hold. What a pointer points to does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Contents(u16);

impl Contents {
    pub const BOOL: Self = Self(1);
    pub const INT8: Self = Self(1 << 1);
    pub const INT16: Self = Self(1 << 2);
    pub const FLOAT16: Self = Self(1 << 3);
    /// An image, a sampler or a sampled image.
    pub const IMAGE: Self = Self(1 << 4);
    pub const RUNTIME_ARRAY: Self = Self(1 << 5);
    /// A pointer of any storage class but `PhysicalStorageBuffer`.
    pub const LOGICAL_POINTER: Self = Self(1 << 6);
    pub const PHYSICAL_POINTER: Self = Self(1 << 7);
    /// A struct with `Block` or `BufferBlock`.
    pub const BLOCK: Self = Self(1 << 8);
    /// An offset or a stride.
    pub const LAYOUT: Self = Self(1 << 9);
    pub const BUILT_IN: Self = Self(1 << 10);
    /// A matrix, or arrays of one. A struct does not pass this on.
    pub const MATRIX: Self = Self(1 << 11);
    pub const NONE: Self = Self(0);
}

impl BitOr for Contents {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub(super) struct TypeContents(DenseMap<Id, Contents>);

impl TypeContents {
    /// One pass is enough, since a type follows its parts.
    pub fn of(types: &Types<'_>, decorations: &Decorations<'_>) -> Self {
        use Decoration::{ArrayStride, Block, BufferBlock, BuiltIn, MatrixStride, Offset};
        let module = types.module;
        let mut table = DenseMap::filled(module.id_count(), Contents::NONE);
        for declaration in module.section(Section::Declarations) {
            let Some(known) = declaration.result().and_then(|id| types.get(id)) else { continue };
            let own = match known.shape {
                Type::Scalar(Scalar::Bool) => Contents::BOOL,
                Type::Scalar(Scalar::Int { width: 8, .. }) => Contents::INT8,
                Type::Scalar(Scalar::Int { width: 16, .. }) => Contents::INT16,
                Type::Scalar(float) if float.width() == 16 => Contents::FLOAT16,
                Type::Matrix { .. } => Contents::MATRIX,
                Type::RuntimeArray { .. } => Contents::RUNTIME_ARRAY,
                Type::Pointer { storage_class: StorageClass::PhysicalStorageBuffer, .. } => {
                    Contents::PHYSICAL_POINTER
                }
                Type::Pointer { .. } => Contents::LOGICAL_POINTER,
                shape if shape.is_image_or_sampler() => Contents::IMAGE,
                _ => Contents::NONE,
            };
            table[known.id] = own;
            if known.shape.is_image_or_sampler()
                || matches!(known.shape, Type::Pointer { .. } | Type::Function | Type::Other)
            {
                continue;
            }
            let decorated = decorations.on(known.id).map(|decoration| match decoration.kind {
                Block | BufferBlock if known.shape == Type::Struct => Contents::BLOCK,
                ArrayStride if matches!(known.opcode, op::TypeArray | op::TypeRuntimeArray) => {
                    Contents::LAYOUT
                }
                Offset | MatrixStride if decoration.member.is_some() => Contents::LAYOUT,
                BuiltIn => Contents::BUILT_IN,
                _ => Contents::NONE,
            });
            let parts = declaration.used_ids().map(|part| table[part.id]);
            table[known.id] = parts.chain(decorated).fold(own, BitOr::bitor);
            if known.shape == Type::Struct {
                table[known.id].0 &= !Contents::MATRIX.0;
            }
        }
        Self(table)
    }

    #[inline]
    pub fn holds(&self, type_id: Id, contents: Contents) -> bool {
        self.0[type_id].0 & contents.0 != 0
    }
}
