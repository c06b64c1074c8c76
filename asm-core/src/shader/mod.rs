//! Lowers a block of standard SPIR-V to the lines of rust-gpu's `asm!`.
//!
//! Every Rust value goes in and out through a pointer, which is the one way that works for every type.

mod literals;
mod refusals;
mod spelling;

use std::collections::BTreeMap;

use foldhash::HashMap;
pub use literals::{TypeBound, rust_number_type};

use crate::diagnostic::{Code, Error, Log, Message, Span};
use crate::grammar::{WordKind, op};
use crate::id::Id;
use crate::lookup::Key;
use crate::module::{Instruction, OperandValue, Section};
use crate::number::NumberType;
use crate::parse::{Awaits, Hole};
use crate::place::Placed;
use crate::template::Template;

/// What a block evaluates to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// The result of its last instruction, stored through `{result}`.
    Value,
    /// The same, where the type is written as one of Rust's numbers.
    Number(NumberType),
    /// `()`
    Nothing,
    /// `!`
    Never,
}

impl Returns {
    /// Whether the block has a `{result}`.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Value | Self::Number(_))
    }
}

/// What a `#name` of the text was in the macro's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stands {
    /// `#x` or `#(expr)`
    ForValue,
    /// `type(T)` or `typeof(x)`
    ForType,
    /// `type(T)`, where `T` is written as one of Rust's numbers.
    ForNumberType(NumberType),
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
    /// What rustc must check of types that only it knows.
    pub bounds: Vec<TypeBound>,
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
    block: Option<Id>,
    /// For each block, the `OpPhi`s that it is a parent of, with the value that it brings.
    incoming: HashMap<Id, Vec<(Instruction<'a>, OperandValue<'a>)>>,
}

impl<'a> Lowering<'a> {
    fn block(&mut self) {
        let template = self.template;
        let phis = || template.code().filter(|instruction| instruction.opcode() == op::Phi);
        for phi in phis() {
            for incoming in phi.incoming() {
                if let (Some(parent), Some(value)) = (incoming.parent, phi.operand(incoming.value.place)) {
                    self.incoming.entry(parent.id).or_default().push((phi, value));
                }
            }
        }
        // The backend knows a type's id only after its declaration, even in a decoration.
        let mut order = template.plan.order.clone();
        order.sort_by_key(|placed| {
            !matches!(placed.section, Section::Imports | Section::Aliasing | Section::Declarations)
        });
        // An assignment happens where it is written, even that of a constant.
        let is_code = |placed: &Placed| {
            placed.section == Section::Functions
                || self.assigned_by(template.module.get(placed.handle)).is_some()
        };
        let (mut rest, declarations): (Vec<Placed>, Vec<Placed>) = order.into_iter().partition(is_code);
        rest.sort_by_key(|placed| placed.handle);
        declarations.iter().for_each(|placed| self.instruction(template.module.get(placed.handle)));
        phis().for_each(|phi| self.declare_phi(phi));
        rest.iter().for_each(|placed| self.instruction(template.module.get(placed.handle)));

        if let Some(last) = template.last_written().filter(|_| self.returns.is_value()) {
            self.push(format!("OpStore {{result}} {}", self.result_name(last)), last);
        }
        self.lowered.lines.splice(0..0, std::mem::take(&mut self.loads));
    }

    fn push(&mut self, line: String, instruction: Instruction<'_>) {
        self.lowered.lines.push((line, instruction.span()));
    }

    /// The backend puts a line marker before every instruction, where `OpPhi` may not have one.
    /// So an `OpPhi` becomes a variable that its parents store to.
    fn declare_phi(&mut self, phi: Instruction<'_>) {
        let value_type =
            phi.result_type().and_then(|it| phi.operand(it.place)).map(|it| self.operand(phi, it));
        let (name, value_type) = (phi_variable(phi), value_type.unwrap_or_default());
        self.push(format!("{name}.type = OpTypePointer Generic {value_type}"), phi);
        self.push(format!("{name} = OpVariable {name}.type Function"), phi);
    }

