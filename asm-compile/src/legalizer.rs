//! Legalizing a binary module. For text, [`Assembler::legalize`](crate::Assembler::legalize) runs the same passes.

use crate::assembly::Assembly;
use crate::load::load_binary;
use crate::options::{CheckOptions, Options, Switch};
use spirv_asm_core::diagnostic::{Check, Error};
use spirv_asm_core::disassemble::{Binary, NotSpirv};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::BlockLayout;

/// Gives a binary module the merge instructions, phis, capabilities, extensions and interfaces that it lacks, and checks it.
///
/// A valid module comes back with the same words. Use a [`Legalizer`] for options and warnings.
///
/// ```
/// let endless = spirv_asm::assemble(
///     r#"OpMemoryModel Logical GLSL450
///     OpEntryPoint Vertex %main "main"
///     %void = OpTypeVoid  %signature = OpTypeFunction %void
///     %main = OpFunction %void None %signature
///     %again = OpLabel
///     OpBranch %again
///     OpFunctionEnd"#,
/// )?;
/// let text = spirv_asm::disassemble(&spirv_asm::legalize(&endless)?)?;
/// assert!(text.contains("OpCapability Shader") && text.contains("OpLoopMerge"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn legalize(words: &[u32]) -> Result<Vec<u32>, Error> {
    Legalizer::new().legalize(words).map(Assembly::into_words)
}

/// Legalizes binary modules, with options.
///
/// ```
/// let words = spirv_asm::assemble(
///     r#"OpMemoryModel Logical GLSL450
///     OpEntryPoint Vertex %main "main"
///     %void = OpTypeVoid  %signature = OpTypeFunction %void
///     %f32 = OpTypeFloat 32  %pointer = OpTypePointer Function %f32
///     %main = OpFunction %void None %signature
///     %entry = OpLabel
///     %unused = OpVariable %pointer Function
///     OpReturn
///     OpFunctionEnd"#,
/// )?;
/// let legalizer = spirv_asm::Legalizer::new().target_env("vulkan1.3".parse()?).promote(true);
/// assert!(!spirv_asm::disassemble(legalizer.legalize(&words)?.words())?.contains("OpVariable"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Legalizer {
    checks: CheckOptions,
    promote: bool,
}

impl Legalizer {
    /// A legalizer that does what [`legalize`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns the `Function` variables that are only loaded and stored into values.
    pub fn promote(self, promote: bool) -> Self {
        Self { promote, ..self }
    }

    /// Names the environment that the module is checked for. The module's version is still that of its header.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.checks.target.env = Some(target_env);
        self
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(mut self, layout: BlockLayout) -> Self {
        self.checks.add_layout(layout);
        self
    }

    /// Turns one check off, unless legalizing relies on it, as on those of ids, blocks and dominance.
    pub fn allow(mut self, check: Check) -> Self {
        self.checks.allowed.push(check);
        self
    }

    /// Legalizes words of either byte order, which diagnostics call `<input>`.
    pub fn legalize(&self, words: &[u32]) -> Result<Assembly, Error> {
        self.legalize_binary("<input>", Binary::from_words(words))
    }

    /// Legalizes the contents of a `.spv` file of either byte order, which diagnostics call `name`.
    pub fn legalize_file(&self, name: &str, bytes: &[u8]) -> Result<Assembly, Error> {
        self.legalize_binary(name, Binary::from_bytes(bytes))
    }

    fn legalize_binary(&self, name: &str, binary: Result<Binary<'_>, NotSpirv>) -> Result<Assembly, Error> {
        let binary = binary.map_err(|error| error.in_file(name))?;
        let mut loaded = load_binary(name, binary, self.options());
        let warnings = loaded.take_warnings()?;
        Ok(loaded.to_assembly(warnings, false))
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = Options { legalizes_binary: true, ..Options::checking(self.checks.clone()) };
        options.set(Switch::Promote, self.promote);
        options
    }
}
