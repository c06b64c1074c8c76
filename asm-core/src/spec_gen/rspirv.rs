//! Source that names rspirv's types, one for each operand kind and each extended instruction set.

use std::fmt::Write as _;

use jzon::JsonValue as Value;

use super::json::enumerations;

/// The name of each operand kind that rspirv has a type for, and whether it is a mask.
fn kinds(core: &Value) -> impl Iterator<Item = (&str, bool)> {
    enumerations(core).map(|(name, _, is_mask)| (name, is_mask))
}

/// The enum of a set's instructions, from the name of its grammar file: `GlslStd450Op` for `glsl.std.450`.
pub fn set_type(stem: &str) -> String {
    // rspirv has only the first version of this set, which the later ones extend.
    let version = (stem == "nonsemantic.shader.debuginfo").then_some("100");
    let parts = stem.split(['.', '-']).chain(version).chain(["op"]);
    parts.map(|part| part[..1].to_uppercase() + &part[1..]).collect()
}

/// An expression that turns `kind` and `value` into rspirv's typed operand.
pub fn operand(core: &Value) -> String {
    let mut source = String::from("match kind {\n");
    for (name, is_mask) in kinds(core) {
        let from_word = if is_mask { "from_bits" } else { "from_u32" };
        writeln!(source, "{name:?} => spirv::{name}::{from_word}(value).map(Operand::{name}),").unwrap();
    }
    source + "_ => None,\n}\n"
}

/// A call of the macro that makes each type an input.
pub fn names(core: &Value, set_types: &[String]) -> String {
    let of_category = |masks: bool| {
        Vec::from_iter(kinds(core).filter(|&(_, is_mask)| is_mask == masks).map(|(name, _)| name)).join(" ")
    };
    let sets = set_types.join(" ");
    format!("names!(enums: {}; masks: {}; sets: {sets});\n", of_category(false), of_category(true))
}
