//! What releases have promised. An item leaves a listing in this folder only with an upgrade step in the changelog.
//! The command's tests check those about it.

mod api;
mod instructions_api;
mod reflect_api;
#[path = "../support/mod.rs"]
mod support;
mod typed_api;

use std::collections::BTreeSet;
use std::fs;

use spirv_asm::{Assembler, Check};
use spirv_asm_core::grammar::CORE;

use support::{Case, assert_listed, files_in, root};

#[test]
fn every_diagnostic_code_stays() {
    let source = include_str!("../../asm-core/src/diagnostic/code.rs");
    let codes = source.split("Self(\"").skip(1).filter_map(|rest| rest.split('"').next());
    assert_listed("tests/promises/codes.txt", codes.chain(Check::all().map(Check::name)).map(String::from));
}

/// A grammar update that drops a name fails to compile here.
#[test]
fn every_opcode_keeps_its_names_and_its_number() {
    macro_rules! constants {
        ($($name:ident = $number:literal)*) => {
            [$((stringify!($name), spirv_asm::reference::$name, $number)),*]
        };
    }
    let listed: &[(&str, u16, u16)] = &include!("reference.in");
    for (name, constant, number) in listed {
        assert_eq!(constant, number, "{name}");
    }
    let listed: BTreeSet<_> = listed.iter().map(|(name, ..)| name).collect();
    for name in CORE.entries.iter().flat_map(|entry| [&entry.name].into_iter().chain(entry.aliases)) {
        assert!(listed.contains(name), "add {name} to tests/promises/reference.in");
    }
}

/// Commit 92ec727 wrote each text, from the binary beside it.
#[test]
fn lossless_texts_of_format_1_give_their_bytes() {
    let folder = root().join("tests/promises/lossless-1");
    let cases = files_in(&folder);
    assert!(cases.len() >= 9);
    for Case { name, text } in cases {
        let mut bytes = Vec::new();
        Assembler::new().assemble(text).unwrap().write_to(&mut bytes).unwrap();
        assert_eq!(bytes, fs::read(folder.join(format!("{name}.spv"))).unwrap(), "{name}");
    }
}

/// Each line has a flag that users may have stored in a `; spvasm:` comment.
#[test]
fn every_flag_of_the_options_comment_stays() {
    for flags in include_str!("options_comment.txt").lines() {
        let text = format!(
            "; spvasm: {flags}\nOpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450"
        );
        Assembler::new().assemble(text).unwrap_or_else(|error| panic!("{error}"));
    }
}
