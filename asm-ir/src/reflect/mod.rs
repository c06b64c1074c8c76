//! A module's interface: what the host gives it, and what each entry point uses.
//!
//! [`Interface::of`] is the one source for `spirv_asm::reflect`, typed modules, `spvasm info` and running. It takes any module, checked or
//! not. What it cannot work out it does not guess: it leaves that out and lists a [`Problem`].
//!
//! | Module | Holds |
//! |---|---|
//! | `interface`, `shape` | The results |
//! | `facts`, `constant_uses`, `shapes` | The analyses behind them, and the layout of each type |
//! | `resources`, `entry_points`, `arguments` | The module's variables and constants; each entry point; a kernel's parameters |
//! | `stage_variables`, `functions` | Inputs and outputs; the call tree |
//! | `excerpt` | The part of a binary that the interface depends on, which is quicker to decode |
//! | `features`, `requirements` | What a Vulkan device needs for the instructions; and for each capability and extension |

mod arguments;
mod constant_uses;
mod entry_points;
mod excerpt;
mod facts;
mod features;
mod functions;
#[warn(missing_docs)]
mod interface;
pub mod requirements;
mod resources;
#[warn(missing_docs)]
mod shape;
mod shapes;
mod stage_variables;

use std::sync::Arc;

pub use entry_points::size_operands;
pub use excerpt::excerpt;
pub use facts::Facts;
pub use features::{entry_point_features, module_features, relaxed_layout_feature};
pub use functions::functions;
pub use interface::{
    Argument, Binding, Block, DeviceFeature, EntryPoint, Function, ImageType, Passing, Pointee, SpecConstant,
    StageVariable,
};
pub use shape::{Form, List, ListKind, Member, Shape, Tail};
pub use shapes::{Obstacle, Shapes};
pub use stage_variables::{StageVariables, stage_variables};

use crate::layout::LayoutRules;
use crate::module::{Handle, Section};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::id::Id;

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub entry_points: Vec<EntryPoint>,
    /// By set and binding.
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<Block>,
    pub shader_records: Vec<Block>,
    pub pointees: Vec<Pointee>,
    pub spec_constants: Vec<SpecConstant>,
    /// What is left out of the above.
    pub problems: Vec<Problem>,
}

/// Something that cannot be worked out.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The variable, parameter, type or entry point's function that it is about.
    pub subject: Id,
    pub span: Span,
    pub text: String,
}

/// The interface so far.
struct Reflector<'f> {
    facts: &'f Facts<'f>,
    shapes: Shapes<'f>,
    interface: Interface,
}

impl Interface {
    /// With `only`, the module counts as having just that `OpEntryPoint`. It fails if what an entry point uses is not known.
    pub fn of<'f>(facts: &'f Facts<'f>, only: Option<Handle>) -> Result<Self, Problem> {
        let shapes = Shapes::new(facts, LayoutRules::Decorated);
        let mut reflector = Reflector { facts, shapes, interface: Self::default() };
        reflector.add_resources()?;
        let declarations = facts.module.section(Section::EntryPoints);
        reflector.add_entry_points(
            &mut declarations.filter(|entry| only.is_none_or(|only| entry.handle == only)),
        )?;
        Ok(reflector.interface)
    }
}

impl Reflector<'_> {
    /// The shape of `subject`, or else a problem that says why it has none.
    fn or_problem(&mut self, subject: Id, shape: Result<Arc<Shape>, Obstacle>) -> Option<Arc<Shape>> {
        let report = |obstacle| self.leave_out(subject, &format!("cannot be laid out: it holds {obstacle}"));
        shape.map_err(report).ok()
    }

    fn leave_out(&mut self, subject: Id, predicate: &str) {
        let problem = self.facts.problem(subject, predicate);
        self.facts.count_copied(problem.text.len() / 16);
        self.interface.problems.push(problem);
    }
}
