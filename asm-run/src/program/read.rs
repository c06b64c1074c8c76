//! From files to a checked module. Drivers crash on invalid ones, so Vulkan's rules hold for any shader.

use super::{Api, ChosenEntryPoint, Constants, DebugNames, Program, entry, version};
use spirv_asm_check::{check_encoding, check_module};
use spirv_asm_compile::{Assembler, TextModule};
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Sources, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::parse::{Ids, Preamble, refuse_unreadable};
use spirv_asm_core::target::{TargetEnv, Version, VersionOrigin};
use spirv_asm_ir::analysis::{Stages, entry_points};
use spirv_asm_ir::module::{Module, ReadFrom, Source};
use spirv_asm_ir::target::{BlockLayout, Target};
use spirv_asm_link::link_to_run;
use spirv_asm_passes::place::complete_interfaces;

/// The environment for a shader that names no Vulkan one. It accepts every version of SPIR-V.
const VULKAN: &str = "vulkan1.3";

/// The layout rules that such a shader may turn out to need, the most common first.
const LOOSER_LAYOUTS: [BlockLayout; 3] =
    [BlockLayout::UniformBufferStandard, BlockLayout::Scalar, BlockLayout::WorkgroupScalar];

/// How a module is read.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// The options for a text. Those of the checks hold for a binary too.
    pub assembler: &'a Assembler,
    /// The name of the entry point, if the module has several.
    pub entry: Option<&'a str>,
    /// Whether any value is going to be watched.
    pub to_be_watched: bool,
}

