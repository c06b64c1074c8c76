//! The line on a terminal that counts the workgroups of a long run.

use std::cell::RefCell;
use std::time::Instant;

use crate::batch::progress::{DELAY, INTERVAL, Progress};

thread_local! {
    /// The line, and when it is next drawn. The executor reports only from the thread that has called it.
    static LINE: RefCell<Option<(Progress, Instant)>> = const { RefCell::new(None) };
}

pub fn show(finished: u64, all: u64) {
    LINE.with_borrow_mut(|line| {
        let now = Instant::now();
        let (progress, next) = line.get_or_insert_with(|| (Progress::default(), now + DELAY));
        if now >= *next {
            progress.show(finished as usize, all as usize, "workgroups");
            *next = now + INTERVAL;
        }
    });
}

pub fn erase() {
    if let Some((mut progress, _)) = LINE.take() {
        progress.erase();
    }
}
