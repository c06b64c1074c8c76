//! Makes a valid module of one with plain branches, reassigned ids, and missing capabilities or interfaces.
//!
//! The caller runs the checks between [`prepare`] and [`run_passes`]. They report what cannot be fixed and return
//! the rest as work to do, so a valid module keeps its words. They run again on the result, so a fault in a pass gives
//! an error and not an invalid module.
//!
//! `features` adds capabilities and extensions, `structure` adds merge instructions, and `ssa` adds phis. The last two
//! change the module through an `IrEditor`, which also copies names and decorations to new ids.

mod annotations;
mod editor;
mod features;
mod ssa;
mod structure;

use crate::infer::needed_by_drivers;
use crate::place::complete_interfaces;
use editor::{IrEditor, Refusal};
use features::complete_features;
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported};
use spirv_asm_core::grammar::{Capability, Enumerant, Role, Set, op};
use spirv_asm_ir::{Features, FunctionIndex, Instruction, Module, NarrowTypes, ReadFrom, Section, Source};
use ssa::{PhiTypes, Promotable, Renamed, rename_assignments};
use structure::{Convergence, structurize};

/// What legalizing removes, although it is valid.
#[derive(Clone, Copy, Debug, Default)]
pub struct Removals {
    /// The `Function` variables that can be values.
    pub variables: bool,
    /// The copies that assign a reassigned name.
    pub copies: bool,
}

/// Completes the features and the interfaces, which the checks need. Returns whether any feature was missing.
pub fn prepare(module: &mut Module, log: &mut Log) -> Result<bool, Reported> {
    let lacked_features = add_capabilities(module, Vec::new());
    complete_interfaces(module, log)?;
    Ok(lacked_features)
}

/// Adds the capabilities with these numbers, and whatever the grammar requires. Returns whether anything was missing.
pub fn add_capabilities(module: &mut Module, capabilities: Vec<u32>) -> bool {
    complete_features(module, capabilities, NarrowTypes::Pass)
}

/// Fixes what the checks found in a module that has no errors. Returns whether the module changed.
///
/// `missing_capabilities` is `None` if the module, as written, lacked no capability or extension.
/// The functions that are `too_costly` to put in SSA form are refused.
pub fn run_passes(
    module: &mut Module,
    input: ReadFrom<'_>,
    unstructured: Vec<FunctionIndex>,
    missing_capabilities: Option<Vec<u32>>,
    too_costly: &[FunctionIndex],
    removals: Removals,
    log: &mut Log,
) -> Result<bool, Reported> {
    let unstructured = &sorted_unique(unstructured);
    let all = collect_vec(module.outline().functions.keys());
    let reassigning =
        functions_with(module, module.has_id_defined_twice(), &|code| module.is_reassignment(code));
    // A sampled image must be used in the block that makes it.
    let may_sample = declared_types(module).any(|declaration| declaration.opcode() == op::TypeSampledImage);
    let mut to_repair = functions_with(module, may_sample, &|code| code.opcode() == op::SampledImage);
    to_repair.extend_from_slice(unstructured);
    let to_repair = sorted_unique(to_repair);
    let will_change = |function| {
        unstructured.binary_search(&function).is_ok() || reassigning.binary_search(&function).is_ok()
    };
    refuse_unreadable(input.source(module), &will_change, log)?;

    let mut has_changed = false;
    if let Some(mut capabilities) = missing_capabilities {
        // Only a module that lacks some feature gets those that drivers ask for. Any other keeps its words.
        let features = Features::of(module);
        for (needed, _) in needed_by_drivers(module) {
            capabilities.extend((!features.has_capability(needed)).then(|| needed.word()));
        }
        has_changed = complete_features(module, capabilities, NarrowTypes::NeedCapability);
    }
    for &function in too_costly {
        let definition = module.outline().functions[function].definition();
        ssa::too_costly(editor::span_of(module, definition)).report(log);
    }
    log.stop_on_errors()?;

    // Control flow comes before phis, so that each new block gets one phi for a name, not one for each assignment.
    let types = PhiTypes::of(module);
    let removes_copies = removals.copies && !reassigning.is_empty();
    let with_removable_copies = removes_copies.then(|| ssa::with_removable_copies(module));
    let mut passes = Passes { module, input, log, has_changed };
    passes.run(&reassigning, &|editor, index, _| {
        rename_assignments(editor, index, &types, Renamed::WithoutPhis)
    })?;
    if Features::of(passes.module).has_capability(Capability::Shader) {
        if !unstructured.is_empty() {
            let convergence = Convergence::of(passes.module);
            passes.run(unstructured, &|editor, index, log| structurize(editor, index, &convergence, log))?;
        }
        passes.run(&all, &|editor, index, _| structure::check_nesting(editor.module, index))?;
    } else {
        passes.run(unstructured, &|editor, index, _| {
            structure::sort_blocks(editor, index);
            Ok(())
        })?;
    }
    passes.run(&reassigning, &|editor, index, _| rename_assignments(editor, index, &types, Renamed::All))?;
    passes.run(&to_repair, &|editor, index, _| ssa::restore_dominance(editor, index, &types))?;
    if let Some(is_removable) = with_removable_copies {
        passes.run(&reassigning, &|editor, index, _| {
            ssa::remove_copies(editor, index, &is_removable);
            Ok(())
        })?;
    }
    if removals.variables {
        let promotable = Promotable::of(passes.module, &types);
        passes.run(&all, &|editor, index, _| ssa::promote(editor, index, &promotable))?;
    }
    Ok(passes.has_changed)
}

