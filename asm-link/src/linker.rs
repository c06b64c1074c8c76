//! The options of linking, and the functions that link files or words.

use super::inputs::{InputContents, LinkInputs};
use super::{LinkOptions, link_module};
use spirv_asm_compile::{Assembly, CheckOptions, Loaded, Options};
use spirv_asm_core::binary::{Framing, Header, MAX_INPUT_BYTES};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Message};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::parse::too_large;
use spirv_asm_core::target::{TargetEnv, Version};
use spirv_asm_ir::{BlockLayout, Input};

/// Joins binary modules into one, in which each import is the export of its name.
///
/// Use a [`Linker`] for options, warnings and text.
///
/// ```
/// let start = "OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450";
/// let types = "%void = OpTypeVoid  %signature = OpTypeFunction %void";
/// let shader = spirv_asm::assemble(format!(
///     r#"{start}  OpEntryPoint Vertex %main "main"  OpDecorate %work LinkageAttributes "work" Import  {types}
///     %work = OpFunction %void None %signature  OpFunctionEnd
///     %main = OpFunction %void None %signature
///     %entry = OpLabel  %call = OpFunctionCall %void %work  OpReturn  OpFunctionEnd"#
/// ))?;
/// let library = spirv_asm::assemble(format!(
///     r#"{start}  OpDecorate %work LinkageAttributes "work" Export  {types}
///     %work = OpFunction %void None %signature  %entry = OpLabel  OpReturn  OpFunctionEnd"#
/// ))?;
/// let linked = spirv_asm::link(&[&shader, &library])?;
/// assert!(!spirv_asm::disassemble(&linked)?.contains("Linkage"));
///
/// let error = spirv_asm::link(&[&shader]).unwrap_err();
/// assert_eq!(error.diagnostics()[0].code(), "unresolved_import");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn link(modules: &[impl AsRef<[u32]>]) -> Result<Vec<u32>, Error> {
    Linker::new().link(modules).map(Assembly::into_words)
}

/// Links binaries and texts, with options.
///
/// ```
/// let library = r#"; spvasm: --infer
///     OpDecorate %twice LinkageAttributes "twice" Export
///     %twice = OpFunction %float None _
///         %x = OpFunctionParameter %float
///       %sum = OpFAdd _ %x %x
///              OpReturnValue %sum
///              OpFunctionEnd"#;
/// let linked = spirv_asm::Linker::new().create_library(true).link_files(&[("twice.spvasm", library)])?;
/// assert!(spirv_asm::disassemble(linked.words())?.contains(r#"LinkageAttributes "twice" Export"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Linker {
    pub(super) options: LinkOptions,
    pub(super) checks: CheckOptions,
    source_map: bool,
    generator: u32,
}

impl Linker {
    /// A linker that does what [`link`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the exports, so that the result can be linked again.
    pub fn create_library(mut self, create_library: bool) -> Self {
        self.options.create_library = create_library;
        self
    }

    /// Keeps the imports that nothing exports. Otherwise each is an error.
    pub fn allow_partial_linkage(mut self, allow_partial_linkage: bool) -> Self {
        self.options.allow_partial_linkage = allow_partial_linkage;
        self
    }

    /// Lets a parameter point to another type in an import than in its export, and casts the arguments.
    pub fn allow_pointer_mismatch(mut self, allow_pointer_mismatch: bool) -> Self {
        self.options.allow_pointer_mismatch = allow_pointer_mismatch;
        self
    }

    /// Gives the result the highest SPIR-V version among the inputs. Otherwise they must all have the same.
    pub fn use_highest_version(mut self, use_highest_version: bool) -> Self {
        self.options.use_highest_version = use_highest_version;
        self
    }

    /// Keeps only what the entry points and the kept exports reach.
    pub fn prune(mut self, prune: bool) -> Self {
        self.options.prune = prune;
        self
    }

    /// Names the environment that the result is checked for. It also chooses the version of a text that states none.
    pub fn target_env(mut self, target_env: TargetEnv) -> Self {
        self.checks.target.env = Some(target_env);
        self
    }

    /// Loosens Vulkan's rules for offsets and strides. Each call adds to the earlier ones.
    pub fn block_layout(mut self, layout: BlockLayout) -> Self {
        self.checks.add_layout(layout);
        self
    }

