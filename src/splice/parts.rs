//! Splices each included file once. Later fragments that include it get the ids of that first time.

use foldhash::{HashMap, HashSet};

use super::id_map::IdMap;
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::Role;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{IdOperand, Instruction, Module, Placement};
use spirv_asm_passes::place::{Identities, Identity};

/// For the text of each file that has been spliced, what each name in it came to mean.
#[derive(Default)]
pub(super) struct SplicedParts(HashMap<Vec<u8>, HashMap<Vec<u8>, Meaning>>);

#[derive(Clone, Copy)]
struct Meaning {
    number: IdNumber,
    /// Whether some file defined the name, and did not leave it to be spelled.
    is_written: bool,
}

/// A file that a template includes.
pub(super) struct Part {
    span: Span,
    /// The ids that it defines or decorates, and that other files may name.
    shared: Vec<Id>,
    /// The first mention of each id in it that other files may name.
    mentions: Vec<IdOperand>,
}

pub(super) fn parts_of(template: &Template) -> Vec<Part> {
    let Template { sources, module, .. } = template;
    let new_part = |span| Part { span, shared: Vec::new(), mentions: Vec::new() };
    let mut parts = Vec::from_iter(sources.file_spans().skip(1).map(new_part));
    let mut seen = HashSet::default();
    for written in module.instructions().filter(|instruction| !instruction.origin().is_implied()) {
        let Some(position) = sources.split(written.span()).0.checked_sub(1) else { continue };
        let part = &mut parts[position];
        let decorated =
            written.target().filter(|_| written.has_role(Role::Annotation)).map(|target| target.id);
        // What is decorated merges with nothing, so a spelled name would be a new type each time.
        let spelled =
            decorated.filter(|&id| module.first_definition(id).is_some_and(|own| own.origin().is_implied()));
        part.shared.extend(written.result().or(spelled).filter(|&id| template.name(id).is_some()));
        let named = written.ids().filter(|mention| template.name(mention.id).is_some());
        part.mentions.extend(named.filter(|mention| seen.insert((position, mention.id))));
    }
    parts
}

fn is_written(template: &Template, id: Id) -> bool {
    template.module.first_definition(id).is_some_and(|definition| !definition.origin().is_implied())
}

impl SplicedParts {
    /// Takes what the builder has already out of a copy of the template.
    pub fn remove_known(&self, parts: &[Part], template: &Template, module: &mut Module, id_map: &mut IdMap) {
        let mut is_known_file = vec![false; 1 + parts.len()];
        let mut is_known = DenseMap::filled(module.id_count(), false);
        for (part, is_known_file) in parts.iter().zip(&mut is_known_file[1..]) {
            let Some(meanings) = self.0.get(template.text(part.span)) else { continue };
            *is_known_file = true;
            for &id in &part.shared {
                let Some(&Meaning { number, .. }) = template.name(id).and_then(|name| meanings.get(name))
                else {
                    continue;
                };
                is_known[id] = true;
                id_map.identities[id] = Identity::External(number);
                id_map.ids.entry(number).or_insert(id);
            }
        }
        let stays = |instruction: &Instruction<'_>| {
            // The fragment itself may use a declaration that a name in the file has called for.
            let is_shared =
                instruction.origin().is_implied() && matches!(instruction.home(), Some(Placement::Global(_)));
            let is_in_known_file = is_known_file[template.sources.split(instruction.span()).0];
            (is_shared || !is_in_known_file) && instruction.result().is_none_or(|id| !is_known[id])
        };
        module.set_order(module.instructions().filter(stays).map(|instruction| instruction.handle).collect());
    }

    /// Reports each name in a known file that would now mean something else. Call it after merging.
    pub fn refuse_changes(
        &self,
        parts: &[Part],
        template: &Template,
        identities: &Identities,
        log: &mut Log,
    ) {
        let source = template.source();
        for part in parts {
            let Some(meanings) = self.0.get(template.text(part.span)) else { continue };
            for &IdOperand { id, place, .. } in &part.mentions {
                let Some(earlier) = template.name(id).and_then(|name| meanings.get(name)) else { continue };
                let is_spelled = !earlier.is_written && !is_written(template, id);
                if !is_spelled && super::number_of(identities, id) != Some(earlier.number) {
                    source.error(Code::SPLICE, place, log, |_| {
                        Message::new(format!("{} meant something else when this file was first spliced", source.name(id)))
                            .note("a file is spliced only once")
                            .help("define the name in this file or in one that it includes, or pass it as a parameter")
                    });
                }
            }
        }
    }

    /// Call after a splice.
    pub fn record(&mut self, parts: &[Part], template: &Template, identities: &Identities) {
        for Part { span, mentions, .. } in parts {
            if !self.0.contains_key(template.text(*span)) {
                let entry = |&IdOperand { id, .. }: &IdOperand| {
                    let number = super::number_of(identities, id)?;
                    Some((
                        template.name(id)?.into(),
                        Meaning { number, is_written: is_written(template, id) },
                    ))
                };
                self.0.insert(template.text(*span).into(), mentions.iter().filter_map(entry).collect());
            }
        }
    }
}
