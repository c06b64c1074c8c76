//! Friendly names for ids, chosen as `spirv-dis` chooses them, in linear time.

use crate::binary::string_bytes;
use crate::decode::{Decoded, Field};
use crate::grammar::{BuiltIn, Decoration, Entry, Enumerant, Table, kind, op};
use crate::id::IdNumber;
use crate::lookup::{NameHash, NameIndex, NumberMap};
use crate::number::{FloatFormat, Scalar, parse_u32, push_decimal};

/// An id is shown by its number if its name would be longer than this, or built from more than
/// `MOST_PARTS` other names. Otherwise a chain of types would make the text quadratic.
const LONGEST_NAME: usize = 4096;
const MOST_PARTS: u8 = 32;

#[derive(Default)]
pub struct FriendlyNames {
    /// Every name that is not its id's own number, end to end.
    text: Vec<u8>,
    names: Vec<FriendlyName>,
    index: NameIndex,
    by_id: NumberMap<Naming>,
    /// Ids whose number is some other id's name.
    shadowed: Vec<IdNumber>,
    /// No name may read as a number, which the assembler would take for the id's.
    avoid_numbers: bool,
    draft: Vec<u8>,
}

#[derive(Clone, Copy)]
struct FriendlyName {
    start: usize,
    length: u16,
    id: IdNumber,
    /// The suffixes below this one are known to be taken.
    next_suffix: u32,
}

#[derive(Clone, Copy, Default)]
struct Naming {
    /// A position in `names` plus one, or zero.
    name: u32,
    /// How many other names went into it.
    parts: u8,
    is_named: bool,
    is_number_taken_as_name: bool,
}

impl FriendlyNames {
    pub fn for_module(words: &[u32], avoid_numbers: bool) -> Self {
        Self { by_id: NumberMap::new(words.len()), avoid_numbers, ..Self::default() }
    }

    #[inline(always)]
    pub fn push(&self, id: IdNumber, out: &mut Vec<u8>) {
        match self.by_id.get(id.0).name.checked_sub(1) {
            Some(position) => out.extend_from_slice(self.names[position as usize].in_text(&self.text)),
            None => push_decimal(id.0.into(), out),
        }
    }

    /// Each id that does not go by its number, with its name.
    pub fn pins(&self) -> impl Iterator<Item = (IdNumber, &[u8])> {
        let is_chosen = |&(position, name): &(usize, &FriendlyName)| {
            self.by_id.get(name.id.0).name as usize == position + 1
        };
        self.names.iter().enumerate().filter(is_chosen).map(|(_, name)| (name.id, name.in_text(&self.text)))
    }

    /// Gives ids the names that their author chose. Of those with one name, the first keeps it and the rest get a suffix.
    pub fn choose(&mut self, chosen: &[(IdNumber, String)]) {
        let mut seen = NameIndex::default();
        let mut later = Vec::new();
        for (position, (id, name)) in chosen.iter().enumerate() {
            let has_name = |earlier: u32| chosen[earlier as usize].1 == *name;
            if (1..=LONGEST_NAME).contains(&name.len()) {
                match seen.get_or_insert(NameHash::of(name.as_bytes()), position as u32, has_name) {
                    None => self.assign(*id, &mut name.clone().into_bytes()),
                    Some(_) => later.push((id, name)),
                }
            }
        }
        for (id, name) in later {
            self.assign(*id, &mut name.clone().into_bytes());
        }
    }

    /// Names the id that an instruction defines, names or decorates as a built-in. An id keeps its first name.
    #[inline]
    pub fn learn(&mut self, entry: &Entry, words: &[u32], fields: &[Field]) {
        let id = IdNumber(match (entry.opcode(), words, entry.result_word()) {
            (op::Name, &[_, target, ..], _) => target,
            (op::Decorate, &[_, target, decoration, ..], _) if decoration == Decoration::BuiltIn.word() => {
                target
            }
            (_, _, Some(result_word)) => words[result_word],
            _ => return,
        });
        if self.by_id.get(id.0).is_named {
            return;
        }
        let mut draft = std::mem::take(&mut self.draft);
        draft.clear();
        let parts = self.describe(entry, words, fields, &mut draft);
        if !draft.is_empty() && draft.len() <= LONGEST_NAME && parts <= MOST_PARTS {
            self.by_id.get_mut(id.0).parts = parts;
            self.assign(id, &mut draft);
        } else if entry.opcode() != op::Decorate {
            self.assign_number(id);
        }
        self.draft = draft;
    }

