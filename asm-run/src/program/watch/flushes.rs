//! Chooses where an invocation moves the words that it has gathered to the log.
//!
//! A write to a buffer takes lavapipe some fifty times as long to compile as one to an invocation's own array.
//! So probes write to such an array, and it is flushed only where it could otherwise overflow.

use foldhash::{HashMap, HashSet};

use super::code::start_of;
use super::probes::LogSite;
use crate::program::called_function;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Anchor, BlockIndex, CallGraph, ControlFlow, Dominators, FunctionIndex, Handle, Module};

/// The most words in the array, unless one probe needs more. A GPU allocates the array for each resident invocation.
const USUAL_CAPACITY: u32 = 512;

#[derive(Default)]
pub(super) struct Flushes {
    /// At the start of a loop or a callback, or before a call.
    pub at: Vec<(FunctionIndex, Anchor)>,
    /// The sites that flush first.
    pub before_sites: HashSet<usize>,
    /// The most words that the array can come to hold.
    pub most_words: u32,
}

/// Something that adds words to the array.
#[derive(Clone, Copy)]
enum Event {
    Site(usize),
    Call(Handle),
}

/// For each block, its events in their order, with the most words that each adds.
type Events = DenseMap<BlockIndex, Vec<(Event, u32)>>;

pub(super) fn plan(module: &Module, entry: FunctionIndex, sites: &[LogSite]) -> Flushes {
    if sites.is_empty() {
        return Flushes::default();
    }
    let capacity = sites.iter().map(LogSite::word_count).fold(USUAL_CAPACITY, u32::max);
    let mut by_anchor: HashMap<_, Vec<_>> = HashMap::default();
    for (number, site) in sites.iter().enumerate() {
        by_anchor.entry(site.anchor).or_default().push((Event::Site(number), site.word_count()));
    }
    let mut flushes = Flushes::default();
    let mut most_words = HashMap::default();
    let all_callbacks = HashSet::from_iter(
        module.instructions().flat_map(|instruction| callbacks(module, instruction.handle)),
    );
    for function in callees_first(module, entry) {
        let events_at = |handle: Handle| {
            // Only recursion leaves a callee unknown.
            let words_of = |callee| most_words.get(&callee).copied().unwrap_or(capacity);
            let call = called_function(module, module.get(handle))
                .map(|callee| (Event::Call(handle), words_of(callee)));
            // A callback runs any number of times, so it flushes at its start and may leave the array full.
            let logs = callbacks(module, handle).any(|callback| words_of(callback) > 0);
            let call = call.or(logs.then_some((Event::Call(handle), capacity)));
            call.into_iter().chain(by_anchor.get(&Anchor::After(handle)).into_iter().flatten().copied())
        };
        let blocks = module.outline().functions[function].blocks.values();
        let events = blocks.iter().map(|block| block.handles().flat_map(events_at).collect());
        let most = flushes.add(module, function, &events.collect(), capacity);
        most_words.insert(function, most);
        if most > 0 && all_callbacks.contains(&function) {
            flushes.at.extend(start_of(module, &blocks[0]).map(|start| (function, start)));
        }
    }
    Flushes { most_words: most_words.into_values().max().unwrap_or(0), ..flushes }
}

impl Flushes {
    /// Plans the flushes of one function. Returns the most words that a call of it adds to the array.
    fn add(&mut self, module: &Module, function: FunctionIndex, events: &Events, capacity: u32) -> u32 {
        let blocks = &module.outline().functions[function].blocks;
        if events.values().iter().flatten().all(|&(_, words)| words == 0) {
            return 0;
        }
        let flow = ControlFlow::of(module, function);
        let dominators = Dominators::of(&flow);
        let mut flushing_loops = HashSet::default();
        for round in 0.. {
            let mut at_start = DenseMap::filled(blocks.len(), 0);
            let mut flushing_events = Vec::new();
            let mut most = 0;
            let mut loops = Vec::new();
            let mut growing_loops = Vec::new();
            for &block in &dominators.reverse_post_order {
                let mut words = if flushing_loops.contains(&block) { 0 } else { at_start[block] };
                for &(event, added) in &events[block] {
                    if words + added > capacity {
                        flushing_events.push(event);
                        words = 0;
                    }
                    words += added;
                    most = most.max(words);
                }
                for &next in flow.successors(block).iter().filter(|&next| !flushing_loops.contains(next)) {
                    if dominators.position(next) > dominators.position(block) {
                        at_start[next] = words.max(at_start[next]);
                    } else {
                        loops.push(next);
                        growing_loops.extend((words > at_start[next]).then_some(next));
                    }
                }
            }
            if !growing_loops.is_empty() {
                // One flush can change what another loop finds. To stay linear, the third round gives each loop one.
                flushing_loops.extend(if round < 2 { growing_loops } else { loops });
                continue;
            }
            let headers =
                dominators.reverse_post_order.iter().filter(|&block| flushing_loops.contains(block));
            self.at
                .extend(headers.filter_map(|&header| Some((function, start_of(module, &blocks[header])?))));
            for event in flushing_events {
                match event {
                    Event::Site(number) => _ = self.before_sites.insert(number),
                    Event::Call(call) => self.at.push((function, Anchor::Before(call))),
                }
            }
            return most;
        }
        unreachable!("no loop grows once each has a flush")
    }
}

fn callbacks(module: &Module, handle: Handle) -> impl Iterator<Item = FunctionIndex> {
    module.get(handle).callbacks().filter_map(|callback| module.outline().function_named(module, callback.id))
}

/// The functions that `entry` reaches, each after those that it calls.
fn callees_first(module: &Module, entry: FunctionIndex) -> Vec<FunctionIndex> {
    let calls = CallGraph::of(module);
    let mut order = Vec::new();
    let mut seen = HashSet::from_iter([entry]);
    let mut path = vec![(entry, calls.callees(entry).iter())];
    while let Some((function, callees)) = path.last_mut() {
        match callees.find(|&&callee| seen.insert(callee)) {
            Some(&callee) => path.push((callee, calls.callees(callee).iter())),
            None => {
                order.push(*function);
                path.pop();
            }
        }
    }
    order
}
