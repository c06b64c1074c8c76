//! A builder with an index of its declarations.

use std::borrow::BorrowMut;
use std::fmt;
use std::ops::{Deref, DerefMut};

use rspirv::dr::{Builder, Module};

use super::host::Index;
use super::input::{Supplied, supplied};
use super::{Fragment, Input, Spliced};
use crate::diagnostic::Error;

/// A [`Builder`], or a `&mut` to one, that keeps an index of its declarations between splices,
/// so that a splice takes the same time however large the module is.
///
/// It dereferences to the builder, and notices what is added, inserted or removed that way.
/// To change a declaration or an annotation in place, go through [`Splicer::module_mut`].
pub struct Splicer<B = Builder> {
    builder: B,
    index: Index,
}

impl<B: BorrowMut<Builder>> Splicer<B> {
    /// Wraps a builder, which may hold anything already.
    pub fn new(builder: B) -> Self {
        Self { builder, index: Index::default() }
    }

    /// As [`Fragment::splice`].
    pub fn splice<'f>(
        &mut self,
        fragment: &'f Fragment,
        inputs: &[(&str, &dyn Input)],
    ) -> Result<Spliced<'f>, Error> {
        self.splice_supplied(fragment, &supplied(inputs))
    }

    pub(crate) fn splice_supplied<'f>(
        &mut self,
        fragment: &'f Fragment,
        inputs: &[(&str, Supplied)],
    ) -> Result<Spliced<'f>, Error> {
        fragment.splice_into(self.builder.borrow_mut(), Some(&mut self.index), inputs)
    }

    /// The module, for any change at all. The next splice reads it afresh.
    pub fn module_mut(&mut self) -> &mut Module {
        self.index = Index::default();
        self.builder.borrow_mut().module_mut()
    }

    /// Gives the builder back.
    pub fn into_inner(self) -> B {
        self.builder
    }
}

impl<B: BorrowMut<Builder>> Deref for Splicer<B> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder.borrow()
    }
}

impl<B: BorrowMut<Builder>> DerefMut for Splicer<B> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.builder.borrow_mut()
    }
}

impl<B> fmt::Debug for Splicer<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Splicer").finish_non_exhaustive()
    }
}
