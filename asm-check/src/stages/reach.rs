//! The entry points of a module, and the functions and variables that each stage reaches.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::modes::INTERLOCK_MODES;
use crate::Context;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::{ExecutionMode, ExecutionModel, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{CallGraph, FunctionIndex, IdOperand, Instruction, Module, Place, Section, Stages};

/// Bounds the search for an execution mode. No valid entry point has so many.
const MODES_SEARCHED: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct EntryPoint<'a> {
    pub instruction: Instruction<'a>,
    pub function: IdOperand,
    pub stage: Stages,
    /// The place of its execution model.
    pub place: Place,
}

pub(crate) struct EntryPoints<'a> {
    module: &'a Module,
    pub all: Vec<EntryPoint<'a>>,
    /// The execution modes of each function, with their places.
    modes: HashMap<Id, Vec<(ExecutionMode, Place)>>,
    calls: OnceCell<CallGraph>,
    /// For each function, one entry point of each [profile](Self::profile) that reaches it.
    reached_by: DenseMap<FunctionIndex, Vec<EntryPoint<'a>>>,
    /// For each global variable, its first use by each stage.
    uses: HashMap<Id, Vec<(EntryPoint<'a>, Place)>>,
}

impl<'a> EntryPoints<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let module = cx.module;
        let all = cx.sound_section(Section::EntryPoints).filter_map(|instruction| {
            let (model, place) = instruction.enumerant_and_place::<ExecutionModel>()?;
            let function = instruction.entry_function()?;
            Some(EntryPoint { instruction, function, stage: Stages::of(model)?, place })
        });
        let mut entry_points = Self {
            module,
            all: collect_vec(all),
            modes: HashMap::default(),
            calls: OnceCell::new(),
            reached_by: DenseMap::filled(cx.outline.functions.len(), Vec::new()),
            uses: HashMap::default(),
        };
        for mode in cx.sound_section(Section::ExecutionModes) {
            if let Some(([function], mode)) = mode.first_ids().zip(mode.enumerant_and_place()) {
                entry_points.modes.entry(function.id).or_default().push(mode);
            }
        }
        for entry_point in entry_points.all.clone() {
            entry_points.mark_reached(entry_point);
        }
        entry_points.find_uses(cx);
        entry_points
    }

    /// Entry points of one profile may use the same things, so a function is visited once for each profile.
    fn mark_reached(&mut self, entry_point: EntryPoint<'a>) {
        let profile = self.profile(entry_point);
        let mut pending =
            collect_vec(self.module.outline().function_named(self.module, entry_point.function.id));
        while let Some(function) = pending.pop() {
            if !self.reached_by[function].iter().any(|&other| self.profile(other) == profile) {
                self.reached_by[function].push(entry_point);
                pending.extend(self.calls().callees(function));
            }
        }
    }

    /// Everything about an entry point that decides what its code may use.
    fn profile(&self, entry_point: EntryPoint<'_>) -> (Stages, [bool; 3]) {
        let replaces_depth = self.has_mode(entry_point, &[ExecutionMode::DepthReplacing]);
        let modes = [self.has_derivatives(entry_point), self.has_interlock(entry_point), replaces_depth];
        (entry_point.stage, modes)
    }

    fn find_uses(&mut self, cx: &Context<'_>) {
        let is_global = |id| {
            let Some(definition) = cx.module.definition(id) else { return false };
            definition.opcode() == op::Variable && cx.outline.function_of(definition.handle).is_none()
        };
        for (function, reached_by) in self.reached_by.iter() {
            if !cx.is_shader || reached_by.is_empty() {
                continue;
            }
            let code = cx.code_of(function).filter(|&code| cx.is_sound(code) && !code.only_describes());
            for used in code.flat_map(Instruction::id_arguments).filter(|used| is_global(used.id)) {
                let uses = self.uses.entry(used.id).or_default();
                for &entry_point in reached_by {
                    if !uses.iter().any(|(other, _)| other.stage == entry_point.stage) {
                        uses.push((entry_point, used.place));
                    }
                }
            }
        }
    }

    pub fn calls(&self) -> &CallGraph {
        self.calls.get_or_init(|| CallGraph::of(self.module))
    }

    pub fn modes(&self, entry_point: EntryPoint<'_>) -> &[(ExecutionMode, Place)] {
        self.modes.get(&entry_point.function.id).map_or(&[], Vec::as_slice)
    }

    /// Whether the entry point has any of the `wanted` modes.
    pub fn has_mode(&self, entry_point: EntryPoint<'_>, wanted: &[ExecutionMode]) -> bool {
        self.modes(entry_point).iter().take(MODES_SEARCHED).any(|(mode, _)| wanted.contains(mode))
    }

    pub fn has_interlock(&self, entry_point: EntryPoint<'_>) -> bool {
        self.has_mode(entry_point, INTERLOCK_MODES)
    }

    pub fn has_derivatives(&self, entry_point: EntryPoint<'_>) -> bool {
        let groups = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        entry_point.stage == Stages::FRAGMENT || self.has_mode(entry_point, &groups)
    }

    /// The entry points that have no finding so far.
    pub fn sound(&self, cx: &Context<'_>) -> impl Iterator<Item = EntryPoint<'a>> {
        self.all.iter().copied().filter(|entry_point| cx.is_sound(entry_point.instruction))
    }

    pub fn reaching(&self, function: FunctionIndex) -> &[EntryPoint<'a>] {
        &self.reached_by[function]
    }

    pub fn uses_of(&self, variable: Id) -> &[(EntryPoint<'a>, Place)] {
        self.uses.get(&variable).map_or(&[], Vec::as_slice)
    }
}

impl EntryPoint<'_> {
    /// Labels the entry point as the reason for a finding elsewhere.
    pub fn show(self, cx: &Context<'_>, message: Message) -> Message {
        cx.show(message, self.place, &format!("{} runs in this stage", cx.name(self.function.id)))
    }
}
