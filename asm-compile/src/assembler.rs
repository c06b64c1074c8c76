//! Assembling text, with options. Unless one of them needs a module, the parser's words are the result.

use crate::assembly::Assembly;
use crate::load::{Including, load_text};
use crate::options::{Linkage, Options, Switch};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Error, Strictness};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::BlockLayout;

/// Assembles SPIR-V text into the words that `spirv-as` gives, with a generator word of 0.
///
/// Use an [`Assembler`] for options, warnings and checks.
///
/// ```
/// let words = spirv_asm::assemble("OpCapability Shader")?;
/// assert_eq!(words[5..], [0x0002_0011, 1]);
///
/// let error = spirv_asm::assemble("OpCapability Shadr").unwrap_err();
/// assert_eq!(error.diagnostics()[0].replacement(), Some("Shader"));
/// # Ok::<(), spirv_asm::Error>(())
/// ```
pub fn assemble(text: impl AsRef<[u8]>) -> Result<Vec<u32>, Error> {
    Assembler::new().assemble(text).map(Assembly::into_words)
}

/// Assembles text, with options.
///
/// A `; spvasm: FLAGS` comment in a text sets the options that no method has set.
///
/// ```
/// use spirv_asm::{Assembler, Check};
///
/// let assembler = Assembler::new().target_env("vulkan1.2".parse()?).check(true).allow(Check::MemoryModel);
/// let error = assembler.assemble_files(&[("short.spvasm", "%u16 = OpTypeInt 16 0")]).unwrap_err();
/// assert_eq!(error.diagnostics()[0].help(), Some("add `OpCapability Int16`"));
/// # Ok::<(), spirv_asm::UnknownName>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Assembler {
    options: Options,
    source_map: bool,
}

impl Assembler {
    /// An assembler that does what [`assemble`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the SPIR-V version. Without it a `; Version: 1.N` comment decides, or else it is 1.6.
    /// Vulkan's rules are checked only for a Vulkan environment.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.options.checks.target.env = Some(target_env);
        self
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(mut self, layout: BlockLayout) -> Self {
        self.options.checks.add_layout(layout);
        self
    }

    /// Makes `%7` id 7. Other names take the numbers that are left.
    pub fn preserve_numeric_ids(self, preserve_numeric_ids: bool) -> Self {
        self.with(Switch::PreserveNumericIds, preserve_numeric_ids)
    }

    /// Sets the header's generator word.
    pub fn generator(mut self, word: u32) -> Self {
        self.options.generator = Some(word);
        self
    }

    /// Moves each instruction to its section, sorts declarations before their uses, merges equal
    /// ones, and lets scope and memory-semantics names stand for their constants.
    pub fn arrange(self, arrange: bool) -> Self {
        self.with(Switch::Arrange, arrange)
    }

    /// Lets a function assign an id many times, and adds the merge instructions, phis, capabilities,
    /// extensions and interfaces that the module lacks. Every [`Check`] runs, and each finding is an error.
    pub fn legalize(self, legalize: bool) -> Self {
        self.with(Switch::Legalize, legalize)
    }

    /// Legalizes, and also turns the `Function` variables that are only loaded and stored into values.
    pub fn promote(self, promote: bool) -> Self {
        self.with(Switch::Promote, promote)
    }

    /// Adds what the text leaves out: the types, constants and built-ins that its names spell, result types
    /// written `_`, constants for numbers, labels, the preamble, and the layout of buffers. It also arranges and legalizes.
    ///
    /// ```
    /// let text = r#"OpEntryPoint Vertex %main "main"
    ///     %main = OpFunction %void None _
    ///             OpStore %gl_PointSize 4
    ///             OpReturn
    ///             OpFunctionEnd"#;
    /// let assembly = spirv_asm::Assembler::new().infer(true).assemble(text)?;
    /// assert!(spirv_asm::disassemble(assembly.words())?.contains("%float_4 = OpConstant %float 4"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn infer(self, infer: bool) -> Self {
        self.with(Switch::Infer, infer)
    }

    fn with(mut self, switch: Switch, is_on: bool) -> Self {
        self.options.set(switch, is_on);
        self
    }

    /// Adds an `OpName` for each id that has a name in the text and no `OpName`.
    pub fn debug_names(self, debug_names: bool) -> Self {
        self.with(Switch::DebugNames, debug_names)
    }

    /// Runs every [`Check`] and makes each finding an error. Otherwise only ids that are undefined
    /// or defined twice are looked for, and they are warnings. A [`Checker`](crate::Checker) checks binaries.
    ///
    /// A text that imports or exports is checked as a part to be linked, so it may have `Linkage` under Vulkan.
    pub fn check(mut self, check: bool) -> Self {
        self.options.strictness = if check { Strictness::All } else { Strictness::None };
        self.options.linkage = if check { Linkage::Anywhere } else { Linkage::InLibraries };
        self
    }

    /// Turns one check off.
    pub fn allow(mut self, check: Check) -> Self {
        self.options.checks.allowed.push(check);
        self
    }

    /// Keeps a [`SourceMap`](crate::SourceMap) in the result.
    pub fn source_map(self, source_map: bool) -> Self {
        Self { source_map, ..self }
    }

    /// Assembles one text, which diagnostics call `<input>`.
    pub fn assemble(&self, text: impl AsRef<[u8]>) -> Result<Assembly, Error> {
        self.assemble_files(&[("<input>", text)])
    }

    /// Assembles pairs of a file name and its text, in order, as one module with one set of ids.
    ///
    /// If a name is the path of a file, its text may have a `; spvasm: --include PATH` line, which reads another file of the same project.
    pub fn assemble_files(&self, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Assembly, Error> {
        self.assemble_named(&collect_vec(files.iter().map(|(name, text)| (name.as_ref(), text.as_ref()))))
    }

    fn assemble_named(&self, files: &[(&str, &[u8])]) -> Result<Assembly, Error> {
        let (sources, options) = self.options.read_texts(files)?;
        if !options.has_passes() && !options.has_checks() && !self.source_map {
            let mut log = options.text_log();
            let binary = options.plain().assemble(&sources, &mut log);
            return Ok(Assembly::of_binary(binary, log.finish(&sources)?, options.checks.target));
        }
        let mut loaded = load_text(sources, options);
        let warnings = loaded.take_warnings()?;
        // `spirv-val` would refuse `Linkage` under Vulkan, so it gets a part without that environment.
        let target = &mut loaded.options.checks.target;
        target.env.take_if(|env| env.is_vulkan() && target.will_be_linked);
        Ok(loaded.to_assembly(warnings, self.source_map))
    }
}

impl Options {
    /// The options that the methods of an assembler have set.
    pub fn of(assembler: &Assembler) -> Self {
        assembler.options.clone()
    }
}

/// Says where the assembler finds the files to include, and adds some.
pub fn including(mut assembler: Assembler, including: Including) -> Assembler {
    assembler.options.including = including;
    assembler
}

/// Makes every finding an error, for a module that a macro or a build script embeds. That module is meant for a driver, so
/// unlike under [`Assembler::check`] a Vulkan shader may not have an open import.
pub fn checking_to_embed(assembler: Assembler) -> Assembler {
    let mut assembler = assembler.check(true);
    assembler.options.linkage = Linkage::InLibraries;
    assembler
}

/// An assembler that behaves as `spirv-as`: it writes that tool's generator word, and reads only the version comment.
pub fn reference_assembler() -> Assembler {
    let options = Options { generator: Some(0x0007_0000), ignores_our_comments: true, ..Options::default() };
    Assembler { options, source_map: false }
}
