//! Chooses the entry point, and refuses one whose inputs a run cannot supply.

use super::{Api, ChosenEntryPoint, refusal, unsupported};
use spirv_asm_compile::CheckedModule;
use spirv_asm_core::diagnostic::{Error, Message, Span, one_of, printable, quoted};
use spirv_asm_core::grammar::{Decoration, ExecutionModel, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, GlobalUses, Instruction, Module, Reached, Stages, Type, entry_points};

const NAMES_SHOWN: usize = 20;

pub(super) fn choose(module: &CheckedModule, name: Option<&str>) -> Result<ChosenEntryPoint, Error> {
    let source = module.source();
    let refuse = |span, message| refusal(module, span, message);
    let all = Vec::from_iter(entry_points(module));
    let Some(&(first, _)) = all.first() else {
        return Err(refuse(Span::default(), Message::new("this module has no entry point to run")));
    };
    let mut named = all.clone();
    named.retain(|(entry, _)| name.is_none_or(|name| entry.string().as_deref() == Some(name.as_bytes())));
    let computes = |(_, stage): &&(_, Stages)| Stages::COMPUTE.or(Stages::KERNEL).includes(*stage);
    let choices = || {
        let names = all.iter().filter(computes).filter_map(|(entry, _)| entry.string()).take(NAMES_SHOWN);
        let names = Vec::from_iter(names.map(|name| printable(&name)));
        format!("give `--entry` with {}", one_of(names.iter().map(String::as_str)))
    };
    let mut fitting = named.iter().filter(computes);
    match (fitting.next(), fitting.next(), named.first()) {
        (Some(&(declaration, stage)), None, _) => {
            let api = if stage == Stages::KERNEL { Api::OpenCl } else { Api::Vulkan };
            with_callees(module, declaration, api)
                .ok_or_else(|| refuse(declaration.span(), Message::new("this entry point names no function")))
        }
        (Some(_), Some((second, _)), _) => {
            let message = Message::new("this module has several entry points that could run");
            Err(refuse(second.span(), message.help(choices())))
        }
        (None, _, Some((entry, stage))) => {
            let place =
                entry.enumerant_and_place::<ExecutionModel>().map_or(entry.place(), |(_, place)| place);
            let message = Message::new(format!("a {stage} shader cannot be run"));
            Err(unsupported(
                module,
                source.span(place),
                message.note("only `GLCompute` and `Kernel` entry points can"),
            ))
        }
        (None, _, None) => {
            let name = quoted(name.unwrap_or_default().as_bytes());
            let message = Message::new(format!("no entry point is called {name}"));
            let has_choices = all.iter().any(|entry| computes(&entry));
            Err(refuse(first.span(), if has_choices { message.help(choices()) } else { message }))
        }
    }
}

fn with_callees(module: &Module, declaration: Instruction<'_>, api: Api) -> Option<ChosenEntryPoint> {
    let Reached { functions, variables, .. } =
        GlobalUses::of_every_version(module).reached_by(declaration)?;
    (!functions.is_empty()).then_some(ChosenEntryPoint {
        declaration: declaration.handle,
        api,
        functions,
        variables,
    })
}

pub(super) fn refuse_unsupported(module: &CheckedModule, entry: &ChosenEntryPoint) -> Result<(), Error> {
    let source = module.source();
    let refuse = |span, message| refusal(module, span, message);
    let decorations = module.decorations();
    let is_import = |id| {
        decorations.find(id, Decoration::LinkageAttributes).is_some_and(AppliedDecoration::is_import)
            && !decorations.has(id, Decoration::BuiltIn)
    };
    let callees = entry.instructions(module).filter_map(Instruction::callee);
    // A driver may supply a kernel's functions, by the mangled names of OpenCL C. Only it knows which.
    let mut imports = callees.chain(entry.variables.iter().copied()).filter(|_| entry.api == Api::Vulkan);
    if let Some(used) = imports.find(|used| is_import(used.id)) {
        let message = Message::new(format!("{} is imported, and nothing exports it", source.name(used.id)));
        return Err(refuse(source.span(used.place), message.help("give the module that does with `--link`")));
    }

    let globals = entry.variables.iter().filter_map(|used| module.definition(used.id));
    for input in globals.chain(entry.parameters(module)) {
        if let Some(id) = input.result()
            && let Some(handle) = handle_in(module, id, entry.api)
        {
            let message = Message::new(format!("{} is {handle}, which a run cannot supply", source.name(id)));
            let note = "a run has only buffers and plain values";
            return Err(unsupported(module, source.result_span(input), message.note(note)));
        }
    }
    Ok(())
}

/// Describes the opaque object that a variable or a parameter holds, if the host would have to create one.
fn handle_in(module: &Module, input: Id, api: Api) -> Option<&'static str> {
    let is_supplied = match module.definition(input)?.storage_class() {
        Some(class) => api == Api::Vulkan && class == StorageClass::UniformConstant,
        None => true,
    };
    let mut type_id = module.type_of(input).filter(|_| is_supplied)?;
    if let Some(Type::Pointer { pointee, .. }) = module.as_type(type_id) {
        type_id = pointee?;
    }
    if let Some(Type::Array { element, .. } | Type::RuntimeArray { element }) = module.as_type(type_id) {
        type_id = element;
    }
    match module.definition(type_id)?.opcode() {
        op::TypeImage | op::TypeSampledImage => Some("an image"),
        op::TypeSampler => Some("a sampler"),
        op::TypeAccelerationStructureKHR => Some("an acceleration structure"),
        op::TypeOpaque => None,
        opcode => (api == Api::Vulkan || opcode.is_opaque_type()).then_some("an opaque object"),
    }
}
