//! Reads each input as a module of its own, and puts them end to end.

use super::{LinkOptions, Linker};
use spirv_asm_compile::{CheckOptions, IncludedFile, Loaded, Options, VersionChoice, load_binary, load_text};
use spirv_asm_core::binary::Header;
use spirv_asm_core::decode::DecodeError;
use spirv_asm_core::diagnostic::{Code, Log, Message, Sources, Span, Strictness};
use spirv_asm_core::disassemble::{Binary, NotSpirv};
use spirv_asm_core::grammar::{Role, Set, op};
use spirv_asm_core::parse::{Preamble, wrong_encoding};
use spirv_asm_core::target::{ChosenVersion, TargetEnv, Version, VersionOrigin};
use spirv_asm_ir::{Input, Instruction, Module, Part, Source};

pub(super) enum InputContents<'a> {
    Text(&'a [u8]),
    Binary(Result<Binary<'a>, NotSpirv>),
}

pub(super) struct LinkInput {
    /// The empty span at its start.
    pub start: Span,
    /// With the span that states it, or else the start of the input. `None` if the input gave no module.
    pub version: Option<(ChosenVersion, Span)>,
    /// Whether it has an error of its own.
    pub is_broken: bool,
}

pub(super) struct LinkInputs<'a> {
    pub all: Vec<LinkInput>,
    /// One for each of `all`.
    pub parts: Vec<Part<'a>>,
    /// The environment is the caller's, or else the latest that a text names. The caller or any text may allow a check.
    pub checks: CheckOptions,
    pub options: LinkOptions,
    /// The files that the texts include.
    pub included: Vec<IncludedFile>,
}

impl<'a> LinkInputs<'a> {
    pub fn read(files: Vec<(&str, InputContents<'a>)>, linker: &Linker, log: &mut Log) -> (Self, Module) {
        let mut given = linker.checks.clone();
        given.target.will_be_linked = true;
        let mut inputs = Self {
            all: Vec::new(),
            parts: Vec::new(),
            checks: given.clone(),
            options: linker.options,
            included: Vec::new(),
        };
        let mut joined = Module::empty();
        let mut offset = 0;
        for (name, contents) in files {
            let mut size = contents.size();
            let ids_before = joined.id_count();
            let mut version = None;
            let (input, own_log) = match contents.load(name, &given) {
                Err((sources, own_log)) => (Input::Text(sources, Box::default()), *own_log),
                Ok(loaded) if loaded.is_unreadable => (loaded.input, loaded.log),
                Ok(Loaded { module, input, options, log: mut own_log, .. }) => {
                    refuse_unreadable(input.borrowed().source(&module), &mut own_log);
                    inputs.add_checks(options.checks, &given);
                    inputs.included.extend(options.included);
                    version = Some((module.version, span_of_version(module.version).shifted(offset)));
                    joined.append(module, offset);
                    (input, own_log)
                }
            };
            if let Input::Text(sources, _) = &input {
                // It may have grown by the files that it includes.
                size = sources.text.len();
            }
            let start = Span::default().shifted(offset);
            inputs.all.push(LinkInput { start, version, is_broken: own_log.has_errors() });
            inputs.parts.push(Part { input, offset, ids_before });
            log.absorb(own_log, offset);
            // A gap separates the end of one input from the start of the next, which is aligned to a word.
            offset += (size + 1).next_multiple_of(4) as u32;
        }
        (inputs, joined)
    }

    fn add_checks(&mut self, of_input: CheckOptions, given: &CheckOptions) {
        let target = &mut self.checks.target;
        // An environment such as `spv1.3` says only what version its own text has.
        let rank = |env: Option<TargetEnv>| env.map(|env| (env.version(), env.is_vulkan(), env.name()));
        let ours = target.env.filter(|env| !env.is_only_a_version());
        let theirs = of_input.target.env.filter(|env| !env.is_only_a_version());
        let latest = if rank(ours) > rank(theirs) { ours } else { theirs };
        *target = target.or(of_input.target);
        target.env = given.target.env.or(latest);
        self.checks.allowed.extend(of_input.allowed.iter().filter(|check| !given.allowed.contains(check)));
    }

    pub fn has_broken_input(&self) -> bool {
        self.all.iter().any(|input| input.is_broken)
    }

    /// 1.0 if no input states a version.
    pub fn highest_stated_version(&self) -> Version {
        let mut highest = Version::v1(0);
        for input in &self.all {
            if let Some((own, _)) = input.version
                && !matches!(own.origin, VersionOrigin::Default)
            {
                highest = highest.max(own.version);
            }
        }
        highest
    }

    pub fn has_one_older_than(&self, version: Version) -> bool {
        self.all.iter().any(|input| input.version.is_some_and(|(own, _)| own.version < version))
    }
}

impl<'a> InputContents<'a> {
    /// In bytes.
    fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Binary(Ok(binary)) => 4 * binary.words.len() + binary.framing.tail.len(),
            Self::Binary(Err(_)) => 0,
        }
    }

    /// A text's own environment and version take precedence over those that are `given`. It gets every check, and unless it
    /// is legalized only those that linking relies on give errors. If nothing can be loaded, the log says why.
    fn load(self, name: &str, given: &CheckOptions) -> Result<Loaded<'a>, (Sources<'a>, Box<Log>)> {
        let mut log = Box::new(Log::strict());
        let text = match self {
            Self::Text(text) => text,
            Self::Binary(Ok(binary)) => {
                let options = Options { strictness: Strictness::Linking, ..Options::default() };
                return Ok(load_binary(name, binary, options));
            }
            Self::Binary(Err(error)) => {
                log.error(Code::BAD_BINARY, Span::default(), || Message::new(error.to_string()));
                return Err((Sources::new(&[(name, b"")]), log));
            }
        };
        if let Some(message) = wrong_encoding(text) {
            log.error(Code::ENCODING, Span::default(), || message);
        }
        let (sources, mut in_text) = Options::default().read_texts_alone(&[(name, text)], &mut log);
        if log.has_errors() {
            return Err((sources, log));
        }
        let stated = Preamble::read(&sources, None, false, &mut Log::muted()).version;
        if in_text.checks.target.env.is_none() && matches!(stated.origin, VersionOrigin::Comment(_)) {
            in_text.version = VersionChoice::Comment;
        }
        in_text.strictness = Strictness::Linking;
        let mut loaded = load_text(sources, in_text.or(&Options::checking(given.clone())));
        loaded.decode_raw_words();
        Ok(loaded)
    }
}

