//! Merges the variables of several inputs that stand for the same thing outside the module.
//!
//! An entry point may have each built-in only once, and only one block of push constants.

use foldhash::{HashMap, HashSet};

use super::decorations::{Compare, compared};
use super::matching::TypeMatcher;
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::grammar::{BuiltIn, Decoration, Enumerant, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    AppliedDecoration, Decorations, IdOperand, Instruction, Module, Section, Source, Stages, Type,
    entry_points,
};

/// A variable is compared with at most this many earlier ones that have its decorations.
const MAX_CANDIDATES: usize = 16;

/// Whether an entry point has at most one variable in this storage class.
#[rustfmt::skip]
pub(super) fn allows_one_variable(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, PushConstant | ShaderRecordBufferKHR | HitAttributeKHR | IncomingRayPayloadKHR
        | IncomingCallableDataKHR | TaskPayloadWorkgroupEXT)
}

struct External<'m> {
    variable: Instruction<'m>,
    id: Id,
    class: StorageClass,
    /// The input that declares it.
    file: usize,
    /// Which of its own decorations, and which of its type's, another variable must share to merge with it.
    compare: (Compare, Compare),
    /// The stages that may use the variable.
    stages: Stages,
    stays_exported: bool,
}

pub(super) fn merge(source: Source<'_>, matcher: &mut TypeMatcher<'_>, remap: &mut IdRemap) {
    let mut externals = externals(source, matcher.decorations, remap);
    // The first of equal variables is kept, so those with an export, an initializer or a stage come first.
    sort_by_key(&mut externals, |external| {
        (!external.stays_exported, external.variable.initializer().is_none(), external.stages == Stages::NONE)
    });
    let mut kept = HashMap::default();
    for external in externals {
        let own = compared(matcher.decorations, external.id, external.compare.0);
        if own.iter().any(|(_, decoration)| decoration.annotation.used_ids().nth(1).is_some()) {
            continue;
        }
        let keys = collect_vec(own.into_iter().map(|(key, _)| key));
        let alike: &mut Vec<_> = kept.entry((external.variable.opcode(), external.class, keys)).or_default();
        let mut candidates = alike.iter_mut().rev().take(MAX_CANDIDATES);
        match candidates.find(|other| unify(matcher, &external, other)) {
            Some(first) => {
                first.stages = first.stages.or(external.stages);
                remap.canonical[external.id] = first.id;
            }
            None => alike.push(external),
        }
    }
    // An import maps to whatever its export was merged into.
    for &import in &remap.replaced_symbols {
        remap.canonical[import] = remap.canonical[remap.canonical[import]];
    }
}

fn unify<'m>(matcher: &mut TypeMatcher<'_>, later: &External<'m>, first: &External<'m>) -> bool {
    // Inputs or outputs of different stages are distinct variables.
    let is_same_interface = !matches!(later.class, StorageClass::Input | StorageClass::Output)
        || later.stages == Stages::NONE
        || later.stages.overlaps(first.stages);
    let start = matcher.checkpoint();
    let mut is_alike =
        |part: fn(Instruction<'m>) -> Option<IdOperand>| match (part(later.variable), part(first.variable)) {
            (Some(ours), Some(theirs)) => matcher.unify([ours.id, theirs.id], later.compare.1),
            (ours, _) => ours.is_none(),
        };
    let is_same = is_same_interface
        && !later.stays_exported
        && later.file != first.file
        && is_alike(Instruction::result_type)
        && is_alike(Instruction::data_type)
        && is_alike(Instruction::initializer);
    if !is_same {
        matcher.undo(start);
    }
    is_same
}

