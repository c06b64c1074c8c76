//! The capabilities for indexing arrays of descriptors. Vulkan requires them, and `spirv-val` does not check them.

use foldhash::HashSet;

use crate::diagnostic::Span;
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::{Decorations, Type};
use crate::module::{Instruction, Module};

/// The capabilities for an index that is no constant, and for one that is also `NonUniform`.
type Capabilities = [&'static str; 2];

macro_rules! capabilities {
    ($descriptor:literal $(, $vendor:literal)?) => {
        [
            concat!($descriptor, "ArrayDynamicIndexing" $(, $vendor)?),
            concat!($descriptor, "ArrayNonUniformIndexing" $(, $vendor)?),
        ]
    };
}

/// Each capability with the access chain that needs it.
pub(super) fn needed(module: &Module) -> Vec<(&'static str, Span)> {
    let chains = Vec::from_iter(module.instructions().filter_map(|chain| DescriptorChain::of(module, chain)));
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
        if is_marked || decorations.has(chain.index, "NonUniform") {
            needed.push((if_non_uniform, span));
        }
    }
    needed
}

/// An access chain that chooses a descriptor from an array, by an index that is no constant.
struct DescriptorChain<'m> {
    instruction: Instruction<'m>,
    index: Id,
    class: &'static str,
    /// The type of the array's elements.
    descriptor: Id,
}

impl<'m> DescriptorChain<'m> {
    fn of(module: &'m Module, instruction: Instruction<'m>) -> Option<Self> {
        let (array, base, index) = match instruction.opcode() {
            op::AccessChain | op::InBoundsAccessChain => {
                let [base, index] = instruction.first_ids()?;
                let Type::Pointer { pointee, .. } = module.as_type(module.type_of(base.id)?)? else {
                    return None;
                };
                (pointee?, base.id, index.id)
            }
            op::UntypedAccessChainKHR | op::UntypedInBoundsAccessChainKHR => {
                let [base_type, base, index] = instruction.first_ids()?;
                (base_type.id, base.id, index.id)
            }
            _ => return None,
        };
        let Type::Pointer { storage_class: class, .. } = module.as_type(module.type_of(base)?)? else {
            return None;
        };
        let (Type::Array { element, .. } | Type::RuntimeArray { element }) = module.as_type(array)? else {
            return None;
        };
        let holds_descriptors = matches!(class, "Uniform" | "StorageBuffer" | "UniformConstant");
        let is_constant = module.definition(index).is_some_and(Instruction::is_constant);
        (holds_descriptors && !is_constant).then_some(Self { instruction, index, class, descriptor: element })
    }

    /// `None` for an array inside a buffer, and for acceleration structures, which need no capability.
    fn capabilities(&self, module: &Module, decorations: &Decorations<'_>) -> Option<Capabilities> {
        let is_block = decorations.has(self.descriptor, "Block");
        if decorations.has(self.descriptor, "BufferBlock") || is_block && self.class == "StorageBuffer" {
            return Some(capabilities!("StorageBuffer"));
        }
        if is_block {
            return Some(capabilities!("UniformBuffer"));
        }
        Some(match module.definition(self.descriptor)?.opcode() {
            op::TypeSampler => capabilities!("SampledImage"),
            op::TypeTensorARM => capabilities!("StorageTensor", "ARM"),
            _ => {
                let image = module.image_type(self.descriptor)?;
                match (image.dim, image.sampled) {
                    ("SubpassData", _) => capabilities!("InputAttachment"),
                    ("Buffer", 2) => capabilities!("StorageTexelBuffer"),
                    ("Buffer", _) => capabilities!("UniformTexelBuffer"),
                    (_, 2) => capabilities!("StorageImage"),
                    _ => capabilities!("SampledImage"),
                }
            }
        })
    }
}

/// The pointers and handles that are `NonUniform`, and those from which one is made. Vulkan wants the decoration
/// only on the last, which for a texture is the sampled image.
fn non_uniform_values(module: &Module, decorations: &Decorations<'_>) -> HashSet<Id> {
    let mut values = HashSet::default();
    for instruction in module.instructions().rev() {
        let Some(result) = instruction.result() else { continue };
        if !values.contains(&result) && !decorations.has(result, "NonUniform") {
            continue;
        }
        values.insert(result);
        let loads_handle = || {
            let result_type = instruction.result_type().and_then(|operand| module.definition(operand.id));
            result_type.is_some_and(|declaration| {
                matches!(
                    declaration.opcode(),
                    op::TypeImage | op::TypeSampler | op::TypeSampledImage | op::TypeTensorARM
                )
            })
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
