//! Refuses variables of two inputs that one entry point cannot have together, and that were too different to merge.
//!
//! This holds in every environment. With two of one built-in, each input would see only its own writes.

use foldhash::HashMap;

use super::external::{BuiltIns, allows_one_variable, stored_type};
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::{Decoration, Enumerant, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Decorations, GlobalUses, Instruction, Section, Source};

pub(super) fn refuse(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let decorations = Decorations::of(module);
    let mut global_uses = GlobalUses::of_every_version(module);
    let mut built_ins = BuiltIns::new(module, &decorations);
    for entry_point in module.section(Section::EntryPoints) {
        let used = entry_point.interface().chain(global_uses.omitted_by(entry_point).unwrap_or_default());
        let variables =
            collect_vec(opaque!(used).filter_map(|used| Some((used.id, module.definition(used.id)?))));
        let mut conflicts = Conflicts { source, entry_point, variables: &variables, log };
        conflicts.refuse_repeats(&mut built_ins);
        conflicts.refuse_workgroup_blocks(&decorations);
    }
}

struct Conflicts<'a> {
    source: Source<'a>,
    entry_point: Instruction<'a>,
    variables: &'a [(Id, Instruction<'a>)],
    log: &'a mut Log,
}

impl Conflicts<'_> {
    fn refuse_repeats(&mut self, built_ins: &mut BuiltIns<'_>) {
        let mut seen = HashMap::default();
        for &(id, variable) in self.variables {
            let Some(class) = variable.storage_class() else { continue };
            for built_in in built_ins.of(id).map(Some).chain(allows_one_variable(class).then_some(None)) {
                let first = *seen.entry((class, built_in)).or_insert(variable);
                let message = || {
                    let name = built_in.map_or(class.name(), Enumerant::name);
                    Message::new(format!(
                        "two inputs each have a variable for `{name}`, and an entry point uses both"
                    ))
                    .note("they would become one if they had the same type and decorations")
                    .help("declare the two alike, or pass the value as an argument")
                };
                if self.report([variable, first], &message) {
                    break;
                }
            }
        }
    }

    /// Blocks in `Workgroup` all lie in the same memory, and no other variable may be there with them.
    fn refuse_workgroup_blocks(&mut self, decorations: &Decorations<'_>) {
        let module = self.source.module;
        let is_block =
            |id| stored_type(module, id).is_some_and(|stored| decorations.has(stored, Decoration::Block));
        let is_shared = |variable: Instruction<'_>| variable.storage_class() == Some(StorageClass::Workgroup);
        let mut shared = self.variables.iter().filter(|&&(_, variable)| is_shared(variable));
        let Some(&(block_id, block)) = shared.clone().find(|&&(id, _)| is_block(id)) else { return };
        let may_overlap = |id| is_block(id) && decorations.has(id, Decoration::Aliased);
        shared.any(|&(id, variable)| {
            !(may_overlap(id) && may_overlap(block_id))
                && self.report([variable, block], &|| {
                    Message::new("two inputs have variables in `Workgroup`, one of them a block, and an entry point uses both")
                        .note("beside such a block there can only be other blocks, which are `Aliased` and share its memory")
                })
        });
    }

    /// Reports two variables if they come from different inputs, and returns whether they do.
    /// Otherwise linking is not the cause.
    fn report(&mut self, [later, first]: [Instruction<'_>; 2], message: &dyn Fn() -> Message) -> bool {
        let source = self.source;
        let is_conflict = source.file_of(later) != source.file_of(first);
        if is_conflict {
            self.log.error(Code::LINK_CLASH, later.span(), || {
                message()
                    .at(source.result_span(later))
                    .related(source.result_span(first), "the other variable")
                    .related(source.span(self.entry_point.place()), "the entry point")
            });
        }
        is_conflict
    }
}
