//! Finds raw bytes that belong to no scalar, and yet are not zero.

use std::ops::Range;

use super::Path;
use crate::program::{Form, Shape};

/// How many bytes are copied and searched at a time.
const WINDOW: usize = 1 << 16;

/// The bytes in a buffer's padding that are not zero.
#[derive(Clone, Copy)]
pub(crate) struct StrayBytes {
    /// The position of the first among the bytes that were searched.
    pub first: u64,
    pub count: u64,
}

impl StrayBytes {
    /// `bytes` lie at `start` in a buffer that is seen as each of `shapes`. `None` if all padding is zero, and also if the
    /// scalars of a shape overlap so much that visiting them would not take linear time.
    pub fn find(bytes: &[u8], start: u64, shapes: &[&Shape]) -> Option<Self> {
        if shapes.iter().any(|shape| has_more_leaves_than_bytes(shape)) {
            return None;
        }
        let mut found = None;
        let mut window = Window { bytes: Vec::new(), start };
        for chunk in bytes.chunks(WINDOW) {
            chunk.clone_into(&mut window.bytes);
            for shape in shapes {
                window.clear_scalars(shape, 0);
            }
            let count = window.bytes.iter().filter(|&&byte| byte != 0).count() as u64;
            if count > 0 {
                let zeros = window.bytes.iter().take_while(|&&byte| byte == 0).count() as u64;
                found.get_or_insert(Self { first: window.start - start + zeros, count: 0 }).count += count;
            }
            window.start += chunk.len() as u64;
        }
        found
    }
}

fn has_more_leaves_than_bytes(shape: &Shape) -> bool {
    shape.leaves > shape.size.max(1)
        || shape.tail().is_some_and(|tail| tail.array.element.leaves > tail.array.stride)
}

/// A copy of some of a buffer's bytes.
struct Window {
    bytes: Vec<u8>,
    /// Their offset in the buffer.
    start: u64,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    #[inline]
    fn clear(&mut self, range: Range<u64>) {
        let position = |offset: u64| (offset.clamp(self.start, self.end()) - self.start) as usize;
        let positions = position(range.start)..position(range.end);
        self.bytes[positions].fill(0);
    }

    /// Zeroes the scalars of a value at `offset` in the buffer, so that only padding is left.
    fn clear_scalars(&mut self, shape: &Shape, offset: u64) {
        let end = if shape.tail().is_some() { u64::MAX } else { offset.saturating_add(shape.size) };
        if offset >= self.end() || end <= self.start {
            return;
        }
        match &shape.form {
            Form::Struct(members) if shape.may_have_padding => {
                for member in members {
                    self.clear_scalars(&member.shape, offset.saturating_add(member.offset));
                }
            }
            Form::List(list) if shape.may_have_padding => {
                let element = &list.element;
                let before_window = self.start.saturating_sub(offset.saturating_add(element.size));
                let first = before_window.checked_div(list.stride).unwrap_or(0);
                let past_window = (self.end() - offset).div_ceil(list.stride.max(1));
                for index in first..past_window.min(list.length.unwrap_or(u64::MAX)) {
                    let start = offset + index * list.stride;
                    match element.may_have_padding {
                        true => self.clear_scalars(element, start),
                        false => self.clear(start..start.saturating_add(element.size)),
                    }
                }
            }
            _ => self.clear(offset..end),
        }
    }
}

/// Where a byte of padding lies in the value `name`, such as "after `lights[2].colour`".
pub(crate) fn place_of_padding(name: &str, shape: &Shape, offset: u64) -> String {
    match Path::to_byte(name, shape, offset) {
        (path, true) => format!("before the members of `{path}`"),
        (path, false) => format!("after `{path}`"),
    }
}
