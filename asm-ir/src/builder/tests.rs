//! Each edited module against the text that it should equal, whose sections follow the specification's logical layout.

use super::{Anchor, Builder, Term};
use crate::module::{Module, Number};
use crate::terms;
use spirv_asm_core::binary::HEADER_WORDS;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::{Capability, Decoration, op};

fn module(text: &str) -> Module {
    let assembly = spirv_asm::Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap();
    Module::from_binary(&Binary::from_words(assembly.words()).unwrap())
}

/// The kinds of the words must be those that the decoder finds.
fn assert_is(built: &Module, text: &str) {
    let expected = module(text);
    let words = |module: &Module| module.encode_with_blank_header().split_off(HEADER_WORDS);
    assert_eq!(words(built), words(&expected));
    assert!(
        built.instructions().zip(expected.instructions()).all(|(own, other)| own.kinds() == other.kinds())
    );
}

#[test]
fn globals_go_to_their_sections_and_only_plain_declarations_are_reused() {
    let mut built = module(
        "OpCapability Shader  OpMemoryModel Logical GLSL450  OpDecorate %3 RelaxedPrecision
         %1 = OpTypeInt 32 0  %2 = OpConstant %1 7  %3 = OpConstant %1 8",
    );
    let span = Span::default();
    let mut builder = Builder::new(&mut built);
    let seven = builder.unsigned(Number::Bits(7), span, None);
    let eight = builder.unsigned(Number::Bits(8), span, None);
    assert_eq!(builder.unsigned(Number::Bits(8), span, None), eight);
    builder.decorate(eight, span, terms![Decoration::Location, 5]);
    builder.add(op::Name, span, terms![seven, Term::String(b"seven")]);
    builder.add(op::Capability, span, terms![Capability::Int64]);
    builder.finish();
    assert_is(
        &built,
        r#"OpCapability Shader  OpCapability Int64  OpMemoryModel Logical GLSL450  OpName %2 "seven"
           OpDecorate %3 RelaxedPrecision  OpDecorate %4 Location 5
           %1 = OpTypeInt 32 0  %2 = OpConstant %1 7  %3 = OpConstant %1 8  %4 = OpConstant %1 8"#,
    );
}

#[test]
fn anchors_that_meet_keep_their_sides() {
    let text = |names: &str| String::from_iter(names.chars().map(|name| format!("OpExtension \"{name}\"\n")));
    let mut built = module(&text("ABC"));
    let [first, second, third] = *built.order() else { unreachable!() };
    let mut builder = Builder::new(&mut built);
    for (anchor, name) in [
        (Anchor::End, b"z"),
        (Anchor::InPlaceOf(second), b"x"),
        (Anchor::Before(second), b"v"),
        (Anchor::Before(second), b"w"),
        (Anchor::After(third), b"y"),
        (Anchor::After(first), b"u"),
    ] {
        builder.insert(anchor, op::Extension, Span::default(), &[Term::String(name)]);
    }
    builder.remove(&[third]);
    builder.finish();
    assert_is(&built, &text("Auvwxyz"));
}
