//! What can be asked of a module. Each analysis is written once, takes about linear time, and uses no
//! recursion, so no depth of nesting overflows the stack. On broken input each says as much as is known.

mod call_graph;
mod control_flow;
mod decorations;
#[cfg_attr(not(test), expect(dead_code, reason = "no check or pass asks about dominance yet"))]
mod dominators;
mod features;
mod interface;
#[cfg_attr(not(test), expect(dead_code, reason = "no check or pass asks about loops yet"))]
mod loops;
#[cfg(test)]
mod tests;
#[cfg_attr(not(test), expect(dead_code, reason = "no check or pass asks about offsets yet"))]
mod type_layout;
mod types;
mod uses;

pub(crate) use control_flow::ControlFlow;
pub(crate) use decorations::{Application, Decorations};
pub(crate) use features::Features;
pub(crate) use interface::{GlobalUses, interface_must_list, listed_since, lists_every_global};
pub(crate) use types::Type;
pub(crate) use uses::Uses;
