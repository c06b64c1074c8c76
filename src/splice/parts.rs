//! Splices each included file once. Later fragments that include it get the ids of that first time.

use foldhash::HashMap;

use super::id_map::IdMap;
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::Role;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Instruction, Module, Placement};
use spirv_asm_passes::place::{Identities, Identity};

/// For the text of each file that has been spliced, the id of each name that it shares.
#[derive(Default)]
pub(super) struct SplicedParts(HashMap<Vec<u8>, HashMap<Vec<u8>, IdNumber>>);

/// The files that a template includes.
pub(super) struct Part {
    span: Span,
    /// The ids that it defines or decorates, and that other files may name.
    shared: Vec<Id>,
}

pub(super) fn parts_of(template: &Template) -> Vec<Part> {
    let Template { sources, module, .. } = template;
    let mut parts =
        Vec::from_iter(sources.file_spans().skip(1).map(|span| Part { span, shared: Vec::new() }));
    for written in module.instructions().filter(|instruction| !instruction.origin().is_implied()) {
        let Some(position) = sources.split(written.span()).0.checked_sub(1) else { continue };
        let decorated =
            written.target().filter(|_| written.has_role(Role::Annotation)).map(|target| target.id);
        // What is decorated merges with nothing, so a spelled name would be a new type each time.
        let spelled =
            decorated.filter(|&id| module.first_definition(id).is_some_and(|own| own.origin().is_implied()));
        parts[position].shared.extend(written.result().or(spelled).filter(|&id| template.name(id).is_some()));
    }
    parts
}

impl SplicedParts {
    /// Takes what the builder has already out of a copy of the template.
    pub fn remove_known(&self, parts: &[Part], template: &Template, module: &mut Module, id_map: &mut IdMap) {
        let mut is_known_file = vec![false; 1 + parts.len()];
        let mut is_known = DenseMap::filled(module.id_count(), false);
        for (part, is_known_file) in parts.iter().zip(&mut is_known_file[1..]) {
            let Some(numbers) = self.0.get(template.text(part.span)) else { continue };
            *is_known_file = true;
            for &id in &part.shared {
                let Some(&number) = template.name(id).and_then(|name| numbers.get(name)) else { continue };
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

    /// Call after a splice.
    pub fn record(&mut self, parts: &[Part], template: &Template, identities: &Identities) {
        for Part { span, shared } in parts {
            if !self.0.contains_key(template.text(*span)) {
                let entry = |&id: &Id| Some((template.name(id)?.into(), super::number_of(identities, id)?));
                self.0.insert(template.text(*span).into(), shared.iter().filter_map(entry).collect());
            }
        }
    }
}
