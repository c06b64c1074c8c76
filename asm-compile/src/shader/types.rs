//! Spells a type for the backend: by its declaration, as `typeof*` of a Rust pointer, or as `_`.

use foldhash::HashSet;

use super::literals::{all_scalars, rust_name};
use super::spelling::Spelling;
use super::{Lowering, Passing, RustType, TypeBound};
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Constraint, Instruction, Module, Rule, Slot, Type};

/// Arrays that are nested deeper get no Rust type.
const MAX_NESTING: usize = 8;

/// The Rust type for a scalar, a vector or an array that the text declares. The backend takes no `OpTypeVector` or `OpTypeArray`.
pub(super) fn as_rust_type(module: &Module, id: Id) -> Option<RustType> {
    nested_rust_type(module, id, MAX_NESTING)
}

fn nested_rust_type(module: &Module, id: Id, depth: usize) -> Option<RustType> {
    Some(match module.as_type(id)? {
        Type::Scalar(scalar) => RustType::Named(rust_name(scalar)?),
        Type::Vector { count: count @ 2..=4, .. } => {
            RustType::Vector(rust_name(module.component_type(id)?)?, count)
        }
        Type::Array { element, length } => RustType::Array(
            nested_rust_type(module, element, depth.checked_sub(1)?)?.into(),
            module.fixed_bits(length)?,
        ),
        _ => return None,
    })
}

/// Whether the backend certainly cannot infer an instruction's result type. Its table lacks the extended instructions,
/// and the integer operations whose operands may have either sign.
fn backend_needs_type(instruction: Instruction<'_>) -> bool {
    let takes_either_sign = |rule: &Rule| {
        let first = rule.want(Slot::Operand(0));
        matches!(first, Constraint::Numbers(_)) && first.width_from() == Some(Slot::Result)
    };
    instruction.opcode().is_extended()
        || instruction.is_constant()
        || matches!(instruction.opcode(), op::Dot | op::VectorTimesScalar)
        || Rule::of(instruction).is_some_and(takes_either_sign)
}

impl Lowering<'_> {
    /// `None` for a type that the block declares under its id.
    pub(super) fn spell_type(&mut self, id: Id) -> Option<Spelling> {
        let module = &self.template.module;
        let rust_type = match self.rust.by_id.get(&id) {
            Some(rust_type) => rust_type.clone(),
            None => {
                Some(as_rust_type(module, id).filter(|rust_type| !matches!(rust_type, RustType::Named(_)))?)
            }
        };
        Some(rust_type.map(|rust_type| self.type_of_pointer(rust_type)).ok_or_else(|| {
            Message::new("neither the macro nor rust-gpu can work out this type")
                .help("write it, as in `%u32`, `type(Vec3)` or `typeof(x)`")
        }))
    }

    /// Whether `_` can stay. The backend's own inference needs no Rust type, and is right for a struct too.
    pub(super) fn leaves_type_to_backend(&self, instruction: Instruction<'_>, type_id: Id) -> bool {
        let only_passes_on = matches!(instruction.opcode(), op::Load | op::CopyObject);
        match self.rust.by_id.get(&type_id) {
            Some(Some(RustType::Result | RustType::Input(_))) | None => false,
            Some(Some(rust_type)) if !rust_type.is_guess() => only_passes_on,
            Some(_) => !backend_needs_type(instruction),
        }
    }

    /// Names each guessed type that was left to the backend, if the block relies on that guess anyway.
    /// The backend cannot infer the component of a vector.
    pub(super) fn spell_needed_guesses(&mut self) {
        let bounds = self.lowered.bounds.iter().map(|bound| &bound.of);
        let needed = self.lowered.types.iter().map(|(rust_type, _)| rust_type).chain(bounds);
        let needed: HashSet<RustType> = needed.flat_map(RustType::guesses).cloned().collect();
        for (position, guess) in std::mem::take(&mut self.left_guesses) {
            if guess.guesses().all(|part| needed.contains(part)) {
                self.span = self.lowered.lines[position].1;
                let spelt = format!(" {} ", self.type_of_pointer(guess));
                let (line, _) = &mut self.lowered.lines[position];
                *line = line.replacen(" _ ", &spelt, 1);
            }
        }
    }

    /// The guessed type of a result that is left to the backend.
    pub(super) fn left_guess(&self, instruction: Instruction<'_>) -> Option<RustType> {
        let type_id = instruction.result_type()?.id;
        let rust_type = self.rust.by_id.get(&type_id)?.clone()?;
        (rust_type.is_guess() && self.leaves_type_to_backend(instruction, type_id)).then_some(rust_type)
    }

    pub(super) fn type_of_pointer(&mut self, rust_type: RustType) -> String {
        let operand = match rust_type {
            RustType::Result => "result".into(),
            RustType::Input(number) => {
                if self.type_inputs.contains(&number) {
                    self.lowered.operands.insert(number, Passing::Pointer);
                }
                format!("input_{number}")
            }
            _ => {
                let types = &mut self.lowered.types;
                let position = *self.type_positions.entry(rust_type.clone()).or_insert(types.len());
                if position == types.len() {
                    types.push((rust_type, self.span));
                }
                format!("type_{position}")
            }
        };
        format!("typeof*{{{operand}}}")
    }

    /// Has rustc check each type that inference has taken for a scalar.
    pub(super) fn require_scalars(&mut self) {
        for (of, span) in self.rust.scalars.clone() {
            let message = "the macro takes this value for a scalar; for a vector, write the types, as in `%v3bool` and `%v3u32`";
            self.lowered.bounds.push(TypeBound { of, types: all_scalars(), span, message: message.into() });
        }
    }
}
