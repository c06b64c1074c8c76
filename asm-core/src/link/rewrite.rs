//! Drops and merges what the [`Fates`] say, and the declarations that are then equal.

use foldhash::{HashMap, HashSet};

use super::fates::Fates;
use super::{LinkOptions, annotations};
use crate::grammar::{Role, op};
use crate::lookup::Key;
use crate::module::{Function, Handle, Instruction, Item, Module, ReadFrom, Section, Term};
use crate::place::{Placed, Plan, merge_declarations};

/// The functions that stay, by their `OpFunction`.
pub(super) struct Bodies(HashMap<Handle, Function>);

/// The instructions keep the order of the inputs, and are left for sorting to put in their sections. Until the bodies are
/// restored, a function has only its start, its first label and its end, so sorting neither moves nor reads its code.
pub(super) fn rewrite(
    module: &mut Module,
    input: ReadFrom<'_>,
    mut fates: Fates,
    options: LinkOptions,
) -> Bodies {
    let items = kept_items(module, &mut fates);
    let globals = items.iter().filter_map(|item| match *item {
        Item::Global(handle, section) if !matches!(section, Section::Names | Section::Annotations) => {
            Some(Placed { handle, section })
        }
        _ => None,
    });
    let mut plan = Plan { order: globals.collect() };
    fates.survivors = merge_declarations(module, &mut plan, &fates.survivors);
    drop_late_forward_pointers(module, &mut plan, &fates);

    let annotations = annotations::rewrite(module, &mut fates, options);
    let (outline, mut bodies) = (module.take_outline(), HashMap::default());
    let (mut order, mut kept) = (Vec::new(), plan.order.iter().peekable());
    let mut functions = Vec::from_iter(outline.functions.into_values().map(Some));
    for item in items {
        match item {
            Item::Global(handle, _) => order.extend(kept.next_if(|it| it.handle == handle).map(|_| handle)),
            Item::Function(index) => {
                let Some(function) = functions[index.index()].take() else { continue };
                let first_label = function.blocks.values().iter().find_map(|block| block.label);
                order.extend([function.definition(), first_label, function.end].into_iter().flatten());
                bodies.extend(function.definition().map(|start| (start, function)));
            }
        }
    }
    let order = [with_lines_ended(module, input, order), annotations].concat();
    module.merge_ids(|id| fates.survivors[id]);
    module.set_order(order);
    Bodies(bodies)
}

impl Bodies {
    pub fn restore(mut self, module: &mut Module) {
        let mut outline = module.take_outline();
        for function in outline.functions.values_mut() {
            if let Some(whole) = function.definition().and_then(|start| self.0.remove(&start)) {
                // A function that was written inside another now follows it, and the other may be gone.
                *function = Function { enclosing: None, ..whole };
            }
        }
        module.set_outline(outline);
        copy_plainly(module);
    }
}

/// Also drops the ids inside each function that goes.
fn kept_items(module: &Module, fates: &mut Fates) -> Vec<Item> {
    let outline = module.outline();
    let first_of = |item| outline.first_of(item).map(|handle| module.get(handle));
    let (mut kept, mut lines_before, mut previous_stays) = (Vec::new(), 0, true);
    for (item, first) in outline.items.iter().filter_map(|&item| Some((item, first_of(item)?))) {
        let stays = match first.result() {
            _ if first.has_role(Role::Continuation) => previous_stays,
            Some(id) => fates.keeps(id),
            None if first.opcode().is_line() => first.ids().all(|file| !fates.has_no_survivor(file.id)),
            None => true,
        };
        if stays {
            kept.push(item);
        } else if let Item::Function(index) = item {
            // A line marker is about what follows it.
            kept.truncate(kept.len() - lines_before);
            let inner = outline.functions[index].handles().skip(1);
            inner.filter_map(|handle| module.get(handle).result()).for_each(|id| fates.is_dropped[id] = true);
        }
        lines_before = if first.opcode().is_line() { lines_before + usize::from(stays) } else { 0 };
        previous_stays = stays;
    }
    kept
}

/// Of the forward declarations of pointers that are now one, only the first can precede the pointer.
fn drop_late_forward_pointers(module: &Module, plan: &mut Plan, fates: &Fates) {
    let mut declared = HashSet::default();
    plan.order.retain(|placed| {
        let instruction = module.get(placed.handle);
        declared.extend(instruction.result().filter(|_| instruction.opcode() == op::TypePointer));
        instruction
            .forward_pointer()
            .is_none_or(|it| !fates.has_no_survivor(it.id) && declared.insert(fates.survivors[it.id]))
    });
}

/// A line marker among one input's declarations must not reach those of the next.
fn with_lines_ended(module: &mut Module, input: ReadFrom<'_>, order: Vec<Handle>) -> Vec<Handle> {
    let file_of = |it: Instruction<'_>| input.split(it.span()).0;
    let (mut ends, mut open) = (Vec::new(), None);
    for (position, instruction) in module.each(&order).enumerate() {
        let left_open = open.take_if(|line| file_of(*line) != file_of(instruction));
        ends.extend(left_open.map(|line| (position, line.span())));
        if instruction.opcode().is_line() {
            open = (instruction.opcode() == op::Line).then_some(instruction);
        }
    }
    let (mut ended, mut copied) = (Vec::with_capacity(order.len() + ends.len()), 0);
    for (position, span) in ends {
        ended.extend(&order[std::mem::replace(&mut copied, position)..position]);
        ended.push(module.imply(op::NoLine, span, &[]));
    }
    ended.extend(&order[copied..]);
    ended
}

/// `OpCopyLogical` needs two types, and both may have matched one type of another input.
fn copy_plainly(module: &mut Module) {
    let copies = module.instructions().filter(|it| it.opcode() == op::CopyLogical).filter_map(|copy| {
        let ([operand], result_type) = (copy.first_ids()?, copy.result_type()?.id);
        let ids = [result_type, copy.result()?, operand.id];
        (module.type_of(operand.id) == Some(result_type)).then_some((copy.handle, copy.span(), ids))
    });
    let copies = Vec::from_iter(copies);
    if copies.is_empty() {
        return;
    }
    let mut order = Vec::from_iter(module.instructions().map(|it| it.handle));
    for (copy, span, ids) in copies {
        let position = module.get(copy).position();
        order[position] = module.imply(op::CopyObject, span, &ids.map(Term::Id));
    }
    module.set_order(order);
}
