//! Evaluates each constant from those that are declared before it.

use super::NoValue::{self, Undefined, Unknown};
use super::{
    Constant, Constants, Evaluation, MAX_COMPONENTS, Specialization, arithmetic, count_of, scalar_bits,
};
use crate::analysis::Type;
use crate::module::{Instruction, Module, Section};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Opcode, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::{Scalar, low_bits};

/// The most constituents that `CompositeInsert` copies in all of a module. It keeps the cost linear.
const MAX_COPIED: u64 = 1 << 20;

struct Evaluator<'m> {
    module: &'m Module,
    constants: Constants,
    /// The null value of each type, which also tells how many constituents the type has.
    nulls: DenseMap<Id, Evaluation>,
    /// Counts toward [`MAX_COPIED`].
    copied: u64,
}

impl Constants {
    pub fn specialized(module: &Module, specialization: &dyn Fn(Id) -> Specialization) -> Self {
        let unknown = || DenseMap::filled(module.id_count(), Err(Unknown));
        let constants = Self { values: unknown(), constituents: Vec::new() };
        let mut evaluator = Evaluator { module, constants, nulls: unknown(), copied: 0 };
        for declaration in module.section(Section::Declarations) {
            let Some(id) = declaration.result().filter(|&id| module.definition(id).is_some()) else {
                continue;
            };
            if declaration.has_role(Role::Type) {
                evaluator.nulls[id] = evaluator.null(id);
            } else if declaration.is_constant() && declaration.is_readable() && !declaration.has_hole() {
                let chosen =
                    if declaration.is_specializable() { specialization(id) } else { Specialization::Default };
                evaluator.constants.values[id] = evaluator.evaluate(declaration, chosen);
            }
        }
        evaluator.constants
    }
}

