//! Builds the [`Shape`] of a type. Every offset, stride and size comes from [`TypeLayouts`].

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{Facts, Form, List, ListKind, Member, Shape};
use crate::analysis::Type;
use crate::layout::{LayoutRules, MAX_DEPTH, MatrixLayout, TypeLayouts};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Decoration, Role};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// Why a type has no shape. It completes "it holds ...".
pub type Obstacle = String;

pub struct Shapes<'f> {
    facts: &'f Facts<'f>,
    layouts: TypeLayouts<'f>,
    known: HashMap<(Id, MatrixLayout), Arc<Shape>>,
    /// The types that have no shape, each with the least depth at which it was tried. It may have one at a lesser depth.
    failed: HashMap<Id, (usize, Obstacle)>,
}

impl<'f> Shapes<'f> {
    pub fn new(facts: &'f Facts<'f>, rules: LayoutRules) -> Self {
        let layouts =
            TypeLayouts::of(facts.module, &facts.decorations, rules, &|length| facts.number(length));
        Self { facts, layouts, known: HashMap::with_capacity(14), failed: HashMap::default() }
    }

    pub fn of(&mut self, type_id: Id) -> Result<Arc<Shape>, Obstacle> {
        self.part(type_id, MatrixLayout::default(), 0)
    }

    /// The shape of memory that a shader shares with the host. No offset or stride of that may be guessed.
    pub fn of_buffer(&mut self, type_id: Id) -> Result<Arc<Shape>, Obstacle> {
        let shape = self.of(type_id)?;
        if shape.is_decorated {
            Ok(shape)
        } else {
            Err("a type without its `Offset`, `ArrayStride` or `MatrixStride`".into())
        }
    }

    fn part(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<Arc<Shape>, Obstacle> {
        if let Some((_, obstacle)) = self.failed.get(&id).filter(|&&(tried_at, _)| tried_at <= depth) {
            return Err(obstacle.clone());
        }
        let too_deep = || format!("types that nest more than {MAX_DEPTH} deep");
        let matrix = if self.layouts.holds_matrix(id) { matrix } else { MatrixLayout::default() };
        let shape = match self.known.get(&(id, matrix)) {
            Some(shape) => shape.clone(),
            None if depth > MAX_DEPTH => return Err(too_deep()),
            None => {
                let built = self.build(id, matrix, depth + 1);
                let shape =
                    Arc::new(built.inspect_err(|why| _ = self.failed.insert(id, (depth, why.clone())))?);
                self.known.insert((id, matrix), shape.clone());
                shape
            }
        };
        if shape.depth <= MAX_DEPTH { Ok(shape) } else { Err(too_deep()) }
    }

    fn build(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<Shape, Obstacle> {
        let facts = self.facts;
        let unfit = || format!("a {}", facts.source.describe(id));
        // A type has no footprint if one of its parts has none. The parts come first, so that the obstacle names that one.
        let footprint = self.layouts.part_of_member(id, matrix);
        let stride = footprint.and_then(|footprint| footprint.stride).unwrap_or(0);
        let declared =
            facts.module.as_long_vector(id).or_else(|| facts.module.as_type(id)).ok_or_else(unfit)?;
        let mut name = None;
        let mut is_decorated = true;
        let form = match declared {
            Type::Vector { component, count } => {
                let component = self.part(component, MatrixLayout::default(), depth)?;
                let step = component.size;
                Form::List(List::new(ListKind::Vector, component, Some(count.into()), step))
            }
            Type::Matrix { column, count } => {
                is_decorated = matrix.has_stride;
                let column = self.part(column, MatrixLayout::default(), depth)?;
                Form::List(columns(column, count, stride, matrix.is_row_major))
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                is_decorated = facts.decorations.has(id, Decoration::ArrayStride);
                let element = self.part(element, matrix, depth)?;
                Form::List(self.array(declared, element, stride)?)
            }
            Type::Struct => {
                name = facts.name(id);
                is_decorated = self.layouts.members(id).iter().all(|member| member.has_offset);
                Form::Struct(self.members(id, depth)?)
            }
            _ => {
                if let Type::Pointer { pointee: Some(pointee), .. } = declared
                    && facts.module.as_type(pointee) == Some(Type::Struct)
                {
                    name = facts.name(pointee);
                }
                let is_value = |scalar: &Scalar| *scalar == Scalar::Bool || scalar.has_literals();
                Form::Scalar(self.layouts.stored_scalar(id).filter(is_value).ok_or_else(unfit)?)
            }
        };
        let shape = Shape::new(form, footprint.ok_or_else(unfit)?);
        let is_address = matches!(declared, Type::Pointer { .. });
        Ok(Shape {
            name,
            is_address,
            type_id: Some(id),
            is_decorated: is_decorated && shape.is_decorated,
            ..shape
        })
    }

    fn array(&self, declared: Type, element: Arc<Shape>, stride: u64) -> Result<List, Obstacle> {
        if element.tail().is_some() {
            return Err("an array of runtime arrays".into());
        }
        let mut array = List::new(ListKind::Array, element, None, stride);
        if let Type::Array { length, .. } = declared {
            array.length =
                Some(self.facts.number(length).ok_or("an array whose length cannot be worked out")?);
            let constant = self.facts.module.definition(length);
            array.is_specializable = constant.is_some_and(|constant| constant.has_role(Role::SpecConstant));
        }
        Ok(array)
    }

    fn members(&mut self, id: Id, depth: usize) -> Result<Vec<Member>, Obstacle> {
        let Facts { module, names, .. } = *self.facts;
        let types = collect_vec(module.type_parts(id));
        let mut members = Vec::<Member>::with_capacity(types.len());
        for name in names.of_members(module, id, types.len()) {
            if members.last().is_some_and(|last| last.shape.tail().is_some()) {
                return Err("a member after a runtime array".into());
            }
            let layout = self.layouts.members(id).get(members.len()).copied();
            let matrix = layout.map(|layout| layout.matrix).unwrap_or_default();
            let shape = self.part(types[members.len()], matrix, depth)?;
            members.push(Member { name, offset: layout.map_or(0, |layout| layout.offset), shape });
        }
        Ok(members)
    }
}

/// A matrix whose columns, or rows, are `stride` apart.
fn columns(column: Arc<Shape>, count: u32, stride: u64, is_row_major: bool) -> List {
    let matrix = |column, stride| List::new(ListKind::Matrix, column, Some(count.into()), stride);
    match &column.form {
        &Form::List(List { ref element, length: Some(rows), .. }) if is_row_major => {
            let spread = LayoutRules::Decorated.repeated(element.footprint, rows, Some(stride));
            let components = List::new(ListKind::Vector, element.clone(), Some(rows), stride);
            matrix(Shape::new(Form::List(components), spread).into(), element.size)
        }
        _ => matrix(column, stride),
    }
}
