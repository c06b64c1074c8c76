//! A `Function` variable that is read before anything can have been stored in it.
//!
//! Compilers load such variables all the time, to insert a component or to pass them on. So a read is reported only
//! if it first runs before every write, and its value is then computed with or decides something.
//!
//! 1. [`Variables::early_reads`] finds the loads that stand above all writes. Most functions have none, and end here.
//! 2. [`Writes`] tells which of them also run before all writes.
//! 3. [`report_uses`] follows their values.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Body;
use crate::Context;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{GlslStd450, OpenClStd, Set, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{BlockIndex, ControlFlow, Dominators, IdOperand, Instruction};

pub(crate) fn check(cx: &Context<'_>) {
    let id_count = cx.module.id_count();
    let mut variables = Variables {
        behind_pointer: DenseMap::filled(id_count, None),
        is_written: DenseMap::filled(id_count, false),
    };
    for (function, _) in cx.has_known_edges.iter().filter(|&(_, &is_known)| is_known) {
        let body = Body { cx, function };
        let reads = variables.early_reads(body);
        if !reads.is_empty() && cx.code_of(function).all(|code| cx.is_sound(code)) {
            report_uses(body, &variables, &reads);
        }
    }
}

/// The `Function` variables that have no initializer.
struct Variables {
    /// The variable that a pointer leads into. A pointer that is assigned again has none.
    behind_pointer: DenseMap<Id, Option<Id>>,
    /// Whether the instructions so far may write the variable.
    is_written: DenseMap<Id, bool>,
}

/// A load from one of the [`Variables`].
#[derive(Clone, Copy)]
struct Read<'a> {
    load: Instruction<'a>,
    block: BlockIndex,
    pointer: IdOperand,
    variable: Id,
}

impl Variables {
    /// The loads that no write to their variable stands above, in order. If there are any, all pointers of the function are then known.
    fn early_reads<'a>(&mut self, body: Body<'a>) -> Vec<Read<'a>> {
        let module = body.cx.module;
        let mut reads = Vec::new();
        let mut unwritten = 0;
        for (block, contents) in body.blocks() {
            for &handle in &contents.body {
                let code = module.get(handle);
                let only_result = || code.result().filter(|&result| module.definition(result).is_some());
                if code.opcode() == op::Variable {
                    if code.is_function_variable()
                        && code.initializer().is_none()
                        && let Some(variable) = only_result()
                    {
                        self.behind_pointer[variable] = Some(variable);
                        unwritten += 1;
                    }
                } else if unwritten == 0 && reads.is_empty() && !code.only_describes() {
                    return reads;
                } else if code.opcode() == op::Load {
                    if let Some([pointer]) = code.first_ids()
                        && let Some(variable) = self.behind_pointer[pointer.id]
                        && !self.is_written[variable]
                    {
                        reads.push(Read { load: code, block, pointer, variable });
                    }
                } else if let Some(base) = code.base_pointer()
                    && let Some(result) = only_result()
                {
                    self.behind_pointer[result] = self.behind_pointer[base.id];
                } else {
                    for operand in code.id_arguments() {
                        if let Some(variable) = self.behind_pointer[operand.id]
                            && !self.is_written[variable]
                            && self.may_write(code)
                        {
                            self.is_written[variable] = true;
                            unwritten -= 1;
                        }
                    }
                }
            }
        }
        reads
    }

    /// Whether an instruction that takes a pointer into a variable counts as a write. One that lets the pointer escape does,
    /// since every write through the escaped pointer comes after it.
    fn may_write(&self, code: Instruction<'_>) -> bool {
        let derives_known_pointer = code.base_pointer().is_some()
            && code.result().is_some_and(|result| self.behind_pointer[result].is_some());
        !matches!(code.opcode(), op::Load | op::LifetimeStart | op::LifetimeStop)
            && !derives_known_pointer
            && !code.only_describes()
    }
}

/// Where each variable of a function may be written.
struct Writes {
    dominators: Dominators,
    /// See [`cycles`].
    cycles: DenseMap<BlockIndex, Option<BlockIndex>>,
    first: HashMap<Id, FirstWrites>,
}

/// The topmost write to a variable, and the others in its cycle. No path leads from the rest to an instruction above it.
struct FirstWrites {
    position: usize,
    cycle: Option<BlockIndex>,
    /// Covers the ranks of their blocks in the dominator tree.
    ranks: Range<u32>,
}

