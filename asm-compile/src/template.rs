//! A fragment's text, parsed and checked as far as that is possible without its inputs.

use spirv_asm_check::check_fragment_form;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Diagnostic, Error, Log, Message, Sources, Span};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::{
    Awaits, Choices, Hole, Ids, ParseOptions, WrittenId, parse_with, refuse_unreadable,
};
use spirv_asm_ir::{Instruction, Module, Placement, Section, Source};
use spirv_asm_passes::infer::{NamedBuiltIn, Text, infer_from_text};
use spirv_asm_passes::place::{Plan, is_at_top_of_part};

pub struct Template {
    pub sources: Sources<'static>,
    pub ids: Ids,
    /// In the written order, with what spelled names declare at its end, and with a hole for each literal that the text does not decide.
    pub module: Module,
    /// The holes of the module, and those of instructions that wait for a choice.
    pub holes: Vec<Hole>,
    /// The names that stand for built-ins, which only a splice can declare.
    pub built_ins: Vec<(Id, NamedBuiltIn)>,
    /// Where its instructions go when it is spliced inside a function.
    pub plan: Plan,
    /// The parser's warnings.
    pub warnings: Vec<Diagnostic>,
}

impl Template {
    /// `files` has the name and the text of the fragment, and then those of the files that it includes.
    pub fn parse(files: &[(&str, &[u8])], choices: Choices<'_>) -> Result<Self, Error> {
        refuse_unreadable(files)?;
        let are_included = collect_vec((0..files.len()).map(|position| position > 0));
        let sources = Sources::new(files).into_owned().with_included(are_included);
        let mut log = Log::strict();
        let mut ids = Ids::in_order(&sources.text);
        let listing = parse_with(&sources, ParseOptions::FRAGMENT, choices, &mut ids, &mut log);
        let mut holes = listing.holes.clone();
        let mut module = Module::from_fragment(listing, &ids);
        module.may_reassign = true;
        // A block of shader code takes no choices, and always starts inside Rust's own block.
        let starts_in_block = matches!(choices, Choices::Refused);
        let built_ins = infer_from_text(&mut module, Text::new(&sources, &ids), starts_in_block, &mut log);
        type_inputs(&module, &mut holes);
        let is_well_written = !log.has_errors();
        let source = Source::text(&module, &sources, &ids);
        let plan = Plan::new(source, &mut log);
        if files.len() > 1 && is_well_written {
            refuse_loose_code(source, &mut log);
        }
        let is_lost = |instruction: Instruction<'_>| instruction.origin().is_erroneous_text();
        if is_well_written || !module.instructions().any(is_lost) {
            check_fragment_form(source, &mut log);
        }
        let warnings = log.finish(&sources)?.diagnostics;
        Ok(Self { sources, ids, module, holes, built_ins, plan, warnings })
    }

    pub fn source(&self) -> Source<'_> {
        Source::text(&self.module, &self.sources, &self.ids)
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self.sources.text[span.range()]
    }

    /// The name of the input that an id stands for, without its `#`.
    pub fn input_name(&self, id: Id) -> Option<&[u8]> {
        // The constant for a `const(#name)` has that name too.
        let is_name = |_: &&[u8]| self.ids.written(self.module.original(id)) == WrittenId::Name;
        self.source().written_name(id)?.strip_prefix(b"#").filter(is_name)
    }

    /// The `%name` of an id, unless only an included file knows it.
    pub fn name(&self, id: Id) -> Option<&[u8]> {
        self.source().written_name(id).filter(|name| name.starts_with(b"%") && !self.ids[id].is_private)
    }

    /// Each `const(#name)`, by the span of its `#name`, in the order of the text.
    pub fn constant_inputs(&self) -> Vec<Span> {
        let numbers = self.ids.all().filter(|&id| self.ids.written(id) == WrittenId::Number);
        collect_vec(numbers.map(|id| self.ids[id].mention).filter(|&span| self.text(span).starts_with(b"#")))
    }

    /// The instruction whose result is the fragment's value.
    pub fn last_written(&self) -> Option<Instruction<'_>> {
        self.module
            .instructions()
            .rfind(|last| !last.origin().is_implied() && !self.sources.is_included(last.span()))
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

/// An included file is spliced once, so its code must not become a part of the function that is selected then.
fn refuse_loose_code(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let is_code = |instruction: &Instruction<'_>| {
        instruction.home() == Some(Placement::Function) && !instruction.origin().is_implied()
    };
    if let Some(loose) = module.instructions().filter(is_code).find(|&code| is_at_top_of_part(source, code)) {
        source.error(Code::SPLICE, loose.place(), log, |_| {
            Message::new(format!("in an included file, `{}` must stand in a function", loose.name()))
        });
    }
    let unended = module.outline().functions.values().iter().filter(|function| function.end.is_none());
    for definition in unended.filter_map(|function| Some(module.get(function.definition()?))) {
        if source.file_of(definition) > 0 {
            source.error(Code::SPLICE, definition.place(), log, |_| {
                Message::new("in an included file, a function needs its `OpFunctionEnd`")
            });
        }
    }
}

/// Notes the type of each constant's input where a name spells that type, which the parser did not know.
fn type_inputs(module: &Module, holes: &mut [Hole]) {
    for constant in module.instructions().filter(|constant| constant.is_constant()) {
        let number_type = constant.result_type().and_then(|operand| module.number_type(operand.id));
        for operand in constant.operands() {
            if constant.hole(operand).is_some_and(|hole| hole.awaits == Awaits::Input(None)) {
                holes[Hole::position(operand.word())].awaits = Awaits::Input(number_type);
            }
        }
    }
}
