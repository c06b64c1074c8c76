//! What the procedural macros ask of the parser while a user's crate compiles.

use crate::assemble::Assembler;
use crate::check::check_fragment;
use crate::diagnostic::{Check, Diagnostic, Error, Sources, Span, Strictness};
use crate::grammar::Kind;
use crate::number::NumberType;
use crate::parse::{Awaits, Dialect, refuse_unreadable};
use crate::template::Template;

/// Turns the checks on as the macros have them: unless `is_strict`, only mistakes of form are errors.
pub fn with_macro_checks(assembler: Assembler, is_strict: bool) -> Assembler {
    assembler.check_at_least(if is_strict { Strictness::All } else { Strictness::Form })
}

/// A module's words, some of which are stand-ins.
#[derive(Debug)]
pub struct ModuleWithHoles {
    /// The header included.
    pub words: Vec<u32>,
    /// In the order of the words.
    pub inputs: Vec<SuppliedNumber>,
    /// In the order of the text.
    pub warnings: Vec<Diagnostic>,
}

/// A number that Rust supplies.
#[derive(Debug)]
pub struct SuppliedNumber {
    /// The position of its first word.
    pub word: usize,
    /// Its `#name` in the text.
    pub span: Span,
    /// Its type.
    pub number_type: NumberType,
}

/// Assembles a text in which `#name` may stand for a number.
pub fn module_with_holes(assembler: &Assembler, text: &str) -> Result<ModuleWithHoles, Error> {
    let files = [("<tokens>", text.as_bytes())];
    refuse_unreadable(&files)?;
    let (assembly, module) = assembler.assemble_sources(&Sources::new(&files), Dialect::Numbers)?;
    let inputs = module.iter().flat_map(|module| module.offsets()).flat_map(|(offset, instruction)| {
        instruction.holes().filter_map(move |(place, hole)| {
            let Awaits::Input(Some(number_type)) = hole.awaits else { return None };
            Some(SuppliedNumber { word: offset + place.word as usize, span: hole.span, number_type })
        })
    });
    Ok(ModuleWithHoles {
        inputs: inputs.collect(),
        warnings: assembly.warnings().into(),
        words: assembly.into_words(),
    })
}

/// Whether a fragment can turn a check off. One with a mistake of form could not be spliced.
pub fn fragment_can_allow(check: Check) -> bool {
    !check.is_of_form()
}

/// What a fragment takes and gives.
#[derive(Debug)]
pub struct FragmentShape {
    /// Each `#name` in the text, with the name of the trait that its value must implement.
    pub inputs: Vec<(Span, &'static str)>,
    /// Whether its last instruction has a result.
    pub has_result: bool,
    /// In the order of the text.
    pub warnings: Vec<Diagnostic>,
}

/// Checks the text of a fragment. `assembler` says which of the findings that a splice would let through are errors.
pub fn fragment_shape(assembler: &Assembler, text: &str) -> Result<FragmentShape, Error> {
    let template = Template::parse("<tokens>", text.as_bytes())?;
    let mut log = assembler.log();
    check_fragment(template.source(), &mut log);
    let warnings = log.finish(&template.sources)?.diagnostics;
    // The macro gives each mention of a Rust value a name of its own, so an id's first mention is its only one.
    let ids = template.ids.all().filter(|&id| template.input_name(id).is_some());
    let ids = ids.map(|id| (template.ids[id].mention, "IdInput"));
    let literals =
        template.module.instructions().flat_map(|instruction| instruction.holes()).filter_map(|(_, hole)| {
            let class = match hole.awaits {
                Awaits::Input(_) if matches!(hole.operand.kind, Kind::String) => "TextInput",
                Awaits::Input(Some(NumberType::Integer { .. })) => "IntegerInput",
                Awaits::Input(Some(NumberType::Float(_))) => "FloatInput",
                Awaits::Input(None) => "NumberInput",
                Awaits::List => "ListInput",
                Awaits::Context => return None,
            };
            Some((hole.span, class))
        });
    Ok(FragmentShape {
        inputs: ids.chain(literals).collect(),
        has_result: template.last_written().is_some_and(|last| last.result().is_some()),
        warnings,
    })
}
