//! A valid module, with all that is known of it.
//!
//! [`Loaded::into_checked`] makes one. It borrows nothing, so it can be stored and returned. It dereferences to its [`Module`];
//! [`CheckedModule::source`] gives the user's names and lines, and each analysis is computed when it is first asked for.

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};

use crate::load::Loaded;
use crate::options::{CheckOptions, Options};
use spirv_asm_core::diagnostic::{Diagnostic, Error, Log};
use spirv_asm_ir::{DecorationIndex, Decorations, Features, Input, Module, ReadFrom, Source};

/// A module that has passed its checks. Whoever changes it must keep it valid, or check it again.
pub struct CheckedModule {
    /// It keeps the outline that the checks computed.
    module: Module,
    input: Input<'static>,
    analyses: Analyses,
    /// What it was checked for.
    pub checks: CheckOptions,
    pub warnings: Vec<Diagnostic>,
}

/// Cached results for the current module. Borrowing the module mutably clears them.
#[derive(Default)]
struct Analyses {
    features: OnceCell<Features>,
    decorations: OnceCell<DecorationIndex>,
}

impl Loaded<'_> {
    /// Fails if the log has an error. The options must have asked for every check.
    pub fn into_checked(mut self) -> Result<CheckedModule, Error> {
        let warnings = self.take_warnings()?.diagnostics;
        self.decode_raw_words();
        let Self { module, input, options: Options { checks, .. }, .. } = self;
        let input = input.into_owned();
        Ok(CheckedModule { module, input, analyses: Analyses::default(), checks, warnings })
    }
}

impl CheckedModule {
    pub fn input(&self) -> ReadFrom<'_> {
        self.input.borrowed()
    }

    pub fn source(&self) -> Source<'_> {
        self.input().source(&self.module)
    }

    /// The module for a pass to change, and the input for that pass's messages.
    pub fn edit(&mut self) -> (&mut Module, ReadFrom<'_>) {
        self.analyses = Analyses::default();
        (&mut self.module, self.input.borrowed())
    }

    /// As [`CheckOptions::check_for_any_vulkan`], with its own options.
    pub fn check_for_any_vulkan(&mut self) -> Log {
        self.checks.check_for_any_vulkan(self.input.borrowed().source(&self.module))
    }

    pub fn features(&self) -> &Features {
        self.analyses.features.get_or_init(|| Features::of(&self.module))
    }

    pub fn decorations(&self) -> Decorations<'_> {
        self.analyses.decorations.get_or_init(|| DecorationIndex::new(&self.module)).of(&self.module)
    }
}

impl Deref for CheckedModule {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl DerefMut for CheckedModule {
    fn deref_mut(&mut self) -> &mut Module {
        self.edit().0
    }
}
