//! Spells one operand for the backend, and notes how the Rust value behind it must be passed.

use super::Stands::{ForNumberType, ForType, ForValue};
use super::spelling::Spelling;
use super::{Lowering, Passing, RustType, Stands, TypeBound, literals, spelling};
use spirv_asm_core::diagnostic::{Code, Message, Span, quoted};
use spirv_asm_core::grammar::{StorageClass, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::parse::{Awaits, Hole};
use spirv_asm_ir::{Instruction, Place, Slot};
use spirv_asm_passes::infer::number_bits;

impl Lowering<'_> {
    pub(super) fn operand(&mut self, place: Place) -> String {
        let module = &self.template.module;
        let instruction = module.get(place.instruction);
        let Some(operand) = instruction.operand(place) else { return String::new() };
        let spelt = match (operand.id(), instruction.hole(operand)) {
            (Some(id), _) => self.id(instruction, operand.kind, id),
            (_, Some(&Hole { awaits: Awaits::Context, span, .. })) => {
                self.rust_typed_literal(instruction, span)
            }
            (_, Some(hole)) => self.literal_input(instruction, hole),
            // The backend infers the storage class of every pointer.
            _ if instruction.opcode() == op::TypePointer => Ok(StorageClass::Generic.to_string()),
            (None, None) => spelling::literal(module, instruction, operand),
        };
        self.or_report(spelt, place)
    }

    pub(super) fn or_report(&mut self, spelt: Spelling, place: Place) -> String {
        let source = self.template.source();
        let report = |message| source.error(Code::RUST_GPU, place, &mut self.log, |_| message);
        spelt.map_err(report).unwrap_or_default()
    }

    fn id(&mut self, instruction: Instruction<'_>, kind: WordKind, id: Id) -> Spelling {
        if kind == WordKind::ResultType && self.leaves_type_to_backend(instruction, id) {
            return Ok("_".into());
        }
        if let Some(spelt) = self.spell_type(id) {
            return spelt;
        }
        if let Some((slot, rust_type)) = self.rust.numbers.get(&id).cloned() {
            return self.rust_typed_number(instruction, slot, id, rust_type);
        }
        if let Some(position) = self.members.iter().position(|&member| member == id) {
            self.loads
                .push((format!("%member.{position} = OpLoad _ {{member_{position}}}"), instruction.span()));
            return Ok(format!("%member.{position}"));
        }
        match self.input_of(id) {
            Some(_) if kind == WordKind::ResultType => {
                Err(Message::new("expected a type, found a Rust value")
                    .help("write `typeof(x)` for the type of a value, or `type(T)` for a Rust type"))
            }
            Some((number, _)) => Ok(self.value_input(instruction, id, number)),
            None if self.is_reassigned(id) => Ok(self.read(instruction, &variable_name(id))),
            None => Ok(self.local_name(id)),
        }
    }

    /// Whether it is a `%name` that the block assigns several times. It then lives in a variable.
    pub(super) fn is_reassigned(&self, id: Id) -> bool {
        let module = &self.template.module;
        module.definition(id).is_none()
            && module.first_definition(id).is_some()
            && self.input_of(id).is_none()
    }

    fn input_of(&self, id: Id) -> Option<(usize, Stands)> {
        (self.input)(self.template.input_name(id)?)
    }

    /// The number of the input that the instruction's result is assigned to.
    pub(super) fn assigned_by(&self, instruction: Instruction<'_>) -> Option<usize> {
        Some(self.input_of(instruction.result()?)?.0)
    }

    pub(super) fn result_name(&self, instruction: Instruction<'_>) -> String {
        let is_plain = |&id: &Id| self.assigned_by(instruction).is_none() && !self.is_reassigned(id);
        match instruction.result().filter(is_plain) {
            Some(id) => self.local_name(id),
            None => format!("%assigned.{}", instruction.handle.index()),
        }
    }

    /// An id's name in the lowered text. Generated names have a dot, which no name in the text can.
    fn local_name(&self, id: Id) -> String {
        match self.template.name(id) {
            Some(name) => String::from_utf8_lossy(name).into(),
            None => format!("%implied.{}", id.index()),
        }
    }

    /// The value of a constant whose type comes from Rust.
    fn rust_typed_literal(&mut self, constant: Instruction<'_>, span: Span) -> Spelling {
        let text = self.template.text(span);
        let type_id = constant.result_type().map(|operand| operand.id);
        if let Some(number_type) = type_id.and_then(|id| self.template.module.number_type(id)) {
            return literals::of_type(number_type, text);
        }
        let spelt = literals::of_unknown_type(text)?;
        // Otherwise the text declares the type, and only its width or its sign comes from Rust.
        if let Some(Some(of)) = type_id.and_then(|id| self.rust.by_id.get(&id)) {
            self.lowered.bounds.extend(TypeBound::for_literal(text, &spelt, of.clone(), span));
        }
        Ok(spelt)
    }

    /// Declares the constant for a number in the place of an id, where its type comes from Rust.
    fn rust_typed_number(
        &mut self,
        user: Instruction<'_>,
        slot: Slot,
        placeholder: Id,
        of: Option<RustType>,
    ) -> Spelling {
        let span = self.template.ids[placeholder].mention;
        let text = self.template.text(span);
        let of = of.ok_or_else(|| {
            Message::new(format!("the macro cannot work out the type of {}", quoted(text)))
                .help("write a constant's name, such as `%u32_1` or `%f32_0_5`")
        })?;
        let spelt;
        let bound = match text.strip_prefix(b"#").and_then(self.input) {
            Some((number, _)) => {
                self.lowered.operands.insert(number, Passing::Constant);
                spelt = format!("{{input_{number}}}");
                TypeBound::for_constant(of.clone(), span)
            }
            None => {
                spelt = literals::of_unknown_type(text)?;
                let bits_as = |number_type| number_bits(user, slot, text, number_type);
                TypeBound::for_number(text, &spelt, of.clone(), span, &bits_as)
            }
        };
        if bound.types.is_empty() {
            return Err(Message::new(format!("{} fits no number type here", quoted(text))));
        }
        self.lowered.bounds.push(bound);
        let name = format!("%number.{}", placeholder.index());
        let constant = format!("{name} = OpConstant {} {spelt}", self.type_of_pointer(of));
        self.loads.push((constant, user.span()));
        Ok(name)
    }

    fn literal_input(&mut self, instruction: Instruction<'_>, hole: &Hole) -> Spelling {
        let input = (self.input)(&self.template.text(hole.span)[1..]);
        match input.ok_or_else(|| Message::new("this is no value from Rust"))? {
            (_, ForType | ForNumberType(_)) => {
                Err(Message::new(format!("expected {}, found a type", hole.operand.description())))
            }
            (number, ForValue) => {
                spelling::allow_constant(&self.template.module, instruction, hole)?;
                if *self.lowered.operands.entry(number).or_insert(Passing::Constant) == Passing::Constant {
                    return Ok(format!("{{input_{number}}}"));
                }
                Err(Message::new("a literal must be a constant, not a variable that the block assigns"))
            }
        }
    }

    fn value_input(&mut self, user: Instruction<'_>, id: Id, number: usize) -> String {
        if self.template.ids[id].is_defined() {
            self.lowered.operands.entry(number).or_insert(Passing::Assigned { keeps_old_value: true });
            return self.read(user, &format!("{{input_{number}}}"));
        }
        if self.lowered.operands.insert(number, Passing::Pointer).is_none() {
            self.loads.push((format!("%input.{number} = OpLoad _ {{input_{number}}}"), user.span()));
        }
        format!("%input.{number}")
    }

    /// Loads the value that a variable has now.
    fn read(&mut self, user: Instruction<'_>, pointer: &str) -> String {
        let name = format!("%read.{}", self.lowered.lines.len());
        self.push(format!("{name} = OpLoad _ {pointer}"), user);
        name
    }
}

/// The variable in which a reassigned name lives.
pub(super) fn variable_name(id: Id) -> String {
    format!("%variable.{}", id.index())
}
