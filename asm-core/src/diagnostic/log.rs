//! Collects diagnostics while a stage runs.

use std::ops::Range;

use super::message::{Message, Parts};
use super::{Check, Code, Diagnostic, Error, Report, Severity, Sources};

/// Past this many, diagnostics are only counted.
pub const MAX_DIAGNOSTICS: usize = 100;

/// A range of bytes in the text of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// The byte offsets.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

struct Entry {
    severity: Severity,
    span: Span,
    code: Code,
    message: Box<Parts>,
}

/// Keeps the earliest diagnostics, errors before warnings, in whatever order they come.
/// A message is built only if it is kept, so that a text full of mistakes costs little.
pub(crate) struct Log {
    /// Ordered by severity, then position.
    kept: Vec<Entry>,
    capacity: usize,
    count: usize,
    errors: usize,
    /// One bit for each [`Check`].
    allowed: u64,
    findings_are: Severity,
}

impl Log {
    pub fn new(findings_are: Severity, allowed: &[Check]) -> Self {
        let allowed = allowed.iter().fold(0, |bits, &check| bits | 1 << check as u8);
        Self { kept: Vec::new(), capacity: MAX_DIAGNOSTICS, count: 0, errors: 0, allowed, findings_are }
    }

    /// A log in which every finding is an error.
    pub fn strict() -> Self {
        Self::new(Severity::Error, &[])
    }

    /// A log that only counts.
    pub fn muted() -> Self {
        Self { capacity: 0, ..Self::strict() }
    }

    pub fn error(&mut self, code: Code, span: Span, message: impl FnOnce() -> Message) {
        self.report(Severity::Error, code, span, message);
    }

    pub fn warning(&mut self, code: Code, span: Span, message: impl FnOnce() -> Message) {
        self.report(Severity::Warning, code, span, message);
    }

    pub fn finding(&mut self, check: Check, span: Span, message: impl FnOnce() -> Message) {
        if self.allowed >> check as u8 & 1 == 0 {
            self.report(self.findings_are, Code(check.name()), span, message);
        }
    }

    #[inline]
    fn report(&mut self, severity: Severity, code: Code, span: Span, message: impl FnOnce() -> Message) {
        if let Some(position) = self.make_room(severity, span) {
            self.kept.insert(position, Entry { severity, span, code, message: message().0 });
        }
    }

    #[cold]
    fn make_room(&mut self, severity: Severity, span: Span) -> Option<usize> {
        self.count += 1;
        self.errors += usize::from(severity == Severity::Error);
        let comes_first = |entry: &Entry| (entry.severity, entry.span.start) <= (severity, span.start);
        if self.kept.len() == self.capacity {
            self.kept.pop_if(|last| !comes_first(last))?;
        }
        Some(self.kept.partition_point(comes_first))
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn is_full(&self) -> bool {
        self.errors >= self.capacity
    }

    /// The warnings, or else everything as an error.
    pub fn finish(self, sources: &Sources<'_>) -> Result<Report, Error> {
        match self.has_errors() {
            true => Err(self.into_error(sources)),
            false => Ok(self.into_report(sources)),
        }
    }

    pub fn into_error(self, sources: &Sources<'_>) -> Error {
        Error(Box::new(self.into_report(sources)))
    }

    fn into_report(mut self, sources: &Sources<'_>) -> Report {
        for entry in &mut self.kept {
            entry.span = entry.message.span.unwrap_or(entry.span);
        }
        self.kept.sort_by_key(|entry| entry.span.start);
        let mut remarks = Vec::new();
        for Entry { span, message, .. } in &self.kept {
            remarks.push((*span, message.label.as_str()));
            remarks.extend(message.related.iter().map(|(span, text)| (*span, text.as_str())));
        }
        let mut labels = sources.locate(&remarks).into_iter();
        let omitted = self.count - self.kept.len();
        let diagnostics = self.kept.into_iter().map(|Entry { severity, code, message, .. }| Diagnostic {
            severity,
            code: code.0,
            message: message.text,
            labels: labels.by_ref().take(1 + message.related.len()).collect(),
            notes: message.notes,
            help: message.help,
            replacement: message.replacement,
        });
        Report { diagnostics: diagnostics.collect(), omitted }
    }
}
