//! A name may be defined again, as long as the definitions agree in their words and their decorations.

use foldhash::{HashMap, HashSet};

use super::Destinations;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::{Decoration, Enumerant, Kind, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Decorations, Instruction, OperandValue, Section, Source};

/// Pairs of decorations of which one id or member can have only one.
const EXCLUSIVE: [[Decoration; 2]; 2] =
    [[Decoration::RowMajor, Decoration::ColMajor], [Decoration::Block, Decoration::BufferBlock]];

/// Drops each later definition of an id, with its continuations and the names and decorations that it repeats.
pub(super) fn drop_repeats(source: Source<'_>, destinations: &mut Destinations, log: &mut Log) {
    let module = source.module;
    let mut repeats = collect_vec(module.instructions().filter_map(|later| {
        let id = later.result()?;
        let is_later = module.first_definition(id)?.handle != later.handle;
        (is_later && !module.is_reassignment(later) && !reassigns_input(source, id, later))
            .then_some((id, later))
    }));
    if repeats.is_empty() {
        return;
    }
    sort_by_key(&mut repeats, |&(id, _)| id);
    let decorations = Decorations::of(module);
    // An instruction with an error may be the decoration that seems to be missing.
    let may_lack_decoration = module.instructions().any(|instruction| {
        instruction.origin().is_erroneous_text()
            && instruction.entry().is_none_or(|entry| entry.role == Role::Annotation)
    });
    for repeats in repeats.chunk_by(|(a, _), (b, _)| a == b) {
        let id = repeats[0].0;
        let mut definitions = collect_vec(module.first_definition(id));

        let mut words_agree = true;
        for &(_, later) in repeats {
            definitions.push(later);
            for part in module.outline().with_continuations(later.handle) {
                destinations[part] = None;
            }
            words_agree &= check_words(source, definitions[0], later, log);
        }
        let mut given = Vec::new();
        let mut firsts = HashMap::default();
        for &application in decorations.applications(id) {
            let annotation = module.get(application.annotation);
            // A fragment's inputs are compared when it is spliced.
            if module.is_fragment() && annotation.has_hole() {
                continue;
            }
            for (decoration, parameters) in decorations.given_by(application) {
                let meaning = AnnotationKey { member: application.member, decoration, parameters };
                let first_alike = *firsts.entry(meaning).or_insert(given.len());
                given.push(FileDecoration {
                    annotation,
                    file: source.file_of(annotation) as u32,
                    meaning,
                    first_alike,
                });
            }
        }
        if words_agree && check_contradictions(source, id, &given, log) && !may_lack_decoration {
            check_files_agree(source, id, &definitions, &given, log);
        }

        let mut instructions = HashMap::default();
        for (position, &FileDecoration { annotation, first_alike, .. }) in given.iter().enumerate() {
            // An instruction that applies a group may say more than this, so only an exact copy of one is dropped.
            let first_copy = *instructions.entry(annotation.words()).or_insert(annotation.handle);
            let says_nothing_new = first_alike != position && annotation.applied_group().is_none();
            if says_nothing_new || first_copy != annotation.handle {
                destinations[annotation.handle] = None;
            }
        }
    }
    let mut seen = HashMap::default();
    for name in module.section(Section::Names) {
        let is_repeated = |id| module.definition(id).is_none() && module.first_definition(id).is_some();
        if name.target().is_some_and(|target| is_repeated(target.id))
            && seen.insert(name.words(), name.handle).is_some()
        {
            destinations[name.handle] = None;
        }
    }
}

/// Code may give a new value to an id that Rust holds, since legalizing puts that in SSA form.
fn reassigns_input(source: Source<'_>, id: Id, later: Instruction<'_>) -> bool {
    source.is_reassignable_input(id)
        && source.module.first_definition(id).is_some_and(|first| later.may_assign_after(first))
}

