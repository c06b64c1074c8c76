//! A compiler made of fragments. It keeps no map of types or constants: each fragment declares what
//! it needs, and splicing merges and places it.
//!
//! A program is `kernel NAME PARAMETER:TYPE...`, then a statement on each line. The types are `u32`,
//! `f32` and pointers to them. A register takes the type of its first value.

use std::collections::HashMap;
use std::error::Error;

use rspirv::binary::Assemble;
use rspirv::dr::Builder;
use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scalar {
    U32,
    F32,
}

#[derive(Clone, Copy)]
struct Value {
    id: Word,
    scalar: Scalar,
}

struct Compiler<'s> {
    builder: Splicer,
    global_index: Word,
    /// Each is a `Function` variable.
    registers: HashMap<&'s str, Value>,
    /// The pointer parameters, with the type that each points to.
    arrays: HashMap<&'s str, Value>,
    labels: HashMap<&'s str, Word>,
}

pub fn compile(source: &str) -> Result<Vec<u32>> {
    let lines =
        source.lines().map(|line| Vec::from_iter(line.split('#').next().unwrap_or("").split_whitespace()));
    let lines: Vec<_> = lines.zip(1..).filter(|(words, _)| !words.is_empty()).collect();
    let mut builder = Splicer::new(Builder::new());
    builder.set_version(1, 0);
    let global_index = builder.id();
    let labels = lines
        .iter()
        .filter_map(|(words, _)| words[0].strip_suffix(':'))
        .map(|name| (name, builder.id()))
        .collect();
    let mut compiler =
        Compiler { builder, global_index, registers: HashMap::new(), arrays: HashMap::new(), labels };

    let ((header, _), statements) = lines.split_first().ok_or("the program is empty")?;
    compiler.kernel(header)?;
    for (words, line) in statements {
        compiler.statement(words).map_err(|error| format!("line {line}: {error}"))?;
    }
    spirv_asm!(compiler.builder => { OpReturn OpFunctionEnd })?;
    Ok(compiler.builder.into_inner().module().assemble())
}

