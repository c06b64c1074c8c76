//! A fragment's text, parsed and checked as far as that is possible without its inputs.

use crate::diagnostic::{Check, Error, Log, Message, Sources, Span, quoted};
use crate::grammar::op;
use crate::layout::{Home, Section, home};
use crate::parse::{Form, Ids, Instruction, Listing, Options, parse, refuse_unreadable};
use crate::place::Plan;

pub(crate) struct Template {
    pub sources: Sources<'static>,
    pub listing: Listing,
    pub ids: Ids,
    /// The placement that it has inside a function.
    pub plan: Plan,
}

impl Template {
    pub fn parse(name: &str, text: &[u8]) -> Result<Self, Error> {
        let files = [(name, text)];
        refuse_unreadable(&files)?;
        let sources = Sources::new(&files).into_owned();
        let mut log = Log::strict();
        let mut ids = Ids::in_order(text);
        let listing = parse(&sources, Options::FRAGMENT, &mut ids, &mut log);
        let plan = Plan::of_text(&listing, text, &ids, true, &mut log);
        let template = Self { sources, listing, ids, plan };
        if template.listing.statements.iter().all(|statement| statement.form != Form::Failed) {
            template.check_blocks(&mut log);
        }
        log.finish(&template.sources)?;
        Ok(template)
    }

    pub fn text(&self) -> &[u8] {
        &self.sources.text
    }

    /// The instruction whose result is the fragment's value.
    pub fn last_written(&self) -> Option<Instruction<'_>> {
        self.listing.iter().rfind(|instruction| instruction.statement.form != Form::Implied)
    }

    /// What runs in a function, in order. Variables are left out, since they move.
    pub fn code(&self) -> impl Iterator<Item = Instruction<'_>> {
        let in_functions = self.plan.order.iter().filter(|placed| placed.section == Section::Functions);
        in_functions
            .map(|placed| self.listing.get(placed.index))
            .filter(|it| !it.opcode().is_variable() && !it.opcode().is_line())
    }

    /// The mistakes in blocks and branches that no surrounding code could make right.
    fn check_blocks(&self, log: &mut Log) {
        let text = self.text();
        let mut is_label = vec![false; self.ids.len()];
        for label in self.code().filter(|it| it.opcode() == op::Label).filter_map(Instruction::result) {
            is_label[label.index()] = true;
        }
        let mut previous: Option<Instruction<'_>> = None;
        let mut is_astray = false;
        for instruction in self.code() {
            let (opcode, span) = (instruction.opcode(), instruction.opcode_span(text));
            let is_in_block =
                !matches!(opcode, op::Label | op::Function | op::FunctionParameter | op::FunctionEnd);
            match previous
                .replace(instruction)
                .map(|previous| (previous.opcode(), previous.opcode_span(text)))
            {
                _ if is_astray => is_astray = is_in_block,
                None | Some((op::Function | op::FunctionParameter | op::FunctionEnd, _)) => {}
                Some((before, terminator)) if before.is_terminator() => {
                    if is_in_block
                        && instruction.entry().is_some_and(|entry| {
                            home(entry, instruction.words) == Home::Function || opcode.is_extended()
                        })
                    {
                        is_astray = true;
                        log.finding(Check::CodeOutsideBlock, span, || {
                            Message::new(format!("{} is in no block", quoted(&text[span.range()])))
                                .related(terminator, "the block ends with this terminator")
                                .help("a block starts with `%name = OpLabel`")
                        });
                    }
                }
                Some(_) if matches!(opcode, op::Label | op::FunctionEnd) => {
                    log.finding(Check::MissingTerminator, span, || {
                        Message::new("the block before this has no terminator")
                            .help("end it with a branch, such as `OpBranch %next`")
                    })
                }
                Some(_) => {}
            }
            for span in self.local_targets(instruction, &is_label) {
                log.finding(Check::BranchTarget, span, || {
                    Message::new(format!("{} is not a label", quoted(&text[span.range()])))
                });
            }
        }
    }

    /// The branch targets that the text defines as something other than a label.
    fn local_targets(&self, instruction: Instruction<'_>, is_label: &[bool]) -> impl Iterator<Item = Span> {
        let targets = instruction.opcode().label_operands(instruction.arguments.len());
        instruction.arguments[targets].iter().filter_map(move |argument| {
            let slot = argument.slot()?;
            (self.ids[slot].is_defined() && !is_label[slot.index()]).then_some(argument.span)
        })
    }
}
