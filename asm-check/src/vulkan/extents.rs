//! How many bytes a type in a buffer covers, as `spirv-val` counts them.
//!
//! An extent reaches to the end of the type's last part, without the padding after it. It follows from offsets, strides
//! and lengths that Rust may supply, so it is a [`Value`]. `None` means that one of those is not known.

use foldhash::HashMap;

use crate::Context;
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    AppliedDecoration, Footprint, Instruction, MatrixLayout, Section, Type, TypeLayouts, Value,
};

pub(super) struct Extents<'a> {
    cx: &'a Context<'a>,
    layouts: &'a TypeLayouts<'a>,
    /// The extent of each type but matrices and their arrays, whose extent depends on the member that has them.
    by_type: HashMap<Id, Value<'a>>,
}

impl<'a> Extents<'a> {
    /// One pass is enough, since a type is declared after its parts.
    pub fn of(cx: &'a Context<'a>, layouts: &'a TypeLayouts<'a>) -> Self {
        let mut extents = Self { cx, layouts, by_type: HashMap::default() };
        for id in cx.module.section(Section::Declarations).filter_map(Instruction::result) {
            if let Some(extent) = extents.of_type(id) {
                extents.by_type.insert(id, extent);
            }
        }
        extents
    }

    fn of_type(&self, id: Id) -> Option<Value<'a>> {
        let footprint = self.layouts.footprint(id).filter(|_| !self.layouts.holds_matrix(id))?;
        match self.cx.module.as_type(id)? {
            Type::Array { element, .. } => self.of_array(id, footprint, self.of_part(element)?),
            Type::RuntimeArray { .. } => Some(0.into()),
            Type::Struct => self.of_struct(id),
            _ => Some(footprint.size.into()),
        }
    }

    /// A pointer may be a part of a type before it is declared.
    fn of_part(&self, id: Id) -> Option<Value<'a>> {
        match self.cx.module.as_type(id)? {
            Type::Pointer { .. } => Some(self.layouts.footprint(id)?.size.into()),
            _ => self.by_type.get(&id).copied(),
        }
    }

    /// An array whose length may be specialized counts as empty.
    fn of_array(&self, id: Id, footprint: Footprint, element: Value<'a>) -> Option<Value<'a>> {
        let module = self.cx.module;
        let length = module.type_part(id, 1).filter(|&length| {
            module.definition(length).is_some_and(|constant| constant.opcode() == op::Constant)
        });
        let Some(length) = length else { return Some(0.into()) };
        let length = self.cx.types.constant(length)?.max(0);
        let stride = written_or(self.cx.decorations.find(id, Decoration::ArrayStride), footprint.stride?)?;
        Some((stride * (length - 1) + element) * length.min(1))
    }

    /// `spirv-val` does not count a matrix at the end of a struct.
    fn of_struct(&self, id: Id) -> Option<Value<'a>> {
        let members = self.layouts.members(id);
        let Some((layout, last)) = members.last().zip(self.cx.module.type_parts(id).last()) else {
            return Some(0.into());
        };
        let is_its_offset = |decoration: &AppliedDecoration<'_>| {
            decoration.kind == Decoration::Offset && decoration.member == Some(members.len() as u32 - 1)
        };
        let offset = written_or(self.cx.decorations.on(id).find(is_its_offset), layout.offset)?;
        Some(if self.layouts.holds_matrix(last) { offset } else { offset + self.of_part(last)? })
    }

    /// The extent of a member's type, or of a type inside that member's arrays.
    pub fn in_member(
        &self,
        id: Id,
        layout: MatrixLayout,
        matrix_stride: Option<AppliedDecoration<'a>>,
    ) -> Option<Value<'a>> {
        if !self.layouts.holds_matrix(id) {
            return self.of_part(id);
        }
        let footprint = |id| self.cx.without_skipping(|| self.layouts.part_of_member(id, layout));
        let (matrix, arrays) = self.layouts.arrays_around_matrix(id)?;
        let stride = written_or(matrix_stride, footprint(matrix)?.stride?)?;
        let mut extent = self.of_matrix(matrix, layout, stride)?;
        for array in arrays {
            extent = self.of_array(array, footprint(array)?, extent)?;
        }
        Some(extent)
    }

    /// `spirv-val` counts the padding after the last column, and not that after the last row.
    fn of_matrix(&self, id: Id, layout: MatrixLayout, stride: Value<'a>) -> Option<Value<'a>> {
        let module = self.cx.module;
        let Type::Matrix { column, count: columns } = module.as_type(id)? else { return None };
        let Type::Vector { component, count: rows } = module.as_type(column)? else { return None };
        if !layout.is_row_major {
            return Some(stride * columns);
        }
        Some(stride * rows.saturating_sub(1) + self.of_part(component)? * columns)
    }
}

/// The number that a decoration gives, or without one the smallest that the rules allow.
fn written_or(decoration: Option<AppliedDecoration<'_>>, smallest: u64) -> Option<Value<'_>> {
    decoration.map_or(Some(smallest.into()), AppliedDecoration::number)
}
