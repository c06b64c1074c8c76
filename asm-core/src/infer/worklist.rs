//! Settles the `_` and the numbers of each instruction once the types of its operands are known, in linear time.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::constants::{NoType, declare_constant, type_of_number};
use super::result_types::{known_site, result_type, site_of};
use super::{Declarer, Text, messages};
use crate::check::Target;
use crate::diagnostic::Log;
use crate::grammar::op;
use crate::id::Id;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::{Handle, IdOperand, Instruction, Module};
use crate::typing::{Expected, Meaning, Slot, TypeTable, Types};

/// `outside` has the types of values that the module does not define.
pub(super) fn infer(
    declarer: &mut Declarer<'_>,
    text: Text<'_>,
    outside: &[(Id, Id)],
    target: Target,
    log: &mut Log,
) {
    let module = &*declarer.module;
    let is_pending = |it: &Instruction<'_>| {
        let has_signature = it.opcode() == op::Function
            || it.opcode() == op::FunctionParameter
                && module.function_around(*it).is_some()
                && module.outline().block_of(it.handle).is_none();
        !has_signature && it.ids().any(|it| text.is_blank(it.id) || text.is_number(it.id))
    };
    let pending = Vec::from_iter(module.instructions().filter(is_pending).map(|it| it.handle));
    if pending.is_empty() {
        return;
    }
    let types = written_types(module, text, outside);
    let mut is_awaited = DenseMap::filled(module.id_count(), false);
    module
        .each(&pending)
        .filter_map(Instruction::result)
        .for_each(|id| is_awaited[id] = types.of_value(id).is_none());
    let waits = module.each(&pending).flat_map(|it| it.id_arguments().map(move |used| (used.id, it.handle)));
    let waits = Vec::from_iter(waits.filter(|&(id, _)| is_awaited[id]));
    let mut unknown_operands = DenseMap::filled(module.handle_count(), 0);
    waits.iter().for_each(|&(_, handle)| unknown_operands[handle] += 1);

    let mut worklist = Worklist {
        waiting: DenseLists::new(module.id_count(), &waits),
        ready: module
            .each(&pending)
            .filter(|it| unknown_operands[it.handle] == 0 || it.opcode() == op::Phi)
            .map(|it| it.handle)
            .collect(),
        unknown_operands,
        is_awaited,
        woken_phis: HashSet::default(),
        table: types.suspend(),
        declarer,
        text,
        target,
    };
    let mut muted = Log::muted();
    worklist.drain(&mut muted);
    // Those that are left wait for each other, around a loop. The operands that are known may be enough for one.
    for &handle in &pending {
        worklist.settle_result(handle);
        worklist.drain(&mut muted);
    }
    for handle in pending {
        // The store of a variable's initializer would repeat the variable's error.
        let instruction = worklist.declarer.module.get(handle);
        let stores_initializer = instruction.opcode() == op::Store && instruction.origin().is_implied();
        worklist.settle(handle, if stores_initializer { &mut muted } else { log });
    }
}

/// A value that is assigned several times has the type that any of its assignments gives it.
fn written_types<'m>(module: &'m Module, text: Text<'_>, outside: &[(Id, Id)]) -> Types<'m> {
    let types = Types::of(module);
    let typed = || {
        module
            .instructions()
            .filter(|it| it.opcode() != op::Function)
            .filter_map(|it| Some((it.result()?, it.result_type()?.id)))
    };
    typed().filter(|&(_, type_id)| text.is_blank(type_id)).for_each(|(value, _)| types.forget(value));
    for (value, type_id) in typed().chain(outside.iter().copied()) {
        if types.meaning(value) == Meaning::Unknown && !text.is_blank(type_id) {
            types.assume(value, type_id);
        }
    }
    types
}

struct Worklist<'a, 'm> {
    declarer: &'a mut Declarer<'m>,
    text: Text<'a>,
    target: Target,
    table: TypeTable,
    /// For the ids that the module had at the start, whether instructions wait for its type, and which.
    is_awaited: DenseMap<Id, bool>,
    waiting: DenseLists<Id, Handle>,
    unknown_operands: DenseMap<Handle, u32>,
    ready: VecDeque<Handle>,
    woken_phis: HashSet<Handle>,
}

impl Worklist<'_, '_> {
    fn drain(&mut self, log: &mut Log) {
        while let Some(handle) = self.ready.pop_front() {
            match self.unknown_operands[handle] {
                0 => self.settle(handle, log),
                _ => _ = self.settle_result(handle),
            }
        }
    }

