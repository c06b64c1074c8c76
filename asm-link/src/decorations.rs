//! Which decorations two ids must share to become one, and what becomes of the others.

use std::cmp::Ordering;

use super::matching::{Pair, both};
use spirv_asm_core::compiled_once::{collect_vec, sort_by};
use spirv_asm_core::grammar::{Decoration, Enumerant};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Decorations};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It lets the driver assume something, so it stays only if both have it.
    Permits,
    /// It asks for caution or adds a remark, so it stays if either has it.
    Adds,
    /// It says what the id is, as an offset or a binding does.
    Defines,
}

pub(super) fn effect(decoration: Decoration) -> Effect {
    use Decoration::*;
    match decoration {
        RelaxedPrecision | NonWritable | NonReadable | Restrict | RestrictPointer => Effect::Permits,
        Volatile | Coherent | Invariant | Aliased | AliasedPointer | UserSemantic | UserTypeGOOGLE => {
            Effect::Adds
        }
        _ => Effect::Defines,
    }
}

/// Which decorations are compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Compare {
    /// The decorations that define a type.
    Layout,
    All,
    /// The decorations that define a built-in variable. Compilers differ in whether they give one `Constant` or
    /// `Alignment`, and a library cannot know that it must be `Flat`.
    BuiltIn,
    /// The decorations that define an import. The export may have more, and alone gives the attributes of a function's result.
    Symbol {
        is_function: bool,
    },
}

impl Compare {
    pub fn covers(self, decoration: Decoration) -> bool {
        use Decoration::{Alignment, Constant, Flat, FuncParamAttr, LinkageAttributes};
        let is_ignored = match self {
            Self::All => return decoration != LinkageAttributes,
            Self::Layout => false,
            Self::BuiltIn => matches!(decoration, Constant | Alignment | Flat),
            Self::Symbol { is_function } => is_function && decoration == FuncParamAttr,
        };
        effect(decoration) == Effect::Defines && decoration != LinkageAttributes && !is_ignored
    }
}

/// Equal for two decorations that say the same, but for the ids among their parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct DecorationKey {
    member: Option<u32>,
    kind: Decoration,
    literals: Vec<u32>,
}

impl DecorationKey {
    pub fn of(decoration: AppliedDecoration<'_>) -> Self {
        let AppliedDecoration { kind, member, parameters, annotation } = decoration;
        let kinds = &annotation.kinds()[annotation.words().len() - parameters.len()..];
        let literals = parameters.iter().zip(kinds).filter(|(_, kind)| !kind.is_id()).map(|(&word, _)| word);
        Self { member, kind, literals: collect_vec(literals) }
    }

    /// The order is by name, and decides which difference a message shows.
    fn order(&self, other: &Self) -> Ordering {
        let by_name = || (self.kind.name(), &self.literals).cmp(&(other.kind.name(), &other.literals));
        self.member.cmp(&other.member).then_with(by_name)
    }
}

type Keyed<'m> = (DecorationKey, AppliedDecoration<'m>);

/// The decorations of an id and its members, sorted, and each once.
pub(super) fn compared<'m>(decorations: &Decorations<'m>, id: Id, compare: Compare) -> Vec<Keyed<'m>> {
    let covered = decorations.on(id).filter(|decoration| compare.covers(decoration.kind));
    let mut all = collect_vec(covered.map(|decoration| (DecorationKey::of(decoration), decoration)));
    sort_by(&mut all, |(a, _), (b, _)| a.order(b));
    all.dedup_by(|(a, _), (b, _)| a == b);
    all
}

/// A decoration that one of two ids has and the other lacks. The other may have it with another value.
pub(super) type Unmatched<'m> = [Option<AppliedDecoration<'m>>; 2];

pub(super) fn first_unmatched<'m>(
    decorations: &Decorations<'m>,
    pair: Pair,
    compare: Compare,
) -> Option<Unmatched<'m>> {
    let lists = both(pair, |id| compared(decorations, id, compare));
    let only_in = |side: usize| {
        let is_shared = |key| lists[1 - side].binary_search_by(|(other, _)| other.order(key)).is_ok();
        lists[side].iter().find(|(key, _)| !is_shared(key)).map(|&(_, decoration)| decoration)
    };
    match only_in(0) {
        Some(ours) => {
            let mut theirs = lists[1].iter().map(|&(_, decoration)| decoration);
            Some([Some(ours), theirs.find(|theirs| theirs.member == ours.member && theirs.kind == ours.kind)])
        }
        None if matches!(compare, Compare::Symbol { .. }) => None,
        None => only_in(1).map(|theirs| [None, Some(theirs)]),
    }
}
