//! The stages from text to a whole module, and the options that choose among them.
//!
//! Without options that need a [`Module`], the parser's words are the result. Otherwise `Assembler::run_passes` has the
//! order of the passes.

mod assembly;
mod options;
mod options_comment;
mod to_edit;
mod to_expand;
mod to_link;
mod to_module;
mod to_run;

pub use assembly::{Assembly, InstructionSource, SourceMap, assembly_target, write_text};
pub use to_edit::InferredModule;
pub use to_link::read_to_link;
pub use to_module::TextModule;

use spirv_asm_check::{check_lossless_header, check_module, check_text_as_encoded};
use spirv_asm_core::binary::{HEADER_WORDS, Header};
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Sources, Strictness};
use spirv_asm_core::grammar::LinkageType;
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::parse::{self, Cause, Detail, Dialect, Ids, Listing, Preamble, refuse_unreadable};
use spirv_asm_core::target::{ChosenVersion, TargetEnv};
use spirv_asm_ir::module::{Instruction, Module, ReadFrom, Section, Source};
use spirv_asm_ir::target::BlockLayout;
use spirv_asm_passes::infer::{infer_module, read_late_cases};
use spirv_asm_passes::place;

use crate::legalize::{RELIED_ON, legalize_text};
use options::{Switch, TextOptions};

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
    options: TextOptions,
    generator: Option<u32>,
    check: bool,
    /// Whether a shader that imports or exports is checked as a part to be linked, and not as what a driver gets.
    checks_parts: bool,
    strictness: Strictness,
    source_map: bool,
    /// Whether to behave as `spirv-as`, for which a lossless header and a `; spvasm:` line are only comments.
    is_reference: bool,
}

impl Assembler {
    /// An assembler that does what [`assemble`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the SPIR-V version. Without it a `; Version: 1.N` comment decides, or else it is 1.6.
    /// Vulkan's rules are checked only for a Vulkan environment.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.options.target = self.options.target.with_env(target_env);
        self
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(mut self, layout: BlockLayout) -> Self {
        self.options.target = self.options.target.with_layout(layout);
        self
    }

    /// Makes `%7` id 7. Other names take the numbers that are left.
    pub fn preserve_numeric_ids(self, preserve_numeric_ids: bool) -> Self {
        self.with(Switch::PreserveNumericIds, preserve_numeric_ids)
    }

