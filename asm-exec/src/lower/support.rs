//! What the executor lacks, and the modes that hold for a whole entry point.

use super::Lack;
use crate::launch::{
    DEFAULT_SUBGROUP_SIZE, Launch, MAX_SUBGROUP_SIZE, MAX_WORKGROUP_SIZE, full_subgroup_size,
};
use crate::math::rounding::FloatType;
use spirv_asm_core::grammar::{
    AddressingModel, Capability, Decoration, Enumerant, ExecutionMode, ExecutionModel, FPRoundingMode,
    GlslStd450, Opcode, op,
};
use spirv_asm_core::number::FloatFormat;
use spirv_asm_ir::{AppliedDecoration, Instruction, Section};

/// A vendor's capability may change what ordinary instructions mean, so only those in [`KNOWN_OF_VENDORS`] are taken.
const VENDORS: [&str; 9] = ["ALTERA", "AMD", "AMDX", "ARM", "HUAWEI", "INTEL", "NV", "QCOM", "VALVE"];

/// They add only hints.
const KNOWN_OF_VENDORS: [Capability; 3] = [
    Capability::UnstructuredLoopControlsINTEL,
    Capability::MemoryAccessAliasingINTEL,
    Capability::KernelAttributesINTEL,
];

/// Whether it is one of the instructions of other stages, or of images or named barriers, which are known to be lacking.
pub fn is_lacking(opcode: Opcode) -> bool {
    const FAMILIES: [&str; 5] = ["OpImage", "OpRayQuery", "OpDPd", "OpFwidth", "OpEmit"];
    FAMILIES.iter().any(|family| opcode.to_string().starts_with(family))
        || matches!(
            opcode,
            op::ConstantSampler
                | op::SampledImage
                | op::EndStreamPrimitive
                | op::NamedBarrierInitialize
                | op::MemoryNamedBarrier
                | op::SetMeshOutputsEXT
                | op::IsHelperInvocationEXT
                | op::TraceRayKHR
                | op::ReportIntersectionKHR
                | op::ExecuteCallableKHR
        )
}

/// The same for GLSL.std.450. `IMix` is only reserved.
pub fn is_lacking_glsl(instruction: GlslStd450) -> bool {
    use GlslStd450::*;
    matches!(instruction, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset | IMix)
}

pub(super) struct Modes {
    pub is_kernel: bool,
    pub address_width: u32,
    pub subgroup_size: u32,
    /// Whether a decoration makes some memory volatile.
    pub has_volatile: bool,
    /// The widths of the floats that round toward zero, and of those that flush denormals.
    truncating: Vec<u32>,
    flushing: Vec<u32>,
}

impl Modes {
    pub fn of(launch: Launch<'_>) -> Result<Self, Lack> {
        let module = launch.module;
        let entry = module.get(launch.entry_point);
        let lack =
            |what: String, instruction: Instruction<'_>| Err(Lack { what, instruction: instruction.handle });
        let is_kernel = match entry.enumerant() {
            Some(ExecutionModel::Kernel) => true,
            Some(ExecutionModel::GLCompute) => false,
            _ => return lack("a stage other than `GLCompute` and `Kernel`".into(), entry),
        };
        let mut default_size = DEFAULT_SUBGROUP_SIZE;
        for declaration in module.section(Section::Capabilities) {
            if declaration.enumerant() == Some(Capability::CooperativeMatrixKHR) {
                default_size = full_subgroup_size(launch.local);
            }
            if let Some(capability) = declaration.enumerant::<Capability>()
                && VENDORS.iter().any(|vendor| capability.name().ends_with(vendor))
                && !KNOWN_OF_VENDORS.contains(&capability)
            {
                return lack(format!("the capability `{capability}`"), declaration);
            }
        }
        let mut annotations = module.section(Section::Annotations).filter_map(AppliedDecoration::given_by);
        let mut modes = Self {
            is_kernel,
            address_width: if module.addressing_model() == Some(AddressingModel::Physical32) {
                32
            } else {
                64
            },
            subgroup_size: launch.subgroup_size.unwrap_or(default_size),
            has_volatile: annotations.any(|decoration| decoration.kind == Decoration::Volatile),
            truncating: Vec::new(),
            flushing: Vec::new(),
        };
        let function = entry.entry_function().map(|function| function.id);
        for declaration in module.section(Section::ExecutionModes) {
            if declaration.mode_function().map(|function| function.id) == function
                && let Err(what) = modes.apply(declaration, launch)
            {
                return lack(what, declaration);
            }
        }
        let size = modes.subgroup_size;
        if !size.is_power_of_two() || size > MAX_SUBGROUP_SIZE {
            return lack(
                format!(
                    "subgroups of {size} invocations, as its sizes are the powers of two up to {MAX_SUBGROUP_SIZE}"
                ),
                entry,
            );
        }
        match workgroup_size(launch) {
            size if size > MAX_WORKGROUP_SIZE.into() => lack(
                format!("a workgroup of {size} invocations, which is past its limit of {MAX_WORKGROUP_SIZE}"),
                entry,
            ),
            _ => Ok(modes),
        }
    }

    fn apply(&mut self, declaration: Instruction<'_>, launch: Launch<'_>) -> Result<(), String> {
        use ExecutionMode::*;
        let Some(mode) = declaration.enumerant() else { return Err("an unknown execution mode".into()) };
        let number = declaration.integers().next().map_or(0, |number| number.word());
        match mode {
            RoundingModeRTZ => self.truncating.push(number),
            DenormFlushToZero => self.flushing.push(number),
            SubgroupSize => match launch.subgroup_size {
                Some(asked) if asked != number => {
                    return Err(format!(
                        "subgroups of {asked} invocations in a kernel that requires {number}"
                    ));
                }
                _ => self.subgroup_size = number,
            },
            // The executor keeps these promises in any case, or they are hints.
            LocalSize
            | LocalSizeId
            | LocalSizeHint
            | LocalSizeHintId
            | VecTypeHint
            | ContractionOff
            | DenormPreserve
            | SignedZeroInfNanPreserve
            | RoundingModeRTE
            | SubgroupUniformControlFlowKHR
            | MaximallyReconvergesKHR
            | FPFastMathDefault
            | Shader64BitIndexingEXT
            | ArithmeticPoisonKHR
            | MaxWorkgroupSizeINTEL
            | MaxWorkDimINTEL
            | NoGlobalOffsetINTEL => {}
            _ => return Err(format!("the execution mode `{mode}`")),
        }
        Ok(())
    }

    /// The modes hold only for the formats of IEEE 754.
    pub fn float(&self, format: FloatFormat) -> FloatType {
        let is_ieee = matches!(format, FloatFormat::F16 | FloatFormat::F32 | FloatFormat::F64);
        let has = |widths: &[u32]| is_ieee && widths.contains(&format.width());
        let rounding = if has(&self.truncating) { FPRoundingMode::RTZ } else { FPRoundingMode::RTE };
        FloatType { format, rounding, flushes: has(&self.flushing) }
    }
}

pub(super) fn workgroup_size(launch: Launch<'_>) -> u64 {
    launch.local.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
