//! Completes an id operand, with the ids that fit it ranked first.
//!
//! The type rules apply only to complete instructions, so the half-typed one is padded with stand-ins and the text is parsed again.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashSet;

use super::Candidate;
use crate::editor::statements::TokenStatement;
use crate::editor::{Document, SymbolClass as Class};
use spirv_asm_core::grammar::{Kind, Quantifier, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::{CursorContext, context_after};
use spirv_asm_ir::{Expected, IdOperand, Instruction, Module, Rule, Site, Slot, Type, Types};
use spirv_asm_passes::infer::implicit_names;

/// Stand-ins for the id at the cursor and for the ids after it. No text defines them.
const WANTED: &str = "%__wanted";
const STAND_IN: &str = "%__stand_in";
/// No instruction has more required operands than this.
const MOST_STAND_INS: usize = 32;

/// What an operand should name.
struct Wanted {
    classes: &'static [Class],
    /// The value's type, or the id itself if it is a type, should satisfy one of these. Empty allows any.
    types: Vec<Expected>,
}

const SCALARS: &[Expected] =
    &[Expected::Declared(op::TypeInt), Expected::Declared(op::TypeFloat), Expected::Declared(op::TypeBool)];
const VALUES: &[Class] = &[Class::Value, Class::Variable, Class::Parameter, Class::Constant];

impl Document {
    pub(super) fn ids_for(&self, context: &CursorContext, word: &Range<usize>) -> Vec<Candidate> {
        let Some((start, whole)) = self.with_complete_instruction(word) else { return Vec::new() };
        whole.ranked_ids(context, start)
    }

    /// The start of the instruction at `word`, and a copy of the document in which that instruction is complete.
    fn with_complete_instruction(&self, word: &Range<usize>) -> Option<(usize, Self)> {
        let statement = self.statements().before(word.start)?;
        let start = statement.range().start;
        let head = statement.up_to(word.start)?;
        let line_end =
            self.text[word.end..].find(['\n', '\r']).map_or(self.text.len(), |length| word.end + length);
        let later =
            statement.0.iter().filter(|token| token.range.start >= word.end && token.range.end <= line_end);
        let end = later.clone().next_back().map_or(word.end, |token| token.range.end);
        let mut rest = format!(" {WANTED}");
        rest.extend(later.flat_map(|token| [" ", self.spelling(token)]));
        let alone = self.standalone(head)?;
        for _ in 0..MOST_STAND_INS {
            let next = context_after(&[alone.as_str(), &rest].concat()).and_then(|context| context.operand);
            let Some(operand) = next.filter(|operand| operand.quantifier == Quantifier::One) else { break };
            let stand_in = match operand.kind {
                Kind::String => "\"\"",
                Kind::Enum(table) | Kind::Mask(table) => table.entries[0].name,
                kind if kind.is_id() => STAND_IN,
                _ => "0",
            };
            rest.extend([" ", stand_in]);
        }
        let result = match head.entry(&self.text)?.result_word() {
            Some(_) => format!("{} = ", head.result().map_or("%__result", |result| self.spelling(result))),
            None => String::new(),
        };
        let operation = TokenStatement(head.operation()).spelling(&self.text);
        let text = [&self.text[..start], &result, &operation, &rest, "\n", &self.text[end..]].concat();
        Some((start, self.with_text(text)))
    }

    fn ranked_ids(&self, context: &CursorContext, start: usize) -> Vec<Candidate> {
        let inferred = self.inferred();
        let classes = self.classes();
        let module = &inferred.module;
        let types = Types::of(&inferred.module);
        let instruction = self.instruction_at(start);
        let cursor = self.id_named(WANTED);
        let operand = instruction.and_then(|user| user.used_ids().find(|operand| Some(operand.id) == cursor));
        let wanted = wanted_by(context, instruction.zip(operand), &types);

        let mut functions = self.symbols();
        functions.retain(|symbol| symbol.class == Class::Function);
        let function_at = |offset: usize| {
            let started = functions.partition_point(|function| function.range.start <= offset);
            functions[..started].last().map(|function| &function.range).filter(|range| offset < range.end)
        };
        let mut ranked = Vec::new();
        let mut seen = HashSet::default();
        // Definitions come first, so a name is first seen at a use only if inference defines it.
        let definitions = self.statements().ids().filter(|(_, is_definition)| *is_definition);
        let uses = self.statements().ids().map(|(token, _)| (token, false));
        let mentions = definitions
            .chain(uses)
            .map(|(token, is_written)| (self.spelling(token), token.range.start, is_written));
        let included = self.included_names().map(|name| (name, self.text.len(), false));
        for (name, at, is_written) in mentions.chain(included) {
            let (Some(&class), Some(id)) = (classes.get(name), self.id_named(name)) else { continue };
            let is_local = is_written
                && (matches!(class, Class::Value | Class::Parameter | Class::Label)
                    || module.first_definition(id).is_some_and(Instruction::is_function_variable));
            let function = function_at(at).filter(|_| is_local);
            let is_out_of_reach = function.zip(function_at(start)).is_some_and(|(own, here)| own != here);
            if !seen.insert(name) || is_out_of_reach || at == start {
                continue;
            }
            let type_id =
                if class == Class::Type { Some(module.representative(id)) } else { self.type_of(id) };
            let has_class = wanted.classes.contains(&class);
            let has_type = wanted.types.is_empty()
                || wanted.types.iter().any(|&expected| fits(expected, type_id, &types));
            let is_later = function.is_some() && at > start && class != Class::Label;
            let value = self.value(module.representative(id), 1);
            let detail = Vec::from_iter(self.summary(id).into_iter().chain(value)).join(" = ");
            let fit = (has_class && has_type, has_class, !is_later, function.is_some());
            // Among equal fits, the nearest local value is the likeliest.
            let rank = (Reverse(fit), function.map(|_| at.abs_diff(start)));
            ranked.push((rank, Candidate { text: name.into(), class, detail }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut candidates = Vec::from_iter(ranked.into_iter().map(|(_, candidate)| candidate));
        if inferred.is_inferred {
            let (types, built_ins) = implicit_names();
            let wants_type = wanted.classes == [Class::Type];
            let (names, class) = if wants_type { (types, Class::Type) } else { (built_ins, Class::Variable) };
            if wanted.classes.contains(&class) {
                let names = names.into_iter().map(|name| format!("%{name}"));
                let unused = names.filter(|name| !seen.contains(name.as_str()));
                candidates.extend(unused.map(|name| Candidate::plain(name, class)));
            }
        }
        candidates
    }
}

/// Whether a type is a likely choice. An unknown type is not, though it passes every rule, and neither is one without values.
fn fits(expected: Expected, type_id: Option<Id>, types: &Types<'_>) -> bool {
    let declaration = type_id.and_then(|id| types.module.definition(id)).map(Instruction::opcode);
    match expected {
        Expected::Any => !matches!(declaration, Some(op::TypeVoid | op::TypeFunction)),
        _ => type_id.is_some_and(|id| types.get(id).is_some() && expected.admits(id, types)),
    }
}

fn wanted_by(context: &CursorContext, at: Option<(Instruction<'_>, IdOperand)>, types: &Types<'_>) -> Wanted {
    let with = |classes, types: &[Expected]| Wanted { classes, types: types.into() };
    let only = |classes| Wanted { classes, types: Vec::new() };
    let (kind, name) = context.operand.map(|operand| (operand.kind, operand.name)).unzip();
    let is_result_type = matches!(kind, Some(Kind::ResultType));
    match context.opcode.opcode() {
        _ if matches!(kind, Some(Kind::Scope | Kind::Semantics)) => {
            return with(&[Class::Constant], &[Expected::INT32]);
        }
        _ if context.is_set() => return only(&[Class::Import]),
        op::Function if is_result_type => return only(&[Class::Type]),
        op::TypeFunction if name == Some("Return Type") => return only(&[Class::Type]),
        op::TypeVector => return with(&[Class::Type], SCALARS),
        op::TypeMatrix => return with(&[Class::Type], &[Expected::Declared(op::TypeVector)]),
        op::Constant | op::SpecConstant => return with(&[Class::Type], &SCALARS[..2]),
        _ if name == Some("Composite") => return with(VALUES, &[Expected::Composite]),
        _ => {}
    }
    let Some((instruction, operand)) = at else {
        return with(if is_result_type { &[Class::Type] } else { VALUES }, &[Expected::Any]);
    };
    let is = |role: Option<IdOperand>| role == Some(operand);
    let by_rule = Rule::of(instruction).and_then(|rule| {
        let site = Site::new(types, instruction, rule);
        let slot = site.operands().find(|&(_, other)| other == operand).map(|(slot, _)| slot);
        site.implied(slot.or(is_result_type.then_some(Slot::Result))?).ok()
    });
    let expected = parameter_type(types.module, instruction, operand).map(Expected::Type).or(by_rule);
    let typed = |classes| with(classes, &[expected.unwrap_or(Expected::Any)]);
    let declared = instruction.result().and_then(|id| types.module.as_type(id));
    let is_length = matches!(declared, Some(Type::Array { length, .. }) if length == operand.id);
    let mut labels = instruction.labels().chain(instruction.incoming().filter_map(|edge| edge.parent));
    let functions = [instruction.callee(), instruction.entry_function(), instruction.mode_function()];
    match instruction.opcode() {
        _ if is_result_type => typed(&[Class::Type]),
        _ if labels.any(|label| label == operand) => only(&[Class::Label]),
        _ if functions.contains(&Some(operand)) => only(&[Class::Function]),
        _ if is(instruction.function_type()) => with(&[Class::Type], &[Expected::Declared(op::TypeFunction)]),
        _ if is_length => with(&[Class::Constant], &[Expected::INTEGER]),
        op::MemberName | op::MemberDecorate => with(&[Class::Type], &[Expected::Declared(op::TypeStruct)]),
        op::EntryPoint => only(&[Class::Variable]),
        op::Line | op::Source => only(&[Class::String]),
        _ if is(instruction.target()) => only(&[Class::Variable, Class::Type, Class::Function]),
        _ if instruction.has_role(Role::Type) => with(&[Class::Type], &[Expected::Any]),
        _ if instruction.is_constant() => typed(&[Class::Constant]),
        _ => typed(VALUES),
    }
}

/// The parameter type for an argument of a call. The type rules give none while the call lacks arguments.
fn parameter_type(module: &Module, call: Instruction<'_>, argument: IdOperand) -> Option<Id> {
    let function_type = module.definition(call.callee()?.id)?.function_type()?.id;
    // Position 0 is the callee in the call and the return type in the function type, so the rest line up.
    let position = call.id_arguments().position(|operand| operand == argument)?;
    module.type_part(function_type, position).filter(|_| position > 0)
}
