//! Finds the indexes that may lie outside their arrays, and the accesses that depend on them.
//!
//! A pointer outside its array is no mistake until memory is reached through it, so an index is compared where
//! its access chain stands and reported where the access does.

use foldhash::{HashMap, HashSet};

use super::bounds::{BlockPointer, Bound, BoundedValue, Bounds, GuardedAccess, Length, Substitute};
use super::pointers::*;
use super::probes::storage_only;
use super::provenance::Provenance;
use super::{Launch, VariableExtent};
use crate::program::{Api, Delivery, Program, Variable, value_type};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::reflect::Shapes;
use spirv_asm_ir::{
    AppliedDecoration, Decorations, FunctionIndex, IdOperand, Instruction, LayoutRules, Type,
};

/// At most this many indexes are checked for one access, so that the added code stays linear.
const MAX_INDEXES: usize = 64;
/// Counts an index once for each access that depends on it. No driver would compile more checks in good time.
const MAX_INDEXES_IN_ALL: usize = 1 << 20;

/// A pointer is followed through at most this many steps in a row, since each is added up for each later one.
const MAX_STEPS: usize = 8;
/// Each buffer of an array is measured for each index into it, so in a larger array only the longest length is checked.
const MAX_MEASURED_BUFFERS: u64 = 32;

/// How a pointer was made from another by indexes alone.
#[derive(Clone)]
struct Derivation {
    root: Id,
    bounds: Vec<usize>,
    /// The block that the pointer leads to or into, if it starts at one or at an array of them.
    block: Option<BlockPointer>,
    /// The member of that block that the pointer leads to or into.
    member: Option<u32>,
    /// Set if the pointer leads to a whole element of a runtime array in a buffer.
    element: Option<Element>,
}

impl Derivation {
    fn starting_at(root: Id, block: Option<BlockPointer>) -> Self {
        Self { root, bounds: Vec::new(), block, member: None, element: None }
    }
}

#[derive(Clone)]
struct Element {
    array: Id,
    length: Length,
    /// The index, and the steps since. Their sum is the element's position.
    terms: Vec<Id>,
    /// How many of the derivation's bounds come before the one on that position.
    earlier_bounds: usize,
}

struct BoundsPlanner<'p> {
    program: &'p Program,
    decorations: &'p Decorations<'p>,
    extents: HashMap<Id, (&'p Variable, VariableExtent)>,
    derivations: HashMap<Id, Derivation>,
    /// The struct types that are blocks.
    blocks: HashSet<Id>,
    escaping: HashSet<Id>,
    /// Whether the code compares pointers or steps from them, so that it could notice a substitute in one that escapes.
    observes_pointers: bool,
    /// Whether the code makes pointers to blocks. Invocations may then pass different buffers to one function, which
    /// lavapipe's `OpArrayLength` takes for the first invocation's.
    chooses_blocks: bool,
    bounds: Bounds,
}

pub(super) fn plan(program: &Program, launch: Launch<'_>) -> Result<Bounds, Error> {
    let module = &program.module;
    let decorations = &module.decorations();
    let extents = launch
        .extents
        .iter()
        .filter_map(|&(variable, extent)| Some((variable.id?, (variable, extent))))
        .collect();
    let is_block =
        |&id: &Id| decorations.has(id, Decoration::Block) || decorations.has(id, Decoration::BufferBlock);
    let blocks = HashSet::from_iter(module.ids().filter(is_block));
    let chooses_blocks = program.entry.instructions(module).any(|instruction| {
        let pointee = instruction.result().and_then(|id| module.pointee_of(id));
        instruction.opcode() != op::FunctionParameter && pointee.is_some_and(|id| blocks.contains(&id))
    });
    let mut planner = BoundsPlanner {
        program,
        decorations,
        extents,
        derivations: HashMap::default(),
        blocks,
        chooses_blocks,
        escaping: escaping_pointers(program),
        observes_pointers: program.entry.instructions(module).any(observes_pointer),
        bounds: Bounds::default(),
    };
    let facts = program.facts();
    let mut shapes = Shapes::new(&facts, LayoutRules::OpenCl);
    let storage_only = storage_only(program);
    let mut accessed_by_callee = HashMap::default();
    let provenance = (program.entry.api == Api::OpenCl).then(|| Provenance::of(module, &program.entry));
    let mut index_count = 0;
    for instruction in program.entry.instructions(module) {
        let Some(function) = module.outline().function_of(instruction.handle) else { continue };
        if let Some(pointer) = instruction.result()
            && let Some(derivation) = planner.derive(instruction, function)
        {
            planner.derivations.insert(pointer, derivation);
        }
        let mut accesses = Vec::from_iter(planner.component(instruction));
        let arguments = accessed_arguments(module, instruction, &mut accessed_by_callee);
        for pointer in instruction.accessed_pointers().chain(arguments) {
            let mut bounds =
                planner.derivations.get(&pointer.id).map(|known| known.bounds.clone()).unwrap_or_default();
            for &number in &bounds {
                planner.bounds.all[number].access.get_or_insert_with(|| program.source().span(pointer.place));
            }
            if let Some(provenance) = &provenance
                && instruction.callee().is_none()
                && let Some(argument) = provenance.argument_of(pointer.id)
            {
                bounds.extend(planner.address(pointer, argument, &mut shapes));
            }
            accesses.push((pointer, bounds));
        }
        index_count += accesses.iter().map(|(_, bounds)| bounds.len()).sum::<usize>();
        if index_count > MAX_INDEXES_IN_ALL {
            let text =
                format!("the accesses up to here have more than {MAX_INDEXES_IN_ALL} indexes to check");
            let message = Message::new(text).help("run it with `--unchecked`");
            return Err(program.refuse(instruction.span(), message));
        }
        // A number that a shader has only for storage cannot go through a phi. Such a load gets only the substitute index.
        let can_be_skipped = instruction.callee().is_none()
            && !instruction.result_type().is_some_and(|result_type| storage_only.contains(&result_type.id));
        for (pointer, bounds) in accesses.into_iter().filter(|(_, bounds)| !bounds.is_empty()) {
            let is_skipped = can_be_skipped && is_in_buffer(module, pointer.id);
            let instruction = instruction.handle;
            planner.bounds.accesses.push(GuardedAccess { instruction, function, bounds, is_skipped });
        }
    }
    Ok(planner.bounds)
}

