//! Keeps a run on inputs that give a pass work. Most new coverage is that of messages, which would fill the corpus.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::hash;

/// Of the inputs that do not get deep, one in so many may join the corpus.
const SHALLOW_SHARE: u64 = 16;

static IS_DEEP: AtomicBool = AtomicBool::new(false);

/// Counts the inputs that get as far as an assertion, and prints each count when it has doubled.
pub fn reached(assertion: &'static str) {
    static COUNTS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());
    let mut counts = COUNTS.lock().unwrap();
    let count = counts.entry(assertion).or_default();
    *count += 1;
    if count.is_power_of_two() {
        eprintln!("reached {count}: {assertion}");
    }
}

/// As [`reached`], for an input of which the run should make more.
pub fn reached_deep(assertion: &'static str) {
    IS_DEEP.store(true, Ordering::Relaxed);
    reached(assertion);
}

/// About the input that was tested last.
pub fn is_worth_keeping(input: &[u8]) -> bool {
    IS_DEEP.swap(false, Ordering::Relaxed) || hash(input).is_multiple_of(SHALLOW_SHARE)
}
