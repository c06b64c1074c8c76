//! The Rust values that a fragment takes.

use rspirv::spirv;

use spirv_asm_core::parse::{Choice, Name};

/// A value for a fragment's `#name`.
///
/// | Operand | Rust types |
/// |---|---|
/// | id | a [`Word`](rspirv::spirv::Word), or another unsigned integer that holds one. A bare literal such as `4` is no id |
/// | number | any integer, `f32` or `f64` whose value fits the operand's type |
/// | `const(#name)` | a number, which becomes a constant as one in the text does |
/// | value of `OpConstant` | also a `bool`, or a slice, an array or a `Vec` for an array, a vector or a matrix |
/// | string | `str`, `String` |
/// | `#(#name)*` | a slice, an array or a `Vec` of the above, or of pairs of them |
/// | opcode, operation of `OpSpecConstantOp` | [`spirv::Op`] |
/// | enumerant, mask | the type of its kind, such as [`spirv::StorageClass`] or [`spirv::MemoryAccess`] |
/// | scope, memory semantics | an id, or a [`spirv::Scope`] or [`spirv::MemorySemantics`], which becomes a constant |
/// | extended instruction | the enum of its set, such as [`spirv::GlslStd450Op`] |
///
/// It cannot be implemented outside this crate.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be an input of a SPIR-V fragment")]
pub trait Input {
    #[doc(hidden)]
    fn supply(&self) -> Supplied;
}

/// An input's value, apart from its Rust type.
#[derive(Clone, Debug)]
pub enum Supplied {
    /// An id or an integer.
    Integer(Integer),
    /// An `f32`, whose NaN payload a conversion might lose.
    Single(f32),
    /// An `f64`.
    Double(f64),
    /// The value of a Boolean constant.
    Boolean(bool),
    /// A string.
    Text(String),
    /// A list, or a pair in one.
    List(Vec<Supplied>),
    /// An opcode, an enumerant, a mask or an extended instruction.
    Name(Name),
}

/// An integer, with what its Rust type and its spelling say about its meaning.
#[derive(Clone, Copy, Debug)]
pub struct Integer {
    pub(super) value: i128,
    /// The width of its type, if that is unsigned. A literal without a suffix is signed.
    pub(super) unsigned_width: Option<u32>,
    /// Whether the macro has seen that it is written as a literal.
    pub(super) is_literal: bool,
}

impl Supplied {
    /// Marks the integers that the macro has seen as literals, so that they cannot be taken for ids.
    ///
    /// `are_literals` has an answer for each item that the tokens show. A variable that holds a pair shows as one
    /// item, and then the answers cannot be matched with the items.
    #[must_use]
    pub fn with_literals(mut self, are_literals: &[bool]) -> Self {
        if self.item_count() == are_literals.len() {
            self.mark_literals(&mut are_literals.iter());
        }
        self
    }

    fn item_count(&self) -> usize {
        if let Self::List(items) = self { items.iter().map(Self::item_count).sum() } else { 1 }
    }

    fn mark_literals(&mut self, are_literals: &mut std::slice::Iter<'_, bool>) {
        match self {
            Self::List(items) => {
                for item in items {
                    item.mark_literals(are_literals);
                }
            }
            Self::Integer(integer) => integer.is_literal = are_literals.next() == Some(&true),
            _ => _ = are_literals.next(),
        }
    }

    /// The items of a list, with its pairs flattened.
    pub(super) fn items(&self) -> Option<impl Iterator<Item = &Self> + Clone> {
        let Self::List(items) = self else { return None };
        Some(items.iter().flat_map(|item| match item {
            Self::List(pair) => pair,
            _ => std::slice::from_ref(item),
        }))
    }

    pub(super) fn choice(&self) -> Choice {
        match self {
            Self::Name(name) => Choice::Name(*name),
            _ => self.items().map_or(Choice::Other, |items| Choice::List(items.count())),
        }
    }
}

pub(super) fn supplied<'n>(inputs: &[(&'n str, &dyn Input)]) -> Vec<(&'n str, Supplied)> {
    inputs.iter().map(|(name, input)| (*name, input.supply())).collect()
}

