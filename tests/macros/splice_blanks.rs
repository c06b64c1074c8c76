//! `_` in fragments, from the types that the builder has.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use spirv_asm::splice::{Fragment, Splicer};
use spirv_asm::{Error, spirv_asm};

use crate::splice::in_a_block;

fn type_of(builder: &Builder, value: Word) -> Word {
    builder.module_ref().all_inst_iter().find(|it| it.result_id == Some(value)).unwrap().result_type.unwrap()
}

#[test]
fn a_result_type_follows_from_the_builders_values() -> Result<(), Error> {
    let mut builder = in_a_block();
    let (f32_type, u32_type) = (builder.type_float(32, None), builder.type_int(32, 0));
    let vector = builder.type_vector(f32_type, 3);
    let block = builder.type_struct([u32_type, vector]);
    let pointer = builder.type_pointer(None, StorageClass::Function, block);
    let (variable, one) =
        (builder.variable(pointer, None, StorageClass::Function, None), builder.constant_bit32(u32_type, 1));
    let (slot, value, length, less) = spirv_asm!(builder => {
        %slot = OpAccessChain _ #variable #one
        %value = OpLoad _ %slot
        %length = OpExtInst _ "GLSL.std.450" Length %value
        %less = OpFOrdLessThan _ %value %value
    } -> (%slot, %value, %length, %less))?;
    let again = spirv_asm!(builder => { %root = OpExtInst _ "GLSL.std.450" Sqrt #length })?;

    // The builder finds the types that the splices declared, or else declares others.
    let bool_type = builder.type_bool();
    let wanted = [
        builder.type_pointer(None, StorageClass::Function, vector),
        vector,
        f32_type,
        builder.type_vector(bool_type, 3),
        f32_type,
    ];
    assert_eq!([slot, value, length, less, again].map(|it| type_of(&builder, it)), wanted);
    assert_eq!(builder.module_ref().ext_inst_imports.len(), 1);
    Ok(())
}

#[test]
fn a_splicer_infers_functions_calls_chosen_opcodes_and_cases() -> Result<(), Error> {
    let mut splicer = Splicer::new(Builder::new());
    let (twice, seven) = spirv_asm!(splicer => {
        OpMemoryModel Logical GLSL450  OpCapability Linkage
        %u64 = OpTypeInt 64 0  %seven = OpConstant %u64 7
        %twice = OpFunction %u64 None _  %x = OpFunctionParameter %u64  %entry = OpLabel
        %sum = OpIAdd _ %x %x  OpReturnValue %sum  OpFunctionEnd
    } -> (%twice, %seven))?;
    let (operation, total) = (Op::IMul, splicer.id());
    spirv_asm!(splicer => { %void = OpTypeVoid  %main = OpFunction %void None _  %entry = OpLabel  #total = OpFunctionCall _ #twice #seven })?;
    spirv_asm!(splicer => {
        #total = #operation _ #total #seven
        OpSwitch #total %end 0x100000000 %end
        %end = OpLabel  OpReturn  OpFunctionEnd
    })?;
    assert_eq!(splicer.type_of(total), splicer.type_of(seven));
    let switch = splicer.module_ref().all_inst_iter().find(|it| it.class.opcode == Op::Switch).unwrap();
    assert_eq!(switch.operands[2], Operand::LiteralBit64(1 << 32));
    splicer.finish().map(drop)
}

#[test]
fn a_type_that_is_not_decided_is_an_error_that_leaves_the_builder_alone() -> Result<(), Error> {
    let mut builder = in_a_block();
    let (unsigned, signed) = (builder.type_int(32, 0), builder.type_int(32, 1));
    let (a, b) = (builder.constant_bit32(unsigned, 1), builder.constant_bit32(signed, 1));
    let (add, before) = (Fragment::parse("%sum = OpIAdd _ #a #b")?, builder.module_ref().assemble());
    let error = add.splice(&mut builder, &[("a", &a), ("b", &b)]).unwrap_err();
    assert_eq!(error.diagnostics()[0].help(), Some("write the type: it could be `%uint` or `%int`"));
    let error = add.splice(&mut builder, &[("a", &900u32), ("b", &901u32)]).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "infer");
    assert_eq!(builder.module_ref().assemble(), before);
    Ok(())
}

#[test]
fn an_operand_that_keeps_a_type_open_is_named() -> Result<(), Error> {
    let mut builder = Splicer::new(in_a_block());
    let (yes, one) = spirv_asm!(builder => {
        %bool = OpTypeBool  %yes = OpConstantTrue %bool  %u32 = OpTypeInt 32 0  %one = OpConstant %u32 1
    } -> (%yes, %one))?;
    let total = builder.id_for("total");
    let message = |result: Result<Word, Error>| result.unwrap_err().diagnostics()[0].message().to_owned();
    assert_eq!(
        message(spirv_asm!(builder => { %sum = OpIAdd _ #yes #one })),
        "`OpIAdd` takes an integer or a vector of integers here, but `#yes` is `bool`"
    );
    assert_eq!(
        message(spirv_asm!(builder => { %value = OpLoad _ #one })),
        "`OpLoad` takes a pointer here, but `#one` is `u32`"
    );
    assert_eq!(
        message(spirv_asm!(builder => { %copy = OpCopyObject _ #total })),
        "`#total` has no type yet, so `_` cannot be worked out"
    );
    Ok(())
}
