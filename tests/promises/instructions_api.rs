//! The API of `spirv_asm::instructions`, item by item, as in `api.rs`. The conversions of the feature `spirv` have unit tests.

#![allow(dead_code, reason = "compiling is the test")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::FusedIterator;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};

use spirv_asm::Error;
use spirv_asm::instructions::*;

fn has<T: Debug + Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}

macro_rules! traits {
    ($($type:ty: [$($bounds:tt)*];)*) => {$(
        const _: fn() = {
            fn has_also<T: $($bounds)*>() {}
            || (has::<$type>(), has_also::<$type>()).0
        };
    )*};
}

traits! {
    Draft<'static>: [Eq + From<Instruction<'static>>];
    Enumerant: [Copy + Eq + Hash + Display];
    Enumeration: [Copy + Eq + Hash + Display];
    Header: [Copy + Eq];
    Instruction<'static>: [Copy + Display];
    Instructions<'static>: [FusedIterator<Item = Result<Instruction<'static>, Error>>];
    LiteralString<'static>: [Copy + Eq + Display + PartialEq<&'static str> + From<&'static str>];
    Mask: [Copy + Eq + Hash + Display];
    Number: [Copy + Eq + Display + From<u32> + From<i32> + From<u64> + From<i64> + From<f32> + From<f64>];
    Opcode: [Copy + Ord + Hash + Display];
    Operand<'static>: [Copy];
    Operands<'static>: [FusedIterator<Item = Operand<'static>>];
    Rewriter<'static>: [];
    Text: [];
    Value<'static>: [Copy + Eq + From<u32> + From<Number> + From<&'static str> + From<Enumerant> + From<Mask>];
}

macro_rules! signatures {
    ($($($path:path),+: $signature:ty;)*) => {$($(const _: $signature = $path;)+)*};
}

type Name = Option<&'static str>;

signatures! {
    instructions, spirv_asm::instructions, spirv_asm_core::instructions: fn(&[u32]) -> Instructions<'_>;
    Instructions::header: fn(&Instructions<'static>) -> Result<Header, Error>;
    Text::instructions: fn(&Text) -> Instructions<'_>;
    Text::id_name: fn(&Text, u32) -> Option<&str>;
    Instruction::opcode: fn(&Instruction<'static>) -> Opcode;
    Instruction::name: fn(&Instruction<'static>) -> Name;
    Instruction::result, Instruction::result_type: fn(&Instruction<'static>) -> Option<u32>;
    Instruction::operands: fn(&Instruction<'static>) -> Operands<'static>;
    Instruction::operand: fn(&Instruction<'static>, usize) -> Option<Value<'static>>;
    Instruction::is_known: fn(&Instruction<'static>) -> bool;
    Instruction::index, Instruction::word_offset, Instruction::line: fn(&Instruction<'static>) -> usize;
    Instruction::range: fn(&Instruction<'static>) -> Range<usize>;
    Operand::value: fn(&Operand<'static>) -> Value<'static>;
    Operand::name: fn(&Operand<'static>) -> &'static str;
    Operand::enumeration: fn(&Operand<'static>) -> Option<Enumeration>;
    Operand::starts_pair: fn(&Operand<'static>) -> bool;
    Operand::word_index: fn(&Operand<'static>) -> usize;
    Value::Id, Value::Integer, Value::Raw: fn(u32) -> Value<'static>;
    Value::Number: fn(Number) -> Value<'static>;
    Value::String: fn(LiteralString<'static>) -> Value<'static>;
    Value::Enumerant, Value::Extended: fn(Enumerant) -> Value<'static>;
    Value::Mask: fn(Mask) -> Value<'static>;
    Value::Operation: fn(Opcode) -> Value<'static>;
    Value::id, Value::integer: fn(Value<'static>) -> Option<u32>;
    Value::name: fn(Value<'static>) -> Name;
    Number::width: fn(Number) -> u32;
    Number::is_signed: fn(Number) -> bool;
    Number::encoding: fn(Number) -> Option<Enumerant>;
    Number::bits: fn(Number) -> u64;
    Number::integer: fn(Number) -> Option<i128>;
    Number::float: fn(Number) -> Option<f64>;
    op::IAdd, op::SDotKHR: Opcode;
    Opcode: fn(u16) -> Opcode;
    Opcode::named: fn(&str) -> Option<Opcode>;
    Opcode::name: fn(Opcode) -> Name;
    Opcode::aliases: fn(Opcode) -> &'static [&'static str];
    Enumeration::named: fn(&str) -> Option<Enumeration>;
    Enumeration::name: fn(Enumeration) -> &'static str;
    Enumeration::is_instruction_set: fn(Enumeration) -> bool;
    Enumeration::operand_kind: fn(Enumeration, &str) -> Option<Enumeration>;
    Enumeration::by_name: fn(Enumeration, &str) -> Option<Enumerant>;
    Enumeration::by_number: fn(Enumeration, u32) -> Option<Enumerant>;
    Enumeration::mask: fn(Enumeration, u32) -> Mask;
    Enumerant::named: fn(&str, &str) -> Option<Enumerant>;
    Enumerant::enumeration: fn(Enumerant) -> Enumeration;
    Enumerant::number: fn(Enumerant) -> u32;
    Enumerant::name: fn(Enumerant) -> Name;
    Enumerant::aliases: fn(Enumerant) -> &'static [&'static str];
    Mask::enumeration: fn(Mask) -> Enumeration;
    Mask::bits: fn(Mask) -> u32;
    Draft::new: fn(Opcode) -> Draft<'static>;
    Draft::result, Draft::result_type, Draft::id: fn(Draft<'static>, u32) -> Draft<'static>;
    Rewriter::new: fn(&'static [u32]) -> Result<Rewriter<'static>, Error>;
    Rewriter::fresh_id: fn(&mut Rewriter<'static>) -> u32;
    Rewriter::remove: fn(&mut Rewriter<'static>, Instruction<'_>);
    Rewriter::replace, Rewriter::insert_before, Rewriter::insert_after: fn(&mut Rewriter<'static>, Instruction<'_>, Draft<'_>);
    Rewriter::push: fn(&mut Rewriter<'static>, Draft<'_>);
    Rewriter::finish: fn(Rewriter<'static>) -> Result<Vec<u32>, Error>;
}

fn generic_arguments<'a>(
    text: impl AsRef<[u8]>,
    draft: Draft<'a>,
    value: impl Into<Value<'a>> + Copy,
) -> Draft<'a> {
    let _: Result<Text, Error> = Text::parse(text);
    draft.operand(value).with_operand(0_usize, value)
}

fn iterators(instruction: Instruction<'_>, string: LiteralString<'_>, mask: Mask, rewriter: Rewriter<'_>) {
    fn of<T>(_: impl Iterator<Item = T>) {}
    fn exactly<T>(_: impl ExactSizeIterator<Item = T> + Clone) {}
    exactly::<u32>(instruction.words().rev());
    exactly::<u8>(string.bytes());
    of::<Opcode>(Opcode::all());
    of::<Enumeration>(Enumeration::all());
    of::<Enumerant>(mask.enumeration().enumerants());
    of::<Enumerant>(mask.enumerants());
    of::<Instruction<'_>>(rewriter.instructions());
}

fn fields(header: Header, draft: Draft<'_>) {
    let _: ((u8, u8), [u32; 3], bool) =
        (header.version, [header.generator, header.bound, header.schema], header.is_swapped);
    let _: (u16, [Option<u32>; 2], Vec<Value<'_>>) =
        (draft.opcode.0, [draft.result, draft.result_type], draft.operands);
}
