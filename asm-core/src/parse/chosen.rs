//! Reads the inputs that decide how a fragment is read, once their values are known.

use super::choices::ChoiceReader;
use super::operand::OperandError;
use super::{Awaits, Hole, Parser, Reported, messages};
use crate::diagnostic::{Code, Message, Span, quoted};
use crate::grammar::{CORE, Entry, Kind, Operand, Quantifier, Set, Table, kind};

/// A value of one of rspirv's enums or masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// The name of its type in `rspirv::spirv`. For an operand kind, the grammar has the same one.
    pub rust_type: &'static str,
    pub value: u32,
}

impl Name {
    /// The set, if it is an extended instruction.
    pub fn set(self) -> Option<Set> {
        Set::listed().map(|(set, _)| set).find(|set| set.rspirv_type() == Some(self.rust_type))
    }

    /// The error for an extended instruction that is not of `set`.
    pub fn not_of(self, set: Set) -> Message {
        let message = Message::new(format!("this input is a `spirv::{}`, of another set", self.rust_type));
        let name = set.name().trim_end_matches('.');
        match set.rspirv_type() {
            Some(wanted) => message.note(format!("the set is `{name}`, which takes a `spirv::{wanted}`")),
            None => message.note("the instructions of this set have no names"),
        }
    }
}

/// The part of an input's value that can change how the text is parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    Name(Name),
    /// The number of its items, of which a pair has two.
    List(usize),
    Other,
}

/// Gives the value for a name without its `#`.
pub struct Chosen<'a>(pub &'a dyn Fn(&[u8]) -> Option<Choice>);

