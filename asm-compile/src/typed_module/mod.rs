//! Writes the Rust source of a typed module, for the macro and for build scripts.
//!
//! The source names two things that its caller must declare before it: `WORDS`, and `__typed` for `spirv_asm::typed`. It only
//! declares the structs and states their layout. The macros of that module turn the layout into code.
//!
//! A module's names reach the source only as identifiers that `names` has made, or inside an escaped string.

mod items;
mod names;
mod numbers;
mod structs;
mod types;

pub use names::is_identifier;

use crate::load::Loaded;
use crate::reflection::error_of;
use numbers::Numbers;
use spirv_asm_core::diagnostic::Error;
use spirv_asm_core::grammar::StorageClass::Workgroup;
use spirv_asm_ir::reflect::{Facts, Interface, Problem, stage_variables};
use spirv_asm_ir::{DebugNames, Decorations, Instruction};
use structs::Structs;

/// What every generated struct implements, so that deriving it again would be an error.
pub const BUILT_IN_TRAITS: [&str; 5] = ["Clone", "Copy", "Debug", "Default", "PartialEq"];

/// The lints that a shader's own names, types and unused parts would raise.
pub const ALLOWED_LINTS: &str = "#[allow(dead_code, non_camel_case_types, non_snake_case, \
    clippy::derive_partial_eq_without_eq, clippy::large_stack_arrays, clippy::pub_underscore_fields)]";

const RUST_VALUES: &str = "if a Rust value is the cause: a typed module takes one as it is, and cannot work out a length or a size from it";

/// The contents of a typed module.
#[derive(Debug, Default)]
pub struct TypedSource {
    /// The declaration of each struct, to which a caller may add derives.
    pub structs: Vec<String>,
    /// All other items.
    pub items: String,
}

impl Loaded<'_> {
    /// The log must have had no error.
    pub fn typed_source(&self) -> Result<TypedSource, Error> {
        let decoded = self.module.with_raw_words_decoded_around_holes();
        let input = self.input.borrowed();
        let source = input.source(decoded.as_ref().unwrap_or(&self.module));
        let names = DebugNames::of(source.module);
        let facts = Facts::new(source, Decorations::of(source.module), &names);
        let has_holes = source.module.instructions().any(Instruction::has_hole);
        generate(&facts).map_err(|problems| error_of(problems, has_holes.then_some(RUST_VALUES), input))
    }
}

fn generate<'f>(facts: &'f Facts<'f>) -> Result<TypedSource, Vec<Problem>> {
    let numbers = Numbers::of(facts).map_err(|problem| vec![problem])?;
    let mut interface = Interface::of(facts, None).map_err(|problem| vec![problem])?;
    // The host gives no bytes to workgroup memory, so a typed module needs no layout for it.
    interface.problems.retain(|problem| {
        facts.module.definition(problem.subject).and_then(Instruction::storage_class) != Some(Workgroup)
    });
    if !interface.problems.is_empty() {
        return Err(interface.problems);
    }
    let write = || {
        let structs = Structs::of(&interface, &numbers)?;
        let mut source = TypedSource::default();
        items::write(&interface, &stage_variables(facts)?, &structs, &mut source.items)?;
        structs.write(&mut source)?;
        Ok(source)
    };
    write().map_err(|problem| vec![problem])
}
