//! Valid modules link to a valid one, pruned or not, and a library that is linked again stays the same.

#![no_main]

use spirv_asm_core::{Check, Checker, Linker, check};
use spirv_asm_fuzz::{assert_no_diff, assert_well_formed, bytes_of, files, mutate, reached, words_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (files, flag) = (files(input), |bit: u32| input.len() >> bit & 1 == 1);
    let is_library = flag(0);
    let linker = Linker::new()
        .create_library(is_library)
        .allow_partial_linkage(flag(1))
        .allow_pointer_mismatch(flag(2))
        .use_highest_version(flag(3))
        .source_map(flag(4));
    let linkers = [linker.clone(), linker.prune(true)];
    let results = linkers.each_ref().map(|it| it.link_files(&files).inspect_err(assert_well_formed));
    let is_valid = |(_, file): &(&str, &[u8])| words_of(file).is_some_and(|words| check(&words).is_ok());
    if results.iter().all(Result::is_err) || !files.iter().all(is_valid) {
        return;
    }
    if let [Ok(_), Err(error)] = &results {
        panic!("only pruning fails: {error}");
    }
    for (linker, linked) in linkers.iter().zip(results) {
        let Ok(linked) = linked else { continue };
        reached(if files.len() > 1 { "several valid files are linked" } else { "one valid file is linked" });
        // A result without an entry point gets a warning.
        let verdict = Checker::new().allow(Check::EntryPoint).check(linked.words());
        verdict.unwrap_or_else(|error| panic!("the result is invalid: {error}"));
        if is_library {
            reached("linked again");
            let again = linker.link(&[linked.words()]).unwrap_or_else(|error| panic!("again: {error}"));
            assert_no_diff(&bytes_of(linked.words()), &bytes_of(again.words()));
        }
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
