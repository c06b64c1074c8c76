//! Finds the indexes that may lie outside their arrays, and the accesses that go by them.
//!
//! A pointer outside its array is no mistake until memory is reached through it, so an index is compared where
//! its access chain stands and reported where the access does.

use foldhash::{HashMap, HashSet};

use super::provenance::Provenance;
use super::{Launch, VariableExtent};
use crate::diagnostic::{Error, Message, Span};
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::{Decorations, Type};
use crate::module::{FunctionIndex, IdOperand, Instruction};
use crate::run::shape::{OffsetSource, Shapes};
use crate::run::{Api, Count, Delivery, Program, Variable};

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
    pub length: u64,
    /// The variable or the argument that is indexed, where that is known.
    pub root: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum BoundedValue {
    /// `is_clamped` if a bad index is made 0, so that the driver survives it.
    Index { noun: &'static str, width: u32, is_signed: bool, is_clamped: bool, is_non_uniform: bool },
    /// A pointer into one of [`Bounds::buffers`]. The sizes are in bytes.
    Address { buffer: usize, buffer_size: u64, stride: u64, access_size: u64 },
}

/// An instruction that must not run unless some bounds hold.
pub(super) struct GuardedAccess {
    pub pointer: IdOperand,
    pub function: FunctionIndex,
    pub bounds: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Bounds {
    pub all: Vec<Bound>,
    pub accesses: Vec<GuardedAccess>,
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
}

struct BoundsPlanner<'p> {
    program: &'p Program<'p>,
    decorations: &'p Decorations<'p>,
    extents: HashMap<Id, (&'p Variable, VariableExtent)>,
    derivations: HashMap<Id, Derivation>,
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
        bounds: Bounds::default(),
    };
    let (escaping, mut shapes) =
        (escaping_pointers(program), Shapes::new(program, decorations, OffsetSource::Natural));
    let provenance = (program.entry.api == Api::OpenCl).then(|| Provenance::of(module, &program.entry));
    let mut index_count = 0;
    for instruction in program.entry.instructions(module) {
        let Some(function) = module.outline().function_of(instruction.handle) else { continue };
        let may_clamp = instruction.result().is_some_and(|id| !escaping.contains(&id));
        planner.derive(instruction, may_clamp);
        let mut accesses = Vec::from_iter(planner.component(instruction));
        for pointer in instruction.accessed_pointers() {
            let mut bounds =
                planner.derivations.get(&pointer.id).map(|it| it.bounds.clone()).unwrap_or_default();
            for &number in &bounds {
                planner.bounds.all[number].access.get_or_insert_with(|| program.source().span(pointer.place));
            }
            let argument = provenance.as_ref().and_then(|it| it.argument_of(pointer.id));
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
        let accesses = accesses.into_iter().filter(|(_, bounds)| !bounds.is_empty());
        planner.bounds.accesses.extend(accesses.map(|(pointer, bounds)| GuardedAccess {
            pointer,
            function,
            bounds,
        }));
    }
    Ok(planner.bounds)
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
    fn derive(&mut self, chain: Instruction<'_>, may_clamp: bool) -> Option<()> {
        let (program, base) = (self.program, chain.base_pointer()?.id);
        let module = &program.module;
        let mut type_id = module.pointee_of(base)?;
        let mut derivation =
            self.derivations.get(&base).cloned().unwrap_or(Derivation { root: base, bounds: Vec::new() });
        let mut indexes = chain.id_arguments().skip(1);
        // A step may lead back into the array from outside it.
        if steps_pointer(chain) && program.constants.scalar(indexes.next()?.id) != Some(0) {
            derivation.bounds.clear();
        }
        for index in indexes {
            let (noun, length, is_guarded_by_driver) = match module.as_type(type_id)? {
                Type::Struct => {
                    type_id = module.type_part(type_id, program.constants.scalar(index.id)? as usize)?;
                    continue;
                }
                Type::Vector { count, .. } => ("a vector", Some(count.into()), false),
                Type::Matrix { count, .. } => ("a matrix", Some(count.into()), false),
                Type::Array { length, .. } => ("an array", program.constants.scalar(length), false),
                Type::RuntimeArray { .. } => {
                    let (length, counts_buffers) = self.runtime_length(derivation.root, type_id).unzip();
                    ("an array", length, counts_buffers != Some(true))
                }
                _ => return None,
            };
            if let Some(length) = length.filter(|_| derivation.bounds.len() < MAX_INDEXES) {
                let bound = self.index(
                    index,
                    (noun, length),
                    may_clamp && !is_guarded_by_driver,
                    Some(derivation.root),
                );
                derivation.bounds.extend(bound);
            }
            type_id = module.type_part(type_id, 0)?;
        }
        self.derivations.insert(chain.result()?, derivation);
        Some(())
    }

    /// With whether the array is one of buffers, and not one in a buffer.
    fn runtime_length(&self, root: Id, array: Id) -> Option<(u64, bool)> {
        let (module, &(variable, extent)) = (&self.program.module, self.extents.get(&root)?);
        let Delivery::Descriptor { count, .. } = variable.delivery else { return None };
        if count == Count::Runtime && module.pointee_of(root) == Some(array) {
            return Some((extent.buffers, true));
        }
        Some((variable.shape.as_ref()?.tail()?.length_in(extent.size), false))
    }

    /// The index of an instruction that takes or replaces a component of a vector.
    fn component(&mut self, instruction: Instruction<'_>) -> Option<(IdOperand, Vec<usize>)> {
        matches!(instruction.opcode(), op::VectorExtractDynamic | op::VectorInsertDynamic).then_some(())?;
        let (module, [vector], index) =
            (&self.program.module, instruction.first_ids()?, instruction.id_arguments().last()?);
        let Type::Vector { count, .. } = module.as_type(module.type_of(vector.id)?)? else { return None };
        Some((index, vec![self.index(index, ("a vector", count.into()), true, None)?]))
    }

    /// `None` if the index is a constant that lies inside.
    fn index(
        &mut self,
        operand: IdOperand,
        (noun, length): (&'static str, u64),
        is_clamped: bool,
        root: Option<Id>,
    ) -> Option<usize> {
        let module = &self.program.module;
        let Type::Int { width, is_signed } = module.as_type(module.type_of(operand.id)?)? else {
            return None;
        };
        let is_inside = self.program.constants.scalar(operand.id).is_some_and(|index| index < length);
        (!is_inside && length <= i32::MAX as u64).then_some(())?;
        let is_non_uniform = self.decorations.has(operand.id, "NonUniform");
        Some(self.add(
            BoundedValue::Index { noun, width, is_signed, is_clamped, is_non_uniform },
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
        let number = self.add(subject, pointer, tail.length_in(extent.size), Some(argument));
        // The step that made the pointer is where an author looks for the index.
        if let Some([_, step]) =
            module.definition(pointer.id).filter(|&it| steps_pointer(it)).and_then(Instruction::first_ids)
        {
            let bound = &mut self.bounds.all[number];
            bound.access = Some(std::mem::replace(&mut bound.span, self.program.source().span(step.place)));
        }
        Some(number)
    }

    fn add(&mut self, subject: BoundedValue, operand: IdOperand, length: u64, root: Option<Id>) -> usize {
        let span = self.program.source().span(operand.place);
        self.bounds.all.push(Bound { subject, operand, span, access: None, length, root });
        self.bounds.all.len() - 1
    }
}
