//! Gives specialization constants their values, and evaluates the lengths and sizes that follow from them.

use foldhash::{HashMap, HashSet};

use super::{Program, Variable};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::{Decoration, ExecutionMode, Opcode, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, low_bits, sign_extended};
use spirv_asm_ir::analysis::{AppliedDecoration, Decorations, Type};
use spirv_asm_ir::module::{Instruction, Module, Number, Section};

/// The integer and Boolean constants that can be evaluated.
#[derive(Default)]
pub(super) struct Constants {
    /// The components of each, without bits beyond their width.
    values: HashMap<Id, Vec<u64>>,
    /// Those that divide by 0 or shift too far, and those that are computed from them.
    undefined: HashSet<Id>,
}

impl Constants {
    pub fn of(module: &Module) -> Self {
        let mut constants = Self::default();
        for constant in module.section(Section::Declarations) {
            let Some(id) = constant.result().filter(|_| constant.is_constant()) else { continue };
            if let Some(value) = constants.evaluate(module, constant) {
                constants.values.insert(id, value);
            } else if constants.lacks_defined_result(constant) {
                constants.undefined.insert(id);
            }
        }
        constants
    }

    pub fn scalar(&self, id: Id) -> Option<u64> {
        let [value] = self.values.get(&id)?[..] else { return None };
        Some(value)
    }

    pub fn is_undefined(&self, id: Id) -> bool {
        self.undefined.contains(&id)
    }

    /// For a constant that could not be evaluated: whether its value is undefined, and not just unknown here.
    fn lacks_defined_result(&self, constant: Instruction<'_>) -> bool {
        let mut operands = constant.id_arguments().map(|operand| operand.id);
        match constant.operation() {
            // `OpSelect` may choose the operand that is defined.
            None | Some(op::Select) => false,
            Some(_) if operands.clone().any(|id| self.is_undefined(id)) => true,
            Some(op::UDiv | op::UMod | op::SDiv | op::SRem | op::SMod)
            | Some(op::ShiftLeftLogical | op::ShiftRightLogical | op::ShiftRightArithmetic) => {
                operands.all(|id| self.values.contains_key(&id))
            }
            Some(_) => false,
        }
    }

    fn evaluate(&self, module: &Module, constant: Instruction<'_>) -> Option<Vec<u64>> {
        let (width, count) = width_and_count(module, constant.result_type()?.id)?;
        let operands = constant.id_arguments().map(|operand| self.values.get(&operand.id).map(Vec::as_slice));
        let operands = operands.collect::<Option<Vec<_>>>()?;
        let literals = Vec::from_iter(constant.integers().map(|literal| literal.word() as usize));
        let components = match constant.operation().unwrap_or(constant.opcode()) {
            op::Constant | op::SpecConstant => vec![module.constant_bits(constant.result()?)?],
            op::ConstantTrue | op::SpecConstantTrue => vec![1],
            op::ConstantFalse | op::SpecConstantFalse | op::ConstantNull => vec![0; count],
            op::ConstantComposite | op::SpecConstantComposite => operands.concat(),
            op::ConstantCompositeReplicateEXT | op::SpecConstantCompositeReplicateEXT => {
                operands.first()?.repeat(count)
            }
            op::CompositeExtract | op::VectorShuffle => {
                let all = operands.concat();
                literals.iter().map(|&at| all.get(at).copied()).collect::<Option<_>>()?
            }
            op::CompositeInsert => {
                let [object, composite, ..] = &operands[..] else { return None };
                let mut vector = composite.to_vec();
                *vector.get_mut(*literals.first()?)? = *object.first()?;
                vector
            }
            operation => {
                let (operand_width, _) =
                    width_and_count(module, module.type_of(constant.id_arguments().next()?.id)?)?;
                // A scalar condition selects for every component.
                let component = |operand: usize, at: usize| match operands.get(operand) {
                    Some(components) => *components.get(at).or(components.first()).unwrap_or(&0),
                    None => 0,
                };
                let compute =
                    |at| operate(operation, [0, 1, 2].map(|operand| component(operand, at)), operand_width);
                (0..count).map(compute).collect::<Option<_>>()?
            }
        };
        (components.len() == count).then(|| components.iter().map(|&bits| low_bits(bits, width)).collect())
    }
}

fn width_and_count(module: &Module, type_id: Id) -> Option<(u32, usize)> {
    let (scalar, count) = match module.as_type(type_id)? {
        Type::Vector { component, count: count @ ..=16 } => (module.as_type(component)?, count as usize),
        scalar => (scalar, 1),
    };
    match scalar {
        Type::Scalar(Scalar::Bool) => Some((1, count)),
        Type::Scalar(Scalar::Int { width: width @ 1..=64, .. }) => Some((width, count)),
        _ => None,
    }
}

