//! All that the host gives to an entry point: buffers, push constants, arguments and specialization constants.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Api, Program, Shape, unsupported};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_core::id::Id;
use spirv_asm_ir::reflect::{Binding, Passing, Shapes, SpecConstant};
use spirv_asm_ir::{Instruction, LayoutRules};
use spirv_asm_typed::{DescriptorKind, Destination};

/// A variable, a parameter, a specialization constant, or a buffer that only the host names.
#[derive(Clone)]
pub struct Variable {
    /// `None` if the module does not declare it.
    pub(super) id: Option<Id>,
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
    /// The size of its struct in a typed module, where that can differ from its shape's.
    padded_size: Option<u64>,
}

impl Variable {
    /// A buffer that no variable of a module stands for.
    pub(crate) fn unbound(name: &str, shape: Arc<Shape>, is_writable: bool) -> Self {
        let names = [Some(name.into()), None, None, None];
        let delivery = Delivery::Unbound;
        Self { id: None, names, delivery, shape: Some(shape), is_used: true, is_writable, padded_size: None }
    }

    /// The `SpecId` of a specialization constant.
    pub(crate) fn spec_id(&self) -> Option<u32> {
        self.names[2].as_ref()?.strip_prefix("spec")?.parse().ok()
    }

    /// Whether it is laid out as the Rust type with this digest is.
    pub(crate) fn has_layout(&self, digest: u64) -> bool {
        self.shape.as_ref().is_some_and(|shape| shape.digest() == digest)
    }

    /// Whether a typed module's struct of `size` bytes can be its value.
    pub(crate) fn fits_typed(&self, size: usize) -> bool {
        let size = size as u64;
        self.shape.as_ref().is_some_and(|shape| match shape.tail() {
            _ if size < shape.size => false,
            Some(tail) => (size - tail.offset).checked_rem(tail.array.stride) == Some(0),
            None => size == shape.size || Some(size) == self.padded_size,
        })
    }
}

/// How a value gets to the entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    SpecConstant,
    Descriptor {
        set: u32,
        binding: u32,
        is_uniform: bool,
        count: Count,
    },
    PushConstant,
    Argument {
        position: u32,
        passing: ArgumentPassing,
    },
    /// By its address, or by a binding that a script makes.
    Unbound,
}

impl Delivery {
    /// How many buffers it takes.
    pub(crate) fn count(self) -> Count {
        if let Self::Descriptor { count, .. } = self { count } else { Count::One }
    }

    /// Whether it is memory that an entry point could change for the host to see, whatever its decorations say.
    pub(crate) fn is_storage(self) -> bool {
        matches!(self, Self::Descriptor { is_uniform: false, .. } | Self::Unbound)
            || self.passing() == Some(ArgumentPassing::Buffer)
    }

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

/// The name of a slot: `0.1`, `push`, `arg2` or `spec3`.
pub(crate) fn slot_name(destination: Destination) -> String {
    match destination {
        Destination::Binding { set, binding } => format!("{set}.{binding}"),
        Destination::Argument { position } => format!("arg{position}"),
        Destination::SpecConstant { id } => format!("spec{id}"),
        _ => "push".into(),
    }
}

impl Program {
    /// The scalar specialization constants.
    pub fn spec_constants(&self) -> Vec<Variable> {
        let facts = self.facts();
        let mut shapes = Shapes::new(&facts, LayoutRules::Decorated);
        let describe = |&SpecConstant { id, constant, .. }: &SpecConstant| {
            let shape = shapes.of(self.module.type_of(constant)?).ok()?;
            let slot = id.map(|id| Destination::SpecConstant { id });
            Some(self.variable(constant, Delivery::SpecConstant, slot, Some(&shape)))
        };
        self.interface.spec_constants.iter().filter_map(describe).collect()
    }

