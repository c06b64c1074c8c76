use foldhash::HashMap;

/// A map from `u32` keys. Keys below a limit index a vector, and larger ones go in a hash map,
/// so memory stays in proportion to the input. An absent key has the default value.
#[derive(Clone, Default)]
pub struct NumberMap<T> {
    dense: Vec<T>,
    dense_limit: usize,
    sparse: HashMap<u32, T>,
}

impl<T: Copy + Default> NumberMap<T> {
    /// `expected` sets the limit. Derive it from the input's size, never from a number that the input states.
    pub fn new(expected: usize) -> Self {
        Self { dense: Vec::new(), dense_limit: expected + 64, sparse: HashMap::default() }
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> T {
        match self.dense.get(number as usize) {
            Some(value) => *value,
            None => self.get_sparse(number),
        }
    }

    #[inline(never)]
    fn get_sparse(&self, number: u32) -> T {
        self.sparse.get(&number).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, number: u32) -> &mut T {
        match (number as usize) < self.dense.len() {
            true => &mut self.dense[number as usize],
            false => self.make_room(number),
        }
    }

    #[inline(never)]
    fn make_room(&mut self, number: u32) -> &mut T {
        let index = number as usize;
        if index >= self.dense_limit {
            return self.sparse.entry(number).or_default();
        }
        self.dense.resize((index + index / 2 + 32).min(self.dense_limit), T::default());
        &mut self.dense[index]
    }
}
