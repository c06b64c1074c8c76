//! The values of offsets and strides, by Vulkan's "Offset and Stride Assignment".

use foldhash::HashSet;

use super::extents::Extents;
use crate::{CheckResult, Context, OrUnknown};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::Decoration;
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{
    AppliedDecoration, Argument, BlockLayout, LayoutRules, MemberLayout, Type, TypeLayouts, Value,
};

/// A vector may not straddle a multiple of this many bytes, so only a struct's start modulo this matters.
const LINE: u64 = 16;
/// Arrays of arrays are checked to this depth.
const LEVELS_CHECKED: usize = 32;
/// Offsets from Rust may have any order in a struct of up to this many members, which are then compared in pairs.
const MOST_UNORDERED_MEMBERS: usize = 32;
/// The most positions of structs that are checked where the position depends on numbers from Rust.
const MOST_SUPPLIED_POSITIONS: usize = 4096;

/// A struct in one of its positions.
#[derive(Clone, Copy)]
struct PlacedStruct<'a> {
    id: Id,
    /// From the start of the block.
    start: Value<'a>,
    /// Equal to `start` modulo [`LINE`], and computed from as few of Rust's numbers as possible.
    start_in_line: Value<'a>,
    /// The array whose stride leads there, and the element.
    element_of: Option<(Id, u64)>,
}

#[derive(Clone, Copy)]
struct PlacedMember<'a> {
    placed: PlacedStruct<'a>,
    position: usize,
    layout: MemberLayout,
    type_id: Id,
    decoration: AppliedDecoration<'a>,
    matrix_stride: Option<AppliedDecoration<'a>>,
    offset: Value<'a>,
    /// The first byte that another member may use after it.
    end: Value<'a>,
}

