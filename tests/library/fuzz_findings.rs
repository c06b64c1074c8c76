//! What the targets in `fuzz` have found, cut down. Slips that the checks let pass are in `tests/cases/rules`.

use spirv_asm::{Assembler, Linker, assemble, legalize};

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

/// Legalizing would otherwise give the use an `OpUndef`.
#[test]
fn a_value_that_a_path_skips_is_refused_beside_a_reassigned_name() {
    let uses = [
        "%again = OpLogicalOr %bool %again %once",
        "%again = OpLogicalOr %bool %once %again",
        "%chosen = OpPhi %bool %again %side %once %entry",
    ];
    for user in uses {
        let text = format!(
            r#"OpCapability Shader  OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %true = OpConstantTrue %bool
            %main = OpFunction %void None %signature
            %entry = OpLabel  %again = OpCopyObject %bool %true  OpBranchConditional %true %side %join
            %side = OpLabel  %once = OpLogicalNot %bool %true  %again = OpLogicalNot %bool %once  OpBranch %join
            %join = OpLabel  {user}  OpReturn  OpFunctionEnd"#
        );
        let of_text = Assembler::new().legalize(true).assemble(&text).expect_err(user);
        assert_eq!(of_text.diagnostics()[0].code(), "dominance", "{user}");
        let of_words = legalize(&assemble(&text).unwrap()).expect_err(user);
        assert!(of_words.to_string().contains("does not dominate"), "{user}: {of_words}");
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