/// Reads pairs of a name and a text or a binary, links them if there are several, and passes the result to `then`.
pub fn with_program<T>(
    files: &[(&str, &[u8])],
    read_options: ReadOptions<'_>,
    then: impl FnOnce(Program<'_>) -> T,
) -> Result<T, Error> {
    let (target, allowed) = read_options.assembler.checking();
    match *files {
        [(name, bytes)] if holds_binary(bytes) => {
            let binary = Binary::from_bytes(bytes).map_err(|error| error.in_file(name))?;
            let module = Module::from_binary(&binary);
            let file = BinaryFile::new(name, &binary.words);
            let input = ReadFrom::Binary(&file);
            let mut log = Log::new(Strictness::All, allowed);
            if check_encoding(input.source(&module), &binary, target, &mut log) {
                check_module(input.source(&module), target, &mut log);
            }
            let accepted = accept(&module, input, (target, allowed), read_options.entry, log)?;
            Ok(then(accepted.into_program(module, input)))
        }
        [_] => {
            refuse_unreadable(files)?;
            let sources = Sources::new(files);
            let (module, ids, accepted) = read_text(&sources, read_options)?;
            Ok(then(accepted.into_program(module, ReadFrom::Text(&sources, &ids))))
        }
        _ => link_to_run(files, target, allowed, |mut module, input, mut target, allowed, log| {
            target.will_be_linked = false;
            let mut findings = Log::new(Strictness::All, allowed);
            check_module(input.source(&module), target, &mut findings);
            let log = if findings.has_errors() { findings } else { log };
            let accepted = accept(&module, input, (target, allowed), read_options.entry, log)?;
            if allowed.is_empty() && target.env.is_none() {
                lower_version(&mut module, input, accepted.target, highest_stated_version(files)?);
            }
            Ok(then(accepted.into_program(module, input)))
        }),
    }
}

/// The highest version that one of the files states, or else 1.0.
fn highest_stated_version(files: &[(&str, &[u8])]) -> Result<Version, Error> {
    let mut highest = Version::v1(0);
    for &(name, bytes) in files {
        if holds_binary(bytes) {
            let binary = Binary::from_bytes(bytes).map_err(|error| error.in_file(name))?;
            highest = highest.max(binary.header().version);
            continue;
        }
        let file = [(name, bytes)];
        let sources = Sources::new(&file);
        let env = Assembler::new().with_options_of(&sources)?.chosen_env();
        let stated = Preamble::read(&sources, env, true, &mut Log::muted()).version;
        if !matches!(stated.origin, VersionOrigin::Default) {
            highest = highest.max(stated.version);
        }
    }
    Ok(highest)
}

/// A text that states no version is linked in the latest. This gives the linked module, which is valid for `target`,
/// the earliest version from `lowest` on in which it is still valid.
fn lower_version(module: &mut Module, input: ReadFrom<'_>, target: Target, lowest: Version) {
    let candidates = lowest.max(version::earliest_unchecked(module))..=module.version.version;
    if candidates.start() >= candidates.end() {
        return;
    }
    for version in versions().map(TargetEnv::version).filter(|version| candidates.contains(version)) {
        let mut log = Log::strict();
        module.version.version = version;
        if complete_interfaces(module, &mut log).is_err() {
            continue;
        }
        check_module(input.source(module), target, &mut log);
        if !log.has_errors() {
            return;
        }
    }
}

/// From the earliest to the latest.
fn versions() -> impl Iterator<Item = TargetEnv> {
    TargetEnv::all().filter(|env| env.is_only_a_version())
}

/// A text that states no version gets the earliest in which it is valid, since more devices accept it. If there is
/// none, the errors are those of the version that has the fewest.
fn read_text(sources: &Sources<'_>, read_options: ReadOptions<'_>) -> Result<(Module, Ids, Accepted), Error> {
    let assembler = read_options.assembler.for_running(sources, read_options.to_be_watched)?;
    let judge = |TextModule { module, ids, log }, chosen_version| {
        let accepted =
            accept(&module, ReadFrom::Text(sources, &ids), assembler.checking(), read_options.entry, log)?;
        Ok((module, ids, Accepted { chosen_version, ..accepted }))
    };
    let as_stated = assembler.read_to_run(sources, None);
    let is_open = matches!(as_stated.module.version.origin, VersionOrigin::Default);
    let is_kernel = entry_points(&as_stated.module).any(|(_, stage)| stage == Stages::KERNEL);
    if !is_open {
        return judge(as_stated, None);
    }
    // A shader is first read in the latest version, as `as` would read it. An earlier reading must agree with that.
    let mut search_order = Vec::from_iter(versions());
    if !is_kernel {
        search_order.reverse();
    }
    let earlier_reading = |latest: &Module| {
        // With a check turned off, a text may pass in a version that it is too new for.
        let (_, allowed) = assembler.checking();
        let candidates = version::earliest_unchecked(latest)..latest.version.version;
        versions()
            .filter(|env| allowed.is_empty() && candidates.contains(&env.version()))
            .filter_map(|env| judge(assembler.read_to_run(sources, Some(env)), Some(env)).ok())
            .find(|(earlier, ..)| {
                version::earliest_unchecked(earlier) <= earlier.version.version
                    && version::has_same_capabilities(earlier, latest)
            })
    };
    let mut errors = Vec::new();
    let mut as_stated = Some(as_stated);
    for version in search_order {
        let judged = match as_stated.take_if(|reading| reading.module.version.version == version.version()) {
            Some(as_stated) => judge(as_stated, None),
            None => judge(assembler.read_to_run(sources, Some(version)), Some(version)),
        };
        match judged {
            Err(error) if !is_refusal(&error) => errors.push(error),
            Ok((module, ids, latest)) if !is_kernel => {
                // The warnings stay those that `check` gives. A chosen version would hide one about `; Version:`.
                return Ok(match earlier_reading(&module) {
                    Some((module, ids, earlier)) => {
                        (module, ids, Accepted { warnings: latest.warnings, ..earlier })
                    }
                    None => (module, ids, latest),
                });
            }
            outcome => return outcome,
        }
    }
    Err(errors
        .into_iter()
        .min_by_key(|error| error.diagnostics().len() + error.omitted())
        .expect("there are versions"))
}

/// Whether an error only says that a valid module cannot be run.
fn is_refusal(error: &Error) -> bool {
    error.diagnostics().iter().all(|diagnostic| diagnostic.code() == Code::RUN.0)
}

struct Accepted {
    entry: ChosenEntryPoint,
    target: Target,
    may_loosen_layouts: bool,
    allowed: Vec<Check>,
    chosen_version: Option<TargetEnv>,
    warnings: Vec<spirv_asm_core::Diagnostic>,
}

impl Accepted {
    fn into_program(self, module: Module, input: ReadFrom<'_>) -> Program<'_> {
        let Self { entry, target, may_loosen_layouts, allowed, chosen_version, warnings } = self;
        let names = DebugNames::of(&module);
        let constants = Constants::of(&module);
        Program {
            module,
            input,
            entry,
            target,
            may_loosen_layouts,
            allowed,
            chosen_version,
            names,
            constants,
            warnings,
        }
    }
}

/// `log` has the findings for `target`.
fn accept(
    module: &Module,
    input: ReadFrom<'_>,
    (mut target, allowed): (Target, &[Check]),
    entry_name: Option<&str>,
    log: Log,
) -> Result<Accepted, Error> {
    let warnings = log.finish(&input)?.diagnostics;
    let refuse = |(span, message)| super::refusal(input, span, message);
    let entry = entry::choose(input.source(module), entry_name).map_err(refuse)?;
    let may_loosen_layouts = entry.api == Api::Vulkan && !target.is_vulkan();
    if may_loosen_layouts {
        let strictest = target.with_env(VULKAN.parse().expect("the environment is listed"));
        let (loosened, findings) = check_with_looser_layouts(input.source(module), strictest, allowed);
        findings.finish(&input)?;
        target = loosened;
    }
    entry::refuse_unsupported(input.source(module), &entry).map_err(refuse)?;
    Ok(Accepted {
        entry,
        target,
        may_loosen_layouts,
        allowed: allowed.into(),
        chosen_version: None,
        warnings,
    })
}

/// Adds looser block layouts to `target` until the shader passes. Returns the last target tried, and its findings.
pub(super) fn check_with_looser_layouts(
    source: Source<'_>,
    mut target: Target,
    allowed: &[Check],
) -> (Target, Log) {
    let mut looser = LOOSER_LAYOUTS.into_iter();
    loop {
        let mut log = Log::new(Strictness::All, allowed);
        check_module(source, target, &mut log);
        match looser.next().filter(|_| log.failed().any(|check| check == Check::ExplicitLayout)) {
            Some(layout) if log.has_errors() => target = target.with_layout(layout),
            _ => return (target, log),
        }
    }
}