/// `width` is that of the first operand. `None` where the result is undefined.
fn operate(operation: Opcode, [a, b, c]: [u64; 3], width: u32) -> Option<u64> {
    let [signed_a, signed_b] = [a, b].map(|bits| sign_extended(bits, width));
    let shift = (b < width.into()).then_some(b);
    Some(match operation {
        op::UConvert => a,
        op::SConvert => signed_a as u64,
        op::SNegate => a.wrapping_neg(),
        op::Not | op::LogicalNot => !a,
        op::IAdd => a.wrapping_add(b),
        op::ISub => a.wrapping_sub(b),
        op::IMul => a.wrapping_mul(b),
        op::UDiv => a.checked_div(b)?,
        op::UMod => a.checked_rem(b)?,
        op::SDiv => signed_a.checked_div(signed_b)? as u64,
        op::SRem => signed_a.checked_rem(signed_b)? as u64,
        op::SMod => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest < 0) != (signed_b < 0) => (rest + signed_b) as u64,
            rest => rest as u64,
        },
        op::ShiftLeftLogical => a << shift?,
        op::ShiftRightLogical => a >> shift?,
        op::ShiftRightArithmetic => (signed_a >> shift?) as u64,
        op::BitwiseOr | op::LogicalOr => a | b,
        op::BitwiseAnd | op::LogicalAnd => a & b,
        op::BitwiseXor => a ^ b,
        op::Select => [c, b][usize::from(a != 0)],
        op::IEqual | op::LogicalEqual => (a == b).into(),
        op::INotEqual | op::LogicalNotEqual => (a != b).into(),
        op::ULessThan => (a < b).into(),
        op::ULessThanEqual => (a <= b).into(),
        op::UGreaterThan => (a > b).into(),
        op::UGreaterThanEqual => (a >= b).into(),
        op::SLessThan => (signed_a < signed_b).into(),
        op::SLessThanEqual => (signed_a <= signed_b).into(),
        op::SGreaterThan => (signed_a > signed_b).into(),
        op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}

impl Program {
    /// Makes each value the default of its constant, and of all with the same `SpecId`. That works alike on every driver.
    /// It is an error if the module is then invalid.
    pub fn specialize(&mut self, values: &[(&Variable, u64)]) -> Result<(), Error> {
        let given = Vec::from_iter(values.iter().map(|(variable, _)| variable.id));
        let decorations = Decorations::of(&self.module);
        // A constant without a `SpecId` is keyed by its own id.
        let key = |id| decorations.find(id, Decoration::SpecId).and_then(AppliedDecoration::value).ok_or(id);
        let values = HashMap::from_iter(values.iter().map(|&(variable, bits)| (key(variable.id), bits)));
        let mut changes = Vec::new();
        for constant in self.section(Section::Declarations).filter(|&constant| is_specializable(constant)) {
            if let Some((id, result_type)) = constant.result().zip(constant.result_type())
                && let Some(&bits) = values.get(&key(id))
            {
                changes.push((constant.handle, result_type.id, id, bits));
            }
        }
        for (handle, type_id, id, bits) in changes {
            let number_type = self.module.number_type(type_id);
            let mut draft = self.module.draft(match number_type {
                Some(_) => op::SpecConstant,
                None if bits == 0 => op::SpecConstantFalse,
                None => op::SpecConstantTrue,
            });
            draft.push_id(WordKind::ResultType, type_id);
            draft.push_id(WordKind::Result, id);
            if let Some(number_type) = number_type {
                draft.push_number(number_type, Number::Bits(number_type.extend(bits)));
            }
            draft.replace(handle);
        }
        self.constants = Constants::of(&self.module);
        self.check_specialized(&given)
    }

    /// The size of a workgroup, if the module states it.
    pub fn local_size(&self) -> Result<Option<[u32; 3]>, Error> {
        use ExecutionMode::{LocalSize, LocalSizeId};
        let decorations = Decorations::of(&self.module);
        let built_in = decorations.workgroup_sizes().find_map(|(id, _)| self.module.definition(id));
        let mode = || Some(self.modes().find(|(mode, _)| matches!(mode, LocalSize | LocalSizeId))?.1);
        let Some(statement) = built_in.or_else(mode) else { return Ok(None) };
        let sizes = match statement.result() {
            Some(id) => self.constants.values.get(&id).cloned(),
            None if statement.opcode() == op::ExecutionMode => {
                Some(statement.integers().map(|size| size.word().into()).collect())
            }
            None => statement.ids().skip(1).map(|size| self.constants.scalar(size.id)).collect(),
        };
        let sizes = sizes.and_then(|sizes| <[u64; 3]>::try_from(sizes).ok());
        let text = match sizes.map(|sizes| sizes.map(|size| u32::try_from(size).unwrap_or(u32::MAX))) {
            Some(sizes) if !sizes.contains(&0) => return Ok(Some(sizes)),
            Some(_) => "a workgroup of this size has no invocations",
            None => "the size of a workgroup cannot be worked out",
        };
        Err(self.refuse(statement.span(), Message::new(text)))
    }

    /// The execution modes of the entry point, each with the instruction that declares it.
    pub(super) fn modes(&self) -> impl Iterator<Item = (ExecutionMode, Instruction<'_>)> {
        let function = self.module.get(self.entry.declaration).entry_function().map(|function| function.id);
        self.section(Section::ExecutionModes)
            .filter(move |mode| mode.mode_function().map(|function| function.id) == function)
            .filter_map(|mode| Some((mode.enumerant()?, mode)))
    }
}

pub(super) fn is_specializable(declaration: Instruction<'_>) -> bool {
    matches!(declaration.opcode(), op::SpecConstant | op::SpecConstantTrue | op::SpecConstantFalse)
}
