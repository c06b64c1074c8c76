//! Joins modules by their `LinkageAttributes`.
//!
//! The inputs become one module in which each keeps its own ids. The first steps only read that, report every
//! disagreement, and decide the [`Fates`] of the ids. Only if there is no error is the module rewritten.

mod agreement;
mod annotations;
mod casts;
mod contents;
mod decorations;
mod external;
mod fates;
mod features;
mod inputs;
mod linker;
mod matching;
mod mismatch;
mod reach;
mod resolve;
mod rewrite;
mod rivals;
mod symbols;
mod verify;
mod workgroup_size;

pub use linker::{Linker, link, reference_linker};

#[cfg(feature = "run")]
pub(crate) use linker::link_to_run;

use fates::Fates;
use features::Demand;
use inputs::LinkInputs;
use matching::TypeMatcher;

use crate::diagnostic::Log;
use crate::module::analysis::{Decorations, Features};
use crate::module::{Module, ReadFrom};
use crate::place;

#[derive(Clone, Copy, Debug, Default)]
struct LinkOptions {
    create_library: bool,
    allow_partial_linkage: bool,
    allow_pointer_mismatch: bool,
    use_highest_version: bool,
    prune: bool,
}

/// The order of the steps. `None` if an error stops them; the log may also have one about the result.
fn link_module(
    mut module: Module,
    input: ReadFrom<'_>,
    inputs: &LinkInputs<'_>,
    options: LinkOptions,
    log: &mut Log,
) -> Option<Module> {
    module.version = agreement::version(inputs, options, log)?;
    let source = input.source(&module);
    agreement::check(source, inputs, log);

    let (decorations, mut fates) = (Decorations::of(&module), Fates::of(&module));
    agreement::warn_of_shared_spec_ids(source, &decorations, log);
    let mut matcher = TypeMatcher::new(&module, &decorations);
    let symbols = symbols::find(source, &decorations, inputs, log);
    let resolved = resolve::resolve(source, &symbols, options, &mut matcher, &mut fates, log);
    let mut local_sizes = Vec::new();
    if !inputs.has_broken_input() {
        external::merge(source, &mut matcher, &mut fates);
        local_sizes = workgroup_size::confine(source, &mut matcher, &mut fates, log);
    }
    matcher.refuse_if_given_up(log)?;
    matcher.merge_into(&mut fates);
    if options.prune {
        reach::drop_unreached(&module, &decorations, &resolved.kept_exports, &mut fates);
    }
    if !options.allow_partial_linkage && !inputs::may_hide_export(&module, inputs) {
        resolve::report_open_imports(source, &symbols, &resolved, &fates, log);
    }
    let to_cast = resolved.to_cast;
    casts::refuse_other_uses(source, &to_cast, log);
    (!log.has_errors()).then_some(())?;

    let demand = options.prune.then(|| Demand::before_pruning(source, &fates));
    if options.prune {
        reach::forget_dropped_subjects(&mut module, &mut fates);
    }
    casts::cast_arguments(&mut module, &to_cast, &mut fates);
    workgroup_size::set_local_sizes(&mut module, &local_sizes);
    let bodies = rewrite::rewrite(&mut module, input, fates, options);
    place::sort(&mut module, input, log);
    features::fit_to_linkage(&mut module);
    place::drop_repeats_from_interfaces(&mut module);
    verify::check_purpose(input.source(&module), inputs, options, log);
    bodies.restore(&mut module);
    let is_shader = Features::of(&module).has_capability("Shader");
    demand.into_iter().for_each(|demand| features::prune(&mut module, &demand));
    place::complete_interfaces(&mut module, log);

    if is_shader {
        rivals::refuse(input.source(&module), log);
    }
    // The rules that span functions are those of shaders, so kernels of one version cannot break each other.
    let may_be_broken = is_shader || options.prune || inputs.has_one_older_than(module.version.version);
    let has_faulty_text = log.failed().next().is_some();
    if (may_be_broken || has_faulty_text || inputs.target.is_vulkan()) && !log.has_errors() {
        verify::check(input.source(&module), inputs, log);
    }
    // Messages name the ids of a binary by their old numbers, so this comes last.
    module.renumber();
    verify::check_limits(input.source(&module), inputs, log);
    Some(module)
}
