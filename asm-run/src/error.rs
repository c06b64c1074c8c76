//! Why a run fails.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Outcome;
use spirv_asm_core::Diagnostic;
use spirv_asm_core::diagnostic::{Code, printable};

/// A mistake in the module or in its inputs, a finding of the run, a timeout, or a failure of the driver.
///
/// It displays, and debug-prints, as `spvasm run` shows it.
pub struct Error(Cause, Option<Box<Outcome>>);

/// What an [`Error`] holds.
pub enum Cause {
    /// Diagnostics that point into the module.
    Located(spirv_asm_core::Error),
    /// A message without a location.
    Plain(Failure),
}

/// What an [`Error`] holds.
pub fn cause(error: &Error) -> &Cause {
    &error.0
}

/// Whether a run was stopped after its timeout.
pub fn has_timed_out(error: &Error) -> bool {
    matches!(error.0, Cause::Plain(Failure { kind: FailureKind::Timeout, .. }))
        || error.diagnostics().iter().any(|found| found.code() == Code::TIMEOUT.0)
}

/// An error that has no place in the module. Its texts may hold any characters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// One line that names the cause.
    pub message: String,
    /// Details and advice, a line each.
    pub notes: Vec<String>,
    pub(crate) kind: FailureKind,
}

/// The failures that a caller treats differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FailureKind {
    /// The devices lack something that the run needs. A test is then skipped.
    Unsupported,
    /// There is no loader, no driver with a device, or no feature `drivers` to load one with.
    NoDriver,
    /// The driver has crashed in a process that an earlier run may have damaged.
    CrashInUsedProcess,
    /// The run has not finished in time.
    Timeout,
    Other,
}

/// A [`Failure`] whose message is formatted as by `format!`.
macro_rules! failure {
    ($($format:tt)*) => { $crate::error::Failure::new(format!($($format)*)) };
}
pub(crate) use failure;

/// The failure of a run that has taken this long.
pub(crate) fn timed_out(timeout: Duration) -> Failure {
    failure!("the run has timed out after {} s", timeout.as_secs_f64()).of_kind(FailureKind::Timeout)
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), notes: Vec::new(), kind: FailureKind::Other }
    }

    pub(crate) fn of_kind(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    pub(crate) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl Error {
    /// The findings that have a place in the module, such as those with the code `out_of_bounds`. It may be empty.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match &self.0 {
            Cause::Located(error) => error.diagnostics(),
            Cause::Plain(_) => &[],
        }
    }

    /// What the run has left, if it was stopped by the executor's timeout or has [findings](Outcome::findings).
    pub fn outcome(&self) -> Option<&Outcome> {
        self.1.as_deref()
    }

    /// Whether the module is valid, but no device has what it needs or a run cannot supply its inputs. A test would be skipped.
    pub fn is_unsupported(&self) -> bool {
        match &self.0 {
            Cause::Located(error) => {
                error.diagnostics().iter().all(|found| found.code() == Code::UNSUPPORTED.0)
            }
            Cause::Plain(failure) => failure.kind == FailureKind::Unsupported,
        }
    }
}

#[doc(hidden)]
impl From<spirv_asm_core::Error> for Error {
    fn from(error: spirv_asm_core::Error) -> Self {
        Self(Cause::Located(error), None)
    }
}

#[doc(hidden)]
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self(Cause::Plain(failure), None)
    }
}

impl Error {
    pub(crate) fn with_outcome(self, outcome: Outcome) -> Self {
        Self(self.0, Some(Box::new(outcome)))
    }

    /// The note must be printable.
    pub(crate) fn note(self, note: String) -> Self {
        match self.0 {
            Cause::Located(error) => error.with_notes(&|_| Some(note.clone())).into(),
            Cause::Plain(failure) => failure.note(note).into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Located(error) => error.fmt(f),
            Cause::Plain(Failure { message, notes, .. }) => {
                write!(f, "error: {}", printable(message.as_bytes()))?;
                notes.iter().try_for_each(|note| write!(f, "\n  {}", printable(note.as_bytes())))
            }
        }
    }
}

/// `unwrap` and a `main` that returns the error both print with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
