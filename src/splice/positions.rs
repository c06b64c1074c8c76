//! Finds the items of a builder's section by a key. The table is filled only when asked, so that other splices pay nothing for it.

use foldhash::HashMap;

#[derive(Debug, Default)]
pub(super) struct Positions {
    by_key: HashMap<u64, Vec<usize>>,
    /// How many items have been read, and the key of the last.
    read: usize,
    last_key: Option<u64>,
}

impl Positions {
    /// The items whose key is `wanted`. If items have moved since the last call, it reads them all again.
    pub fn find<'a, T>(
        &mut self,
        items: &'a [T],
        wanted: u64,
        key_of: &dyn Fn(&T) -> Option<u64>,
    ) -> Vec<&'a T> {
        let has_key = |position: usize, key| items.get(position).is_some_and(|item| key_of(item) == key);
        let is_current = self.read.checked_sub(1).is_none_or(|last| has_key(last, self.last_key))
            && self
                .by_key
                .get(&wanted)
                .into_iter()
                .flatten()
                .all(|&position| has_key(position, Some(wanted)));
        if !is_current {
            *self = Self::default();
        }
        for (position, item) in items.iter().enumerate().skip(self.read) {
            self.last_key = key_of(item);
            if let Some(key) = self.last_key {
                self.by_key.entry(key).or_default().push(position);
            }
        }
        self.read = items.len();
        self.by_key.get(&wanted).into_iter().flatten().map(|&position| &items[position]).collect()
    }
}
