//! Where a value differs from what `serde_json` takes: it may have bare words, and no object may have a key twice.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Puts quotes around each `_`, `&NAME`, `nan` and `inf` that stands for a value inside a list or an object.
pub(super) fn quote_bare_words(text: &str) -> Cow<'_, str> {
    if !text.contains(['_', '&', 'n']) || !text.trim_start().starts_with(['[', '{']) {
        return text.into();
    }
    let mut quoted = String::new();
    let mut rest = text;
    let mut starts_value = false;
    while let Some(first) = rest.chars().next() {
        let is_bare = starts_value
            && ["_", "&", "nan", "-nan", "inf", "-inf"].iter().any(|start| rest.starts_with(start));
        let length = match first {
            '"' => string_length(rest),
            _ if is_bare => word_length(rest),
            _ => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        let quote = if is_bare { "\"" } else { "" };
        quoted.extend([quote, piece, quote]);
        starts_value = matches!(first, '[' | ',' | ':') || starts_value && first.is_whitespace();
        rest = after;
    }
    quoted.into()
}

/// Of the string that starts a text, with its quotes.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_end = |byte| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    text.bytes().position(is_end).map_or(text.len(), |last| last + 1)
}

/// Of the word that starts a text. It may have indexes, as `&nodes[2]` does.
fn word_length(text: &str) -> usize {
    let mut is_in_index = false;
    let is_end = |character: char| match character {
        '[' | ']' if is_in_index == (character == ']') => {
            is_in_index = !is_in_index;
            false
        }
        _ => character.is_whitespace() || matches!(character, ',' | '[' | ']' | '}' | '"'),
    };
    text.find(is_end).unwrap_or(text.len())
}

/// For valid JSON, the error names the repeated key and its place. `serde_json` would keep its last value and drop the others.
pub(super) fn check_unique_keys(json: &str) -> serde_json::Result<()> {
    if !json.contains('{') {
        return Ok(());
    }
    serde_json::from_str(json).map(|UniqueKeys| ())
}

/// Any JSON value in which no object repeats a key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept_scalars {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some(key) = object.next_key::<String>()? {
            if let Some(repeated) = keys.replace(key) {
                return Err(A::Error::custom(format_args!("the member `{repeated}` is given twice")));
            }
            object.next_value::<Self>()?;
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    accept_scalars!(visit_unit(), visit_bool(bool), visit_str(&str));
    accept_scalars!(visit_i64(i64), visit_u64(u64), visit_f64(f64));
}
