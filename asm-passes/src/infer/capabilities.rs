//! The capabilities and extensions that legalizing leaves out, because the grammar does not ask for them or offers a choice.

use foldhash::HashSet;

use super::accesses::{built_in_accesses, decorated_as};
use super::descriptor_indexing;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Log, Message, Span};
use spirv_asm_core::grammar::AddressingModel::{Logical, PhysicalStorageBuffer64};
use spirv_asm_core::grammar::StorageClass::{StorageBuffer, Workgroup};
use spirv_asm_core::grammar::{BuiltIn, Capability, Enumerant, LinkageType, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Builder, Features, Instruction, Module, Section, Target, Term, Type, terms};

pub(super) fn add(builder: &mut Builder<'_>, target: Target, log: &mut Log) {
    let module = &*builder.module;
    let mut features = Features::of(builder.module);
    let mut needed = needed_by_drivers(module);
    needed.extend(variable_pointers(module, &features));
    if let Some(span) = lacks_linkage(module, &features).filter(|_| !target.is_vulkan()) {
        log.check_warning(Check::EntryPoint, span, || {
            Message::new("the module has no entry point, so it becomes a library")
                .help("add an `OpEntryPoint`, or `OpCapability Linkage` if it is one")
        });
        needed.push((Capability::Linkage, span));
    }
    for (capability, span) in needed {
        if !features.has_capability(capability) {
            features.add_capability(capability.entry());
            builder.add(op::Capability, span, terms![capability]);
        }
    }
    add_extensions(builder, features);
}

/// The capabilities that the specifications require and `spirv-val` does not, each with the code that needs it.
pub fn needed_by_drivers(module: &Module) -> Vec<(Capability, Span)> {
    let mut needed = Vec::new();
    needed.extend(first_access(module, BuiltIn::ClipDistance).map(|span| (Capability::ClipDistance, span)));
    needed.extend(first_access(module, BuiltIn::CullDistance).map(|span| (Capability::CullDistance, span)));
    needed.append(&mut descriptor_indexing::needed(module));
    needed
}

/// Each of AMD's instruction sets has the name of its extension.
fn add_extensions(builder: &mut Builder<'_>, mut features: Features) {
    let imports = builder.module.section(Section::Imports);
    let names =
        imports.filter_map(|import| Some((builder.module.set(import.result()?)?.name(), import.span())));
    for (name, span) in collect_vec(names) {
        if name.starts_with("SPV_AMD_") && !features.has_extension(name) {
            features.add_extension(name);
            builder.add(op::Extension, span, &[Term::String(name.as_bytes())]);
        }
    }
}

/// Where the code first accesses a built-in. A block may list one unused, which needs no capability.
fn first_access(module: &Module, built_in: BuiltIn) -> Option<Span> {
    let members = HashSet::from_iter(
        decorated_as(module, built_in).iter().filter_map(|&(id, member)| Some((id, member?))),
    );
    let to_member = module.instructions().find(|&chain| {
        !members.is_empty()
            && matches!(chain.opcode(), op::AccessChain | op::InBoundsAccessChain)
            && member_reached(module, chain).is_some_and(|member| members.contains(&member))
    });
    let mut uses =
        collect_vec(built_in_accesses(module, built_in).iter().map(|(_, access)| access.instruction));
    uses.extend(to_member);
    uses.iter().map(|user| user.span()).min_by_key(|span| span.start)
}

/// The block and its member that a chain leads into, through any array of vertices.
fn member_reached(module: &Module, chain: Instruction<'_>) -> Option<(Id, u32)> {
    let mut operands = chain.id_arguments().map(|operand| operand.id);
    let pointee = module.as_pointer(module.type_of(operands.next()?)?)?.1?;
    let (block, index) = match module.as_type(pointee)? {
        Type::Array { element, .. } => (element, operands.nth(1)?),
        _ => (pointee, operands.next()?),
    };
    Some((block, module.constant_bits(index)?.try_into().ok()?))
}

/// The capability that lets the code treat logical pointers as values. `VariablePointersStorageBuffer` keeps each
/// within one buffer, which only the author can promise of a pointer that is chosen, stored or returned.
fn variable_pointers(module: &Module, features: &Features) -> Option<(Capability, Span)> {
    if !matches!(module.addressing_model()?, Logical | PhysicalStorageBuffer64) {
        return None;
    }
    let pointer = |type_id| module.as_pointer(type_id);
    let class_of = |value: Id| Some(pointer(module.type_of(value)?)?.0);
    let is_whole = |value| {
        let opcode = module.definition(value).map(Instruction::opcode);
        opcode.is_some_and(|opcode| opcode.is_variable() || opcode == op::FunctionParameter)
    };
    let class_of_argument = |id| class_of(id).filter(|&class| class != Workgroup || !is_whole(id));
    let has_weaker = features.has_capability(Capability::VariablePointersStorageBuffer);
    let mut weaker = None;
    for instruction in module.instructions() {
        let result = || pointer(instruction.result_type()?.id);
        let operands = || instruction.id_arguments().map(|operand| operand.id);
        let classes = match instruction.opcode() {
            op::Phi | op::Select | op::Load | op::PtrAccessChain | op::ConstantNull => {
                collect_vec(result().map(|(class, _)| class))
            }
            op::PtrEqual | op::PtrNotEqual | op::PtrDiff | op::ReturnValue => {
                collect_vec(operands().filter_map(class_of))
            }
            op::Variable => collect_vec(result().and_then(|(_, pointee)| Some(pointer(pointee?)?.0))),
            op::FunctionCall => collect_vec(operands().skip(1).filter_map(class_of_argument)),
            _ => continue,
        };
        let may_choose =
            matches!(instruction.opcode(), op::Phi | op::Select | op::Load | op::Variable | op::ReturnValue);
        if classes.contains(&Workgroup) || classes.contains(&StorageBuffer) && may_choose && !has_weaker {
            return Some((Capability::VariablePointers, instruction.span()));
        }
        weaker = weaker.or(classes.contains(&StorageBuffer).then(|| instruction.span()));
    }
    Some((Capability::VariablePointersStorageBuffer, weaker?))
}

/// The start of a module that has no entry point, and nothing that would make it a library.
fn lacks_linkage(module: &Module, features: &Features) -> Option<Span> {
    let outline = module.outline();
    let may_have_entry_point =
        module.section(Section::EntryPoints).next().is_some() || outline.has_unknown_opcode;
    let mut annotations = module.section(Section::Annotations);
    let links = annotations.any(|annotation| annotation.enumerant::<LinkageType>().is_some());
    let start = module.instructions().map(Instruction::span).min_by_key(|span| span.start);
    start.filter(|_| !may_have_entry_point && !links && !features.has_capability(Capability::Linkage))
}
