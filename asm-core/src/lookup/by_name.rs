use std::collections::hash_map::Entry;
use std::hash::Hasher;

use foldhash::fast::FoldHasher;
use foldhash::{HashMap, SharedSeed};

/// A name's hash. It is the same throughout a process, so that the tokenizer's thread can compute it.
#[derive(Clone, Copy)]
pub struct NameHash(pub u32);

impl NameHash {
    /// The top bit is always set, which distinguishes a hash from a small number.
    pub const MARK: u32 = 1 << 31;

    #[inline(always)]
    pub fn of(name: &[u8]) -> Self {
        let mut hasher = FoldHasher::with_seed(name.len() as u64, SharedSeed::global_random());
        hasher.write(name);
        Self(hasher.finish() as u32 | Self::MARK)
    }
}

/// Finds a name's position in a list that the caller keeps.
///
/// The keys are only hashes, at eight bytes an entry. A map from the names themselves would be three
/// times the size, and would read every name again when it grows.
#[derive(Default)]
pub struct NameIndex(HashMap<u32, u32>);

impl NameIndex {
    /// The position that `has_name` accepts, or else `None` after storing `new` for the name.
    #[inline(always)]
    pub fn get_or_insert(
        &mut self,
        NameHash(mut key): NameHash,
        new: u32,
        has_name: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        loop {
            match self.0.entry(key) {
                Entry::Occupied(entry) if has_name(*entry.get()) => return Some(*entry.get()),
                Entry::Occupied(_) => key = key.wrapping_add(1),
                Entry::Vacant(entry) => {
                    entry.insert(new);
                    return None;
                }
            }
        }
    }
}
