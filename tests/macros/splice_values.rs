//! What Rust's numbers mean in a splice, and where a variable is initialized.

use rspirv::dr::Builder;
use rspirv::spirv::{Op, Word};
use spirv_asm::splice::{Fragment, Splicer};
use spirv_asm::{Error, assert_spirv_contains, spirv_asm};

use crate::splice::{in_a_block, words};

fn first_message<T: std::fmt::Debug>(outcome: Result<T, Error>) -> String {
    outcome.unwrap_err().diagnostics()[0].message().into()
}

/// `tests/ui/literal_for_id.rs` has the cases that do not compile.
#[test]
fn a_number_is_never_taken_for_an_id() -> Result<(), Error> {
    const REFUSED: &str = "this input must be an id, and is the number 4";
    let mut builder = in_a_block();
    let (uint, x) =
        spirv_asm!(builder => { %uint = OpTypeInt 32 0  %x = OpConstant %uint 5 } -> (%uint, %x))?;
    let add = Fragment::parse("%sum = OpIAdd #t #x #y")?;
    assert_eq!(first_message(add.splice(&mut builder, &[("t", &uint), ("x", &x), ("y", &4)])), REFUSED);
    add.splice(&mut builder, &[("t", &uint), ("x", &x), ("y", &x)])?;

    let op = Op::IAdd;
    assert_eq!(first_message(spirv_asm!(builder => { %sum = #op #uint #x #(4u32) })), REFUSED);
    assert_eq!(first_message(spirv_asm!(builder => { %sum = #op #uint #(#([x, 4]))* })), REFUSED);
    assert_eq!(first_message(spirv_asm!(builder => { %phi = OpPhi #uint #(#([(4, x)]))* })), REFUSED);
    let numbers = [4, 5];
    assert_eq!(first_message(spirv_asm!(builder => { %all = OpTypeStruct #(#numbers)* })), REFUSED);

    let op = Op::CompositeExtract;
    let label: Word = builder.id();
    spirv_asm!(builder => { %part = #op #uint #(#([x, 4]))* })?;
    spirv_asm!(builder => { OpSwitch #x #label #(#([(4, label)]))* })?;
    assert_spirv_contains!(
        words(builder),
        "%part = OpCompositeExtract %uint %x 4  OpSwitch %x %label 4 %label"
    );
    Ok(())
}

#[test]
fn a_number_for_a_half_is_never_taken_for_bits() -> Result<(), Error> {
    let mut builder = Builder::new();
    let (half, two) =
        spirv_asm!(builder => { %half = OpTypeFloat 16  %two = OpConstant %half 2 } -> (%half, %two))?;
    assert_eq!(spirv_asm!(builder => { %half = OpTypeFloat 16  %c = OpConstant %half #(2.0) })?, two);
    let message = first_message(spirv_asm!(builder => { %c = OpConstant #half #(0x4000u16) }));
    assert!(message.contains("the number or its bits"), "{message}");
    assert_eq!(spirv_asm!(builder => { %c = OpConstant #half #(2) })?, two);
    Ok(())
}

#[test]
fn a_number_from_rust_is_checked_as_a_literal_of_the_fragment_is() -> Result<(), Error> {
    let mut builder = Builder::new();
    let mut vector =
        |count: u32| spirv_asm!(builder => { %uint = OpTypeInt 32 #(2)  %v = OpTypeVector %uint #count });
    assert_eq!(first_message(vector(3)), "the signedness is 0 or 1");
    let mut array = |length: u32| spirv_asm!(builder => { %uint = OpTypeInt 32 0  %n = OpConstant %uint #length  %a = OpTypeArray %uint %n });
    assert_eq!(first_message(array(0)), "an array has at least one element");
    array(1)?;
    spirv_asm!(builder => { #![allow(type_declaration)] %uint = OpTypeInt 32 #(2) })?;

    let mut builder = in_a_block();
    let mut lane = |index: u32| {
        spirv_asm!(builder => {
            %uint = OpTypeInt 32 0  %Pair = OpTypeVector %uint 2  %pair = OpConstantNull %Pair
            %lane = OpCompositeExtract %uint %pair #index
        })
    };
    assert!(first_message(lane(2)).starts_with("the index 2 is out of range"));
    lane(1).map(drop)
}

#[test]
fn an_opcode_from_rust_is_checked_as_its_name_is() -> Result<(), Error> {
    let mut builder = in_a_block();
    let mut apply = |op: Op| spirv_asm!(builder => { %uint = OpTypeInt 32 0  %one = OpConstant %uint 1  %result = #op %uint %one %one });
    assert_eq!(apply(Op::FAdd).unwrap_err().diagnostics()[0].code(), "type_mismatch");
    apply(Op::IAdd).map(drop)
}

fn stores(builder: Builder) -> usize {
    builder.module().all_inst_iter().filter(|instruction| instruction.class.opcode == Op::Store).count()
}

fn counter(builder: &mut Builder) -> Result<Word, Error> {
    spirv_asm!(builder => { %uint = OpTypeInt 32 0  %zero = OpConstant %uint 0  %v = OpVariable _ Function %zero })
}

#[test]
fn a_variable_outside_the_entry_block_is_initialized_where_it_is_written() -> Result<(), Error> {
    let mut builder = in_a_block();
    counter(&mut builder)?;
    assert_eq!(stores(builder), 0);

    let mut builder = in_a_block();
    spirv_asm!(builder => { OpBranch %top  %top = OpLabel  OpNop })?;
    counter(&mut builder)?;
    assert_spirv_contains!(
        words(builder),
        "%zero = OpConstant %uint 0  %v = OpVariable %pointer Function %zero  OpBranch %top  %top = OpLabel  OpNop  OpStore %v %zero"
    );

    let mut builder = in_a_block();
    spirv_asm!(builder => {
        %bool = OpTypeBool  %true = OpConstantTrue %bool  %pointer = OpTypePointer Function %bool
        %early = OpVariable %pointer Function %true  OpBranch %top
        %top = OpLabel  %late = OpVariable %pointer Function %true  %plain = OpVariable %pointer Function
    })?;
    assert_eq!(stores(builder), 1);

    let mut splicer = Splicer::new(Builder::new());
    spirv_asm!(splicer => {
        OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main "main"
        %void = OpTypeVoid  %bool = OpTypeBool  %true = OpConstantTrue %bool
        %main = OpFunction %void None _  %entry = OpLabel  %early = OpVariable _ Function %true  OpBranch %top
        %top = OpLabel  %late = OpVariable _ Function %true  %again = OpLoad _ %late  OpBranchConditional %again %top %end
        %end = OpLabel  OpReturn  OpFunctionEnd
    })?;
    assert_spirv_contains!(
        splicer.finish()?,
        "%top = OpLabel  OpStore %late %true  %again = OpLoad %bool %late"
    );
    assert_eq!(stores(splicer.into_inner()), 1);
    Ok(())
}

#[test]
fn an_initializers_store_stays_clear_of_phis_and_merges_in_other_splices() -> Result<(), Error> {
    let mut builder = in_a_block();
    let (top, end) = (builder.id(), builder.id());
    spirv_asm!(builder => { OpBranch #top  #top = OpLabel })?;
    spirv_asm!(builder => { OpSelectionMerge #end None })?;
    counter(&mut builder)?;
    assert_spirv_contains!(words(builder), "OpStore %a %zero  OpSelectionMerge %end None");

    let mut builder = in_a_block();
    let boolean = builder.type_bool();
    let (yes, top) = (builder.constant_true(boolean), builder.id());
    spirv_asm!(builder => { OpBranch #top  #top = OpLabel })?;
    counter(&mut builder)?;
    spirv_asm!(builder => { %phi = OpPhi #boolean #yes #top })?;
    assert_spirv_contains!(words(builder), "%top = OpLabel  %phi = OpPhi %bool %yes %top  OpStore %v %zero");
    Ok(())
}

#[test]
fn a_pair_in_a_variable_does_not_shift_the_literals_of_a_list() -> Result<(), Error> {
    let mut builder = in_a_block();
    let one = spirv_asm!(builder => { %uint = OpTypeInt 32 0  %one = OpConstant %uint 1 })?;
    let label = builder.id();
    let first = (1u32, label);
    spirv_asm!(builder => { OpSwitch #one #label #(#([first, (2, label)]))* })?;
    assert_spirv_contains!(words(builder), "OpSwitch %one %label 1 %label 2 %label");
    Ok(())
}
