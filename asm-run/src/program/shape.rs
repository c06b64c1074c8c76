//! Where each scalar of a value lies among its bytes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Program;
use spirv_asm_core::grammar::{AddressingModel, Decoration};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::analysis::{AppliedDecoration, Decorations, Type, round_up};

/// The deepest nesting of types. It bounds every recursion over a [`Shape`].
const MAX_DEPTH: usize = 64;

/// A type with its layout.
#[derive(Debug)]
pub struct Shape {
    /// Its parts.
    pub form: Form,
    /// In bytes, with no element in a runtime array. It saturates.
    pub size: u64,
    /// How many scalars and empty structs lie in those bytes. It saturates.
    pub leaves: u64,
    /// Whether any of its scalars is a float.
    pub has_floats: bool,
    alignment: u64,
    depth: usize,
}

/// One level of a shape.
#[derive(Debug)]
pub enum Form {
    /// A little-endian scalar that fills the shape's size.
    Scalar(Scalar),
    /// A vector, a matrix's columns or an array.
    List(List),
    /// Its members.
    Struct(Vec<Member>),
}

/// Equal elements at equal distances.
#[derive(Debug)]
pub struct List {
    /// Which type of the module it is.
    pub kind: ListKind,
    /// The shape of each element.
    pub element: Arc<Shape>,
    /// `None` for a runtime array.
    pub length: Option<u64>,
    /// In bytes.
    pub stride: u64,
}

/// The types that are lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ListKind {
    Vector,
    Matrix,
    Array,
}

/// A member of a struct.
#[derive(Debug)]
pub struct Member {
    /// Its `OpMemberName`, unless an earlier member has the same.
    pub name: Option<String>,
    /// In bytes.
    pub offset: u64,
    /// Its own shape.
    pub shape: Arc<Shape>,
}

/// The runtime array in which a value ends.
#[derive(Clone, Copy)]
pub struct Tail<'s> {
    /// In bytes, from the start of the value.
    pub offset: u64,
    /// The array.
    pub array: &'s List,
}

impl Tail<'_> {
    /// The whole elements in a buffer of this size.
    pub fn length_in(self, size: u64) -> u64 {
        size.saturating_sub(self.offset).checked_div(self.array.stride).unwrap_or(0)
    }
}

impl Shape {
    /// The runtime array in which it ends. `None` if its size is fixed.
    pub fn tail(&self) -> Option<Tail<'_>> {
        match &self.form {
            Form::List(array @ List { length: None, .. }) => Some(Tail { offset: 0, array }),
            Form::Struct(members) => {
                let (last, tail) = members.last().and_then(|last| Some((last, last.shape.tail()?)))?;
                Some(Tail { offset: last.offset + tail.offset, ..tail })
            }
            Form::Scalar(_) | Form::List(_) => None,
        }
    }

    /// The size without the padding after the last scalar, which a load or a store need not touch.
    pub(super) fn end_of_data(&self) -> u64 {
        let last = match &self.form {
            Form::Scalar(_) => None,
            Form::List(list) => list
                .length
                .map(|length| (length.saturating_sub(1).saturating_mul(list.stride), &list.element)),
            Form::Struct(members) => members.last().map(|last| (last.offset, &last.shape)),
        };
        last.map_or(self.size, |(offset, shape)| offset.saturating_add(shape.end_of_data()))
    }

    pub(super) fn scalar(scalar: Scalar) -> Self {
        let size = if scalar == Scalar::Bool { 4 } else { scalar.width().div_ceil(8).into() };
        let has_floats = scalar.is_float();
        Self { form: Form::Scalar(scalar), size, leaves: 1, has_floats, alignment: size, depth: 0 }
    }

    pub(super) fn list(kind: ListKind, element: Arc<Self>, length: Option<u64>, stride: u64) -> Self {
        let count = length.unwrap_or(0);
        let end_of_last =
            count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(element.size));
        Self {
            size: count.saturating_mul(stride).max(end_of_last),
            leaves: count.saturating_mul(element.leaves),
            has_floats: element.has_floats,
            alignment: element.alignment,
            depth: element.depth + 1,
            form: Form::List(List { kind, element, length, stride }),
        }
    }
}

