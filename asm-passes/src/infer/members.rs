//! Puts the index of a struct's member where the text has its name. `OpMemberName` gives the names.

use foldhash::HashMap;

use super::Text;
use super::messages::report;
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span, nearest, one_of, printable, quoted};
use spirv_asm_core::grammar::{IndexBase, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::parse_integer_text;
use spirv_asm_core::parse::{Awaits, unescape};
use spirv_asm_ir::{Builder, Handle, Instruction, Module, Number, OperandValue, Place, Section, Type, Types};

const NAMES_SHOWN: usize = 8;

/// A struct, the index of a member, and its name.
pub type MemberName = (Id, u32, Vec<u8>);

/// For each struct, the index of the member with each name. It is `None` for a name that several members have.
pub(super) struct MemberNames(HashMap<Id, HashMap<Vec<u8>, Option<u32>>>);

impl MemberNames {
    /// `outside` has the names that stand in another module.
    pub fn of(module: &Module, outside: &[MemberName]) -> Self {
        let mut all = outside.to_vec();
        for naming in module.section(Section::Names).filter(|naming| naming.opcode() == op::MemberName) {
            if let (Some(target), Some(index), Some(name)) =
                (naming.target(), naming.integers().next(), naming.string())
            {
                all.push((target.id, index.word(), name));
            }
        }
        let mut names = HashMap::<_, HashMap<_, _>>::default();
        for (structure, index, name) in all {
            let known = names.entry(structure).or_default().entry(name).or_insert(Some(index));
            *known = known.filter(|&known| known == index);
        }
        Self(names)
    }
}

/// The token of an operand that is a member's name.
fn name_span(instruction: Instruction<'_>, operand: OperandValue<'_>, text: Text<'_>) -> Option<Span> {
    match operand.id() {
        Some(id) => text.is_member(id).then(|| text.mention(id)),
        None => instruction.hole(operand).filter(|hole| hole.awaits == Awaits::Member).map(|hole| hole.span),
    }
}

/// The operands of an instruction that are members' names, each with its token and the name.
pub fn named_members(instruction: Instruction<'_>, text: Text<'_>) -> Vec<(Place, Span, Vec<u8>)> {
    let mut members = Vec::new();
    for operand in instruction.operands().take_while(|_| instruction.opcode().index_path().is_some()) {
        let Some(span) = name_span(instruction, operand, text) else { continue };
        let mut name = text.at(span).to_vec();
        if name.starts_with(b"\"") {
            _ = unescape(text.at(span), &mut name);
        }
        members.push((operand.place, span, name));
    }
    members
}

/// Decorations come first, since the layout depends on them. One on a type from outside is left for later.
pub(super) fn resolve_in_annotations(builder: &mut Builder<'_>, text: Text<'_>, log: &mut Log) {
    let module = &*builder.module;
    let is_own = |annotation: Instruction<'_>| {
        annotation.target().is_some_and(|target| module.first_definition(target.id).is_some())
    };
    let annotations = module.section(Section::Annotations);
    let named = annotations.filter(|&given| is_own(given) && !named_members(given, text).is_empty());
    let named = collect_vec(named.map(|annotation| annotation.handle));
    if named.is_empty() {
        return;
    }
    let names = MemberNames::of(module, &[]);
    let types = Types::of(module);
    let found = collect_vec(named.iter().map(|&handle| find(&types, text, &names, handle, log)));
    for indices in found.into_iter().flatten() {
        put(builder, &indices);
    }
}

/// A member's name in the text, and its index.
pub(super) struct FoundMember {
    place: Place,
    span: Span,
    index: u32,
}

pub(super) fn put(builder: &mut Builder<'_>, found: &[FoundMember]) {
    for &FoundMember { place, span, index } in found {
        if builder.module.get(place.instruction).kinds()[place.word as usize] == WordKind::Hole {
            builder.module.set_integer(place, index);
        } else {
            let constant = builder.unsigned(Number::Bits(index.into()), span, None);
            builder.module.set_id(place, constant);
        }
    }
}

