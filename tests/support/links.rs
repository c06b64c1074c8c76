//! The `.case` files of `tests/cases/link`. Each holds several inputs, `a`, `b` and so on, and each of those
//! starts at a `; spvasm:` line. The comments before the first say what is expected:
//!
//! - `link FLAGS`
//! - `has COUNT TEXT`: that many lines of the result have this text.
//! - `valid for ENV`: the environment that `spirv-val` judges the result for.
//! - `error CODE FILE:LINE...`: one of the errors, with its place and then some of its related places.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::fs;

use spirv_asm::{Assembly, Error, Linker};
use spirv_asm_compile::write_text;
use spirv_asm_core::disassemble::Destination;

use crate::support::root;

pub struct LinkCase {
    pub name: String,
    head: String,
    pub files: Vec<(String, String)>,
}

impl LinkCase {
    /// What follows this word in each comment that starts with it.
    pub fn said<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        self.head
            .lines()
            .filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(word)?.strip_prefix(' '))
    }

    pub fn linker(&self) -> Linker {
        linker(self.said("link").next().unwrap_or_default())
    }

    pub fn link(&self) -> Result<Assembly, Error> {
        self.linker().link_files(&self.files)
    }
}

pub fn link_cases() -> Vec<LinkCase> {
    let entries = fs::read_dir(root().join("tests/cases/link")).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()));
    paths.sort();
    assert!(paths.len() >= 30);
    let read = |path: &std::path::PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        let mut parts = text.split("\n; spvasm:");
        let (name, head) = (path.file_stem().unwrap().to_str().unwrap().into(), parts.next().unwrap().into());
        let files = ('a'..).zip(parts).map(|(name, text)| (name.into(), format!("; spvasm:{text}")));
        LinkCase { name, head, files: files.collect() }
    };
    paths.iter().map(read).collect()
}

pub fn linker(flags: &str) -> Linker {
    flags.split_whitespace().fold(Linker::new().source_map(true), |linker, flag| match flag {
        "--create-library" => linker.create_library(true),
        "--allow-partial-linkage" => linker.allow_partial_linkage(true),
        "--allow-pointer-mismatch" => linker.allow_pointer_mismatch(true),
        "--use-highest-version" => linker.use_highest_version(true),
        "--prune" => linker.prune(true),
        _ => panic!("unknown flag {flag}"),
    })
}

/// With the names of its texts.
pub fn listing(linked: &Assembly) -> String {
    let mut text = Vec::new();
    write_text(linked, Destination::File, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Each folder of `tests/cases/link/reports` that links, with the flags under which it does.
pub const REPORTS_THAT_LINK: [(&str, &str); 9] = [
    ("builtin-imported-by-both", ""),
    ("import-left-open-in-second-module", "--allow-partial-linkage"),
    ("library-global-missing-from-interface", ""),
    ("link-once-function-in-both", ""),
    ("one-uniform-block-in-two-stages", ""),
    ("parameter-points-to-another-type", "--allow-pointer-mismatch"),
    ("shader-older-than-library", "--use-highest-version"),
    ("unused-library-function-needs-float64", ""),
    ("unused-library-function-needs-float64", "--prune"),
];
