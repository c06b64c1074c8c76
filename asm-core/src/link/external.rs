//! Makes one variable of those in several inputs that stand for one thing outside the module.
//!
//! An entry point may have each built-in only once, and only one block of push constants.

use foldhash::{HashMap, HashSet};

use super::decorations::{Care, compared};
use super::fates::Fates;
use super::matching::TypeMatcher;
use super::symbols::LINKAGE;
use crate::compiled_once::sort_by_key;
use crate::id::Id;
use crate::module::analysis::{Decoration, Decorations, Stages, Type, entry_points};
use crate::module::{Instruction, Module, Section, Source};

/// A variable is compared with at most this many earlier ones that have its decorations.
const TRIED: usize = 16;

/// An entry point has at most one variable in each of these storage classes.
pub(super) const ONE_EACH: &[&str] = &[
    "PushConstant",
    "ShaderRecordBufferKHR",
    "HitAttributeKHR",
    "IncomingRayPayloadKHR",
    "IncomingCallableDataKHR",
    "TaskPayloadWorkgroupEXT",
];

struct External<'m> {
    variable: Instruction<'m>,
    id: Id,
    class: &'static str,
    /// Which of its own decorations, and which of its type's, another must share.
    care: (Care, Care),
    /// The stages that may use the variable.
    stages: Stages,
    stays_exported: bool,
}

pub(super) fn merge(source: Source<'_>, matcher: &mut TypeMatcher<'_>, fates: &mut Fates) {
    let mut externals = externals(source, matcher.decorations, fates);
    // The first of equal variables survives, so those with an export, an initializer or a stage come first.
    sort_by_key(&mut externals, |it| {
        (!it.stays_exported, it.variable.initializer().is_none(), it.stages == Stages::NONE)
    });
    let mut survivors = HashMap::<_, Vec<External<'_>>>::default();
    for external in externals {
        let own = compared(matcher.decorations, external.id, external.care.0);
        if own.iter().any(|(_, it)| it.annotation.used_ids().nth(1).is_some()) {
            continue;
        }
        let meanings = Vec::from_iter(own.into_iter().map(|(meaning, _)| meaning));
        let alike = survivors.entry((external.variable.opcode(), external.class, meanings)).or_default();
        let survivor =
            alike.iter_mut().rev().take(TRIED).find(|other| unify(source, matcher, &external, other));
        match survivor {
            Some(survivor) => {
                survivor.stages = survivor.stages.or(external.stages);
                fates.survivors[external.id] = survivor.id;
            }
            None => alike.push(external),
        }
    }
    // An import follows its export.
    for &import in &fates.replaced_symbols {
        fates.survivors[import] = fates.survivors[fates.survivors[import]];
    }
}

fn unify(
    source: Source<'_>,
    matcher: &mut TypeMatcher<'_>,
    later: &External<'_>,
    first: &External<'_>,
) -> bool {
    // An input or an output of two stages is two things.
    let is_same_interface = !matches!(later.class, "Input" | "Output")
        || later.stages == Stages::NONE
        || later.stages.overlaps(first.stages);
    let parts = |it: Instruction<'_>| [it.result_type(), it.data_type(), it.initializer()];
    let (start, mut parts) = (matcher.mark(), parts(later.variable).into_iter().zip(parts(first.variable)));
    let is_same = is_same_interface
        && !later.stays_exported
        && source.file_of(later.variable) != source.file_of(first.variable)
        && parts.all(|pair| match pair {
            (Some(ours), Some(theirs)) => matcher.unify([ours.id, theirs.id], later.care.1),
            (ours, _) => ours.is_none(),
        });
    if !is_same {
        matcher.undo(start);
    }
    is_same
}