impl Writes {
    fn of(body: Body<'_>, variables: &Variables) -> Self {
        let flow = ControlFlow::of(body.cx.module, body.function);
        let dominators = Dominators::of(&flow);
        let cycles = cycles(body, &flow);
        let mut first = HashMap::<Id, FirstWrites>::default();
        for (block, contents) in body.blocks().filter(|&(block, _)| dominators.is_reachable(block)) {
            let rank = dominators.subtree(block).start;
            let cycle = cycles[block];
            for handle in contents.code() {
                let code = body.cx.module.get(handle);
                for operand in code.id_arguments() {
                    if let Some(variable) = variables.behind_pointer[operand.id]
                        && variables.may_write(code)
                    {
                        let own = FirstWrites { position: code.position(), cycle, ranks: rank..rank + 1 };
                        let writes = first.entry(variable).or_insert(own);
                        if writes.cycle == cycle {
                            writes.ranks = writes.ranks.start.min(rank)..writes.ranks.end.max(rank + 1);
                        }
                    }
                }
            }
        }
        Self { dominators, cycles, first }
    }

    /// Whether a write to the variable may lie in one loop with a block that stands above all its writes.
    fn share_a_cycle(&self, variable: Id, block: BlockIndex) -> bool {
        let cycle = self.cycles[block];
        cycle.is_some() && self.first.get(&variable).is_some_and(|writes| writes.cycle == cycle)
    }

    /// Whether no write to the variable can run before the first execution of `code`, which lies in `block`.
    fn all_follow(&self, variable: Id, code: Instruction<'_>, block: BlockIndex) -> bool {
        let Some(writes) = self.first.get(&variable) else { return true };
        let dominated = self.dominators.subtree(block);
        let dominates_writes = dominated.start <= writes.ranks.start && writes.ranks.end <= dominated.end;
        code.position() < writes.position && (dominates_writes || !self.share_a_cycle(variable, block))
    }
}

/// Each upward branch spans some blocks, and spans that overlap form one cycle. This gives the last block of each block's
/// cycle. A path can lead to an earlier block only within a cycle.
fn cycles(body: Body<'_>, flow: &ControlFlow) -> DenseMap<BlockIndex, Option<BlockIndex>> {
    let blocks = &body.cx.outline.functions[body.function].blocks;
    let mut cycles = DenseMap::filled(blocks.len(), None);
    let mut current = None;
    let mut top = usize::MAX;
    for block in blocks.keys().rev() {
        if block.index() < top {
            current = None;
        }
        for successor in flow.successors(block) {
            if successor.index() <= block.index() {
                current = current.or(Some(block));
                top = top.min(successor.index());
            }
        }
        cycles[block] = current;
    }
    cycles
}

/// A value that comes from a read of an uninitialized variable.
#[derive(Clone, Copy)]
struct Uninitialized<'a> {
    read: Read<'a>,
    /// Where the value is defined.
    block: BlockIndex,
    /// The first instruction that computes with it, unless it has only been copied so far.
    computation: Option<Instruction<'a>>,
}

/// Warns once for each variable.
fn report_uses<'a>(body: Body<'a>, variables: &Variables, mut reads: &[Read<'a>]) {
    let cx = body.cx;
    let writes = Writes::of(body, variables);
    let mut values = HashMap::<Id, Uninitialized<'a>>::default();
    let mut reported = HashSet::default();
    for (block, contents) in body.blocks() {
        for handle in contents.code() {
            let code = cx.module.get(handle);
            let mut result = None;
            for operand in code.id_arguments() {
                let Some(&value) = values.get(&operand.id) else { continue };
                let Read { variable, block: read_in, .. } = value.read;
                let is_repeated = writes.share_a_cycle(variable, read_in);
                // An id that is assigned again may have another value in another block.
                let is_that_value = value.block == block || cx.module.definition(operand.id).is_some();
                // A loop may skip this instruction until the variable has a value.
                let sees_first_read =
                    !is_repeated || block == read_in || writes.all_follow(variable, code, block);
                if !is_that_value || !sees_first_read || !writes.dominators.is_reachable(block) {
                    continue;
                }
                let is_kept = || !is_repeated || !stores_in_other_variable(cx, variables, code, variable);
                match use_of(code, operand) {
                    Use::Copies => result = Some(Uninitialized { block, ..value }),
                    Use::Computes => {
                        let computation = value.computation.or(Some(code));
                        result = Some(Uninitialized { block, computation, ..value });
                    }
                    Use::Keeps if value.computation.is_none() || !is_kept() => {}
                    Use::Keeps | Use::Decides => {
                        if reported.insert(variable) {
                            warn(cx, value.read, value.computation.unwrap_or(code));
                        }
                    }
                    Use::MayIgnore => {}
                }
            }
            if let Some((&read, later)) = reads.split_first()
                && read.load.handle == handle
            {
                reads = later;
                if writes.all_follow(read.variable, code, block) {
                    result = Some(Uninitialized { read, block, computation: None });
                }
            }
            match (code.result(), result) {
                (Some(id), Some(value)) => _ = values.insert(id, value),
                (Some(id), None) => _ = values.remove(&id),
                (None, _) => {}
            }
        }
    }
}

