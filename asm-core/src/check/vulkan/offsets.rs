//! The values of offsets and strides, by Vulkan's "Offset and Stride Assignment".

use foldhash::HashSet;

use crate::check::BlockLayout;
use crate::check::context::{Context, Progress};
use crate::compiled_once::sort_by_key;
use crate::diagnostic::{Check, Message};
use crate::id::Id;
use crate::module::analysis::{Decoration, LayoutRules, MemberLayout, Type, TypeLayouts};
use crate::target::Version;

/// A vector may not straddle a multiple of this, so only the rest of an offset matters.
const LINE: u64 = 16;
/// Arrays of arrays are checked to this depth.
const LEVELS_CHECKED: usize = 32;

/// A struct in one of its positions.
#[derive(Clone, Copy)]
struct PlacedStruct {
    id: Id,
    /// From the start of the block.
    start: u64,
    /// The array whose stride leads there, and the element.
    element_of: Option<(Id, u64)>,
}

pub(super) struct Offsets<'a> {
    cx: &'a Context<'a>,
    layouts: &'a TypeLayouts<'a>,
    rules: LayoutRules,
    is_relaxed: bool,
    pending: Vec<PlacedStruct>,
    seen: HashSet<(Id, u64)>,
}

impl<'a> Offsets<'a> {
    pub fn new(cx: &'a Context<'a>, layouts: &'a TypeLayouts<'a>, rules: LayoutRules) -> Self {
        let is_relaxed = cx.target.has(BlockLayout::Relaxed)
            || cx.target.env.is_some_and(|it| it.version() > Version::v1(0));
        Self { cx, layouts, rules, is_relaxed, pending: Vec::new(), seen: HashSet::default() }
    }

    /// One wrong number moves all that follows, so a block gets one finding.
    pub fn check(&mut self, block: Id) -> Progress {
        self.pending.clear();
        self.visit(PlacedStruct { id: block, start: 0, element_of: None });
        while let Some(placed) = self.pending.pop() {
            self.check_struct(placed)?;
        }
        Some(())
    }

    fn visit(&mut self, placed: PlacedStruct) {
        if self.seen.insert((placed.id, placed.start % LINE)) {
            self.pending.push(placed);
        }
    }

