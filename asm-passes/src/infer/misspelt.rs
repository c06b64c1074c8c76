//! The error for an undefined name that spells nothing, with the name that was probably meant.

use foldhash::HashMap;

use super::Text;
use super::built_in_names::BuiltInNames;
use super::spelling::{NameSort, PLAIN_NAMES, Speller, Unspelled, counted};
use spirv_asm_core::compiled_once::{collect_vec, opaque, sort};
use spirv_asm_core::diagnostic::{Message, nearest, quoted};
use spirv_asm_core::grammar::{Enumerant, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::NumberError;
use spirv_asm_core::parse::{nearest_defined, number_error};

/// A name with more parts between its underscores is not searched for a typo.
const MOST_PARTS: usize = 12;

/// What GLSL and C call the commonest types.
#[rustfmt::skip]
const OTHER_NAMES: &[(&str, &str)] = &[
    ("int8", "char"), ("uint8", "uchar"), ("int16", "short"), ("uint16", "ushort"), ("int32", "int"), ("uint32", "uint"),
    ("int64", "long"), ("uint64", "ulong"), ("float16", "half"), ("float32", "float"), ("float64", "double"),
    ("vec2", "v2float"), ("vec3", "v3float"), ("vec4", "v4float"), ("ivec2", "v2int"), ("ivec3", "v3int"),
    ("ivec4", "v4int"), ("uvec2", "v2uint"), ("uvec3", "v3uint"), ("uvec4", "v4uint"),
    ("mat2", "mat2v2float"), ("mat3", "mat3v3float"), ("mat4", "mat4v4float"),
];

pub(super) fn message(
    text: Text<'_>,
    id: Id,
    reason: Unspelled<'_>,
    defined: &HashMap<&str, NameSort>,
    built_ins: &BuiltInNames,
) -> Message {
    let name = text.name(id).unwrap_or_default();
    let shown = quoted(text.at(text.mention(id)));
    let ambiguous = |what, [first, second]: [&str; 2], opcode| {
        let quote = |name| quoted(format!("%{name}").as_bytes());
        Message::new(format!("{shown} could be {what} of {} or of {}", quote(first), quote(second)))
            .help(format!("declare it with `{opcode}`"))
    };
    match reason {
        Unspelled::OutOfRange(number_type, literal) => {
            let message = number_error(number_type, NumberError::OutOfRange, literal.as_bytes());
            message.replacement(None).label("this name spells that number")
        }
        Unspelled::AmbiguousArray(elements) => ambiguous("an array", elements, "OpTypeArray"),
        Unspelled::AmbiguousConstant(types) => ambiguous("a constant", types, "OpConstant"),
        Unspelled::Unknown => {
            let spelled = || {
                let near = nearest(name.as_bytes(), built_ins.all()).filter(|_| name.starts_with("gl"));
                Some(format!("%{}", near.map(String::from).or_else(|| corrected(name, defined))?))
            };
            let written = || nearest_defined(text.ids, &text.sources.text, id);
            // Only spelled names tend to start with `_`.
            let near =
                if name.starts_with('_') { spelled().or_else(written) } else { written().or_else(spelled) };
            near.into_iter().fold(Message::never_defined(&shown), Message::suggest)
        }
    }
}

/// The error for a name that spells a declaration, but that only a debug name or a decoration mentions.
pub(super) fn unused_target(text: Text<'_>, id: Id) -> Message {
    let message = Message::never_defined(&quoted(text.at(text.mention(id))))
        .note("a debug name or a decoration does not declare its target, and nothing else uses it");
    nearest_defined(text.ids, &text.sources.text, id).into_iter().fold(message, Message::suggest)
}

/// A name that spells a declaration, and differs from `name` in one part or by a missing `_` or `uint`.
fn corrected(name: &str, defined: &HashMap<&str, NameSort>) -> Option<String> {
    let parts = Some(collect_vec(name.split('_'))).filter(|parts| parts.len() <= MOST_PARTS)?;
    let types = defined.iter().filter(|(_, sort)| matches!(sort, NameSort::Type(_)));
    let mut types = collect_vec(types.map(|(&name, _)| name));
    sort(&mut types);
    let with_other_part = (0..parts.len()).filter_map(|index| {
        let fixed = corrected_part(parts[index], &types).filter(|fixed| fixed != parts[index])?;
        Some([&parts[..index], &[&*fixed], &parts[index + 1..]].concat().join("_"))
    });
    let with_unsigned_length = name.rsplit_once('_').map(|(array, length)| format!("{array}_uint_{length}"));
    let mut candidates = opaque!(with_other_part.chain([format!("_{name}")]).chain(with_unsigned_length));
    candidates.find(|candidate| Speller::new(defined).spell(candidate).is_ok())
}

fn corrected_part(part: &str, types: &[&str]) -> Option<String> {
    if let Some((_, usual)) = OTHER_NAMES.iter().find(|(other, _)| *other == part) {
        return Some((*usual).into());
    }
    // HLSL and OpenCL put a vector's size last. A near name would be another type.
    let (stem, digits) =
        part.split_at(part.trim_end_matches(|character: char| character.is_ascii_digit()).len());
    if !digits.is_empty() && PLAIN_NAMES.iter().any(|plain| plain.0 == stem) {
        return matches!(digits, "2" | "3" | "4").then(|| format!("v{digits}{stem}"));
    }
    let mut rest = part;
    for prefix in ["mat", "v"] {
        rest = counted(rest, prefix).map_or(rest, |(_, inner)| inner);
    }
    let plain = collect_vec(PLAIN_NAMES.iter().map(|plain| plain.0));
    let classes = collect_vec(StorageClass::ALL.iter().map(|class| class.name()));
    let words = [&plain[..], &["true", "false", "ptr", "arr", "runtimearr"], &classes, types].concat();
    let other = OTHER_NAMES.iter().find(|(other, _)| *other == rest).map(|&(_, usual)| usual);
    let near = other.or_else(|| nearest(rest.as_bytes(), words.iter().copied()))?;
    Some(format!("{}{near}", &part[..part.len() - rest.len()]))
}
