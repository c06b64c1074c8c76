//! The capabilities and extensions that legalizing leaves out, because the grammar does not ask for them or offers a choice.

use foldhash::HashSet;

use super::accesses::{accesses, decorated_as, variables_of};
use super::{Declarer, descriptor_indexing};
use crate::binary::push_string;
use crate::check::Target;
use crate::compiled_once::opaque;
use crate::diagnostic::{Check, Log, Message, Span};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::{Features, Type};
use crate::module::{Instruction, Module, Section, Term};

pub(super) fn add(declarer: &mut Declarer<'_>, target: Target, log: &mut Log) {
    let (module, mut features) = (&*declarer.module, Features::of(declarer.module));
    let mut needed = Vec::from_iter(needed_by_drivers(module).chain(variable_pointers(module, &features)));
    if let Some(span) = lacks_linkage(module, &features).filter(|_| !target.is_vulkan()) {
        log.check_warning(Check::EntryPoint, span, || {
            Message::new("the module has no entry point, so it becomes a library")
                .help("add an `OpEntryPoint`, or `OpCapability Linkage` if it is one")
        });
        needed.push(("Linkage", span));
    }
    for (name, span) in needed {
        if let Some(capability) =
            kind::Capability.by_name(name.as_bytes()).filter(|it| !features.includes(it))
        {
            features.add_capability(capability);
            declarer.add(op::Capability, span, &[Term::Name(name)]);
        }
    }
    add_extensions(declarer, features);
}

/// The capabilities that the specifications require and `spirv-val` does not, each with the code that needs it.
pub(crate) fn needed_by_drivers(module: &Module) -> impl Iterator<Item = (&'static str, Span)> {
    distances(module).chain(descriptor_indexing::needed(module))
}

/// Each of AMD's instruction sets has the name of its extension.
fn add_extensions(declarer: &mut Declarer<'_>, mut features: Features) {
    let imports = declarer.module.outline().section(declarer.module, Section::Imports);
    let names = imports.filter_map(|it| Some((declarer.module.set(it.result()?)?.name(), it.span())));
    for (name, span) in Vec::from_iter(names) {
        if name.starts_with("SPV_AMD_") && !features.has_extension(name) {
            features.add_extension(name);
            let mut words = Vec::new();
            push_string(&mut words, name.as_bytes());
            declarer.add(op::Extension, span, &[Term::Words(&words)]);
        }
    }
}

/// A block may list these built-ins unused, so only an access counts.
fn distances(module: &Module) -> impl Iterator<Item = (&'static str, Span)> {
    opaque!(["ClipDistance", "CullDistance"].into_iter().filter_map(|name| {
        let members: HashSet<_> =
            decorated_as(module, name).filter_map(|(id, member)| Some((id, member?.into()))).collect();
        let chains = module
            .instructions()
            .filter(|it| matches!(it.opcode(), op::AccessChain | op::InBoundsAccessChain));
        let mut to_members = chains.filter(|&it| {
            !members.is_empty() && member_reached(module, it).is_some_and(|it| members.contains(&it))
        });
        let uses =
            accesses(module, variables_of(module, name)).into_values().flatten().map(|it| it.instruction);
        Some((name, uses.chain(to_members.next()).map(Instruction::span).min_by_key(|span| span.start)?))
    }))
}

/// The block and its member that a chain leads into, through any array of vertices.
fn member_reached(module: &Module, chain: Instruction<'_>) -> Option<(Id, u64)> {
    let mut operands = chain.id_arguments().map(|it| it.id);
    let Type::Pointer { pointee, .. } = module.as_type(module.type_of(operands.next()?)?)? else {
        return None;
    };
    match module.as_type(pointee?)? {
        Type::Array { element, .. } => Some((element, module.constant_bits(operands.nth(1)?)?)),
        _ => Some((pointee?, module.constant_bits(operands.next()?)?)),
    }
}

/// What lets the code treat logical pointers as values. The weaker capability keeps each within one buffer, which
/// only the author can promise of a pointer that is chosen, stored or returned.
fn variable_pointers(module: &Module, features: &Features) -> Option<(&'static str, Span)> {
    matches!(module.addressing_model()?, "Logical" | "PhysicalStorageBuffer64").then_some(())?;
    let pointer = |type_id: Id| match module.as_type(type_id)? {
        Type::Pointer { storage_class, pointee } => Some((storage_class, pointee)),
        _ => None,
    };
    let class_of = |value: Id| Some(pointer(module.type_of(value)?)?.0);
    let is_whole = |value| {
        module
            .definition(value)
            .is_some_and(|it| it.opcode().is_variable() || it.opcode() == op::FunctionParameter)
    };
    let (has_weaker, mut weaker) = (features.has_capability("VariablePointersStorageBuffer"), None);
    for instruction in module.instructions() {
        let result = || Some(pointer(instruction.result_type()?.id)?.0);
        let operands = || instruction.id_arguments().map(|it| it.id);
        let classes = match instruction.opcode() {
            op::Phi | op::Select | op::Load | op::PtrAccessChain | op::ConstantNull => {
                Vec::from_iter(result())
            }
            op::PtrEqual | op::PtrNotEqual | op::PtrDiff | op::ReturnValue => {
                operands().filter_map(class_of).collect()
            }
            op::Variable => {
                Vec::from_iter(instruction.result_type().and_then(|it| Some(pointer(pointer(it.id)?.1?)?.0)))
            }
            op::FunctionCall => {
                let arguments = operands()
                    .skip(1)
                    .filter_map(|it| class_of(it).filter(|&class| class != "Workgroup" || !is_whole(it)));
                arguments.collect()
            }
            _ => continue,
        };
        let may_choose =
            matches!(instruction.opcode(), op::Phi | op::Select | op::Load | op::Variable | op::ReturnValue);
        if classes.contains(&"Workgroup") || classes.contains(&"StorageBuffer") && may_choose && !has_weaker {
            return Some(("VariablePointers", instruction.span()));
        }
        weaker = weaker.or(classes.contains(&"StorageBuffer").then(|| instruction.span()));
    }
    Some(("VariablePointersStorageBuffer", weaker?))
}

/// The start of a module that has no entry point, and nothing that would make it a library.
fn lacks_linkage(module: &Module, features: &Features) -> Option<Span> {
    let outline = module.outline();
    let may_have_entry_point =
        outline.section(module, Section::EntryPoints).next().is_some() || outline.has_unknown_opcode;
    let links =
        outline.section(module, Section::Annotations).any(|it| it.enumerant(&kind::LinkageType).is_some());
    let start = module.instructions().map(Instruction::span).min_by_key(|span| span.start);
    start.filter(|_| !may_have_entry_point && !links && !features.has_capability("Linkage"))
}
