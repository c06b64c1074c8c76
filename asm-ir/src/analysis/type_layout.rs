//! Where the parts of a type lie in a buffer.
//!
//! An offset or a stride that the module gives is kept. One that it leaves out is the smallest that the rules allow.

use foldhash::HashMap;

use super::{AppliedDecoration, Decorations, Type};
use crate::module::{Instruction, Module, Section};
use spirv_asm_core::grammar::{Decoration, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::Scalar;

/// The most arrays around a matrix that get a layout. It bounds the work, since each member lays them out anew.
pub const MATRIX_ARRAY_DEPTH: usize = 32;

/// The alignment rules of Vulkan's "Offset and Stride Assignment".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutRules {
    /// GLSL's std140, for uniform buffers.
    Extended,
    /// GLSL's std430, for storage buffers and push constants.
    Base,
    Scalar,
}

/// The size, alignment and stride of a type, in bytes. Sizes saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// An array counts as empty if its length is known only at run time, or is computed.
    pub size: u64,
    pub alignment: u64,
    /// From one element of an array to the next, or from one column or row of a matrix to the next.
    pub stride: Option<u64>,
}

impl Footprint {
    fn scalar(width: u32) -> Self {
        let size = u64::from(width.div_ceil(8));
        Self { size, alignment: size.max(1), stride: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberLayout {
    pub offset: u64,
    pub footprint: Footprint,
    matrix: MatrixLayout,
}

impl MemberLayout {
    pub fn is_row_major(self) -> bool {
        self.matrix.is_row_major
    }
}

/// What a member's decorations say of the matrix that it is, or that its arrays hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct MatrixLayout {
    is_row_major: bool,
    stride: Option<u64>,
}

pub struct TypeLayouts<'m> {
    module: &'m Module,
    decorations: &'m Decorations<'m>,
    rules: LayoutRules,
    footprints: DenseMap<Id, Option<Footprint>>,
    /// Whether a type is a matrix or arrays of one, so that its footprint depends on the member that has it.
    holds_matrix: DenseMap<Id, bool>,
    members: HashMap<Id, Vec<MemberLayout>>,
}

impl<'m> TypeLayouts<'m> {
    /// Lays out every type in one pass, since a type is declared after its parts.
    pub fn of(module: &'m Module, decorations: &'m Decorations<'m>, rules: LayoutRules) -> Self {
        let mut layouts = Self {
            module,
            decorations,
            rules,
            footprints: DenseMap::filled(module.id_count(), None),
            holds_matrix: DenseMap::filled(module.id_count(), false),
            members: HashMap::default(),
        };
        for id in module.section(Section::Declarations).filter_map(Instruction::result) {
            layouts.footprints[id] = layouts.lay_out(id);
        }
        layouts
    }

    /// `None` for a type that cannot lie in a buffer.
    pub fn footprint(&self, id: Id) -> Option<Footprint> {
        self.footprints[id]
    }

    /// The footprint that a type has as a member, or inside that member's arrays.
    pub fn part_of_member(&self, id: Id, member: MemberLayout) -> Option<Footprint> {
        self.member(id, member.matrix)
    }

    /// Whether a type is a matrix, or arrays of one.
    pub fn holds_matrix(&self, id: Id) -> bool {
        self.holds_matrix[id]
    }

    /// Empty unless the id is a struct that has a footprint.
    pub fn members(&self, id: Id) -> &[MemberLayout] {
        self.members.get(&id).map_or(&[], Vec::as_slice)
    }

    fn lay_out(&mut self, id: Id) -> Option<Footprint> {
        match self.module.as_type(id)? {
            Type::Scalar(scalar) if scalar != Scalar::Bool => Some(Footprint::scalar(scalar.width())),
            Type::Pointer { .. } => self.part(id),
            Type::Vector { component, count } => self.vector(component, count),
            Type::Matrix { .. } => {
                self.holds_matrix[id] = true;
                self.matrix(id, MatrixLayout::default())
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                self.holds_matrix[id] = self.holds_matrix[element];
                self.array(id, self.part(element)?)
            }
            Type::Struct => self.structure(id),
            _ => None,
        }
    }

    /// The footprint of a part of a type. A pointer may be declared after its use, so it is not looked up.
    fn part(&self, id: Id) -> Option<Footprint> {
        match self.module.as_type(id)? {
            Type::Pointer { storage_class: StorageClass::PhysicalStorageBuffer, .. } => {
                Some(Footprint::scalar(64))
            }
            _ => self.footprints[id],
        }
    }

