//! Collects diagnostics while a stage runs.

use std::ops::Range;

use super::message::{Message, Parts};
use super::{Check, Code, Diagnostic, Error, Label, Locate, Report, Severity};
use crate::compiled_once::{collect_vec, sort_by_key};

/// Past this many, diagnostics are only counted.
pub const MAX_DIAGNOSTICS: usize = 100;

/// A range of bytes in the input of a run, which is a text or a binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// The bytes of a range of a binary's words.
    pub fn of_words(words: Range<usize>) -> Self {
        Self::new(words.start * 4..words.end * 4)
    }

    /// The byte offsets.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    /// The same bytes, where this input starts at `offset` of several that lie end to end.
    #[inline]
    pub fn shifted(self, offset: u32) -> Self {
        Self { start: self.start + offset, end: self.end + offset }
    }
}

struct KeptDiagnostic {
    severity: Severity,
    span: Span,
    code: Code,
    message: Box<Parts>,
}

/// Keeps the earliest diagnostics, errors before warnings, in whatever order they come.
/// A message is built only if it is kept, so that a text full of mistakes costs little.
#[derive(Default)]
pub struct Log {
    /// Ordered by severity, then position.
    kept: Vec<KeptDiagnostic>,
    /// A muted log keeps nothing.
    is_muted: bool,
    count: usize,
    errors: usize,
    /// One bit for each [`Check`].
    allowed: u64,
    /// One bit for each [`Check`] that has had a finding.
    failed: u64,
    strictness: Strictness,
    /// The span of every finding, including those that are allowed or only counted.
    finding_spans: Vec<Span>,
    fallback_error: Option<KeptDiagnostic>,
}

/// A failure whose reason has been reported: to the [`Log`], or by the command on standard error.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

/// Which findings are errors. The others are warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strictness {
    #[default]
    None,
    /// The findings that linking relies on are errors.
    Linking,
    All,
}

impl Log {
    pub fn new(strictness: Strictness, allowed: &[Check]) -> Self {
        let allowed = allowed.iter().fold(0, |bits, &check| bits | 1 << check as u8);
        Self { allowed, strictness, ..Self::default() }
    }

    /// A log in which every finding is an error.
    pub fn strict() -> Self {
        Self::new(Strictness::All, &[])
    }

    /// A log that only counts.
    pub fn muted() -> Self {
        Self { is_muted: true, ..Self::strict() }
    }

    /// Fails if any error has been logged.
    pub fn stop_on_errors(&self) -> Result<(), Reported> {
        if self.has_errors() { Err(Reported) } else { Ok(()) }
    }

    pub fn error(&mut self, code: Code, span: Span, message: impl FnOnce() -> Message) {
        if let Some(position) = self.make_room(Severity::Error, code, span) {
            self.keep(position, message());
        }
    }

    /// Logs an error that is probably a symptom of one that another stage explains better.
    /// The earliest of these is shown only if the log ends with no other error.
    pub fn fallback_error(&mut self, code: Code, span: Span, message: impl FnOnce() -> Message) {
        if self.fallback_error.as_ref().is_none_or(|earlier| span.start < earlier.span.start) {
            self.fallback_error =
                Some(KeptDiagnostic { severity: Severity::Error, span, code, message: message().0 });
        }
    }

    pub fn warning(&mut self, code: Code, span: Span, message: impl FnOnce() -> Message) {
        if let Some(position) = self.make_room(Severity::Warning, code, span) {
            self.keep(position, message());
        }
    }

    pub fn finding(&mut self, check: Check, span: Span, message: impl FnOnce() -> Message) {
        if let Some(position) = self.note_finding(check, span) {
            self.keep(position, message());
        }
    }

    /// Records that `check` failed, and makes room for its diagnostic unless the check is allowed.
    fn note_finding(&mut self, check: Check, span: Span) -> Option<usize> {
        // Later checks skip the instructions at these spans, so that an allowed mistake is not reported again under
        // another name. A missing declaration leaves the instruction itself sound, so if allowed it is not recorded.
        let is_missing_declaration = matches!(
            check,
            Check::UndefinedId | Check::MissingCapability | Check::MissingExtension | Check::MemoryModel
        );
        if !(self.allows(check) && is_missing_declaration) {
            self.finding_spans.push(span);
        }
        self.failed |= 1 << check as u8;
        let is_error = match self.strictness {
            _ if self.allows(check) => return None,
            Strictness::None => false,
            Strictness::Linking => Check::FOR_LINKING.contains(&check),
            Strictness::All => true,
        };
        self.make_room(if is_error { Severity::Error } else { Severity::Warning }, Code(check.name()), span)
    }

    /// A finding that is a warning however strict the log is, since `spirv-val` accepts the module.
    pub fn check_warning(&mut self, check: Check, span: Span, message: impl FnOnce() -> Message) {
        if !self.allows(check) {
            self.warning(Code(check.name()), span, message);
        }
    }

    /// The spans of the findings so far.
    pub fn finding_spans(&self) -> &[Span] {
        &self.finding_spans
    }