fn span_of_version(version: ChosenVersion) -> Span {
    match version.origin {
        VersionOrigin::Comment(span) => span,
        VersionOrigin::Header => Span::of_words(Header::VERSION_WORD..Header::VERSION_WORD + 1),
        _ => Span::default(),
    }
}

/// Linking gives every id a new number, so it must know which words are ids.
/// A constant that is too wide to decode is accepted, since its value has no ids.
fn refuse_unreadable(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let undecoded =
        module.decode_errors().find_map(|(instruction, error)| match (instruction.opcode(), error) {
            (op::Constant | op::SpecConstant, DecodeError::UnknownLiteralType) => None,
            _ => Some(instruction),
        });
    let of_unlisted_set = || {
        module.unlisted_imports().next()?;
        module.instructions().find(|user| user.extended_set() == Some(Set::Unlisted))
    };
    if let Some(instruction) = undecoded.or_else(of_unlisted_set).filter(|_| !log.has_errors()) {
        log.error(Code::LINK, source.span(instruction.place()), || {
            Message::new("this instruction has no known grammar, so its module cannot be linked")
                .note("linking gives each id a new number, and any of these operands may be an id")
        });
    }
}

/// Whether an instruction with an error may be the `LinkageAttributes` that exports something.
pub(super) fn may_hide_export(module: &Module, inputs: &LinkInputs<'_>) -> bool {
    let may_be_decoration = |instruction: Instruction<'_>| match instruction.entry() {
        Some(entry) => entry.role == Role::Annotation,
        None => module.function_around(instruction).is_none(),
    };
    let mut unreadable = module.instructions().filter(|instruction| !instruction.is_readable());
    inputs.all.iter().any(|input| input.version.is_none())
        || inputs.has_broken_input() && unreadable.any(may_be_decoration)
}