    /// Keeps an id that is never defined from sharing its number with another's name.
    pub fn finish(&mut self) {
        for id in std::mem::take(&mut self.shadowed) {
            if !self.by_id.get(id.0).is_named {
                self.assign_number(id);
            }
        }
    }

    /// Writes the name that an instruction suggests, if any. Returns how many other names it is built from.
    fn describe(&self, entry: &Entry, words: &[u32], fields: &[Field], out: &mut Vec<u8>) -> u8 {
        let enumerant =
            |table: &Table, value| NamePart::Text(table.by_value(value).map_or("", |entry| entry.name));
        let text = NamePart::Text;
        let name = |id| NamePart::Name(IdNumber(id));
        let number = NamePart::Number;
        // The first operand is the target of a name or a decoration, the result of a type, or the type of a constant.
        let [_, first, ref rest @ ..] = *words else { return 0 };
        let parts: &[NamePart<'_>] = match (entry.opcode(), rest) {
            (op::Name, string) => &[NamePart::String(string)],
            (op::Decorate, &[_, built_in]) => {
                let [start, end] = BuiltIn::from_word(built_in).map_or([""; 2], built_in_name);
                &[text(start), text(end)]
            }
            (op::TypeVoid, _) => &[text("void")],
            (op::TypeBool, _) => &[text("bool")],
            (op::TypeInt, &[width, signedness]) => {
                match (Scalar::Int { width, signed: signedness != 0 }).friendly_name() {
                    Some(usual) => &[text(usual)],
                    None => &[text(if signedness == 0 { "u" } else { "i" }), number(width)],
                }
            }
            (op::TypeFloat, &[width, ref encoding @ ..]) => {
                // An encoding names the type even if the width contradicts it.
                let encoded = encoding.first().copied().and_then(FloatFormat::encoded_as);
                match encoded.map_or(Scalar::ieee_float(width), Scalar::Float).friendly_name() {
                    Some(usual) => &[text(usual)],
                    None => &[text("fp"), number(width)],
                }
            }
            (op::TypeVector, &[component, count]) => &[text("v"), number(count), name(component)],
            (op::TypeMatrix, &[column, count]) => &[text("mat"), number(count), name(column)],
            (op::TypeArray, &[element, length]) => &[text("_arr_"), name(element), text("_"), name(length)],
            (op::TypeRuntimeArray, &[element]) => &[text("_runtimearr_"), name(element)],
            (op::TypeNodePayloadArrayAMDX, &[payload]) => &[text("_payloadarr_"), name(payload)],
            (op::TypeStruct, _) => &[text("_struct_"), number(first)],
            (op::TypePointer, &[class, pointee]) => {
                &[text("_ptr_"), enumerant(&kind::StorageClass, class), text("_"), name(pointee)]
            }
            (op::TypeUntypedPointerKHR, &[class]) => &[text("_ptr_"), enumerant(&kind::StorageClass, class)],
            (op::TypePipe, &[access]) => &[text("Pipe"), enumerant(&kind::AccessQualifier, access)],
            (op::TypeOpaque, string) => &[text("Opaque_"), NamePart::String(string)],
            (
                op::TypeEvent
                | op::TypeDeviceEvent
                | op::TypeReserveId
                | op::TypeQueue
                | op::TypePipeStorage
                | op::TypeNamedBarrier,
                _,
            ) => &[text(&entry.name["OpType".len()..])],
            (op::ConstantTrue, _) => &[text("true")],
            (op::ConstantFalse, _) => &[text("false")],
            (op::Constant, _) => &[name(first), text("_"), NamePart::Value(fields[fields.len() - 1].value)],
            _ => return 0,
        };
        let mut names_used = 0;
        for part in parts {
            let start = out.len();
            match *part {
                NamePart::Text(text) => out.extend_from_slice(text.as_bytes()),
                NamePart::Name(id) => {
                    names_used += 1 + self.by_id.get(id.0).parts;
                    self.push(id, out);
                }
                NamePart::Number(number) => push_decimal(number.into(), out),
                NamePart::String([0, ..]) => out.push(b'_'),
                NamePart::String(words) => out.extend(string_bytes(words).take(LONGEST_NAME + 1)),
                NamePart::Value(Decoded::Number(number_type, bits)) => number_type.print(bits, out),
                NamePart::Value(_) => {}
            }
            if matches!(part, NamePart::String(_) | NamePart::Value(_)) {
                for byte in out[start..].iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()) {
                    let is_minus_sign = *byte == b'-' && matches!(part, NamePart::Value(_));
                    *byte = if is_minus_sign { b'n' } else { b'_' };
                }
            }
        }
        names_used
    }

    /// Names an id by its own number, which needs no entry unless the number is taken.
    #[inline]
    fn assign_number(&mut self, id: IdNumber) {
        let naming = self.by_id.get_mut(id.0);
        naming.is_named = true;
        if naming.is_number_taken_as_name {
            self.assign(id, &mut id.0.to_string().into_bytes());
        }
    }

    /// Gives `id` the name, with a suffix `_0`, `_1`, ... if another id has it.
    fn assign(&mut self, id: IdNumber, name: &mut Vec<u8>) {
        let mut is_a_number_in_use = false;
        if name[0].is_ascii_digit()
            && let Ok(number) = parse_u32(name)
        {
            if self.avoid_numbers {
                name.insert(0, b'_');
            } else if *name == number.to_string().as_bytes() {
                let owner = self.by_id.get_mut(number);
                is_a_number_in_use = owner.is_named && owner.name == 0 && number != id.0;
                owner.is_number_taken_as_name = true;
                self.shadowed.push(IdNumber(number));
            }
        }
        let existing = self.insert(id, name);
        if let Some(base) = existing.or(is_a_number_in_use.then(|| self.names.len() - 1)) {
            name.push(b'_');
            let stem = name.len();
            loop {
                name.truncate(stem);
                push_decimal(self.names[base].next_suffix.into(), name);
                self.names[base].next_suffix += 1;
                if self.insert(id, name).is_none() {
                    break;
                }
            }
        }
        let naming = self.by_id.get_mut(id.0);
        naming.name = self.names.len() as u32;
        naming.is_named = true;
    }

    /// Adds a name to `names`. If it is already there, returns its position instead.
    fn insert(&mut self, id: IdNumber, name: &[u8]) -> Option<usize> {
        let has_name = |position: u32| self.names[position as usize].in_text(&self.text) == name;
        let existing = self.index.get_or_insert(NameHash::of(name), self.names.len() as u32, has_name);
        if existing.is_none() {
            let start = self.text.len();
            self.names.push(FriendlyName { start, length: name.len() as u16, id, next_suffix: 0 });
            self.text.extend_from_slice(name);
        }
        existing.map(|position| position as usize)
    }
}