/// Whether new phis may call for more capabilities. A shader that may only store an 8- or 16-bit type may have no phi of it.
pub fn may_compute_with_narrow_types(module: &Module) -> bool {
    module.section(Section::Declarations).filter_map(Instruction::width).any(|width| width.word() < 32)
        && Features::of(module).has_capability(Capability::Shader)
}

struct Passes<'a> {
    module: &'a mut Module,
    input: ReadFrom<'a>,
    log: &'a mut Log,
    has_changed: bool,
}

type FunctionPass<'a> = dyn Fn(&mut IrEditor<'_>, FunctionIndex, &mut Log) -> Result<(), Refusal> + 'a;

impl Passes<'_> {
    /// Runs one pass on all the `functions`, and then fails if it refused any.
    fn run(&mut self, functions: &[FunctionIndex], pass: &FunctionPass<'_>) -> Result<(), Reported> {
        if functions.is_empty() {
            return Ok(());
        }
        let mut editor = IrEditor::new(self.module, self.input);
        for &function in functions {
            if let Err(refusal) = pass(&mut editor, function, self.log) {
                refusal.report(self.log);
            }
        }
        self.log.stop_on_errors()?;
        self.has_changed |= editor.finish().map_err(|refusal| refusal.report(self.log))?;
        Ok(())
    }
}

pub(crate) fn declared_types(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    module.section(Section::Declarations).filter(|declaration| declaration.has_role(Role::Type))
}

/// The functions that have a wanted instruction. The search is skipped unless one `may_exist`.
fn functions_with(
    module: &Module,
    may_exist: bool,
    is_wanted: &dyn Fn(Instruction<'_>) -> bool,
) -> Vec<FunctionIndex> {
    if !may_exist {
        return Vec::new();
    }
    let wanted = module.instructions().filter(|&instruction| is_wanted(instruction));
    sorted_unique(collect_vec(
        wanted.filter_map(|instruction| module.outline().function_of(instruction.handle)),
    ))
}

fn sorted_unique<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    sort(&mut items);
    items.dedup();
    items
}

/// Any word of an instruction without a grammar may be an id. One from an unknown set is harmless while its function stays as it is.
fn refuse_unreadable(
    source: Source<'_>,
    will_change: &dyn Fn(FunctionIndex) -> bool,
    log: &mut Log,
) -> Result<(), Reported> {
    for unreadable in source.module.instructions().filter(|instruction| !instruction.is_readable()) {
        let function = source.module.outline().function_of(unreadable.handle);
        if unreadable.extended_set() != Some(Set::Unlisted) || function.is_some_and(will_change) {
            let text = "this instruction has no known grammar, so the code around it cannot be legalized";
            log.error(Code::LEGALIZE, source.span(unreadable.place()), || {
                Message::new(text).note("any of its operands may be an id that would have to change")
            });
            return Err(Reported);
        }
    }
    Ok(())
}
