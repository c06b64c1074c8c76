//! Finds the indexes that may lie outside their arrays, and the accesses that go by them.
//!
//! A pointer outside its array is no mistake until memory is reached through it, so an index is compared where
//! its access chain stands and reported where the access does.

use foldhash::{HashMap, HashSet};

use super::probes::storage_only;
use super::provenance::Provenance;
use super::{Launch, VariableExtent};
use crate::diagnostic::{Error, Message, Span};
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::{Decorations, Features, Type};
use crate::module::{FunctionIndex, IdOperand, Instruction, Module};
use crate::run::shape::{OffsetSource, Shapes};
use crate::run::{Api, Delivery, Program, Variable, parameters};

/// One access is held to at most this many indexes, so that the added code stays linear.
const MAX_INDEXES: usize = 64;
/// Each index counts once for each access that goes by it. No driver would compile the code for more in good time.
const MAX_INDEXES_IN_ALL: usize = 1 << 20;

/// One comparison.
pub(super) struct Bound {
    pub subject: BoundedValue,
    /// The index, or the pointer of an access.
    pub operand: IdOperand,
    pub span: Span,
    /// The span of the first access that goes by it, if that is another instruction.
    pub access: Option<Span>,
    pub length: Length,
    /// The variable or the argument that is indexed, where that is known.
    pub root: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Known(u64),
    /// That of a runtime array whose buffer is known only while the shader runs, which `OpArrayLength` gives.
    Measured(ArrayInBlock),
}

/// The way to a runtime array.
#[derive(Clone, Copy)]
pub(super) struct ArrayInBlock {
    pub block: BlockPointer,
    pub member: u32,
}

/// The way to a block.
#[derive(Clone, Copy)]
pub(super) struct BlockPointer {
    /// A pointer to the block, or to an array of blocks.
    pub base: Id,
    /// The index into that array.
    pub index: Option<IdOperand>,
    /// Whether that index may differ between invocations.
    pub is_non_uniform: bool,
}

/// What takes the place of a bad index, so that the driver survives it.
#[derive(Clone, Copy)]
pub(super) enum Substitute {
    Zero,
    /// In a runtime array, the index just past the end. It reaches no element, and its byte offset does not wrap.
    Length,
}

