//! Statements and expressions, which are the same for every target.

use rspirv::spirv::{Op, Word};
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::{Kernel, Result, Scalar, Target};

/// Each operator with its opcodes for `u32` and for `f32`.
type Operators = [(&'static str, Op, Op)];

const ARITHMETIC: &Operators = &[
    ("+", Op::IAdd, Op::FAdd),
    ("-", Op::ISub, Op::FSub),
    ("*", Op::IMul, Op::FMul),
    ("/", Op::UDiv, Op::FDiv),
];
const COMPARISONS: &Operators = &[("==", Op::IEqual, Op::FOrdEqual), ("<", Op::ULessThan, Op::FOrdLessThan)];

pub struct Code<'a> {
    pub builder: &'a mut Splicer,
    pub target: &'a dyn Target,
    pub kernel: &'a Kernel<'a>,
    pub invocation: Word,
}

#[derive(Clone, Copy)]
struct Value {
    id: Word,
    scalar: Scalar,
}

impl Code<'_> {
    pub fn statement(&mut self, words: &[&str]) -> Result<()> {
        match *words {
            [register, "=", ref expression @ ..] => {
                let value = self.expression(expression)?;
                self.assign(register, value)?;
            }
            ["store", array, index, value] => {
                let element = self.element(array, index)?;
                let value = self.operand(value)?;
                spirv_asm!(self.builder => { OpStore #(element.id) #(expect(element.scalar, value)?) Aligned 4 })?;
            }
            ["jump", label] => {
                spirv_asm!(self.builder => { OpBranch #(self.label(label))  %rest = OpLabel })?;
            }
            ["jump", label, "if", left, operator, right] => {
                let left = self.operand(left)?;
                let right = self.operand(right)?;
                let condition = self.binary(COMPARISONS, operator, left, right)?;
                spirv_asm!(self.builder => {
                    OpBranchConditional #condition #(self.label(label)) %otherwise
                    %otherwise = OpLabel
                })?;
            }
            [label] if label.ends_with(':') => {
                let name = &label[..label.len() - 1];
                let label = self.label(name);
                spirv_asm!(self.builder => { OpName #label #name  #label = OpLabel })?;
            }
            _ => return Err("unknown statement".into()),
        }
        Ok(())
    }

    fn assign(&mut self, name: &str, value: Value) -> Result<()> {
        let register = self.builder.id_for(name);
        let value_type = value.scalar.id(self.builder)?;
        match self.builder.type_of(register) {
            None => spirv_asm!(self.builder => { OpName #register #name })?,
            Some(earlier) if earlier == value_type => {}
            Some(_) => return Err(format!("`{name}` cannot hold {:?}", value.scalar).into()),
        }
        spirv_asm!(self.builder => { #register = OpCopyObject _ #(value.id) })?;
        Ok(())
    }

    fn expression(&mut self, words: &[&str]) -> Result<Value> {
        match *words {
            ["index"] => Ok(Value { id: self.invocation, scalar: Scalar::U32 }),
            ["load", array, index] => {
                let Value { id: pointer, scalar } = self.element(array, index)?;
                let id = spirv_asm!(self.builder => { %value = OpLoad _ #pointer Aligned 4 })?;
                Ok(Value { id, scalar })
            }
            [left, operator, right] => {
                let left = self.operand(left)?;
                let right = self.operand(right)?;
                Ok(Value { id: self.binary(ARITHMETIC, operator, left, right)?, ..left })
            }
            [operand] => self.operand(operand),
            _ => Err("unknown expression".into()),
        }
    }

    fn binary(&mut self, known: &Operators, operator: &str, left: Value, right: Value) -> Result<Word> {
        let row = known.iter().find(|(name, ..)| *name == operator);
        let &(_, on_integers, on_floats) = row.ok_or_else(|| format!("unknown operator `{operator}`"))?;
        let op = if left.scalar == Scalar::U32 { on_integers } else { on_floats };
        let right = expect(left.scalar, right)?;
        Ok(spirv_asm!(self.builder => { %result = #op _ #(left.id) #right })?)
    }

    fn operand(&mut self, word: &str) -> Result<Value> {
        if let Some(register) = self.register(word)? {
            return Ok(register);
        }
        let number: f64 = word.parse().map_err(|_| format!("unknown register `{word}`"))?;
        Ok(match word.parse::<u32>() {
            Ok(integer) => Value {
                id: spirv_asm!(self.builder => { %c = OpConstant %u32 #integer })?,
                scalar: Scalar::U32,
            },
            Err(_) => Value {
                id: spirv_asm!(self.builder => { %c = OpConstant %f32 #number })?,
                scalar: Scalar::F32,
            },
        })
    }

    /// A pointer to an element, with the element's type.
    fn element(&mut self, name: &str, index: &str) -> Result<Value> {
        let array =
            self.kernel.parameters.iter().find(|parameter| parameter.is_array && parameter.name == name);
        let scalar = array.ok_or_else(|| format!("`{name}` is not a pointer parameter"))?.scalar;
        let index = expect(Scalar::U32, self.operand(index)?)?;
        let array = self.builder.id_for(name);
        Ok(Value { id: self.target.element(self.builder, array, index)?, scalar })
    }

    /// What `name` holds, if that is a number.
    fn register(&mut self, name: &str) -> Result<Option<Value>> {
        let id = self.builder.id_for(name);
        let Some(type_id) = self.builder.type_of(id) else { return Ok(None) };
        for scalar in Scalar::ALL {
            if scalar.id(self.builder)? == type_id {
                return Ok(Some(Value { id, scalar }));
            }
        }
        Ok(None)
    }

    /// No register's name holds a space, so a label may share its name with one.
    fn label(&mut self, name: &str) -> Word {
        self.builder.id_for(&format!("label {name}"))
    }
}

fn expect(scalar: Scalar, value: Value) -> Result<Word> {
    if value.scalar == scalar {
        Ok(value.id)
    } else {
        Err(format!("expected {scalar:?}, found {:?}", value.scalar).into())
    }
}
