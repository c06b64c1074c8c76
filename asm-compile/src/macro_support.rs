//! What the procedural macros ask of the parser while a user's crate compiles.

use crate::assembler::Assembler;
use crate::assembly::Assembly;
use crate::load::{ParsedText, load};
use crate::options::Options;
use crate::template::Template;
use crate::typed_module::TypedSource;
use spirv_asm_check::check_fragment;
use spirv_asm_check::supplied::assertions_for;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Diagnostic, Error, Log, Sources, Span, Strictness, nearest, quoted};
use spirv_asm_core::grammar::{Kind, Quantifier};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::{Awaits, Choices, Dialect, Hole, Wanted, refuse_unreadable};
use spirv_asm_core::tokenizer::{TokenKind, tokenize};
use spirv_asm_ir::{Assertions, Instruction};

/// A module's words, some of which are stand-ins.
#[derive(Debug)]
pub struct ModuleWithHoles {
    /// The header included.
    pub words: Vec<u32>,
    /// In the order of the words.
    pub inputs: Vec<SuppliedNumber>,
    /// What the checks ask of the inputs.
    pub assertions: Assertions,
    /// In the order of the text.
    pub warnings: Vec<Diagnostic>,
    /// Empty unless it was asked for.
    pub source: TypedSource,
}

/// What a macro makes of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    /// Only its words.
    Words,
    /// A typed module.
    Types,
}

/// A number that Rust supplies.
#[derive(Debug)]
pub struct SuppliedNumber {
    /// The position of its first word.
    pub word: usize,
    /// Its `#name` in the text.
    pub span: Span,
    /// Its type.
    pub number_type: Scalar,
}

/// Assembles a text in which `#name` may stand for a number.
pub fn module_with_holes(assembler: &Assembler, text: &str, wants: Wants) -> Result<ModuleWithHoles, Error> {
    let files = [("<tokens>", text.as_bytes())];
    refuse_unreadable(&files)?;
    // Rust tokens have no `;` comments, so the text sets no options.
    let options = Options::of(assembler);
    let log = options.text_log();
    let mut parsed = ParsedText::new(Sources::new(&files), Dialect::Numbers, options, log);
    parsed.run_passes();
    let ParsedText { sources, ids, module, options, log, .. } = &mut parsed;
    let mut assertions = Assertions::default();
    if !log.has_errors() && module.instructions().any(Instruction::has_hole) {
        assertions = assertions_for(module, sources, ids, options.checks.target, log);
    }
    let mut loaded = parsed.into_loaded();
    let warnings = loaded.take_warnings()?.diagnostics;
    let mut inputs = Vec::new();
    for (offset, instruction) in loaded.module.offsets() {
        for (place, hole) in instruction.holes() {
            let Awaits::Input(Some(number_type)) = hole.awaits else { continue };
            inputs.push(SuppliedNumber { word: offset + place.word as usize, span: hole.span, number_type });
        }
    }
    let source = if wants == Wants::Types { loaded.typed_source()? } else { TypedSource::default() };
    Ok(ModuleWithHoles { words: loaded.encode(), inputs, assertions, warnings, source })
}

/// Assembles a text. For a typed module, the file may also be a binary, which is then checked.
pub fn module_of_file(
    assembler: &Assembler,
    name: &str,
    contents: &[u8],
    wants: Wants,
) -> Result<(Assembly, TypedSource), Error> {
    if wants == Wants::Words {
        return Ok((assembler.assemble_files(&[(name, contents)])?, TypedSource::default()));
    }
    let mut loaded = load(name, contents, &Options::of(assembler))?;
    let warnings = loaded.take_warnings()?;
    Ok((loaded.to_assembly(warnings, false), loaded.typed_source()?))
}

/// Why the text of a fragment is refused.
#[derive(Debug)]
pub enum FragmentError {
    /// No splice could succeed, whichever checks are allowed.
    Unspliceable(Error),
    /// Allowing their checks would let these through.
    Findings(Error),
}

/// What a fragment takes and gives.
#[derive(Debug)]
pub struct FragmentShape {
    /// Each `#name` in the text, in order.
    pub inputs: Vec<FragmentInput>,
    /// Each `%name` that it defines.
    names: Vec<String>,
    /// Whether its last instruction has a result.
    pub has_result: bool,
    /// In the order of the text.
    pub warnings: Vec<Diagnostic>,
}