#[derive(Clone, Copy)]
pub(super) enum BoundedValue {
    /// It has no substitute if the shader could tell the changed pointer from its own.
    Index { noun: &'static str, width: u32, is_signed: bool, substitute: Option<Substitute>, is_non_uniform: bool },
    /// A pointer into one of [`Bounds::buffers`]. The sizes are in bytes.
    Address { buffer: usize, buffer_size: u64, stride: u64, access_size: u64 },
}

/// An instruction that must not run unless some bounds hold.
pub(super) struct GuardedAccess {
    pub pointer: IdOperand,
    pub function: FunctionIndex,
    pub bounds: Vec<usize>,
    /// Whether a branch leads around the instruction when a bound does not hold.
    pub is_skipped: bool,
}

#[derive(Default)]
pub(super) struct Bounds {
    pub all: Vec<Bound>,
    /// In the order of the code.
    pub accesses: Vec<GuardedAccess>,
    /// The bounds that get their substitute even without an access, since their pointers go on through phis, selections,
    /// variables or calls. Each has the function that it is in.
    pub passed_on: Vec<(usize, FunctionIndex)>,
    /// The arguments of a kernel that addresses are compared with.
    pub buffers: Vec<Id>,
}

impl Bounds {
    /// The largest access that may be led past the end of a buffer.
    pub fn spare_bytes(&self) -> u64 {
        let size = |it: &Bound| {
            if let BoundedValue::Address { access_size, .. } = it.subject { access_size } else { 0 }
        };
        self.all.iter().map(size).max().unwrap_or(0)
    }
}

/// How a pointer was made from another by indexes alone.
#[derive(Clone)]
struct Derivation {
    root: Id,
    bounds: Vec<usize>,
    /// The block that the pointer leads to or into, if it starts at one or at an array of them.
    block: Option<BlockPointer>,
    /// The member of that block that the pointer leads to or into.
    member: Option<u32>,
}

struct BoundsPlanner<'p> {
    program: &'p Program<'p>,
    decorations: &'p Decorations<'p>,
    extents: HashMap<Id, (&'p Variable, VariableExtent)>,
    derivations: HashMap<Id, Derivation>,
    /// The struct types that are blocks.
    blocks: HashSet<Id>,
    escaping: HashSet<Id>,
    /// Whether the code compares pointers or steps from them, so that it could notice a substitute in one that escapes.
    observes_pointers: bool,
    may_be_non_uniform: bool,
    bounds: Bounds,
}

pub(super) fn plan(
    program: &Program<'_>,
    decorations: &Decorations<'_>,
    launch: Launch<'_>,
) -> Result<Bounds, Error> {
    let module = &program.module;
    let extents =
        launch.extents.iter().map(|&(variable, extent)| (variable.id, (variable, extent))).collect();
    let mut planner = BoundsPlanner {
        program,
        decorations,
        extents,
        derivations: HashMap::default(),
        blocks: module.ids().filter(|&id| decorations.has(id, "Block") || decorations.has(id, "BufferBlock")).collect(),
        escaping: escaping_pointers(program),
        observes_pointers: program.entry.instructions(module).any(observes_pointer),
        may_be_non_uniform: Features::of(module).has_capability("ShaderNonUniform"),
        bounds: Bounds::default(),
    };
    let mut shapes = Shapes::new(program, decorations, OffsetSource::Natural);
    let storage_only = storage_only(program);
    let mut accessed_by_callee = HashMap::default();
    let provenance = (program.entry.api == Api::OpenCl).then(|| Provenance::of(module, &program.entry));
    let mut index_count = 0;
    for instruction in program.entry.instructions(module) {
        let Some(function) = module.outline().function_of(instruction.handle) else { continue };
        planner.derive(instruction, function);
        let mut accesses = Vec::from_iter(planner.component(instruction));
        let arguments = accessed_arguments(module, instruction, &mut accessed_by_callee);
        for pointer in instruction.accessed_pointers().chain(arguments) {
            let mut bounds =
                planner.derivations.get(&pointer.id).map(|it| it.bounds.clone()).unwrap_or_default();
            for &number in &bounds {
                planner.bounds.all[number].access.get_or_insert_with(|| program.source().span(pointer.place));
            }
            let argument = provenance.as_ref().filter(|_| instruction.callee().is_none()).and_then(|it| it.argument_of(pointer.id));
            bounds.extend(argument.and_then(|argument| planner.address(pointer, argument, &mut shapes)));
            accesses.push((pointer, bounds));
        }
        index_count += accesses.iter().map(|(_, bounds)| bounds.len()).sum::<usize>();
        if index_count > MAX_INDEXES_IN_ALL {
            let text =
                format!("the accesses up to here have more than {MAX_INDEXES_IN_ALL} indexes to check");
            return Err(
                program.refuse(instruction.span(), Message::new(text).help("run it with `--unchecked`"))
            );
        }
        // A number that a shader has only for storage cannot go through a phi. Such a load is left to its substitute.
        let can_be_skipped = instruction.callee().is_none()
            && !instruction.result_type().is_some_and(|result_type| storage_only.contains(&result_type.id));
        for (pointer, bounds) in accesses.into_iter().filter(|(_, bounds)| !bounds.is_empty()) {
            let is_skipped = can_be_skipped && is_in_buffer(module, pointer.id);
            planner.bounds.accesses.push(GuardedAccess { pointer, function, bounds, is_skipped });
        }
    }
    Ok(planner.bounds)
}

fn is_in_buffer(module: &Module, pointer: Id) -> bool {
    let pointer_type = module.type_of(pointer).and_then(|type_id| module.as_type(type_id));
    matches!(pointer_type, Some(Type::Pointer { storage_class: "StorageBuffer" | "Uniform", .. }))
}

/// The pointers that a call passes and that the callee is sure to reach memory through, since its first block does.
/// `by_callee` keeps the positions of those parameters.
fn accessed_arguments(
    module: &Module,
    call: Instruction<'_>,
    by_callee: &mut HashMap<FunctionIndex, Vec<bool>>,
) -> Vec<IdOperand> {
    let Some(callee) = call.callee().and_then(|callee| module.outline().function_named(module, callee.id)) else {
        return Vec::new();
    };
    let is_accessed = by_callee.entry(callee).or_insert_with(|| {
        let first_block = module.outline().functions[callee].blocks.values().first();
        let code = first_block.into_iter().flat_map(|block| module.each(&block.body));
        let accessed = HashSet::from_iter(code.flat_map(Instruction::accessed_pointers).map(|pointer| pointer.id));
        parameters(module, callee).map(|parameter| parameter.result().is_some_and(|id| accessed.contains(&id))).collect()
    });
    let arguments = call.id_arguments().skip(1).zip(is_accessed.iter());
    arguments.filter(|&(_, &is_accessed)| is_accessed).map(|(argument, _)| argument).collect()
}

fn observes_pointer(instruction: Instruction<'_>) -> bool {
    steps_pointer(instruction)
        || matches!(
            instruction.opcode(),
            op::PtrEqual | op::PtrNotEqual | op::PtrDiff | op::UntypedPtrAccessChainKHR | op::UntypedInBoundsPtrAccessChainKHR
        )
}

/// The pointers whose values can show, as in a comparison, and all that they are made from. They must keep their indexes.
fn escaping_pointers(program: &Program<'_>) -> HashSet<Id> {
    let (mut escaping, mut derived) = (HashSet::default(), Vec::new());
    for instruction in program.entry.instructions(&program.module).filter(|it| !it.is_remark()) {
        let base = instruction.base_pointer().filter(|_| !steps_pointer(instruction));
        derived.extend(instruction.result().zip(base));
        let is_plain = |it: &IdOperand| {
            Some(*it) == base || instruction.accessed_pointers().any(|pointer| pointer == *it)
        };
        escaping.extend(instruction.used_ids().filter(|it| !is_plain(it)).map(|it| it.id));
    }
    for (pointer, base) in derived.into_iter().rev() {
        escaping.extend(escaping.contains(&pointer).then_some(base.id));
    }
    escaping
}

fn steps_pointer(chain: Instruction<'_>) -> bool {
    matches!(chain.opcode(), op::PtrAccessChain | op::InBoundsPtrAccessChain)
}

impl BoundsPlanner<'_> {
    fn derive(&mut self, chain: Instruction<'_>, function: FunctionIndex) -> Option<()> {
        let (program, base) = (self.program, chain.base_pointer()?.id);
        let module = &program.module;
        let escapes = self.escaping.contains(&chain.result()?);
        let mut type_id = module.pointee_of(base)?;
        let mut derivation = self.derivations.get(&base).cloned().unwrap_or_else(|| self.underived(base));
        let mut indexes = chain.id_arguments().skip(1);
        // A step may lead back into the array from outside it.
        if steps_pointer(chain) && program.constants.scalar(indexes.next()?.id) != Some(0) {
            derivation = Derivation { bounds: Vec::new(), block: None, member: None, ..derivation };
        }
        let zero = (!escapes).then_some(Substitute::Zero);
        for index in indexes {
            let known = |length: Option<u64>| length.map(Length::Known);
            let chooses_buffer = self.is_array_of_blocks(type_id) && is_in_buffer(module, base);
            let (noun, length, substitute) = match module.as_type(type_id)? {
                Type::Struct => {
                    let member = program.constants.scalar(index.id)?;
                    derivation.member.get_or_insert(member as u32);
                    type_id = module.type_part(type_id, member as usize)?;
                    continue;
                }
                Type::Vector { count, .. } => ("a vector", known(Some(count.into())), zero),
                Type::Matrix { count, .. } => ("a matrix", known(Some(count.into())), zero),
                Type::Array { length, .. } => ("an array", known(program.constants.scalar(length)), zero),
                Type::RuntimeArray { .. } if chooses_buffer => {
                    let count = self.extents.get(&derivation.root).map(|(_, extent)| extent.buffers);
                    ("an array", known(count), zero)
                }
                Type::RuntimeArray { .. } => {
                    let substitute = (!escapes || !self.observes_pointers).then_some(Substitute::Length);
                    ("an array", self.runtime_length(&derivation), substitute)
                }
                _ => return None,
            };
            // No buffer can be measured by an index that may be bad.
            let substitute = match chooses_buffer {
                true if !self.observes_pointers => Some(Substitute::Zero),
                _ => substitute,
            };
            if chooses_buffer && substitute.is_some() {
                let is_non_uniform = self.may_be_non_uniform;
                derivation.block = Some(BlockPointer { base: derivation.root, index: Some(index), is_non_uniform });
            }
            if let Some(length) = length.filter(|_| derivation.bounds.len() < MAX_INDEXES)
                && let Some(bound) = self.index(index, (noun, length), substitute, Some(derivation.root))
            {
                derivation.bounds.push(bound);
                if escapes && substitute.is_some() {
                    self.bounds.passed_on.push((bound, function));
                }
            }
            type_id = module.type_part(type_id, 0)?;
        }
        self.derivations.insert(chain.result()?, derivation);
        Some(())
    }

