//! Iterators that many callers build on.

/// The same items, from an iterator that has only `next`.
///
/// Each `find`, `any` or `collect` on a chain of adapters compiles a copy of every adapter in the chain. On the result
/// of this macro it compiles one loop. A function would not do, since its result's type would still name the whole chain.
#[doc(hidden)]
#[macro_export]
macro_rules! opaque {
    ($iterator:expr) => {{
        let mut iterator = $iterator;
        std::iter::from_fn(move || iterator.next())
    }};
}

/// As `Vec::from_iter`, which compiles several loops and the `size_hint` of every adapter for each caller.
#[inline]
pub fn collect_vec<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut collected = Vec::new();
    for item in items {
        collected.push(item);
    }
    collected
}
