//! Checks and finishes the module that an rspirv builder holds. All is `#[inline]`, so only users of splicing compile it.

use crate::load::{Loaded, load_binary_file};
use crate::options::Options;
use crate::{Assembly, Checked, Checker, Legalizer};
use spirv_asm_core::diagnostic::{Check, Error, Remarked, Report, printable};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::target::TargetEnv;
use spirv_asm_passes::infer::complete_module;
use spirv_asm_passes::place::{SourceLine, add_names};

const NAME: &str = "<builder>";
const MERGED_ARRAYS: &str =
    "splicing merges equal arrays, unless the splice that declares one gives its `ArrayStride`";

/// A builder's module, with what Rust knows of it.
pub struct Built<'a> {
    /// Gives its binary. The environment chooses the version of a module that states none.
    pub words: &'a dyn Fn(Option<TargetEnv>) -> Vec<u32>,
    /// What messages call some ids, sorted by id.
    pub names: Vec<(IdNumber, String)>,
    /// The Rust line that wrote an instruction, by the instruction's position from 1.
    pub caller: &'a dyn Fn(usize) -> Option<SourceLine>,
    /// Whether the finished module gets those names and lines as debug instructions.
    pub has_debug_info: bool,
}

impl Built<'_> {
    /// Runs every check.
    #[inline]
    pub fn check(&self, checker: &Checker) -> Result<Checked, Error> {
        Ok(Checked(self.load(checker.options())?.1))
    }

    /// Adds the preamble and the layout, legalizes and checks.
    #[inline]
    pub fn finish(&self, legalizer: &Legalizer) -> Result<Assembly, Error> {
        let loaded = self.load(Options { completes_binary: Some(complete_module), ..legalizer.options() });
        let (mut loaded, warnings) = loaded.map_err(|error| {
            error.with_notes(&|found| {
                (found.code() == Check::ExplicitLayout.name()).then(|| MERGED_ARRAYS.into())
            })
        })?;
        if self.has_debug_info {
            let module = &mut loaded.module;
            let name_of = |number| self.names.binary_search_by_key(&number, |&(named, _)| named).ok();
            let named = module.ids().filter_map(|id| {
                Some((id, self.names[name_of(module.number(module.original(id)))?].1.as_bytes()))
            });
            let named = Vec::from_iter(named);
            add_names(module, &named);
            loaded.add_lines(&|label| (self.caller)(label.line()));
        }
        Ok(loaded.to_assembly(warnings, false))
    }

    #[inline]
    fn load(&self, options: Options) -> Result<(Loaded<'static>, Report), Error> {
        let binary = Binary::from_words((self.words)(options.checks.target.env))
            .map_err(|error| error.in_file(NAME))?;
        // A name is shown as an id, which has only letters, digits and underscores.
        let as_id = |name: &str| name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let names = self.names.iter().map(|(id, name)| (*id, as_id(name))).collect();
        let mut loaded = load_binary_file(BinaryFile::of(NAME, binary).with_names(names), options);
        let remark = |position| {
            let SourceLine { file, line } = (self.caller)(position)?;
            Some(format!("spliced at {}:{line}", printable(file.as_bytes())))
        };
        let log = std::mem::take(&mut loaded.log);
        let warnings = log.finish(&Remarked { input: &loaded.input.borrowed(), remark: &remark })?;
        Ok((loaded, warnings))
    }
}
