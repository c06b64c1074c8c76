//! All that the host gives to an entry point: buffers, push constants, arguments and specialization constants.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::shape::Shapes;
use super::{Api, Program, Shape};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::{Decoration, FunctionParameterAttribute, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Instruction, LayoutRules, Section, Type};

/// A variable, a parameter or a specialization constant.
#[derive(Clone)]
pub struct Variable {
    pub(super) id: Id,
    /// Its id's name, its `OpName`, its slot (`0.1`, `push`, `arg2` or `spec3`), and the `OpName` of its block.
    /// Where two variables have one name, the earlier kind of name counts.
    pub names: [Option<String>; 4],
    pub delivery: Delivery,
    /// The shape of one buffer, if it is an array of buffers. Only a variable that is not used can lack one.
    pub shape: Option<Arc<Shape>>,
    /// Whether the entry point mentions it.
    pub is_used: bool,
    /// Whether the entry point may change it for the host to see.
    pub is_writable: bool,
}

/// How a value gets to the entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    SpecConstant,
    Descriptor { set: u32, binding: u32, is_uniform: bool, count: Count },
    PushConstant,
    Argument { position: u32, passing: ArgumentPassing },
}

impl Delivery {
    /// `None` unless it is a kernel's argument.
    pub(crate) fn passing(self) -> Option<ArgumentPassing> {
        if let Self::Argument { passing, .. } = self { Some(passing) } else { None }
    }
}

/// How many buffers a binding has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Count {
    /// It is no array.
    One,
    /// An array of this length.
    Fixed(u64),
    /// A runtime array.
    Runtime,
}

/// How a kernel takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentPassing {
    /// As its bytes.
    Value,
    /// As a pointer to a buffer.
    Buffer,
    /// As a pointer to memory of the workgroup, of which the host gives only the size.
    Local,
}

/// A variable that has no shape yet, and the type of its data.
type Unshaped = (Variable, Option<Id>);

