//! Checking a binary module. For text, [`Assembler::check`](crate::Assembler::check) runs the same checks.

use crate::load::load_binary;
use crate::options::{CheckOptions, Options};
use spirv_asm_core::diagnostic::{Check, Diagnostic, Error, Report};
use spirv_asm_core::disassemble::{Binary, NotSpirv};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::BlockLayout;

/// Runs every [`Check`] on a binary module of either byte order.
///
/// A finding shows its instruction as text, and its offset. Use a [`Checker`] for options and warnings.
///
/// ```
/// let words = spirv_asm::assemble("OpCapability Shader  OpMemoryModel Logical GLSL450  %t = OpTypeInt 16 0")?;
/// let error = spirv_asm::check(&words).unwrap_err();
/// let finding = &error.diagnostics()[0];
/// assert_eq!(finding.help(), Some("add `OpCapability Int16`"));
/// assert_eq!(finding.location().instruction(), Some("%ushort = OpTypeInt 16 0"));
/// assert_eq!(finding.location().instruction_offset(), Some(40));
/// # Ok::<(), spirv_asm::Error>(())
/// ```
pub fn check(words: &[u32]) -> Result<(), Error> {
    Checker::new().check(words).map(drop)
}

/// Checks binary modules, with options.
///
/// ```
/// use spirv_asm::{Check, Checker};
///
/// let words = spirv_asm::assemble("; Version: 1.5\nOpCapability Shader")?;
/// let checker = Checker::new().allow(Check::MemoryModel);
/// assert!(checker.clone().target_env("vulkan1.2".parse()?).check(&words).is_ok());
/// assert!(checker.target_env("vulkan1.1".parse()?).check(&words).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checker {
    checks: CheckOptions,
}

impl Checker {
    /// A checker that does what [`check`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the environment that the module is for. The module's version is still that of its header.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.checks.target.env = Some(target_env);
        self
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(mut self, layout: BlockLayout) -> Self {
        self.checks.add_layout(layout);
        self
    }

    /// Turns one check off.
    pub fn allow(mut self, check: Check) -> Self {
        self.checks.allowed.push(check);
        self
    }

    /// Checks words of either byte order, which diagnostics call `<input>`.
    pub fn check(&self, words: &[u32]) -> Result<Checked, Error> {
        self.check_binary("<input>", Binary::from_words(words))
    }

    /// Checks the contents of a `.spv` file of either byte order, which diagnostics call `name`.
    pub fn check_file(&self, name: &str, bytes: &[u8]) -> Result<Checked, Error> {
        self.check_binary(name, Binary::from_bytes(bytes))
    }

    fn check_binary(&self, name: &str, binary: Result<Binary<'_>, NotSpirv>) -> Result<Checked, Error> {
        let binary = binary.map_err(|error| error.in_file(name))?;
        load_binary(name, binary, self.options()).take_warnings().map(Checked)
    }

    pub(crate) fn options(&self) -> Options {
        Options::checking(self.checks.clone())
    }
}

/// What a [`Checker`] has to say of a module in which it found no error.
#[derive(Clone, Debug)]
pub struct Checked(pub(crate) Report);

impl Checked {
    /// The first 100 warnings, in the order of the module.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// How many more warnings there were.
    pub fn omitted_warnings(&self) -> usize {
        self.0.omitted
    }
}
