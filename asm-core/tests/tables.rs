//! The generated tables against the `spirv` crate, which is generated apart from them.

use spirv_asm_core::grammar::{CORE, KINDS, Set, Table};

/// Compares every value that the `spirv` crate knows. Its grammar is a little older, so ours has more.
fn agrees(table: &Table, prefix: &str, their_name: impl Fn(u32) -> Option<String>) {
    let theirs: Vec<_> = (0..10_000).filter_map(|value| Some((value, their_name(value)?))).collect();
    assert!(theirs.len() * 10 >= table.entries.len() * 9, "{}", table.name);
    for (value, name) in theirs {
        let name = format!("{prefix}{}", if table.name == "Dim" { &name[3..] } else { &name });
        assert_eq!(table.by_name(name.as_bytes()).map(|entry| entry.value), Some(value), "{name}");
    }
}

fn kind(name: &str) -> &'static Table {
    KINDS.iter().find(|kind| kind.name == name).unwrap()
}

#[test]
fn opcodes_and_enumerants_have_the_same_values() {
    agrees(&CORE, "Op", |value| spirv::Op::from_u32(value).map(|op| format!("{op:?}")));
    let set = |name| Set::listed().find(|(_, set)| set.name == name).unwrap().1;
    agrees(set("GLSL.std.450"), "", |value| spirv::GlslStd450Op::from_u32(value).map(|op| format!("{op:?}")));
    macro_rules! enums {
        ($($kind:ident)*) => {$(
            agrees(kind(stringify!($kind)), "", |value| spirv::$kind::from_u32(value).map(|it| format!("{it:?}")));
        )*};
    }
    enums!(Capability Decoration BuiltIn StorageClass ExecutionMode ExecutionModel AddressingModel MemoryModel Dim
        ImageFormat SourceLanguage Scope GroupOperation LinkageType FPEncoding FPRoundingMode AccessQualifier);
}

#[test]
fn mask_bits_have_the_same_values() {
    macro_rules! masks {
        ($($kind:ident)*) => {$(
            for (name, bit) in spirv::$kind::all().iter_names() {
                let entry = kind(stringify!($kind)).by_value(bit.bits()).unwrap();
                assert_eq!(entry.name.to_uppercase(), name.replace('_', ""));
            }
        )*};
    }
    masks!(ImageOperands MemoryAccess MemorySemantics LoopControl FunctionControl SelectionControl FPFastMathMode);
}

#[test]
fn every_entry_is_found_by_each_name_and_by_its_value() {
    for table in KINDS.iter().copied().chain([&CORE]).chain(Set::listed().map(|(_, set)| set)) {
        for entry in table.entries {
            assert_eq!(table.by_value(entry.value).unwrap().name, entry.name);
            for name in entry.aliases.iter().chain([&entry.name]) {
                assert_eq!(table.by_name(name.as_bytes()).unwrap().value, entry.value);
            }
        }
        assert!(table.by_name(b"").is_none() && table.by_value(0xdead_beef).is_none());
    }
}
