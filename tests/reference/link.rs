//! Linking, with `spirv-val` and `spirv-link` as the judges.

use std::fs;

use spirv_asm::{Linker, assemble, disassemble};

use crate::checks::{compiled_shaders, valid};
use crate::links::{REPORTS_THAT_LINK, link_cases, linker};
use crate::split::{Whole, functions};
use crate::support::{
    Case, bytes_of, corpus, erfc_and_libclc, pair_of_files, seeds, spirv_val, tool, words_of,
};

/// The result of `spirv-link`, if it is valid.
fn valid_reference_link(inputs: &[Vec<u32>], flags: &str) -> Option<Vec<u32>> {
    let folder = tempfile::tempdir().unwrap();
    let paths = Vec::from_iter((0..inputs.len()).map(|at| format!("{}/{at}.spv", folder.path().display())));
    paths.iter().zip(inputs).for_each(|(path, words)| fs::write(path, bytes_of(words)).unwrap());
    let arguments =
        Vec::from_iter(paths.iter().map(String::as_str).chain(flags.split_whitespace()).chain(["-o", "-"]));
    Some(words_of(&tool("spirv-link", &arguments, b"").ok()?)).filter(|words| spirv_val(words, &[]).is_ok())
}

fn real_modules() -> Vec<(String, Vec<u32>)> {
    let cases = valid(corpus()).into_iter().chain(valid(compiled_shaders()));
    cases.map(|Case { name, text }| (name, assemble(text).unwrap())).collect()
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_case_that_links_is_valid_in_both_orders() {
    for mut case in link_cases().into_iter().filter(|case| case.said("error").count() == 0) {
        for _ in 0..2 {
            let flags = Vec::from_iter(case.said("valid for").flat_map(|env| ["--target-env", env]));
            spirv_val(case.link().unwrap().words(), &flags)
                .unwrap_or_else(|finding| panic!("{}: {finding}", case.name));
            case.files.reverse();
        }
    }
    for (name, flags) in REPORTS_THAT_LINK {
        let [a, b] = pair_of_files(&format!("link/reports/{name}"));
        for files in [[a.clone(), b.clone()], [b, a]] {
            let linked = linker(flags).link_files(&files).unwrap();
            spirv_val(linked.words(), &[]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn a_module_that_is_split_at_a_function_links_to_the_same_functions() {
    const FLAGS: &str = "--allow-partial-linkage";
    let (mut links, mut compared) = (0, 0);
    for (name, words) in real_modules() {
        let whole = Whole::named(&words);
        let (movable, original) = (whole.movable(), functions(&whole.words()));
        for (seed, mut random) in seeds(2).take(movable.len()) {
            let halves = whole.split(movable[random.usize(..movable.len())], &mut || random.bool());
            let [rest, library] = halves;
            for inputs in [[rest.clone(), library.clone()], [library, rest]] {
                let name = format!("{name}, seed {seed}");
                let linked = linker(FLAGS).link(&inputs).unwrap_or_else(|error| panic!("{name}: {error}"));
                spirv_val(linked.words(), &[]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
                let ours = functions(linked.words());
                assert_eq!(ours, original, "{name}");
                if let Some(reference) = valid_reference_link(&inputs, FLAGS) {
                    assert_eq!(ours, functions(&reference), "{name}");
                    compared += 1;
                }
                let pruned =
                    linker(FLAGS).prune(true).link(&inputs).unwrap_or_else(|error| panic!("{name}: {error}"));
                spirv_val(pruned.words(), &[]).unwrap_or_else(|finding| panic!("{name}, pruned: {finding}"));
                assert!(
                    functions(pruned.words()).iter().all(|(name, code)| original[name] == *code),
                    "{name}"
                );
                links += 1;
            }
        }
    }
    println!("{links} links, of which spirv-link gives {compared} a valid result");
    assert!(links > 200 && compared > 100);
}

/// An input that no entry point reaches leaves nothing behind, and takes nothing that the other needs.
#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn pruning_keeps_a_module_valid() {
    for (name, words) in real_modules() {
        let linker = Linker::new().prune(true).allow_partial_linkage(true).create_library(true);
        let pruned = linker.link(&[&words]).unwrap_or_else(|error| panic!("{name}: {error}"));
        for flags in [&[][..], &["--target-env", "vulkan1.3"], &["--target-env", "opencl2.2"]] {
            if let Err(finding) = spirv_val(pruned.words(), flags) {
                assert!(spirv_val(&words, flags).is_err(), "{name} {flags:?}: {finding}");
            }
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn unrelated_modules_link_to_a_valid_one_or_clash() {
    let (modules, mut links) = (real_modules(), 0);
    for (seed, mut random) in seeds(2000) {
        let picked = [0; 2].map(|_| &modules[random.usize(..modules.len())]);
        let linker = linker("--use-highest-version --allow-partial-linkage").prune(random.bool());
        let name = format!("seed {seed}, {} and {}", picked[0].0, picked[1].0);
        match linker.link(&picked.map(|it| &it.1)) {
            Ok(linked) => {
                spirv_val(linked.words(), &[]).unwrap_or_else(|finding| panic!("{name}: {finding}"));
                links += 1;
            }
            Err(error) if error.diagnostics().iter().any(|it| it.code().starts_with("link_")) => {}
            Err(error) => {
                let reference = valid_reference_link(
                    &picked.map(|it| it.1.clone()),
                    "--use-highest-version --allow-partial-linkage",
                );
                assert!(reference.is_none(), "{name}: {error}");
            }
        }
    }
    assert!(links > 200, "{links}");
}

#[test]
#[ignore = "needs SPIRV-Tools and libclc"]
fn libclc_links_whole_and_pruned() {
    let files = erfc_and_libclc();
    for files in [&files[..], &files[1..]] {
        spirv_val(linker("--allow-partial-linkage").link_files(files).unwrap().words(), &[]).unwrap();
    }
    let pruned = linker("--prune").link_files(&files).unwrap();
    spirv_val(pruned.words(), &["--target-env", "opencl2.1"]).unwrap();
    assert!(size_of_val(pruned.words()) < 50_000);
    assert!(!disassemble(pruned.words()).unwrap().contains("Float64"));
}
