//! The analyses that reflection reads, and the small questions that all of its parts ask.

use std::cell::{Cell, OnceCell};

use foldhash::HashSet;

use super::Problem;
use super::constant_uses::ConstantUses;
use crate::analysis::{AppliedDecoration, DebugNames, Decorations, GlobalUses, listed_since};
use crate::constants::Constants;
use crate::module::{FunctionIndex, Handle, Instruction, Module, Source};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, low_bits};

/// What a number from Rust counts as. Whoever reflects a module with holes must put the real expression in its place.
pub(super) const STAND_IN: u32 = 1;

/// Many variables or entry points can share one long name or one wide block, and each gets a copy. This bounds the bytes and
/// items that are copied, beyond the module's own size.
const MAX_COPIED: usize = 4_000_000;

pub struct Facts<'m> {
    pub source: Source<'m>,
    pub module: &'m Module,
    pub decorations: Decorations<'m>,
    pub names: &'m DebugNames,
    /// Most modules compute no constant, and never need these.
    constants: OnceCell<Constants>,
    constant_uses: OnceCell<ConstantUses>,
    /// The bytes of names and the items of lists that have been copied into the results.
    copied: Cell<usize>,
}

impl<'m> Facts<'m> {
    pub fn new(source: Source<'m>, decorations: Decorations<'m>, names: &'m DebugNames) -> Self {
        Self {
            source,
            module: source.module,
            decorations,
            names,
            constants: OnceCell::new(),
            constant_uses: OnceCell::new(),
            copied: Cell::new(0),
        }
    }

    pub(super) fn constants(&self) -> &Constants {
        self.constants.get_or_init(|| Constants::of(self.module))
    }

    /// The bits of a scalar constant, with the defaults of specialization constants.
    pub(super) fn number(&self, id: Id) -> Option<u64> {
        let constant = self.module.definition(id)?;
        match constant.opcode() {
            op::Constant | op::SpecConstant if constant.has_hole() => Some(STAND_IN.into()),
            op::Constant | op::SpecConstant => {
                let width = self.module.number_type(constant.result_type()?.id).map(Scalar::width)?;
                Some(low_bits(self.module.constant_bits(id)?, width))
            }
            op::SpecConstantTrue => Some(1),
            op::SpecConstantFalse => Some(0),
            _ => self.constants().scalar(id),
        }
    }

    /// The number that a decoration of the id gives.
    pub(super) fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations.find(id, kind).map(value_of)
    }

    /// Its `OpName`, or else the name that a text gives it, if that has a letter.
    pub fn name(&self, id: Id) -> Option<String> {
        let name = self.names.of_id(self.module, id).or_else(|| {
            let written = String::from_utf8_lossy(self.source.written_name_without_percent(id)?);
            written.contains(char::is_alphabetic).then(|| written.into_owned())
        })?;
        self.count_copied(name.len());
        Some(name)
    }

    /// The type of what a variable holds. An untyped one need not state it.
    pub fn data_type(&self, variable: Instruction<'_>) -> Option<Id> {
        let pointee = self.module.as_pointer(variable.result_type()?.id)?.1;
        pointee.or(variable.data_type().map(|operand| operand.id))
    }

    /// The function of an `OpEntryPoint` that names one, and each global variable that it may use.
    pub(super) fn uses_of(
        &self,
        entry_point: Instruction<'_>,
        uses: &mut GlobalUses<'_>,
    ) -> Result<(FunctionIndex, Vec<Id>), Problem> {
        let id = entry_point.entry_function().expect("the caller has looked").id;
        let reached = uses.reached_by(entry_point).ok_or_else(|| self.too_large(id))?;
        let function = *reached
            .functions
            .first()
            .ok_or_else(|| self.problem(id, "is an entry point, but no function"))?;
        if reached.lacks_code {
            return Err(self.problem(id, "has code that is missing, so what it uses is not known"));
        }
        let mut used = collect_vec(reached.variables.iter().map(|used| used.id));
        let mut indirect = self.possible_uses(&reached.unreadable);
        let constants = self.constant_uses.get_or_init(|| ConstantUses::of(self.module));
        for &function in &reached.functions {
            indirect.extend_from_slice(constants.in_function(function));
        }
        indirect.extend(used.iter().filter_map(|&variable| self.initializer(variable)));
        if !indirect.is_empty() {
            self.add_indirect_uses(&mut used, indirect, constants);
        }
        Ok((function, used))
    }

    fn initializer(&self, variable: Id) -> Option<Id> {
        Some(self.module.definition(variable)?.initializer()?.id)
    }

    /// An initializer or a kernel's constant may hold the address of another variable. `pending` may have ids of any kind.
    fn add_indirect_uses(&self, used: &mut Vec<Id>, mut pending: Vec<Id>, constants: &ConstantUses) {
        let mut seen = HashSet::default();
        for &variable in used.iter() {
            seen.insert(variable);
        }
        while let Some(id) = pending.pop() {
            self.count_copied(1);
            if seen.insert(id) {
                used.extend(listed_since(self.module, id).map(|_| id));
                pending.extend(self.initializer(id));
                pending.extend_from_slice(constants.sources_of(id));
            }
        }
    }

    /// The global variables whose numbers are among the words of instructions that the grammar does not explain.
    fn possible_uses(&self, unreadable: &[Handle]) -> Vec<Id> {
        if unreadable.is_empty() {
            return Vec::new();
        }
        let module = self.module;
        let mut words = HashSet::default();
        for instruction in module.each(unreadable) {
            self.count_copied(instruction.words().len());
            for word in instruction.encoded_words() {
                words.insert(word);
            }
        }
        self.count_copied(module.id_count());
        collect_vec(
            module
                .ids()
                .filter(|&id| words.contains(&module.number(id).0) && listed_since(module, id).is_some()),
        )
    }

    pub(super) fn refuse_too_many_copies(&self, subject: Id) -> Result<(), Problem> {
        if self.copied.get() > MAX_COPIED + 4 * self.module.stored_words() {
            Err(self.too_large(subject))
        } else {
            Ok(())
        }
    }

    fn too_large(&self, subject: Id) -> Problem {
        self.problem(
            subject,
            "takes the interface past its limit: too many entry points or variables share the same parts",
        )
    }

    pub(super) fn count_copied(&self, amount: usize) {
        self.copied.set(self.copied.get().saturating_add(amount));
    }

    /// `predicate` completes a sentence that starts with the id's name.
    pub fn problem(&self, id: Id, predicate: &str) -> Problem {
        let span = self.module.first_definition(id).map(|definition| self.source.result_span(definition));
        Problem {
            subject: id,
            span: span.unwrap_or_default(),
            text: format!("{} {predicate}", self.source.name(id)),
        }
    }
}

pub(super) fn value_of(decoration: AppliedDecoration<'_>) -> u32 {
    decoration.value().unwrap_or(STAND_IN)
}
