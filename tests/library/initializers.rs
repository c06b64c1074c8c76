//! A variable is initialized where it is written, although it moves to the start of its function.

use spirv_asm::{Assembler, assemble, assert_spirv_contains, legalize};

use crate::executor::run;
use crate::infer::{assert_inferred, for_vulkan};
use crate::legalize_structure::shader;
use crate::slips::for_env;

const VARIABLE: &str = "%v = OpVariable %pointer Function %c4";

/// Adds 1 to `%v` in each of three iterations, and writes the last sum.
fn counting(before_loop: &str, in_loop: &str) -> String {
    shader(&format!(
        "%pointer = OpTypePointer Function %u32  {before_loop}  OpBranch %top
        %top = OpLabel  {in_loop}
        %i = OpPhi %u32 %c0 %entry %next %top
        %old = OpLoad %u32 %v  %new = OpIAdd %u32 %old %c1  OpStore %v %new
        %next = OpIAdd %u32 %i %c1  %more = OpULessThan %bool %next %c3
        OpLoopMerge %end %top None  OpBranchConditional %more %top %end
        %end = OpLabel  OpStore %out %new  OpReturn"
    ))
}

#[test]
fn a_variable_in_a_loop_starts_afresh_in_each_iteration() {
    let arranging = for_env("vulkan1.1").arrange(true).check(true);
    for assembler in [arranging.clone(), arranging.clone().promote(true), arranging.infer(true)] {
        let result = |text: String| run(assembler.assemble(text).unwrap().words()).words[0];
        assert_eq!(result(counting("", VARIABLE)), 5);
        assert_eq!(result(counting(VARIABLE, "")), 7);
    }
}

#[test]
fn a_variable_of_the_entry_block_needs_no_store() {
    assert_inferred("Vertex", &[("%p = OpVariable %_ptr_Function_int Function 3", "no OpStore")]);
}

#[test]
fn a_number_as_the_initializer_is_stored_and_gets_one_error() {
    let code = |number| format!("%later = OpLabel  %p = OpVariable %_ptr_Function_int Function {number}");
    assert_inferred("Vertex", &[(&code("3"), "%later = OpLabel OpStore %p %int_3")]);
    let error = for_vulkan().assemble(crate::infer::shader("Vertex", &code("0.5"))).unwrap_err();
    assert_eq!(error.diagnostics().len(), 1, "{error}");
}

#[test]
fn a_first_block_that_is_branched_to_initializes_its_variables_each_time() {
    let module = |body: &str| {
        format!(
            "OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main \"main\"
            %void = OpTypeVoid  %signature = OpTypeFunction %void  %u32 = OpTypeInt 32 0
            %c4 = OpConstant %u32 4  %pointer = OpTypePointer Function %u32
            %main = OpFunction %void None %signature  {body}  %x = OpLoad %u32 %v  OpBranch %top  OpFunctionEnd"
        )
    };
    let inside = assemble(module(&format!("%top = OpLabel {VARIABLE}"))).unwrap();
    assert_spirv_contains!(legalize(&inside).unwrap(), "%top = OpLabel  OpStore %v %c4  %x = OpLoad %u32 %v");
    let above = Assembler::new().infer(true).assemble(module(&format!("{VARIABLE} %top = OpLabel"))).unwrap();
    assert_spirv_contains!(above.words(), "%top = OpLabel  %x = OpLoad %u32 %v");
}
