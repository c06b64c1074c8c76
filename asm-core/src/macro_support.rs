//! What the procedural macros ask of the parser while a user's crate compiles.

use crate::assemble::Assembler;
use crate::diagnostic::{Error, Sources, Span};
use crate::grammar::Kind;
use crate::number::NumberType;
use crate::parse::{Dialect, Value, refuse_unreadable};
use crate::template::Template;

/// A module's words, some of which are stand-ins.
#[derive(Debug)]
pub struct ModuleWithHoles {
    /// The header included.
    pub words: Vec<u32>,
    /// In the order of the words.
    pub holes: Vec<Hole>,
}

/// A number that Rust supplies.
#[derive(Debug)]
pub struct Hole {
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
    let listing = assembler.build(&Sources::new(&files), Dialect::Numbers)?.0.listing;
    let holes = listing.arguments.iter().filter_map(|argument| match argument.value {
        Value::Input(Some(number_type)) => {
            Some(Hole { word: argument.word as usize, span: argument.span, number_type })
        }
        _ => None,
    });
    Ok(ModuleWithHoles { holes: holes.collect(), words: listing.words })
}

/// What a fragment takes and gives.
#[derive(Debug)]
pub struct FragmentShape {
    /// Each `#name` in the text, with the name of the trait that its value must implement.
    pub inputs: Vec<(Span, &'static str)>,
    /// Whether its last instruction has a result.
    pub has_result: bool,
}

/// Checks the text of a fragment.
pub fn fragment_shape(text: &str) -> Result<FragmentShape, Error> {
    let template = Template::parse("<tokens>", text.as_bytes())?;
    let inputs = template.listing.arguments.iter().filter_map(|argument| {
        let class = match argument.value {
            Value::Id(_) if text[argument.span.range()].starts_with('#') => "IdInput",
            Value::Input(_) if matches!(argument.operand.kind, Kind::String) => "TextInput",
            Value::Input(Some(NumberType::Integer { .. })) => "IntegerInput",
            Value::Input(Some(NumberType::Float(_))) => "FloatInput",
            Value::Input(None) => "NumberInput",
            Value::List => "ListInput",
            Value::Id(_) | Value::Settled | Value::Late => return None,
        };
        Some((argument.span, class))
    });
    Ok(FragmentShape {
        inputs: inputs.collect(),
        has_result: template.last_written().is_some_and(|last| last.result().is_some()),
    })
}
