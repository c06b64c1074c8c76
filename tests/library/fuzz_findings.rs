//! What the targets in `fuzz` have found, cut down. Slips that the checks let pass are in `tests/cases/rules`.

use spirv_asm::{Linker, assemble};

use crate::slips::{Variant, for_env, listed};

#[test]
fn a_function_inside_another_is_linked_as_if_it_followed_it() {
    let start = r#"OpCapability Shader  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid  %signature = OpTypeFunction %void
        %first = OpFunction %void None %signature  %a = OpLabel  OpReturn  OpFunctionEnd
        %outer = OpFunction %void None %signature  %b = OpLabel"#;
    let main = "%main = OpFunction %void None %signature  %c = OpLabel  OpReturn  OpFunctionEnd";
    let nested = assemble(format!("{start} {main} OpReturn OpFunctionEnd")).unwrap();
    let apart = assemble(format!("{start} OpReturn OpFunctionEnd {main}")).unwrap();
    for prune in [false, true] {
        let [found, expected] = [&nested, &apart].map(|it| Linker::new().prune(prune).link(&[it]).unwrap());
        assert_eq!(found.words(), expected.words());
    }
}

/// The help of each such finding offers arranging. That cannot break a cycle which has no forward pointer.
#[test]
fn arranging_mends_each_declaration_that_is_out_of_order() {
    let mut slips = listed();
    slips.retain(|it| it.finding.as_ref().is_some_and(|(_, code)| code == "declaration_order"));
    assert!(slips.len() > 6);
    for Variant { name, env, text, .. } in slips {
        match for_env(&env).arrange(true).check(true).assemble(text) {
            Err(error) if name.ends_with(':') => {
                assert_eq!(error.diagnostics()[0].code(), "declaration_cycle")
            }
            arranged => _ = arranged.unwrap_or_else(|error| panic!("{name}: {error}")),
        }
    }
}
