//! Inference, with `spirv-val` and `spirv-as` as the judges.

use spirv_asm::{Assembler, assemble, disassemble};

use crate::checks::{compiled_shaders, same_version_as, valid};
use crate::strip::{meaning, stripped};
use crate::support::{Case, corpus, files_in, root, spirv_val};

/// Returns the errors. A module that comes back is valid, and has the functions that it had.
fn strip_and_infer(cases: &[Case], goes: &mut dyn FnMut() -> bool) -> Vec<String> {
    let mut errors = Vec::new();
    for Case { name, text } in cases {
        let (listing, assembler) =
            (disassemble(&assemble(text).unwrap()).unwrap(), same_version_as(text).source_map(true));
        match assembler.clone().infer(true).assemble_files(&[(name, stripped(&listing, goes))]) {
            Ok(inferred) => {
                spirv_val(inferred.words(), &[]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
                let written = assembler.arrange(true).assemble(&listing).unwrap();
                assert_eq!(meaning(&inferred), meaning(&written), "{name}");
            }
            Err(error) => errors.push(error.diagnostics()[0].to_string()),
        }
    }
    errors
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn stripped_modules_come_back_with_the_same_functions() {
    let mut random = fastrand::Rng::with_seed(14);
    for cases in [valid(corpus()), valid(compiled_shaders())] {
        for share in [100, 50] {
            let errors = strip_and_infer(&cases, &mut || random.u8(..100) < share);
            println!(
                "{} of {} are refused without {share}% of what can go\n{}",
                errors.len(),
                cases.len(),
                errors.join("\n")
            );
            assert!(errors.len() * 100 <= cases.len() * 2);
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn a_valid_module_keeps_its_functions() {
    for Case { name, text } in valid(corpus()) {
        let assembler = same_version_as(&text).source_map(true);
        let inferred =
            assembler.clone().infer(true).assemble(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(meaning(&inferred), meaning(&assembler.arrange(true).assemble(&text).unwrap()), "{name}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_examples_are_valid() {
    let examples = files_in(&root().join("examples"));
    assert!(examples.len() >= 6);
    for Case { name, text } in examples {
        let words = Assembler::new().check(true).assemble(&text).unwrap().into_words();
        let env = if ["kernel", "erfc"].contains(&&*name) { "opencl2.2" } else { "vulkan1.2" };
        spirv_val(&words, &["--target-env", env]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
    }
}
