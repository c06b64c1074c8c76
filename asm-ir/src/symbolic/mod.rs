//! Runs the checks on numbers that Rust supplies later, and turns their rules into assertions.
//!
//! A check reads such a number as a [`Value`], and computes with it as with any integer. Arithmetic is recorded as
//! [`Step`]s. A comparison has no answer yet, so the [`Explorer`] runs the rule once for each answer. A finding on one of
//! those paths becomes an [`Assertion`] that the path is not taken. So each rule is written once, for both kinds of number.
//!
//! A check that meets such a number and cannot read it this way marks it as skipped, and the macro refuses it.

mod explorer;
mod value;

use std::fmt;

pub use explorer::Explorer;
pub use value::Value;

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Span};

/// Delimits a step's position inside a message. No other text of a message has a control character.
const STEP_MARK: char = '\0';

/// A number in a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A number that is known from the text.
    Known(i128),
    /// The result of the step at this position.
    Step(usize),
}

/// In a message, a step leaves a place for its value, which [`Assertion::message_parts`] finds again.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(number) => write!(f, "{number}"),
            Self::Step(position) => write!(f, "{STEP_MARK}{position}{STEP_MARK}"),
        }
    }
}

/// One step of the computation that precedes the assertions. It uses only earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The integer that Rust supplies for the `#name` at this span.
    Input(Span),
    /// An operation on two numbers.
    Apply(Operator, Argument, Argument),
}

/// An operation on two `i128`s. Arithmetic saturates, and a comparison gives a `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Remainder,
    BitAnd,
    Min,
    Max,
    Less,
    Equal,
}

/// The answer that one path through a rule assumes for a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decision {
    /// The position of the comparison among the steps.
    pub comparison: usize,
    /// The answer.
    pub holds: bool,
}

/// A finding that the module has if Rust's values agree with every decision of a path.
#[derive(Clone, Debug)]
pub struct Assertion {
    /// The decisions that lead to the finding. Never empty.
    pub path: Vec<Decision>,
    /// The `#name` at which to report the finding: the one that the path's last comparison depends on.
    pub input: Span,
    /// The check that has the finding, if it can be turned off.
    pub check: Option<Check>,
    /// Whether the finding is only a warning.
    pub is_warning: bool,
    message: String,
}

impl Assertion {
    /// The pieces of the message, each with the step whose value follows it.
    pub fn message_parts(&self) -> Vec<(&str, Option<usize>)> {
        let mut pieces = self.message.split(STEP_MARK);
        collect_vec(std::iter::from_fn(|| {
            Some((pieces.next()?, pieces.next().and_then(|step| step.parse().ok())))
        }))
    }
}

/// What the expansion of a macro must verify about the values from Rust.
#[derive(Debug, Default)]
pub struct Assertions {
    /// The numbers and comparisons that the assertions use.
    pub steps: Vec<Step>,
    /// In the order of the checks, so the first one that fails is the cause.
    pub all: Vec<Assertion>,
}
