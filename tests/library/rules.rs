//! The checks of types, control flow, stages and Vulkan's rules. `tests/reference` holds the same cases to `spirv-val`.

use std::collections::BTreeSet;

use spirv_asm::{BlockLayout, Check, Checker, Diagnostic, Severity};

use crate::slips::{self, Variant, findings, for_env};
use crate::support::{assert_saved, case};

fn text_of(name: &str) -> String {
    String::from_utf8(case(name)).unwrap()
}

fn codes(found: &[Diagnostic]) -> Vec<(Severity, String)> {
    found.iter().map(|it| (it.severity(), it.code().into())).collect()
}

#[test]
fn each_listed_slip_gets_its_one_finding() {
    let mut messages = String::new();
    for Variant { name, env, text, finding } in slips::listed() {
        let found = findings(&env, &text);
        assert_eq!(codes(&found), Vec::from_iter(finding), "{name}\n{found:#?}");
        for finding in found {
            let help = finding.help().map(|help| format!("; {help}")).unwrap_or_default();
            messages += &format!(
                "{name}\n    at `{}`: {}{help}\n",
                &text[finding.location().range()],
                finding.message()
            );
        }
    }
    assert_saved("tests/snapshots/rules.txt", &messages);
}

#[test]
fn the_listed_slips_reach_every_check_of_meaning() {
    let reached = BTreeSet::from_iter(slips::listed().into_iter().filter_map(|it| Some(it.finding?.1)));
    let of_meaning =
        Check::all().filter(|check| !check.is_of_runs()).skip_while(|&check| check != Check::OperandKind);
    // No single line of a small module breaks these. `one_verdict.rs` tests them.
    let of_meaning = of_meaning.filter(|check| ![Check::Undecodable, Check::UniversalLimit].contains(check));
    let missed = Vec::from_iter(of_meaning.filter(|check| !reached.contains(check.name())));
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn a_replacement_mends_its_finding() {
    let mut mended = 0;
    for Variant { name, env, mut text, .. } in slips::listed() {
        let found = findings(&env, &text);
        let Some((finding, replacement)) = found.first().and_then(|it| Some((it, it.replacement()?))) else {
            continue;
        };
        text.replace_range(finding.location().range(), replacement);
        // A moved member may run into the next one, and a value of another type may not suit its users.
        let is_same = |it: &Diagnostic| it.location().line() == finding.location().line();
        assert!(!findings(&env, &text).iter().any(is_same), "{name}: {replacement}");
        mended += 1;
    }
    assert!(mended > 30, "{mended}");
}

#[test]
fn allowing_a_check_lets_its_slips_through() {
    for Variant { name, env, text, finding } in slips::listed() {
        let Some((_, code)) = finding else { continue };
        let allowed = for_env(&env).check(true).allow(code.parse().unwrap()).assemble(text);
        assert!(allowed.is_ok_and(|assembly| assembly.warnings().is_empty()), "{name}");
    }
}

#[test]
fn a_text_and_its_binary_get_the_same_verdict() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(12), 0);
    for Variant { env, text, .. } in slips::valid_modules() {
        for _ in 0..300 {
            let text = slips::at_random(&text, &mut random);
            let Ok(assembly) = for_env(&env).assemble(&text) else { continue };
            let of_text = for_env(&env).check(true).assemble(&text);
            let of_binary = Checker::new().target_env(env.parse().unwrap()).check(assembly.words());
            assert_eq!(
                of_text.is_ok(),
                of_binary.is_ok(),
                "{text}\n{:?}\n{of_binary:?}",
                of_text.as_ref().err()
            );
            refused += usize::from(of_text.is_err());
        }
    }
    assert!(refused > 500, "{refused}");
}

/// The lines and codes of the findings for a case, whose messages go into `messages`.
fn lines(name: &str, env: &str, messages: &mut String) -> Vec<(usize, &'static str)> {
    let found = findings(env, &text_of(name));
    messages.extend(found.iter().map(|finding| format!("{name}\n{finding}\n\n")));
    found.iter().map(|it| (it.location().line(), it.code())).collect()
}

#[test]
fn reported_mistakes_are_found_on_their_lines() {
    let mut messages = String::new();
    for (name, env, line, code) in [
        ("check/barrier-orders-no-memory", "vulkan1.2", 13, "synchronization"),
        ("check/buffer-array-type-reused-for-local", "vulkan1.2", 25, "explicit_layout"),
        ("check/exit-block-written-before-its-loop", "vulkan1.2", 15, "block_order"),
        ("check/loop-body-is-the-continue-target", "vulkan1.2", 18, "structured_flow"),
        ("check/pointer-type-does-not-match-pointer-type", "vulkan1.2", 22, "type_mismatch"),
        ("check/select-vectors-on-one-bool", "vulkan1.1", 18, "type_mismatch"),
        ("check/store-between-lookalike-structs", "vulkan1.2", 29, "type_mismatch"),
        ("check/vector-straddles-in-second-array-element", "vulkan1.2", 7, "explicit_layout"),
    ] {
        assert_eq!(lines(name, env, &mut messages), [(line, code)], "{name}");
    }
    for (name, code) in [
        ("dominance", "dominance"),
        ("duplicate-entry-point", "entry_point"),
        ("extra-parameter", "function_signature"),
        ("missing-parameter", "function_signature"),
        ("phi-after-code", "instruction_position"),
        ("phi-after-debug-line", "instruction_position"),
        ("printf-format-mismatch", "printf_format"),
        ("value-from-other-function", "dominance"),
    ] {
        let found = lines(&format!("faults/{name}"), "spv1.6", &mut messages);
        assert_eq!(Vec::from_iter(found.into_iter().map(|(_, code)| code)), [code], "{name}");
    }
    assert_saved("tests/snapshots/meaning.txt", &messages);
}