impl FriendlyName {
    #[inline(always)]
    fn in_text<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.start..self.start + usize::from(self.length)]
    }
}

enum NamePart<'w> {
    Text(&'static str),
    Name(IdNumber),
    Number(u32),
    String(&'w [u32]),
    Value(Decoded),
}

/// The name that `spirv-dis` gives a built-in, in two pieces. Both are empty if it gives none.
#[rustfmt::skip]
pub fn built_in_name(built_in: BuiltIn) -> [&'static str; 2] {
    use BuiltIn::*;
    let name = built_in.name();
    match built_in {
        VertexId => ["gl_", "VertexID"],
        InstanceId => ["gl_", "InstanceID"],
        PrimitiveId => ["gl_", "PrimitiveID"],
        InvocationId => ["gl_", "InvocationID"],
        SampleId => ["gl_", "SampleID"],
        NumWorkgroups => ["gl_", "NumWorkGroups"],
        WorkgroupSize => ["gl_", "WorkGroupSize"],
        WorkgroupId => ["gl_", "WorkGroupID"],
        LocalInvocationId => ["gl_", "LocalInvocationID"],
        GlobalInvocationId => ["gl_", "GlobalInvocationID"],
        Position | PointSize | ClipDistance | CullDistance | Layer | ViewportIndex | TessLevelOuter
        | TessLevelInner | TessCoord | PatchVertices | FragCoord | PointCoord | FrontFacing | SamplePosition
        | SampleMask | FragDepth | HelperInvocation | LocalInvocationIndex | VertexIndex | InstanceIndex
        | BaseInstance => ["gl_", name],
        WorkDim | GlobalSize | EnqueuedWorkgroupSize | GlobalOffset | GlobalLinearId | SubgroupSize
        | SubgroupMaxSize | NumSubgroups | NumEnqueuedSubgroups | SubgroupId | SubgroupLocalInvocationId => [name, ""],
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => [name, "KHR"],
        _ => ["", ""],
    }
}
