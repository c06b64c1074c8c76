//! Puts what a run has found into words, with the lines and the names of the module.
//!
//! `races`, `values` and `groups` each have the messages of some detectors, and `elements` names the memory that they speak of.

mod elements;
mod groups;
mod races;
mod values;

pub(crate) use elements::AddressedBuffer;

use std::fmt;

use super::Program;
use crate::finding::{Facts, Finding};
use elements::Elements;
use spirv_asm_core::diagnostic::{Code, Log, MAX_DIAGNOSTICS, Message, Span};
use spirv_asm_core::{Check, Error};
use spirv_asm_exec::{self as exec, Detectors, Problem, Reason, Source, UndefinedValue};
use spirv_asm_ir::Handle;

/// A finding whose places have no lines yet.
pub(super) struct Draft {
    pub check: Check,
    pub span: Span,
    pub message: Message,
    pub facts: Facts,
}

/// A global invocation id, which displays as `3,0,0`.
#[derive(Clone, Copy)]
struct Invocation([u32; 3]);

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x},{y},{z}")
    }
}

/// Writes the messages for the findings of one dispatch on the executor.
struct Describer<'d> {
    program: &'d Program,
    elements: Elements<'d>,
}

impl Describer<'_> {
    /// The span of an instruction's opcode.
    fn span_of(&self, instruction: Handle) -> Span {
        self.program.source().span(self.program.module.get(instruction).place())
    }

    fn describe(&mut self, found: &exec::Finding) -> Draft {
        let span = match found.problem {
            Problem::UndefinedValue(UndefinedValue {
                source: Source { instruction, reason: Reason::Speculated(_) },
                ..
            }) => self.span_of(instruction),
            _ => self.program.source().span(found.place),
        };
        let invocation = Invocation(found.invocation);
        let mut facts = Facts {
            count: found.count,
            invocations: vec![found.invocation],
            element: None,
            causes: vec![span],
        };
        let (check, mut message) = match found.problem {
            Problem::Race(ref race) if race.is_same_value => {
                (Check::SameValueRace, self.race(race, &mut facts))
            }
            Problem::Race(ref race) => (Check::DataRace, self.race(race, &mut facts)),
            Problem::UndefinedValue(ref value) if matches!(value.source.reason, Reason::Speculated(_)) => {
                (Check::UndefinedBehavior, self.undefined_value(value, found, &mut facts))
            }
            Problem::UndefinedValue(ref value) => {
                (Check::UndefinedValue, self.undefined_value(value, found, &mut facts))
            }
            Problem::UndefinedBehavior(ref behavior) => {
                (Check::UndefinedBehavior, self.undefined_behavior(behavior, invocation, &mut facts))
            }
            Problem::Divergence(ref divergence) => {
                (Check::DivergentBarrier, self.divergence(divergence, found, &mut facts))
            }
            Problem::NonUniform { demand, other } => {
                facts.invocations.push(other);
                (Check::NonUniform, self.non_uniform(demand, found, Invocation(other)))
            }
        };
        if found.count > 1 {
            message = message.note(format!("this has happened {} times", found.count));
        }
        Draft { check, span, message, facts }
    }
}

impl Program {
    fn allows(&self, check: Check) -> bool {
        self.module.checks.allowed.contains(&check)
    }

    /// Those that `--allow` leaves on, if `is_checked`.
    pub(super) fn detectors(&self, is_checked: bool) -> Detectors {
        let is_on = |check| is_checked && !self.allows(check);
        Detectors {
            bounds: is_on(Check::OutOfBounds),
            races: is_on(Check::DataRace) || is_on(Check::SameValueRace),
            undefined_values: is_on(Check::UndefinedValue),
            undefined_behavior: is_on(Check::UndefinedBehavior),
            divergent_barriers: is_on(Check::DivergentBarrier),
            uniformity: is_on(Check::NonUniform),
            deadlocks: is_on(Check::Deadlock),
        }
    }

    pub(super) fn describe_findings(
        &self,
        findings: &[exec::Finding],
        addressed: &[AddressedBuffer],
    ) -> Vec<Draft> {
        if findings.is_empty() {
            return Vec::new();
        }
        let facts = self.facts();
        let mut describer = Describer { program: self, elements: Elements::new(self, &facts, addressed) };
        findings.iter().map(|found| describer.describe(found)).collect()
    }

    /// Gives lines to the drafts that are not allowed. Returns the first hundred, errors before warnings, and how many more there are.
    pub(super) fn locate_findings(&self, mut drafts: Vec<Draft>) -> (Vec<Finding>, usize) {
        let is_warning = |draft: &Draft| draft.check == Check::SameValueRace;
        drafts.retain(|draft| !self.allows(draft.check));
        drafts.sort_by_key(|draft| (is_warning(draft), draft.span.start));
        let omitted = drafts.len().saturating_sub(MAX_DIAGNOSTICS);
        drafts.truncate(MAX_DIAGNOSTICS);
        // This is the order in which the log gives them back.
        drafts.sort_by_key(|draft| draft.span.start);
        let mut log = Log::strict();
        let mut rest = Vec::new();
        for draft in drafts {
            let code = Code(draft.check.name());
            match is_warning(&draft) {
                true => log.warning(code, draft.span, || draft.message),
                false => log.error(code, draft.span, || draft.message),
            }
            rest.push((draft.check, draft.facts));
        }
        let located = log.finish(&self.module.input()).unwrap_or_else(Error::into_report);
        let finding = |(diagnostic, (check, facts))| Finding {
            check,
            diagnostic,
            facts,
            dispatch: 0,
            position: 0,
            seed: 0,
            subgroup_size: None,
        };
        (located.diagnostics.into_iter().zip(rest).map(finding).collect(), omitted)
    }
}
