//! Which decorations two ids must share to become one, and what becomes of the others.

use foldhash::HashSet;

use super::matching::Pair;
use super::symbols::LINKAGE;
use crate::compiled_once::sort_by;
use crate::id::Id;
use crate::module::analysis::{Decoration, Decorations};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It lets the driver assume something, so it stays only if both have it.
    Permits,
    /// It asks for caution or adds a remark, so it stays if either has it.
    Adds,
    /// It says what the id is, as an offset or a binding does.
    Defines,
}

pub(super) fn effect(decoration: &str) -> Effect {
    match decoration {
        "RelaxedPrecision" | "NonWritable" | "NonReadable" | "Restrict" | "RestrictPointer" => {
            Effect::Permits
        }
        "Volatile" | "Coherent" | "Invariant" | "Aliased" | "AliasedPointer" | "UserSemantic"
        | "UserTypeGOOGLE" => Effect::Adds,
        _ => Effect::Defines,
    }
}

/// Which decorations are compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Care {
    /// The decorations that define a type.
    Layout,
    All,
    /// The decorations that define a built-in variable. Compilers differ in whether they call one constant or aligned, and a library cannot know that it must be `Flat`.
    BuiltIn,
    /// The decorations that define an import. The export may have more, and alone gives the attributes of a function's result.
    Symbol {
        is_function: bool,
    },
}

impl Care {
    pub fn covers(self, decoration: &str) -> bool {
        let is_passed_over = match self {
            Self::All => return decoration != LINKAGE,
            Self::Layout => false,
            Self::BuiltIn => matches!(decoration, "Constant" | "Alignment" | "Flat"),
            Self::Symbol { is_function } => is_function && decoration == "FuncParamAttr",
        };
        effect(decoration) == Effect::Defines && decoration != LINKAGE && !is_passed_over
    }
}

/// Equal for two decorations that say the same, but for the ids among their parameters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct DecorationKey {
    member: Option<u32>,
    name: &'static str,
    literals: Vec<u32>,
}

impl DecorationKey {
    pub fn of(decoration: Decoration<'_>) -> Self {
        let Decoration { name, member, parameters, annotation } = decoration;
        let kinds = &annotation.kinds()[annotation.words().len() - parameters.len()..];
        let literals = parameters.iter().zip(kinds).filter(|(_, kind)| !kind.is_id()).map(|(&word, _)| word);
        Self { member, name, literals: literals.collect() }
    }
}

/// The decorations of an id and its members, sorted, and each once.
pub(super) fn compared<'m>(
    decorations: &Decorations<'m>,
    id: Id,
    care: Care,
) -> Vec<(DecorationKey, Decoration<'m>)> {
    let covered = decorations.on(id).filter(|it| care.covers(it.name));
    let mut all = Vec::from_iter(covered.map(|it| (DecorationKey::of(it), it)));
    sort_by(&mut all, |(a, _), (b, _)| a.cmp(b));
    all.dedup_by(|(a, _), (b, _)| a == b);
    all
}

/// A decoration that one of two ids has and the other lacks. The other may have it with another value.
pub(super) type Unmatched<'m> = [Option<Decoration<'m>>; 2];

pub(super) fn first_unmatched<'m>(
    decorations: &Decorations<'m>,
    pair: Pair,
    care: Care,
) -> Option<Unmatched<'m>> {
    let lists = pair.map(|id| compared(decorations, id, care));
    let only_in = |side: usize| {
        let others = HashSet::from_iter(lists[1 - side].iter().map(|(meaning, _)| meaning));
        lists[side].iter().find(|(meaning, _)| !others.contains(meaning)).map(|&(_, decoration)| decoration)
    };
    match only_in(0) {
        Some(ours) => {
            let mut theirs = lists[1].iter().map(|&(_, decoration)| decoration);
            Some([Some(ours), theirs.find(|it| (it.member, it.name) == (ours.member, ours.name))])
        }
        None if matches!(care, Care::Symbol { .. }) => None,
        None => only_in(1).map(|theirs| [None, Some(theirs)]),
    }
}
