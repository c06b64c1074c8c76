//! Runs small compute shaders in which each invocation writes one word of a buffer. They need not be legal: an id may be
//! assigned again, and the branches are followed as they are.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::time::Duration;

use rspirv::binary::Assemble;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_exec::{Detectors, Probe};
use spirv_asm_ir::Instruction;

use crate::demotion::demote;
use crate::dispatch::{Dispatch, decode};
use crate::undefined::{FILLERS, fill};

const INVOCATIONS: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Run {
    /// The words of the storage buffer.
    pub words: Vec<u32>,
    /// Whether the invocations were in step at each barrier: they had come by the same blocks, but
    /// for those within constructs that they had left by the merge block.
    pub has_uniform_barriers: bool,
}

/// Panics if a branch or a word of the buffer depends on an undefined value, or if a word is not written.
pub fn run(words: &[u32]) -> Run {
    let mut module = rspirv::dr::load_words(words).unwrap();
    demote(&mut module);
    let [first, others @ ..] = FILLERS.map(|filler| run_filled(module.clone(), filler));
    for other in others {
        assert!(other.paths == first.paths, "a branch depends on an undefined value");
        assert_eq!(other.words, first.words, "the buffer holds an undefined value");
    }
    let trails = first.paths.map(|path| trails_at_barriers(&path));
    Run { words: first.words, has_uniform_barriers: trails.iter().all(|own| *own == trails[0]) }
}

/// What an invocation passes on its path. Blocks go by the numbers of their labels.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    Block(u32),
    /// A merge instruction that names this merge block.
    Header(u32),
    Barrier,
}

struct Filled {
    words: Vec<u32>,
    paths: [Vec<Event>; INVOCATIONS],
}

fn run_filled(mut module: rspirv::dr::Module, filler: u32) -> Filled {
    fill(&mut module, filler, filler);
    let module = decode(&module.assemble()).unwrap();
    let number = |id: Id| module.number(id).0;
    let event_at = |instruction: Instruction<'_>| match instruction.opcode() {
        op::Label => Some(Event::Block(number(instruction.result()?))),
        op::SelectionMerge | op::LoopMerge => Some(Event::Header(number(instruction.labels().next()?.id))),
        op::ControlBarrier => Some(Event::Barrier),
        _ => None,
    };
    let (events, probes): (Vec<_>, Vec<_>) = module
        .instructions()
        .filter_map(|instruction| {
            let probe = Probe { after: instruction.handle, samples: Vec::new(), overhead: 16 };
            Some((event_at(instruction)?, probe))
        })
        .unzip();
    let dispatch = Dispatch {
        invocations: INVOCATIONS as u32,
        contents: &[filler; INVOCATIONS],
        probes: &probes,
        spare_buffers: 0,
        timeout: TIMEOUT,
        detectors: Detectors { bounds: true, ..Detectors::default() },
    };
    let mut dispatched =
        dispatch.run(&module).unwrap_or_else(|lack| panic!("the executor cannot run {lack}"));
    let report = dispatched.report;
    assert!(report.stopped.is_none() && !report.has_overflowed, "the shader does not end");
    assert!(report.faults.is_empty(), "an index is out of bounds or undefined");
    let mut paths = [const { Vec::new() }; INVOCATIONS];
    for seen in report.seen {
        paths[seen.invocation[0] as usize].push(events[seen.probe]);
    }
    Filled { words: dispatched.buffers.pop_first().expect("the shader has a buffer").1, paths }
}

/// For each barrier on a path, the blocks that lead to it, without those in constructs that were left by their merge block.
///
/// The executor reconverges wherever invocations meet, so only the path shows whether a device would have to.
fn trails_at_barriers(path: &[Event]) -> Vec<Vec<u32>> {
    let mut trails = Vec::new();
    let mut trail = Vec::new();
    // The merge blocks that are still to come, each with the length of the trail at its header.
    let mut pending = Vec::<(u32, usize)>::new();
    for &event in path {
        match event {
            Event::Block(label) => {
                if let Some(position) = pending.iter().position(|&(merge, _)| merge == label) {
                    trail.truncate(pending[position].1);
                    pending.truncate(position);
                }
                trail.push(label);
            }
            Event::Header(merge) if pending.iter().any(|&(earlier, _)| earlier == merge) => {}
            Event::Header(merge) => pending.push((merge, trail.len())),
            Event::Barrier => trails.push(trail.clone()),
        }
    }
    trails
}
