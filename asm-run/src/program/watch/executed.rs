//! Gives a program and its probes to the built-in executor, and reads what that reports.

use std::time::Duration;

use super::log::CHUNK_HEADER_WORDS;
use super::logged::{BadAccess, bad_index};
use super::probes::{self, LogSite, SampleSource};
use super::{Logged, Probe, Seen, Watching};
use crate::error::timed_out;
use crate::finding::Facts;
use crate::outcome::MAX_PRINTED_BYTES;
use crate::printf::format_kernel;
use crate::program::findings::Draft;
use crate::program::{AddressedBuffer, Program, Variable};
use spirv_asm_core::Check;
use spirv_asm_core::diagnostic::{Code, Error, Message, Span};
use spirv_asm_exec::{
    self as exec, BufferView, Executable, Lack, Launch, Outside, Position, Report, Sample, Stopped, rank,
};
use spirv_asm_ir::Anchor;

/// A timeout or a deadlock shows at most this many places.
const POSITIONS_SHOWN: usize = 8;

/// The sizes of a dispatch, and how it is run.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub groups: [u32; 3],
    pub local: [u32; 3],
    pub dimensions: u32,
    pub subgroup_size: Option<u32>,
    pub seed: u64,
    pub has_maintenance8: bool,
}

pub(crate) struct Lowered {
    pub executable: Executable,
    /// Indexed by [`Seen::probe`].
    pub probes: Vec<Probe>,
}

impl Program {
    /// What the executor lacks is an error with the code `unsupported`.
    pub(crate) fn lower(
        &self,
        watching: Watching<'_>,
        sizes: Sizes,
        inputs: &[(&Variable, Vec<BufferView>)],
        addressed: &[BufferView],
    ) -> Result<Lowered, Error> {
        let sites = probes::plan(self, watching)?;
        let launch = Launch {
            module: &self.module,
            decorations: &self.module.decorations(),
            constants: &self.constants,
            entry_point: self.entry.declaration,
            groups: sizes.groups,
            local: sizes.local,
            dimensions: sizes.dimensions,
            subgroup_size: sizes.subgroup_size,
            inputs: &inputs
                .iter()
                .filter_map(|(variable, views)| Some((variable.id?, views.clone())))
                .collect(),
            addressed,
            probes: &Vec::from_iter(sites.iter().map(probe_at)),
            invocation: watching.invocation,
            detectors: self.detectors(watching.is_checked),
            has_maintenance8: sizes.has_maintenance8,
            seed: sizes.seed,
        };
        match Executable::new(launch) {
            Ok(executable) => Ok(Lowered { executable, probes: self.locate(&sites) }),
            Err(Lack { what, instruction }) => {
                let message = Message::new(format!("the built-in executor cannot run {what}"));
                Err(self.error(Code::UNSUPPORTED, self.module.get(instruction).span(), message))
            }
        }
    }

    /// `timeout` is the time that the run was given.
    pub(crate) fn read_report(
        &self,
        mut report: Report,
        addressed: &[AddressedBuffer],
        timeout: Duration,
    ) -> Logged {
        let mut seen =
            Vec::from_iter(report.seen.into_iter().enumerate().map(
                |(turn, exec::Seen { probe, invocation, bytes })| Seen { probe, invocation, bytes, turn },
            ));
        seen.sort_by_key(|seen| rank(seen.invocation));
        report.printed.sort_by_key(|print| rank(print.invocation));
        let mut logged = Logged {
            seen,
            has_overflowed: report.has_overflowed,
            last_writer: report.last_writer,
            race_limit: report.race_limit,
            ..Logged::default()
        };
        for print in &report.printed {
            let text = format_kernel(&print.format, &print.arguments);
            if logged.printed.len() + text.len() > MAX_PRINTED_BYTES {
                logged.has_overflowed = true;
                break;
            }
            logged.printed += &text;
        }

        let mut drafts = self.describe_findings(&report.findings, addressed);
        match &report.stopped {
            Some(stopped) if stopped.is_deadlock => drafts.push(self.deadlock(stopped)),
            Some(stopped) => logged.stopped = Some(self.timeout(stopped, timeout)),
            None => {}
        }
        for fault in report.faults {
            let access = BadAccess {
                check: if let Outside::Address(_) = fault.outside {
                    Check::UndefinedBehavior
                } else {
                    Check::OutOfBounds
                },
                what: describe(fault.outside),
                root: fault.root,
                span: self.source().span(fault.place),
                access: fault.access.map(|access| self.source().span(access)),
                invocation: fault.invocation,
                invocations: fault.invocations,
                is_count_complete: report.stopped.is_none(),
            };
            drafts.push(access.draft(self));
        }
        let (findings, omitted_findings) = self.locate_findings(drafts);
        Logged { findings, omitted_findings, ..logged }
    }

