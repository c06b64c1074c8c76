//! A fragment's text, parsed and checked as far as that is possible without its inputs.

use spirv_asm_check::check_fragment_form;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Diagnostic, Error, Log, Sources, Span};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::{Choices, Hole, Ids, ParseOptions, parse_with, refuse_unreadable};
use spirv_asm_ir::{Instruction, Module, Section, Source};
use spirv_asm_passes::place::Plan;

pub struct Template {
    pub sources: Sources<'static>,
    pub ids: Ids,
    /// In the written order, with a hole for each literal that the text does not decide.
    pub module: Module,
    /// The holes of the module, and those of instructions that wait for a choice.
    pub holes: Vec<Hole>,
    /// Where its instructions go when it is spliced inside a function.
    pub plan: Plan,
    /// The parser's warnings.
    pub warnings: Vec<Diagnostic>,
}

impl Template {
    pub fn parse(name: &str, text: &[u8], choices: Choices<'_>) -> Result<Self, Error> {
        let files = [(name, text)];
        refuse_unreadable(&files)?;
        let sources = Sources::new(&files).into_owned();
        let mut log = Log::strict();
        let mut ids = Ids::in_order(text);
        let listing = parse_with(&sources, ParseOptions::FRAGMENT, choices, &mut ids, &mut log);
        let holes = listing.holes.clone();
        let is_well_written = !log.has_errors();
        let module = Module::from_fragment(listing, &ids);
        let source = Source::text(&module, &sources, &ids);
        let plan = Plan::new(source, &mut log);
        let is_lost = |instruction: Instruction<'_>| instruction.origin().is_erroneous_text();
        if is_well_written || !module.instructions().any(is_lost) {
            check_fragment_form(source, &mut log);
        }
        let warnings = log.finish(&sources)?.diagnostics;
        Ok(Self { sources, ids, module, holes, plan, warnings })
    }

    pub fn source(&self) -> Source<'_> {
        Source::text(&self.module, &self.sources, &self.ids)
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self.sources.text[span.range()]
    }

    /// The name of the input that an id stands for, without its `#`.
    pub fn input_name(&self, id: Id) -> Option<&[u8]> {
        self.text(self.ids[id].mention).strip_prefix(b"#")
    }

    /// The instruction whose result is the fragment's value.
    pub fn last_written(&self) -> Option<Instruction<'_>> {
        self.module.instructions().rfind(|instruction| !instruction.origin().is_implied())
    }

    /// What runs in a function, in order. Variables are left out, since they move.
    pub fn code(&self) -> Vec<Instruction<'_>> {
        collect_vec(self.plan.order.iter().filter_map(|placed| {
            let instruction = self.module.get(placed.handle);
            let runs = !instruction.opcode().is_variable() && !instruction.opcode().is_line();
            (runs && placed.section == Section::Functions).then_some(instruction)
        }))
    }
}
