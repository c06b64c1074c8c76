//! A binary's header, encoding and ids. In a text the parser checks these, but for raw words and a lossless header.

use foldhash::HashSet;

use super::limits::{HIGHEST_BOUND, check_bound_limit};
use crate::Target;
use spirv_asm_core::binary::{Framing, Header, MAGIC};
use spirv_asm_core::decode::DecodeError;
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Span};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::Set;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Instruction, Module, Source, Type, Uses};

/// How the words that are checked were given.
#[derive(Clone, Copy)]
enum Given {
    AsBinary,
    /// Testers write raw words on purpose, so what is wrong with them is a finding that can be allowed.
    AsRawWords,
}

impl Given {
    fn report(self, code: Code, span: Span, log: &mut Log, message: &dyn Fn() -> Message) {
        match self {
            Self::AsBinary => log.error(code, span, message),
            Self::AsRawWords => log.finding(Check::Undecodable, span, message),
        }
    }
}

/// Returns whether the version and the word counts are sound. If not, they could cause any other finding.
pub fn check_encoding(source: Source<'_>, binary: &Binary<'_>, target: Target, log: &mut Log) -> bool {
    let header = binary.header();
    if !check_version(header.version, header_word(Header::VERSION_WORD), log) {
        return false;
    }
    if let Some(second) = second_header(source.module, binary) {
        log.error(Code::SEVERAL_MODULES, source.span(second.place()), Message::second_module);
        return false;
    }
    if !check_word_counts(source, Given::AsBinary, log) {
        return false;
    }
    if !binary.framing.tail.is_empty() {
        let end = binary.words.len() * 4;
        log.error(Code::BAD_BINARY, Span::new(end..end + binary.framing.tail.len()), || {
            Message::new(ENDS_INSIDE_A_WORD).label("the spare bytes follow this")
        });
    }
    if let Some(env) = target.env.filter(|env| env.version() < header.version) {
        log.finding(Check::WrongVersion, header_word(Header::VERSION_WORD), || {
            let limit = format!("`{env}` takes at most {}", env.version());
            Message::new(format!("this module is SPIR-V {}, and {limit}", header.version))
        });
    }
    check_bound(source, header.bound, header_word(Header::BOUND_WORD), log);
    warn_of_unlisted_sets(source, log);
    check_decoded(source, Given::AsBinary, log);
    true
}

const ENDS_INSIDE_A_WORD: &str = "the file ends inside a word";

/// Returns whether the version is known.
fn check_version(version: Version, span: Span, log: &mut Log) -> bool {
    if !version.is_known() {
        log.error(Code::BAD_BINARY, span, || {
            let word = version.0;
            let latest = Version::LATEST;
            Message::new(format!("the version word {word:#010x} is no version from 1.0 to {latest}"))
        });
    }
    version.is_known()
}

/// Returns whether each instruction's word count is sound.
fn check_word_counts(source: Source<'_>, given: Given, log: &mut Log) -> bool {
    let wrong_count = source.module.decode_errors().find(|(_, error)| error.is_wrong_word_count());
    if let Some((instruction, error)) = wrong_count {
        given.report(Code::BAD_BINARY, source.span(instruction.place()), log, &|| {
            Message::new(error.to_string()).note("what follows cannot be read, so nothing else is checked")
        });
    }
    wrong_count.is_none()
}

/// Checks a text for what only its binary would show, so that both get the same verdict: an id numbered 0 or
/// `u32::MAX` and, if the module `is_decoded` from raw words, their encoding. Returns whether other checks can follow.
pub fn check_text_as_encoded(source: Source<'_>, is_decoded: bool, log: &mut Log) -> bool {
    let module = source.module;
    // The words of an instruction with a syntax error are not those that its author meant.
    if log.has_errors() {
        return true;
    }
    if is_decoded {
        if !check_word_counts(source, Given::AsRawWords, log) {
            return false;
        }
        check_decoded(source, Given::AsRawWords, log);
    }
    let out_of_range = module.ids().filter(|&id| matches!(module.number(id).0, 0 | u32::MAX));
    for definition in out_of_range.filter_map(|id| module.first_definition(id)) {
        source.report(Check::Undecodable, definition.result_place(), log, || {
            let name = source.quote(definition.result_place());
            Message::new(format!("{name} keeps its number, which no id may have"))
        });
    }
    true
}

/// A lossless text can state any header, and bytes after the last word.
pub fn check_lossless_header(source: Source<'_>, header: Header, framing: &Framing, log: &mut Log) {
    let start = Span::default();
    check_version(header.version, start, log);
    check_bound(source, header.bound, start, log);
    if !framing.tail.is_empty() {
        log.error(Code::BAD_BINARY, start, || Message::new(ENDS_INSIDE_A_WORD));
    }
}

/// Where a second module starts, as an instruction that could not be decoded.
pub fn second_header<'m>(module: &'m Module, binary: &Binary<'_>) -> Option<Instruction<'m>> {
    let mut undecoded = module.decode_errors().map(|(instruction, _)| instruction);
    undecoded.find(|instruction| binary.words.get(instruction.span().range().start / 4) == Some(&MAGIC))
}

