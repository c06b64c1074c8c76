//! Adds code that writes watched values, the arguments of `DebugPrintf` and indexes out of bounds to a log buffer.
//!
//! 1. `wanted`, `probes` (with `part_path`), `find_bounds` (with `bounds`, `pointers` and `provenance`) and `flushes`
//!    only read the module. They plan what is logged where, and which indexes are compared.
//! 2. `state`, `log`, `guards`, `skips`, `flatten` and `ending` add the code, through `code`. Only `skips` splits the
//!    author's blocks, to branch around a bad access; any other code that branches is in an added function.
//! 3. The result is checked again, so a bug in these steps gives an error and not a driver's crash.
//! 4. After the run, `logged` reads the log.
//!
//! The executor needs no added code. `executed` gives it the same probes, and reads its report.

mod bounds;
mod code;
mod ending;
mod executed;
mod find_bounds;
mod flatten;
mod flushes;
mod guards;
mod log;
mod logged;
mod part_path;
mod pointers;
mod probes;
mod provenance;
mod skips;
mod state;
mod wanted;

pub(crate) use executed::{Lowered, Sizes};
pub use log::LOG_BYTES;
pub use logged::{Logged, Seen};
pub use part_path::PartPath;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Api, Count, Delivery, DeviceNeeds, Program, Shape, Variable};
use bounds::{Bound, Bounds};
use code::CodeWriter;
use ending::InvocationEnding;
use log::{Logger, log_words};
use probes::LogSite;
use spirv_asm_check::{check_module, check_undefined_ids};
use spirv_asm_core::Severity;
use spirv_asm_core::diagnostic::{Error, Locate, Message, Span};
use spirv_asm_core::grammar::{Capability, Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Builder, Handle, Instruction, ReadFrom, Section};
use spirv_asm_passes::place;
use state::{State, find_invocation_id};

/// What to log and to check.
#[derive(Clone, Copy)]
pub struct Watching<'a> {
    /// Names of ids, with or without their `%`.
    pub ids: &'a [String],
    /// Whether every value is watched.
    pub traces: bool,
    /// The one global invocation id that logs values and prints. If the launch lacks it, none does.
    pub invocation: Option<[u32; 3]>,
    /// Whether anything is looked for that `--allow` leaves on.
    pub is_checked: bool,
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
    /// The name of the instruction's opcode, or of an extended instruction within its set.
    pub opcode: &'static str,
    /// The part of a watched pointer's memory that the value is.
    pub part: PartPath,
    /// Its line in a text, or the line on which the disassembler prints it for a binary.
    pub line: usize,
    /// The file and the line where it was written, if an `OpLine` says so or if that is an included file.
    pub source_line: Option<(Arc<str>, usize)>,
    /// The shapes of the values that it logs, which lie end to end. A watch has its value, then the computed indexes of `part`.
    pub shapes: Vec<Arc<Shape>>,
    follows: bool,
    pub(crate) span: Span,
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
pub struct Instrumented {
    pub words: Vec<u32>,
    pub needs: DeviceNeeds,
    /// `None` if there was nothing to add.
    pub log: Option<LogBuffer>,
    /// Indexed by [`Seen::probe`].
    pub probes: Vec<Probe>,
    program: Program,
    bounds: Vec<Bound>,
    invocations: [u32; 3],
    spare_bytes: u64,
}

impl Instrumented {
    /// How much memory a kernel's argument of this size needs. An access outside it goes to the room after it.
    pub fn size_with_spare_room(&self, size: u64) -> u64 {
        if self.spare_bytes == 0 { size } else { guards::spare_room_offset(size) + self.spare_bytes }
    }
}

