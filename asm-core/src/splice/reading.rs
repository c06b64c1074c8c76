//! One reading of a fragment's text, and the steps by which it is spliced.

use std::panic::Location;

use rspirv::dr::Builder;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};

use super::host::Host;
use super::input::Supplied;
use super::splicer::EarlierSplices;
use super::{commit, convert, fill, late_checks};
use crate::diagnostic::{Check, Code, Error, Log, Message};
use crate::grammar::op;
use crate::id::{Id, IdNumber};
use crate::lookup::DenseMap;
use crate::module::{Handle, Home, Instruction, Section, Source};
use crate::parse::{Choices, WrittenId};
use crate::place::{ContinuedFunction, Identities, Plan, store_initializers};
use crate::template::Template;

pub(super) struct Reading {
    /// What diagnostics call the text.
    pub name: String,
    pub template: Template,
    /// The result of the last instruction.
    pub result: Option<Id>,
    /// Whether an input decides how an instruction is read. If so, only a reading with its value can be spliced.
    pub is_open: bool,
    /// rspirv's entry for each instruction, which it finds by a linear search.
    classes: DenseMap<Handle, &'static Class<'static>>,
    /// Whether the template's plan holds for every splice in which each extended instruction computes something.
    has_fixed_plan: bool,
    has_blank: bool,
    has_initializer: bool,
    /// For the macro's fragments, the checks that are allowed. The types in a text that arrives at run time are not checked.
    pub checks_except: Option<&'static [Check]>,
    checks_each_splice: bool,
}

impl Reading {
    pub fn new(
        name: &str,
        text: &[u8],
        choices: Choices<'_>,
        checks_except: Option<&'static [Check]>,
    ) -> Result<Self, Error> {
        let mut template = Template::parse(name, text, choices)?;
        // The macro has checked the text as far as it says without any choices.
        if let (Some(allowed), Choices::Made(_)) = (checks_except, choices) {
            late_checks::run(template.source(), &template.sources, allowed)?;
        }
        let checks_each_splice = checks_except.is_some() && late_checks::read_numbers(&mut template);
        let mut log = Log::strict();
        let (mut classes, mut is_open) = (DenseMap::default(), false);
        for instruction in template.module.instructions() {
            let class = INSTRUCTION_TABLE.lookup_opcode(instruction.opcode().0.into());
            match class.filter(|_| !instruction.origin().is_raw_text()) {
                // The text has no errors, so this stands in for an instruction that waits for a choice.
                _ if instruction.origin().is_erroneous_text() => is_open = true,
                Some(class) => _ = classes.push(class),
                None => template.source().error(
                    Code::SPLICE,
                    instruction.place(),
                    &mut log,
                    convert::unknown_to_rspirv,
                ),
            }
        }
        log.finish(&template.sources)?;
        let result = template.last_written().and_then(|last| last.result());
        let has_blank = template.ids.all().any(|id| template.ids.written(id) == WrittenId::Blank);
        let has_initializer = template.module.instructions().any(may_have_initializer);
        Ok(Self {
            name: name.into(),
            has_fixed_plan: !has_blank && !has_initializer && has_fixed_plan(&template),
            has_blank,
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
        let mut mentions: Vec<_> =
            ids.all().map(|id| ids[id].mention).chain(holes.iter().map(|hole| hole.span)).collect();
        mentions.sort_by_key(|span| span.start);
        let names = mentions
            .into_iter()
            .filter_map(|span| str::from_utf8(self.template.text(span).strip_prefix(b"#")?).ok());
        let mut seen = foldhash::HashSet::default();
        names.filter(move |name| seen.insert(*name))
    }

    /// Everything that can fail comes before the first change to the builder.
    #[track_caller]
    pub fn splice(
        &self,
        builder: &mut Builder,
        kept: Option<EarlierSplices<'_>>,
        inputs: &[(&str, Supplied)],
    ) -> Result<Identities, Error> {
        let Template { sources, ids, plan, .. } = &self.template;
        let mut log = Log::strict();
        let (index, rest) = kept.map(|it| (it.index, (it.callers, it.value_types))).unzip();
        let (callers, mut value_types) = rest.unzip();
        let mut host = Host::new(builder, index);
        let mut type_of = |value: IdNumber| match (&mut value_types, &callers) {
            (Some(types), Some(callers)) => types.get(value.0, builder, callers).map(IdNumber),
            _ => host.type_of_value(value),
        };
        let type_of = self.has_blank.then_some(&mut type_of as _);
        let (mut module, mut identities) = fill::fill(&self.template, inputs, &host, type_of, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        if let Some(allowed) = self.checks_except.filter(|_| self.checks_each_splice) {
            module.as_fragment(|module| {
                late_checks::run(Source::text(module, sources, ids), sources, allowed)
            })?;
        }
        if self.has_initializer {
            store_initializers(&mut module, selected_function(builder));
        }

        let source = Source::text(&module, sources, ids);
        let mut extended = module.instructions().filter(|instruction| instruction.opcode().is_extended());
        let keeps_plan = self.has_fixed_plan && extended.all(|it| it.home() == Some(Home::Function));
        let mut plan = if keeps_plan { plan.clone() } else { Plan::new(source, &mut log) };
        debug_assert!(
            builder.selected_function().is_none() || plan.order == Plan::new(source, &mut Log::muted()).order
        );
        plan.merge(&module, &mut identities, &mut host);
        plan.put_plain_types_first(&module, &identities);
        for declaration in
            module.each(&host.kept_apart).filter(|it| it.entry().is_some_and(|entry| entry.is_unique_type()))
        {
            source.error(Code::SPLICE, declaration.result_place(), &mut log, |_| {
                Message::new("this type is already declared under another id, and may be declared only once")
                    .help("give it a `%name`, so that it merges")
            });
        }
        let steps = commit::prepare(&plan, source, &self.classes, builder, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        commit::commit(steps, &mut identities, builder, callers.zip(Some(Location::caller())));
        Ok(identities)
    }
}

/// Whether an instruction of a template may be a variable with an initializer, once its inputs are known.
fn may_have_initializer(instruction: Instruction<'_>) -> bool {
    instruction.opcode().is_variable() && (instruction.initializer().is_some() || instruction.has_hole())
}

fn selected_function(builder: &Builder) -> ContinuedFunction {
    let function = builder.selected_function().and_then(|index| builder.module_ref().functions.get(index));
    ContinuedFunction {
        has_entry_block: function.is_some_and(|function| !function.blocks.is_empty()),
        is_past_entry_block: builder.selected_block().is_some_and(|block| block > 0),
    }
}

/// Inputs and the builder's selection move only what may stand in or outside a function, what depends
/// on an input's definition, and repeats, which may come to differ.
fn has_fixed_plan(template: &Template) -> bool {
    let stays = |instruction: Instruction<'_>| {
        let is_planned_as_code = instruction.opcode().is_extended()
            && template.module.outline().function_of(instruction.handle).is_some();
        (is_planned_as_code
            || !matches!(instruction.home(), Some(Home::Either | Home::Global(Section::Trailer))))
            && instruction.opcode() != op::TypeForwardPointer
            && instruction.result().is_none_or(|result| template.input_name(result).is_none())
    };
    template.plan.order.len() == template.module.handle_count() && template.module.instructions().all(stays)
}