impl BoundsPlanner<'_> {
    /// Adds a bound for each index of an access chain. `None` if the instruction is no chain that can be followed.
    fn derive(&mut self, chain: Instruction<'_>, function: FunctionIndex) -> Option<Derivation> {
        use Length::Known;
        let program = self.program;
        let module = &program.module;
        let (base, mut type_id, mut indexes) = chain_parts(module, chain)?;
        let escapes = self.escaping.contains(&chain.result()?);
        let mut derivation = self.derivations.get(&base).cloned().unwrap_or_else(|| self.underived(base));
        if steps_pointer(chain) {
            let step = indexes.next()?;
            if program.constants.scalar(step.id) != Some(0) {
                derivation = self.step(derivation, base, step);
            }
        }
        let zero = (!escapes).then_some(Substitute::Zero);
        for index in indexes {
            derivation.element = None;
            let buffer_count = self.extents.get(&derivation.root).map(|(_, extent)| extent.buffers);
            let chooses_buffer = self.is_array_of_blocks(type_id) && is_in_buffer(module, base);
            let (noun, length, substitute) = match module.as_type(type_id)? {
                Type::Struct => {
                    let member = program.constants.scalar(index.id)?;
                    derivation.member.get_or_insert(member as u32);
                    type_id = module.type_part(type_id, member as usize)?;
                    continue;
                }
                Type::Vector { count, .. } => ("a vector", Some(Known(count.into())), zero),
                Type::Matrix { count, .. } => ("a matrix", Some(Known(count.into())), zero),
                Type::Array { length, .. } => ("an array", program.constants.scalar(length).map(Known), zero),
                Type::RuntimeArray { .. } if chooses_buffer => ("an array", buffer_count.map(Known), zero),
                Type::RuntimeArray { .. } => {
                    let substitute = (!escapes || !self.observes_pointers).then_some(Substitute::Length);
                    let length = self.runtime_length(&derivation);
                    let earlier_bounds = derivation.bounds.len();
                    let terms = vec![index.id];
                    derivation.element =
                        length.map(|length| Element { array: type_id, length, terms, earlier_bounds });
                    ("an array", length, substitute)
                }
                _ => return None,
            };
            if chooses_buffer && module.pointee_of(base).is_some() {
                let count = buffer_count.filter(|&count| count <= MAX_MEASURED_BUFFERS);
                let choice = count.map(|count| (index.id, count as u32));
                derivation.block = choice.map(|_| BlockPointer { base: derivation.root, choice });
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
        Some(derivation)
    }

    /// The derivation after the step of an `OpPtrAccessChain` from `base`. A step may lead back into an array from
    /// outside it, so the bound on the old position is dropped.
    fn step(&mut self, from: Derivation, base: Id, step: IdOperand) -> Derivation {
        let module = &self.program.module;
        let stride = |type_id| {
            self.decorations.find(type_id, Decoration::ArrayStride).and_then(AppliedDecoration::value)
        };
        let is_word = |&term: &Id| {
            matches!(value_type(module, term), Some(Type::Scalar(Scalar::Int { width: 32, .. })))
        };
        let element = from.element.filter(|element| {
            element.terms.len() <= MAX_STEPS
                && element.terms.iter().chain([&step.id]).all(is_word)
                && module.type_of(base).and_then(stride) == stride(element.array)
        });
        let Some(mut element) = element else { return Derivation::starting_at(from.root, None) };
        let noun = "an array";
        let subject =
            BoundedValue::Index { noun, width: 32, is_signed: true, substitute: None, is_non_uniform: false };
        let bound = self.add(subject, step, element.length, Some(from.root));
        self.bounds.all[bound].steps_from.clone_from(&element.terms);
        element.terms.push(step.id);
        let bounds = [&from.bounds[..element.earlier_bounds], &[bound]].concat();
        Derivation { bounds, element: Some(element), ..from }
    }

    /// The derivation of a pointer that no access chain has made.
    fn underived(&self, pointer: Id) -> Derivation {
        let is_block =
            self.program.module.pointee_of(pointer).is_some_and(|pointee| self.blocks.contains(&pointee));
        Derivation::starting_at(pointer, is_block.then_some(BlockPointer { base: pointer, choice: None }))
    }

    fn is_array_of_blocks(&self, type_id: Id) -> bool {
        let module = &self.program.module;
        matches!(module.as_type(type_id), Some(Type::Array { .. } | Type::RuntimeArray { .. }))
            && module.type_part(type_id, 0).is_some_and(|element| self.blocks.contains(&element))
    }

    /// The length of the runtime array in a buffer that a pointer leads to.
    fn runtime_length(&self, derivation: &Derivation) -> Option<Length> {
        let in_block = derivation.block.zip(derivation.member);
        let measured = in_block.map(|(block, member)| Length::Measured(block, member));
        let Some(&(variable, extent)) = self.extents.get(&derivation.root) else {
            return measured
                .filter(|_| !self.chooses_blocks && is_in_buffer(&self.program.module, derivation.root));
        };
        let Delivery::Descriptor { is_uniform, .. } = variable.delivery else { return None };
        let longest = Length::Known(variable.shape.as_ref()?.tail()?.length_in(extent.size));
        // Vulkan cannot measure a uniform buffer.
        Some(measured.filter(|_| extent.buffers > 1 && !is_uniform).unwrap_or(longest))
    }

    /// The index of an instruction that takes or replaces a component of a vector.
    fn component(&mut self, instruction: Instruction<'_>) -> Option<(IdOperand, Vec<usize>)> {
        if !matches!(instruction.opcode(), op::VectorExtractDynamic | op::VectorInsertDynamic) {
            return None;
        }
        let [vector] = instruction.first_ids()?;
        let index = instruction.id_arguments().last()?;
        let Type::Vector { count, .. } = value_type(&self.program.module, vector.id)? else { return None };
        let length = Length::Known(count.into());
        Some((index, vec![self.index(index, ("a vector", length), Some(Substitute::Zero), None)?]))
    }

    /// Adds the bound on an index, and returns its number. `None` if the index needs no check.
    fn index(
        &mut self,
        operand: IdOperand,
        (noun, length): (&'static str, Length),
        substitute: Option<Substitute>,
        root: Option<Id>,
    ) -> Option<usize> {
        let module = &self.program.module;
        let Type::Scalar(Scalar::Int { width, signed: is_signed }) = value_type(module, operand.id)? else {
            return None;
        };
        if let Length::Known(length) = length {
            let is_inside = self.program.constants.scalar(operand.id).is_some_and(|index| index < length);
            if is_inside || length > i32::MAX as u64 {
                return None;
            }
        }
        let is_non_uniform = self.decorations.has(operand.id, Decoration::NonUniform);
        let subject = BoundedValue::Index { noun, width, is_signed, substitute, is_non_uniform };
        Some(self.add(subject, operand, length, root))
    }

    fn address(&mut self, pointer: IdOperand, argument: Id, shapes: &mut Shapes<'_>) -> Option<usize> {
        let module = &self.program.module;
        let &(variable, extent) = self.extents.get(&argument)?;
        let Type::Pointer { storage_class, pointee } = value_type(module, pointer.id)? else { return None };
        let Type::Pointer { storage_class: class, .. } = value_type(module, argument)? else { return None };
        // A generic pointer may have another address than the one that it was cast from.
        if storage_class != class {
            return None;
        }
        let tail = variable.shape.as_ref()?.tail()?;
        let access_size = shapes.of(pointee?).ok()?.end_of_data();
        let stride = tail.array.stride;
        if stride == 0 || !(1..=i32::MAX as u64).contains(&access_size) {
            return None;
        }
        let buffers = &mut self.bounds.buffers;
        let buffer = buffers.iter().position(|&known| known == argument).unwrap_or(buffers.len());
        if buffer == buffers.len() {
            buffers.push(argument);
        }
        let subject = BoundedValue::Address { buffer, buffer_size: extent.size, stride, access_size };
        let number = self.add(subject, pointer, Length::Known(tail.length_in(extent.size)), Some(argument));
        // The step that made the pointer is where an author looks for the index.
        if let Some(chain) = module.definition(pointer.id)
            && steps_pointer(chain)
            && let Some([_, step]) = chain.first_ids()
        {
            let bound = &mut self.bounds.all[number];
            bound.access = Some(std::mem::replace(&mut bound.span, self.program.source().span(step.place)));
        }
        Some(number)
    }

    fn add(&mut self, subject: BoundedValue, operand: IdOperand, length: Length, root: Option<Id>) -> usize {
        let span = self.program.source().span(operand.place);
        let steps_from = Vec::new();
        self.bounds.all.push(Bound { subject, operand, steps_from, span, access: None, length, root });
        self.bounds.all.len() - 1
    }
}
