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

/// A method, so that the macro takes a builder, a reference to one, or anything that dereferences to one.
pub trait Target {
    /// The result of the last instruction, or 0 if it has none.
    fn spirv_asm_splice(
        &mut self,
        fragment: &StaticFragment,
        inputs: &[(&str, Supplied)],
    ) -> Result<Word, Error>;
}

impl Target for Builder {
    fn spirv_asm_splice(
        &mut self,
        fragment: &StaticFragment,
        inputs: &[(&str, Supplied)],
    ) -> Result<Word, Error> {
        Ok(fragment.get()?.splice_into(self, None, inputs)?.result().unwrap_or(0))
    }
}

impl<B: BorrowMut<Builder>> Target for Splicer<B> {
    fn spirv_asm_splice(
        &mut self,
        fragment: &StaticFragment,
        inputs: &[(&str, Supplied)],
    ) -> Result<Word, Error> {
        Ok(self.splice_supplied(fragment.get()?, inputs)?.result().unwrap_or(0))
    }
}