/// Follows the indices of an instruction up to its last name.
pub(super) fn find(
    types: &Types<'_>,
    text: Text<'_>,
    names: &MemberNames,
    handle: Handle,
    log: &mut Log,
) -> Result<Vec<FoundMember>, Reported> {
    let module = types.module;
    let instruction = module.get(handle);
    let mut found = Vec::new();
    let Some(path) = instruction.opcode().index_path() else { return Ok(found) };
    let mut reached = instruction.id_at(path.base_word).and_then(|base| match path.base {
        IndexBase::Type => Some(base.id),
        IndexBase::Value => types.of_value(base.id),
        IndexBase::Pointee => module.as_pointer(types.of_value(base.id)?)?.1,
    });
    let mut word = path.words.start;
    for (place, span, name) in named_members(instruction, text) {
        for earlier in word..place.word as usize {
            reached = reached.and_then(|into| part_at(types, text, into, instruction.operand_at(earlier)?));
        }
        word = place.word as usize + 1;
        let Some(into) = reached.filter(|&into| module.as_type(into).is_some()) else {
            report(module.is_fragment(), Code::INFER, span, log, &|| {
                Message::new(format!("the struct that has the member {} is not known here", quoted(&name)))
                    .help("write the member's index")
            });
            return Err(Reported);
        };
        let index = names.0.get(&into).and_then(|members| members.get(&name));
        let Some(&Some(index)) = index else {
            log.error(Code::INFER, span, || not_one_member(module, text, names, into, &name));
            return Err(Reported);
        };
        found.push(FoundMember { place, span, index });
        reached = member_type(module, into, index as usize);
    }
    Ok(found)
}

fn member_type(module: &Module, structure: Id, index: usize) -> Option<Id> {
    module.type_part(structure, index).or_else(|| module.type_parts(structure).nth(index))
}

/// The type that an index selects, where the index is no name.
fn part_at(types: &Types<'_>, text: Text<'_>, into: Id, index: OperandValue<'_>) -> Option<Id> {
    let module = types.module;
    let position = match (module.as_type(into), index.id()) {
        (Some(Type::Struct), Some(id)) if text.is_number(id) => {
            parse_integer_text(text.at(text.mention(id))).ok()?
        }
        (Some(Type::Struct), Some(id)) => types.integer(id)?,
        (Some(Type::Struct), None) => (index.kind == WordKind::Integer).then_some(index.word())?.into(),
        (
            Some(Type::Array { .. } | Type::RuntimeArray { .. } | Type::Vector { .. } | Type::Matrix { .. }),
            _,
        ) => 0,
        _ => return None,
    };
    member_type(module, into, position.try_into().ok()?)
}

fn not_one_member(module: &Module, text: Text<'_>, names: &MemberNames, into: Id, name: &[u8]) -> Message {
    let owner = text.source(module).describe(into);
    let shown = quoted(name);
    let as_id = format!("%{}", printable(name));
    let is_id = text.ids.all().any(|id| text.ids.name(&text.sources.text, id) == as_id.as_bytes());
    if module.as_type(into) != Some(Type::Struct) {
        let message = Message::new(format!("{shown} stands for a member, and {owner} is no struct"));
        return if is_id { message.suggest(as_id) } else { message.help("write the index") };
    }
    // A splice does not know what an earlier one called it.
    let owner = if text.source(module).written_name(into).is_some() { owner } else { "the struct".into() };
    let message = Message::new(format!("{owner} has no member {shown}"));
    let Some(members) = names.0.get(&into) else {
        return message
            .note("none of its members has a name")
            .help("name it with `OpMemberName`, or write its index");
    };
    if members.contains_key(name) {
        return Message::new(format!("{owner} has several members called {shown}")).help("write the index");
    }
    let mut known = collect_vec(members.keys().map(|name| printable(name)));
    sort(&mut known);
    match nearest(name, known.iter().map(String::as_str)) {
        Some(near) => message.suggest(near),
        None if known.len() > NAMES_SHOWN => message,
        None => message.help(format!("expected {}", one_of(known.iter().map(String::as_str)))),
    }
}
