//! Reads each input as a module of its own, and puts them end to end.

use spirv_asm_check::check_encoding;
use spirv_asm_compile::read_to_link;
use spirv_asm_core::binary::Header;
use spirv_asm_core::decode::DecodeError;
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Sources, Span};
use spirv_asm_core::disassemble::{Binary, BinaryFile, NotSpirv};
use spirv_asm_core::grammar::{Role, Set, op};
use spirv_asm_core::parse::Ids;
use spirv_asm_core::target::{ChosenVersion, TargetEnv, Version, VersionOrigin};
use spirv_asm_ir::module::{Instruction, Module, Part, ReadFrom, Source};
use spirv_asm_ir::target::Target;

pub(super) enum InputContents<'a> {
    Text(&'a [u8]),
    Binary(Result<Binary<'a>, NotSpirv>),
}

enum InputSource<'a> {
    Text(Sources<'a>, Box<Ids>),
    Binary(Box<BinaryFile<'a>>, &'a Binary<'a>),
}

pub(super) struct LinkInput<'a> {
    form: InputSource<'a>,
    offset: u32,
    ids_before: usize,
    /// With the span that states it, or else the start of the input. `None` if the input gave no module.
    pub version: Option<(ChosenVersion, Span)>,
    /// Whether it has an error of its own.
    pub is_broken: bool,
}

pub(super) struct LinkInputs<'a> {
    pub all: Vec<LinkInput<'a>>,
    /// What the result is for: the caller's environment, or else the latest that a text names.
    pub target: Target,
    /// By the caller, or by any text.
    pub allowed: Vec<Check>,
}

impl<'a> LinkInputs<'a> {
    pub fn read(
        files: &'a [(&str, InputContents<'a>)],
        target: Target,
        allowed: &[Check],
        log: &mut Log,
    ) -> (Self, Module) {
        let mut target = target;
        target.will_be_linked = true;
        let mut inputs = Self { all: Vec::new(), target, allowed: allowed.into() };
        let mut joined = Module::empty();
        let mut offset = 0;
        for (name, contents) in files {
            let (form, module, own_log) = inputs.read_one(name, contents, target, allowed);
            let version = module.as_ref().map(|module| module.version);
            let version = version.map(|chosen| (chosen, span_of_version(chosen).shifted(offset)));
            let ids_before = joined.id_count();
            let size = form.size();
            inputs.all.push(LinkInput { form, offset, ids_before, version, is_broken: own_log.has_errors() });
            log.absorb(own_log, offset);
            if let Some(module) = module {
                joined.append(module, offset);
            }
            // A gap separates the end of one input from the start of the next, which is aligned to a word.
            offset += (size + 1).next_multiple_of(4) as u32;
        }
        (inputs, joined)
    }

    fn read_one(
        &mut self,
        name: &'a str,
        contents: &'a InputContents<'a>,
        target: Target,
        allowed: &[Check],
    ) -> (InputSource<'a>, Option<Module>, Log) {
        let without_ids = |sources| InputSource::Text(sources, Box::new(Ids::in_order(b"")));
        match contents {
            InputContents::Text(text) => {
                let sources = Sources::new(&[(name, text)]);
                let (text, mut log) = read_to_link(&sources, target, allowed);
                let Some(text) = text else { return (without_ids(sources), None, log) };
                refuse_unreadable(Source::text(&text.module, &sources, &text.ids), &mut log);
                self.add_target_of_text(text.target, target.env);
                self.allowed.extend(text.allowed.iter().filter(|check| !allowed.contains(check)));
                (InputSource::Text(sources, Box::new(text.ids)), Some(text.module), log)
            }
            InputContents::Binary(Ok(binary)) => {
                let module = Module::from_binary(binary);
                let file = BinaryFile::new(name, &binary.words);
                let source = Source::binary(&module, &file);
                let mut log = Log::strict();
                let is_sound = check_encoding(source, binary, Target::default(), &mut log);
                refuse_unreadable(source, &mut log);
                (InputSource::Binary(Box::new(file), binary), is_sound.then_some(module), log)
            }
            InputContents::Binary(Err(error)) => {
                let mut log = Log::strict();
                log.error(Code::BAD_BINARY, Span::default(), || Message::new(error.to_string()));
                (without_ids(Sources::new(&[(name, b"")])), None, log)
            }
        }
    }

    fn add_target_of_text(&mut self, of_text: Target, given: Option<TargetEnv>) {
        // An environment such as `spv1.3` says only what version its own text has.
        let envs =
            [self.target.env, of_text.env].into_iter().flatten().filter(|env| !env.is_only_a_version());
        let latest = envs.max_by_key(|env| (env.version(), env.is_vulkan(), env.name()));
        self.target = self.target.or(of_text);
        self.target.env = given.or(latest);
    }

    pub fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        for &LinkInput { ref form, offset, ids_before, .. } in &self.all {
            let input = match form {
                InputSource::Text(sources, ids) => ReadFrom::Text(sources, ids),
                InputSource::Binary(file, _) => ReadFrom::Binary(file),
            };
            parts.push(Part { input, offset, ids_before });
        }
        parts
    }

    pub fn has_broken_input(&self) -> bool {
        self.all.iter().any(|input| input.is_broken)
    }

    pub fn has_one_older_than(&self, version: Version) -> bool {
        self.all.iter().filter_map(|input| input.version).any(|(own, _)| own.version < version)
    }
}

impl LinkInput<'_> {
    pub fn start(&self) -> Span {
        Span::default().shifted(self.offset)
    }
}

impl InputSource<'_> {
    /// In bytes.
    fn size(&self) -> usize {
        match self {
            Self::Text(sources, _) => sources.text.len(),
            Self::Binary(_, binary) => 4 * binary.words.len() + binary.framing.tail.len(),
        }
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