impl<'s> Compiler<'s> {
    fn kernel(&mut self, header: &[&'s str]) -> Result<()> {
        let ["kernel", name, written @ ..] = header else {
            return Err("expected `kernel NAME PARAMETER:TYPE...`".into());
        };
        let (mut parameters, mut types) = (Vec::new(), Vec::new());
        for parameter in written {
            let (name, type_name) = parameter.split_once(':').ok_or("expected `PARAMETER:TYPE`")?;
            let scalar = match type_name.trim_start_matches('*') {
                "u32" => Scalar::U32,
                "f32" => Scalar::F32,
                other => return Err(format!("unknown type `{other}`").into()),
            };
            let is_array = type_name.starts_with('*');
            types.push(if is_array { self.pointer_to(scalar)? } else { self.type_of(scalar)? });
            parameters.push((name, scalar, is_array));
        }
        spirv_asm!(self.builder => {
            OpCapability Addresses
            OpCapability Kernel
            OpCapability Int64
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %kernel #name #(self.global_index)
            OpDecorate #(self.global_index) BuiltIn GlobalInvocationId
            %size = OpTypeInt 64 0
            %position = OpTypeVector %size 3
            %position_pointer = OpTypePointer Input %position
            #(self.global_index) = OpVariable %position_pointer Input
            %void = OpTypeVoid
            %signature = OpTypeFunction %void #(#types)*
            %kernel = OpFunction %void None %signature
        })?;
        let mut ids = Vec::new();
        for parameter_type in types {
            ids.push(spirv_asm!(self.builder => { %parameter = OpFunctionParameter #parameter_type })?);
        }
        spirv_asm!(self.builder => { %entry = OpLabel })?;
        for ((name, scalar, is_array), id) in parameters.into_iter().zip(ids) {
            match is_array {
                true => _ = self.arrays.insert(name, Value { id, scalar }),
                false => self.assign(name, Value { id, scalar })?,
            }
        }
        Ok(())
    }

    fn statement(&mut self, words: &[&'s str]) -> Result<()> {
        match *words {
            [register, "=", ref expression @ ..] => {
                let value = self.expression(expression)?;
                self.assign(register, value)?;
            }
            ["store", array, index, value] => {
                let (element, value) = (self.element(array, index)?, self.operand(value)?);
                expect(element.scalar, value)?;
                spirv_asm!(self.builder => { OpStore #(element.id) #(value.id) Aligned 4 })?;
            }
            ["jump", label] => {
                _ = spirv_asm!(self.builder => { OpBranch #(self.label(label)?)  %rest = OpLabel })?
            }
            ["jump", label, "if", left, "==", right] => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                spirv_asm!(self.builder => {
                    %bool = OpTypeBool
                    %equal = OpIEqual %bool #(expect(Scalar::U32, left)?) #(expect(Scalar::U32, right)?)
                    OpBranchConditional %equal #(self.label(label)?) %otherwise
                    %otherwise = OpLabel
                })?;
            }
            [label] if label.ends_with(':') => {
                let label = self.label(label.trim_end_matches(':'))?;
                spirv_asm!(self.builder => { OpBranch #label  #label = OpLabel })?;
            }
            _ => return Err("unknown statement".into()),
        }
        Ok(())
    }

    fn expression(&mut self, words: &[&str]) -> Result<Value> {
        match *words {
            ["index"] => {
                let id = spirv_asm!(self.builder => {
                    %size = OpTypeInt 64 0
                    %position = OpTypeVector %size 3
                    %all = OpLoad %position #(self.global_index)
                    %first = OpCompositeExtract %size %all 0
                    %index = OpUConvert #(self.type_of(Scalar::U32)?) %first
                })?;
                Ok(Value { id, scalar: Scalar::U32 })
            }
            ["load", array, index] => self.element(array, index).and_then(|element| self.load(element)),
            [left, operator, right] => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                let (a, b, result) = (left.id, expect(left.scalar, right)?, self.type_of(left.scalar)?);
                let builder = &mut self.builder;
                let id = match (operator, left.scalar) {
                    ("+", Scalar::U32) => spirv_asm!(builder => { %r = OpIAdd #result #a #b }),
                    ("-", Scalar::U32) => spirv_asm!(builder => { %r = OpISub #result #a #b }),
                    ("*", Scalar::U32) => spirv_asm!(builder => { %r = OpIMul #result #a #b }),
                    ("+", Scalar::F32) => spirv_asm!(builder => { %r = OpFAdd #result #a #b }),
                    ("-", Scalar::F32) => spirv_asm!(builder => { %r = OpFSub #result #a #b }),
                    ("*", Scalar::F32) => spirv_asm!(builder => { %r = OpFMul #result #a #b }),
                    _ => return Err(format!("unknown operator `{operator}`").into()),
                }?;
                Ok(Value { id, ..left })
            }
            [operand] => self.operand(operand),
            _ => Err("unknown expression".into()),
        }
    }

    fn operand(&mut self, word: &str) -> Result<Value> {
        if let Some(&register) = self.registers.get(word) {
            return self.load(register);
        }
        let number: f64 = word.parse().map_err(|_| format!("unknown register `{word}`"))?;
        Ok(match word.parse::<u32>() {
            Ok(integer) => Value {
                id: spirv_asm!(self.builder => { %t = OpTypeInt 32 0  %c = OpConstant %t #integer })?,
                scalar: Scalar::U32,
            },
            Err(_) => Value {
                id: spirv_asm!(self.builder => { %t = OpTypeFloat 32  %c = OpConstant %t #number })?,
                scalar: Scalar::F32,
            },
        })
    }

    fn assign(&mut self, name: &'s str, value: Value) -> Result<()> {
        if !self.registers.contains_key(name) {
            let id = spirv_asm!(self.builder => {
                OpName %register #name
                %pointer = OpTypePointer Function #(self.type_of(value.scalar)?)
                %register = OpVariable %pointer Function
            })?;
            self.registers.insert(name, Value { id, ..value });
        }
        let register = self.registers[name];
        Ok(spirv_asm!(self.builder => { OpStore #(register.id) #(expect(register.scalar, value)?) })?)
    }

    fn load(&mut self, place: Value) -> Result<Value> {
        let id = spirv_asm!(self.builder => { %value = OpLoad #(self.type_of(place.scalar)?) #(place.id) Aligned 4 })?;
        Ok(Value { id, ..place })
    }

    fn element(&mut self, array: &str, index: &str) -> Result<Value> {
        let array = *self.arrays.get(array).ok_or_else(|| format!("`{array}` is not a pointer parameter"))?;
        let index = expect(Scalar::U32, self.operand(index)?)?;
        let id = spirv_asm!(self.builder => { %element = OpInBoundsPtrAccessChain #(self.pointer_to(array.scalar)?) #(array.id) #index })?;
        Ok(Value { id, ..array })
    }

    fn label(&self, name: &str) -> Result<Word> {
        Ok(*self.labels.get(name).ok_or_else(|| format!("unknown label `{name}`"))?)
    }

    fn type_of(&mut self, scalar: Scalar) -> Result<Word> {
        Ok(match scalar {
            Scalar::U32 => spirv_asm!(self.builder => { %t = OpTypeInt 32 0 })?,
            Scalar::F32 => spirv_asm!(self.builder => { %t = OpTypeFloat 32 })?,
        })
    }

    fn pointer_to(&mut self, scalar: Scalar) -> Result<Word> {
        Ok(spirv_asm!(self.builder => { %t = OpTypePointer CrossWorkgroup #(self.type_of(scalar)?) })?)
    }
}

fn expect(scalar: Scalar, value: Value) -> Result<Word> {
    if value.scalar == scalar {
        Ok(value.id)
    } else {
        Err(format!("expected {scalar:?}, found {:?}", value.scalar).into())
    }
}