    /// The derivation of a pointer that no access chain has made.
    fn underived(&self, pointer: Id) -> Derivation {
        let is_block = self.program.module.pointee_of(pointer).is_some_and(|pointee| self.blocks.contains(&pointee));
        let block = is_block.then_some(BlockPointer { base: pointer, index: None, is_non_uniform: false });
        Derivation { root: pointer, bounds: Vec::new(), block, member: None }
    }

    fn is_array_of_blocks(&self, type_id: Id) -> bool {
        match self.program.module.as_type(type_id) {
            Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => self.blocks.contains(&element),
            _ => false,
        }
    }

    /// The length of the runtime array in a buffer that a pointer leads to.
    fn runtime_length(&self, derivation: &Derivation) -> Option<Length> {
        let in_block = derivation.block.zip(derivation.member);
        let measured = in_block.map(|(block, member)| Length::Measured(ArrayInBlock { block, member }));
        let Some(&(variable, extent)) = self.extents.get(&derivation.root) else {
            return measured.filter(|_| is_in_buffer(&self.program.module, derivation.root));
        };
        let Delivery::Descriptor { is_uniform, .. } = variable.delivery else { return None };
        let longest = Length::Known(variable.shape.as_ref()?.tail()?.length_in(extent.size));
        // Vulkan cannot measure a uniform buffer.
        Some(measured.filter(|_| extent.buffers > 1 && !is_uniform).unwrap_or(longest))
    }

