//! Checks the module again once its specialization constants have their values.
//!
//! The first check skips whatever depends on such a constant: the room that an array takes in a block, the
//! length that a composite must have, a scope. A driver assumes that all of it is valid.

use super::Program;
use spirv_asm_core::diagnostic::{Code, Error, Message};
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Anchor, AppliedDecoration, Builder, Handle, Instruction, Number, Section, Term, Type};

/// An error lists at most this many of the constants.
const CONSTANTS_SHOWN: usize = 8;

const HELP: &str = "give the specialization constants other values with `--set`";

/// A specialization constant, and the operands of the `OpConstant` that has its value.
type Frozen = (Handle, [Term<'static>; 3]);

impl Program {
    /// `given` are the constants that the user has set. Adds to the target any looser block layout that the values need.
    pub(super) fn check_specialized(&mut self, given: &[Id]) -> Result<(), Error> {
        self.refuse_bad_lengths()?;
        let declarations = self.section(Section::Declarations);
        let integers = Vec::from_iter(declarations.filter_map(|constant| self.frozen(constant)));
        if integers.is_empty() {
            return Ok(());
        }

        // The checks see an `OpConstant` in the place of each. The driver gets the module as it was.
        let order = self.module.order().to_vec();
        self.freeze(&integers);
        let mut log = match self.may_loosen_layouts {
            true => self.module.check_for_any_vulkan(),
            false => self.module.checks.check(self.source()),
        };
        self.module.set_order(order);

        if !log.has_errors() {
            return Ok(());
        }
        let first_given = given.first().and_then(|&id| self.module.definition(id));
        let first = first_given.unwrap_or(self.module.get(integers[0].0));
        log.error(Code::RUN, self.source().result_span(first), || self.invalid_values_message(given));
        Err(log.into_error(&self.module.input()))
    }

    fn invalid_values_message(&self, given: &[Id]) -> Message {
        let values = given.iter().filter_map(|&id| {
            Some(format!("{} = {}", self.source().name(id), self.constants.integer(&self.module, id)?))
        });
        let values = Vec::from_iter(values.take(CONSTANTS_SHOWN));
        let text = if values.is_empty() {
            "the module is not valid with the defaults of its specialization constants".into()
        } else {
            format!("the module is not valid once it is specialized with {}", values.join(", "))
        };
        Message::new(text).help(HELP)
    }

    /// `None` unless it is an integer specialization constant whose value is known.
    fn frozen(&self, constant: Instruction<'_>) -> Option<Frozen> {
        let is_specialized = matches!(constant.opcode(), op::SpecConstant | op::SpecConstantOp);
        let id = constant.result().filter(|_| is_specialized)?;
        let type_id = constant.result_type()?.id;
        let bits = Number::Bits(self.constants.integer(&self.module, id)? as u64);
        let value = Term::Number(self.module.number_type(type_id)?, bits);
        Some((constant.handle, [Term::Id(type_id), Term::Id(id), value]))
    }

    /// Puts an `OpConstant` in the place of each of `integers`, and removes every `SpecId`.
    fn freeze(&mut self, integers: &[Frozen]) {
        let decorations = self.module.instructions().filter_map(AppliedDecoration::given_by);
        let spec_ids = decorations.filter(|decoration| decoration.kind == Decoration::SpecId);
        let spec_ids = Vec::from_iter(spec_ids.map(|decoration| decoration.annotation.handle));
        let mut builder = Builder::new(&mut self.module);
        builder.remove(&spec_ids);
        for (handle, operands) in integers {
            let span = builder.module.get(*handle).span();
            builder.insert(Anchor::InPlaceOf(*handle), op::Constant, span, operands);
        }
        builder.finish();
    }

    fn refuse_bad_lengths(&self) -> Result<(), Error> {
        for array in self.section(Section::Declarations) {
            let declared = array.result().and_then(|id| self.module.as_type(id));
            let Some(Type::Array { length, .. }) = declared else { continue };
            let value = match self.constants.integer(&self.module, length) {
                Some(value @ ..=0) => value.to_string(),
                None if self.constants.is_undefined(length) => {
                    "undefined: it divides by 0 or shifts too far, or a signed division overflows".into()
                }
                _ => continue,
            };
            let text = format!("the length of this array, {}, is {value}", self.source().name(length));
            return Err(self.refuse(array.span(), Message::new(text).help(HELP)));
        }
        Ok(())
    }
}
