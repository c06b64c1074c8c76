//! Follows every path through a rule, and collects the findings on them as assertions.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};

use super::{Argument, Assertion, Assertions, Decision, Operator, Step, Value};
use spirv_asm_core::diagnostic::{Check, Span};

/// A rule with more paths than this is not followed to the end, and its Rust value is refused.
const MAX_PATHS: usize = 4096;

/// The state is behind a lock only because a module, which holds the explorer, must be `Sync`.
#[derive(Default)]
pub struct Explorer(Mutex<State>);

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    /// For each step, the first `#name` that it depends on.
    origins: Vec<Span>,
    positions: HashMap<Step, usize>,
    /// What holds for the whole run of the checks. See [`Explorer::assume`].
    assumed: Vec<Decision>,
    /// The decisions of the rules that are being explored, the outermost first.
    path: Vec<Decision>,
    /// The number of rules that are being explored.
    depth: usize,
    assertions: Vec<Assertion>,
    asserted_paths: HashSet<Vec<Decision>>,
    skipped: Vec<Span>,
}

impl Explorer {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The integer that Rust supplies for the `#name` at `span`.
    pub fn input(&self, span: Span) -> Value<'_> {
        Value::Supplied(self, self.state().add(Step::Input(span), span))
    }

    /// Records an operation and returns the position of its step. At least one argument must be a step.
    pub(super) fn apply(&self, operator: Operator, left: Argument, right: Argument) -> usize {
        let mut state = self.state();
        let origin = match (left, right) {
            (Argument::Step(step), _) | (_, Argument::Step(step)) => state.origins[step],
            _ => Span::default(),
        };
        state.add(Step::Apply(operator, left, right), origin)
    }

    /// The answer to a comparison on the current path. A new one is taken as true, and as false in a later run.
    pub(super) fn decide(&self, comparison: usize) -> bool {
        let mut state = self.state();
        if let Some(decision) = state.path.iter().find(|decision| decision.comparison == comparison) {
            return decision.holds;
        }
        if state.depth == 0 {
            state.skip_step(comparison);
        } else {
            state.path.push(Decision { comparison, holds: true });
        }
        true
    }

    /// Runs `rule` once for each combination of answers to its comparisons. Returns whether any run returned `true`.
    pub fn explore(&self, rule: &mut dyn FnMut() -> bool) -> bool {
        let outer_decisions = self.state().path.len();
        let mut has_passed = false;
        for run in 1.. {
            self.state().depth += 1;
            has_passed |= rule();
            let mut state = self.state();
            state.depth -= 1;
            let untried = state.path[outer_decisions..].iter().rposition(|decision| decision.holds);
            let Some(untried) = untried else { break };
            let last = outer_decisions + untried;
            state.path.truncate(last + 1);
            state.path[last].holds = false;
            if run == MAX_PATHS {
                let comparison = state.path[last].comparison;
                state.skip_step(comparison);
                break;
            }
        }
        self.state().path.truncate(outer_decisions);
        has_passed
    }

    /// Whether the running check has reached this point only by assuming something about Rust's values.
    pub fn is_on_a_path(&self) -> bool {
        !self.state().path.is_empty()
    }

    /// The decision that the input at `span` is `number`, or with `or_more` that it is at least that.
    pub fn decision_on(&self, span: Span, number: u32, or_more: bool) -> Decision {
        let operator = if or_more { Operator::Less } else { Operator::Equal };
        let comparison = self.apply(operator, self.input(span).argument(), Argument::Known(number.into()));
        Decision { comparison, holds: !or_more }
    }

    /// Makes the later assertions depend on `decisions`, since the module has been filled in as those say.
    pub fn assume(&self, decisions: &[Decision]) {
        self.state().assumed = decisions.into();
    }

    /// Asserts that Rust's values do not lead to the current path.
    pub fn forbid_path(&self, check: Option<Check>, is_warning: bool, message: String) {
        let mut state = self.state();
        let mut path = state.assumed.clone();
        path.extend_from_slice(&state.path);
        let Some(last) = path.last() else { return };
        let input = state.origins[last.comparison];
        if is_warning || state.asserted_paths.insert(path.clone()) {
            state.assertions.push(Assertion { path, input, check, is_warning, message });
        }
    }

    /// Notes that a check has passed over the `#name` at `span`, where it would have read a literal.
    pub fn skip(&self, span: Span) {
        self.state().skipped.push(span);
    }

    pub(super) fn skip_step(&self, step: usize) {
        self.state().skip_step(step);
    }

    /// Runs `read` and forgets the inputs that it skips. For code that decides no finding, such as that which words a
    /// message.
    pub fn without_skipping<T>(&self, read: impl FnOnce() -> T) -> T {
        let earlier = self.state().skipped.len();
        let outcome = read();
        self.state().skipped.truncate(earlier);
        outcome
    }

    /// The assertions, and each `#name` that a check has skipped, perhaps more than once.
    pub fn finish(self) -> (Assertions, Vec<Span>) {
        let State { steps, assertions, skipped, .. } = std::mem::take(&mut *self.state());
        (Assertions { steps, all: assertions }, skipped)
    }
}

impl State {
    /// Equal steps have one position, so that a comparison has one answer on a path.
    fn add(&mut self, step: Step, origin: Span) -> usize {
        *self.positions.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.origins.push(origin);
            self.steps.len() - 1
        })
    }

    fn skip_step(&mut self, step: usize) {
        self.skipped.push(self.origins[step]);
    }
}
