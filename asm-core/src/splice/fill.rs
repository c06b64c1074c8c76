//! Fills a template's inputs in, and reads the literals that had to wait for their types.

use foldhash::HashMap;

use super::host::Host;
use super::input::Supplied;
use crate::binary::{Id, MAX_INSTRUCTION_WORDS, push_string};
use crate::decode::imported_set;
use crate::diagnostic::{Code, Log, Message, Span, quoted};
use crate::grammar::{Kind, Operand, Quantifier, Set, op};
use crate::number::{FloatFormat, NumberError, NumberType, integer_from_value};
use crate::parse::{Argument, Instruction, Listing, Slot, Value, number_mistake, too_long};
use crate::place::Identity;
use crate::template::Template;

/// A listing without holes. Its slots are the template's, then those of the ids in lists.
pub(super) struct Filled {
    pub listing: Listing,
    pub identities: Vec<Identity>,
    pub facts: Vec<Facts>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    as_number: Option<NumberType>,
    value_type: Option<Slot>,
    pub as_set: Option<Set>,
}

/// What went wrong with one operand.
type Refusal = (Code, Message);

pub(super) fn fill(
    template: &Template,
    inputs: &[(&str, Supplied)],
    host: &Host<'_>,
    log: &mut Log,
) -> Filled {
    let identities = template.ids.slots().map(Identity::Own).collect();
    let listing = Listing::with_room_for(&template.listing);
    let filled = Filled { listing, identities, facts: vec![Facts::default(); template.ids.len()] };
    let mut filler = Filler { template, inputs, host, filled, held: HashMap::default() };
    filler.hold_input_ids(log);
    if !log.has_errors() {
        filler.learn_facts(log);
    }
    if !log.has_errors() {
        template.listing.iter().for_each(|instruction| filler.instruction(instruction, log));
    }
    filler.filled
}

struct Filler<'a> {
    template: &'a Template,
    inputs: &'a [(&'a str, Supplied)],
    host: &'a Host<'a>,
    filled: Filled,
    /// One slot for each id that came in, under however many names.
    held: HashMap<Id, Slot>,
}

