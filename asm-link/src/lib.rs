//! Joins modules by their `LinkageAttributes`. Code belongs here if only several inputs, or pruning, call for it.
//!
//! The inputs are concatenated into one module, in which each keeps its own ids and spans. The first steps only
//! read that module: they report every disagreement, and record in an `IdRemap` which ids are merged and
//! which are removed. The module is rewritten only if there is no error.
//!
//! | Modules, in order | Step |
//! |---|---|
//! | `inputs`, `agreement` | Read each input; compare versions, memory models and entry points |
//! | `symbols`, `resolve`, `mismatch` | Pair imports with exports. `matching` compares their types, and `decorations` says which decorations count |
//! | `external`, `workgroup_size` | Merge variables that stand for one external thing; confine a workgroup size to its input |
//! | `reach` | Find what pruning keeps |
//! | `casts`, `rewrite`, `annotations` | Change the module. `place` merges and sorts it while the function bodies are set aside |
//! | `features`, `contents` | Remove unneeded capabilities and extensions |
//! | `conflicts`, `verify` | Check the result, once `place` has completed its interfaces |

mod agreement;
mod annotations;
mod casts;
mod conflicts;
mod contents;
mod decorations;
mod external;
mod features;
mod inputs;
mod linker;
mod matching;
mod mismatch;
mod reach;
mod remap;
mod resolve;
mod rewrite;
mod symbols;
mod verify;
mod workgroup_size;

pub use linker::{Linker, link, link_to_run, reference_linker};

use features::UnprunedFeatures;
use inputs::LinkInputs;
use matching::TypeMatcher;
use remap::IdRemap;
use spirv_asm_core::diagnostic::{Log, Reported};
use spirv_asm_core::grammar::Capability;
use spirv_asm_ir::{Decorations, Features, Module, ReadFrom};
use spirv_asm_passes::place;

#[derive(Clone, Copy, Debug, Default)]
struct LinkOptions {
    create_library: bool,
    allow_partial_linkage: bool,
    allow_pointer_mismatch: bool,
    use_highest_version: bool,
    prune: bool,
}

/// Runs the steps. Even on success, the log may have an error about the linked module.
fn link_module(mut module: Module, inputs: &LinkInputs<'_>, log: &mut Log) -> Result<Module, Reported> {
    let options = inputs.options;
    let input = ReadFrom::Parts(&inputs.parts);
    module.version = agreement::version(inputs, log)?;
    let source = input.source(&module);
    agreement::check(source, inputs, log);

    let decorations = Decorations::of(&module);
    let mut remap = IdRemap::of(&module);
    agreement::warn_of_shared_spec_ids(source, &decorations, log);
    let mut matcher = TypeMatcher::new(&module, &decorations);
    let symbols = symbols::find(source, &decorations, inputs, log);
    let resolved = resolve::resolve(source, &symbols, options, &mut matcher, &mut remap, log);
    let mut local_sizes = Vec::new();
    if !inputs.has_broken_input() {
        external::merge(source, &mut matcher, &mut remap);
        local_sizes = workgroup_size::confine(source, &mut matcher, &mut remap, log);
    }
    matcher.refuse_if_given_up(log)?;
    matcher.merge_into(&mut remap);
    if options.prune {
        reach::drop_unreached(&module, &decorations, &resolved.kept_exports, &mut remap);
    }
    if !options.allow_partial_linkage && !inputs::may_hide_export(&module, inputs) {
        resolve::report_open_imports(source, &symbols, &resolved, &remap, log);
    }
    let to_cast = resolved.to_cast;
    casts::refuse_other_uses(source, &to_cast, log);
    log.stop_on_errors()?;

    let unpruned = options.prune.then(|| UnprunedFeatures::of(source, &remap));
    if options.prune {
        reach::forget_dropped_subjects(&mut module, &mut remap);
    }
    casts::cast_arguments(&mut module, &to_cast, &mut remap);
    workgroup_size::set_local_sizes(&mut module, &local_sizes);
    let bodies = rewrite::rewrite(&mut module, input, remap, options.prune);
    place::sort(&mut module, input, log);
    features::fit_to_linkage(&mut module);
    place::drop_repeats_from_interfaces(&mut module);
    verify::check_purpose(input.source(&module), inputs, log);
    bodies.restore(&mut module);
    let is_shader = Features::of(&module).has_capability(Capability::Shader);
    if let Some(unpruned) = unpruned {
        features::prune(&mut module, &unpruned);
    }
    // After an error here the remaining steps still run, since they may report more.
    _ = place::complete_interfaces(&mut module, log);

    if is_shader {
        conflicts::refuse(input.source(&module), log);
    }
    // The rules that span functions are those of shaders, so kernels of one version cannot break each other.
    let may_be_broken = is_shader || options.prune || inputs.has_one_older_than(module.version.version);
    let has_faulty_text = log.failed().next().is_some();
    if (may_be_broken || has_faulty_text || inputs.checks.target.is_vulkan()) && !log.has_errors() {
        verify::check(input.source(&module), inputs, log);
    }
    // Messages name the ids of a binary by their old numbers, so this comes last.
    module.renumber();
    verify::check_limits(input.source(&module), inputs, log);
    Ok(module)
}
