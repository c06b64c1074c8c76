//! Gives each named id an `OpName`, so that the names reach debuggers and disassemblies.

use foldhash::HashSet;

use crate::binary::{MAX_INSTRUCTION_WORDS, push_string};
use crate::grammar::{Role, WordKind, op};
use crate::id::Id;
use crate::lookup::{DenseMap, Key};
use crate::module::analysis::{Features, Type};
use crate::module::{Home, Module, Origin, Section};
use crate::parse::Ids;

/// In bytes. Legalizing can make any number of ids of one, so a longer name or decoration is not copied to them.
pub(crate) const LONGEST_COPIED: usize = 1024;

pub(crate) fn add_debug_names(module: &mut Module, text: &[u8], ids: &Ids) {
    // Raw words can spell a name too. Ids go by number, which the decoded module shares.
    let decoded = module.with_raw_words_decoded();
    let decoded = decoded.as_ref().unwrap_or(module);
    let names = decoded.instructions().filter(|instruction| instruction.opcode() == op::Name);
    let mut has_name: HashSet<_> = names.filter_map(|name| Some(decoded.number(name.target()?.id))).collect();
    let is_only_for_storage = types_only_for_storage(module);
    let may_be_named = |id| {
        let value_type =
            module.type_of(id).filter(|&it| !matches!(module.as_type(it), Some(Type::Pointer { .. })));
        !value_type.is_some_and(|value_type| is_only_for_storage[value_type])
    };
    // Legalizing drops some of the text's ids, and makes more for the values of others.
    let is_written = |id: Id| id.index() < ids.len() && ids[id].is_defined();
    let to_name: Vec<_> = module
        .ids()
        .filter(|&id| {
            is_written(module.original(id)) && decoded.first_definition(module.survivor(id)).is_some()
        })
        .filter(|&id| {
            let name = &ids.name(text, module.original(id))[1..];
            (module.original(id) == id || name.len() <= LONGEST_COPIED) && is_worth_a_name(name)
        })
        .filter(|&id| may_be_named(module.survivor(id)) && has_name.insert(module.number(id)))
        .collect();

    let follows_names = |home| !matches!(home, Home::Global(section) if section <= Section::Names);
    let position = module.instructions().take_while(|it| !it.home().is_some_and(follows_names)).count();
    let mut string = Vec::new();
    let add_name = |id| {
        string.clear();
        let (target, id) = (module.survivor(id), module.original(id));
        push_string(&mut string, &ids.name(text, id)[1..]);
        let mut draft = module.draft(op::Name);
        draft.push_id(WordKind::Id, target);
        draft.push(WordKind::String, &string);
        draft.add(Origin::ImpliedBy(ids[id].mention))
    };
    let added = to_name.into_iter().map(add_name).collect();
    module.insert(position, added);
}

fn is_worth_a_name(name: &[u8]) -> bool {
    let word_count = 2 + name.len() / 4 + 1;
    !name.iter().all(u8::is_ascii_digit) && word_count <= MAX_INSTRUCTION_WORDS
}

/// Marks the types that hold an 8- or 16-bit number which a shader may store but not compute with.
/// `spirv-val` allows a value of such a type only a few uses, and `OpName` is not among them.
fn types_only_for_storage(module: &Module) -> DenseMap<Id, bool> {
    let mut is_only_for_storage = DenseMap::filled(module.id_count(), false);
    let features = Features::of(module);
    let types = module.outline().section(module, Section::Declarations).filter(|it| it.has_role(Role::Type));
    for declaration in types.filter(|_| features.has_capability("Shader")) {
        let Some(id) = declaration.result() else { continue };
        is_only_for_storage[id] = match module.as_type(id) {
            Some(Type::Int { width: 8, .. }) => !features.has_capability("Int8"),
            Some(Type::Int { width: 16, .. }) => !features.has_capability("Int16"),
            Some(Type::Float { width: 16 }) => {
                declaration.float_encoding().is_none() && !features.has_capability("Float16")
            }
            _ => module.type_parts(id).any(|part| is_only_for_storage[part]),
        };
    }
    is_only_for_storage
}
