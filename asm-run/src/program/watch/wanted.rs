//! The ids that the user asks to watch, and why one cannot be.

use foldhash::{HashMap, HashSet};

use crate::program::{Program, value_type};
use spirv_asm_core::diagnostic::{Error, Message, nearest, quoted};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{ReadFrom, Type};

/// The ids that each name stands for. In a text that is the id which is written so, or else all with that `OpName`.
/// A binary's author knows only the `OpName`s, so there they always count, and so do the numbers.
pub(super) fn find_ids(program: &Program, names: &[String]) -> Result<Vec<Vec<Id>>, Error> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let module = &program.module;
    let originals = || module.ids().filter(|&id| module.original(id) == id);
    let own: HashMap<_, _> = originals().rev().filter_map(|id| Some((program.id_name(id)?, id))).collect();
    let is_binary = matches!(program.module.input(), ReadFrom::Binary(_));
    let mut by_debug_name = HashMap::<_, Vec<_>>::default();
    for (name, id) in originals().filter_map(|id| Some((program.debug_name(id)?, id))) {
        by_debug_name.entry(name).or_default().push(id);
    }
    let by_number = HashMap::from_iter(originals().filter(|_| is_binary).map(|id| (module.number(id).0, id)));
    let find = |name: &str| {
        let mut ids = Vec::from_iter(own.get(name).map(|&id| module.representative(id)));
        if is_binary || ids.is_empty() {
            ids.extend(by_debug_name.get(name).into_iter().flatten());
            ids.extend(name.parse::<u32>().ok().and_then(|number| by_number.get(&number)));
        }
        if !ids.is_empty() {
            return Ok(ids);
        }
        let mut known = Vec::from_iter(own.keys().map(String::as_str));
        known.sort_unstable();
        let spell = |name: &str| quoted(format!("%{name}").as_bytes());
        let mut message = Message::new(format!("there is no {} to watch", spell(name)));
        if let Some(near) = nearest(name.as_bytes(), known.into_iter()) {
            message = message.help(format!("did you mean {}?", spell(near)));
        }
        Err(program.refuse(module.get(program.entry.declaration).span(), message))
    };
    let names = names.iter().map(|name| name.strip_prefix('%').unwrap_or(name));
    let mut seen = HashSet::default();
    names.filter(|&name| seen.insert(name)).map(find).collect()
}

/// The error for a watched id that no probe logs.
pub(super) fn never_shown(program: &Program, id: Id) -> Error {
    let module = &program.module;
    let name = program.source().name(id);
    let Some(definition) = module.definition(id) else {
        let text = format!("{name} cannot be watched: legalizing or pruning has dropped it");
        return program.refuse(module.get(program.entry.declaration).span(), Message::new(text));
    };
    let function = module.outline().function_of(definition.handle);
    let message = match value_type(module, id) {
        Some(Type::Void) | None => Message::new(format!("{name} is no value, so it cannot be watched")),
        _ if definition.opcode() == op::Function => {
            Message::new(format!("{name} is a function, so it cannot be watched"))
                .help("watch its parameters, or the result of a call")
        }
        _ if function.is_some_and(|index| !program.entry.functions.contains(&index)) => {
            Message::new(format!("{name} is in a function that the entry point never calls"))
        }
        _ => Message::new(format!("{name} is a pointer, and nothing is stored through it"))
            .help("watch the result of an `OpLoad` from it"),
    };
    program.refuse(program.source().result_span(definition), message)
}
