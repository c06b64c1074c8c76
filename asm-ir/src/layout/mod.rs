//! Where the parts of a type lie in memory.
//!
//! [`TypeLayouts::of`] lays out all of a module's types under one set of [`LayoutRules`]. Then ask for a type's
//! [`Footprint`] or a struct's members. An offset or a stride that the module gives is kept, unless the rules ignore
//! those, and one that it leaves out is the smallest that the rules allow. A matrix gets its stride and order from the
//! member that holds it, so ask [`TypeLayouts::part_of_member`] for any type inside a member.

mod rules;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashMapExt};

use spirv_asm_core::grammar::AddressingModel::Physical32;

pub use rules::{Footprint, LayoutRules};

use crate::analysis::{AppliedDecoration, Decorations, Type};
use crate::module::{Instruction, Module, Section};
use rules::round_up;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Decoration, Role, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// The most arrays around a matrix that Vulkan's rules lay out. It bounds the work, since each member lays them out anew.
pub const MATRIX_ARRAY_DEPTH: usize = 32;
/// The same bound for the other rules, and the deepest nesting of types that a caller should recurse into.
pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberLayout {
    pub offset: u64,
    /// Whether a decoration gives the offset, even one whose value Rust supplies.
    pub has_offset: bool,
    pub footprint: Footprint,
    pub matrix: MatrixLayout,
}

/// What a member's decorations say of the matrix that it is, or that its arrays hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    pub is_row_major: bool,
    /// Whether a decoration gives the stride, even one whose value Rust supplies.
    pub has_stride: bool,
    stride: Option<u64>,
}

/// What the decorations say of a member.
#[derive(Clone, Copy, Default)]
struct WrittenLayout {
    offset: Option<u64>,
    has_offset: bool,
    matrix: MatrixLayout,
}

struct TypeLayout {
    footprint: Footprint,
    /// The number of elements, if it is an array.
    length: u64,
    /// Whether it is a matrix or arrays of one, so that its footprint depends on the member that has it.
    holds_matrix: bool,
    members: Vec<MemberLayout>,
}

impl TypeLayout {
    fn plain(footprint: Footprint) -> Self {
        Self { footprint, length: 0, holds_matrix: false, members: Vec::new() }
    }
}

pub struct TypeLayouts<'m> {
    module: &'m Module,
    decorations: &'m Decorations<'m>,
    rules: LayoutRules,
    types: HashMap<Id, TypeLayout>,
}

impl<'m> TypeLayouts<'m> {
    /// Takes one pass, since a type is declared after its parts. `length_of` gives the value of an array's length.
    pub fn of(
        module: &'m Module,
        decorations: &'m Decorations<'m>,
        rules: LayoutRules,
        length_of: &dyn Fn(Id) -> Option<u64>,
    ) -> Self {
        Self::with_given(module, decorations, rules, length_of, &[])
    }

