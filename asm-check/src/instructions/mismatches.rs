//! Reports wrong types. Those that one wrong definition explains become one finding.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::fixes;
use crate::Context;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Constraint, Derived, Expected, IdOperand, Rule, Site, Slot};

/// This many equal mismatches are likelier one wrong declaration than separate mistakes. For a result type that
/// follows from an operand, two are enough.
const SAME_CAUSE_FROM: usize = 3;
const REPEATS_SHOWN: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct TypeMismatch<'a> {
    pub site: Site<'a>,
    pub slot: Slot,
    pub found: Id,
    pub expected: Expected,
}

impl TypeMismatch<'_> {
    /// The operand whose type decides what is expected.
    pub fn deciding_operand(&self) -> Option<(Slot, IdOperand)> {
        let slot = self.site.rule.want(self.slot).depends_on()?;
        Some((slot, self.site.operand(slot)?))
    }

    /// Mismatches with one cause agree in this. Where another instruction would fit, each has its own fix.
    fn signature(&self) -> (Id, Expected, Option<&'static str>) {
        (self.found, self.expected, fixes::sibling(self.site).map(|entry| entry.name))
    }

    /// The values whose definitions may be what is wrong.
    fn suspects(&self) -> impl Iterator<Item = Id> {
        let operands = [Some(self.slot), self.deciding_operand().map(|(slot, _)| slot)].into_iter().flatten();
        operands.filter(|&slot| slot != Slot::Result).filter_map(|slot| Some(self.site.operand(slot)?.id))
    }
}

pub(super) struct Mismatches<'a> {
    pub cx: &'a Context<'a>,
    pub all: Vec<TypeMismatch<'a>>,
}

impl<'a> Mismatches<'a> {
    pub fn push(&mut self, mismatch: TypeMismatch<'a>) {
        self.cx.mark_unsound(mismatch.site.instruction);
        self.all.push(mismatch);
    }

    pub fn report(self) {
        let cx = self.cx;
        for group in self.by_cause() {
            let first = self.all[group[0]];
            let Some(operand) = first.site.operand(first.slot) else { continue };
            let repeats = &group[1..];
            let fix = LazyCell::new(|| fixes::find(cx, first));
            cx.report(Check::TypeMismatch, operand.place, &|| {
                let mut message = explain(cx, first, operand);
                if let Some(fix) = &*fix {
                    message = fix.offer(cx, first, message);
                }
                for repeat in repeats.iter().take(REPEATS_SHOWN).map(|&at| self.all[at]) {
                    let Some(operand) = repeat.site.operand(repeat.slot) else { continue };
                    let label = match (repeat.found, repeat.expected) == (first.found, first.expected) {
                        true => "the same mismatch".into(),
                        false => format!("expected {} here", cx.source.describe_expected(repeat.expected)),
                    };
                    message = cx.show(message, operand.place, &label);
                }
                match repeats.len().saturating_sub(REPEATS_SHOWN) {
                    0 => message,
                    more => message.note(format!("it comes {more} more times")),
                }
            });
        }
    }

    /// Positions in `all`, with the earliest of each group first.
    fn by_cause(&self) -> Vec<Vec<usize>> {
        let has_correct_use = LazyCell::new(|| self.values_used_correctly());
        let mut counts = HashMap::<_, usize>::default();
        let signatures = collect_vec(self.all.iter().map(TypeMismatch::signature));
        for &signature in &signatures {
            *counts.entry(signature).or_default() += 1;
        }
        let mut group_of_value = HashMap::default();
        let mut group_of_types = HashMap::default();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (position, mismatch) in self.all.iter().enumerate() {
            let types = signatures[position];
            let suspects = collect_vec(mismatch.suspects().filter(|&value| !has_correct_use[value]));
            let earlier =
                suspects.iter().find_map(|value| group_of_value.get(value)).or(group_of_types.get(&types));
            let group = earlier.copied().unwrap_or(groups.len());
            if group == groups.len() {
                groups.push(Vec::new());
            }
            groups[group].push(position);
            for value in suspects {
                group_of_value.entry(value).or_insert(group);
            }
            let is_derived = mismatch.slot == Slot::Result && mismatch.deciding_operand().is_some();
            if is_derived || counts.get(&types) >= Some(&SAME_CAUSE_FROM) {
                group_of_types.entry(types).or_insert(group);
            }
        }
        groups
    }

    /// Whether each value is an operand of an instruction that has a rule and satisfies it.
    fn values_used_correctly(&self) -> DenseMap<Id, bool> {
        let cx = self.cx;
        let mut is_used_correctly = DenseMap::filled(cx.module.id_count(), false);
        for user in cx.module.instructions().filter(|&user| cx.is_sound(user) && Rule::of(user).is_some()) {
            for operand in user.id_arguments() {
                is_used_correctly[operand.id] = true;
            }
        }
        is_used_correctly
    }
}

fn explain(cx: &Context<'_>, mismatch: TypeMismatch<'_>, operand: IdOperand) -> Message {
    let TypeMismatch { site, slot, found, expected } = mismatch;
    let name = site.instruction.own_name();
    let mut expected_text = cx.source.describe_expected(expected);
    let mut found_text = cx.describe(found);
    if let Expected::Type(expected) = expected
        && expected_text == found_text
    {
        expected_text = cx.name(expected);
        found_text = cx.name(found);
    }
    let text = match slot {
        Slot::Result if cx.source.quote(operand.place) == "`_`" => {
            format!("`{name}` gives {expected_text} here, but its operands would make that {found_text}")
        }
        Slot::Result => format!("`{name}` gives {expected_text} here, but its result type is {found_text}"),
        Slot::Operand(_) => {
            format!("`{name}` takes {expected_text} here, but {} is {found_text}", cx.name(operand.id))
        }
    };
    let message = cx.show_definition(Message::new(text), operand.id);
    show_deciding_operand(cx, mismatch, message.label(format!("expected {expected_text}")))
}

fn show_deciding_operand(cx: &Context<'_>, mismatch: TypeMismatch<'_>, message: Message) -> Message {
    match (mismatch.site.rule.want(mismatch.slot), mismatch.deciding_operand()) {
        (Constraint::Derived(Derived::Returned), _) => {
            let function = cx.module.function_around(mismatch.site.instruction);
            let Some(returned) = function.and_then(|function| function.result_type()) else { return message };
            cx.show(message, returned.place, "the function returns this")
        }
        (_, Some((Slot::Result, result_type))) if cx.source.is_blank(result_type.id) => message,
        (_, Some((Slot::Result, result_type))) => {
            let label = format!("because the result is {}", cx.describe(result_type.id));
            cx.show(message, result_type.place, &label)
        }
        (_, Some((_, other))) => cx.show_definition(message, other.id),
        (_, None) => message,
    }
}
