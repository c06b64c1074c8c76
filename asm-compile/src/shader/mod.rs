//! Lowers a block of standard SPIR-V to the lines of rust-gpu's `asm!`.
//!
//! Every Rust value goes in and out through a pointer, which is the one way that works for every type.

mod literals;
mod operands;
mod refusals;
mod spelling;

use std::collections::BTreeMap;

pub use literals::{TypeBound, rust_number_type};

use crate::template::Template;
use spirv_asm_core::compiled_once::{sort, sort_by_key};
use spirv_asm_core::diagnostic::{Error, Log, Span};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::Choices;
use spirv_asm_ir::{Instruction, OperandValue, Place, Section};

/// What a block evaluates to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// The result of its last instruction, stored through `{result}`.
    Value,
    /// The same, where the type is written as one of Rust's numbers.
    Number(Scalar),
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
    ForNumberType(Scalar),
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
    let template = Template::parse("<block>", text.as_bytes(), Choices::Refused)?;
    let mut lowering = Lowering {
        template: &template,
        returns,
        input,
        log: Log::strict(),
        lowered: Lowered::default(),
        loads: Vec::new(),
        block: None,
        incoming: DenseMap::filled(template.module.id_count(), Vec::new()),
    };
    refusals::refuse(&template, returns, &mut lowering.log);
    if !lowering.log.has_errors() {
        lowering.block();
    }
    lowering.log.finish(&template.sources)?;
    lowering.loads.append(&mut lowering.lowered.lines);
    Ok(Lowered { lines: lowering.loads, ..lowering.lowered })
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
    /// For each block, the value that it brings to each `OpPhi` that it is a parent of.
    incoming: DenseMap<Id, Vec<Place>>,
}

impl Lowering<'_> {
    fn block(&mut self) {
        let template = self.template;
        let mut phis = template.code();
        phis.retain(|instruction| instruction.opcode() == op::Phi);
        for phi in &phis {
            for incoming in phi.incoming() {
                let Some(parent) = incoming.parent else { continue };
                self.incoming[parent.id].push(incoming.value.place);
            }
        }
        // The backend knows a type's id only after its declaration, even in a decoration.
        let mut order = template.plan.order.clone();
        sort_by_key(&mut order, |placed| {
            !matches!(placed.section, Section::Imports | Section::Aliasing | Section::Declarations)
        });
        let mut code = Vec::new();
        for placed in &order {
            let instruction = template.module.get(placed.handle);
            // An assignment happens where it is written, even that of a constant.
            match placed.section == Section::Functions || self.assigned_by(instruction).is_some() {
                true => code.push(placed.handle),
                false => self.instruction(instruction),
            }
        }
        for &phi in &phis {
            self.declare_phi(phi);
        }
        sort(&mut code);
        for instruction in template.module.each(&code) {
            self.instruction(instruction);
        }

        if let Some(last) = template.last_written().filter(|_| self.returns.is_value()) {
            self.push(format!("OpStore {{result}} {}", self.result_name(last)), last);
        }
    }

    fn push(&mut self, line: String, instruction: Instruction<'_>) {
        self.lowered.lines.push((line, instruction.span()));
    }

    /// The backend puts a line marker before every instruction, where `OpPhi` may not have one.
    /// So an `OpPhi` becomes a variable that its parents store to.
    fn declare_phi(&mut self, phi: Instruction<'_>) {
        let value_type = phi.result_type().map_or(String::new(), |operand| self.operand(operand.place));
        let name = phi_variable(phi);
        self.push(format!("{name}.type = OpTypePointer Generic {value_type}"), phi);
        self.push(format!("{name} = OpVariable {name}.type Function"), phi);
    }

    fn instruction(&mut self, instruction: Instruction<'_>) {
        let opcode = instruction.opcode();
        if opcode.is_terminator()
            && let Some(block) = self.block
        {
            for &place in &std::mem::take(&mut self.incoming[block]) {
                let phi = self.template.module.get(place.instruction);
                let value = self.operand(place);
                self.push(format!("OpStore {} {value}", phi_variable(phi)), phi);
            }
        }
        let initializer = instruction.initializer().filter(|_| instruction.is_function_variable());
        let line = match opcode {
            // The backend works out the structure itself, and its line markers would separate these from their branches.
            op::LoopMerge | op::SelectionMerge => return,
            op::Phi => format!("OpLoad _ {}", phi_variable(instruction)),
            _ => {
                let mut line = instruction.name().to_owned();
                for OperandValue { kind, place, .. } in instruction.operands() {
                    if kind != WordKind::Result && initializer.is_none_or(|stored| stored.place != place) {
                        line = line + " " + &self.operand(place);
                    }
                }
                line
            }
        };
        if instruction.result().is_none() {
            return self.push(line, instruction);
        }
        let name = self.result_name(instruction);
        self.push(format!("{name} = {line}"), instruction);
        if let Some(number) = self.assigned_by(instruction) {
            // After a branch, the assignment may never run.
            let passing = Passing::Assigned { keeps_old_value: self.block.is_some() };
            self.lowered.operands.entry(number).or_insert(passing);
            self.push(format!("OpStore {{input_{number}}} {name}"), instruction);
        }
        // The backend moves the variable to the start of the function, where its initializer would take effect only once.
        if let Some(initializer) = initializer {
            let value = self.operand(initializer.place);
            self.push(format!("OpStore {name} {value}"), instruction);
        }
        if opcode == op::Label {
            self.block = instruction.result();
        }
    }
}

fn phi_variable(phi: Instruction<'_>) -> String {
    format!("%phi.{}", phi.handle.index())
}
