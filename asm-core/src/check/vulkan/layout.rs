//! What lies in a buffer has offsets and strides, and what lies elsewhere has none.

use std::cell::OnceCell;
use std::collections::VecDeque;

use foldhash::HashSet;

use super::offsets::Offsets;
use super::{SoundVariable, global_variables};
use crate::check::BlockLayout;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress};
use crate::diagnostic::{Check, Message};
use crate::id::Id;
use crate::module::analysis::{Decoration, LayoutRules, Type, TypeLayouts};
use crate::target::Version;

pub(super) fn check(cx: &Context<'_>) {
    let held =
        global_variables(cx).map(|variable| (variable.class, cx.types.without_array(variable.pointee)));
    let mut blocks = Vec::from_iter(held.filter_map(|(class, id)| Some((id, rules_of(cx, class, id)?))));
    let mut seen = HashSet::default();
    blocks.iter().for_each(|&(block, _)| check_presence(cx, block, false, &mut seen));
    if !cx.is_vulkan {
        return;
    }
    let pointers = cx.module.instructions().filter_map(|it| cx.types.pointer(it.result_type()?.id));
    for (class, pointee) in pointers.filter(|&(class, _)| class == "PhysicalStorageBuffer") {
        if let Some(rules) = rules_of(cx, class, pointee) {
            check_presence(cx, pointee, true, &mut seen);
            blocks.push((pointee, rules));
        }
    }
    for rules in LayoutRules::ALL {
        let layouts = OnceCell::new();
        let mut offsets = None;
        for &(block, _) in blocks.iter().filter(|&&(_, it)| it == rules && !cx.target.has(BlockLayout::Skip))
        {
            // The check takes only alignments from these, and reads the offsets, strides and lengths itself.
            let lay_out = || cx.without_skipping(|| TypeLayouts::of(cx.module, &cx.decorations, rules));
            let layouts = layouts.get_or_init(lay_out);
            offsets.get_or_insert_with(|| Offsets::new(cx, layouts, rules)).check(block);
        }
    }
    seen.clear();
    cx.module
        .instructions()
        .filter_map(|it| SoundVariable::of(cx, it))
        .for_each(|it| _ = check_absence(cx, it, &mut seen));
}

/// `None` unless the type is a block in a buffer, or a struct behind a physical pointer.
fn rules_of(cx: &Context<'_>, class: &str, id: Id) -> Option<LayoutRules> {
    let is_block = cx.holds(id, Contents::BLOCK) && cx.decorations.has(id, "Block");
    let is_buffer = match class {
        "Uniform" => is_block || cx.decorations.has(id, "BufferBlock"),
        "StorageBuffer" | "PushConstant" => is_block,
        "PhysicalStorageBuffer" => cx.types.shape(id) == Some(Type::Struct),
        "Workgroup" => is_block && cx.may_use("WorkgroupMemoryExplicitLayoutKHR"),
        _ => false,
    };
    is_buffer.then(|| cx.target.layout_rules(class, !is_block))
}

/// Inside an array or behind a pointer, `spirv-val` asks only for offsets, and for those strides that its check of their values needs.
fn check_presence(cx: &Context<'_>, block: Id, is_indirect: bool, seen: &mut HashSet<Id>) {
    let checks_values = cx.is_vulkan && !cx.target.has(BlockLayout::Skip);
    // What is direct comes first, since a type is looked at once.
    let mut pending = VecDeque::from([(block, is_indirect)]);
    while let Some((id, is_indirect)) = pending.pop_front() {
        match cx.types.shape(id).filter(|_| seen.insert(id)) {
            Some(Type::Struct) => {
                for part in cx.module.type_parts(id) {
                    if is_indirect {
                        pending.push_back((part, true))
                    } else {
                        pending.push_front((part, false))
                    }
                }
                check_members(cx, id, is_indirect);
            }
            Some(shape @ (Type::Array { element, .. } | Type::RuntimeArray { element })) => {
                pending.push_back((element, true));
                let is_enforced = checks_values || !is_indirect && matches!(shape, Type::Array { .. });
                cx.error_if(is_enforced, &|| check_stride(cx, id, block));
            }
            _ => {}
        }
    }
}

fn check_stride(cx: &Context<'_>, array: Id, block: Id) -> Progress {
    (cx.lacks(array, "ArrayStride")
        && cx.lacks(array, "ArrayStrideIdEXT")
        && !cx.holds(array, Contents::BLOCK))
    .then_some(())?;
    cx.fail(Check::ExplicitLayout, cx.module.definition(array)?.result_place(), &|| {
        let message =
            Message::new(format!("{} lies in a buffer, but has no `ArrayStride`", cx.describe(array)));
        cx.suggest_decoration(cx.show_definition(message, block), array, "ArrayStride <bytes>")
    })
}

fn check_members(cx: &Context<'_>, structure: Id, is_indirect: bool) -> Progress {
    for (position, decorations) in cx.decorations.by_member(structure).iter().enumerate() {
        let member = cx.module.type_part_operand(structure, position)?;
        let lacks = |names: &[&str]| {
            !decorations.iter().any(|it| names.contains(&it.name))
                && !names.iter().any(|it| cx.may_be_in_faulty_annotation(it))
        };
        let is_matrix = cx.holds(member.id, Contents::MATRIX);
        let (what, advice) = match () {
            () if lacks(&["Offset", "OffsetIdEXT"]) => ("`Offset`", "Offset <bytes>"),
            () if is_matrix && lacks(&["MatrixStride"]) => ("`MatrixStride`", "MatrixStride <bytes>"),
            () if is_matrix && lacks(&["ColMajor", "RowMajor"]) => ("`ColMajor` or `RowMajor`", "ColMajor"),
            () => continue,
        };
        let message = || {
            let name = cx.name(structure);
            Message::new(format!("member {position} of {name} lies in a buffer, but has no {what}")).help(
                format!("add `OpMemberDecorate {} {position} {advice}`", cx.source.bare_name(structure)),
            )
        };
        let is_enforced = !is_indirect || what == "`Offset`";
        return cx.error_if(is_enforced, &|| cx.fail(Check::ExplicitLayout, member.place, &message));
    }
    Some(())
}

/// `reported` holds the types that have had their finding.
fn check_absence(cx: &Context<'_>, variable: SoundVariable<'_>, reported: &mut HashSet<Id>) -> Progress {
    let is_refused = match variable.class {
        "Function" | "Private" => cx.version > Version::v1(4),
        "Workgroup" => !cx.may_use("WorkgroupMemoryExplicitLayoutKHR"),
        class => class == "UniformConstant",
    };
    let has_layout = |id: &Id| cx.holds(*id, Contents::LAYOUT | Contents::BLOCK);
    (is_refused && has_layout(&variable.pointee) && reported.insert(variable.pointee)).then_some(())?;
    let is_layout = |it: &Decoration<'_>| {
        matches!(it.name, "Offset" | "ArrayStride" | "MatrixStride" | "Block" | "BufferBlock")
    };
    cx.fail(Check::ExplicitLayout, variable.instruction.result_type()?.place, &|| {
        let text = format!(
            "{} is laid out for a buffer, so it cannot be in `{}`",
            cx.describe(variable.pointee),
            variable.class
        );
        let message =
            Message::new(text).help("declare the type a second time, without decorations, and use that here");
        let parts =
            std::iter::successors(Some(variable.pointee), |&id| cx.module.type_parts(id).find(has_layout));
        match parts.take(cx.module.id_count()).find_map(|id| cx.decorations.on(id).find(is_layout)) {
            Some(decoration) => cx.show(message, decoration.place(), "laid out here"),
            None => message,
        }
    })
}
