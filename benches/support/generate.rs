//! Benchmark input: a valid module of any size, in the manner of a compiler's disassembled output.

use std::fmt::Write as _;

pub fn module(bytes: usize) -> String {
    let (mut names, mut constants, mut code) = (String::new(), String::new(), String::new());
    let mut random = fastrand::Rng::with_seed(0);
    let line = |text: &mut String, result: &str, instruction: &str| match result {
        "" => writeln!(text, "{:15}{instruction}", "").unwrap(),
        _ => writeln!(text, "{result:>12} = {instruction}").unwrap(),
    };
    let mut numbers = (1..).map(|number| format!("%{number}"));
    for function in (0..).map(|index| format!("step_{index:x}")) {
        if names.len() + constants.len() + code.len() >= bytes {
            break;
        }
        let mut number = || numbers.next().unwrap();
        let (cell, scale) = (format!("%{function}_cell"), format!("%{function}_scale"));
        line(&mut names, "", &format!("OpName %{function} \"{function}(vf4;\""));
        line(&mut constants, &scale, &format!("OpConstant %float {}", random.f32() * 100.0));
        line(&mut code, &format!("%{function}"), "OpFunction %void None %signature");
        line(&mut code, &number(), "OpLabel");
        line(&mut code, &cell, "OpVariable %_ptr_Function_v4float Function");
        for _ in 0..random.usize(1..6) {
            let [loaded, changed, first, test, then, end] = std::array::from_fn(|_| number());
            line(&mut code, &loaded, &format!("OpLoad %v4float {cell}"));
            line(
                &mut code,
                &changed,
                &match random.u8(..3) {
                    0 => format!("OpVectorTimesScalar %v4float {loaded} {scale}"),
                    1 => format!("OpExtInst %v4float %glsl Normalize {loaded}"),
                    _ => format!("OpVectorShuffle %v4float {loaded} {loaded} 3 2 1 0"),
                },
            );
            line(&mut code, &first, &format!("OpCompositeExtract %float {changed} 0"));
            line(&mut code, &test, &format!("OpFOrdLessThan %bool {first} {scale}"));
            line(&mut code, "", &format!("OpSelectionMerge {end} None"));
            line(&mut code, "", &format!("OpBranchConditional {test} {then} {end}"));
            line(&mut code, &then, "OpLabel");
            line(&mut code, "", &format!("OpStore {cell} {changed}"));
            line(&mut code, "", &format!("OpBranch {end}"));
            line(&mut code, &end, "OpLabel");
        }
        line(&mut code, "", "OpReturn");
        line(&mut code, "", "OpFunctionEnd");
    }
    format!(
        "OpCapability Shader\nOpCapability Linkage\n%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450\n{names}\
         %void = OpTypeVoid\n%signature = OpTypeFunction %void\n%bool = OpTypeBool\n%float = OpTypeFloat 32\n\
         %v4float = OpTypeVector %float 4\n%_ptr_Function_v4float = OpTypePointer Function %v4float\n{constants}{code}"
    )
}
