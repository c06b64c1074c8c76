//! Adds code that writes watched values, the arguments of `DebugPrintf` and indexes out of bounds to a log buffer.
//!
//! The first steps only read the module, and plan what goes where. Only `skips` makes new blocks in the
//! author's functions: whatever else has to branch is a call. The result is checked, so a fault here is an error.

mod bounds;
mod code;
mod ending;
mod find_bounds;
mod flatten;
mod flushes;
mod guards;
mod log;
mod logged;
mod pointers;
mod probes;
mod provenance;
mod skips;
mod state;
mod wanted;

pub use log::LOG_BYTES;
pub use logged::{Logged, Seen};

use std::sync::Arc;

use super::{Api, Count, Delivery, DeviceNeeds, Program, Shape, Variable};
use crate::binary::Header;
use crate::check::{check_module, check_undefined_ids};
use crate::diagnostic::{Error, Locate, Log, Message, Span, Strictness};
use crate::grammar::op;
use crate::id::Id;
use crate::infer::Declarer;
use crate::module::analysis::{Decorations, Features};
use crate::module::{Handle, ReadFrom, Section};
use crate::place;
use bounds::{Bound, Bounds};
use code::Edits;
use ending::InvocationEnding;
use log::{Logger, log_words};
use probes::LogSite;
use state::{State, StatePlan};

/// What to look at.
#[derive(Clone, Copy)]
pub struct Watching<'a> {
    /// Names of ids, with or without their `%`.
    pub ids: &'a [String],
    /// Whether every value is watched.
    pub traces: bool,
    /// The one global invocation id that logs values and prints.
    pub invocation: Option<[u32; 3]>,
    /// Whether indexes are checked.
    pub checks_bounds: bool,
}

/// The sizes of one run.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// In each dimension. Their product must be below 2^31.
    pub invocations: [u32; 3],
    /// For each variable that has memory.
    pub extents: &'a [(&'a Variable, VariableExtent)],
}

/// The memory of one variable.
#[derive(Clone, Copy)]
pub struct VariableExtent {
    /// More than one in an array of buffers.
    pub buffers: u64,
    /// The bytes of the largest.
    pub size: u64,
}

/// A place in the code that logs.
pub struct Probe {
    /// The watched id with its `%`, or the format of a print.
    pub text: Arc<str>,
    /// Whether it is a `DebugPrintf`.
    pub is_print: bool,
    /// Its line in a text, or the line on which the disassembler prints it for a binary.
    pub line: usize,
    /// Of the values that it logs, which lie end to end.
    pub shapes: Vec<Arc<Shape>>,
    follows: bool,
}

/// The buffer that the added code writes to. It must start as zeros.
#[derive(Clone, Copy)]
pub struct LogBuffer {
    /// A free binding, or the argument after the kernel's own.
    pub delivery: Delivery,
    /// In bytes.
    pub size: u64,
}

/// A module for the driver.
pub struct Instrumented<'a> {
    /// The module.
    pub words: Vec<u32>,
    /// What it asks of the device.
    pub needs: DeviceNeeds,
    /// `None` if there was nothing to add.
    pub log: Option<LogBuffer>,
    /// By the numbers that [`Seen`] has.
    pub probes: Vec<Probe>,
    program: Program<'a>,
    bounds: Vec<Bound>,
    invocations: [u32; 3],
    spare_bytes: u64,
}

impl Instrumented<'_> {
    /// How much memory a kernel's argument of this size needs. An access outside it goes to the room after it.
    pub fn size_with_spare_room(&self, size: u64) -> u64 {
        if self.spare_bytes == 0 { size } else { guards::spare_room_offset(size) + self.spare_bytes }
    }
}

