//! The entry points of a module, and the functions and variables that each stage reaches.

use std::cell::OnceCell;

use foldhash::HashMap;

use crate::check::context::Context;
use crate::diagnostic::Message;
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::analysis::{CallGraph, Stages};
use crate::module::{FunctionIndex, IdOperand, Instruction, Module, Place, Section};

/// More execution modes than any valid entry point has.
const MODES_SEARCHED: usize = 64;

#[derive(Clone, Copy)]
pub(in crate::check) struct EntryPoint<'a> {
    pub instruction: Instruction<'a>,
    pub function: IdOperand,
    pub stage: Stages,
    /// The place of its execution model.
    pub place: Place,
}

pub(in crate::check) struct EntryPoints<'a> {
    module: &'a Module,
    pub all: Vec<EntryPoint<'a>>,
    /// By the id of their function, with the name and the place of each.
    modes: HashMap<Id, Vec<(&'static str, Place)>>,
    calls: OnceCell<CallGraph>,
    /// For each function, one entry point of each profile that reaches it.
    reached_by: DenseMap<FunctionIndex, Vec<EntryPoint<'a>>>,
    /// For each global variable, its first use by each stage.
    uses: HashMap<Id, Vec<(EntryPoint<'a>, Place)>>,
}

impl<'a> EntryPoints<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let module = cx.module;
        let all = cx.sound_section(Section::EntryPoints).filter_map(|instruction| {
            let (model, place) = instruction.enumerant(&kind::ExecutionModel)?;
            Some(EntryPoint {
                instruction,
                function: instruction.entry_function()?,
                stage: Stages::named(model)?,
                place,
            })
        });
        let mut entry_points = Self {
            module,
            all: all.collect(),
            modes: HashMap::default(),
            calls: OnceCell::new(),
            reached_by: DenseMap::filled(cx.outline.functions.len(), Vec::new()),
            uses: HashMap::default(),
        };
        for mode in cx.sound_section(Section::ExecutionModes) {
            if let Some(([function], mode)) = mode.first_ids().zip(mode.enumerant(&kind::ExecutionMode)) {
                entry_points.modes.entry(function.id).or_default().push(mode);
            }
        }
        entry_points.all.clone().into_iter().for_each(|entry_point| entry_points.spread(entry_point));
        entry_points.find_uses(cx);
        entry_points
    }

    /// Entry points of one profile may use the same things, so a function is visited once for each profile.
    fn spread(&mut self, entry_point: EntryPoint<'a>) {
        let profile = self.profile(entry_point);
        let mut pending =
            Vec::from_iter(self.module.outline().function_named(self.module, entry_point.function.id));
        while let Some(function) = pending.pop() {
            if !self.reached_by[function].iter().any(|&other| self.profile(other) == profile) {
                self.reached_by[function].push(entry_point);
                pending.extend(self.calls().callees(function));
            }
        }
    }

    fn profile(&self, entry_point: EntryPoint<'_>) -> (Stages, [bool; 3]) {
        let replaces_depth = self.mode(entry_point, "DepthReplacing").is_some();
        (
            entry_point.stage,
            [self.has_derivatives(entry_point), self.has_interlock(entry_point), replaces_depth],
        )
    }

    fn find_uses(&mut self, cx: &Context<'_>) {
        let is_global = |id| {
            cx.module
                .definition(id)
                .is_some_and(|it| it.opcode() == op::Variable && cx.outline.function_of(it.handle).is_none())
        };
        for (function, reached_by) in self.reached_by.iter().filter(|(_, it)| cx.is_shader && !it.is_empty())
        {
            let code = cx.outline.functions[function].handles().map(|handle| cx.module.get(handle));
            let operands =
                code.filter(|&it| cx.is_sound(it) && !it.is_remark()).flat_map(Instruction::id_arguments);
            for used in operands.filter(|used| is_global(used.id)) {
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

    pub fn modes(&self, entry_point: EntryPoint<'_>) -> &[(&'static str, Place)] {
        self.modes.get(&entry_point.function.id).map_or(&[], Vec::as_slice)
    }

    pub fn mode(&self, entry_point: EntryPoint<'_>, wanted: &str) -> Option<Place> {
        let mut modes = self.modes(entry_point).iter().take(MODES_SEARCHED);
        modes.find(|(name, _)| *name == wanted).map(|&(_, place)| place)
    }

    pub fn has_interlock(&self, entry_point: EntryPoint<'_>) -> bool {
        self.modes(entry_point).iter().take(MODES_SEARCHED).any(|(name, _)| name.contains("Interlock"))
    }

    pub fn has_derivatives(&self, entry_point: EntryPoint<'_>) -> bool {
        let groups = ["DerivativeGroupQuadsKHR", "DerivativeGroupLinearKHR"];
        entry_point.stage == Stages::FRAGMENT
            || groups.iter().any(|mode| self.mode(entry_point, mode).is_some())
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
