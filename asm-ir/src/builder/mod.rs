//! Adds instructions, types and constants to a module. Every pass that adds anything uses a [`Builder`]:
//!
//! ```text
//! let mut builder = Builder::new(module);
//! let one = builder.unsigned(Number::Bits(1), span, None);   // found, or else declared
//! builder.add(op::Capability, span, terms![Capability::Int64]);   // to its section
//! builder.insert(Anchor::Before(load), op::Store, span, terms![pointer, one]);
//! builder.finish();
//! ```
//!
//! `span` is that of the text which calls for the instruction, where any finding about it lands.
//! An added instruction defines its result at once. The module's order and outline stay as they were until
//! [`Builder::finish`] applies all edits in one pass, so handles and positions remain valid meanwhile.

mod declarations;
mod order;
mod terms;
#[cfg(test)]
mod tests;

pub use declarations::NewType;
pub use order::Anchor;
pub use terms::Term;

use crate::module::{Handle, Module, Origin, Placement, Section};
use declarations::Reusable;
use order::Edit;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::id::{Id, IdNumber};

#[must_use = "the edits take effect at `finish`"]
pub struct Builder<'m> {
    /// For reading, and for changing operands in place.
    pub module: &'m mut Module,
    /// Whether the module's instructions stand in their sections.
    is_arranged: bool,
    /// The arena's size at the start, which tells whether anything has been created.
    old_handles: usize,
    /// Found at the first new id.
    next_number: Option<u32>,
    /// Filled at the first search for a type or a constant.
    reusable: Option<Reusable>,
    edits: Vec<Edit>,
}

impl<'m> Builder<'m> {
    /// A builder that adds each global instruction to the end of its section.
    pub fn new(module: &'m mut Module) -> Self {
        let old_handles = module.handle_count();
        Self { module, is_arranged: true, old_handles, next_number: None, reusable: None, edits: Vec::new() }
    }

    /// A builder for a module that is yet to be arranged. It adds each global instruction to the end of the module.
    pub fn appending(module: &'m mut Module) -> Self {
        Self { is_arranged: false, ..Self::new(module) }
    }

    /// An id with the next free number. Messages call it by the name of `original`, if that is given.
    pub fn new_id(&mut self, original: Option<Id>) -> Id {
        let number = self.next_number.unwrap_or_else(|| self.module.bound());
        self.next_number = Some(number.saturating_add(1));
        self.module.add_id(IdNumber(number), original)
    }

    /// An instruction that stands nowhere and defines nothing yet, for a pass that sets the order itself.
    /// `terms` has every operand, the result included.
    pub fn create(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) -> Handle {
        terms::draft(self.module, opcode, terms).create(Origin::ImpliedBy(span))
    }

    /// Adds an instruction that stands outside functions.
    pub fn add(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) {
        let handle = self.create(opcode, span, terms);
        let anchor = match self.module.get(handle).home() {
            _ if !self.is_arranged => Anchor::End,
            Some(Placement::Global(section)) => Anchor::Section(section),
            _ => Anchor::Section(Section::Declarations),
        };
        self.place(anchor, handle);
    }

    /// Adds an `OpDecorate`. `decoration` has the decoration and its parameters.
    pub fn decorate(&mut self, target: Id, span: Span, decoration: &[Term<'_>]) {
        self.add(op::Decorate, span, &[&[target.into()], decoration].concat());
    }

    pub fn insert(&mut self, anchor: Anchor, opcode: Opcode, span: Span, terms: &[Term<'_>]) {
        let handle = self.create(opcode, span, terms);
        self.place(anchor, handle);
    }

    /// Puts an instruction at `anchor`. It must be new, or have been removed from where it stood.
    pub fn place(&mut self, anchor: Anchor, handle: Handle) {
        self.module.define_ahead(handle);
        self.edits.push(Edit { anchor, added: Some(handle) });
    }

    /// Removes instructions that the module had at the start.
    pub fn remove(&mut self, handles: &[Handle]) {
        for &handle in handles {
            self.edits.push(Edit { anchor: Anchor::InPlaceOf(handle), added: None });
        }
    }

    /// Brings the module's order, definitions and outline up to date. That costs nothing if there were no edits.
    pub fn finish(self) {
        if !self.edits.is_empty() || self.module.handle_count() > self.old_handles {
            self.module.set_order(order::edited(self.module, self.module.order(), &self.edits));
        }
    }

    /// Like [`Self::finish`], for a pass that has worked out a new order. No anchor may name an instruction.
    pub fn finish_with_order(self, order: &[Handle]) {
        self.module.set_order(order::edited(self.module, order, &self.edits));
    }
}
