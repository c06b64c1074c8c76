//! Makes a valid module of one with plain branches, reassigned ids, and missing capabilities or interfaces.
//!
//! The checks run first and say what needs doing, so a valid module keeps its words. They run again on
//! the result, so that a module which the passes cannot make valid is refused.

mod annotations;
mod editor;
mod features;
mod legalizer;
mod ssa;
mod structure;

pub use legalizer::{Legalizer, legalize};

use std::collections::BTreeSet;

use crate::check::{
    Target, ToLegalize, check_before_legalizing, check_duplicate_ids, check_module, check_text_as_encoded,
    check_undefined_ids,
};
use crate::compiled_once::sorted_set;
use crate::diagnostic::{Check, Code, Log, Message};
use crate::grammar::{Set, kind, op};
use crate::infer::needed_by_drivers;
use crate::module::analysis::{Features, NarrowTypes};
use crate::module::{FunctionIndex, Instruction, Module, ReadFrom, Section, Source};
use crate::place::complete_interfaces;
use editor::{Editor, Refusal};
use features::complete_features;
use ssa::{Passages, Promotable, Renamed};
use structure::Convergence;

/// The passes rely on what these checks establish, so they cannot be turned off.
pub(crate) const RELIED_ON: [Check; 14] = [
    Check::UndefinedId,
    Check::DuplicateId,
    Check::Layout,
    Check::VariablePosition,
    Check::MissingTerminator,
    Check::CodeOutsideBlock,
    Check::UnclosedFunction,
    Check::BranchTarget,
    Check::MergePosition,
    Check::PhiParents,
    Check::ResultType,
    Check::OperandKind,
    Check::Dominance,
    Check::InstructionPosition,
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Variables {
    #[default]
    Keep,
    Promote,
}

pub(crate) fn legalize_text(
    module: &mut Module,
    input: ReadFrom<'_>,
    target: Target,
    variables: Variables,
    log: &mut Log,
) {
    let decoded = module.with_raw_words_decoded();
    let is_decoded = decoded.is_some();
    if let Some(decoded) = decoded {
        // Decoding cannot tell a stand-in for a Rust value from a number.
        if let Some(input) = module.instructions().find(|it| it.has_hole()) {
            return log.error(Code::LEGALIZE, input.span(), || {
                Message::new("a module with raw words and Rust values cannot be legalized")
            });
        }
        *module = decoded;
        module.may_reassign = true;
    }
    check_duplicate_ids(input.source(module), log);
    if check_text_as_encoded(input.source(module), is_decoded, log) {
        legalize_module(module, input, target, variables, log);
    }
}

/// The ids of the module have been checked.
fn legalize_module(
    module: &mut Module,
    input: ReadFrom<'_>,
    target: Target,
    variables: Variables,
    log: &mut Log,
) {
    let mut passes = Passes { module, input, log, has_changed: false };
    passes.run(target, variables);
    let has_changed = passes.has_changed;
    module.may_reassign = false;
    if has_changed && !log.has_errors() {
        let mut findings = log.sibling();
        check_undefined_ids(input.source(module), &mut findings);
        check_module(input.source(module), target, &mut findings);
        if module.bound() == u32::MAX {
            findings.error(Code::LIMIT, Default::default(), Message::out_of_id_numbers);
        }
        if findings.has_errors() {
            *log = findings;
        }
    }
}

struct Passes<'a> {
    module: &'a mut Module,
    input: ReadFrom<'a>,
    log: &'a mut Log,
    /// Whether the module has changed since it was checked.
    has_changed: bool,
}

