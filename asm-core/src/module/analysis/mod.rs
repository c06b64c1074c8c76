//! What can be asked of a module. Each analysis is written once, takes about linear time, and uses no
//! recursion, so no depth of nesting overflows the stack. On broken input each says as much as is known.

mod assignments;
mod call_graph;
mod constructs;
mod control_flow;
mod decorations;
mod dominators;
mod features;
mod interface;
mod loops;
mod reaching;
mod requirements;
mod stages;
#[cfg(test)]
mod tests;
mod type_layout;
mod types;
mod uses;

pub(crate) use assignments::{Assignments, Point};
pub(crate) use call_graph::CallGraph;
pub(crate) use constructs::{Construct, ConstructKind, Constructs, Merge};
pub(crate) use control_flow::ControlFlow;
pub(crate) use decorations::{Application, Decoration, Decorations};
pub(crate) use dominators::Dominators;
pub(crate) use features::Features;
pub(crate) use interface::{GlobalUses, interface_must_list, listed_since, lists_every_global};
pub(crate) use loops::Loops;
pub(crate) use reaching::{Frontiers, Reach, Reaching, TooCostly};
pub(crate) use requirements::{NarrowTypes, Unmet, find_unmet};
pub(crate) use stages::{Stages, entry_points};
#[cfg(feature = "run")]
pub(crate) use type_layout::round_up;
pub(crate) use type_layout::{Footprint, LayoutRules, MATRIX_ARRAY_DEPTH, MemberLayout, TypeLayouts};
pub(crate) use types::{Image, Type};
pub(crate) use uses::Uses;