    /// As [`Self::of`], with footprints for pointers, and for types that the rules do not lay out.
    pub fn with_given(
        module: &'m Module,
        decorations: &'m Decorations<'m>,
        rules: LayoutRules,
        length_of: &dyn Fn(Id) -> Option<u64>,
        given: &[(Id, Footprint)],
    ) -> Self {
        // A pointer may be declared after its use, so its footprint is worked out on demand.
        let is_listed = |declaration: &Instruction<'_>| {
            declaration.has_role(Role::Type) && declaration.storage_class_operand().is_none()
        };
        let ids = collect_vec(
            module.section(Section::Declarations).filter(is_listed).filter_map(Instruction::result),
        );
        let types = HashMap::with_capacity(ids.len());
        let mut layouts = Self { module, decorations, rules, types };
        for &(id, footprint) in given {
            layouts.types.insert(id, TypeLayout::plain(footprint));
        }
        for id in ids {
            if let Some(layout) = layouts.lay_out(id, length_of) {
                layouts.types.insert(id, layout);
            }
        }
        layouts
    }

    /// `None` for a type that cannot lie in memory under these rules.
    pub fn footprint(&self, id: Id) -> Option<Footprint> {
        match self.types.get(&id) {
            Some(layout) => Some(layout.footprint),
            None => Some(self.rules.scalar(self.module.as_pointer(id).and_then(|_| self.stored_scalar(id))?)),
        }
    }

    /// Empty unless the id is a struct that has a footprint.
    pub fn members(&self, id: Id) -> &[MemberLayout] {
        self.types.get(&id).map_or(&[], |layout| &layout.members)
    }

    /// Whether a type that has a footprint is a matrix, or arrays of one.
    pub fn holds_matrix(&self, id: Id) -> bool {
        self.types.get(&id).is_some_and(|layout| layout.holds_matrix)
    }

    /// What lies in memory for a scalar or a pointer. An address is an unsigned integer.
    pub fn stored_scalar(&self, id: Id) -> Option<Scalar> {
        let is_widened = self.rules == LayoutRules::Words;
        let address = |width| Some(Scalar::Int { width, signed: false });
        match self.module.as_type(id)? {
            Type::Scalar(Scalar::Bool) if self.rules.is_vulkan() => None,
            Type::Scalar(Scalar::Int { width: 1..32, signed }) if is_widened => {
                Some(Scalar::Int { width: 32, signed })
            }
            Type::Scalar(Scalar::Float(format)) if is_widened && format.width() < 32 => Some(Scalar::F32),
            Type::Scalar(scalar) => Some(scalar),
            Type::Pointer { .. } if is_widened => None,
            Type::Pointer { storage_class, .. } if self.rules.is_vulkan() => {
                address(64).filter(|_| storage_class == StorageClass::PhysicalStorageBuffer)
            }
            Type::Pointer { .. } if self.module.addressing_model() == Some(Physical32) => address(32),
            Type::Pointer { .. } => address(64),
            _ => None,
        }
    }

    /// The footprint that a type has as a member, or inside that member's arrays.
    pub fn part_of_member(&self, id: Id, matrix: MatrixLayout) -> Option<Footprint> {
        if matrix == MatrixLayout::default() || !self.holds_matrix(id) {
            return self.footprint(id);
        }
        let (innermost, arrays) = self.arrays_around_matrix(id)?;
        let mut footprint = self.matrix(innermost, matrix)?;
        for &array in &arrays {
            footprint = self.array(array, footprint, self.types.get(&array)?.length);
        }
        Some(footprint)
    }

    /// The matrix that a type holds, and the arrays around it from the inside out. `None` if they are too many.
    pub fn arrays_around_matrix(&self, mut id: Id) -> Option<(Id, Vec<Id>)> {
        let max_depth = if self.rules.is_vulkan() { MATRIX_ARRAY_DEPTH } else { MAX_DEPTH };
        let mut arrays = Vec::new();
        while let Type::Array { element, .. } | Type::RuntimeArray { element } = self.module.as_type(id)? {
            if arrays.len() == max_depth {
                return None;
            }
            arrays.push(std::mem::replace(&mut id, element));
        }
        arrays.reverse();
        Some((id, arrays))
    }

    fn lay_out(&self, id: Id, length_of: &dyn Fn(Id) -> Option<u64>) -> Option<TypeLayout> {
        let plain = TypeLayout::plain;
        let array = |element, length| {
            let footprint = self.array(id, self.footprint(element)?, length);
            Some(TypeLayout { length, holds_matrix: self.holds_matrix(element), ..plain(footprint) })
        };
        let long_vector = self.module.as_long_vector(id).filter(|_| !self.rules.is_vulkan());
        match long_vector.or_else(|| self.module.as_type(id))? {
            Type::Vector { component, count } => {
                Some(plain(self.rules.vector(self.footprint(component)?, count)))
            }
            Type::Matrix { .. } => {
                Some(TypeLayout { holds_matrix: true, ..plain(self.matrix(id, MatrixLayout::default())?) })
            }
            Type::Array { element, length } => array(element, length_of(length).unwrap_or(0)),
            Type::RuntimeArray { element } => array(element, 0),
            Type::Struct => self.structure(id),
            _ => Some(plain(self.rules.scalar(self.stored_scalar(id)?))),
        }
    }

    fn matrix(&self, id: Id, layout: MatrixLayout) -> Option<Footprint> {
        let Type::Matrix { column, count: columns } = self.module.as_type(id)? else { return None };
        let Type::Vector { component, count: rows } = self.module.as_type(column)? else { return None };
        let (vectors, components) = if layout.is_row_major { (rows, columns) } else { (columns, rows) };
        let vector = self.rules.vector(self.footprint(component)?, components);
        Some(self.rules.repeated(vector, vectors.into(), layout.stride))
    }

    fn array(&self, id: Id, element: Footprint, length: u64) -> Footprint {
        let stride =
            self.decorations.find(id, Decoration::ArrayStride).filter(|_| self.rules.reads_decorations());
        self.rules.repeated(element, length, stride.and_then(AppliedDecoration::value).map(u64::from))
    }

    fn structure(&self, id: Id) -> Option<TypeLayout> {
        let types = collect_vec(self.module.type_parts(id));
        let written = self.written_layout(id, types.len());
        let is_packed = self.rules == LayoutRules::OpenCl && self.decorations.has(id, Decoration::CPacked);
        let mut members = Vec::with_capacity(types.len());
        let mut covered = Footprint { size: 0, end_of_data: 0, alignment: 1, stride: None };
        let mut previous_end = 0;
        for (position, &member_type) in types.iter().enumerate() {
            let WrittenLayout { offset, has_offset, matrix } = written[position];
            let footprint = self.part_of_member(member_type, matrix)?;
            let alignment = if is_packed { 1 } else { footprint.alignment };
            // Where the module's decorations are the only rule, a member without an offset must overlap no earlier one.
            let start = if self.rules == LayoutRules::Decorated { covered.size } else { previous_end };
            let offset = offset.unwrap_or(round_up(start, alignment));
            previous_end = offset.saturating_add(footprint.size);
            covered.size = covered.size.max(previous_end);
            covered.end_of_data = offset.saturating_add(footprint.end_of_data);
            covered.alignment = covered.alignment.max(alignment);
            members.push(MemberLayout { offset, has_offset, footprint, matrix });
        }
        Some(TypeLayout { footprint: self.rules.structure(covered), length: 0, holds_matrix: false, members })
    }

    /// For each of a struct's `count` members.
    fn written_layout(&self, id: Id, count: usize) -> Vec<WrittenLayout> {
        let mut written = vec![WrittenLayout::default(); count];
        if !self.rules.reads_decorations() {
            return written;
        }
        for decoration in self.decorations.on(id) {
            let member = decoration.member.and_then(|member| written.get_mut(member as usize));
            let Some(WrittenLayout { offset, has_offset, matrix }) = member else { continue };
            let value = decoration.value().map(u64::from);
            match decoration.kind {
                Decoration::Offset => (*offset, *has_offset) = (offset.or(value), true),
                Decoration::MatrixStride => {
                    (matrix.stride, matrix.has_stride) = (matrix.stride.or(value), true)
                }
                Decoration::RowMajor => matrix.is_row_major = true,
                _ => {}
            }
        }
        written
    }
}
