//! What the module declares for the host to supply: descriptors, push constants and specialization constants.

use foldhash::{HashMap, HashSet};

use super::{Binding, Block, Facts, ImageType, Pointee, Problem, Reflector, Shape, Shapes, SpecConstant};
use crate::analysis::{Image, Type};
use crate::module::{Instruction, Section};
use spirv_asm_core::compiled_once::sort_by_key;
use spirv_asm_core::grammar::{Decoration, Dim, Enumerant, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_typed::DescriptorKind;

/// Arrays of descriptors, or behind an address, may nest this deep. It also ends the search in a type that contains itself.
const MAX_DIMENSIONS: usize = 64;

/// One descriptor's type, if the variable states it, and how many there are.
struct Descriptors {
    type_id: Option<Id>,
    count: Option<u32>,
    is_array: bool,
}

impl Reflector<'_> {
    pub(super) fn add_resources(&mut self) -> Result<(), Problem> {
        let mut writable_blocks = HashMap::default();
        let mut pointees = HashSet::default();
        for declaration in self.facts.module.section(Section::Declarations) {
            let Some(id) = declaration.result() else { continue };
            if declaration.opcode().is_variable() {
                self.add_variable(declaration, id, &mut writable_blocks);
                self.facts.refuse_too_many_copies(id)?;
            } else if declaration.is_specializable() {
                self.add_spec_constant(id);
            } else if declaration.storage_class() == Some(StorageClass::PhysicalStorageBuffer) {
                self.add_pointee(id, &mut pointees);
                self.facts.refuse_too_many_copies(id)?;
            }
        }
        sort_by_key(&mut self.interface.bindings, |binding| (binding.set, binding.binding));
        Ok(())
    }

    fn add_variable(&mut self, variable: Instruction<'_>, id: Id, writable_blocks: &mut HashMap<Id, bool>) {
        use StorageClass::*;
        match variable.storage_class() {
            Some(PushConstant) => {
                let block = self.block(variable, id, None);
                self.interface.push_constants.push(block);
            }
            Some(ShaderRecordBufferKHR) => {
                let block = self.block(variable, id, None);
                self.interface.shader_records.push(block);
            }
            Some(Input | Output | Private) => {}
            Some(class) if self.facts.decorations.has(id, Decoration::Binding) => {
                match self.binding(variable, class, writable_blocks) {
                    Some(binding) => self.interface.bindings.push(binding),
                    None => {
                        self.leave_out(id, "has a type or a number of descriptors that cannot be worked out")
                    }
                }
            }
            Some(class @ (Uniform | StorageBuffer | UniformConstant)) => {
                let descriptors = self.descriptors(variable).and_then(|descriptors| descriptors.type_id);
                let kind = self.kind(id, class, descriptors);
                if kind != Some(DescriptorKind::Other) {
                    self.leave_out(id, "has no `Binding`");
                }
            }
            _ => {}
        }
    }

    /// A variable without a binding. Only in `Workgroup` memory may it lack offsets. A kernel brings its own `shapes`.
    pub(super) fn block(
        &mut self,
        variable: Instruction<'_>,
        id: Id,
        shapes: Option<&mut Shapes<'_>>,
    ) -> Block {
        let shape = match (self.facts.data_type(variable), shapes) {
            (Some(data), Some(shapes)) => shapes.of(data),
            (Some(data), None) if variable.storage_class() == Some(StorageClass::Workgroup) => {
                self.shapes.of(data)
            }
            (Some(data), None) => self.shapes.of_buffer(data),
            (None, _) => Err("no stated type".into()),
        };
        let shape = self.or_problem(id, shape);
        Block { name: self.name_or_type(id, shape.as_deref()), shape, is_used: false, id }
    }

    /// GLSL leaves the variable of a block without a name if its members are to be global.
    fn name_or_type(&self, variable: Id, shape: Option<&Shape>) -> Option<String> {
        self.facts
            .name(variable)
            .or_else(|| self.facts.name(shape.filter(|shape| shape.name.is_some())?.type_id?))
    }

    /// `writable_blocks` caches for each block whether it has a member that is not `NonWritable`.
    fn binding(
        &mut self,
        variable: Instruction<'_>,
        class: StorageClass,
        writable_blocks: &mut HashMap<Id, bool>,
    ) -> Option<Binding> {
        use DescriptorKind::*;
        let facts = self.facts;
        let id = variable.result()?;
        let Descriptors { type_id, count, is_array } = self.descriptors(variable)?;
        let kind = self.kind(id, class, type_id)?;
        let shape = match (kind, type_id) {
            (UniformBuffer | StorageBuffer, Some(block)) => {
                let shape = self.shapes.of_buffer(block);
                self.or_problem(id, shape)
            }
            (UniformBuffer | StorageBuffer, None) => Some(Shape::runtime_array_of(None)),
            _ => None,
        };
        let is_writable = matches!(kind, StorageBuffer | StorageImage | StorageTexelBuffer | Tensor)
            && !facts.decorations.has(id, Decoration::NonWritable)
            && type_id.is_none_or(|block| {
                *writable_blocks.entry(block).or_insert_with(|| self.has_writable_part(block))
            });
        Some(Binding {
            name: self.name_or_type(id, shape.as_deref()),
            set: facts.decoration(id, Decoration::DescriptorSet).unwrap_or(0),
            binding: facts.decoration(id, Decoration::Binding)?,
            kind,
            count,
            is_array,
            shape,
            image: type_id
                .and_then(|type_id| facts.module.image_type(type_id))
                .map(|image| self.image(id, image)),
            is_used: false,
            is_writable,
            id,
            type_id,
        })
    }

    /// `None` if the variable's type or the length of one of its arrays is not known, or they are too long.
    fn descriptors(&self, variable: Instruction<'_>) -> Option<Descriptors> {
        let module = self.facts.module;
        module.as_pointer(variable.result_type()?.id)?;
        let mut found =
            Descriptors { type_id: self.facts.data_type(variable), count: Some(1), is_array: false };
        for _ in 0..MAX_DIMENSIONS {
            let Some(type_id) = found.type_id else { return Some(found) };
            let (element, count) = match (module.as_type(type_id)?, found.count) {
                (Type::Array { element, length }, Some(outer)) => {
                    (element, Some(outer.checked_mul(self.facts.number(length)?.try_into().ok()?)?))
                }
                (Type::Array { element, .. } | Type::RuntimeArray { element }, _) => (element, None),
                _ => return Some(found),
            };
            found = Descriptors { type_id: Some(element), count, is_array: true };
        }
        None
    }

    /// By "Shader Resource and Descriptor Type Correspondence" in Vulkan's specification. `None` if the type cannot be read.
    fn kind(&self, variable: Id, class: StorageClass, type_id: Option<Id>) -> Option<DescriptorKind> {
        use DescriptorKind::*;
        let Facts { module, decorations, .. } = self.facts;
        let type_id = match (class, type_id) {
            (StorageClass::StorageBuffer, _) => return Some(StorageBuffer),
            (StorageClass::Uniform, Some(block)) if decorations.has(block, Decoration::BufferBlock) => {
                return Some(StorageBuffer);
            }
            (StorageClass::Uniform, _) => return Some(UniformBuffer),
            (StorageClass::UniformConstant | StorageClass::TileAttachmentQCOM, Some(type_id)) => type_id,
            _ => return Some(Other),
        };
        let declared = module.as_type(type_id)?;
        let image = match (declared, module.definition(type_id)?.opcode()) {
            (Type::Image(_) | Type::SampledImage { .. }, _) => module.image_type(type_id)?,
            (Type::Sampler, _) => return Some(Sampler),
            (_, op::TypeAccelerationStructureKHR) => return Some(AccelerationStructure),
            (_, op::TypeTensorARM) => return Some(Tensor),
            _ => return Some(Other),
        };
        Some(match (image.dim, image.sampled == Image::STORAGE) {
            (Dim::SubpassData, _) => InputAttachment,
            (Dim::Buffer, true) => StorageTexelBuffer,
            (Dim::Buffer, false) => UniformTexelBuffer,
            _ if decorations.has(variable, Decoration::WeightTextureQCOM) => SampleWeightImage,
            _ if decorations.has(variable, Decoration::BlockMatchTextureQCOM) => BlockMatchImage,
            _ if matches!(declared, Type::SampledImage { .. }) => CombinedImageSampler,
            (_, true) => StorageImage,
            (_, false) => SampledImage,
        })
    }

    fn has_writable_part(&self, type_id: Id) -> bool {
        let Facts { module, decorations, .. } = self.facts;
        if module.as_type(type_id) != Some(Type::Struct) {
            return true;
        }
        let mut is_read_only = vec![false; module.type_parts(type_id).count()];
        for decoration in
            decorations.on(type_id).filter(|decoration| decoration.kind == Decoration::NonWritable)
        {
            if let Some(member) = decoration.member.and_then(|member| is_read_only.get_mut(member as usize)) {
                *member = true;
            }
        }
        is_read_only.contains(&false)
    }

    fn image(&self, variable: Id, image: Image) -> ImageType {
        ImageType {
            dimension: image.dim.name(),
            format: image.format.name(),
            component: self.facts.module.component_type(image.sampled_type),
            is_arrayed: image.is_arrayed,
            is_multisampled: image.is_multisampled,
            attachment_index: self.facts.decoration(variable, Decoration::InputAttachmentIndex),
        }
    }

    fn add_spec_constant(&mut self, constant: Id) {
        let facts = self.facts;
        let declared = facts.module.type_of(constant).and_then(|type_id| facts.module.as_type(type_id));
        let (Some(Type::Scalar(scalar)), Some(default_bits)) = (declared, facts.number(constant)) else {
            return self.leave_out(constant, "has a type or a default that cannot be read");
        };
        let id = facts.decoration(constant, Decoration::SpecId);
        self.interface.spec_constants.push(SpecConstant {
            name: facts.name(constant),
            id,
            scalar,
            default_bits,
            constant,
        });
    }

    /// `seen` holds the structs that earlier pointer types lead to, alone and with each stride.
    fn add_pointee(&mut self, pointer: Id, seen: &mut HashSet<(Id, Option<u32>)>) {
        let module = self.facts.module;
        let Some((_, Some(mut pointee))) = module.as_pointer(pointer) else { return };
        let mut holder = pointer;
        for _ in 0..MAX_DIMENSIONS {
            let Some(Type::Array { element, .. } | Type::RuntimeArray { element }) = module.as_type(pointee)
            else {
                break;
            };
            (holder, pointee) = (pointee, element);
        }
        let stride = self.facts.decoration(holder, Decoration::ArrayStride);
        if module.as_type(pointee) == Some(Type::Struct) && seen.insert((pointee, stride)) {
            seen.insert((pointee, None));
            let shape = self.shapes.of_buffer(pointee);
            if let Some(shape) = self.or_problem(pointee, shape) {
                self.interface.pointees.push(Pointee { shape, stride, holder });
            }
        }
    }
}