    fn check_struct(&mut self, placed: PlacedStruct) -> Progress {
        let cx = self.cx;
        let decorations = cx.decorations.by_member(cx.types.get(placed.id)?.id);
        let mut members = Vec::from_iter(self.layouts.members(placed.id).iter().copied().enumerate());
        sort_by_key(&mut members, |(_, member)| member.offset);
        let mut previous: Option<(usize, Decoration<'_>, u64)> = None;
        for (position, layout) in members {
            let find = |name| {
                decorations[position].iter().copied().find(|it| it.name == name && cx.is_sound(it.annotation))
            };
            let member = PlacedMember {
                placed,
                position,
                layout,
                type_id: cx.types.get(cx.module.type_part(placed.id, position)?)?.id,
            };
            let offset = find("Offset").filter(|it| it.value().is_some())?;
            self.check_parts(member, find("MatrixStride"))?;
            self.check_offset(member, offset, previous)?;
            let is_padded = self.rules != LayoutRules::Scalar && cx.types.numbers(member.type_id).is_none();
            let end = layout.offset.saturating_add(layout.footprint.extent);
            previous = Some((
                position,
                offset,
                end.checked_next_multiple_of(if is_padded { layout.footprint.alignment } else { 1 })?,
            ));
        }
        Some(())
    }

    /// `previous` is the member before, with its offset and the first byte after it.
    fn check_offset(
        &self,
        member: PlacedMember,
        offset: Decoration<'_>,
        previous: Option<(usize, Decoration<'_>, u64)>,
    ) -> Progress {
        let (cx, PlacedMember { placed, position, layout, type_id }) = (self.cx, member);
        let size = layout.footprint.size;
        let loose_vector = cx.types.numbers(type_id).filter(|it| {
            it.count > 1 && it.columns == 0 && self.is_relaxed && self.rules != LayoutRules::Scalar
        });
        let alignment =
            loose_vector.map_or(layout.footprint.alignment, |it| size / u64::from(it.count)).max(1);
        let straddles = |offset: u64| {
            let start = placed.start.wrapping_add(offset) % LINE;
            loose_vector.is_some() && if size <= LINE { start + size > LINE } else { start != 0 }
        };
        let free_from = previous.map_or(0, |(_, _, end)| end);
        if layout.offset % alignment == 0 && layout.offset >= free_from && !straddles(layout.offset) {
            return Some(());
        }
        let aligned = layout.offset.max(free_from).checked_next_multiple_of(alignment)?;
        let next =
            (0..LINE).map(|step| aligned.saturating_add(step * alignment)).find(|&it| !straddles(it))?;
        let what = || {
            format!(
                "member {position} of {}, {}, at offset {}",
                cx.name(placed.id),
                cx.describe(type_id),
                layout.offset
            )
        };
        let offer = |message: Message| {
            self.explain(message)
                .help(format!("the next offset that suits it is {next}"))
                .replacement(Some(next.to_string()))
        };
        let stride = placed
            .element_of
            .and_then(|(array, index)| Some((cx.decorations.find(array, "ArrayStride")?, index)));
        cx.fail(Check::ExplicitLayout, offset.value_place(), &|| match previous {
            _ if layout.offset % alignment != 0 => {
                offer(Message::new(format!("{} is not aligned to {alignment} bytes", what())))
            }
            Some((other, other_offset, end)) if layout.offset < end => {
                let label = format!("member {other} takes the bytes from here up to {}", end - 1);
                offer(cx.show(
                    Message::new(format!("{} overlaps member {other}", what())),
                    other_offset.value_place(),
                    &label,
                ))
            }
            _ => {
                let (first, message) = (
                    placed.start.saturating_add(layout.offset),
                    Message::new(format!("{} straddles a 16-byte boundary", what())),
                );
                let bytes =
                    format!("it covers bytes {first} to {} of the block", first.saturating_add(size - 1));
                match stride
                    .and_then(|(stride, index)| Some((stride, stride.value()?, index)))
                    .filter(|&(.., index)| index > 0)
                {
                    Some((stride, value, index)) => self
                        .explain(cx.show(
                            message,
                            stride.value_place(),
                            &format!("in element {index}, by this stride, {bytes}"),
                        ))
                        .help(format!(
                            "a stride of {} keeps all elements alike",
                            u64::from(value).next_multiple_of(LINE)
                        )),
                    None => offer(message.note(bytes)),
                }
            }
        })
    }

    /// The strides of a member's arrays and matrix. The structs in it become pending.
    fn check_parts(&mut self, member: PlacedMember, matrix_stride: Option<Decoration<'_>>) -> Progress {
        let (cx, mut id) = (self.cx, member.type_id);
        let mut starts =
            vec![(member.placed.start.wrapping_add(member.layout.offset), member.placed.element_of)];
        for _ in 0..LEVELS_CHECKED {
            let footprint = self.layouts.part_of_member(id, member.layout)?;
            let (element, count) = match cx.types.shape(id)? {
                Type::Array { element, length } => (element, cx.types.integer(length).unwrap_or(1)),
                Type::RuntimeArray { element } => (element, 1),
                Type::Matrix { .. } => return self.check_stride(matrix_stride?, id, footprint.alignment, 0),
                Type::Struct => {
                    starts
                        .into_iter()
                        .rev()
                        .for_each(|(start, element_of)| self.visit(PlacedStruct { id, start, element_of }));
                    break;
                }
                _ => break,
            };
            let (stride, size) = (
                cx.decorations.find(id, "ArrayStride")?,
                self.layouts.part_of_member(element, member.layout)?.extent,
            );
            self.check_stride(stride, id, footprint.alignment, size.max(1))?;
            // `spirv-val` tries the positions that the innermost array gives.
            let (first, array, step) = (starts[0], id, u64::from(stride.value()?));
            let later = (1..count.min(LINE.into()) as u64)
                .map(|index| (first.0.wrapping_add(index * step), Some((array, index))));
            (starts, id) = ([first].into_iter().chain(later).collect(), element);
        }
        Some(())
    }

    fn check_stride(&self, stride: Decoration<'_>, type_id: Id, alignment: u64, least: u64) -> Progress {
        let (cx, value) =
            (self.cx, u64::from(stride.value().filter(|_| self.cx.is_sound(stride.annotation))?));
        if value % alignment == 0 && value >= least {
            return Some(());
        }
        let next = value.max(least).checked_next_multiple_of(alignment)?;
        cx.fail(Check::ExplicitLayout, stride.value_place(), &|| {
            let problem = match value < least {
                true => format!("less than the {least} bytes of an element"),
                false => format!("no multiple of {alignment}"),
            };
            let message =
                Message::new(format!("the stride {value} of {} is {problem}", cx.describe(type_id)));
            self.explain(message)
                .help(format!("the next stride that suits it is {next}"))
                .replacement(Some(next.to_string()))
        })
    }

    fn explain(&self, message: Message) -> Message {
        message.note(match self.rules {
            LayoutRules::Extended => "a uniform buffer follows std140, unless the device allows `--uniform-buffer-standard-layout` or `--scalar-block-layout`",
            LayoutRules::Base => "this block follows std430, unless the device allows `--scalar-block-layout`",
            LayoutRules::Scalar => "this block follows the scalar layout",
        })
    }
}

#[derive(Clone, Copy)]
struct PlacedMember {
    placed: PlacedStruct,
    position: usize,
    layout: MemberLayout,
    type_id: Id,
}