    fn with_types<T>(&mut self, ask: impl FnOnce(&Types<'_>) -> T) -> T {
        let types = Types::resume(self.declarer.module, std::mem::take(&mut self.table));
        let answer = ask(&types);
        self.table = types.suspend();
        answer
    }

    fn blank(&self, handle: Handle) -> Option<IdOperand> {
        self.declarer.module.get(handle).result_type().filter(|it| self.text.is_blank(it.id))
    }

    /// Numbers such as indices decide the result, and the result decides others.
    fn settle(&mut self, handle: Handle, log: &mut Log) {
        let has_all_operands = self.unknown_operands[handle] == 0;
        if self.blank(handle).is_some() {
            let are_numbers_sound = !has_all_operands || self.settle_numbers(handle, log);
            if self.settle_result(handle).is_none() {
                let text = self.text;
                return self
                    .with_types(|types| messages::report_blank(types, text, handle, are_numbers_sound, log));
            }
        }
        self.settle_numbers(handle, log);
    }

    /// `None` unless it has found a type that was missing.
    fn settle_result(&mut self, handle: Handle) -> Option<()> {
        let (blank, target, text) = (self.blank(handle)?, self.target, self.text);
        let new_type = self.with_types(|types| result_type(types, types.module.get(handle), target))?;
        let type_id = self.declarer.declare_type(&new_type, text.mention(blank.id));
        (!text.is_blank(type_id)).then_some(())?;
        self.declarer.module.set_id(blank.place, type_id);
        let result = self.declarer.module.get(handle).result()?;
        if std::mem::take(&mut self.is_awaited[result]) {
            self.with_types(|types| types.assume(result, type_id));
            for &user in &self.waiting[result] {
                self.unknown_operands[user] -= 1;
                // One value is enough for a phi, whose others may depend on it.
                let is_phi = self.declarer.module.get(user).opcode() == op::Phi;
                if self.unknown_operands[user] == 0 || is_phi && self.woken_phis.insert(user) {
                    self.ready.push_back(user);
                }
            }
        }
        Some(())
    }

    /// Returns whether none has an error.
    fn settle_numbers(&mut self, handle: Handle, log: &mut Log) -> bool {
        let text = self.text;
        let numbers = self.with_types(|types| numbers_of(types, text, handle));
        let Some(&first) = numbers.first() else { return true };
        // Where another operand has a wrong type, that is the mistake, and not that a number does not fit it.
        let (fits, are_operands_sound) = self.with_types(|types| match known_site(types, text, handle) {
            Some(site) if messages::has_fitting_operand_types(&site, text) => (true, true),
            Some(site) => (site.fits(), false),
            None => (true, true),
        });
        let (mut muted, mut are_sound) = (Log::muted(), true);
        for number in numbers {
            let log = if fits { &mut *log } else { &mut muted };
            are_sound &= self.settle_number(number, are_operands_sound, log).is_some();
        }
        if !fits && !are_sound {
            let reason = NoType::Open(Expected::Any);
            self.with_types(|types| messages::report_number(types, text, first, reason, false, log));
        }
        are_sound
    }

    /// `None` after an error. While the result type is not known, a number that is tied to it may stay as it is.
    fn settle_number(
        &mut self,
        (slot, number): (Option<Slot>, IdOperand),
        are_operands_sound: bool,
        log: &mut Log,
    ) -> Option<()> {
        let (text, handle) = (self.text, number.place.instruction);
        let awaits_result = self.blank(handle).is_some();
        let (found, may_wait) = self.with_types(|types| match known_site(types, text, handle).zip(slot) {
            Some((site, slot)) => {
                let may_wait = awaits_result && site.are_tied(slot, Slot::Result);
                (type_of_number(&site, slot, text.at(text.mention(number.id)), !may_wait), may_wait)
            }
            None => (Err(NoType::Open(Expected::Any)), awaits_result),
        });
        match found {
            Ok(constant_type) => {
                let constant = declare_constant(self.declarer, text, number.id, &constant_type, log)?;
                self.declarer.module.set_id(number.place, constant);
            }
            Err(_) if may_wait => {}
            Err(reason) => {
                self.with_types(|types| {
                    messages::report_number(types, text, (slot, number), reason, are_operands_sound, log)
                });
                return None;
            }
        }
        Some(())
    }
}

/// Each number operand with its slot, unless no rule speaks of it.
fn numbers_of(types: &Types<'_>, text: Text<'_>, handle: Handle) -> Vec<(Option<Slot>, IdOperand)> {
    let instruction = types.module.get(handle);
    let mut slots = site_of(types, instruction, None).into_iter().flat_map(|site| site.operands()).peekable();
    let operands = instruction
        .ids()
        .map(|operand| (slots.next_if(|(_, it)| *it == operand).map(|(slot, _)| slot), operand));
    operands.filter(|(_, it)| text.is_number(it.id)).collect()
}
