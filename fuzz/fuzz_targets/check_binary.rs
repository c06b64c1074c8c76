//! Checking a binary never panics. Its verdict does not depend on the byte order or on the numbers of the ids,
//! and is that on the module's text. What it refuses, the validator does too.

#![no_main]

use spirv_asm_compile::{Assembler, Checker, check};
use spirv_asm_core::Disassembler;
use spirv_asm_fuzz::{
    Shape, assert_valid, assert_well_formed, binary_words, mutate, reached, reached_deep, validator,
};

spirv_asm_fuzz::target!(mutate::instruction, |bytes: &[u8]| {
    let verdict = Checker::new().check_file("input", bytes).inspect_err(assert_well_formed);
    let Some(words) = binary_words(bytes) else { return };
    let env = ["vulkan1.1", "vulkan1.3", "opencl2.2"][words.len() % 3];
    let in_env = Checker::new().target_env(env.parse().unwrap()).check(&words);
    if in_env.inspect_err(assert_well_formed).is_ok() {
        reached("valid in an environment");
        assert_valid(&words);
    }
    if let Some(shape) = Shape::of(&words) {
        reached("renumbered");
        let of_copy = check(&shape.renumbered());
        assert!(
            of_copy.is_ok() == verdict.is_ok(),
            "renumbered: {}",
            verdict.as_ref().err().or(of_copy.as_ref().err()).unwrap()
        );
    }
    let swapped = check(&Vec::from_iter(words.iter().map(|word| word.swap_bytes())));
    assert!(swapped.is_ok() == verdict.is_ok(), "in the other byte order: {verdict:?} {swapped:?}");
    if let Err(error) = &verdict {
        assert!(validator::verdict(&words) != Some(Ok(())), "spirv-val accepts it: {error}");
    } else {
        reached_deep("valid");
        let text = Disassembler::new().lossless(true).disassemble(&words).unwrap();
        let assembly = Assembler::new().check(true).assemble(text.text());
        assert_eq!(assembly.unwrap_or_else(|error| panic!("as text: {error}")).words(), words);
    }
});