    /// Turns one check off, unless linking relies on it, as on those of ids.
    pub fn allow(mut self, check: Check) -> Self {
        self.checks.allowed.push(check);
        self
    }

    /// Keeps a [`SourceMap`](spirv_asm_compile::SourceMap) in the result. It has the names of the texts, and ranges in texts and binaries.
    pub fn source_map(self, source_map: bool) -> Self {
        Self { source_map, ..self }
    }

    /// Links words of either byte order, which diagnostics call `<input 1>`, `<input 2>` and so on.
    pub fn link(&self, modules: &[impl AsRef<[u32]>]) -> Result<Assembly, Error> {
        self.link_words(&collect_vec(modules.iter().map(AsRef::as_ref)))
    }

    /// Links pairs of a file name and its contents, which are a binary or a text.
    /// Each text has ids of its own, and its own `; spvasm:` line.
    pub fn link_files(&self, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Assembly, Error> {
        let files = collect_vec(files.iter().map(|(name, bytes)| (name.as_ref(), bytes.as_ref())));
        self.link_contents(contents_of(&files)?)
    }

    fn link_words(&self, modules: &[&[u32]]) -> Result<Assembly, Error> {
        let names = collect_vec((1..=modules.len()).map(|position| format!("<input {position}>")));
        let named = || names.iter().map(String::as_str).zip(modules);
        refuse_too_much(&mut named().map(|(name, words)| (name, size_of_val(*words))))?;
        let read = |(name, &words)| (name, InputContents::Binary(Binary::from_words(words)));
        self.link_contents(collect_vec(named().map(read)))
    }

    fn link_contents(&self, files: Vec<(&str, InputContents<'_>)>) -> Result<Assembly, Error> {
        let (mut linked, _) = self.load(files)?;
        let warnings = linked.take_warnings()?;
        Ok(linked.to_assembly(warnings, self.source_map))
    }

    /// The linked module, whose log has only warnings, and the highest version that an input states.
    fn load<'a>(&self, files: Vec<(&str, InputContents<'a>)>) -> Result<(Loaded<'a>, Version), Error> {
        if files.is_empty() {
            return Err(Error::about_file("<input>", Code::LINK, Message::new("there is no module to link")));
        }
        let mut log = Log::strict();
        let (inputs, joined) = LinkInputs::read(files, self, &mut log);
        let linked = link_module(joined, &inputs, &mut log);
        let stated_version = inputs.highest_stated_version();
        let input = Input::Parts(inputs.parts);
        let module = match linked {
            Ok(module) if !log.has_errors() => module,
            _ => return Err(log.into_error(&input.borrowed())),
        };
        let version = module.version.version;
        let header = Header { version, generator: self.generator, bound: module.bound(), schema: 0 };
        let options = Options { included: inputs.included, ..Options::checking(inputs.checks) };
        let framing = Framing::default();
        Ok((Loaded { module, input, options, log, header, framing, is_unreadable: false }, stated_version))
    }
}

/// Links and prunes, and also returns the highest version that an input states. The module has had only the checks that
/// linking may make it fail, and its log has only warnings.
pub fn link_to_run<'a>(
    files: &[(&'a str, &'a [u8])],
    checks: CheckOptions,
) -> Result<(Loaded<'a>, Version), Error> {
    Linker { checks, ..Linker::new() }.prune(true).use_highest_version(true).load(contents_of(files)?)
}

fn contents_of<'a>(files: &[(&'a str, &'a [u8])]) -> Result<Vec<(&'a str, InputContents<'a>)>, Error> {
    refuse_too_much(&mut files.iter().map(|&(name, bytes)| (name, bytes.len())))?;
    let read = |bytes| match holds_binary(bytes) {
        true => InputContents::Binary(Binary::from_bytes(bytes)),
        false => InputContents::Text(bytes),
    };
    Ok(collect_vec(files.iter().map(|&(name, bytes)| (name, read(bytes)))))
}

fn refuse_too_much(sizes: &mut dyn Iterator<Item = (&str, usize)>) -> Result<(), Error> {
    let mut bytes_left = MAX_INPUT_BYTES;
    for (name, size) in sizes {
        bytes_left = bytes_left.checked_sub(size).ok_or_else(|| too_large(name))?;
    }
    Ok(())
}

/// A linker that writes `spirv-link`'s generator number into its modules.
pub fn reference_linker() -> Linker {
    Linker { generator: 0x0011_0000, ..Linker::new() }
}
