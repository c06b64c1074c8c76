//! A constant that is the built-in `WorkgroupSize` overrules the `LocalSize` of every entry point in its module.
//! Linking must not let it reach those of another input.

use foldhash::{HashMap, HashSet};

use super::decorations::Care;
use super::fates::Fates;
use super::matching::TypeMatcher;
use crate::compiled_once::opaque;
use crate::diagnostic::{Code, Log, Message, Span};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::{Decoration, Stages, entry_points};
use crate::module::{Instruction, Module, Source, Term};

/// The mode that takes the place of the built-in for one entry point.
pub(super) struct LocalSize {
    function: Id,
    size: [u32; 3],
    span: Span,
}

pub(super) fn entry_points_with_workgroups(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    opaque!(
        entry_points(module)
            .filter(|&(_, stage)| Stages::WORKGROUP.or(Stages::KERNEL).includes(stage))
            .map(|(it, _)| it)
    )
}

pub(super) fn confine(
    source: Source<'_>,
    matcher: &mut TypeMatcher<'_>,
    fates: &mut Fates,
    log: &mut Log,
) -> Vec<LocalSize> {
    let module = source.module;
    let constants = Vec::from_iter(matcher.decorations.workgroup_sizes());
    let file_of = |&(_, decoration): &(Id, Decoration<'_>)| source.file_of(decoration.annotation);
    let by_file = HashMap::from_iter(constants.iter().map(|it| (file_of(it), *it)));
    let entry_points = Vec::from_iter(entry_points_with_workgroups(module));
    let files = HashSet::from_iter(entry_points.iter().map(|&it| source.file_of(it)));

    let (start, all_have_one) = (matcher.mark(), files.iter().all(|file| by_file.contains_key(file)));
    if all_have_one && constants.windows(2).all(|pair| matcher.unify([pair[1].0, pair[0].0], Care::All)) {
        return Vec::new();
    }
    matcher.undo(start);
    let may_stay = |constant| files.len() == 1 && files.contains(&file_of(constant));
    fates
        .lost_decorations
        .extend(constants.iter().filter(|it| !may_stay(it)).map(|&(id, _)| (id, "BuiltIn")));

    let mut local_sizes = Vec::new();
    for &entry_point in entry_points.iter().filter(|_| files.len() > 1) {
        let file = source.file_of(entry_point);
        let Some(&(constant, decoration)) = by_file.get(&file) else { continue };
        match fixed_size(module, constant).zip(entry_point.entry_function()) {
            Some((size, function)) => {
                local_sizes.push(LocalSize { function: function.id, size, span: decoration.annotation.span() })
            }
            None => log.error(Code::LINK_CLASH, source.span(decoration.value_place()), || {
                let other = entry_points.iter().find(|&&it| source.file_of(it) != file).unwrap_or(&entry_point);
                Message::new("this workgroup size would also hold for an entry point of another input")
                    .related(source.span(other.place()), "that entry point")
                    .note("the size can be specialized, so no `LocalSize` can take its place")
                    .help("give the size with `OpExecutionModeId` and `LocalSizeId`, and remove this decoration")
            }),
        }
    }
    local_sizes
}

fn fixed_size(module: &Module, constant: Id) -> Option<[u32; 3]> {
    let [x, y, z] =
        module.definition(constant)?.first_ids()?.map(|part| u32::try_from(module.fixed_bits(part.id)?).ok());
    Some([x?, y?, z?])
}

/// The modes are left for sorting to put in their section.
pub(super) fn set_local_sizes(module: &mut Module, local_sizes: &[LocalSize]) {
    if local_sizes.is_empty() {
        return;
    }
    let mut functions = HashSet::from_iter(local_sizes.iter().map(|it| it.function));
    let is_overruled = |mode: &Instruction<'_>| {
        matches!(mode.enumerant(&kind::ExecutionMode), Some(("LocalSize" | "LocalSizeId", _)))
            && mode.mode_function().is_some_and(|function| functions.contains(&function.id))
    };
    let mut order = Vec::from_iter(module.instructions().filter(|it| !is_overruled(it)).map(|it| it.handle));
    for &LocalSize { function, size, span } in local_sizes.iter().filter(|it| functions.remove(&it.function))
    {
        let terms = [&[Term::Id(function), Term::Name("LocalSize")][..], &size.map(Term::Word)].concat();
        order.push(module.imply(op::ExecutionMode, span, &terms));
    }
    module.set_order(order);
}