impl Program {
    /// Adds the code that `watching` and the module's prints call for, and encodes the result.
    pub fn instrument(mut self, watching: Watching<'_>, launch: Launch<'_>) -> Result<Instrumented, Error> {
        let sites = probes::plan(&self, watching)?;
        let bounds = if self.detectors(watching.is_checked).bounds {
            find_bounds::plan(&self, launch)?
        } else {
            Bounds::default()
        };
        let is_needed = !sites.is_empty() || !bounds.accesses.is_empty() || !bounds.passed_on.is_empty();
        let size = 4 * u64::from(log_words(!sites.is_empty()));
        let log = is_needed.then(|| LogBuffer { delivery: self.free_delivery(), size });
        let probes = self.locate(&sites);
        let mut needs = self.needs();
        let mut log_scope = None;
        if let Some(log) = log {
            self.refuse_function_pointers()?;
            log_scope = Some(self.add_code(log, &sites, &bounds, launch.invocations, watching.invocation)?);
            self.arrange_and_check()?;
            needs.extensions = self.extensions();
        }
        // What another entry point needs of a device does not matter to this run.
        let mut dropped = Vec::from_iter(self.other_entry_points());
        if self.entry.api == Api::OpenCl {
            dropped.extend(self.needless_symbols());
        }
        let mut builder = Builder::new(&mut self.module);
        builder.remove(&dropped);
        builder.finish();
        needs.log_scope_word = log_scope.and_then(|scope| self.last_word_of(scope));
        Ok(Instrumented {
            words: self.encode(),
            needs,
            log,
            probes,
            invocations: launch.invocations,
            spare_bytes: bounds.spare_bytes(),
            bounds: bounds.all,
            program: self,
        })
    }

    /// Fails if the entry point has no value of this name to show.
    pub(crate) fn check_watch(&self, id: &String) -> Result<(), Error> {
        let ids = std::slice::from_ref(id);
        probes::plan(self, Watching { ids, traces: false, invocation: None, is_checked: false }).map(drop)
    }

    /// The position in the encoded module of the last word of an id's definition.
    fn last_word_of(&self, id: Id) -> Option<usize> {
        let (offset, definition) =
            self.module.offsets().find(|(_, instruction)| instruction.result() == Some(id))?;
        Some(offset + definition.words().len() - 1)
    }

    /// Code with the same anchor runs in the order in which it is written here. Returns the constant of the log's scope.
    fn add_code(
        &mut self,
        log: LogBuffer,
        sites: &[LogSite],
        bounds: &Bounds,
        invocations: [u32; 3],
        watched: Option<[u32; 3]>,
    ) -> Result<Id, Error> {
        let entry = &self.entry;
        let ending = InvocationEnding::of(self);
        let invocation_id = find_invocation_id(self);
        let superseded = self.superseded();
        let flushes = flushes::plan(&self.module, entry.functions[0], sites);
        let mut builder = Builder::new(&mut self.module);
        builder.remove(&superseded);
        let mut writer = CodeWriter::new(builder);
        let code = &mut writer;
        let state = State::declare(code, entry, log, &bounds.buffers, flushes.most_words);
        let logger = Logger::define(code, &state, !sites.is_empty(), !bounds.accesses.is_empty());
        if let Err(reason) = state.start(code, entry, invocation_id, invocations, watched) {
            return Err(self.cannot_instrument(reason));
        }
        guards::write(code, &state, &logger, bounds);
        for &(function, anchor) in &flushes.at {
            code.go_to(anchor);
            logger.flush(code, state.pointer_in(function));
        }
        for (number, site) in sites.iter().enumerate() {
            code.go_to(site.anchor);
            let own = state.pointer_in(site.function);
            let flushes_first = flushes.before_sites.contains(&number);
            if flushes_first {
                logger.flush(code, own);
            }
            let words = flatten::words_of(code, &site.samples);
            logger.gather(code, own, (flushes_first || !site.follows).then_some(number), &words);
        }
        ending.write(code, |code| logger.finish(code, state.pointer_in(entry.functions[0])));
        writer.builder.finish();
        Ok(state.log_scope)
    }

    fn free_delivery(&self) -> Delivery {
        if self.entry.api == Api::OpenCl {
            let position = self.entry.parameters(&self.module).count() as u32;
            return Delivery::Argument { position, passing: super::ArgumentPassing::Buffer };
        }
        let number = |id, kind| self.module.decorations().find(id, kind)?.value();
        let in_first_set = self.module.ids().filter(|&id| number(id, Decoration::DescriptorSet) == Some(0));
        let taken = HashSet::from_iter(in_first_set.filter_map(|id| number(id, Decoration::Binding)));
        let binding = (0..).find(|binding| !taken.contains(binding)).unwrap_or(0);
        Delivery::Descriptor { set: 0, binding, is_uniform: false, count: Count::One }
    }

