//! Checking and finishing all that a splicer holds.

use rspirv::dr::{Builder, InsertPoint, Instruction};
use rspirv::spirv;
use spirv_asm::splice::{Fragment, Splicer};
use spirv_asm::{Error, spirv_asm};

use crate::splice::in_a_block;

#[test]
fn the_splicer_checks_what_the_builder_holds() -> Result<(), Error> {
    let mut splicer = Splicer::new(Builder::new());
    spirv_asm!(splicer => { OpCapability Shader  OpMemoryModel Logical GLSL450 })?;
    splicer.type_int(16, 1);
    let error = splicer.check().unwrap_err();
    assert_eq!(error.diagnostics()[0].location().instruction(), Some("%short = OpTypeInt 16 1"));
    splicer.capability(spirv::Capability::Int16);
    splicer.check()
}

#[test]
fn a_finding_in_the_builder_names_the_rust_line_of_its_splice() -> Result<(), Error> {
    let mut splicer = Splicer::new(in_a_block());
    spirv_asm!(splicer => { OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450 })?;
    let negate = Fragment::parse("%f32 = OpTypeFloat 32  %negated = OpFNegate %f32 #x")?;
    let [defined, negated, stored] = [1, 2, 4].map(|below| line!() + below);
    let one = spirv_asm!(splicer => { %u32 = OpTypeInt 32 0  %one = OpConstant %u32 1 })?;
    splicer.splice(&negate, &[("x", &one)])?;
    let no = spirv_asm!(splicer => { %bool = OpTypeBool  %no = OpConstantFalse %bool })?;
    spirv_asm!(splicer => { OpStore #no #no })?;
    // What the builder inserts moves the spliced instructions, and has no line.
    splicer
        .insert_into_block(InsertPoint::Begin, Instruction::new(spirv::Op::Nop, None, None, vec![]))
        .unwrap();
    spirv_asm!(splicer => { OpReturn  OpFunctionEnd })?;
    let error = splicer.check().unwrap_err();
    let at = |line| format!("spliced at {}:{line}", file!());
    let [first, second] = error.diagnostics() else { panic!("{error}") };
    assert!(first.location().text().ends_with(&at(negated)), "{first}");
    assert!(first.related()[0].text().ends_with(&at(defined)), "{first}");
    assert!(second.location().text().ends_with(&at(stored)), "{second}");

    let vulkan = spirv_asm::Checker::new().target_env("vulkan1.3".parse().unwrap());
    let error = splicer.check_with(&vulkan.allow(spirv_asm::Check::TypeMismatch)).unwrap_err();
    assert_eq!(Vec::from_iter(error.diagnostics().iter().map(|it| it.code())), ["environment"]);
    Ok(())
}

#[test]
fn finishing_legalizes_a_copy_and_names_the_rust_line_of_a_mistake() -> Result<(), Error> {
    let finish = |is_assigned_first: bool| {
        let mut splicer = Splicer::new(Builder::new());
        let [x, end] = [splicer.id(), splicer.id()];
        let (bool_type, yes) = spirv_asm!(splicer => {
            OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main "main"
            %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %yes = OpConstantTrue %bool
            %main = OpFunction %void None %signature  %entry = OpLabel
        } -> (%bool, %yes))?;
        if is_assigned_first {
            spirv_asm!(splicer => { #x = OpCopyObject #bool_type #yes })?;
        }
        spirv_asm!(splicer => {
            OpBranchConditional #yes %then #end
            %then = OpLabel  #x = OpLogicalNot #bool_type #yes  OpBranch #end
        })?;
        spirv_asm!(splicer => { #end = OpLabel  #x = OpLogicalNot #bool_type #x  OpReturn  OpFunctionEnd })?;
        let used = line!() - 1;
        assert!(splicer.check().is_err());
        Ok::<_, Error>((splicer.finish(), used))
    };
    let text = spirv_asm::disassemble(&finish(true)?.0?).unwrap();
    assert_eq!(
        ["OpCapability Shader", "OpSelectionMerge", "OpPhi"].map(|it| text.matches(it).count()),
        [1; 3]
    );

    let (result, used) = finish(false)?;
    let error = result.unwrap_err();
    let [finding] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(finding.code(), "dominance");
    assert!(finding.location().text().ends_with(&format!("spliced at {}:{used}", file!())), "{finding}");
    Ok(())
}

#[test]
fn a_builder_without_a_version_takes_that_of_the_target() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Splicer::new(Builder::new());
    spirv_asm!(builder => {
        OpCapability Shader  OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main "main"
        %void = OpTypeVoid  %main = OpFunction %void None _  %entry = OpLabel  OpReturn  OpFunctionEnd
    })?;
    let env = "vulkan1.2".parse()?;
    let legalizer = spirv_asm::Legalizer::new().target_env(env);
    assert_eq!(builder.finish_with(&legalizer)?.words()[1], 0x0001_0500);
    builder.check_with(&spirv_asm::Checker::new().target_env(env))?;

    builder.set_version(1, 3);
    assert_eq!(builder.finish_with(&legalizer)?.words()[1], 0x0001_0300);
    builder.set_version(1, 6);
    assert_eq!(builder.finish_with(&legalizer).unwrap_err().diagnostics()[0].code(), "wrong_version");
    Ok(())
}
