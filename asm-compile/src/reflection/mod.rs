//! Reflection for a user: loads a module, and gives its interface.

mod details;

use std::sync::OnceLock;

pub use details::Details;

use crate::assembler::Assembler;
use crate::load::{Loaded, load, load_binary};
use crate::options::Options;
use spirv_asm_core::binary::{MAGIC, MAX_INPUT_BYTES};
use spirv_asm_core::diagnostic::{Code, Diagnostic, Error, Log, Message, Strictness};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_ir::reflect::{
    Binding, Block, EntryPoint, Facts, Interface, Pointee, Problem, SpecConstant, excerpt,
};
use spirv_asm_ir::{DebugNames, Decorations, Module, ReadFrom, Source};

/// What diagnostics call words that come from no file.
const UNNAMED: &str = "<input>";

/// Gives the interface of a binary module of either byte order.
///
/// It fails if the module is cut short or its interface is damaged. It does not [`check`](crate::check) that the module is valid.
pub fn reflect(words: &[u32]) -> Result<Reflection, Error> {
    if let Some(interface) = interface_of_excerpt(words) {
        return Ok(Reflection {
            interface,
            warnings: Vec::new(),
            details: OnceLock::new(),
            words: words.to_vec(),
        });
    }
    of_words(words, &|facts, input| Reflection::of(facts, input, words.to_vec()))
}

/// As [`reflect`], for the contents of a binary or a text, which diagnostics call `name`.
///
/// A text is read under its own `; spvasm:` line. Where it has no `OpName`, its `%name` counts.
pub fn reflect_file(name: &str, contents: impl AsRef<[u8]>) -> Result<Reflection, Error> {
    reflect_with(&Assembler::new(), name, contents.as_ref())
}

/// As [`reflect_file`], with the options of `assembler` for a text.
pub fn reflect_with(assembler: &Assembler, name: &str, contents: &[u8]) -> Result<Reflection, Error> {
    let loaded =
        load(name, contents, &Options { strictness: Strictness::Linking, ..Options::of(assembler) })?;
    with_facts(loaded, &|facts, input| {
        let reflection = Reflection::of(facts, input, Vec::new())?;
        // A text's names are not among its words, so the details cannot wait.
        let details = Details::of(facts, &reflection.interface, input)?;
        Ok(Reflection { details: details.into(), ..reflection })
    })
}

/// What is worked out from a module's facts. The input locates its errors.
type Work<'w, T> = &'w dyn for<'f> Fn(&'f Facts<'f>, ReadFrom<'_>) -> Result<T, Error>;

fn of_words<T>(words: &[u32], work: Work<'_, T>) -> Result<T, Error> {
    let binary = Binary::from_words(words).map_err(|error| error.in_file(UNNAMED))?;
    with_facts(
        load_binary(UNNAMED, binary, Options { strictness: Strictness::Linking, ..Options::default() }),
        work,
    )
}

fn with_facts<T>(mut loaded: Loaded<'_>, work: Work<'_, T>) -> Result<T, Error> {
    loaded.take_warnings()?;
    loaded.decode_raw_words();
    let names = DebugNames::of(&loaded.module);
    work(&Facts::new(loaded.source(), Decorations::of(&loaded.module), &names), loaded.input.borrowed())
}

/// `None` if there is anything to report, which only the whole module can locate.
fn interface_of_excerpt(words: &[u32]) -> Option<Interface> {
    let excerpt = excerpt(words.starts_with(&[MAGIC]).then_some(words)?)?;
    let file = BinaryFile::new(UNNAMED, &excerpt);
    let module = Module::from_binary(&file.binary);
    let is_whole = size_of_val(words) <= MAX_INPUT_BYTES && module.version.version.is_known();
    if !is_whole || module.decode_errors().next().is_some() || module.has_id_defined_twice() {
        return None;
    }
    let names = DebugNames::of(&module);
    let facts = Facts::new(Source::binary(&module, &file), Decorations::of(&module), &names);
    Interface::of(&facts, None).ok().filter(|interface| interface.problems.is_empty())
}

/// The interface of a module: what the host gives it, and what each entry point uses and needs.
#[derive(Clone)]
pub struct Reflection {
    interface: Interface,
    warnings: Vec<Diagnostic>,
    details: OnceLock<Details>,
    /// The module, unless the details have been there from the start.
    words: Vec<u32>,
}

impl Reflection {
    fn of<'f>(facts: &'f Facts<'f>, input: ReadFrom<'_>, words: Vec<u32>) -> Result<Self, Error> {
        let mut interface =
            Interface::of(facts, None).map_err(|problem| error_of(vec![problem], None, input))?;
        let mut log = Log::strict();
        for Problem { span, text, .. } in interface.problems.drain(..) {
            log.warning(Code::REFLECT, span, || Message::new(text));
        }
        Ok(Self { interface, warnings: log.finish(&input)?.diagnostics, details: OnceLock::new(), words })
    }

    /// The entry points, in their declared order.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.interface.entry_points
    }

    /// Every variable that has a binding, used or not, by set and binding.
    pub fn bindings(&self) -> &[Binding] {
        &self.interface.bindings
    }

    /// The blocks of push constants. An entry point uses at most one.
    pub fn push_constants(&self) -> &[Block] {
        &self.interface.push_constants
    }

    /// The blocks that ray tracing shaders read from their shader binding table.
    pub fn shader_records(&self) -> &[Block] {
        &self.interface.shader_records
    }

    /// The structs behind buffer addresses.
    pub fn pointees(&self) -> &[Pointee] {
        &self.interface.pointees
    }

    /// The scalar specialization constants, in their declared order.
    pub fn spec_constants(&self) -> &[SpecConstant] {
        &self.interface.spec_constants
    }

    /// What is left out because it cannot be worked out, such as a buffer without offsets or without a binding. At most 100 are kept.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Inputs and outputs, functions, and what a device needs.
    ///
    /// These take a look at the whole module, which is several times the work, so the first call does that. It fails on damage that
    /// the rest of the interface did not depend on.
    pub fn details(&self) -> Result<&Details, Error> {
        if let Some(details) = self.details.get() {
            return Ok(details);
        }
        let details = of_words(&self.words, &|facts, input| Details::of(facts, &self.interface, input))?;
        Ok(self.details.get_or_init(|| details))
    }
}

impl std::fmt::Debug for Reflection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.interface.fmt(f)
    }
}

/// An error for each problem, with `note` if there is one.
pub(crate) fn error_of(problems: Vec<Problem>, note: Option<&str>, input: ReadFrom<'_>) -> Error {
    let mut log = Log::strict();
    for Problem { span, text, .. } in problems {
        log.error(Code::REFLECT, span, || note.into_iter().fold(Message::new(text), Message::note));
    }
    log.into_error(&input)
}