    fn timeout(&self, stopped: &Stopped, timeout: Duration) -> Error {
        let (span, message) =
            self.with_positions(Message::new(timed_out(timeout).message), stopped, who_stands_at);
        let help = "a loop may be endless; if it is only slow, raise `--timeout`, or try `--unchecked` or `--device driver`";
        self.error(Code::TIMEOUT, span, message.help(help))
    }

    fn deadlock(&self, stopped: &Stopped) -> Draft {
        let message = Message::new("every invocation waits, and none can go on");
        let (span, message) = self.with_positions(message, stopped, who_waits_at);
        let message = message.help("the loop waits for a value that no invocation is going to write, or for one that waits for it in turn");
        let invocations =
            stopped.positions.iter().take(POSITIONS_SHOWN).map(|position| position.invocation).collect();
        let facts = Facts { count: 1, invocations, element: None, causes: vec![span] };
        Draft { check: Check::Deadlock, span, message, facts }
    }

    /// Shows where the invocations are. Also returns the span of the first.
    fn with_positions(
        &self,
        mut message: Message,
        stopped: &Stopped,
        label: fn(&Position) -> String,
    ) -> (Span, Message) {
        let span_of = |position: &Position| self.source().span(self.module.get(position.instruction).place());
        let mut shown = stopped.positions.iter().take(POSITIONS_SHOWN);
        let first = shown.next();
        if let Some(first) = first {
            message = message.label(label(first));
        }
        for position in shown {
            message = message.related(span_of(position), label(position));
        }
        if let Some(others @ [_, ..]) = stopped.positions.get(POSITIONS_SHOWN..) {
            let count: u64 = others.iter().map(|position| position.invocations).sum();
            message = message.note(format!("{count} more are at other places"));
        }
        let span = first.map_or(self.module.get(self.entry.declaration).span(), span_of);
        (
            span,
            message
                .note(format!("{} of {} workgroups had finished", stopped.finished_groups, stopped.groups)),
        )
    }
}

/// A value takes as much of the log as it does on a driver.
fn probe_at(site: &LogSite) -> exec::Probe {
    let Anchor::After(after) = site.anchor else { unreachable!("a site follows a label or an instruction") };
    let samples = site.samples.iter().map(|sample| match sample.reading {
        SampleSource::Itself => Sample::Value(sample.id),
        SampleSource::Load | SampleSource::AtomicLoad(_) => Sample::Pointee(sample.id),
    });
    let overhead = if site.follows { 0 } else { 4 * (CHUNK_HEADER_WORDS as usize + 1) };
    exec::Probe { after, samples: samples.collect(), overhead }
}

fn describe(outside: Outside) -> String {
    match outside {
        Outside::Index { noun, index, length } => bad_index(index, noun, Some(length)),
        Outside::Bytes { offset, count, size } => {
            format!(
                "an access of {count} bytes at offset {offset} is outside the {size} bytes that there are"
            )
        }
        Outside::Address(0) => "memory is reached through a null pointer".into(),
        Outside::Address(address) => format!("the address {address:#x} lies in no buffer and no variable"),
    }
}

fn who_stands_at(&Position { invocation: [x, y, z], invocations, is_waiting, .. }: &Position) -> String {
    match (invocations - 1, is_waiting) {
        (0, false) => format!("invocation {x},{y},{z} is here"),
        (0, true) => format!("invocation {x},{y},{z} waits here"),
        (others, false) => format!("invocation {x},{y},{z} and {others} more are here"),
        (others, true) => format!("invocation {x},{y},{z} and {others} more wait here"),
    }
}

/// In a deadlock, those that do not wait for others wait for memory to change.
fn who_waits_at(
    position @ &Position { invocation: [x, y, z], invocations, is_waiting, .. }: &Position,
) -> String {
    match invocations - 1 {
        _ if is_waiting => who_stands_at(position),
        0 => format!("invocation {x},{y},{z} spins in this loop"),
        others => format!("invocation {x},{y},{z} and {others} more spin in this loop"),
    }
}
