//! From a user's input to a finished module: options, loading, and the order of the checks and passes.
//!
//! | Module | Holds |
//! |---|---|
//! | `options` | [`Options`], and the `; spvasm:` line that sets them from inside a text |
//! | `load` | [`load()`], which takes a text or a binary through the passes and checks |
//! | `checked` | [`CheckedModule`], a valid module that owns its input and its analyses |
//! | `assembler`, `checker`, `legalizer`, `assembly`, `reflection` | The types that `spirv-asm` exports |
//! | `built` | Checking and finishing what an rspirv builder holds |
//! | `template`, `macro_support`, `supplied_constants`, `shader` | Fragments, what the macros ask of a text, and the lines for rust-gpu |
//! | `typed_module` | The Rust source for a module's interface |
//!
//! This is the last crate that the macros need. Code that they do not need belongs in a later one, since every user of the
//! macros waits for this one to build.

mod assembler;
mod assembly;
mod built;
#[allow(missing_docs)]
mod checked;
mod checker;
mod legalizer;
#[allow(missing_docs)]
mod load;
pub mod macro_support;
#[allow(missing_docs)]
mod options;
mod reflection;
pub mod shader;
mod supplied_constants;
#[allow(missing_docs)]
pub mod template;
pub mod typed_module;

// `spirv-asm` exports these.
pub use assembler::{Assembler, assemble};
pub use assembly::{Assembly, InstructionSource, SourceMap};
pub use checker::{Checked, Checker, check};
pub use legalizer::{Legalizer, legalize};
pub use reflection::{Details, Reflection, reflect, reflect_file};

// Only our own crates use these.
pub use assembler::{checking_to_embed, including, reference_assembler};
pub use assembly::{assembly_target, included_files, write_text};
pub use built::Built;
pub use checked::CheckedModule;
pub use load::{
    IncludeCause, IncludedFile, Including, Loaded, ParsedText, Parts, has_entry_point, included_paths, load,
    load_binary, load_text,
};
pub use options::{CheckOptions, Linkage, Options, Switch, VersionChoice};
pub use reflection::reflect_with;
