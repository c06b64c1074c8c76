//! The values of constants.
//!
//! [`Constants::of`] evaluates all of a module's constants, and [`Constants::specialized`] does so with other values for
//! the specialization constants. Then ask [`Constants::scalar`], [`Constants::integer`] or [`Constants::components`].
//! It takes one pass in the order of the declarations, and any module: what is broken, or computes with floats or
//! pointers, is [`NoValue::Unknown`].
//!
//! A caller that wants only a number as it is written needs no table: [`Module::fixed_bits`] and [`Module::constant_bits`]
//! read one instruction. The checks use these, since a verdict must hold for every specialization.

pub mod arithmetic;
#[cfg(test)]
mod tests;

pub use arithmetic::NoValue;

use crate::analysis::Type;
use crate::module::{Instruction, Module, Section};
use NoValue::{Undefined, Unknown};
use spirv_asm_core::grammar::{Opcode, Role, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::number::{Scalar, literal_bits, low_bits, sign_extended};

/// The most components of a vector that an operation computes.
const MAX_COMPONENTS: u32 = 16;
/// The most constituents that `CompositeInsert` copies in all of a module. It keeps the cost linear.
const MAX_COPIED: u64 = 1 << 20;

impl Module {
    /// The bits of an `OpConstant`, which no specialization can change.
    pub fn fixed_bits(&self, id: Id) -> Option<u64> {
        if self.definition(id)?.opcode() == op::Constant { self.constant_bits(id) } else { None }
    }

    /// The literal of an `OpConstant`, or the default of an `OpSpecConstant`.
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        let is_scalar = |opcode| matches!(opcode, op::Constant | op::SpecConstant);
        let constant = self.definition(id).filter(|constant| is_scalar(constant.opcode()))?;
        let value = constant.arguments().next().filter(|&value| !constant.skip_if_hole(value))?;
        (value.kind == WordKind::TypedNumber).then(|| literal_bits(value.words))
    }
}

impl Instruction<'_> {
    /// Whether it is a scalar specialization constant, which can be given a value.
    pub fn is_specializable(self) -> bool {
        matches!(self.opcode(), op::SpecConstant | op::SpecConstantTrue | op::SpecConstantFalse)
    }
}

/// The value that a scalar specialization constant takes.
#[derive(Clone, Copy)]
pub enum Specialization {
    Default,
    /// These bits. A Boolean is true unless they are 0.
    Given(u64),
    /// Any value, so that neither it nor what is computed from it is known.
    Open,
}

#[derive(Clone, Copy)]
enum Constant {
    /// Its bits, with zeros beyond its width.
    Scalar(u64),
    /// Its constituents start at `first` in [`Constants::constituents`]. If they are all equal, only one need be there.
    Composite { first: usize, count: u64, is_repeated: bool },
}

type Evaluation = Result<Constant, NoValue>;

pub struct Constants {
    values: DenseMap<Id, Evaluation>,
    constituents: Vec<Constant>,
    /// Counts toward [`MAX_COPIED`].
    copied: u64,
}

impl Constants {
    /// Each specialization constant has its default.
    pub fn of(module: &Module) -> Self {
        Self::specialized(module, &|_| Specialization::Default)
    }

    pub fn specialized(module: &Module, specialization: &dyn Fn(Id) -> Specialization) -> Self {
        let unknown = || DenseMap::filled(module.id_count(), Err(Unknown));
        let mut constants = Self { values: unknown(), constituents: Vec::new(), copied: 0 };
        let mut nulls = unknown();
        for declaration in module.section(Section::Declarations) {
            let Some(id) = declaration.result().filter(|&id| module.definition(id).is_some()) else {
                continue;
            };
            if declaration.has_role(Role::Type) {
                nulls[id] = constants.null(module, id, &nulls);
            } else if declaration.is_constant() && declaration.is_readable() && !declaration.has_hole() {
                let chosen =
                    if declaration.is_specializable() { specialization(id) } else { Specialization::Default };
                constants.values[id] = constants.evaluate(module, declaration, chosen, &nulls);
            }
        }
        constants
    }

    /// The bits of a scalar constant, with zeros beyond its width.
    pub fn scalar(&self, id: Id) -> Option<u64> {
        self.value(id).and_then(scalar_bits).ok()
    }

