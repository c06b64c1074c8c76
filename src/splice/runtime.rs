//! What `spirv_asm!(builder => { ... })` expands to.

use std::borrow::BorrowMut;
use std::sync::OnceLock;

use rspirv::dr::Builder;
pub use rspirv::spirv;
use rspirv::spirv::Word;

pub use super::input::{
    AnyInput, ConstantInput, ExtendedInput, FloatInput, IdInput, IntegerInput, ListInput, NumberInput,
    ScopeInput, SemanticsInput, Supplied, TextInput,
};
pub use super::names::{NameInput, OptionalNameInput};
use super::{Fragment, Spliced, Splicer};
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Check, Error};
use spirv_asm_ir::{Instruction, Origin};

/// The text of one invocation, which was checked while compiling and is parsed at its first splice.
#[derive(Debug)]
pub struct StaticFragment {
    files: &'static [(&'static str, &'static [u8])],
    allowed: &'static [Check],
    parsed: OnceLock<Result<Fragment, Error>>,
}

impl StaticFragment {
    /// `files` has the place and the text of the invocation, and then the files that it includes. `allowed` has the checks of its `#![allow(...)]`.
    pub const fn new(files: &'static [(&'static str, &'static [u8])], allowed: &'static [Check]) -> Self {
        Self { files, allowed, parsed: OnceLock::new() }
    }

    fn get(&self) -> Result<&Fragment, Error> {
        let parse = || Fragment::parse_files(self.files, Some(self.allowed));
        self.parsed.get_or_init(parse).as_ref().map_err(Error::clone)
    }
}

/// The values of one invocation's inputs, by their names.
#[derive(Debug)]
pub struct Inputs(Vec<(&'static str, Supplied)>);

impl Inputs {
    /// An empty list, with room for `count` values.
    pub fn with_capacity(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }

    /// Adds the value of `#name`.
    pub fn push(&mut self, name: &'static str, value: Supplied) {
        self.0.push((name, value));
    }
}

type Outcome<'f> = Result<Spliced<'f>, Error>;

/// A method, so that the macro takes a builder, a reference to one, or anything that dereferences to one.
pub trait Target {
    /// Splices the fragment.
    fn spirv_asm_splice<'f>(&mut self, fragment: &'f StaticFragment, inputs: &Inputs) -> Outcome<'f>;
}

impl Target for Builder {
    fn spirv_asm_splice<'f>(&mut self, fragment: &'f StaticFragment, inputs: &Inputs) -> Outcome<'f> {
        fragment.get()?.splice_into(self, None, &inputs.0)
    }
}

impl<B: BorrowMut<Builder>> Target for Splicer<B> {
    #[track_caller]
    fn spirv_asm_splice<'f>(&mut self, fragment: &'f StaticFragment, inputs: &Inputs) -> Outcome<'f> {
        self.splice_supplied(fragment.get()?, &inputs.0)
    }
}

/// The value of an invocation that ends with an assignment, as far as the macro could tell.
/// An input after it may turn out to start a further instruction, which has no result.
pub fn last_result(spliced: Spliced<'_>) -> Word {
    let earlier = || {
        let Template { module, sources, .. } = &spliced.reading().template;
        let instructions = module.instructions().rev().filter(|own| !sources.is_included(own.span()));
        let mut written = instructions.filter(|instruction| matches!(instruction.origin(), Origin::Text(_)));
        spliced.number(written.find_map(Instruction::result)?)
    };
    spliced.result().or_else(earlier).unwrap_or(0)
}

/// The id of a `%name`, which the macro has found in the text.
pub fn named_result(spliced: &Spliced<'_>, name: &str) -> Word {
    spliced.id(name).unwrap_or(0)
}
