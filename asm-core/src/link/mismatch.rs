//! Says how an import differs from its export.

use super::decorations::{Care, Unmatched, first_unmatched};
use super::matching::{Pair, TypeMatcher, TypeStep};
use super::symbols::{Linkage, LinkageSymbol};
use crate::diagnostic::Message;
use crate::grammar::{Role, WordKind, op};
use crate::id::Id;
use crate::module::analysis::Decoration;
use crate::module::{Instruction, Source};

/// Of a longer way into a type, only this many steps at each end are named.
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
    let (name, is_import) = (import.quoted_name(), import.linkage == Linkage::Import);
    let [ours, theirs] = symbols.map(|it| it.definition.map(|it| signature(source, it)).unwrap_or_default());
    let explainer = match is_import {
        true => Explainer { source, sides: ["the import", "the export"] },
        false => Explainer { source, sides: ["this copy", "the first copy"] },
    };
    let message =
        Message::new(format!("{} of {name} does not match {}", explainer.sides[0], explainer.sides[1]))
            .label(format!("{} as {ours}", if is_import { "imported" } else { "exported" }))
            .related(export.span(source), format!("exported as {theirs}"));
    match mismatch {
        SymbolMismatch::Outline => message,
        SymbolMismatch::Decoration(unmatched) => explainer.decoration(message, &name, *unmatched),
        SymbolMismatch::Type { step, pair, can_cast } => {
            let (steps, parts) = matcher.difference(pair, Care::Layout);
            let subject = subject(&[&[step], &steps[..]].concat());
            let unmatched =
                matcher.declared_parts(parts).and(first_unmatched(matcher.decorations, parts, Care::Layout));
            let message = match unmatched {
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

fn signature(source: Source<'_>, definition: Instruction<'_>) -> String {
    match (definition.function_type(), definition.result_type()) {
        (Some(signature), _) => source.describe(signature.id),
        (None, pointer) => {
            format!("a variable of {}", pointer.map(|it| source.describe(it.id)).unwrap_or_default())
        }
    }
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
        let ([ours, theirs], [our_side, their_side]) = (parts.map(|id| self.part(id)), self.sides);
        let mut message =
            message.note(format!("{subject} is {ours} in {our_side}, and {theirs} in {their_side}"));
        for (id, side) in parts.into_iter().zip(self.sides) {
            if let Some(declaration) =
                self.source.module.definition(id).filter(|it| !it.origin().is_implied())
            {
                message = message.related(self.source.result_span(declaration), format!("in {side}"));
            }
        }
        message
    }

    /// A type's name, and what it is unless the name says that.
    fn part(&self, id: Id) -> String {
        let (module, name) = (self.source.module, self.source.name(id));
        let what = match module.definition(id) {
            Some(it) if it.opcode() == op::TypeStruct => match module.type_parts(id).count() {
                1 => "a struct of 1 member".into(),
                count => format!("a struct of {count} members"),
            },
            Some(it) if it.has_role(Role::Type) => self.source.describe(id),
            Some(it) => match module.constant_bits(id) {
                Some(bits) if it.opcode() == op::Constant => return bits.to_string(),
                Some(bits) => format!("a specialization constant of {bits}"),
                None => format!("an `{}`", it.name()),
            },
            None => return name,
        };
        if what == name { name } else { format!("{name} ({what})") }
    }

    fn decoration(&self, message: Message, subject: &str, unmatched: Unmatched<'_>) -> Message {
        let Some(&Decoration { name, member, .. }) = unmatched.iter().flatten().next() else {
            return message;
        };
        let member = member.map(|member| format!("member {member} of ")).unwrap_or_default();
        let [ours, theirs] = unmatched.map(|it| it.map_or(format!("no `{name}`"), spell));
        let [our_side, their_side] = self.sides;
        let mut message =
            message.note(format!("{member}{subject} has {ours} in {our_side}, and {theirs} in {their_side}"));
        for (decoration, side) in unmatched.into_iter().zip(self.sides) {
            if let Some(decoration) = decoration {
                message = message.related(self.source.span(decoration.value_place()), format!("in {side}"));
            }
        }
        message
    }
}

/// The decoration's name with its first parameter, if that is a number or a name.
fn spell(decoration: Decoration<'_>) -> String {
    let parameter = decoration.first_parameter().and_then(|it| match it.kind {
        WordKind::Integer => Some(format!(" {}", it.word())),
        _ => Some(format!(" {}", it.enumerant()?.name)),
    });
    format!("`{}{}`", decoration.name, parameter.unwrap_or_default())
}