impl<'a> Filler<'a> {
    fn text(&self, span: Span) -> &'a [u8] {
        &self.template.text()[span.range()]
    }

    fn input(&self, span: Span) -> Result<&'a Supplied, Refusal> {
        let name = self.text(span);
        let found = self.inputs.iter().find(|(given, _)| given.as_bytes() == &name[1..]);
        found.map(|(_, value)| value).ok_or_else(|| {
            (Code::BAD_INPUT, Message::new(format!("no value was given for {}", quoted(name))))
        })
    }

    fn hold_input_ids(&mut self, log: &mut Log) {
        for slot in self.template.ids.slots() {
            let span = self.template.ids[slot].mention;
            if self.text(span).starts_with(b"#") {
                match self.input(span).and_then(as_id) {
                    Ok(id) => {
                        self.filled.identities[slot.index()] = Identity::Held(id);
                        self.held.entry(id).or_insert(slot);
                    }
                    Err((code, message)) => log.error(code, span, || message),
                }
            }
        }
    }

    /// The one slot that stands for the same id as `slot`.
    fn canonical(&self, slot: Slot) -> Slot {
        match self.filled.identities[slot.index()] {
            Identity::Held(id) => self.held[&id],
            Identity::Own(_) => slot,
        }
    }

    /// Types and imports may follow the instructions that depend on them, so they are filled in once beforehand.
    fn learn_facts(&mut self, log: &mut Log) {
        for instruction in self.template.listing.iter() {
            let Some(result) = instruction.result().map(|slot| self.canonical(slot)) else { continue };
            let opcode = instruction.opcode();
            self.filled.facts[result.index()] =
                if matches!(opcode, op::TypeInt | op::TypeFloat | op::ExtInstImport) {
                    self.instruction(instruction, log);
                    let words = &self.filled.listing.words;
                    let as_set = (opcode == op::ExtInstImport).then(|| imported_set(words));
                    let facts = Facts {
                        as_number: NumberType::declared_by(opcode, &words[2..]),
                        as_set,
                        value_type: None,
                    };
                    self.filled.listing.clear();
                    facts
                } else {
                    let value_type = instruction.id_at(1).map(|slot| self.canonical(slot));
                    Facts { value_type: value_type.filter(|&slot| slot != result), ..Facts::default() }
                };
        }
    }

    fn instruction(&mut self, instruction: Instruction<'_>, log: &mut Log) {
        self.filled.listing.open(
            instruction.words[0],
            instruction.statement.span,
            instruction.statement.form,
        );
        if let Some(set) = instruction
            .id_at(3)
            .filter(|_| instruction.opcode().is_extended())
            .map(|slot| self.canonical(slot))
            && let Identity::Held(id) = self.filled.identities[set.index()]
        {
            let as_set = &mut self.filled.facts[set.index()].as_set;
            *as_set = as_set.or_else(|| self.host.set(id));
        }
        for (argument, words) in instruction.operands() {
            if let Err((code, message)) = self.argument(instruction, argument, words) {
                log.error(code, argument.span, || message);
                break;
            }
        }
        let count = self.filled.listing.close();
        if let Some(entry) = instruction.entry().filter(|_| count > MAX_INSTRUCTION_WORDS) {
            log.error(Code::LIMIT, instruction.statement.span, || too_long(entry, count));
        }
    }

    fn argument(
        &mut self,
        instruction: Instruction<'_>,
        argument: &Argument,
        words: &[u32],
    ) -> Result<(), Refusal> {
        let Argument { operand, span, value, .. } = *argument;
        match value {
            Value::Settled => self.filled.listing.push(operand, span, value, words),
            Value::Id(slot) => self.filled.listing.push(operand, span, Value::Id(self.canonical(slot)), &[0]),
            Value::Input(_) => self.supplied(instruction, operand, span, self.input(span)?)?,
            Value::List => self.list(instruction, operand, span)?,
            Value::Late if matches!(operand.kind, Kind::Extended) => {
                let number = self.extended_number(instruction, self.text(span))?;
                self.filled.listing.push(operand, span, Value::Settled, &[number]);
            }
            Value::Late => {
                let (number_type, text) = (self.literal_type(instruction, operand.kind)?, self.text(span));
                let bits =
                    number_type.parse(text).map_err(|error| refused_number(number_type, error, text))?;
                self.push_number(operand, span, number_type, bits);
            }
        }
        Ok(())
    }

    fn list(
        &mut self,
        instruction: Instruction<'_>,
        first: &'static Operand,
        span: Span,
    ) -> Result<(), Refusal> {
        let Supplied::List(items) = self.input(span)? else { return Err(wrong_input("a list")) };
        let flat = items.iter().flat_map(|item| {
            if let Supplied::List(pair) = item { &pair[..] } else { std::slice::from_ref(item) }
        });
        let second = (first.quantifier == Quantifier::Pairs).then(|| second_of_pair(instruction));
        if second.is_some() && !flat.clone().count().is_multiple_of(2) {
            return Err(wrong_input("whole pairs"));
        }
        let operands = [first].into_iter().chain(second).cycle();
        flat.zip(operands).try_for_each(|(item, operand)| self.supplied(instruction, operand, span, item))
    }

    fn supplied(
        &mut self,
        instruction: Instruction<'_>,
        operand: &'static Operand,
        span: Span,
        value: &Supplied,
    ) -> Result<(), Refusal> {
        if operand.kind.is_id() {
            let id = as_id(value)?;
            let Filled { identities, facts, listing } = &mut self.filled;
            let slot = *self.held.entry(id).or_insert_with(|| {
                identities.push(Identity::Held(id));
                facts.push(Facts::default());
                Slot(facts.len() as u32 - 1)
            });
            listing.push(operand, span, Value::Id(slot), &[0]);
        } else if matches!(operand.kind, Kind::String) {
            let Supplied::Text(text) = value else { return Err(wrong_input("a string")) };
            if text.contains('\0') {
                return Err(wrong_input("a string without a NUL character, which would end it"));
            }
            self.filled.listing.push(operand, span, Value::Settled, &[]);
            push_string(&mut self.filled.listing.words, text.as_bytes());
        } else {
            let number_type = self.literal_type(instruction, operand.kind)?;
            self.push_number(operand, span, number_type, bits_of(value, number_type)?);
        }
        Ok(())
    }

    fn push_number(&mut self, operand: &'static Operand, span: Span, number_type: NumberType, bits: u64) {
        self.filled.listing.push(operand, span, Value::Settled, &[]);
        number_type.push(bits, &mut self.filled.listing.words);
    }

    fn literal_type(&self, instruction: Instruction<'_>, kind: Kind) -> Result<NumberType, Refusal> {
        let of_type = |slot: Slot| match self.filled.identities[slot.index()] {
            Identity::Held(id) => {
                self.filled.facts[slot.index()].as_number.or_else(|| self.host.number_type(id))
            }
            Identity::Own(_) => self.filled.facts[slot.index()].as_number,
        };
        let of_value = |slot: Slot| match (
            self.filled.facts[slot.index()].value_type,
            self.filled.identities[slot.index()],
        ) {
            (None, Identity::Held(id)) => self.host.number_type(self.host.type_of_value(id)?),
            (value_type, _) => of_type(value_type?),
        };
        let first = instruction.id_at(1).map(|slot| self.canonical(slot));
        let (found, problem) = match kind {
            Kind::Number => (
                first.and_then(of_type),
                "the type of this constant is not an integer or float type of the module",
            ),
            Kind::Case => (
                first.and_then(of_value).filter(|it| matches!(it, NumberType::Integer { .. })),
                "the selector is not an integer of the selected function or of the module",
            ),
            Kind::Float => return Ok(NumberType::F32),
            _ => return Ok(NumberType::U32),
        };
        found.ok_or_else(|| (Code::LITERAL_TYPE, Message::new(problem)))
    }

    /// The parser read the operands by the first set that has the name, so the real set must agree with that one.
    fn extended_number(&self, instruction: Instruction<'_>, name: &[u8]) -> Result<u32, Refusal> {
        let set =
            instruction.id_at(3).and_then(|slot| self.filled.facts[self.canonical(slot).index()].as_set);
        let set = set.ok_or_else(|| {
            (Code::MISSING_IMPORT, Message::new("the set of this instruction is not an import of the module"))
        })?;
        let assumed = Set::listed().find_map(|(set, _)| set.by_name(name));
        let shape = |entry: &'static crate::grammar::Entry| {
            entry.operands.iter().map(|it| (std::mem::discriminant(&it.kind), it.quantifier))
        };
        match (set.by_name(name), assumed) {
            (Some(real), Some(assumed)) if shape(real).eq(shape(assumed)) => Ok(real.value),
            (Some(_), _) => Err((
                Code::MISSING_IMPORT,
                Message::new(format!("{} has other operands in other sets", quoted(name)))
                    .help("write the `OpExtInstImport` in the fragment; it merges with the module's"),
            )),
            (None, _) => Err((Code::UNKNOWN_NAME, crate::parse::unknown_extended(set, name))),
        }
    }
}

