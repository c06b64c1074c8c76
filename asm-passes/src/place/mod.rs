//! Placement: sections, dependency order and merging. It serves arranging, splicing and shader blocks.
//!
//! A [`Plan`] lists the instructions in the order of the logical layout, without changing the module. Raw words are
//! placed as they are written. Separate passes store initializers, fit interfaces and add debug names and lines.

mod arrange;
mod debug_lines;
mod debug_names;
mod interfaces;
mod merge;
mod order;
mod raw_ids;
mod repeats;
mod variables;

pub use arrange::{arrange, merge_declarations, sort};
pub use debug_lines::{SourceLine, add_lines};
pub use debug_names::{LONGEST_COPIED, add_debug_names, add_names};
pub use interfaces::{complete_interfaces, drop_repeats_from_interfaces, fit_interfaces};
pub use merge::{Identities, Identity, Surroundings};
pub use raw_ids::refuse_raw_ids;
pub use variables::{ContinuedFunction, initializing_store, store_initializers};

use spirv_asm_core::compiled_once::sort_by_key;
use spirv_asm_core::diagnostic::Log;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{Handle, Instruction, Item, Module, Opening, Outline, Placement, Section, Source};

/// The section that each instruction goes to, or `None` for one that is dropped.
type Destinations = DenseMap<Handle, Option<Section>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placed {
    pub handle: Handle,
    pub section: Section,
}

/// The instructions of a module in the order of the logical layout.
#[derive(Clone)]
pub struct Plan {
    pub order: Vec<Placed>,
}

impl Plan {
    pub fn new(source: Source<'_>, log: &mut Log) -> Self {
        let module = source.module;
        let mut outline = Outline::of(module);
        let mut destinations = destinations(source, &outline);
        repeats::drop_repeats(source, &mut destinations, log);
        let mut sorted = order::sort_declarations(source, &outline, &mut destinations, log);
        keep_lines_with_their_subjects(module, &outline, &mut destinations);
        sorted.retain(|&handle| {
            !module.get(handle).opcode().is_line() || destinations[handle] == Some(Section::Declarations)
        });
        for function in outline.functions.values_mut() {
            variables::hoist(module, function);
        }

        let mut order = Vec::with_capacity(module.handle_count());
        // Taking each destination places an instruction once, at its first mention here.
        for handle in sorted.into_iter().chain(outline.order()) {
            let Some(section) = destinations[handle].take() else { continue };
            order.push(Placed { handle, section });
        }
        sort_by_key(&mut order, |placed| placed.section);
        Self { order }
    }

    fn handles(&self) -> Vec<Handle> {
        self.order.iter().map(|placed| placed.handle).collect()
    }
}

fn destinations(source: Source<'_>, outline: &Outline) -> Destinations {
    let module = source.module;
    let mut destinations = DenseMap::filled(module.handle_count(), None);
    for item in &outline.items {
        match *item {
            Item::Global(handle, section) => destinations[handle] = Some(section),
            Item::Function(index) => {
                let function = &outline.functions[index];
                for handle in function.handles() {
                    destinations[handle] = Some(function.section());
                }
            }
        }
    }
    for instruction in module.instructions() {
        let is_in_graph = destinations[instruction.handle] == Some(Section::Trailer);
        let may_move = instruction.home() == Some(Placement::Either) && !is_in_graph;
        if may_move && (is_declaration(instruction, outline) || is_at_top_of_part(source, instruction)) {
            destinations[instruction.handle] = Some(Section::Declarations);
        }
    }
    destinations
}

/// Whether it stands in a file that a fragment includes, and outside that file's functions.
pub fn is_at_top_of_part(source: Source<'_>, instruction: Instruction<'_>) -> bool {
    let module = source.module;
    let is_in_own_function = || {
        let function = module.outline().function_of(instruction.handle);
        let definition = function.and_then(|function| module.outline().functions[function].definition());
        definition
            .is_some_and(|definition| source.file_of(module.get(definition)) == source.file_of(instruction))
    };
    module.is_fragment() && source.file_of(instruction) > 0 && !is_in_own_function()
}

/// Whether an instruction that may stand in a function or among the declarations is meant for the latter.
fn is_declaration(instruction: Instruction<'_>, outline: &Outline) -> bool {
    let Some(function) = outline.function_of(instruction.handle) else { return true };
    let function = &outline.functions[function];
    let is_between_blocks = outline.block_of(instruction.handle).is_some_and(|block| {
        let continues_builders_block = function.opening == Opening::BeforeFragment && block.index() == 0;
        function.blocks[block].label.is_none() && !continues_builders_block && !function.has_unknown_opcode
    });
    instruction.is_global_debug_info() || instruction.opcode().is_undefined_value() && is_between_blocks
}

/// A line marker outside functions describes the next declaration or function, and so goes to the same section.
fn keep_lines_with_their_subjects(module: &Module, outline: &Outline, destinations: &mut Destinations) {
    // A marker that describes nothing stays at the end.
    let mut next_section = Section::Trailer;
    for item in outline.items.iter().rev() {
        match *item {
            Item::Function(function) => next_section = outline.functions[function].section(),
            // What moves out of a function, or is only implied, did not follow the marker.
            Item::Global(handle, _)
                if outline.function_of(handle).is_some() || module.get(handle).origin().is_implied() => {}
            Item::Global(handle, _) if module.get(handle).opcode().is_line() => {
                destinations[handle] = Some(next_section)
            }
            Item::Global(handle, _) => {
                let section = destinations[handle].filter(|&section| section >= Section::Declarations);
                next_section = section.unwrap_or(next_section);
            }
        }
    }
}
