//! The tree of a value's parts, with their names and their places among its bytes.
//!
//! [`Shapes::of`] builds one from a type. Every offset, stride and size comes from [`TypeLayouts`].

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Program;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Decorations, Footprint, LayoutRules, MAX_DEPTH, MatrixLayout, Type, TypeLayouts};

/// A type with its layout. It nests at most [`MAX_DEPTH`] deep, which bounds every recursion over it.
#[derive(Debug)]
pub struct Shape {
    pub form: Form,
    /// In bytes, with no element in a runtime array. It saturates.
    pub size: u64,
    /// How many scalars and empty structs lie in those bytes. It saturates.
    pub leaves: u64,
    pub has_floats: bool,
    footprint: Footprint,
    depth: usize,
}

/// One level of a shape.
#[derive(Debug)]
pub enum Form {
    /// A little-endian scalar that fills the shape's size.
    Scalar(Scalar),
    /// A vector, a matrix's columns or an array.
    List(List),
    Struct(Vec<Member>),
}

/// Equal elements at equal distances.
#[derive(Debug)]
pub struct List {
    pub kind: ListKind,
    pub element: Arc<Shape>,
    /// `None` for a runtime array.
    pub length: Option<u64>,
    /// In bytes.
    pub stride: u64,
}

/// The types that are lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Vector,
    Matrix,
    Array,
}

#[derive(Debug)]
pub struct Member {
    /// Its `OpMemberName`, unless an earlier member has the same.
    pub name: Option<String>,
    /// In bytes.
    pub offset: u64,
    pub shape: Arc<Shape>,
}

/// The runtime array in which a value ends.
#[derive(Clone, Copy)]
pub struct Tail<'s> {
    /// In bytes, from the start of the value.
    pub offset: u64,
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
        self.footprint.end_of_data
    }

    pub(super) fn byte() -> Self {
        let byte = Scalar::Int { width: 8, signed: false };
        Self::new(Form::Scalar(byte), LayoutRules::Decorated.scalar(byte))
    }

    /// The shape of the memory behind a pointer to the first of many elements.
    pub(super) fn runtime_array_of(element: Arc<Self>) -> Self {
        let stride = element.size;
        let footprint = LayoutRules::Decorated.repeated(element.footprint, 0, Some(stride));
        Self::new(Form::List(List { kind: ListKind::Array, element, length: None, stride }), footprint)
    }

    fn new(form: Form, footprint: Footprint) -> Self {
        let (leaves, has_floats, depth) = match &form {
            Form::Scalar(scalar) => (1, scalar.is_float(), 0),
            Form::List(List { element, length, .. }) => {
                (length.unwrap_or(0).saturating_mul(element.leaves), element.has_floats, element.depth + 1)
            }
            Form::Struct(members) if members.is_empty() => (1, false, 1),
            Form::Struct(members) => (
                members.iter().map(|member| member.shape.leaves).fold(0, u64::saturating_add),
                members.iter().any(|member| member.shape.has_floats),
                members.iter().map(|member| member.shape.depth + 1).fold(0, usize::max),
            ),
        };
        Self { form, size: footprint.size, leaves, has_floats, footprint, depth }
    }
}

/// Why a type has no shape. It completes "it holds ...".
pub(super) type Obstacle = String;

pub(super) struct Shapes<'p> {
    program: &'p Program,
    layouts: TypeLayouts<'p>,
    known: HashMap<(Id, MatrixLayout), Arc<Shape>>,
    /// The types that have no shape, each with the least depth at which it was tried. It may have one at a lesser depth.
    failed: HashMap<Id, (usize, Obstacle)>,
}

impl<'p> Shapes<'p> {
    pub fn new(program: &'p Program, decorations: &'p Decorations<'p>, rules: LayoutRules) -> Self {
        let layouts =
            TypeLayouts::of(&program.module, decorations, rules, &|length| program.constants.scalar(length));
        Self { program, layouts, known: HashMap::default(), failed: HashMap::default() }
    }

    pub fn of(&mut self, type_id: Id) -> Result<Arc<Shape>, Obstacle> {
        self.part(type_id, MatrixLayout::default(), 0)
    }

