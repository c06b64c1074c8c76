//! The tree of a value's parts, with their names and their places among its bytes.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use crate::layout::{Footprint, LayoutRules};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_typed::digest;

/// A type with its layout. It nests at most 64 deep.
///
/// It displays as `u32`, `vec3<f32>`, `mat4x3<f32>`, `array<Light, 8>`, or as a struct's name. Equal types share one `Shape`, so a
/// small module can have a tree with very many paths. Bound any walk that visits them all.
#[non_exhaustive]
pub struct Shape {
    /// What it consists of.
    pub form: Form,
    /// In bytes, with no element in a runtime array. A struct ends with its last member, so an array of it may have a larger stride.
    pub size: u64,
    /// The name of a struct. For an address, that of the struct that it points to.
    pub name: Option<String>,
    /// Whether it is a pointer, which memory holds as an unsigned integer.
    pub is_address: bool,
    /// The type that it was made from. `None` if the module has none, as for the array behind a kernel's pointer.
    #[doc(hidden)]
    pub type_id: Option<Id>,
    /// How many scalars and empty structs lie in its bytes. It saturates, as `size` does.
    #[doc(hidden)]
    pub leaves: u64,
    #[doc(hidden)]
    pub has_floats: bool,
    /// False if its scalars follow each other without a gap and fill its size, and those of its runtime array do too.
    #[doc(hidden)]
    pub may_have_padding: bool,
    /// Whether the module's decorations give every offset and stride in it.
    pub(super) is_decorated: bool,
    pub(super) footprint: Footprint,
    pub(super) depth: usize,
}

/// One level of a [`Shape`].
pub enum Form {
    /// A little-endian scalar that fills the shape's size.
    Scalar(Scalar),
    /// A vector, a matrix's columns or an array.
    List(List),
    /// A struct's members, in their declared order.
    Struct(Vec<Member>),
}

/// Equal elements at equal distances.
///
/// A matrix is always a list of its columns. If it is row-major, they start one component apart, and the components of each
/// lie a row apart. So adding up strides gives the offset of every scalar.
#[derive(Debug)]
#[non_exhaustive]
pub struct List {
    /// The kind of type.
    pub kind: ListKind,
    /// What each element is.
    pub element: Arc<Shape>,
    /// `None` for a runtime array. Specialization constants count with their defaults.
    pub length: Option<u64>,
    /// The bytes from the start of one element to that of the next.
    pub stride: u64,
    /// Whether the length depends on a specialization constant.
    pub is_specializable: bool,
}

/// The types that are lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// A list of components.
    Vector,
    /// A list of columns.
    Matrix,
    /// An array or a runtime array.
    Array,
}

/// A member of a struct.
#[derive(Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its `OpMemberName`.
    pub name: Option<String>,
    /// In bytes, from the start of the struct.
    pub offset: u64,
    /// Its type.
    pub shape: Arc<Shape>,
}

/// The runtime array in which a value ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tail<'s> {
    /// In bytes, from the start of the value.
    pub offset: u64,
    /// The array.
    pub array: &'s List,
}

impl Form {
    /// Whether each part starts where the one before it ends, has no padding, and the last ends at `size`.
    fn is_packed(&self, size: u64) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::List(List { element, length, stride, .. }) => {
                !element.may_have_padding
                    && *stride == element.size
                    && stride.saturating_mul(length.unwrap_or(0)) == size
            }
            Self::Struct(members) => {
                let mut end = 0;
                for Member { offset, shape, .. } in members {
                    if *offset != end || shape.may_have_padding {
                        return false;
                    }
                    end = end.saturating_add(shape.size);
                }
                end == size
            }
        }
    }
}

impl List {
    /// The distance between a matrix's rows, if it is row-major.
    pub fn row_stride(&self) -> Option<u64> {
        let Form::List(column) = &self.element.form else { return None };
        (self.kind == ListKind::Matrix && column.stride != column.element.size).then_some(column.stride)
    }

    /// The whole elements from `offset` to the end of a buffer of `size` bytes.
    #[doc(hidden)]
    pub fn length_between(&self, offset: u64, size: u64) -> u64 {
        size.saturating_sub(offset).checked_div(self.stride).unwrap_or(0)
    }

    pub(super) fn new(kind: ListKind, element: Arc<Shape>, length: Option<u64>, stride: u64) -> Self {
        Self { kind, element, length, stride, is_specializable: false }
    }
}

impl Tail<'_> {
    /// The whole elements in a buffer of this size.
    pub fn length_in(self, size: u64) -> u64 {
        self.array.length_between(self.offset, size)
    }
}

impl Shape {
    /// The members of a struct. Any other type has none.
    pub fn members(&self) -> &[Member] {
        if let Form::Struct(members) = &self.form { members } else { &[] }
    }

