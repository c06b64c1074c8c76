//! The stages from text to a whole module, behind the options that choose among them.

mod assembly;
mod validator;

pub use assembly::{Assembly, InstructionSource, SourceMap};
pub use validator::validator_finding;

use crate::binary::{Framing, HEADER_WORDS, Header, Id};
use crate::diagnostic::{Check, Error, Log, Report, Severity, Sources, Span};
use crate::parse::{self, Detail, Dialect, Ids, Listing, Preamble, Slot, refuse_unreadable};
use crate::target::TargetEnv;
use crate::{check, place};

/// Assembles SPIR-V text into the words that `spirv-as` gives, with a generator word of 0.
///
/// Use an [`Assembler`] for options, warnings and checks.
///
/// ```
/// # use spirv_asm_core as spirv_asm;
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
/// ```
/// # use spirv_asm_core as spirv_asm;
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
    target_env: Option<TargetEnv>,
    preserve_numeric_ids: bool,
    generator: Option<u32>,
    arrange: bool,
    debug_names: bool,
    check: bool,
    allowed: Vec<Check>,
    source_map: bool,
    ignore_lossless: bool,
}

impl Assembler {
    /// An assembler that does what [`assemble`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the SPIR-V version. Without it a `; Version: 1.N` comment decides, or else it is 1.6.
    pub fn target_env(self, target_env: TargetEnv) -> Self {
        Self { target_env: Some(target_env), ..self }
    }

    /// Makes `%7` id 7. Other names take the numbers that are left.
    pub fn preserve_numeric_ids(self, preserve_numeric_ids: bool) -> Self {
        Self { preserve_numeric_ids, ..self }
    }

    /// Sets the header's generator word.
    pub fn generator(self, word: u32) -> Self {
        Self { generator: Some(word), ..self }
    }

    /// Moves each instruction to its section, sorts declarations before their uses, merges equal
    /// ones, and lets scope and memory-semantics names stand for their constants.
    pub fn arrange(self, arrange: bool) -> Self {
        Self { arrange, ..self }
    }

    /// Adds an `OpName` for each id that has a name in the text and no `OpName`.
    pub fn debug_names(self, debug_names: bool) -> Self {
        Self { debug_names, ..self }
    }

    /// Runs every [`Check`] and makes each finding an error. Otherwise only ids that are undefined
    /// or defined twice are looked for, and they are warnings.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Turns one check off.
    pub fn allow(mut self, check: Check) -> Self {
        self.allowed.push(check);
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
        let sources = Sources::new(files);
        let (built, warnings) = self.build(&sources, Dialect::Standard)?;
        let source_map = self.source_map.then(|| SourceMap::new(&built, &sources));
        Ok(Assembly { words: built.listing.words, framing: built.framing, warnings, source_map })
    }

    pub(crate) fn build(&self, sources: &Sources<'_>, dialect: Dialect) -> Result<(Built, Report), Error> {
        let text = &*sources.text;
        let mut log = Log::new(if self.check { Severity::Error } else { Severity::Warning }, &self.allowed);
        let Preamble { version, mut lossless } =
            Preamble::read(sources, self.target_env, !self.ignore_lossless, &mut log);
        let mut ids = match &mut lossless {
            Some(record) => {
                Ids::preserving(sources, std::mem::take(&mut record.pins), Id(record.bound), &mut log)
            }
            None if self.preserve_numeric_ids => {
                Ids::preserving(sources, Default::default(), Id(1), &mut log)
            }
            None => Ids::in_order(text),
        };
        let detail = match () {
            () if self.arrange || dialect != Dialect::Standard => Detail::Arguments,
            () if self.check || self.source_map || self.debug_names => Detail::Statements,
            () => Detail::Words,
        };
        let gate = lossless.is_none().then_some(version);
        let options = parse::Options { dialect, detail, loose: self.arrange, version: gate };
        let listing = parse::parse(sources, options, &mut ids, &mut log);

        let mut built = Built { listing, ids, renumbered: None, framing: Framing::default() };
        if self.arrange && !log.has_errors() {
            place::arrange(&mut built, text, &mut log);
        }
        if self.check && (built.renumbered.is_some() || !self.arrange) {
            check::check(&built, text, version, &mut log);
        }
        let warnings = log.finish(sources)?;
        if self.debug_names {
            place::add_debug_names(&mut built, text);
        }

        let record = lossless.unwrap_or_default();
        let header = Header {
            version: record.version.filter(|_| self.target_env.is_none()).unwrap_or(version.version),
            generator: self.generator.unwrap_or(record.generator),
            bound: if record.bound_is_false { record.bound } else { built.bound().max(record.bound) },
            schema: record.schema,
        };
        built.listing.words[..HEADER_WORDS].copy_from_slice(&header.words());
        built.framing = record.framing;
        Ok((built, warnings))
    }
}

/// The assembler that `spirv-as` is: it signs its modules, and knows no lossless header.
pub fn reference_assembler() -> Assembler {
    Assembler { generator: Some(0x0007_0000), ignore_lossless: true, ..Assembler::new() }
}

/// A module between the parser and its user.
pub(crate) struct Built {
    pub listing: Listing,
    pub ids: Ids,
    /// Each slot's number, once arranging has changed them.
    pub renumbered: Option<Vec<Id>>,
    framing: Framing,
}

impl Built {
    pub fn number(&self, slot: Slot) -> Id {
        self.renumbered.as_ref().map_or_else(|| self.ids.number(slot), |numbers| numbers[slot.index()])
    }

    fn bound(&self) -> u32 {
        match self.renumbered.is_some() || self.ids.preserves_numbers() {
            true => self.ids.slots().fold(1, |bound, slot| bound.max(self.number(slot).0.wrapping_add(1))),
            false => self.ids.len() as u32 + 1,
        }
    }

    /// Each id with its name in the text. Of ids that merged, the first mentioned comes last.
    pub fn names(&self) -> impl Iterator<Item = (Id, Span)> {
        let names = self.ids.slots().rev().map(|slot| (self.number(slot), self.ids[slot].mention));
        names.filter(|(_, name)| !name.range().is_empty())
    }
}
