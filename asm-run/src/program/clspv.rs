//! The push constants in which a module from clspv expects the sizes of its dispatch.

use super::Program;
use spirv_asm_core::grammar::ClspvReflection;
use spirv_asm_ir::Instruction;

impl Program {
    /// The offset and the bytes of each such push constant. The module gives the offsets, so they may lie outside its block.
    ///
    /// A run has one region, which starts at the origin. So the push constants that hold an offset stay zero, and are not listed.
    pub(crate) fn size_push_constants(&self, groups: [u32; 3], local: [u32; 3]) -> Vec<(u64, Vec<u8>)> {
        let global = std::array::from_fn(|axis| groups[axis].saturating_mul(local[axis]));
        let declared_by = |instruction: Instruction<'_>| {
            let sizes = match instruction.extended()? {
                ClspvReflection::PushConstantGlobalSize => global,
                ClspvReflection::PushConstantNumWorkgroups => groups,
                ClspvReflection::PushConstantEnqueuedLocalSize => local,
                _ => return None,
            };
            let [offset, size] = instruction.first_ids()?;
            let size = usize::try_from(self.constants.scalar(size.id)?).unwrap_or(usize::MAX);
            let bytes = sizes.into_iter().flat_map(u32::to_le_bytes).take(size);
            Some((self.constants.scalar(offset.id)?, bytes.collect()))
        };
        self.module.instructions().filter_map(declared_by).collect()
    }
}
