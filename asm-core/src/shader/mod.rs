//! Lowers a block of standard SPIR-V to the lines of rust-gpu's `asm!`.
//!
//! Every Rust value goes in and out through a pointer, which is the one way that works for every type.

mod refusals;
mod spelling;

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::diagnostic::{Code, Error, Log, Message, Span};
use crate::grammar::{Kind, op};
use crate::layout::Section;
use crate::parse::{Argument, Instruction, Slot, Value};
use crate::place::Placed;
use crate::template::Template;

/// What a block evaluates to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// The result of its last instruction, stored through `{result}`.
    Value,
    /// `()`
    Nothing,
    /// `!`
    Never,
}

/// What a `#name` of the text was in the macro's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stands {
    /// `#x` or `#(expr)`
    ForValue,
    /// `type(T)` or `typeof(x)`
    ForType,
    /// `_`
    ForInferredType,
}

/// How the `asm!` operand `{input_N}` must be passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a pointer to the value, or to any value of the type.
    Pointer,
    /// As a `const`.
    Constant,
    /// As a pointer to a place whose value the variable takes afterwards.
    Assigned {
        /// The place must start with the variable's value.
        keeps_old_value: bool,
    },
}

/// The parts of an `asm!`.
#[derive(Debug, Default)]
pub struct Lowered {
    /// Each template line, with the instruction that it came from.
    pub lines: Vec<(String, Span)>,
    /// The operands, by their inputs' numbers.
    pub operands: BTreeMap<usize, Passing>,
}

/// Gives the number and the meaning of a `#name`, without its `#`.
type InputLookup<'a> = &'a dyn Fn(&[u8]) -> Option<(usize, Stands)>;

/// Checks a block's text, and translates it.
pub fn lower(text: &str, returns: Returns, input: InputLookup<'_>) -> Result<Lowered, Error> {
    let template = Template::parse("<block>", text.as_bytes())?;
    let mut lowering = Lowering {
        template: &template,
        returns,
        input,
        log: Log::strict(),
        lowered: Lowered::default(),
        loads: Vec::new(),
        block: None,
        incoming: HashMap::default(),
    };
    refusals::refuse(&template, returns, &mut lowering.log);
    if !lowering.log.has_errors() {
        lowering.block();
    }
    lowering.log.finish(&template.sources)?;
    Ok(lowering.lowered)
}

struct Lowering<'a> {
    template: &'a Template,
    returns: Returns,
    input: InputLookup<'a>,
    log: Log,
    lowered: Lowered,
    /// The loads of inputs, which go first so that they dominate every use.
    loads: Vec<(String, Span)>,
    /// The label of the block being lowered. The first block is Rust's, and has none.
    block: Option<Slot>,
    /// For each block, the `OpPhi`s that it is a parent of, with the value that it brings.
    incoming: HashMap<Slot, Vec<(Instruction<'a>, &'a Argument)>>,
}

impl<'a> Lowering<'a> {
    fn block(&mut self) {
        let template = self.template;
        for phi in template.code().filter(|instruction| instruction.opcode() == op::Phi) {
            for [value, parent] in phi.arguments[2..].as_chunks().0 {
                parent
                    .slot()
                    .into_iter()
                    .for_each(|parent| self.incoming.entry(parent).or_default().push((phi, value)));
            }
        }
        // The backend knows a type's id only after its declaration, even in a decoration.
        let mut order = template.plan.order.clone();
        order.sort_by_key(|placed| !matches!(placed.section, Section::Imports | Section::Declarations));
        // An assignment happens where it is written, even that of a constant.
        let is_code = |placed: &Placed| {
            placed.section == Section::Functions
                || self.assigned_by(template.listing.get(placed.index)).is_some()
        };
        let (mut rest, declarations): (Vec<Placed>, Vec<Placed>) = order.into_iter().partition(is_code);
        rest.sort_by_key(|placed| placed.index);
        declarations.iter().for_each(|placed| self.instruction(template.listing.get(placed.index)));
        template
            .code()
            .filter(|instruction| instruction.opcode() == op::Phi)
            .for_each(|phi| self.declare_phi(phi));
        rest.iter().for_each(|placed| self.instruction(template.listing.get(placed.index)));

        if let Some(last) = template.last_written().filter(|_| self.returns == Returns::Value) {
            self.push(format!("OpStore {{result}} {}", self.result_name(last)), last);
        }
        self.lowered.lines.splice(0..0, std::mem::take(&mut self.loads));
    }

    fn push(&mut self, line: String, instruction: Instruction<'_>) {
        self.lowered.lines.push((line, instruction.statement.span));
    }

    /// The backend puts a line marker before every instruction, where `OpPhi` may not have one.
    /// So an `OpPhi` becomes a variable that its parents store to.
    fn declare_phi(&mut self, phi: Instruction<'_>) {
        let (name, value_type) = (phi_variable(phi), self.operand(phi, &phi.arguments[0], &[]));
        self.push(format!("{name}.type = OpTypePointer Generic {value_type}"), phi);
        self.push(format!("{name} = OpVariable {name}.type Function"), phi);
    }

