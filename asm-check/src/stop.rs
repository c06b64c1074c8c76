//! How a check ends early.
//!
//! The check of one instruction, function or variable returns a [`CheckResult`]. It stops at its first finding, by
//! [`bail!`], [`require!`] or `Context::fail`, so that one mistake gives one finding. It also stops at a fact that is
//! unknown, by `fact.or_unknown()?`, so that it reports nothing that an earlier mistake could explain. The loop that
//! runs it ends the call with `or_continue()`.

/// Why a check ended early.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// The mistake has a finding, from this check or from an earlier one.
    Reported,
    /// The check needs a fact that the module does not give, such as the type of an unsound instruction's result.
    Unknown,
    /// The check has used up the steps that keep its cost linear.
    TooCostly,
}

pub(crate) type CheckResult<T = ()> = Result<T, Stop>;

pub(crate) trait OrUnknown<T> {
    /// The fact, or [`Stop::Unknown`] if it is absent.
    fn or_unknown(self) -> CheckResult<T>;
}

impl<T> OrUnknown<T> for Option<T> {
    #[inline(always)]
    fn or_unknown(self) -> CheckResult<T> {
        match self {
            Some(fact) => Ok(fact),
            None => Err(Stop::Unknown),
        }
    }
}

pub(crate) trait OrContinue {
    /// Goes on to the next check whether or not this one stopped. Any finding is in the log already.
    fn or_continue(self);
}

impl OrContinue for CheckResult {
    #[inline(always)]
    fn or_continue(self) {}
}

/// `require!(cx, condition, Check, place, format...)` returns with a finding unless the condition holds.
macro_rules! require {
    ($cx:expr, $holds:expr, $($finding:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::stop::bail!($cx, $($finding)+);
        }
    };
}

/// `bail!(cx, Check, place, format...)` returns with a finding.
macro_rules! bail {
    ($cx:expr, $check:ident, $place:expr, $($text:tt)+) => {
        return $cx.fail_with_text(spirv_asm_core::diagnostic::Check::$check, $place, format_args!($($text)+))
    };
}
pub(crate) use {bail, require};