/// The classes of input by which the macro has rustc check each value against its operand.
macro_rules! classes {
    ($($class:ident = $wanted:literal: $($member:ty),*;)+) => {$(
        #[doc = $wanted]
        #[diagnostic::on_unimplemented(message = $wanted, label = "this is `{Self}`")]
        pub trait $class: Input {
            /// The value.
            fn take(&self) -> Supplied {
                self.supply()
            }
        }
        #[diagnostic::do_not_recommend]
        impl<T: $class + ?Sized> $class for &T {}
        #[diagnostic::do_not_recommend]
        impl<T: $class + ?Sized> $class for &mut T {}
        $(#[diagnostic::do_not_recommend] impl $class for $member {})*
    )+};
}

classes! {
    IntegerInput = "this operand takes an integer": u8, u16, u32, u64, usize, i8, i16, i32, i64, isize;
    FloatInput = "this operand takes an `f32` or an `f64`": f32, f64;
    NumberInput = "this operand takes an integer or a float": u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64;
    ConstantInput = "this operand takes a number, a `bool`, or an array of numbers": u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, bool;
    TextInput = "this operand takes a `&str` or a `String`": str, String;
    ListInput = "this operand takes a slice, an array or a `Vec`":;
    ExtendedInput = "this operand takes an extended instruction, such as a `spirv::GlslStd450Op`":;
}

/// Classes with one integer type, which rustc would give to a literal or to an unannotated variable that holds one.
/// With `i32` as a second member such a value stays an `i32`, and the bound on `take` then refuses it.
macro_rules! classes_without_literals {
    ($($class:ident, $accepted:ident = $wanted:literal: $($member:ty),*;)+) => {$(
        #[doc = $wanted]
        #[diagnostic::on_unimplemented(message = $wanted, label = "this is `{Self}`")]
        pub trait $class: Input {
            /// The type behind any references.
            type Plain;

            /// The value.
            fn take(&self) -> Supplied
            where
                Self::Plain: $accepted,
            {
                self.supply()
            }
        }
        #[diagnostic::do_not_recommend]
        impl<T: $class + ?Sized> $class for &T {
            type Plain = T::Plain;
        }
        #[diagnostic::do_not_recommend]
        impl<T: $class + ?Sized> $class for &mut T {
            type Plain = T::Plain;
        }
        #[diagnostic::do_not_recommend]
        impl $class for i32 {
            type Plain = Self;
        }
        $(#[diagnostic::do_not_recommend] impl $class for $member { type Plain = Self; })*

        #[doc = $wanted]
        #[diagnostic::on_unimplemented(message = $wanted, label = "this is `{Self}`")]
        pub trait $accepted {}
        $(#[diagnostic::do_not_recommend] impl $accepted for $member {})*
    )+};
}

classes_without_literals! {
    IdInput, AcceptedId = "this operand takes an id, which is a `Word`": u32;
    ScopeInput, AcceptedScope = "this operand takes a `spirv::Scope`, or an id, which is a `Word`": u32, spirv::Scope;
    SemanticsInput, AcceptedSemantics =
        "this operand takes a `spirv::MemorySemantics`, or an id, which is a `Word`": u32, spirv::MemorySemantics;
}

/// The class of an operand that an earlier input decides.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be an input of a SPIR-V fragment")]
pub trait AnyInput {
    /// The value.
    fn take(&self) -> Supplied;
}

#[diagnostic::do_not_recommend]
impl<T: Input + ?Sized> AnyInput for T {
    fn take(&self) -> Supplied {
        self.supply()
    }
}

#[diagnostic::do_not_recommend]
impl<T: ConstantInput> ConstantInput for [T] {}
#[diagnostic::do_not_recommend]
impl<T: ConstantInput> ConstantInput for Vec<T> {}
#[diagnostic::do_not_recommend]
impl<T: ConstantInput, const N: usize> ConstantInput for [T; N] {}

impl<T: Input> ListInput for [T] {}
impl<T: Input> ListInput for Vec<T> {}
impl<T: Input, const N: usize> ListInput for [T; N] {}

macro_rules! inputs {
    ($([$($generics:tt)*] $input:ty: |$value:ident| $supplied:expr;)+) => {$(
        impl<$($generics)*> Input for $input {
            fn supply(&self) -> Supplied {
                let $value = self;
                $supplied
            }
        }
    )+};
    ($($integer:ty),+) => {
        inputs!($([] $integer: |value| Supplied::Integer(Integer {
            value: *value as i128,
            unsigned_width: (<$integer>::MIN == 0).then_some(<$integer>::BITS),
            is_literal: false,
        });)+);
    };
}

inputs!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
inputs! {
    [] f32: |value| Supplied::Single(*value);
    [] f64: |value| Supplied::Double(*value);
    [] bool: |value| Supplied::Boolean(*value);
    [] str: |text| Supplied::Text(text.into());
    [] String: |text| Supplied::Text(text.clone());
    [T: Input + ?Sized] &T: |input| T::supply(input);
    [T: Input + ?Sized] &mut T: |input| T::supply(input);
    [T: Input] [T]: |items| Supplied::List(items.iter().map(T::supply).collect());
    [T: Input] Vec<T>: |items| items[..].supply();
    [T: Input, const N: usize] [T; N]: |items| items[..].supply();
    [A: Input, B: Input] (A, B): |pair| Supplied::List(vec![pair.0.supply(), pair.1.supply()]);
}
