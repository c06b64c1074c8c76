//! Valid modules link to a valid one, pruned or not, and a library that is linked again stays the same.
//! Each entry point runs the code that it would reach by the names of the imports.

#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::Op;
use spirv_asm_compile::{Checker, check};
use spirv_asm_core::Check;
use spirv_asm_fuzz::{
    Shape, assert_no_diff, assert_well_formed, bytes_of, files, mutate, reached, reached_deep, validator,
    words_of,
};
use spirv_asm_link::Linker;

/// For each entry point, the code of each function that it reaches, with that of its callees in order.
fn reached_code(modules: &[Shape]) -> BTreeMap<u64, BTreeSet<Vec<Option<u64>>>> {
    let (mut functions, mut exports, mut names) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (input, module) in modules.iter().enumerate() {
        functions.extend(module.functions().into_iter().map(|it| ((input, it.id), it)));
        for symbol in module.symbols() {
            names.insert((input, symbol.id), symbol.name);
            if !symbol.is_import {
                exports.entry(symbol.name).or_insert((input, symbol.id));
            }
        }
    }
    let resolved = |own| names.get(&own).and_then(|name| exports.get(name)).copied().unwrap_or(own);
    let reach = |root| {
        let (mut due, mut seen, mut code) = (vec![resolved(root)], BTreeSet::new(), BTreeSet::new());
        while let Some(own @ (input, _)) = due.pop() {
            let Some(function) = functions.get(&own).filter(|_| seen.insert(own)) else { continue };
            let callees = Vec::from_iter(function.callees.iter().map(|&id| resolved((input, id))));
            code.insert([own].iter().chain(&callees).map(|it| Some(functions.get(it)?.code)).collect());
            due.extend(callees);
        }
        code
    };
    let roots =
        modules.iter().enumerate().flat_map(|(input, it)| it.entry_points().map(move |it| (input, it)));
    roots.map(|(input, (name, id))| (name, reach((input, id)))).collect()
}

spirv_asm_fuzz::target!(mutate::instruction, |input: &[u8]| {
    let (files, flag) = (files(input), |bit: u32| input.len() >> bit & 1 == 1);
    let (is_library, is_partial, may_cast) = (flag(0), flag(1), flag(2));
    let linker = Linker::new()
        .create_library(is_library)
        .allow_partial_linkage(is_partial)
        .allow_pointer_mismatch(may_cast)
        .use_highest_version(flag(3))
        .source_map(flag(4));
    let linkers = [linker.clone(), linker.prune(true)];
    let results = linkers.each_ref().map(|it| it.link_files(&files).inspect_err(assert_well_formed));
    if results.iter().all(Result::is_err) {
        return;
    }
    let valid_words = files.iter().map(|(_, file)| words_of(file).filter(|words| check(words).is_ok()));
    let Some(inputs) = valid_words.collect::<Option<Vec<_>>>() else { return };
    // A group may hold linkage attributes, which `Shape` does not follow.
    let shapes = inputs.iter().map(|words| Shape::of(words).filter(|it| !it.has(Op::DecorationGroup)));
    let expected = shapes.collect::<Option<Vec<_>>>().filter(|_| !may_cast).map(|it| reached_code(&it));
    if let [Ok(_), Err(error)] = &results {
        panic!("only pruning fails: {error}");
    }
    for (linker, linked) in linkers.iter().zip(results) {
        let Ok(linked) = linked else { continue };
        match files.len() {
            1 => reached("one valid file is linked"),
            _ => reached_deep("several valid files are linked"),
        }
        // A result without an entry point gets a warning.
        let verdict = Checker::new().allow(Check::EntryPoint).check(linked.words());
        verdict.unwrap_or_else(|error| panic!("the result is invalid: {error}"));
        validator::assert_stays_valid(&inputs, linked.words());
        if let (Some(expected), Some(shape)) = (&expected, Shape::of(linked.words())) {
            reached(if expected.values().any(|it| it.len() > 1) {
                "calls compared"
            } else {
                "code compared"
            });
            assert!(reached_code(&[shape]) == *expected, "an entry point runs other code");
        }
        if is_library {
            reached("linked again");
            let again = linker.link(&[linked.words()]).unwrap_or_else(|error| panic!("again: {error}"));
            assert_no_diff(&bytes_of(linked.words()), &bytes_of(again.words()));
        }
    }
});
