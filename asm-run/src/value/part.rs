//! The part of a value that a path such as `[1].colour` leads to.

use std::sync::Arc;

use super::type_name;
use crate::error::{Failure, failure};
use crate::program::{Form, Shape};
use spirv_asm_core::diagnostic::nearest;

/// A whole buffer, or a part of one.
#[derive(Clone)]
pub(crate) struct Part {
    /// The position in an array of buffers.
    pub buffer: usize,
    pub offset: u64,
    pub shape: Arc<Shape>,
    /// If it lies in a runtime array: the index there, with that array's offset and stride.
    element: Option<[u64; 3]>,
}

impl Part {
    /// `name` ends in `path`, which is empty for the whole. `shape` is that of one buffer.
    pub fn find(
        name: &str,
        path: &str,
        shape: &Arc<Shape>,
        is_array_of_buffers: bool,
    ) -> Result<Self, Failure> {
        let mut part = Self { buffer: 0, offset: 0, shape: shape.clone(), element: None };
        let mut chooses_buffer = is_array_of_buffers;
        let mut rest = path;
        while !rest.is_empty() {
            let parent = &name[..name.len() - rest.len()];
            let bad_path = || {
                failure!("`{name}` is no path to a part").note("a path is made of `[INDEX]` and `.MEMBER`")
            };
            if let Some(after_bracket) = rest.strip_prefix('[') {
                let digits;
                (digits, rest) = after_bracket.split_once(']').ok_or_else(bad_path)?;
                let index: u64 = digits.trim().parse().map_err(|_| bad_path())?;
                match chooses_buffer {
                    true => part.buffer = index.try_into().unwrap_or(usize::MAX),
                    false => part.go_to_index(parent, index)?,
                }
            } else if chooses_buffer {
                return Err(failure!("`{parent}` is an array of buffers, so an index must follow it"));
            } else {
                let after_dot = rest.strip_prefix('.').ok_or_else(bad_path)?;
                let member;
                (member, rest) = after_dot.split_at(after_dot.find(['.', '[']).unwrap_or(after_dot.len()));
                part.go_to_member(parent, member)?;
            }
            chooses_buffer = false;
        }
        Ok(part)
    }

    /// A struct of one member stands for that member, as it does where values are shown.
    fn go_to_index(&mut self, parent: &str, index: u64) -> Result<(), Failure> {
        while self.shape.members().len() == 1 {
            self.enter_member(0);
        }
        let shape = self.shape.clone();
        match &shape.form {
            Form::Struct(members) if index < members.len() as u64 => self.enter_member(index as usize),
            Form::List(list) if list.length.is_none_or(|length| index < length) => {
                if list.length.is_none() {
                    self.element = Some([index, self.offset, list.stride]);
                }
                self.offset = self.offset.saturating_add(index.saturating_mul(list.stride));
                self.shape = list.element.clone();
            }
            _ => return Err(failure!("`{parent}` is {}, which has no part {index}", type_name(&shape))),
        }
        Ok(())
    }

    fn go_to_member(&mut self, parent: &str, wanted: &str) -> Result<(), Failure> {
        loop {
            let members = self.shape.members();
            if let Some(index) = members.iter().position(|member| member.name.as_deref() == Some(wanted)) {
                self.enter_member(index);
                return Ok(());
            }
            if members.len() != 1 {
                let near =
                    nearest(wanted.as_bytes(), members.iter().filter_map(|member| member.name.as_deref()));
                return Err(failure!("`{parent}` has no member `{wanted}`")
                    .note(format!("its type is {}", type_name(&self.shape)))
                    .notes(near.map(|near| format!("did you mean `{near}`?"))));
            }
            self.enter_member(0);
        }
    }

    fn enter_member(&mut self, index: usize) {
        let member = &self.shape.members()[index];
        self.offset = self.offset.saturating_add(member.offset);
        self.shape = member.shape.clone();
    }

    /// Equal for two parts of a variable only if they are the same. A struct of one member counts as that member.
    pub fn key(&self) -> (usize, u64, *const Shape) {
        let mut inner = self.clone();
        while inner.shape.members().len() == 1 {
            inner.enter_member(0);
        }
        (inner.buffer, inner.offset, Arc::as_ptr(&inner.shape))
    }

    /// Its bytes, which go on to the end of the buffer if it has a runtime array. The error says why `buffers` lack it.
    pub fn bytes_in<'b>(&self, name: &str, buffers: &'b [Vec<u8>]) -> Result<&'b [u8], Failure> {
        let Some(buffer) = buffers.get(self.buffer) else {
            return Err(failure!("`{name}` lies outside its array, which has {} buffers", buffers.len()));
        };
        if let Some([index, start, stride]) = self.element {
            let length = (buffer.len() as u64).saturating_sub(start).checked_div(stride).unwrap_or(0);
            if index >= length {
                return Err(failure!("`{name}` lies outside its array, which has {length} elements"));
            }
        }
        let rest = buffer.get(self.offset as usize..).unwrap_or_default();
        Ok(if self.shape.tail().is_some() { rest } else { &rest[..rest.len().min(self.shape.size as usize)] })
    }
}