    /// The value of an integer constant, with the sign that its type gives it.
    pub fn integer(&self, module: &Module, id: Id) -> Option<i128> {
        let bits = self.scalar(id)?;
        match module.as_type(module.type_of(id)?)? {
            Type::Scalar(Scalar::Int { width, signed: true }) => Some(sign_extended(bits, width).into()),
            Type::Scalar(Scalar::Int { .. }) => Some(bits.into()),
            _ => None,
        }
    }

    /// The bits of each component of a vector constant.
    pub fn components(&self, id: Id) -> Option<Vec<u64>> {
        let vector = self.value(id).ok()?;
        let count = Some(count_of(vector)).filter(|&count| (1..=MAX_COMPONENTS.into()).contains(&count))?;
        (0..count).map(|index| self.constituent(vector, index).and_then(scalar_bits).ok()).collect()
    }

    /// Whether the constant is an undefined operation, or is computed from one.
    pub fn is_undefined(&self, id: Id) -> bool {
        matches!(self.value(id), Err(Undefined))
    }

    /// An id that was added after the evaluation is unknown.
    fn value(&self, id: Id) -> Evaluation {
        self.values.values().get(id.index()).copied().unwrap_or(Err(Unknown))
    }

    fn constituent(&self, composite: Constant, index: u64) -> Evaluation {
        match composite {
            Constant::Composite { first, count, is_repeated } if index < count => {
                Ok(self.constituents[if is_repeated { first } else { first + index as usize }])
            }
            _ => Err(Unknown),
        }
    }

    fn composite(&mut self, constituents: &[Constant]) -> Constant {
        let first = self.constituents.len();
        self.constituents.extend_from_slice(constituents);
        Constant::Composite { first, count: constituents.len() as u64, is_repeated: false }
    }

    fn repeated(&mut self, constituent: Constant, count: u64) -> Constant {
        self.constituents.push(constituent);
        Constant::Composite { first: self.constituents.len() - 1, count, is_repeated: true }
    }

    /// The null value of a type. `nulls` has those of the types before it.
    fn null(&mut self, module: &Module, type_id: Id, nulls: &DenseMap<Id, Evaluation>) -> Evaluation {
        let (part, count) = match module.as_type(type_id).ok_or(Unknown)? {
            Type::Scalar(_) => return Ok(Constant::Scalar(0)),
            Type::Vector { component: part, count } | Type::Matrix { column: part, count } => {
                (part, count.into())
            }
            Type::Array { element, length } => (element, self.scalar(length).ok_or(Unknown)?),
            Type::Struct => {
                let mut members = Vec::new();
                for member in module.type_parts(type_id) {
                    members.push(nulls[member]?);
                }
                return Ok(self.composite(&members));
            }
            _ => return Err(Unknown),
        };
        Ok(self.repeated(nulls[part]?, count))
    }

    fn evaluate(
        &mut self,
        module: &Module,
        constant: Instruction<'_>,
        chosen: Specialization,
        nulls: &DenseMap<Id, Evaluation>,
    ) -> Evaluation {
        let type_id = constant.result_type().ok_or(Unknown)?.id;
        let id = constant.result().ok_or(Unknown)?;
        let bits = match (constant.opcode(), chosen) {
            (_, Specialization::Open) => return Err(Unknown),
            (op::SpecConstant, Specialization::Given(bits)) => bits,
            (_, Specialization::Given(bits)) => (bits != 0).into(),
            (op::Constant | op::SpecConstant, _) => module.constant_bits(id).ok_or(Unknown)?,
            (op::ConstantTrue | op::SpecConstantTrue, _) => 1,
            (op::ConstantFalse | op::SpecConstantFalse, _) => 0,
            (op::ConstantNull, _) => return nulls[type_id],
            _ => return self.derive(module, constant, type_id, nulls[type_id].map(count_of)),
        };
        Ok(Constant::Scalar(low_bits(bits, component_width(module, type_id)?)))
    }