    fn part(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<Arc<Shape>, Obstacle> {
        if let Some((_, obstacle)) = self.failed.get(&id).filter(|&&(tried_at, _)| tried_at <= depth) {
            return Err(obstacle.clone());
        }
        let too_deep = || format!("types that nest more than {MAX_DEPTH} deep");
        let shape = match self.known.get(&(id, matrix)) {
            Some(shape) => shape.clone(),
            None if depth > MAX_DEPTH => return Err(too_deep()),
            None => {
                let built = self.build(id, matrix, depth + 1);
                let shape = built.inspect_err(|why| _ = self.failed.insert(id, (depth, why.clone())))?;
                self.known.entry((id, matrix)).insert_entry(shape.into()).get().clone()
            }
        };
        if shape.depth <= MAX_DEPTH { Ok(shape) } else { Err(too_deep()) }
    }

    fn build(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<Shape, Obstacle> {
        let program = self.program;
        let unfit = || format!("a {}", program.source().describe(id));
        // A type has no footprint if one of its parts has none. The parts come first, so that the obstacle names that one.
        let footprint = self.layouts.part_of_member(id, matrix);
        let stride = footprint.and_then(|footprint| footprint.stride).unwrap_or(0);
        let list = |kind, element, length, stride| Form::List(List { kind, element, length, stride });
        let form = match program.module.as_type(id).ok_or_else(unfit)? {
            Type::Vector { component, count } => {
                let component = self.part(component, MatrixLayout::default(), depth)?;
                let step = component.size;
                list(ListKind::Vector, component, Some(count.into()), step)
            }
            Type::Matrix { column, count } => {
                let column = self.part(column, MatrixLayout::default(), depth)?;
                match &column.form {
                    // The components of a column lie a row apart, and the columns start a component apart.
                    &Form::List(List { ref element, length: Some(rows), .. }) if matrix.is_row_major => {
                        let spread = LayoutRules::Decorated.repeated(element.footprint, rows, Some(stride));
                        let column =
                            Shape::new(list(ListKind::Vector, element.clone(), Some(rows), stride), spread);
                        list(ListKind::Matrix, column.into(), Some(count.into()), element.size)
                    }
                    _ => list(ListKind::Matrix, column, Some(count.into()), stride),
                }
            }
            Type::Array { element, length } => {
                let length =
                    program.constants.scalar(length).ok_or("an array whose length cannot be worked out")?;
                list(ListKind::Array, self.element(element, matrix, depth)?, Some(length), stride)
            }
            Type::RuntimeArray { element } => {
                list(ListKind::Array, self.element(element, matrix, depth)?, None, stride)
            }
            Type::Struct => Form::Struct(self.members(id, depth)?),
            _ => {
                let is_value = |scalar: &Scalar| *scalar == Scalar::Bool || scalar.has_literals();
                Form::Scalar(self.layouts.stored_scalar(id).filter(is_value).ok_or_else(unfit)?)
            }
        };
        Ok(Shape::new(form, footprint.ok_or_else(unfit)?))
    }

    fn element(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<Arc<Shape>, Obstacle> {
        let element = self.part(id, matrix, depth)?;
        if element.tail().is_some() { Err("an array of runtime arrays".into()) } else { Ok(element) }
    }

    fn members(&mut self, id: Id, depth: usize) -> Result<Vec<Member>, Obstacle> {
        let program = self.program;
        let mut members = Vec::<Member>::new();
        let mut names = HashSet::default();
        for (index, member_type) in (0..).zip(program.module.type_parts(id)) {
            if members.last().is_some_and(|last| last.shape.tail().is_some()) {
                return Err("a member after a runtime array".into());
            }
            let layout = self.layouts.members(id).get(index as usize).copied();
            let shape =
                self.part(member_type, layout.map(|layout| layout.matrix).unwrap_or_default(), depth)?;
            let name =
                program.names.of_member(id, index).filter(|&name| names.insert(name)).map(String::from);
            members.push(Member { name, offset: layout.map_or(0, |layout| layout.offset), shape });
        }
        Ok(members)
    }
}
