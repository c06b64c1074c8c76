//! Lowers a block of standard SPIR-V to the lines of rust-gpu's `asm!`.
//!
//! Every Rust value goes in and out through a pointer, which is the one way that works for every type.
//! The steps are `refusals`, `members`, inference in `rust_types`, and then the lines, one instruction at a time.

mod literals;
mod members;
mod operands;
mod refusals;
mod rust_types;
mod spelling;
mod types;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

pub use literals::{TypeBound, rust_number_type};
pub use members::RustMember;
use operands::variable_name;
pub use rust_types::RustType;
use rust_types::RustTypes;

use crate::macro_support::TOKENS;
use crate::template::Template;
use spirv_asm_check::check_fragment_assignments;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Error, Log, Span};
use spirv_asm_core::grammar::{Set, WordKind, op};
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
}

/// How the `asm!` operand `{input_N}` must be passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a pointer to the value, or to any value of the type.
    Pointer,
    /// Not at all. Only the Rust code around the block needs it.
    Unused,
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
    /// The types that `{type_N}` point to, each with the first instruction that needs it.
    pub types: Vec<(RustType, Span)>,
    /// The values that `{member_N}` point to.
    pub members: Vec<RustMember>,
    /// What rustc must check of types that only it knows.
    pub bounds: Vec<TypeBound>,
}

/// Gives the number and the meaning of a `#name`, without its `#`.
type InputLookup<'a> = &'a dyn Fn(&[u8]) -> Option<(usize, Stands)>;

/// Checks a block's text, and translates it.
pub fn lower(text: &str, returns: Returns, input: InputLookup<'_>) -> Result<Lowered, Error> {
    let mut template = Template::parse(&[(TOKENS, text.as_bytes())], Choices::Refused)?;
    let mut log = Log::strict();
    refusals::refuse(&template, returns, &mut log);
    let (member_values, members) = members::take_in_rust(&mut template, input, &mut log);
    if !log.has_errors() {
        check_fragment_assignments(template.source(), &mut log);
    }
    if log.has_errors() {
        return Err(log.into_error(&template.sources));
    }
    let rust = rust_types::infer(&mut template, returns, input, &member_values, &mut log);
    refusals::refuse_types(&template, &mut log);
    let inputs = template.ids.all().filter_map(|id| input(template.input_name(id)?));
    let mut lowering = Lowering {
        template: &template,
        returns,
        input,
        log,
        lowered: Lowered { members, ..Lowered::default() },
        rust,
        type_positions: HashMap::default(),
        type_inputs: inputs
            .filter(|&(_, stands)| stands != Stands::ForValue)
            .map(|(number, _)| number)
            .collect(),
        members: member_values,
        left_guesses: Vec::new(),
        span: Span::default(),
        loads: Vec::new(),
        block: None,
        incoming: DenseMap::filled(template.module.id_count(), Vec::new()),
    };
    if !lowering.log.has_errors() {
        lowering.block();
    }
    let Lowering { log, mut lowered, mut loads, .. } = lowering;
    log.finish(&template.sources)?;
    loads.append(&mut lowered.lines);
    lowered.lines = loads;
    lowered.add_unused_operands();
    Ok(lowered)
}

impl Lowered {
    /// Adds the inputs that only a member or a type is taken from.
    fn add_unused_operands(&mut self) {
        let mut inputs = collect_vec(self.members.iter().map(|member| member.input));
        for mut rust_type in
            self.types.iter().map(|(rust_type, _)| rust_type).chain(self.bounds.iter().map(|bound| &bound.of))
        {
            while let Some(part) = rust_type.part() {
                rust_type = part;
            }
            if let RustType::Input(number) = *rust_type {
                inputs.push(number);
            }
        }
        for number in inputs {
            self.operands.entry(number).or_insert(Passing::Unused);
        }
    }
}