/// What decides the offsets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OffsetSource {
    /// The module's decorations, as in a shader's buffers.
    Explicit,
    /// The rules of OpenCL C.
    Natural,
    /// One scalar after the other, each widened to 32 bits at least, as in the log.
    Logged,
}

/// What a member's decorations say of the matrices in it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Matrices {
    stride: Option<u32>,
    are_row_major: bool,
}

/// Why a type has no shape. It completes "it holds ...".
pub(super) type Obstacle = String;

pub(super) struct Shapes<'p> {
    program: &'p Program,
    decorations: &'p Decorations<'p>,
    layout: OffsetSource,
    known: HashMap<(Id, Matrices), Arc<Shape>>,
    /// The types that have no shape, each with the least depth at which it was tried. It may have one at a lesser depth.
    failed: HashMap<Id, (usize, Obstacle)>,
}

impl<'p> Shapes<'p> {
    pub fn new(program: &'p Program, decorations: &'p Decorations<'p>, layout: OffsetSource) -> Self {
        Self { program, decorations, layout, known: HashMap::default(), failed: HashMap::default() }
    }

    pub fn of(&mut self, type_id: Id) -> Result<Arc<Shape>, Obstacle> {
        self.part(type_id, Matrices::default(), 0)
    }

    fn part(&mut self, id: Id, matrices: Matrices, depth: usize) -> Result<Arc<Shape>, Obstacle> {
        if let Some((_, obstacle)) = self.failed.get(&id).filter(|&&(tried_at, _)| tried_at <= depth) {
            return Err(obstacle.clone());
        }
        let shape = match self.known.get(&(id, matrices)) {
            Some(shape) => Some(shape.clone()),
            None if depth > MAX_DEPTH => None,
            None => {
                let shape = self.lay_out(id, matrices, depth + 1);
                let remember = |obstacle: &Obstacle| _ = self.failed.insert(id, (depth, obstacle.clone()));
                Some(shape.inspect_err(remember)?.into())
            }
        };
        self.known.extend(shape.clone().map(|shape| ((id, matrices), shape)));
        shape
            .filter(|shape| shape.depth <= MAX_DEPTH)
            .ok_or_else(|| format!("types that nest more than {MAX_DEPTH} deep"))
    }

    fn lay_out(&mut self, id: Id, matrices: Matrices, depth: usize) -> Result<Shape, Obstacle> {
        let program = self.program;
        let layout = self.layout;
        let module = &program.module;
        let unfit = || format!("a {}", program.source().describe(id));
        Ok(match module.as_type(id).ok_or_else(unfit)? {
            Type::Scalar(Scalar::Bool) => Shape::scalar(Scalar::Bool),
            Type::Scalar(_) => Shape::scalar(match module.number_type(id).ok_or_else(unfit)? {
                number if layout != OffsetSource::Logged || number.width() >= 32 => number,
                Scalar::Int { signed, .. } => Scalar::Int { width: 32, signed },
                _ => Scalar::F32,
            }),
            Type::Pointer { .. } if layout != OffsetSource::Logged => {
                let width =
                    if module.addressing_model() == Some(AddressingModel::Physical32) { 32 } else { 64 };
                Shape::scalar(Scalar::Int { width, signed: false })
            }
            Type::Vector { component, count } => {
                let component = self.part(component, Matrices::default(), depth)?;
                let step = component.size;
                let vector = Shape::list(ListKind::Vector, component, Some(count.into()), step);
                let is_natural = layout == OffsetSource::Natural;
                let size = if is_natural { vector.size.next_power_of_two() } else { vector.size };
                Shape { size, alignment: size, ..vector }
            }
            Type::Matrix { column, count } => {
                let column = self.part(column, Matrices::default(), depth)?;
                let stride = matrices.stride.map_or(column.size, u64::from);
                match &column.form {
                    Form::List(List { element, length, .. }) if matrices.are_row_major => {
                        let spread = Shape::list(ListKind::Vector, element.clone(), *length, stride);
                        let end = (spread.size - stride.min(spread.size)) + u64::from(count) * element.size;
                        let size = spread.size.max(end);
                        let matrix =
                            Shape::list(ListKind::Matrix, spread.into(), Some(count.into()), element.size);
                        Shape { size, ..matrix }
                    }
                    _ => Shape::list(ListKind::Matrix, column, Some(count.into()), stride),
                }
            }
            Type::Array { element, length } => {
                let unknown = || "an array whose length cannot be worked out".to_owned();
                let length = program.constants.scalar(length).ok_or_else(unknown)?;
                self.array(id, element, Some(length), matrices, depth)?
            }
            Type::RuntimeArray { element } => self.array(id, element, None, matrices, depth)?,
            Type::Struct => self.structure(id, depth)?,
            _ => return Err(unfit()),
        })
    }

