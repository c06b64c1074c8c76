//! Conversions to and from the types of the crate `spirv`. `spec_gen` lists the types.

use std::fmt;

use super::{Enumerant, Enumeration, Mask, Opcode, Value};
use crate::grammar::{Set, kind};

/// The error for a value that is of another kind than a type of the crate `spirv`, or newer than that crate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConversionError {
    value: String,
    target: &'static str,
}

impl ConversionError {
    fn new(value: fmt::Arguments<'_>, target: &'static str) -> Self {
        Self { value: value.to_string(), target }
    }
}

impl fmt::Display for ConversionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`spirv::{}` has no value for {}", self.target, self.value)
    }
}

impl std::error::Error for ConversionError {}

impl From<spirv::Op> for Opcode {
    fn from(opcode: spirv::Op) -> Self {
        Self(opcode as u16)
    }
}

impl TryFrom<Opcode> for spirv::Op {
    type Error = ConversionError;

    fn try_from(opcode: Opcode) -> Result<Self, ConversionError> {
        Self::from_u32(opcode.0.into())
            .ok_or_else(|| ConversionError::new(format_args!("the opcode {opcode}"), "Op"))
    }
}

/// The conversions between `spirv::$theirs` and `$ours`, whose word is `$word()` and which `Enumeration::$make` makes.
macro_rules! conversions {
    ($theirs:ident, $table:expr, $to_word:expr, $from_word:ident, $ours:ident, $word:ident, $make:ident) => {
        impl From<spirv::$theirs> for $ours {
            #[inline]
            fn from(value: spirv::$theirs) -> Self {
                Enumeration($table).$make($to_word(value))
            }
        }

        impl From<spirv::$theirs> for Value<'_> {
            #[inline]
            fn from(value: spirv::$theirs) -> Self {
                $ours::from(value).into()
            }
        }

        impl TryFrom<$ours> for spirv::$theirs {
            type Error = ConversionError;

            #[inline]
            fn try_from(value: $ours) -> Result<Self, ConversionError> {
                let kind = value.enumeration();
                let converted = Self::$from_word(value.$word()).filter(|_| kind == Enumeration($table));
                converted
                    .ok_or_else(|| ConversionError::new(format_args!("{kind} {value}"), stringify!($theirs)))
            }
        }
    };
}

macro_rules! enumerant {
    ($theirs:ident, $table:expr) => {
        conversions!($theirs, $table, |value| value as u32, from_u32, Enumerant, number, enumerant);
    };
}

macro_rules! mask {
    ($theirs:ident, $table:expr) => {
        conversions!($theirs, $table, |value: spirv::$theirs| value.bits(), from_bits, Mask, bits, mask);
    };
}

macro_rules! extended {
    ($theirs:ident, $position:literal) => {
        enumerant!($theirs, Set::Listed($position).table().expect("a listed set has a table"));
    };
}

macro_rules! each {
    ($($calls:tt)*) => { $($calls)* };
}

include!(concat!(env!("OUT_DIR"), "/spirv.rs"));

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opcodes_convert_to_those_of_the_same_name() {
        let mut converted = 0;
        for opcode in Opcode::all() {
            let Ok(theirs) = spirv::Op::try_from(opcode) else { continue };
            assert_eq!(Opcode::named(&format!("Op{theirs:?}")), Some(opcode));
            assert_eq!(Opcode::from(theirs), opcode);
            converted += 1;
        }
        assert!(converted > 800);
        let error = spirv::Op::try_from(Opcode(9)).unwrap_err();
        assert_eq!(error.to_string(), "`spirv::Op` has no value for the opcode 9");
    }

    /// Every enumerant that converts to one of the `spirv` crate's types has the same name there, and converts back.
    #[test]
    fn enumerants_of_every_kind_and_set_convert_to_those_of_the_same_name() {
        let mut kinds = Vec::new();
        macro_rules! enumerant {
            ($theirs:ident, $($table:tt)*) => {
                for ours in Enumeration::all().flat_map(Enumeration::enumerants) {
                    let Ok(theirs) = spirv::$theirs::try_from(ours) else { continue };
                    let name = format!("{theirs:?}");
                    // The names of `Dim` have a prefix there.
                    let has_name = |known: &str| name.trim_start_matches("Dim") == known || name == known;
                    assert!(ours.aliases().iter().copied().chain(ours.name()).any(has_name), "{name}");
                    assert_eq!(Enumerant::from(theirs), ours);
                    kinds.push(ours.enumeration());
                }
            };
        }
        macro_rules! mask {
            ($theirs:ident, $table:expr) => {
                let all = Mask::from(spirv::$theirs::all());
                assert_eq!(all.enumeration().name(), stringify!($theirs));
                assert!(all.enumerants().all(|bit| bit.name().is_some()));
                assert_eq!(all.try_into(), Ok(spirv::$theirs::all()));
                kinds.push(all.enumeration());
            };
        }
        macro_rules! extended {
            ($theirs:ident, $position:literal) => {
                enumerant!($theirs, $position)
            };
        }
        macro_rules! each {
            ($($calls:tt)*) => {{ $($calls)* }};
        }
        include!(concat!(env!("OUT_DIR"), "/spirv.rs"));
        kinds.dedup();
        assert_eq!(kinds.len(), crate::grammar::KINDS.len() + Set::listed().count());
    }

    #[test]
    fn a_value_of_another_kind_does_not_convert() {
        let error = spirv::Scope::try_from(Enumerant::from(spirv::StorageClass::Workgroup)).unwrap_err();
        assert_eq!(error.to_string(), "`spirv::Scope` has no value for StorageClass Workgroup");
        assert!(matches!(Value::from(spirv::GlslStd450Op::Sqrt), Value::Extended(_)));
    }
}
