//! Infers a fragment's `_` from the types that the builder has.

use foldhash::HashSet;
use rspirv::binary::Assemble;

use super::convert::opcode;
use super::host::Host;
use super::id_map::IdMap;
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Log, Span};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::parse::WrittenId;
use spirv_asm_ir::{Builder, Module, Target, Term};
use spirv_asm_passes::infer::{Text, infer_types};
use spirv_asm_passes::place::Identity;

/// Gives the type of a value of the builder.
pub(super) type TypeOf<'a> = &'a mut dyn FnMut(IdNumber) -> Option<IdNumber>;

pub(super) fn infer(
    module: &mut Module,
    template: &Template,
    id_map: &mut IdMap,
    host: &Host<'_>,
    type_of: TypeOf<'_>,
    log: &mut Log,
) {
    let mut operands = Vec::new();
    let mut wanted = Vec::new();
    for instruction in module.instructions() {
        if instruction.ids().any(|used| template.ids.written(used.id) == WrittenId::Blank) {
            operands.extend(instruction.id_arguments().map(|used| used.id));
        }
        if instruction.has_role(Role::Type) {
            wanted.extend(instruction.used_ids().map(|used| used.id));
        } else {
            wanted.extend(instruction.result_type().map(|result_type| result_type.id));
        }
        wanted.extend(instruction.function_type().map(|signature| signature.id));
    }
    let mut outside = Vec::new();
    for &value in &operands {
        if let Some(type_number) = id_map.number(value).and_then(&mut *type_of) {
            outside.push((value, id_map.id(type_number, || module.add_id(type_number, None))));
        }
    }
    wanted.extend(operands.into_iter().chain(outside.iter().map(|&(_, type_id)| type_id)));
    let mut builder = Builder::appending(module);
    copy_declarations(&mut builder, wanted, id_map, host);
    let text = Text { sources: &template.sources, ids: &template.ids };
    infer_types(&mut builder, text, &outside, Target::default(), log);
    builder.finish();
    id_map.identities.extend(module.ids().skip(id_map.identities.len()).map(Identity::Own));
}

/// Defines copies of the host's types and plain constants among `wanted`, and of their parts, for the type rules
/// to read. The copies stay out of the module's order, so they are not spliced.
fn copy_declarations(builder: &mut Builder<'_>, mut wanted: Vec<Id>, id_map: &mut IdMap, host: &Host<'_>) {
    let mut seen = HashSet::default();
    while let Some(id) = wanted.pop() {
        let module = &mut *builder.module;
        let number = id_map.number(id).filter(|_| module.first_definition(id).is_none() && seen.insert(id));
        let Some(declaration) = number.and_then(|number| host.any_declaration(number)) else { continue };
        let opcode = opcode(declaration);
        let is_type = opcode.entry().is_some_and(|entry| entry.role == Role::Type);
        if !is_type && !matches!(opcode, op::Constant | op::ConstantNull) {
            continue;
        }
        let words = Vec::from_iter(declaration.operands.iter().map(Assemble::assemble));
        let mut part = |number| {
            let id = id_map.id(IdNumber(number), || module.add_id(IdNumber(number), None));
            wanted.push(id);
            Term::Id(id)
        };
        let mut terms = Vec::from_iter(declaration.result_type.map(&mut part));
        terms.push(Term::Id(id));
        for (operand, words) in declaration.operands.iter().zip(&words) {
            terms.push(operand.id_ref_any().map_or(Term::Words(words), &mut part));
        }
        let handle = builder.create(opcode, Span::default(), &terms);
        builder.module.define_ahead(handle);
    }
}
