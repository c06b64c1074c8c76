//! Spells one operand for the backend, and notes how the Rust value behind it must be passed.

use super::Stands::{ForInferredType, ForNumberType, ForType, ForValue};
use super::spelling::Spelling;
use super::{Lowering, Passing, Returns, Stands, TypeBound, literals, spelling};
use spirv_asm_core::diagnostic::{Code, Message, Span};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::parse::{Awaits, Hole};
use spirv_asm_ir::{Instruction, OperandValue, Place};

const ONLY_A_RESULT_TYPE: &str = "`_` can stand only for a result type";

impl Lowering<'_> {
    pub(super) fn operand(&mut self, place: Place) -> String {
        let instruction = self.template.module.get(place.instruction);
        let Some(operand) = instruction.operand(place) else { return String::new() };
        let spelt = match (operand.id(), instruction.hole(operand)) {
            (Some(id), _) => match self.input_of(id) {
                Some((number, stands)) => self.id_input(operand, number, stands),
                None => Ok(self.local_name(id)),
            },
            (_, Some(&Hole { awaits: Awaits::Context, span, .. })) => {
                self.rust_typed_literal(instruction, span)
            }
            (_, Some(hole)) => self.literal_input(hole),
            (None, None) => spelling::literal(&self.template.module, instruction, operand),
        };
        let source = self.template.source();
        let report = |message| source.error(Code::RUST_GPU, place, &mut self.log, |_| message);
        spelt.map_err(report).unwrap_or_default()
    }

    fn input_of(&self, id: Id) -> Option<(usize, Stands)> {
        (self.input)(self.template.input_name(id)?)
    }

    /// The number of the input that the instruction's result is assigned to.
    pub(super) fn assigned_by(&self, instruction: Instruction<'_>) -> Option<usize> {
        Some(self.input_of(instruction.result()?)?.0)
    }

    fn gives_the_value(&self, instruction: Instruction<'_>) -> bool {
        self.returns.is_value()
            && self.template.last_written().is_some_and(|last| last.handle == instruction.handle)
    }

    pub(super) fn result_name(&self, instruction: Instruction<'_>) -> String {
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

    /// An id's name in the lowered text. Generated names have a dot, which no name in the text can.
    fn local_name(&self, id: Id) -> String {
        match self.template.source().written_name(id) {
            Some(name) => String::from_utf8_lossy(name).into(),
            None => format!("%implied.{}", id.index()),
        }
    }

    /// The value of a constant whose type comes from Rust.
    fn rust_typed_literal(&mut self, constant: Instruction<'_>, span: Span) -> Spelling {
        let text = self.template.text(span);
        let result_type = constant.result_type().and_then(|operand| self.input_of(operand.id));
        let input = match (result_type, self.assigned_by(constant)) {
            (Some((_, ForNumberType(number_type))), _) => return literals::of_type(number_type, text),
            (Some((number, ForType)), _) | (Some((_, ForInferredType)), Some(number)) => Some(number),
            (Some((_, ForInferredType)), None) if self.gives_the_value(constant) => match self.returns {
                Returns::Number(number_type) => return literals::of_type(number_type, text),
                _ => None,
            },
            // The text declares the type, and only its width or its sign comes from Rust.
            _ => return literals::of_unknown_type(text),
        };
        let spelt = literals::of_unknown_type(text)?;
        if let Some(bound) = TypeBound::for_literal(text, &spelt, input, span) {
            self.lowered.bounds.push(bound);
        }
        Ok(spelt)
    }

    fn literal_input(&mut self, hole: &Hole) -> Spelling {
        let input = (self.input)(&self.template.text(hole.span)[1..]);
        match input.ok_or_else(|| Message::new("this is no value from Rust"))? {
            (_, ForInferredType) => Err(Message::new(ONLY_A_RESULT_TYPE)),
            (_, ForType | ForNumberType(_)) => {
                Err(Message::new(format!("expected {}, found a type", hole.operand.description())))
            }
            (number, ForValue) => {
                spelling::allow_constant(hole)?;
                if *self.lowered.operands.entry(number).or_insert(Passing::Constant) == Passing::Constant {
                    return Ok(format!("{{input_{number}}}"));
                }
                Err(Message::new("a literal must be a constant, not a variable that the block assigns"))
            }
        }
    }

    fn id_input(&mut self, operand: OperandValue<'_>, number: usize, stands: Stands) -> Spelling {
        let instruction = self.template.module.get(operand.place.instruction);
        let is_result_type = operand.kind == WordKind::ResultType;
        let is_assigned = operand.id().is_some_and(|id| self.template.ids[id].is_defined());
        match stands {
            ForInferredType if !is_result_type => Err(Message::new(ONLY_A_RESULT_TYPE)),
            ForInferredType => match self.rust_type_of_result(instruction) {
                None if matches!(instruction.opcode(), op::Constant | op::SpecConstant | op::Phi) => {
                    Err(Message::new("rust-gpu cannot infer this type")
                        .help("write it, as in `type(u32)` or `typeof(x)`"))
                }
                known => Ok(known.unwrap_or_else(|| "_".into())),
            },
            ForType | ForNumberType(_) => {
                self.lowered.operands.insert(number, Passing::Pointer);
                Ok(format!("typeof*{{input_{number}}}"))
            }
            ForValue if is_result_type => Err(Message::new("expected a type, found a Rust value")
                .help("write `typeof(x)` for the type of a value, or `type(T)` for a Rust type")),
            ForValue if !is_assigned => {
                if self.lowered.operands.insert(number, Passing::Pointer).is_none() {
                    let load = format!("%input.{number} = OpLoad _ {{input_{number}}}");
                    self.loads.push((load, instruction.span()));
                }
                Ok(format!("%input.{number}"))
            }
            ForValue => {
                self.lowered.operands.entry(number).or_insert(Passing::Assigned { keeps_old_value: true });
                let name = format!("%read.{}", self.lowered.lines.len());
                self.push(format!("{name} = OpLoad _ {{input_{number}}}"), instruction);
                Ok(name)
            }
        }
    }
}