    fn array(
        &mut self,
        id: Id,
        element: Id,
        length: Option<u64>,
        matrices: Matrices,
        depth: usize,
    ) -> Result<Shape, Obstacle> {
        let element = self.part(element, matrices, depth)?;
        if element.tail().is_some() {
            return Err("an array of runtime arrays".into());
        }
        let written = self.decorations.find(id, Decoration::ArrayStride).and_then(AppliedDecoration::value);
        let stride =
            written.filter(|_| self.layout == OffsetSource::Explicit).map_or(element.size, u64::from);
        Ok(Shape::list(ListKind::Array, element, length, stride))
    }

    fn structure(&mut self, id: Id, depth: usize) -> Result<Shape, Obstacle> {
        let program = self.program;
        let by_member = self.decorations.by_member(id);
        let is_aligned =
            self.layout == OffsetSource::Natural && !self.decorations.has(id, Decoration::CPacked);
        let mut members = Vec::<Member>::new();
        let mut names = HashSet::default();
        let mut size = 0_u64;
        let mut alignment = 1;
        for (index, member_type) in (0..).zip(program.module.type_parts(id)) {
            if members.last().is_some_and(|last| last.shape.tail().is_some()) {
                return Err("a member after a runtime array".into());
            }
            let own = by_member.get(index as usize).filter(|_| self.layout == OffsetSource::Explicit);
            let find = |kind| own.into_iter().flatten().copied().find(|decoration| decoration.kind == kind);
            let stride = find(Decoration::MatrixStride).and_then(AppliedDecoration::value);
            let are_row_major = find(Decoration::RowMajor).is_some();
            let shape = self.part(member_type, Matrices { stride, are_row_major }, depth)?;
            let step = if is_aligned { shape.alignment } else { 1 };
            let offset = find(Decoration::Offset).and_then(AppliedDecoration::value);
            let offset = offset.map_or(round_up(size, step), u64::from);
            size = size.max(offset.saturating_add(shape.size));
            alignment = alignment.max(step);
            let name =
                program.names.of_member(id, index).filter(|&name| names.insert(name)).map(String::from);
            members.push(Member { name, offset, shape });
        }
        let leaves = members.iter().map(|member| member.shape.leaves).fold(0, u64::saturating_add);
        let leaves = if members.is_empty() { 1 } else { leaves };
        let depth = 1 + members.iter().map(|member| member.shape.depth).max().unwrap_or(0);
        let has_floats = members.iter().any(|member| member.shape.has_floats);
        let size = round_up(size, alignment);
        Ok(Shape { form: Form::Struct(members), size, leaves, has_floats, alignment, depth })
    }
}
