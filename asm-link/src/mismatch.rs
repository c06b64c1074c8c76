//! Says how an import differs from its export.

use super::decorations::{Compare, Unmatched, first_unmatched};
use super::matching::{Pair, TypeMatcher, TypeStep, both};
use super::symbols::LinkageSymbol;
use spirv_asm_core::diagnostic::{Message, Span};
use spirv_asm_core::grammar::{LinkageType, Role, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Source};

/// Of a long path into a type, only this many steps at each end are named.
const STEPS_SHOWN: usize = 3;

pub(super) enum SymbolMismatch<'m> {
    /// The import and the export are not both functions with as many parameters, or both variables in one storage class.
    Outline,
    Type {
        step: TypeStep,
        pair: Pair,
        can_cast: bool,
    },
    Decoration(Box<Unmatched<'m>>),
}

pub(super) fn explain(
    source: Source<'_>,
    matcher: &TypeMatcher<'_>,
    symbols: [&LinkageSymbol<'_>; 2],
    mismatch: SymbolMismatch<'_>,
) -> Message {
    let [import, export] = symbols;
    let name = import.quoted_name();
    let is_import = import.linkage == LinkageType::Import;

    let sides = if is_import { ["the import", "the export"] } else { ["this copy", "the first copy"] };
    let explainer = Explainer { source, sides };
    let message = Message::new(format!("{} of {name} does not match {}", sides[0], sides[1]))
        .label(format!(
            "{} as {}",
            if is_import { "imported" } else { "exported" },
            signature(source, import)
        ))
        .related(export.span(source), format!("exported as {}", signature(source, export)));
    match mismatch {
        SymbolMismatch::Outline => message,
        SymbolMismatch::Decoration(unmatched) => explainer.decoration(message, &name, *unmatched),
        SymbolMismatch::Type { step, pair, can_cast } => {
            let (steps, parts) = matcher.difference(pair, Compare::Layout);
            let subject = subject(&[&[step], &steps[..]].concat());
            let unmatched = first_unmatched(matcher.decorations, parts, Compare::Layout);
            let message = match matcher.declared_parts(parts).and(unmatched) {
                Some(unmatched) => explainer.decoration(message, &subject, unmatched),
                None => explainer.parts(message, &subject, parts),
            };
            match can_cast && matches!(step, TypeStep::Parameter(_)) {
                true => message
                    .help("if the two pointers are meant to differ, link with `--allow-pointer-mismatch`"),
                false => message,
            }
        }
    }
}

fn signature(source: Source<'_>, symbol: &LinkageSymbol<'_>) -> String {
    let Some(definition) = symbol.definition else { return String::new() };
    if let Some(signature) = definition.function_type() {
        return source.describe(signature.id);
    }
    let pointer = definition.result_type().map(|pointer| source.describe(pointer.id));
    format!("a variable of {}", pointer.unwrap_or_default())
}

/// For instance "member 2 of what parameter 1 points to".
fn subject(steps: &[TypeStep]) -> String {
    let mut subject = String::new();
    for (position, &step) in steps.iter().enumerate() {
        subject = match step {
            _ if (STEPS_SHOWN + 1..steps.len().saturating_sub(STEPS_SHOWN)).contains(&position) => continue,
            _ if position == STEPS_SHOWN && steps.len() > 2 * STEPS_SHOWN + 1 => {
                format!("a part of {subject}")
            }
            TypeStep::Whole => "the variable".into(),
            TypeStep::Result if position == 0 => "the result".into(),
            TypeStep::Result => format!("the result of {subject}"),
            TypeStep::Parameter(at) if position == 0 => format!("parameter {}", at + 1),
            TypeStep::Parameter(at) => format!("parameter {} of {subject}", at + 1),
            TypeStep::Pointee if position == 1 => format!("what {subject} points to"),
            TypeStep::Pointee => format!("the pointee of {subject}"),
            TypeStep::Member(at) => format!("member {at} of {subject}"),
            TypeStep::Element => format!("each element of {subject}"),
            TypeStep::Length => format!("the length of {subject}"),
            TypeStep::Operand => format!("an operand of {subject}"),
        };
    }
    subject
}

struct Explainer<'a> {
    source: Source<'a>,
    sides: [&'static str; 2],
}

impl Explainer<'_> {
    fn parts(&self, message: Message, subject: &str, parts: Pair) -> Message {
        let span = |id| {
            let declaration = self.source.module.definition(id)?;
            (!declaration.origin().is_implied()).then(|| self.source.result_span(declaration))
        };
        self.contrast(message, &format!("{subject} is"), both(parts, |id| self.part(id)), both(parts, span))
    }

    /// Notes what each side has, and labels the declarations that say so.
    fn contrast(&self, message: Message, start: &str, has: [String; 2], spans: [Option<Span>; 2]) -> Message {
        let [ours, theirs] = has;
        let [our_side, their_side] = self.sides;
        let mut message = message.note(format!("{start} {ours} in {our_side}, and {theirs} in {their_side}"));
        for (span, side) in spans.iter().zip(&self.sides) {
            if let Some(span) = *span {
                message = message.related(span, format!("in {side}"));
            }
        }
        message
    }

    /// A type's name, and what it is unless the name says that.
    fn part(&self, id: Id) -> String {
        let module = self.source.module;
        let name = self.source.name(id);
        let Some(definition) = module.definition(id) else { return name };
        let what = match (definition.opcode(), module.constant_bits(id)) {
            (op::TypeStruct, _) => match module.type_parts(id).count() {
                1 => "a struct of 1 member".into(),
                count => format!("a struct of {count} members"),
            },
            _ if definition.has_role(Role::Type) => self.source.describe(id),
            (op::Constant, Some(bits)) => return bits.to_string(),
            (_, Some(bits)) => format!("a specialization constant of {bits}"),
            (_, None) => format!("an `{}`", definition.name()),
        };
        if what == name { name } else { format!("{name} ({what})") }
    }

    fn decoration(&self, message: Message, subject: &str, unmatched: Unmatched<'_>) -> Message {
        let Some(AppliedDecoration { kind, member, .. }) = unmatched[0].or(unmatched[1]) else {
            return message;
        };
        let member = member.map(|member| format!("member {member} of ")).unwrap_or_default();
        let spelled = both(unmatched, |decoration| decoration.map_or(format!("no `{kind}`"), spell));
        let spans = both(unmatched, |decoration| Some(self.source.span(decoration?.value_place())));
        self.contrast(message, &format!("{member}{subject} has"), spelled, spans)
    }
}

/// The decoration's name with its first parameter, if that is a number or a name.
fn spell(decoration: AppliedDecoration<'_>) -> String {
    let parameter = decoration.first_parameter().and_then(|parameter| match parameter.kind {
        WordKind::Integer => Some(format!(" {}", parameter.word())),
        _ => Some(format!(" {}", parameter.entry()?.name)),
    });
    format!("`{}{}`", decoration.kind, parameter.unwrap_or_default())
}
