//! Gives a chosen number to what a module leaves undefined, where the executor gives zero.
//!
//! A result that changes with that number depends on an undefined value.

use std::collections::HashMap;
use std::mem;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use crate::demotion::{new_id, store};

/// Among them are both truth values, the first two cases of a switch, and an index outside any array.
pub const FILLERS: [u32; 3] = [0, 1, 0x7654_3266];

/// A longer array keeps the executor's zeros.
const MOST_ELEMENTS: u32 = 256;

/// `local` goes into each `OpUndef` and `Function` variable, and `global` into each `Private` and `Workgroup` variable.
/// Initializers stay. The module must be demoted, so that the first block of its entry point runs once.
pub fn fill(module: &mut Module, local: u32, global: u32) {
    let declarations = mem::take(&mut module.types_global_values);
    let mut functions = mem::take(&mut module.functions);
    let by_id = declarations.iter().filter_map(|declaration| Some((declaration.result_id?, declaration)));
    let mut filler = Filler { module, declarations: by_id.collect(), constants: HashMap::new() };

    let mut first_stores = Vec::new();
    for declaration in &declarations {
        let constant = (declaration.class.opcode == Op::Undef)
            .then(|| filler.constant(declaration.result_type?, local))
            .flatten()
            .map(|constant| Instruction { result_id: declaration.result_id, ..constant });
        filler.module.types_global_values.push(constant.unwrap_or_else(|| declaration.clone()));
        first_stores.extend(filler.first_store(declaration, global));
    }
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in mem::take(&mut block.instructions) {
            if instruction.class.opcode == Op::Undef
                && let Some(constant) = instruction.result_type.and_then(|id| filler.declared(id, local))
            {
                let operands = vec![Operand::IdRef(constant)];
                instruction = Instruction::new(
                    Op::CopyObject,
                    instruction.result_type,
                    instruction.result_id,
                    operands,
                );
            }
            let store = filler.first_store(&instruction, local);
            block.instructions.push(instruction);
            block.instructions.extend(store);
        }
    }

    let entry = module.entry_points.first().and_then(|entry| entry.operands[1].id_ref_any());
    let entry = functions.iter_mut().find(|function| function.def_id() == entry);
    if let Some(block) = entry.and_then(|function| function.blocks.first_mut()) {
        block.instructions.splice(..0, first_stores);
    }
    module.functions = functions;
}

struct Filler<'m> {
    module: &'m mut Module,
    declarations: HashMap<Word, &'m Instruction>,
    /// By type and number.
    constants: HashMap<(Word, u32), Option<Word>>,
}

impl Filler<'_> {
    /// `None` unless it is a variable whose contents are undefined.
    fn first_store(&mut self, variable: &Instruction, number: u32) -> Option<Instruction> {
        use StorageClass::{Function, Private, Workgroup};
        let (Op::Variable, [Operand::StorageClass(Function | Private | Workgroup)]) =
            (variable.class.opcode, &variable.operands[..])
        else {
            return None;
        };
        let pointee = self.declarations.get(&variable.result_type?)?.operands.get(1)?.id_ref_any()?;
        Some(store(variable.result_id?, self.declared(pointee, number)?))
    }

    fn declared(&mut self, type_id: Word, number: u32) -> Option<Word> {
        if let Some(&known) = self.constants.get(&(type_id, number)) {
            return known;
        }
        // A type that holds itself finds this entry.
        self.constants.insert((type_id, number), None);
        let constant = self.constant(type_id, number)?;
        let result_id = Some(new_id(self.module));
        self.module.types_global_values.push(Instruction { result_id, ..constant });
        self.constants.insert((type_id, number), result_id);
        result_id
    }

    /// A constant without an id, with `number` in each scalar. `None` if the type holds something else, such as a pointer.
    fn constant(&mut self, type_id: Word, number: u32) -> Option<Instruction> {
        let Instruction { class, operands, .. } = *self.declarations.get(&type_id)?;
        let (opcode, operands) = match (class.opcode, &operands[..]) {
            (Op::TypeBool, _) => (if number == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Vec::new()),
            (Op::TypeInt | Op::TypeFloat, &[Operand::LiteralBit32(width), ..]) => {
                (Op::Constant, vec![literal(class.opcode, width, number)])
            }
            (Op::TypeStruct, members) => {
                let parts = members.iter().map(|member| self.declared(member.id_ref_any()?, number));
                (Op::ConstantComposite, parts.map(|part| part.map(Operand::IdRef)).collect::<Option<_>>()?)
            }
            (Op::TypeVector | Op::TypeMatrix | Op::TypeArray, [Operand::IdRef(element), length]) => {
                let length = match length {
                    Operand::IdRef(constant) => self.declarations.get(constant)?.operands.first()?,
                    literal => literal,
                };
                let &Operand::LiteralBit32(length @ ..=MOST_ELEMENTS) = length else { return None };
                (
                    Op::ConstantComposite,
                    vec![Operand::IdRef(self.declared(*element, number)?); length as usize],
                )
            }
            _ => return None,
        };
        Some(Instruction::new(opcode, Some(type_id), None, operands))
    }
}

/// A narrow scalar gets some of the bits of `number`.
fn literal(type_opcode: Op, width: u32, number: u32) -> Operand {
    const HALF_ONE: u32 = 0x3c00;
    match (type_opcode, width) {
        (Op::TypeInt, 64) => Operand::LiteralBit64(number.into()),
        (Op::TypeInt, 32) => Operand::LiteralBit32(number),
        (Op::TypeFloat, 64) => Operand::LiteralBit64(f64::from(number).to_bits()),
        (Op::TypeFloat, 32) => Operand::LiteralBit32((number as f32).to_bits()),
        (Op::TypeFloat, 16) if number > 0 => Operand::LiteralBit32(HALF_ONE + ((number - 1) % 16) * 0x400),
        _ => Operand::LiteralBit32(number & 0x7f),
    }
}
