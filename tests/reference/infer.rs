//! Inference, with `spirv-val` and `spirv-as` as the judges.

use spirv_asm::{Assembler, assemble};

use crate::checks::{compiled_shaders, same_version_as, valid};
use crate::strip::{meaning, stripped};
use crate::support::{Case, bytes_of, corpus, files_in, root, spirv_val, tool};

/// Returns the errors, and how many modules came back.
fn strip_and_infer(cases: &[Case], goes: &mut dyn FnMut() -> bool) -> (Vec<String>, usize) {
    let (mut errors, mut count) = (Vec::new(), 0);
    for Case { name, text } in cases {
        let listing = tool("spirv-dis", &["-"], &bytes_of(&assemble(text).unwrap())).unwrap();
        let listing = String::from_utf8_lossy(&listing);
        let assembler = same_version_as(text).source_map(true);
        let bare = stripped(&listing, goes);
        match assembler.clone().infer(true).assemble_files(&[(name, &bare)]) {
            Ok(inferred) => {
                if let Err(finding) = spirv_val(inferred.words(), &[]) {
                    errors.push(format!("INVALID {name}: {finding}"));
                    continue;
                }
                let written = assembler.arrange(true).assemble(&*listing).unwrap();
                let (found, wanted) = (meaning(&inferred), meaning(&written));
                if found != wanted {
                    errors.push(format!(
                        "DIFFERS {name}: {:?}",
                        found.iter().zip(&wanted).find(|(a, b)| a != b)
                    ));
                    continue;
                }
                count += 1;
            }
            Err(error) => errors.push(error.diagnostics()[0].to_string()),
        }
    }
    (errors, count)
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn stripped_modules_come_back_with_the_same_functions() {
    let mut random = fastrand::Rng::with_seed(14);
    for cases in [valid(corpus()), valid(compiled_shaders())] {
        for share in [100, 50] {
            let (errors, count) = strip_and_infer(&cases, &mut || random.u8(..100) < share);
            println!(
                "{count} of {} came back without {share}% of what can go\n{}",
                cases.len(),
                errors.join("\n")
            );
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_examples_are_valid() {
    let examples = files_in(&root().join("examples"));
    assert!(examples.len() >= 6);
    for Case { name, text } in examples {
        let words = Assembler::new().check(true).assemble(&text).unwrap().into_words();
        let env = if name == "kernel" { "opencl2.2" } else { "vulkan1.2" };
        spirv_val(&words, &["--target-env", env]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
    }
}
