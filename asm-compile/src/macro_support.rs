//! What the procedural macros ask of the parser while a user's crate compiles.

use crate::assembler::Assembler;
use crate::assembly::Assembly;
use crate::load::{IncludedFile, ParsedText, load, load_text};
use crate::options::{Options, Switch};
use crate::supplied_constants::supplied_constants;
pub use crate::supplied_constants::{SuppliedConstant, Table, TableLength};
use crate::template::Template;
use crate::typed_module::TypedSource;
use spirv_asm_check::check_fragment;
use spirv_asm_check::supplied::assertions_for;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Diagnostic, Error, Label, Log, Span, Strictness, nearest, quoted};
use spirv_asm_core::grammar::{CORE, Kind, Quantifier, Role, op};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::{Awaits, Choices, Dialect, Hole, Wanted};
use spirv_asm_core::tokenizer::{TokenKind, tokenize};
use spirv_asm_ir::{Assertions, Input, Instruction};
use spirv_asm_passes::infer::{Text, try_without_inputs};
pub use spirv_asm_passes::place::SourceLine;

/// What diagnostics call the text that a macro's tokens give.
pub const TOKENS: &str = "<tokens>";

/// A module's words, some of which are stand-ins.
#[derive(Debug)]
pub struct ModuleWithHoles {
    /// The words, the warnings and the files that were included.
    pub assembly: Assembly,
    /// In the order of the words.
    pub inputs: Vec<SuppliedNumber>,
    /// In the order of the words.
    pub constants: Vec<SuppliedConstant>,
    /// What the checks ask of the inputs.
    pub assertions: Assertions,
    /// Empty unless it was asked for.
    pub source: TypedSource,
}

/// Gives the Rust line for a place in a macro's input, if the module is to have `OpLine`s.
pub type Lines<'a> = Option<&'a dyn Fn(&Label) -> Option<SourceLine>>;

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

/// Assembles a text in which `#name` may stand for a value.
pub fn module_with_holes(
    assembler: &Assembler,
    text: &str,
    wants: Wants,
    lines: Lines<'_>,
) -> Result<ModuleWithHoles, Error> {
    let (sources, options) = Options::of(assembler).read_texts(&[(TOKENS, text.as_bytes())])?;
    let log = options.text_log();
    let mut parsed = ParsedText::new(sources, Dialect::Numbers, options, log);
    parsed.run_passes();
    let ParsedText { sources, ids, module, options, log, .. } = &mut parsed;
    let mut assertions = Assertions::default();
    if !log.has_errors() && module.instructions().any(Instruction::has_hole) {
        assertions = assertions_for(module, sources, ids, options.checks.target, log);
    }
    let mut loaded = parsed.into_loaded();
    if let Some(line_of) = lines.filter(|_| !loaded.log.has_errors()) {
        loaded.add_lines(line_of);
    }
    let mut constants = Vec::new();
    if !loaded.log.has_errors() {
        constants = supplied_constants(loaded.input.borrowed().source(&loaded.module), &mut loaded.log);
    }
    let warnings = loaded.take_warnings()?;
    let mut inputs = Vec::new();
    for (offset, instruction) in loaded.module.offsets() {
        for (place, hole) in instruction.holes() {
            let Awaits::Input(Some(number_type)) = hole.awaits else { continue };
            inputs.push(SuppliedNumber { word: offset + place.word as usize, span: hole.span, number_type });
        }
    }
    let source = if wants == Wants::Types { loaded.typed_source()? } else { TypedSource::default() };
    Ok(ModuleWithHoles {
        assembly: loaded.to_assembly(warnings, false),
        inputs,
        constants,
        assertions,
        source,
    })
}

