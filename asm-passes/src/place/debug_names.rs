//! Gives each named id an `OpName`, so that the names reach debuggers and disassemblies.

use foldhash::HashSet;

use crate::legalize::declared_types;
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Capability, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_core::parse::Ids;
use spirv_asm_ir::{Builder, Features, Module, Term, Type, terms};

/// The size in bytes of the longest name or decoration that is copied to derived ids. Legalizing may derive any number
/// of ids from one, so this bounds the growth of the module.
pub const LONGEST_COPIED: usize = 1024;

pub fn add_debug_names(module: &mut Module, text: &[u8], ids: &Ids) {
    // Legalizing derives more ids from those of the text.
    let named = module.ids().filter_map(|id| {
        let original = module.original(id);
        let is_written = original.index() < ids.count() && ids[original].is_defined();
        is_written.then(|| (id, &ids.name(text, original)[1..]))
    });
    let named = collect_vec(named);
    add_names(module, &named);
}

/// Adds an `OpName` for each of these ids that the module still has, and that has none yet.
pub fn add_names(module: &mut Module, named: &[(Id, &[u8])]) {
    // Raw words can spell a name too. Ids go by number, which the decoded module shares.
    let decoded = module.with_raw_words_decoded();
    let decoded = decoded.as_ref().unwrap_or(module);
    let names = decoded.instructions().filter(|instruction| instruction.opcode() == op::Name);
    let mut has_name = HashSet::from_iter(names.filter_map(|name| Some(decoded.number(name.target()?.id))));
    let is_only_for_storage = types_only_for_storage(module);
    let is_pointer = |type_id| matches!(module.as_type(type_id), Some(Type::Pointer { .. }));
    let forbids_name = |type_id: Id| is_only_for_storage[type_id] && !is_pointer(type_id);
    let mut to_name = Vec::new();
    for &(id, name) in named {
        let target = module.representative(id);
        if let Some(definition) = decoded.first_definition(target)
            && (module.original(id) == id || name.len() <= LONGEST_COPIED)
            && is_worth_a_name(name)
            && !module.type_of(target).is_some_and(forbids_name)
            && has_name.insert(module.number(id))
        {
            to_name.push((target, name, definition.span()));
        }
    }

    let mut builder = Builder::new(module);
    for (target, name, span) in to_name {
        builder.add(op::Name, span, terms![target, Term::String(name)]);
    }
    builder.finish();
}

fn is_worth_a_name(name: &[u8]) -> bool {
    let word_count = 2 + name.len() / 4 + 1;
    !name.iter().all(u8::is_ascii_digit) && word_count <= MAX_INSTRUCTION_WORDS && !name.contains(&0)
}

/// Marks the types that hold an 8- or 16-bit number which a shader may store but not compute with.
/// `spirv-val` allows a value of such a type only a few uses, and `OpName` is not among them.
fn types_only_for_storage(module: &Module) -> DenseMap<Id, bool> {
    let mut is_only_for_storage = DenseMap::filled(module.id_count(), false);
    let features = Features::of(module);
    let lacks = |capability| !features.has_capability(capability);
    for declaration in declared_types(module).filter(|_| features.has_capability(Capability::Shader)) {
        let Some(id) = declaration.result() else { continue };
        is_only_for_storage[id] = match module.as_type(id) {
            Some(Type::Scalar(Scalar::Int { width: 8, .. })) => lacks(Capability::Int8),
            Some(Type::Scalar(Scalar::Int { width: 16, .. })) => lacks(Capability::Int16),
            Some(Type::Scalar(Scalar::Float(FloatFormat::F16))) => lacks(Capability::Float16),
            _ => module.type_parts(id).any(|part| is_only_for_storage[part]),
        };
    }
    is_only_for_storage
}