    /// Evaluates a constant that is made from other constants. `count` is the number of constituents that its type has.
    fn derive(
        &mut self,
        module: &Module,
        constant: Instruction<'_>,
        type_id: Id,
        count: Result<u64, NoValue>,
    ) -> Evaluation {
        let operands = self.operands(module, constant)?;
        let indexes = Vec::from_iter(constant.integers().map(|index| u64::from(index.word())));
        match (constant.operation().unwrap_or(constant.opcode()), &operands[..]) {
            (op::ConstantComposite | op::SpecConstantComposite, _) => Ok(self.composite(&operands)),
            (op::ConstantCompositeReplicateEXT | op::SpecConstantCompositeReplicateEXT, &[constituent]) => {
                Ok(self.repeated(constituent, count?))
            }
            (op::CompositeExtract, &[composite]) => {
                indexes.iter().try_fold(composite, |outer, &index| self.constituent(outer, index))
            }
            (op::CompositeInsert, &[object, composite]) => self.insert(object, composite, &indexes),
            (op::VectorShuffle, &[first, second]) => {
                let mut components = Vec::new();
                for index in indexes {
                    components.push(match index.checked_sub(count_of(first)) {
                        None => self.constituent(first, index)?,
                        Some(index) => self.constituent(second, index)?,
                    });
                }
                Ok(self.composite(&components))
            }
            (op::Select, &[Constant::Scalar(condition), if_true, if_false]) => {
                Ok(if condition != 0 { if_true } else { if_false })
            }
            (operation, _) => {
                let first_type = constant.first_ids().and_then(|[first]| module.type_of(first.id));
                let operand_width = component_width(module, first_type.ok_or(Unknown)?)?;
                self.operate(operation, &operands, count?, operand_width, component_width(module, type_id)?)
            }
        }
    }

    /// The values of the ids that a constant names, those in its continuations included.
    fn operands(&self, module: &Module, constant: Instruction<'_>) -> Result<Vec<Constant>, NoValue> {
        // `Select` may choose the operand that is defined, and a composite may be used for its other constituents.
        let needs_all = constant.operation().is_some_and(|operation| operation != op::Select);
        let mut operands = Vec::new();
        let mut is_complete = true;
        for handle in module.outline().with_continuations(constant.handle) {
            for operand in module.get(handle).id_arguments() {
                match self.values[operand.id] {
                    Ok(value) => operands.push(value),
                    Err(Undefined) if needs_all => return Err(Undefined),
                    _ => is_complete = false,
                }
            }
        }
        if is_complete { Ok(operands) } else { Err(Unknown) }
    }

    /// A copy of `composite` in which `object` replaces the part that `indexes` lead to.
    fn insert(&mut self, object: Constant, composite: Constant, indexes: &[u64]) -> Evaluation {
        let mut path = Vec::new();
        let mut reached = composite;
        for &index in indexes {
            path.push((reached, index));
            reached = self.constituent(reached, index)?;
        }
        let mut changed = object;
        while let Some((outer, changed_index)) = path.pop() {
            if count_of(outer) > MAX_COPIED - self.copied {
                return Err(Unknown);
            }
            self.copied += count_of(outer);
            let mut copy = Vec::new();
            for index in 0..count_of(outer) {
                copy.push(if index == changed_index { changed } else { self.constituent(outer, index)? });
            }
            changed = self.composite(&copy);
        }
        Ok(changed)
    }

    /// Applies an operation to each of `count` components, or to scalars if `count` is 0.
    fn operate(
        &mut self,
        operation: Opcode,
        operands: &[Constant],
        count: u64,
        operand_width: u32,
        result_width: u32,
    ) -> Evaluation {
        if count > MAX_COMPONENTS.into() {
            return Err(Unknown);
        }
        let mut components = Vec::new();
        for index in 0..count.max(1) {
            let mut arguments = [0; 3];
            for (argument, &operand) in arguments.iter_mut().zip(operands) {
                *argument =
                    scalar_bits(if count == 0 { operand } else { self.constituent(operand, index)? })?;
            }
            let bits = arithmetic::operate(operation, arguments, operand_width)?;
            components.push(Constant::Scalar(low_bits(bits, result_width)));
        }
        Ok(if count == 0 { components[0] } else { self.composite(&components) })
    }
}

fn scalar_bits(constant: Constant) -> Result<u64, NoValue> {
    let Constant::Scalar(bits) = constant else { return Err(Unknown) };
    Ok(bits)
}

/// The number of constituents, which is 0 for a scalar.
fn count_of(constant: Constant) -> u64 {
    let Constant::Composite { count, .. } = constant else { return 0 };
    count
}

/// The width of a scalar type or of a vector type's component, if it is from 1 to 64 bits.
fn component_width(module: &Module, type_id: Id) -> Result<u32, NoValue> {
    module.component_type(type_id).map(Scalar::width).filter(|width| (1..=64).contains(width)).ok_or(Unknown)
}
