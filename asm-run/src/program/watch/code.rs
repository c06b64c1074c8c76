//! Writes code at a cursor: instructions next to those of the module, and whole functions after them.

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{FunctionControl, LoopControl, Opcode, SelectionControl, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Anchor, Block, Builder, Handle, Module, Number, Numbers, Term, terms};

pub(super) struct CodeWriter<'m> {
    pub builder: Builder<'m>,
    anchor: Anchor,
    /// The span of the anchor, for what the check of the instrumented module finds.
    pub span: Span,
}

impl<'m> CodeWriter<'m> {
    pub fn new(builder: Builder<'m>) -> Self {
        Self { builder, anchor: Anchor::End, span: Span::default() }
    }

    pub fn module(&self) -> &Module {
        self.builder.module
    }

    pub fn new_id(&mut self) -> Id {
        self.builder.new_id(None)
    }

    pub fn new_ids<const N: usize>(&mut self) -> [Id; N] {
        std::array::from_fn(|_| self.new_id())
    }

    pub fn go_to(&mut self, anchor: Anchor) {
        self.anchor = anchor;
        if let Anchor::Before(handle) | Anchor::InPlaceOf(handle) | Anchor::After(handle) = anchor {
            self.span = self.module().get(handle).span();
        }
    }

    pub fn write(&mut self, opcode: Opcode, terms: &[Term<'_>]) {
        self.builder.insert(self.anchor, opcode, self.span, terms);
    }

    /// Moves one of the module's own instructions to the anchor.
    pub fn move_here(&mut self, handle: Handle) {
        self.builder.remove(&[handle]);
        self.builder.place(self.anchor, handle);
    }

    /// An instruction whose operands are all ids, its result among them if it has one.
    pub fn effect(&mut self, opcode: Opcode, operands: &[Id]) {
        self.write(opcode, terms![operands]);
    }

    pub fn value(&mut self, opcode: Opcode, type_id: Id, operands: &[Id]) -> Id {
        self.value_of_terms(opcode, type_id, terms![operands])
    }

    pub fn value_of_terms(&mut self, opcode: Opcode, type_id: Id, terms: &[Term<'_>]) -> Id {
        let result = self.new_id();
        self.write(opcode, &[terms![type_id, result], terms].concat());
        result
    }

    /// A value of the type `u32`.
    pub fn word(&mut self, opcode: Opcode, operands: &[Id]) -> Id {
        let type_id = self.unsigned_type(32, 1);
        self.value(opcode, type_id, operands)
    }

    pub fn condition(&mut self, opcode: Opcode, operands: &[Id]) -> Id {
        let type_id = self.bool_type();
        self.value(opcode, type_id, operands)
    }

    pub fn extract(&mut self, type_id: Id, composite: Id, index: u32) -> Id {
        self.value_of_terms(op::CompositeExtract, type_id, terms![composite, index])
    }

    pub fn call(&mut self, function: Id, arguments: &[Id]) {
        let void = self.declare(op::TypeVoid, &[]);
        self.value_of_terms(op::FunctionCall, void, terms![function, arguments]);
    }

    /// A function without a result, at the end of the module. `body` gets the parameters.
    pub fn function(&mut self, parameter_types: &[Id], body: impl FnOnce(&mut Self, &[Id])) -> Id {
        self.go_to(Anchor::End);
        let void = self.declare(op::TypeVoid, &[]);
        let signature = self.declare(op::TypeFunction, terms![void, parameter_types]);
        let function = self.value_of_terms(op::Function, void, terms![FunctionControl::None, signature]);
        let parameter = |&type_id| self.value(op::FunctionParameter, type_id, &[]);
        let parameters = Vec::from_iter(parameter_types.iter().map(parameter));
        let label = self.new_id();
        self.effect(op::Label, &[label]);
        body(self, &parameters);
        self.effect(op::Return, &[]);
        self.effect(op::FunctionEnd, &[]);
        function
    }

    /// A selection that runs `body` if `condition` holds. It starts blocks, so it is only for added functions.
    pub fn only_if(&mut self, condition: Id, body: impl FnOnce(&mut Self)) {
        let [then, merge] = self.new_ids();
        self.write(op::SelectionMerge, terms![merge, SelectionControl::None]);
        self.effect(op::BranchConditional, &[condition, then, merge]);
        self.effect(op::Label, &[then]);
        body(self);
        self.run_into(merge);
    }

    /// A loop whose `body` gets each index below `count`. It too is only for added functions.
    pub fn count_to(&mut self, count: Id, body: impl FnOnce(&mut Self, Id)) {
        let [before, header, first, last, merge, next] = self.new_ids();
        let word = self.unsigned_type(32, 1);
        let [zero, one] = self.constants([0, 1]);
        self.run_into(before);
        self.run_into(header);
        let index = self.word(op::Phi, &[zero, before, next, last]);
        let goes_on = self.condition(op::ULessThan, &[index, count]);
        self.write(op::LoopMerge, terms![merge, last, LoopControl::None]);
        self.effect(op::BranchConditional, &[goes_on, first, merge]);
        self.effect(op::Label, &[first]);
        body(self, index);
        self.run_into(last);
        self.effect(op::IAdd, &[word, next, index, one]);
        self.effect(op::Branch, &[header]);
        self.effect(op::Label, &[merge]);
    }

    /// Ends the block with a branch to a new one.
    pub fn run_into(&mut self, label: Id) {
        self.effect(op::Branch, &[label]);
        self.effect(op::Label, &[label]);
    }

    /// The type that has `terms` after its result. It may be one that the module has.
    pub fn declare(&mut self, opcode: Opcode, terms: &[Term<'_>]) -> Id {
        self.builder.type_with(opcode, self.span, terms)
    }

    pub fn numbers(&mut self, scalar: Scalar, count: u32) -> Id {
        self.builder.numbers(Numbers::new(scalar, count as u8), self.span)
    }

    pub fn unsigned_type(&mut self, width: u32, count: u32) -> Id {
        self.numbers(Scalar::Int { width, signed: false }, count)
    }

    pub fn bool_type(&mut self) -> Id {
        self.declare(op::TypeBool, &[])
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(op::TypePointer, terms![class, pointee])
    }

    pub fn unsigned(&mut self, width: u32, value: u64) -> Id {
        let type_id = self.unsigned_type(width, 1);
        let number_type = Scalar::Int { width, signed: false };
        let literal = Term::Number(number_type, Number::Bits(value));
        self.builder.declare(op::Constant, self.span, Some(type_id), &[literal], None)
    }

    pub fn constant(&mut self, value: u32) -> Id {
        self.unsigned(32, value.into())
    }

    pub fn constants<const N: usize>(&mut self, values: [u32; N]) -> [Id; N] {
        values.map(|value| self.constant(value))
    }

    pub fn null(&mut self, type_id: Id) -> Id {
        self.builder.declare(op::ConstantNull, self.span, Some(type_id), &[], None)
    }
}

/// The first place in a block at which ordinary code may stand: after its label, its phis and its variables.
pub(super) fn start_of(module: &Module, block: &Block) -> Option<Anchor> {
    let leading =
        module.each(&block.body).rfind(|code| code.opcode() == op::Phi || code.opcode().is_variable());
    leading.map(|last| last.handle).or(block.label).map(Anchor::After)
}
