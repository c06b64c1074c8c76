//! The type of each value in a builder, by its id.

use foldhash::HashMap;
use rspirv::dr::{Builder, Instruction};
use rspirv::spirv::Word;

use super::callers::Callers;

/// The types of a builder's values. The table is filled only when asked, so that a splice pays nothing for it.
#[derive(Default)]
pub(super) struct ValueTypes {
    by_value: HashMap<Word, Word>,
    /// How many of the spliced instructions have been read.
    read: usize,
    /// Whether every value of the builder is in the table or among the unread spliced instructions.
    pub is_complete: bool,
}

impl ValueTypes {
    /// Forgets everything, for a module that may change in any way.
    pub fn reset(&mut self, callers: &Callers) {
        *self = Self { read: callers.len(), ..Self::default() };
    }

    pub fn get(&mut self, value: Word, builder: &Builder, callers: &Callers) -> Option<Word> {
        self.extend(callers.typed_results(self.read));
        self.read = callers.len();
        if !self.is_complete && !self.by_value.contains_key(&value) {
            // What the builder has just made is found without reading the module.
            self.extend(newest(builder).filter_map(typed_result));
            if !self.by_value.contains_key(&value) {
                self.extend(builder.module_ref().all_inst_iter().filter_map(typed_result));
                self.is_complete = true;
            }
        }
        self.by_value.get(&value).copied()
    }

    /// A value keeps its first type, since a later one is a mistake.
    fn extend(&mut self, typed: impl Iterator<Item = (Word, Word)>) {
        for (value, type_id) in typed {
            self.by_value.entry(value).or_insert(type_id);
        }
    }
}

fn typed_result(instruction: &Instruction) -> Option<(Word, Word)> {
    instruction.result_id.zip(instruction.result_type)
}

/// The last declaration, and the last instruction of the selected block.
fn newest(builder: &Builder) -> impl Iterator<Item = &Instruction> {
    let module = builder.module_ref();
    let selected = builder.selected_function().zip(builder.selected_block());
    let block = selected.and_then(|(function, block)| module.functions.get(function)?.blocks.get(block));
    module.types_global_values.last().into_iter().chain(block.and_then(|block| block.instructions.last()))
}