/// A loop may compute a temporary, such as the difference from the previous element, and not look at it the first time.
fn stores_in_other_variable(cx: &Context<'_>, variables: &Variables, code: Instruction<'_>, own: Id) -> bool {
    let Some([pointer]) = code.first_ids().filter(|_| code.opcode() == op::Store) else { return false };
    variables.behind_pointer[pointer.id] != Some(own)
        && matches!(cx.pointer_of(pointer.id), Ok((StorageClass::Function, _)))
}

/// What an instruction does with an operand.
enum Use {
    /// Its result is the operand or a part of it, perhaps in another type.
    Copies,
    /// Its result depends on the operand.
    Computes,
    /// It stores the operand or passes it on.
    Keeps,
    /// The operand decides a branch or an address.
    Decides,
    /// It may select another value, or mask, shift out or replace this one. Anything unknown may too.
    MayIgnore,
}

#[allow(non_upper_case_globals)]
#[rustfmt::skip]
fn use_of(code: Instruction<'_>, operand: IdOperand) -> Use {
    use op::*;
    let is_first = code.first_ids().is_some_and(|[first]| first.place == operand.place);
    match code.opcode() {
        CopyObject | CopyLogical | CompositeExtract | Bitcast | UConvert | SConvert | FConvert => Use::Copies,
        _ if code.base_pointer().is_some() => if is_first { Use::Copies } else { Use::Decides },
        BranchConditional | Switch | Load => Use::Decides,
        Store if is_first => Use::Decides,
        Store | ReturnValue | FunctionCall | CompositeConstruct | ImageWrite => Use::Keeps,
        opcode if opcode.is_atomic() => Use::Keeps,
        SNegate | FNegate | IAdd | FAdd | ISub | FSub | IMul | FMul | UDiv | SDiv | FDiv | UMod | SRem | SMod | FRem
        | FMod | VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix
        | OuterProduct | Dot | BitwiseXor | Not | BitCount | ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF
        | Any | All | IsNan | IsInf | LogicalNot | LogicalEqual | LogicalNotEqual | IEqual | INotEqual
        | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan | SLessThan
        | ULessThanEqual | SLessThanEqual | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan
        | FUnordLessThan | FOrdGreaterThan | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual
        | FOrdGreaterThanEqual | FUnordGreaterThanEqual => Use::Computes,
        ExtInst if code.extended_set().is_some_and(Set::computes) && !selects(code) => Use::Computes,
        _ => Use::MayIgnore,
    }
}

/// Whether an extended instruction chooses among its operands or their components.
fn selects(code: Instruction<'_>) -> bool {
    use OpenClStd::{bitselect, mix, select, shuffle, shuffle2};
    code.extended() == Some(GlslStd450::FMix)
        || matches!(code.extended(), Some(bitselect | mix | select | shuffle | shuffle2))
}

fn warn(cx: &Context<'_>, read: Read<'_>, user: Instruction<'_>) {
    cx.warn(Check::UninitializedRead, read.pointer.place, &|| {
        let name = cx.name(read.variable);
        let message = Message::new(format!("{name} is read before anything is stored in it"));
        cx.show(cx.show_definition(message, read.variable), user.place(), "the undefined value is used here")
            .help("store a value first, or give the variable an initializer")
    });
}