impl ChoiceReader for Chosen<'_> {
    fn opcode(&self, parser: &mut Parser<'_>) -> Result<&'static Entry, Reported> {
        self.entry(parser, "Op", &CORE).or_else(|error| parser.fail_operand(Operand::RAW, error))
    }

    fn operand(&self, parser: &mut Parser<'_>, operand: &'static Operand) -> Result<bool, OperandError> {
        let name = self.current_name(parser);
        let may_end = operand.quantifier != Quantifier::One && !matches!(operand.kind, Kind::Raw);
        if may_end && name.is_some_and(|name| name.rust_type == "Op") {
            return Err(OperandError::Ended);
        }
        match operand.kind {
            Kind::Enum(table) => {
                let enumerant = self.entry(parser, table.name, table)?;
                parser.push_enumerant(operand, enumerant);
            }
            Kind::Mask(table) => {
                let mask = self.mask(parser, table)?;
                parser.push_mask(operand, table, mask);
            }
            Kind::Operation => self.operation(parser, operand)?,
            Kind::Extended => self.extended_instruction(parser, operand)?,
            Kind::Scope | Kind::Semantics if name.is_some() => {
                let value = match operand.kind {
                    Kind::Scope => self.entry(parser, "Scope", &kind::Scope)?.value,
                    _ => self.mask(parser, &kind::MemorySemantics)?,
                };
                parser.push_constant(operand, value);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn list(&self, parser: &mut Parser<'_>, list: Hole) -> Result<(), OperandError> {
        let length = self.length(parser, list.span)?;
        let mut expected = Some(list.operand);
        let mut taken = 0;
        while let Some(operand) = expected {
            if operand.is_repeated() {
                return parser.push_list(operand, list.span, taken);
            } else if usize::from(taken) == length {
                parser.walk.insert(std::slice::from_ref(operand));
                return Ok(());
            }
            match operand.kind {
                Kind::ResultType | Kind::Enum(_) | Kind::Mask(_) | Kind::Extended | Kind::Operation => {
                    let message = format!("a list cannot give {}", operand.description());
                    return Err(refuse(parser, list.span, Message::new(message)));
                }
                Kind::Number => _ = parser.literal_type(operand.kind)?,
                _ => {}
            }
            parser.current.has_input = true;
            parser.listing.push_hole(Hole { operand, span: list.span, awaits: Awaits::Item(taken) });
            expected = parser.walk.next_operand();
            taken += 1;
        }
        if usize::from(taken) == length { Ok(()) } else { Err(too_many(parser, list.span, taken)) }
    }

    fn ends(&self, parser: &mut Parser<'_>) -> Result<bool, Reported> {
        while parser.cursor.text() == b"#" {
            let is_empty = parser.list_name().and_then(|span| match self.length(parser, span)? {
                0 => Ok(()),
                _ => Err(too_many(parser, span, 0)),
            });
            is_empty.or_else(|error| parser.fail_operand(Operand::RAW, error))?;
            parser.cursor.advance();
        }
        Ok(parser.cursor.at_boundary()
            || self.current_name(parser).is_some_and(|name| name.rust_type == "Op"))
    }
}

impl Chosen<'_> {
    fn current_name(&self, parser: &Parser<'_>) -> Option<Name> {
        let Choice::Name(name) = self.0(parser.cursor.text().strip_prefix(b"#")?)? else { return None };
        Some(name)
    }

    fn choice(&self, parser: &mut Parser<'_>, span: Span) -> Result<Choice, OperandError> {
        let written = parser.slice(span);
        self.0(&written[1..]).ok_or_else(|| refuse(parser, span, messages::no_value(written)))
    }

    /// The length of the list at `span`, which later messages about the instruction mention.
    fn length(&self, parser: &mut Parser<'_>, span: Span) -> Result<usize, OperandError> {
        let Choice::List(length) = self.choice(parser, span)? else {
            return Err(refuse(parser, span, Message::new("this input must be a list")));
        };
        parser.current.list_length = Some(length as u32);
        Ok(length)
    }

    /// The current input, which must have this type.
    fn value(&self, parser: &mut Parser<'_>, rust_type: &str) -> Result<u32, OperandError> {
        let span = parser.cursor.span();
        let message = || Message::new(format!("this input must be a `spirv::{rust_type}`"));
        let message = match self.choice(parser, span)? {
            Choice::Name(name) if name.rust_type == rust_type => return Ok(name.value),
            Choice::Name(name) => message().label(format!("this is a `spirv::{}`", name.rust_type)),
            _ if span == parser.current.opcode => message().label("an instruction starts here"),
            _ => message(),
        };
        Err(refuse(parser, span, message))
    }

    fn entry(
        &self,
        parser: &mut Parser<'_>,
        rust_type: &str,
        table: &Table,
    ) -> Result<&'static Entry, OperandError> {
        let value = self.value(parser, rust_type)?;
        table.by_value(value).ok_or_else(|| unknown(parser, rust_type, value))
    }

    fn mask(&self, parser: &mut Parser<'_>, table: &Table) -> Result<u32, OperandError> {
        let mask = self.value(parser, table.name)?;
        match table.bits(mask).all(|bit| bit.is_some()) {
            true => Ok(mask),
            false => Err(unknown(parser, table.name, mask)),
        }
    }

    fn operation(&self, parser: &mut Parser<'_>, operand: &'static Operand) -> Result<(), OperandError> {
        let entry = self.entry(parser, "Op", &CORE)?;
        parser.push_operation(operand, entry).map_err(|_| {
            refuse(parser, parser.cursor.span(), messages::unknown_operation(&entry.name.as_bytes()[2..]))
        })
    }

    fn extended_instruction(
        &self,
        parser: &mut Parser<'_>,
        operand: &'static Operand,
    ) -> Result<(), OperandError> {
        let span = parser.cursor.span();
        let written_set = parser.current_set()?;
        let name = if let Choice::Name(name) = self.choice(parser, span)? { Some(name) } else { None };
        let Some((name, set)) = name.and_then(|name| Some((name, name.set()?))) else {
            let message = "this input must be an extended instruction, such as a `spirv::GlslStd450Op`";
            return Err(refuse(parser, span, Message::new(message)));
        };
        let entry = set.table().and_then(|table| table.by_value(name.value));
        parser.current.inner = Some(entry.ok_or_else(|| unknown(parser, name.rust_type, name.value))?);
        match written_set {
            Some(written) if written != set => return Err(refuse(parser, span, name.not_of(written))),
            Some(_) => parser.push_word(operand, name.value),
            None => parser.push_hole(operand, Awaits::Context),
        }
        set.expect_operands(parser.current.inner, &mut parser.walk);
        Ok(())
    }
}

fn refuse(parser: &mut Parser<'_>, span: Span, message: Message) -> OperandError {
    parser.log.error(Code::BAD_INPUT, span, || message);
    OperandError::Consequence
}

fn unknown(parser: &mut Parser<'_>, rust_type: &str, value: u32) -> OperandError {
    let message = format!("this input is {value:#x}, which is no `{rust_type}` that the grammar has");
    refuse(parser, parser.cursor.span(), Message::new(message))
}

fn too_many(parser: &mut Parser<'_>, list: Span, room: u8) -> OperandError {
    let name = quoted(parser.slice(list));
    let current = &parser.current;
    parser.log.error(Code::EXTRA_OPERAND, list, || {
        let message = Message::new(format!("{name} has too many items for `{}`", messages::owner(current)));
        messages::with_signature(message.label(format!("there is room for {room}")), current)
    });
    OperandError::Consequence
}