impl<'a> Program<'a> {
    /// Adds the code that `watching` and the module's prints call for, and encodes the result.
    pub fn instrument(
        mut self,
        watching: Watching<'_>,
        launch: Launch<'_>,
    ) -> Result<Instrumented<'a>, Error> {
        let decorations = Decorations::of(&self.module);
        let sites = probes::plan(&self, &decorations, watching)?;
        let bounds = if watching.checks_bounds {
            find_bounds::plan(&self, &decorations, launch)?
        } else {
            Bounds::default()
        };
        let is_needed = !sites.is_empty() || !bounds.accesses.is_empty() || !bounds.passed_on.is_empty();
        let size = 4 * u64::from(log_words(!sites.is_empty()));
        let log = is_needed.then(|| LogBuffer { delivery: self.free_delivery(&decorations), size });
        let (probes, mut needs) = (self.locate(&sites), self.needs());
        let mut log_scope = None;
        if let Some(LogBuffer { delivery, .. }) = log {
            self.refuse_function_pointers()?;
            let state = StatePlan::of(&self, &decorations, delivery, !sites.is_empty(), &bounds);
            let scope = self.add_code(state, &sites, &bounds, (launch.invocations, watching.invocation))?;
            self.settle()?;
            needs.extensions = self.extensions();
            log_scope = Some(scope);
        }
        // What another entry point needs of a device does not matter to this run.
        let mut dropped = Vec::from_iter(self.other_entry_points());
        if self.entry.api == Api::OpenCl {
            dropped.extend(self.needless_symbols());
        }
        if !dropped.is_empty() {
            Edits::dropping(dropped).apply(&mut self.module);
        }
        needs.log_scope_word = log_scope.and_then(|scope| self.last_word_of(scope));
        let header = Header {
            version: self.module.version.version,
            generator: 0,
            bound: self.module.bound(),
            schema: 0,
        };
        Ok(Instrumented {
            words: self.module.encode(header),
            needs,
            log,
            probes,
            invocations: launch.invocations,
            spare_bytes: bounds.spare_bytes(),
            bounds: bounds.all,
            program: self,
        })
    }

    /// The position in the encoded module of the last word of an id's definition.
    fn last_word_of(&self, id: Id) -> Option<usize> {
        let (offset, definition) =
            self.module.offsets().find(|(_, instruction)| instruction.result() == Some(id))?;
        Some(offset + definition.words().len() - 1)
    }

    /// What shares an anchor runs in the order in which it is written here. Returns the constant of the log's scope.
    fn add_code(
        &mut self,
        plan: StatePlan,
        sites: &[LogSite],
        bounds: &Bounds,
        (invocations, watched): ([u32; 3], Option<[u32; 3]>),
    ) -> Result<Id, Error> {
        let (entry, ending, mut edits) =
            (&self.entry, InvocationEnding::of(self), Edits::dropping(self.superseded()));
        let flushes = flushes::plan(&self.module, entry.functions[0], sites);
        let added = Declarer::lend(&mut self.module, |declarer| {
            let code = &mut edits.writer(declarer);
            let state = State::declare(code, plan, entry, flushes.most_words);
            let logger = Logger::define(code, &state, !sites.is_empty(), !bounds.accesses.is_empty());
            state.start(code, entry, invocations, watched)?;
            guards::write(code, &state, &logger, bounds);
            for &(function, anchor) in &flushes.at {
                code.go_to(anchor);
                logger.flush(code, state.pointer_in(function));
            }
            for (number, site) in sites.iter().enumerate() {
                code.go_to(site.anchor);
                let (own, flushes_first) =
                    (state.pointer_in(site.function), flushes.before_sites.contains(&number));
                if flushes_first {
                    logger.flush(code, own);
                }
                let words = flatten::words_of(code, &site.samples);
                logger.gather(code, own, (flushes_first || !site.follows).then_some(number), &words);
            }
            ending.write(code, |code| logger.finish(code, state.pointer_in(entry.functions[0])));
            Some(state.log_scope)
        });
        let log_scope = added.ok_or_else(|| {
            self.cannot_instrument("its `GlobalInvocationId` is no vector of three integers")
        })?;
        edits.apply(&mut self.module);
        Ok(log_scope)
    }

    fn free_delivery(&self, decorations: &Decorations<'_>) -> Delivery {
        if self.entry.api == Api::OpenCl {
            let position = self.entry.parameters(&self.module).count() as u32;
            return Delivery::Argument { position, passing: super::ArgumentPassing::Buffer };
        }
        let number = |id, name| decorations.find(id, name)?.value();
        let in_first_set = self.module.ids().filter(|&id| number(id, "DescriptorSet") == Some(0));
        let taken = foldhash::HashSet::from_iter(in_first_set.filter_map(|id| number(id, "Binding")));
        let binding = (0..).find(|binding| !taken.contains(binding)).unwrap_or(0);
        Delivery::Descriptor { set: 0, binding, is_uniform: false, count: Count::One }
    }

    fn locate(&self, sites: &[LogSite]) -> Vec<Probe> {
        let mut spans = Vec::from_iter(sites.iter().map(|site| (site.span, "")));
        spans.sort_by_key(|(span, _)| span.start);
        let labels = self.input.locate(&spans);
        let mut lines_by_file = foldhash::HashMap::default();
        let mut line_of = |span: Span| {
            let line = labels[spans.partition_point(|(own, _)| own.start < span.start)].line();
            let (position, _) = self.input.split(span);
            let input =
                if let ReadFrom::Parts(parts) = self.input { parts[position].input } else { self.input };
            let ReadFrom::Binary(file) = input else { return line };
            // A label counts the instructions of a binary, from 1.
            let lines = lines_by_file.entry(position).or_insert_with(|| file.disassembly_lines());
            line.checked_sub(1).and_then(|index| lines.get(index).copied()).unwrap_or(line)
        };
        let probe = |site: &LogSite| Probe {
            text: site.text.clone(),
            is_print: site.is_print,
            follows: site.follows,
            line: line_of(site.span),
            shapes: site.samples.iter().map(|it| it.shape.clone()).collect(),
        };
        sites.iter().map(probe).collect()
    }

    /// A kernel's functions get another parameter, which a call through a pointer would not pass.
    fn refuse_function_pointers(&self) -> Result<(), Error> {
        let features = Features::of(&self.module);
        match ["DeviceEnqueue", "FunctionPointersINTEL"].into_iter().find(|it| features.has_capability(it)) {
            Some(capability) => Err(self.cannot_instrument(&format!("it has `{capability}`"))),
            None => Ok(()),
        }
    }

    /// The entry points that do not run, with their execution modes.
    fn other_entry_points(&self) -> impl Iterator<Item = Handle> {
        let module = &self.module;
        let section = |section| module.outline().section(module, section);
        let own_modes = foldhash::HashSet::from_iter(self.modes().map(|(_, mode)| mode.handle));
        let all = section(Section::EntryPoints).chain(section(Section::ExecutionModes));
        all.map(|instruction| instruction.handle)
            .filter(move |handle| *handle != self.entry.declaration && !own_modes.contains(handle))
    }

    /// The other entry points, whose stages may lack what is added, and all of `DebugPrintf`, which needs a layer.
    fn superseded(&self) -> Vec<Handle> {
        let module = &self.module;
        let section = |section| module.outline().section(module, section);
        let set_of = |id| module.set(id).or_else(|| module.definition(id)?.extended_set());
        let is_of_printf = |id| set_of(id).is_some_and(|set| set.is_printf());
        let subject = |it: crate::module::Instruction<'_>| it.result().or(it.target().map(|it| it.id));
        let printing = module.instructions().filter(|&it| subject(it).is_some_and(is_of_printf));
        let mut sets = section(Section::Imports).filter_map(|it| module.set(it.result()?));
        let needs_extension = sets.any(|set| set.is_non_semantic() && !set.is_printf());
        let extension = section(Section::Extensions).filter(|it| {
            !needs_extension
                && it.opcode() == op::Extension
                && it.string().as_deref() == Some(b"SPV_KHR_non_semantic_info")
        });
        printing.chain(extension).map(|it| it.handle).chain(self.other_entry_points()).collect()
    }

    /// Puts the new declarations in their places, and checks the result.
    fn settle(&mut self) -> Result<(), Error> {
        let mut log = Log::new(Strictness::All, &self.allowed);
        place::sort(&mut self.module, self.input, &mut log);
        place::complete_interfaces(&mut self.module, &mut log);
        check_undefined_ids(self.source(), &mut log);
        check_module(self.source(), self.target, &mut log);
        if self.module.bound() == u32::MAX {
            return Err(self.refuse(Span::default(), Message::out_of_id_numbers()));
        }
        log.finish(&self.input).map(drop).map_err(|error| {
            let first = error.diagnostics().iter().find(|it| it.severity() == crate::Severity::Error);
            let reason = first.map(|it| format!("on line {}, {}", it.location().line(), it.message()));
            self.cannot_instrument(&reason.unwrap_or_default())
        })
    }

    fn cannot_instrument(&self, reason: &str) -> Error {
        let message =
            Message::new(format!("this module cannot take the code that looks inside it: {reason}"));
        self.refuse(
            self.module.get(self.entry.declaration).span(),
            message.help("run it with `--unchecked`, and without `--watch`, `--trace` or `DebugPrintf`"),
        )
    }
}
