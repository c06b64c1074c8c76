//! The line on a terminal that counts the files or the tests.

use std::io::{self, Write};
use std::time::Duration;

/// A run that ends sooner shows no progress.
pub const DELAY: Duration = Duration::from_millis(500);
pub const INTERVAL: Duration = Duration::from_millis(100);

/// The progress line. It uses no escape sequence, so it works on any terminal.
#[derive(Default)]
pub struct Progress {
    shown_width: usize,
}

impl Progress {
    pub fn show(&mut self, done: usize, total: usize, plural: &str) {
        let line = format!("{done} of {total} {plural}");
        self.shown_width = self.shown_width.max(line.len());
        overwrite(&format!("{line:0$}", self.shown_width));
    }

    pub fn erase(&mut self) {
        if self.shown_width > 0 {
            overwrite(&format!("{}\r", " ".repeat(self.shown_width)));
            self.shown_width = 0;
        }
    }
}

fn overwrite(line: &str) {
    let _ = io::stderr().write_all(format!("\r{line}").as_bytes());
}
