//! Turns an entry point into flat operations on registers.
//!
//! A value is a list of words, each a constant or a register (`values`). So taking a composite apart costs nothing, and an
//! operation on constants is done here. `functions` lowers the blocks, in the layout of `order`, and passes each instruction to the
//! module for its kind. A global is lowered at its first use, into the prologue that runs before the entry point (`variables`).
//!
//! `checks` adds what the detectors need.
//!
//! Nothing here trusts the module's types: what does not fit is refused, and never reaches the machine.

mod access;
mod arithmetic;
mod atomics;
mod built_ins;
mod chains;
mod checks;
mod composites;
mod conversions;
mod cooperative;
mod functions;
mod geometry;
mod glsl;
mod groups;
mod opencl;
mod operands;
mod order;
mod pointers;
mod probes;
mod support;
mod types;
mod values;
mod variables;

pub use support::{is_lacking, is_lacking_glsl};

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::code::{Code, Flow, Grid, IndexSite, Label, Operation, ProgramVariable};
use crate::lanes::{CHUNK, Register};
use crate::launch::{Launch, MAX_STATE_BYTES};
use crate::machine::Batch;
use crate::objects::{Object, Objects, Space};
use checks::Checking;
use functions::Callee;
use spirv_asm_core::grammar::Set;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{FunctionIndex, Handle, Instruction, Module, Uses};
use support::Modes;
use types::{Strides, Types};
use values::Word;

/// A batch has about this many lanes, unless one workgroup has more.
const BATCH_LANES: usize = 256;
/// A batch has fewer workgroups if their variables and values would take much more than this.
const BATCH_BYTES: u64 = 4 << 20;

/// Something in a module that the executor cannot run.
#[derive(Clone, Debug)]
pub struct Lack {
    /// It completes "the executor cannot run ...".
    pub what: String,
    pub instruction: Handle,
}

/// A [`Lack`] in the instruction that is being lowered.
#[derive(Clone)]
struct Refusal(String);

type Lowered<T> = Result<T, Refusal>;

/// The words of an instruction's result, or `None` if the instruction is of another kind.
type Outcome = Lowered<Option<Vec<Word>>>;

fn refuse<T>(what: impl Into<String>) -> Lowered<T> {
    Err(Refusal(what.into()))
}

/// For what a valid module does not have.
fn malformed() -> Refusal {
    Refusal("an instruction whose operands do not fit it".into())
}

/// The operations of one block, with the instruction that each comes from.
#[derive(Default)]
struct BlockCode {
    operations: Vec<(Operation, Handle)>,
    /// What the registers of variables are known to hold at its end.
    known: HashMap<Register, Word>,
}

struct Lowering<'m> {
    launch: Launch<'m>,
    module: &'m Module,
    types: &'m Types<'m>,
    modes: &'m Modes,
    uses: OnceCell<Uses>,
    /// The instruction that is being lowered.
    current: Handle,
    block: BlockCode,
    prologue: BlockCode,
    is_in_prologue: bool,
    /// The operations so far, in their final order.
    finished: Vec<(Operation, Handle)>,
    labels: Vec<u32>,

    values: DenseMap<Id, Option<Rc<[Word]>>>,
    /// For the pointers that lead into a matrix with a layout of its own.
    strides: HashMap<Id, Strides>,
    constants: HashMap<u32, Register>,
    register_count: u32,
    /// The words of all values and accesses so far. It bounds the cost.
    spent_words: u64,

    entry: FunctionIndex,
    callees: HashMap<FunctionIndex, Callee>,
    /// The functions that have been called and not lowered.
    pending: Vec<FunctionIndex>,
    /// For an instruction, the positions of the probes after it.
    probes: HashMap<Handle, Vec<usize>>,

    objects: Objects,
    indexes: Vec<IndexSite>,
    program_variables: Vec<ProgramVariable>,
    /// The program-scope variables whose initializers cannot be lowered.
    unusable: HashMap<Id, Refusal>,
    writable: HashSet<usize>,
    private_words: u64,
    workgroup_bytes: u32,
    observes_convergence: bool,
    needs_one_thread: bool,
    checking: Checking,
}

pub(crate) fn lower(launch: Launch<'_>) -> Result<Code, Lack> {
    let module = launch.module;
    let modes = Modes::of(launch)?;
    let types = Types::of(launch, &modes);
    let named = module.get(launch.entry_point).entry_function();
    let entry = named.and_then(|named| module.outline().function_named(module, named.id));
    let entry = entry.ok_or_else(|| Lack { what: malformed().0, instruction: launch.entry_point })?;
    let mut probes = HashMap::<_, Vec<_>>::default();
    for (position, probe) in launch.probes.iter().enumerate() {
        probes.entry(probe.after).or_default().push(position);
    }
    let mut lowering = Lowering {
        launch,
        module,
        types: &types,
        modes: &modes,
        uses: OnceCell::new(),
        current: launch.entry_point,
        block: BlockCode::default(),
        prologue: BlockCode::default(),
        is_in_prologue: false,
        finished: Vec::new(),
        labels: Vec::new(),
        values: DenseMap::filled(module.id_count(), None),
        strides: HashMap::default(),
        constants: HashMap::from_iter([(0, Register::ZERO)]),
        register_count: Register::FIRST_FREE.0,
        spent_words: 0,
        entry,
        callees: HashMap::default(),
        pending: Vec::new(),
        probes,
        objects: Objects::new(modes.address_width),
        indexes: Vec::new(),
        program_variables: Vec::new(),
        unusable: HashMap::default(),
        writable: HashSet::default(),
        private_words: 0,
        workgroup_bytes: 0,
        observes_convergence: false,
        needs_one_thread: !launch.probes.is_empty() || launch.seed != 0,
        checking: Checking::new(launch),
    };
    match lowering.entry_point() {
        Ok(start) => lowering.finish(start),
        Err(Refusal(what)) => Err(Lack { what, instruction: lowering.current }),
    }
}

