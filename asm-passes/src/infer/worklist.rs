//! Settles the `_` and the numbers of each instruction once the types of its operands are known, in linear time.

use std::collections::VecDeque;
use std::mem::{replace, take};

use super::constants::{NoType, declare_constant, type_of_number};
use super::members::{self, MemberName, MemberNames, named_members};
use super::messages::{has_fitting_operand_types, report_blank, report_number};
use super::result_types::{known_site, result_type, site_of};
use super::{Text, signatures};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Log, Reported};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseLists, DenseMap, Key};
use spirv_asm_core::parse::WrittenId;
use spirv_asm_ir::{
    Builder, Expected, Handle, IdOperand, Instruction, Meaning, Module, NewType, Site, Slot, Target,
    TypeTable, Types,
};

/// What the caller knows of the module that a fragment joins.
#[derive(Default)]
pub struct Outside<'a> {
    /// The values that the fragment does not define, each with its type.
    pub values: &'a [(Id, Id)],
    pub members: &'a [MemberName],
    /// Marks the instructions that are left as they are. No other instruction may depend on one.
    pub skipped: Option<&'a DenseMap<Handle, bool>>,
    pub hooks: Option<&'a mut dyn TypeHooks>,
}

/// Settles what depends on types that the module does not declare, and that only the caller can reason about.
pub trait TypeHooks {
    /// The type for a `_` that the rules leave open, although every operand has a type.
    fn result_type(&mut self, types: &Types<'_>, handle: Handle) -> Option<NewType>;

    /// Returns whether the caller takes care of a number, whose placeholder then stays.
    fn takes_number(&mut self, site: &Site<'_>, slot: Slot, number: Id) -> bool;
}

/// Settles each `_`, each number and each member's name.
pub fn infer_types(
    builder: &mut Builder<'_>,
    text: Text<'_>,
    outside: Outside<'_>,
    target: Target,
    log: &mut Log,
) {
    for function in builder.module.outline().functions.keys() {
        signatures::infer(builder, text, function, log);
    }
    let module = &*builder.module;
    let is_pending = |instruction: &Instruction<'_>| {
        let has_signature = instruction.opcode() == op::Function
            || instruction.opcode() == op::FunctionParameter
                && module.function_around(*instruction).is_some()
                && module.outline().block_of(instruction.handle).is_none();
        let has_placeholder = instruction.ids().any(|used| text.ids.written(used.id) != WrittenId::Name)
            || instruction.has_hole() && !named_members(*instruction, text).is_empty();
        let is_resolved = || {
            // An earlier step has reported the members that it could not find in the text's own structs.
            instruction.has_role(Role::Annotation)
                && instruction.target().is_some_and(|target| {
                    module.first_definition(target.id).is_some_and(|own| !own.origin().is_implied())
                })
                && instruction.has_hole()
        };
        has_placeholder
            && !has_signature
            && !is_resolved()
            && outside
                .skipped
                .is_none_or(|skipped| skipped.values().get(instruction.handle.index()) != Some(&true))
    };
    let pending = collect_vec(module.instructions().filter(is_pending).map(|pending| pending.handle));
    if pending.is_empty() {
        return;
    }
    let types = written_types(module, text, outside.values);
    let mut is_awaited = DenseMap::filled(module.id_count(), false);
    for id in module.each(&pending).filter_map(Instruction::result) {
        is_awaited[id] = types.of_value(id).is_none();
    }
    let mut waits = Vec::new();
    let mut unknown_operands = DenseMap::filled(module.handle_count(), 0);
    let mut ready = VecDeque::new();
    for user in module.each(&pending) {
        for used in user.id_arguments().filter(|used| is_awaited[used.id]) {
            waits.push((used.id, user.handle));
            unknown_operands[user.handle] += 1;
        }
        if unknown_operands[user.handle] == 0 || user.opcode() == op::Phi {
            ready.push_back(user.handle);
        }
    }

    let mut worklist = Worklist {
        waiting: DenseLists::new(module.id_count(), &waits),
        ready,
        unknown_operands,
        is_awaited,
        is_woken: DenseMap::filled(module.handle_count(), false),
        table: types.suspend(),
        member_names: None,
        outside,
        builder,
        text,
        target,
    };
    let mut muted = Log::muted();
    worklist.drain(&mut muted);
    // The instructions that are left wait for each other, around a loop. One's known operands may be enough to settle it.
    for &handle in &pending {
        worklist.settle_result(handle);
        worklist.drain(&mut muted);
    }
    for handle in pending {
        // The store of a variable's initializer would repeat the variable's error.
        let instruction = worklist.builder.module.get(handle);
        let stores_initializer = instruction.opcode() == op::Store && instruction.origin().is_implied();
        worklist.settle(handle, if stores_initializer { &mut muted } else { log });
    }
}

/// A value that is assigned several times has the type that any of its assignments gives it.
fn written_types<'m>(module: &'m Module, text: Text<'_>, outside: &[(Id, Id)]) -> Types<'m> {
    let types = Types::of(module);
    let typed = || {
        let values = module.instructions().filter(|instruction| instruction.opcode() != op::Function);
        values.filter_map(|value| Some((value.result()?, value.result_type()?.id)))
    };
    for (value, _) in typed().filter(|&(_, type_id)| text.is_blank(type_id)) {
        types.forget(value);
    }
    for (value, type_id) in typed().chain(outside.iter().copied()) {
        if types.meaning(value) == Meaning::Unknown && !text.is_blank(type_id) {
            types.assume(value, type_id);
        }
    }
    types
}

struct Worklist<'a, 'm, 'o> {
    builder: &'a mut Builder<'m>,
    text: Text<'a>,
    target: Target,
    table: TypeTable,
    outside: Outside<'o>,
    /// Read at the first name of a member.
    member_names: Option<MemberNames>,
    /// For each id that the module had at the start: whether its type is awaited, and the instructions that wait.
    is_awaited: DenseMap<Id, bool>,
    waiting: DenseLists<Id, Handle>,
    unknown_operands: DenseMap<Handle, u32>,
    ready: VecDeque<Handle>,
    is_woken: DenseMap<Handle, bool>,
}