/// Two files may each declare `%f32`, as long as they do so word for word. Returns whether they do.
fn check_words(source: Source<'_>, first: Instruction<'_>, later: Instruction<'_>, log: &mut Log) -> bool {
    let can_repeat =
        later.has_role(Role::Type) || later.has_role(Role::Constant) || later.opcode() == op::ExtInstImport;
    let is_same = |(a, b): (Instruction<'_>, Instruction<'_>)| {
        let spelling = |instruction: Instruction<'_>, operand: OperandValue<'_>| {
            instruction.hole(operand).map(|hole| source.as_written(hole.span))
        };
        let is_same_operand =
            |(x, y): (OperandValue<'_>, OperandValue<'_>)| match (spelling(a, x), spelling(b, y)) {
                (None, None) => x.words == y.words && x.kind.is_id() == y.kind.is_id(),
                (x, y) => x == y,
            };
        a.opcode() == b.opcode()
            && a.words().len() == b.words().len()
            && a.operands().zip(b.operands()).all(is_same_operand)
    };
    let module = source.module;
    let parts = |handle| module.outline().with_continuations(handle).map(|part| module.get(part));
    let agrees = can_repeat
        && parts(first.handle).count() == parts(later.handle).count()
        && parts(first.handle).zip(parts(later.handle)).all(is_same);
    if !agrees {
        source.error(Code::REDEFINED, later.result_place(), log, |name| {
            Message::defined_twice(name, source.result_span(first))
                .note("only a type, a constant or an import may be repeated, and only word for word")
        });
    }
    agrees
}

/// A decoration that a file gives to a repeated id.
struct FileDecoration<'a> {
    annotation: Instruction<'a>,
    file: u32,
    meaning: AnnotationKey<'a>,
    /// The position, among those of the id, of the first with this meaning.
    first_alike: usize,
}

/// Equal for two annotations that say the same, whichever opcode spells them, and through a group or not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AnnotationKey<'a> {
    member: Option<u32>,
    decoration: u32,
    parameters: &'a [u32],
}

/// The property that a decoration sets, if an id or a member can have only one value of it: a stride, or a matrix's order.
/// The first decoration of an [`EXCLUSIVE`] pair stands for both.
fn unique_property(decoration: Decoration) -> Option<Decoration> {
    // Equal constants may yet merge, and one id may have several strings.
    let mut kinds = decoration.entry().operands.iter().map(|operand| operand.kind);
    let may_differ = kinds.any(|kind| kind.is_id() || matches!(kind, Kind::String));
    let pair = EXCLUSIVE.iter().find(|pair| pair.contains(&decoration));
    (!may_differ).then(|| pair.map_or(decoration, |pair| pair[0]))
}

/// Two strides for `%array` mean two types, wherever they stand. Returns whether there is no such pair.
fn check_contradictions(source: Source<'_>, id: Id, given: &[FileDecoration<'_>], log: &mut Log) -> bool {
    let mut firsts = HashMap::default();
    let mut agree = true;
    for (position, later) in given.iter().enumerate() {
        let decoration = Decoration::from_word(later.meaning.decoration);
        let Some(property) = decoration.and_then(unique_property) else { continue };
        let key = AnnotationKey { decoration: property.word(), parameters: &[], ..later.meaning };
        let first = &given[*firsts.entry(key).or_insert(position)];
        if first.meaning != later.meaning {
            agree = false;
            log.error(Code::REDEFINED, later.annotation.span(), || {
                different_decorations(source, id).related(first.annotation.span(), "it disagrees with this")
            });
        }
    }
    agree
}

/// Each file that defines an id must decorate it alike, or one file's type would gain another's meaning.
/// A decoration in a file that does not define the id applies to all.
fn check_files_agree(
    source: Source<'_>,
    id: Id,
    definitions: &[Instruction<'_>],
    given: &[FileDecoration<'_>],
    log: &mut Log,
) {
    let file_of = |&definition: &Instruction<'_>| source.file_of(definition) as u32;
    let defining_files = HashSet::from_iter(definitions.iter().map(file_of));
    let mut files_that_give = vec![HashSet::default(); given.len()];
    for given in given.iter().filter(|given| defining_files.contains(&given.file)) {
        files_that_give[given.first_alike].insert(given.file);
    }
    let lacking = given.iter().find_map(|given| {
        let files = &files_that_give[given.first_alike];
        let is_partial = (1..defining_files.len()).contains(&files.len());
        let lacks = |definition: &&Instruction<'_>| !files.contains(&file_of(definition));
        if is_partial { Some((given, definitions.iter().find(lacks)?)) } else { None }
    });
    if let Some((given, definition)) = lacking {
        source.error(Code::REDEFINED, definition.result_place(), log, |_| {
            different_decorations(source, id)
                .label("this file lacks a decoration")
                .related(given.annotation.span(), "that this one has")
                .note("each file that repeats a definition must repeat its decorations")
        });
    }
}

fn different_decorations(source: Source<'_>, id: Id) -> Message {
    Message::new(format!("{} is defined twice, with different decorations", source.name(id)))
        .help("give one of the two another name")
}
