//! Chooses the entry point, and refuses one that takes what a run cannot give.

use foldhash::HashSet;

use super::{Api, ChosenEntryPoint};
use crate::diagnostic::{Message, Span, one_of, printable, quoted};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::{CallGraph, Decoration, Decorations, Stages, Type, entry_points, listed_since};
use crate::module::{IdOperand, Instruction, Module, Source};

const NAMES_SHOWN: usize = 20;

type EntryRefusal = (Span, Message);

pub(super) fn choose(source: Source<'_>, name: Option<&str>) -> Result<ChosenEntryPoint, EntryRefusal> {
    let (module, all) = (source.module, Vec::from_iter(entry_points(source.module)));
    let Some(&(first, _)) = all.first() else {
        return Err((Span::default(), Message::new("this module has no entry point to run")));
    };
    let has_name =
        |it: Instruction<'_>| name.is_none_or(|name| it.string().as_deref() == Some(name.as_bytes()));
    let computes = |stage| Stages::COMPUTE.or(Stages::KERNEL).includes(stage);
    let choices = || {
        let names = all.iter().filter(|it| computes(it.1)).filter_map(|it| it.0.string()).take(NAMES_SHOWN);
        let names = Vec::from_iter(names.map(|it| printable(&it)));
        format!("give `--entry` with {}", one_of(names.iter().map(String::as_str)))
    };
    let mut fitting = all.iter().filter(|&&(it, stage)| has_name(it) && computes(stage));
    match (fitting.next(), fitting.next()) {
        (Some(&(declaration, stage)), None) => {
            let api = if stage == Stages::KERNEL { Api::OpenCl } else { Api::Vulkan };
            let no_function = || (declaration.span(), Message::new("this entry point names no function"));
            reach(module, declaration, api).ok_or_else(no_function)
        }
        (Some(_), Some((second, _))) => Err((
            second.span(),
            Message::new("this module has several entry points that could run").help(choices()),
        )),
        (None, _) => Err(match all.iter().find(|it| has_name(it.0)) {
            Some((it, stage)) => {
                let place = it.enumerant(&kind::ExecutionModel).map_or(it.place(), |(_, place)| place);
                let message = Message::new(format!("a {stage} shader cannot be run"));
                (source.span(place), message.note("only `GLCompute` and `Kernel` entry points can"))
            }
            None => {
                let name = quoted(name.unwrap_or_default().as_bytes());
                let message = Message::new(format!("no entry point is called {name}"));
                (
                    first.span(),
                    if all.iter().any(|it| computes(it.1)) { message.help(choices()) } else { message },
                )
            }
        }),
    }
}

fn reach(module: &Module, declaration: Instruction<'_>, api: Api) -> Option<ChosenEntryPoint> {
    let own = module.outline().function_named(module, declaration.entry_function()?.id)?;
    let (calls, mut functions, mut seen) = (CallGraph::of(module), vec![own], HashSet::from_iter([own]));
    let mut next = 0;
    while let Some(&caller) = functions.get(next) {
        functions.extend(calls.callees(caller).iter().filter(|&&callee| seen.insert(callee)));
        next += 1;
    }
    let mut entry =
        ChosenEntryPoint { declaration: declaration.handle, api, functions, variables: HashSet::default() };
    entry.variables = global_uses(module, &entry).map(|it| it.id).collect();
    Some(entry)
}

fn global_uses<'a>(module: &'a Module, entry: &'a ChosenEntryPoint) -> impl Iterator<Item = IdOperand> {
    let code = entry.instructions(module).filter(|it| !it.is_remark());
    code.flat_map(Instruction::used_ids).filter(|it| listed_since(module, it.id).is_some())
}

pub(super) fn refuse_unsupported(source: Source<'_>, entry: &ChosenEntryPoint) -> Result<(), EntryRefusal> {
    let (module, decorations) = (source.module, Decorations::of(source.module));
    let is_import = |id| {
        decorations.find(id, "LinkageAttributes").is_some_and(Decoration::is_import)
            && !decorations.has(id, "BuiltIn")
    };
    let callees = entry.instructions(module).filter_map(Instruction::callee);
    // A driver may supply a kernel's functions, by the mangled names of OpenCL C. Only it knows which.
    let mut imports = callees.chain(global_uses(module, entry)).filter(|_| entry.api == Api::Vulkan);
    if let Some(used) = imports.find(|it| is_import(it.id)) {
        let message = Message::new(format!("{} is imported, and nothing exports it", source.name(used.id)));
        return Err((source.span(used.place), message.help("give the module that does with `--link`")));
    }

    let globals = global_uses(module, entry).filter_map(|it| module.definition(it.id));
    for input in globals.chain(entry.parameters(module)) {
        if let Some((id, handle)) =
            input.result().and_then(|id| Some((id, handle_in(module, id, entry.api)?)))
        {
            let message = Message::new(format!("{} is {handle}, which a run cannot supply", source.name(id)));
            return Err((source.result_span(input), message.note("a run has only buffers and plain values")));
        }
    }

    let is_address = |it: &IdOperand| {
        let pointer = module.type_of(it.id).and_then(|id| module.as_type(id));
        matches!(pointer, Some(Type::Pointer { storage_class: "PhysicalStorageBuffer", .. }))
    };
    match entry.instructions(module).flat_map(Instruction::accessed_pointers).find(is_address) {
        Some(pointer) => Err((
            source.span(pointer.place),
            Message::new("memory behind a `PhysicalStorageBuffer` address cannot be supplied")
                .note("a run reaches its buffers only through their bindings"),
        )),
        None => Ok(()),
    }
}

/// What a variable or a parameter holds, if the host would have to make an object for it.
fn handle_in(module: &Module, input: Id, api: Api) -> Option<&'static str> {
    let is_supplied = match module.definition(input)?.storage_class() {
        Some(class) => api == Api::Vulkan && class == "UniformConstant",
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
