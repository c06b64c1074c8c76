//! One reading of a fragment's text, and the steps by which it is spliced.

use std::panic::Location;

use rspirv::dr::Builder;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};

use super::fill::FilledModule;
use super::host::{Host, selected_function};
use super::infer::Omissions;
use super::input::Supplied;
use super::parts::{Part, parts_of};
use super::splicer::EarlierSplices;
use super::{commit, convert, fill, late_checks};
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Check, Code, Error, Log, Message, Span};
use spirv_asm_core::grammar::{Entry, Role, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::parse::Choices;
use spirv_asm_ir::{Handle, Instruction, Placement, Section, Source};
use spirv_asm_passes::place::{ContinuedFunction, Identities, Plan, store_initializers};

pub(super) struct Reading {
    /// What diagnostics call the text, and each file that it includes.
    pub file_names: Vec<String>,
    pub template: Template,
    /// The ids that are inputs.
    pub input_ids: Vec<Id>,
    /// The instructions that have a hole.
    pub with_holes: Vec<Handle>,
    /// The ids that extended instructions take as their sets.
    pub imports: Vec<Id>,
    /// The instructions that remain without the repeated definitions, if there are any that each splice drops.
    pub without_repeats: Option<Vec<Handle>>,
    pub omissions: Omissions,
    pub parts: Vec<Part>,
    /// The result of the last instruction.
    pub result: Option<Id>,
    /// Whether an input decides how an instruction is read. If so, only a reading with its value can be spliced.
    pub is_open: bool,
    /// rspirv's grammar entry for each instruction, kept because rspirv finds it by a linear search.
    classes: DenseMap<Handle, &'static Class<'static>>,
    /// Whether the template's plan holds for every splice in which each extended instruction computes something.
    has_fixed_plan: bool,
    has_initializer: bool,
    /// For the macro's fragments, the checks that are allowed. The types in a text that arrives at run time are not checked.
    pub checks_except: Option<&'static [Check]>,
    checks_each_splice: bool,
}

impl Reading {
    pub fn new(
        files: &[(&str, &[u8])],
        choices: Choices<'_>,
        checks_except: Option<&'static [Check]>,
    ) -> Result<Self, Error> {
        let mut template = Template::parse(files, choices)?;
        // The macro has checked the text as far as it says without any choices.
        if let (Some(allowed), Choices::Made(_)) = (checks_except, choices) {
            late_checks::run(template.source(), &template.sources, allowed)?;
        }
        let checks_each_splice = checks_except.is_some() && late_checks::read_numbers(&mut template);
        let mut log = Log::strict();
        let mut classes = DenseMap::default();
        let mut is_open = false;
        let source = template.source();
        for instruction in
            (0..template.module.handle_count()).map(|index| template.module.get(Handle::new(index)))
        {
            let class = INSTRUCTION_TABLE.lookup_opcode(instruction.opcode().0.into());
            match class.filter(|_| !instruction.origin().is_raw_text()) {
                // The text has no errors, so this stands in for an instruction that waits for a choice.
                _ if instruction.origin().is_erroneous_text() => is_open = true,
                Some(class) => _ = classes.push(class),
                None => source.error(Code::SPLICE, instruction.place(), &mut log, convert::unknown_to_rspirv),
            }
        }
        log.finish(&template.sources)?;
        let result = template.last_written().and_then(|last| last.result());
        let parts = parts_of(&template);
        let instructions = || template.module.instructions();
        let has_initializer = instructions().any(may_have_initializer);
        Ok(Self {
            file_names: files.iter().map(|&(name, _)| name.into()).collect(),
            has_fixed_plan: parts.is_empty() && !has_initializer && has_fixed_plan(&template),
            input_ids: template.ids.all().filter(|&id| template.input_name(id).is_some()).collect(),
            with_holes: instructions()
                .filter(|written| written.has_hole())
                .map(|written| written.handle)
                .collect(),
            imports: instructions()
                .filter_map(Instruction::extended_import)
                .map(|import| import.id)
                .collect(),
            without_repeats: without_repeats(&template),
            omissions: Omissions::of(&template),
            parts,
            has_initializer,
            checks_except,
            checks_each_splice,
            template,
            result,
            is_open,
            classes,
        })
    }

    /// The names of the inputs, without `#`, each once, in the order of the text.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let Template { ids, holes, .. } = &self.template;
        let mut mentions = Vec::from_iter(ids.all().map(|id| ids[id].mention));
        mentions.extend(holes.iter().map(|hole| hole.span));
        mentions.sort_by_key(|span| span.start);
        let name = |span| str::from_utf8(self.template.text(span).strip_prefix(b"#")?).ok();
        let mut seen = foldhash::HashSet::default();
        mentions.into_iter().filter_map(name).filter(move |name| seen.insert(*name))
    }

    /// Everything that can fail comes before the first change to the builder.
    #[track_caller]
    pub fn splice(
        &self,
        builder: &mut Builder,
        earlier: Option<&mut EarlierSplices>,
        inputs: &[(&str, Supplied)],
    ) -> Result<Identities, Error> {
        let Template { sources, ids, plan, .. } = &self.template;
        let mut log = Log::strict();
        let (index, tables) = earlier
            .map(|all| (&mut all.index, (&mut all.parts, (&mut all.value_types, &mut all.callers))))
            .unzip();
        let (spliced_parts, mut tables) = tables.unzip();
        if spliced_parts.is_none() && !self.parts.is_empty() {
            log.error(Code::SPLICE, Span::default(), || {
                Message::new("a plain builder cannot tell which files it has included already")
                    .help("wrap it in a `Splicer`")
            });
            return Err(log.into_error(sources));
        }
        let mut host = Host::new(builder, index);
        let mut type_of = |value: IdNumber| match &mut tables {
            Some((types, callers)) => types.get(value.0, builder, callers).map(IdNumber),
            None => host.type_of_value(value),
        };
        let filled = fill::fill(self, inputs, &host, &mut type_of, spliced_parts.as_deref(), &mut log);
        let Ok(FilledModule { mut module, mut identities, is_inferred }) = filled else {
            return Err(log.into_error(sources));
        };

        if let Some(allowed) = self.checks_except.filter(|_| self.checks_each_splice) {
            module.as_fragment(|module| {
                late_checks::run(Source::text(module, sources, ids), sources, allowed)
            })?;
        }
        if self.has_initializer {
            let has_entry_block = selected_function(builder).is_some_and(|code| !code.blocks.is_empty());
            let is_past_entry_block = builder.selected_block().is_some_and(|block| block > 0);
            store_initializers(&mut module, ContinuedFunction { has_entry_block, is_past_entry_block });
        }

        let source = Source::text(&module, sources, ids);
        let mut extended = module.instructions().filter(|instruction| instruction.opcode().is_extended());
        let is_only_code = || {
            module.order() == self.template.module.order()
                && module
                    .instructions()
                    .all(|code| code.opcode().is_extended() || code.home() == Some(Placement::Function))
        };
        let keeps_plan = self.has_fixed_plan
            && (!is_inferred || is_only_code())
            && extended.all(|instruction| instruction.home() == Some(Placement::Function));
        let mut plan = if keeps_plan { plan.clone() } else { Plan::new(source, &mut log) };
        debug_assert!(
            builder.selected_function().is_none() || plan.order == Plan::new(source, &mut Log::muted()).order
        );
        plan.merge(&module, &mut identities, &mut host);
        plan.put_plain_types_first(&module, &identities);
        if let Some(spliced) = &spliced_parts {
            spliced.refuse_changes(&self.parts, &self.template, &identities, &mut log);
        }
        let is_unique = |kept: &Instruction<'_>| kept.entry().is_some_and(Entry::is_unique_type);
        for declaration in module.each(&host.kept_apart).filter(is_unique) {
            source.error(Code::SPLICE, declaration.result_place(), &mut log, |_| {
                Message::new("this type is already declared under another id, and may be declared only once")
                    .help("give it a `%name`, so that it merges")
            });
        }
        let steps = commit::prepare(&plan, source, &self.classes, builder, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        let callers = tables.map(|(_, callers)| callers).zip(Some(Location::caller()));
        commit::commit(steps, &mut identities, builder, callers);
        if let Some(spliced) = spliced_parts {
            spliced.record(&self.parts, &self.template, &identities);
        }
        Ok(identities)
    }
}

/// Inference needs each type to have one definition. Repeats that have inputs may come to differ, so they stay.
fn without_repeats(template: &Template) -> Option<Vec<Handle>> {
    let Template { module, plan, .. } = template;
    if plan.order.len() == module.order().len() {
        return None;
    }
    let planned = foldhash::HashSet::from_iter(plan.order.iter().map(|placed| placed.handle));
    let (kept, repeats): (Vec<_>, Vec<_>) =
        module.order().iter().partition(|handle| planned.contains(handle));
    let has_input = |repeat: Instruction<'_>| {
        repeat.has_hole() || repeat.ids().any(|used| template.input_name(used.id).is_some())
    };
    let may_differ = module.each(&repeats).any(has_input)
        || module.instructions().any(|given| given.has_role(Role::Annotation) && given.has_hole());
    (!may_differ).then_some(kept)
}

/// Whether an instruction of a template may be a variable with an initializer, once its inputs are known.
fn may_have_initializer(instruction: Instruction<'_>) -> bool {
    instruction.opcode().is_variable() && (instruction.initializer().is_some() || instruction.has_hole())
}

/// Whether the template's plan is the same for all inputs and selections. Those move only an instruction that may
/// stand in or outside a function, one that depends on an input's definition, and repeats, which may come to differ.
fn has_fixed_plan(template: &Template) -> bool {
    let stays = |instruction: Instruction<'_>| {
        let is_planned_as_code = instruction.opcode().is_extended()
            && template.module.outline().function_of(instruction.handle).is_some();
        (is_planned_as_code
            || !matches!(instruction.home(), Some(Placement::Either | Placement::Global(Section::Trailer))))
            && instruction.opcode() != op::TypeForwardPointer
            && instruction.result().is_none_or(|result| template.input_name(result).is_none())
    };
    template.plan.order.len() == template.module.handle_count() && template.module.instructions().all(stays)
}
