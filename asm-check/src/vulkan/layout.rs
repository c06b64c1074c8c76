//! Types in buffers have offsets and strides, and types in other memory have none.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::offsets::Offsets;
use super::{SoundVariable, global_variables};
use crate::{CheckResult, Contents, Context, OrContinue, OrUnknown};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Decoration, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{AppliedDecoration, BlockLayout, LayoutRules, Type, TypeLayouts};

pub(super) fn check(cx: &Context<'_>) {
    let mut blocks = Vec::new();
    for variable in global_variables(cx) {
        let block = cx.types.without_array(variable.pointee);
        blocks.extend(rules_of(cx, variable.class, block).map(|rules| (block, rules)));
    }
    let mut seen = HashSet::default();
    for &(block, _) in &blocks {
        check_presence(cx, block, false, &mut seen);
    }
    if !cx.is_vulkan {
        return;
    }
    let pointers = cx.module.instructions().filter_map(|value| cx.types.pointer(value.result_type()?.id));
    for (class, pointee) in pointers.filter(|&(class, _)| class == StorageClass::PhysicalStorageBuffer) {
        if let Some(rules) = rules_of(cx, class, pointee) {
            check_presence(cx, pointee, true, &mut seen);
            blocks.push((pointee, rules));
        }
    }
    for rules in LayoutRules::VULKAN {
        if cx.target.has(BlockLayout::Skip) || blocks.iter().all(|&(_, used)| used != rules) {
            continue;
        }
        // The check takes only alignments from these layouts, and reads the offsets, strides and lengths itself.
        let length_of = |length| cx.module.constant_bits(length);
        let layouts = cx.without_skipping(|| TypeLayouts::of(cx.module, &cx.decorations, rules, &length_of));
        let mut offsets = Offsets::new(cx, &layouts, rules);
        for &(block, _) in blocks.iter().filter(|&&(_, used)| used == rules) {
            offsets.check(block).or_continue();
        }
    }
    let mut reported = HashSet::default();
    for variable in cx.module.instructions().filter_map(|instruction| SoundVariable::of(cx, instruction)) {
        check_absence(cx, variable, &mut reported).or_continue();
    }
}

/// `None` unless the type is a block in a buffer, or a struct behind a physical pointer.
fn rules_of(cx: &Context<'_>, class: StorageClass, id: Id) -> Option<LayoutRules> {
    let is_block = cx.holds(id, Contents::BLOCK) && cx.decorations.has(id, Decoration::Block);
    let is_buffer = match class {
        StorageClass::Uniform => is_block || cx.decorations.has(id, Decoration::BufferBlock),
        StorageClass::StorageBuffer | StorageClass::PushConstant => is_block,
        StorageClass::PhysicalStorageBuffer => cx.types.shape(id) == Some(Type::Struct),
        StorageClass::Workgroup => is_block && cx.may_use(Capability::WorkgroupMemoryExplicitLayoutKHR),
        _ => false,
    };
    is_buffer.then(|| cx.target.layout_rules(class, !is_block))
}

/// Checks that a block and its parts have offsets and strides. Inside an array or behind a pointer (`is_indirect`),
/// `spirv-val` asks only for offsets, and for those strides that its check of their values needs.
fn check_presence(cx: &Context<'_>, block: Id, is_indirect: bool, seen: &mut HashSet<Id>) {
    let checks_values = cx.is_vulkan && !cx.target.has(BlockLayout::Skip);
    // Each type is visited once, so direct parts, whose rules are stricter, come first.
    let mut pending = VecDeque::from([(block, is_indirect)]);
    while let Some((id, is_indirect)) = pending.pop_front() {
        match cx.types.shape(id).filter(|_| seen.insert(id)) {
            Some(Type::Struct) => {
                for part in cx.module.type_parts(id) {
                    match is_indirect {
                        true => pending.push_back((part, true)),
                        false => pending.push_front((part, false)),
                    }
                }
                check_members(cx, id, is_indirect).or_continue();
            }
            Some(shape @ (Type::Array { element, .. } | Type::RuntimeArray { element })) => {
                pending.push_back((element, true));
                let is_enforced = checks_values || !is_indirect && matches!(shape, Type::Array { .. });
                cx.error_if(is_enforced, &|| check_stride(cx, id, block)).or_continue();
            }
            _ => {}
        }
    }
}