fn externals<'m>(source: Source<'m>, decorations: &Decorations<'_>, remap: &IdRemap) -> Vec<External<'m>> {
    let module = source.module;
    let (of_variables, of_inputs) = stages(source, remap);
    let mut built_ins = BuiltIns::new(module, decorations);
    let external = |variable: Instruction<'m>| {
        let id = variable.result().filter(|&id| variable.opcode().is_variable() && remap.keeps(id))?;
        let class = variable.storage_class()?;
        let compare = match class {
            _ if built_ins.of(id).next().is_some() => (Compare::BuiltIn, Compare::Layout),
            // A buffer that one input only reads must not become writable in its stage.
            _ if decorations.has(id, Decoration::Binding) => (Compare::All, Compare::All),
            _ if allows_one_variable(class) || decorations.has(id, Decoration::Location) => {
                (Compare::Layout, Compare::Layout)
            }
            _ => return None,
        };
        let is_kept =
            |linkage: &AppliedDecoration<'_>| !remap.removed_decorations.contains(&(id, linkage.kind));
        let linkage = decorations.find(id, Decoration::LinkageAttributes).filter(is_kept);
        let file = source.file_of(variable);
        let stages = *of_variables.get(&id).or(of_inputs.get(&file)).unwrap_or(&Stages::NONE);
        let stays_exported = linkage.is_some();
        let external = External { variable, id, class, file, compare, stages, stays_exported };
        (!linkage.is_some_and(AppliedDecoration::is_import)).then_some(external)
    };
    collect_vec(module.section(Section::Declarations).filter_map(external))
}

/// Returns, for each variable, the stages whose interface lists it; and for each input, the stages of its own
/// entry points and of the inputs that import from it.
fn stages(source: Source<'_>, remap: &IdRemap) -> (HashMap<Id, Stages>, HashMap<usize, Stages>) {
    let module = source.module;
    let mut of_variables = HashMap::default();
    let mut pending = Vec::new();
    for (entry_point, stage) in entry_points(module) {
        pending.push((source.file_of(entry_point), stage));
        for listed in entry_point.interface() {
            let stages = of_variables.entry(remap.canonical[listed.id]).or_insert(stage);
            *stages = stages.or(stage);
        }
    }
    let mut exporters = HashMap::<usize, Vec<usize>>::default();
    let mut of_inputs = HashMap::default();
    for &import in &remap.replaced_symbols {
        if let (Some(from), Some(to)) =
            (module.definition(import), module.definition(remap.canonical[import]))
        {
            exporters.entry(source.file_of(from)).or_default().push(source.file_of(to));
        }
    }
    while let Some((input, stage)) = pending.pop() {
        let stages = of_inputs.entry(input).or_insert(Stages::NONE);
        if !std::mem::replace(stages, stages.or(stage)).includes(stage)
            && let Some(exporters) = exporters.get(&input)
        {
            pending.extend(exporters.iter().map(|&exporter| (exporter, stage)));
        }
    }
    (of_variables, of_inputs)
}

/// The type that a variable holds, or the element of that if it is an array.
pub(super) fn stored_type(module: &Module, variable: Id) -> Option<Id> {
    let definition = module.definition(variable)?;
    let (_, pointee) = module.as_pointer(definition.result_type()?.id)?;
    let stored = pointee.or(definition.data_type().map(|data| data.id))?;
    Some(if let Some(Type::Array { element, .. }) = module.as_type(stored) { element } else { stored })
}

pub(super) struct BuiltIns<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    /// Many variables may hold one wide block, so each is read once.
    of_blocks: HashMap<Id, Option<Vec<BuiltIn>>>,
}

impl<'a> BuiltIns<'a> {
    pub fn new(module: &'a Module, decorations: &'a Decorations<'a>) -> Self {
        Self { module, decorations, of_blocks: HashMap::default() }
    }

    /// The `BuiltIn` of a variable, or those of the members of a block such as `gl_PerVertex`.
    pub fn of(&mut self, variable: Id) -> impl Iterator<Item = BuiltIn> {
        let class = self.module.definition(variable).and_then(Instruction::storage_class);
        let mut of_members: &[BuiltIn] = &[];
        if matches!(class, Some(StorageClass::Input | StorageClass::Output))
            && let Some(block) = stored_type(self.module, variable)
        {
            of_members = self.of_blocks.entry(block).or_insert(None).get_or_insert_with(|| {
                let mut seen = HashSet::default();
                let built_ins = self.decorations.on(block).filter_map(AppliedDecoration::enumerant);
                collect_vec(built_ins.filter(|built_in: &BuiltIn| seen.insert(built_in.word())))
            });
        }
        let own = self.decorations.find(variable, Decoration::BuiltIn).and_then(AppliedDecoration::enumerant);
        own.into_iter().chain(of_members.iter().copied())
    }
}
