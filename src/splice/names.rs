//! rspirv's enums and masks as inputs.

use rspirv::spirv;

use super::input::{ExtendedInput, Input, Supplied};
use spirv_asm_core::parse::Name;

/// The classes of input by which the macro has rustc check that a value is a `Kind`.
macro_rules! classes {
    ($($(#[$attribute:meta])* $class:ident;)+) => {$(
        $(#[$attribute])*
        #[diagnostic::on_unimplemented(message = "expected a value of `{Kind}` here", label = "this is `{Self}`")]
        pub trait $class<Kind>: Input {
            /// The value.
            fn take(&self) -> Supplied {
                self.supply()
            }
        }
        #[diagnostic::do_not_recommend]
        impl<Kind, T: $class<Kind> + ?Sized> $class<Kind> for &T {}
        #[diagnostic::do_not_recommend]
        impl<Kind, T: $class<Kind> + ?Sized> $class<Kind> for &mut T {}
    )+};
}

classes! {
    /// A value of one of rspirv's enums or masks.
    NameInput;
    /// The same, or the opcode of the next instruction.
    OptionalNameInput;
}

#[diagnostic::do_not_recommend]
impl<Kind> OptionalNameInput<Kind> for spirv::Op {}

macro_rules! name {
    ($name:ident: |$value:ident| $word:expr) => {
        impl Input for spirv::$name {
            fn supply(&self) -> Supplied {
                let $value = *self;
                Supplied::Name(Name { rust_type: stringify!($name), value: $word })
            }
        }
        #[diagnostic::do_not_recommend]
        impl NameInput<spirv::$name> for spirv::$name {}
    };
}

macro_rules! names {
    (enums: $($enum:ident)*; masks: $($mask:ident)*; sets: $($set:ident)*) => {
        $(name!($enum: |value| value as u32);)*
        $(name!($mask: |value| value.bits());)*
        $(name!($set: |value| value as u32);)*
        $(#[diagnostic::do_not_recommend] impl OptionalNameInput<spirv::$enum> for spirv::$enum {})*
        $(#[diagnostic::do_not_recommend] impl OptionalNameInput<spirv::$mask> for spirv::$mask {})*
        $(#[diagnostic::do_not_recommend] impl ExtendedInput for spirv::$set {})*
    };
}

name!(Op: |value| value as u32);
include!(concat!(env!("OUT_DIR"), "/rspirv_names.rs"));
