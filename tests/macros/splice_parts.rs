//! Included files that several splices share.

use rspirv::dr::Builder;
use rspirv::spirv::Word;
use spirv_asm::splice::Splicer;
use spirv_asm::{Error, spirv_asm};
use spirv_asm_compile::template::Template;
use spirv_asm_core::parse::Choices;

use crate::executor;

fn scale(builder: &mut Splicer, x: Word, factor: u32) -> Result<Word, Error> {
    spirv_asm!(builder => {
        #![include = "tests/cases/parts/scaled.spvasm"]
        %u32 = OpTypeInt 32 0
        %SCALE = OpConstant %u32 #factor
        %result = OpFunctionCall _ %scaled #x
    })
}

/// Opens a compute shader of eight invocations. Gives its buffer and the invocation's index.
pub fn open_shader(builder: &mut Splicer) -> Result<(Word, Word), Error> {
    spirv_asm!(builder => {
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 8 1 1
        %Data = OpTypeStruct %_runtimearr_u32
        %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %main = OpFunction %void None _
        %lane = OpLoad _ %gl_LocalInvocationIndex
    } -> (%data, %lane))
}

#[test]
fn a_name_that_a_part_takes_from_a_splice_keeps_its_meaning() -> Result<(), Error> {
    let mut builder = Splicer::new(Builder::new());
    let (data, lane) = open_shader(&mut builder)?;
    let once = scale(&mut builder, lane, 2)?;
    let error = scale(&mut builder, once, 3).unwrap_err().to_string();
    assert!(error.contains("`%SCALE` meant something else") && error.contains("scaled.spvasm:8:"), "{error}");
    let twice = scale(&mut builder, once, 2)?;
    spirv_asm!(builder => { %slot = OpAccessChain _ #data 0 #lane  OpStore %slot #twice  OpReturn  OpFunctionEnd })?;
    assert_eq!(executor::run(&builder.finish()?).words, Vec::from_iter((0..8).map(|x| 4 * x + 3)));
    Ok(())
}

#[test]
fn a_part_has_only_whole_functions() {
    for (part, problem) in [
        ("%x = OpIAdd %u32 1 2", "`OpIAdd` must stand in a function"),
        ("%f = OpFunction %void None _  OpReturn", "needs its `OpFunctionEnd`"),
    ] {
        let files: [(&str, &[u8]); 2] = [("splice", b"OpNop"), ("part", part.as_bytes())];
        let error = Template::parse(&files, Choices::Open).map(drop).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
