//! How an input is loaded. The default [`Options`] ask for no pass and no check.

mod comment;

use crate::load::{IncludedFile, Including, gather, legalizing_log, no_folder};
pub(crate) use comment::INCLUDE;
use spirv_asm_check::check_module;
use spirv_asm_core::assemble::PlainOptions;
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Sources, Span, Strictness};
use spirv_asm_core::parse::refuse_unreadable;
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::{BlockLayout, Module, ReadFrom, Source, Target};
use spirv_asm_passes::legalize::Removals;

/// What a module is checked for, and the checks that are turned off.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    pub target: Target,
    pub allowed: Vec<Check>,
}

impl CheckOptions {
    pub fn add_layout(&mut self, layout: BlockLayout) {
        self.target = self.target.with_layout(layout);
    }

    /// A log in which each finding that is not allowed is an error.
    pub fn log(&self) -> Log {
        Log::new(Strictness::All, &self.allowed)
    }

    /// The findings of every check but those of ids and of the encoding.
    pub fn check(&self, source: Source<'_>) -> Log {
        let mut log = self.log();
        check_module(source, self.target, &mut log);
        log
    }

    /// Checks a shader for the most lenient Vulkan, and adds to the target the least block layouts that it needs.
    /// If none will do, the target gets no layout, and the findings are those of the loosest.
    pub fn check_for_any_vulkan(&mut self, source: Source<'_>) -> Log {
        use BlockLayout::{Scalar, UniformBufferStandard, WorkgroupScalar};
        const CHOICES: [&[BlockLayout]; 6] = [
            &[],
            &[UniformBufferStandard],
            &[Scalar],
            &[WorkgroupScalar],
            &[UniformBufferStandard, WorkgroupScalar],
            &[Scalar, WorkgroupScalar],
        ];
        // It accepts every version of SPIR-V.
        self.target.env = Some("vulkan1.3".parse().expect("the environment is listed"));
        let mut log = Log::default();
        for layouts in CHOICES {
            let mut looser = self.clone();
            for &layout in layouts {
                looser.add_layout(layout);
            }
            log = looser.check(source);
            if !log.has_errors() || log.failed().all(|check| check != Check::ExplicitLayout) {
                *self = looser;
                break;
            }
        }
        log
    }
}

/// An option that is about a text, and so may also be set inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Infer,
    Arrange,
    Legalize,
    Promote,
    DebugNames,
    PreserveNumericIds,
}

impl Switch {
    /// Each switch with its flag.
    const ALL: [(Self, &str); 6] = [
        (Self::Infer, "--infer"),
        (Self::Arrange, "--arrange"),
        (Self::Legalize, "--legalize"),
        (Self::Promote, "--promote"),
        (Self::DebugNames, "--debug-names"),
        (Self::PreserveNumericIds, "--preserve-numeric-ids"),
    ];
}

/// Which texts with imports or exports are checked as parts to be linked, which may have `Linkage` under Vulkan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// None, unless the target says so.
    AsTarget,
    /// Those without an entry point. A shader with an unresolved import would fail in a driver.
    #[default]
    InLibraries,
    Anywhere,
}

/// What chooses the SPIR-V version of a text.
#[derive(Clone, Copy, Debug, Default)]
pub enum VersionChoice {
    /// The target's environment if there is one, and otherwise the text's `; Version:` comment.
    #[default]
    Target,
    /// The comment alone.
    Comment,
    Of(TargetEnv),
}

/// The passes and checks that [`load`](crate::load()) runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub checks: CheckOptions,
    /// With [`Strictness::None`] no check runs, unless the input is legalized. With [`Strictness::Linking`] a binary gets
    /// only the checks of its encoding and its ids.
    pub strictness: Strictness,
    /// Indexed by [`Switch`]. `None` where the switch is not set.
    pub switches: [Option<bool>; Switch::ALL.len()],
    pub linkage: Linkage,
    pub version: VersionChoice,
    pub generator: Option<u32>,
    /// Whether legalizing leaves every load and every copy to be watched, even under [`Switch::Promote`].
    pub is_watched: bool,
    /// Whether a binary is legalized. The switches legalize only a text.
    pub legalizes_binary: bool,
    /// A pass that runs on a binary before it is legalized.
    pub completes_binary: Option<fn(&mut Module, ReadFrom<'_>, Target, &mut Log)>,
    /// Whether a lossless header and a `; spvasm:` line are ordinary comments, as they are to `spirv-as`.
    pub ignores_our_comments: bool,
    pub including: Including,
    /// The path after each `--include` of the texts, with its span.
    pub written_includes: Vec<(Span, String)>,
    /// The files that have been included.
    pub included: Vec<IncludedFile>,
}

