//! What has gone wrong while a module ran.

use spirv_asm_core::diagnostic::{Span, with_note};
use spirv_asm_core::{Check, Diagnostic, Severity};

/// One cause of trouble in a run, such as a data race. It describes the first time that it happened.
///
/// It displays as its diagnostic does.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) check: Check,
    pub(crate) diagnostic: Diagnostic,
    pub(crate) facts: Facts,
    pub(crate) dispatch: usize,
    /// The position of its dispatch among the different ones.
    pub(crate) position: usize,
    pub(crate) seed: u64,
    pub(crate) subgroup_size: Option<u32>,
}

/// What a message says, as data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub count: u64,
    pub invocations: Vec<[u32; 3]>,
    pub element: Option<String>,
    /// Where its cause lies. Findings of two runs are the same if they have one of these in common.
    pub causes: Vec<Span>,
}

impl Finding {
    /// What kind of finding it is. [`Runner::allow`](crate::Runner::allow) turns that off.
    pub fn check(&self) -> Check {
        self.check
    }

    /// Its message, its places and its advice. Only a [`Check::SameValueRace`] is a warning.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.diagnostic
    }

    /// How often it has happened in its dispatch. Each invocation counts, or each group that has not acted as one.
    pub fn count(&self) -> u64 {
        self.facts.count
    }

    /// The global ids of the invocations that the message names. The first is at the diagnostic's location.
    pub fn invocations(&self) -> &[[u32; 3]] {
        &self.facts.invocations
    }

    /// The memory that it concerns, such as `%tile[3]`. An index out of bounds has none.
    pub fn element(&self) -> Option<&str> {
        self.facts.element.as_deref()
    }

    /// The number of the dispatch, from 1.
    pub fn dispatch(&self) -> usize {
        self.dispatch
    }

    /// The [seed](crate::Runner::seed) of the first schedule that had it.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// If [all subgroup sizes](crate::Runner::all_subgroup_sizes) were run, the first that had it.
    pub fn subgroup_size(&self) -> Option<u32> {
        self.subgroup_size
    }

    pub(crate) fn is_error(&self) -> bool {
        self.diagnostic.severity() == Severity::Error
    }

    /// The note must be printable.
    pub(crate) fn note(self, note: String) -> Self {
        Self { diagnostic: with_note(self.diagnostic, note), ..self }
    }

    /// Whether it tells nothing new beside a finding of another run.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        let is_same_kind = self.check == earlier.check
            || (self.check, earlier.check) == (Check::SameValueRace, Check::DataRace);
        is_same_kind
            && self.position == earlier.position
            && self.facts.causes.iter().any(|cause| earlier.facts.causes.contains(cause))
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.diagnostic.fmt(f)
    }
}

/// The position of a finding's dispatch among the different ones of its run.
pub fn dispatch_position(finding: &Finding) -> usize {
    finding.position
}
