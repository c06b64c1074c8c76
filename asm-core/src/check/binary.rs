//! What the parser would have found, had the binary been text: its header, its encoding and its ids.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::Target;
use crate::binary::{Header, MAGIC};
use crate::decode::DecodeError;
use crate::diagnostic::{Check, Code, Log, Message, Span};
use crate::disassemble::Binary;
use crate::grammar::Set;
use crate::id::{Id, IdNumber};
use crate::module::analysis::{Type, Uses};
use crate::module::{Instruction, Module, Source};
use crate::target::{TargetEnv, Version};

/// Returns whether the version and the word counts are sound. If not, any other finding could be their doing.
pub(crate) fn check_encoding(source: Source<'_>, binary: &Binary<'_>, target: Target, log: &mut Log) -> bool {
    let is_sound = check_framing(source, binary, log);
    if is_sound {
        check(source, binary.header(), target.env, log);
    }
    is_sound
}

fn check_framing(source: Source<'_>, binary: &Binary<'_>, log: &mut Log) -> bool {
    let version = binary.header().version;
    let wrong_count = source.module.decode_errors().find(|(_, error)| error.is_wrong_word_count());
    let second_header = second_header(source.module, binary);
    if !version.is_known() {
        log.error(Code::BAD_BINARY, header_word(Header::VERSION_WORD), || {
            Message::new(format!(
                "the version word {:#010x} is no version from 1.0 to {}",
                version.0,
                Version::LATEST
            ))
        });
    } else if let Some(header) = second_header {
        log.error(Code::SEVERAL_MODULES, source.span(header.place()), Message::second_module);
    } else if let Some((instruction, error)) = wrong_count {
        log.error(Code::BAD_BINARY, source.span(instruction.place()), || {
            Message::new(error.to_string()).note("what follows cannot be read, so nothing else is checked")
        });
    } else if !binary.framing.tail.is_empty() {
        let end = binary.words.len() * 4;
        log.error(Code::BAD_BINARY, Span::new(end..end + binary.framing.tail.len()), || {
            Message::new("the file ends inside a word").label("the spare bytes follow this")
        });
    }
    version.is_known() && second_header.is_none() && wrong_count.is_none()
}

/// Where a second module starts, as an instruction that could not be decoded.
pub(crate) fn second_header<'m>(module: &'m Module, binary: &Binary<'_>) -> Option<Instruction<'m>> {
    let mut undecoded = module.decode_errors().map(|(instruction, _)| instruction);
    undecoded.find(|it| binary.words.get(it.span().range().start / 4) == Some(&MAGIC))
}

fn check(source: Source<'_>, header: Header, target: Option<TargetEnv>, log: &mut Log) {
    if let Some(env) = target.filter(|env| env.version() < header.version) {
        log.finding(Check::WrongVersion, header_word(Header::VERSION_WORD), || {
            Message::new(format!(
                "this module is SPIR-V {}, and `{env}` takes at most {}",
                header.version,
                env.version()
            ))
        });
    }
    check_bound(source, header.bound, log);
    warn_of_unlisted_sets(source, log);
    check_decoded(source, log);
}

/// The instructions that could not be decoded, and the ids of the rest.
pub(crate) fn check_decoded(source: Source<'_>, log: &mut Log) {
    source
        .module
        .decode_errors()
        .for_each(|(instruction, error)| report_decode_error(source, instruction, error, log));
    check_duplicate_ids(source, log);
    check_undefined_ids(source, log);
}

fn header_word(word: usize) -> Span {
    Span::of_words(word..word + 1)
}

fn check_bound(source: Source<'_>, bound: u32, log: &mut Log) {
    let module = source.module;
    let Some(highest) = module.ids().map(|id| module.number(id).0).max().filter(|&highest| highest >= bound)
    else {
        return;
    };
    log.error(Code::BAD_BINARY, header_word(Header::BOUND_WORD), || {
        Message::new(format!("the bound is {bound}, but the module has the id {highest}"))
            .note("every id must be below the bound")
    });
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

/// Each error gets the code that the same slip has in a text.
fn report_decode_error(source: Source<'_>, instruction: Instruction<'_>, error: DecodeError, log: &mut Log) {
    let code = match error {
        DecodeError::UnknownOpcode(_) => Code::UNKNOWN_OPCODE,
        DecodeError::UnknownValue(..) => Code::UNKNOWN_NAME,
        DecodeError::MissingWords => Code::MISSING_OPERAND,
        DecodeError::SurplusWords => Code::EXTRA_OPERAND,
        DecodeError::IdZero => Code::BAD_ID,
        DecodeError::UnknownSet if names_no_import(source, instruction) => Code::MISSING_IMPORT,
        DecodeError::UnknownLiteralType if has_no_number_type(source, instruction) => Code::LITERAL_TYPE,
        _ => return,
    };
    log.error(code, source.span(instruction.place()), || match instruction.entry() {
        Some(entry) => Message::new(format!("`{}` has {}", entry.name, with_article(error)))
            .note(format!("the form is `{}`", entry.signature())),
        None => Message::new(error.to_string()),
    });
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
    let is_number = |id| matches!(module.as_type(id), Some(Type::Int { .. } | Type::Float { .. }));
    instruction.selector().is_none_or(|selector| is_readable(selector.id))
        && module
            .type_of_literals(instruction)
            .is_none_or(|id| is_readable(id) && (!is_number(id) || module.number_type(id).is_some()))
}

pub(crate) fn check_duplicate_ids(source: Source<'_>, log: &mut Log) {
    if !source.module.has_id_defined_twice() {
        return;
    }
    for instruction in source.module.instructions().filter(|&it| !source.module.is_reassignment(it)) {
        let Some(result) = instruction.result_operand() else { continue };
        if let Some(first) =
            source.module.first_definition(result.id).filter(|first| first.handle != instruction.handle)
        {
            source.report(Check::DuplicateId, result.place, log, || {
                Message::defined_twice(&source.name(result.id), source.result_span(first))
            });
        }
    }
}

pub(crate) fn check_undefined_ids(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let is_undefined = |id: Id| module.first_definition(id).is_none();
    // After a pass, the ids without a definition are mostly those that it dropped.
    if !module.ids().any(is_undefined)
        || module.instructions().all(|it| !it.used_ids().any(|it| is_undefined(it.id)))
    {
        return;
    }
    let uses = Uses::of(module);
    // Any word of an unknown opcode may be its result.
    let may_be_defined: LazyCell<HashSet<IdNumber>, _> = LazyCell::new(|| {
        let unknown =
            module.decode_errors().map(|(instruction, _)| instruction).filter(|it| it.entry().is_none());
        unknown.flat_map(Instruction::operands).map(|operand| IdNumber(operand.word())).collect()
    });
    for id in module.ids().filter(|&id| is_undefined(id)) {
        if let Some(&first_use) =
            uses.places(id).first().filter(|_| !may_be_defined.contains(&module.number(id)))
        {
            source.report(Check::UndefinedId, first_use, log, || Message::never_defined(&source.name(id)));
        }
    }
}