impl Program {
    /// The scalar specialization constants.
    pub fn spec_constants(&self) -> Vec<Variable> {
        let decorations = self.module.decorations();
        let mut shapes = Shapes::new(self, &decorations, LayoutRules::Decorated);
        let describe = |constant: Instruction<'_>| {
            let shape = shapes.of(constant.result_type()?.id).ok()?;
            let mut variable = self.variable(constant.result()?, Delivery::SpecConstant);
            let spec_id =
                decorations.find(variable.id, Decoration::SpecId).and_then(AppliedDecoration::value);
            variable.names[2] = spec_id.map(|spec_id| format!("spec{spec_id}"));
            Some(Variable { shape: Some(shape), ..variable })
        };
        let constants = self.section(Section::Declarations).filter(|constant| constant.is_specializable());
        constants.filter_map(describe).collect()
    }

    /// The other inputs, laid out for the current values of the specialization constants.
    pub fn variables(&self) -> Result<Vec<Variable>, Error> {
        let decorations = self.module.decorations();
        let mut described = Vec::new();
        let rules = if self.entry.api == Api::Vulkan {
            let mut writable_blocks = HashMap::default();
            for declaration in self.section(Section::Declarations) {
                described.extend(self.resource(declaration, &mut writable_blocks));
            }
            LayoutRules::Decorated
        } else {
            for (position, parameter) in (0..).zip(self.entry.parameters(&self.module)) {
                described.extend(self.argument(position, parameter));
            }
            LayoutRules::OpenCl
        };
        let mut shapes = Shapes::new(self, &decorations, rules);
        let mut variables = Vec::new();
        for (variable, data_type) in described {
            let shape = data_type.map_or_else(|| Ok(Shape::byte().into()), |id| shapes.of(id));
            if variable.is_used
                && let Err(obstacle) = &shape
            {
                let source = self.source();
                let text = format!("{} cannot be laid out: it holds {obstacle}", source.name(variable.id));
                let span =
                    self.module.definition(variable.id).map(|definition| source.result_span(definition));
                return Err(self.refuse(span.unwrap_or_default(), Message::new(text)));
            }
            let is_array = match variable.delivery {
                Delivery::Argument { passing, .. } => passing != ArgumentPassing::Value,
                _ => data_type.is_none(),
            };
            let shape =
                shape.ok().map(|shape| if is_array { Shape::runtime_array_of(shape).into() } else { shape });
            variables.push(Variable { shape, ..variable });
        }
        Ok(variables)
    }

    fn variable(&self, id: Id, delivery: Delivery) -> Variable {
        let slot = match delivery {
            Delivery::SpecConstant => None,
            Delivery::Descriptor { set, binding, .. } => Some(format!("{set}.{binding}")),
            Delivery::PushConstant => Some("push".into()),
            Delivery::Argument { position, .. } => Some(format!("arg{position}")),
        };
        let names = [self.id_name(id), self.names.of_id(id).map(String::from), slot, None];
        Variable { id, names, delivery, shape: None, is_used: true, is_writable: false }
    }

    /// A shader's buffer or push constants, with the type of the block. That of an untyped variable may be missing.
    /// `writable` caches for each block whether it has a writable member.
    fn resource(&self, declaration: Instruction<'_>, writable: &mut HashMap<Id, bool>) -> Option<Unshaped> {
        let module = &self.module;
        let decorations = module.decorations();
        let id = declaration.result().filter(|_| declaration.opcode().is_variable())?;
        let (storage_class, pointee) = module.as_pointer(declaration.result_type()?.id)?;
        let data_type = pointee.or(declaration.data_type().map(|operand| operand.id));
        let (block, count) = match data_type.and_then(|id| module.as_type(id)) {
            Some(Type::Array { element, length }) => {
                (Some(element), self.constants.scalar(length).map_or(Count::Runtime, Count::Fixed))
            }
            Some(Type::RuntimeArray { element }) => (Some(element), Count::Runtime),
            _ => (data_type, Count::One),
        };
        let is_uniform = storage_class != StorageClass::StorageBuffer
            && !block.is_some_and(|block| decorations.has(block, Decoration::BufferBlock));
        let number = |kind| decorations.find(id, kind).and_then(AppliedDecoration::value);
        let delivery = match storage_class {
            StorageClass::PushConstant => Delivery::PushConstant,
            StorageClass::Uniform | StorageClass::StorageBuffer => Delivery::Descriptor {
                set: number(Decoration::DescriptorSet)?,
                binding: number(Decoration::Binding)?,
                is_uniform,
                count,
            },
            _ => return None,
        };
        let has_writable_member = |block| {
            *writable.entry(block).or_insert_with(|| {
                let is_read_only =
                    |decoration: &AppliedDecoration<'_>| decoration.kind == Decoration::NonWritable;
                decorations.by_member(block).iter().any(|member| !member.iter().any(is_read_only))
            })
        };
        let mut variable = self.variable(id, delivery);
        variable.names[3] = block.and_then(|block| self.names.of_id(block)).map(String::from);
        variable.is_used = self.entry.variables.contains(&id);
        variable.is_writable = !is_uniform
            && !decorations.has(id, Decoration::NonWritable)
            && block.is_none_or(has_writable_member);
        Some((variable, block))
    }

    /// A kernel's argument, with the type of the value, or of each element behind the pointer unless that is opaque.
    fn argument(&self, position: u32, parameter: Instruction<'_>) -> Option<Unshaped> {
        use FunctionParameterAttribute::{NoReadWrite, NoWrite};
        let module = &self.module;
        let id = parameter.result()?;
        let type_id = parameter.result_type()?.id;
        let forbids_writes =
            |decoration: AppliedDecoration<'_>| matches!(decoration.enumerant(), Some(NoWrite | NoReadWrite));
        let is_opaque = |id| {
            module.definition(id).is_none_or(|data| matches!(data.opcode(), op::TypeVoid | op::TypeOpaque))
        };
        let (class, data_type) = match module.as_type(type_id)? {
            Type::Pointer { storage_class, pointee } => (Some(storage_class), pointee),
            _ => (None, Some(type_id)),
        };
        let passing = match class {
            None | Some(StorageClass::Function) => ArgumentPassing::Value,
            Some(StorageClass::Workgroup) => ArgumentPassing::Local,
            Some(_) => ArgumentPassing::Buffer,
        };
        let mut variable = self.variable(id, Delivery::Argument { position, passing });
        variable.is_writable = passing == ArgumentPassing::Buffer
            && class != Some(StorageClass::UniformConstant)
            && !module.decorations().on(id).any(forbids_writes);
        Some((variable, data_type.filter(|&id| !is_opaque(id))))
    }
}