struct Lowering<'a> {
    template: &'a Template,
    returns: Returns,
    input: InputLookup<'a>,
    log: Log,
    lowered: Lowered,
    rust: RustTypes,
    /// The position of each of [`Lowered::types`].
    type_positions: HashMap<RustType, usize>,
    /// The numbers of the inputs that are types.
    type_inputs: HashSet<usize>,
    /// The value that stands for each of [`Lowered::members`].
    members: Vec<Id>,
    /// The positions of the lines that have `_` for a guessed type, with that type.
    left_guesses: Vec<(usize, RustType)>,
    /// That of the instruction being lowered.
    span: Span,
    /// The loads of inputs, and the constants of Rust's types, which go first so that they dominate every use.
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
        let mut code = HashSet::default();
        for placed in &order {
            let instruction = template.module.get(placed.handle);
            // An assignment happens where it is written, even that of a constant.
            match placed.section == Section::Functions || self.assigned_by(instruction).is_some() {
                true => _ = code.insert(placed.handle),
                false => self.instruction(instruction),
            }
        }
        // The backend puts a line marker before every instruction, where `OpPhi` may not have one.
        // So an `OpPhi` becomes a variable that its parents store to.
        for &phi in &phis {
            self.declare_variable(&phi_variable(phi), phi);
        }
        for id in template.module.ids() {
            if let Some(first) = template.module.first_definition(id).filter(|_| self.is_reassigned(id)) {
                self.declare_variable(&variable_name(id), first);
            }
        }
        for instruction in template.module.instructions().filter(|written| code.contains(&written.handle)) {
            self.instruction(instruction);
        }

        if let Some(last) = template.last_written().filter(|_| self.returns.is_value()) {
            let value = match last.result().filter(|&id| self.is_reassigned(id)) {
                Some(_) => self.operand(last.result_place()),
                None => self.result_name(last),
            };
            self.push(format!("OpStore {{result}} {value}"), last);
        }
        self.require_scalars();
        self.spell_needed_guesses();
    }

    fn push(&mut self, line: String, instruction: Instruction<'_>) {
        self.lowered.lines.push((line, instruction.span()));
    }

    /// Declares a variable for values of an instruction's result type.
    fn declare_variable(&mut self, name: &str, value: Instruction<'_>) {
        let Some(operand) = value.result_type() else { return };
        self.span = value.span();
        let value_type = match self.spell_type(operand.id) {
            Some(spelt) => self.or_report(spelt, operand.place),
            None => self.operand(operand.place),
        };
        self.push(format!("{name}.type = OpTypePointer Generic {value_type}"), value);
        self.push(format!("{name} = OpVariable {name}.type Function"), value);
    }

    fn instruction(&mut self, instruction: Instruction<'_>) {
        let opcode = instruction.opcode();
        self.span = instruction.span();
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
        let reassigned = instruction.result().filter(|&id| self.is_reassigned(id));
        if let (op::CopyObject, Some(id), Some([source])) = (opcode, reassigned, instruction.first_ids()) {
            let value = self.operand(source.place);
            return self.push(format!("OpStore {} {value}", variable_name(id)), instruction);
        }
        if instruction.origin().is_implied()
            && instruction
                .result()
                .and_then(|id| self.template.module.set(id))
                .is_some_and(Set::is_non_semantic)
        {
            self.push("OpExtension \"SPV_KHR_non_semantic_info\"".into(), instruction);
        }
        let line = match opcode {
            // Each use of these is the type of a Rust pointer.
            op::TypeVector | op::TypeArray => return,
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
        self.left_guesses.extend(self.left_guess(instruction).map(|guess| (self.lowered.lines.len(), guess)));
        self.push(format!("{name} = {line}"), instruction);
        if let Some(number) = self.assigned_by(instruction) {
            // After a branch, the assignment may never run.
            let passing = Passing::Assigned { keeps_old_value: self.block.is_some() };
            self.lowered.operands.entry(number).or_insert(passing);
            self.push(format!("OpStore {{input_{number}}} {name}"), instruction);
        }
        if let Some(id) = reassigned {
            self.push(format!("OpStore {} {name}", variable_name(id)), instruction);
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