fn externals<'m>(source: Source<'m>, decorations: &Decorations<'_>, fates: &Fates) -> Vec<External<'m>> {
    let module = source.module;
    let (of_variables, of_inputs) = stages(source, fates);
    let variables =
        module.outline().section(module, Section::Declarations).filter(|it| it.opcode().is_variable());
    let mut built_ins = BuiltIns::new(module, decorations);
    let external = |variable: Instruction<'m>| {
        let (id, class) = (variable.result().filter(|&id| fates.keeps(id))?, variable.storage_class()?);
        let care = match class {
            _ if built_ins.of(id).next().is_some() => (Care::BuiltIn, Care::Layout),
            // A buffer that one input only reads must not become writable in its stage.
            _ if decorations.has(id, "Binding") => (Care::All, Care::All),
            _ if ONE_EACH.contains(&class) || decorations.has(id, "Location") => (Care::Layout, Care::Layout),
            _ => return None,
        };
        let linkage =
            decorations.find(id, LINKAGE).filter(|_| !fates.lost_decorations.contains(&(id, LINKAGE)));
        let stages = of_variables
            .get(&id)
            .or(of_inputs.get(&source.file_of(variable)))
            .copied()
            .unwrap_or(Stages::NONE);
        let external = External { variable, id, class, care, stages, stays_exported: linkage.is_some() };
        (!linkage.is_some_and(Decoration::is_import)).then_some(external)
    };
    variables.filter_map(external).collect()
}

/// The stages that list each variable in an interface; and for each input, those that it has or that import from it.
fn stages(source: Source<'_>, fates: &Fates) -> (HashMap<Id, Stages>, HashMap<usize, Stages>) {
    let module = source.module;
    let (mut of_variables, mut pending) = (HashMap::default(), Vec::new());
    for (entry_point, stage) in entry_points(module) {
        pending.push((source.file_of(entry_point), stage));
        for listed in entry_point.interface() {
            let stages = of_variables.entry(fates.survivors[listed.id]).or_insert(stage);
            *stages = stages.or(stage);
        }
    }
    let (mut exporters, mut of_inputs) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for &import in &fates.replaced_symbols {
        if let [Some(from), Some(to)] = [import, fates.survivors[import]].map(|id| module.definition(id)) {
            exporters.entry(source.file_of(from)).or_default().push(source.file_of(to));
        }
    }
    while let Some((input, stage)) = pending.pop() {
        let stages = of_inputs.entry(input).or_insert(Stages::NONE);
        if !std::mem::replace(stages, stages.or(stage)).includes(stage) {
            pending.extend(exporters.get(&input).into_iter().flatten().map(|&exporter| (exporter, stage)));
        }
    }
    (of_variables, of_inputs)
}

/// The type that a variable holds, or the element of that if it is an array.
pub(super) fn held_type(module: &Module, variable: Id) -> Option<Id> {
    let definition = module.definition(variable)?;
    let Type::Pointer { pointee, .. } = module.as_type(definition.result_type()?.id)? else { return None };
    let held = pointee.or(definition.data_type().map(|it| it.id))?;
    Some(if let Some(Type::Array { element, .. }) = module.as_type(held) { element } else { held })
}

pub(super) struct BuiltIns<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    /// Many variables may hold one wide block, so each is read once.
    of_blocks: HashMap<Id, Vec<Decoration<'a>>>,
}

impl<'a> BuiltIns<'a> {
    pub fn new(module: &'a Module, decorations: &'a Decorations<'a>) -> Self {
        Self { module, decorations, of_blocks: HashMap::default() }
    }

    /// The `BuiltIn` of a variable, or those of the members of a block such as `gl_PerVertex`.
    pub fn of(&mut self, variable: Id) -> impl Iterator<Item = Decoration<'a>> {
        let (module, decorations) = (self.module, self.decorations);
        let class = module.definition(variable).and_then(Instruction::storage_class);
        let block = held_type(module, variable).filter(|_| matches!(class, Some("Input" | "Output")));
        let of_members = block.map(|block| {
            &*self.of_blocks.entry(block).or_insert_with(|| {
                let mut seen = HashSet::default();
                decorations
                    .on(block)
                    .filter(|it| it.name == "BuiltIn" && seen.insert(it.enumerant()))
                    .collect()
            })
        });
        decorations.find(variable, "BuiltIn").into_iter().chain(of_members.into_iter().flatten().copied())
    }
}
