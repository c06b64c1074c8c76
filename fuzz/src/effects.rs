//! Runs a module on the built-in executor before and after a pass, to see that the pass keeps what it does.
//!
//! Each run has one invocation, so that no result depends on where invocations reconverge. The inputs and outputs of any
//! stage become `Private` variables, and several rounds with other inputs take the place of several invocations.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, ExecutionModel, Op, StorageClass};
use spirv_asm_core::grammar::{self, op};
use spirv_asm_exec::{Detectors, Probe, Sample};
use spirv_asm_ir::{Block, Instruction, Module, Section};

use crate::demotion::demote;
use crate::dispatch::{Dispatch, Input, decode, entry_function};
use crate::undefined::{FILLERS, fill};

const ROUNDS: u32 = 3;
const BUFFER_WORDS: usize = 64;
const TIME_BEFORE: Duration = Duration::from_millis(5);
/// No pass makes a run this much slower, unless it never ends.
const TIME_AFTER: Duration = Duration::from_secs(3);
/// Demotion gives out new ids above the bound.
const MOST_IDS: u32 = 1 << 22;

/// What a run leaves.
#[derive(Debug, PartialEq)]
struct Effects {
    buffers: BTreeMap<Input, Vec<u32>>,
    /// The bytes of the `Private` variables.
    variables: Vec<Vec<u8>>,
}

#[derive(Debug, PartialEq)]
enum Ending {
    Returned(Effects),
    /// By an access out of bounds, or at an `OpUnreachable`.
    Undefined,
    TimedOut,
    /// The executor cannot run the module.
    Refused,
}

/// Says how many rounds it has compared. The global ids must have kept their numbers.
pub fn assert_same_effects(before: &[u32], after: &[u32]) -> usize {
    let (Some(before), Some(after)) = (runnable(before), runnable(after)) else { return 0 };
    let mut compared = 0;
    for round in 0..ROUNDS {
        let expected = match run(&before, round, 0, TIME_BEFORE) {
            Ending::Refused | Ending::TimedOut => break,
            Ending::Undefined => continue,
            returned => returned,
        };
        let found = run(&after, round, 0, TIME_AFTER);
        if found == Ending::Refused {
            break;
        }
        // What depends on an undefined value or on an address may become anything.
        let is_defined =
            || (1..FILLERS.len()).all(|variant| run(&before, round, variant, TIME_BEFORE) == expected);
        assert!(
            found == expected || !is_defined(),
            "in round {round} it left\n{expected:?}\nand now\n{found:?}"
        );
        compared += usize::from(found == expected);
    }
    compared
}

/// The first entry point as a compute shader or a kernel, with each id defined once.
fn runnable(words: &[u32]) -> Option<dr::Module> {
    let mut module = dr::load_words(words).ok()?;
    module.header.as_ref().filter(|header| header.bound < MOST_IDS)?;
    let model = &mut module.entry_points.first_mut()?.operands[0];
    if *model != Operand::ExecutionModel(ExecutionModel::Kernel) {
        *model = Operand::ExecutionModel(ExecutionModel::GLCompute);
    }
    module.execution_modes.clear();
    module.annotations.retain(|one| !one.operands.contains(&Operand::Decoration(Decoration::BuiltIn)));
    for instruction in module.all_inst_iter_mut() {
        if matches!(instruction.class.opcode, Op::Kill | Op::TerminateInvocation) {
            *instruction = dr::Instruction::new(Op::Unreachable, None, None, Vec::new());
        }
        for operand in &mut instruction.operands {
            if let Operand::StorageClass(class @ (StorageClass::Input | StorageClass::Output)) = operand {
                *class = StorageClass::Private;
            }
        }
    }
    demote(&mut module);
    Some(module)
}

/// `round` chooses the inputs. `variant` chooses the undefined values and the addresses.
fn run(module: &dr::Module, round: u32, variant: usize, timeout: Duration) -> Ending {
    let mut module = module.clone();
    fill(&mut module, FILLERS[variant], round);
    let Some(module) = decode(&module.assemble()) else { return Ending::Refused };
    // Small integers hit cases and elements.
    let mut random = Rng::with_seed(round.into());
    let contents = Vec::from_iter((0..BUFFER_WORDS).map(|_| random.u32(..4)));
    let probes = probes_at_returns(&module);
    let detectors = Detectors { bounds: true, ..Detectors::default() };
    let dispatch = Dispatch {
        invocations: 1,
        contents: &contents,
        probes: &probes,
        spare_buffers: variant,
        timeout,
        detectors,
    };
    let Ok(dispatched) = dispatch.run(&module) else { return Ending::Refused };
    let report = dispatched.report;
    if !report.faults.is_empty() {
        Ending::Undefined
    } else if report.stopped.is_some() {
        Ending::TimedOut
    } else if report.seen.is_empty() {
        Ending::Undefined
    } else {
        let variables = report.seen.into_iter().map(|seen| seen.bytes).collect();
        Ending::Returned(Effects { buffers: dispatched.buffers, variables })
    }
}

/// Each logs the `Private` variables, in the order of their id numbers.
fn probes_at_returns(module: &Module) -> Vec<Probe> {
    let declarations = module.section(Section::Declarations);
    let private = declarations.filter(|declaration| {
        declaration.opcode() == op::Variable
            && declaration.storage_class() == Some(grammar::StorageClass::Private)
    });
    let mut variables = Vec::from_iter(private.filter_map(Instruction::result));
    variables.sort_by_key(|&id| module.number(id).0);
    let probe_at_end = |block: &Block| {
        block.terminator.filter(|&terminator| module.get(terminator).opcode() == op::Return)?;
        let after = block.body.last().copied().or(block.label)?;
        Some(Probe { after, samples: variables.iter().copied().map(Sample::Pointee).collect(), overhead: 0 })
    };
    let blocks = entry_function(module).into_iter().flat_map(|function| function.blocks.iter());
    blocks.filter_map(|(_, block)| probe_at_end(block)).collect()
}
