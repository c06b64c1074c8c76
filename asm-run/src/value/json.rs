//! Finds a key that a JSON object has twice. `serde_json` would keep its last value and drop the others.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// For valid JSON, the error names the repeated key and its place.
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