    fn instruction(&mut self, instruction: Instruction<'a>) {
        let opcode = instruction.opcode();
        if opcode.is_terminator() {
            for (phi, value) in self.block.and_then(|block| self.incoming.remove(&block)).unwrap_or_default()
            {
                let value = self.operand(phi, value, &[]);
                self.push(format!("OpStore {} {value}", phi_variable(phi)), phi);
            }
        }
        let line = match opcode {
            // The backend works out the structure itself, and its line markers would part these from their branches.
            op::LoopMerge | op::SelectionMerge => return,
            op::Phi => format!("OpLoad _ {}", phi_variable(instruction)),
            _ => {
                let operands = instruction
                    .operands()
                    .filter(|(argument, _)| !matches!(argument.operand.kind, Kind::Result));
                let name = instruction.entry().map_or("", |entry| entry.name).to_owned();
                operands.fold(name, |line, (argument, words)| {
                    line + " " + &self.operand(instruction, argument, words)
                })
            }
        };
        if instruction.result().is_none() {
            return self.push(line, instruction);
        }
        let name = self.result_name(instruction);
        self.push(format!("{name} = {line}"), instruction);
        if let Some(number) = self.assigned_by(instruction) {
            // After a branch, the assignment may never run.
            self.lowered
                .operands
                .entry(number)
                .or_insert(Passing::Assigned { keeps_old_value: self.block.is_some() });
            self.push(format!("OpStore {{input_{number}}} {name}"), instruction);
        }
        if opcode == op::Label {
            self.block = instruction.result();
        }
    }

    fn operand(&mut self, instruction: Instruction<'_>, argument: &Argument, words: &[u32]) -> String {
        let spelt = match (self.input_at(argument), argument.slot()) {
            (Some(input), _) => self.input_operand(instruction, argument, input),
            (None, Some(slot)) => Ok(self.local_name(slot)),
            (None, None) => spelling::literal(self.template, instruction, argument, words),
        };
        spelt.map_err(|message| self.log.error(Code::RUST_GPU, argument.span, || message)).unwrap_or_default()
    }

    fn assigned_by(&self, instruction: Instruction<'_>) -> Option<usize> {
        let result =
            instruction.arguments.iter().find(|argument| matches!(argument.operand.kind, Kind::Result))?;
        Some(self.input_at(result)?.0)
    }

    fn result_name(&self, instruction: Instruction<'_>) -> String {
        match instruction.result().filter(|_| self.assigned_by(instruction).is_none()) {
            Some(slot) => self.local_name(slot),
            None => format!("%assigned.{}", instruction.statement.word),
        }
    }

    /// What `_` means, if Rust knows.
    fn rust_type_of_result(&self, instruction: Instruction<'_>) -> Option<String> {
        let is_last = self
            .template
            .last_written()
            .is_some_and(|last| last.statement.word == instruction.statement.word);
        match self.assigned_by(instruction) {
            Some(number) => Some(format!("typeof*{{input_{number}}}")),
            None => (is_last && self.returns == Returns::Value).then(|| "typeof*{result}".into()),
        }
    }

    fn input_at(&self, argument: &Argument) -> Option<(usize, Stands)> {
        let name = self.template.text()[argument.span.range()].strip_prefix(b"#")?;
        (self.input)(name).filter(|_| argument.value != Value::Settled)
    }

    /// Our own names have a dot, which no name in the text can.
    fn local_name(&self, slot: Slot) -> String {
        match self.template.ids.name(self.template.text(), slot) {
            [] => format!("%implied.{}", slot.0),
            name => String::from_utf8_lossy(name).into(),
        }
    }

    fn input_operand(
        &mut self,
        instruction: Instruction<'_>,
        argument: &Argument,
        (number, stands): (usize, Stands),
    ) -> Result<String, Message> {
        let kind = argument.operand.kind;
        let span = instruction.statement.span;
        let is_result_type = matches!(kind, Kind::ResultType);
        let is_assigned = argument.slot().is_some_and(|slot| self.template.ids[slot].is_defined());
        match stands {
            Stands::ForInferredType if !is_result_type => {
                Err(Message::new("`_` can stand only for a result type"))
            }
            Stands::ForInferredType => match self.rust_type_of_result(instruction) {
                None if matches!(instruction.opcode(), op::Constant | op::SpecConstant | op::Phi) => {
                    Err(Message::new("rust-gpu cannot infer this type")
                        .help("write it, as in `type(u32)` or `typeof(x)`"))
                }
                known => Ok(known.unwrap_or_else(|| "_".into())),
            },
            Stands::ForType if !kind.is_id() => {
                Err(Message::new(format!("expected {}, found a type", argument.operand.description())))
            }
            Stands::ForType => {
                self.lowered.operands.insert(number, Passing::Pointer);
                Ok(format!("typeof*{{input_{number}}}"))
            }
            Stands::ForValue if is_result_type => Err(Message::new("expected a type, found a Rust value")
                .help("write `typeof(x)` for the type of a value, or `type(T)` for a Rust type")),
            Stands::ForValue if !kind.is_id() => {
                spelling::allow_constant(argument)?;
                match self.lowered.operands.entry(number).or_insert(Passing::Constant) {
                    Passing::Constant => Ok(format!("{{input_{number}}}")),
                    _ => Err(Message::new(
                        "a literal must be a constant, not a variable that the block assigns",
                    )),
                }
            }
            Stands::ForValue if !is_assigned => {
                if self.lowered.operands.insert(number, Passing::Pointer).is_none() {
                    self.loads.push((format!("%input.{number} = OpLoad _ {{input_{number}}}"), span));
                }
                Ok(format!("%input.{number}"))
            }
            Stands::ForValue => {
                self.lowered.operands.entry(number).or_insert(Passing::Assigned { keeps_old_value: true });
                let name = format!("%read.{}", self.lowered.lines.len());
                self.lowered.lines.push((format!("{name} = OpLoad _ {{input_{number}}}"), span));
                Ok(name)
            }
        }
    }
}

fn phi_variable(phi: Instruction<'_>) -> String {
    format!("%phi.{}", phi.statement.word)
}
