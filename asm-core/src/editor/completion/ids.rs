//! The ids for an operand, those that fit first.
//!
//! The type rules judge only whole instructions. So the half-typed one is filled up with stand-ins, and the text is read again.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashSet;

use super::Candidate;
use crate::editor::statements::TokenStatement;
use crate::editor::{Document, Sort};
use crate::grammar::{Kind, Quantifier, Role, op};
use crate::id::Id;
use crate::infer::implicit_names;
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction, Module};
use crate::parse::{Due, due_after};
use crate::typing::{Expected, Rule, Site, Slot, Types};

/// The id at the cursor, and those that are still to be typed. No text defines them.
const WANTED: &str = "%__wanted";
const STAND_IN: &str = "%__stand_in";
/// No instruction needs more operands.
const MOST_STAND_INS: usize = 32;

/// What an operand should name.
struct WantedId {
    sorts: &'static [Sort],
    /// The type of a value, or the type itself, should meet one of these, if there are any.
    types: Vec<Expected>,
}

const SCALARS: &[Expected] =
    &[Expected::Declared(op::TypeInt), Expected::Declared(op::TypeFloat), Expected::Declared(op::TypeBool)];
const VALUES: &[Sort] = &[Sort::Value, Sort::Variable, Sort::Parameter, Sort::Constant];

impl Document {
    pub(super) fn ids_for(&self, due: &Due, word: &Range<usize>) -> Vec<Candidate> {
        let Some((start, whole)) = self.filled_up(word) else { return Vec::new() };
        whole.ranked_ids(due, start)
    }

    /// The text with the instruction at `word` made whole, and where that instruction starts.
    fn filled_up(&self, word: &Range<usize>) -> Option<(usize, Self)> {
        let statement = self.statements().before(word.start)?;
        let (start, head) = (statement.range().start, statement.up_to(word.start)?);
        let line_end =
            self.text[word.end..].find(['\n', '\r']).map_or(self.text.len(), |length| word.end + length);
        let later =
            statement.0.iter().filter(|token| token.range.start >= word.end && token.range.end <= line_end);
        let end = later.clone().next_back().map_or(word.end, |token| token.range.end);
        let mut rest =
            String::from_iter([" ", WANTED].into_iter().chain(later.flat_map(|it| [" ", self.spelling(it)])));
        let alone = self.standalone(head)?;
        for _ in 0..MOST_STAND_INS {
            let due = due_after(&[alone.as_str(), &rest].concat()).and_then(|due| due.operand);
            let Some(operand) = due.filter(|operand| operand.quantifier == Quantifier::One) else { break };
            rest.extend([
                " ",
                match operand.kind {
                    Kind::String => "\"\"",
                    Kind::Enum(table) | Kind::Mask(table) => table.entries[0].name,
                    kind if kind.is_id() => STAND_IN,
                    _ => "0",
                },
            ]);
        }
        let result = match head.entry(&self.text)?.result_word() {
            Some(_) => format!("{} = ", head.result().map_or("%__result", |result| self.spelling(result))),
            None => String::new(),
        };
        let operation = TokenStatement(head.operation()).spelling(&self.text);
        Some((
            start,
            Self::new([&self.text[..start], &result, &operation, &rest, "\n", &self.text[end..]].concat()),
        ))
    }

