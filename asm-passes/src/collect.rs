//! As `collect_vec`, for the other collections: one loop for each caller, where `collect` compiles several.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use spirv_asm_core::lookup::{DenseMap, Key};

pub(crate) fn collect_set<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> HashSet<T> {
    let mut set = HashSet::default();
    for item in items {
        set.insert(item);
    }
    set
}

pub(crate) fn collect_map<K: Hash + Eq, V>(entries: impl IntoIterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut map = HashMap::default();
    for (key, value) in entries {
        map.insert(key, value);
    }
    map
}

pub(crate) fn collect_dense<K: Key, V>(values: impl IntoIterator<Item = V>) -> DenseMap<K, V> {
    let mut map = DenseMap::default();
    for value in values {
        map.push(value);
    }
    map
}
