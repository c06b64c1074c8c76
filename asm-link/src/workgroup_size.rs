//! A constant that is the built-in `WorkgroupSize` overrules the `LocalSize` of every entry point in its module.
//! Linking must not let it reach those of another input.

use foldhash::{HashMap, HashSet};

use super::decorations::Compare;
use super::matching::TypeMatcher;
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::{Decoration, ExecutionMode, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    AppliedDecoration, Builder, IdOperand, Instruction, Module, Source, Stages, entry_points, terms,
};

/// The mode that takes the place of the built-in for one entry point.
pub(super) struct LocalSize {
    function: Id,
    size: [u32; 3],
    span: Span,
}

pub(super) fn entry_points_with_workgroups(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    let stages = Stages::WORKGROUP.or(Stages::KERNEL);
    opaque!(entry_points(module).filter(move |&(_, stage)| stages.includes(stage)).map(|(found, _)| found))
}

/// Merges the inputs' `WorkgroupSize` constants if all agree. Otherwise removes the decorations that would reach
/// another input, and returns the modes that replace them.
pub(super) fn confine(
    source: Source<'_>,
    matcher: &mut TypeMatcher<'_>,
    remap: &mut IdRemap,
    log: &mut Log,
) -> Vec<LocalSize> {
    let module = source.module;
    let constants = collect_vec(matcher.decorations.workgroup_sizes());
    let file_of = |&(_, decoration): &(Id, AppliedDecoration<'_>)| source.file_of(decoration.annotation);
    let mut by_file = HashMap::default();
    for constant in &constants {
        by_file.insert(file_of(constant), *constant);
    }
    let entry_points = collect_vec(entry_points_with_workgroups(module));
    let files = HashSet::from_iter(entry_points.iter().map(|&entry_point| source.file_of(entry_point)));

    let start = matcher.checkpoint();
    let all_have_one = files.iter().all(|file| by_file.contains_key(file));
    if all_have_one && constants.windows(2).all(|pair| matcher.unify([pair[1].0, pair[0].0], Compare::All)) {
        return Vec::new();
    }
    matcher.undo(start);
    for constant in &constants {
        if files.len() != 1 || !files.contains(&file_of(constant)) {
            remap.removed_decorations.insert((constant.0, Decoration::BuiltIn));
        }
    }

    let mut local_sizes = Vec::new();
    for &entry_point in entry_points.iter().filter(|_| files.len() > 1) {
        let file = source.file_of(entry_point);
        let Some(&(constant, decoration)) = by_file.get(&file) else { continue };
        match fixed_size(module, constant).zip(entry_point.entry_function()) {
            Some((size, function)) => {
                local_sizes.push(LocalSize { function: function.id, size, span: decoration.annotation.span() })
            }
            None => log.error(Code::LINK_CLASH, source.span(decoration.value_place()), || {
                let other = entry_points.iter().find(|&&other| source.file_of(other) != file).unwrap_or(&entry_point);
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
    let [x, y, z] = module.definition(constant)?.first_ids()?;
    let size = |part: IdOperand| u32::try_from(module.fixed_bits(part.id)?).ok();
    Some([size(x)?, size(y)?, size(z)?])
}

/// The modes are left for sorting to put in their section.
pub(super) fn set_local_sizes(module: &mut Module, local_sizes: &[LocalSize]) {
    if local_sizes.is_empty() {
        return;
    }
    let mut functions = HashSet::default();
    let distinct = collect_vec(local_sizes.iter().filter(|size| functions.insert(size.function)));
    let is_overruled = |mode: &Instruction<'_>| {
        matches!(mode.enumerant(), Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId))
            && mode.mode_function().is_some_and(|function| functions.contains(&function.id))
    };
    let overruled = collect_vec(module.instructions().filter(is_overruled).map(|mode| mode.handle));
    let mut builder = Builder::appending(module);
    builder.remove(&overruled);
    for &LocalSize { function, size: [x, y, z], span } in distinct {
        builder.add(op::ExecutionMode, span, terms![function, ExecutionMode::LocalSize, x, y, z]);
    }
    builder.finish();
}
