//! The capabilities for indexing arrays of descriptors. Vulkan requires them, and `spirv-val` does not check them.

use foldhash::HashSet;

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::StorageClass::{StorageBuffer, Uniform, UniformConstant};
use spirv_asm_core::grammar::{Capability, Decoration, Dim, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Decorations, Instruction, Module, Type};

/// Each capability with the access chain that needs it.
pub(super) fn needed(module: &Module) -> Vec<(Capability, Span)> {
    let chains = collect_vec(module.instructions().filter_map(|chain| DescriptorChain::of(module, chain)));
    if chains.is_empty() {
        return Vec::new();
    }
    let decorations = Decorations::of(module);
    let non_uniform = non_uniform_values(module, &decorations);
    let mut needed = Vec::new();
    for chain in chains {
        let Some([if_dynamic, if_non_uniform]) = chain.capabilities(module, &decorations) else { continue };
        let span = chain.instruction.span();
        needed.push((if_dynamic, span));
        let is_marked = chain.instruction.result().is_some_and(|result| non_uniform.contains(&result));
        if is_marked || decorations.has(chain.index, Decoration::NonUniform) {
            needed.push((if_non_uniform, span));
        }
    }
    needed
}

/// An access chain that chooses a descriptor from an array, by an index that is no constant.
struct DescriptorChain<'m> {
    instruction: Instruction<'m>,
    index: Id,
    class: StorageClass,
    /// The type of the array's elements.
    descriptor: Id,
}

impl<'m> DescriptorChain<'m> {
    fn of(module: &'m Module, instruction: Instruction<'m>) -> Option<Self> {
        let (base_type, [base, index]) = match instruction.opcode() {
            op::AccessChain | op::InBoundsAccessChain => (None, instruction.first_ids()?),
            op::UntypedAccessChainKHR | op::UntypedInBoundsAccessChainKHR => {
                let [base_type, base, index] = instruction.first_ids()?;
                (Some(base_type.id), [base, index])
            }
            _ => return None,
        };
        let (class, pointee) = module.as_pointer(module.type_of(base.id)?)?;
        let array = base_type.or(pointee)?;
        let index = index.id;
        let (Type::Array { element, .. } | Type::RuntimeArray { element }) = module.as_type(array)? else {
            return None;
        };
        let holds_descriptors = matches!(class, Uniform | StorageBuffer | UniformConstant);
        let is_constant = module.definition(index).is_some_and(Instruction::is_constant);
        (holds_descriptors && !is_constant).then_some(Self { instruction, index, class, descriptor: element })
    }

    /// The capabilities for an index that is no constant, and for one that is also `NonUniform`.
    /// `None` for an array inside a buffer, and for acceleration structures, which need no capability.
    #[rustfmt::skip]
    fn capabilities(&self, module: &Module, decorations: &Decorations<'_>) -> Option<[Capability; 2]> {
        use Capability::*;
        let is_block = decorations.has(self.descriptor, Decoration::Block);
        let is_storage = decorations.has(self.descriptor, Decoration::BufferBlock) || is_block && self.class == StorageBuffer;
        let opcode = module.definition(self.descriptor).map(Instruction::opcode);
        let image = module.image_type(self.descriptor).map(|image| (image.dim, image.sampled));
        Some(match (opcode, image) {
            _ if is_storage => [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing],
            _ if is_block => [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing],
            (Some(op::TypeTensorARM), _) => [StorageTensorArrayDynamicIndexingARM, StorageTensorArrayNonUniformIndexingARM],
            (_, Some((Dim::SubpassData, _))) => [InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing],
            (_, Some((Dim::Buffer, 2))) => [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing],
            (_, Some((Dim::Buffer, _))) => [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing],
            (_, Some((_, 2))) => [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing],
            (Some(op::TypeSampler), _) | (_, Some(_)) => [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing],
            _ => return None,
        })
    }
}

/// The pointers and handles that are `NonUniform`, and those that they are derived from. Vulkan wants the
/// decoration only on the last value of such a series, which for a texture is the sampled image.
fn non_uniform_values(module: &Module, decorations: &Decorations<'_>) -> HashSet<Id> {
    let mut values = HashSet::default();
    for instruction in module.instructions().rev() {
        let Some(result) = instruction.result() else { continue };
        if !values.contains(&result) && !decorations.has(result, Decoration::NonUniform) {
            continue;
        }
        values.insert(result);
        let loads_handle = || {
            let result_type = instruction.result_type().and_then(|operand| module.definition(operand.id));
            let opcode = result_type.map(Instruction::opcode);
            matches!(opcode, Some(op::TypeImage | op::TypeSampler | op::TypeSampledImage | op::TypeTensorARM))
        };
        let sources = match instruction.opcode() {
            op::Load if !loads_handle() => 0,
            op::Load | op::AccessChain | op::InBoundsAccessChain | op::CopyObject | op::Image => 1,
            op::ImageTexelPointer => 1,
            op::SampledImage | op::UntypedAccessChainKHR | op::UntypedInBoundsAccessChainKHR => 2,
            _ => 0,
        };
        values.extend(instruction.id_arguments().take(sources).map(|operand| operand.id));
    }
    values
}
