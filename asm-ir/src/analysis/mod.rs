//! Analyses of a module: control flow, dominance, loops and constructs; assignments and uses of ids; calls and entry
//! points; types; names and decorations; and the capabilities that are declared or missing.
//!
//! Each takes about linear time and does not recurse, so no depth of nesting overflows the stack.
//! On broken input each returns as much as is known.

mod assignments;
mod call_graph;
mod constructs;
mod control_flow;
mod debug_names;
mod decorations;
mod dominators;
mod features;
mod interface;
mod loops;
mod reaching;
mod requirements;
mod stages;
#[cfg(test)]
pub(crate) mod tests;
mod types;
mod uses;

pub use assignments::{Assignments, Point};
pub use call_graph::CallGraph;
pub use constructs::{Construct, ConstructKind, Constructs, Merge};
pub use control_flow::ControlFlow;
pub use debug_names::DebugNames;
pub use decorations::{AppliedDecoration, DecorationIndex, Decorations};
pub use dominators::Dominators;
pub use features::Features;
pub use interface::{GlobalUses, Reached, interface_must_list, listed_since, lists_every_global};
pub use loops::Loops;
pub use reaching::{Frontiers, Reach, Reaching, TooCostly};
pub use requirements::{NarrowTypes, Unmet, find_unmet};
pub use stages::{Stages, entry_points};
pub use types::{Image, Type};
pub use uses::Uses;
