//! Compares two modules up to the renaming of ids and the order of declarations.
//!
//! Code that only `spvasm diff` needs belongs here. What the assertions need too is in `spirv-asm-compare`.
//!
//! Heuristics choose which ids are the same. The assertions' matcher then judges each instruction under
//! that choice, so a poor choice can only make a diff longer, and never hides a difference.
//!
//! Ids are paired in up to three ways: by structure, in order, and by name. The shortest script wins.
//!
//! | Module | Step of the pairing by structure |
//! |---|---|
//! | `units` | Splits each module into functions and global instructions |
//! | `by_structure` | Pairs the units that are unique on both sides, and then the units that those use |
//! | `align`, `subsequence`, `votes` | Lines up two functions. Each pair of instructions votes on its ids, so one changed use is outvoted |
//! | `symmetry` | Tells the remaining ids apart by colour refinement, within a budget |
//! | `script`, `render` | Lists the edits, and prints them |

mod align;
mod by_structure;
mod input;
mod pairing;
mod render;
mod script;
mod subsequence;
mod symmetry;
mod units;
mod votes;

use input::DiffInput;
use pairing::Pairing;
use script::Script;
use spirv_asm_core::diagnostic::Error;

/// One line of a unified diff, without its line end. Control characters in it are visible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffLine {
    /// `--- old` or `+++ new`.
    File(String),
    /// `@@ -4,7 +4,8 @@ %main`.
    Hunk(String),
    /// An instruction of both modules, after a space.
    Context(String),
    /// An instruction of the old module alone, after a `-`.
    Removed(String),
    /// An instruction of the new module alone, after a `+`.
    Added(String),
}

impl DiffLine {
    /// The line as it is printed.
    pub fn text(&self) -> &str {
        use DiffLine::*;
        let (File(text) | Hunk(text) | Context(text) | Removed(text) | Added(text)) = self;
        text
    }
}

/// How two modules differ.
pub struct Diff {
    /// There are none if the modules are equal.
    pub lines: Vec<DiffLine>,
    /// Reasons why the comparison may be inexact.
    pub warnings: Vec<String>,
}

/// Each file is a name with a text or a binary. The errors are those of the files that hold no module.
pub fn diff(files: [(&str, &[u8]); 2]) -> Result<Diff, Vec<Error>> {
    let inputs = match files.map(|(name, contents)| DiffInput::read(name, contents)) {
        [Ok(old), Ok(new)] => [old, new],
        outcomes => return Err(outcomes.into_iter().filter_map(Result::err).collect()),
    };
    let files = inputs.each_ref().map(DiffInput::as_binary_file);
    let script = shortest_script(Pairing::new(&inputs, &files[0]));
    Ok(Diff {
        lines: render::unified(&script, &files),
        warnings: inputs.iter().filter_map(DiffInput::warning).collect(),
    })
}

/// No way of pairing ids suits every change, so several compete. Of equally short scripts the later wins.
fn shortest_script(unpaired: Pairing<'_>) -> Script<'_> {
    /// One changed instruction is a removed and an added line.
    const SHORT_ENOUGH: usize = 2;
    let mut in_order = unpaired.clone();
    if in_order.matcher.matches_in_order() {
        return Script::without_changes(in_order);
    }
    let mut best = Script::by_units(by_structure::pair(unpaired.clone()));
    if best.change_count() > SHORT_ENOUGH {
        // A lost or a moved `OpFunctionEnd` leaves no structure to go by.
        best = best.or_shorter(Script::in_order(unpaired.clone()));
    }
    let are_texts = unpaired.inputs.iter().all(DiffInput::is_text);
    if best.change_count() > if are_texts { 0 } else { SHORT_ENOUGH } {
        best = best.or_shorter(Script::by_units(unpaired.by_names()));
    }
    best
}
