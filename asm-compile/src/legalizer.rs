//! Legalizing a binary module. For text, [`Assembler::legalize`](crate::Assembler::legalize) runs the same passes.

use crate::assemble::Assembly;
use crate::legalize::{RELIED_ON, legalize_module};
use spirv_asm_check::check_encoding;
use spirv_asm_core::binary::Header;
use spirv_asm_core::diagnostic::{Check, Error, Log, Remarked, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile, NotSpirv};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::module::{Module, ReadFrom};
use spirv_asm_ir::target::{BlockLayout, Target};
use spirv_asm_passes::legalize::Variables;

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
    target: Target,
    allowed: Vec<Check>,
    variables: Variables,
}

impl Legalizer {
    /// A legalizer that does what [`legalize`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns the `Function` variables that are only loaded and stored into values.
    pub fn promote(self, promote: bool) -> Self {
        Self { variables: if promote { Variables::Promote } else { Variables::Keep }, ..self }
    }

    /// Names the environment that the module is checked for. The module's version is still that of its header.
    pub fn target_env(self, target_env: TargetEnv) -> Self {
        Self { target: self.target.with_env(target_env), ..self }
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(self, layout: BlockLayout) -> Self {
        Self { target: self.target.with_layout(layout), ..self }
    }

    /// Turns one check off, unless legalizing relies on it, as on those of ids, blocks and dominance.
    pub fn allow(mut self, check: Check) -> Self {
        self.allowed.push(check);
        self
    }

    /// Legalizes words of either byte order, which diagnostics call `<input>`.
    pub fn legalize(&self, words: &[u32]) -> Result<Assembly, Error> {
        self.legalize_binary("<input>", Binary::from_words(words), &|_| None)
    }

    /// Legalizes the contents of a `.spv` file of either byte order, which diagnostics call `name`.
    pub fn legalize_file(&self, name: &str, bytes: &[u8]) -> Result<Assembly, Error> {
        self.legalize_binary(name, Binary::from_bytes(bytes), &|_| None)
    }

    pub fn chosen_env(&self) -> Option<TargetEnv> {
        self.target.env
    }

    /// `remark` takes an instruction's line number, and may return text to add to the labels on that instruction.
    pub fn legalize_binary(
        &self,
        name: &str,
        binary: Result<Binary<'_>, NotSpirv>,
        remark: &dyn Fn(usize) -> Option<String>,
    ) -> Result<Assembly, Error> {
        let binary = binary.map_err(|error| error.in_file(name))?;
        let mut module = Module::from_binary_in_any_block_order(&binary);
        let file = BinaryFile::new(name, &binary.words);
        let input = ReadFrom::Binary(&file);
        let mut log = Log::new(Strictness::All, &self.allowed);
        for check in RELIED_ON {
            log.deny(check);
        }
        module.may_reassign = true;
        if check_encoding(input.source(&module), &binary, self.target, &mut log) {
            legalize_module(&mut module, input, self.target, self.variables, &mut log);
        }
        let warnings = log.finish(&Remarked { input: &file, remark })?;
        let header = binary.header();
        let bound = header.bound.max(module.bound());
        let words = module.encode(Header { bound, ..header });
        Ok(Assembly::of_binary(words, binary.framing.clone(), warnings, self.target))
    }
}
