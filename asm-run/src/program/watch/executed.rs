//! Gives a program and its probes to the built-in executor, and reads what that reports.

use std::time::Duration;

use super::log::CHUNK_HEADER_WORDS;
use super::logged::{BadAccess, bad_index};
use super::probes::{self, LogSite, SampleSource};
use super::{Logged, Probe, Seen, Watching};
use crate::error::timed_out;
use crate::outcome::MAX_PRINTED_BYTES;
use crate::printf::format_kernel;
use crate::program::{Program, Variable};
use spirv_asm_core::diagnostic::{Code, Error, Log, Message};
use spirv_asm_exec::{
    self as exec, BufferView, Executable, Lack, Launch, Outside, Position, Report, Sample, Stopped, rank,
};
use spirv_asm_ir::Anchor;

/// A timeout shows at most this many places.
const POSITIONS_SHOWN: usize = 8;

/// The sizes of a dispatch.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub groups: [u32; 3],
    pub local: [u32; 3],
    pub dimensions: u32,
    pub subgroup_size: Option<u32>,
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
            checks_bounds: watching.checks_bounds,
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
    pub(crate) fn read_report(&self, mut report: Report, timeout: Duration) -> Logged {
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

        let mut log = Log::strict();
        if let Some(stopped) = &report.stopped {
            self.report_timeout(stopped, timeout, &mut log);
        }
        for fault in report.faults {
            let access = BadAccess {
                what: describe(fault.outside),
                root: fault.root,
                span: self.source().span(fault.place),
                access: fault.access.map(|access| self.source().span(access)),
                invocation: fault.invocation,
                invocations: fault.invocations,
                is_count_complete: report.stopped.is_none(),
            };
            access.report(self, &mut log);
        }
        let found = log.finish(&self.module.input()).err();
        if report.stopped.is_some() {
            Logged { stopped: found, ..logged }
        } else {
            Logged { faults: found, ..logged }
        }
    }

    fn report_timeout(&self, stopped: &Stopped, timeout: Duration, log: &mut Log) {
        let span_of = |position: &Position| self.source().span(self.module.get(position.instruction).place());
        let mut message = Message::new(timed_out(timeout).message);
        let mut shown = stopped.positions.iter().take(POSITIONS_SHOWN);
        let first = shown.next();
        if let Some(first) = first {
            message = message.label(who_stands_at(first));
        }
        for position in shown {
            message = message.related(span_of(position), who_stands_at(position));
        }
        if let Some(others @ [_, ..]) = stopped.positions.get(POSITIONS_SHOWN..) {
            let count: u64 = others.iter().map(|position| position.invocations).sum();
            message = message.note(format!("{count} more are at other places"));
        }
        let span = first.map_or(self.module.get(self.entry.declaration).span(), span_of);
        log.error(Code::TIMEOUT, span, || {
            message
                .note(format!("{} of {} workgroups had finished", stopped.finished_groups, stopped.groups))
                .help(
                    "a loop may be endless; if it is only slow, raise `--timeout`, or try `--device driver`",
                )
        });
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