/// Only `OpGroupMemberDecorate` has pairs that do not end in an id.
fn second_of_pair(instruction: Instruction<'_>) -> &'static Operand {
    let is_in_core =
        |operands: &&[Operand]| matches!(operands, [.., Operand { quantifier: Quantifier::Pairs, .. }, _]);
    instruction
        .entry()
        .map(|entry| entry.operands)
        .filter(is_in_core)
        .and_then(<[_]>::last)
        .unwrap_or(&Operand::ANY_IDS[0])
}

fn wrong_input(wanted: &str) -> Refusal {
    (Code::BAD_INPUT, Message::new(format!("this input must be {wanted}")))
}

fn as_id(value: &Supplied) -> Result<Id, Refusal> {
    match *value {
        Supplied::Integer(id @ 1..=0xffff_ffff) => Ok(Id(id as u32)),
        _ => Err(wrong_input("an id, from 1 to 4294967295")),
    }
}

fn refused_number(number_type: NumberType, error: NumberError, text: &[u8]) -> Refusal {
    let code = if error == NumberError::OutOfRange { Code::OUT_OF_RANGE } else { Code::BAD_NUMBER };
    (code, number_mistake(number_type, error, text))
}

fn bits_of(value: &Supplied, number_type: NumberType) -> Result<u64, Refusal> {
    let (bits, shown): (_, &dyn std::fmt::Debug) = match (number_type, value) {
        (NumberType::Integer { width, signed }, Supplied::Integer(value)) => {
            (integer_from_value(*value, width, signed), value)
        }
        (NumberType::Float(FloatFormat::F32), Supplied::Single(value)) => return Ok(value.to_bits().into()),
        (NumberType::Float(FloatFormat::F64), Supplied::Double(value)) => return Ok(value.to_bits()),
        (NumberType::Float(format), Supplied::Integer(value)) => (format.bits_of(*value as f64), value),
        (NumberType::Float(format), Supplied::Single(value)) => (format.bits_of((*value).into()), value),
        (NumberType::Float(format), Supplied::Double(value)) => (format.bits_of(*value), value),
        _ => return Err(wrong_input(&number_type.to_string())),
    };
    bits.map_err(|_| {
        (
            Code::OUT_OF_RANGE,
            Message::new(format!("this input is {shown:?}, which does not fit {number_type}")),
        )
    })
}