/// The instructions that could not be decoded, and the ids of the rest.
fn check_decoded(source: Source<'_>, given: Given, log: &mut Log) {
    for (instruction, error) in source.module.decode_errors() {
        let Some(code) = code_of(source, instruction, error) else { continue };
        given.report(code, source.span(instruction.place()), log, &|| match instruction.entry() {
            Some(entry) => Message::new(format!("`{}` has {}", entry.name, with_article(error)))
                .note(format!("the form is `{}`", entry.signature())),
            None => Message::new(error.to_string()),
        });
    }
    check_duplicate_ids(source, log);
    check_undefined_ids(source, log);
}

fn header_word(word: usize) -> Span {
    Span::of_words(word..word + 1)
}

fn check_bound(source: Source<'_>, bound: u32, span: Span, log: &mut Log) {
    let module = source.module;
    // If an id is too high itself, the finding is on that id.
    if module.bound() <= HIGHEST_BOUND {
        check_bound_limit(bound, &|| span, log);
    }
    let highest = module.ids().map(|id| module.number(id).0).max();
    if let Some(highest) = highest.filter(|&highest| highest >= bound) {
        log.error(Code::BAD_BINARY, span, || {
            Message::new(format!("the bound is {bound}, but the module has the id {highest}"))
                .note("every id must be below the bound")
        });
    }
}

fn warn_of_unlisted_sets(source: Source<'_>, log: &mut Log) {
    for import in source.module.unlisted_imports() {
        if let Some(name) = import.arguments().next().filter(|_| import.is_readable()) {
            log.warning(Code::UNKNOWN_NAME, source.span(name.place), || {
                Message::new("this set has no known grammar, so its instructions are not checked")
            });
        }
    }
}

/// The code that the same mistake has in a text. `None` if the error is not reported.
fn code_of(source: Source<'_>, instruction: Instruction<'_>, error: DecodeError) -> Option<Code> {
    Some(match error {
        DecodeError::UnknownOpcode(_) => Code::UNKNOWN_OPCODE,
        DecodeError::UnknownValue(..) => Code::UNKNOWN_NAME,
        DecodeError::MissingWords => Code::MISSING_OPERAND,
        DecodeError::SurplusWords => Code::EXTRA_OPERAND,
        DecodeError::IdZero => Code::BAD_ID,
        DecodeError::UnknownSet if names_no_import(source, instruction) => Code::MISSING_IMPORT,
        DecodeError::UnknownLiteralType if has_no_number_type(source, instruction) => Code::LITERAL_TYPE,
        _ => return None,
    })
}

fn with_article(error: DecodeError) -> String {
    match error {
        DecodeError::UnknownValue(..) | DecodeError::IdZero => format!("the {error}"),
        DecodeError::UnknownSet => "a set that no earlier `OpExtInstImport` declares".into(),
        DecodeError::UnknownLiteralType => {
            "a literal whose type is no earlier `OpTypeInt` or `OpTypeFloat` that suits it".into()
        }
        _ => error.to_string(),
    }
}

/// An undefined set has its own finding, and so has one without a grammar.
fn names_no_import(source: Source<'_>, extended: Instruction<'_>) -> bool {
    let import = extended.extended_import().and_then(|import| source.module.definition(import.id));
    import.is_some_and(|import| import.is_readable() && extended.extended_set() != Some(Set::Unlisted))
}

/// An extension allows numbers of over 64 bits, which are valid though the decoder cannot read them.
fn has_no_number_type(source: Source<'_>, instruction: Instruction<'_>) -> bool {
    let module = source.module;
    // An id that is undefined, or defined by something unreadable, has its own finding.
    let is_readable = |id| module.definition(id).is_some_and(Instruction::is_readable);
    let is_number = |id| matches!(module.as_type(id), Some(Type::Scalar(scalar)) if scalar != Scalar::Bool);
    instruction.selector().is_none_or(|selector| is_readable(selector.id))
        && module
            .type_of_literals(instruction)
            .is_none_or(|id| is_readable(id) && (!is_number(id) || module.number_type(id).is_some()))
}

/// Reports each id that a second instruction defines, unless it may be reassigned.
pub fn check_duplicate_ids(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    if !module.has_id_defined_twice() {
        return;
    }
    for instruction in module.instructions().filter(|&instruction| !module.is_reassignment(instruction)) {
        let Some(result) = instruction.result_operand() else { continue };
        let Some(first) = module.first_definition(result.id) else { continue };
        if first.handle != instruction.handle {
            source.report(Check::DuplicateId, result.place, log, || {
                Message::defined_twice(&source.name(result.id), source.result_span(first))
            });
        }
    }
}

/// Reports each id that is used and never defined.
pub fn check_undefined_ids(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let is_undefined = |id: Id| module.first_definition(id).is_none();
    let uses_undefined = |user: Instruction<'_>| user.used_ids().any(|used| is_undefined(used.id));
    // After a pass, most ids without a definition were dropped by it and have no use.
    if !module.ids().any(is_undefined) || !module.instructions().any(uses_undefined) {
        return;
    }
    let uses = Uses::of(module);
    // Any word of an unknown opcode may be its result.
    let undecoded = module.decode_errors().map(|(instruction, _)| instruction);
    let unknown = undecoded.filter(|instruction| instruction.entry().is_none());
    let may_be_defined =
        HashSet::from_iter(unknown.flat_map(Instruction::operands).map(|operand| operand.word()));
    for id in module.ids().filter(|&id| is_undefined(id)) {
        let Some(&first_use) = uses.places(id).first() else { continue };
        if !may_be_defined.contains(&module.number(id).0) {
            source.report(Check::UndefinedId, first_use, log, || Message::never_defined(&source.name(id)));
        }
    }
}
