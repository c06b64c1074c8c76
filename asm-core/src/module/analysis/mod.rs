//! What can be asked of a module. Each analysis is written once, takes about linear time, and uses no
//! recursion, so no depth of nesting overflows the stack. On broken input each says as much as is known.

mod call_graph;
mod constructs;
mod control_flow;
mod decorations;
mod dominators;
mod features;
mod interface;
#[cfg_attr(not(test), expect(dead_code, reason = "no check or pass asks about loops yet"))]
mod loops;
#[cfg(test)]
mod tests;
mod type_layout;
mod types;
mod uses;

pub(crate) use call_graph::CallGraph;
pub(crate) use constructs::{Construct, ConstructKind, Constructs, Merge};
pub(crate) use control_flow::ControlFlow;
pub(crate) use decorations::{Application, Decoration, Decorations};
pub(crate) use dominators::Dominators;
pub(crate) use features::Features;
pub(crate) use interface::{GlobalUses, interface_must_list, listed_since, lists_every_global};
pub(crate) use type_layout::{LayoutRules, MemberLayout, TypeLayouts};
pub(crate) use types::{Image, Type};
pub(crate) use uses::Uses;
