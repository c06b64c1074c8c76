//! Strict access to the grammar's JSON.

use std::path::Path;

use jzon::JsonValue as Value;

pub fn read(path: &Path) -> Value {
    let source = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    jzon::parse(&source).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_else(|| panic!("no `{field}` in {object}"))
}

/// An absent list is an empty one.
pub fn list<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    object[field].as_array().map_or(&[], Vec::as_slice)
}

pub fn texts<'a>(object: &'a Value, field: &str) -> Vec<&'a str> {
    list(object, field).iter().map(|item| item.as_str().expect("a list of strings")).collect()
}

/// A JSON number, or a string that holds a decimal or hex one.
pub fn number(value: &Value) -> u32 {
    let parsed = match value.as_str() {
        Some(text) => match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        },
        None => value.as_u64().and_then(|number| number.try_into().ok()),
    };
    parsed.unwrap_or_else(|| panic!("{value} is not a 32-bit number"))
}

/// Each operand kind that has enumerants: its name, its enumerants, and whether it is a mask.
pub fn enumerations(grammar: &Value) -> impl Iterator<Item = (&str, &[Value], bool)> {
    let kinds = list(grammar, "operand_kinds").iter().filter(|kind| kind["enumerants"].is_array());
    kinds.map(|kind| (text(kind, "kind"), list(kind, "enumerants"), kind["category"] == "BitEnum"))
}

pub fn refuse_fields_beyond(object: &Value, known: &[&str]) {
    for (field, _) in object.as_object().expect("an object").iter() {
        assert!(known.contains(&field), "unknown field `{field}` in {object}");
    }
}
