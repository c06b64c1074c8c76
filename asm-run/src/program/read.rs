//! From files to a checked module. Drivers crash on invalid ones, so Vulkan's rules hold for any shader.

use super::{Api, Constants, DebugNames, Interface, Program, entry, version};
use spirv_asm_compile::{Assembler, CheckedModule, Linkage, Loaded, Options, VersionChoice, load, load_text};
use spirv_asm_core::diagnostic::{Code, Error, Log, Sources, Strictness};
use spirv_asm_core::target::{TargetEnv, Version, VersionOrigin};
use spirv_asm_ir::{Input, Stages, entry_points};
use spirv_asm_link::link_to_run;
use spirv_asm_passes::place::complete_interfaces;

#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// The options for a text. Those of the checks hold for a binary too.
    pub assembler: &'a Assembler,
    /// The name of the entry point, if the module has several.
    pub entry: Option<&'a str>,
    /// Whether any value is going to be watched.
    pub to_be_watched: bool,
}

impl ReadOptions<'_> {
    fn for_loading(self) -> Options {
        Options {
            strictness: Strictness::All,
            linkage: Linkage::AsTarget,
            is_watched: self.to_be_watched,
            ..Options::of(self.assembler)
        }
    }
}

impl Program {
    /// Reads pairs of a name and a text or a binary, and links them if there are several.
    pub fn read(files: &[(&str, &[u8])], read_options: ReadOptions<'_>) -> Result<Self, Error> {
        let options = read_options.for_loading();
        let [(name, bytes)] = *files else { return read_linked(files, options, read_options.entry) };
        let loaded = load(name, bytes, &options)?;
        match loaded.module.version.origin {
            VersionOrigin::Default => choose_version(loaded, read_options.entry),
            _ => Self::new(loaded.into_checked()?, read_options.entry),
        }
    }

    /// Reads a text that lies inside a script, or that a script names. It can include nothing. As in Amber, its
    /// `; Version:` comment does not count.
    pub(crate) fn read_embedded(sources: Sources<'_>, read_options: ReadOptions<'_>) -> Result<Self, Error> {
        let mut options = read_options.for_loading().with_comments_of(&sources)?;
        if options.checks.target.env.is_some() {
            return Self::new(load_text(sources, options).into_checked()?, read_options.entry);
        }
        options.version = VersionChoice::Of(versions().last().expect("there are versions"));
        choose_version(load_text(sources, options), read_options.entry)
    }

    /// Chooses the entry point, and holds a shader to Vulkan's rules if it has not been checked for them.
    fn new(mut module: CheckedModule, entry_name: Option<&str>) -> Result<Self, Error> {
        let entry = entry::choose(&module, entry_name)?;
        let may_loosen_layouts = entry.api == Api::Vulkan && !module.checks.target.is_vulkan();
        if may_loosen_layouts {
            module.check_for_any_vulkan().finish(&module.input())?;
        }
        entry::refuse_unsupported(&module, &entry)?;
        let names = DebugNames::of(&module);
        let constants = Constants::of(&module);
        let interface = Interface::default();
        let mut program =
            Self { module, entry, may_loosen_layouts, chosen_version: None, names, constants, interface };
        program.reflect()?;
        Ok(program)
    }
}

fn read_linked(files: &[(&str, &[u8])], options: Options, entry: Option<&str>) -> Result<Program, Error> {
    let (mut linked, stated_version) = link_to_run(files, options.checks)?;
    linked.options.checks.target.will_be_linked = false;
    let checks = &linked.options.checks;
    let may_lower_version =
        checks.allowed.iter().all(|check| check.is_of_runs()) && checks.target.env.is_none();
    let findings = checks.check(linked.source());
    if findings.has_errors() {
        linked.log = findings;
    }
    let mut program = Program::new(linked.into_checked()?, entry)?;
    if may_lower_version {
        lower_version(&mut program.module, stated_version);
    }
    Ok(program)
}

/// A text that states no version is linked in the latest. This gives the linked module
/// the earliest version from `lowest` on in which it is still valid.
fn lower_version(module: &mut CheckedModule, lowest: Version) {
    let candidates = lowest.max(version::earliest_unchecked(module))..=module.version.version;
    if candidates.start() >= candidates.end() {
        return;
    }
    for version in versions().map(TargetEnv::version).filter(|version| candidates.contains(version)) {
        module.version.version = version;
        if complete_interfaces(module, &mut Log::strict()).is_ok()
            && !module.checks.check(module.source()).has_errors()
        {
            return;
        }
    }
}

/// From the earliest to the latest.
pub(crate) fn versions() -> impl Iterator<Item = TargetEnv> {
    TargetEnv::all().filter(|env| env.is_only_a_version())
}

/// A text that states no version gets the earliest in which it is valid, since more devices accept it. If there is
/// none, the errors are those of the version that has the fewest.
fn choose_version(mut by_default: Loaded<'_>, entry: Option<&str>) -> Result<Program, Error> {
    let Input::Text(sources, _) = &by_default.input else {
        return Program::new(by_default.into_checked()?, entry);
    };
    let sources = sources.clone();
    by_default.decode_raw_words();
    let is_kernel = entry_points(&by_default.module).any(|(_, stage)| stage == Stages::KERNEL);
    let options = by_default.options.clone();
    let read_in = |env| {
        let loaded =
            load_text(sources.clone(), Options { version: VersionChoice::Of(env), ..options.clone() });
        let program = Program::new(loaded.into_checked()?, entry)?;
        Ok(Program { chosen_version: Some(env), ..program })
    };
    // A shader is first read in the latest version, as `as` would read it. An earlier reading must agree with that.
    let mut search_order = Vec::from_iter(versions());
    if !is_kernel {
        search_order.reverse();
    }
    let earlier_reading = |latest: &CheckedModule| {
        // With a check turned off, a text may pass in a version that it is too new for.
        let candidates = version::earliest_unchecked(latest)..latest.version.version;
        versions()
            .filter(|env| {
                options.checks.allowed.iter().all(|check| check.is_of_runs())
                    && candidates.contains(&env.version())
            })
            .filter_map(|env| read_in(env).ok())
            .find(|Program { module: earlier, .. }| {
                version::earliest_unchecked(earlier) <= earlier.version.version
                    && version::has_same_capabilities(earlier, latest)
            })
    };
    let mut errors = Vec::new();
    let mut by_default = Some(by_default);
    for env in search_order {
        let reading = match by_default.take_if(|loaded| loaded.module.version.version == env.version()) {
            Some(loaded) => loaded.into_checked().and_then(|module| Program::new(module, entry)),
            None => read_in(env),
        };
        match reading {
            Err(error) if !is_refusal(&error) => errors.push(error),
            Ok(latest) if !is_kernel => {
                let Some(mut earlier) = earlier_reading(&latest.module) else { return Ok(latest) };
                // The warnings stay those that `check` gives. A chosen version would hide one about `; Version:`.
                earlier.module.warnings = latest.module.warnings;
                return Ok(earlier);
            }
            outcome => return outcome,
        }
    }
    let fewest = errors.into_iter().min_by_key(|error| error.diagnostics().len() + error.omitted());
    Err(fewest.expect("there are versions"))
}

/// Whether an error only says that a valid module cannot be run.
fn is_refusal(error: &Error) -> bool {
    error
        .diagnostics()
        .iter()
        .all(|diagnostic| [Code::RUN, Code::UNSUPPORTED].contains(&Code(diagnostic.code())))
}