fn check_stride(cx: &Context<'_>, array: Id, block: Id) -> CheckResult {
    let lacks_stride =
        cx.lacks(array, Decoration::ArrayStride) && cx.lacks(array, Decoration::ArrayStrideIdEXT);
    if !lacks_stride || cx.holds(array, Contents::BLOCK) {
        return Ok(());
    }
    cx.fail(Check::ExplicitLayout, cx.module.definition(array).or_unknown()?.result_place(), &|| {
        let text = format!("{} lies in a buffer, but has no `ArrayStride`", cx.describe(array));
        cx.suggest_decoration(cx.show_definition(Message::new(text), block), array, "ArrayStride <bytes>")
    })
}

fn check_members(cx: &Context<'_>, structure: Id, is_indirect: bool) -> CheckResult {
    use Decoration::{ColMajor, MatrixStride, Offset, OffsetIdEXT, RowMajor};
    for (position, decorations) in cx.decorations.by_member(structure).iter().enumerate() {
        let member = cx.module.type_part_operand(structure, position).or_unknown()?;
        let lacks = |kinds: &[Decoration]| {
            !decorations.iter().any(|decoration| kinds.contains(&decoration.kind))
                && !kinds.iter().any(|&kind| cx.may_be_in_faulty_annotation(kind))
        };
        let is_matrix = cx.holds(member.id, Contents::MATRIX);
        let lacks_offset = lacks(&[Offset, OffsetIdEXT]);
        let (what, advice) = match () {
            () if lacks_offset => ("`Offset`", "Offset <bytes>"),
            () if is_matrix && lacks(&[MatrixStride]) => ("`MatrixStride`", "MatrixStride <bytes>"),
            () if is_matrix && lacks(&[ColMajor, RowMajor]) => ("`ColMajor` or `RowMajor`", "ColMajor"),
            () => continue,
        };
        let message = || {
            let name = cx.name(structure);
            Message::new(format!("member {position} of {name} lies in a buffer, but has no {what}")).help(
                format!("add `OpMemberDecorate {} {position} {advice}`", cx.source.bare_name(structure)),
            )
        };
        let is_enforced = !is_indirect || lacks_offset;
        return cx.error_if(is_enforced, &|| cx.fail(Check::ExplicitLayout, member.place, &message));
    }
    Ok(())
}

/// Checks that a variable outside buffers has no explicit layout. `reported` holds the types that have a finding.
fn check_absence(cx: &Context<'_>, variable: SoundVariable<'_>, reported: &mut HashSet<Id>) -> CheckResult {
    let SoundVariable { instruction, class, pointee, .. } = variable;
    let is_refused = match class {
        StorageClass::Function | StorageClass::Private => cx.version > Version::v1(4),
        StorageClass::Workgroup => !cx.may_use(Capability::WorkgroupMemoryExplicitLayoutKHR),
        _ => class == StorageClass::UniformConstant,
    };
    let has_layout = |id: &Id| cx.holds(*id, Contents::LAYOUT | Contents::BLOCK);
    if !is_refused || !has_layout(&pointee) || !reported.insert(pointee) {
        return Ok(());
    }
    let is_layout = |decoration: &AppliedDecoration<'_>| {
        use Decoration::*;
        matches!(decoration.kind, Offset | ArrayStride | MatrixStride | Block | BufferBlock)
    };
    cx.fail(Check::ExplicitLayout, instruction.result_type().or_unknown()?.place, &|| {
        let text = format!("{} is laid out for a buffer, so it cannot be in `{class}`", cx.describe(pointee));
        let message =
            Message::new(text).help("declare the type a second time, without decorations, and use that here");
        let parts = std::iter::successors(Some(pointee), |&id| cx.module.type_parts(id).find(has_layout));
        match parts.take(cx.module.id_count()).find_map(|id| cx.decorations.on(id).find(is_layout)) {
            Some(decoration) => cx.show(message, decoration.place(), "laid out here"),
            None => message,
        }
    })
}