    /// Sets the header's generator word.
    pub fn generator(self, word: u32) -> Self {
        Self { generator: Some(word), ..self }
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
    pub fn check(self, check: bool) -> Self {
        let strictness = if check { Strictness::All } else { Strictness::None };
        Self { check, checks_parts: check, strictness, ..self }
    }

    /// Runs every [`Check`]. The findings that are errors already stay so.
    pub fn check_at_least(self, strictness: Strictness) -> Self {
        Self { check: true, strictness: self.strictness.max(strictness), ..self }
    }

    /// Turns one check off.
    pub fn allow(mut self, check: Check) -> Self {
        self.options.allowed.push(check);
        self
    }

    /// Keeps a [`SourceMap`] in the result.
    pub fn source_map(self, source_map: bool) -> Self {
        Self { source_map, ..self }
    }

    /// Assembles one text, which diagnostics call `<input>`.
    pub fn assemble(&self, text: impl AsRef<[u8]>) -> Result<Assembly, Error> {
        self.assemble_files(&[("<input>", text)])
    }

    /// Assembles pairs of a file name and its text, in order, as one module with one set of ids.
    pub fn assemble_files(&self, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Assembly, Error> {
        let files: Vec<_> = files.iter().map(|(name, text)| (name.as_ref(), text.as_ref())).collect();
        self.assemble_named(&files)
    }

    fn assemble_named(&self, files: &[(&str, &[u8])]) -> Result<Assembly, Error> {
        refuse_unreadable(files)?;
        self.assemble_sources(&Sources::new(files)).map(|(assembly, _)| assembly)
    }

    pub fn log(&self) -> Log {
        let legalizes = self.options.legalizes();
        let mut log =
            Log::new(if legalizes { Strictness::All } else { self.strictness }, &self.options.allowed);
        if legalizes {
            for check in RELIED_ON {
                log.deny(check);
            }
        }
        log
    }

    /// Also returns the module, if an option needed one. Without any, the parser's words are the result.
    pub fn assemble_sources(&self, sources: &Sources<'_>) -> Result<(Assembly, Option<Module>), Error> {
        self.with_options_of(sources)?.assemble_as_set(sources)
    }

    /// This assembler with the options of the text's `; spvasm:` lines, where no method has set them.
    pub fn with_options_of(&self, sources: &Sources<'_>) -> Result<Self, Error> {
        let in_text = if self.is_reference {
            TextOptions::default()
        } else {
            let mut log = Log::strict();
            let options = options_comment::read(sources, self.options.target.env.is_some(), &mut log);
            log.finish(sources).map(|_| options)?
        };
        Ok(Self { options: self.options.or(in_text), ..*self })
    }

    fn assemble_as_set(&self, sources: &Sources<'_>) -> Result<(Assembly, Option<Module>), Error> {
        let mut log = self.log();
        let chosen = &self.options;
        let mut preamble = Preamble::read(sources, chosen.target.env, !self.is_reference, &mut log);
        let needs_module = chosen.arranges()
            || self.check
            || chosen.legalizes()
            || self.source_map
            || chosen.has(Switch::DebugNames);
        let detail = if needs_module { Detail::Operands } else { Detail::Words };
        let (listing, ids) = self.parse(sources, &mut preamble, Dialect::Standard, detail, &mut log);

        let mut target = chosen.target;
        let (words, module) = if needs_module {
            let mut module = Module::from_text(listing, &ids, preamble.version);
            let assembler = self.for_module(&module);
            assembler.run_passes(&mut module, &preamble, sources, &ids, &mut log);
            // `spirv-val` would refuse `Linkage` under Vulkan, so it gets a part without that environment.
            target.env.take_if(|env| env.is_vulkan() && assembler.options.target.will_be_linked);
            let header = self.header(&preamble, module.bound());
            (if log.has_errors() { Vec::new() } else { module.encode(header) }, Some(module))
        } else {
            let mut words = listing.words;
            words[..HEADER_WORDS].copy_from_slice(&self.header(&preamble, ids.bound()).words());
            (words, None)
        };
        self.report_root_cause(sources, &mut log);
        let warnings = log.finish(sources)?;
        let source_map = module
            .as_ref()
            .filter(|_| self.source_map)
            .map(|module| SourceMap::new(module, &words, ReadFrom::Text(sources, &ids)));
        let framing = preamble.lossless.unwrap_or_default().framing;
        Ok((Assembly { words, framing, warnings, source_map, target }, module))
    }

    /// This assembler, with `will_be_linked` set if the module has imports or exports and is not meant for a driver.
    /// A library never is. A shader with an unresolved import would fail in a driver, so only [`Self::check`] accepts one.
    fn for_module(&self, module: &Module) -> Self {
        let mut annotations = module.section(Section::Annotations);
        let links = annotations.any(|annotation| annotation.enumerant::<LinkageType>().is_some());
        let is_library = module.section(Section::EntryPoints).next().is_none();
        let mut assembler = self.clone();
        assembler.options.target.will_be_linked |= links && (is_library || self.checks_parts);
        assembler
    }

    fn parse(
        &self,
        sources: &Sources<'_>,
        preamble: &mut Preamble,
        dialect: Dialect,
        detail: Detail,
        log: &mut Log,
    ) -> (Listing, Ids) {
        let chosen = &self.options;
        let mut ids = match &mut preamble.lossless {
            Some(lossless) => {
                Ids::preserving(sources, std::mem::take(&mut lossless.pins), IdNumber(lossless.bound), log)
            }
            None if chosen.has(Switch::PreserveNumericIds) => {
                Ids::preserving(sources, Default::default(), IdNumber(1), log)
            }
            None => Ids::in_order(&sources.text),
        };
        let options =
            self.parse_options(dialect, detail, preamble.lossless.is_none().then_some(preamble.version));
        (parse::parse(sources, options, &mut ids, log), ids)
    }

    fn parse_options(
        &self,
        dialect: Dialect,
        detail: Detail,
        version: Option<ChosenVersion>,
    ) -> parse::ParseOptions {
        parse::ParseOptions {
            dialect,
            detail,
            will_be_placed: self.options.arranges(),
            will_be_legalized: self.options.legalizes(),
            will_be_inferred: self.options.has(Switch::Infer),
            version,
        }
    }

    /// The order of the passes. Arranging and checking go on after a syntax error, so that one run shows every mistake.
    fn run_passes(
        &self,
        module: &mut Module,
        preamble: &Preamble,
        sources: &Sources<'_>,
        ids: &Ids,
        log: &mut Log,
    ) {
        let chosen = &self.options;
        let target = self.options.target;
        let infers = chosen.has(Switch::Infer);
        let renumbers = !ids.preserves_numbers();
        module.may_reassign = chosen.legalizes();
        if infers {
            infer_module(module, sources, ids, target, log);
        } else if chosen.arranges() {
            place::store_initializers(module, place::ContinuedFunction::default());
            place::arrange(module, ReadFrom::Text(sources, ids), log);
        }
        if chosen.legalizes() && !infers {
            read_late_cases(module, sources, ids, log);
        }
        if chosen.arranges() {
            place::fit_interfaces(module, preamble.earliest_version..=preamble.latest_version, log);
            if renumbers {
                if !log.has_errors() {
                    place::refuse_raw_ids(module, log);
                }
                module.renumber();
            }
            // After an error, such as a cycle, the order of the declarations is no mistake of its own.
            if log.has_errors() {
                log.allow(Check::DeclarationOrder);
            }
        }
        if chosen.legalizes() {
            legalize_text(module, ReadFrom::Text(sources, ids), target, chosen.variables(), log);
        } else if self.check {
            let decoded = module.with_raw_words_decoded_around_holes();
            let source = Source::text(decoded.as_ref().unwrap_or(module), sources, ids);
            if check_text_as_encoded(source, decoded.is_some(), log) {
                check_module(source, target, log);
            }
        }
        if let Some(lossless) = preamble.lossless.as_ref().filter(|_| self.check || chosen.legalizes()) {
            let header = self.header(preamble, module.bound());
            check_lossless_header(Source::text(module, sources, ids), header, &lossless.framing, log);
        }
        if chosen.has(Switch::DebugNames) && !log.has_errors() {
            place::add_debug_names(module, &sources.text, ids);
        }
        // Numbering by first mention makes `spirv-as` give the same words for the module's text.
        // An unreadable instruction prevents that, since its raw words may hold id numbers.
        if infers && renumbers && module.instructions().all(Instruction::is_readable) {
            module.renumber();
        }
    }

    /// If the errors have a single cause, such as a text in another language, replaces them with it and returns true.
    pub fn report_root_cause(&self, sources: &Sources<'_>, log: &mut Log) -> bool {
        // Arranging merges two modules, so a second one is the cause only if it redefines an id.
        let wants_one_module = !self.options.arranges() || log.has_error(Code::REDEFINED);
        let cause_in = |file| {
            Cause::other_kind_of_text(&sources.text, file)
                .or_else(|| Cause::second_module(&sources.text, file).filter(|_| wants_one_module))
                .or_else(|| Cause::second_module_to_infer(&sources.text, file))
        };
        let cause = sources.file_spans().filter(|_| log.has_errors()).find_map(cause_in);
        cause.map(|cause| cause.report(log)).is_some()
    }

    /// `bound` is the lowest id bound that the module's ids allow.
    fn header(&self, preamble: &Preamble, bound: u32) -> Header {
        let version = preamble.version.version;
        let absent = Default::default();
        let lossless = preamble.lossless.as_ref().unwrap_or(&absent);
        Header {
            version: lossless.version.filter(|_| self.options.target.env.is_none()).unwrap_or(version),
            generator: self.generator.unwrap_or(lossless.generator),
            bound: if lossless.bound_is_false { lossless.bound } else { bound.max(lossless.bound) },
            schema: lossless.schema,
        }
    }
}

/// Makes every finding an error, for a module that a macro or a build script embeds. That module is meant for a driver, so
/// unlike under [`Assembler::check`] a Vulkan shader may not have an open import.
pub fn checking_to_embed(assembler: Assembler) -> Assembler {
    Assembler { checks_parts: false, ..assembler.check(true) }
}

/// An assembler that behaves as `spirv-as`: it writes that tool's generator word, and reads only the version comment.
pub fn reference_assembler() -> Assembler {
    Assembler { generator: Some(0x0007_0000), is_reference: true, ..Assembler::new() }
}