impl Passes<'_> {
    /// The order of the passes. Control flow comes before phis, so that each new block gets one phi for a name, not one for each assignment.
    fn run(&mut self, target: Target, variables: Variables) -> Option<()> {
        let had_needs = complete_features(self.module, &Default::default(), NarrowTypes::Pass);
        complete_interfaces(self.module, self.log)?;
        let ToLegalize { unstructured, mut capabilities, too_costly } =
            check_before_legalizing(self.input.source(self.module), target, self.log);
        (!self.log.has_errors()).then_some(())?;
        let all = Vec::from_iter(self.module.outline().functions.keys());
        let (reassigning, with_sampled_images) = functions_outside_ssa(self.module);
        let to_repair = Vec::from_iter(unstructured.union(&with_sampled_images).copied());
        let will_change = |index| unstructured.contains(&index) || reassigning.contains(&index);
        refuse_unreadable(self.input.source(self.module), &will_change, self.log)?;
        if had_needs || !capabilities.is_empty() {
            // A module that leaves any capability to legalizing gets these too. Any other keeps its words.
            let features = Features::of(self.module);
            let for_drivers =
                needed_by_drivers(self.module).filter(|(name, _)| !features.has_capability(name));
            capabilities.extend(
                for_drivers.filter_map(|(name, _)| Some(kind::Capability.by_name(name.as_bytes())?.value)),
            );
            self.has_changed = complete_features(self.module, &capabilities, NarrowTypes::NeedCapability);
        }

        let (unstructured, reassigning) = (Vec::from_iter(unstructured), Vec::from_iter(reassigning));
        self.each(&too_costly, &|editor, it, _| {
            let definition = editor.module.outline().functions[it].definition();
            Err(ssa::too_costly(definition.map(|it| editor.module.get(it).span()).unwrap_or_default()))
        })?;
        let passages = Passages::of(self.module);
        self.each(&reassigning, &|editor, it, _| {
            ssa::rename_assignments(editor, it, &passages, Renamed::ThoseWithoutPhis)
        })?;
        let is_shader = Features::of(self.module).has_capability("Shader");
        if is_shader {
            let convergence = (!unstructured.is_empty()).then(|| Convergence::of(self.module));
            self.each(&unstructured, &|editor, it, log| {
                convergence.iter().try_for_each(|all| structure::structurize(editor, it, all, log))
            })?;
            self.each(&all, &|editor, it, _| structure::check_nesting(editor.module, it))?;
        } else {
            self.each(&unstructured, &|editor, it, _| {
                structure::sort_blocks(editor, it);
                Ok(())
            })?;
        }
        self.each(&reassigning, &|editor, it, _| {
            ssa::rename_assignments(editor, it, &passages, Renamed::All)
        })?;
        self.each(&to_repair, &|editor, it, _| ssa::restore_dominance(editor, it, &passages))?;
        if variables == Variables::Promote {
            let promotable = Promotable::of(self.module, &passages);
            self.each(&all, &|editor, it, _| ssa::promote(editor, it, &promotable))?;
        }
        // A phi is more than a shader may do with a number that it has only for storage.
        if is_shader && self.has_changed && has_narrow_type(self.module) {
            let needs =
                check_before_legalizing(self.input.source(self.module), target, &mut self.log.sibling());
            complete_features(self.module, &needs.capabilities, NarrowTypes::Pass);
        }
        Some(())
    }

    /// Runs one pass on some functions. `None` if it refuses any.
    fn each(&mut self, functions: &[FunctionIndex], pass: &FunctionPass<'_>) -> Option<()> {
        if functions.is_empty() {
            return Some(());
        }
        let mut editor = Editor::new(self.module, self.input);
        for &function in functions {
            if let Err(refusal) = pass(&mut editor, function, self.log) {
                refusal.report(self.log);
            }
        }
        (!self.log.has_errors()).then_some(())?;
        self.has_changed |= editor.finish().map_err(|refusal| refusal.report(self.log)).ok()?;
        Some(())
    }
}

type FunctionPass<'a> = dyn Fn(&mut Editor<'_>, FunctionIndex, &mut Log) -> Result<(), Refusal> + 'a;

/// The functions that assign an id again, and those that make a sampled image, which another block may not use.
fn functions_outside_ssa(module: &Module) -> (BTreeSet<FunctionIndex>, BTreeSet<FunctionIndex>) {
    let (outline, mut declarations) =
        (module.outline(), module.outline().section(module, Section::Declarations));
    let functions_with = |may_exist: bool, is_wanted: &dyn Fn(Instruction<'_>) -> bool| {
        let wanted =
            may_exist.then(|| module.instructions()).into_iter().flatten().filter(|&it| is_wanted(it));
        sorted_set(wanted.filter_map(|it| outline.function_of(it.handle)))
    };
    (
        functions_with(module.has_id_defined_twice(), &|it| module.is_reassignment(it)),
        functions_with(declarations.any(|it| it.opcode() == op::TypeSampledImage), &|it| {
            it.opcode() == op::SampledImage
        }),
    )
}

fn has_narrow_type(module: &Module) -> bool {
    module
        .outline()
        .section(module, Section::Declarations)
        .filter_map(Instruction::width)
        .any(|it| it.word() < 32)
}

/// Any word of an instruction without a grammar may be an id. One from an unknown set is harmless while its function stays as it is.
fn refuse_unreadable(
    source: Source<'_>,
    will_change: &dyn Fn(FunctionIndex) -> bool,
    log: &mut Log,
) -> Option<()> {
    let module = source.module;
    let is_harmless = |it: &Instruction<'_>| {
        it.extended_set() == Some(Set::Unlisted)
            && !module.outline().function_of(it.handle).is_some_and(will_change)
    };
    let Some(unreadable) = module.instructions().filter(|it| !it.is_readable()).find(|it| !is_harmless(it))
    else {
        return Some(());
    };
    log.error(Code::LEGALIZE, source.span(unreadable.place()), || {
        Message::new("this instruction has no known grammar, so the code around it cannot be legalized")
            .note("any of its operands may be an id that would have to change")
    });
    None
}