/// Assembles texts as one module, and arranges it if there are several. For a typed module, one file may also be a binary,
/// which is then checked.
pub fn module_of_files(
    assembler: &Assembler,
    files: &[(&str, &[u8])],
    wants: Wants,
    lines: Lines<'_>,
) -> Result<(Assembly, TypedSource), Error> {
    let mut options = Options::of(assembler);
    if files.len() > 1 {
        options.set(Switch::Arrange, true);
    }
    let mut loaded = match (files, wants) {
        (&[(name, contents)], Wants::Types) => load(name, contents, &options)?,
        _ => {
            let (sources, options) = options.read_texts(files)?;
            load_text(sources, options)
        }
    };
    let warnings = loaded.take_warnings()?;
    if let Some(line_of) = lines.filter(|_| matches!(loaded.input, Input::Text(..))) {
        loaded.add_lines(line_of);
    }
    let source = if wants == Wants::Types { loaded.typed_source()? } else { TypedSource::default() };
    Ok((loaded.to_assembly(warnings, false), source))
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
    /// The files that it includes.
    pub included: Vec<IncludedFile>,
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
pub fn fragment_shape(
    assembler: &Assembler,
    text: &str,
    allowed: &[Check],
) -> Result<FragmentShape, FragmentError> {
    let mut files = vec![(TOKENS, text.as_bytes())];
    let included = Options::of(assembler).read_texts(&files).map_err(FragmentError::Unspliceable)?.1.included;
    files.extend(included.iter().map(|file| (file.name.as_str(), &file.text[..])));
    let mut template = Template::parse(&files, Choices::Open).map_err(FragmentError::Unspliceable)?;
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
        if template.input_name(id).is_some() {
            inputs.push(FragmentInput { span, class: "IdInput", parameter: None, ids: TakesIds::Only });
        }
        names.extend(template.name(id).map(|name| String::from_utf8_lossy(name).into_owned()));
    }
    for span in template.constant_inputs() {
        inputs.push(FragmentInput { span, class: "NumberInput", parameter: None, ids: TakesIds::Never });
    }
    // A scope is among both, and the stable sort keeps its wider class first.
    sort_by_key(&mut inputs, |input| input.span.start);
    inputs.dedup_by_key(|input| input.span);

    // An instruction that waits for a choice has no words yet, so only its text tells.
    let second_token = template.last_written().and_then(|last| tokenize(template.text(last.span())).nth(1));
    let has_result = second_token.is_some_and(|token| token.kind() == TokenKind::Equals);
    let Template { module, sources, ids, .. } = &mut template;
    let mut log = Log::strict();
    try_without_inputs(module, Text::new(sources, ids), &mut log);
    log.finish(sources).map_err(FragmentError::Unspliceable)?;
    // With the types that the trial has inferred, more operands can be checked.
    let others =
        collect_vec(Check::all().filter(|check| *check != Check::TypeMismatch || allowed.contains(check)));
    let mut log = Log::new(Strictness::All, &others);
    check_fragment(template.source(), &mut log);
    log.finish(&template.sources).map_err(FragmentError::Findings)?;
    Ok(FragmentShape { inputs, names, has_result, included, warnings })
}

/// `None` for a literal of the text that waits for its type.
fn input_for(hole: &Hole) -> Option<FragmentInput> {
    let (class, parameter) = match hole.awaits {
        Awaits::Input(_) if matches!(hole.operand.kind, Kind::String) => ("TextInput", None),
        Awaits::Input(Some(Scalar::Int { .. })) => ("IntegerInput", None),
        Awaits::Input(Some(_)) => ("FloatInput", None),
        Awaits::Input(None) if matches!(hole.operand.kind, Kind::Number) => ("ConstantInput", None),
        Awaits::Input(None) => ("NumberInput", None),
        Awaits::List(_) | Awaits::Item(_) => ("ListInput", None),
        Awaits::Choice(Wanted::Name(rust_type)) => ("NameInput", Some(rust_type)),
        Awaits::Choice(Wanted::OptionalName(rust_type)) => ("OptionalNameInput", Some(rust_type)),
        Awaits::Choice(Wanted::Extended) => ("ExtendedInput", None),
        Awaits::Choice(Wanted::Scope) => ("ScopeInput", None),
        Awaits::Choice(Wanted::Semantics) => ("SemanticsInput", None),
        Awaits::Choice(Wanted::Anything) => ("AnyInput", None),
        Awaits::Context | Awaits::Member => return None,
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

/// Whether a text has instructions that need a function, and nothing of a module around them.
pub fn is_only_code(text: &str) -> bool {
    let mut has_code = false;
    for token in tokenize(text).filter(|token| token.kind() == TokenKind::Opcode) {
        let Some(entry) = CORE.by_name(text[token.range()].as_bytes()) else { continue };
        let opcode = entry.opcode();
        if matches!(opcode, op::Function | op::FunctionEnd | op::EntryPoint | op::MemoryModel) {
            return false;
        }
        let computes = entry.role == Role::Other
            && entry.has_result_type()
            && !opcode.is_variable()
            && !opcode.is_undefined_value();
        has_code |= computes
            || opcode.is_terminator()
            || matches!(opcode, op::Store | op::ControlBarrier | op::MemoryBarrier | op::ImageWrite);
    }
    has_code
}