    pub fn allows(&self, check: Check) -> bool {
        self.allowed >> check as u8 & 1 == 1
    }

    /// The checks that have had a finding, allowed or not.
    pub fn failed(&self) -> impl Iterator<Item = Check> {
        Check::all().filter(|&check| self.failed >> check as u8 & 1 == 1)
    }

    /// Takes over the diagnostics of an input that starts at `offset`.
    pub fn absorb(&mut self, mut other: Self, offset: u32) {
        other.settle_fallback_error();
        self.errors += other.errors;
        self.count += other.count - other.kept.len();
        self.failed |= other.failed;
        for KeptDiagnostic { severity, span, code, message } in other.kept {
            // Making room counts it again.
            self.errors -= usize::from(severity == Severity::Error);
            if let Some(position) = self.make_room(severity, code, span.shifted(offset)) {
                self.keep(position, Message(message).shifted(offset));
            }
        }
    }

    /// Takes over the diagnostics of another log of the same input, but not its fallback error.
    pub fn absorb_errors(&mut self, other: Self) {
        self.absorb(Self { fallback_error: None, ..other }, 0);
    }

    /// An empty log with the same rules.
    pub fn sibling(&self) -> Self {
        Self { allowed: self.allowed, strictness: self.strictness, ..Self::default() }
    }

    pub fn deny(&mut self, check: Check) {
        self.allowed &= !(1 << check as u8);
    }

    pub fn allow(&mut self, check: Check) {
        self.allowed |= 1 << check as u8;
    }

    /// The methods that take a closure are compiled again for each message, so they leave all work to this and `make_room`.
    fn keep(&mut self, position: usize, message: Message) {
        self.kept[position].message = message.0;
    }

    /// Counts a diagnostic. If it is to be kept, adds it with an empty message and returns its position.
    #[cold]
    fn make_room(&mut self, severity: Severity, code: Code, span: Span) -> Option<usize> {
        self.count += 1;
        self.errors += usize::from(severity == Severity::Error);
        let comes_first = |kept: &KeptDiagnostic| (kept.severity, kept.span.start) <= (severity, span.start);
        if self.is_muted || self.kept.len() == MAX_DIAGNOSTICS {
            self.kept.pop_if(|last| !comes_first(last))?;
        }
        let position = self.kept.partition_point(comes_first);
        self.kept.insert(position, KeptDiagnostic { severity, span, code, message: Box::default() });
        Some(position)
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0 || self.fallback_error.is_some()
    }

    /// Whether one of the errors that are kept has this code.
    pub fn has_error(&self, code: Code) -> bool {
        self.kept.iter().any(|kept| kept.severity == Severity::Error && kept.code == code)
    }

    pub fn is_full(&self) -> bool {
        self.is_muted || self.errors >= MAX_DIAGNOSTICS
    }

    /// The warnings if there is no error, and otherwise all diagnostics as an [`Error`].
    pub fn finish(self, input: &dyn Locate) -> Result<Report, Error> {
        match self.has_errors() {
            true => Err(self.into_error(input)),
            false => Ok(self.into_report(input)),
        }
    }

    pub fn into_error(mut self, input: &dyn Locate) -> Error {
        self.settle_fallback_error();
        Error(Box::new(self.into_report(input)))
    }

    fn settle_fallback_error(&mut self) {
        if let Some(kept) = self.fallback_error.take().filter(|_| self.errors == 0) {
            self.error(kept.code, kept.span, || Message(kept.message));
        }
    }

    fn into_report(mut self, input: &dyn Locate) -> Report {
        for kept in &mut self.kept {
            kept.span = kept.message.span.unwrap_or(kept.span);
        }
        sort_by_key(&mut self.kept, |kept| kept.span.start);
        let mut remarks = Vec::new();
        for KeptDiagnostic { span, message, .. } in &self.kept {
            remarks.push((*span, message.label.as_str()));
            for (span, text) in &message.related {
                remarks.push((*span, text));
            }
        }
        let mut labels = locate_in_any_order(&remarks, input).into_iter();
        let omitted = self.count - self.kept.len();
        let mut diagnostics = Vec::new();
        for KeptDiagnostic { severity, code: Code(code), message, .. } in self.kept {
            let Parts { text: message, related, notes, help, replacement, .. } = *message;
            let labels = collect_vec(labels.by_ref().take(1 + related.len()));
            diagnostics.push(Diagnostic { severity, code, message, labels, notes, help, replacement });
        }
        Report { diagnostics, omitted }
    }
}

fn locate_in_any_order(remarks: &[(Span, &str)], input: &dyn Locate) -> Vec<Label> {
    let mut order = Vec::from_iter(0..remarks.len());
    sort_by_key(&mut order, |&position| remarks[position].0.start);
    let mut labels = input.locate(&collect_vec(order.iter().map(|&position| remarks[position])));
    // Each swap brings one label to the position of its remark.
    for position in 0..order.len() {
        while order[position] != position {
            let target = order[position];
            labels.swap(position, target);
            order.swap(position, target);
        }
    }
    labels
}