    fn locate(&self, sites: &[LogSite]) -> Vec<Probe> {
        let mut spans = Vec::from_iter(sites.iter().map(|site| (site.span, "")));
        spans.sort_by_key(|(span, _)| span.start);
        let labels = self.module.input().locate(&spans);
        let mut lines_by_file = HashMap::default();
        let label_of = |span: Span| &labels[spans.partition_point(|(own, _)| own.start < span.start)];
        let source_line_of = |span: Span| {
            let label = label_of(span);
            let (file, line) = match self.module.input().of_span(span) {
                (ReadFrom::Text(sources, _), span) if sources.is_included(span) => {
                    (label.file(), label.line())
                }
                _ => label.source_line()?,
            };
            Some((file.into(), line))
        };
        let mut line_of = |span: Span| {
            let line = label_of(span).line();
            let (position, _) = self.module.input().split(span);
            let (ReadFrom::Binary(file), _) = self.module.input().of_span(span) else { return line };
            // A label counts the instructions of a binary, from 1.
            let lines = lines_by_file.entry(position).or_insert_with(|| file.disassembly_lines());
            line.checked_sub(1).and_then(|index| lines.get(index).copied()).unwrap_or(line)
        };
        let probe = |site: &LogSite| Probe {
            text: site.text.clone(),
            is_print: site.is_print,
            opcode: site.opcode,
            part: site.part.clone(),
            follows: site.follows,
            span: site.span,
            line: line_of(site.span),
            source_line: source_line_of(site.span),
            shapes: site.samples.iter().map(|sample| sample.shape.clone()).collect(),
        };
        sites.iter().map(probe).collect()
    }

    /// A kernel's functions get another parameter, which a call through a pointer would not pass.
    fn refuse_function_pointers(&self) -> Result<(), Error> {
        let features = self.module.features();
        for capability in [Capability::DeviceEnqueue, Capability::FunctionPointersINTEL] {
            if features.has_capability(capability) {
                return Err(self.cannot_instrument(&format!("it has `{capability}`")));
            }
        }
        Ok(())
    }

    /// The entry points that do not run, with their execution modes.
    fn other_entry_points(&self) -> impl Iterator<Item = Handle> {
        let own_modes = HashSet::from_iter(self.modes().map(|(_, mode)| mode.handle));
        let all = self.section(Section::EntryPoints).chain(self.section(Section::ExecutionModes));
        all.map(|instruction| instruction.handle)
            .filter(move |handle| *handle != self.entry.declaration && !own_modes.contains(handle))
    }

    /// The instructions to remove: the other entry points, whose stages may not allow the added code, and all that
    /// belongs to `DebugPrintf`, which a driver runs only with a validation layer.
    fn superseded(&self) -> Vec<Handle> {
        let module = &self.module;
        let set_of = |id| module.set(id).or_else(|| module.definition(id)?.extended_set());
        let mut sets = self.section(Section::Imports).filter_map(|import| module.set(import.result()?));
        let needs_extension = sets.any(|set| set.is_non_semantic() && !set.is_printf());
        let is_for_printf = |instruction: &Instruction<'_>| {
            if instruction.opcode() == op::Extension {
                return !needs_extension
                    && instruction.string().as_deref() == Some(b"SPV_KHR_non_semantic_info");
            }
            let subject = instruction.result().or(instruction.target().map(|target| target.id));
            subject.and_then(set_of).is_some_and(|set| set.is_printf())
        };
        let printing = module.instructions().filter(is_for_printf).map(|instruction| instruction.handle);
        printing.chain(self.other_entry_points()).collect()
    }

    /// Sorts the module, lists the new variables in the interface, and checks the result.
    fn arrange_and_check(&mut self) -> Result<(), Error> {
        let mut log = self.module.checks.log();
        let (module, input) = self.module.edit();
        place::sort(module, input, &mut log);
        // A failure is in the log, which is read below.
        let _ = place::complete_interfaces(&mut self.module, &mut log);
        check_undefined_ids(self.source(), &mut log);
        check_module(self.source(), self.module.checks.target, &mut log);
        if self.module.bound() == u32::MAX {
            return Err(self.refuse(Span::default(), Message::out_of_id_numbers()));
        }
        log.finish(&self.module.input()).map(drop).map_err(|error| {
            let first = error.diagnostics().iter().find(|finding| finding.severity() == Severity::Error);
            let reason =
                first.map(|finding| format!("on line {}, {}", finding.location().line(), finding.message()));
            self.cannot_instrument(&reason.unwrap_or_default())
        })
    }

    fn cannot_instrument(&self, reason: &str) -> Error {
        let text = format!("this module cannot take the code that looks inside it: {reason}");
        let help = "run it with `--unchecked`, and without `--watch`, `--trace` or `DebugPrintf`";
        self.refuse(self.module.get(self.entry.declaration).span(), Message::new(text).help(help))
    }
}
