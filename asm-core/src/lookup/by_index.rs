//! Tables whose keys count up from zero: ids, instructions, functions and blocks.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A newtype over a position, so that a table of blocks cannot be asked about an id.
pub trait Key: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a [`Key`] that takes four bytes, also in an `Option`.
#[doc(hidden)]
#[macro_export]
macro_rules! key_type {
    ($(#[$doc:meta])+ $name:ident) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::num::NonZeroU32);

        impl $crate::lookup::Key for $name {
            #[inline(always)]
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}

/// One value for each key.
#[derive(Clone, Debug)]
pub struct DenseMap<K, V>(Vec<V>, PhantomData<K>);

impl<K: Key, V> DenseMap<K, V> {
    pub fn filled(key_count: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self(vec![value; key_count], PhantomData)
    }

    pub fn with_capacity(key_count: usize) -> Self {
        Self(Vec::with_capacity(key_count), PhantomData)
    }

    /// Returns the new value's key.
    #[inline(always)]
    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + Clone + use<K, V> {
        (0..self.len()).map(K::new)
    }

    pub fn values(&self) -> &[V] {
        &self.0
    }

    /// The keys of `later` follow ours.
    pub fn append(&mut self, later: Self) {
        concatenate(&mut self.0, later.0);
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.0.into_iter()
    }

    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + Clone {
        self.0.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }
}

/// Appends `later` to `items`, reusing the allocation of the longer one: moving items is cheaper than touching new pages.
pub fn concatenate<T>(items: &mut Vec<T>, later: Vec<T>) {
    if later.len() > items.len() {
        let earlier = std::mem::replace(items, later);
        items.reserve_exact(earlier.len());
        items.splice(..0, earlier);
    } else {
        items.extend(later);
    }
}

impl<K, V> Default for DenseMap<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K, V> From<Vec<V>> for DenseMap<K, V> {
    fn from(values: Vec<V>) -> Self {
        Self(values, PhantomData)
    }
}

impl<K, V> FromIterator<V> for DenseMap<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(Vec::from_iter(values), PhantomData)
    }
}

impl<K, V> Extend<V> for DenseMap<K, V> {
    fn extend<I: IntoIterator<Item = V>>(&mut self, values: I) {
        self.0.extend(values);
    }
}

impl<K: Key, V> Index<K> for DenseMap<K, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Key, V> IndexMut<K> for DenseMap<K, V> {
    #[inline(always)]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}

/// A list of values for each key, in two allocations.
#[derive(Clone, Debug)]
pub struct DenseLists<K, V> {
    /// Where each key's list starts in `values`, and then where the last one ends.
    starts: Vec<u32>,
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Key, V: Copy> DenseLists<K, V> {
    /// The values of one key keep the order that they have in `pairs`.
    pub fn new(key_count: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0; key_count + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Each entry is at the end of its list, and filling the list backwards moves it to the start.
        let mut values = pairs.first().map_or(Vec::new(), |&(_, value)| vec![value; pairs.len()]);
        for &(key, value) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            values[starts[key.index()] as usize] = value;
        }
        Self { starts, values, key: PhantomData }
    }

    /// Empty for a key beyond the count that it was made with.
    pub fn get(&self, key: K) -> &[V] {
        if key.index() + 1 < self.starts.len() { &self[key] } else { &[] }
    }
}

impl<K: Key, V> Index<K> for DenseLists<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        &self.values[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
