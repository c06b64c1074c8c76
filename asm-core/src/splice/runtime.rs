//! What `spirv_asm!(builder => { ... })` expands to.

use std::borrow::BorrowMut;
use std::sync::OnceLock;

use rspirv::dr::Builder;
use rspirv::spirv::Word;

pub use super::input::{FloatInput, IdInput, IntegerInput, ListInput, NumberInput, Supplied, TextInput};
use super::{Fragment, Splicer};
use crate::diagnostic::Error;

/// The text of one invocation, which was checked while compiling and is parsed at its first splice.
#[derive(Debug)]
pub struct StaticFragment {
    name: &'static str,
    text: &'static str,
    parsed: OnceLock<Result<Fragment, Error>>,
}

impl StaticFragment {
    /// `name` tells where the invocation is.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text, parsed: OnceLock::new() }
    }

    fn get(&self) -> Result<&Fragment, Error> {
        self.parsed
            .get_or_init(|| Fragment::parse_named(self.name, self.text.as_bytes()))
            .as_ref()
            .map_err(Error::clone)
    }
}

/// The values of one invocation's inputs, by their names.
#[derive(Debug)]
pub struct Inputs(Vec<(&'static str, Supplied)>);

impl Inputs {
    /// None so far.
    pub fn with_capacity(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }

    /// Adds one.
    pub fn push(&mut self, name: &'static str, value: Supplied) {
        self.0.push((name, value));
    }
}

/// A method, so that the macro takes a builder, a reference to one, or anything that dereferences to one.
pub trait Target {
    /// The result of the last instruction, or 0 if it has none.
    fn spirv_asm_splice(&mut self, fragment: &StaticFragment, inputs: &Inputs) -> Result<Word, Error>;
}

impl Target for Builder {
    fn spirv_asm_splice(&mut self, fragment: &StaticFragment, inputs: &Inputs) -> Result<Word, Error> {
        Ok(fragment.get()?.splice_into(self, None, &inputs.0)?.result().unwrap_or(0))
    }
}

impl<B: BorrowMut<Builder>> Target for Splicer<B> {
    #[track_caller]
    fn spirv_asm_splice(&mut self, fragment: &StaticFragment, inputs: &Inputs) -> Result<Word, Error> {
        Ok(self.splice_supplied(fragment.get()?, &inputs.0)?.result().unwrap_or(0))
    }
}