    /// The index of an instruction that takes or replaces a component of a vector.
    fn component(&mut self, instruction: Instruction<'_>) -> Option<(IdOperand, Vec<usize>)> {
        matches!(instruction.opcode(), op::VectorExtractDynamic | op::VectorInsertDynamic).then_some(())?;
        let (module, [vector], index) =
            (&self.program.module, instruction.first_ids()?, instruction.id_arguments().last()?);
        let Type::Vector { count, .. } = module.as_type(module.type_of(vector.id)?)? else { return None };
        Some((index, vec![self.index(index, ("a vector", Length::Known(count.into())), Some(Substitute::Zero), None)?]))
    }

    /// `None` if the index is a constant that lies inside.
    fn index(
        &mut self,
        operand: IdOperand,
        (noun, length): (&'static str, Length),
        substitute: Option<Substitute>,
        root: Option<Id>,
    ) -> Option<usize> {
        let module = &self.program.module;
        let Type::Int { width, is_signed } = module.as_type(module.type_of(operand.id)?)? else {
            return None;
        };
        if let Length::Known(length) = length {
            let is_inside = self.program.constants.scalar(operand.id).is_some_and(|index| index < length);
            if is_inside || length > i32::MAX as u64 {
                return None;
            }
        }
        let is_non_uniform = self.decorations.has(operand.id, "NonUniform");
        Some(self.add(
            BoundedValue::Index { noun, width, is_signed, substitute, is_non_uniform },
            operand,
            length,
            root,
        ))
    }

    fn address(&mut self, pointer: IdOperand, argument: Id, shapes: &mut Shapes<'_>) -> Option<usize> {
        let (module, &(variable, extent)) = (&self.program.module, self.extents.get(&argument)?);
        let [own, of_argument] = [pointer.id, argument].map(|id| module.as_type(module.type_of(id)?));
        let (
            Type::Pointer { storage_class, pointee },
            Type::Pointer { storage_class: class_of_argument, .. },
        ) = (own?, of_argument?)
        else {
            return None;
        };
        // A generic pointer may have another address than the one that it was cast from.
        (storage_class == class_of_argument).then_some(())?;
        let (tail, access_size) = (variable.shape.as_ref()?.tail()?, shapes.of(pointee?).ok()?.end_of_data());
        (tail.array.stride > 0 && (1..=i32::MAX as u64).contains(&access_size)).then_some(())?;
        let buffers = &mut self.bounds.buffers;
        let buffer = buffers.iter().position(|&it| it == argument).unwrap_or(buffers.len());
        buffers.extend((buffer == buffers.len()).then_some(argument));
        let subject = BoundedValue::Address {
            buffer,
            buffer_size: extent.size,
            stride: tail.array.stride,
            access_size,
        };
        let number = self.add(subject, pointer, Length::Known(tail.length_in(extent.size)), Some(argument));
        // The step that made the pointer is where an author looks for the index.
        if let Some([_, step]) =
            module.definition(pointer.id).filter(|&it| steps_pointer(it)).and_then(Instruction::first_ids)
        {
            let bound = &mut self.bounds.all[number];
            bound.access = Some(std::mem::replace(&mut bound.span, self.program.source().span(step.place)));
        }
        Some(number)
    }

    fn add(&mut self, subject: BoundedValue, operand: IdOperand, length: Length, root: Option<Id>) -> usize {
        let span = self.program.source().span(operand.place);
        self.bounds.all.push(Bound { subject, operand, span, access: None, length, root });
        self.bounds.all.len() - 1
    }
}
