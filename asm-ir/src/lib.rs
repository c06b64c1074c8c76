//! The SPIR-V module that every check and pass works on, and the facts that follow from it.
//!
//! What belongs here is what more than one later crate must agree on: the module and its builder, the analyses, types with their
//! rules and layouts, the values of constants, and its interface. Nothing here judges a module or decides how to change one.

#![allow(missing_docs)]

mod analysis;
mod builder;
mod constants;
mod layout;
mod module;
pub mod reflect;
mod symbolic;
mod target;
mod typing;

pub use analysis::{
    AppliedDecoration, Assignments, CallGraph, Construct, ConstructKind, Constructs, ControlFlow, DebugNames,
    DecorationIndex, Decorations, Dominators, Features, Frontiers, GlobalUses, Image, Loops, Merge,
    NarrowTypes, Point, Reach, Reached, Reaching, Stages, TooCostly, Type, Unmet, Uses, entry_points,
    find_unmet, interface_must_list, listed_since, lists_every_global,
};
pub use builder::{Anchor, Builder, NewType, Term};
pub use constants::{Constants, Specialization, operate};
pub use layout::{
    Footprint, LayoutRules, MATRIX_ARRAY_DEPTH, MAX_DEPTH, MatrixLayout, MemberLayout, TypeLayouts,
};
pub use module::{
    Assumed, Block, BlockIndex, Decorated, Draft, Function, FunctionIndex, Handle, IdOperand, Input,
    Instruction, Item, Module, Number, Opening, OperandValue, Origin, Outline, Part, Place, Placement,
    ReadFrom, Section, Source,
};
pub use symbolic::{Argument, Assertion, Assertions, Decision, Explorer, Operator, Step, Value};
pub use target::{BlockLayout, Target};
pub use typing::{
    BadIndex, BuiltInRule, BuiltInType, Classes, Constraint, Derived, Expected, IndexFault, Meaning,
    NumberSet, Numbers, Pointee, Rule, Site, Slot, Storage, TypeTable, Types, image_operands,
};