impl Options {
    /// Runs every check and no pass.
    pub fn checking(checks: CheckOptions) -> Self {
        Self { checks, strictness: Strictness::All, ..Self::default() }
    }

    /// Joins the texts of one module with the files that they include. The options are these, with those of all
    /// `; spvasm:` lines for the ones that are not set.
    pub fn read_texts<'a>(&self, files: &[(&str, &'a [u8])]) -> Result<(Sources<'a>, Self), Error> {
        refuse_unreadable(files)?;
        let mut log = Log::strict();
        let (sources, in_text) = self.read_texts_alone(files, &mut log);
        log.finish(&sources)?;
        let options = self.or(&in_text);
        Ok((sources, Self { included: in_text.included, ..options }))
    }

    /// As [`Self::read_texts`], but the options are only those of the texts, and a mistake goes to the log.
    pub fn read_texts_alone<'a>(&self, files: &[(&str, &'a [u8])], log: &mut Log) -> (Sources<'a>, Self) {
        let sources = Sources::new(files);
        if self.ignores_our_comments {
            return (sources, Self::default());
        }
        let overrules_env = self.checks.target.env.is_some();
        let in_text = Self::of_comments(&sources, overrules_env, log);
        if log.has_errors() || in_text.written_includes.is_empty() && self.including.paths.is_empty() {
            return (sources, in_text);
        }
        let (sources, included) = gather(files, &self.including, log);
        let in_text = Self::of_comments(&sources, overrules_env, log);
        (sources, Self { included, ..in_text })
    }

    /// As [`Self::read_texts`], for a text that is no file, and so can include none.
    pub fn with_comments_of(&self, sources: &Sources<'_>) -> Result<Self, Error> {
        if self.ignores_our_comments {
            return Ok(self.clone());
        }
        let mut log = Log::strict();
        let in_text = Self::of_comments(sources, self.checks.target.env.is_some(), &mut log);
        for &(span, _) in &in_text.written_includes {
            log.error(Code::INCLUDE, span, no_folder);
        }
        log.finish(sources)?;
        Ok(self.or(&in_text))
    }

    /// These options, with the switches and the environment of `fallback` where they are not set. Allowed checks and block
    /// layouts add up.
    pub fn or(&self, fallback: &Self) -> Self {
        let mut options = self.clone();
        options.checks.target = self.checks.target.or(fallback.checks.target);
        options.checks.allowed.extend_from_slice(&fallback.checks.allowed);
        for index in 0..Switch::ALL.len() {
            options.switches[index] = self.switches[index].or(fallback.switches[index]);
        }
        options
    }

    pub fn set(&mut self, switch: Switch, is_on: bool) {
        self.switches[switch as usize] = Some(is_on);
    }

    pub fn has(&self, switch: Switch) -> bool {
        self.switches[switch as usize] == Some(true)
    }

    pub fn arranges(&self) -> bool {
        self.has(Switch::Arrange) || self.has(Switch::Infer) || !self.included.is_empty()
    }

    /// Whether a text gets more than its instructions as they are written.
    pub fn has_passes(&self) -> bool {
        self.arranges() || self.legalizes() || self.has(Switch::DebugNames)
    }

    pub(crate) fn legalizes(&self) -> bool {
        self.has(Switch::Legalize) || self.has(Switch::Promote) || self.has(Switch::Infer)
    }

    /// Whether a text is checked.
    pub(crate) fn has_checks(&self) -> bool {
        self.strictness != Strictness::None || self.legalizes()
    }

    pub(crate) fn removals(&self) -> Removals {
        let infers = self.has(Switch::Infer) || self.completes_binary.is_some();
        Removals {
            variables: self.has(Switch::Promote) && !self.is_watched,
            copies: infers && !self.is_watched,
        }
    }

    pub(crate) fn plain(&self) -> PlainOptions {
        PlainOptions {
            env: self.checks.target.env,
            generator: self.generator,
            preserves_numeric_ids: self.has(Switch::PreserveNumericIds),
            ignores_lossless: self.ignores_our_comments,
        }
    }

    /// The log for a text. The checks that legalizing or linking relies on cannot be turned off in it.
    pub fn text_log(&self) -> Log {
        let mut log = match self.legalizes() {
            true => legalizing_log(&self.checks),
            false => Log::new(self.strictness, &self.checks.allowed),
        };
        if self.strictness == Strictness::Linking {
            for &check in &Check::FOR_LINKING {
                log.deny(check);
            }
        }
        log
    }
}
