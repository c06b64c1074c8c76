//! Reflection for a user: loads a module, and gives its interface.

use std::sync::OnceLock;

use crate::assembler::Assembler;
use crate::load::{Loaded, load, load_binary};
use crate::options::{CheckOptions, Options};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Diagnostic, Error, Log, Message, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::binary::{MAGIC, MAX_INPUT_BYTES};
use spirv_asm_core::grammar::{Capability, Enumerant};
use spirv_asm_ir::reflect::requirements::declared_needs;
use spirv_asm_ir::reflect::{
    Binding, Block, DeviceFeature, EntryPoint, Facts, Function, Interface, Pointee, Problem, SpecConstant,
    entry_point_features, excerpt, functions, module_features,
};
use spirv_asm_ir::{DebugNames, Decorations, Features, Instruction, Module, Section, Source};

/// What diagnostics call words that come from no file.
const UNNAMED: &str = "<input>";

/// Gives the interface of a binary module of either byte order.
///
/// It fails if the module is cut short or its interface is damaged. It does not [`check`](crate::check) that the module is valid.
pub fn reflect(words: &[u32]) -> Result<Reflection, Error> {
    if let Some(interface) = interface_of_excerpt(words) {
        return Ok(Reflection { interface, warnings: Vec::new(), details: OnceLock::new(), words: words.to_vec() });
    }
    let mut loaded = load_words(words)?;
    loaded.take_warnings()?;
    let source = loaded.source();
    let names = DebugNames::of(source.module);
    Reflection::of(&loaded, &Facts::new(source, Decorations::of(source.module), &names), words.to_vec())
}

/// As [`reflect`], for the contents of a binary or a text, which diagnostics call `name`.
///
/// A text is read under its own `; spvasm:` line. Where it has no `OpName`, its `%name` counts.
pub fn reflect_file(name: &str, contents: impl AsRef<[u8]>) -> Result<Reflection, Error> {
    reflect_with(&Assembler::new(), name, contents.as_ref())
}

/// As [`reflect_file`], with the options of `assembler` for a text.
pub fn reflect_with(assembler: &Assembler, name: &str, contents: &[u8]) -> Result<Reflection, Error> {
    let mut loaded =
        load(name, contents, &Options { strictness: Strictness::Linking, ..Options::of(assembler) })?;
    loaded.take_warnings()?;
    loaded.decode_raw_words();
    let source = loaded.source();
    let names = DebugNames::of(source.module);
    let facts = Facts::new(source, Decorations::of(source.module), &names);
    let reflection = Reflection::of(&loaded, &facts, Vec::new())?;
    // A text's names are not among its words, so the details cannot wait.
    Ok(Reflection { details: Details::of(&facts).into(), ..reflection })
}

/// `None` if there is anything to report, which only the whole module can locate.
fn interface_of_excerpt(words: &[u32]) -> Option<Interface> {
    let excerpt = excerpt(words.starts_with(&[MAGIC]).then_some(words)?)?;
    let file = BinaryFile::new(UNNAMED, &excerpt);
    let module = Module::from_binary(&file.binary);
    let is_whole = size_of_val(words) <= MAX_INPUT_BYTES && module.version.version.is_known();
    if !is_whole || module.decode_errors().next().is_some() || module.has_id_defined_twice() {
        return None;
    }
    let names = DebugNames::of(&module);
    let facts = Facts::new(Source::binary(&module, &file), Decorations::of(&module), &names);
    Interface::of(&facts, None).ok().filter(|interface| interface.problems.is_empty())
}

fn load_words(words: &[u32]) -> Result<Loaded<'_>, Error> {
    let binary = Binary::from_words(words).map_err(|error| error.in_file(UNNAMED))?;
    Ok(load_binary(UNNAMED, binary, Options { strictness: Strictness::Linking, ..Options::default() }))
}

/// The interface of a module: what the host gives it, and what each entry point uses and needs.
#[derive(Clone)]
pub struct Reflection {
    interface: Interface,
    warnings: Vec<Diagnostic>,
    details: OnceLock<Details>,
    /// The module, unless the details have been there from the start.
    words: Vec<u32>,
}

/// What takes a look at every instruction, and so is worked out only when it is asked for.
#[derive(Clone)]
struct Details {
    functions: Vec<Function>,
    capabilities: Vec<&'static str>,
    extensions: Vec<String>,
    /// What every shader of the module needs.
    features: Vec<DeviceFeature>,
}

