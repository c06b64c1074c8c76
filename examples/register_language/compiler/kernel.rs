//! The first line of a program, and the types that it may name.

use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::Result;

pub struct Kernel<'s> {
    pub name: &'s str,
    pub parameters: Vec<Parameter<'s>>,
}

pub struct Parameter<'s> {
    pub name: &'s str,
    pub scalar: Scalar,
    pub is_array: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    U32,
    F32,
}

impl<'s> Kernel<'s> {
    pub fn parse(header: &[&'s str]) -> Result<Self> {
        let ["kernel", name, parameters @ ..] = header else {
            return Err("expected `kernel NAME PARAMETER:TYPE...`".into());
        };
        let parameters = parameters.iter().map(|word| Parameter::parse(word)).collect::<Result<_>>()?;
        Ok(Self { name, parameters })
    }
}

impl<'s> Parameter<'s> {
    fn parse(word: &'s str) -> Result<Self> {
        let (name, type_name) = word.split_once(':').ok_or("expected `PARAMETER:TYPE`")?;
        let scalar = match type_name.trim_start_matches('*') {
            "u32" => Scalar::U32,
            "f32" => Scalar::F32,
            other => return Err(format!("unknown type `{other}`").into()),
        };
        Ok(Self { name, scalar, is_array: type_name.starts_with('*') })
    }
}

impl Scalar {
    pub const ALL: [Self; 2] = [Self::U32, Self::F32];

    pub fn id(self, builder: &mut Splicer) -> Result<Word> {
        Ok(match self {
            Self::U32 => spirv_asm!(builder => { %t = OpTypeInt 32 0 })?,
            Self::F32 => spirv_asm!(builder => { %t = OpTypeFloat 32 })?,
        })
    }
}