impl Worklist<'_, '_, '_> {
    fn drain(&mut self, log: &mut Log) {
        while let Some(handle) = self.ready.pop_front() {
            match self.unknown_operands[handle] {
                0 => self.settle(handle, log),
                _ => _ = self.settle_result(handle),
            }
        }
    }

    fn with_types<T>(&mut self, ask: impl FnOnce(&Types<'_>) -> T) -> T {
        let types = Types::resume(self.builder.module, take(&mut self.table));
        let answer = ask(&types);
        self.table = types.suspend();
        answer
    }

    fn blank(&self, handle: Handle) -> Option<IdOperand> {
        self.builder.module.get(handle).result_type().filter(|operand| self.text.is_blank(operand.id))
    }

    /// Numbers are settled twice: some, such as indices, decide the result type, and that decides the others.
    fn settle(&mut self, handle: Handle, log: &mut Log) {
        let text = self.text;
        let has_all_operands = self.unknown_operands[handle] == 0;
        if self.settle_members(handle, log).is_err() {
            return;
        }
        if self.blank(handle).is_some() {
            let are_numbers_sound = !has_all_operands || self.settle_numbers(handle, log);
            if !self.settle_result(handle) {
                self.with_types(|types| report_blank(types, text, handle, are_numbers_sound, log));
                return;
            }
        }
        self.settle_numbers(handle, log);
    }

    /// As [`Self::with_types`], for a question to the caller's hooks. `None` if there are none.
    fn ask_hooks<T>(&mut self, ask: impl FnOnce(&mut dyn TypeHooks, &Types<'_>) -> Option<T>) -> Option<T> {
        let hooks = self.outside.hooks.take()?;
        let answer = self.with_types(|types| ask(hooks, types));
        self.outside.hooks = Some(hooks);
        answer
    }

    fn settle_members(&mut self, handle: Handle, log: &mut Log) -> Result<(), Reported> {
        let text = self.text;
        let module = &*self.builder.module;
        if named_members(module.get(handle), text).is_empty() {
            return Ok(());
        }
        let names = self.member_names.take().unwrap_or_else(|| MemberNames::of(module, self.outside.members));
        let found = self.with_types(|types| members::find(types, text, &names, handle, log));
        self.member_names = Some(names);
        members::put(self.builder, &found?);
        Ok(())
    }

    /// Returns whether it has replaced a `_` with a type.
    fn settle_result(&mut self, handle: Handle) -> bool {
        let Some(blank) = self.blank(handle) else { return false };
        let Self { target, text, .. } = *self;
        let mut new_type = self.with_types(|types| result_type(types, handle, target));
        if new_type.is_none() && self.unknown_operands[handle] == 0 {
            new_type = self.ask_hooks(|hooks, types| hooks.result_type(types, handle));
        }
        let Some(new_type) = new_type else { return false };
        let type_id = self.builder.declare_type(&new_type, text.mention(blank.id));
        if text.is_blank(type_id) {
            return false;
        }
        self.builder.module.set_id(blank.place, type_id);
        let Some(result) = self.builder.module.get(handle).result() else { return false };
        if take(&mut self.is_awaited[result]) {
            self.with_types(|types| types.assume(result, type_id));
            for &user in &self.waiting[result] {
                self.unknown_operands[user] -= 1;
                // One value is enough for a phi, whose others may depend on it.
                let is_phi = self.builder.module.get(user).opcode() == op::Phi;
                if self.unknown_operands[user] == 0 || is_phi && !replace(&mut self.is_woken[user], true) {
                    self.ready.push_back(user);
                }
            }
        }
        true
    }

    /// Returns whether all of the instruction's numbers are free of errors.
    fn settle_numbers(&mut self, handle: Handle, log: &mut Log) -> bool {
        let text = self.text;
        let numbers = self.with_types(|types| numbers_of(types, text, handle));
        let Some(&first) = numbers.first() else { return true };
        // Where another operand has a wrong type, that is the mistake, and not that a number does not fit it.
        let (fits, are_operands_sound) = self.with_types(|types| match known_site(types, text, handle) {
            Some(site) if !has_fitting_operand_types(&site, text) => (site.fits(), false),
            _ => (true, true),
        });
        let mut muted = Log::muted();
        let mut are_sound = true;
        for number in numbers {
            let log = if fits { &mut *log } else { &mut muted };
            are_sound &= self.settle_number(number, are_operands_sound, log);
        }
        if !fits && !are_sound {
            let reason = NoType::Open(Expected::Any);
            self.with_types(|types| report_number(types, text, first, reason, false, log));
        }
        are_sound
    }

    /// Returns whether the number is free of errors. While the result type is not known, a number that is tied to it may stay as it is.
    fn settle_number(
        &mut self,
        (slot, number): (Option<Slot>, IdOperand),
        are_operands_sound: bool,
        log: &mut Log,
    ) -> bool {
        let text = self.text;
        let handle = number.place.instruction;
        let is_taken = self.ask_hooks(|hooks, types| {
            Some(hooks.takes_number(&known_site(types, text, handle)?, slot?, number.id))
        });
        if is_taken == Some(true) {
            return true;
        }
        let awaits_result = self.blank(handle).is_some();
        let (found, may_wait) = self.with_types(|types| match known_site(types, text, handle).zip(slot) {
            Some((site, slot)) => {
                let may_wait = awaits_result && site.are_related(slot, Slot::Result);
                (type_of_number(&site, slot, text.at(text.mention(number.id)), !may_wait), may_wait)
            }
            None => (Err(NoType::Open(Expected::Any)), awaits_result),
        });
        match found {
            Ok(constant_type) => {
                let constant = declare_constant(self.builder, text, number.id, &constant_type, log);
                let Some(constant) = constant else { return false };
                self.builder.module.set_id(number.place, constant);
                true
            }
            Err(_) if may_wait => true,
            Err(reason) => {
                self.with_types(|types| {
                    report_number(types, text, (slot, number), reason, are_operands_sound, log)
                });
                false
            }
        }
    }
}

/// Each operand that is a number, with its slot if a type rule covers it.
fn numbers_of(types: &Types<'_>, text: Text<'_>, handle: Handle) -> Vec<(Option<Slot>, IdOperand)> {
    let instruction = types.module.get(handle);
    let covered = site_of(types, instruction, None).map_or(Vec::new(), |site| collect_vec(site.operands()));
    let mut slots = covered.iter().peekable();
    let mut slot_of = |operand| slots.next_if(|&&(_, next)| next == operand).map(|&(slot, _)| slot);
    let operands = instruction.ids().map(|operand| (slot_of(operand), operand));
    collect_vec(operands.filter(|(_, operand)| text.is_number(operand.id)))
}