    /// The runtime array in which it ends. `None` if its size is fixed.
    pub fn tail(&self) -> Option<Tail<'_>> {
        if let Form::List(array @ List { length: None, .. }) = &self.form {
            return Some(Tail { offset: 0, array });
        }
        let last = self.members().last()?;
        let tail = last.shape.tail()?;
        Some(Tail { offset: last.offset.saturating_add(tail.offset), ..tail })
    }

    /// The size without the padding after the last scalar, which a load or a store need not touch.
    #[doc(hidden)]
    pub fn end_of_data(&self) -> u64 {
        self.footprint.end_of_data
    }

    /// The digest of its layout, which is also that of its Rust type in a typed module.
    #[doc(hidden)]
    #[inline]
    pub fn digest(&self) -> u64 {
        self.digest_once(&mut HashMap::default())
    }

    #[inline]
    fn digest_once(&self, known: &mut HashMap<*const Self, u64>) -> u64 {
        if let Some(&digest) = known.get(&std::ptr::from_ref(self)) {
            return digest;
        }
        let digest = match &self.form {
            Form::Scalar(scalar) => digest::scalar(&scalar.short_name()),
            Form::List(list) => digest::list(list.element.digest_once(known), list.length, list.stride),
            Form::Struct(members) => digest::members(&Vec::from_iter(
                members.iter().map(|member| (member.offset, member.shape.digest_once(known))),
            )),
        };
        known.insert(self, digest);
        digest
    }

    /// A scalar that no module declares.
    #[doc(hidden)]
    #[inline]
    pub fn of_scalar(scalar: Scalar) -> Arc<Self> {
        Self::new(Form::Scalar(scalar), LayoutRules::Decorated.scalar(scalar)).into()
    }

    /// A list that no module declares. Without a length it is a runtime array.
    #[doc(hidden)]
    #[inline]
    pub fn of_list(kind: ListKind, element: Arc<Self>, length: Option<u64>, stride: u64) -> Arc<Self> {
        let footprint = LayoutRules::Decorated.repeated(element.footprint, length.unwrap_or(0), Some(stride));
        Self::new(Form::List(List::new(kind, element, length, stride)), footprint).into()
    }

    /// The memory behind a pointer to the first of many elements. Without `element`, those are bytes.
    pub(super) fn runtime_array_of(element: Option<Arc<Self>>) -> Arc<Self> {
        let element = element.unwrap_or_else(|| Self::of_scalar(Scalar::Int { width: 8, signed: false }));
        let stride = element.size;
        Self::of_list(ListKind::Array, element, None, stride)
    }

    pub(super) fn new(form: Form, footprint: Footprint) -> Self {
        let mut shape = Self {
            form: Form::Scalar(Scalar::Bool),
            size: footprint.size,
            name: None,
            is_address: false,
            type_id: None,
            leaves: 0,
            has_floats: false,
            may_have_padding: !form.is_packed(footprint.size),
            is_decorated: true,
            footprint,
            depth: 0,
        };
        match &form {
            Form::Scalar(scalar) => (shape.leaves, shape.has_floats) = (1, scalar.is_float()),
            Form::List(list) => shape.count_in(&list.element, list.length.unwrap_or(0)),
            Form::Struct(members) if members.is_empty() => (shape.leaves, shape.depth) = (1, 1),
            Form::Struct(members) => {
                for member in members {
                    shape.count_in(&member.shape, 1);
                }
            }
        }
        Self { form, ..shape }
    }

    fn count_in(&mut self, part: &Self, copies: u64) {
        self.leaves = self.leaves.saturating_add(copies.saturating_mul(part.leaves));
        self.has_floats |= part.has_floats;
        self.is_decorated &= part.is_decorated;
        self.depth = self.depth.max(part.depth + 1);
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_ref().map(|name| printable(name.as_bytes()));
        match (&self.form, name) {
            (Form::Scalar(_), Some(pointee)) => write!(f, "address<{pointee}>"),
            (Form::Scalar(_), None) if self.is_address => f.write_str("address"),
            (Form::Scalar(scalar), None) => f.write_str(&scalar.short_name()),
            (Form::Struct(_), name) => f.write_str(name.as_deref().unwrap_or("struct")),
            (Form::List(List { kind, element, length, .. }), _) => match (kind, length, &element.form) {
                (ListKind::Matrix, Some(columns), Form::List(List { element, length: Some(rows), .. })) => {
                    write!(f, "mat{columns}x{rows}<{element}>")
                }
                (ListKind::Vector, Some(count), _) => write!(f, "vec{count}<{element}>"),
                (_, Some(length), _) => write!(f, "array<{element}, {length}>"),
                (_, None, _) => write!(f, "array<{element}>"),
            },
        }
    }
}

/// It shows one level of members, since the whole tree can be exponentially larger than its module.
impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} of {} bytes", self.size)?;
        for (position, Member { name, offset, shape }) in self.members().iter().enumerate() {
            let separator = if position == 0 { ':' } else { ',' };
            write!(f, "{separator} {:?} is {shape} at {offset}", name.as_deref().unwrap_or_default())?;
        }
        Ok(())
    }
}