pub(super) struct Offsets<'a> {
    cx: &'a Context<'a>,
    layouts: &'a TypeLayouts<'a>,
    extents: Extents<'a>,
    rules: LayoutRules,
    pending: Vec<PlacedStruct<'a>>,
    seen: HashSet<(Id, Argument)>,
    supplied_positions: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(cx: &'a Context<'a>, layouts: &'a TypeLayouts<'a>, rules: LayoutRules) -> Self {
        let extents = Extents::of(cx, layouts);
        let seen = HashSet::default();
        Self { cx, layouts, extents, rules, pending: Vec::new(), seen, supplied_positions: 0 }
    }

    /// Stops at the first finding, since one wrong number shifts everything after it.
    pub fn check(&mut self, block: Id) -> CheckResult {
        self.pending.clear();
        self.visit(PlacedStruct { id: block, start: 0.into(), start_in_line: 0.into(), element_of: None });
        while let Some(placed) = self.pending.pop() {
            self.check_struct(placed)?;
        }
        Ok(())
    }

    fn visit(&mut self, placed: PlacedStruct<'a>) {
        if !self.seen.insert((placed.id, (placed.start_in_line % LINE).argument())) {
            return;
        }
        if placed.start_in_line.known().is_none() {
            self.supplied_positions += 1;
            if self.supplied_positions > MOST_SUPPLIED_POSITIONS {
                return placed.start_in_line.skip();
            }
        }
        self.pending.push(placed);
    }

    fn check_struct(&mut self, placed: PlacedStruct<'a>) -> CheckResult {
        let cx = self.cx;
        let decorations = cx.decorations.by_member(cx.types.get(placed.id).or_unknown()?.id);
        let layouts = self.layouts.members(placed.id);
        let mut members = Vec::new();
        for (position, (decorations, &layout)) in decorations.iter().zip(layouts).enumerate() {
            members.push((layout.offset, self.member(placed, position, layout, decorations)));
        }
        let is_from_rust = |member: &PlacedMember<'_>| member.offset.known().is_none();
        let has_known_order = !members.iter().filter_map(|(_, member)| member.as_ref()).any(is_from_rust);
        if has_known_order {
            sort_by_key(&mut members, |&(offset, _)| offset);
        }
        let mut earlier = Vec::<PlacedMember<'a>>::new();
        for &(_, member) in &members {
            let member = member.or_unknown()?;
            let previous = earlier.last().copied();
            let free_from = previous.map_or(0.into(), |previous| previous.end);
            self.check_parts(member)?;
            cx.for_all_inputs(|| self.check_alignment(member, free_from))?;
            if !has_known_order && members.len() <= MOST_UNORDERED_MEMBERS {
                for &other in &earlier {
                    cx.for_all_inputs(|| match member.offset < other.offset {
                        true => self.check_overlap(member, other),
                        false => self.check_overlap(other, member),
                    })?;
                }
            } else if let Some(previous) = previous {
                cx.for_all_inputs(|| self.check_order(previous, member))?;
            }
            cx.for_all_inputs(|| self.check_straddling(member, free_from))?;
            earlier.push(member);
        }
        Ok(())
    }

    /// `None` if the member's type, offset or extent is not known.
    fn member(
        &self,
        placed: PlacedStruct<'a>,
        position: usize,
        layout: MemberLayout,
        decorations: &[AppliedDecoration<'a>],
    ) -> Option<PlacedMember<'a>> {
        let cx = self.cx;
        let find = |kind| {
            let mut decorations = decorations.iter().copied();
            decorations.find(|decoration| decoration.kind == kind && cx.is_sound(decoration.annotation))
        };
        let type_id = cx.types.get(cx.module.type_part(placed.id, position)?)?.id;
        let decoration = find(Decoration::Offset)?;
        let matrix_stride = find(Decoration::MatrixStride);
        let offset = decoration.number()?;
        let is_padded = self.rules != LayoutRules::Scalar && cx.types.numbers(type_id).is_none();
        let end = offset + self.extents.in_member(type_id, layout.matrix, matrix_stride)?;
        let end = if is_padded { end.next_multiple_of(layout.footprint.alignment) } else { end };
        Some(PlacedMember { placed, position, layout, type_id, decoration, matrix_stride, offset, end })
    }

    /// The number of components of a vector that needs only the alignment of one of them.
    fn relaxed_components(&self, member: PlacedMember<'a>) -> Option<u8> {
        let numbers = self.cx.types.numbers(member.type_id)?;
        let is_vector = numbers.count > 1 && numbers.columns == 0;
        let target = self.cx.target;
        let is_relaxed =
            target.has(BlockLayout::Relaxed) || target.env.is_some_and(|env| env.version() > Version::v1(0));
        (is_vector && is_relaxed && self.rules != LayoutRules::Scalar).then_some(numbers.count)
    }

    fn alignment(&self, member: PlacedMember<'a>) -> u64 {
        let footprint = member.layout.footprint;
        let of_component = self.relaxed_components(member).map(|count| footprint.size / u64::from(count));
        of_component.unwrap_or(footprint.alignment).max(1)
    }

    /// Whether the member would cross a boundary that it may not cross, if it were at `offset`.
    fn straddles(&self, member: PlacedMember<'a>, offset: Value<'a>) -> bool {
        if self.relaxed_components(member).is_none() {
            return false;
        }
        let size = member.layout.footprint.size;
        let start = (member.placed.start_in_line + offset) % LINE;
        if size <= LINE { start + size > LINE } else { start != 0 }
    }

    fn check_alignment(&self, member: PlacedMember<'a>, free_from: Value<'a>) -> CheckResult {
        let alignment = self.alignment(member);
        if member.offset % alignment == 0 {
            return Ok(());
        }
        self.cx.fail(Check::ExplicitLayout, member.decoration.value_place(), &|| {
            let text = format!("{} is not aligned to {alignment} bytes", self.describe(member));
            self.offer_offset(Message::new(text), member, free_from)
        })
    }

    /// Known offsets have been sorted, so only those from Rust can be out of order.
    fn check_order(&self, previous: PlacedMember<'a>, member: PlacedMember<'a>) -> CheckResult {
        if member.offset >= previous.offset {
            return self.check_overlap(previous, member);
        }
        self.cx.fail(Check::ExplicitLayout, member.decoration.value_place(), &|| {
            let rule = format!("must ascend in a struct of more than {MOST_UNORDERED_MEMBERS} members");
            let order = format!("{} lies before member {}", self.describe(member), previous.position);
            Message::new(format!("{order}, and offsets from Rust {rule}"))
        })
    }

    /// `later` does not start before `earlier`.
    fn check_overlap(&self, earlier: PlacedMember<'a>, later: PlacedMember<'a>) -> CheckResult {
        if later.offset >= earlier.end {
            return Ok(());
        }
        self.cx.fail(Check::ExplicitLayout, later.decoration.value_place(), &|| {
            let other = earlier.position;
            let message = Message::new(format!("{} overlaps member {other}", self.describe(later)));
            let label = format!("member {other} takes the bytes from here up to {}", earlier.end - 1);
            let message = self.cx.show(message, earlier.decoration.value_place(), &label);
            self.offer_offset(message, later, earlier.end)
        })
    }

    fn check_straddling(&self, member: PlacedMember<'a>, free_from: Value<'a>) -> CheckResult {
        if !self.straddles(member, member.offset) {
            return Ok(());
        }
        let cx = self.cx;
        cx.fail(Check::ExplicitLayout, member.decoration.value_place(), &|| {
            let message = Message::new(format!("{} straddles a 16-byte boundary", self.describe(member)));
            let first = member.placed.start + member.offset;
            let last = first + member.layout.footprint.size - 1;
            let bytes = format!("it covers bytes {first} to {last} of the block");
            let later_element = member.placed.element_of.filter(|&(_, index)| index > 0);
            let stride = later_element.and_then(|(array, index)| {
                let stride = cx.decorations.find(array, Decoration::ArrayStride)?;
                Some((stride.value_place(), stride.number()?, index))
            });
            let Some((place, stride, index)) = stride else {
                return self.offer_offset(message.note(bytes), member, free_from);
            };
            let message = cx.show(message, place, &format!("in element {index}, by this stride, {bytes}"));
            self.explain(message)
                .help(format!("a stride of {} keeps all elements alike", stride.next_multiple_of(LINE)))
        })
    }

    fn describe(&self, member: PlacedMember<'a>) -> String {
        let PlacedMember { position, offset, .. } = member;
        let name = self.cx.name(member.placed.id);
        format!("member {position} of {name}, {}, at offset {offset}", self.cx.describe(member.type_id))
    }

    /// Suggests the next offset that suits the member, unless that depends on numbers from Rust.
    fn offer_offset(&self, message: Message, member: PlacedMember<'a>, free_from: Value<'a>) -> Message {
        let alignment = self.alignment(member);
        let aligned = member.offset.max(free_from).next_multiple_of(alignment);
        let is_known = (aligned + member.placed.start_in_line).known().is_some();
        let mut candidates = (0..LINE).map(|step| aligned + Value::from(alignment) * step);
        let message = self.explain(message);
        match candidates.find(|&offset| is_known && !self.straddles(member, offset)) {
            Some(next) => message
                .help(format!("the next offset that suits it is {next}"))
                .replacement(Some(next.to_string())),
            None => message,
        }
    }

    /// Checks the strides of a member's arrays and matrix, and queues the structs in it.
    fn check_parts(&mut self, member: PlacedMember<'a>) -> CheckResult {
        let cx = self.cx;
        let mut id = member.type_id;
        let first = PlacedStruct {
            start: member.placed.start + member.offset,
            start_in_line: member.placed.start_in_line + member.offset,
            ..member.placed
        };
        let mut later_elements = Vec::new();
        for _ in 0..LEVELS_CHECKED {
            let footprint = cx.without_skipping(|| self.layouts.part_of_member(id, member.layout.matrix));
            let alignment = footprint.or_unknown()?.alignment;
            let (element, length) = match cx.shape(id)? {
                Type::Array { element, length } => (element, cx.types.constant(length)),
                Type::RuntimeArray { element } => (element, None),
                Type::Matrix { .. } => {
                    return self.check_stride(member.matrix_stride.or_unknown()?, id, alignment, 0.into());
                }
                Type::Struct => {
                    while let Some(placed) = later_elements.pop() {
                        self.visit(PlacedStruct { id, ..placed });
                    }
                    self.visit(PlacedStruct { id, ..first });
                    break;
                }
                _ => break,
            };
            let stride = cx.decorations.find(id, Decoration::ArrayStride).or_unknown()?;
            let extent =
                self.extents.in_member(element, member.layout.matrix, member.matrix_stride).or_unknown()?;
            self.check_stride(stride, id, alignment, extent.max(1))?;
            // `spirv-val` tries the positions that the innermost array gives.
            let stride = stride.number().or_unknown()?;
            later_elements = elements_after(first, id, length.unwrap_or(1.into()), stride, alignment);
            id = element;
        }
        Ok(())
    }

    fn check_stride(
        &self,
        stride: AppliedDecoration<'a>,
        type_id: Id,
        alignment: u64,
        least: Value<'a>,
    ) -> CheckResult {
        let cx = self.cx;
        let value = stride.number().filter(|_| cx.is_sound(stride.annotation)).or_unknown()?;
        cx.for_all_inputs(|| {
            if value >= least && value % alignment == 0 {
                return Ok(());
            }
            cx.fail(Check::ExplicitLayout, stride.value_place(), &|| {
                let problem = match value < least {
                    true => format!("less than the {least} bytes of an element"),
                    false => format!("no multiple of {alignment}"),
                };
                let next = value.max(least).next_multiple_of(alignment);
                let text = format!("the stride {value} of {} is {problem}", cx.describe(type_id));
                self.explain(Message::new(text))
                    .help(format!("the next stride that suits it is {next}"))
                    .replacement(Some(next.to_string()))
            })
        })
    }

    fn explain(&self, message: Message) -> Message {
        message.note(match self.rules {
            LayoutRules::Extended => "a uniform buffer follows std140, unless the device allows `--uniform-buffer-standard-layout` or `--scalar-block-layout`",
            LayoutRules::Base => "this block follows std430, unless the device allows `--scalar-block-layout`",
            _ => "this block follows the scalar layout",
        })
    }
}

/// The elements of an array whose start modulo [`LINE`] may differ from that of `first`.
/// `stride` is a multiple of `alignment`.
fn elements_after<'a>(
    first: PlacedStruct<'a>,
    array: Id,
    length: Value<'a>,
    stride: Value<'a>,
    alignment: u64,
) -> Vec<PlacedStruct<'a>> {
    let period = LINE >> alignment.trailing_zeros().min(LINE.ilog2());
    let element = |index: u64| {
        // An index past the end stands for the last element.
        let within = (length - 1).min(index).max(0);
        PlacedStruct {
            start: first.start + within * stride,
            start_in_line: first.start_in_line + within * (stride % LINE),
            element_of: Some((array, index)),
            ..first
        }
    };
    let exists = |&index: &u64| length.known().is_none_or(|length| i128::from(index) < length);
    collect_vec((1..period).filter(exists).map(element))
}
