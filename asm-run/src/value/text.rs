//! Types and values as a person reads them.

use super::view::member_names;
use super::{Level, View};
use crate::program::{Form, ListKind, Shape};
use spirv_asm_core::diagnostic::printable;

pub(crate) const WIDTH: usize = 100;

/// A type's name shows this many parts, and a value about this many scalars.
const PARTS_NAMED: usize = 24;
const SCALARS_SHOWN: usize = 512;

/// An array with more numbers or composites than this is shown without its middle.
const NUMBERS_SHOWN: u64 = 64;
const COMPOSITES_SHOWN: u64 = 16;

/// Such as `array<vec4<f32>>` or `{ count: u32, items: array<f16, 8> }`.
pub(crate) fn type_name(shape: &Shape) -> String {
    spell(shape, None, &mut { PARTS_NAMED })
}

/// The type's name, with the length that its runtime array has.
pub(crate) fn type_name_of(view: View<'_>) -> String {
    match view {
        View::Part { shape, bytes, .. } => {
            spell(shape, shape.tail().map(|tail| tail.length_in(bytes.len() as u64)), &mut { PARTS_NAMED })
        }
        View::Buffers(shape, buffers) => format!("array<{}, {}>", type_name(shape), buffers.len()),
    }
}

fn spell(shape: &Shape, runtime_length: Option<u64>, parts_left: &mut usize) -> String {
    match &shape.form {
        Form::Scalar(scalar) => scalar.short_name(),
        Form::List(list) => {
            let element = spell(&list.element, None, parts_left);
            match (list.kind, list.length.or(runtime_length)) {
                (ListKind::Vector, Some(count)) => format!("vec{count}<{element}>"),
                (ListKind::Matrix, Some(count)) => {
                    format!("mat{count}x{}", element.trim_start_matches("vec"))
                }
                (_, Some(length)) => format!("array<{element}, {length}>"),
                (_, None) => format!("array<{element}>"),
            }
        }
        Form::Struct(members) if members.len() == 1 => spell(&members[0].shape, runtime_length, parts_left),
        Form::Struct(members) => {
            let mut parts = Vec::new();
            for member in members {
                let Some(left) = parts_left.checked_sub(1) else { break };
                *parts_left = left;
                let label = member.name.as_ref().map(|name| format!("{}: ", printable(name.as_bytes())));
                parts.push(label.unwrap_or_default() + &spell(&member.shape, runtime_length, parts_left));
            }
            parts.extend((parts.len() < members.len()).then(|| "...".into()));
            format!("{{ {} }}", parts.join(", "))
        }
    }
}

/// A value, cut down to what is shown of it.
enum Shown {
    Word(String),
    /// Its brackets, and its parts with what stands before each.
    Group([&'static str; 2], Vec<(String, Shown)>),
}

pub(crate) fn one_line(view: View<'_>) -> String {
    Shown::of(view, &mut { SCALARS_SHOWN }).flat()
}

/// In lines of about [`WIDTH`] characters, of which the first already has `taken`.
pub(crate) fn shortened(view: View<'_>, taken: usize) -> String {
    Shown::of(view, &mut { SCALARS_SHOWN }).broken(taken, 0)
}

impl Shown {
    fn of(view: View<'_>, scalars_left: &mut usize) -> Self {
        let view = view.unwrapped();
        *scalars_left = scalars_left.saturating_sub(1);
        let (count, names, most) = match view.level() {
            Level::Number(number) => return Self::Word(number.to_string()),
            Level::Struct(members) => (members.len() as u64, member_names(members), u64::MAX),
            Level::List(0) => (0, None, 0),
            Level::List(length) => {
                let is_flat = matches!(view.part(0).unwrapped().level(), Level::Number(_));
                (length, None, if is_flat { NUMBERS_SHOWN } else { COMPOSITES_SHOWN })
            }
        };
        let gap = if count > most { most / 2..count - most / 8 } else { count..count };
        let mut parts = Vec::new();
        let mut index = 0;
        while index < count {
            let next = match index {
                _ if *scalars_left == 0 => count,
                _ if index == gap.start => gap.end,
                _ => index,
            };
            let label =
                names.as_ref().map(|names| format!("{}: ", printable(names[index as usize].as_bytes())));
            parts.push(match next - index {
                0 => (label.unwrap_or_default(), Self::of(view.part(index), scalars_left)),
                left_out => (String::new(), Self::Word(format!("... {left_out} more"))),
            });
            index = next.max(index + 1);
        }
        Self::Group(if names.is_some() { ["{ ", " }"] } else { ["[", "]"] }, parts)
    }

    fn flat(&self) -> String {
        match self {
            Self::Word(word) => word.clone(),
            Self::Group([open, close], parts) => {
                let parts = Vec::from_iter(parts.iter().map(|(label, part)| label.clone() + &part.flat()));
                format!("{open}{}{close}", parts.join(", "))
            }
        }
    }

    fn broken(&self, taken: usize, indent: usize) -> String {
        let flat = self.flat();
        let inner = indent + 2;
        let Self::Group([open, close], parts) = self else { return flat };
        if taken + flat.len() <= WIDTH {
            return flat;
        }
        let texts =
            parts.iter().map(|(label, part)| label.clone() + &part.broken(inner + label.len(), inner));
        let lines = match parts.iter().all(|(label, part)| label.is_empty() && matches!(part, Self::Word(_)))
        {
            true => fill_lines(texts, WIDTH.saturating_sub(inner)),
            false => texts.collect(),
        };
        let lines = Vec::from_iter(lines.iter().map(|line| format!("{:inner$}{line}", "")));
        format!("{}\n{}\n{:indent$}{}", open.trim(), lines.join(",\n"), "", close.trim())
    }
}

/// Joins words by commas, as many in a line as fit.
pub(crate) fn fill_lines(words: impl Iterator<Item = String>, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + ", ".len() + word.len() < width => line.extend([", ", &word]),
            _ => lines.push(word),
        }
    }
    lines
}
