//! Checks the numbers that Rust supplies to a macro by the same rules as literals.
//!
//! Most rules read such a number as a symbolic value. A number that shapes a type would change what every rule sees,
//! so the whole module is checked once for each value that it can have.

use crate::{Target, check_module};
use spirv_asm_core::compiled_once::sort_by_key;
use spirv_asm_core::diagnostic::{Code, Diagnostic, Log, Message, Severity, Sources, Span};
use spirv_asm_core::grammar::{OpenClStd, Role, op};
use spirv_asm_core::parse::Ids;
use spirv_asm_ir::{Assertions, Decision, Explorer, Instruction, Module, Place, Source};

/// The whole module is checked at most this many times.
const MOST_RUNS: usize = 1000;

/// No rule tells apart the counts above 16.
const LARGE_COUNT: u32 = 17;

/// A hole on which the types of the module depend.
#[derive(Clone, Copy)]
struct ShapingInput {
    place: Place,
    span: Span,
    /// The highest value to try, which stands for all higher ones too.
    highest: u32,
}

/// The assertions for a module that has passed the checks as far as its text decides.
/// A Rust value whose rules no assertion can enforce is an error in `log`.
pub fn assertions_for(
    module: &mut Module,
    sources: &Sources<'_>,
    ids: &Ids,
    target: Target,
    log: &mut Log,
) -> Assertions {
    let explorer = Explorer::default();
    for &(span, width) in &module.inputs_of_other_sign {
        assert_same_with_either_sign(&explorer, span, width);
    }
    let mut decoded = module.with_raw_words_decoded_around_holes();
    let module = decoded.as_mut().unwrap_or(module);
    let shaping = shaping_inputs(module);
    let mut search = Search { sources, ids, target, log, explorer, assumed: Vec::new(), runs: 0 };
    search.check_each_value(module, &shaping);
    if search.runs > MOST_RUNS {
        refuse_shaping_inputs(&shaping, search.log);
    }
    let (assertions, mut skipped) = search.explorer.finish();
    sort_by_key(&mut skipped, |span| span.start);
    skipped.dedup();
    for span in skipped {
        log.error(Code::BAD_INPUT, span, || {
            Message::new("a check must know this number, so it cannot come from Rust")
                .help("write the number itself")
        });
    }
    assertions
}

fn assert_same_with_either_sign(explorer: &Explorer, span: Span, width: u32) {
    let value = explorer.input(span);
    explorer.explore(&mut || {
        let is_negative = value < 0;
        if is_negative || value >= 1i128 << (width - 1) {
            let sign = if is_negative { "unsigned" } else { "signed" };
            let text = format!("{value} does not fit, since the instruction reads it as {sign}");
            explorer.forbid_path(None, false, text);
        }
        true
    });
}

fn refuse_shaping_inputs(shaping: &[ShapingInput], log: &mut Log) {
    let Some(last) = shaping.last() else { return };
    log.error(Code::BAD_INPUT, last.span, || {
        let count = shaping.len();
        let text = format!("{count} numbers from Rust shape the module's types, too many to check together");
        Message::new(text)
            .note("each vector size, column count, operand of an image type and decorated member counts")
            .help("write some of these numbers themselves")
    });
}

fn shaping_inputs(module: &Module) -> Vec<ShapingInput> {
    let mut shaping = Vec::new();
    for instruction in module.instructions().filter(|instruction| instruction.is_readable()) {
        for (place, hole) in instruction.holes() {
            let Some(highest) = highest_to_try(module, instruction, place) else { continue };
            shaping.push(ShapingInput { place, span: hole.span, highest });
        }
    }
    shaping
}

/// `None` unless the operand at `place` shapes a type.
fn highest_to_try(module: &Module, instruction: Instruction<'_>, place: Place) -> Option<u32> {
    use OpenClStd::*;
    let mut members = instruction.decorated().filter(|decorated| decorated.member.is_some());
    if let Some(decorated) = members.find(|decorated| decorated.target.place.word + 1 == place.word) {
        return Some(module.part_count(decorated.target.id) as u32);
    }
    let loads_vector =
        matches!(instruction.extended(), Some(vloadn | vload_half | vload_halfn | vloada_halfn));
    match instruction.opcode() {
        op::TypeImage => Some(3),
        op::ExtInst if loads_vector => Some(LARGE_COUNT),
        _ => instruction.has_role(Role::Type).then_some(LARGE_COUNT),
    }
}

/// A search through the values of the shaping inputs, which drops a value as soon as the checks refuse it.
struct Search<'a> {
    sources: &'a Sources<'a>,
    ids: &'a Ids,
    target: Target,
    log: &'a mut Log,
    explorer: Explorer,
    /// The values of the shaping inputs that have been filled in.
    assumed: Vec<Decision>,
    runs: usize,
}

impl Search<'_> {
    /// `open` has the shaping inputs that are still holes. Each level of the recursion takes a run, which bounds its depth.
    fn check_each_value(&mut self, module: &mut Module, open: &[ShapingInput]) {
        self.runs += 1;
        if self.runs > MOST_RUNS || !self.check(module, open.is_empty()) {
            return;
        }
        let Some((input, later)) = open.split_first() else { return };
        for number in 0..=input.highest {
            self.assumed.push(self.explorer.decision_on(input.span, number, number == input.highest));
            module.with_number_at(input.place, number, |module| self.check_each_value(module, later));
            self.assumed.pop();
        }
    }

    /// Returns whether the module has no error with the assumed values. Once `is_shaped`, the other holes are explored.
    fn check(&mut self, module: &mut Module, is_shaped: bool) -> bool {
        let Self { sources, ids, target, .. } = *self;
        let mut findings = self.log.sibling();
        let mut run =
            |module: &Module| check_module(Source::text(module, sources, ids), target, &mut findings);
        self.explorer.assume(&self.assumed);
        if is_shaped {
            module.with_explorer(&mut self.explorer, run);
        } else {
            run(module);
        }
        let passes = !findings.has_errors();
        if !self.assumed.is_empty() {
            match findings.finish(sources) {
                Ok(report) => self.forbid(report.diagnostics.first()),
                Err(error) => {
                    self.forbid(error.diagnostics().iter().find(|found| found.severity() == Severity::Error));
                }
            }
        } else if !passes {
            self.log.absorb(findings, 0);
        }
        passes
    }

    fn forbid(&self, finding: Option<&Diagnostic>) {
        let Some(finding) = finding else { return };
        let check = finding.code().parse().ok();
        self.explorer.forbid_path(check, finding.severity() == Severity::Warning, finding.message().into());
    }
}
