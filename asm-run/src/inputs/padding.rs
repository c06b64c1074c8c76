//! Warns of raw bytes in padding, which suggest that the host has another layout than the module.

use std::ptr;

use super::{Planner, Scope};
use crate::program::{Count, Delivery, Shape};
use crate::value::{Encoded, StrayBytes, place_of_padding};

/// A value that was given as raw bytes: a whole variable, or a part of it.
pub(super) struct RawValue<'v> {
    pub name: &'v str,
    pub shape: &'v Shape,
    /// Where it starts in its buffer.
    pub offset: u64,
    pub count: Count,
    pub buffers: &'v [Encoded],
}

impl Planner<'_> {
    /// `position` is that of the value's variable.
    pub(super) fn warn_of_padding(&mut self, scope: &Scope, position: usize, value: RawValue<'_>) {
        let RawValue { name, shape, offset, count, buffers } = value;
        if !shape.may_have_padding {
            return;
        }
        let Some(shapes) = shapes_of_memory(scope, position) else { return };
        // The encoder warns of what follows a type of a fixed size.
        let end = if shape.tail().is_some() { usize::MAX } else { shape.size as usize };
        let mut found = buffers.iter().enumerate().filter_map(|(index, Encoded { bytes, .. })| {
            Some((index, StrayBytes::find(&bytes[..end.min(bytes.len())], offset, &shapes)?))
        });
        let Some((index, stray)) = found.next() else { return };
        let total = stray.count + found.map(|(_, later)| later.count).sum::<u64>();
        let buffer = if count == Count::One { name.into() } else { format!("{name}[{index}]") };
        let place = place_of_padding(&buffer, shape, stray.first);
        // The offset counts through all that was given, as in the file.
        let first = (index * buffers[0].bytes.len()) as u64 + stray.first;
        let amount = match total {
            1 => "a byte other than zero in its padding,".into(),
            _ => format!("{total} bytes other than zero in its padding, the first"),
        };
        self.plan.warnings.push(format!(
            "`{name}` is given {amount} at offset {first}, {place}; \
             the host may have laid the data out with another stride or other offsets"
        ));
    }
}

/// The different types of a variable and of those that share its memory. `None` if one cannot be laid out.
fn shapes_of_memory(scope: &Scope, position: usize) -> Option<Vec<&Shape>> {
    let own = scope.variable(position);
    let mut shapes = vec![own.shape.as_deref()?];
    for other in &scope.directory.variables {
        let shares_memory = match (own.delivery, other.delivery) {
            (Delivery::PushConstant, Delivery::PushConstant) => true,
            (
                Delivery::Descriptor { set, binding, .. },
                Delivery::Descriptor { set: other_set, binding: other_binding, .. },
            ) => set == other_set && binding == other_binding,
            _ => false,
        };
        if shares_memory {
            shapes.push(other.shape.as_deref()?);
        }
    }
    shapes.sort_by_key(|&shape| ptr::from_ref(shape));
    shapes.dedup_by_key(|shape| ptr::from_ref(*shape));
    Some(shapes)
}
