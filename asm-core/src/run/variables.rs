//! All that the host gives to an entry point: buffers, push constants, arguments and specialization constants.

use std::sync::Arc;

use foldhash::HashMap;

use super::constants::is_specializable;
use super::shape::{OffsetSource, Shapes};
use super::{Api, ListKind, Program, Scalar, Shape};
use crate::diagnostic::{Error, Message};
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::{Decoration, Decorations, Type};
use crate::module::{Instruction, Section};
use crate::number::NumberType;

/// A variable, a parameter or a specialization constant.
#[derive(Clone)]
pub struct Variable {
    pub(super) id: Id,
    /// Its id's name, its `OpName`, its place (`0.1`, `push`, `arg2` or `spec3`), and the `OpName` of its block.
    /// Where two variables have one name, the earlier kind of name counts.
    pub names: [Option<String>; 4],
    /// How it gets to the entry point.
    pub delivery: Delivery,
    /// The shape of one buffer, if it is an array of buffers. Only a variable that is not used can lack one.
    pub shape: Option<Arc<Shape>>,
    /// Whether the entry point mentions it.
    pub is_used: bool,
    /// Whether the entry point may change it for the host to see.
    pub is_writable: bool,
}

/// How a value gets to the entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Delivery {
    SpecConstant,
    Descriptor { set: u32, binding: u32, is_uniform: bool, count: Count },
    PushConstant,
    Argument { position: u32, passing: ArgumentPassing },
}

/// How many buffers a binding has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// It is no array.
    One,
    /// An array of this length.
    Fixed(u64),
    /// A runtime array.
    Runtime,
}

/// How a kernel takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPassing {
    /// As its bytes.
    Value,
    /// As a pointer to a buffer.
    Buffer,
    /// As a pointer to memory of the workgroup, of which the host gives only the size.
    Local,
}

