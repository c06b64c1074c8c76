//! Refuses variables of two inputs that one entry point cannot have together, and that were too different to merge.
//!
//! This holds in every environment. With two of one built-in, each input would see only its own writes.

use foldhash::HashMap;

use super::external::{BuiltIns, ONE_EACH, held_type};
use crate::diagnostic::{Code, Log, Message};
use crate::id::Id;
use crate::module::analysis::{Decoration, Decorations, GlobalUses};
use crate::module::{Instruction, Section, Source};

pub(super) fn refuse(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let (decorations, mut global_uses) = (Decorations::of(module), GlobalUses::of_every_version(module));
    let mut built_ins = BuiltIns::new(module, &decorations);
    for entry_point in module.outline().section(module, Section::EntryPoints) {
        let used = entry_point.interface().chain(global_uses.omitted_by(entry_point).into_iter().flatten());
        let variables = Vec::from_iter(used.filter_map(|it| Some((it.id, module.definition(it.id)?))));
        let mut rivals = Rivals { source, entry_point, log };
        rivals.refuse_repeats(&mut built_ins, &variables);
        rivals.refuse_workgroup_blocks(&decorations, &variables);
    }
}

struct Rivals<'a> {
    source: Source<'a>,
    entry_point: Instruction<'a>,
    log: &'a mut Log,
}

impl Rivals<'_> {
    fn refuse_repeats(&mut self, built_ins: &mut BuiltIns<'_>, variables: &[(Id, Instruction<'_>)]) {
        let mut seen = HashMap::default();
        for &(id, variable) in variables {
            let Some(class) = variable.storage_class() else { continue };
            let built_ins = built_ins.of(id).filter_map(Decoration::enumerant);
            let mut names = built_ins.chain(ONE_EACH.contains(&class).then_some(class));
            names.any(|name| {
                self.report([variable, *seen.entry((class, name)).or_insert(variable)], &|| {
                    Message::new(format!(
                        "two inputs each have a variable for `{name}`, and an entry point uses both"
                    ))
                    .note("they would become one if they had the same type and decorations")
                    .help("declare the two alike, or pass the value as an argument")
                })
            });
        }
    }

    /// Blocks in `Workgroup` all lie in the same memory, and no other variable may be there with them.
    fn refuse_workgroup_blocks(
        &mut self,
        decorations: &Decorations<'_>,
        variables: &[(Id, Instruction<'_>)],
    ) {
        let module = self.source.module;
        let is_block = |id| held_type(module, id).is_some_and(|it| decorations.has(it, "Block"));
        let mut shared = variables.iter().filter(|(_, it)| it.storage_class() == Some("Workgroup"));
        let Some(&(block_id, block)) = shared.clone().find(|&&(id, _)| is_block(id)) else { return };
        let may_overlap = |id| is_block(id) && decorations.has(id, "Aliased");
        shared.any(|&(id, variable)| {
            !(may_overlap(id) && may_overlap(block_id))
                && self.report([variable, block], &|| {
                    Message::new("two inputs have variables in `Workgroup`, one of them a block, and an entry point uses both")
                        .note("beside such a block there can only be other blocks, which are `Aliased` and share its memory")
                })
        });
    }

    /// Returns whether the two come from different inputs. Otherwise linking is not the cause.
    fn report(&mut self, [later, first]: [Instruction<'_>; 2], message: &dyn Fn() -> Message) -> bool {
        let source = self.source;
        let are_rivals = source.file_of(later) != source.file_of(first);
        if are_rivals {
            self.log.error(Code::LINK_CLASH, later.span(), || {
                message()
                    .at(source.result_span(later))
                    .related(source.result_span(first), "the other variable")
                    .related(source.span(self.entry_point.place()), "the entry point")
            });
        }
        are_rivals
    }
}