impl Reflection {
    fn of(loaded: &Loaded<'_>, facts: &Facts<'_>, words: Vec<u32>) -> Result<Self, Error> {
        let input = loaded.input.borrowed();
        let mut interface =
            Interface::of(facts, None).map_err(|problem| log_of_errors(vec![problem]).into_error(&input))?;
        let mut log = Log::strict();
        for Problem { span, text, .. } in interface.problems.drain(..) {
            log.warning(Code::REFLECT, span, || Message::new(text));
        }
        Ok(Self { interface, warnings: log.finish(&input)?.diagnostics, details: OnceLock::new(), words })
    }

    /// The entry points, in their declared order.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.interface.entry_points
    }

    /// Every variable that has a binding, used or not, by set and binding.
    pub fn bindings(&self) -> &[Binding] {
        &self.interface.bindings
    }

    /// The blocks of push constants. An entry point uses at most one.
    pub fn push_constants(&self) -> &[Block] {
        &self.interface.push_constants
    }

    /// The blocks that ray tracing shaders read from their shader binding table.
    pub fn shader_records(&self) -> &[Block] {
        &self.interface.shader_records
    }

    /// The structs behind buffer addresses.
    pub fn pointees(&self) -> &[Pointee] {
        &self.interface.pointees
    }

    /// The scalar specialization constants, in their declared order.
    pub fn spec_constants(&self) -> &[SpecConstant] {
        &self.interface.spec_constants
    }

    /// What is left out because it cannot be worked out, such as a buffer without offsets or without a binding. At most 100 are kept.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Every function with its size and its callees, in their declared order.
    pub fn functions(&self) -> &[Function] {
        &self.details().functions
    }

    /// The capabilities that the module declares.
    pub fn capabilities(&self) -> &[&'static str] {
        &self.details().capabilities
    }

    /// The extensions that the module declares.
    pub fn extensions(&self) -> &[String] {
        &self.details().extensions
    }

    /// What a device must have, beyond Vulkan 1.0, to run one of the [`Self::entry_points`]. It is empty for a kernel.
    pub fn device_features(&self, entry_point: &EntryPoint) -> Vec<DeviceFeature> {
        if entry_point.stage == spirv_asm_typed::Stage::Kernel {
            return Vec::new();
        }
        let mut features = self.details().features.clone();
        features.append(&mut entry_point_features(entry_point, self.bindings()));
        features
    }

    fn details(&self) -> &Details {
        self.details.get_or_init(|| {
            let loaded = load_words(&self.words).expect("these words have been reflected");
            let source = loaded.source();
            Details::of(&Facts::new(source, Decorations::of(source.module), &DebugNames::of(source.module)))
        })
    }
}

impl std::fmt::Debug for Reflection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.interface.fmt(f)
    }
}

impl Details {
    fn of(facts: &Facts<'_>) -> Self {
        let module = facts.module;
        let declared = collect_vec(module.section(Section::Capabilities).filter_map(Instruction::enumerant));
        let extensions = collect_vec(module.section(Section::Extensions).filter_map(Instruction::text));
        let features = shader_features(facts, &extensions);
        let capabilities = collect_vec(declared.into_iter().map(Capability::name));
        Self { functions: functions(facts), capabilities, extensions, features }
    }
}

fn shader_features(facts: &Facts<'_>, extensions: &[String]) -> Vec<DeviceFeature> {
    let declared = Features::of(facts.module);
    if !declared.has_capability(Capability::Shader) {
        return Vec::new();
    }
    let mut features = Vec::<DeviceFeature>::new();
    let minor_version = facts.module.version.version.minor();
    for (ways, cause) in declared_needs(minor_version, &declared.capabilities(), extensions) {
        let feature = DeviceFeature::for_declared(&ways, &cause);
        features.extend(feature.filter(|feature| !features.contains(feature)));
    }
    let mut checks = CheckOptions::default();
    checks.check_for_any_vulkan(facts.source);
    features.append(&mut module_features(facts, &declared, checks.target));
    features
}

pub(crate) fn log_of_errors(problems: Vec<Problem>) -> Log {
    let mut log = Log::strict();
    for Problem { span, text, .. } in problems {
        log.error(Code::REFLECT, span, || Message::new(text));
    }
    log
}