    fn ranked_ids(&self, due: &Due, start: usize) -> Vec<Candidate> {
        let (reading, sorts) = (self.reading(), self.sorts());
        let (module, types) = (&reading.module, Types::of(&reading.module));
        let (instruction, cursor) = (self.instruction_at(start), self.id_named(WANTED));
        let operand = instruction.and_then(|it| it.used_ids().find(|operand| Some(operand.id) == cursor));
        let wanted = wanted_by(due, instruction.zip(operand), &types);

        let functions = Vec::from_iter(
            self.symbols().into_iter().filter(|it| it.sort == Sort::Function).map(|it| it.range),
        );
        let function_at = |offset: usize| {
            let started = functions[..functions.partition_point(|it| it.start <= offset)].last();
            started.filter(|it| offset < it.end)
        };
        let (mut ranked, mut seen) = (Vec::new(), HashSet::default());
        let definitions = self.statements().ids().filter(|(_, is_definition)| *is_definition);
        let mentions = definitions
            .map(|(token, _)| (token, true))
            .chain(self.statements().ids().map(|(token, _)| (token, false)));
        for (token, is_written) in mentions {
            let (name, at) = (self.spelling(token), token.range.start);
            let (Some(&sort), Some(id)) = (sorts.get(name), self.id_named(name)) else { continue };
            let is_local = is_written
                && (matches!(sort, Sort::Value | Sort::Parameter | Sort::Label)
                    || module.first_definition(id).is_some_and(Instruction::is_function_variable));
            let home = function_at(at).filter(|_| is_local);
            let is_out_of_reach = home.zip(function_at(start)).is_some_and(|(home, here)| home != here);
            if !seen.insert(name) || is_out_of_reach || at == start {
                continue;
            }
            let type_id = if sort == Sort::Type { Some(module.survivor(id)) } else { self.type_of(id) };
            let has_sort = wanted.sorts.contains(&sort);
            let has_type =
                wanted.types.is_empty() || wanted.types.iter().any(|&it| fits(it, type_id, &types));
            let is_later = home.is_some() && at > start && sort != Sort::Label;
            let detail =
                Vec::from_iter(self.summary(id).into_iter().chain(self.value(module.survivor(id), 1)))
                    .join(" = ");
            // The nearest local value is the likeliest.
            let rank = (
                Reverse((has_sort && has_type, has_sort, !is_later, home.is_some())),
                home.map(|_| at.abs_diff(start)),
            );
            ranked.push((rank, Candidate { text: name.into(), sort, detail }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut candidates = Vec::from_iter(ranked.into_iter().map(|(_, candidate)| candidate));
        if reading.is_inferred {
            let (types, built_ins) = implicit_names();
            let (names, sort) =
                if wanted.sorts == [Sort::Type] { (types, Sort::Type) } else { (built_ins, Sort::Variable) };
            let names =
                names.into_iter().map(|name| format!("%{name}")).filter(|name| !seen.contains(name.as_str()));
            candidates.extend(
                names.filter(|_| wanted.sorts.contains(&sort)).map(|name| Candidate::plain(name, sort)),
            );
        }
        candidates
    }
}

/// A type that the rules do not know passes them all, but is no likely choice. Nor are those that have no values.
fn fits(expected: Expected, type_id: Option<Id>, types: &Types<'_>) -> bool {
    let declaration = type_id.and_then(|id| types.module.definition(id)).map(Instruction::opcode);
    match expected {
        Expected::Any => !matches!(declaration, Some(op::TypeVoid | op::TypeFunction)),
        _ => type_id.is_some_and(|id| types.get(id).is_some() && expected.admits(id, types)),
    }
}

fn wanted_by<'m>(due: &Due, place: Option<(Instruction<'m>, IdOperand)>, types: &'m Types<'m>) -> WantedId {
    let with = |sorts, types: &[Expected]| WantedId { sorts, types: types.into() };
    let only = |sorts| WantedId { sorts, types: Vec::new() };
    let (kind, name) = due.operand.map(|operand| (operand.kind, operand.name)).unzip();
    let is_result_type = matches!(kind, Some(Kind::ResultType));
    match due.opcode.opcode() {
        _ if matches!(kind, Some(Kind::Scope | Kind::Semantics)) => {
            return with(&[Sort::Constant], &[Expected::INT32]);
        }
        _ if due.is_set() => return only(&[Sort::Import]),
        op::Function if is_result_type => return only(&[Sort::Type]),
        op::TypeFunction if name == Some("Return Type") => return only(&[Sort::Type]),
        op::TypeVector => return with(&[Sort::Type], SCALARS),
        op::TypeMatrix => return with(&[Sort::Type], &[Expected::Declared(op::TypeVector)]),
        op::Constant | op::SpecConstant => return with(&[Sort::Type], &SCALARS[..2]),
        _ if name == Some("Composite") => return with(VALUES, &[Expected::Composite]),
        _ => {}
    }
    let Some((instruction, operand)) = place else {
        return with(if is_result_type { &[Sort::Type] } else { VALUES }, &[Expected::Any]);
    };
    let is = |role: Option<IdOperand>| role == Some(operand);
    let by_rule = Rule::of(instruction).and_then(|rule| {
        let site = Site::new(types, instruction, rule);
        let slot = site.operands().find(|&(_, it)| it == operand).map(|(slot, _)| slot);
        site.implied(slot.or(is_result_type.then_some(Slot::Result))?).ok()
    });
    let expected = parameter_type(types.module, instruction, operand).map(Expected::Type).or(by_rule);
    let typed = |sorts| with(sorts, &[expected.unwrap_or(Expected::Any)]);
    let is_length = matches!(instruction.result().and_then(|it| types.module.as_type(it)), Some(Type::Array { length, .. }) if length == operand.id);
    match instruction.opcode() {
        _ if is_result_type => typed(&[Sort::Type]),
        _ if instruction.labels().any(|it| it == operand)
            || instruction.incoming().any(|it| is(it.parent)) =>
        {
            only(&[Sort::Label])
        }
        _ if is(instruction.callee())
            || is(instruction.entry_function())
            || is(instruction.mode_function()) =>
        {
            only(&[Sort::Function])
        }
        _ if is(instruction.function_type()) => with(&[Sort::Type], &[Expected::Declared(op::TypeFunction)]),
        _ if is_length => with(&[Sort::Constant], &[Expected::INTEGER]),
        op::MemberName | op::MemberDecorate => with(&[Sort::Type], &[Expected::Declared(op::TypeStruct)]),
        op::EntryPoint => only(&[Sort::Variable]),
        op::Line | op::Source => only(&[Sort::String]),
        _ if is(instruction.target()) => only(&[Sort::Variable, Sort::Type, Sort::Function]),
        _ if instruction.has_role(Role::Type) => with(&[Sort::Type], &[Expected::Any]),
        _ if instruction.is_constant() => typed(&[Sort::Constant]),
        _ => typed(VALUES),
    }
}

/// The rules say nothing of a call that lacks some of its arguments.
fn parameter_type(module: &Module, call: Instruction<'_>, argument: IdOperand) -> Option<Id> {
    let function_type = module.definition(call.callee()?.id)?.function_type()?.id;
    // The callee stands where the function's type has the return type.
    let position = call.id_arguments().position(|it| it == argument).filter(|&position| position > 0)?;
    module.type_part(function_type, position)
}