    fn vector(&self, component: Id, count: u32) -> Option<Footprint> {
        let Footprint { size, alignment, .. } = self.part(component)?;
        let aligned_components =
            if self.rules == LayoutRules::Scalar { 1 } else { u64::from(count.min(4)).next_power_of_two() };
        let size = size.saturating_mul(count.into());
        let alignment = alignment.saturating_mul(aligned_components);
        Some(Footprint { size, alignment, stride: None })
    }

    fn matrix(&self, id: Id, layout: MatrixLayout) -> Option<Footprint> {
        let Type::Matrix { column, count: columns } = self.module.as_type(id)? else { return None };
        let Type::Vector { component, count: rows } = self.module.as_type(column)? else { return None };
        let (vectors, components) = if layout.is_row_major { (rows, columns) } else { (columns, rows) };
        Some(self.repeated(self.vector(component, components)?, vectors.into(), layout.stride))
    }

    fn array(&self, id: Id, element: Footprint) -> Option<Footprint> {
        let length = self.module.type_part(id, 1);
        let count = length.and_then(|length| self.module.constant_bits(length)).unwrap_or(0);
        let stride = self.decorations.on(id).find(|decoration| decoration.kind == Decoration::ArrayStride);
        Some(self.repeated(element, count, stride.and_then(AppliedDecoration::value).map(u64::from)))
    }

    fn repeated(&self, element: Footprint, count: u64, written_stride: Option<u64>) -> Footprint {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = written_stride.unwrap_or(round_up(element.size, alignment));
        let size = match (self.rules, count.checked_sub(1)) {
            // Only the scalar rules let the next member use the padding after the last element.
            (LayoutRules::Scalar, Some(before_last)) => {
                stride.saturating_mul(before_last).saturating_add(element.size)
            }
            _ => stride.saturating_mul(count),
        };
        Footprint { size, alignment, stride: Some(stride) }
    }

    fn structure(&mut self, id: Id) -> Option<Footprint> {
        let types: Vec<_> = self.module.type_parts(id).collect();
        let mut written = vec![(None, MatrixLayout::default()); types.len()];
        for decoration in self.decorations.on(id) {
            let member = decoration.member.and_then(|member| written.get_mut(member as usize));
            let Some((offset, matrix)) = member else { continue };
            match decoration.kind {
                Decoration::Offset => *offset = decoration.value().map(u64::from),
                Decoration::MatrixStride => matrix.stride = decoration.value().map(u64::from),
                Decoration::RowMajor => matrix.is_row_major = true,
                _ => {}
            }
        }
        let mut members = Vec::with_capacity(types.len());
        let mut previous_end = 0;
        let mut size = 0;
        let mut alignment = self.aggregate_alignment(1);
        for (member_type, (offset, matrix)) in types.into_iter().zip(written) {
            let footprint = self.member(member_type, matrix)?;
            let offset = offset.unwrap_or(round_up(previous_end, footprint.alignment));
            previous_end = offset.saturating_add(footprint.size);
            size = size.max(previous_end);
            alignment = alignment.max(footprint.alignment);
            members.push(MemberLayout { offset, footprint, matrix });
        }
        self.members.insert(id, members);
        let size = if self.rules == LayoutRules::Scalar { size } else { round_up(size, alignment) };
        Some(Footprint { size, alignment, stride: None })
    }

    fn member(&self, mut id: Id, layout: MatrixLayout) -> Option<Footprint> {
        let usual = self.part(id)?;
        if !self.holds_matrix[id] || layout == MatrixLayout::default() {
            return Some(usual);
        }
        let mut arrays = Vec::new();
        while let Type::Array { element, .. } | Type::RuntimeArray { element } = self.module.as_type(id)? {
            arrays.push(std::mem::replace(&mut id, element));
            if arrays.len() > MATRIX_ARRAY_DEPTH {
                return None;
            }
        }
        arrays.into_iter().try_rfold(self.matrix(id, layout)?, |element, array| self.array(array, element))
    }

    fn aggregate_alignment(&self, of_parts: u64) -> u64 {
        if self.rules == LayoutRules::Extended { round_up(of_parts, 16) } else { of_parts }
    }
}

pub fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

impl LayoutRules {
    pub const ALL: [Self; 3] = [Self::Extended, Self::Base, Self::Scalar];

    /// The name that GLSL gives the rules.
    pub fn name(self) -> &'static str {
        match self {
            Self::Extended => "std140",
            Self::Base => "std430",
            Self::Scalar => "scalar",
        }
    }
}