    fn instruction(&mut self, instruction: Instruction<'a>) {
        let opcode = instruction.opcode();
        if opcode.is_terminator() {
            for (phi, value) in self.block.and_then(|block| self.incoming.remove(&block)).unwrap_or_default()
            {
                let value = self.operand(phi, value);
                self.push(format!("OpStore {} {value}", phi_variable(phi)), phi);
            }
        }
        let line = match opcode {
            // The backend works out the structure itself, and its line markers would part these from their branches.
            op::LoopMerge | op::SelectionMerge => return,
            op::Phi => format!("OpLoad _ {}", phi_variable(instruction)),
            _ => {
                let operands = instruction.operands().filter(|operand| operand.kind != WordKind::Result);
                let name = instruction.entry().map_or("", spelling::name).to_owned();
                operands.fold(name, |line, operand| line + " " + &self.operand(instruction, operand))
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

    fn operand(&mut self, instruction: Instruction<'_>, operand: OperandValue<'_>) -> String {
        let spelt = match (operand.id(), instruction.hole(operand)) {
            (Some(id), _) => match self.input_of(id) {
                Some(input) => self.id_input(instruction, operand, id, input),
                None => Ok(self.local_name(id)),
            },
            (_, Some(hole)) if hole.awaits == Awaits::Context => {
                self.literal_of_rust_type(instruction, hole.span)
            }
            (_, Some(hole)) => self.literal_input(hole),
            (None, None) => spelling::literal(&self.template.module, instruction, operand),
        };
        let source = self.template.source();
        spelt
            .map_err(|message| source.error(Code::RUST_GPU, operand.place, &mut self.log, |_| message))
            .unwrap_or_default()
    }

    fn input_of(&self, id: Id) -> Option<(usize, Stands)> {
        (self.input)(self.template.input_name(id)?)
    }

    /// The number of the input that the instruction's result is assigned to.
    fn assigned_by(&self, instruction: Instruction<'_>) -> Option<usize> {
        Some(self.input_of(instruction.result()?)?.0)
    }

    fn gives_the_value(&self, instruction: Instruction<'_>) -> bool {
        self.returns.is_value()
            && self.template.last_written().is_some_and(|last| last.handle == instruction.handle)
    }

    fn result_name(&self, instruction: Instruction<'_>) -> String {
        match instruction.result().filter(|_| self.assigned_by(instruction).is_none()) {
            Some(id) => self.local_name(id),
            None => format!("%assigned.{}", instruction.handle.index()),
        }
    }

    /// What `_` means, if Rust knows.
    fn rust_type_of_result(&self, instruction: Instruction<'_>) -> Option<String> {
        match self.assigned_by(instruction) {
            Some(number) => Some(format!("typeof*{{input_{number}}}")),
            None => self.gives_the_value(instruction).then(|| "typeof*{result}".into()),
        }
    }

    /// Our own names have a dot, which no name in the text can.
    fn local_name(&self, id: Id) -> String {
        match self.template.source().written_name(id) {
            Some(name) => String::from_utf8_lossy(name).into(),
            None => format!("%implied.{}", id.index()),
        }
    }

    /// The value of a constant whose type comes from Rust.
    fn literal_of_rust_type(&mut self, constant: Instruction<'_>, span: Span) -> Result<String, Message> {
        let text = self.template.text(span);
        let input = match (
            constant.result_type().and_then(|it| self.input_of(it.id)),
            self.assigned_by(constant),
            self.returns,
        ) {
            (Some((_, Stands::ForNumberType(number_type))), ..) => {
                return literals::of_type(number_type, text);
            }
            (Some((number, Stands::ForType)), ..) | (Some((_, Stands::ForInferredType)), Some(number), _) => {
                Some(number)
            }
            (Some((_, Stands::ForInferredType)), None, Returns::Number(number_type))
                if self.gives_the_value(constant) =>
            {
                return literals::of_type(number_type, text);
            }
            _ => None,
        };
        let spelt = literals::of_unknown_type(text)?;
        self.lowered.bounds.extend(TypeBound::for_literal(text, &spelt, input, span));
        Ok(spelt)
    }

    fn literal_input(&mut self, hole: &Hole) -> Result<String, Message> {
        let input = (self.input)(&self.template.text(hole.span)[1..]);
        match input.ok_or_else(|| Message::new("this is no value from Rust"))? {
            (_, Stands::ForInferredType) => Err(Message::new(ONLY_A_RESULT_TYPE)),
            (_, Stands::ForType | Stands::ForNumberType(_)) => {
                Err(Message::new(format!("expected {}, found a type", hole.operand.description())))
            }
            (number, Stands::ForValue) => {
                spelling::allow_constant(hole)?;
                match self.lowered.operands.entry(number).or_insert(Passing::Constant) {
                    Passing::Constant => Ok(format!("{{input_{number}}}")),
                    _ => Err(Message::new(
                        "a literal must be a constant, not a variable that the block assigns",
                    )),
                }
            }
        }
    }

    fn id_input(
        &mut self,
        instruction: Instruction<'_>,
        operand: OperandValue<'_>,
        id: Id,
        (number, stands): (usize, Stands),
    ) -> Result<String, Message> {
        let is_result_type = operand.kind == WordKind::ResultType;
        let is_assigned = self.template.ids[id].is_defined();
        match stands {
            Stands::ForInferredType if !is_result_type => Err(Message::new(ONLY_A_RESULT_TYPE)),
            Stands::ForInferredType => match self.rust_type_of_result(instruction) {
                None if matches!(instruction.opcode(), op::Constant | op::SpecConstant | op::Phi) => {
                    Err(Message::new("rust-gpu cannot infer this type")
                        .help("write it, as in `type(u32)` or `typeof(x)`"))
                }
                known => Ok(known.unwrap_or_else(|| "_".into())),
            },
            Stands::ForType | Stands::ForNumberType(_) => {
                self.lowered.operands.insert(number, Passing::Pointer);
                Ok(format!("typeof*{{input_{number}}}"))
            }
            Stands::ForValue if is_result_type => Err(Message::new("expected a type, found a Rust value")
                .help("write `typeof(x)` for the type of a value, or `type(T)` for a Rust type")),
            Stands::ForValue if !is_assigned => {
                if self.lowered.operands.insert(number, Passing::Pointer).is_none() {
                    self.loads
                        .push((format!("%input.{number} = OpLoad _ {{input_{number}}}"), instruction.span()));
                }
                Ok(format!("%input.{number}"))
            }
            Stands::ForValue => {
                self.lowered.operands.entry(number).or_insert(Passing::Assigned { keeps_old_value: true });
                let name = format!("%read.{}", self.lowered.lines.len());
                self.push(format!("{name} = OpLoad _ {{input_{number}}}"), instruction);
                Ok(name)
            }
        }
    }
}

const ONLY_A_RESULT_TYPE: &str = "`_` can stand only for a result type";

fn phi_variable(phi: Instruction<'_>) -> String {
    format!("%phi.{}", phi.handle.index())
}