/// A `#name` in the text of a fragment.
#[derive(Debug)]
pub struct FragmentInput {
    /// Where it stands.
    pub span: Span,
    /// The name of the trait that its value must implement.
    pub class: &'static str,
    /// The trait's parameter, which is a type of `rspirv::spirv`.
    pub parameter: Option<&'static str>,
    /// Whether its integers are ids.
    pub ids: TakesIds,
}

/// Whether an operand of a fragment takes an integer for an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TakesIds {
    /// Every integer is an id.
    Only,
    /// It depends on another input, or on the position in a list.
    Perhaps,
    /// No integer is an id.
    Never,
}

impl FragmentShape {
    /// The message for a `%name` that the fragment does not define.
    pub fn unknown_result(&self, name: &str) -> Option<String> {
        if self.names.iter().any(|known| known == name) {
            return None;
        }
        let near = nearest(name.as_bytes(), self.names.iter().map(String::as_str));
        let help = near.map_or(String::new(), |near| format!("\nhelp: did you mean `{near}`?"));
        Some(format!("the fragment does not define {}{help}", quoted(name.as_bytes())))
    }
}

/// Checks the text of a fragment, with every check but those `allowed`.
pub fn fragment_shape(text: &str, allowed: &[Check]) -> Result<FragmentShape, FragmentError> {
    let mut template =
        Template::parse("<tokens>", text.as_bytes(), Choices::Open).map_err(FragmentError::Unspliceable)?;
    let mut log = Log::new(Strictness::All, allowed);
    check_fragment(template.source(), &mut log);
    let mut warnings = log.finish(&template.sources).map_err(FragmentError::Findings)?.diagnostics;
    warnings.append(&mut template.warnings);
    sort_by_key(&mut warnings, |warning| warning.location().range().start);

    let mut inputs = collect_vec(template.holes.iter().filter_map(input_for));
    let mut names = Vec::new();
    for id in template.ids.all() {
        // The macro gives each mention of a Rust value a name of its own, so an id's first mention is its only one.
        let span = template.ids[id].mention;
        let name = &text[span.range()];
        if name.starts_with('#') {
            inputs.push(FragmentInput { span, class: "IdInput", parameter: None, ids: TakesIds::Only });
        } else if name.starts_with('%') {
            names.push(name.into());
        }
    }
    // A scope is among both, and the stable sort keeps its wider class first.
    sort_by_key(&mut inputs, |input| input.span.start);
    inputs.dedup_by_key(|input| input.span);

    // An instruction that waits for a choice has no words yet, so only its text tells.
    let second_token = template.last_written().and_then(|last| tokenize(template.text(last.span())).nth(1));
    let has_result = second_token.is_some_and(|token| token.kind() == TokenKind::Equals);
    Ok(FragmentShape { inputs, names, has_result, warnings })
}

/// `None` for a literal of the text that waits for its type.
fn input_for(hole: &Hole) -> Option<FragmentInput> {
    let (class, parameter) = match hole.awaits {
        Awaits::Input(_) if matches!(hole.operand.kind, Kind::String) => ("TextInput", None),
        Awaits::Input(Some(Scalar::Int { .. })) => ("IntegerInput", None),
        Awaits::Input(Some(_)) => ("FloatInput", None),
        Awaits::Input(None) => ("NumberInput", None),
        Awaits::List(_) | Awaits::Item(_) => ("ListInput", None),
        Awaits::Choice(Wanted::Name(rust_type)) => ("NameInput", Some(rust_type)),
        Awaits::Choice(Wanted::OptionalName(rust_type)) => ("OptionalNameInput", Some(rust_type)),
        Awaits::Choice(Wanted::Extended) => ("ExtendedInput", None),
        Awaits::Choice(Wanted::Scope) => ("ScopeInput", None),
        Awaits::Choice(Wanted::Semantics) => ("SemanticsInput", None),
        Awaits::Choice(Wanted::Anything) => ("AnyInput", None),
        Awaits::Context => return None,
    };
    let ids = match hole.awaits {
        Awaits::Choice(Wanted::Scope | Wanted::Semantics) => TakesIds::Only,
        Awaits::List(_) if hole.operand.kind.is_id() && hole.operand.quantifier != Quantifier::Pairs => {
            TakesIds::Only
        }
        Awaits::List(_) | Awaits::Item(_) | Awaits::Choice(Wanted::Anything) => TakesIds::Perhaps,
        _ => TakesIds::Never,
    };
    Some(FragmentInput { span: hole.span, class, parameter, ids })
}
