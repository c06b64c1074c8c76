//! Writes instructions next to those of the module, and whole functions after them.

use foldhash::{HashMap, HashSet};

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Opcode, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::module::{Handle, Module, Number, Term};
use spirv_asm_ir::typing::Numbers;
use spirv_asm_passes::infer::{Declarer, NewType};

/// Where new instructions go. Those with one anchor keep the order in which they were written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    Before(Handle),
    InPlaceOf(Handle),
    After(Handle),
    End,
}

/// The changes to a module's order. Until they are applied, its outline is the old one.
pub(super) struct Edits {
    added: HashMap<Anchor, Vec<Handle>>,
    dropped: HashSet<Handle>,
}

impl Edits {
    pub fn dropping(dropped: Vec<Handle>) -> Self {
        Self { added: HashMap::default(), dropped: dropped.into_iter().collect() }
    }

    pub fn writer<'e, 'm>(&'e mut self, declarer: &'e mut Declarer<'m>) -> CodeWriter<'e, 'm> {
        CodeWriter { edits: self, declarer, anchor: Anchor::End, span: Span::default() }
    }

    pub fn apply(mut self, module: &mut Module) {
        let mut order = Vec::new();
        for handle in module.instructions().map(|instruction| instruction.handle) {
            order.extend(self.added.remove(&Anchor::Before(handle)).unwrap_or_default());
            match self.added.remove(&Anchor::InPlaceOf(handle)) {
                Some(replacement) => order.extend(replacement),
                None if self.dropped.contains(&handle) => {}
                None => order.push(handle),
            }
            order.extend(self.added.remove(&Anchor::After(handle)).unwrap_or_default());
        }
        order.extend(self.added.remove(&Anchor::End).unwrap_or_default());
        module.set_order(order);
    }
}

pub(super) struct CodeWriter<'e, 'm> {
    edits: &'e mut Edits,
    pub declarer: &'e mut Declarer<'m>,
    anchor: Anchor,
    /// The span of the anchor, for what the check of the instrumented module finds.
    pub span: Span,
}

impl CodeWriter<'_, '_> {
    pub fn module(&self) -> &Module {
        self.declarer.module
    }

    pub fn go_to(&mut self, anchor: Anchor) {
        self.anchor = anchor;
        if let Anchor::Before(handle) | Anchor::InPlaceOf(handle) | Anchor::After(handle) = anchor {
            self.span = self.module().get(handle).span();
        }
    }