#[test]
fn an_uninitialized_read_is_reported_once_before_legalizing() {
    let warnings = |body: &str| {
        let text = format!(
            r#"OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
            %out = OpVariable %_ptr_Private_uint Private
            %main = OpFunction %void None _
            %sum = OpVariable %_ptr_Function_uint Function  %other = OpVariable %_ptr_Function_uint Function
            {body}
            OpReturn  OpFunctionEnd"#
        );
        let assembly = for_env("vulkan1.2").infer(true).legalize(true).check(true).assemble(text).unwrap();
        Vec::from_iter(assembly.warnings().iter().map(Diagnostic::code))
    };
    let summing = "%at = OpCopyObject _ %uint_0
        %step = OpLabel  %x = OpLoad _ %sum  %x = OpIAdd _ %x %at  OpStore %sum %x  OpStore %out %x
        %at = OpIAdd _ %at 1  %more = OpULessThan _ %at 3  OpBranchConditional %more %step %done
        %done = OpLabel";
    assert_eq!(warnings(summing), ["uninitialized_read"]);
    let use_sum = "%x = OpLoad _ %sum  %y = OpIAdd _ %x 1  OpStore %out %y";
    for correct in [
        format!("OpStore %sum 0  {summing}"),
        "%x = OpLoad _ %sum  %x = OpCopyObject _ %uint_0  %y = OpIAdd _ %x 1  OpStore %out %y".into(),
        format!("%p = OpCopyObject _ %other  %p = OpCopyObject _ %sum  OpStore %p 0  {use_sum}"),
        // The write stands below the read, and runs before it.
        format!(
            "OpBranch %set  %get = OpLabel  {use_sum}  OpReturn
            %set = OpLabel  OpStore %sum 0  OpBranch %get  %unreached = OpLabel"
        ),
    ] {
        assert_eq!(warnings(&correct), [""; 0], "{correct}");
    }
}

#[test]
fn a_rule_holds_only_for_its_targets() {
    for (name, env) in [
        ("check/buffer-array-type-reused-for-local", "vulkan1.1spv1.4"),
        ("check/select-vectors-on-one-bool", "vulkan1.2"),
        ("check/barrier-orders-no-memory", "spv1.5"),
        ("check/vector-straddles-in-second-array-element", "spv1.5"),
        ("faults/debug-module-intel", "spv1.6"),
    ] {
        assert_eq!(codes(&findings(env, &text_of(name))), [], "{name} {env}");
    }
}

#[test]
fn each_block_layout_loosens_its_own_rule() {
    let buffers = text_of("rules/buffers");
    let passing = |env: &str, text: &str| {
        let passes =
            |&layout: &BlockLayout| for_env(env).check(true).block_layout(layout).assemble(text).is_ok();
        Vec::from_iter(BlockLayout::all().filter(passes))
    };
    let tight_array = buffers.replacen("%weights ArrayStride 16", "%weights ArrayStride 4", 1);
    let straddling = buffers.replacen("1 Offset 16", "1 Offset 8", 1);
    let overlapping = buffers.replacen("1 Offset 16", "1 Offset 0", 1);
    assert_eq!(
        passing("vulkan1.2", &tight_array),
        [BlockLayout::UniformBufferStandard, BlockLayout::Scalar, BlockLayout::Skip]
    );
    assert_eq!(passing("vulkan1.2", &straddling), [BlockLayout::Scalar, BlockLayout::Skip]);
    assert_eq!(passing("vulkan1.2", &overlapping), [BlockLayout::Skip]);
}

/// A debug build would overflow its stack if a check recursed.
#[test]
fn depth_is_no_limit() {
    const DEPTH: usize = 20_000;
    let text = text_of("rules/flow");
    let types = String::from_iter((0..DEPTH).map(|n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1)));
    let open =
        |n| format!("OpSelectionMerge %m{n} None OpBranchConditional %maybe %n{n} %m{n} %n{n} = OpLabel\n");
    let close = |n| format!("OpBranch %m{n} %m{n} = OpLabel\n");
    let (before, after) =
        (String::from_iter((0..DEPTH).map(open)), String::from_iter((0..DEPTH).rev().map(close)));
    let deep = |last: &str| {
        let text = text.replacen("%signature =", &format!("%t0 = OpTypeFloat 32\n{types}%signature ="), 1);
        let code = format!("%last = OpLabel\n{before}%inner = OpUndef %t{DEPTH}\n{after}{last}\n");
        findings("vulkan1.2", &text.replacen("\n%last = OpLabel\n", &format!("\n{code}"), 1))
    };
    assert_eq!(codes(&deep("")), []);
    let found = deep(&format!("%outer = OpCopyObject %t{DEPTH} %inner"));
    assert_eq!(codes(&found), [(Severity::Error, "dominance".into())]);
    assert!(found[0].to_string().len() < 1000);
}