impl<'m> Lowering<'m> {
    /// Returns the label of the prologue.
    fn entry_point(&mut self) -> Lowered<Label> {
        let function = self.entry;
        self.find_callees(function)?;
        self.checking.needs_constants = true;
        self.declare_program_memory()?;
        self.checking.needs_constants = false;
        let entry = self.in_prologue(|this| this.pass_arguments(function))?;
        while let Some(function) = self.pending.pop() {
            self.function(function)?;
        }
        self.current = self.launch.entry_point;
        self.block = std::mem::take(&mut self.prologue);
        self.allow_preemption();
        self.emit(Operation::Flow(Flow::Call(entry)));
        self.emit(Operation::Flow(Flow::Exit));
        let start = self.new_label();
        let prologue = std::mem::take(&mut self.block);
        self.place(start, prologue.operations);
        Ok(start)
    }

    fn finish(self, start: Label) -> Result<Code, Lack> {
        let launch = self.launch;
        let mut grid = Grid {
            groups: launch.groups,
            local: launch.local,
            subgroup_size: self.modes.subgroup_size,
            groups_per_batch: 1,
        };
        // Probes play no part in this estimate, since the size of a batch shows in the order of atomics.
        let words = self.private_words + self.module.id_count() as u64;
        let group_bytes = 4 * words * grid.workgroup_size() as u64 + u64::from(self.workgroup_bytes);
        let in_one_chunk = (CHUNK / grid.workgroup_size()) as u64;
        let affordable =
            (BATCH_BYTES / group_bytes).max(if self.workgroup_bytes == 0 { in_one_chunk } else { 1 });
        let wanted = (BATCH_LANES / grid.workgroup_size()) as u64;
        grid.groups_per_batch = wanted.min(affordable).clamp(1, grid.group_count().into()) as u32;

        let (operations, origins): (Vec<_>, Vec<_>) = self.finished.into_iter().unzip();
        let mut work_before = vec![0];
        for operation in &operations {
            work_before.push(work_before[work_before.len() - 1] + operation.work());
        }
        let buffer_of =
            |object: &Object| if let Space::Buffer(buffer) = object.space { buffer + 1 } else { 0 };
        let buffer_count = self.objects.all().iter().map(buffer_of).max().unwrap_or(0);
        let code = Code {
            tables: self.checking.finish(buffer_count, &self.writable),
            operations,
            origins,
            work_before,
            labels: self.labels,
            start,
            register_count: self.register_count,
            constants: self.constants.into_iter().map(|(value, register)| (register, value)).collect(),
            objects: self.objects,
            indexes: self.indexes,
            program_variables: self.program_variables.into(),
            writable: self.writable.into_iter().collect(),
            workgroup_bytes: self.workgroup_bytes,
            grid,
            observes_convergence: self.observes_convergence,
            needs_one_thread: self.needs_one_thread,
            logged_invocation: launch.invocation,
            detectors: launch.detectors,
            seed: launch.seed,
        };
        match Batch::bytes(&code) {
            ..=MAX_STATE_BYTES => Ok(code),
            bytes => Err(Lack { what: too_much_memory(bytes).0, instruction: launch.entry_point }),
        }
    }

    fn emit(&mut self, operation: Operation) {
        self.block.operations.push((operation, self.current));
    }

    /// A seeded order may let other invocations go first here.
    fn allow_preemption(&mut self) {
        if self.launch.seed != 0 {
            self.emit(Operation::Flow(Flow::Preempt));
        }
    }

    fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    /// Appends a block to the code.
    fn place(&mut self, label: Label, operations: Vec<(Operation, Handle)>) {
        self.labels[label.0 as usize] = self.finished.len() as u32;
        self.finished.extend(operations);
    }

    /// Lets `lower` emit into the prologue.
    fn in_prologue<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.block, &mut self.prologue);
        self.is_in_prologue = true;
        let result = lower(self);
        self.is_in_prologue = false;
        std::mem::swap(&mut self.block, &mut self.prologue);
        result
    }

    /// Lowers any instruction that is no phi and does not end a block.
    fn instruction(&mut self, instruction: Instruction<'m>) -> Lowered<()> {
        let is_without_effect =
            instruction.only_describes() || instruction.extended_set().is_some_and(Set::is_non_semantic);
        if is_without_effect {
            return Ok(());
        }
        let operands = self.operands(instruction)?;
        let kinds = [
            Self::memory,
            Self::pointer_instruction,
            Self::composite,
            Self::conversion,
            Self::arithmetic,
            Self::linear_algebra,
            Self::glsl,
            Self::opencl,
            Self::call,
            Self::synchronization,
            Self::group,
            Self::cooperative,
        ];
        for lower in kinds {
            if let Some(words) = lower(self, &operands)? {
                let words = self.check_instruction(&operands, words)?;
                return instruction.result().map_or(Ok(()), |id| self.define(id, words));
            }
        }
        refuse(format!(
            "`{}`",
            instruction.operation().map_or(instruction.own_name().into(), |opcode| opcode.to_string())
        ))
    }
}

fn too_much_memory(bytes: u64) -> Refusal {
    Refusal(format!(
        "a workgroup whose variables and values take at least {} MiB, which is past its limit of {} MiB",
        bytes.div_ceil(1 << 20),
        MAX_STATE_BYTES >> 20
    ))
}
