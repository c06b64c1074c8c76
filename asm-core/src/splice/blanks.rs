//! Infers a fragment's `_` from the types that the builder has.

use foldhash::HashSet;
use rspirv::binary::Assemble;

use super::convert::opcode;
use super::held::Held;
use super::host::Host;
use crate::check::Target;
use crate::diagnostic::{Log, Span};
use crate::grammar::{Role, op};
use crate::id::{Id, IdNumber};
use crate::infer::{Text, infer_types};
use crate::module::{Module, Term};
use crate::parse::WrittenId;
use crate::place::Identity;
use crate::template::Template;

/// Gives the type of a value of the builder.
pub(super) type TypeOf<'a> = &'a mut dyn FnMut(IdNumber) -> Option<IdNumber>;

pub(super) fn infer(
    module: &mut Module,
    template: &Template,
    held: &mut Held,
    host: &Host<'_>,
    type_of: TypeOf<'_>,
    log: &mut Log,
) {
    let (mut operands, mut wanted) = (Vec::new(), Vec::new());
    for instruction in module.instructions() {
        if instruction.ids().any(|it| template.ids.written(it.id) == WrittenId::Blank) {
            operands.extend(instruction.id_arguments().map(|it| it.id));
        }
        let is_declaration = instruction.has_role(Role::Type);
        wanted.extend(
            instruction
                .used_ids()
                .filter(|it| is_declaration || Some(*it) == instruction.result_type())
                .map(|it| it.id),
        );
        wanted.extend(instruction.function_type().map(|it| it.id));
    }
    let mut outside = Vec::new();
    for &value in &operands {
        if let Some(type_number) = held.number(value).and_then(&mut *type_of) {
            outside.push((value, held.id(type_number, || module.add_id(type_number, None))));
        }
    }
    wanted.extend(operands.into_iter().chain(outside.iter().map(|&(_, type_id)| type_id)));
    copy_declarations(module, wanted, held, host);
    infer_types(
        module,
        Text { sources: &template.sources, ids: &template.ids },
        &outside,
        Target::default(),
        log,
    );
    held.identities.extend(module.ids().skip(held.identities.len()).map(Identity::Own));
}

/// Shows the rules the builder's types and plain constants among `wanted`, with their parts. They do not join the fragment.
fn copy_declarations(module: &mut Module, mut wanted: Vec<Id>, held: &mut Held, host: &Host<'_>) {
    let mut seen = HashSet::default();
    while let Some(id) = wanted.pop() {
        let number = held.number(id).filter(|_| module.first_definition(id).is_none() && seen.insert(id));
        let Some(declaration) = number.and_then(|number| host.any_declaration(number)) else { continue };
        let opcode = opcode(declaration);
        if !matches!(opcode, op::Constant | op::ConstantNull)
            && opcode.entry().is_none_or(|it| it.role != Role::Type)
        {
            continue;
        }
        let words = Vec::from_iter(declaration.operands.iter().map(Assemble::assemble));
        let mut part = |number| {
            let id = held.id(IdNumber(number), || module.add_id(IdNumber(number), None));
            wanted.push(id);
            Term::Id(id)
        };
        let mut terms =
            Vec::from_iter(declaration.result_type.map(&mut part).into_iter().chain([Term::Id(id)]));
        let operands = declaration.operands.iter().zip(&words);
        terms.extend(
            operands.map(|(operand, words)| operand.id_ref_any().map_or(Term::Words(words), &mut part)),
        );
        let handle = module.imply(opcode, Span::default(), &terms);
        module.define_ahead(handle);
    }
}