    pub fn write(&mut self, opcode: Opcode, terms: &[Term<'_>]) {
        let handle = self.declarer.module.imply(opcode, self.span, terms);
        self.declarer.module.define_ahead(handle);
        self.edits.added.entry(self.anchor).or_default().push(handle);
    }

    /// Moves one of the module's own instructions to the anchor.
    pub fn move_here(&mut self, handle: Handle) {
        self.edits.dropped.insert(handle);
        self.edits.added.entry(self.anchor).or_default().push(handle);
    }

    /// An instruction whose operands are all ids, its result among them if it has one.
    pub fn effect(&mut self, opcode: Opcode, operands: &[Id]) {
        self.write(opcode, &id_terms(operands));
    }

    pub fn value(&mut self, opcode: Opcode, type_id: Id, operands: &[Id]) -> Id {
        self.value_of_terms(opcode, type_id, &id_terms(operands))
    }

    pub fn value_of_terms(&mut self, opcode: Opcode, type_id: Id, terms: &[Term<'_>]) -> Id {
        let result = self.declarer.new_id(None);
        self.write(opcode, &[&[Term::Id(type_id), Term::Id(result)], terms].concat());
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
        self.value_of_terms(op::CompositeExtract, type_id, &[Term::Id(composite), Term::Word(index)])
    }

    pub fn call(&mut self, function: Id, arguments: &[Id]) {
        let void = self.declarer.declare_type(&NewType::Void, self.span);
        self.value(op::FunctionCall, void, &[&[function], arguments].concat());
    }

    /// A function without a result, at the end of the module. `body` gets the parameters.
    pub fn function(&mut self, parameter_types: &[Id], body: impl FnOnce(&mut Self, &[Id])) -> Id {
        self.go_to(Anchor::End);
        let void = self.declarer.declare_type(&NewType::Void, self.span);
        let signature = self.declare(op::TypeFunction, &[&[void], parameter_types].concat());
        let function = self.value_of_terms(op::Function, void, &[Term::Word(0), Term::Id(signature)]);
        let parameters = Vec::from_iter(
            parameter_types.iter().map(|&type_id| self.value(op::FunctionParameter, type_id, &[])),
        );
        let label = self.declarer.new_id(None);
        self.effect(op::Label, &[label]);
        body(self, &parameters);
        self.effect(op::Return, &[]);
        self.effect(op::FunctionEnd, &[]);
        function
    }

    /// A selection that runs `body` if `condition` holds. It starts blocks, so it is only for added functions.
    pub fn only_if(&mut self, condition: Id, body: impl FnOnce(&mut Self)) {
        let [then, merge] = [(); 2].map(|()| self.declarer.new_id(None));
        self.write(op::SelectionMerge, &[Term::Id(merge), Term::Word(0)]);
        self.effect(op::BranchConditional, &[condition, then, merge]);
        self.effect(op::Label, &[then]);
        body(self);
        self.run_into(merge);
    }

    /// A loop whose `body` gets each index below `count`. It too is only for added functions.
    pub fn count_to(&mut self, count: Id, body: impl FnOnce(&mut Self, Id)) {
        let [before, header, first, last, merge, next] = [(); 6].map(|()| self.declarer.new_id(None));
        let word = self.unsigned_type(32, 1);
        let [zero, one] = self.constants([0, 1]);
        self.run_into(before);
        self.run_into(header);
        let index = self.word(op::Phi, &[zero, before, next, last]);
        let goes_on = self.condition(op::ULessThan, &[index, count]);
        self.write(op::LoopMerge, &[Term::Id(merge), Term::Id(last), Term::Word(0)]);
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

    /// A type whose operands are all ids. It may be one that the module has.
    pub fn declare(&mut self, opcode: Opcode, parts: &[Id]) -> Id {
        self.declarer.declare(opcode, self.span, None, &id_terms(parts), None)
    }

    pub fn numbers(&mut self, scalar: Scalar, count: u32) -> Id {
        self.declarer.numbers(Numbers::new(scalar, count as u8), self.span)
    }

    pub fn unsigned_type(&mut self, width: u32, count: u32) -> Id {
        self.numbers(Scalar::Int { width, signed: false }, count)
    }

    pub fn bool_type(&mut self) -> Id {
        self.numbers(Scalar::Bool, 1)
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declarer.declare_type(&NewType::Pointer(class, NewType::Declared(pointee).into()), self.span)
    }

    pub fn unsigned(&mut self, width: u32, value: u64) -> Id {
        let type_id = self.unsigned_type(width, 1);
        let number_type = Scalar::Int { width, signed: false };
        let literal = Term::Number(number_type, Number::Bits(value));
        self.declarer.declare(op::Constant, self.span, Some(type_id), &[literal], None)
    }

    pub fn constant(&mut self, value: u32) -> Id {
        self.unsigned(32, value.into())
    }

    pub fn constants<const N: usize>(&mut self, values: [u32; N]) -> [Id; N] {
        values.map(|value| self.constant(value))
    }

    pub fn null(&mut self, type_id: Id) -> Id {
        self.declarer.declare(op::ConstantNull, self.span, Some(type_id), &[], None)
    }
}

fn id_terms(ids: &[Id]) -> Vec<Term<'static>> {
    ids.iter().copied().map(Term::Id).collect()
}

/// The first place in a block at which ordinary code may stand: after its label, its phis and its variables.
pub(super) fn start_of(module: &Module, block: &spirv_asm_ir::module::Block) -> Option<Anchor> {
    let is_leading = |&handle: &Handle| {
        module.get(handle).opcode() == op::Phi || module.get(handle).opcode().is_variable()
    };
    block.body.iter().copied().rfind(is_leading).or(block.label).map(Anchor::After)
}
