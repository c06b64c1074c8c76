//! Applies the [`IdRemap`] to the module, and merges the declarations that become equal.

use foldhash::{HashMap, HashSet};

use super::annotations;
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Anchor, Builder, Function, FunctionIndex, Handle, Item, Module, ReadFrom, Section, Term};
use spirv_asm_passes::place::{Placed, Plan, merge_declarations};

/// The whole functions, while the module has only their outlines.
pub(super) struct Bodies {
    functions: DenseMap<FunctionIndex, Function>,
    /// Those that stay, by their `OpFunction`.
    by_definition: HashMap<Handle, FunctionIndex>,
}

/// The instructions keep the order of the inputs, and are left for sorting to put in their sections. Until the bodies are
/// restored, a function has only its start, its first label and its end, so sorting neither moves nor reads its code.
pub(super) fn rewrite(module: &mut Module, input: ReadFrom<'_>, mut remap: IdRemap, prune: bool) -> Bodies {
    let items = kept_items(module, &mut remap);
    let globals = items.iter().filter_map(|item| match *item {
        Item::Global(handle, section) if !matches!(section, Section::Names | Section::Annotations) => {
            Some(Placed { handle, section })
        }
        _ => None,
    });
    let mut plan = Plan { order: collect_vec(globals) };
    remap.canonical = merge_declarations(module, &mut plan, &remap.canonical);
    drop_late_forward_pointers(module, &mut plan, &remap);

    let annotations = annotations::rewrite(module, &mut remap, prune);
    let functions = module.take_outline().functions;
    let mut by_definition = HashMap::default();
    let mut order = Vec::new();
    let mut kept = plan.order.iter().peekable();
    for item in items {
        match item {
            Item::Global(handle, _) => {
                order.extend(kept.next_if(|next| next.handle == handle).and(Some(handle)))
            }
            Item::Function(index) => {
                let function = &functions[index];
                if let Some(definition) = function.definition() {
                    order.push(definition);
                    by_definition.insert(definition, index);
                }
                order.extend(function.blocks.values().iter().find_map(|block| block.label));
                order.extend(function.end);
            }
        }
    }
    let mut builder = Builder::new(module);
    let order = [with_lines_ended(&mut builder, input, order), annotations].concat();
    builder.module.merge_ids(|id| remap.canonical[id]);
    builder.finish_with_order(&order);
    Bodies { functions, by_definition }
}

impl Bodies {
    pub fn restore(mut self, module: &mut Module) {
        let mut outline = module.take_outline();
        for function in outline.functions.values_mut() {
            if let Some(&index) = function.definition().and_then(|start| self.by_definition.get(&start)) {
                std::mem::swap(function, &mut self.functions[index]);
                // A function that was written inside another now follows it, and the other may be gone.
                function.enclosing = None;
            }
        }
        module.set_outline(outline);
        simplify_logical_copies(module);
    }
}

/// The globals and functions that stay. Marks the ids inside each removed function as dropped.
fn kept_items(module: &Module, remap: &mut IdRemap) -> Vec<Item> {
    let outline = module.outline();
    let first_of = |item| outline.first_of(item).map(|handle| module.get(handle));
    let mut kept = Vec::new();
    let mut lines_before = 0;
    let mut previous_stays = true;
    for (item, first) in outline.items.iter().filter_map(|&item| Some((item, first_of(item)?))) {
        let stays = match first.result() {
            _ if first.has_role(Role::Continuation) => previous_stays,
            Some(id) => remap.keeps(id),
            None if first.opcode().is_line() => first.ids().all(|file| !remap.is_removed(file.id)),
            None => true,
        };
        if stays {
            kept.push(item);
        } else if let Item::Function(index) = item {
            // A line marker is about what follows it.
            kept.truncate(kept.len() - lines_before);
            for handle in outline.functions[index].handles().skip(1) {
                if let Some(id) = module.get(handle).result() {
                    remap.is_dropped[id] = true;
                }
            }
        }
        lines_before = if first.opcode().is_line() { lines_before + usize::from(stays) } else { 0 };
        previous_stays = stays;
    }
    kept
}

/// Of the forward declarations of merged pointer types, only the first can precede the pointer.
fn drop_late_forward_pointers(module: &Module, plan: &mut Plan, remap: &IdRemap) {
    let mut declared = HashSet::default();
    plan.order.retain(|placed| {
        let instruction = module.get(placed.handle);
        declared.extend(instruction.result().filter(|_| instruction.opcode() == op::TypePointer));
        let Some(pointer) = instruction.forward_pointer() else { return true };
        !remap.is_removed(pointer.id) && declared.insert(remap.canonical[pointer.id])
    });
}

/// A line marker among one input's declarations must not reach those of the next.
fn with_lines_ended(builder: &mut Builder<'_>, input: ReadFrom<'_>, order: Vec<Handle>) -> Vec<Handle> {
    let file_of = |span| input.split(span).0;
    let mut ended = Vec::with_capacity(order.len());
    let mut open_line = None;
    for handle in order {
        let span = builder.module.get(handle).span();
        let opcode = builder.module.get(handle).opcode();
        if let Some(line) = open_line.take_if(|line| file_of(*line) != file_of(span)) {
            ended.push(builder.create(op::NoLine, line, &[]));
        }
        if opcode.is_line() {
            open_line = (opcode == op::Line).then_some(span);
        }
        ended.push(handle);
    }
    ended
}

/// `OpCopyLogical` needs two different types, so it becomes `OpCopyObject` if they were merged.
fn simplify_logical_copies(module: &mut Module) {
    let copies = module.instructions().filter(|copy| copy.opcode() == op::CopyLogical).filter_map(|copy| {
        let [operand] = copy.first_ids()?;
        let result_type = copy.result_type()?.id;
        let ids = [Term::Id(result_type), Term::Id(copy.result()?), Term::Id(operand.id)];
        (module.type_of(operand.id) == Some(result_type)).then_some((copy.handle, copy.span(), ids))
    });
    let copies = collect_vec(copies);
    let mut builder = Builder::new(module);
    for (copy, span, ids) in &copies {
        builder.insert(Anchor::InPlaceOf(*copy), op::CopyObject, *span, ids);
    }
    builder.finish();
}