impl Evaluator<'_> {
    fn composite(&mut self, constituents: &[Constant]) -> Constant {
        let first = self.constants.constituents.len();
        self.constants.constituents.extend_from_slice(constituents);
        Constant::Composite { first, count: constituents.len() as u64, is_repeated: false }
    }

    fn repeated(&mut self, constituent: Constant, count: u64) -> Constant {
        self.constants.constituents.push(constituent);
        Constant::Composite { first: self.constants.constituents.len() - 1, count, is_repeated: true }
    }

    fn null(&mut self, type_id: Id) -> Evaluation {
        let (part, count) = match self.module.as_type(type_id).ok_or(Unknown)? {
            Type::Scalar(_) => return Ok(Constant::Scalar(0)),
            Type::Vector { component: part, count } | Type::Matrix { column: part, count } => {
                (part, count.into())
            }
            Type::Array { element, length } => (element, self.constants.scalar(length).ok_or(Unknown)?),
            Type::Struct => {
                let mut members = Vec::new();
                for member in self.module.type_parts(type_id) {
                    members.push(self.nulls[member]?);
                }
                return Ok(self.composite(&members));
            }
            _ => return Err(Unknown),
        };
        Ok(self.repeated(self.nulls[part]?, count))
    }

    fn evaluate(&mut self, constant: Instruction<'_>, chosen: Specialization) -> Evaluation {
        let type_id = constant.result_type().ok_or(Unknown)?.id;
        let id = constant.result().ok_or(Unknown)?;
        let bits = match (constant.opcode(), chosen) {
            (_, Specialization::Open) => return Err(Unknown),
            (op::SpecConstant, Specialization::Given(bits)) => bits,
            (_, Specialization::Given(bits)) => (bits != 0).into(),
            (op::Constant | op::SpecConstant, _) => self.module.constant_bits(id).ok_or(Unknown)?,
            (op::ConstantTrue | op::SpecConstantTrue, _) => 1,
            (op::ConstantFalse | op::SpecConstantFalse, _) => 0,
            (op::ConstantNull, _) => return self.nulls[type_id],
            _ => return self.derive(constant, type_id),
        };
        Ok(Constant::Scalar(low_bits(bits, self.component_width(type_id)?)))
    }

    /// Evaluates a constant that is made from other constants.
    fn derive(&mut self, constant: Instruction<'_>, type_id: Id) -> Evaluation {
        let operands = self.operands(constant)?;
        let indexes = collect_vec(constant.integers().map(|index| u64::from(index.word())));
        let count = self.nulls[type_id].map(count_of);
        match (constant.operation().unwrap_or(constant.opcode()), &operands[..]) {
            (op::ConstantComposite | op::SpecConstantComposite, _) => Ok(self.composite(&operands)),
            (op::ConstantCompositeReplicateEXT | op::SpecConstantCompositeReplicateEXT, &[constituent]) => {
                Ok(self.repeated(constituent, count?))
            }
            (op::CompositeExtract, &[composite]) => {
                indexes.iter().try_fold(composite, |outer, &index| self.constants.constituent(outer, index))
            }
            (op::CompositeInsert, &[object, composite]) => self.insert(object, composite, &indexes),
            (op::VectorShuffle, &[first, second]) => {
                let mut components = Vec::new();
                for &index in &indexes {
                    components.push(match index.checked_sub(count_of(first)) {
                        None => self.constants.constituent(first, index)?,
                        Some(index) => self.constants.constituent(second, index)?,
                    });
                }
                Ok(self.composite(&components))
            }
            (op::Select, &[Constant::Scalar(condition), if_true, if_false]) => {
                Ok(if condition != 0 { if_true } else { if_false })
            }
            (operation, _) => {
                let first_type = constant.first_ids().and_then(|[first]| self.module.type_of(first.id));
                let width = self.component_width(first_type.ok_or(Unknown)?)?;
                self.operate(operation, &operands, count?, [width, self.component_width(type_id)?])
            }
        }
    }

    /// The values of the ids that a constant names, those in its continuations included.
    fn operands(&self, constant: Instruction<'_>) -> Result<Vec<Constant>, NoValue> {
        // `Select` may choose the operand that is defined, and a composite may be used for its other constituents.
        let needs_all = constant.operation().is_some_and(|operation| operation != op::Select);
        let mut operands = Vec::new();
        let mut is_complete = true;
        for handle in self.module.outline().with_continuations(constant.handle) {
            for operand in self.module.get(handle).id_arguments() {
                match self.constants.values[operand.id] {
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
            reached = self.constants.constituent(reached, index)?;
        }
        let mut changed = object;
        while let Some((outer, changed_index)) = path.pop() {
            if count_of(outer) > MAX_COPIED - self.copied {
                return Err(Unknown);
            }
            self.copied += count_of(outer);
            let mut copy = Vec::new();
            for index in 0..count_of(outer) {
                copy.push(self.constants.constituent(outer, index)?);
            }
            copy[changed_index as usize] = changed;
            changed = self.composite(&copy);
        }
        Ok(changed)
    }

    /// Applies an operation to each of `count` components, or to scalars if `count` is 0.
    fn operate(&mut self, opcode: Opcode, operands: &[Constant], count: u64, widths: [u32; 2]) -> Evaluation {
        let [operand_width, result_width] = widths;
        if count > MAX_COMPONENTS.into() {
            return Err(Unknown);
        }
        let mut components = Vec::new();
        for index in 0..count.max(1) {
            let mut arguments = [0; 3];
            for (argument, &operand) in arguments.iter_mut().zip(operands) {
                let component =
                    if count == 0 { Ok(operand) } else { self.constants.constituent(operand, index) };
                *argument = scalar_bits(component?)?;
            }
            let bits = arithmetic::operate(opcode, arguments, operand_width)?;
            components.push(Constant::Scalar(low_bits(bits, result_width)));
        }
        Ok(if count == 0 { components[0] } else { self.composite(&components) })
    }

    /// The width of a scalar type or of a vector type's component, if it is from 1 to 64 bits.
    fn component_width(&self, type_id: Id) -> Result<u32, NoValue> {
        let width = self.module.component_type(type_id).map(Scalar::width);
        width.filter(|width| (1..=64).contains(width)).ok_or(Unknown)
    }
}