    /// The other inputs in the order of their declarations, laid out for the current values of the specialization constants.
    pub fn variables(&self) -> Result<Vec<Variable>, Error> {
        let mut variables = if self.entry.api == Api::Vulkan { self.resources() } else { self.arguments() };
        variables
            .sort_by_key(|variable| self.module.first_definition(variable.id?).map(Instruction::position));
        let listed = HashMap::from_iter(variables.iter().map(|variable| (variable.id, variable.is_used)));
        let used = HashSet::from_iter(self.entry.variables.iter().map(|used| used.id));
        // Reflection leaves out a resource whose binding or count it does not know.
        let is_needed = |id| {
            let class = self.module.definition(id).and_then(Instruction::storage_class);
            let is_buffer = matches!(class, Some(StorageClass::Uniform | StorageClass::StorageBuffer));
            listed.get(&Some(id)).copied().unwrap_or(is_buffer && used.contains(&id))
        };
        match self.interface.problems.iter().find(|problem| is_needed(problem.subject)) {
            Some(problem) => Err(unsupported(&self.module, problem.span, Message::new(&problem.text))),
            None => Ok(variables),
        }
    }

    fn variable(
        &self,
        id: Id,
        delivery: Delivery,
        slot: Option<Destination>,
        shape: Option<&Arc<Shape>>,
    ) -> Variable {
        let names = [self.id_name(id), self.debug_name(id), slot.map(slot_name), None];
        let shape = shape.cloned();
        Variable {
            id: Some(id),
            names,
            delivery,
            shape,
            is_used: true,
            is_writable: false,
            padded_size: None,
        }
    }

    /// A shader's buffers and push constants.
    fn resources(&self) -> Vec<Variable> {
        let mut variables =
            Vec::from_iter(self.interface.bindings.iter().filter_map(|binding| self.buffer(binding)));
        for block in &self.interface.push_constants {
            let slot = Some(Destination::PushConstants);
            let mut variable = self.variable(block.id, Delivery::PushConstant, slot, block.shape.as_ref());
            variable.names[3] = block.shape.as_ref().and_then(|shape| self.debug_name(shape.type_id?));
            variables.push(Variable { is_used: block.is_used, ..variable });
        }
        self.add_padded_sizes(&mut variables);
        variables
    }

    /// A typed module pads a struct to the stride of an address that leads to it, and push constants to whole words.
    fn add_padded_sizes(&self, variables: &mut [Variable]) {
        let mut strides = HashMap::default();
        for pointee in &self.interface.pointees {
            if let Some(stride) = pointee.stride {
                strides.entry(pointee.shape.type_id).or_insert(u64::from(stride));
            }
        }
        let blocks = self.interface.push_constants.iter();
        let pushed = HashSet::from_iter(blocks.filter_map(|block| Some(block.shape.as_ref()?.type_id)));
        for variable in variables {
            let Some(shape) = &variable.shape else { continue };
            let least = strides.get(&shape.type_id).map_or(shape.size, |&stride| stride.max(shape.size));
            let multiple = if pushed.contains(&shape.type_id) { 4 } else { 1 };
            variable.padded_size = least.checked_next_multiple_of(multiple);
        }
    }

    fn buffer(&self, reflected: &Binding) -> Option<Variable> {
        let Binding { set, binding, is_used, is_writable, .. } = *reflected;
        let is_uniform = match reflected.kind {
            DescriptorKind::UniformBuffer => true,
            DescriptorKind::StorageBuffer => false,
            _ => return None,
        };
        let count = match reflected.count {
            _ if !reflected.is_array => Count::One,
            Some(count) => Count::Fixed(count.into()),
            None => Count::Runtime,
        };
        let delivery = Delivery::Descriptor { set, binding, is_uniform, count };
        let slot = Some(Destination::Binding { set, binding });
        let mut variable = self.variable(reflected.id, delivery, slot, reflected.shape.as_ref());
        variable.names[3] = reflected.type_id.and_then(|block| self.debug_name(block));
        Some(Variable { is_used, is_writable, ..variable })
    }

    fn arguments(&self) -> Vec<Variable> {
        let mut variables = Vec::new();
        for (position, argument) in (0..).zip(&self.reflected_entry().arguments) {
            let passing = match argument.passing {
                Passing::Buffer => ArgumentPassing::Buffer,
                Passing::Local => ArgumentPassing::Local,
                _ => ArgumentPassing::Value,
            };
            let delivery = Delivery::Argument { position, passing };
            let slot = Some(Destination::Argument { position });
            let variable = self.variable(argument.id, delivery, slot, argument.shape.as_ref());
            variables.push(Variable { is_writable: argument.is_writable, ..variable });
        }
        variables
    }
}