impl Program<'_> {
    /// The scalar specialization constants.
    pub fn spec_constants(&self) -> Vec<Variable> {
        let decorations = Decorations::of(&self.module);
        let mut shapes = Shapes::new(self, &decorations, OffsetSource::Explicit);
        let constants = self.declarations().filter(|it| is_specializable(*it)).filter_map(|it| {
            let shape = shapes.of(it.result_type()?.id).ok()?;
            let mut constant = self.variable(it.result()?, Delivery::SpecConstant);
            constant.names[2] = decorations
                .find(constant.id, "SpecId")
                .and_then(Decoration::value)
                .map(|it| format!("spec{it}"));
            Some(Variable { shape: Some(shape), ..constant })
        });
        constants.collect()
    }

    /// The rest, laid out for the values that the specialization constants have now.
    pub fn variables(&self) -> Result<Vec<Variable>, Error> {
        let decorations = Decorations::of(&self.module);
        let layout =
            if self.entry.api == Api::Vulkan { OffsetSource::Explicit } else { OffsetSource::Natural };
        let mut shapes = Shapes::new(self, &decorations, layout);
        let described: Vec<_> = match self.entry.api {
            Api::Vulkan => {
                let mut writable_blocks = HashMap::default();
                self.declarations()
                    .filter_map(|it| self.resource(it, &decorations, &mut writable_blocks))
                    .collect()
            }
            Api::OpenCl => {
                let parameters = (0..).zip(self.entry.parameters(&self.module));
                parameters.filter_map(|(position, it)| self.argument(position, it, &decorations)).collect()
            }
        };
        let with_shape = |(variable, data_type): (Variable, Option<Id>)| {
            let byte =
                || Ok(Shape::scalar(Scalar::Number(NumberType::Integer { width: 8, signed: false })).into());
            let shape =
                data_type.map_or_else(byte, |it| shapes.of(it)).map(|shape| match variable.delivery {
                    Delivery::Argument { passing: ArgumentPassing::Value, .. } => shape,
                    Delivery::Argument { .. } => run_of(shape),
                    _ if data_type.is_none() => run_of(shape),
                    _ => shape,
                });
            match shape {
                Err(obstacle) if variable.is_used => {
                    let text = format!(
                        "{} cannot be laid out: it holds {obstacle}",
                        self.source().name(variable.id)
                    );
                    let span = self.module.definition(variable.id).map(|it| self.source().result_span(it));
                    Err(self.refuse(span.unwrap_or_default(), Message::new(text)))
                }
                shape => Ok(Variable { shape: shape.ok(), ..variable }),
            }
        };
        described.into_iter().map(with_shape).collect()
    }

    fn declarations(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.module.outline().section(&self.module, Section::Declarations)
    }

    fn variable(&self, id: Id, delivery: Delivery) -> Variable {
        let place = match delivery {
            Delivery::SpecConstant => None,
            Delivery::Descriptor { set, binding, .. } => Some(format!("{set}.{binding}")),
            Delivery::PushConstant => Some("push".into()),
            Delivery::Argument { position, .. } => Some(format!("arg{position}")),
        };
        let names = [self.id_name(id), self.names.of_id(id).map(String::from), place, None];
        Variable { id, names, delivery, shape: None, is_used: true, is_writable: false }
    }

    /// A shader's buffer or push constants, with the type of the block. That of an untyped variable may be missing.
    fn resource(
        &self,
        declaration: Instruction<'_>,
        decorations: &Decorations<'_>,
        writable_blocks: &mut HashMap<Id, bool>,
    ) -> Option<(Variable, Option<Id>)> {
        let (module, id) =
            (&self.module, declaration.result().filter(|_| declaration.opcode().is_variable())?);
        let Type::Pointer { storage_class, pointee } = module.as_type(declaration.result_type()?.id)? else {
            return None;
        };
        let held = pointee.or(declaration.data_type().map(|it| it.id));
        let (block, count) = match held.and_then(|it| module.as_type(it)) {
            Some(Type::Array { element, length }) => {
                (Some(element), self.constants.scalar(length).map_or(Count::Runtime, Count::Fixed))
            }
            Some(Type::RuntimeArray { element }) => (Some(element), Count::Runtime),
            _ => (held, Count::One),
        };
        let is_uniform =
            storage_class != "StorageBuffer" && !block.is_some_and(|it| decorations.has(it, "BufferBlock"));
        let number = |name| decorations.find(id, name).and_then(Decoration::value);
        let delivery = match storage_class {
            "PushConstant" => Delivery::PushConstant,
            "Uniform" | "StorageBuffer" => Delivery::Descriptor {
                set: number("DescriptorSet")?,
                binding: number("Binding")?,
                is_uniform,
                count,
            },
            _ => return None,
        };
        let has_writable_member = |block| {
            *writable_blocks.entry(block).or_insert_with(|| {
                decorations.by_member(block).iter().any(|own| own.iter().all(|it| it.name != "NonWritable"))
            })
        };
        let mut variable = self.variable(id, delivery);
        variable.names[3] = block.and_then(|it| self.names.of_id(it)).map(String::from);
        variable.is_used = self.entry.variables.contains(&id);
        variable.is_writable =
            !is_uniform && !decorations.has(id, "NonWritable") && block.is_none_or(has_writable_member);
        Some((variable, block))
    }

    /// A kernel's argument, with the type of the value, or of each element behind the pointer unless that is opaque.
    fn argument(
        &self,
        position: u32,
        parameter: Instruction<'_>,
        decorations: &Decorations<'_>,
    ) -> Option<(Variable, Option<Id>)> {
        let (module, id, type_id) = (&self.module, parameter.result()?, parameter.result_type()?.id);
        let has_attribute = |name| decorations.on(id).any(|it| it.enumerant() == Some(name));
        let is_data = |&id: &Id| {
            module.definition(id).is_some_and(|it| !matches!(it.opcode(), op::TypeVoid | op::TypeOpaque))
        };
        let (passing, data_type, is_global) = match module.as_type(type_id)? {
            Type::Pointer { storage_class: "Function", pointee } => (ArgumentPassing::Value, pointee, false),
            Type::Pointer { storage_class: "Workgroup", pointee } => (ArgumentPassing::Local, pointee, false),
            Type::Pointer { storage_class, pointee } => {
                (ArgumentPassing::Buffer, pointee, storage_class != "UniformConstant")
            }
            _ => (ArgumentPassing::Value, Some(type_id), false),
        };
        let is_writable = is_global && !has_attribute("NoWrite") && !has_attribute("NoReadWrite");
        Some((
            Variable { is_writable, ..self.variable(id, Delivery::Argument { position, passing }) },
            data_type.filter(is_data),
        ))
    }
}

/// What a pointer to the first of many elements leads to.
fn run_of(element: Arc<Shape>) -> Arc<Shape> {
    let stride = element.size;
    Shape::list(ListKind::Array, element, None, stride).into()
}
