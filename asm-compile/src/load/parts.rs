//! Tells the modules in a folder from the files that are only parts of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashSet;

use super::include::included_paths;
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::tokenizer::tokenize;

/// Finds the files that others include and that have no entry point. All is `#[inline]`, since the macros do not need it.
#[derive(Default)]
pub struct Parts {
    /// The real paths of all that is included. They are found when the first text without an entry point is asked about.
    included: OnceLock<HashSet<PathBuf>>,
}

impl Parts {
    /// Whether a file is a part of one of `texts`, which has the path and the contents of each, and is the same in each call.
    #[inline]
    pub fn has<'t>(
        &self,
        file: &Path,
        contents: &[u8],
        texts: impl Iterator<Item = (&'t Path, Vec<u8>)>,
    ) -> bool {
        if holds_binary(contents) || has_entry_point(contents) {
            return false;
        }
        let parts_of = |(path, text): (&Path, Vec<u8>)| {
            let parts = included_paths(&path.to_string_lossy(), &text);
            // The files of a cycle would all be passed over, and nothing would report it.
            let is_in_cycle =
                !parts.is_empty() && fs::canonicalize(path).is_ok_and(|own| parts.contains(&own));
            if is_in_cycle { Vec::new() } else { parts }
        };
        let included = self.included.get_or_init(|| texts.flat_map(parts_of).collect());
        !included.is_empty() && fs::canonicalize(file).is_ok_and(|path| included.contains(&path))
    }
}

/// Whether a text has an `OpEntryPoint` of its own.
#[inline]
pub fn has_entry_point(text: &[u8]) -> bool {
    tokenize(text).any(|token| text[token.range()] == *b"OpEntryPoint")
}
