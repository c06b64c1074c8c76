//! A hash map that is cheap to compile.
//!
//! Every user of the macros builds the checks and the linker, which have dozens of map types. Each type of `HashMap`
//! is another copy of its table's code, whereas all of these maps share one.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

/// A map from which nothing is removed. It keeps its entries in the order of their insertion.
pub struct AppendMap<K, V> {
    /// The position of each entry, under the hash of its key or, if that was taken, the next free number.
    positions: HashMap<u64, usize>,
    entries: Vec<(K, V)>,
}

/// A set from which nothing is removed.
pub type AppendSet<K> = AppendMap<K, ()>;

impl<K: Hash + Eq, V> AppendMap<K, V> {
    pub fn entries(&self) -> &[(K, V)] {
        &self.entries
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        Some(&self.entries[self.find(key).ok()?].1)
    }

    pub fn contains(&self, key: &K) -> bool {
        !self.entries.is_empty() && self.find(key).is_ok()
    }

    /// Returns the value that the key had before.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            Ok(position) => return Some(std::mem::replace(&mut self.entries[position].1, value)),
            Err(hash) => self.push(hash, key, value),
        };
        None
    }

    /// The key's value, which is `value` if it had none.
    pub fn get_or_insert(&mut self, key: K, value: V) -> &mut V {
        match self.find(&key) {
            Ok(position) => &mut self.entries[position].1,
            Err(hash) => self.push(hash, key, value),
        }
    }

    /// The key's position, or else the number under which it belongs in `positions`.
    fn find(&self, key: &K) -> Result<usize, u64> {
        let mut hash = self.positions.hasher().hash_one(key);
        while let Some(&position) = self.positions.get(&hash) {
            if self.entries[position].0 == *key {
                return Ok(position);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }

    fn push(&mut self, hash: u64, key: K, value: V) -> &mut V {
        let position = self.entries.len();
        self.positions.insert(hash, position);
        self.entries.push((key, value));
        &mut self.entries[position].1
    }
}

impl<K: Hash + Eq> AppendSet<K> {
    /// Returns whether the key is new.
    pub fn add(&mut self, key: K) -> bool {
        self.insert(key, ()).is_none()
    }

    pub fn add_all(&mut self, keys: impl IntoIterator<Item = K>) {
        for key in keys {
            self.add(key);
        }
    }

    /// The set of these keys.
    pub fn of(keys: impl IntoIterator<Item = K>) -> Self {
        let mut set = Self::default();
        set.add_all(keys);
        set
    }
}

impl<K, V> Default for AppendMap<K, V> {
    fn default() -> Self {
        Self { positions: HashMap::default(), entries: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Eq)]
    struct Colliding(u32);

    impl Hash for Colliding {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    #[test]
    fn keys_with_one_hash_stay_apart() {
        let mut map = AppendMap::default();
        assert_eq!(map.insert(Colliding(2), 'a'), None);
        assert_eq!(*map.get_or_insert(Colliding(1), 'b'), 'b');
        assert_eq!(*map.get_or_insert(Colliding(1), 'c'), 'b');
        assert_eq!(map.insert(Colliding(2), 'd'), Some('a'));
        assert_eq!(map.get(&Colliding(1)), Some(&'b'));
        assert!(!map.contains(&Colliding(3)));
        assert_eq!(map.entries(), [(Colliding(2), 'd'), (Colliding(1), 'b')]);
    }
}
